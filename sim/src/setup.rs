//! Waiting times.

use tracefab_schema::model::Link;
use tracefab_schema::{Layout, Schema};

/// The schema's `flush` in main cycles.
pub fn flush_cycles(schema: &Schema) -> u64 {
    (schema.flush.as_nanos() * u128::from(schema.clock_hz())).div_ceil(1_000_000_000) as u64
}

/// More main cycles than a core that holds events, and streams to a willing host, can take to deliver the next.
pub fn longest_silence(layout: &Layout) -> u64 {
    let schema = &layout.schema;
    let cycles_per_bit = match schema.link {
        Link::Uart { baud } => 2 * schema.clock_hz().div_ceil(baud.into()),
        _ => 4,
    };
    let slowest_period = schema.domains.iter().map(|domain| schema.clock_hz().div_ceil(domain.hz)).max().unwrap_or(1);
    let packet_bits = u64::from(layout.packet.packet_bits(layout.sizing.slot_bits));
    2 * flush_cycles(schema)
        + 2 * packet_bits * cycles_per_bit * layout.streams.len() as u64
        + 100 * slowest_period
        + 20_000
}
