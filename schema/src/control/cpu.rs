//! The CPU port's 32-bit registers, by byte address.

use crate::Layout;
use crate::layout::{Member, bits_for};
use crate::model::Firing;

/// Read: [`Layout::id`], so that firmware can check its header against the core.
pub const LAYOUT_ADDRESS: u32 = 0x0;
/// Read: armed, triggered and done in bits 0 to 2.
pub const STATUS_ADDRESS: u32 = 0x4;
/// Write: a [`super::Command`]'s data in bits 0 to 7, and its address above.
pub const COMMAND_ADDRESS: u32 = 0x8;
/// Read: takes up to [`DRAIN_BYTES`] of the link's bytes. See [`drained_bytes`].
pub const DRAIN_ADDRESS: u32 = 0xC;
/// The most bytes that one read of [`DRAIN_ADDRESS`] gives.
pub const DRAIN_BYTES: u32 = 3;

const FIRST_EVENT_ADDRESS: u32 = 0x10;
/// The port takes a 4 KiB page, or more if the events need it.
const LEAST_ADDRESS_BITS: u32 = 12;

/// The bytes in a word from [`DRAIN_ADDRESS`]: from bit 0, a zero for each unused data bit, a one, then the bytes.
pub fn drained_bytes(word: u32) -> impl Iterator<Item = u8> {
    (word.trailing_zeros()..8 * DRAIN_BYTES).step_by(8).map(move |at| (word >> (at + 1)) as u8)
}

/// Whether a core can give this word at [`DRAIN_ADDRESS`].
pub fn is_drained_word(word: u32) -> bool {
    word >> (8 * DRAIN_BYTES + 1) == 0 && word != 0 && word.trailing_zeros().is_multiple_of(8)
}

/// The words of one software event. Writing the last fires it; the others keep their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventWords {
    /// Index into [`crate::Schema::events`].
    pub event: usize,
    /// That of its first word.
    pub address: u32,
    /// At least one.
    pub words: u32,
    /// Where each of its values lies in the words.
    pub ports: Vec<PortBits>,
}

/// Where a field's port lies in its event's words, which are packed without gaps from bit 0 of the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortBits {
    /// The internal port that takes them.
    pub port: String,
    /// From bit 0 of the first word.
    pub offset_bits: u32,
    /// How many.
    pub bits: u32,
}

/// The software events of a core, in schema order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuMap {
    /// Those that firmware writes.
    pub events: Vec<EventWords>,
    /// Width of the port's byte address.
    pub address_bits: u32,
}

impl CpuMap {
    /// The map of the core for `layout`.
    pub fn new(layout: &Layout) -> Self {
        let mut events = Vec::new();
        let mut address = FIRST_EVENT_ADDRESS;
        for record in layout.streams[0].records.iter().filter(|record| layout.event(record).firing == Firing::Software)
        {
            let ports = pack(record.context.iter().chain(&record.payload));
            let words = ports.iter().map(|port| port.bits).sum::<u32>().div_ceil(32).max(1);
            events.push(EventWords { event: record.event, address, words, ports });
            address += 4 * words;
        }
        Self { events, address_bits: bits_for(u64::from(address - 1)).max(LEAST_ADDRESS_BITS) }
    }
}

fn pack<'a>(members: impl Iterator<Item = &'a Member>) -> Vec<PortBits> {
    let mut ports = Vec::new();
    members.for_each(|member| member.wire.collect_ports(&mut ports));
    ports.dedup();
    let mut end = 0;
    let place = |(port, bits)| {
        end += bits;
        PortBits { port, offset_bits: end - bits, bits }
    };
    ports.into_iter().map(place).collect()
}
