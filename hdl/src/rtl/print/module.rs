//! Prints one module: its ports, declarations, wires, processes and instances, in that order.

use std::collections::BTreeSet;

use super::declarations::Declarations;
use super::expression::Expressions;
use super::memory::Memories;
use super::scope::{Outside, Scope};
use super::statement::{Statement, Statements, Target, print_block};
use super::text::Text;
use crate::rtl::netlist::{Driver, Netlist, Register, Sig, TOP};
use crate::rtl::report::Direction;

pub(super) struct Module<'a> {
    netlist: &'a Netlist,
    scope: &'a Scope,
    expressions: Expressions<'a>,
    declarations: Declarations<'a>,
    ports: BTreeSet<usize>,
    /// The nets that are printed.
    nets: Vec<usize>,
}

impl<'a> Module<'a> {
    pub fn new(netlist: &'a Netlist, scope: &'a Scope) -> Self {
        let nets = scope.nets.iter().copied().filter(|net| !scope.aliases.contains_key(net)).collect();
        let ports = scope.ports.iter().map(|pin| pin.net).collect();
        let expressions = Expressions { netlist, names: &scope.names };
        Self { netlist, scope, expressions, declarations: Declarations { scope, expressions }, ports, nets }
    }

    pub fn print(&self, out: &mut Text, scopes: &[Scope]) {
        let memories = Memories { scope: self.scope, expressions: self.expressions };
        self.declarations.print_ports(out);
        self.declarations.print_constants(out);
        // A wire that is defined before its first use is declared with its value.
        let is_early =
            |net: &usize| !self.ports.contains(net) && !matches!(self.netlist.nets[*net].driver, Driver::Wire(_));
        let early: Vec<_> = self.nets.iter().copied().filter(is_early).collect();
        self.declarations.print_nets(out, &early);
        memories.declare(out);
        self.print_wires(out);
        self.print_unused(out);
        self.print_choices(out);
        self.print_registers(out);
        memories.print_ports(out);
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
        if let Some((_, item)) = self.netlist.for_simulators.as_ref().filter(|_| self.scope.block == TOP) {
            out.paragraph();
            out.line(1, &self.with_core_name(item));
        }
        out.close("endmodule");
    }

    fn with_core_name(&self, text: &str) -> String {
        text.replace("@CORE@", &self.netlist.blocks[TOP].name)
    }

    /// What simulators do to the registers on `edge`, after all else.
    fn overrides(&self, edge: &str) -> Vec<Statement> {
        let of = |net: &usize| match &self.netlist.nets[*net].driver {
            Driver::Register(Register { overriding: Some(text), clock, .. })
                if self.expressions.edge(*clock) == edge =>
            {
                Some(Statement::Assign(self.with_core_name(text).replace('@', self.name(*net))))
            }
            _ => None,
        };
        self.nets.iter().filter(|_| self.netlist.for_simulators.is_some()).filter_map(of).collect()
    }

    fn name(&self, net: usize) -> &'a str {
        self.scope.names.net(net)
    }

    fn text(&self, signal: Sig) -> String {
        self.expressions.text(signal)
    }

    fn print_wires(&self, out: &mut Text) {
        out.paragraph();
        let mut assignments = Vec::new();
        for &net in self.nets.iter().filter(|net| !self.scope.is_driven_by_child(self.netlist, **net)) {
            match self.netlist.nets[net].driver {
                Driver::Wire(value) if !self.ports.contains(&net) => {
                    out.comment(1, &self.netlist.nets[net].comment);
                    out.line(1, &format!("{} = {};", self.declarations.of(net), self.text(value)));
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
        let mut visible: BTreeSet<_> = self.nets.iter().copied().collect();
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

    /// A process for each clock edge, and one for each register with an asynchronous set.
    fn print_registers(&self, out: &mut Text) {
        let statements = Statements { expressions: self.expressions, operator: "<=" };
        let mut processes: Vec<(String, Vec<Target>)> = Vec::new();
        for &net in &self.nets {
            let Driver::Register(register) = &self.netlist.nets[net].driver else { continue };
            let (edge, target) =
                (self.expressions.edge(register.clock), Target { name: self.name(net), arms: &register.updates });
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
            let body: Vec<_> = statements.of(&targets).into_iter().chain(self.overrides(&edge)).collect();
            print_block(out, 1, &format!("always @({edge})"), &body);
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
