//! `burst` and the recorder's `depth`: numbers of busy cycles, each of which takes a row of memory.

use super::item::Item;
use super::{Result, events, units};
use crate::limits;
use crate::model::{Domain, Event};

pub fn read(item: &Item, events: &[Event], domains: &[Domain]) -> Result<u32> {
    let (key, rows) = (item.key, item.count(units::CYCLES, limits::BURST)?);
    let bits: u64 = events.iter().map(|event| u64::from(events::field_bits(event, domains)) + 1).sum();
    if u64::from(rows) * bits > limits::BURST_BITS {
        let cause = format!("a {key} of {rows} cycles would need {} MiB of memory", (u64::from(rows) * bits) >> 23);
        return Err(item.mistake(cause, format!("set `{key}` to {} or less", limits::BURST_BITS / bits)));
    }
    Ok(rows)
}
