//! The Verilog that runs a design by itself, and reports the core's inputs at each rising edge of their clock.

use std::fmt::{self, Write};

use tracefab_schema::Layout;
use tracefab_schema::design::{Header, Wiring, is_clock_name, is_receive_pin, reset_level};

use super::DesignError;
use crate::Probes;

pub(super) const TOP: &str = "tracefab_testbench";
/// Periods of the slowest clock for which a reset input is held.
pub(super) const RESET_CYCLES: u64 = 16;

/// What one input of the design is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drive {
    /// A clock of this many hertz.
    Clock(u64),
    /// This level at first, and then the other.
    Reset(bool),
    /// A constant.
    Held(u64),
}

/// Each input of the design's top module, with what it is given.
#[derive(Clone, Debug)]
pub struct Inputs(pub Vec<(String, Drive)>);

impl Inputs {
    /// The schema says what it can, and the names say the rest, but for those in `held`.
    pub(super) fn new(
        layout: &Layout,
        wiring: &Wiring,
        header: &Header,
        held: &[(String, u64)],
    ) -> Result<Self, DesignError> {
        let domains = &layout.schema.domains;
        let inputs = || header.ports.iter().filter(|port| port.direction == "input").map(|port| &port.name);
        if let Some((name, _)) = held.iter().find(|(name, _)| inputs().all(|input| input != name)) {
            return Err(DesignError::NoSuchInput { name: name.clone(), inputs: inputs().cloned().collect() });
        }
        let bits = |name: &String| header.ports.iter().find(|port| port.name == *name).and_then(|port| port.bits);
        for (name, value) in held {
            if let Some(bits) = bits(name).filter(|bits| u64::from(u64::BITS - value.leading_zeros()) > *bits) {
                return Err(DesignError::TooWide { name: name.clone(), bits, value: *value });
            }
        }
        let resets = domains.iter().filter_map(|domain| wiring.inputs.get(&domain.reset_port()));
        let resets: Vec<_> = resets.map(|reset| reset.verilog(|reference| reference.path.clone())).collect();
        let of_pin = |name: &String| {
            let clock = wiring.clocks.iter().find(|(_, origin)| *origin == name).map(|(domain, _)| domains[*domain].hz);
            let in_schema = resets
                .iter()
                .find(|reset| reset.trim_start_matches(['!', '~', ' ']) == name)
                .map(|reset| reset == name);
            (clock
                .map(Drive::Clock)
                .or(in_schema.or(wiring.reset_pins.get(name).copied()).or(reset_level(name)).map(Drive::Reset)))
            .or(is_clock_name(name).then_some(Drive::Clock(domains[0].hz)))
            .or(is_receive_pin(name).then_some(Drive::Held(1)))
        };
        let drive = |name: &String| {
            let held = held.iter().rfind(|(held, _)| held == name).map(|(_, value)| Drive::Held(*value));
            let is_pin = header.pins("input").any(|pin| pin.name == *name);
            (name.clone(), held.or(of_pin(name).filter(|_| is_pin)).unwrap_or(Drive::Held(0)))
        };
        Ok(Self(inputs().map(drive).collect()))
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let driven = self.0.iter().filter_map(|(name, drive)| match drive {
            Drive::Clock(hz) => Some(format!("{name} at {} MHz", *hz as f64 / 1e6)),
            Drive::Reset(level) => Some(format!("{name} {} at first", if *level { "high" } else { "low" })),
            Drive::Held(0) => None,
            Drive::Held(value) => Some(format!("{name} = {value}")),
        });
        let mut parts: Vec<_> = driven.collect();
        match self.0.len() - parts.len() {
            0 if parts.is_empty() => parts.push("no inputs".into()),
            0 => {}
            1 => parts
                .extend(self.0.iter().find(|input| input.1 == Drive::Held(0)).map(|(name, _)| format!("{name} = 0"))),
            others => parts.push(format!("{others} other inputs at 0")),
        }
        f.write_str(&parts.join(", "))
    }
}

/// A sample is a byte that is 1 in reset, and then the bytes of the domain's `probes`.
pub(super) fn verilog(layout: &Layout, wiring: &Wiring, inputs: &Inputs, probes: &[Probes]) -> String {
    let domains = &layout.schema.domains;
    let widest = 8 * probes.iter().map(|probes| 1 + probes.input_bytes()).max().unwrap_or(1);
    let mut text = format!(
        "`timescale 1ps/1ps\nmodule {TOP};\n  \
         import \"DPI-C\" function void tracefab_sample(input int domain, input int bytes, input bit [{widest}:0] sample);\n"
    );
    let half_period = |hz: u64| (500_000_000_000 / hz).max(1);
    let reset_time = 2 * RESET_CYCLES * domains.iter().map(|domain| half_period(domain.hz)).max().unwrap_or(1);
    let mut pins = Vec::new();
    for (index, (name, drive)) in inputs.0.iter().enumerate().filter(|(_, input)| input.1 != Drive::Held(0)) {
        let pin = format!("pin_{index}");
        _ = match *drive {
            Drive::Clock(hz) => writeln!(text, "  reg {pin} = 0; always #(64'd{}) {pin} = !{pin};", half_period(hz)),
            // A pulse, since an asynchronous reset acts only at an edge. It ends between the edges of any clock.
            Drive::Reset(level) => {
                writeln!(
                    text,
                    "  reg {pin} = {}; initial begin #1 {pin} = !{pin}; #(64'd{reset_time}) {pin} = !{pin}; end",
                    u8::from(!level)
                )
            }
            Drive::Held(value) => writeln!(text, "  wire [63:0] {pin} = 64'd{value};"),
        };
        pins.push(format!(".{name}({pin})"));
    }
    let parameters: Vec<_> =
        wiring.sources.parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
    _ = writeln!(text, "  {} #({}) u_design ({});", wiring.sources.top, parameters.join(", "), pins.join(", "));

    let source = |port: &str| {
        wiring
            .inputs
            .get(port)
            .map_or("0".to_owned(), |input| input.verilog(|signal| format!("u_design.{}", signal.path)))
    };
    for (index, (domain, probes)) in domains.iter().zip(probes).enumerate() {
        let mut parts = Vec::new();
        let widths = probes.names().map(|name| (name, probes.bits(probes.port(name)).len()));
        for (at, (port, bits)) in [(&*domain.reset_port(), 1)].into_iter().chain(widths).enumerate() {
            _ = writeln!(text, "  wire [{}:0] input_{index}_{at} = {};", bits - 1, source(port));
            parts.insert(0, format!("{}'(input_{index}_{at})", bits.next_multiple_of(8)));
        }
        _ = writeln!(
            text,
            "  wire clock_{index} = {};\n  always @(posedge clock_{index}) tracefab_sample({index}, {}, {{{}}});",
            source(&domain.clock_port()),
            1 + probes.input_bytes(),
            parts.join(", ")
        );
    }
    // A design with no delay of its own would have no scheduler for `main` to ask.
    text + "  initial #1;\nendmodule\n"
}
