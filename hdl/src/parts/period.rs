//! A pulse every so many cycles.

use tracefab_schema::layout::bits_for;

use super::counter::counter;
use crate::rtl::{Block, Sig, high, wrapped};

/// High in the `cycles`th cycle after the last with `restart`, and in every `cycles`th from there.
pub fn every(b: Block, name: &str, cycles: u64, restart: Sig) -> Sig {
    if cycles == 1 {
        return high();
    }
    let is_due = b.forward(&format!("{name}_is_due"), 1);
    let start = wrapped(cycles.wrapping_neg(), bits_for(cycles - 1));
    is_due.drive(counter(b, name, restart | is_due, start, high()).wraps);
    is_due
}
