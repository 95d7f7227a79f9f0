//! A packet's header and context.

use crate::metadata::Role;
use crate::plan::{Machine, Register, Words};
use crate::{Fault, Metadata};

/// The number that starts a packet, in the trace's byte order.
pub const PACKET_MAGIC: u32 = 0xc1fc_1fc1;

const CRC_BYTES: usize = 4;

/// What a packet's header and context say about it. What the metadata does not declare is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PacketInfo {
    /// The index of its class in [`TraceClass::streams`](crate::metadata::TraceClass::streams).
    pub stream_class: usize,
    /// The ID of its stream. A tracefab core gives the ID of its layout.
    pub stream_id: Option<u64>,
    /// Its size, a multiple of 8. Without one, the packet takes the rest of its file.
    pub size_bits: Option<u64>,
    /// Its size without padding.
    pub content_bits: Option<u64>,
    /// The size of its header and context.
    pub header_bits: u64,
    /// The clock's value when it begins.
    pub begin: Option<u64>,
    /// The clock's value when it ends.
    pub end: Option<u64>,
    /// Its sequence number.
    pub sequence: Option<u64>,
    /// The running count of discarded events at its end.
    pub discarded: Option<u64>,
    pub(crate) widths: Widths,
    pub(crate) compression: u8,
    pub(crate) encryption: u8,
}

/// The sizes of the fields that may wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Widths {
    pub begin: u8,
    pub end: u8,
    pub sequence: u8,
    pub discarded: u8,
}

impl Metadata {
    /// Reads the header and context at the start of `bytes`, and checks the magic number, UUID and sizes.
    /// [`Fault::CutOff`] means that `bytes` is too short to tell.
    pub fn packet_info(&self, bytes: &[u8]) -> Result<PacketInfo, Fault> {
        PacketInfo::read(self, &mut Machine::new(&self.plan), bytes, &mut Words::default(), false)
    }

    /// The four bytes that every packet starts with, if the metadata declares a magic number.
    pub fn magic(&self) -> Option<[u8; 4]> {
        self.plan.magic
    }
}

impl PacketInfo {
    /// Appends the context's words to `words`. If `tolerant`, any UUID will do, and the magic number may be reversed.
    pub(crate) fn read(
        metadata: &Metadata,
        machine: &mut Machine,
        bytes: &[u8],
        words: &mut Words,
        tolerant: bool,
    ) -> Result<Self, Fault> {
        let run = |machine: &mut Machine, steps, position, words: &mut Words| {
            let end = machine.run(steps, bytes, position, bytes.len() as u64 * 8, words);
            end.ok_or_else(|| if machine.fault == Fault::PastContent { Fault::CutOff } else { machine.fault })
        };
        let take = |machine: &mut Machine, role| machine.take(Register::Role(role)).map(|(value, _)| value);

        machine.start_packet();
        let first_word = words.len();
        let header_end = run(machine, &metadata.plan.packet_header, 0, words);
        words.truncate(first_word);
        let is_magic = |magic: u64| {
            magic == u64::from(PACKET_MAGIC) || (tolerant && magic == u64::from(PACKET_MAGIC.swap_bytes()))
        };
        if let Some(magic) = take(machine, Role::Magic).filter(|&magic: &u64| !is_magic(magic)) {
            return Err(Fault::Magic(magic));
        }
        let header_end = header_end?;
        if !tolerant && machine.uuid.zip(metadata.uuid).is_some_and(|(found, expected)| found != expected) {
            return Err(Fault::Uuid);
        }
        let stream_class = match take(machine, Role::StreamClassId) {
            None if metadata.streams.len() == 1 => 0,
            id => {
                let id = id.unwrap_or(0);
                metadata.streams.binary_search_by_key(&id, |stream| stream.id).map_err(|_| Fault::UnknownStream(id))?
            }
        };
        let header_bits = run(machine, &metadata.plan.streams[stream_class].packet_context, header_end, words)?;

        let (size, content) = (take(machine, Role::PacketSize), take(machine, Role::ContentSize));
        let (size_bits, content_bits) = (size.or(content), content.or(size));
        if let Some((total, content)) = size_bits.zip(content_bits) {
            let trailer = if metadata.plan.crc { CRC_BYTES as u64 * 8 } else { 0 };
            if total % 8 != 0 || content.saturating_add(trailer) > total || content < header_bits {
                return Err(Fault::Size { content, total });
            }
        }
        let mut counter =
            |register| machine.take(register).map_or((None, 0), |(value, size)| (Some(value), size as u8));
        let (begin, end) = (counter(Register::Role(Role::Timestamp)), counter(Register::Role(Role::EndTimestamp)));
        let sequence = counter(Register::Role(Role::SequenceNumber));
        let discarded = counter(Register::Role(Role::Discarded));
        let mut scheme = |register| counter(register).0.map_or(0, |scheme| scheme.min(u8::MAX.into()) as u8);
        Ok(Self {
            stream_class,
            size_bits,
            content_bits,
            header_bits,
            end: end.0,
            sequence: sequence.0,
            discarded: discarded.0,
            widths: Widths { begin: begin.1, end: end.1, sequence: sequence.1, discarded: discarded.1 },
            compression: scheme(Register::Compression),
            encryption: scheme(Register::Encryption),
            stream_id: take(machine, Role::StreamId),
            begin: begin.0.map(|_| machine.clock),
        })
    }

    /// Checks the packet at the start of `bytes` as a whole, and returns its length in bytes.
    pub(crate) fn verify(&self, metadata: &Metadata, bytes: &[u8]) -> Result<usize, Fault> {
        let length = self.size_bits.map_or(Ok(bytes.len()), |bits| usize::try_from(bits / 8));
        let packet = length.ok().and_then(|length| bytes.get(..length)).ok_or(Fault::CutOff)?;
        if metadata.plan.crc {
            let (covered, crc) = packet.split_last_chunk::<CRC_BYTES>().ok_or(Fault::CutOff)?;
            if crc32fast::hash(covered) != u32::from_le_bytes(*crc) {
                return Err(Fault::Crc);
            }
        }
        self.refusal(metadata).map_or(Ok(packet.len()), Err)
    }

    pub(crate) fn refusal(&self, metadata: &Metadata) -> Option<Fault> {
        match metadata.plan.layout.zip(self.stream_id) {
            Some((expected, found)) if expected != found => Some(Fault::OtherSchema { expected, found }),
            _ if self.encryption != 0 => Some(Fault::encrypted(self.encryption.into())),
            _ if self.compression != 0 => Some(Fault::compressed(self.compression.into())),
            _ => None,
        }
    }
}
