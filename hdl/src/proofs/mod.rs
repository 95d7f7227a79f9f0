//! Formal proofs of small instances of the core's blocks. `docs/verification.md` says what each shows.
//!
//! Each Rust file builds the real blocks as the module `dut`. The SystemVerilog file of the same name drives its
//! inputs and holds the assertions.

mod counters;
mod prover;
mod streams;

use crate::rtl::{Clock, Design};

/// The clock `clk` of a new design, with its reset `rst`.
fn main_clock(design: &Design) -> Clock {
    let clock = design.clock("clk", "");
    clock.with_reset(design.input("rst", 1, clock, ""))
}
