//! The length of a bit, as a fraction of clock cycles.

use tracefab_schema::layout::bits_for;

use crate::hurry::{self, Request};
use crate::rtl::{Block, Sig, constant};

/// `cycles` of the clock last as long as `bits` bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Divider {
    pub cycles: u64,
    pub bits: u64,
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
    pub fn ticks(self, b: Block, held: Sig, delay: u64) -> Sig {
        b.wire("tick", self.wait(b, held, delay).msb())
    }

    /// The same with no delay, and at the shortest period while a testbench's sink asks for that.
    pub fn hurried_ticks(self, b: Block, held: Sig) -> Sig {
        let wait = self.wait(b, held, 0);
        let longest = format!("{}'d{}", wait.width(), (hurry::FAST_BIT_CYCLES - 2) * self.bits);
        b.wire("tick", hurry::on(Request::FastBits, wait, &format!("if (@ > {longest}) @ <= {longest}")).msb())
    }

    fn wait(self, b: Block, held: Sig, delay: u64) -> Sig {
        let width = bits_for((self.cycles - self.bits - 1).max(delay)) + 1;
        let wrapped = |value: u64| constant(value & ((1 << width) - 1), width);
        let wait = b.reg("wait_left", width).note("Time to the next bit; negative for one cycle in each");
        let one_bit = wrapped(self.cycles - self.bits).named("ONE_BIT_MORE");
        let change = wait.msb().mux(one_bit, wrapped(self.bits.wrapping_neg()).named("ONE_CYCLE_LESS"));
        wait.when(held, constant(delay, width)).otherwise(wait + change)
    }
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
