//! The flight recorder in Verilator, with every packet audited against the reference encoder.

use fastrand::Rng;
use proptest::prelude::*;
use tracefab_hdl::Start;
use tracefab_schema::Layout;
use tracefab_schema::model::Firing;
use tracefab_sim::reference::{Outcome, PacketInfo};
use tracefab_tests::rig::Rig;
use tracefab_tests::traffic::{self, Schedule};
use tracefab_tests::{layout, seeded};

const UART: &str = "link = { kind = 'uart', baud = 25_000_000, control = false }";
/// Its queue has an output register, and so a stage more.
const ECP5: &str = "\nfamily = 'ecp5'";
const STREAM: &str = "link = { kind = 'stream', width = 32 }";
/// The records of a domain that has [`events`].
const BEAT: usize = 0;
const MODE: usize = 1;
const FAULT: usize = 2;

fn events(prefix: &str, clock: &str) -> String {
    format!(
        "[events.{prefix}beat]\n{clock}\nfields.n = 'u24'\n\
         [events.{prefix}mode]\n{clock}\non = 'change'\nfields.m = 'u5'\n\
         [events.{prefix}fault]\n{clock}\nfields.code = 'u20'\n"
    )
}

/// A core that is armed from reset, and triggers on `fault`.
fn core(top: &str, recorder: &str) -> Layout {
    let recorder = format!("[recorder]\ntrigger = ['fault']\n{recorder}");
    layout(&format!("name = 'core'\nclock = '100 MHz'\nflush = '100 us'\n{top}\n{recorder}\n{}", events("", "")))
}

/// `beat` in each of `count` cycles that are `gap` apart, and `fault` with the one numbered `fault`.
fn beats(count: u64, gap: u64, fault: u64) -> Schedule {
    let at = |number: u64| 50 + number * gap;
    (0..count)
        .flat_map(|number| [(at(number), BEAT)].into_iter().chain((number == fault).then_some((at(number), FAULT))))
        .collect()
}

/// Runs until the link has been silent for longer than any pause within a window.
fn run_to_silence(rig: &mut Rig) {
    rig.finish_playing();
    loop {
        let before = rig.sent.packets.len();
        rig.run(200_000);
        if rig.sent.packets.len() == before {
            return;
        }
    }
}

/// The cycles of the events named `name` that were sent.
fn cycles_of(rig: &Rig, name: &str) -> Vec<u64> {
    let is_named =
        |it: &&Outcome| rig.layout.event(&rig.layout.streams[it.event.domain].records[it.event.record]).name == name;
    rig.sent.outcomes.iter().filter(is_named).map(|outcome| outcome.timestamp.expect("a window has no loss")).collect()
}

/// The packets of one stream, cut at each jump in their sequence.
fn windows(rig: &Rig, stream: usize) -> Vec<Vec<PacketInfo>> {
    let packets: Vec<_> = rig.sent.packets.iter().copied().filter(|packet| packet.stream == stream).collect();
    packets.chunk_by(|one, next| next.sequence == one.sequence + 1).map(<[_]>::to_vec).collect()
}

/// The beats before and after the trigger, which must be the only one and lie on the fault.
fn split(rig: &Rig) -> (usize, usize) {
    let (trigger, beats) = (cycles_of(rig, "trigger"), cycles_of(rig, "beat"));
    assert_eq!((trigger.len(), &trigger, windows(rig, 0).len()), (1, &cycles_of(rig, "fault"), 1));
    let after = beats.iter().filter(|cycle| **cycle > trigger[0]).count();
    (beats.len() - after, after)
}

#[test]
fn a_window_is_depth_cycles_with_its_share_after_the_trigger() {
    for (link, after, expected) in [(UART, "0%", 0), (UART, "10%", 26), (STREAM, "100%", 254)] {
        let layout = core(link, &format!("depth = 256\nafter = '{after}'"));
        let mut rig = Rig::new(&layout, 1);
        for gap in [1, 2, 7, 90] {
            rig.reset();
            rig.play(0, gap, beats(1000, gap, 600));
            run_to_silence(&mut rig);
            assert_eq!(split(&rig), (256 - expected, expected), "{link}, {after} after, {gap} cycles apart");
            assert_eq!(cycles_of(&rig, "mode:report"), [cycles_of(&rig, "beat")[0]]);
        }
        rig.assert_readable();
    }
}

/// Rows of this ring keep only the low bits of their time.
#[test]
fn times_are_exact_after_any_pause_and_across_every_carry() {
    let narrow = "[events.beat]\nfields.n = 'u3'\n[events.mode]\non = 'change'\nfields.m = 'u2'\n[events.fault]";
    for recorder in ["depth = 512", ""] {
        let layout = layout(&format!(
            "name = 'core'\nclock = '100 MHz'\nflush = '100 us'\nburst = 512\n{UART}\n\
             [recorder]\ntrigger = ['fault']\nrearm = true\n{recorder}\n{narrow}"
        ));
        let start = Start { time: (1 << 40) - 100_000, ..Start::default() };
        let mut rig = Rig::starting_at(&layout, start, 1);
        for seed in 0..4 {
            rig.reset();
            rig.play(0, seed, restless(&mut Rng::with_seed(seed), 300_000));
            run_to_silence(&mut rig);
            let triggers = cycles_of(&rig, "trigger");
            assert!(triggers.len() == windows(&rig, 0).len() && triggers.last().is_some_and(|last| *last > 1 << 40));
        }
        rig.reset();
        rig.play(0, 1, beats(2000, 1, 1000));
        run_to_silence(&mut rig);
        let (before, after) = split(&rig);
        assert!(before >= 256 && after >= 256 && (recorder.is_empty() || before + after == 512), "{before}, {after}");
    }
}

/// At 1,024 rows of 28 bits, only time rows have room for a header form. A heartbeat's row has no time row after it.
#[test]
fn the_leanest_rows_are_exact_around_a_heartbeat() {
    let layout = layout(
        "name = 'core'\nclock = '100 MHz'\nflush = '20 us'\nlink = { kind = 'uart', baud = 25_000_000 }\n\
         recorder.depth = 1024\nfamily = 'ice40'\n\
         [events.beat]\nfields.n = 'u17'\n[events.mode]\non = 'change'\nfields.m = 'u2'\n[events.fault]",
    );
    assert_eq!(tracefab_hdl::generate(&layout).resources.map(|it| it.block_rams), Some(10));
    const HEARTBEAT: u64 = 5000;
    let mut rig = Rig::starting_at(&layout, Start { time: (1 << 40) - HEARTBEAT, ..Start::default() }, 1);
    for (seed, cycle) in (HEARTBEAT - 3..HEARTBEAT + 12).enumerate() {
        rig.reset();
        rig.play(0, 1, vec![(cycle, BEAT)]);
        rig.drain();
        rig.play(0, 2, restless(&mut Rng::with_seed(seed as u64), 10_000));
        rig.drain();
        assert_eq!(rig.sent.outcomes[1].timestamp, Some((1 << 40) - HEARTBEAT + cycle));
    }
    rig.assert_readable();
}

#[test]
fn without_a_depth_a_window_has_its_share_and_all_that_the_buffer_would_hold_at_any_rate() {
    let cases = [(UART.to_owned(), 0), (UART.to_owned(), 10), (format!("{UART}\nrate = 1"), 50), (STREAM.into(), 100)];
    for (link, percent) in cases {
        let layout = core(&link, &format!("after = '{percent}%'"));
        let mut rig = Rig::new(&layout, 1);
        // No `beat` is shorter than 24 bits.
        let packed = 4096 * 8 / 24;
        for gap in [1, 4, 100] {
            rig.reset();
            rig.play(0, gap, beats(5000, gap, 2500));
            run_to_silence(&mut rig);
            let (before, after) = split(&rig);
            let is_near = (100 * after).abs_diff(percent * (before + after)) <= before + after;
            assert!(before + after >= packed && is_near, "{link}: {before} and {after}, {gap} cycles apart");
        }
    }
}

#[test]
fn where_rows_cost_too_much_the_buffer_holds_history_and_the_ring_takes_what_the_packer_cannot() {
    let layout = core(&format!("{UART}\nburst = 64\nbuffer = '4 KiB'"), "after = '0%'");
    assert!(layout.streams[0].history.is_some_and(|history| history.in_packets));
    let (mut rig, rows) = (Rig::new(&layout, 1), layout.streams[0].history.unwrap().rows as usize);
    // Three of the four slots, at no more than 40 bits an event.
    let packed = 3 * 1024 * 8 / 40;
    for (gap, least) in [(1, rows), (4, rows), (100, packed), (101, packed)] {
        rig.reset();
        rig.play(0, gap, beats(2100, gap, 1900 + gap));
        run_to_silence(&mut rig);
        let (before, after) = split(&rig);
        assert!(before >= least && after == 0, "{before} before and {after} after, {gap} cycles apart");
    }
}

#[test]
fn a_window_ends_when_events_do_and_a_reset_forgets_the_history() {
    for recorder in ["depth = 64", ""] {
        let layout = core(UART, recorder);
        let mut rig = Rig::new(&layout, 1);
        rig.play(0, 1, beats(500, 3, u64::MAX));
        run_to_silence(&mut rig);
        assert_eq!((rig.sent.packets.len(), rig.reset() > 500), (0, true), "an armed core sends nothing");

        rig.play(0, 2, beats(12, 3, 9));
        run_to_silence(&mut rig);
        assert_eq!((split(&rig), cycles_of(&rig, "mode")), ((10, 2), vec![0]));
        assert_eq!((rig.sent.packets[0].sequence, rig.sent.packets[0].begin), (0, 0));
    }
}

/// Busy and quiet stretches of `beat` and `mode`, and now and then a `fault`.
fn restless(rng: &mut Rng, cycles: u64) -> Schedule {
    let (mut schedule, mut cycle) = (Schedule::new(), 0);
    while cycle < cycles {
        let longest_gap = 1 << rng.u32(0..9);
        for _ in 0..rng.u32(1..400) {
            cycle += rng.u64(1..=longest_gap);
            let fires = [rng.u8(..8) > 0, rng.u8(..8) == 0, rng.u16(..300) == 0];
            schedule
                .extend([BEAT, MODE, FAULT].into_iter().filter(|record| fires[*record]).map(|record| (cycle, record)));
        }
    }
    schedule
}

fn rearming_core() -> impl Strategy<Value = String> {
    let link = prop::sample::select(vec![UART.to_owned(), STREAM.to_owned(), format!("{STREAM}\nrate = 1")]);
    let link = (link, prop::bool::weighted(0.3)).prop_map(|(link, compress)| {
        format!("{link}\ncompress = {compress}\nbuffer = '{} KiB'", if compress { 8 } else { 2 })
    });
    let link = (link, prop::sample::select(vec!["", ECP5])).prop_map(|(link, family)| link + family);
    let depth = prop::sample::select(vec!["", "depth = 32", "depth = 200", "depth = 512"]);
    let far_mhz = prop::sample::select(vec![None, Some(37), Some(230)]);
    (link, depth, 0..=100, far_mhz, any::<bool>()).prop_map(|(link, depth, after, far_mhz, triggers_far)| {
        let far = far_mhz
            .map_or(String::new(), |mhz| format!("[clocks]\nfar = '{mhz} MHz'\n{}", events("far_", "clock = 'far'")));
        let trigger = if far_mhz.is_some() && triggers_far { "far_fault" } else { "fault" };
        format!(
            "name = 'core'\nclock = '100 MHz'\nflush = '40 us'\nburst = 16\n{link}\n\
             [recorder]\ntrigger = ['{trigger}']\nrearm = true\nafter = '{after}%'\n{depth}\n{}{far}",
            events("", "")
        )
    })
}

proptest! {
    #![proptest_config(seeded(6))]

    /// The audit checks each window's bits, that it has no hole, and that it starts with every state.
    #[test]
    fn every_window_is_whole_and_holds_its_trigger(schema in rearming_core().no_shrink(), seed in any::<u64>().no_shrink()) {
        let (layout, rng) = (layout(&schema), &mut Rng::with_seed(seed));
        let mut rig = Rig::new(&layout, seed);
        for (index, domain) in layout.schema.domains.iter().enumerate() {
            rig.play(index, rng.u64(..), restless(rng, 400_000 * domain.hz / layout.schema.clock_hz()));
        }
        while rig.bench.is_playing() {
            rig.set_back_pressure(traffic::back_pressure(rng));
            rig.run(rng.u64(1..3000));
        }
        rig.set_back_pressure(tracefab_sim::host::BackPressure::NONE);
        run_to_silence(&mut rig);

        let (triggers, main_windows) = (cycles_of(&rig, "trigger"), windows(&rig, 0));
        prop_assert!(triggers.len() >= 2 && triggers.len() == main_windows.len() && rig.sent.discarded() == 0);
        let cause = &layout.schema.recorder.as_ref().unwrap().trigger[0];
        let (causes, most_lag) = (cycles_of(&rig, cause), if cause == "fault" { 0 } else { 24 });
        for (trigger, window) in triggers.iter().zip(&main_windows) {
            prop_assert!((window[0].begin..=window[window.len() - 1].end).contains(trigger));
            prop_assert!(causes.iter().any(|cycle| (*cycle..=cycle + most_lag).contains(trigger)), "no cause at {trigger}");
        }
        for stream in 1..layout.streams.len() {
            prop_assert_eq!(windows(&rig, stream).len(), triggers.len());
        }
    }
}

#[test]
fn every_state_is_reported_after_a_loss() {
    for link in [UART, STREAM] {
        let layout = layout(&format!(
            "name = 'core'\nclock = '100 MHz'\nflush = '100 us'\nburst = 4\n{link}\n{}",
            events("", "")
        ));
        let mut rig = Rig::new(&layout, 1);
        rig.play(0, 1, traffic::all_at_once(&layout, 0, 0, 3000).into_iter().filter(|it| it.1 != MODE).collect());
        rig.drain();
        rig.run(50_000);
        let losses = rig.sent.packets.windows(2).filter(|pair| pair[1].discarded > pair[0].discarded);
        let resumes: Vec<_> = losses.map(|pair| pair[1].end).collect();
        let is_report = |it: &&Outcome| {
            matches!(layout.event(&layout.streams[0].records[it.event.record]).firing, Firing::Report { .. })
        };
        let reports: Vec<_> = rig.sent.outcomes.iter().filter(is_report).filter_map(|it| it.timestamp).collect();
        assert!(!resumes.is_empty() && reports == resumes, "{reports:?} after losses that end at {resumes:?}");
    }
}

#[test]
fn the_last_events_before_a_clock_stops_come_out_once() {
    for link in [UART.to_owned(), STREAM.to_owned(), format!("{UART}{ECP5}"), format!("{STREAM}{ECP5}")] {
        let far = events("", "clock = 'far'");
        let layout =
            layout(&format!("name = 'core'\nclock = '100 MHz'\nflush = '20 us'\n{link}\nclocks.far = '50 MHz'\n{far}"));
        let (mut rig, rng) = (Rig::new(&layout, 1), &mut Rng::with_seed(1));
        rig.play(1, 1, (20..220).filter(|_| rng.u8(..4) > 0).map(|cycle| (cycle, cycle as usize % 3)).collect());
        while rig.bench.is_playing() {
            rig.run(rng.u64(1..12));
            rig.bench.stop_clock(1);
            // Sometimes it starts again just as a row is being read out.
            if rng.bool() {
                rig.run(rng.u64(..150));
            } else {
                rig.run(40_000);
                assert_eq!(rig.sent.outcomes.len() as u64, rig.bench.fired_count(), "by cycle {}", rig.bench.time());
            }
            rig.bench.set_clock(1, 2.0, 1.0 + rng.f64());
        }
        rig.drain();
        assert_eq!((rig.sent.outcomes.len() as u64, rig.sent.discarded()), (rig.bench.fired_count(), 0));
    }
}

/// The manual's recipe: the core keeps its own reset, and triggers on the design's, which also resets a further domain.
#[test]
fn history_survives_a_reset_of_the_design() {
    let layout = layout(&format!(
        "name = 'core'\nclock = '100 MHz'\nflush = '100 us'\n{UART}\nclocks.far = '50 MHz'\n\
         recorder = {{ trigger = ['design_reset'], depth = 64, after = '25%' }}\n\
         [events.beat]\nfields.n = 'u8'\n[events.design_reset]\n[events.far_beat]\nclock = 'far'\nfields.n = 'u16'"
    ));
    let mut rig = Rig::new(&layout, 1);
    rig.play(0, 1, (0..1000).map(|cycle| (cycle, BEAT)).chain((1000..1004).map(|cycle| (cycle, 1))).collect());
    rig.play(1, 1, (0..500).map(|cycle| (cycle, BEAT)).collect());
    rig.run(1001);
    rig.bench.set_reset(1, tracefab_sim::Reset::Held);
    run_to_silence(&mut rig);

    let (beats, far_beats) = (cycles_of(&rig, "beat"), cycles_of(&rig, "far_beat"));
    assert_eq!((cycles_of(&rig, "trigger"), cycles_of(&rig, "design_reset").len()), (vec![1000], 4));
    assert!(beats.len() >= 48 && beats.last() == Some(&999), "{beats:?}");
    assert!(far_beats.len() >= 64 && far_beats.last().is_some_and(|last| *last >= 996), "{far_beats:?}");
}
