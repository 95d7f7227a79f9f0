//! What a schema may hold. Past any of these it is refused.

use std::ops::RangeInclusive;

/// The schema's text.
pub const FILE_BYTES: usize = 4 << 20;
/// The name of an event, a field or anything else.
pub const NAME_BYTES: usize = 100;
/// An enumeration's label, or a text in `[env]`.
pub const TEXT_BYTES: usize = 4096;
/// In all clock domains together.
pub const EVENTS: usize = 4096;
/// The greatest ID of an event.
pub const EVENT_ID: u32 = i32::MAX as u32;
/// The main clock included.
pub const CLOCKS: usize = 16;
/// The width of one integer.
pub const INTEGER_BITS: u32 = 1024;
/// The fields of one event, or of one context.
pub const EVENT_BITS: u32 = 16_384;
/// The fields of all events, each with its contexts.
pub const SCHEMA_BITS: u32 = 1 << 20;
/// The fields that all `match` lists name.
pub const MATCH_BITS: u32 = 1 << 17;
/// The fields of `packet_context`.
pub const PACKET_CONTEXT_FIELDS: usize = 16;
/// Structures within structures, and dimensions of an array.
pub const NESTING: usize = 8;
/// In one enumeration.
pub const LABELS: usize = 4096;
/// The text of all labels, counted once for each field that uses them.
pub const LABEL_BYTES_IN_USE: usize = 4 << 20;
/// The frequency of any clock.
pub const CLOCK_HZ: RangeInclusive<u64> = 1_000..=10_000_000_000;
/// `burst`, and the recorder's `depth`.
pub const BURST: RangeInclusive<u32> = 1..=1 << 20;
/// `burst` times the bits of all events, which is about the size of the queues that hold a burst.
pub const BURST_BITS: u64 = 1 << 30;
/// Events in one clock cycle.
pub const RATE: f64 = 64.0;
/// Events in one clock domain when `rate` is above 1, since all events of a cycle are then packed at once.
pub const EVENTS_PACKED_AT_ONCE: usize = 64;
/// With `compress`: the columns of one clock domain's events, and their bits.
pub const COMPRESSED_COLUMNS: usize = 64;
/// The second of those.
pub const COMPRESSED_BITS: u32 = 1536;
/// The entries of `compress_table`.
pub const COMPRESS_TABLE: RangeInclusive<u32> = 16..=8192;
/// `buffer`.
pub const BUFFER_BYTES: RangeInclusive<u32> = 64..=16 << 20;
/// `flush`.
pub const FLUSH_NANOSECONDS: RangeInclusive<u64> = 1_000..=60_000_000_000;
/// The least rate of a UART.
pub const SLOWEST_BAUD: u32 = 300;
/// Clock cycles in one bit of the UART, at least.
pub const UART_CYCLES_PER_BIT: u64 = 4;
/// The width of a field under `compare`.
pub const COMPARED_BITS: u32 = 64;
/// The values that one field under `compare` is compared with at once.
pub const BOUNDS: u32 = 16;
/// As many, unless the schema says otherwise.
pub const USUAL_BOUNDS: u32 = 2;
/// The stages of a trigger sequence.
pub const STAGES: u32 = 32;
/// The events and comparisons of one clock that conditions look at together.
pub const TERMS: u32 = 12;
/// As many, unless the schema says otherwise. A table of 256 rows fills a small block RAM.
pub const USUAL_TERMS: u32 = 8;
/// In one clock domain.
pub const COUNTERS: usize = 256;
/// Spans or bursts with keys that the core follows at once. Each takes a comparator.
pub const OUTSTANDING_WITH_KEYS: u32 = 256;
/// The same without keys, which only take memory.
pub const OUTSTANDING: u32 = (1 << 15) - 1;
