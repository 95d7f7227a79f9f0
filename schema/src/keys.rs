//! The keys that each table of a schema takes.

/// Those outside any table.
pub const TOP: &[&str] = &[
    "name",
    "clock",
    "header",
    "family",
    "byte_order",
    "burst",
    "rate",
    "buffer",
    "flush",
    "compress",
    "compress_table",
    "recorder",
    "design",
    "link",
    "cpu",
    "clocks",
    "enums",
    "events",
    "taps",
    "context",
    "packet_context",
    "env",
    "spans",
    "counters",
];
/// Those of `[design]`.
pub const DESIGN: &[&str] =
    &["top", "files", "include", "defines", "parameters", "clock", "reset", "console_tx", "console_rx"];
/// Those of `[link]`.
pub const LINK: &[&str] =
    &["kind", "width", "baud", "port", "console", "user", "phy", "ip", "mac", "host", "timeout", "control"];
/// Those of `[cpu]`.
pub const CPU: &[&str] = &["bus", "control"];
/// Those of `[recorder]`.
pub const RECORDER: &[&str] =
    &["depth", "armed", "rearm", "after", "trigger", "pin", "nth", "timeout", "stages", "terms", "stuck", "output"];
/// Those of an entry of `[clocks]`.
pub const CLOCK: &[&str] = &["frequency", "cycle_count", "context", "clock", "reset"];
/// Those of an entry of `[events]`.
pub const EVENT: &[&str] =
    &["fields", "when", "signals", "on", "clock", "match", "compare", "id", "context", "log_level", "every"];
/// Those of a field.
pub const FIELD: &[&str] = &["type", "signal", "length", "base", "enum", "show", "port", "fields"];
/// Those of an entry of `[taps]`.
pub const TAP: &[&str] = &[
    "bus",
    "prefix",
    "signals",
    "clock",
    "address_width",
    "data_width",
    "id_width",
    "dest_width",
    "user_width",
    "add",
    "omit",
    "match",
    "compare",
    "counters",
    "monitor",
    "stall_limit",
    "outstanding",
];
/// Those of an entry of `[spans]`.
pub const SPAN: &[&str] = &["begin", "end", "key", "nested", "outstanding"];
/// Those of `[counters]`.
pub const COUNTERS: &[&str] = &["period", "count", "sum", "spans"];

/// Each table's keys, and how a message names the table.
pub(crate) const HOMES: &[(&[&str], &str)] = &[
    (TOP, "at the top of the file, before the first [table]"),
    (LINK, "under [link]"),
    (RECORDER, "under [recorder]"),
    (EVENT, "under [events.NAME]"),
    (DESIGN, "under [design]"),
];
