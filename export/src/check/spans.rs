//! Judges `--max-span`.

use tracefab_language::matching;

use super::expectation::MaxSpan;
use super::quotes::Token;
use super::verdict::{Bench, Finding, Judgement, Offences, Seen, cannot_tell};
use crate::coverage::Reason;
use crate::text::printable;
use crate::timeline::{EndedSpan, Outcome, Roles};
use crate::{Catalog, Order, QueryError, Selection, Span};

/// A bound on a span, fitted to a trace.
pub struct SpanRule {
    text: String,
    /// Its index among the roles' spans.
    pub span: usize,
    /// If the span may be of calls that nest, the index of the one that pairs them so.
    nested: Option<usize>,
    ticks: u64,
}

/// What has been found of a rule so far.
#[derive(Default)]
pub struct Tally {
    /// How many were timed exactly or are still open, and the longest that any is known to have taken.
    count: u64,
    longest: u64,
    longest_but_bounds: u64,
    exact: u64,
    inexact: u64,
    longest_if_nested: u64,
    pub offences: Offences,
}

impl Tally {
    pub fn doubt(&mut self) {
        self.inexact += std::mem::take(&mut self.exact);
    }
}

impl SpanRule {
    /// One for each span that `expected` names.
    pub fn all(expected: &MaxSpan, selection: &Selection, roles: &mut Roles) -> Result<Vec<Self>, QueryError> {
        let spans = &selection.catalog.spans;
        let named = matching("span", &expected.span, spans.iter().map(|span| &*span.name))?;
        named.into_iter().map(|index| Self::new(expected, &spans[index], selection, roles)).collect()
    }

    fn new(expected: &MaxSpan, span: &Span, selection: &Selection, roles: &mut Roles) -> Result<Self, QueryError> {
        let (Span { name, begin, .. }, Catalog { time, .. }) = (span, selection.catalog);
        if selection.kinds().all(|(_, kind)| !kind.goes_by(begin)) {
            let why = format!("the span `{name}` begins with `{begin}`, which is not selected");
            return Err(QueryError::Mismatch(printable(&why)));
        }
        let ticks = time.ticks_in(expected.limit)?;
        let as_calls = || Span { order: Some(Order::Nested), ..span.clone() };
        let nested = span.may_nest().then(|| roles.add_span(as_calls(), selection));
        Ok(Self {
            text: expected.text.replacen(&expected.span, name, 1),
            span: roles.add_span(span.clone(), selection),
            nested,
            ticks,
        })
    }

    /// A lower bound that is past the limit offends too: that is what a hang looks like. Says whether to quote it.
    #[inline]
    pub fn time(&self, tally: &mut Tally, ended: &EndedSpan<Token>) -> bool {
        let ticks = ended.end - ended.begin;
        if Some(ended.span) == self.nested {
            tally.longest_if_nested = tally.longest_if_nested.max(ticks);
        } else if ended.span == self.span {
            (tally.count, tally.longest) = (tally.count + 1, ticks.max(tally.longest));
            if ended.outcome != Outcome::AtLeast {
                tally.longest_but_bounds = ticks.max(tally.longest_but_bounds);
            }
            tally.exact += u64::from(ended.outcome == Outcome::Ended);
            tally.inexact += u64::from(ended.outcome == Outcome::AtLeast);
        }
        ended.span == self.span && ticks > self.ticks && tally.offences.note()
    }

    pub fn judge(&self, tally: Tally, roles: &Roles, seen: &Seen, bench: &Bench) -> Finding {
        let (text, time, span) = (&self.text, &roles.catalog.time, &roles.spans[self.span]);
        let at_least = if tally.inexact > 0 { "at least " } else { "" };
        let found = format!("the longest of {} took {at_least}{:#}", tally.count, time.duration(tally.longest));
        let covered = seen.coverage.of(&span.kinds, &[&seen.spans[self.span]]);
        let seem_nested = seen.span_counts[self.span].seem_nested;
        let mut finding = if tally.offences.count > 0 {
            tally.offences.into_finding(Judgement::Broken, format!("{text}: {found}"))
        } else if seem_nested && tally.longest_if_nested > self.ticks {
            cannot_tell(text, &format!("{found}, or {:#} if they nest", time.duration(tally.longest_if_nested)))
        } else if tally.exact > 0 {
            let longest = time.duration(tally.longest_but_bounds);
            let found = format!("the longest of {} took {longest:#}", tally.count - tally.inexact);
            bench.judge(text, &found, Judgement::Holds, &covered)
        } else {
            let found = if tally.count > 0 { &found } else { "it never began" };
            let mut finding = bench.judge(text, found, Judgement::CannotTell, &covered);
            finding.summary = cannot_tell(text, &format!("none was timed exactly; {found}")).summary;
            finding
        };
        if seem_nested {
            finding.remarks.push(span.span.nesting_advice());
        } else if finding.judgement == Judgement::CannotTell
            && covered.gaps.iter().any(|it| it.reason == Reason::InFlight)
        {
            finding.remarks.push("if only one of a key is ever open, --nested-span pairs them exactly".into());
        }
        finding
    }
}
