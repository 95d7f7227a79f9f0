//! Signals and the expressions built from them. Operands have equal widths; nothing is extended silently.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Range, Sub};

use super::netlist::{self, Node, Sig};

pub(super) fn make(node: Node, width: u32) -> Sig {
    netlist::with(|netlist| {
        netlist.nodes.push((node, width));
        Sig(netlist.nodes.len() as u32 - 1)
    })
}

fn from_bits(bits: Vec<bool>) -> Sig {
    let width = bits.len() as u32;
    make(Node::Constant(bits), width)
}

/// `value`, which must fit in `width` bits.
#[track_caller]
pub fn constant(value: u64, width: u32) -> Sig {
    assert!(width >= 64 || value >> width == 0, "{value} does not fit in {width} bits");
    from_bits((0..width).map(|bit| bit < 64 && value >> bit & 1 == 1).collect())
}

/// The low `width` bits of `value`.
pub fn wrapped(value: u64, width: u32) -> Sig {
    constant(value, 64).resize(width)
}

/// A constant with no bit set.
pub fn zeros(width: u32) -> Sig {
    constant(0, width)
}

/// A constant with every bit set.
pub fn ones(width: u32) -> Sig {
    from_bits(vec![true; width as usize])
}

/// One bit that is 0.
pub fn low() -> Sig {
    zeros(1)
}

/// One bit that is 1.
pub fn high() -> Sig {
    ones(1)
}

/// Joins `parts`, the first in the lowest bits. Parts may be empty.
pub fn concat(parts: impl IntoIterator<Item = Sig>) -> Sig {
    let flat = parts.into_iter().filter(|part| part.width() > 0).flat_map(|part| match part.node() {
        Node::Concat(inner) => inner.iter().map(|(part, _)| *part).collect(),
        _ => vec![part],
    });
    let mut joined: Vec<Sig> = Vec::new();
    for part in flat {
        match joined.last().and_then(|last| last.merged_with(part)) {
            Some(merged) => *joined.last_mut().expect("it was just merged") = merged,
            None => joined.push(part),
        }
    }
    match joined[..] {
        [] => zeros(0),
        [only] => only,
        _ => {
            let mut end = 0;
            let with_end = |part: Sig| {
                end += part.width();
                (part, end)
            };
            make(Node::Concat(joined.into_iter().map(with_end).collect()), end)
        }
    }
}

/// The AND of one-bit terms; high if there are none.
#[track_caller]
pub fn all(terms: impl IntoIterator<Item = Sig>) -> Sig {
    bitwise("&", 1, terms)
}

/// The OR of one-bit terms; low if there are none.
#[track_caller]
pub fn any(terms: impl IntoIterator<Item = Sig>) -> Sig {
    bitwise("|", 1, terms)
}

/// The XOR of one-bit terms.
#[track_caller]
pub fn xor_all(terms: impl IntoIterator<Item = Sig>) -> Sig {
    bitwise("^", 1, terms)
}

/// The value whose condition holds, or zeros. At most one condition may hold.
#[track_caller]
pub fn one_hot_mux(width: u32, options: impl IntoIterator<Item = (Sig, Sig)>) -> Sig {
    bitwise("|", width, options.into_iter().map(|(condition, value)| value.masked(condition)))
}

/// `options[index]`; any of them if `index` is past the end.
#[track_caller]
pub fn select(index: Sig, options: &[Sig]) -> Sig {
    let (first, count) = (options[0], options.len());
    assert!(options.iter().all(|option| option.width() == first.width()), "the options differ in width");
    if options.iter().all(|option| option.is_same(first)) {
        return first;
    }
    let top = (count - 1).ilog2();
    if count > 2 && count.is_power_of_two() && !index.bits(0..top + 1).is_constant() {
        return make(Node::Part(concat(options.iter().copied()), index.bits(0..top + 1)), first.width());
    }
    let (below, above) = options.split_at(1 << top);
    index.bit(top).mux(select(index, above), select(index, below))
}

#[track_caller]
fn bitwise(operator: &'static str, width: u32, operands: impl IntoIterator<Item = Sig>) -> Sig {
    let neutral = operator == "&";
    let (mut kept, mut inverts) = (Vec::new(), false);
    for operand in operands {
        assert_eq!(operand.width(), width, "operands of `{operator}` differ in width");
        match operand.node() {
            _ if operand.is_all(neutral) => {}
            _ if operand.is_all(!neutral) && operator == "^" => inverts = !inverts,
            _ if operand.is_all(!neutral) => return operand,
            Node::Bitwise(inner, operands) if inner == operator => kept.extend(operands),
            _ => kept.push(operand),
        }
    }
    let result = match kept[..] {
        [] => from_bits(vec![neutral; width as usize]),
        [only] => only,
        _ => make(Node::Bitwise(operator, kept), width),
    };
    if inverts { !result } else { result }
}

impl Sig {
    pub(super) fn node(self) -> Node {
        netlist::with(|netlist| netlist.node(self).clone())
    }

    /// How many bits it has.
    pub fn width(self) -> u32 {
        netlist::with(|netlist| netlist.width(self))
    }

    /// Whether its value is known without running.
    pub fn is_constant(self) -> bool {
        netlist::with(|netlist| matches!(netlist.node(self), Node::Constant(_)))
    }

    /// Whether this is a constant with every bit at `level`.
    pub fn is_all(self, level: bool) -> bool {
        netlist::with(|netlist| matches!(netlist.node(self), Node::Constant(bits) if !bits.contains(&!level)))
    }

    /// Whether both are the same bits of the same net, or equal constants.
    pub fn is_same(self, other: Sig) -> bool {
        self.width() == other.width() && self.node() == other.node()
    }

    fn merged_with(self, above: Sig) -> Option<Sig> {
        match (self.node(), above.node()) {
            (Node::Constant(low), Node::Constant(high)) => Some(from_bits([low, high].concat())),
            (Node::Bits { net, lsb }, next) if next == (Node::Bits { net, lsb: lsb + self.width() }) => {
                Some(make(Node::Bits { net, lsb }, self.width() + above.width()))
            }
            _ => None,
        }
    }

    /// One of its bits; 0 is the lowest.
    #[track_caller]
    pub fn bit(self, index: u32) -> Sig {
        self.bits(index..index + 1)
    }

    /// Its highest bit.
    #[track_caller]
    pub fn msb(self) -> Sig {
        self.bit(self.width() - 1)
    }

    /// Each bit, from the lowest.
    pub fn each_bit(self) -> impl DoubleEndedIterator<Item = Sig> {
        (0..self.width()).map(move |index| self.bit(index))
    }

    /// Runs of `width` bits, from the lowest; the last may be narrower.
    pub fn chunks(self, width: u32) -> Vec<Sig> {
        (0..self.width()).step_by(width as usize).map(|lsb| self.bits(lsb..(lsb + width).min(self.width()))).collect()
    }

    /// The bits from `lsb` up.
    #[track_caller]
    pub fn above(self, lsb: u32) -> Sig {
        self.bits(lsb..self.width())
    }

    /// The bits in `range`, which may be empty. A sum must be given a name before it is sliced.
    #[track_caller]
    pub fn bits(self, range: Range<u32>) -> Sig {
        assert!(
            range.start <= range.end && range.end <= self.width(),
            "bits {range:?} of a {}-bit value",
            self.width()
        );
        let width = range.end - range.start;
        if width == self.width() {
            return self;
        }
        let cut = |part: Sig| part.bits(range.clone());
        match self.node() {
            _ if width == 0 => zeros(0),
            Node::Constant(bits) => from_bits(bits[range.start as usize..range.end as usize].to_vec()),
            Node::Bits { net, lsb } => make(Node::Bits { net, lsb: lsb + range.start }, width),
            Node::Concat(parts) => {
                let first = parts.partition_point(|(_, end)| *end <= range.start);
                concat(parts[first..].iter().map_while(|&(part, end)| {
                    let start = end - part.width();
                    let overlap = range.start.max(start)..range.end.min(end);
                    (!overlap.is_empty()).then(|| part.bits(overlap.start - start..overlap.end - start))
                }))
            }
            Node::Repeat(bit) => bit.repeat(width),
            Node::Not(value) => !cut(value),
            Node::Bitwise(operator, operands) => bitwise(operator, width, operands.into_iter().map(cut)),
            Node::Mux(condition, then, otherwise) => condition.mux(cut(then), cut(otherwise)),
            Node::Part(options, index) => {
                select(index, &options.chunks(self.width()).into_iter().map(cut).collect::<Vec<_>>())
            }
            Node::Reduce(..) | Node::Binary(..) => {
                panic!("Verilog cannot slice this expression: make it a wire first")
            }
        }
    }

    /// Zero-extended or cut to `width`.
    #[track_caller]
    pub fn resize(self, width: u32) -> Sig {
        let kept = self.width().min(width);
        concat([self.bits(0..kept), zeros(width - kept)])
    }

    /// Widened with copies of its top bit.
    #[track_caller]
    pub fn sign_extended(self, width: u32) -> Sig {
        concat([self, self.msb().repeat(width - self.width())])
    }

    /// Its bits in the opposite order.
    pub fn reversed(self) -> Sig {
        concat(self.each_bit().rev())
    }

    /// This one bit, `count` times.
    #[track_caller]
    pub fn repeat(self, count: u32) -> Sig {
        assert_eq!(self.width(), 1, "only one bit can be repeated");
        match count {
            _ if count == 0 || self.is_constant() => from_bits(vec![self.is_all(true); count as usize]),
            1 => self,
            _ => make(Node::Repeat(self), count),
        }
    }

    /// This value while `condition` holds, otherwise zeros.
    #[track_caller]
    pub fn masked(self, condition: Sig) -> Sig {
        condition.repeat(self.width()) & self
    }

    /// Part number `index` of this value's parts of `width` bits; any of them if `index` is past the end.
    #[track_caller]
    pub fn part(self, index: Sig, width: u32) -> Sig {
        let parts = self.width() / width;
        if parts > 2 && self.is_constant() && parts * width == self.width() && parts.is_power_of_two() {
            // A table keeps its name.
            return make(Node::Part(self, index.bits(0..parts.ilog2())), width);
        }
        select(index, &self.chunks(width))
    }

    /// This constant, printed as the `localparam` of that name.
    #[track_caller]
    pub fn named(self, name: &str) -> Sig {
        assert!(self.is_constant(), "only a constant can be named {name}");
        let copy = make(self.node(), self.width());
        netlist::with(|netlist| netlist.constant_names.insert(copy, name.to_owned()));
        copy
    }

    /// `self ? then : otherwise`.
    #[track_caller]
    pub fn mux(self, then: Sig, otherwise: Sig) -> Sig {
        assert_eq!(self.width(), 1, "a condition is one bit");
        assert_eq!(then.width(), otherwise.width(), "the arms of a multiplexer differ in width");
        match () {
            () if self.is_all(true) || then.node() == otherwise.node() => then,
            () if self.is_all(false) => otherwise,
            () if then.width() == 1 && otherwise.is_all(false) => self & then,
            () if then.width() == 1 && then.is_all(false) => !self & otherwise,
            () => make(Node::Mux(self, then, otherwise), then.width()),
        }
    }

    /// [`Sig::mux`] as plain gates. For a register's own value this keeps synthesis from using its clock enable, which
    /// on an iCE40 is slow to reach and has to be ORed with the reset.
    #[track_caller]
    pub fn and_or_mux(self, then: Sig, otherwise: Sig) -> Sig {
        then.masked(self) | otherwise.masked(!self)
    }

    /// Whether any bit is set.
    pub fn any(self) -> Sig {
        self.reduce("|")
    }

    /// Whether every bit is set.
    pub fn all(self) -> Sig {
        self.reduce("&")
    }

    /// The XOR of all bits.
    pub fn parity(self) -> Sig {
        self.reduce("^")
    }

    fn reduce(self, operator: &'static str) -> Sig {
        match self.node() {
            Node::Constant(bits) if operator == "^" => constant(bits.iter().filter(|bit| **bit).count() as u64 % 2, 1),
            Node::Constant(_) => bitwise(operator, 1, self.each_bit()),
            _ if self.width() == 1 => self,
            _ => make(Node::Reduce(operator, self), 1),
        }
    }

    #[track_caller]
    fn binary(self, operator: &'static str, other: Sig, width: u32) -> Sig {
        assert_eq!(self.width(), other.width(), "operands of `{operator}` differ in width");
        make(Node::Binary(operator, self, other), width)
    }

    /// One bit: whether the two are the same.
    #[track_caller]
    pub fn equals(self, other: Sig) -> Sig {
        match (self.node(), other.node()) {
            (Node::Constant(a), Node::Constant(b)) => constant(u64::from(a == b), 1),
            _ => self.binary("==", other, 1),
        }
    }

    /// Whether this is less than `other`, both unsigned.
    #[track_caller]
    pub fn less_than(self, other: Sig) -> Sig {
        match (self.node(), other.node()) {
            (Node::Constant(a), Node::Constant(b)) => constant(a.iter().rev().lt(b.iter().rev()).into(), 1),
            _ if other.is_all(false) || self.is_all(true) => low(),
            _ => self.binary("<", other, 1),
        }
    }

    /// Whether this is no more than `other`, both unsigned.
    #[track_caller]
    pub fn at_most(self, other: Sig) -> Sig {
        match other.less_than(self) {
            more if more.is_constant() => !more,
            _ => self.binary("<=", other, 1),
        }
    }

    /// Whether this equals the constant `value`.
    #[track_caller]
    pub fn is(self, value: u64) -> Sig {
        match self.width() {
            1 if value == 0 => !self,
            1 if value == 1 => self,
            _ => self.equals(constant(value, self.width())),
        }
    }

    /// Moved up by `amount` bits.
    pub fn shifted_up(self, amount: Sig) -> Sig {
        if self.is_all(false) { self } else { make(Node::Binary("<<", self, amount), self.width()) }
    }

    /// Whether this is at least the constant `value`.
    pub fn at_least(self, value: u64) -> Sig {
        match self.width() {
            _ if value == 0 => high(),
            width if width < 64 && value >> width != 0 => low(),
            // Synthesis makes a comparison of more bits than a LUT has into a carry chain, which these do not need.
            width @ 2..=4 => !self.less_than(constant(value, width)),
            _ if value.is_power_of_two() => self.above(value.ilog2()).any(),
            width if value.count_ones() + value.trailing_zeros() == width => self.above(value.trailing_zeros()).all(),
            width => !self.less_than(constant(value, width)),
        }
    }

    /// This plus the one bit `step`, as plain gates: for a few bits they beat a carry chain, and merge with other logic.
    pub fn stepped(self, step: Sig) -> Sig {
        concat((0..self.width()).map(|at| self.bit(at) ^ (step & self.bits(0..at).all())))
    }

    /// This plus a constant, which may be negative, wrapping.
    #[track_caller]
    pub fn plus(self, amount: i64) -> Sig {
        let magnitude = wrapped(amount.unsigned_abs(), self.width());
        if amount < 0 { self - magnitude } else { self + magnitude }
    }
}

macro_rules! bitwise_operator {
    ($trait:ident, $method:ident, $operator:literal) => {
        impl $trait for Sig {
            type Output = Sig;

            #[track_caller]
            fn $method(self, other: Sig) -> Sig {
                bitwise($operator, self.width(), [self, other])
            }
        }
    };
}
bitwise_operator!(BitAnd, bitand, "&");
bitwise_operator!(BitOr, bitor, "|");
bitwise_operator!(BitXor, bitxor, "^");

impl Not for Sig {
    type Output = Sig;

    fn not(self) -> Sig {
        match self.node() {
            Node::Constant(bits) => from_bits(bits.into_iter().map(|bit| !bit).collect()),
            Node::Not(inner) => inner,
            Node::Binary("==", a, b) => a.binary("!=", b, 1),
            Node::Binary("<", a, b) => a.binary(">=", b, 1),
            Node::Binary(">=", a, b) => a.binary("<", b, 1),
            Node::Binary("<=", a, b) => a.binary(">", b, 1),
            _ => make(Node::Not(self), self.width()),
        }
    }
}

impl Add for Sig {
    type Output = Sig;

    /// Wraps at the operands' width.
    #[track_caller]
    fn add(self, other: Sig) -> Sig {
        match () {
            () if self.width() == other.width() && other.is_all(false) => self,
            () if self.width() == other.width() && self.is_all(false) => other,
            () => self.binary("+", other, self.width()),
        }
    }
}

impl Sub for Sig {
    type Output = Sig;

    /// Wraps at the operands' width.
    #[track_caller]
    fn sub(self, other: Sig) -> Sig {
        if self.width() == other.width() && other.is_all(false) { self } else { self.binary("-", other, self.width()) }
    }
}
