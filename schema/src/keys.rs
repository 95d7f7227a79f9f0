//! The keys that each table of a schema takes.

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
pub const DESIGN: &[&str] =
    &["top", "files", "include", "defines", "parameters", "clock", "reset", "console_tx", "console_rx"];
pub const LINK: &[&str] =
    &["kind", "width", "baud", "port", "console", "user", "phy", "ip", "mac", "host", "timeout", "control"];
pub const CPU: &[&str] = &["bus", "control"];
pub const RECORDER: &[&str] =
    &["depth", "armed", "rearm", "after", "trigger", "pin", "nth", "timeout", "stages", "terms", "stuck", "output"];
pub const CLOCK: &[&str] = &["frequency", "cycle_count", "context", "clock", "reset"];
pub const EVENT: &[&str] =
    &["fields", "when", "signals", "on", "clock", "match", "compare", "id", "context", "log_level", "every"];
pub const FIELD: &[&str] = &["type", "signal", "length", "base", "enum", "show", "port", "fields"];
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
pub const SPAN: &[&str] = &["begin", "end", "key", "nested", "outstanding"];
pub const COUNTERS: &[&str] = &["period", "count", "sum", "spans"];

/// Each table's keys, and how a message names the table.
pub(crate) const HOMES: &[(&[&str], &str)] = &[
    (TOP, "at the top of the file, before the first [table]"),
    (LINK, "under [link]"),
    (RECORDER, "under [recorder]"),
    (EVENT, "under [events.NAME]"),
    (DESIGN, "under [design]"),
];
