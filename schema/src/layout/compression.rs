//! The dimensions of compressed events, whose format `docs/compression.md` specifies.

use super::sizing::link_word_bits;
use super::{BufferTooSmall, Member, PacketLayout, Probe, Record, Scalar, Sizing, Stream, Wire};
use crate::family::Family;
use crate::model::Schema;

/// A gap that needs more bits is replaced by the time itself.
pub const GAP_BITS: u32 = 20;
/// The sizes in which a gap is sent.
pub const GAP_SIZES: [u32; 4] = [3, 6, 11, GAP_BITS];
/// The sizes in which a run's length, less one, is sent.
pub const RUN_SIZES: [u32; 4] = [2, 4, 6, 8];
/// Bits that choose among four sizes.
pub const CLASS_BITS: u32 = 2;
/// Bits of the longest prefix that names a token.
pub const PREFIX_BITS: u32 = 4;
/// Bits of the key, beyond its place in the table, that an entry remembers.
pub const TAG_BITS: u32 = 8;
/// Bits of a place in the table of run lengths.
pub const RUN_TABLE_BITS: u32 = 8;
/// A column with fewer bits is always sent whole.
pub const LEAST_GUESSED_BITS: u32 = 8;
/// Tokens that can enter a packet between its filling up and the compressor acting on that.
pub const TOKENS_IN_FLIGHT: u32 = 52;
/// About the bits of tokens in a full packet, if neither the schema nor its events ask for another size.
pub const USUAL_CONTENT_BITS: u32 = USUAL_PACKET_BITS - TOKENS_IN_FLIGHT * LEAST_WORD_BITS;

const USUAL_PACKET_BITS: u32 = 4096 * 8;
/// A number with this many bits is a column of its own.
const WIDE_NUMBER_BITS: u32 = 12;
/// Narrower numbers share columns of up to this many bits.
const SHARED_COLUMN_BITS: u32 = 16;
/// The depth of its block RAMs, of which it has few.
const MOST_ENTRIES_ON_ICE40: u32 = 256;
/// The token with the time must fit in a word.
const LEAST_WORD_BITS: u32 = 64;
/// At an event per clock, a packet must last until the one before it has left the pipeline and has its fields.
const LEAST_BUSY_PACKET_WORDS: u32 = 4 * TOKENS_IN_FLIGHT;

/// How a core with `compress` predicts its events.
#[derive(Clone, Debug, PartialEq)]
pub struct Compression {
    /// Bits of a place in the table of guesses.
    pub table_bits: u32,
    /// One for each of [`Layout::streams`](super::Layout::streams).
    pub streams: Vec<Columns>,
}

/// The events of a stream as rows of numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Columns {
    /// The most bits that any event has in each column. Column 0 is the key, and is always there.
    pub widths: Vec<u32>,
    /// The stream's events by ascending ID. An event's place here is its *kind*.
    pub kinds: Vec<Kind>,
}

/// The columns of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    /// Index into [`Stream::records`].
    pub record: usize,
    /// The numbers in each of the stream's columns, lowest first; there may be none.
    pub columns: Vec<Vec<Scalar>>,
}

/// The entries that the table has by default, if the widest stream's columns take `column_bits` in all.
pub fn usual_table_entries(column_bits: u32) -> u32 {
    const BITS_FOR_EACH_GUESS: u32 = 1 << 17;
    (1 << (BITS_FOR_EACH_GUESS / (GAP_BITS + column_bits)).ilog2()).clamp(64, 2048)
}

/// The two sizes in which a difference can be sent in part, in a column `width` bits wide.
pub fn difference_sizes(width: u32) -> [u32; 2] {
    [width / 4, width * 9 / 16]
}

impl Kind {
    /// Bits that this event has in `column`.
    pub fn bits(&self, column: usize) -> u32 {
        column_bits(&self.columns[column])
    }
}

impl Columns {
    fn new(stream: &Stream) -> Self {
        let kind = |(record, fields)| Kind { record, columns: columns(stream, fields) };
        let mut kinds: Vec<_> = stream.records.iter().enumerate().map(kind).collect();
        kinds.sort_by_key(|kind| stream.records[kind.record].id);
        let count = kinds.iter().map(|kind| kind.columns.len()).max().unwrap_or(1);
        kinds.iter_mut().for_each(|kind| kind.columns.resize(count, Vec::new()));
        let width = |column| kinds.iter().map(|kind| kind.bits(column)).max().unwrap_or(0);
        Self { widths: (0..count).map(width).collect(), kinds }
    }

    /// Bits that name a kind: none if there is only one.
    pub fn kind_bits(&self) -> u32 {
        self.kinds.len().next_power_of_two().ilog2()
    }

    /// Bits of all columns.
    pub fn bits(&self) -> u32 {
        self.widths.iter().sum()
    }

    /// Most bits of the token of an event whose gap is sent in `gap_bits`.
    fn token_bits(&self, gap_bits: u32) -> u32 {
        let classes = self.widths.iter().filter(|width| **width >= LEAST_GUESSED_BITS).count() as u32;
        PREFIX_BITS + 1 + CLASS_BITS + gap_bits + self.kind_bits() + classes * CLASS_BITS + self.bits()
    }
}

impl Compression {
    /// `None` without `compress`. Every field must be a number, or a fixed array or a structure of numbers.
    pub(crate) fn new(schema: &Schema) -> Option<Self> {
        let options = schema.compress.as_ref()?;
        let streams: Vec<_> =
            (0..schema.domains.len()).map(|domain| Columns::new(&super::stream(schema, domain, false))).collect();
        let widest = streams.iter().map(Columns::bits).max().unwrap_or(0);
        let most = if schema.family == Some(Family::Ice40) { MOST_ENTRIES_ON_ICE40 } else { u32::MAX };
        let entries = options.table.unwrap_or_else(|| usual_table_entries(widest).min(most));
        Some(Self { table_bits: entries.ilog2(), streams })
    }

    /// A word holds any token, with room to spare at an event per clock for writing the packets' fields.
    pub(super) fn sizing(&self, schema: &Schema) -> Result<(Sizing, PacketLayout), BufferTooSmall> {
        let longest = |gap_bits| self.streams.iter().map(|columns| columns.token_bits(gap_bits)).max().unwrap_or(0);
        let (link_bits, token_bits) = (link_word_bits(schema), longest(GAP_BITS).max(LEAST_WORD_BITS));
        let word_bits = token_bits.max(longest(GAP_SIZES[0]) * 9 / 8).max(link_bits).next_power_of_two();
        let reserve_bits = TOKENS_IN_FLIGHT * token_bits;
        let fields_bits = PacketLayout::new(schema, word_bits, USUAL_PACKET_BITS).events_offset_bits();
        let least_slot = (2 * (fields_bits + reserve_bits)).next_power_of_two();
        let roomy_slot = least_slot.max((LEAST_BUSY_PACKET_WORDS * token_bits).next_power_of_two());
        let longest_slot = roomy_slot.max(USUAL_PACKET_BITS);

        // Each packet learns anew, so long ones are densest; but history is given up a packet at a time.
        let (least_slots, wanted_slots) = if schema.recorder.is_some() { (4, 8) } else { (2, 4) };
        let buffer_bits = schema.buffer_bytes.map_or(4 * longest_slot, |bytes| bytes * 8);
        if buffer_bits < least_slots * least_slot {
            return Err(BufferTooSmall { needed_bytes: least_slots * least_slot / 8 });
        }
        let share = |slots: u32| 1 << (buffer_bits / slots).ilog2();
        let slot_bits = share(wanted_slots).clamp(roomy_slot.min(share(least_slots)), longest_slot);
        let slots = buffer_bits / slot_bits;
        let sizing = Sizing { chunk_bits: word_bits, events_at_once: 1, link_bits, slots, slot_bits, reserve_bits };
        Ok((sizing, PacketLayout::new(schema, word_bits, slot_bits)))
    }
}

/// The key, then the rest of the payload, then the contexts.
fn columns(stream: &Stream, record: &Record) -> Vec<Vec<Scalar>> {
    let mut columns = grouped(&[&record.payload]);
    match columns.iter().position(|column| column[0].bits >= WIDE_NUMBER_BITS) {
        Some(key) => columns[..=key].rotate_right(1),
        None if columns.is_empty() => columns.push(Vec::new()),
        None => {}
    }
    columns.extend(grouped(&[&stream.context, &record.context]));
    columns
}

fn grouped(scopes: &[&[Member]]) -> Vec<Vec<Scalar>> {
    let mut numbers = Vec::new();
    scopes.iter().copied().flatten().for_each(|member| flatten(&member.wire, 0, &mut numbers));
    let mut columns: Vec<Vec<Scalar>> = Vec::new();
    for number in numbers {
        let takes_it = |column: &&mut Vec<Scalar>| {
            column[0].bits.max(number.bits) < WIDE_NUMBER_BITS
                && column_bits(column) + number.bits <= SHARED_COLUMN_BITS
        };
        match columns.last_mut().filter(takes_it) {
            Some(column) => column.push(number),
            None => columns.push(vec![number]),
        }
    }
    columns
}

/// `offset` moves every probe up its port, to an element of an array.
fn flatten(wire: &Wire, offset: u32, numbers: &mut Vec<Scalar>) {
    match wire {
        Wire::Scalar(scalar) => {
            let probe = Probe { lsb: scalar.probe.lsb + offset, ..scalar.probe.clone() };
            numbers.push(Scalar { probe, ..scalar.clone() });
        }
        Wire::Array { element, length, stride } => {
            (0..*length).for_each(|index| flatten(element, offset + index * stride, numbers));
        }
        Wire::Struct(members) => members.iter().for_each(|member| flatten(&member.wire, offset, numbers)),
        Wire::String(_) | Wire::Sequence { .. } => unreachable!("a checked schema compresses only numbers"),
    }
}

fn column_bits(column: &[Scalar]) -> u32 {
    column.iter().map(|number| number.bits).sum()
}
