//! Counts the spans that are open.
//!
//! The count in a cycle is that before the cycle's own begin and end. Reset clears it.

use tracefab_schema::instruments::KEY_COUNT_BITS;

use super::seen::SpanEdges;
use crate::parts::counter::step_up_down;
use crate::rtl::{Block, Sig, concat, ones};

pub struct OpenCount {
    /// All ones, for good, once more have been open than it can count.
    pub count: Sig,
    pub is_zero: Sig,
}

impl OpenCount {
    /// `bits` bits of counts, one for each key from 0, which wrap.
    pub fn by_key(&self, b: Block, name: &str, bits: u32, edges: SpanEdges) -> Sig {
        let ends = edges.end & (edges.begin | !self.is_zero);
        concat((0..bits / KEY_COUNT_BITS).map(|key| {
            let name = format!("{name}_key_{key}");
            let count = b.state(&name, KEY_COUNT_BITS, 0);
            step_up_down(
                b,
                &name,
                count,
                edges.begin & edges.begin_key.is(key.into()),
                ends & edges.end_key.is(key.into()),
            )
        }))
    }
}

/// An end with nothing open is ignored, unless a begin in the same cycle gives it something to end.
pub fn open_count(b: Block, name: &str, bits: u32, begin: Sig, end: Sig) -> OpenCount {
    let count = b.state(name, bits, 0).note("Begun and not yet ended");
    let is_any = b.state(&format!("{name}_is_any"), 1, 0);
    let is_unknown = b.state(&format!("{name}_is_unknown"), 1, 0).note("The count reached its top, and stays there");
    let up = b.wire(&format!("{name}_up"), begin & !end & !is_unknown);
    let down = b.wire(&format!("{name}_down"), end & !begin & is_any & !is_unknown);
    is_any.otherwise(up | (is_any & !(down & count.is(1))));
    is_unknown.otherwise(is_unknown | (up & count.above(1).equals(ones(bits - 1))));
    OpenCount { count: step_up_down(b, name, count, up, down), is_zero: !is_any }
}
