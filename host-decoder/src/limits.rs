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
