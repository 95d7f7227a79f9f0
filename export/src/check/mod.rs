//! Tests a trace against expectations. One passes only if the trace could have shown its breach throughout the time
//! that its finding gives.

mod counts;
mod expectation;
mod quotes;
mod sequences;
mod spans;
mod verdict;

use std::fmt;

use tracefab_decoder::{Batch, Notice};

use self::counts::{CountRule, Match};
pub use self::expectation::{Count, MaxSpan};
use self::quotes::{Quotes, Token};
use self::sequences::Sequence;
use self::spans::SpanRule;
use self::verdict::{Bench, Offences, Seen, cannot_tell};
pub use self::verdict::{Finding, Judgement, Verdict};
use crate::coverage::{Coverage, Merge};
use crate::feeder::{Feeder, Sieve};
use crate::loss::{Upset, counted};
use crate::read::{Reading, Sample, Sink};
use crate::text::TextFormat;
use crate::timeline::{EndedSpan, Observer, Place, Roles, Timeline};
use crate::{Error, Losses, NotCovered, QueryError, Selection, Watcher};

/// Expectations, fitted to a trace.
pub struct Check<'c> {
    selection: &'c Selection<'c>,
    roles: Roles<'c>,
    counts: Vec<CountRule<'c>>,
    spans: Vec<SpanRule>,
    /// What each kind of event is to them.
    parts: Vec<Part>,
    allows_gaps: bool,
}

#[derive(Default)]
struct Part {
    /// Whether it adds to the number of events.
    is_counted: bool,
    /// The rules that count it or follow its state, each with whether it counts it and with that state.
    rules: Vec<(usize, bool, Option<usize>)>,
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("allows_gaps", &self.allows_gaps).finish_non_exhaustive()
    }
}

impl<'c> Check<'c> {
    /// Expectations of the events in `selection`. A name that the trace does not declare is an error.
    pub fn new(selection: &'c Selection<'c>, counts: &[Count], spans: &[MaxSpan]) -> Result<Self, QueryError> {
        let (catalog, mut roles) = (selection.catalog, Roles::none(selection.catalog));
        let counts: Vec<_> =
            counts.iter().map(|it| CountRule::new(it, selection, &mut roles)).collect::<Result<_, _>>()?;
        let spans = spans.iter().map(|it| SpanRule::all(it, selection, &mut roles)).collect::<Result<Vec<_>, _>>()?;
        let spans = spans.into_iter().flatten().collect();
        let counted = catalog.counted(selection.kinds().map(|(kind, _)| kind));
        let part = |kind: usize| {
            let rules = counts.iter().enumerate().map(|(index, rule)| {
                let state = rule.states.iter().find(|(subject, _)| *subject == catalog.subjects[kind]);
                (index, rule.counts(kind), state.map(|&(_, state)| state))
            });
            let rules = rules.filter(|(_, counts, state)| *counts || state.is_some()).collect();
            Part { is_counted: counted.binary_search(&kind).is_ok(), rules }
        };
        let parts = (0..catalog.kinds.len()).map(part).collect();
        Ok(Self { selection, roles, counts, spans, parts, allows_gaps: false })
    }

    /// Judges only the time that the trace covers, and takes settings that it does not record to be the defaults.
    pub fn allow_gaps(&mut self) {
        self.allows_gaps = true;
    }

    /// Reads the trace. `text` is how offending events are quoted.
    pub fn run(&self, text: &TextFormat, watcher: &mut dyn Watcher) -> Result<Verdict, Error> {
        let catalog = self.selection.catalog;
        let timed = || self.counts.iter().enumerate().filter(|(_, rule)| rule.is_timed());
        let needs_all = !self.spans.is_empty() || timed().next().is_some();
        let mut reading = Reading::looking_back(catalog, &self.roles.state_kinds, needs_all)?;
        if self.allows_gaps {
            reading.coverage.assume_default_settings();
        }
        let tallies = Tallies {
            check: self,
            text,
            counts: self.counts.iter().map(|_| Default::default()).collect(),
            spans: self.spans.iter().map(|_| Default::default()).collect(),
            quotes: Quotes::default(),
            held: vec![String::new(); self.roles.state_kinds.len()],
        };
        let timeline = Timeline::new(&self.roles, reading.coverage.clone(), Merge::ByTime, tallies);
        let sequences = timed().map(|(index, rule)| Sequence::new(catalog, &reading.coverage, index, rule)).collect();
        let mut judge = Judge { timeline, sequences, losses: Losses::default(), notices: Offences::default() };
        let events = self.read(&reading, &mut judge, watcher)?;
        let Judge { mut timeline, sequences, losses, notices } = judge;
        timeline.finish();
        timeline.observer.quote_spans(None);
        let Timeline { observer: mut tallies, breaks, known_states, exact_spans, span_counts, .. } = timeline;
        sequences.into_iter().for_each(|mut it| it.finish(&self.counts[it.rule], &mut tallies.counts[it.rule]));

        let seen =
            Seen { coverage: &breaks.coverage, states: &known_states, spans: &exact_spans, span_counts: &span_counts };
        let bench = Bench { catalog, text, allows_gaps: self.allows_gaps };
        let mut findings = vec![judge_whole(events, losses, notices, seen.coverage, &bench)];
        findings.extend(self.counts.iter().zip(tallies.counts).map(|(rule, it)| rule.judge(it, &seen, &bench)));
        findings
            .extend(self.spans.iter().zip(tallies.spans).map(|(rule, it)| rule.judge(it, &self.roles, &seen, &bench)));
        Ok(Verdict { findings })
    }

    /// Gives `judge` the events that bear on an expectation, and counts all that are selected.
    fn read(&self, reading: &Reading, judge: &mut Judge, watcher: &mut dyn Watcher) -> Result<u64, Error> {
        let (selection, catalog) = (self.selection, self.selection.catalog);
        let bears = |kind| {
            judge.sequences.iter().any(|it| it.reads(kind))
                || self.roles.has_marks(kind)
                || !self.parts[kind].rules.is_empty()
        };
        let wanted = catalog.by_class(bears);
        let sift = |(sieve, count): &mut (Sieve, usize), batch: &Batch| {
            sieve.sift(batch, &wanted);
            let counts = batch.groups().map(|group| match catalog.kind_of_class(group.class_index()) {
                kind if !self.parts[kind].is_counted => 0,
                kind if selection.contains_all(kind) && !reading.looks_back() => group.events().len(),
                _ => group.events().filter(|&event| selection.contains(event) && !reading.is_early(event)).count(),
            });
            *count = counts.sum();
        };
        let (mut feeder, mut events) = (Feeder::new(reading, |event| selection.contains(event), watcher), 0);
        reading.trace.map_ordered(Default::default, sift, |(sieve, count), batch| {
            events += *count as u64;
            feeder.begin(batch);
            judge.timeline.observer.quotes.begin_batch(feeder.first, batch);
            feeder.sifted(batch, sieve, judge)?;
            judge.timeline.observer.quote_spans(Some(batch));
            Ok::<_, Error>(())
        })?;
        Ok(events)
    }
}

/// That there is a trace, and that nothing of it was lost.
fn judge_whole(events: u64, losses: Losses, notices: Offences, coverage: &Coverage, bench: &Bench) -> Finding {
    let whole = coverage.whole();
    let has_lost = losses.gaps > 0 || whole.gaps.iter().any(|gap| gap.reason.is_loss());
    let (events, is_empty) = (counted(events, "event"), whole.duration == 0);
    if is_empty && !has_lost && bench.catalog.trace.streams().is_empty() {
        return notices.into_finding(Judgement::Broken, "the trace has no packets".into());
    } else if is_empty && (!has_lost || bench.allows_gaps) {
        return cannot_tell(&events, "no time is covered");
    }
    let summary = format!("{events}; {}{}", NotCovered::summary(&whole.gaps, losses), bench.time(&whole));
    let judgement = if has_lost && !bench.allows_gaps { Judgement::Broken } else { Judgement::Holds };
    let unquoted = whole.gaps.iter().filter(|gap| !gap.reason.is_noticed() || losses.gaps == 0);
    let remarks = unquoted.map(|gap| format!("not covered: {gap}")).collect();
    Finding { remarks, ..notices.into_finding(judgement, summary) }
}

struct Judge<'a> {
    timeline: Timeline<'a, Tallies<'a>>,
    sequences: Vec<Sequence<'a>>,
    losses: Losses,
    notices: Offences,
}

struct Tallies<'a> {
    check: &'a Check<'a>,
    text: &'a TextFormat<'a>,
    counts: Vec<counts::Tally>,
    spans: Vec<spans::Tally>,
    quotes: Quotes,
    /// For each state, the last event before the window that gave it a forbidden value.
    held: Vec<String>,
}

impl Sink for Judge<'_> {
    #[inline(always)]
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        let Tallies { check, text, .. } = self.timeline.observer;
        self.timeline.event(sample);
        for sequence in &mut self.sequences {
            sequence.event(
                sample,
                text,
                &check.counts[sequence.rule],
                &mut self.timeline.observer.counts[sequence.rule],
            );
        }
        for &(index, mut counts, state) in &check.parts[sample.kind].rules {
            let rule = &check.counts[index];
            let found = rule.test(sample);
            if let Some(state) = state {
                // A report offends too, unless the value is one that is known already.
                counts |= self.timeline.state(state) != Some(found as u64);
                self.timeline.set_state(state, Some(found as u64), sample.tick);
                if sample.is_early && found == Match::Yes {
                    self.timeline.observer.held[state] = counts::quote_held(text, sample);
                }
            }
            if counts && !sample.is_early {
                rule.count(&mut self.timeline.observer.counts[index], found, || text.event(sample.event));
            }
        }
        Ok(())
    }

    fn upset(&mut self, upset: Upset, notice: &Notice) -> Result<(), Error> {
        self.timeline.upset(upset);
        self.sequences.iter_mut().for_each(|sequence| sequence.upset(upset));
        if let Upset::Loss(loss) = upset {
            self.losses.add(loss);
            self.notices.add(|| self.timeline.observer.text.notice(notice));
        }
        Ok(())
    }
}

impl Tallies<'_> {
    fn quote_spans(&mut self, batch: Option<&Batch>) {
        if !self.spans.is_empty() {
            self.quotes.end_batch(batch, self.text, |rule, quote| self.spans[rule].offences.quoted.push(quote));
        }
    }
}

impl Observer for Tallies<'_> {
    type Token = Token;

    fn state_inherited(&mut self, Place { state, .. }: Place, value: u64, _: u64) {
        let rules = self.check.counts.iter().zip(&mut self.counts);
        for (rule, tally) in rules.filter(|(rule, _)| rule.states.iter().any(|&(_, own)| own == state)) {
            rule.count(tally, Match::of_value(value), || self.held[state].clone());
        }
    }

    #[inline]
    fn span_began(&mut self, _: usize, _: u64, sample: Option<Sample>) -> Token {
        self.quotes.began(sample?)
    }

    #[inline]
    fn span_ended(&mut self, ended: EndedSpan<Token>, sample: Option<Sample>) {
        for (index, (rule, tally)) in self.check.spans.iter().zip(&mut self.spans).enumerate() {
            if rule.time(tally, &ended) {
                let took = self.check.roles.catalog.time.duration(ended.end - ended.begin);
                self.quotes.offends(index, &ended, took, sample.map(|sample| self.text.event(sample.event)));
            }
        }
        self.quotes.ended(ended.token);
    }

    fn spans_doubted(&mut self, span: usize) {
        let rules = self.check.spans.iter().zip(&mut self.spans);
        rules.filter(|(rule, _)| rule.span == span).for_each(|(_, tally)| tally.doubt());
    }
}
