//! What a schema means, once it is checked: no spans, no spellings, no defaults left to fill in but sizes.

use std::collections::BTreeMap;
use std::time::Duration;

pub use crate::family::Family;
use crate::instruments::Instruments;
use crate::link::LinkNeeds;
pub use crate::link::{JtagPort, Link};

/// [`Schema::flush`] unless the schema gives one.
pub const DEFAULT_FLUSH: Duration = Duration::from_millis(20);

/// A schema. The parser gives a valid one, and [`Layout::new`](crate::Layout::new) checks any other.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// The Verilog module's name, and the prefix of every module inside it.
    pub name: String,
    /// The main clock first, then the entries of `[clocks]`. Each is one CTF stream.
    pub domains: Vec<Domain>,
    /// The form of each event's header.
    pub header: HeaderKind,
    /// That of every field.
    pub byte_order: ByteOrder,
    /// The FPGA that the core is fitted to.
    pub family: Option<Family>,
    /// Consecutive cycles in which every event may fire without loss.
    pub burst: u32,
    /// Events per clock that the buffer must take; `None` is enough to fill the link.
    pub rate: Option<f64>,
    /// Packed trace held on chip for each stream; `None` is 4 KiB, or more if the events need it.
    pub buffer_bytes: Option<u32>,
    /// How long an event may wait in a packet that is not full.
    pub flush: Duration,
    /// `None` is plain CTF.
    pub compress: Option<Compress>,
    /// How the trace leaves the chip.
    pub link: Link,
    /// Whether a host or a CPU can change settings at run time.
    pub control: bool,
    /// The port through which firmware writes events, controls the core or drains it.
    pub cpu_port: Option<BusProtocol>,
    /// `None` is a core that only streams.
    pub recorder: Option<Recorder>,
    /// In file order, taps expanded. Then a recorder's [`Firing::TriggerMark`], and each [`Firing::Report`].
    pub events: Vec<Event>,
    /// Sampled when a packet closes. Scalars of at most 64 bits, in the main domain.
    pub packet_context: Vec<Field>,
    /// The user's entries for the metadata's `env`.
    pub env: Vec<(String, EnvValue)>,
    /// Those of `[spans]` and of the taps.
    pub spans: Vec<Span>,
    /// With `[design]`: what drives each input. It has no bearing on the core or its trace.
    pub wiring: Option<tracefab_design::Wiring>,
}

impl Schema {
    /// Frequency of the main clock, which timestamps count.
    pub fn clock_hz(&self) -> u64 {
        self.domains[0].hz
    }

    /// [`Schema::flush`] in main cycles.
    pub fn flush_cycles(&self) -> u64 {
        (self.flush.as_nanos() * u128::from(self.clock_hz())).div_ceil(1_000_000_000) as u64
    }

    /// The period of the slowest clock, in main cycles.
    pub fn slowest_period(&self) -> u64 {
        self.domains.iter().map(|domain| self.clock_hz().div_ceil(domain.hz)).max().unwrap_or(1)
    }

    /// Whether the core has the tables that let it watch for any condition.
    pub fn has_tables(&self) -> bool {
        let asks =
            |recorder: &Recorder| recorder.stages.is_some() || recorder.terms.is_some() || !recorder.stuck.is_empty();
        self.recorder.as_ref().is_some_and(asks) || self.events.iter().any(|event| !event.compares.is_empty())
    }

    /// What the link asks of the core around it.
    pub fn link_needs(&self) -> LinkNeeds {
        self.link.needs(self.clock_hz())
    }
}

/// What `compress = true` may come with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compress {
    /// Entries in the table of guesses, a power of two; `None` is fitted to the events.
    pub table: Option<u32>,
}

/// A clock domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    /// `None` for the main clock.
    pub name: Option<String>,
    /// Its frequency.
    pub hz: u64,
    /// Fields recorded with every event of the domain.
    pub context: Vec<Field>,
    /// Whether every event also records the domain's own cycle count, as the context field `cycle`.
    pub counts_cycles: bool,
    /// Its counters and bus monitors.
    pub instruments: Instruments,
}

impl Domain {
    /// `clk` or `<domain>_clk`.
    pub fn clock_port(&self) -> String {
        self.prefixed("clk")
    }

    /// `rst` or `<domain>_rst`.
    pub fn reset_port(&self) -> String {
        self.prefixed("rst")
    }

    /// `name` for the main domain, `<domain>_name` for the others.
    pub fn prefixed(&self, name: &str) -> String {
        self.name.as_ref().map_or_else(|| name.to_owned(), |domain| format!("{domain}_{name}"))
    }
}

/// The layout of an event's ID and timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderKind {
    /// As few bits as the schema allows.
    Dense,
    /// CTF's compact header, for few event classes.
    Type1,
    /// CTF's header for many event classes.
    Type2,
}

/// The order of a field's bytes, and of the bits in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant first.
    Little,
    /// The most significant first.
    Big,
}

/// The bus of a CPU port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusProtocol {
    /// AXI4-Lite.
    Axi4Lite,
    /// Wishbone.
    Wishbone,
}

/// The flight recorder's optional parts and its settings after reset.
#[derive(Clone, Debug, PartialEq)]
pub struct Recorder {
    /// Wait for a trigger from reset on.
    pub armed: bool,
    /// Arm again once a window has been sent.
    pub rearm: bool,
    /// Consecutive busy cycles that a window holds; `None` is a window as long as the buffer allows.
    pub depth: Option<u32>,
    /// Share of the window that follows the trigger, from 0 to 1.
    pub after: f64,
    /// Names of the events that trigger.
    pub trigger: Vec<String>,
    /// What their fields must match.
    pub patterns: Vec<Pattern>,
    /// The spans of which the core can tell that one has been open too long.
    pub stuck: Vec<String>,
    /// The stages that a trigger sequence may have.
    pub stages: Option<u32>,
    /// The events and comparisons of one clock that conditions may look at together.
    pub terms: Option<u32>,
    /// Adds the input `trigger_in`.
    pub pin: bool,
    /// Adds the output `trigger_out`.
    pub output: bool,
    /// Adds a 32-bit counter, so that only the Nth occurrence triggers; N after reset.
    pub nth: Option<u32>,
    /// Adds a 32-bit timer that triggers when the triggering events are missing for this many cycles instead.
    /// The value after reset; 0 is off.
    pub timeout: Option<u32>,
}

/// The mask and value that a field under `match` has after reset.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The event's name.
    pub event: String,
    /// The field's name.
    pub field: String,
    /// The bits that are compared.
    pub mask: u64,
    /// What they must be.
    pub value: u64,
}

/// A type of event.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// As traces show it.
    pub name: String,
    /// Unique in the schema.
    pub id: u32,
    /// Index into [`Schema::domains`].
    pub domain: usize,
    /// When it happens.
    pub firing: Firing,
    /// The tap that it is a channel of.
    pub tap: Option<String>,
    /// Fields that come before the others, in CTF's event context.
    pub context: Vec<Field>,
    /// Its payload.
    pub fields: Vec<Field>,
    /// Names of the scalar or wide members of `fields` that have a run-time mask and value.
    pub matches: Vec<String>,
    /// The members of `fields` under `compare`, each with the number of its run-time bounds.
    pub compares: BTreeMap<String, u32>,
    /// As in syslog and LTTng: 0 (emergency) to 14 (debug).
    pub log_level: Option<u8>,
}

impl Event {
    /// The values that `field` can be compared with at run time.
    pub fn bounds(&self, field: &Field) -> u32 {
        self.compares.get(&field.name).copied().unwrap_or(0)
    }
}

/// The name of each [`Event::log_level`], as CTF 2 readers spell it.
pub const LOG_LEVELS: [&str; 15] = [
    "emergency",
    "alert",
    "critical",
    "error",
    "warning",
    "notice",
    "info",
    "debug:system",
    "debug:program",
    "debug:process",
    "debug:module",
    "debug:unit",
    "debug:function",
    "debug:line",
    "debug",
];

/// When an event happens.
#[derive(Clone, Debug, PartialEq)]
pub enum Firing {
    /// In each cycle in which all of these one-bit inputs have their level. Events may share inputs.
    When(Vec<Strobe>),
    /// At edge 0 and whenever a member of `fields` differs from the cycle before.
    Change,
    /// When firmware writes it. The ports of its fields are internal to the core.
    Software,
    /// At edge 0, and then once in this many cycles of its clock.
    Every(u32),
    /// When a tap's monitor finds the rule broken that the event is named for. It has no fields.
    Fault,
    /// When one of the domain's counters is due, and there is room.
    Total,
    /// When the recorder triggers. It has no fields.
    TriggerMark,
    /// In a window's first cycle, after a loss, and when the host asks. `of` is the index of the `"change"` event whose
    /// value it gives, if it is one's.
    Report {
        /// An index into [`Schema::events`].
        of: Option<usize>,
    },
}

impl Firing {
    /// Whether the core adds the event by itself. Such an event has no settings, and is never counted as discarded.
    pub fn is_the_cores_own(&self) -> bool {
        matches!(self, Self::Total | Self::TriggerMark | Self::Report { .. })
    }
}

/// A one-bit input that an event waits for.
#[derive(Clone, Debug, PartialEq)]
pub struct Strobe {
    /// The input's name.
    pub port: String,
    /// Whether it must be high.
    pub level: bool,
}

/// A value that is recorded with an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// As traces show it.
    pub name: String,
    /// The input that carries it. Fields of one domain may share a port of the same width.
    /// A structure has no port of its own; a dynamic array also has [`Field::length_port`].
    pub port: String,
    /// Its type.
    pub ty: Type,
    /// What it stands for.
    pub show: Show,
}

/// What a field's number stands for, which decides how readers show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Show {
    /// Just a number.
    Value,
    /// A level, which timelines draw as a graph.
    Counter,
    /// An address in a program, which an ELF file can name.
    Code,
}

impl Field {
    /// The input that says how many elements of a dynamic array are in use.
    pub fn length_port(&self) -> String {
        format!("{}_length", self.port)
    }
}

/// A field's type. On a port, element 0 of an array and the first byte of a string are in the lowest bits.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// 1 to 1,024 bits; enumerations at most 64.
    Integer {
        /// Its width.
        bits: u32,
        /// Whether it is in two's complement.
        signed: bool,
        /// The base to show it in: 2, 8, 10 or 16.
        base: u32,
        /// The names of its values.
        labels: Option<Enumeration>,
    },
    /// One bit.
    Bool,
    /// 32 or 64 bits.
    Float {
        /// Its width.
        bits: u32,
    },
    /// Ends at the first zero byte, or after `max_bytes`.
    String {
        /// The bytes of its port.
        max_bytes: u32,
    },
    /// Elements are neither structures nor dynamic arrays.
    Array {
        /// The type of each.
        element: Box<Type>,
        /// How many.
        length: u32,
    },
    /// Elements are neither structures nor dynamic arrays. The trace has a field `<name>_length` before it.
    DynamicArray {
        /// The type of each.
        element: Box<Type>,
        /// The most that its port has room for.
        max_length: u32,
    },
    /// Fields that belong together.
    Struct(Vec<Field>),
}

impl Type {
    /// Whether it is an integer that may be negative.
    pub fn is_signed(&self) -> bool {
        matches!(self, Type::Integer { signed: true, .. })
    }

    /// Width of the port that carries a value of this type; for a structure, of all its members.
    pub fn port_bits(&self) -> u32 {
        match self {
            Type::Integer { bits, .. } | Type::Float { bits } => *bits,
            Type::Bool => 1,
            Type::String { max_bytes } => 8 * max_bytes,
            Type::Array { element, length } | Type::DynamicArray { element, max_length: length } => {
                element.port_bits() * length
            }
            Type::Struct(members) => members.iter().map(|member| member.ty.port_bits()).sum(),
        }
    }
}

/// Names for the values of an integer.
#[derive(Clone, Debug, PartialEq)]
pub struct Enumeration {
    /// Its key in `[enums]`.
    pub name: String,
    /// In the order of the schema.
    pub labels: Vec<Label>,
}

/// A name for the values `first..=last`.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// As traces show it.
    pub name: String,
    /// The least of them.
    pub first: i128,
    /// The greatest.
    pub last: i128,
}

/// A value in `[env]`.
#[derive(Clone, Debug, PartialEq)]
pub enum EnvValue {
    /// A whole number.
    Integer(i64),
    /// A string.
    Text(String),
}

/// The time from one event to another, for latency statistics and timelines.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// As `stats` shows it.
    pub name: String,
    /// The name of the event that begins it.
    pub begin: String,
    /// The name of the event that ends it.
    pub end: String,
    /// A field of `end` that must not be zero, such as AXI's `last`.
    pub end_flag: Option<String>,
    /// A field of both events that pairs them, such as an AXI ID.
    pub key: Option<String>,
    /// Whether an end closes the newest begin of its key and not the oldest, if the schema says.
    pub nested: Option<bool>,
    /// How many the core's counters can time at once, if the schema says.
    pub outstanding: Option<u32>,
}

impl Span {
    /// The name of the report that says how many are open.
    pub fn open_event(&self) -> String {
        format!("tracefab:open:{}", self.name)
    }
}
