//! The one owner of IDs, widths and offsets: hardware, metadata and reference encoder all follow a [`Layout`].

pub mod compression;
mod event_header;
mod history;
mod id;
mod packet;
mod sizing;
mod wire;

use compression::Compression;
pub use event_header::{EventHeader, HeaderForm};
pub use history::History;
pub use packet::{CRC_BITS, MAGIC, PacketField, PacketLayout, PacketRole, counter_bits};
pub use sizing::{BufferTooSmall, Capacity, Sizing};
pub use wire::{CYCLE_PORT, Member, Probe, Scalar, ScalarKind, Wire};

use crate::instruments::is_internal;
use crate::model::{ByteOrder, Event, Firing, HeaderKind, Schema};

/// The version of the packets' framing, of the control protocol and of the metadata's `tracefab_` entries.
pub const FORMAT: u32 = 2;

/// How a schema's events travel, and the size of the hardware that sends them.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// What it was made from.
    pub schema: Schema,
    /// Sent in every packet. It changes with anything that changes what the bytes mean.
    pub id: u32,
    /// Whether records start on byte boundaries, as type 1, type 2 and strings require.
    pub byte_aligned: bool,
    /// One for each of [`Schema::domains`]; the index is the CTF stream ID.
    pub streams: Vec<Stream>,
    /// What starts each event.
    pub event_header: EventHeader,
    /// What starts and ends each packet.
    pub packet: PacketLayout,
    /// The sizes of packets and of the buffer.
    pub sizing: Sizing,
    /// With `compress`, tokens take the place of event headers and fields.
    pub compression: Option<Compression>,
}

/// Why a schema has no [`Layout`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LayoutError {
    /// It breaks this rule.
    #[error("the schema is not valid: {0}")]
    Invalid(String),
    /// Its packets do not fit.
    #[error(transparent)]
    BufferTooSmall(#[from] BufferTooSmall),
}

/// The events of one clock domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    /// CTF's stream event context; may be empty.
    pub context: Vec<Member>,
    /// Reports of open spans, then the rest in schema order; may be empty.
    pub records: Vec<Record>,
    /// `None` without a recorder.
    pub history: Option<History>,
}

/// One event on the wire: the event header, the stream's context, `context`, then `payload`.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Index into [`Schema::events`].
    pub event: usize,
    /// As the event header gives it.
    pub id: u32,
    /// The event's own context.
    pub context: Vec<Member>,
    /// Its fields.
    pub payload: Vec<Member>,
}

impl Stream {
    /// The structures that follow the event header of `record`.
    pub fn scopes<'a>(&'a self, record: &'a Record) -> [&'a [Member]; 3] {
        [&self.context, &record.context, &record.payload]
    }

    /// The records that the design or its firmware fires.
    pub fn fired_records<'a>(&'a self, schema: &'a Schema) -> impl Iterator<Item = &'a Record> {
        self.records.iter().filter(|record| !schema.events[record.event].firing.is_the_cores_own())
    }

    /// Most bits that `record` takes after its event header, without padding at the end.
    pub fn body_bits(&self, record: &Record) -> u32 {
        self.scopes(record).into_iter().fold(0, wire::end_of_struct)
    }
}

impl Layout {
    /// The layout of a schema that a program has built or changed. It must keep the rules of one that was parsed.
    pub fn new(schema: Schema) -> Result<Self, LayoutError> {
        crate::check::check(&schema).map_err(LayoutError::Invalid)?;
        Ok(Self::of_checked(schema)?)
    }

    pub(crate) fn of_checked(schema: Schema) -> Result<Self, BufferTooSmall> {
        let domain_fields = schema.domains.iter().flat_map(|domain| &domain.context);
        let event_fields = schema.events.iter().flat_map(|event| event.context.iter().chain(&event.fields));
        let byte_aligned =
            schema.header != HeaderKind::Dense || domain_fields.chain(event_fields).any(|f| wire::has_string(&f.ty));
        let mut streams: Vec<_> =
            (0..schema.domains.len()).map(|domain| stream(&schema, domain, byte_aligned)).collect();
        let compression = Compression::new(&schema);
        let event_header = EventHeader::new(&schema, &streams, byte_aligned);
        let (sizing, packet) = match &compression {
            Some(compression) => compression.sizing(&schema)?,
            None => sizing::choose(&schema, &streams, &event_header, byte_aligned)?,
        };
        let packets = history::Packets {
            schema: &schema,
            streams: &streams,
            header: &event_header,
            packet: &packet,
            sizing: &sizing,
        };
        for (history, stream) in packets.histories().into_iter().zip(&mut streams) {
            stream.history = Some(history);
        }
        let mut layout = Self { schema, id: 0, byte_aligned, streams, event_header, packet, sizing, compression };
        layout.id = id::of(&layout);
        Ok(layout)
    }

    /// The order of the bits of a packet's events. Tokens start at the lowest bit of a byte in every trace.
    pub fn event_order(&self) -> ByteOrder {
        if self.compression.is_some() { ByteOrder::Little } else { self.schema.byte_order }
    }

    /// The schema's entry for `record`.
    pub fn event(&self, record: &Record) -> &Event {
        &self.schema.events[record.event]
    }

    /// The inputs that carry the fields and strobes of one domain, each once, in schema order.
    pub fn probe_ports(&self, domain: usize) -> Vec<(String, u32)> {
        let stream = &self.streams[domain];
        let mut ports = Vec::new();
        wire::collect_ports(&stream.context, &mut ports);
        for record in &stream.records {
            match &self.event(record).firing {
                Firing::When(strobes) => ports.extend(strobes.iter().map(|strobe| (strobe.port.clone(), 1))),
                Firing::Change | Firing::Every(_) => {}
                Firing::Fault | Firing::Total | Firing::Software | Firing::TriggerMark | Firing::Report { .. } => {
                    continue;
                }
            }
            wire::collect_ports(&record.context, &mut ports);
            wire::collect_ports(&record.payload, &mut ports);
        }
        let inputs = &self.schema.domains[domain].instruments.inputs;
        ports.extend(inputs.iter().map(|input| (input.port.clone(), input.bits)));
        let mut seen = std::collections::HashSet::new();
        ports.retain(|(name, _)| !is_internal(name) && seen.insert(name.clone()));
        ports
    }
}

fn stream(schema: &Schema, domain: usize, byte_aligned: bool) -> Stream {
    let mut context = wire::members(&schema.domains[domain].context, byte_aligned);
    if schema.domains[domain].counts_cycles {
        context.insert(0, wire::cycle_count(packet::counter_bits(schema.domains[domain].hz as f64, 30)));
    }
    let records = schema.events.iter().enumerate().filter(|(_, event)| event.domain == domain);
    let records = records.map(|(index, event)| Record {
        event: index,
        id: event.id,
        context: wire::members(&event.context, byte_aligned),
        payload: wire::members(&event.fields, byte_aligned),
    });
    let mut records: Vec<_> = records.collect();
    // A count of open spans is that before its cycle's events.
    records.sort_by_key(|record| schema.events[record.event].firing != Firing::Report { of: None });
    Stream { context, records, history: None }
}

/// Bits needed to hold every value up to `max`; at least one.
pub fn bits_for(max: u64) -> u32 {
    (u64::BITS - max.leading_zeros()).max(1)
}
