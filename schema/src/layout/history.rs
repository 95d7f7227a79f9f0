//! How much the flight recorder holds, and where.

use super::{EventHeader, Sizing, Stream, packet};
use crate::model::Schema;

/// A smaller ring would not outlast the rows that a wide packer has in its pipeline.
const LEAST_ROWS: u32 = 32;
/// Bits of a row that are neither a field, a strobe nor the time.
const FLAG_BITS: u32 = 4;

/// The flight recorder's memory in each clock domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    /// Busy cycles that a window holds however fast they come; a power of two.
    pub rows: u32,
    /// Whether the packet buffer holds history too, as far as the packer keeps up. Otherwise a window is the rows alone.
    pub in_packets: bool,
}

/// A schema that gives a `depth` has exactly that; one that gives none has its `buffer` to fill.
pub(super) fn is_in_packets(schema: &Schema) -> bool {
    schema.recorder.as_ref().is_some_and(|recorder| recorder.depth.is_none())
}

impl History {
    pub(super) fn new(schema: &Schema, streams: &[Stream], header: &EventHeader, sizing: &Sizing) -> Option<Self> {
        let depth = schema.recorder.as_ref()?.depth;
        let default = || streams.iter().map(|stream| default_rows(schema, stream, header, sizing)).max().unwrap_or(0);
        let rows = depth.unwrap_or_else(|| default().max(schema.burst));
        Some(Self { rows: rows.max(LEAST_ROWS).next_power_of_two(), in_packets: is_in_packets(schema) })
    }
}

/// As many rows as take the memory of the buffer again, but none for a packer that never falls behind.
fn default_rows(schema: &Schema, stream: &Stream, header: &EventHeader, sizing: &Sizing) -> u32 {
    let records = || stream.fired_records(schema);
    let at_once: u32 = records().map(|record| header.bits(&header.forms[0]) + stream.body_bits(record)).sum();
    let keeps_up = schema.rate.is_some_and(|rate| rate >= records().count() as f64) && at_once <= sizing.chunk_bits;
    // Compression is asked for to save memory.
    let keeps_up = keeps_up || schema.compress.is_some();
    let row_bits: u32 = records().map(|record| stream.body_bits(record) + 1).sum();
    let rows = sizing.slots * sizing.slot_bits / (row_bits + packet::time_bits(schema) + FLAG_BITS);
    if keeps_up { 0 } else { 1 << rows.max(1).ilog2() }
}
