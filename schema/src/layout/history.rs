//! How much the flight recorder holds, and where.

use super::{EventHeader, PacketLayout, Sizing, Stream, packet};
use crate::model::{Family, Schema};

/// A smaller ring would not outlast the rows that a wide packer has in its pipeline.
const LEAST_ROWS: u32 = 32;
/// Bits of a row that are neither a field, a strobe nor the time.
const FLAG_BITS: u32 = 4;
/// No event stays shorter than this in a packet for long: its header grows with the first pause.
const LEAST_EVENT_BITS: u32 = 16;
/// The time in a row that stands for a packed event. After a longer pause either takes about twice the room.
const TIME_BITS_LIKE_A_HEADER: u32 = 16;
/// Rows take the place of a `buffer` of history if they are at most so many times its size.
const MOST_GROWTH: u32 = 4;
/// The most memory that they take where the schema has no `buffer`.
const MOST_DEFAULT_BITS: u32 = 32 * 1024 * 8;
/// The same on an iCE40: half of what an HX8K has.
const MOST_DEFAULT_ICE40_BITS: u32 = 8 * 1024 * 8;

/// The flight recorder's memory in one clock domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History {
    /// Busy cycles that a window holds however fast they come; a power of two.
    pub rows: u32,
    /// The least of its time that each row keeps. An event after a longer pause may take a second row.
    pub time_bits: u32,
    /// Whether the packet buffer holds history too, as far as the packer keeps up. Otherwise a window is the rows alone.
    pub in_packets: bool,
}

/// A schema that gives a `depth` has exactly that; one that gives none has as much history as fills its `buffer`.
pub(super) fn follows_buffer(schema: &Schema) -> bool {
    schema.recorder.as_ref().is_some_and(|recorder| recorder.depth.is_none())
}

/// What the history of a schema without a `depth` is sized by.
pub(super) struct Packets<'a> {
    pub schema: &'a Schema,
    pub streams: &'a [Stream],
    pub header: &'a EventHeader,
    pub packet: &'a PacketLayout,
    pub sizing: &'a Sizing,
}

impl Packets<'_> {
    /// The history of each stream; none without a recorder.
    ///
    /// Rows alone are exact at any rate of events, so they are the default wherever they can be afforded.
    pub fn histories(&self) -> Vec<History> {
        let Some(recorder) = &self.schema.recorder else { return Vec::new() };
        let of_each = |rows: &dyn Fn(&Stream) -> u32, time_bits, in_packets| -> Vec<_> {
            let rows = self.streams.iter().map(|stream| rows(stream).max(LEAST_ROWS).next_power_of_two());
            rows.map(|rows| History { rows, time_bits, in_packets }).collect()
        };
        if let Some(depth) = recorder.depth {
            return of_each(&|_| depth, 0, false);
        }
        let burst = self.schema.burst;
        let in_rows = of_each(&|stream| self.most_events(stream).max(burst), TIME_BITS_LIKE_A_HEADER, false);
        if self.can_afford(&in_rows) {
            in_rows
        } else {
            of_each(&|stream| self.rows_beside(stream).max(burst), 0, true)
        }
    }

    /// How many of its shortest event a stream's buffer holds.
    fn most_events(&self, stream: &Stream) -> u32 {
        let Sizing { slots, slot_bits, reserve_bits, .. } = *self.sizing;
        let room = slots * (slot_bits - reserve_bits - self.packet.events_offset_bits());
        self.busy_event_bits(stream).min().map_or(0, |bits| room / bits.max(LEAST_EVENT_BITS))
    }

    fn can_afford(&self, histories: &[History]) -> bool {
        let schema = self.schema;
        let most_bits = match (schema.buffer_bytes, schema.family) {
            (Some(bytes), _) => u64::from(MOST_GROWTH) * u64::from(bytes) * 8,
            (None, Some(Family::Ice40)) => MOST_DEFAULT_ICE40_BITS.into(),
            (None, _) => MOST_DEFAULT_BITS.into(),
        };
        let fits = |(domain, stream): (usize, &Stream)| {
            let is_lean = domain == 0 && self.sizing.chunk_bits == 1;
            let time_bits = if is_lean { TIME_BITS_LIKE_A_HEADER } else { packet::time_bits(schema) };
            u64::from(histories[domain].rows) * u64::from(self.untimed_row_bits(stream) + time_bits) <= most_bits
        };
        // Compression is asked for to save memory.
        schema.compress.is_none() && self.streams.iter().enumerate().all(fits)
    }

    /// As many rows as take the memory of the buffer again, but none for a packer that never falls behind.
    fn rows_beside(&self, stream: &Stream) -> u32 {
        let Self { schema, sizing, .. } = *self;
        let takes_all = schema.rate.is_some_and(|rate| rate >= stream.fired_records(schema).count() as f64);
        let keeps_up = takes_all && self.busy_event_bits(stream).sum::<u32>() <= sizing.chunk_bits;
        let rows = sizing.slots * sizing.slot_bits / (self.untimed_row_bits(stream) + packet::time_bits(schema));
        if keeps_up || schema.compress.is_some() { 0 } else { 1 << rows.max(1).ilog2() }
    }

    /// The size of each event with the shortest header.
    fn busy_event_bits<'a>(&'a self, stream: &'a Stream) -> impl Iterator<Item = u32> {
        let header_bits = self.header.bits(&self.header.forms[0]);
        stream.fired_records(self.schema).map(move |record| header_bits + stream.body_bits(record))
    }

    fn untimed_row_bits(&self, stream: &Stream) -> u32 {
        FLAG_BITS + stream.fired_records(self.schema).map(|record| stream.body_bits(record) + 1).sum::<u32>()
    }
}
