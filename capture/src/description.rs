//! What capture needs to know from a core's metadata.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use tracefab_decoder::metadata::{ByteOrder, EnvValue, FieldType, Member, Metadata, Role};
use tracefab_decoder::{EventPlace, InForce, MetadataError, PacketDecoder, Trace};
use tracefab_schema::control::conditions::Core;
use tracefab_schema::control::{BadRegisterMap, RegisterMap};
use tracefab_schema::instruments::TOTAL_EVENT;

use crate::packets::{PacketFormat, SIGNATURE_BYTES, Slot};
use crate::vocabulary::core_of;

/// Why a text is not the metadata of a core.
#[derive(Debug, thiserror::Error)]
pub enum BadDescription {
    /// It is not valid CTF metadata.
    #[error("the metadata cannot be read")]
    Metadata(#[from] MetadataError),
    /// It is another tracer's.
    #[error("the metadata does not describe a tracefab core, whose packets carry a layout identifier and a CRC")]
    NotACore,
    /// Its list of settings cannot be used.
    #[error(transparent)]
    Registers(#[from] BadRegisterMap),
}

/// What the events of a packet say about its place in a run.
#[derive(Default)]
pub(crate) struct Survey {
    /// Of the first event and the last.
    pub cycles: Option<Range<u64>>,
    pub has_trigger: bool,
}

/// The flight recorder's windows that may come. Each starts with a jump in the sequence numbers that is no loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Windows {
    None,
    One,
    Many,
}

/// The metadata of a tracefab core, in either dialect.
pub struct Description {
    text: String,
    pub(crate) format: PacketFormat,
    pub(crate) clock_hz: u64,
    /// `None` for a core without `control`.
    pub(crate) registers: Option<RegisterMap>,
    metadata: Arc<Metadata>,
    /// With no files, for decoding single packets.
    trace: Trace,
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Description").field("format", &self.format).finish_non_exhaustive()
    }
}

impl Description {
    /// Reads the text of a `metadata` file.
    pub fn new(text: impl AsRef<str>) -> Result<Self, BadDescription> {
        let text = text.as_ref().trim_start_matches('\u{feff}').to_owned();
        let metadata = Arc::new(Metadata::parse(&text)?);
        let format = packet_format(&metadata).ok_or(BadDescription::NotACore)?;
        let clock_hz = metadata.clocks.first().ok_or(BadDescription::NotACore)?.frequency;
        let registers = RegisterMap::from_env(|key| match metadata.env.get(key)? {
            EnvValue::Integer(integer) => Some(integer.to_string()),
            EnvValue::String(text) => Some(text.clone()),
        })?;
        let trace = Trace::from_bytes(metadata.clone(), []).expect("only files can fail to be read");
        Ok(Self { text, format, clock_hz, registers, metadata, trace })
    }

    /// The metadata as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The rate of the design's own UART, if the core carries it.
    pub fn console_baud(&self) -> Option<u32> {
        self.metadata.env_integer("tracefab_console_baud")?.try_into().ok().filter(|baud| *baud > 0)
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
        // The second is the entry of format 1.
        ["tracefab_depth", "tracefab_window_packets"].iter().any(|key| self.metadata.env.contains_key(*key))
    }

    /// The core's `tracefab_format`.
    pub(crate) fn version(&self) -> i128 {
        self.metadata.env_integer("tracefab_format").unwrap_or(0)
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.metadata.is_compressed
    }

    pub(crate) fn firmware_has_control(&self) -> bool {
        self.metadata.env.contains_key("tracefab_firmware_control")
    }

    /// False if firmware can change the settings, or if this is the metadata of a capture in which they were others.
    pub(crate) fn keeps_defaults_unless_a_host_speaks(&self) -> bool {
        !self.firmware_has_control() && self.metadata.provenance().settings == Some(InForce::default())
    }

    pub(crate) fn survey(&self, packet: &[u8]) -> Survey {
        let mut survey = Survey::default();
        // Readers will report a packet that does not decode.
        let _ = PacketDecoder::new(&self.trace, "").decode(packet, |batch| {
            // A core that has stopped still sends its totals, so they do not show that it ran.
            for event in batch.events().filter(|event| !event.name().starts_with(TOTAL_EVENT)) {
                survey.cycles.get_or_insert(event.cycles()..0).end = event.cycles();
                survey.has_trigger |= event.name() == "trigger";
            }
        });
        survey
    }

    pub(crate) fn last_event(&self, packet: &[u8]) -> Option<EventPlace> {
        PacketDecoder::new(&self.trace, "").last_event(packet)
    }

    /// What conditions can name in a core that has these settings.
    pub fn core(&self, map: &RegisterMap) -> Core {
        core_of(&self.metadata, map, self.clock_hz)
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
