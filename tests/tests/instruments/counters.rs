//! The core's totals equal the waveform's, however little of it the link carries.

use fastrand::Rng;
use tracefab_sim::host::BackPressure;

use crate::axi::{CHANNELS, IDS, Traffic, is_taken, is_waiting, latencies};
use crate::run::{Core, Cycle, Reading};

/// Cycles by which a total may lag behind its timestamp.
const LAG: u64 = 16;

fn count(cycles: &[Cycle], is_it: impl Fn(&Cycle) -> bool) -> i128 {
    cycles.iter().filter(|cycle| is_it(cycle)).count() as i128
}

fn assert_span(reading: &Reading, name: &str, ended: &[(u64, u64)]) {
    let total = |measure| reading.total(&format!("{measure} {name}"));
    let durations = || ended.iter().map(|(_, duration)| i128::from(*duration));
    assert_eq!((total("spans"), total("time")), (ended.len() as i128, durations().sum()), "{name}");
    let longest = reading.totals(&format!("longest {name}"));
    assert_eq!(total("untimed"), 0);
    assert_eq!(longest.iter().map(|(_, longest)| *longest).max(), durations().max(), "{name}");
}

fn assert_axi_totals(reading: &Reading, cycles: &[Cycle]) {
    for channel in CHANNELS {
        let (event, fired) = (format!("m_{channel}"), count(cycles, |cycle| is_taken(cycle, channel)));
        let total = |measure| reading.total(&format!("{measure} {event}"));
        assert_eq!(total("count"), fired, "{event}");
        assert_eq!(total("discarded"), fired - reading.named(&event).count() as i128, "{event}");
        assert_eq!(total("stalled"), count(cycles, |cycle| is_waiting(cycle, channel)), "{event}");
    }
    let sum = |channel, bytes: fn(&Cycle) -> u64| {
        cycles.iter().filter(|cycle| is_taken(cycle, channel)).map(|cycle| i128::from(bytes(cycle))).sum::<i128>()
    };
    assert_eq!(reading.total("bytes m_w"), sum("w", |cycle| cycle.get("wstrb").count_ones().into()));
    assert_eq!(reading.total("bytes m_ar"), sum("ar", |cycle| (cycle.get("arlen") + 1) << cycle.get("arsize")));
    assert_span(reading, "m_write", &latencies(cycles, "aw", "b"));
    assert_span(reading, "m_read", &latencies(cycles, "ar", "r"));
}

#[test]
fn a_taps_totals_are_exact_at_a_thousand_times_the_links_rate() {
    let mut core = Core::new(
        "name = 'counted'\nclock = '100 MHz'\nflush = '10 us'\nburst = 16\nbuffer = '1 KiB'
         taps.m = { bus = 'axi4', id_width = 2, counters = true }",
    );
    core.back_pressure = BackPressure { share: 0.9995, mean_run: 300 };
    let cycles = Traffic { seed: 1, bursts: 9000, most_beats: 16, ids: IDS, most_open: 16 }.waveform();
    let reading = core.run(1, "m_", &cycles);
    let delivered = reading.events.iter().filter(|event| event.name.starts_with("m_")).count() as u64;
    assert!(reading.discarded > 1000 * delivered, "{delivered} delivered, {} discarded", reading.discarded);
    assert_axi_totals(&reading, &cycles);
}

#[test]
fn a_tap_in_a_further_domain_is_counted_on_its_own_clock() {
    let core = Core::new(
        "name = 'counted'\nclock = '100 MHz'\nflush = '10 us'\nclocks.bus = '133 MHz'
         taps.m = { bus = 'axi4', clock = 'bus', id_width = 2, counters = true, monitor = true }",
    );
    let mut cycles = vec![Cycle::default(); 32];
    cycles.extend(Traffic { seed: 2, bursts: 200, most_beats: 4, ids: IDS, most_open: 16 }.waveform());
    let reading = core.run(2, "m_", &cycles);
    assert_axi_totals(&reading, &cycles);
    assert!(reading.events.iter().all(|event| !event.name.contains("fault")));
    let (time, cycles) = *reading.totals("cycles bus_clk").last().unwrap();
    assert!((time as f64 * 1.33 - cycles as f64).abs() < 2.0 * LAG as f64, "{cycles} cycles by {time}");
}

const JOBS: &str = "name = 'jobs'\nclock = '100 MHz'\nflush = '5 us'\nlink.width = 64
    events.done.fields = { tag = 'u3' }
    events.start.fields = { tag = 'u3', size = 'u64', offset = 'i9' }
    spans.tagged = { begin = 'start', end = 'done', key = 'tag', outstanding = 4 }
    spans.queued = { begin = 'start', end = 'done' }
    spans.gap = { begin = 'start', end = 'start' }
    counters = { period = 200, count = '*', sum = ['start.size', 'start.offset'], spans = '*' }";

/// Jobs that end in any order, some in the cycle that they start in, and each one's end and duration by its tag.
fn jobs(seed: u64, most_open: usize) -> (Vec<Cycle>, Vec<(u64, u64)>) {
    let (rng, mut open, mut ended) = (&mut Rng::with_seed(seed), Vec::<(u64, u64)>::new(), Vec::new());
    let mut cycles = Vec::new();
    for time in 0.. {
        let cycle = &mut Cycle::default();
        if time < 3000 && open.len() < most_open && rng.f64() < 0.4 {
            let tag = rng.u64(..3);
            cycle
                .set("start_valid", 1)
                .set("start_tag", tag)
                .set("start_size", rng.u64(..))
                .set("start_offset", rng.u64(..512));
            open.push((tag, time));
        }
        if !open.is_empty() && rng.f64() < [0.1, 0.9][time as usize / 300 % 2] {
            let tag = open[rng.usize(..open.len())].0;
            let (_, began) = open.remove(open.iter().position(|job| job.0 == tag).unwrap());
            cycle.set("done_valid", 1).set("done_tag", tag);
            ended.push((time, time - began));
        }
        cycles.push(cycle.clone());
        if time >= 3000 && open.is_empty() {
            break;
        }
    }
    (cycles, ended)
}

fn times(cycles: &[Cycle], port: &str) -> Vec<u64> {
    (0..).zip(cycles).filter(|(_, cycle)| cycle.has(port)).map(|(time, _)| time).collect()
}

#[test]
fn sums_and_spans_equal_the_waveforms() {
    let core = Core::new(JOBS);
    for seed in 0..4 {
        let (cycles, tagged) = jobs(seed, 4);
        let reading = core.run(seed, "", &cycles);
        let (starts, ends) = (times(&cycles, "start_valid"), times(&cycles, "done_valid"));
        let sum = |value: fn(&Cycle) -> i128| starts.iter().map(|time| value(&cycles[*time as usize])).sum::<i128>();
        assert_eq!(reading.total("sum start.size"), sum(|cycle| cycle.get("start_size").into()));
        assert_eq!(reading.total("sum start.offset"), sum(|cycle| i128::from(cycle.get("start_offset") ^ 256) - 256));
        assert_span(&reading, "tagged", &tagged);
        assert_span(
            &reading,
            "queued",
            &Vec::from_iter(starts.iter().zip(&ends).map(|(start, end)| (*end, end - start))),
        );
        let gaps = starts.windows(2).map(|pair| i128::from(pair[1] - pair[0]));
        assert_eq!(reading.totals("longest gap").iter().map(|(_, longest)| *longest).max(), gaps.max());

        // Each period has its own figures.
        let before = |time: u64| starts.iter().filter(|start| **start < time).count() as i128;
        let counts = reading.totals("count start");
        assert!(counts.windows(2).all(|pair| pair[1].0 - pair[0].0 <= 200 + 2 * LAG), "{counts:?}");
        assert!(counts.iter().all(|(time, count)| (before(time.saturating_sub(LAG))..=before(*time)).contains(count)));
        for pair in reading.totals("longest tagged").windows(2) {
            let longest =
                |ends: std::ops::Range<u64>| tagged.iter().filter(|job| ends.contains(&job.0)).map(|job| job.1).max();
            let (from, until) = (pair[0].0, pair[1].0);
            let (least, most) =
                (longest(from..until.saturating_sub(2 * LAG)), longest(from.saturating_sub(2 * LAG)..until));
            assert!((least.unwrap_or(0)..=most.unwrap_or(0)).contains(&(pair[1].1 as u64)), "{pair:?}");
        }
    }
}

#[test]
fn spans_past_the_outstanding_are_counted_but_not_timed() {
    let (cycles, tagged) = jobs(5, 12);
    let reading = Core::new(JOBS).run(5, "", &cycles);
    assert!(reading.total("untimed tagged") > 0);
    assert_eq!(reading.total("spans tagged"), tagged.len() as i128);
    assert_eq!(reading.total("time tagged"), tagged.iter().map(|job| i128::from(job.1)).sum());
    let is_true = |longest: i128| longest == 0 || tagged.iter().any(|job| i128::from(job.1) == longest);
    assert!(reading.totals("longest tagged").iter().all(|(_, longest)| is_true(*longest)));
}

#[test]
fn the_core_says_how_many_spans_are_open_after_each_loss() {
    let mut core = Core::new(
        "name = 'open'\nclock = '100 MHz'\nflush = '5 us'\nburst = 16\nbuffer = '512 B'
         taps.m = { bus = 'axi4', id_width = 2 }",
    );
    core.back_pressure = BackPressure { share: 0.3, mean_run: 20 };
    let cycles = Traffic { seed: 3, bursts: 1000, most_beats: 8, ids: IDS, most_open: 12 }.waveform();
    let reading = core.run(3, "m_", &cycles);
    let ended = latencies(&cycles, "ar", "r");
    let open_before = |time: u64| ended.iter().filter(|(end, duration)| end - duration < time && time <= *end).count();
    let reports: Vec<_> = reading.named("tracefab:open:m_read").collect();
    assert!(reports.iter().filter(|report| report.fields["count"] > 0).count() > 10);
    reports
        .iter()
        .for_each(|report| assert_eq!(report.fields["count"], open_before(report.cycle) as i128, "{report:?}"));
}

#[test]
fn a_sample_comes_every_so_many_cycles() {
    let core = Core::new(
        "name = 'sampled'\nclock = '100 MHz'\nflush = '5 us'\nlink.width = 32
         events.fast = { every = 7, fields.level = 'u16' }
         events.slow = { every = '10 us', fields.level = { type = 'u16', port = 'fast_level' } }",
    );
    let cycles: Vec<_> = (0..3500).map(|time| Cycle::default().set("level", time + 5).clone()).collect();
    let reading = core.run(1, "fast_", &cycles);
    for (event, period) in [("fast", 7), ("slow", 1000)] {
        let samples = reading.named(event).take_while(|sample| sample.cycle < 3500);
        let samples: Vec<_> = samples.map(|sample| (sample.cycle, sample.fields["level"] as u64)).collect();
        assert_eq!(samples, Vec::from_iter((0..3500).step_by(period).map(|time| (time, time + 5))));
    }
}
