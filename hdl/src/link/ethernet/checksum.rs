//! The Internet checksum, a byte at a time.

use crate::rtl::{Block, Sig, concat, constant, high};

/// A ones'-complement sum of 16 bits whose halves change places with each byte, so one 8-bit adder serves both, and the
/// carry out of either half goes into the other.
#[derive(Clone, Copy)]
pub struct Sum {
    /// The half that took the last byte.
    pub latest: Sig,
    other: Sig,
    carry: Sig,
}

impl Sum {
    /// While `clears`, it becomes `start`, ready for a high byte. Otherwise it adds `byte` in each cycle with `adds`.
    pub fn new(b: Block, name: &str, clears: Sig, start: Sig, adds: Sig, byte: Sig) -> Self {
        let latest = b.reg(&format!("{name}_latest"), 8).note("The half of the checksum that took the last byte");
        let other = b.reg(&format!("{name}_other"), 8).note("The half that takes the next");
        let carry = b.reg(&format!("{name}_carry"), 1);
        // An extra lowest bit makes `carry` the adder's own.
        let total = concat([high(), other]).resize(10) + concat([carry, byte]).resize(10);
        let total = b.wire(&format!("{name}_total"), total);
        latest.when(clears, start.bits(0..8)).when(adds, total.bits(1..9));
        other.when(clears, start.above(8)).when(adds, latest);
        carry.when(clears, constant(0, 1)).when(adds, total.msb());
        Self { latest, other, carry }
    }

    /// Whether the sum with its pending carry is all ones, as that of a correct message is.
    pub fn is_right(self) -> Sig {
        self.latest.all() & self.other.above(1).all() & (self.other.bit(0) ^ self.carry)
    }
}
