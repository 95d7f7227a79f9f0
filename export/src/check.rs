//! Tests a trace against expectations.

use std::fmt;
use std::str::FromStr;

use tracefab_decoder::Notice;

use crate::read::{self, Gap, Sample, Sink, counted};
use crate::select::Operator;
use crate::stats::Duration;
use crate::text::{TextFormat, printable};
use crate::timeline::{EndedSpan, Observer, Outcome, Roles, Timeline};
use crate::{Condition, Error, Losses, QueryError, Selection, Span, Watcher};

/// Offences that are quoted for each expectation.
const QUOTED: usize = 10;

/// A bound on how many events meet a condition, such as `irq >= 1`.
#[derive(Clone, Debug)]
pub struct Count {
    text: String,
    condition: Condition,
    operator: Operator,
    bound: u64,
}

/// A bound on how long a span may take, such as `read=200ns` or `read=20cycles`.
#[derive(Clone, Debug)]
pub struct MaxSpan {
    text: String,
    span: String,
    limit: Limit,
}

#[derive(Clone, Copy, Debug)]
enum Limit {
    Cycles(u64),
    Picoseconds(u128),
}

/// Expectations, fitted to a trace.
pub struct Check<'c> {
    selection: &'c Selection<'c>,
    roles: Roles<'c>,
    counts: Vec<(Count, Selection<'c>)>,
    /// Each with the index of its span, and its limit in ticks.
    limits: Vec<(MaxSpan, usize, u64)>,
}

/// How a trace fared. `Display` gives a line for each expectation, and quotes what offends.
#[derive(Debug)]
pub struct Verdict {
    /// First that there is a trace and nothing of it was lost, then the counts, then the spans.
    pub findings: Vec<Finding>,
}

/// How one expectation fared.
#[derive(Debug, Default)]
pub struct Finding {
    /// Whether it holds.
    pub holds: bool,
    /// What was expected and what was found.
    pub summary: String,
    /// The number of offences.
    pub offences: u64,
    /// The first few of them.
    pub quoted: Vec<String>,
}

impl Count {
    /// Expects no event to meet `condition`.
    pub fn forbidding(condition: &str) -> Result<Self, QueryError> {
        let text = format!("no {}", condition.trim());
        Ok(Self { text, condition: condition.parse()?, operator: Operator::Equal, bound: 0 })
    }

    /// Whether the `count`th event is one too many.
    fn is_exceeded_by(&self, count: u64) -> bool {
        match self.operator {
            Operator::Less => count >= self.bound,
            Operator::AtMost | Operator::Equal => count > self.bound,
            Operator::NotEqual | Operator::Greater | Operator::AtLeast => false,
        }
    }
}

impl FromStr for Count {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        let (condition, operator, bound) = Condition::with_count(text)?;
        Ok(Self { text: format!("count of {}", text.trim()), condition, operator, bound })
    }
}

impl FromStr for MaxSpan {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        let syntax = || QueryError::Syntax("expected SPAN=LIMIT, with a limit in cycles, ns, us, ms or s".into());
        let (span, limit) = text.split_once('=').ok_or_else(syntax)?;
        let (span, written) = (span.trim_end_matches('<').trim(), limit.trim());
        let number = written.trim_end_matches(char::is_alphabetic);
        let (unit, number) = (written[number.len()..].to_lowercase(), number.trim().replace('_', ""));
        let units = [("ps", 1.0), ("ns", 1e3), ("us", 1e6), ("µs", 1e6), ("μs", 1e6), ("ms", 1e9), ("s", 1e12)];
        let limit = match units.into_iter().find(|(name, _)| *name == unit) {
            Some((_, size)) => {
                let number = number.parse().ok().filter(|number: &f64| *number >= 0.0).ok_or_else(syntax)?;
                Limit::Picoseconds((number * size).round() as u128)
            }
            None if matches!(&*unit, "cycle" | "cycles") => Limit::Cycles(number.parse().map_err(|_| syntax())?),
            None => return Err(syntax()),
        };
        Ok(Self { text: format!("{span} within {written}"), span: span.to_owned(), limit })
    }
}

impl<'c> Check<'c> {
    /// Expectations of the events in `selection`. A name that the trace does not declare is an error.
    pub fn new(selection: &'c Selection<'c>, counts: &[Count], spans: &[MaxSpan]) -> Result<Self, QueryError> {
        let (catalog, roles) = (selection.catalog, Roles::new(selection));
        let count =
            |count: &Count| Ok((count.clone(), Selection::new(catalog, std::slice::from_ref(&count.condition))?));
        let limit = |max: &MaxSpan| {
            let names = || roles.spans.iter().map(|events| &*events.span.name);
            let index = names().position(|name| name == max.span);
            let index = index.ok_or_else(|| match catalog.spans.iter().find(|span| span.name == max.span) {
                Some(Span { name, begin, .. }) => QueryError::Mismatch(printable(&format!(
                    "the span `{name}` begins with `{begin}`, which is not selected"
                ))),
                None => QueryError::unknown("span", &max.span, names()),
            })?;
            let ticks = match max.limit {
                Limit::Cycles(cycles) if catalog.time.counts_cycles => cycles,
                Limit::Cycles(_) => {
                    return Err(QueryError::Mismatch("the trace has no single clock rate to count cycles in".into()));
                }
                Limit::Picoseconds(time) => catalog.time.ticks_within(time),
            };
            Ok((max.clone(), index, ticks))
        };
        let counts = counts.iter().map(count).collect::<Result<_, QueryError>>()?;
        let limits = spans.iter().map(limit).collect::<Result<_, QueryError>>()?;
        Ok(Self { selection, roles, counts, limits })
    }

    /// Reads the trace. `text` is how offending events are quoted.
    pub fn run(&self, text: &TextFormat, watcher: &mut dyn Watcher) -> Result<Verdict, Error> {
        let spans = SpanJudge { check: self, text, results: self.limits.iter().map(|_| Default::default()).collect() };
        let mut judge = Judge {
            timeline: Timeline::new(&self.roles, spans),
            counts: self.counts.iter().map(|_| Default::default()).collect(),
            events: 0,
            losses: Default::default(),
        };
        read::feed(self.selection, watcher, &mut judge)?;
        judge.timeline.finish();

        let (losses, lost) = judge.losses;
        let is_empty = self.selection.catalog.trace.streams().is_empty() && losses.gaps == 0;
        let summary = match is_empty {
            true => "the trace has no packets".into(),
            false => format!("{}; {losses}", counted(judge.events, "event")),
        };
        let mut findings = vec![Finding { holds: losses.gaps == 0 && !is_empty, summary, ..lost }];
        for ((expected, _), (count, finding)) in self.counts.iter().zip(judge.counts) {
            let holds = expected.operator.accepts(count.partial_cmp(&expected.bound));
            findings.push(Finding { holds, summary: format!("{}: found {count}", expected.text), ..finding });
        }
        for ((expected, ..), (count, longest, finding)) in self.limits.iter().zip(judge.timeline.observer.results) {
            let longest = Duration::of(&self.roles.catalog.time, longest);
            let summary = match count {
                0 => format!("{}: it never began", expected.text),
                _ => format!("{}: the longest of {count} took {longest:#}", expected.text),
            };
            findings.push(Finding { holds: finding.offences == 0, summary, ..finding });
        }
        Ok(Verdict { findings })
    }
}

impl Finding {
    fn offend(&mut self, quote: impl FnOnce() -> String) {
        self.offences += 1;
        if self.quoted.len() < QUOTED {
            self.quoted.push(quote());
        }
    }
}

struct Judge<'a> {
    timeline: Timeline<'a, SpanJudge<'a>>,
    counts: Vec<(u64, Finding)>,
    events: u64,
    losses: (Losses, Finding),
}

struct SpanJudge<'a> {
    check: &'a Check<'a>,
    text: &'a TextFormat<'a>,
    /// For each limit: how many spans there were, and the longest.
    results: Vec<(u64, u64, Finding)>,
}

impl Sink for Judge<'_> {
    #[inline]
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        let SpanJudge { check, text, .. } = self.timeline.observer;
        if !check.limits.is_empty() {
            self.timeline.event(sample);
        }
        self.events += u64::from(sample.selected);
        for ((expected, selection), (count, finding)) in check.counts.iter().zip(&mut self.counts) {
            if sample.selected && selection.contains(sample.event) {
                *count += 1;
                if expected.is_exceeded_by(*count) {
                    finding.offend(|| text.event(sample.event));
                }
            }
        }
        Ok(())
    }

    fn gap(&mut self, gap: Gap, notice: &Notice) -> Result<(), Error> {
        self.timeline.gap(gap);
        self.losses.0.add(gap);
        self.losses.1.offend(|| self.timeline.observer.text.notice(notice));
        Ok(())
    }

    fn step_back(&mut self, stream: Option<usize>) {
        self.timeline.step_back(stream);
    }
}

impl Observer for SpanJudge<'_> {
    /// The event that began the span, if it may have to be quoted.
    type Token = Option<String>;

    fn span_began(&mut self, span: usize, _: u64, sample: Option<Sample>) -> Option<String> {
        let mut limits = self.check.limits.iter().zip(&self.results);
        let is_wanted = limits.any(|((_, index, _), (.., finding))| *index == span && finding.quoted.len() < QUOTED);
        sample.filter(|_| is_wanted).map(|sample| self.text.event(sample.event))
    }

    /// A span that is still open counts once it is past the limit: that is what a hang looks like.
    fn span_ended(&mut self, ended: EndedSpan<Option<String>>, sample: Option<Sample>) {
        let ticks = ended.end - ended.begin;
        let limits = self.check.limits.iter().zip(&mut self.results);
        for ((.., limit), (count, longest, finding)) in limits.filter(|((_, index, _), _)| *index == ended.span) {
            (*count, *longest) = (*count + 1, ticks.max(*longest));
            if ticks > *limit {
                finding.offend(|| {
                    let took = Duration::of(&self.check.roles.catalog.time, ticks);
                    let end = match ended.outcome {
                        Outcome::Ended => sample.map(|sample| self.text.event(sample.event)).unwrap_or_default(),
                        Outcome::Cut => "(still open at a loss)".into(),
                        Outcome::Unfinished => "(never ended)".into(),
                    };
                    format!("{took:#}\n  {}\n  {end}", ended.token.as_deref().unwrap_or_default())
                });
            }
        }
    }
}

impl Verdict {
    /// Whether nothing was lost or damaged and every expectation holds.
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.holds)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{:<6}{}", if finding.holds { "ok" } else { "FAIL" }, printable(&finding.summary))?;
            finding.quoted.iter().flat_map(|quote| quote.lines()).try_for_each(|line| writeln!(f, "        {line}"))?;
            match finding.offences - finding.quoted.len() as u64 {
                0 => {}
                more => writeln!(f, "        and {more} more")?,
            }
        }
        Ok(())
    }
}
