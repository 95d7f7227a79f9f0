//! A copy of a trace claims no more than its selection took, and no less.

use std::fs;

use tracefab_decoder::{Cause, Ending};
use tracefab_export::check::Judgement::{Broken, CannotTell, Holds};
use tracefab_export::{Format, Reason};

use crate::asking::Options;
use crate::cases::{chain, expect, record};
use crate::recording::{Loss, Segment};

fn reasons(folder: &tempfile::TempDir, options: &Options) -> Vec<(Reason, u64)> {
    options.stats(folder.path()).not_covered.iter().map(|gap| (gap.reason, gap.count)).collect()
}

#[test]
fn what_the_selection_left_out_cannot_be_vouched_for() {
    for knows_settings in [true, false] {
        let folder = record(&[Segment { knows_settings, ..Segment::of(0..10_000) }]);
        let copy = Options::only("req or rsp.k == 1").copy(folder.path());
        let lenient = Options { allows_gaps: true, ..Options::default() };
        expect(&copy, &lenient, "no err", CannotTell, "left out of this copy: err");
        expect(&copy, &lenient, "no rsp.k == 2", CannotTell, "partly left out of this copy: rsp");
        expect(&copy, &lenient, "no rsp.k == 1", Broken, "rsp: { k = 1");
        expect(&copy, &lenient, "no req.k == 9", Holds, "found 0");
        // A copy of a copy remembers.
        expect(&Options::default().copy(copy.path()), &lenient, "no err", CannotTell, "left out");
    }
}

#[test]
fn a_window_of_a_recording_is_a_recording_of_its_own() {
    for cause in [Cause::Rotation, Cause::Window] {
        let gap = if cause == Cause::Window { 500 } else { 0 };
        let folder = record(&chain(cause, &[0..2000, 2000 + gap..4000, 4000 + gap..6000, 6000 + gap..8000]));
        let window = Options { end: Some(5000), ..Options::from(3000) };
        let (copy, whole) = (window.copy(folder.path()), Options::default());
        assert_eq!(fs::read_dir(copy.path()).unwrap().count(), 2);
        let between = if cause == Cause::Window { vec![(Reason::BetweenWindows, 1)] } else { Vec::new() };
        assert_eq!(
            reasons(&copy, &whole).iter().map(|gap| gap.0).collect::<Vec<_>>(),
            Vec::from_iter(between.iter().map(|gap| gap.0))
        );
        let (original, copied) = (window.stats(folder.path()), whole.stats(copy.path()));
        assert_eq!((copied.total, copied.begin_ns), (original.total, original.begin_ns));
        assert!(copied.duration.unwrap().cycles.unwrap().abs_diff(2000) <= 1, "{copied}");
        // The copy does not know which requests were open when it began.
        expect(&copy, &Options { end: Some(3900), ..whole }, "lat=100cycles", CannotTell, "");
    }
}

#[test]
fn a_whole_copy_has_the_same_events_and_gaps() {
    let losses = vec![
        Loss { stream: 0, cycles: 1000..1450, is_discard: true },
        Loss { stream: 0, cycles: 3000..3400, is_discard: false },
    ];
    let endings = [Some(Ending::Finished), Some(Ending::Unfinished), Some(Ending::Reset), None];
    for ending in endings {
        let folder = record(&[Segment { losses: losses.clone(), ending, ..Segment::of(0..5000) }]);
        let (copy, all) = (Options::default().copy(folder.path()), Options::default());
        assert_eq!(reasons(&copy, &all), reasons(&folder, &all), "{ending:?}");
        let events = |folder: &tempfile::TempDir| {
            let lines = all.export(folder.path(), Format::Jsonl);
            Vec::from_iter(lines.lines().filter(|line| !line.contains("tracefab:loss")).map(str::to_owned))
        };
        assert_eq!(events(&copy), events(&folder));
        let [copied, original] = [&copy, &folder].map(|folder| all.stats(folder.path()));
        assert_eq!((copied.losses, copied.duration), (original.losses, original.duration));
    }
}

#[test]
fn a_missing_file_is_missed_in_the_copy_too() {
    let folder = record(&[Segment::of(0..5000)]);
    fs::remove_file(folder.path().join("segment-000001/stream_1")).unwrap();
    assert_eq!(reasons(&Options::default().copy(folder.path()), &Options::default()), [(Reason::MissingFile, 1)]);
}
