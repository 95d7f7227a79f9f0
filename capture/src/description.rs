//! What capture needs to know from a core's metadata.

use tracefab_decoder::metadata::{ByteOrder, EnvValue, EventClass, FieldType, Member, Metadata, Role};
use tracefab_schema::control::RegisterMap;

use crate::error::{Error, Result};
use crate::format::{PacketFormat, SIGNATURE_BYTES, Slot};

/// The flight recorder's windows that may come. Each starts with a jump in the sequence numbers that is no loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Windows {
    None,
    One,
    Many,
}

/// The metadata of a tracefab core, in either dialect.
#[derive(Debug)]
pub struct Description {
    pub(crate) text: String,
    pub(crate) format: PacketFormat,
    pub(crate) clock_hz: u64,
    /// `None` for a core without `control`.
    pub(crate) registers: Option<RegisterMap>,
    metadata: Metadata,
}

impl Description {
    /// Reads the text of a `metadata` file.
    pub fn new(text: impl AsRef<str>) -> Result<Self> {
        let text = text.as_ref().trim_start_matches('\u{feff}').to_owned();
        let metadata = Metadata::parse(&text)?;
        let format = packet_format(&metadata).ok_or(Error::NotACore)?;
        let clock_hz = metadata.clocks.first().ok_or(Error::NotACore)?.frequency;
        let registers = RegisterMap::from_env(|key| match metadata.env.get(key)? {
            EnvValue::Integer(integer) => Some(integer.to_string()),
            EnvValue::String(text) => Some(text.clone()),
        })?;
        Ok(Self { text, format, clock_hz, registers, metadata })
    }

    /// The metadata as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The rate of the core's UART, if it has one.
    pub fn baud(&self) -> Option<u32> {
        self.metadata.env_integer("tracefab_baud")?.try_into().ok()
    }

    /// Those that the core may send after a reset, with no host to arm it.
    pub(crate) fn windows(&self) -> Windows {
        match self.metadata.env_string("tracefab_windows") {
            None => Windows::None,
            Some("one") => Windows::One,
            Some(_) => Windows::Many,
        }
    }

    pub(crate) fn has_recorder(&self) -> bool {
        self.metadata.env.contains_key("tracefab_window_packets")
    }

    pub(crate) fn event(&self, name: &str) -> Option<&EventClass> {
        let mut events = self.metadata.streams.iter().flat_map(|stream| &stream.events);
        events.find(|event| event.name.as_deref() == Some(name))
    }
}

/// `None` unless every stream has the fixed header and context that cores send.
fn packet_format(metadata: &Metadata) -> Option<PacketFormat> {
    metadata.env.get("tracefab_crc")?;
    let header = metadata.packet_header.as_ref()?;
    let mut places = Vec::new();
    for (id, stream) in metadata.streams.iter().enumerate() {
        places.push(place([header, stream.packet_context.as_ref()?])?);
        if stream.id != id as u64 || places[id] != places[0] {
            return None;
        }
    }
    let (fields, fields_bytes) = places.first()?;
    let with = |role| fields.iter().find(|(roles, _)| roles.contains(&role)).map(|(_, slot)| *slot);
    let counter = |role| with(role).filter(|slot| slot.offset >= SIGNATURE_BYTES);
    Some(PacketFormat {
        big_endian: with(Role::Magic).filter(|slot| slot.offset == 0)?.big_endian,
        layout: metadata.env_integer("tracefab_layout")?.try_into().ok()?,
        streams: places.len(),
        stream_id: counter(Role::StreamClassId),
        packet_size: counter(Role::PacketSize)?,
        content_size: counter(Role::ContentSize)?,
        begin: counter(Role::Timestamp)?,
        end: counter(Role::EndTimestamp)?,
        sequence: counter(Role::SequenceNumber)?,
        discarded: counter(Role::Discarded)?,
        fields_bytes: *fields_bytes,
    })
}

type Places<'a> = (Vec<(&'a [Role], Slot)>, usize);

/// The roles and places of the integers in a packet's header and context, and the size of both.
fn place(structures: [&FieldType; 2]) -> Option<Places<'_>> {
    let (mut fields, mut offset) = (Vec::new(), 0usize);
    let aligned = |offset: usize, ty: &FieldType| offset.checked_next_multiple_of(ty.align.div_ceil(8) as usize);
    for structure in structures {
        offset = aligned(offset, structure)?;
        for Member { ty, .. } in structure.members() {
            let bits = ty.bits().filter(|bits| bits.size.is_multiple_of(8))?;
            let (bytes, big_endian) = (bits.size as usize / 8, bits.order == ByteOrder::Big);
            offset = aligned(offset, ty)?;
            fields.extend(ty.integer().map(|integer| (&integer.roles[..], Slot { offset, bytes, big_endian })));
            offset += bytes;
        }
    }
    Some((fields, offset))
}
