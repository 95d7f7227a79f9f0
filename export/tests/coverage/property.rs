//! Random runs, recorded with random filters, windows, late joins, losses and resets, with files deleted afterwards.

use std::fs;
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use tracefab_decoder::{Cause, Ending};
use tracefab_export::check::Judgement;

use crate::asking::{Options, reported_time, span};
use crate::device::{Name, Run, TRAP, Truth};
use crate::recording::{Loss, Segment};

const SPANS: [&str; 4] = ["lat", "keyed", "calls", "cross"];
const SOME_NAMES: [Name; 5] = [Name::Req, Name::Rsp, Name::Err, Name::Fsm, Name::Ack];
/// Cycle 0 of each run is at a multiple of this.
const RUN_SPACING: u64 = 2000;

struct World {
    runs: Vec<Run>,
    /// What was done to it, for a failure to show.
    story: String,
}

/// How often each kind of claim was made and held against the truth.
#[derive(Debug, Default)]
struct Claims {
    passed: u32,
    broken: u32,
    undecided: u32,
    exact: u32,
    exact_after_joining: u32,
    bounds: u32,
    states: u32,
    counts: u32,
}

impl World {
    fn record(rng: &mut Rng, folder: &Path) -> Self {
        let runs: Vec<_> = (0..1 + u16::from(rng.u8(..5) == 0)).map(|index| Run::random(rng, 1000 * index)).collect();
        let (is_old, mut segments) = (rng.u8(..4) == 0, Vec::new());
        for (index, run) in runs.iter().enumerate() {
            let mut own = Self::cut(rng, run, if index == 0 { Cause::Start } else { Cause::Reset });
            let last = if index + 1 < runs.len() {
                Ending::Reset
            } else if rng.u8(..10) == 0 {
                Ending::Unfinished
            } else {
                Ending::Finished
            };
            own.last_mut().unwrap().ending = Some(last);
            for segment in &mut own {
                (segment.run, segment.origin) = (index as u64 + 1, index as u64 * RUN_SPACING);
                // Release 0.1.0 left settings unrecorded only if it had not changed them.
                (segment.ending, segment.knows_settings) =
                    (segment.ending.filter(|_| !is_old), segment.knows_settings || is_old);
            }
            segments.extend(own);
        }
        segments.iter().zip(1..).for_each(|(it, number)| it.write(folder, number, &runs[it.run as usize - 1]));
        let victim = folder.join(format!("segment-{:06}", rng.usize(1..=segments.len())));
        let (file, harm) = (victim.join(format!("stream_{}", rng.u8(..2))), rng.u8(..14));
        match harm {
            0 if segments.len() > 1 => fs::remove_dir_all(&victim).unwrap(),
            1 => fs::remove_file(&file).unwrap(),
            2 => fs::write(&file, &fs::read(&file).unwrap()[..rng.usize(..56)]).unwrap(),
            _ => {}
        }
        Self { runs, story: format!("{segments:#?}, then harm {harm} to {file:?}") }
    }

    /// The segments of one run.
    fn cut(rng: &mut Rng, run: &Run, mut cause: Cause) -> Vec<Segment> {
        let (count, mut segments) = (rng.u64(1..4), Vec::<Segment>::new());
        for index in 0..count {
            let (first, last) = (run.cycles * index / count, run.cycles * (index + 1) / count);
            let joins_late = cause != Cause::Rotation && (index > 0 || rng.bool());
            let mut segment = Segment { cause, ending: Some(Ending::Continued), ..Segment::of(first..last) };
            segment.asks = Vec::from_iter((0..rng.u8(..3)).map(|_| rng.u64(first..last)));
            for (stream, cycles) in segment.cycles.iter_mut().enumerate() {
                cycles.start = match segments.last() {
                    Some(earlier) if cause == Cause::Rotation => earlier.cycles[stream].end,
                    _ => first + if joins_late { rng.u64(1..60) } else { 0 },
                };
                cycles.end -= rng.u64(..3) * rng.u64(..20);
            }
            if let Some(earlier) = segments.last().filter(|_| cause == Cause::Rotation) {
                (segment.disabled, segment.filtered, segment.knows_settings) =
                    (earlier.disabled, earlier.filtered, earlier.knows_settings);
            } else if joins_late {
                [segment.disabled, segment.filtered] =
                    [(); 2].map(|()| rng.choice(SOME_NAMES).filter(|_| rng.u8(..6) == 0));
                segment.knows_settings = rng.u8(..12) > 0;
            }
            while rng.u8(..7) == 0 {
                let start = rng.u64(first..last);
                segment.losses.push(Loss {
                    stream: rng.usize(..2),
                    cycles: start..start + rng.u64(1..80),
                    is_discard: rng.bool(),
                });
            }
            segments.push(segment);
            cause = rng
                .choice([Cause::Rotation, Cause::Rotation, Cause::Rotation, Cause::Window, Cause::Settings])
                .unwrap();
        }
        segments
    }

    fn placed(&self) -> impl Iterator<Item = (u64, &Run)> {
        (0..).step_by(RUN_SPACING as usize).zip(&self.runs)
    }

    fn count(&self, name: Name, time: &Range<u64>) -> usize {
        let times =
            self.placed().flat_map(|(origin, run)| run.events.iter().map(move |it| (it.name, origin + it.cycle)));
        times.filter(|(own, when)| *own == name && time.contains(when)).count()
    }

    fn time_in(&self, state: u16, time: &Range<u64>) -> u64 {
        let stays = self.placed().flat_map(|(origin, run)| {
            let changes: Vec<_> = run.events.iter().filter(|event| event.name == Name::Fsm).collect();
            let ends = changes.iter().skip(1).map(|event| event.cycle).chain([run.cycles]);
            Vec::from_iter(changes.iter().zip(ends).map(|(event, end)| (event.k, origin + event.cycle, origin + end)))
        });
        stays
            .filter(|stay| stay.0 == state)
            .map(|(_, begin, end)| end.min(time.end).saturating_sub(begin.max(time.start)))
            .sum()
    }

    fn spans(&self, name: &str) -> Vec<Truth> {
        let place = |origin: u64| move |it: Truth| Truth { begin: origin + it.begin, end: origin + it.end, ..it };
        self.placed().flat_map(|(origin, run)| run.spans(name).into_iter().map(place(origin))).collect()
    }

    fn hold_checks(&self, rng: &mut Rng, folder: &Path, options: &Options, claims: &mut Claims) {
        let (limit, most) = (rng.u64(20..400), rng.usize(..8));
        let texts = ["no err".into(), "no fsm.k == 2".into(), format!("count beat <= {most}")].into_iter();
        let texts: Vec<String> = texts.chain(SPANS.map(|name| format!("{name}={limit}cycles"))).collect();
        let verdict = options.check(folder, &Vec::from_iter(texts.iter().map(String::as_str)));
        let window = options.begin.unwrap_or(0)..options.end.map_or(u64::MAX, |end| end + 1);
        for (index, finding) in verdict.findings[1..].iter().enumerate() {
            let holds = finding.judgement == Judgement::Holds;
            let time = if holds { reported_time(finding) } else { window.clone() };
            let is_too_long = |it: &Truth| match holds {
                true => time.contains(&it.begin) && it.end.min(time.end) - it.begin > limit,
                false => it.end >= time.start && it.begin < time.end && it.end - it.begin > limit,
            };
            let is_breached = match index {
                0 => self.count(Name::Err, &time) > 0,
                1 => self.time_in(TRAP, &time) > 0,
                2 => self.count(Name::Beat, &time) > most,
                _ => self.spans(SPANS[index - 3]).iter().any(is_too_long),
            };
            let (tally, is_right) = match finding.judgement {
                Judgement::Holds => (&mut claims.passed, !is_breached),
                Judgement::Broken => (&mut claims.broken, is_breached),
                Judgement::CannotTell => (&mut claims.undecided, true),
            };
            assert!(is_right, "{}\n{options:?}\n{verdict}\nis wrong about {}", self.story, texts[index]);
            *tally += 1;
        }
    }

    fn hold_stats(&self, folder: &Path, options: &Options, claims: &mut Claims) {
        let report = options.stats(folder);
        let context = || format!("{}\n{options:?}\n{report}", self.story);
        let begin = report.begin_ns.unwrap_or(0) as u64 / 1000;
        let time = begin..begin + report.rate.as_ref().and_then(|rate| rate.whole.cycles).unwrap_or(0);
        for (name, event) in SOME_NAMES.into_iter().zip([0, 1, 2, 3, 5].map(|index| &report.events[index])) {
            if !time.is_empty() && event.covered.unwrap().cycles == Some(time.end - time.start) {
                assert_eq!(event.count as usize, self.count(name, &time), "{}\n{name:?}", context());
                claims.counts += 1;
            }
        }
        let state = &report.states[0];
        let is_all_known = state.covered.cycles == Some(time.end - time.start);
        for value in &state.values {
            let (claimed, truth) = (value.time.cycles.unwrap(), self.time_in(value.name.parse().unwrap(), &time));
            assert!(claimed == truth || claimed < truth && !is_all_known, "{}\n{} for {truth}", context(), value.name);
            claims.states += u32::from(is_all_known);
        }
        assert!(state.values.iter().map(|value| value.share).sum::<f64>() < 1.000001, "{}", context());
    }

    /// Selects one request, so that each figure is that of one span.
    fn hold_latency(&self, folder: &Path, n: u16, options: &Options, claims: &mut Claims) {
        let options = Options { condition: Some(format!("req.n == {n}")), ..options.clone() };
        let report = options.stats(folder);
        for name in SPANS {
            let (claimed, truth) = (span(&report, name), self.spans(name).into_iter().find(|it| it.n == n).unwrap());
            let context = || format!("{}\n{options:?}\n{report}\nis wrong about {name}: {truth:?}", self.story);
            if let Some(latency) = &claimed.latency {
                assert_eq!((claimed.count, latency.max.cycles), (1, Some(truth.end - truth.begin)), "{}", context());
                claims.exact += 1;
                claims.exact_after_joining += u32::from(name != "calls" && claimed.unmatched_ends > 0);
            }
            if let Some(bound) = &claimed.at_least {
                assert!(bound.max.cycles <= Some(truth.end - truth.begin), "{}", context());
                claims.bounds += 1;
            }
        }
    }
}

/// `SEEDS` asks for more than the usual 150.
#[test]
fn what_passes_is_true_and_what_is_exact_is_the_truth() {
    let mut claims = Claims::default();
    for seed in 0..std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap()) {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut world = World::record(rng, folder.path());
        world.story += &format!(", seed {seed}");
        let last = (world.runs.len() as u64 - 1) * RUN_SPACING + world.runs[world.runs.len() - 1].cycles;
        let begin = rng.u64(..last);
        let window = Options { end: Some(begin + rng.u64(..400)).filter(|_| rng.bool()), ..Options::from(begin) };
        for options in [Options::default(), window] {
            world.hold_checks(rng, folder.path(), &options, &mut claims);
            world.hold_stats(folder.path(), &options, &mut claims);
            for _ in 0..2 {
                world.hold_latency(folder.path(), rng.choice(world.spans("lat")).unwrap().n, &options, &mut claims);
            }
        }
    }
    // Claiming nothing would be right too.
    let Claims { passed, broken, undecided, exact, exact_after_joining, bounds, states, counts } = claims;
    assert!([passed, broken, undecided, exact, bounds, states, counts].iter().all(|&it| it >= 50), "{claims:?}");
    assert!(exact_after_joining >= 10, "{claims:?}");
    println!("{claims:?}");
}

#[test]
fn a_whole_recording_settles_everything() {
    for seed in 0..30 {
        let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let world = World { runs: vec![Run::random(rng, 0)], story: format!("seed {seed}") };
        let (run, cut) = (&world.runs[0], rng.u64(1..600));
        let endings = if seed % 2 == 0 { [Some(Ending::Continued), Some(Ending::Finished)] } else { [None; 2] };
        Segment { ending: endings[0], ..Segment::of(0..cut) }.write(folder.path(), 1, run);
        Segment { cause: Cause::Rotation, ending: endings[1], ..Segment::of(cut..run.cycles) }.write(
            folder.path(),
            2,
            run,
        );
        let mut claims = Claims::default();
        world.hold_checks(rng, folder.path(), &Options::default(), &mut claims);
        world.hold_stats(folder.path(), &Options::default(), &mut claims);
        let report = Options::default().stats(folder.path());
        assert_eq!(
            (claims.undecided, report.total, report.not_covered.len()),
            (0, run.events.len() as u64, 0),
            "seed {seed}"
        );
        for name in SPANS {
            let ended = world.spans(name).iter().filter(|it| it.end < run.cycles).count();
            assert_eq!((span(&report, name).count, span(&report, name).bounded), (ended as u64, 0), "{name}\n{report}");
        }
    }
}
