//! Random traffic, stalls, overload and resets through Verilator and capture, with every event accounted for.
//! `scripts/soak` runs it.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use tracefab_capture::{Description, Recording, RecordingOptions};
use tracefab_decoder::{Item, NoticeKind, Trace};
use tracefab_hdl::Start;
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_sim::host::Host;
use tracefab_sim::stimulus::{Random, poisson};
use tracefab_tests::rig::Rig;
use tracefab_tests::{example, traffic};

/// Each core with its share of the cycles. What is left goes to the runs that start below the counters' carries.
const CORES: [(&str, f64); 9] = [
    ("soc", 0.15),
    ("soc_uart", 0.25),
    ("soc_full", 0.15),
    ("analyser", 0.1),
    ("soc_ethernet", 0.05),
    ("soc_wide", 0.05),
    ("two_clocks", 0.06),
    ("cpu", 0.05),
    ("cpu_bus", 0.05),
];
const CARRY_SHARE: f64 = 0.015;
/// A stretch of one load ends after about this many events, or this many cycles.
const STRETCH: (f64, u64) = (20_000.0, 3_000_000);

/// A set of events, in a form that needs no memory of them.
#[derive(Debug, Default, PartialEq)]
struct Digest {
    recorded: u64,
    discarded: u64,
    checksum: u64,
}

impl Digest {
    fn record(&mut self, name: &str, cycles: u64) {
        let mut hasher = DefaultHasher::new();
        (name, cycles).hash(&mut hasher);
        self.recorded += 1;
        self.checksum = self.checksum.wrapping_add(hasher.finish());
    }
}

fn main() {
    let mut arguments = std::env::args().skip(1).map(|text| text.parse::<f64>().expect("usage: soak [CYCLES [SEED]]"));
    let cycles = arguments.next().unwrap_or(1e9);
    let rng = &mut Rng::with_seed(arguments.next().unwrap_or(1.0) as u64);
    println!("| Core | Counters start | Cycles | Resets | Fired | Recorded | Discarded | In the core at a reset |");
    println!("|---|---|---|---|---|---|---|---|");
    for (name, share) in CORES {
        soak(&example(name), "at 0", Start::default(), (cycles * share) as u64, rng);
    }
    for (name, bits) in ["soc_uart", "soc_wide"].into_iter().flat_map(|name| [32, 40, 47].map(|bits| (name, bits))) {
        let layout = example(name);
        let below = |role, by: u64| (1 << bits.min(layout.packet.field(&role).bits - 1)) - by;
        let (sequence, discarded) = (below(PacketRole::Sequence, 3), below(PacketRole::Discarded, 1000));
        let start = Start { time: below(PacketRole::End, 100_000), sequence, discarded, gap: 0 };
        soak(&layout, &format!("below 2^{bits}"), start, (cycles * CARRY_SHARE) as u64, rng);
    }
    println!("Every event is accounted for.");
}

fn soak(layout: &Layout, label: &str, start: Start, cycles: u64, rng: &mut Rng) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let description = Description::new(tracefab_metadata_gen::tsdl(layout)).expect("our own metadata");
    let mut recording = Recording::create(folder.path(), description, RecordingOptions::default()).expect("a trace");
    let mut rig = Rig::starting_at(layout, start, rng.u64(..));
    let (mut audited, mut done, mut resets, mut held, mut cut_bytes) = (Digest::default(), 0, 0, 0, 0);
    // Reports of states, which the core adds by itself.
    let mut added = 0;
    while done < cycles {
        done += run_stretch(&mut rig, rng);
        if done >= cycles {
            rig.drain();
        }
        let sent = rig.take_sent();
        recording.push(&sent.link).expect("room for the trace");
        for outcome in &sent.outcomes {
            let event = layout.event(&layout.streams[outcome.event.domain].records[outcome.event.record]);
            added += u64::from(event.firing.is_the_cores_own());
            match outcome.timestamp {
                Some(time) => audited.record(&event.name, time),
                None => audited.discarded += 1,
            }
        }
        // No real core leaves reset with its counters ahead, so capture would rightly report packets missing there.
        if done < cycles && start == Start::default() && rng.u32(..12) == 0 {
            recording.push(rig.host.received()).expect("room for the trace");
            cut_bytes += rig.host.received().len() as u64;
            held += rig.reset() as u64;
            resets += 1;
        }
    }

    let (fired, recorded, discarded) = (rig.bench.fired_count(), audited.recorded - added, audited.discarded);
    assert_eq!(fired, recorded + discarded + held);
    assert_eq!(recording.finish().expect("a whole trace").skipped_bytes, cut_bytes, "only packets cut by a reset");
    let expected = Digest { discarded: start.discarded + audited.discarded, ..audited };
    assert_eq!(digest(&Trace::open(folder.path()).expect("a trace")), expected);
    let core = &layout.schema.name;
    println!("| `{core}` | {label} | {done} | {resets} | {fired} | {recorded} | {discarded} | {held} |");
}

/// One load, from near silence to twenty times the link's capacity, under changing back-pressure. Returns its cycles.
fn run_stretch(rig: &mut Rig, rng: &mut Rng) -> u64 {
    let layout = rig.layout;
    let load = rng.choice([0.0001, 0.001, 0.01, 0.1, 0.5, 0.95, 1.2, 3.0, 20.0]).unwrap_or(1.0);
    let rate = load * layout.capacity().events_per_second / layout.schema.clock_hz() as f64;
    let cycles = rng.u64(1..=STRETCH.1.min((STRETCH.0 / rate) as u64));
    for (domain, stream) in layout.streams.iter().enumerate() {
        let rates = vec![rate / layout.schema.events.len() as f64; stream.records.len()];
        let stimulus = Random::new(layout, domain, rng.u64(..), poisson(&rates, cycles, rng.u64(..)));
        rig.bench.play(domain, Box::new(stimulus.awkward()));
    }
    let end = rig.bench.time() + cycles;
    while rig.bench.time() < end {
        rig.set_back_pressure(traffic::back_pressure(rng));
        rig.run(rng.u64(1..=cycles.div_ceil(4)).min(end - rig.bench.time()));
    }
    cycles
}

fn digest(trace: &Trace) -> Digest {
    let (mut reader, mut digest) = (trace.reader(), Digest::default());
    while let Some(item) = reader.next_item().expect("a readable trace") {
        match item {
            Item::Event(event) => digest.record(event.name(), event.cycles()),
            Item::Notice(notice) => match notice.kind {
                NoticeKind::DiscardedEvents(count) => digest.discarded += count,
                _ => panic!("{notice}"),
            },
        }
    }
    digest
}
