//! The packet header, the packet context and the trailer.
//!
//! A packet is its fields, its events, zeros up to a whole buffer word, then a trailer of `trailer_bits`: zeros and,
//! in the last four bytes, the little-endian CRC-32 of all before them. Each packet begins at the time the one
//! before it ended, and the first at 0.

use super::wire::{self, Scalar, Wire};
use super::{bits_for, sizing};
use crate::model::{ByteOrder, Schema};

/// The first four bytes of every packet, in the trace's byte order.
pub const MAGIC: u32 = 0xC1FC_1FC1;
/// The width of the checksum that ends each packet.
pub const CRC_BITS: u32 = 32;

/// The parts of a packet around its events.
#[derive(Clone, Debug, PartialEq)]
pub struct PacketLayout {
    /// CTF's packet header.
    pub header: Vec<PacketField>,
    /// CTF's packet context.
    pub context: Vec<PacketField>,
    /// A packet without its trailer is a whole number of these bits.
    pub word_bits: u32,
    /// What follows the content.
    pub trailer_bits: u32,
}

/// A byte-aligned field of whole bytes, at the same place in every packet. Gaps between fields hold zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct PacketField {
    /// As in the metadata.
    pub name: String,
    /// What it holds.
    pub role: PacketRole,
    /// From the packet's start.
    pub offset_bits: u32,
    /// Its width.
    pub bits: u32,
    /// Sizes, times and counters are little-endian in every trace: a narrow core adds to them a bit at a time.
    pub byte_order: ByteOrder,
}

/// What a field of a packet's header or context holds.
#[derive(Clone, Debug, PartialEq)]
pub enum PacketRole {
    /// CTF's magic number.
    Magic,
    /// [`Layout::id`](super::Layout::id).
    LayoutId,
    /// Present only with several clock domains.
    StreamId,
    /// The packet's length in bits.
    PacketSize,
    /// The same without padding and checksum.
    ContentSize,
    /// The time at which it begins.
    Begin,
    /// The time at which it ends.
    End,
    /// Its number in its stream.
    Sequence,
    /// Events discarded since reset.
    Discarded,
    /// A field of the schema's `packet_context`.
    User(Scalar),
}

impl PacketLayout {
    pub(super) fn new(schema: &Schema, word_bits: u32, slot_bits: u32) -> Self {
        use PacketRole::*;
        let trailer_bits = CRC_BITS.max(sizing::link_word_bits(schema));
        let size_bits = bits_for(u64::from(slot_bits + trailer_bits)).next_multiple_of(8);
        let time_bits = time_bits(schema);
        let native = |name: &str, role, bits| (name.to_owned(), role, bits, schema.byte_order);
        let little = |name: &str, role, bits| (name.to_owned(), role, bits, ByteOrder::Little);

        let mut header = vec![native("magic", Magic, 32), native("layout", LayoutId, 32)];
        if schema.domains.len() > 1 {
            header.push(native("stream_id", StreamId, 8));
        }
        let mut context = vec![
            little("packet_size", PacketSize, size_bits),
            little("content_size", ContentSize, size_bits),
            little("timestamp_begin", Begin, time_bits),
            little("timestamp_end", End, time_bits),
            little("packet_seq_num", Sequence, counter_bits(sizing::max_packets_per_second(schema), 30)),
            little("events_discarded", Discarded, counter_bits(max_events_per_second(schema), 7)),
        ];
        for field in &schema.packet_context {
            let Wire::Scalar(scalar) = wire::byte_sized(field) else {
                unreachable!("a checked schema has only scalars in the packet context")
            };
            context.push(native(&field.name, User(scalar.clone()), scalar.bits));
        }
        let mut end = 0;
        let mut place = |(name, role, bits, byte_order)| {
            end += bits;
            PacketField { name, role, offset_bits: end - bits, bits, byte_order }
        };
        let header = header.into_iter().map(&mut place).collect();
        let mut context: Vec<_> = context.into_iter().map(&mut place).collect();
        if !end.is_multiple_of(word_bits) {
            stretch(&mut context, end.next_multiple_of(word_bits) - end);
        }
        Self { header, context, word_bits, trailer_bits }
    }

    /// The fields of header and context, in order.
    pub fn fields(&self) -> impl Iterator<Item = &PacketField> {
        self.header.iter().chain(&self.context)
    }

    /// The field with `role`, which must be one that every packet has.
    pub fn field(&self, role: &PacketRole) -> &PacketField {
        self.fields().find(|field| field.role == *role).expect("every packet has this field")
    }

    /// Where the first event starts.
    pub fn events_offset_bits(&self) -> u32 {
        self.context.last().map_or(0, |last| last.offset_bits + last.bits)
    }

    /// The `packet_size` of a packet with `content_bits`.
    pub fn packet_bits(&self, content_bits: u32) -> u32 {
        // A packer that works a bit at a time always pads, since finding out whether it must takes more logic.
        let least_padding = u32::from(self.word_bits == 8);
        (content_bits + least_padding).next_multiple_of(self.word_bits) + self.trailer_bits
    }
}

/// Makes `context` end `slack` bits later so that events start on a buffer word.
///
/// Babeltrace warns of a padding field in the header and prints one in the context. So the two sizes move to the end
/// and grow, and what they cannot take up goes into gaps that CTF can describe as alignment.
fn stretch(context: &mut [PacketField], mut slack: u32) {
    let mut at = context[0].offset_bits;
    context.rotate_left(2);
    let (others, sizes) = context.split_at_mut(context.len() - 2);
    let spare: u32 = sizes.iter().map(|size| 64 - size.bits).sum();
    // A structure starts on its widest alignment, so the first field's place limits that of the others.
    let mut widest_log = 16;
    for (index, field) in others.iter_mut().enumerate() {
        let gaps = (3..=widest_log).map(|log| at.next_multiple_of(1 << log) - at);
        let gap = gaps.filter(|gap| slack > spare && *gap <= slack).max().unwrap_or(0);
        field.offset_bits = at + gap;
        (at, slack) = (field.offset_bits + field.bits, slack - gap);
        if index == 0 {
            widest_log = field.offset_bits.trailing_zeros();
        }
    }
    for size in sizes {
        let growth = slack.min(64 - size.bits);
        (size.offset_bits, size.bits) = (at, size.bits + growth);
        (at, slack) = (at + size.bits, slack - growth);
    }
    assert_eq!(slack, 0, "each gap about halves the slack, and four are enough for the widest word");
}

pub(super) fn time_bits(schema: &Schema) -> u32 {
    counter_bits(schema.clock_hz() as f64, 30).max(48)
}

/// Whole bytes, in bits, for a counter that does not wrap within `days`.
pub fn counter_bits(per_second: f64, days: u32) -> u32 {
    bits_for((per_second * f64::from(days) * 86_400.0) as u64).next_multiple_of(8).max(32)
}

fn max_events_per_second(schema: &Schema) -> f64 {
    let events = || schema.events.iter().filter(|event| !event.firing.is_the_cores_own());
    let per_domain = schema.domains.iter().enumerate();
    let per_domain =
        per_domain.map(|(index, domain)| events().filter(|e| e.domain == index).count() as u64 * domain.hz);
    per_domain.max().unwrap_or(0) as f64
}
