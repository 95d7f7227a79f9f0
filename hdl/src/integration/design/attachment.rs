//! The Verilog that attaches a core: a wire for each of its inputs, what drives them, and its instance.

use std::fmt::Write;

use tracefab_schema::Schema;
use tracefab_schema::design::{Expression, Reference, Wiring};

use crate::integration::naming::heading;
use crate::rtl::{Direction, Port};

/// A design's signals may be of any width and sign, and only parts of them may be used.
const WAIVERS: [&str; 6] = ["DECLFILENAME", "TIMESCALEMOD", "UNUSEDSIGNAL", "WIDTH", "SYNCASYNCNET", "UNDRIVEN"];
/// Cycles of reset after power-up, where the schema names no reset.
const POWER_UP_CYCLES: u32 = 16;

pub struct Attachment<'a> {
    pub schema: &'a Schema,
    pub wiring: &'a Wiring,
    pub ports: &'a [Port],
}

impl Attachment<'_> {
    /// The wire on the core's `port`.
    pub fn wire(&self, port: &Port) -> String {
        format!("{}_{}", self.schema.name, port.name)
    }

    /// The ports that the design neither drives nor leaves open: the link's, the CPU's and the trigger's.
    pub fn outer_ports(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|port| !self.is_status(port) && !self.is_driven(port))
    }

    fn is_driven(&self, port: &Port) -> bool {
        port.name == "rst" || self.wiring.inputs.contains_key(&port.name)
    }

    fn is_status(&self, port: &Port) -> bool {
        let mut dropping = self.schema.domains.iter().map(|domain| domain.prefixed("dropping"));
        port.direction == Direction::Output
            && (["armed", "triggered"].contains(&&*port.name) || dropping.any(|name| name == port.name))
    }

    /// Declares the wires of `ports`.
    pub fn declarations<'p>(&self, ports: impl Iterator<Item = &'p Port>) -> String {
        ports.map(|port| format!("  wire {}{};\n", range(port.bits.into()), self.wire(port))).collect()
    }

    /// Drives the core's inputs, with each of the design's signals as `spell` gives it.
    pub fn assignments(&self, spell: impl Fn(&Reference) -> String) -> String {
        let assignment = |(port, source): (&Port, &Expression)| {
            format!("  assign {} = {};\n", self.wire(port), source.verilog(&spell))
        };
        self.ports.iter().filter_map(|port| Some((port, self.wiring.inputs.get(&port.name)?))).map(assignment).collect()
    }

    /// The core's instance, with each port on the wire that `wire` gives.
    pub fn instance(&self, wire: impl Fn(&Port) -> String) -> String {
        let name = &self.schema.name;
        let mut text = String::new();
        if !self.wiring.inputs.contains_key("rst") {
            let top_bit = POWER_UP_CYCLES.ilog2();
            _ = write!(
                text,
                "  // The schema names no reset, so the core is reset for {POWER_UP_CYCLES} cycles after power-up.\n  \
                 reg [{top_bit}:0] {name}_age = 0;\n  assign {name}_rst = !{name}_age[{top_bit}];\n  \
                 always @(posedge {name}_clk) if ({name}_rst) {name}_age <= {name}_age + 1'b1;\n\n"
            );
        }
        let connections = connections(self.ports.iter().map(|port| (port.name.clone(), wire(port))));
        format!("{text}  {name} u_{name} (\n{connections}\n  );\n")
    }

    /// `<name>_inst.vh`.
    pub fn include_file(&self) -> String {
        let name = &self.schema.name;
        let outer: String =
            self.outer_ports().map(|port| format!("//   {:6} {}\n", direction(port), self.wire(port))).collect();
        let body = [
            self.declarations(self.ports.iter()),
            yosys_guard("read this file with read_slang", None),
            self.assignments(|reference| reference.path.clone()),
            self.instance(|port| self.wire(port)),
        ];
        format!(
            "// {}\n//\n// Write `include \"{name}_inst.vh\" at the end of the module {}, and after it connect these wires:\n//\n{outer}\n{}",
            heading("An instantiation", self.schema),
            self.wiring.sources.top,
            with_waivers(&body.join("\n")),
        )
    }
}

/// Stops Yosys's own Verilog reader, unless `allowed` is defined. It would make each dotted name an undriven wire.
pub fn yosys_guard(advice: &str, allowed: Option<&str>) -> String {
    let exceptions: Vec<_> = ["__slang__"].into_iter().chain(allowed).collect();
    let opening: String = exceptions.iter().map(|name| format!("`ifndef {name}\n")).collect();
    let error = format!(
        "  $error(\"read_verilog cannot follow paths into a design, and the core would record nothing: {advice}\");\n"
    );
    format!("`ifdef YOSYS\n{opening}{error}{}", "`endif\n".repeat(exceptions.len() + 1))
}

pub fn with_waivers(text: &str) -> String {
    let waivers: String = WAIVERS.iter().map(|warning| format!("/* verilator lint_off {warning} */\n")).collect();
    format!("/* verilator lint_save */\n{waivers}{text}/* verilator lint_restore */\n")
}

/// The lines of a list of named connections.
pub fn connections(pairs: impl Iterator<Item = (String, String)>) -> String {
    let pairs: Vec<_> = pairs.collect();
    let width = pairs.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    pairs.iter().map(|(name, value)| format!("    .{name:width$} ({value})")).collect::<Vec<_>>().join(",\n")
}

/// `[7:0] `, or nothing for one bit.
pub fn range(bits: u64) -> String {
    if bits > 1 { format!("[{}:0] ", bits - 1) } else { String::new() }
}

pub fn direction(port: &Port) -> &'static str {
    if port.direction == Direction::Input { "input" } else { "output" }
}
