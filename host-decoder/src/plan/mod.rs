//! Metadata compiled into what the decoder executes.

mod compile;
mod header;
mod links;
mod machine;
mod outline;
mod recipe;
mod run;
mod strings;

use std::ops::Range;

use compile::Compiler;
pub(crate) use header::{Header, HeaderTable, Skimmed};
use links::{Choices, Links};
pub(crate) use machine::{Machine, advance_clock};
use outline::Outlines;
use recipe::Recipe;
pub(crate) use run::Run;

use crate::compressed::Format;
use crate::metadata::{ByteOrder, Dialect, FieldType, Role, StreamClass, TraceClass};

/// Decoded values, as [`Event::words`](crate::Event::words) gives them.
pub(crate) type Words = Vec<u64>;

/// Packet timestamps at least this wide do not wrap between packets, so each packet can be decoded by itself.
pub(crate) const WIDE_TIMESTAMP: u32 = 40;

#[derive(Debug)]
pub(crate) struct Plan {
    pub packet_header: Vec<Step>,
    pub streams: Vec<StreamPlan>,
    /// The first bytes of every packet, if they are known.
    pub magic: Option<[u8; 4]>,
    /// Whether each packet ends with a CRC-32.
    pub crc: bool,
    /// The stream ID that each packet must have: a tracefab core puts the ID of its layout there.
    pub layout: Option<u64>,
    slots: usize,
}

#[derive(Debug)]
pub(crate) struct StreamPlan {
    pub packet_context: Vec<Step>,
    pub event_header: Vec<Step>,
    pub table: HeaderTable,
    pub outlines: Option<Outlines>,
    /// As [`StreamClass::events`].
    pub bodies: Vec<Body>,
    /// Whether a packet's times depend on the events of the packet before.
    pub chained: bool,
    /// What stands in for `event_header`, `table` and `bodies` in a compressed trace.
    pub compressed: Option<Format>,
}

/// Everything of an event after its header.
#[derive(Debug)]
pub(crate) enum Body {
    /// Its size is known from its header.
    Fixed(Run),
    /// Its size is known from an outline, or failing that from its steps.
    Outlined(Vec<Step>, Recipe),
    General(Vec<Step>),
}

/// Fixed fields, perhaps none, and what follows them.
#[derive(Debug)]
pub(crate) struct Step {
    run: Run,
    /// The words that later fields refer to: how far from the end each is, and its slot.
    saves: Vec<(usize, usize)>,
    then: Op,
}

/// What is not a fixed field. `back` counts words from the end of the output; 1 is the last.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Op {
    Nothing,
    Reverse {
        back: usize,
        size: u32,
        signed: bool,
    },
    Note {
        back: usize,
        register: Register,
        size: u32,
    },
    /// Checks that a field of this order may start here.
    Order(ByteOrder),
    /// The last 16 words, or the BLOB in the last word, are the packet's UUID.
    Uuid {
        blob: bool,
    },
    VariableInteger {
        signed: bool,
    },
    NullTerminated {
        unit: usize,
    },
    /// A BLOB if `unit` is 0, else a string that ends at its first null code unit.
    Bytes {
        count: Count,
        unit: usize,
    },
    /// An array of fixed fields.
    Repeat {
        count: Count,
        element: Run,
    },
    Array {
        count: Count,
        element: Vec<Step>,
    },
    Optional {
        choices: Choices,
        content: Vec<Step>,
        /// The slots that `content` would fill.
        saves: Vec<usize>,
    },
    Variant {
        choices: Choices,
        options: Vec<Vec<Step>>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Count {
    Static(u64),
    Slot(usize),
}

/// A value of a header or packet context that the decoder itself acts on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Register {
    Role(Role),
    Compression,
    Encryption,
}

impl Register {
    const COUNT: usize = Role::EventId as usize + 3;

    fn index(self) -> usize {
        match self {
            Self::Compression => 0,
            Self::Encryption => 1,
            Self::Role(role) => 2 + role as usize,
        }
    }
}

const SPAN_LENGTH_BITS: u32 = 24;

/// The word for a string or BLOB, at these bytes of its packet.
#[inline]
fn pack_span(start: usize, length: usize) -> u64 {
    (start as u64) << SPAN_LENGTH_BITS | length as u64
}

#[inline]
pub(crate) fn unpack_span(word: u64) -> Range<usize> {
    let start = (word >> SPAN_LENGTH_BITS) as usize;
    start..start + (word & ((1 << SPAN_LENGTH_BITS) - 1)) as usize
}

impl Plan {
    pub fn compile(trace: &TraceClass) -> Result<Self, String> {
        check_ids(trace)?;
        let links = Links::resolve(trace)?;
        let compiler = Compiler::new(trace, &links);
        let first = trace.packet_header.as_ref().and_then(|header| header.members().first());
        let magic = first.and_then(|member| member.ty.integer()).filter(|first| first.roles.contains(&Role::Magic));
        let magic = magic.and_then(|magic| magic.bits).filter(|bits| !bits.reversed).map(|bits| match bits.order {
            ByteOrder::Little => crate::PACKET_MAGIC.to_le_bytes(),
            ByteOrder::Big => crate::PACKET_MAGIC.to_be_bytes(),
        });
        let mut table_room = header::TOTAL_ENTRIES;
        let stream = |stream| {
            let compressed = trace.is_compressed.then(|| compressed_format(trace, stream)).transpose()?;
            Ok(StreamPlan { compressed, ..StreamPlan::compile(stream, &compiler, &mut table_room) })
        };
        Ok(Self {
            packet_header: compiler.packet_scope(&trace.packet_header),
            streams: trace.streams.iter().map(stream).collect::<Result<_, String>>()?,
            magic,
            crc: declares_crc(trace)?,
            layout: declared_layout(trace)?,
            slots: links.slot_count(),
        })
    }
}

impl StreamPlan {
    fn compile(stream: &StreamClass, compiler: &Compiler, table_room: &mut usize) -> Self {
        let mut bodies: Vec<_> = (stream.events.iter())
            .map(|event| compiler.scopes([&stream.common_context, &event.specific_context, &event.payload]))
            .map(|steps| only_run(steps).map_or_else(Body::General, Body::Fixed))
            .collect();
        let table = HeaderTable::build(stream, &bodies, compiler, table_room);
        Self {
            packet_context: compiler.packet_scope(&stream.packet_context),
            event_header: compiler.scopes([&stream.event_header]),
            outlines: Outlines::build(&table, &mut bodies),
            table,
            bodies,
            chained: stream.clock.is_some() && role_size(&stream.packet_context, Role::Timestamp) < WIDE_TIMESTAMP,
            compressed: None,
        }
    }
}

/// The run that `steps` come to, if they do.
fn only_run(mut steps: Vec<Step>) -> Result<Run, Vec<Step>> {
    match &mut steps[..] {
        [] => Ok(Run::default()),
        [Step { run, saves, then: Op::Nothing }] if saves.is_empty() => Ok(std::mem::take(run)),
        _ => Err(steps),
    }
}

/// The size of the widest integer with this role; 0 if there is none.
fn role_size(scope: &Option<FieldType>, role: Role) -> u32 {
    let mut size = 0;
    if let Some(ty) = scope {
        ty.walk(&mut |ty| size = size.max(ty.integer().filter(|i| i.roles.contains(&role)).map_or(0, |i| i.size())));
    }
    size
}

fn check_ids(trace: &TraceClass) -> Result<(), String> {
    if let Some(pair) = trace.streams.windows(2).find(|pair| pair[0].id == pair[1].id) {
        return Err(format!("two stream classes have the ID {}", pair[0].id));
    }
    let is_tsdl = trace.dialect == Dialect::Ctf1;
    if is_tsdl && trace.streams.len() > 1 && role_size(&trace.packet_header, Role::StreamClassId) == 0 {
        return Err("there are several streams, but the packet header has no `stream_id` field".into());
    }
    for stream in &trace.streams {
        if let Some(pair) = stream.events.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(format!("two events of stream {} have the ID {}", stream.id, pair[0].id));
        }
        if is_tsdl
            && !trace.is_compressed
            && stream.events.len() > 1
            && role_size(&stream.event_header, Role::EventId) == 0
        {
            return Err(format!("stream {} has several events, but its event header has no `id` field", stream.id));
        }
    }
    Ok(())
}

fn compressed_format(trace: &TraceClass, stream: &StreamClass) -> Result<Format, String> {
    if [Role::Timestamp, Role::EndTimestamp]
        .iter()
        .any(|role| role_size(&stream.packet_context, *role) < WIDE_TIMESTAMP)
    {
        return Err(format!("compressed packets need both timestamps, of {WIDE_TIMESTAMP} bits or more"));
    }
    let entries = trace.env_integer("tracefab_compression_table").and_then(|entries| entries.try_into().ok());
    Format::new(stream, |_| entries.unwrap_or(0))
}

fn declares_crc(trace: &TraceClass) -> Result<bool, String> {
    match (trace.env.contains_key("tracefab_crc"), trace.env_string("tracefab_crc")) {
        (false, _) => Ok(false),
        (true, Some("crc32")) => Ok(true),
        (true, _) => Err("`tracefab_crc` names a checksum other than \"crc32\", which is not supported".into()),
    }
}

fn declared_layout(trace: &TraceClass) -> Result<Option<u64>, String> {
    const NEWEST_FORMAT: i128 = 2;
    if let Some(format) = trace.env_integer("tracefab_format").filter(|format| *format > NEWEST_FORMAT) {
        return Err(format!(
            "it has format {format}, from a newer tracefab; this one reads up to format {NEWEST_FORMAT}"
        ));
    }
    if !trace.env.contains_key("tracefab_layout") {
        return Ok(None);
    }
    if role_size(&trace.packet_header, Role::StreamId) == 0 {
        return Err("`tracefab_layout` is given, but the packet header has no `stream_instance_id` to hold it".into());
    }
    let layout = trace.env_integer("tracefab_layout").ok_or("`tracefab_layout` must be an integer")?;
    Ok(Some(layout as u64))
}
