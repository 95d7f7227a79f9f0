//! What the decoder refuses, so that no input can exhaust time, stack or memory.

/// Bytes in a metadata file.
pub const METADATA_BYTES: usize = 64 << 20;

/// Levels of structures, arrays, variants and optionals inside one another.
pub const NESTING: usize = 100;

/// Field types in one trace's metadata, each use of an alias counted in full.
pub const FIELD_TYPES: usize = 1 << 20;

/// Values in one event, or in one packet's header and context. Each element of an array counts.
pub const EVENT_VALUES: usize = 1 << 20;

/// Bytes of strings and BLOBs in one event.
pub const EVENT_BYTES: usize = 8 << 20;

/// The largest alignment, in bits.
pub const ALIGNMENT: u64 = 1 << 31;

/// Columns of a compressed event.
pub const COMPRESSED_COLUMNS: usize = 64;

/// Event classes of a compressed stream.
pub const COMPRESSED_CLASSES: usize = 1 << 14;

/// Entries in the table of guesses of a compressed stream.
pub const COMPRESSION_TABLE: std::ops::RangeInclusive<u32> = 16..=8192;
