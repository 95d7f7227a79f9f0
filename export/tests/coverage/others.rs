//! Traces of other tracers, which record nothing of what they missed.

use std::fs;
use std::path::Path;

use tracefab_export::check::Judgement::{Broken, CannotTell, Holds};
use tracefab_export::{Order, Span};

use crate::asking::{Options, span};

/// One packet from second 0 to 9,001, with events at these microseconds: `names[0]` if `true`.
fn write(folder: &Path, names: [&str; 2], sequence: u64, events: &[(u64, bool)]) {
    let metadata = format!(
        "typealias integer {{ size = 64; }} := u64; trace {{ major = 1; minor = 8; byte_order = le; }};
        clock {{ name = c; freq = 1000000; }}; typealias integer {{ size = 64; map = clock.c.value; }} := time;
        stream {{ event.header := struct {{ time timestamp; u64 id; }}; packet.context := struct {{
            u64 packet_size; u64 content_size; time timestamp_begin; time timestamp_end; u64 packet_seq_num; }}; }};
        event {{ name = {}; id = 1; fields := struct {{ u64 thread; }}; }};
        event {{ name = {}; id = 0; fields := struct {{ u64 thread; }}; }};",
        names[0], names[1]
    );
    let bits = 64 * (5 + 3 * events.len() as u64);
    let events = events.iter().flat_map(|&(time, is_first)| [time, is_first.into(), 7]);
    let words = [bits, bits, 0, 9_001_000_000, sequence].into_iter().chain(events);
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("metadata"), metadata).unwrap();
    fs::write(folder.join("data"), Vec::from_iter(words.flat_map(u64::to_le_bytes))).unwrap();
}

fn with_span(text: &str, order: Option<Order>) -> Options {
    Options { span: Some(Span { order, ..text.parse().unwrap() }), ..Options::default() }
}

#[test]
fn the_time_is_that_of_the_events() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ["tick", "tock"], 0, &Vec::from_iter((0..100).map(|n| (9_000_000_000 + 10_000 * n, true))));
    let report = Options::default().stats(folder.path());
    assert!(
        report.to_string().starts_with("100 events in 990.001 ms (990001 cycles), 101 /s; nothing lost"),
        "{report}"
    );
    assert!(Options::default().check(folder.path(), &["no tock"]).passed());
    // Its packet shows that the tracer was still there to see an end.
    let verdict = with_span("wait=tick,tock", None).check(folder.path(), &["wait=995ms"]);
    assert_eq!(verdict.findings[1].judgement, Broken, "{verdict}");
}

#[test]
fn calls_nest_if_that_is_said_and_are_doubted_if_not() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ["funcEnter", "func_leave"], 0, &[(0, true), (100, true), (110, false), (1000, false)]);
    let options = |order| with_span("call=funcEnter,func_leave,thread", order);
    let cases = [
        (None, "call=950us", CannotTell, true),
        (None, "call=1000us", Holds, true),
        (None, "call=800us", Broken, true),
        (Some(Order::Nested), "call=950us", Broken, false),
        (Some(Order::Queued), "call=950us", Holds, false),
    ];
    for (order, limit, judgement, advises) in cases {
        let verdict = options(order).check(folder.path(), &[limit]);
        let advice = "--nested-span call=funcEnter,func_leave,thread";
        assert_eq!(
            (verdict.findings[1].judgement, verdict.to_string().contains(advice)),
            (judgement, advises),
            "{verdict}"
        );
        assert_eq!(options(order).stats(folder.path()).to_string().contains(advice), advises);
    }
    let report = options(Some(Order::Nested)).stats(folder.path());
    let latency = span(&report, "call").latency.as_ref().unwrap();
    assert_eq!((latency.min.cycles, latency.max.cycles), (Some(10), Some(1000)));
}

#[test]
fn a_trace_that_shows_it_began_late_has_only_bounds_unless_spans_nest() {
    let pairs = [(10, true), (20, false), (30, true), (40, false)];
    for (sequence, stray, exact) in [(0, None, 2), (5, None, 0), (0, Some((50, false)), 0)] {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), ["ask", "answer"], sequence, &Vec::from_iter(pairs.into_iter().chain(stray)));
        for (order, exact) in [(None, exact), (Some(Order::Nested), 2)] {
            let options = with_span("wait=ask,answer", order);
            let report = options.stats(folder.path());
            assert_eq!((span(&report, "wait").count, span(&report, "wait").bounded), (exact, 2 - exact), "{report}");
            assert_eq!(options.check(folder.path(), &["wait=10us"]).passed(), exact > 0);
        }
    }
}

#[test]
fn traces_are_one_run_only_if_their_events_differ() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a"), ["ask", "answer"], 0, &[(0, true), (100, false)]);
    write(&folder.path().join("b"), ["ask", "answer"], 0, &[(10, true), (20, false)]);
    write(&folder.path().join("c"), ["wake", "sleep"], 0, &[(7, true)]);
    let longest = |text| {
        let report = with_span(text, None).stats(folder.path());
        (report.runs, span(&report, "wait").latency.as_ref().unwrap().max.cycles)
    };
    assert_eq!([longest("wait=ask,answer"), longest("wait=ask,wake")], [(2, Some(100)), (2, Some(7))]);
    // LTTng keeps the programs of one session below `ust`.
    fs::create_dir(folder.path().join("ust")).unwrap();
    ["a", "b"].iter().for_each(|it| fs::rename(folder.path().join(it), folder.path().join("ust").join(it)).unwrap());
    assert_eq!(longest("wait=ask,answer"), (1, Some(90)));
}
