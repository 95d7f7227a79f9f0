//! The cycle count, the data path's reset, and the periods taken from the count.

use tracefab_schema::Layout;
use tracefab_schema::model::Link;

use crate::Start;
use crate::parts::counter::counter;
use crate::parts::gray;
use crate::path::Lane;
use crate::rtl::{Block, Clock, Design, Sig, any, concat, high, low};

/// The longest that an event takes to reach the packer, and a close to take effect, when nothing is waiting.
const FLUSH_LATENCY: u64 = 48;

/// Periods of the main clock, each a power of two.
pub struct Periods {
    flush_bits: u32,
    /// Only a UART has a heartbeat: nothing else tells its silence from a fault.
    heartbeat_bits: Option<u32>,
}

impl Periods {
    pub fn new(layout: &Layout) -> Self {
        let schema = &layout.schema;
        let flush = (schema.flush.as_nanos() * u128::from(schema.clock_hz()) / 1_000_000_000) as u64;
        let heartbeat_bits = match schema.link {
            // At most two a second, and at most a tenth of a slow link.
            Link::Uart { baud } => {
                let packet_cycles = u64::from(layout.packet.packet_bits(layout.packet.events_offset_bits()))
                    * schema.clock_hz()
                    / u64::from(baud);
                Some((schema.clock_hz() / 2).max(25 * packet_cycles).ilog2())
            }
            _ => None,
        };
        Self { flush_bits: flush.saturating_sub(FLUSH_LATENCY).max(flush / 4).max(2).ilog2(), heartbeat_bits }
    }

    pub fn flush_cycles(&self) -> u64 {
        1 << self.flush_bits
    }

    /// Whether rows need only the time since the last heartbeat. A UART never stalls, so if the fullest queue drains
    /// within a heartbeat, the packer sees every one and can count them.
    fn packer_counts_heartbeats(&self, lane: &Lane, reply_bits: u64) -> bool {
        let (schema, sizing) = (&lane.layout.schema, &lane.layout.sizing);
        let (Link::Uart { baud }, Some(heartbeat_bits), 1) = (schema.link, self.heartbeat_bits, schema.domains.len())
        else {
            return false;
        };
        let room = u64::from(sizing.slot_bits - sizing.reserve_bits - lane.layout.packet.events_offset_bits());
        let queued = u64::from(lane.queue_depth(self)) * u64::from(lane.longest_row_bits());
        let packets = queued.div_ceil(room) + 2 * u64::from(sizing.slots) + 4;
        let bits = packets * (u64::from(sizing.slot_bits + lane.layout.packet.trailer_bits) + reply_bits);
        let cycles = u128::from(bits) * 10 / 8 * u128::from(schema.clock_hz()) / u128::from(baud);
        cycles + cycles / 4 < 1 << heartbeat_bits && self.flush_bits < heartbeat_bits
    }
}

pub struct Timebase {
    b: Block,
    /// The main clock, with a reset that lasts until the sample of edge 0 reaches the queue.
    pub clock: Clock,
    pub rst: Sig,
    pub was_reset: Sig,
    /// The time of the sample that is reaching the queue, or its low bits.
    pub row_time: Sig,
    /// The number of the last edge, for further domains.
    pub gray_time: Sig,
    /// High in the cycle before a heartbeat's row.
    pub heartbeat: Sig,
    /// High once in each flush period.
    pub flush: Sig,
    pub periods: Periods,
}

impl Timebase {
    /// `reply_bits` is the most that a host can put between two packets.
    pub fn new(design: &Design, clock: Clock, main: &Lane, start: &Start, reply_bits: u64) -> Self {
        let about = "Counts clock edges; the first with rst low is 0. The data path stays in reset until the sample of \
                     that edge reaches it, so a reset of a single cycle is enough.";
        let b = design.block("timebase", clock, about);
        let rst = clock.reset.expect("the core has a reset port");
        let (was_reset, reset) = (b.flop("was_reset", rst), b.forward("reset", 1));
        let periods = Periods::new(main.layout);

        let time_bits = main.time_bits();
        let low_bits = periods.heartbeat_bits.unwrap_or(time_bits);
        let cycles = counter(b, "cycles", low_bits, &[(reset, start.time)], high());
        let beats_start = start.time.checked_shr(low_bits).unwrap_or(0);
        let beats = counter(b, "beats", time_bits - low_bits, &[(reset, beats_start)], cycles.wraps).value;
        let now = concat([cycles.value, beats]);
        let is_short = periods.packer_counts_heartbeats(main, reply_bits);

        let phase = now.bit(periods.flush_bits - 1);
        let flush = b.flop("flush", phase & !b.flop("flush_phase", phase) & !reset);
        let edge = counter(b, "next_edge", time_bits, &[(was_reset, start.time + 1)], high()).value;
        Self {
            b,
            clock: clock.with_reset(reset),
            rst,
            was_reset,
            row_time: b.wire("row_time", if is_short { cycles.value } else { now }),
            gray_time: b.flop("gray_time", gray::encode(edge)),
            heartbeat: if periods.heartbeat_bits.is_some() { cycles.wraps } else { low() },
            flush,
            periods,
        }
    }

    /// Defines the data path's reset, once the depth of the main domain's sampler is known.
    pub fn stretch_reset(&self, sampler_stages: u32) {
        let earlier = (1..sampler_stages).scan(None, |previous: &mut Option<Sig>, stage| {
            *previous =
                Some(previous.map_or(self.was_reset, |it| self.b.flop(&format!("was_reset_d{}", stage - 1), it)));
            *previous
        });
        let stretched = match sampler_stages {
            1 => self.was_reset,
            _ => self.b.flop("stretched_reset", self.rst | any(earlier)),
        };
        self.clock.reset.expect("it was made with one").drive(stretched);
    }
}
