//! The cycle count, and the periods taken from it. The count is that of the sample which is reaching the queue, since
//! it starts when the data path leaves its reset.

use tracefab_schema::Layout;
use tracefab_schema::layout::bits_for;
use tracefab_schema::model::ByteOrder;

use super::admission::LongestLoss;
use super::lane::Lane;
use crate::hurry::{self, Request};
use crate::parts::counter::counter;
use crate::parts::gray;
use crate::rtl::{Block, Clock, Sig, concat, high, low, ports, wrapped, zeros};

const ABOUT: &str = "Counts clock edges; the first with the core's rst low is 0.";
/// Cycles from a probe to a closed packet, besides the flush period, with each kind of packer.
const SERIAL_FLUSH_LATENCY: u64 = 768;
const WIDE_FLUSH_LATENCY: u64 = 48;
/// Cycles that a serial packer spends on a piece besides its bits, at most.
const SERIAL_CYCLES_AROUND_PIECE: u64 = 64;

/// While the link sends a packet, laps take no more than one in so many places of the queue.
const PLACES_FOR_A_LAP: u64 = 8;
/// A packet that a heartbeat closes ends up to a lap earlier, which must be a small part of the period.
const LEAST_LAP_BITS_IN_A_HEARTBEAT: u32 = 3;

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

/// How fast a UART empties the queue. It never stalls, so there is a limit.
#[derive(Clone, Copy)]
struct Drain {
    /// The most cycles that a packet takes, with the replies before it.
    packet_cycles: u64,
    /// The bits of events in a full packet.
    packet_room: u64,
}

impl Drain {
    fn of(lane: &Lane, reply_bits: u64) -> Option<Self> {
        let Layout { schema, sizing, packet, .. } = lane.layout;
        let (Some(baud), 1) = (schema.link_needs().baud, schema.domains.len()) else { return None };
        let bits = u64::from(sizing.slot_bits + packet.trailer_bits) + reply_bits;
        let packet_cycles = u128::from(bits) * 10 / 8 * u128::from(schema.clock_hz()) / u128::from(baud);
        let packet_room = (sizing.slot_bits - sizing.reserve_bits - packet.events_offset_bits()).into();
        Some(Self { packet_cycles: packet_cycles.try_into().ok()?, packet_room })
    }

    /// The most cycles that the fullest queue takes.
    fn longest(self, lane: &Lane) -> u64 {
        let rows = u64::from(lane.queue_depth()) + 1;
        let queued = rows * u64::from(lane.longest_row_bits());
        // Timers may close some packets early, until the backlog fills each while the one before is sent.
        let packets = queued.div_ceil(self.packet_room) + 2 * u64::from(lane.layout.sizing.slots) + 4;
        let packing = queued + rows * (lane.pieces.len() as u64 + 1) * SERIAL_CYCLES_AROUND_PIECE;
        packets.saturating_mul(self.packet_cycles + self.packet_cycles / 4).saturating_add(packing)
    }

    /// The low bits of the time that rows need, if the packer can count their *laps*. It sends that count after the
    /// row's bits, so it must be the serial one, and the time must go lowest bit first. It must also see every row.
    ///
    /// A lap without events takes a row, so laps are long enough for each packet to free more rows than they take.
    fn lap_bits(self, lane: &Lane, heartbeat_bits: u32) -> Option<u32> {
        let layout = lane.layout;
        let rows_in_a_packet = self.packet_room / u64::from(lane.longest_row_bits().max(1));
        let most_laps = rows_in_a_packet.min(u64::from(lane.queue_depth()) / PLACES_FOR_A_LAP).max(1);
        let bits = bits_for((self.packet_cycles / most_laps).max(SERIAL_FLUSH_LATENCY));
        let is_possible = lane.is_serial()
            && lane.stream.history.is_none()
            && layout.schema.byte_order == ByteOrder::Little
            && layout.event_header.forms.iter().all(|form| form.timestamp_bits <= lane.time_bits());
        (is_possible && bits + LEAST_LAP_BITS_IN_A_HEARTBEAT <= heartbeat_bits).then_some(bits)
    }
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
        /// A heartbeat that needs no row, since every lap has one.
        pub rowless_heartbeat: Sig,
        /// `row_time` is at its last value, and the packer counts the bits above it.
        pub lap_ends: Sig,
        /// High once in each flush period.
        pub flush: Sig,
        /// As long as a full queue takes to drain, if the link sets a limit.
        pub longest_loss: Option<LongestLoss>,
    }
}

/// `clock` has the data path's reset, and `rst` is the core's. `reply_bits` is the most that a host can put between
/// two packets.
pub fn build(main: &Lane, clock: Clock, rst: Sig, reply_bits: u64) -> Timebase {
    main.module("timebase", clock, ABOUT, ("core_rst", rst), |b, (_, rst)| {
        let (start, reset) = (main.start, b.clock.reset.expect("the data path has a reset"));
        let (heartbeat_bits, drain) = (heartbeat_bits(main.layout), Drain::of(main, reply_bits));
        let lap_bits = drain.zip(heartbeat_bits).and_then(|(drain, bits)| drain.lap_bits(main, bits));
        let low_bits = lap_bits.or(heartbeat_bits).unwrap_or(main.time_bits());
        let cycles = counter(b, "cycles", reset, wrapped(start.time, low_bits), high());
        let (name, upper_start) = match lap_bits.and(heartbeat_bits) {
            Some(bits) => ("laps", zeros(bits - low_bits)),
            None => ("beats", wrapped(start.time.checked_shr(low_bits).unwrap_or(0), main.time_bits() - low_bits)),
        };
        let upper = counter(b, name, reset, upper_start, cycles.wraps);
        let now = concat([cycles.value, upper.value]);
        let [lap_ends, rowless_heartbeat, heartbeat] = match (lap_bits, heartbeat_bits) {
            (Some(_), _) => [cycles.wraps, upper.wraps, low()],
            (None, Some(_)) => [low(), low(), cycles.wraps],
            (None, None) => [low(); 3],
        };
        let period_ends = if flush_bits(main) > now.width() {
            // The heartbeat comes sooner.
            upper.wraps
        } else {
            let phase = now.bit(flush_bits(main) - 1);
            phase & !b.flop("flush_phase", phase)
        };
        let flush = b.flop("flush", period_ends & !reset);
        let longest_loss = drain.map(|drain| drain.longest(main));
        Timebase {
            row_time: if lap_bits.is_some() { cycles.value } else { now },
            gray_time: gray_time(main, b, rst),
            heartbeat,
            rowless_heartbeat,
            lap_ends,
            flush: hurry::on(Request::Flush, flush, "@ <= 1'b1"),
            longest_loss: longest_loss
                .map(|cycles| LongestLoss { cycles, laps: cycles.checked_shr(low_bits).unwrap_or(0) + 2 }),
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
