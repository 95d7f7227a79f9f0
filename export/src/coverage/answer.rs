//! The questions that a [`Coverage`] answers once the trace has been read.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use tracefab_decoder::Timestamp;

use super::intervals::{Interval, Intervals, length};
use super::{Coverage, Gaps, Kinds, Reason, Run, Track};
use crate::catalog::{Catalog, Duration};
use crate::loss::{Losses, counted};

/// Events that are named in a message.
const NAMED: usize = 8;

/// The time for which a trace answers about some events, in ticks.
#[derive(Clone, Debug, Default)]
pub struct Covered {
    /// The runs that have any of it.
    pub runs: usize,
    /// From the first moment at which a run shows any of the events to the last, summed over the runs.
    pub duration: u64,
    /// The part of that in which every one would have been shown.
    pub ticks: u64,
    /// The part in which any could have been shown. A rate is a count over this.
    pub exposure: u64,
    /// Where [`ticks`](Self::ticks) begin and end.
    pub ends: Option<(Timestamp, Timestamp)>,
    /// What is not covered between those ends, or at them.
    pub gaps: Vec<NotCovered>,
}

/// The gaps of one reason.
#[derive(Clone, Debug, Serialize)]
pub struct NotCovered {
    /// Why the trace would not have shown the events.
    pub reason: Reason,
    /// Which events; none if it is all those of a stream.
    pub events: Vec<String>,
    /// How many gaps there are.
    pub count: u64,
    /// How long they are in all. That before a trace's beginning or after its end is not known, and counts as 0.
    pub time: Duration,
    /// When the first begins, from the clocks' origin.
    pub first_ns: i64,
}

/// When a state had a known value, or spans were paired exactly.
#[derive(Clone, Debug)]
pub struct Known {
    /// Why not at other times.
    reason: Reason,
    /// The events that it rests on.
    kinds: Kinds,
    /// For each run, its first tick, the one after its last, and the gaps between.
    runs: BTreeMap<usize, (u64, u64, Intervals)>,
    pub ticks: u64,
}

impl Known {
    pub fn new(reason: Reason, kinds: Kinds) -> Self {
        Self { reason, kinds, runs: BTreeMap::new(), ticks: 0 }
    }

    pub fn add(&mut self, run: usize, begin: u64, end: u64) {
        if begin < end {
            let (_, last, gaps) = self.runs.entry(run).or_insert((begin, begin, Intervals::default()));
            if *last < begin {
                gaps.add(*last, begin);
            }
            *last = end.max(*last);
            self.ticks = self.ticks.saturating_add(end - begin);
        }
    }

    pub fn retract(&mut self, run: usize) {
        self.runs.remove(&run);
    }
}

/// What one run adds to a [`Covered`].
struct Share {
    outer: (u64, u64),
    inner: (u64, u64),
    gaps: Vec<Gaps>,
    /// Whether no event can be in a gap that is not partial.
    are_gaps_empty: bool,
}

impl Coverage<'_> {
    /// The time in which every event of `kinds` would have been shown, and all of `known` were known. In each run it
    /// begins when the last of them does, so that a recording which joined late is a whole record of its own time.
    pub fn of(&self, kinds: &[usize], known: &[&Known]) -> Covered {
        self.of_lasting(kinds, known, 0)
    }

    /// The part of that in which something that takes `ticks` would have been seen to end, since all of it was shown.
    pub fn of_lasting(&self, kinds: &[usize], known: &[&Known], ticks: u64) -> Covered {
        self.sum(self.runs.iter().enumerate().filter_map(|(index, run)| {
            let tracks: Vec<_> = self.tracks_of(run).filter(|track| track.carries_any(kinds)).collect();
            let gaps = tracks.iter().flat_map(|track| &track.gaps).filter(|gaps| gaps.hide_any(kinds));
            let narrowed = |gaps: &Gaps| Gaps {
                kinds: gaps.kinds.as_ref().map(|all| all.iter().copied().filter(|it| kinds.contains(it)).collect()),
                ..gaps.clone()
            };
            let mut share = self.share(run, &tracks, gaps.map(narrowed).collect())?;
            if let Some(silent) = tracks.iter().find(|track| track.time.is_none()) {
                let unseen = kinds.iter().copied().filter(|&kind| silent.carries_any(&[kind]));
                share.hide(Reason::NoPackets, Some(unseen.collect()), share.outer);
            }
            let is_carried = |known: &&&Known| tracks.iter().any(|track| track.carries_any(&known.kinds));
            known.iter().filter(is_carried).for_each(|known| share.require(known, index));
            if ticks > 0 {
                let joined = tracks.iter().map(|track| track.whole_from).filter(|from| *from > 0).max();
                share.inner.0 = share.inner.0.max(joined.map_or(0, |from| from.saturating_add(ticks)));
                share.gaps.iter_mut().for_each(|gaps| gaps.intervals.prolong(ticks));
            }
            Some((run, share))
        }))
    }

    /// The time of all streams that have any. Gaps for only some events are listed, but take nothing from it.
    pub fn whole(&self) -> Covered {
        let shares = |keep: fn(&Gaps) -> bool| {
            self.runs.iter().filter_map(move |run| {
                let tracks: Vec<_> = self.tracks_of(run).collect();
                let gaps = tracks.iter().flat_map(|track| &track.gaps).filter(|gaps| keep(gaps)).cloned().collect();
                Some((run, self.share(run, &tracks, gaps)?))
            })
        };
        Covered { gaps: self.sum(shares(|_| true)).gaps, ..self.sum(shares(|gaps| gaps.kinds.is_none())) }
    }

    /// For the ticks from `begin` up to `end`: how many of them some run has, and whether a loss touches them.
    pub fn between(&self, begin: u64, end: u64) -> (u64, bool) {
        let (mut ticks, mut is_lossy) = (0u64, false);
        for run in &self.runs {
            let Some((first, last)) = self.time_of(self.tracks_of(run)) else { continue };
            let losses = || self.tracks_of(run).flat_map(|track| &track.gaps).filter(|gaps| gaps.reason.is_loss());
            is_lossy |= losses().flat_map(|gaps| gaps.intervals.iter()).any(|gap| gap.begin < end && gap.end >= begin);
            let (begin, end) = (begin.max(first), end.min(last));
            // Where only one of several streams has a gap, the others still have events.
            let lost = self.tracks_of(run).map(|track| {
                let empty = track.gaps.iter().filter(|gaps| gaps.reason.is_loss() && run.is_from_core);
                length(empty.flat_map(|gaps| gaps.intervals.iter()), begin, end)
            });
            ticks = ticks.saturating_add(end.saturating_sub(begin) - lost.min().unwrap_or(0));
        }
        (ticks.min(end - begin), is_lossy)
    }

    /// A key that is equal for kinds of which [`of`](Self::of) says the same, unless it names the event.
    pub fn likeness(&self, kind: usize) -> Option<Vec<usize>> {
        let tracks = self.tracks.iter().enumerate().filter(|(_, track)| track.carries_any(&[kind]));
        let is_singled_out = |gaps: &Gaps| gaps.kinds.is_some() && gaps.hide_any(&[kind]);
        tracks.map(|(index, track)| (!track.gaps.iter().any(is_singled_out)).then_some(index)).collect()
    }

    fn tracks_of<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Track> + Clone {
        run.tracks.iter().map(|&track| &self.tracks[track])
    }

    /// From the first of `tracks` to the last, inside the window.
    pub(super) fn time_of<'a>(&self, tracks: impl Iterator<Item = &'a Track>) -> Option<(u64, u64)> {
        let (begin, end) = tracks.filter_map(|track| track.time).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some((begin.max(self.window.0), end))
    }

    fn share(&self, run: &Run, tracks: &[&Track], gaps: Vec<Gaps>) -> Option<Share> {
        let outer = self.time_of(tracks.iter().copied()).or_else(|| self.time_of(self.tracks_of(run)));
        let outer = outer.filter(|(begin, end)| begin < end);
        if tracks.is_empty() || outer.is_none() && gaps.is_empty() {
            return None;
        }
        let outer = outer.unwrap_or_default();
        let times = tracks.iter().filter_map(|track| track.time.map(|(begin, end)| (begin.max(track.whole_from), end)));
        let inner = times.fold(outer, |a, b| (a.0.max(b.0), a.1.min(b.1)));
        // Other tracers report a loss as of a whole packet, which has events too.
        Some(Share { outer, inner, gaps, are_gaps_empty: tracks.len() == 1 && run.is_from_core })
    }

    fn sum<'a>(&self, shares: impl Iterator<Item = (&'a Run, Share)>) -> Covered {
        let time = &self.catalog.time;
        let mut covered = Covered::default();
        let mut reasons: BTreeMap<(Reason, Option<Kinds>), (u64, u64, u64)> = BTreeMap::new();
        for (run, Share { outer, inner, mut gaps, are_gaps_empty }) in shares {
            let all = |keep: &dyn Fn(&Gaps) -> bool| -> Vec<Interval> {
                gaps.iter().filter(|gaps| keep(gaps)).flat_map(|gaps| gaps.intervals.iter()).collect()
            };
            let empty = all(&|gaps| are_gaps_empty && !gaps.reason.is_partial());
            let ticks = inner.1.saturating_sub(inner.0) - length(all(&|_| true).into_iter(), inner.0, inner.1);
            let duration = outer.1 - outer.0;
            covered.runs += usize::from(duration > 0);
            covered.duration = covered.duration.saturating_add(duration);
            covered.exposure = covered.exposure.saturating_add(duration - length(empty.into_iter(), outer.0, outer.1));
            covered.ticks = covered.ticks.saturating_add(ticks);
            if ticks > 0 {
                let [begin, end] = [inner.0, inner.1].map(|tick| time.timestamp(run.clock, tick));
                let (first, last) = covered.ends.get_or_insert((begin, end));
                *first = std::cmp::min_by_key(*first, begin, |it| it.nanoseconds);
                *last = std::cmp::max_by_key(*last, end, |it| it.nanoseconds);
            }
            gaps.sort_by(|a, b| (a.reason, &a.kinds).cmp(&(b.reason, &b.kinds)));
            for alike in gaps.chunk_by(|a, b| (a.reason, &a.kinds) == (b.reason, &b.kinds)) {
                let (reason, intervals) = (alike[0].reason, alike.iter().flat_map(|gaps| gaps.intervals.iter()));
                let (count, ticks, first) = reasons.entry((reason, alike[0].kinds.clone())).or_insert((0, 0, u64::MAX));
                let counts = alike.iter().map(|gaps| gaps.intervals.count);
                // All streams pause together, but each has its own losses.
                *count += if reason.is_noticed() { counts.sum() } else { counts.max().unwrap_or(0) };
                *ticks = ticks.saturating_add(length(intervals.clone(), outer.0, outer.1));
                *first = intervals.map(|interval| interval.begin).fold(*first, u64::min);
            }
        }
        for ((reason, kinds), (count, ticks, first)) in reasons {
            let names = kinds.iter().flat_map(|kinds| &**kinds).map(|&kind| &self.catalog.kinds[kind]);
            let events = names.filter(|kind| !kind.is_bookkeeping).map(|kind| kind.name.clone()).collect();
            let (time, first_ns) = (time.duration(ticks), time.nanoseconds(first));
            covered.gaps.push(NotCovered { reason, events, count, time, first_ns });
        }
        covered
    }
}

/// What a trace would not have shown, as far as that is known without reading its events.
pub fn not_covered(catalog: &Catalog) -> Vec<NotCovered> {
    Coverage::survey(catalog).whole().gaps
}

impl Share {
    fn hide(&mut self, reason: Reason, kinds: Option<Kinds>, (begin, end): (u64, u64)) {
        let mut intervals = Intervals::default();
        intervals.add(begin, end);
        self.gaps.push(Gaps { reason, kinds, intervals });
    }

    fn require(&mut self, known: &Known, run: usize) {
        let (reason, kinds) = (known.reason, Some(known.kinds.clone()));
        let is_explained = |gaps: &Gaps| gaps.kinds.is_some() && gaps.hide_any(&known.kinds);
        match known.runs.get(&run).filter(|(first, ..)| *first < self.inner.1) {
            Some((first, last, gaps)) => {
                self.inner.0 = self.inner.0.max(*first);
                let mut intervals = gaps.clone();
                if *last < self.inner.1 {
                    intervals.add(*last, self.inner.1);
                }
                self.gaps.extend((intervals.count > 0).then_some(Gaps { reason, kinds, intervals }));
            }
            None if self.inner.0 >= self.inner.1 || self.gaps.iter().any(is_explained) => self.inner.1 = self.inner.0,
            None => self.hide(reason, kinds, self.inner),
        }
    }
}

impl Covered {
    /// Whether it has no gap between its ends, or at them.
    pub fn is_whole(&self) -> bool {
        self.gaps.iter().all(|gap| gap.reason == Reason::RotatedAway)
    }
}

impl NotCovered {
    /// Such as `nothing lost` or `5 events discarded, in 1 gap; unfinished`.
    pub(crate) fn summary(gaps: &[Self], losses: Losses) -> String {
        let is_counted = |reason: Reason| reason.is_noticed() && losses.gaps > 0;
        let others = gaps.iter().map(|gap| gap.reason).filter(|&reason| reason.is_loss() && !is_counted(reason));
        let mut parts: Vec<_> = others.map(|reason| format!("not whole: {reason}")).collect();
        if losses.gaps > 0 || parts.is_empty() {
            parts.insert(0, losses.to_string());
        }
        parts.join("; ")
    }

    /// The reason, with the events that it is about.
    pub fn why(&self) -> String {
        let (named, rest) = self.events.split_at(self.events.len().min(NAMED));
        match (named.is_empty(), rest.len()) {
            (true, _) => self.reason.to_string(),
            (false, 0) => format!("{}: {}", self.reason, named.join(", ")),
            (false, more) => format!("{}: {} and {more} more", self.reason, named.join(", ")),
        }
    }
}

impl fmt::Display for NotCovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.time.ns > 0.0 {
            true if self.events.is_empty() => {
                write!(f, "{} ({} in {})", self.why(), self.time, counted(self.count, "gap"))
            }
            true => write!(f, "{} (for {})", self.why(), self.time),
            false => write!(f, "{}", self.why()),
        }
    }
}
