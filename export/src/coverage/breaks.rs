//! Walks along a trace's [`Coverage`] as its events come, and adds the losses that they report.

use std::collections::BTreeSet;

use super::{Coverage, Gap, Kinds, Reason};
use crate::loss::{Loss, LostUnit, Upset};

/// From `tick` on, what a track said earlier of some events can no longer be relied on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Break {
    /// It comes before any event at this tick or later. A loss follows the events of the cycle in which it begins.
    due: u64,
    pub tick: u64,
    pub effect: Effect,
    /// What the track says before this tick cannot be relied on to last either.
    pub until: u64,
    pub track: usize,
    /// `None` is all that the track carries.
    kinds: Option<Kinds>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Events may be missing.
    Gap,
    /// The events may be switched off. One that is seen says so much that its state holds.
    Doubt,
    /// The track is over.
    End,
}

/// The order in which events come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    ByTime,
    StreamByStream,
}

pub struct Breaks<'c> {
    pub coverage: Coverage<'c>,
    merge: Merge,
    /// The breaks to come: in one queue, or in one for each track if those are not read in step.
    queues: Vec<BTreeSet<Break>>,
    /// When the first of the current queue is due.
    next: u64,
    /// Those of the last event.
    stream: usize,
    track: Option<usize>,
    /// The tick after the last event, if that is of `track`; otherwise 0.
    now: u64,
}

impl<'c> Breaks<'c> {
    pub fn new(coverage: Coverage<'c>, merge: Merge) -> Self {
        let mut breaks =
            Self { coverage, merge, queues: Vec::new(), next: u64::MAX, stream: usize::MAX, track: None, now: 0 };
        (0..breaks.coverage.tracks.len()).for_each(|track| breaks.expect(track));
        for Gap { track, reason, begin, end, kinds } in breaks.coverage.surveyed.clone() {
            let mut add =
                |effect, kinds| breaks.add(Break { due: begin, tick: begin, effect, until: end, track, kinds });
            match reason {
                Reason::UnknownSettings => add(Effect::Doubt, kinds),
                Reason::RotatedAway => {}
                _ => add(Effect::Gap, kinds),
            }
        }
        breaks
    }

    /// Adds the breaks at both ends of a track.
    fn expect(&mut self, track: usize) {
        let own = &self.coverage.tracks[track];
        let (until, end) = (own.whole_from, own.time.map(|time| time.1));
        let end = end.filter(|_| self.coverage.runs[own.run].is_from_core);
        if until > 0 {
            self.add(Break { due: 0, tick: 0, effect: Effect::Gap, until, track, kinds: None });
        }
        end.into_iter().for_each(|end| self.add(Break::end(track, end)));
    }

    fn queue(&mut self, track: usize) -> &mut BTreeSet<Break> {
        let index = if self.merge == Merge::ByTime { 0 } else { track };
        self.queues.resize_with(self.queues.len().max(index + 1), BTreeSet::new);
        &mut self.queues[index]
    }

    fn add(&mut self, new: Break) {
        self.queue(new.track).insert(new);
        self.find_next();
    }

    fn find_next(&mut self) {
        self.next = self.queue(self.track.unwrap_or(0)).first().map_or(u64::MAX, |first| first.due);
    }

    /// The run of the last event.
    pub fn run(&self) -> usize {
        self.track.map_or(0, |track| self.coverage.tracks[track].run)
    }

    /// Notes that the next event comes from `stream`, and says whether the last one did not.
    #[inline]
    pub fn enter(&mut self, stream: usize) -> bool {
        let is_other = self.stream != stream;
        if is_other {
            self.settle();
            (self.stream, self.track) = (stream, Some(self.coverage.track_of(stream)));
            if self.merge == Merge::StreamByStream {
                self.find_next();
            }
        }
        is_other
    }

    /// Notes an event at `tick`.
    #[inline]
    pub fn reach(&mut self, tick: u64) {
        self.now = tick.saturating_add(1);
    }

    /// Tells the coverage how far the last event's track has come.
    #[inline]
    pub fn settle(&mut self) {
        if let (Some(track), now @ 1..) = (self.track, std::mem::take(&mut self.now)) {
            self.coverage.extend(track, now);
        }
    }

    /// Whether a break comes before an event at `tick`.
    pub fn is_due(&self, tick: u64) -> bool {
        tick >= self.next
    }

    /// Takes the next break that comes before an event at `tick`, of the stream that was last entered.
    #[inline]
    pub fn due(&mut self, tick: u64) -> Option<Break> {
        if tick < self.next { None } else { self.take_due(tick) }
    }

    #[cold]
    fn take_due(&mut self, tick: u64) -> Option<Break> {
        self.settle();
        let mut first = self.queue(self.track.unwrap_or(0)).pop_first()?;
        self.find_next();
        if first.effect == Effect::End {
            // A track that still has events is not over, whatever its last packet says: its clock steps back later.
            if Some(first.track) == self.track {
                return self.due(tick);
            }
            first.tick = self.coverage.tracks[first.track].time.map_or(first.tick, |time| time.1);
        }
        Some(first)
    }

    /// Notes what a notice means, and gives the breaks that take effect at once.
    pub fn upset(&mut self, upset: Upset) -> Vec<Break> {
        self.settle();
        let at_once = |track, tick, until| Break { due: 0, tick, effect: Effect::Gap, until, track, kinds: None };
        match upset {
            Upset::Loss(loss) | Upset::EarlyLoss(loss) => {
                let reason = match loss.unit {
                    LostUnit::Events => Reason::Discarded,
                    LostUnit::Packets => Reason::MissingPackets,
                    LostUnit::Bytes => Reason::Damaged,
                };
                let all = 0..self.coverage.tracks.len();
                let tracks = loss.stream.map(|stream| self.coverage.track_of(stream)).map_or(all, |it| it..it + 1);
                for track in tracks {
                    let (begin, end) = self.time_in(track, loss);
                    // Of a file that belongs to no stream, not even the time is known.
                    let until = if loss.stream.is_some() { end } else { begin };
                    let due = if until > begin { begin + 1 } else { begin };
                    self.add(Break { due, ..at_once(track, begin, until) });
                    if matches!(upset, Upset::Loss(_)) {
                        self.coverage.add(&Gap { track, reason, begin, end, kinds: None });
                    }
                }
                Vec::new()
            }
            Upset::LateStart { stream, until } => {
                let track = self.coverage.track_of(stream);
                let whole_from = &mut self.coverage.tracks[track].whole_from;
                *whole_from = until.max(*whole_from);
                vec![at_once(track, 0, until)]
            }
            Upset::StepBack { stream, from, to } => {
                let (old, end) = (self.coverage.track_of(stream), from.saturating_add(1));
                let mut passed: Vec<_> = self.queue(old).iter().filter(|it| it.track == old).cloned().collect();
                self.queue(old).retain(|it| it.track != old);
                passed.retain(|it| it.effect != Effect::End && it.tick < end);
                let new = self.coverage.step_back(stream, end, to);
                new.into_iter().for_each(|new| self.expect(new));
                (self.stream, self.track) = (usize::MAX, None);
                self.find_next();
                passed.push(at_once(old, end.min(self.coverage.window.1), 0));
                passed
            }
        }
    }

    /// When a loss began and ended, inside the window.
    pub fn time_of(&mut self, loss: Loss) -> (u64, u64) {
        self.settle();
        let first = self.coverage.window.0;
        let time = loss.stream.map(|stream| self.time_in(self.coverage.track_of(stream), loss));
        time.map_or_else(|| (self.coverage.begin(), self.coverage.begin()), |it| (it.0.max(first), it.1.max(first)))
    }

    /// A loss that does not say when it began did so before its track's first packet.
    fn time_in(&self, track: usize, loss: Loss) -> (u64, u64) {
        let own = self.coverage.tracks[track].time;
        let is_untimed = loss.stream.is_some() && loss.end.is_none();
        let begin = loss.begin.or(own.map(|(first, last)| if is_untimed { last } else { first }));
        let begin = begin.or(loss.end).unwrap_or(self.coverage.window.0);
        (begin, loss.end.unwrap_or(begin).max(begin))
    }

    /// Notes that the whole trace has been read, and gives the breaks that are left, with the end of every track.
    pub fn finish(&mut self) -> Vec<Break> {
        self.settle();
        self.coverage.finish();
        let mut left: Vec<_> = self.queues.drain(..).flatten().collect();
        let tracks = &self.coverage.tracks;
        left.retain(|it| it.effect != Effect::End && tracks[it.track].time.is_none_or(|time| it.tick <= time.1));
        left.extend(tracks.iter().enumerate().filter_map(|(index, track)| Some(Break::end(index, track.time?.1))));
        left.sort_by_key(|it| (it.tick, it.effect));
        left
    }

    /// What `due` means for events of `kind`, if anything.
    pub fn effect_on(&self, due: &Break, kind: usize) -> Option<Effect> {
        let track = &self.coverage.tracks[due.track];
        due.kinds.as_ref().unwrap_or(&track.kinds).binary_search(&kind).ok()?;
        let may_be_filtered = due.effect == Effect::Doubt && self.coverage.can_filter(track.run, kind);
        Some(if may_be_filtered { Effect::Gap } else { due.effect })
    }
}

impl Break {
    /// Whether it is about all events of its track.
    pub fn is_for_all(&self) -> bool {
        self.kinds.is_none()
    }

    fn end(track: usize, tick: u64) -> Self {
        Self { due: tick.saturating_add(1), tick, effect: Effect::End, until: 0, track, kinds: None }
    }
}
