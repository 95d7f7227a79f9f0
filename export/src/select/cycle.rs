//! What is known of one cycle: the values of a condition's atoms.

use tracefab_decoder::Event;
use tracefab_language::Atom;

use super::hang::Hang;
use super::test::Test;
use crate::catalog::Kind;

/// The cycle whose events are being read, and what earlier ones left.
pub(super) struct Cycle<'c, T> {
    fired: Vec<bool>,
    /// The kinds that `fired` is true of.
    fired_kinds: Vec<usize>,
    tests: Vec<Outcome>,
    pub hangs: Vec<Hang<'c, T>>,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    passed: bool,
    /// By the latest event of its kind; `None` is unknown.
    holds: Option<bool>,
    held: Option<bool>,
}

impl<'c, T: Clone> Cycle<'c, T> {
    pub fn new(kinds: usize, tests: usize, hangs: Vec<Hang<'c, T>>) -> Self {
        Self { fired: vec![false; kinds], fired_kinds: Vec::new(), tests: vec![Outcome::default(); tests], hangs }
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
            Atom::Stuck(hang) => Some(self.hangs[hang].is_stuck),
            Atom::Sticks(hang) => Some(self.hangs[hang].sticks),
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

    /// Moves on to a cycle in which nothing has fired yet.
    pub fn next(&mut self) {
        self.fired_kinds.drain(..).for_each(|kind| self.fired[kind] = false);
        self.tests.iter_mut().for_each(|it| *it = Outcome { passed: false, holds: it.holds, held: it.holds });
        self.hangs.iter_mut().for_each(|hang| hang.sticks = false);
    }

    pub fn forget(&mut self) {
        self.next();
        self.tests.fill(Outcome::default());
        self.hangs.iter_mut().for_each(Hang::forget);
    }
}
