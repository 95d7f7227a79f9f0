//! Schedules of events: cycles, in order, each with an index into the records of a domain.

use fastrand::Rng;
use tracefab_schema::Layout;
use tracefab_sim::host::BackPressure;
use tracefab_sim::stimulus::poisson;

/// When each event fires, and its place among the stream's records.
pub type Schedule = Vec<(u64, usize)>;

/// Wider timestamps are reached by setting the core's counters forward.
const WIDEST_SIMULATED_GAP_BITS: u32 = 15;
/// Shares of `bus_write`, `irq`, `fsm` and `fifo` in the traffic that the example SoC's figures are stated on.
pub const REFERENCE_MIX: [f64; 4] = [0.40, 0.20, 0.25, 0.15];

/// Every event of `domain` in each of `cycles` cycles from `first`.
pub fn all_at_once(layout: &Layout, domain: usize, first: u64, cycles: u64) -> Schedule {
    let records = layout.streams[domain].records.len();
    (first..first + cycles).flat_map(|cycle| (0..records).map(move |record| (cycle, record))).collect()
}

/// A few thousand events in stretches of each kind: gaps either side of every timestamp width and of `flush`, loads
/// around the link's capacity, one event back to back, and every event at once for longer than `burst`.
pub fn mixed(layout: &Layout, domain: usize, rng: &mut Rng) -> Schedule {
    let records = layout.streams[domain].records.len();
    let capacity = layout.capacity().events_per_second / layout.schema.clock_hz() as f64;
    let widths = layout.event_header.forms.iter().map(|form| form.timestamp_bits);
    let mut edges: Vec<_> = widths.filter(|bits| *bits <= WIDEST_SIMULATED_GAP_BITS).map(|bits| 1 << bits).collect();
    edges.push(layout.schema.flush_cycles().clamp(2, 1 << WIDEST_SIMULATED_GAP_BITS));

    let mut kinds: Vec<_> = (0..edges.len() + 9).filter(|_| records > 0).collect();
    rng.shuffle(&mut kinds);
    let mut schedule = Schedule::new();
    for kind in kinds {
        let pause = rng.u64(..1 << rng.clone().u32(1..11));
        let now = schedule.last().map_or(0, |(cycle, _)| cycle + 1) + if rng.bool() { pause } else { 0 };
        match kind {
            0..4 => {
                let rate = capacity * [0.3, 0.9, 1.5, 6.0][kind];
                let cycles = (100.0 / rate).min(20_000.0) as u64;
                let arrivals = poisson(&vec![rate / records as f64; records], cycles, rng.u64(..));
                schedule.extend(arrivals.map(|(cycle, record)| (now + cycle, record)));
            }
            4..6 => {
                let record = rng.usize(..records);
                schedule.extend((now..now + rng.u64(1..300)).map(|cycle| (cycle, record)));
            }
            6..9 => schedule.extend(all_at_once(layout, domain, now, rng.u64(1..8 + 600 / records as u64))),
            _ => {
                // Time to empty the queue, so that these events are not lost.
                let (edge, mut cycle) = (edges[kind - 9], now + (60.0 / capacity).min(20_000.0) as u64);
                for gap in [0, edge - 1, edge, edge + 1] {
                    cycle += gap;
                    schedule.push((cycle, rng.usize(..records)));
                }
            }
        }
    }
    schedule
}

/// Any amount of it, from none to all.
pub fn back_pressure(rng: &mut Rng) -> BackPressure {
    let share = rng.choice([0.0, 0.0, 0.1, 0.5, 0.9, 1.0]).unwrap_or_default();
    BackPressure { share, mean_run: rng.choice([1, 3, 50]).unwrap_or(1) }
}
