//! The pulse on `trigger_out`, for another core's `trigger_in` or an oscilloscope.
//!
//! It rises a cycle after the recorder's mark, straight from a register, and lasts [`CYCLES`] so that a slower clock
//! sees it too. Reset ends it.

use crate::rtl::{Clock, Design, Sig, high, low, zeros};

const ABOUT: &str = "Stretches the recorder's trigger into a pulse for other instruments.";
pub const CYCLES: u32 = 16;

pub fn build(design: &Design, clock: Clock, mark: Sig) -> Sig {
    let outputs = design.module("trigger_pulse", clock, ABOUT, ("mark", mark), |b, (_, mark)| {
        let (is_high, age) = (b.state("is_high", 1, 0), b.reg("age", CYCLES.ilog2()).note("Cycles since it rose"));
        age.when(mark, zeros(age.width())).otherwise(age.plus(1));
        ("pulse", is_high.when(mark, high()).when(is_high & age.all(), low()))
    });
    outputs.1
}
