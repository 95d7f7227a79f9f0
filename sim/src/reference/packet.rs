//! The fields at the start of a packet.

use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_schema::model::ByteOrder;

/// What a packet says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PacketInfo {
    /// Its clock domain.
    pub stream: usize,
    /// Its whole length.
    pub packet_bits: u64,
    /// The same without padding and checksum.
    pub content_bits: u64,
    /// The time at which it begins.
    pub begin: u64,
    /// The time at which it ends.
    pub end: u64,
    /// Its number in its stream.
    pub sequence: u64,
    /// Since reset.
    pub discarded: u64,
}

impl PacketInfo {
    /// Reads the packet at the start of `bytes`, if its fields are all there.
    pub fn read(layout: &Layout, bytes: &[u8]) -> Option<Self> {
        let mut info = Self::default();
        for field in layout.packet.fields() {
            let bytes = bytes.get(field.offset_bits as usize / 8..)?.get(..field.bits as usize / 8)?;
            let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
            let value = match field.byte_order {
                ByteOrder::Little => bytes.iter().rev().fold(0, append),
                ByteOrder::Big => bytes.iter().fold(0, append),
            };
            match field.role {
                PacketRole::StreamId => info.stream = value as usize,
                PacketRole::PacketSize => info.packet_bits = value,
                PacketRole::ContentSize => info.content_bits = value,
                PacketRole::Begin => info.begin = value,
                PacketRole::End => info.end = value,
                PacketRole::Sequence => info.sequence = value,
                PacketRole::Discarded => info.discarded = value,
                PacketRole::Magic | PacketRole::LayoutId | PacketRole::User(_) => {}
            }
        }
        Some(info)
    }
}
