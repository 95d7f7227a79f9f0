//! Follows states and pairs the ends of spans, for timelines, statistics and checks alike.

mod breaks;
mod roles;

use std::collections::BTreeMap;

pub use breaks::{Break, Breaks};
use roles::Action;
pub use roles::{Mark, Roles};

use crate::read::{Gap, Sample};

/// Spans of one name that may be open at once. Past it, the oldest is given up as unfinished.
const MAX_OPEN: usize = 1 << 16;

/// How a span came to an end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ended,
    /// A loss may have swallowed its end.
    Cut,
    /// Its end was never seen.
    Unfinished,
}

/// Is told what a [`Timeline`] finds. It gets the event at hand, unless the timeline was given only marks.
pub trait Observer {
    /// What it keeps of each open span.
    type Token;

    fn state_entered(&mut self, _state: usize, _value: u64, _tick: u64) {}

    fn state_left(&mut self, _state: usize, _value: u64, _since: u64, _until: u64) {}

    /// Follows [`state_left`](Self::state_left) if a break was the reason.
    fn state_lost(&mut self, _state: usize, _tick: u64) {}

    fn span_began(&mut self, span: usize, tick: u64, sample: Option<Sample>) -> Self::Token;

    fn span_ended(&mut self, ended: EndedSpan<Self::Token>, sample: Option<Sample>);
}

pub struct EndedSpan<T> {
    pub span: usize,
    pub token: T,
    pub begin: u64,
    pub end: u64,
    pub outcome: Outcome,
}

pub struct Timeline<'r, O: Observer> {
    pub observer: O,
    pub breaks: Breaks<'r>,
    roles: &'r Roles<'r>,
    /// For each state that is known, its value and since when.
    states: Vec<Option<(u64, u64)>>,
    spans: Vec<OpenSpans<O::Token>>,
}

struct OpenSpans<T> {
    /// By key, then by age: when each began, and its token if its begin was selected.
    open: BTreeMap<(u64, u64), (u64, Option<T>)>,
    begun: u64,
    /// The keys of the ends at `early_tick` that found no begin. Theirs may follow within the cycle.
    early_ends: Vec<u64>,
    early_tick: u64,
    unmatched_ends: u64,
}

impl<'r, O: Observer> Timeline<'r, O> {
    pub fn new(roles: &'r Roles<'r>, observer: O) -> Self {
        let none_open =
            |_| OpenSpans { open: BTreeMap::new(), begun: 0, early_ends: Vec::new(), early_tick: 0, unmatched_ends: 0 };
        let (states, spans) = (vec![None; roles.states.len()], roles.spans.iter().map(none_open).collect());
        Self { observer, breaks: Breaks::new(roles.catalog), roles, states, spans }
    }

    /// Takes an event, and says whether it began or ended a span that the observer knows of.
    #[inline]
    pub fn event(&mut self, sample: Sample) -> bool {
        self.breaks.enter(sample.event.packet().stream_index(), sample.tick);
        self.reach(sample.tick);
        let marks = self.roles.marks(sample.event, sample.kind, sample.tick, sample.selected);
        marks.fold(false, |spanned, mark| self.mark(mark, Some(sample)) | spanned)
    }

    /// Takes a gap, and returns its first and last tick.
    pub fn gap(&mut self, gap: Gap) -> (u64, u64) {
        let (begin, end) = self.breaks.gap(gap);
        self.pass_breaks(begin);
        (begin, end)
    }

    /// Forgets what `stream` has said, since its clock has started again.
    pub fn step_back(&mut self, stream: Option<usize>) {
        self.breaks.step_back(stream);
        self.pass_breaks(u64::MAX);
    }

    /// Moves on to an event at `tick`.
    #[inline]
    pub fn reach(&mut self, tick: u64) {
        self.pass_breaks(tick);
        self.breaks.reach(tick);
    }

    #[inline]
    pub fn pass_breaks(&mut self, tick: u64) {
        while let Some(due) = self.breaks.due(tick) {
            self.forget(due);
        }
    }

    /// Takes a mark of the event that was last reached.
    #[inline(always)]
    pub fn mark(&mut self, mark: Mark, sample: Option<Sample>) -> bool {
        let index = mark.index as usize;
        match mark.action {
            Action::Enter if mark.selected && self.states[index].is_some_and(|(held, _)| held == mark.value) => false,
            Action::Enter => {
                self.leave(index, mark.tick);
                if mark.selected {
                    self.states[index] = Some((mark.value, mark.tick));
                    self.observer.state_entered(index, mark.value, mark.tick);
                }
                false
            }
            Action::Begin => self.begin(index, mark, sample),
            Action::End => self.end(index, mark, sample),
        }
    }

    /// Ends whatever is open when the trace ends, and returns the tick of that.
    pub fn finish(&mut self) -> u64 {
        self.pass_breaks(u64::MAX);
        let end = self.breaks.horizon.max(self.roles.catalog.time.end);
        (0..self.states.len()).for_each(|state| _ = self.leave(state, end));
        (0..self.spans.len()).for_each(|span| self.abandon(span, u64::MAX, end, Outcome::Unfinished));
        end
    }

    /// How many ends of a span had no begin.
    pub fn unmatched_ends(&self, span: usize) -> u64 {
        self.spans[span].unmatched_ends
    }

    #[inline(always)]
    fn leave(&mut self, state: usize, tick: u64) -> bool {
        let Some((value, since)) = self.states[state].take() else { return false };
        self.observer.state_left(state, value, since, tick.max(since));
        true
    }

    fn begin(&mut self, span: usize, mark: Mark, sample: Option<Sample>) -> bool {
        if self.spans[span].open.len() >= MAX_OPEN {
            let older_half = self.spans[span].begun - MAX_OPEN as u64 / 2;
            self.abandon(span, older_half, mark.tick, Outcome::Unfinished);
        }
        let token = mark.selected.then(|| self.observer.span_began(span, mark.tick, sample));
        let spans = &mut self.spans[span];
        spans.open.insert((mark.value, spans.begun), (mark.tick, token));
        spans.begun += 1;
        let declared = self.roles.spans[span].span;
        if spans.early_tick == mark.tick
            && let Some(early) = spans.early_ends.iter().position(|key| *key == mark.value)
            && declared.begin != declared.end
        {
            spans.early_ends.swap_remove(early);
            spans.unmatched_ends -= 1;
            self.end(span, mark, None);
        }
        mark.selected
    }

    fn end(&mut self, span: usize, mark: Mark, sample: Option<Sample>) -> bool {
        /// One cycle holds few events, whatever a trace with a coarse clock may claim.
        const MAX_EARLY: usize = 64;
        let spans = &mut self.spans[span];
        let oldest = spans.open.range((mark.value, 0)..=(mark.value, u64::MAX)).next().map(|(place, _)| *place);
        match oldest.and_then(|place| spans.open.remove(&place)) {
            Some((begin, Some(token))) => {
                let ended = EndedSpan { span, token, begin, end: mark.tick.max(begin), outcome: Outcome::Ended };
                self.observer.span_ended(ended, sample);
                true
            }
            Some((_, None)) => false,
            None => {
                if std::mem::replace(&mut spans.early_tick, mark.tick) != mark.tick {
                    spans.early_ends.clear();
                }
                spans.early_ends.truncate(MAX_EARLY);
                spans.early_ends.push(mark.value);
                spans.unmatched_ends += 1;
                false
            }
        }
    }

    /// Gives up the open spans that are among the first `count` to have begun.
    fn abandon(&mut self, span: usize, count: u64, tick: u64, outcome: Outcome) {
        let (mut old, young): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.spans[span].open).into_iter().partition(|((_, age), _)| *age < count);
        self.spans[span].open.extend(young);
        old.sort_by_key(|((_, age), _)| *age);
        for (begin, token) in old.into_iter().filter_map(|(_, (begin, token))| Some((begin, token?))) {
            self.observer.span_ended(EndedSpan { span, token, begin, end: tick.max(begin), outcome }, None);
        }
    }

    #[cold]
    fn forget(&mut self, Break { tick, stream }: Break) {
        let roles = self.roles;
        for (index, state) in roles.states.iter().enumerate() {
            if self.states[index].is_some() && roles.catalog.carries(stream, state.kind) && self.leave(index, tick) {
                self.observer.state_lost(index, tick);
            }
        }
        for (index, span) in roles.spans.iter().enumerate() {
            if span.kinds.iter().any(|&kind| roles.catalog.carries(stream, kind)) {
                self.abandon(index, u64::MAX, tick, Outcome::Cut);
            }
        }
    }
}
