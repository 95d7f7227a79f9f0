//! Sizes the data path to the job: narrow behind a slow link, an event per clock when the link or `rate` needs it.

use super::{EventHeader, Layout, PacketLayout, Record, Stream, history};
use crate::model::Schema;

const DEFAULT_BUFFER_BYTES: u32 = 4096;
/// Behind a recorder with a `depth`, whose rows are the memory that was asked for.
const PASSING_BUFFER_BYTES: u32 = 512;
/// A damaged byte costs one packet, so packets stay this short unless single events need more.
const LONGEST_USUAL_PACKET_BITS: u32 = 4096 * 8;
const WIDEST_WORD_BITS: u32 = 2048;
/// Chunks that can enter a packet between its filling up and the packer acting on that.
const CHUNKS_IN_FLIGHT: u32 = 6;
/// A serial packer also writes its padding and the room for the CRC into the slot.
const SERIAL_RESERVE_BITS: u32 = 64;
/// Cycles that it spends on an event besides its bits.
const SERIAL_CYCLES_AROUND_EVENT: f64 = 30.0;

/// The dimensions of each stream's packer and packet buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizing {
    /// Bits that the packer takes in a cycle: 1, or the buffer's word.
    pub chunk_bits: u32,
    /// Events of one cycle that the packer takes together: `rate`, rounded up.
    pub events_at_once: u32,
    /// Bits that the link takes at a time: the stream's width, or a byte.
    pub link_bits: u32,
    /// The buffer holds this many packets, the open one included.
    pub slots: u32,
    /// Room for one packet without its trailer; a power of two.
    pub slot_bits: u32,
    /// Room that a packet must have left for another event to start in it.
    pub reserve_bits: u32,
}

/// The buffer cannot hold two packets of this schema's events.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("this schema needs a buffer of at least {needed_bytes} bytes")]
pub struct BufferTooSmall {
    /// The least `buffer` that would do.
    pub needed_bytes: u32,
}

/// What the link carries when it is just full of equally frequent events at their longest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    /// Event header and packet overhead included.
    pub bits_per_event: f64,
    /// With a host that takes all that the link can bring.
    pub events_per_second: f64,
}

impl Layout {
    /// What the link can carry of these events.
    pub fn capacity(&self) -> Capacity {
        let header = &self.event_header;
        let direct = header.forms.iter().find(|form| form.escape.is_none()).unwrap_or(&header.forms[0]);
        let usual_gap = (1 << direct.timestamp_bits) - 1;
        let lengths = records(&self.schema, &self.streams).map(|(stream, record)| {
            let bits = header.bits(&header.forms[header.form_for(record.id, usual_gap)]) + stream.body_bits(record);
            f64::from(bits.next_multiple_of(if self.byte_aligned { 8 } else { 1 }))
        });
        let record_bits = mean(lengths);
        let content = self.sizing.slot_bits - self.sizing.reserve_bits;
        let events = f64::from(content - self.packet.events_offset_bits());
        let bits_per_event = record_bits * f64::from(self.packet.packet_bits(content)) / events;
        let pause = if self.sizing.chunk_bits == 1 { SERIAL_CYCLES_AROUND_EVENT } else { 0.0 };
        let main_hz = self.schema.clock_hz() as f64;
        let packed = self.streams.iter().zip(&self.schema.domains).map(|(stream, domain)| {
            let events = stream.fired_records(&self.schema).count() as f64;
            let at_once = events.min(self.sizing.events_at_once.into());
            let per_cycle = at_once.min(f64::from(self.sizing.chunk_bits) / (record_bits + pause));
            f64::min(per_cycle * main_hz, events * domain.hz as f64)
        });
        let carried = link_bits_per_cycle(&self.schema) / bits_per_event * main_hz;
        Capacity { bits_per_event, events_per_second: carried.min(packed.sum()) }
    }
}

pub(super) fn choose(
    schema: &Schema,
    streams: &[Stream],
    header: &EventHeader,
    byte_aligned: bool,
) -> Result<(Sizing, PacketLayout), BufferTooSmall> {
    let padded = |bits: u32| bits.next_multiple_of(if byte_aligned { 8 } else { 1 });
    let back_to_back = |stream: &Stream, record: &Record| {
        padded(header.bits(&header.forms[header.form_for(record.id, 1)]) + stream.body_bits(record))
    };
    let longest_busy = records(schema, streams).map(|(stream, record)| back_to_back(stream, record)).max().unwrap_or(8);
    let most_events = streams.iter().map(|stream| stream.fired_records(schema).count()).fold(1, usize::max);
    let rate = schema.rate.map(|rate| rate.min(most_events as f64));
    let events_at_once = rate.map_or(1, |rate| rate.ceil().max(1.0) as u32);
    let link_bits = link_word_bits(schema);

    // A record wastes part of its first and last chunk, and the packet's fields need idle cycles to be written.
    let for_link = 2.0 * link_bits_per_cycle(schema);
    let for_rate = rate.unwrap_or(0.0) * f64::from(longest_busy);
    let one_per_clock = (longest_busy + longest_busy / 8 + 1).next_power_of_two();
    let chunk_bits = match rate {
        _ if for_link.max(2.0 * (for_rate + rate.unwrap_or(0.0) * SERIAL_CYCLES_AROUND_EVENT)) <= 1.0 => 1,
        Some(rate) if rate > 0.25 => ((rate.max(1.0) * f64::from(longest_busy) * 1.125) as u32 + 1).next_power_of_two(),
        _ => (for_link.max(4.0 * for_rate).ceil() as u32).next_power_of_two().min(one_per_clock),
    };
    let chunk_bits = if chunk_bits == 1 { 1 } else { chunk_bits.max(link_bits).clamp(16, WIDEST_WORD_BITS) };
    let word_bits = chunk_bits.max(8);

    let longest_job = streams.iter().map(|stream| {
        let lengths = stream.records.iter().map(|record| padded(header.max_bits() + stream.body_bits(record)));
        if events_at_once > 1 { lengths.sum() } else { lengths.max().unwrap_or(0) }
    });
    let longest_job = longest_job.max().unwrap_or(0);
    let in_flight = if chunk_bits == 1 { SERIAL_RESERVE_BITS } else { CHUNKS_IN_FLIGHT * chunk_bits.min(longest_job) };
    let reserve_bits = longest_job + in_flight;

    let fields_bits = PacketLayout::new(schema, word_bits, LONGEST_USUAL_PACKET_BITS).events_offset_bits();
    let least_slot = (2 * (fields_bits + reserve_bits)).next_power_of_two();
    // Two long packets are densest behind a slow link; a fast one and the recorder's history want finer steps.
    let wanted_slots = if history::follows_buffer(schema) || chunk_bits > 1 { 4 } else { 2 };
    let least_slots = if history::follows_buffer(schema) { 4 } else { 2 };
    // At an event per clock, a packet must last until the fields of the one before it are written.
    let roomy_slot = if chunk_bits > 1 { least_slot.max(32 * word_bits) } else { least_slot };
    let has_depth = schema.recorder.is_some() && !history::follows_buffer(schema);
    let default_bytes = if has_depth { PASSING_BUFFER_BYTES } else { DEFAULT_BUFFER_BYTES };
    let buffer_bits = schema.buffer_bytes.unwrap_or(default_bytes.max(wanted_slots * roomy_slot / 8)) * 8;
    if buffer_bits < least_slots * least_slot {
        return Err(BufferTooSmall { needed_bytes: least_slots * least_slot / 8 });
    }
    let share = |slots: u32| 1 << (buffer_bits / slots).ilog2();
    let slot_bits = share(wanted_slots).min(LONGEST_USUAL_PACKET_BITS).max(roomy_slot.min(share(least_slots)));

    let sizing =
        Sizing { chunk_bits, events_at_once, link_bits, slots: buffer_bits / slot_bits, slot_bits, reserve_bits };
    Ok((sizing, PacketLayout::new(schema, word_bits, slot_bits)))
}

pub(super) fn link_word_bits(schema: &Schema) -> u32 {
    schema.link_needs().word_bits
}

pub(super) fn link_bits_per_cycle(schema: &Schema) -> f64 {
    schema.link_needs().bits_per_cycle
}

/// An upper bound: no packet is shorter than 32 bytes or closes in fewer than four cycles.
pub(super) fn max_packets_per_second(schema: &Schema) -> f64 {
    let per_cycle = match schema.link_needs().baud {
        // An armed recorder numbers the packets that it overwrites, but closes only full ones.
        Some(_) if schema.recorder.is_some() && schema.rate.is_none() => {
            (link_bits_per_cycle(schema) / 32.0).max(1.0 / 256.0)
        }
        Some(_) if schema.recorder.is_none() => link_bits_per_cycle(schema) / 256.0,
        _ => 0.25,
    };
    per_cycle * schema.clock_hz() as f64
}

pub(super) fn mean_body_bits(schema: &Schema, streams: &[Stream]) -> f64 {
    mean(records(schema, streams).map(|(stream, record)| f64::from(stream.body_bits(record))))
}

fn records<'a>(schema: &'a Schema, streams: &'a [Stream]) -> impl Iterator<Item = (&'a Stream, &'a Record)> {
    streams.iter().flat_map(|stream| stream.fired_records(schema).map(move |record| (stream, record)))
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}
