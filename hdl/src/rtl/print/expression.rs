//! Prints one expression.

use tracefab_schema::layout::bits_for;

use super::names::Names;
use crate::rtl::netlist::{Clock, Netlist, Node, Sig};

#[derive(Clone, Copy)]
pub(super) struct Expressions<'a> {
    pub netlist: &'a Netlist,
    pub names: &'a Names,
}

impl Expressions<'_> {
    pub fn text(&self, signal: Sig) -> String {
        let width = self.netlist.width(signal);
        match self.netlist.node(signal) {
            Node::Constant(bits) => self.names.constant(signal).map_or_else(|| literal(bits), str::to_owned),
            Node::Bits { net, lsb } => self.bits(*net, *lsb, width),
            Node::Concat(parts) => {
                format!("{{{}}}", parts.iter().rev().map(|(part, _)| self.text(*part)).collect::<Vec<_>>().join(", "))
            }
            Node::Repeat(bit) => format!("{{{width}{{{}}}}}", self.text(*bit)),
            Node::Not(value) => format!("{}{}", if width == 1 { "!" } else { "~" }, self.primary(*value)),
            Node::Reduce(operator, value) => format!("{operator}{}", self.primary(*value)),
            Node::Bitwise(operator, operands) => {
                let operator = match *operator {
                    "&" if width == 1 => "&&",
                    "|" if width == 1 => "||",
                    other => other,
                };
                operands.iter().map(|operand| self.operand(*operand)).collect::<Vec<_>>().join(&format!(" {operator} "))
            }
            Node::Binary(operator, a, b) => format!("{} {operator} {}", self.operand(*a), self.operand(*b)),
            Node::Part(options, index) => self.part(*options, *index, width),
            Node::Mux(condition, then, otherwise) => {
                format!("{} ? {} : {}", self.operand(*condition), self.operand(*then), self.operand(*otherwise))
            }
        }
    }

    /// An indexed select.
    fn part(&self, options: Sig, index: Sig, width: u32) -> String {
        let (name, lsb, all_bits) = match *self.netlist.node(options) {
            Node::Bits { net, lsb } => (self.names.net(net).to_owned(), lsb, self.netlist.nets[net].width),
            _ => (self.text(options), 0, self.netlist.width(options)),
        };
        // Lint wants the index of a single bit to be just as wide as the vector needs.
        let index_bits = self.netlist.width(index);
        match (width, bits_for(u64::from(all_bits - 1)).saturating_sub(index_bits)) {
            (1, 0) => format!("{name}[{}]", self.text(index)),
            (1, upper_bits) => format!("{name}[{{{upper_bits}'d{}, {}}}]", lsb >> index_bits, self.text(index)),
            _ if lsb == 0 => format!("{name}[{} * {width} +: {width}]", self.primary(index)),
            _ => format!("{name}[{lsb} + {} * {width} +: {width}]", self.primary(index)),
        }
    }

    /// The AND of one-bit `terms`.
    pub fn conjunction(&self, terms: &[Sig]) -> String {
        match terms {
            [only] => self.text(*only),
            _ => terms.iter().map(|term| self.operand(*term)).collect::<Vec<_>>().join(" && "),
        }
    }

    pub fn edge(&self, clock: Clock) -> String {
        format!("{} {}", if clock.falling { "negedge" } else { "posedge" }, self.text(clock.signal))
    }

    pub fn is_always(&self, condition: Sig) -> bool {
        matches!(self.netlist.node(condition), Node::Constant(bits) if bits[0])
    }

    /// Whether `value` is a `?:` with another in an arm.
    pub fn is_nested_choice(&self, value: Sig) -> bool {
        let is_choice = |arm: Sig| matches!(self.netlist.node(arm), Node::Mux(..));
        matches!(*self.netlist.node(value), Node::Mux(_, then, otherwise) if is_choice(then) || is_choice(otherwise))
    }

    pub fn bits(&self, net: usize, lsb: u32, width: u32) -> String {
        let name = self.names.net(net);
        match width {
            _ if width == self.netlist.nets[net].width => name.to_owned(),
            1 => format!("{name}[{lsb}]"),
            _ => format!("{name}[{}:{lsb}]", lsb + width - 1),
        }
    }

    /// Brackets everything that has a binary operator: readers need not know Verilog's precedence.
    fn operand(&self, signal: Sig) -> String {
        if let Node::Not(_) = self.netlist.node(signal) { self.text(signal) } else { self.primary(signal) }
    }

    fn primary(&self, signal: Sig) -> String {
        match self.netlist.node(signal) {
            Node::Constant(_) | Node::Bits { .. } | Node::Concat(_) | Node::Repeat(_) | Node::Part(..) => {
                self.text(signal)
            }
            _ => format!("({})", self.text(signal)),
        }
    }
}

pub(super) fn literal(bits: &[bool]) -> String {
    let number = |bits: &[bool]| bits.iter().rev().fold(0, |value, bit| value << 1 | u32::from(*bit));
    let used = &bits[..bits.iter().rposition(|bit| *bit).map_or(0, |top| top + 1)];
    match bits.len() {
        1 => format!("1'b{}", number(bits)),
        width if used.len() <= 12 => format!("{width}'d{}", number(used)),
        width => format!("{width}'h{}", used.chunks(4).rev().map(|d| format!("{:x}", number(d))).collect::<String>()),
    }
}
