//! When a trace would have shown each event, and why not elsewhere. Statistics, checks and exports ask nothing else.
//!
//! A *run* is the life of a device from one reset to the next, as far as one recording has it. Runs share no state and
//! no span. A *track* is one stream of a run, through all of the run's segments. It stands for the time from its begin
//! to its end, but for its *gaps*. The [survey] finds the gaps that the metadata tells of, and a reader adds the losses
//! that it meets. [`Coverage::of`] then gives the answer for any set of events.

mod answer;
mod breaks;
mod intervals;
mod reason;
mod rows;
mod survey;

use std::sync::Arc;

use tracefab_decoder::Timestamp;

pub use answer::{Covered, Known, NotCovered, not_covered};
pub use breaks::{Break, Breaks, Effect, Merge};
use intervals::Intervals;
pub use reason::Reason;

use crate::Catalog;
use crate::catalog::Placement;

/// Past this many runs, a clock that steps back starts no more of them.
const MOST_RUNS: usize = 1 << 12;

/// Kinds of event, ascending.
pub type Kinds = Arc<[usize]>;

#[derive(Clone)]
pub struct Coverage<'c> {
    catalog: &'c Catalog<'c>,
    pub runs: Vec<Run>,
    pub tracks: Vec<Track>,
    track_of_stream: Vec<usize>,
    /// The gaps that the metadata tells of, by their begin, including those outside the window.
    pub surveyed: Vec<Gap>,
    /// The ticks that `--begin` and `--end` leave.
    pub window: (u64, u64),
}

#[derive(Clone)]
pub struct Run {
    /// Its first segment.
    pub segment: usize,
    /// A tracefab core's packets say when it was listening. Another tracer's trace covers the time of its events.
    pub is_from_core: bool,
    pub tracks: Vec<usize>,
    /// Runs that have the same states at the same time are drawn in different rows.
    pub row: usize,
    clock: Placement,
    /// The run that follows a step back of its clock.
    next: Option<usize>,
}

#[derive(Clone)]
pub struct Track {
    pub run: usize,
    /// Its first stream, if it has a file.
    pub stream: Option<usize>,
    pub kinds: Kinds,
    /// Its first tick and the one after its last, if anything is known of it.
    pub time: Option<(u64, u64)>,
    /// Before this tick it may lack events without saying so. It is 0 if the track has all since the device started.
    pub whole_from: u64,
    /// Until this tick, a state that holds and a span that is open are known to last.
    pub listens_until: u64,
    gaps: Vec<Gaps>,
}

/// Time in which a track would not have shown events. One of no length stands for a length that is not known.
#[derive(Clone, Debug)]
pub struct Gap {
    pub track: usize,
    pub reason: Reason,
    pub begin: u64,
    pub end: u64,
    /// `None` is all that the track carries.
    pub kinds: Option<Kinds>,
}

/// A track's gaps of one reason and for the same events.
#[derive(Clone)]
struct Gaps {
    reason: Reason,
    kinds: Option<Kinds>,
    intervals: Intervals,
}

impl Gap {
    /// The name of the event that stands for a surveyed gap in an export.
    pub const NAME: &str = "tracefab:gap";
}

impl Gaps {
    fn hide_any(&self, kinds: &[usize]) -> bool {
        self.kinds.as_ref().is_none_or(|own| has_any(own, kinds))
    }
}

fn has_any(ascending: &[usize], kinds: &[usize]) -> bool {
    kinds.iter().any(|kind| ascending.binary_search(kind).is_ok())
}

impl Track {
    pub fn carries_any(&self, kinds: &[usize]) -> bool {
        has_any(&self.kinds, kinds)
    }
}

impl Coverage<'_> {
    #[inline]
    pub fn track_of(&self, stream: usize) -> usize {
        self.track_of_stream[stream]
    }

    /// The first tick that anything covers.
    pub fn begin(&self) -> u64 {
        let begins = self.tracks.iter().filter_map(|track| Some(track.time?.0));
        begins.min().unwrap_or(0).max(self.window.0)
    }

    /// The tick after the last that anything is known to cover so far.
    pub fn end(&self) -> u64 {
        self.tracks.iter().filter_map(|track| Some(track.time?.1)).fold(self.begin(), u64::max)
    }

    /// The surveyed gaps inside the window in which a track lost events of every kind.
    pub fn surveyed_losses(&self) -> impl Iterator<Item = Gap> {
        self.surveyed.iter().filter(|gap| gap.reason.is_loss()).filter_map(|gap| self.clip(gap))
    }

    /// When a gap begins, and when it ends if that is known.
    pub fn times_of(&self, gap: &Gap) -> (Timestamp, Option<Timestamp>) {
        let at = |tick| self.catalog.time.timestamp(self.runs[self.tracks[gap.track].run].clock, tick);
        (at(gap.begin), (gap.end > gap.begin).then(|| at(gap.end)))
    }

    /// Takes the settings that were not recorded to be those after reset.
    pub fn assume_default_settings(&mut self) {
        self.surveyed.retain(|gap| gap.reason != Reason::UnknownSettings);
        self.tracks.iter_mut().for_each(|track| track.gaps.retain(|gaps| gaps.reason != Reason::UnknownSettings));
    }

    /// Whether the core of `run` has a filter for events of `kind`.
    pub fn can_filter(&self, run: usize, kind: usize) -> bool {
        let metadata = &self.catalog.trace.segments()[self.runs[run].segment].metadata;
        let settings = metadata.env_string("tracefab_settings").unwrap_or_default().split(' ');
        let mut filtered = settings.filter_map(|setting| setting.strip_prefix("filter.")?.split(':').next());
        filtered.any(|event| event == self.catalog.kinds[kind].subject())
    }

    fn clip(&self, gap: &Gap) -> Option<Gap> {
        let (first, last) = self.window;
        let is_inside = gap.end >= first && gap.begin <= last;
        is_inside.then(|| Gap { begin: gap.begin.max(first), end: gap.end.min(last), ..gap.clone() })
    }

    pub fn add(&mut self, gap: &Gap) {
        let Some(Gap { track, reason, begin, end, kinds }) = self.clip(gap) else { return };
        let all = &mut self.tracks[track].gaps;
        let index = all.iter().position(|gaps| gaps.reason == reason && gaps.kinds == kinds).unwrap_or_else(|| {
            all.push(Gaps { reason, kinds, intervals: Intervals::default() });
            all.len() - 1
        });
        all[index].intervals.add(begin, end);
    }

    /// Notes that `track` has reached the tick before `end`.
    pub fn extend(&mut self, track: usize, end: u64) {
        // Without a clock, time counts events.
        let time = self.tracks[track].time.or((!self.catalog.time.is_timed).then_some((0, 0)));
        self.tracks[track].time = time.map(|(first, last)| (first, last.max(end)));
    }

    /// Notes that the clock of `stream` went from the tick before `end` back to `begin`. If that starts a run, this
    /// gives the stream's new track. Among several streams of another tracer it only shows events out of order.
    pub fn step_back(&mut self, stream: usize, end: u64, begin: u64) -> Option<usize> {
        let (old, count) = (self.track_of(stream), self.runs.len());
        let earlier = self.tracks[old].clone();
        let (first, last) = earlier.time?;
        let run = &mut self.runs[earlier.run];
        if !run.is_from_core && run.tracks.len() > 1 || count >= MOST_RUNS {
            self.tracks[old].time = Some((first.min(begin), last));
            return None;
        }
        let next = *run.next.get_or_insert(count);
        let run = Run { tracks: Vec::new(), next: None, ..run.clone() };
        let (is_from_core, is_from_reset) = (run.is_from_core, run.is_from_core && begin == run.clock.zero);
        if next == count {
            self.runs.push(run);
        }
        // What the survey took for the end of the track is that of the stream's last run.
        let inside = end.min(self.window.1);
        (self.tracks[old].time, self.tracks[old].listens_until) = (Some((first, inside)), inside);
        let time = Some((begin, if is_from_core { last } else { begin }));
        let whole_from = if is_from_reset { 0 } else { begin.max(1) };
        let new = self.tracks.len();
        self.tracks.push(Track { run: next, time, whole_from, gaps: Vec::new(), ..earlier });
        self.runs[next].tracks.push(new);
        self.track_of_stream[stream] = new;
        if is_from_core {
            self.add(&Gap { track: old, reason: Reason::Reset, begin: end, end, kinds: None });
        }
        Some(new)
    }

    /// Notes that the whole trace has been read. Another tracer's streams all listened as long as any had events.
    pub fn finish(&mut self) {
        for run in self.runs.iter().filter(|run| !run.is_from_core) {
            let tracks = || run.tracks.iter().map(|&track| &self.tracks[track]);
            let time = tracks().filter_map(|track| track.time).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            let listens_until = tracks().map(|track| track.listens_until).max().unwrap_or(0);
            for &track in &run.tracks {
                (self.tracks[track].time, self.tracks[track].listens_until) = (time, listens_until);
            }
        }
    }
}
