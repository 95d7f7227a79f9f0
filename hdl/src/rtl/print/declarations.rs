//! Prints a module's ports and declarations, with a comment on every register that merely repeats another net.

use super::expression::{Expressions, literal};
use super::scope::Scope;
use super::text::{Text, range};
use crate::rtl::netlist::{Driver, Node};
use crate::rtl::report::Direction;

/// Vivado's attribute for a synchroniser, and Quartus's.
const SYNCHRONIZER: &str =
    "(* ASYNC_REG = \"TRUE\", altera_attribute = \"-name SYNCHRONIZER_IDENTIFICATION FORCED_IF_ASYNCHRONOUS\" *)";
/// The stages of a delay line share a declaration, as far as their names fit in this many characters.
const LONGEST_NAME_LIST: usize = 60;

pub(super) struct Declarations<'a> {
    pub scope: &'a Scope,
    pub expressions: Expressions<'a>,
}

impl Declarations<'_> {
    pub fn print_ports(&self, out: &mut Text) {
        out.line(0, &format!("module {} (", self.scope.name));
        out.table(self.scope.ports.iter().enumerate().flat_map(|(index, pin)| {
            let comma = if index + 1 < self.scope.ports.len() { "," } else { "" };
            let direction = if pin.direction == Direction::Input { "input  " } else { "output " };
            self.rows(pin.net, format!("{direction}{}{comma}", self.of(pin.net)))
        }));
        out.line(0, ");");
    }

    pub fn print_constants(&self, out: &mut Text) {
        let longest = self.scope.constants.iter().map(|constant| constant.0.len()).max().unwrap_or(0);
        for (name, constant) in &self.scope.constants {
            let Node::Constant(bits) = self.expressions.netlist.node(*constant) else { continue };
            let range = format!("[{}:0]", bits.len() - 1);
            out.line(1, &format!("localparam {range:7} {name:longest$} = {};", literal(bits)));
        }
        if !self.scope.constants.is_empty() {
            out.paragraph();
        }
    }

    pub fn print_nets(&self, out: &mut Text, nets: &[usize]) {
        let lines = nets.chunk_by(|a, b| self.delayed(*a).is_some() && self.delayed(*a) == self.delayed(*b));
        let lines = lines.flat_map(|line| line.chunks((LONGEST_NAME_LIST / (self.name(line[0]).len() + 2)).max(1)));
        out.table(lines.flat_map(|line| {
            let later: String = line[1..].iter().map(|net| format!(", {}", self.name(*net))).collect();
            self.rows(line[0], format!("{}{later};", self.of(line[0])))
        }));
    }

    /// `reg  [7:0]  name`.
    pub fn of(&self, net: usize) -> String {
        let info = &self.expressions.netlist.nets[net];
        let kind = match &info.driver {
            Driver::Register(_)
            | Driver::Read { output_enable: None, .. }
            | Driver::Choice(_)
            | Driver::NextState(_) => "reg",
            _ => "wire",
        };
        format!("{kind:4} {:7} {}", range(info.width), self.name(net))
    }

    fn name(&self, net: usize) -> &str {
        self.scope.names.net(net)
    }

    /// `code` with the comment of `net`, after a row for its attributes if it has any.
    fn rows(&self, net: usize, code: String) -> Vec<(String, String)> {
        let info = &self.expressions.netlist.nets[net];
        let is_synchronizer = matches!(&info.driver, Driver::Register(it) if it.synchronizer);
        let attributes = is_synchronizer.then(|| (SYNCHRONIZER.to_owned(), String::new()));
        let comment =
            if info.comment.is_empty() { self.evident_comment(net).unwrap_or_default() } else { info.comment.clone() };
        attributes.into_iter().chain([(code, comment)]).collect()
    }

    /// For a stage of a delay line, such as `valid_d2`, the name of what it delays.
    fn delayed(&self, net: usize) -> Option<(&str, u32)> {
        let info = &self.expressions.netlist.nets[net];
        let (name, stage) = info.name.rsplit_once("_d")?;
        let is_plain = matches!(&info.driver, Driver::Register(it) if !it.synchronizer) && info.comment.is_empty();
        (is_plain && stage.parse::<u32>().is_ok()).then_some((name, info.width))
    }

    fn evident_comment(&self, net: usize) -> Option<String> {
        let netlist = self.expressions.netlist;
        if let Some((name, _)) = self.delayed(net) {
            return Some(format!("Delay line of `{name}`"));
        }
        match &netlist.nets[net].driver {
            Driver::Read { memory, .. } => Some(format!("Read from `{}`", netlist.memories[*memory].name)),
            Driver::Register(register) => {
                let mut values =
                    register.updates.iter().filter(|arm| !matches!(netlist.node(arm.1), Node::Constant(_)));
                let (&(enable, value), None) = (values.next()?, values.next()) else { return None };
                let source = matches!(netlist.node(value), Node::Bits { .. }).then(|| self.expressions.text(value))?;
                Some(match netlist.node(enable) {
                    _ if register.synchronizer => format!("Synchronises `{source}`"),
                    Node::Constant(_) => format!("`{source}`, a cycle later"),
                    Node::Bits { .. } => format!("`{source}` at the last `{}`", self.expressions.text(enable)),
                    _ => format!("Holds `{source}`"),
                })
            }
            _ => None,
        }
    }
}
