//! One case of each way in which a core's trace shows less than its run.

use std::fs;

use tempfile::TempDir;
use tracefab_decoder::{Cause, Ending};
use tracefab_export::check::Judgement::{self, Broken, CannotTell, Holds};
use tracefab_export::{Format, Reason};

use crate::asking::{Options, reported_time, span};
use crate::device::{Name, Run};
use crate::recording::{Loss, Segment};

const ALL: std::ops::Range<u64> = 0..10_000;

pub fn record(segments: &[Segment]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    segments.iter().zip(1..).for_each(|(segment, number)| segment.write(folder.path(), number, &Run::pipeline(250)));
    folder
}

pub fn chain(cause: Cause, parts: &[std::ops::Range<u64>]) -> Vec<Segment> {
    let segment = |(index, cycles): (usize, &std::ops::Range<u64>)| Segment {
        cause: if index == 0 { Cause::Start } else { cause },
        ending: Some(if index + 1 == parts.len() { Ending::Finished } else { Ending::Continued }),
        ..Segment::of(cycles.clone())
    };
    parts.iter().enumerate().map(segment).collect()
}

fn allowing_gaps() -> Options {
    Options { allows_gaps: true, ..Options::default() }
}

/// Asserts the judgement of an expectation, or of the trace as a whole if there is none, and a part of what is said.
#[track_caller]
pub fn expect(folder: &TempDir, options: &Options, expectation: &str, judgement: Judgement, says: &str) {
    let verdict = options.check(folder.path(), &Vec::from_iter(Some(expectation).filter(|it| !it.is_empty())));
    let is_right = verdict.findings.last().unwrap().judgement == judgement && verdict.to_string().contains(says);
    assert!(is_right && verdict.passed() == verdict.findings.iter().all(|it| it.judgement == Holds), "{verdict}");
}

#[test]
fn a_window_knows_the_states_and_spans_at_its_begin() {
    let (folder, late) = (record(&[Segment::of(ALL)]), Options::from(5030));
    expect(&folder, &late, "lat=100cycles", Broken, "250 cycles");
    expect(&folder, &late, "lat=250cycles", Holds, "in 4.97 ms from [0.005030000] to [0.010000000]");
    expect(&folder, &late, "no fsm.k == 2", Broken, "[0.001000000] fsm: { k = 2");
    expect(&folder, &late, "no err", Holds, "found 0");
    expect(&folder, &Options::from(9000), "no fsm.k == 2", Holds, "found 0");
    let report = late.stats(folder.path());
    assert_eq!((report.states[0].values[0].time.cycles, report.states[0].unknown.cycles), (Some(3970), Some(0)));
    let latency = span(&report, "lat").latency.as_ref().unwrap();
    assert_eq!((span(&report, "lat").count, latency.min.cycles, latency.max.cycles), (47, Some(250), Some(250)));
    let waves = Options { condition: Some("fsm".into()), ..late }.export(folder.path(), Format::Vcd);
    assert!(waves.contains("$end\nb10 *\nb0 +\n#9000000\n"), "{waves}");
}

#[test]
fn a_check_that_looked_at_nothing_does_not_pass() {
    let folder = record(&[Segment::of(ALL)]);
    for allows_gaps in [false, true] {
        let with = |options| Options { allows_gaps, ..options };
        expect(&folder, &with(Options::from(50_000)), "", CannotTell, "no time is covered");
        expect(&folder, &with(Options::from(50_000)), "no fsm.k == 2", CannotTell, "no time is covered");
        expect(&folder, &with(Options::only("req")), "no fsm.k == 2", CannotTell, "leaves out `fsm`");
        expect(&folder, &with(Options::only("req.n > 100")), "lat=1cycles", CannotTell, "it never began");
    }
    expect(&folder, &Options::only("k != 2"), "no fsm.k == 2", CannotTell, "leaves out 1 that meet it");
    expect(&folder, &Options::only("k == 2"), "count req == 24", Holds, "found 24");
}

#[test]
fn a_late_join_has_bounds_until_the_core_says_how_many_are_open() {
    let folder = record(&[Segment { asks: Vec::new(), ..Segment::of(2030..10_000) }]);
    expect(&folder, &Options::default(), "", Holds, "nothing lost");
    expect(&folder, &Options::default(), "lat=100cycles", CannotTell, "unseen spans may be open");
    expect(&folder, &allowing_gaps(), "lat=1000cycles", CannotTell, "none was timed exactly");
    expect(&folder, &Options::default(), "lat=40cycles", Broken, "at least 50 us");
    let report = Options::default().stats(folder.path());
    assert!(span(&report, "lat").latency.is_none() && report.to_string().contains("≥ 50 us"), "{report}");

    let folder = record(&[Segment { asks: vec![3020], ..Segment::of(2030..10_000) }]);
    // Two spans that were paired too early are still open at 3020. How long they took is not known, so the time that
    // is checked starts when they have ended.
    for (name, exact_from) in [("lat", 3151), ("keyed", 3020)] {
        expect(&folder, &Options::default(), &format!("{name}=249cycles"), Broken, "250 cycles");
        let verdict = Options::default().check(folder.path(), &[&format!("{name}=250cycles")]);
        assert!(verdict.passed() && reported_time(&verdict.findings[1]) == (exact_from..10_000), "{verdict}");
    }
    expect(&folder, &Options::default(), "no fsm.k == 2", Broken, "fsm:report");
    expect(&folder, &Options::default(), "count fsm == 1", Holds, "found 1");
}

#[test]
fn a_span_that_hangs_from_before_the_trace_is_seen() {
    let (mut run, folder) = (Run::pipeline(250), tempfile::tempdir().unwrap());
    run.events.retain(|event| event.cycle <= 100 || ![Name::Req, Name::Rsp].contains(&event.name));
    Segment::of(2000..3000).write(folder.path(), 1, &run);
    expect(&folder, &Options::default(), "lat=900cycles", Broken, "(never ended)");
}

#[test]
fn runs_in_one_folder_share_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (name, latency) in [("quick", 10), ("slow", 250)] {
        Segment::of(ALL).write(&folder.path().join(name), 1, &Run::pipeline(latency));
    }
    expect(&folder, &Options::default(), "lat=245cycles", Broken, "250 cycles");
    expect(&folder, &Options::default(), "lat=250cycles", Holds, "in 20 ms of 2 runs");
    let report = Options::default().stats(folder.path());
    let shares: Vec<_> = report.states[0].values.iter().map(|value| value.share).collect();
    assert_eq!((shares, report.events[0].per_second), (vec![0.8, 0.2], Some(9400.0)));
    let waves = Options::default().export(folder.path(), Format::Vcd);
    assert!(waves.contains("module quick_fsm ") && waves.contains("module slow_fsm "), "{waves}");
}

#[test]
fn what_was_disabled_or_filtered_is_not_covered() {
    let folder = record(&[Segment { disabled: Some(Name::Err), filtered: Some(Name::Fsm), ..Segment::of(ALL) }]);
    expect(&folder, &Options::default(), "", Holds, "disabled: err");
    for options in [Options::default(), allowing_gaps()] {
        expect(&folder, &options, "no err", CannotTell, "disabled: err");
        expect(&folder, &options, "no fsm.k == 2", CannotTell, "filtered: fsm");
        expect(&folder, &options, "lat=250cycles", Holds, "the longest of 94");
    }
    let report = Options::default().stats(folder.path());
    assert!(report.states[0].values.is_empty() && report.events[2].per_second.is_none(), "{report}");

    let folder = record(&[Segment { filtered: Some(Name::Rsp), ..Segment::of(ALL) }]);
    let report = Options::default().stats(folder.path());
    let lat = span(&report, "lat");
    assert!(lat.latency.is_none() && lat.at_least.is_none() && lat.unmeasured == 94, "{report}");
    assert!(report.events[1].is_lower_bound && !report.events[0].is_lower_bound);
    expect(&folder, &Options::default(), "count rsp >= 3", Holds, "found 24");
    expect(&folder, &Options::default(), "count rsp >= 30", CannotTell, "filtered: rsp");

    let folder = record(&[Segment { knows_settings: false, ..Segment::of(0..4000) }]);
    expect(&folder, &Options::default(), "no err", CannotTell, "settings unknown");
    expect(&folder, &allowing_gaps(), "no err", Holds, "found 0");
}

#[test]
fn the_time_between_windows_is_not_covered() {
    let folder = record(&chain(Cause::Window, &[1020..2020, 6020..7020]));
    expect(&folder, &Options::default(), "", Broken, "between windows (4 ms in 1 gap)");
    expect(&folder, &Options::default(), "no err", CannotTell, "between windows");
    expect(&folder, &allowing_gaps(), "no err", Holds, "in 2 ms from [0.001020000] to [0.007020000]");
    expect(&folder, &allowing_gaps(), "lat=250cycles", Holds, "250 cycles");
    expect(&folder, &Options::from(6020 + 1), "no err", Holds, "nothing lost");
    let report = Options::default().stats(folder.path());
    assert_eq!((report.events[0].per_second, report.states[0].values[0].share), (Some(10_000.0), 1.0));
    let row = r#""event":"tracefab:gap","fields":{"gap_reason":"between_windows","lost_until_ns":6020000}}"#;
    let lines = Options::default().export(folder.path(), Format::Jsonl);
    let (before, after) = lines.split_once(row).unwrap();
    assert!(before.contains("\"cycle\":2000,") && after.contains("\"cycle\":6020,"), "{lines}");
    let table = Options::default().export(folder.path(), Format::Csv);
    assert!(table.contains("gap_reason,") && table.contains(",\"between_windows\",,,,6020000\n"), "{table}");
}

#[test]
fn a_span_is_not_measured_into_the_time_of_another_domain() {
    let folder = record(&[Segment { cycles: [3020..4020, 0..9000], ..Segment::of(3020..4020) }]);
    expect(&folder, &Options::default(), "lat=250cycles", Holds, "in 1 ms from [0.003020000]");
    let report = Options::default().stats(folder.path());
    assert_eq!([0, 4].map(|index| report.events[index].per_second), [Some(10_000.0), Some(1000.0)]);
}

#[test]
fn deleted_files_are_missed_but_for_the_oldest() {
    let cases = [
        ("segment-000001", false, Holds),
        ("segment-000002", false, Broken),
        ("segment-000003", true, Broken),
        ("segment-000002/stream_1", false, Broken),
        ("segment-000003/stream_1", true, Broken),
    ];
    for ((victim, needs_record, judgement), is_old) in cases.into_iter().flat_map(|case| [(case, false), (case, true)])
    {
        let mut segments = chain(Cause::Rotation, &[0..3000, 3000..6000, 6000..10_000]);
        segments.iter_mut().for_each(|segment| segment.ending = segment.ending.filter(|_| !is_old));
        let folder = record(&segments);
        expect(&folder, &Options::default(), "", Holds, "nothing lost");
        let path = folder.path().join(victim);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        if !(is_old && needs_record) {
            let why = if judgement == Holds { "rotated away" } else { "a file or segment missing" };
            expect(&folder, &Options::default(), "", judgement, why);
        }
        if victim == "segment-000002" {
            let trapped = Options::default().stats(folder.path()).states[0].values[0].time.cycles;
            assert_eq!(trapped, Some(if is_old { 2000 } else { 5000 }));
        }
    }
}

#[test]
fn a_reset_or_an_unfinished_trace_may_hide_the_last_events() {
    for (ending, reason, end) in [(Ending::Reset, Reason::Reset, 4900), (Ending::Unfinished, Reason::Unfinished, 4899)]
    {
        let folder = record(&[Segment { ending: Some(ending), ..Segment::of(0..4900) }]);
        expect(&folder, &Options::default(), "", Broken, &reason.to_string());
        expect(&folder, &Options::default(), "no err", CannotTell, &reason.to_string());
        expect(&folder, &allowing_gaps(), "no err", Holds, &format!("to [0.00{end}000]"));
        expect(&folder, &Options { end: Some(4000), ..Options::default() }, "no err", Holds, "nothing lost");
        assert_eq!(Options::default().stats(folder.path()).not_covered[0].reason, reason);
    }
    let folder = record(&[Segment { cause: Cause::Reset, ..Segment::of(0..4900) }]);
    expect(&folder, &Options::default(), "no err", CannotTell, "dropped at a reset");
}

#[test]
fn after_a_loss_reports_make_everything_exact_again() {
    let losses = vec![Loss { stream: 0, cycles: 4021..6020, is_discard: true }];
    let folder = record(&[Segment { losses, ..Segment::of(ALL) }]);
    expect(&folder, &Options::default(), "no err", CannotTell, "events discarded (2 ms in 1 gap)");
    expect(&folder, &Options::default(), "count beat == 10", Holds, "found 10");
    let report = Options::default().stats(folder.path());
    let latency = span(&report, "lat").latency.as_ref().unwrap();
    assert_eq!((latency.min.cycles, latency.max.cycles, span(&report, "lat").cut), (Some(250), Some(250), 3));
    assert_eq!((report.states[0].unknown.cycles, report.total), (Some(2000), 2 * 74 + 3 + 10));
}

#[test]
fn an_absence_is_a_breach_only_where_it_is_covered() {
    let (late, never) = ("no err then not beat within 600us", "no err then not beat within 400us");
    let folder = record(&[Segment::of(ALL)]);
    expect(&folder, &Options::default(), late, Holds, "in 10 ms from");
    expect(&folder, &Options::default(), never, Broken, "[0.005000000] err");
    expect(&folder, &Options::from(5100), never, Broken, "[0.005000000] err");
    expect(&folder, &Options { end: Some(5300), ..Options::default() }, never, Holds, "found 0");
    let losses = vec![Loss { stream: 1, cycles: 5200..5700, is_discard: true }];
    let filtered = Segment { filtered: Some(Name::Beat), ..Segment::of(ALL) };
    for segment in [Segment { losses, ..Segment::of(ALL) }, filtered] {
        expect(&record(&[segment]), &Options::default(), late, CannotTell, "not covered");
    }
}

#[test]
fn a_span_can_end_on_a_flag_and_has_figures_for_each_key() {
    let folder = record(&[Segment::of(ALL)]);
    let options = Options { span: Some("burst=beat,rsp.k".parse().unwrap()), ..Options::default() };
    let report = options.stats(folder.path());
    let burst = span(&report, "burst");
    assert_eq!((burst.count, burst.unmatched_ends), (10, 71 - 10));
    let keys: Vec<_> = span(&report, "keyed").keys.iter().map(|it| (&*it.key, it.count)).collect();
    assert_eq!(keys, [("0", 23), ("1", 24), ("2", 24), ("3", 23)]);
}
