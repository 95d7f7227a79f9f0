//! Where a packet keeps its sizes, times and counters, and how to tell a whole one.

use std::ops::Range;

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
        let is_next = self.sequence.checked_sub(earlier.sequence) == Some(1);
        self.is_later_than(earlier) && (!is_next || self.begin == earlier.end)
    }

    /// As [`Head::comes_after`], for bytes that may be a stored stream, which leaves idle time out.
    pub fn is_later_than(&self, earlier: &Head) -> bool {
        self.sequence > earlier.sequence && self.begin >= earlier.end && self.discarded >= earlier.discarded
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

        let head = self.head(bytes);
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

    /// What the header and context at the start of `bytes` say.
    #[inline]
    pub fn head(&self, bytes: &[u8]) -> Head {
        Head {
            stream: self.stream_id.map_or(0, |slot| slot.get(bytes) as usize),
            sequence: self.sequence.get(bytes),
            begin: self.begin.get(bytes),
            end: self.end.get(bytes),
            discarded: self.discarded.get(bytes),
        }
    }

    pub fn first_event_bit(&self) -> u64 {
        8 * self.fields_bytes as u64
    }

    /// Whether a whole packet holds any event.
    #[inline]
    pub fn has_events(&self, packet: &[u8]) -> bool {
        self.content_size.get(packet) > self.first_event_bit()
    }

    /// Gives a whole packet the times and counters of `head`, and the CRC to go with them.
    pub fn seal(&self, packet: &mut [u8], head: &Head) {
        self.sequence.set(packet, head.sequence);
        self.begin.set(packet, head.begin);
        self.end.set(packet, head.end);
        self.discarded.set(packet, head.discarded);
        let (covered, crc) = packet.split_at_mut(packet.len() - CRC_BYTES);
        crc.copy_from_slice(&crc32fast::hash(covered).to_le_bytes());
    }

    /// A packet like `packet` whose events are only its `bits`.
    pub fn excerpt(&self, packet: &[u8], bits: Range<u64>) -> Vec<u8> {
        let (length, shift) = (bits.end - bits.start, bits.start % 8);
        // The CRC follows the events, so each of their bytes has one after it.
        let pairs = packet[(bits.start / 8) as usize..].windows(2).zip((0..length).step_by(8));
        let events = pairs.map(|(pair, done)| {
            let spare = 8u64.saturating_sub(length - done);
            if self.big_endian {
                (u16::from_be_bytes([pair[0], pair[1]]) >> (8 - shift)) as u8 & u8::MAX << spare
            } else {
                (u16::from_le_bytes([pair[0], pair[1]]) >> shift) as u8 & u8::MAX >> spare
            }
        });
        let mut excerpt: Vec<_> = packet[..self.fields_bytes].iter().copied().chain(events).collect();
        excerpt.extend([0; CRC_BYTES]);
        let packet_bits = 8 * excerpt.len() as u64;
        self.packet_size.set(&mut excerpt, packet_bits);
        self.content_size.set(&mut excerpt, self.first_event_bit() + length);
        self.seal(&mut excerpt, &self.head(packet));
        excerpt
    }

    /// A packet like `packet` with no events.
    pub fn without_events(&self, packet: &[u8]) -> Vec<u8> {
        self.excerpt(packet, 0..0)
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
