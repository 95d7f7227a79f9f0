//! A long delay for a wide value, in a RAM.

use super::tree::Stages;
use crate::rtl::{Block, Sig, high};

/// Fewer cycles are left to flip-flops, of which the RAM's two addresses would take as many.
pub const LEAST_CYCLES: u32 = 4;
/// Of a narrower value too.
pub const LEAST_BITS: u32 = 8;

/// `value`, `cycles` later, in a RAM if that is smaller.
pub fn by(b: Block, name: &str, value: Sig, cycles: u32) -> Sig {
    if cycles >= LEAST_CYCLES && value.width() * cycles >= LEAST_BITS * LEAST_CYCLES {
        in_memory(b, name, value, cycles)
    } else {
        Stages::flowing(b).delay(name, value, cycles)
    }
}

/// `value`, `cycles` later. What it gives for the cycles of the block's reset is undefined.
pub fn in_memory(b: Block, name: &str, value: Sig, cycles: u32) -> Sig {
    let depth = (cycles + 1).next_power_of_two().max(16);
    let read_at = b.state(&format!("{name}_read_at"), depth.ilog2(), 0);
    read_at.otherwise(read_at.plus(1));
    let memory = b.memory(&format!("{name}_ring"), value.width(), depth);
    b.write(memory, high(), b.wire(&format!("{name}_write_at"), read_at.plus(i64::from(cycles) - 1)), value);
    b.read(memory, name, high(), read_at).note(&format!("As it was {cycles} cycles ago"))
}
