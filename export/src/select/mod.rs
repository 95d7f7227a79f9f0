//! Finds the events that meet a condition: [`Selection`] for any event in any order, [`Matcher`] in time order.

mod cycle;
mod hang;
mod matcher;
mod picked;
mod pursuit;
mod test;

use tracefab_decoder::Event;
pub use tracefab_language::Condition;
pub(crate) use tracefab_language::Operator;
use tracefab_language::{Atom, Formula, When};

pub use matcher::{Hit, Matcher};
use picked::Picked;
pub(crate) use pursuit::Pursuit;
use test::{Names, Test, reported_by};

use crate::catalog::Kind;
use crate::{Catalog, QueryError};

/// The events of a trace that meet some conditions. A state's reports are selected like its changes.
pub struct Selection<'c> {
    pub(crate) catalog: &'c Catalog<'c>,
    /// What an event must meet by itself, for each kind.
    formulas: Vec<Formula>,
    tests: Vec<Test>,
    /// For each condition that one event cannot decide, the events that it picked in a reading of its own.
    picked: Vec<Picked>,
    everything: bool,
}

impl std::fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Selection").field("formulas", &self.formulas).finish_non_exhaustive()
    }
}

impl<'c> Selection<'c> {
    /// Selects the events that meet every one of `conditions`. A name that the trace does not declare is an error.
    pub fn new(catalog: &'c Catalog<'c>, conditions: &[Condition]) -> Result<Self, QueryError> {
        let formulas = vec![Formula::Constant(true); catalog.kinds.len()];
        let mut selection = Self { catalog, formulas, tests: Vec::new(), picked: Vec::new(), everything: true };
        Condition::check_together(conditions, &Names { catalog })?;
        for condition in conditions {
            selection.narrow(condition)?;
        }
        selection.everything = (0..catalog.kinds.len()).all(|kind| selection.contains_all(kind));
        Ok(selection)
    }

    fn narrow(&mut self, condition: &Condition) -> Result<(), QueryError> {
        let catalog = self.catalog;
        let bound = condition.bind(&Names { catalog })?;
        let (When::Event(own, _), true) = (&bound.steps[0], matcher::needs_one_event(condition, &bound)) else {
            let picked = Picked::read(catalog, condition)?;
            let unpicked = self.formulas.iter_mut().enumerate().filter(|(kind, _)| !picked.may_contain(*kind));
            unpicked.for_each(|(_, formula)| *formula = Formula::Constant(false));
            self.picked.push(picked);
            return Ok(());
        };
        let renumbered =
            |atom| Formula::Atom(if let Atom::Own(test) = atom { Atom::Own(self.tests.len() + test) } else { atom });
        for (kind, formula) in self.formulas.iter_mut().enumerate() {
            let as_itself_or_its_state = [kind].into_iter().chain(reported_by(catalog, kind));
            // `not fsm:report` speaks of the report itself, and so overrules what holds for its state.
            let judged = as_itself_or_its_state.take(if bound.named.contains(&kind) { 1 } else { 2 });
            *formula = Formula::all([formula.clone(), Formula::any(judged.map(|kind| own[kind].map(&renumbered)))]);
        }
        self.tests.extend(bound.tests.into_iter().map(|(_, test)| test));
        Ok(())
    }

    /// Whether `event` is selected.
    #[inline]
    pub fn contains(&self, event: Event) -> bool {
        self.everything || self.test(event)
    }

    fn test(&self, event: Event) -> bool {
        let kind = self.catalog.kind_of(event);
        let passes =
            |atom| Some(matches!(atom, Atom::Own(test) if self.tests[test].passes(&self.catalog.kinds[kind], event)));
        self.formulas[kind].value(&passes) == Some(true) && self.picked.iter().all(|it| it.contains(kind, event))
    }

    pub(crate) fn contains_all(&self, kind: usize) -> bool {
        self.formulas[kind] == Formula::Constant(true) && self.picked.is_empty()
    }

    pub(crate) fn may_contain(&self, kind: usize) -> bool {
        self.formulas[kind] != Formula::Constant(false)
    }

    /// The kinds of which some events may be selected, each with its index.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (usize, &'c Kind)> {
        self.catalog.kinds.iter().enumerate().filter(|(index, _)| self.may_contain(*index))
    }
}
