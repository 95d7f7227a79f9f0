//! Where a packet keeps its sizes, times and counters, and how to tell a whole one.

use memchr::memmem;
use tracefab_schema::control::REPLY_MAGIC;
use tracefab_schema::layout::MAGIC;

pub(crate) const CRC_BYTES: usize = 4;
/// Magic and layout identifier.
pub(crate) const SIGNATURE_BYTES: usize = 8;
/// No core pads a packet by more than a 2,048-bit buffer word and a 512-bit link word.
const MOST_PADDING_BITS: u64 = 2048 + 512;
/// Far above the longest packet of any core, so that a false header cannot hold back much.
const LONGEST_PACKET_BITS: u64 = 8 << 22;

/// An unsigned field of one to eight whole bytes, at the same place in every packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot {
    pub offset: usize,
    pub bytes: usize,
    pub big_endian: bool,
}

impl Slot {
    #[inline]
    fn get(self, packet: &[u8]) -> u64 {
        // Every slot follows the signature, so the eight bytes that end with it are always there.
        let end = self.offset + self.bytes;
        let word: [u8; 8] = packet[end - 8..end].try_into().expect("eight bytes");
        let spare = 64 - 8 * self.bytes;
        if self.big_endian { u64::from_be_bytes(word) << spare >> spare } else { u64::from_le_bytes(word) >> spare }
    }

    fn set(self, packet: &mut [u8], value: u64) {
        let field = &mut packet[self.offset..][..self.bytes];
        field.copy_from_slice(&value.to_le_bytes()[..self.bytes]);
        if self.big_endian {
            field.reverse();
        }
    }
}

/// What a packet's header and context say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    pub stream: usize,
    pub sequence: u64,
    pub begin: u64,
    pub end: u64,
    /// Events that the stream has discarded since reset.
    pub discarded: u64,
}

impl Head {
    /// Whether this is the packet right after `earlier`.
    pub fn follows(&self, earlier: &Head) -> bool {
        self.sequence.checked_sub(earlier.sequence) == Some(1) && self.comes_after(earlier)
    }

    /// Whether the core can have sent this after `earlier` with no reset between them. Times count too, since a gap
    /// can hide the sequence number's step back.
    pub fn comes_after(&self, earlier: &Head) -> bool {
        let in_time = match self.sequence.saturating_sub(earlier.sequence) {
            0 => false,
            1 => self.begin == earlier.end,
            _ => self.begin >= earlier.end,
        };
        in_time && self.discarded >= earlier.discarded
    }
}

/// What the bytes at some place in a stream turn out to be.
pub(crate) enum Found {
    Packet {
        head: Head,
        bytes: usize,
    },
    /// More bytes are needed to tell.
    Incomplete,
    /// A believable header, but the CRC does not hold.
    Corrupt,
    /// The magic number, then this other layout identifier.
    Foreign(u32),
    Noise,
}

/// The parts of a layout that packet recovery needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PacketFormat {
    pub big_endian: bool,
    pub layout: u32,
    pub streams: usize,
    pub stream_id: Option<Slot>,
    pub packet_size: Slot,
    pub content_size: Slot,
    pub begin: Slot,
    pub end: Slot,
    pub sequence: Slot,
    pub discarded: Slot,
    /// Length of header and context together.
    pub fields_bytes: usize,
}

impl PacketFormat {
    pub fn magic(&self) -> [u8; 4] {
        if self.big_endian { MAGIC.to_be_bytes() } else { MAGIC.to_le_bytes() }
    }

    /// Looks for a packet at the very start of `bytes`.
    #[inline]
    pub fn examine(&self, bytes: &[u8]) -> Found {
        let Some((magic, layout)) = bytes.first_chunk::<SIGNATURE_BYTES>().map(|both| both.split_at(4)) else {
            return Found::Incomplete;
        };
        if magic != self.magic() {
            return Found::Noise;
        }
        let layout = layout.try_into().expect("four bytes");
        let layout = if self.big_endian { u32::from_be_bytes(layout) } else { u32::from_le_bytes(layout) };
        if layout != self.layout {
            return Found::Foreign(layout);
        }
        if bytes.len() < self.fields_bytes {
            return Found::Incomplete;
        }

        let head = Head {
            stream: self.stream_id.map_or(0, |slot| slot.get(bytes) as usize),
            sequence: self.sequence.get(bytes),
            begin: self.begin.get(bytes),
            end: self.end.get(bytes),
            discarded: self.discarded.get(bytes),
        };
        let (packet_bits, content_bits) = (self.packet_size.get(bytes), self.content_size.get(bytes));
        let believable = packet_bits.is_multiple_of(8)
            && packet_bits <= LONGEST_PACKET_BITS
            && content_bits >= 8 * self.fields_bytes as u64
            && (8 * CRC_BYTES as u64..=MOST_PADDING_BITS).contains(&packet_bits.saturating_sub(content_bits))
            && head.stream < self.streams
            && head.begin <= head.end;
        if !believable {
            return Found::Noise;
        }
        match bytes.get(..packet_bits as usize / 8) {
            None => Found::Incomplete,
            Some(packet) if crc32fast::hash(&packet[..packet.len() - CRC_BYTES]) == crc_of(packet) => {
                Found::Packet { head, bytes: packet.len() }
            }
            Some(_) => Found::Corrupt,
        }
    }

    /// Whether a whole packet holds any event.
    pub fn has_events(&self, packet: &[u8]) -> bool {
        self.content_size.get(packet) > 8 * self.fields_bytes as u64
    }

    /// Gives a whole packet other counters, and the CRC to go with them.
    pub fn recount(&self, packet: &mut [u8], sequence: u64, discarded: u64) {
        self.sequence.set(packet, sequence);
        self.discarded.set(packet, discarded);
        let (covered, crc) = packet.split_at_mut(packet.len() - CRC_BYTES);
        crc.copy_from_slice(&crc32fast::hash(covered).to_le_bytes());
    }

    /// A packet of the same stream as `sibling` with no events, no losses and no duration.
    pub fn empty_packet(&self, sibling: &[u8], sequence: u64, time: u64) -> Vec<u8> {
        let mut packet = [&sibling[..self.fields_bytes], &[0; CRC_BYTES]].concat();
        self.content_size.set(&mut packet, 8 * self.fields_bytes as u64);
        self.packet_size.set(&mut packet, 8 * (self.fields_bytes + CRC_BYTES) as u64);
        self.begin.set(&mut packet, time);
        self.end.set(&mut packet, time);
        self.recount(&mut packet, sequence, 0);
        packet
    }
}

/// The CRC that a packet carries.
pub(crate) fn crc_of(packet: &[u8]) -> u32 {
    u32::from_le_bytes(*packet.last_chunk().expect("a packet ends with its CRC"))
}

/// Whether a packet or a reply of any core may start somewhere in `bytes`.
pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    [MAGIC.to_le_bytes(), MAGIC.to_be_bytes(), REPLY_MAGIC].iter().any(|magic| memmem::find(bytes, magic).is_some())
}
