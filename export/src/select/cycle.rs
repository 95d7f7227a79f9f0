//! What is known of one cycle: the values of a condition's atoms.

use std::collections::BTreeMap;

use tracefab_decoder::Event;
use tracefab_language::{Atom, Condition};

use super::Selection;
use super::test::Test;
use crate::catalog::{Kind, Origin, Shape};
use crate::{Catalog, QueryError};

/// The cycle whose events are being read, and what earlier ones left.
pub(super) struct Cycle<'c> {
    fired: Vec<bool>,
    /// The kinds that `fired` is true of.
    fired_kinds: Vec<usize>,
    tests: Vec<Outcome>,
    spans: BTreeMap<usize, OpenSpans<'c>>,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    passed: bool,
    /// By the latest event of its kind; `None` is unknown.
    holds: Option<bool>,
    held: Option<bool>,
}

/// Counts the open spans of one name. After a hole it counts too few, until the core reports their number.
pub(super) struct OpenSpans<'c> {
    pub begin: Selection<'c>,
    pub end: Selection<'c>,
    report: String,
    before: u64,
    begun: u64,
    ended: u64,
}

impl<'c> Cycle<'c> {
    pub fn new(catalog: &'c Catalog<'c>, tests: usize, spans: impl Iterator<Item = usize>) -> Result<Self, QueryError> {
        let spans = spans.map(|span| Ok((span, OpenSpans::new(catalog, span)?))).collect::<Result<_, QueryError>>()?;
        let (fired, tests) = (vec![false; catalog.kinds.len()], vec![Outcome::default(); tests]);
        Ok(Self { fired, fired_kinds: Vec::new(), tests, spans })
    }

    pub fn spans(&self) -> impl Iterator<Item = &OpenSpans<'c>> {
        self.spans.values()
    }

    pub fn span_indices(&self) -> impl Iterator<Item = usize> {
        self.spans.keys().copied()
    }

    /// [`Atom::Own`] is unknown.
    pub fn value(&self, atom: Atom) -> Option<bool> {
        match atom {
            Atom::Own(_) => None,
            Atom::Fired(kind) => Some(self.fired[kind]),
            Atom::Passed(test) => Some(self.tests[test].passed),
            Atom::Holds(test) => self.tests[test].holds,
            // A value that is first seen is no edge.
            Atom::Held(test) => self.tests[test].held.or(self.tests[test].holds),
            Atom::Stuck(span) => Some(self.spans[&span].before > 0 && self.spans[&span].ended == 0),
        }
    }

    pub fn fire(&mut self, kind: usize) {
        if !std::mem::replace(&mut self.fired[kind], true) {
            self.fired_kinds.push(kind);
        }
    }

    /// Applies the test of this index. Says whether its outcome was unknown until now.
    pub fn apply(&mut self, index: usize, test: &Test, kind: &Kind, event: Event) -> bool {
        let (outcome, passes) = (&mut self.tests[index], test.passes(kind, event));
        outcome.passed |= passes;
        outcome.holds.replace(passes).is_none()
    }

    pub fn count_spans(&mut self, kind: &Kind, event: Event) {
        for spans in self.spans.values_mut() {
            spans.begun += u64::from(spans.begin.contains(event));
            spans.ended += u64::from(spans.end.contains(event));
            if kind.name == spans.report {
                spans.before = reported_count(kind, event).unwrap_or(spans.before);
            }
        }
    }

    /// Moves on to a cycle in which nothing has fired yet.
    pub fn next(&mut self) {
        self.fired_kinds.drain(..).for_each(|kind| self.fired[kind] = false);
        self.tests.iter_mut().for_each(|it| *it = Outcome { passed: false, holds: it.holds, held: it.holds });
        for spans in self.spans.values_mut() {
            spans.before = (spans.before + spans.begun).saturating_sub(spans.ended);
            (spans.begun, spans.ended) = (0, 0);
        }
    }

    pub fn forget(&mut self) {
        self.next();
        self.tests.fill(Outcome::default());
        self.spans.values_mut().for_each(|spans| spans.before = 0);
    }
}

impl<'c> OpenSpans<'c> {
    fn new(catalog: &'c Catalog<'c>, index: usize) -> Result<Self, QueryError> {
        let span = &catalog.spans[index];
        if span.begin == span.end {
            let cause = format!("the span `{}` is always open; write `not {} within` a time", span.name, span.end);
            return Err(QueryError::Mismatch(cause));
        }
        let named = |name: &String| Selection::new(catalog, &[Condition::events([name.clone()])]);
        let report = format!("tracefab:open:{}", span.name);
        Ok(Self { begin: named(&span.begin)?, end: named(&span.end)?, report, before: 0, begun: 0, ended: 0 })
    }

    /// Whether this kind reports their number.
    pub fn is_reported_by(&self, kind: &Kind) -> bool {
        kind.name == self.report
    }
}

/// All ones is unknown.
fn reported_count(kind: &Kind, event: Event) -> Option<u64> {
    let field = kind.fields.iter().find(|field| field.origin == Origin::Payload)?;
    let Shape::Integer(integer) = &field.shape else { return None };
    Some(kind.cell(field, event).word()).filter(|count| count.count_ones() < integer.bits)
}
