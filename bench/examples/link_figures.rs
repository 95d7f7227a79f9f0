//! Measures what the example cores get through their links, in simulation. `bench/link` runs it.

use tracefab_schema::Layout;
use tracefab_sim::stimulus::{Random, poisson};
use tracefab_tests::example;
use tracefab_tests::rig::Rig;
use tracefab_tests::traffic::REFERENCE_MIX;

const CLOCK_HZ: f64 = 100e6;
const SECOND: u64 = CLOCK_HZ as u64;
const STEP: u64 = 10_000;
const BURST_EVENTS: u64 = 200;

#[derive(Clone, Copy, Default)]
struct Counts {
    recorded: usize,
    discarded: usize,
    bytes: usize,
}

impl Counts {
    fn collect(&mut self, rig: &mut Rig) {
        let sent = rig.take_sent();
        self.discarded += sent.discarded();
        self.recorded += sent.outcomes.len() - sent.discarded();
        self.bytes += sent.streams[0].len();
    }
}

fn main() {
    let (uart, wide) = (example("soc_uart"), example("soc_wide"));
    let mix = |per_second: f64, cycles| poisson(&REFERENCE_MIX.map(|share| share * per_second / CLOCK_HZ), cycles, 1);
    let bursts = poisson(&[20_000.0 / CLOCK_HZ / BURST_EVENTS as f64], SECOND, 1);
    let bursts = bursts.flat_map(|(start, _)| start..start + BURST_EVENTS).scan(0, |next, cycle| {
        *next = cycle.max(*next) + 1;
        Some(*next)
    });

    println!("| Core | Traffic | Simulated | Fired | Lost | Bits per event | Events delivered per second |");
    println!("|---|---|---|---|---|---|---|");
    measure(&uart, "reference mix, 54,000 events/s", SECOND, mix(54_000.0, SECOND));
    measure(&uart, "reference mix, 540,000 events/s", SECOND, mix(540_000.0, SECOND));
    measure(&uart, "bursts of 200, one a clock, 20,000 events/s", SECOND, mixed_at(bursts));
    measure(&wide, "reference mix, one every clock", SECOND / 20, mixed_at(1..SECOND / 20));
    measure(&wide, "the longest event, every clock", SECOND / 20, (1..SECOND / 20).map(|cycle| (cycle, 0)));
}

/// An event of the reference mix in each of `cycles`.
fn mixed_at(cycles: impl Iterator<Item = u64>) -> impl Iterator<Item = (u64, usize)> {
    let kinds = poisson(&REFERENCE_MIX, u64::MAX, 2);
    cycles.zip(kinds.map(|(_, record)| record))
}

/// The rate counts the packets that arrive between the first tenth of the run and its end, and so leaves out what the
/// buffer absorbs. The other figures cover every event.
fn measure(layout: &Layout, traffic: &str, cycles: u64, schedule: impl Iterator<Item = (u64, usize)> + 'static) {
    let mut rig = Rig::new(layout, 1);
    rig.bench.play(0, Box::new(Random::new(layout, 0, 1, schedule)));
    let mut counts = Counts::default();
    let mut arrivals = Vec::new();
    while rig.bench.time() < cycles {
        rig.run(STEP);
        let before = counts.recorded;
        counts.collect(&mut rig);
        if counts.recorded > before && rig.bench.time() >= cycles / 10 {
            arrivals.push((rig.bench.time(), counts.recorded));
        }
    }
    rig.drain();
    counts.collect(&mut rig);

    let (first, last) = (arrivals[0], arrivals[arrivals.len() - 1]);
    let rate = (last.1 - first.1) as f64 / (last.0 - first.0) as f64 * CLOCK_HZ;
    let Counts { recorded, discarded, bytes } = counts;
    let (core, seconds) = (layout.schema.name.trim_end_matches("_trace"), cycles as f64 / CLOCK_HZ);
    let (fired, bits) = (recorded + discarded, 8.0 * bytes as f64 / recorded as f64);
    println!("| `{core}` | {traffic} | {seconds} s | {fired} | {discarded} | {bits:.2} | {rate:.0} |");
}
