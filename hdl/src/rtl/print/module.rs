//! Prints one module: its ports, declarations, wires, processes and instances, in that order.

use std::collections::BTreeSet;

use super::expression::{Expressions, literal};
use super::scope::{Outside, Scope};
use super::statement::{Statement, Statements, Target, print_block};
use super::text::Text;
use crate::rtl::netlist::{Clock, Contents, Driver, MemoryInfo, Netlist, Node, Sig};
use crate::rtl::report::Direction;

/// Addresses that hold the same word share a `case` item, within runs this long.
const ROM_WORDS_PER_RUN: usize = 256;
/// A memory this small is cheaper and faster in logic, so the choice is left to the synthesis tool.
const FEW_WORDS: u32 = 16;

pub(super) struct Module<'a> {
    netlist: &'a Netlist,
    scope: &'a Scope,
    expressions: Expressions<'a>,
    ports: BTreeSet<usize>,
    /// The nets that are printed.
    nets: Vec<usize>,
}

impl<'a> Module<'a> {
    pub fn new(netlist: &'a Netlist, scope: &'a Scope) -> Self {
        let nets = scope.nets.iter().copied().filter(|net| !scope.aliases.contains_key(net)).collect();
        let ports = scope.ports.iter().map(|pin| pin.net).collect();
        Self { netlist, scope, expressions: Expressions { netlist, names: &scope.names }, ports, nets }
    }

    pub fn print(&self, out: &mut Text, scopes: &[Scope]) {
        self.print_ports(out);
        self.print_declarations(out);
        self.print_wires(out);
        self.print_unused(out);
        self.print_choices(out);
        self.print_registers(out);
        self.print_memory_ports(out);
        self.print_primitives(out);
        for child in self.scope.children.iter().map(|child| &scopes[*child]) {
            let pins = child.ports.iter().map(|pin| {
                let outside = match pin.outside {
                    Outside::Nothing => String::new(),
                    Outside::Value(value) => self.text(value),
                    Outside::Net(net) => self.name(net).to_owned(),
                };
                (child.names.net(pin.net), outside)
            });
            out.instance(&format!("{} {}", child.name, child.instance), &pins.collect::<Vec<_>>());
        }
        out.close("endmodule");
    }

    fn name(&self, net: usize) -> &'a str {
        self.scope.names.net(net)
    }

    fn text(&self, signal: Sig) -> String {
        self.expressions.text(signal)
    }

    /// `reg  [7:0]  name`, after any attribute and `direction`.
    fn declaration(&self, net: usize, direction: &str) -> String {
        let info = &self.netlist.nets[net];
        let (attribute, kind) = match &info.driver {
            _ if info.block != self.scope.block => ("", "wire"),
            Driver::Register(register) if register.synchronizer => ("(* ASYNC_REG = \"TRUE\" *) ", "reg"),
            Driver::Register(_) | Driver::Read { .. } | Driver::Choice(_) | Driver::NextState(_) => ("", "reg"),
            _ => ("", "wire"),
        };
        format!("{attribute}{direction}{kind:4} {:7} {}", range(info.width), self.name(net))
    }

    fn print_ports(&self, out: &mut Text) {
        out.line(0, &format!("module {} (", self.scope.name));
        out.table(self.scope.ports.iter().enumerate().map(|(index, pin)| {
            let comma = if index + 1 < self.scope.ports.len() { "," } else { "" };
            let direction = if pin.direction == Direction::Input { "input  " } else { "output " };
            (self.declaration(pin.net, direction) + comma, self.netlist.nets[pin.net].comment.as_str())
        }));
        out.line(0, ");");
    }

    fn print_declarations(&self, out: &mut Text) {
        let nets = &self.netlist.nets;
        let longest = self.scope.constants.iter().map(|constant| constant.0.len()).max().unwrap_or(0);
        for (name, constant) in &self.scope.constants {
            let Node::Constant(bits) = self.netlist.node(*constant) else { continue };
            let range = format!("[{}:0]", bits.len() - 1);
            out.line(1, &format!("localparam {range:7} {name:longest$} = {};", literal(bits)));
        }
        if !self.scope.constants.is_empty() {
            out.paragraph();
        }
        let is_early = |net: &&usize| !self.ports.contains(net) && !matches!(nets[**net].driver, Driver::Wire(_));
        let early = self.scope.carried.iter().chain(self.nets.iter().filter(is_early));
        out.table(early.map(|net| (self.declaration(*net, "") + ";", nets[*net].comment.as_str())));
        for (memory, name) in &self.scope.memories {
            let MemoryInfo { width, depth, contents, reads_first, .. } = &self.netlist.memories[*memory];
            if let Contents::Written { .. } = contents {
                let style = (*depth > FEW_WORDS).then_some("ram_style = \"block\"");
                let attributes: Vec<_> = style.into_iter().chain((!reads_first).then_some("no_rw_check")).collect();
                if !attributes.is_empty() {
                    out.line(1, &format!("(* {} *)", attributes.join(", ")));
                }
                out.line(1, &format!("reg  {:7} {name} [0:{}];", range(*width), depth - 1));
            }
        }
    }

    fn print_wires(&self, out: &mut Text) {
        out.paragraph();
        let mut assignments = Vec::new();
        for &net in self.nets.iter().filter(|net| !self.scope.is_driven_by_child(self.netlist, **net)) {
            match self.netlist.nets[net].driver {
                Driver::Wire(value) if !self.ports.contains(&net) => {
                    out.comment(1, &self.netlist.nets[net].comment);
                    out.line(1, &format!("{} = {};", self.declaration(net, ""), self.text(value)));
                }
                Driver::Wire(value) | Driver::Output(value) | Driver::Forward(Some(value)) => {
                    assignments.push(format!("assign {} = {};", self.name(net), self.text(value)));
                }
                _ => {}
            }
        }
        out.paragraph();
        assignments.iter().for_each(|assignment| out.line(1, assignment));
    }

    fn print_unused(&self, out: &mut Text) {
        let mut pieces = Vec::new();
        let mut visible: BTreeSet<_> = self.nets.iter().chain(self.scope.reads.keys()).copied().collect();
        self.scope
            .ports
            .iter()
            .filter(|pin| pin.direction == Direction::Output)
            .for_each(|pin| _ = visible.remove(&pin.net));
        for net in visible {
            let unread = vec![false; self.netlist.nets[net].width as usize];
            let mut lsb = 0;
            for run in self.scope.reads.get(&net).unwrap_or(&unread).chunk_by(|a, b| a == b) {
                pieces.extend((!run[0]).then(|| self.expressions.bits(net, lsb, run.len() as u32)));
                lsb += run.len() as u32;
            }
        }
        if !pieces.is_empty() {
            out.line(1, &format!("wire         {} = &{{1'b0, {}}};", self.scope.unused, pieces.join(", ")));
        }
    }

    fn print_choices(&self, out: &mut Text) {
        let statements = Statements { expressions: self.expressions, operator: "=" };
        for &net in &self.nets {
            let body = match &self.netlist.nets[net].driver {
                Driver::Choice(arms) => statements.of(&[Target { name: self.name(net), arms }]),
                Driver::NextState(machine) => statements.next_state(self.name(net), machine),
                _ => continue,
            };
            out.paragraph();
            print_block(out, 1, "always @*", &body);
        }
    }

    fn edge(&self, clock: Clock) -> String {
        format!("{} {}", if clock.falling { "negedge" } else { "posedge" }, self.text(clock.signal))
    }

    /// A process for each clock edge, and one for each register with an asynchronous set.
    fn print_registers(&self, out: &mut Text) {
        let statements = Statements { expressions: self.expressions, operator: "<=" };
        let mut processes: Vec<(String, Vec<Target>)> = Vec::new();
        for &net in &self.nets {
            let Driver::Register(register) = &self.netlist.nets[net].driver else { continue };
            let (edge, target) = (self.edge(register.clock), Target { name: self.name(net), arms: &register.updates });
            if let Some(preset) = register.preset {
                let (condition, otherwise) = (self.text(preset), statements.of(&[target]));
                let head = format!("always @({edge} or posedge {condition})");
                let then = vec![Statement::Assign(format!("{} <= 1'b1;", target.name))];
                out.paragraph();
                print_block(out, 1, &head, &[Statement::If { condition, then, otherwise }]);
            } else if let Some(process) = processes.iter_mut().find(|process| process.0 == edge) {
                process.1.push(target);
            } else {
                processes.push((edge, vec![target]));
            }
        }
        for (edge, targets) in processes {
            out.paragraph();
            print_block(out, 1, &format!("always @({edge})"), &statements.of(&targets));
        }
    }

    fn print_memory_ports(&self, out: &mut Text) {
        let open = |out: &mut Text, clock: Clock, enable: Sig| {
            out.paragraph();
            let test =
                if self.expressions.is_always(enable) { String::new() } else { format!(" if ({})", self.text(enable)) };
            out.line(1, &format!("always @({}){test}", self.edge(clock)));
        };
        for (memory, name) in &self.scope.memories {
            if let Contents::Written { clock, enable, address, data } = self.netlist.memories[*memory].contents {
                open(out, clock, enable);
                out.line(2, &format!("{name}[{}] <= {};", self.text(address), self.text(data)));
            }
        }
        for net in &self.scope.nets {
            let Driver::Read { memory, clock, enable, address } = self.netlist.nets[*net].driver else { continue };
            let target = self.name(*net);
            open(out, clock, enable);
            if let Contents::Fixed(words) = &self.netlist.memories[memory].contents {
                let (bits, width) = (self.netlist.width(address), self.netlist.nets[*net].width);
                out.line(2, &format!("(* rom_style = \"block\" *) case ({})", self.text(address)));
                let listed: Vec<_> = words.iter().enumerate().collect();
                for run in listed.chunks(ROM_WORDS_PER_RUN) {
                    for value in run.iter().map(|(_, word)| **word).filter(|word| *word != 0).collect::<BTreeSet<_>>() {
                        let holders = run.iter().filter(|(_, word)| **word == value);
                        let addresses: Vec<_> = holders.map(|(at, _)| format!("{bits}'d{at}")).collect();
                        out.line(3, &format!("{}: {target} <= {width}'d{value};", addresses.join(", ")));
                    }
                }
                out.line(3, &format!("default: {target} <= {width}'d0;"));
                out.line(2, "endcase");
            } else {
                out.line(2, &format!("{target} <= {}[{}];", self.scope.memories[&memory], self.text(address)));
            }
        }
    }

    fn print_primitives(&self, out: &mut Text) {
        for (primitive, name) in &self.scope.primitives {
            let primitive = &self.netlist.primitives[*primitive];
            let parameters: Vec<_> =
                primitive.parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
            let parameters =
                if parameters.is_empty() { String::new() } else { format!(" #({})", parameters.join(", ")) };
            let inputs = primitive.inputs.iter().map(|(pin, value)| (pin.as_str(), self.text(*value)));
            let outputs = primitive.outputs.iter().map(|(pin, net)| (pin.as_str(), self.name(*net).to_owned()));
            out.instance(
                &format!("{}{parameters} {name}", primitive.module),
                &inputs.chain(outputs).collect::<Vec<_>>(),
            );
        }
    }
}

fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0]", width - 1) }
}
