//! An 8N1 UART that moves one bit at a time, so that it needs no shift registers.

mod transmit;

use tracefab_schema::layout::bits_for;
pub use transmit::transmit;

use crate::control::Bits;
use crate::rtl::{Block, Clock, Design, Sig, constant, high};

/// `cycles` of the clock last as long as `bits` bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Divider {
    cycles: u64,
    bits: u64,
}

impl Divider {
    const TOLERANCE: f64 = 0.001;

    /// The simplest fraction that is within 0.1% of the rate.
    pub fn new(clock_hz: u64, baud: u32) -> Self {
        let exact = clock_hz as f64 / f64::from(baud);
        let mut fractions = (1..).map(|bits| Self { cycles: (exact * bits as f64).round() as u64, bits });
        let is_close = |near: &Self| (near.cycles as f64 / near.bits as f64 / exact - 1.0).abs() <= Self::TOLERANCE;
        fractions.find(is_close).expect("a denominator of 500 is always close enough")
    }

    /// A register that is high for one cycle in each bit. While `held`, the first such cycle is `delay` away,
    /// in units of `1 / self.bits` cycles.
    fn ticks(self, b: Block, held: Sig, delay: u64) -> Sig {
        let width = bits_for((self.cycles - self.bits - 1).max(delay)) + 1;
        let wrapped = |value: u64| constant(value & ((1 << width) - 1), width);
        let wait = b.reg("wait_left", width).note("Time to the next bit; negative for one cycle in each");
        let change = wait.msb().mux(wrapped(self.cycles - self.bits), wrapped(self.bits.wrapping_neg()));
        wait.when(held, constant(delay, width)).otherwise(wait + change);
        b.wire("tick", wait.msb())
    }
}

/// The data bits that arrive on `line`. Start and stop bits are not checked: commands carry their own check.
pub fn receive(design: &Design, clock: Clock, divider: Divider, line: Sig) -> Bits {
    let b = design.block("uart_in", clock, "Samples the middle of each data bit. Reset abandons the byte.");
    let level = b.synchronize("level", line);
    let before = b.flop("level_before", level);
    let idle = b.state("idle", 1, 1);

    // Aim at the middle of the start bit. The edge is seen half a cycle late on average, and `before` makes up for
    // one of the two cycles from there to the first tick.
    let half_bit = (divider.cycles.saturating_sub(3 * divider.bits)) / 2;
    let tick = divider.ticks(b, idle, half_bit);
    let taken = b.reg("taken", 4).note("15 before the start bit's middle, then the data bits taken");
    taken.when(idle, constant(15, 4)).when(tick, taken.stepped(high()));
    let valid = b.wire("valid", tick & !taken.msb());
    idle.otherwise((idle & !(before & !level)) | (valid & taken.bits(0..3).all()));
    Bits { valid, value: before }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dividers_are_the_simplest_close_fraction() {
        let divider = |cycles, bits| Divider { cycles, bits };
        assert_eq!(Divider::new(12_000_000, 3_000_000), divider(4, 1));
        assert_eq!(Divider::new(100_000_000, 3_000_000), divider(100, 3));
        assert_eq!(Divider::new(100_000_000, 115_200), divider(868, 1));
        assert_eq!(Divider::new(148_500_000, 3_000_000), divider(99, 2));
    }
}
