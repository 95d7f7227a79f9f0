//! Follows a condition through the events of a trace, in time order.

use std::collections::BTreeSet;

use tracefab_decoder::Event;
use tracefab_language::{Atom, Bound, Condition, Formula, Progress, Stage, Wait, When};

use super::cycle::Cycle;
use super::hang::Hang;
use super::test::{Names, Test, reported_by};
use crate::{Catalog, QueryError};

/// A place where a condition is met.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit<T> {
    /// The time that completes it.
    pub tick: u64,
    /// The event that completes it; where time alone does, the last event that it rests on.
    pub witness: Option<T>,
    /// No event met it here, but a report shows that a state already does.
    pub is_report: bool,
}

/// Finds where a condition is met. `T` is what the caller wants to keep of an event.
///
/// It must be given every event, and be told of each hole among them: it never judges across one.
pub struct Matcher<'c, T> {
    catalog: &'c Catalog<'c>,
    bound: Bound<Test>,
    stages: Vec<Stage>,
    is_timed: bool,
    /// By kind.
    uses: Vec<Use>,
    events: Vec<usize>,
    states: Vec<usize>,

    cycle: Cycle<'c, T>,
    /// The first tick that has not been judged; `None` in a hole.
    now: Option<u64>,
    /// The events of that tick.
    candidates: Vec<Candidate<T>>,
    progress: Progress,
    witness: Option<T>,
    /// One of its events has come since the last hit, so that the next is no mere repeat.
    is_news: bool,
    /// The tick at which a hang that began before it is reported.
    reports_at: Option<u64>,
}

/// What a condition does with the events of one kind.
#[derive(Clone, Default)]
struct Use {
    is_read: bool,
    /// The kind itself, or the state that it reports.
    subject: usize,
    tests: Vec<usize>,
}

struct Candidate<T> {
    /// What each step still asks of the cycle, now that this event's own tests are known.
    steps: Vec<Formula>,
    witness: T,
    is_report: bool,
}

/// Whether each event can be judged alone.
pub(super) fn needs_one_event(condition: &Condition, bound: &Bound<Test>) -> bool {
    condition.is_one_step()
        && bound.hangs.is_empty()
        && formulas(&bound.steps[0]).iter().flat_map(Formula::atoms).all(|it| matches!(it, Atom::Own(_)))
}

fn formulas(when: &When) -> &[Formula] {
    match when {
        When::Event(formulas, _) => formulas,
        When::Level(formula) => std::slice::from_ref(formula),
    }
}

impl<T> std::fmt::Debug for Matcher<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Matcher").field("stages", &self.stages).field("now", &self.now).finish_non_exhaustive()
    }
}

impl<'c, T: Clone> Matcher<'c, T> {
    /// A name that the trace does not declare is an error, and so is a condition that nothing can meet.
    pub fn new(catalog: &'c Catalog<'c>, condition: &Condition) -> Result<Self, QueryError> {
        let bound = condition.bind(&Names { catalog })?;
        let stages = bound.stages(|time| catalog.time.ticks_in(time))?;
        let atoms: BTreeSet<Atom> = bound.steps.iter().flat_map(|when| when.formula().atoms()).collect();
        let hangs = bound.hangs.iter().zip(bound.limits(|time| catalog.time.ticks_in(time))?);
        let hangs = hangs.map(|(hang, limit)| Hang::new(catalog, hang.span, limit)).collect::<Result<_, _>>()?;
        let cycle = Cycle::new(catalog.kinds.len(), bound.tests.len(), hangs);

        let (mut events, mut states) = (BTreeSet::new(), BTreeSet::new());
        for atom in atoms {
            let tested = atom.test().map(|test| bound.tests[test].0);
            events.extend(if let Atom::Fired(kind) = atom { Some(kind) } else { tested });
            states.extend(tested.filter(|kind| catalog.kinds[*kind].is_state));
        }
        events.extend(cycle.hangs.iter().flat_map(Hang::kinds));

        let mut uses: Vec<_> = (0..catalog.kinds.len()).map(|subject| Use { subject, ..Use::default() }).collect();
        bound.tests.iter().enumerate().for_each(|(test, (kind, _))| uses[*kind].tests.push(test));
        for index in 0..catalog.kinds.len() {
            if let Some(state) =
                reported_by(catalog, index).filter(|it| states.contains(it) && !events.contains(&index))
            {
                uses[index] = Use { is_read: true, ..uses[state].clone() };
            }
            uses[index].is_read |= events.contains(&index) || cycle.hangs.iter().any(|hang| hang.reads(index));
        }
        Ok(Self {
            catalog,
            is_timed: !needs_one_event(condition, &bound),
            bound,
            stages,
            uses,
            events: events.into_iter().collect(),
            states: states.into_iter().collect(),
            cycle,
            now: None,
            candidates: Vec::new(),
            progress: Progress::default(),
            witness: None,
            is_news: true,
            reports_at: None,
        })
    }

    /// The kinds without whose events it cannot be judged.
    pub fn events(&self) -> &[usize] {
        &self.events
    }

    /// Whether it does anything with events of `kind`.
    pub(crate) fn reads(&self, kind: usize) -> bool {
        self.uses[kind].is_read
    }

    /// Those of them whose value it reads.
    pub fn states(&self) -> &[usize] {
        &self.states
    }

    /// The spans whose begins and ends it pairs.
    pub(crate) fn spans(&self) -> impl Iterator<Item = usize> {
        self.bound.hangs.iter().map(|hang| hang.span)
    }

    /// Whether it combines events or has steps. Otherwise each hit is one event, and is given at once.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// The ticks that must pass from its first step to its last.
    pub(crate) fn least_ticks(&self) -> u64 {
        let waits = self.stages.iter().filter(|stage| matches!(stage.wait, Wait::Without(_)));
        waits.filter_map(|stage| stage.wait.limit()).fold(0, u64::saturating_add)
    }

    /// Has a hang that is still there at `tick` meet it again, as a state's report would.
    pub(crate) fn report_hangs_at(&mut self, tick: u64) {
        self.reports_at = Some(tick).filter(|_| self.stages.len() == 1 && !self.cycle.hangs.is_empty());
    }

    /// Its events are known from `tick` on.
    pub fn resume(&mut self, tick: u64) {
        self.now = self.now.or(Some(tick));
    }

    /// Its events are known up to `tick` and no further, as at a loss or at the end of the trace.
    pub fn hole(&mut self, tick: u64, hit: &mut impl FnMut(Hit<T>)) {
        if let Some(now) = self.now.filter(|now| self.is_timed && (tick >= *now || !self.candidates.is_empty())) {
            self.judge_until(tick.max(now), hit);
        }
        self.cycle.forget();
        (self.now, self.progress, self.witness, self.is_news) = (None, Progress::default(), None, true);
    }

    /// Takes the next event, which is at `tick`.
    #[inline]
    pub fn event(&mut self, event: Event, tick: u64, witness: impl FnOnce() -> T, hit: &mut impl FnMut(Hit<T>)) {
        let kind = self.catalog.kind_of(event);
        if self.uses[kind].is_read {
            self.read(event, kind, tick, witness, hit);
        }
    }

    fn read(
        &mut self,
        event: Event,
        kind: usize,
        tick: u64,
        witness: impl FnOnce() -> T,
        hit: &mut impl FnMut(Hit<T>),
    ) {
        if self.is_timed && *self.now.get_or_insert(tick) < tick {
            self.judge_until(tick - 1, hit);
        }
        let (Use { subject, tests, .. }, fields) = (&self.uses[kind], &self.catalog.kinds[kind]);
        let is_report = *subject != kind;
        let mut was_unknown = false;
        tests.iter().for_each(|test| was_unknown |= self.cycle.apply(*test, &self.bound.tests[*test].1, fields, event));
        let own = |atom| if let Atom::Own(test) = atom { self.cycle.value(Atom::Holds(test)) } else { None };
        // A report stands in for the change that the trace did not see.
        let may_hit = !is_report || was_unknown && self.stages.len() == 1;
        if !self.is_timed {
            if may_hit && formulas(&self.bound.steps[0])[*subject].value(&own) == Some(true) {
                hit(Hit { tick, witness: Some(witness()), is_report });
            }
            return;
        }

        let rest = |when: &When| match when {
            When::Event(formulas, _) if may_hit => {
                formulas[*subject].map(&|atom| own(atom).map_or(Formula::Atom(atom), Formula::Constant))
            }
            _ => Formula::Constant(false),
        };
        let (steps, witness) = (self.bound.steps.iter().map(rest).collect(), witness());
        if !is_report {
            self.cycle.hangs.iter_mut().for_each(|hang| hang.take(event, kind, tick, &witness));
            self.cycle.fire(kind);
        }
        self.candidates.push(Candidate { steps, witness, is_report });
    }

    /// Judges the tick whose events have been read, and the quiet ones after it up to `last`.
    fn judge_until(&mut self, last: u64, hit: &mut impl FnMut(Hit<T>)) {
        let mut next = self.now.replace(last.saturating_add(1));
        while let Some(now) = next {
            let is_reported = |hang: &mut Hang<T>| self.reports_at == Some(now) && std::mem::take(&mut hang.is_stuck);
            let is_report = self.cycle.hangs.iter_mut().map(is_reported).fold(false, |any, one| any | one);
            // The first of the spans that become stuck stands for them as an event would.
            if let Some(witness) = self.cycle.hangs.iter_mut().map(|hang| hang.judge(now)).fold(None, Option::or) {
                let by_hang = |when: &When| match when {
                    When::Event(_, by_hang) => by_hang.clone(),
                    When::Level(_) => Formula::Constant(false),
                };
                let steps = self.bound.steps.iter().map(by_hang).collect();
                self.candidates.push(Candidate { steps, witness, is_report });
            }
            let dues = self.cycle.hangs.iter().filter_map(Hang::due).chain(self.reports_at);
            next = dues.filter(|due| *due > now && *due <= last).min();
            self.judge(now, next.map_or(last, |next| next - 1), hit);
        }
    }

    /// Judges `now`, and the ticks up to `last` in which nothing happens.
    fn judge(&mut self, now: u64, last: u64, hit: &mut impl FnMut(Hit<T>)) {
        if let ([_], When::Event(..), false) = (&self.stages[..], &self.bound.steps[0], self.stages[0].is_negated) {
            for Candidate { steps, witness, is_report } in self.candidates.drain(..) {
                if steps[0].value(&|atom| self.cycle.value(atom)) == Some(true) {
                    hit(Hit { tick: now, witness: Some(witness), is_report });
                }
            }
            return self.cycle.next();
        }
        self.is_news |= !self.candidates.is_empty();
        self.follow((now, now), hit);
        self.cycle.next();
        let latest = self.candidates.pop();
        self.candidates.clear();
        // An attempt that begins in the quiet rests on the event that left things so.
        if self.progress.stage() == 0 {
            self.witness = latest.map(|candidate| candidate.witness).or(self.witness.take());
        }
        if last > now {
            self.follow((now + 1, last), hit);
        }
    }

    /// Takes ticks that all look as `self.cycle` does.
    fn follow(&mut self, ticks: (u64, u64), hit: &mut impl FnMut(Hit<T>)) {
        let Self { bound, stages, cycle, candidates, witness, is_news, .. } = self;
        let value = |formula: &Formula| formula.value(&|atom| cycle.value(atom));
        let mut is_found = |index: usize| {
            let Stage { step, is_negated, wait } = stages[index];
            let truth = match &bound.steps[step] {
                When::Level(formula) => value(formula),
                When::Event(..) => candidates.iter().map(|it| value(&it.steps[step])).fold(Some(false), either),
            };
            // What is unknown never helps an attempt.
            truth.map_or(matches!(wait, Wait::Without(_)), |truth| truth != is_negated)
        };
        self.progress.take_alike(stages, ticks, &mut is_found, |index, tick| {
            let Stage { step, wait, .. } = stages[index];
            let cause = candidates.iter().find(|it| value(&it.steps[step]) == Some(true));
            if let Some(candidate) = cause.or(candidates.last().filter(|_| matches!(wait, Wait::For { .. }))) {
                *witness = Some(candidate.witness.clone());
            }
            if index + 1 == stages.len() && std::mem::take(is_news) {
                hit(Hit { tick, witness: witness.take(), is_report: false });
            }
        });
    }
}

/// `or`, where `None` is unknown.
fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}
