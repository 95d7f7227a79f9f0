//! Judges `--count` and `--forbid`.

use super::expectation::Count;
use super::verdict::{Bench, Finding, Judgement, Offences, Seen, cannot_tell};
use crate::read::Sample;
use crate::text::TextFormat;
use crate::timeline::Roles;
use crate::{Matcher, QueryError, Selection};

/// A bound on a count, fitted to a trace.
pub struct CountRule<'c> {
    pub expected: Count,
    /// `None` if it relates events in time, which a [sequence](super::sequences) follows.
    condition: Option<Selection<'c>>,
    /// The kinds whose events count, ascending.
    kinds: Vec<usize>,
    /// Whether it expects none. Then it is broken by a state that has a forbidden value too, however it got there.
    pub forbids: bool,
    /// Each state's event whose value it forbids, and the index of the timeline's state that follows that.
    pub states: Vec<(usize, usize)>,
    /// The roles' spans of which it asks how many are open.
    spans: Vec<usize>,
    /// The ticks that it takes at least, from its first step to its last.
    least_ticks: u64,
    /// The events that it names and the selection leaves out, if those are all.
    left_out: Option<String>,
}

/// What an event is to a rule, and so the value of a state that the rule follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Match {
    No,
    Yes,
    LeftOut,
}

/// What has been found of a rule so far.
#[derive(Default)]
pub struct Tally {
    found: u64,
    left_out: u64,
    pub was_met_earlier: bool,
    pub offences: Offences,
}

impl Match {
    pub fn of_value(value: u64) -> Self {
        [Self::No, Self::Yes, Self::LeftOut][value as usize]
    }
}

impl<'c> CountRule<'c> {
    pub fn new(expected: &Count, selection: &Selection<'c>, roles: &mut Roles) -> Result<Self, QueryError> {
        let catalog = selection.catalog;
        let matcher = Matcher::<()>::new(catalog, &expected.condition)?;
        expected.check_subject(catalog)?;
        let plain = (!matcher.is_timed()).then(|| Selection::new(catalog, std::slice::from_ref(&expected.condition)));
        let condition = plain.transpose()?;
        let mut kinds = match &condition {
            Some(condition) => catalog.counted(condition.kinds().map(|(kind, _)| kind)),
            None => matcher.events().to_vec(),
        };
        let names = || Vec::from_iter(kinds.iter().map(|&kind| format!("`{}`", catalog.kinds[kind].name))).join(", ");
        let left_out = (!kinds.is_empty() && kinds.iter().all(|&kind| !selection.may_contain(kind))).then(names);
        let forbids = expected.is_exceeded_by(1);
        kinds.retain(|&kind| forbids || condition.is_none() || selection.may_contain(kind));
        let is_by_value = |&&kind: &&usize| match &condition {
            Some(condition) => forbids && catalog.kinds[kind].is_state && !condition.contains_all(kind),
            None => matcher.states().contains(&kind),
        };
        let states = kinds.iter().filter(is_by_value).map(|&kind| (kind, roles.watch(kind))).collect();
        let spans = matcher.spans().map(|span| roles.add_span(catalog.spans[span].clone(), selection)).collect();
        Ok(Self {
            expected: expected.clone(),
            condition,
            kinds,
            forbids,
            states,
            spans,
            least_ticks: matcher.least_ticks(),
            left_out,
        })
    }

    pub fn counts(&self, kind: usize) -> bool {
        self.condition.is_some() && self.kinds.binary_search(&kind).is_ok()
    }

    pub fn is_timed(&self) -> bool {
        self.condition.is_none()
    }

    #[inline]
    pub fn test(&self, sample: Sample) -> Match {
        match self.condition.as_ref().is_some_and(|condition| condition.contains(sample.event)) {
            false => Match::No,
            true if sample.selected => Match::Yes,
            true => Match::LeftOut,
        }
    }

    #[inline]
    pub fn count(&self, tally: &mut Tally, found: Match, quote: impl FnOnce() -> String) {
        tally.left_out += u64::from(found == Match::LeftOut);
        tally.found += u64::from(found == Match::Yes);
        if found == Match::Yes && self.expected.is_exceeded_by(tally.found) {
            tally.offences.add(quote);
        }
    }

    pub fn judge(&self, tally: Tally, seen: &Seen, bench: &Bench) -> Finding {
        let Count { text, operator, bound, .. } = &self.expected;
        let found = format!("found {}", tally.found);
        if tally.offences.count > 0 {
            return tally.offences.into_finding(Judgement::Broken, format!("{text}: {found}"));
        } else if let Some(names) = &self.left_out {
            return cannot_tell(text, &format!("--event or --where leaves out {names}"));
        } else if self.kinds.is_empty() {
            return cannot_tell(text, "no event of the trace could meet the condition");
        } else if self.forbids && tally.left_out > 0 && !bench.allows_gaps {
            return cannot_tell(
                text,
                &format!("{found}, but --event or --where leaves out {} that meet it", tally.left_out),
            );
        }
        // States that met it together before the window may go on doing so without an event.
        if self.forbids && tally.was_met_earlier && self.states.len() == self.kinds.len() {
            return cannot_tell(text, &format!("{found}, but it was met before --begin and may still be"));
        }
        let states = self.states.iter().map(|&(_, state)| &seen.states[state]);
        let known: Vec<_> = states.chain(self.spans.iter().map(|&span| &seen.spans[span])).collect();
        let covered = seen.coverage.of_lasting(&self.kinds, &known, self.least_ticks);
        if covered.ticks == 0 && seen.coverage.of(&self.kinds, &known).ticks > 0 {
            return cannot_tell(
                text,
                &format!("{found}, but the condition takes longer than the time that is covered"),
            );
        }
        if tally.found > 0 && self.expected.is_settled_by(tally.found) {
            return tally.offences.into_finding(Judgement::Holds, format!("{text}: {found}{}", bench.time(&covered)));
        }
        let holds = operator.accepts(tally.found.partial_cmp(bound));
        bench.judge(text, &found, if holds { Judgement::Holds } else { Judgement::Broken }, &covered)
    }
}

/// Quotes an event that shows a state to have a value already.
pub fn quote_held(text: &TextFormat, sample: Sample) -> String {
    format!("{} (and so it still is when the window begins)", text.event(sample.event))
}
