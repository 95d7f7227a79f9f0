//! The section on spans: their latencies, exact or as lower bounds.

use std::fmt::{self, Formatter};

use hdrhistogram::Histogram;
use serde::Serialize;

use super::table::table;
use crate::catalog::{Duration, Timebase};
use crate::text::printable;
use crate::timeline::{Counts, EndedSpan, Outcome, SpanEvents};

/// A span with more keys than this has no figures for each.
const MOST_KEYS: usize = 32;

/// One span.
#[derive(Debug, Serialize)]
pub struct SpanStats {
    /// Its name.
    pub name: String,
    /// How many ended and are timed exactly.
    pub count: u64,
    /// How long those took.
    pub latency: Option<Latency>,
    /// The same for each key, if there are from 2 to 32.
    pub keys: Vec<KeyStats>,
    /// How many more were paired while spans may have been open whose begins are not in the trace.
    pub bounded: u64,
    /// How long those took at least.
    pub at_least: Option<Latency>,
    /// How many were open at a gap.
    pub cut: u64,
    /// How many began in a gap, or while one of the two events was filtered or disabled.
    pub unmeasured: u64,
    /// How many never ended.
    pub unfinished: u64,
    /// How many ends had no begin.
    pub unmatched_ends: u64,
    /// A warning, if they were paired oldest first but look like calls that nest.
    pub nesting: Option<String>,
}

/// The exactly timed spans of one key.
#[derive(Debug, Serialize)]
pub struct KeyStats {
    /// The key's label or number.
    pub key: String,
    /// How many there were.
    pub count: u64,
    /// How long they took.
    pub latency: Latency,
}

/// Percentiles are exact below 2,048 cycles, and at most 0.1% too high above.
#[derive(Debug, Serialize)]
pub struct Latency {
    /// The shortest.
    pub min: Duration,
    /// The median.
    pub p50: Duration,
    /// The 90th percentile.
    pub p90: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The 99.9th percentile.
    pub p999: Duration,
    /// The longest.
    pub max: Duration,
    /// The mean.
    pub mean_ns: f64,
    /// When the longest began, from the clocks' origin.
    pub longest_began_ns: i64,
}

pub(super) struct Latencies {
    /// The exact ones, as long as there are few keys.
    keys: Vec<u64>,
    by_key: Vec<Lengths>,
    is_by_key: bool,
    /// The other exact ones.
    exact: Lengths,
    bounds: Lengths,
    cut: u64,
    unfinished: u64,
}

#[derive(Clone)]
struct Lengths {
    /// Exact below 2,048 ticks, and to three figures above.
    histogram: Histogram<u64>,
    min: u64,
    /// The longest, and when it began.
    max: (u64, u64),
    total: u128,
}

impl Default for Lengths {
    fn default() -> Self {
        let histogram = Histogram::new(3).expect("three significant figures are within the limit of five");
        Self { histogram, min: u64::MAX, max: (0, 0), total: 0 }
    }
}

impl Lengths {
    #[inline]
    fn add(&mut self, begin: u64, ticks: u64) {
        if ticks > self.max.0 || self.histogram.is_empty() {
            self.max = (ticks, begin);
        }
        self.min = self.min.min(ticks);
        self.total += u128::from(ticks);
        if self.histogram.record(ticks).is_err() {
            self.histogram.saturating_record(ticks);
        }
    }

    fn merge(&mut self, other: &Self) {
        let order = |&(ticks, begin): &(u64, u64)| (ticks, std::cmp::Reverse(begin));
        let filled = [&*self, other].into_iter().filter(|lengths| !lengths.histogram.is_empty());
        self.max = filled.map(|lengths| lengths.max).max_by_key(order).unwrap_or_default();
        self.min = self.min.min(other.min);
        self.total += other.total;
        self.histogram.add(&other.histogram).expect("a histogram grows to hold another");
    }

    fn latency(&self, time: &Timebase) -> Option<Latency> {
        let Self { histogram, min, max: (max, began), total } = self;
        let percentile = |share| time.duration(histogram.value_at_quantile(share).min(*max));
        (!histogram.is_empty()).then(|| Latency {
            min: time.duration(*min),
            p50: percentile(0.5),
            p90: percentile(0.9),
            p99: percentile(0.99),
            p999: percentile(0.999),
            max: time.duration(*max),
            mean_ns: time.in_nanoseconds(*total as f64 / histogram.len() as f64),
            longest_began_ns: time.nanoseconds(*began),
        })
    }
}

impl Latencies {
    pub fn new(span: &SpanEvents) -> Self {
        let (keys, by_key, exact, bounds) = Default::default();
        let is_by_key = span.key.as_ref().is_some_and(|shape| shape.is_word());
        Self { keys, by_key, is_by_key, exact, bounds, cut: 0, unfinished: 0 }
    }

    #[inline]
    pub fn add(&mut self, EndedSpan { key, begin, end, outcome, .. }: EndedSpan<()>) {
        match outcome {
            Outcome::Ended if self.is_by_key => self.of_key(key).add(begin, end - begin),
            Outcome::Ended => self.exact.add(begin, end - begin),
            Outcome::AtLeast => self.bounds.add(begin, end - begin),
            Outcome::Cut => self.cut += 1,
            Outcome::Unfinished => self.unfinished += 1,
        }
    }

    #[inline]
    fn of_key(&mut self, key: u64) -> &mut Lengths {
        // Which key comes next is a toss-up, so a search that does not stop early is the quicker.
        let found =
            self.keys.iter().enumerate().fold(0, |found, (at, own)| found | ((at + 1) * usize::from(*own == key)));
        if found > 0 {
            return &mut self.by_key[found - 1];
        }
        if self.keys.len() == MOST_KEYS {
            self.is_by_key = false;
            self.join_keys();
            return &mut self.exact;
        }
        self.keys.push(key);
        self.by_key.push(Lengths::default());
        &mut self.by_key[self.keys.len() - 1]
    }

    fn join_keys(&mut self) {
        self.keys.clear();
        self.by_key.drain(..).for_each(|lengths| self.exact.merge(&lengths));
    }

    /// Turns the exact ones into bounds.
    pub fn doubt(&mut self) {
        self.join_keys();
        self.bounds.merge(&std::mem::take(&mut self.exact));
    }

    pub fn sum_up(&self, span: &SpanEvents, counts: Counts, time: &Timebase) -> SpanStats {
        let mut exact = self.exact.clone();
        self.by_key.iter().for_each(|lengths| exact.merge(lengths));
        let mut keys: Vec<_> = self.keys.iter().zip(&self.by_key).filter(|_| self.keys.len() > 1).collect();
        keys.sort_by_key(|(key, _)| **key as i64);
        let of_key = |(&word, lengths): (&u64, &Lengths)| {
            let mut key = Vec::new();
            span.key.as_ref()?.put_name(word, &mut key);
            let key = String::from_utf8_lossy(&key).into_owned();
            Some(KeyStats { key, count: lengths.histogram.len(), latency: lengths.latency(time)? })
        };
        SpanStats {
            name: span.span.name.clone(),
            count: exact.histogram.len(),
            latency: exact.latency(time),
            keys: keys.into_iter().filter_map(of_key).collect(),
            bounded: self.bounds.histogram.len(),
            at_least: self.bounds.latency(time),
            cut: self.cut,
            unmeasured: counts.unmeasured,
            unfinished: self.unfinished,
            unmatched_ends: counts.unmatched_ends,
            nesting: counts.seem_nested.then(|| span.span.nesting_advice()),
        }
    }
}

pub(super) fn draw(f: &mut Formatter, spans: &[SpanStats]) -> fmt::Result {
    let row = |name: String, count: u64, latency: Option<&Latency>, sign: &str, remark: String| {
        let times = latency.map(|l| [l.min, l.p50, l.p90, l.p99, l.p999, l.max].map(|time| format!("{sign}{time}")));
        let [min, p50, p90, p99, p999, max] = times.unwrap_or_default();
        [name, count.to_string(), min, p50, p90, p99, p999, max, remark]
    };
    let mut rows = Vec::new();
    for span in spans {
        let odd = [
            (span.cut, "cut by a loss"),
            (span.unmeasured, "not measured"),
            (span.unfinished, "never ended"),
            (span.unmatched_ends, "never began"),
        ];
        let odd: Vec<_> = odd.iter().filter(|it| it.0 > 0).map(|(count, why)| format!("{count} {why}")).collect();
        rows.push(row(span.name.clone(), span.count, span.latency.as_ref(), "", odd.join(", ")));
        let of_key = |it: &KeyStats| row(format!("  {}", it.key), it.count, Some(&it.latency), "", String::new());
        rows.extend(span.keys.iter().map(of_key));
        if let Some(at_least) = &span.at_least {
            let why = "lower bounds: unseen spans may have been open".into();
            rows.push(row("  (inexact)".into(), span.bounded, Some(at_least), "≥ ", why));
        }
    }
    table(f, ["<Span", "Count", "Min", "p50", "p90", "p99", "p99.9", "Max", "<"], rows)?;
    let mut warnings = spans.iter().filter_map(|span| Some(format!("{}: {}", span.name, span.nesting.as_ref()?)));
    warnings.try_for_each(|warning| writeln!(f, "{}", printable(&warning)))
}
