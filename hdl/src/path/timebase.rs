//! The cycle count, and the periods taken from it. The count is that of the sample which is reaching the queue, since
//! it starts when the data path leaves its reset.

use tracefab_schema::Layout;
use tracefab_schema::model::ByteOrder;

use super::lane::Lane;
use crate::hurry::{self, Request};
use crate::parts::counter::counter;
use crate::parts::gray;
use crate::rtl::{Block, Clock, Sig, concat, high, low, ports, wrapped};

const ABOUT: &str = "Counts clock edges; the first with the core's rst low is 0.";
/// Cycles from a probe to a closed packet, besides the flush period, with each kind of packer.
const SERIAL_FLUSH_LATENCY: u64 = 768;
const WIDE_FLUSH_LATENCY: u64 = 48;
/// Cycles that a serial packer spends on a piece besides its bits, at most.
const SERIAL_CYCLES_AROUND_PIECE: u64 = 64;

/// Log2 of the flush period: the longest power of two that leaves time for an event to reach the packer, and for the
/// packer to write a packet's fields.
fn flush_bits(main: &Lane) -> u32 {
    let schema = &main.layout.schema;
    let flush = (schema.flush.as_nanos() * u128::from(schema.clock_hz()) / 1_000_000_000) as u64;
    let latency = if main.is_serial() { SERIAL_FLUSH_LATENCY } else { WIDE_FLUSH_LATENCY };
    flush.saturating_sub(latency).max(flush / 4).max(2).ilog2()
}

/// Log2 of the heartbeat's period. Only a UART has one: nothing else tells its silence from a fault.
fn heartbeat_bits(layout: &Layout) -> Option<u32> {
    let baud = layout.schema.link_needs().baud?;
    let (clock_hz, packet) = (layout.schema.clock_hz(), &layout.packet);
    let packet_cycles = u64::from(packet.packet_bits(packet.events_offset_bits())) * clock_hz / u64::from(baud);
    // Two to four in a second, but at most a tenth of a slow link.
    Some((clock_hz / 2).max(25 * packet_cycles).ilog2())
}

/// The most cycles that the fullest queue takes to drain. A UART never stalls, so there is a limit.
fn longest_drain(lane: &Lane, reply_bits: u64) -> Option<u64> {
    let Layout { schema, sizing, packet, .. } = lane.layout;
    let (Some(baud), 1) = (schema.link_needs().baud, schema.domains.len()) else { return None };
    let rows = u64::from(lane.queue_depth()) + 1;
    let queued = rows * u64::from(lane.longest_row_bits());
    let room = u64::from(sizing.slot_bits - sizing.reserve_bits - packet.events_offset_bits());
    // Timers may close some packets early, until the backlog fills each while the one before is sent.
    let packets = queued.div_ceil(room) + 2 * u64::from(sizing.slots) + 4;
    let bits = packets * (u64::from(sizing.slot_bits + packet.trailer_bits) + reply_bits);
    let sending = u128::from(bits) * 10 / 8 * u128::from(schema.clock_hz()) / u128::from(baud);
    let packing = queued + rows * lane.pieces.len() as u64 * SERIAL_CYCLES_AROUND_PIECE;
    u64::try_from(sending + sending / 4).ok().map(|sending| sending + packing)
}

/// Whether rows need only the time since the last heartbeat, because the packer sees every one and can count them.
/// It sends that count after the row's bits, so it must be the serial one, and the time must go lowest bit first.
fn packer_counts_heartbeats(lane: &Lane, heartbeat_bits: u32, longest_drain: u64) -> bool {
    let (layout, forms) = (lane.layout, &lane.layout.event_header.forms);
    let (widest, others) = forms.split_last().expect("a header has a form");
    lane.is_serial()
        && layout.history.is_none()
        && layout.schema.byte_order == ByteOrder::Little
        && widest.timestamp_bits == lane.time_bits()
        && others.iter().all(|form| form.timestamp_bits <= heartbeat_bits)
        && longest_drain < 1 << heartbeat_bits
}

ports! {
    #[derive(Copy)]
    pub struct Timebase {
        /// The time of the sample that is reaching the queue, or its low bits.
        pub row_time: Sig,
        /// The number of the last edge, for further domains.
        pub gray_time: Sig,
        /// High in the cycle before a heartbeat's row.
        pub heartbeat: Sig,
        /// High once in each flush period.
        pub flush: Sig,
        /// The most cycles that a full queue takes to drain, if the link sets a limit.
        pub longest_drain: Option<u64>,
    }
}

/// `clock` has the data path's reset, and `rst` is the core's. `reply_bits` is the most that a host can put between
/// two packets.
pub fn build(main: &Lane, clock: Clock, rst: Sig, reply_bits: u64) -> Timebase {
    main.module("timebase", clock, ABOUT, ("core_rst", rst), |b, (_, rst)| {
        let (start, reset) = (main.start, b.clock.reset.expect("the data path has a reset"));
        let (heartbeat_bits, longest_drain) = (heartbeat_bits(main.layout), longest_drain(main, reply_bits));
        let time_bits = main.time_bits();
        let low_bits = heartbeat_bits.unwrap_or(time_bits);
        let cycles = counter(b, "cycles", reset, wrapped(start.time, low_bits), high());
        let beats_start = start.time.checked_shr(low_bits).unwrap_or(0);
        let beats = counter(b, "beats", reset, wrapped(beats_start, time_bits - low_bits), cycles.wraps).value;
        let now = concat([cycles.value, beats]);
        let is_short =
            heartbeat_bits.zip(longest_drain).is_some_and(|(bits, drain)| packer_counts_heartbeats(main, bits, drain));
        let phase = now.bit(flush_bits(main) - 1);
        let flush = b.flop("flush", phase & !b.flop("flush_phase", phase) & !reset);
        Timebase {
            row_time: if is_short { cycles.value } else { now },
            gray_time: gray_time(main, b, rst),
            heartbeat: if heartbeat_bits.is_some() { cycles.wraps } else { low() },
            flush: hurry::on(Request::Flush, flush, "@ <= 1'b1"),
            longest_drain,
        }
    })
}

fn gray_time(main: &Lane, b: Block, rst: Sig) -> Sig {
    let (was_reset, first_edge) = (b.flop("was_reset", rst), wrapped(main.start.time + 1, main.time_bits()));
    let edge = counter(b, "next_edge", was_reset, first_edge, high()).value;
    // A further domain may leave reset before `edge` has restarted.
    let early = b.clocked(b.clock.with_reset(rst | was_reset));
    early.state_from("gray_time", gray::encode(first_edge)).otherwise(gray::encode(edge))
}
