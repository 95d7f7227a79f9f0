//! Follows states and pairs the ends of spans, for timelines, statistics and checks alike. It relies on an event only
//! as far as the coverage lets it, and keeps each run apart.

mod observer;
mod opens;
mod pairing;
mod roles;

pub use observer::{EndedSpan, Observer, Outcome, Place};
pub use pairing::Counts;
use pairing::{Pairing, Unseen};
pub use roles::{Action, Mark, Roles, SpanEvents};

use crate::coverage::{Break, Breaks, Coverage, Effect, Known, Merge, Reason};
use crate::loss::Upset;
use crate::read::Sample;

pub struct Timeline<'r, O: Observer> {
    pub observer: O,
    pub breaks: Breaks<'r>,
    /// When each state was known, and when each span was paired exactly. They are complete once it has finished.
    pub known_states: Vec<Known>,
    pub exact_spans: Vec<Known>,
    pub span_counts: Vec<Counts>,
    roles: &'r Roles<'r>,
    /// The first tick of the window.
    start: u64,
    run: usize,
    current: RunState<'r, O::Token>,
    /// By run, those that have begun, but for the current one.
    others: Vec<Option<RunState<'r, O::Token>>>,
}

struct RunState<'r, T> {
    row: usize,
    states: Vec<State>,
    spans: Vec<Pairing<'r, T>>,
}

#[derive(Clone, Copy, Default)]
struct State {
    /// Its value and since when, if that is known and selected.
    held: Option<(u64, u64)>,
    known_since: Option<u64>,
    /// Before this tick, its changes may be missing.
    blind_until: u64,
}

impl<'r, T> RunState<'r, T> {
    fn new(roles: &'r Roles<'r>, coverage: &Coverage, run: usize) -> Self {
        let (is_from_core, row) = coverage.runs.get(run).map_or((false, 0), |run| (run.is_from_core, run.row));
        let unseen = if is_from_core { Unseen::Known(0) } else { Unseen::Presumed };
        let spans =
            roles.spans.iter().enumerate().map(|(index, it)| Pairing::new(it, index, unseen, coverage.window.0));
        Self { row, states: vec![State::default(); roles.state_kinds.len()], spans: spans.collect() }
    }
}

impl<'r, O: Observer> Timeline<'r, O> {
    pub fn new(roles: &'r Roles<'r>, coverage: Coverage<'r>, merge: Merge, observer: O) -> Self {
        Self {
            observer,
            known_states: roles
                .state_kinds
                .iter()
                .map(|&kind| Known::new(Reason::UnknownState, [kind].into()))
                .collect(),
            exact_spans: roles.spans.iter().map(|span| Known::new(Reason::InFlight, span.kinds.clone())).collect(),
            span_counts: vec![Counts::default(); roles.spans.len()],
            roles,
            start: coverage.window.0,
            run: 0,
            current: RunState::new(roles, &coverage, 0),
            others: Vec::new(),
            breaks: Breaks::new(coverage, merge),
        }
    }

    /// Takes an event, and says whether it began or ended a span that the observer knows of.
    #[inline]
    pub fn event(&mut self, sample: Sample) -> bool {
        self.enter(sample.event.packet().stream_index());
        self.reach(sample.tick);
        let marks = self.roles.marks(sample.event, sample.kind, sample.tick, sample.selected);
        marks.fold(false, |spanned, mark| self.mark(mark, Some(sample)) | spanned)
    }

    pub fn upset(&mut self, upset: Upset) {
        self.breaks.upset(upset).into_iter().for_each(|due| self.forget(due));
    }

    /// Notes that the next event comes from `stream`.
    #[inline]
    pub fn enter(&mut self, stream: usize) {
        if self.breaks.enter(stream) && self.breaks.run() != self.run {
            self.switch_to(self.breaks.run());
        }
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
            Action::Enter => {
                self.set_state(index, mark.selected.then_some(mark.value), mark.tick);
                false
            }
            Action::Begin => self.current.spans[index].begin(mark, sample, &mut self.observer),
            Action::End => self.current.spans[index].end(mark, sample, &mut self.observer),
            Action::CountKeys => {
                self.current.spans[index].report_keys(mark.value, mark.tick);
                false
            }
            Action::Count => {
                self.current.spans[index].report(mark.value, mark.tick, &mut self.observer);
                false
            }
        }
    }

    /// The value that a state holds, if it is known and selected.
    pub fn state(&self, state: usize) -> Option<u64> {
        self.current.states[state].held.map(|(value, _)| value)
    }

    /// Gives a state the value of the event that was last reached; `None` is one that is not selected.
    #[inline(always)]
    pub fn set_state(&mut self, index: usize, value: Option<u64>, tick: u64) {
        let state = &mut self.current.states[index];
        match state.held {
            Some((held, _)) if Some(held) == value => return,
            Some(_) => _ = self.leave(index, tick),
            None if tick < state.blind_until => return,
            None => _ = state.known_since.get_or_insert(tick),
        }
        self.current.states[index].held = value.map(|value| (value, tick));
        if let Some(value) = value.filter(|_| tick >= self.start) {
            self.observer.state_entered(Place { state: index, row: self.current.row }, value, tick);
        }
    }

    /// Ends whatever is open when the trace ends.
    pub fn finish(&mut self) {
        self.breaks.finish().into_iter().for_each(|due| self.forget(due));
        let runs = self.others.iter().flatten().chain([&self.current]);
        for (all, pairing) in runs.flat_map(|run| run.spans.iter().enumerate()) {
            let (all, own) = (&mut self.span_counts[all], pairing.counts);
            all.unmatched_ends += own.unmatched_ends;
            all.unmeasured += own.unmeasured;
            all.seem_nested |= own.seem_nested;
        }
    }

    fn switch_to(&mut self, run: usize) {
        if run != self.run {
            self.others.resize_with(self.breaks.coverage.runs.len(), || None);
            let next = self.others[run].take().unwrap_or_else(|| RunState::new(self.roles, &self.breaks.coverage, run));
            self.others[self.run] = Some(std::mem::replace(&mut self.current, next));
            self.run = run;
        }
    }

    /// Says whether the observer knew of the value.
    #[inline(always)]
    fn leave(&mut self, state: usize, tick: u64) -> bool {
        let Some((value, mut since)) = self.current.states[state].held.take() else { return false };
        let place = Place { state, row: self.current.row };
        if since < self.start {
            if tick <= self.start {
                return false;
            }
            since = self.start;
            self.observer.state_inherited(place, value, since);
        }
        self.observer.state_left(place, value, since, tick.max(since));
        true
    }

    #[cold]
    fn forget(&mut self, mut due: Break) {
        let (roles, resumed) = (self.roles, self.run);
        let track = &self.breaks.coverage.tracks[due.track];
        if due.effect == Effect::End {
            due.tick = due.tick.max(track.listens_until);
        }
        let run = track.run;
        self.switch_to(run);
        for (index, &kind) in roles.state_kinds.iter().enumerate() {
            if let Some(effect) = self.breaks.effect_on(&due, kind).filter(|&effect| effect != Effect::Doubt) {
                if self.leave(index, due.tick) && effect == Effect::Gap {
                    self.observer.state_lost(Place { state: index, row: self.current.row }, due.tick);
                }
                let state = &mut self.current.states[index];
                state.blind_until = state.blind_until.max(due.until);
                if let Some(since) = state.known_since.take() {
                    self.known_states[index].add(run, since.max(self.start), due.tick);
                }
            }
        }
        for (index, span) in roles.spans.iter().enumerate() {
            // A span that has begun needs only its end, unless a later begin would take that.
            let kinds = if due.effect == Effect::End && !span.is_nested { &span.ends } else { &span.kinds };
            let Some(effect) = kinds.iter().filter_map(|&kind| self.breaks.effect_on(&due, kind)).min() else {
                continue;
            };
            let pairing = &mut self.current.spans[index];
            pairing.interrupt(effect, due.tick, due.until, &mut self.observer);
            for exact in pairing.exact.drain(..) {
                match exact {
                    Some((since, until)) => self.exact_spans[index].add(run, since.max(self.start), until),
                    None => self.exact_spans[index].retract(run),
                }
            }
        }
        self.switch_to(resumed);
    }
}
