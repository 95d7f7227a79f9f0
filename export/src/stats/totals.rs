//! The section on what the core counted, which is exact however many events the link lost.

use std::fmt::{self, Formatter};

use serde::Serialize;

use super::table::{rate, table};
use crate::catalog::{Duration, Timebase};
use crate::coverage::Coverage;
use crate::totals::{Counters, Gain, Measure, Readings, Total};

/// A counter's history is kept in at most this many stretches, and drawn in half as many columns.
const STRETCHES: usize = 64;
const BLOCKS: [char; 9] = ['_', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One of the core's counters.
#[derive(Debug, Serialize)]
pub struct TotalStats {
    /// What it adds up.
    pub measure: Measure,
    /// The event, field, channel, span or clock that it is about.
    pub subject: String,
    /// What it gained; for the longest span, the most.
    pub value: i128,
    /// The time between its first and its last reading in each run.
    pub time: Duration,
    /// That of the clock whose cycles it counts, in hertz.
    pub clock_hz: u64,
    /// The same in consecutive stretches of that time.
    pub over_time: Vec<Stretch>,
    /// The event that carries it, which stands for its clock domain.
    #[serde(skip)]
    kind: usize,
}

/// What a counter gained in some of its time.
#[derive(Debug, Serialize)]
pub struct Stretch {
    /// When that begins, from the clocks' origin.
    pub begin_ns: i64,
    /// How long it lasts.
    pub time: Duration,
    /// The gain.
    pub value: i128,
}

/// A counter's gains so far. Neighbours are joined when there are too many.
#[derive(Clone, Default)]
struct History {
    /// The first tick, the number of ticks and the amount.
    stretches: Vec<(u64, u64, i128)>,
    /// A stretch takes further gains until it is this long.
    width: u64,
}

fn joined(measure: Measure, a: i128, b: i128) -> i128 {
    if measure == Measure::Longest { a.max(b) } else { a.saturating_add(b) }
}

impl History {
    fn add(&mut self, measure: Measure, gain: Gain) {
        self.push(measure, (gain.from, gain.until - gain.from, gain.amount));
        if self.stretches.len() > STRETCHES {
            self.width = 2 * self.stretches.iter().map(|stretch| stretch.1 / STRETCHES as u64 + 1).sum::<u64>();
            std::mem::take(&mut self.stretches).into_iter().for_each(|stretch| self.push(measure, stretch));
        }
    }

    fn push(&mut self, measure: Measure, stretch: (u64, u64, i128)) {
        match self.stretches.last_mut().filter(|last| last.1 < self.width) {
            Some(last) => (last.1, last.2) = (last.1.saturating_add(stretch.1), joined(measure, last.2, stretch.2)),
            None => self.stretches.push(stretch),
        }
    }
}

pub(super) struct Totals<'c> {
    pub counters: &'c Counters<'c>,
    readings: Readings,
    histories: Vec<History>,
}

impl<'c> Totals<'c> {
    pub fn new(counters: &'c Counters<'c>) -> Self {
        Self { counters, readings: Readings::default(), histories: vec![History::default(); counters.all.len()] }
    }

    pub fn add(&mut self, total: Total, coverage: &Coverage) {
        if let Some(gain) = self.readings.gain(total, self.counters, coverage) {
            self.histories[gain.counter].add(self.counters.all[gain.counter].measure, gain);
        }
    }

    pub fn sum_up(&self, time: &Timebase) -> Vec<TotalStats> {
        let read = self.counters.all.iter().zip(&self.histories).filter(|(_, history)| !history.stretches.is_empty());
        let sum_up = read.map(|(counter, History { stretches, .. })| {
            let stretch =
                |&(from, ticks, value)| Stretch { begin_ns: time.nanoseconds(from), time: time.duration(ticks), value };
            TotalStats {
                measure: counter.measure,
                subject: counter.subject.clone(),
                value: stretches.iter().fold(0, |all, stretch| joined(counter.measure, all, stretch.2)),
                time: time.duration(stretches.iter().fold(0, |all: u64, stretch| all.saturating_add(stretch.1))),
                clock_hz: counter.hz,
                over_time: stretches.iter().map(stretch).collect(),
                kind: counter.kind,
            }
        });
        sum_up.collect()
    }
}

impl TotalStats {
    fn per_second(&self) -> f64 {
        self.value as f64 * 1e9 / self.time.ns
    }

    /// Its rate over its time, from zero to the highest.
    fn sparkline(&self) -> String {
        let (width, mut columns, mut begin) = (self.time.ns / (STRETCHES / 2) as f64, [0.0; STRETCHES / 2], 0.0);
        for Stretch { time, value, .. } in &self.over_time {
            for (column, sum) in columns.iter_mut().enumerate() {
                let shared =
                    f64::min(begin + time.ns, (column + 1) as f64 * width) - f64::max(begin, column as f64 * width);
                *sum += *value as f64 * shared.max(0.0) / time.ns;
            }
            begin += time.ns;
        }
        let peak = columns.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        columns.iter().map(|sum| BLOCKS[((sum / peak * 8.0 - 1e-6).ceil() as usize).min(8)]).collect()
    }
}

/// With `is_whole`, no reading is missing from the trace.
pub(super) fn draw(f: &mut Formatter, totals: &[TotalStats], is_whole: bool) -> fmt::Result {
    let Some(time) = totals.iter().map(|total| total.time).max_by(|a, b| a.ns.total_cmp(&b.ns)) else { return Ok(()) };
    let all = |measure| totals.iter().filter(move |total| total.measure == measure);
    let beside = |own: &TotalStats, measure| all(measure).find(|it| it.subject == own.subject && it.kind == own.kind);
    let shown = |total: Option<&TotalStats>| total.map_or(String::new(), |total| total.value.to_string());
    writeln!(f, "\nCounted in the core over {time}, whatever was filtered or lost:")?;

    let counts = all(Measure::Count).map(|count| {
        let cycles = all(Measure::Cycles).find(|cycles| cycles.kind == count.kind);
        let share =
            beside(count, Measure::Stalled).zip(cycles).map(|(stalled, all)| stalled.per_second() / all.per_second());
        let share = share.map_or(String::new(), |share| format!("{:.1}%", 100.0 * share));
        let discarded = shown(beside(count, Measure::Discarded));
        [count.subject.clone(), count.value.to_string(), rate(count.per_second()), discarded, share, count.sparkline()]
    });
    table(f, ["<Event", "Count", "Rate", "?Discarded", "?Stalled", "<Over time"], counts.collect())?;

    let bytes = all(Measure::Bytes)
        .map(|it| [it.subject.clone(), it.value.to_string(), rate(it.per_second()).replace('/', "B/"), it.sparkline()]);
    table(f, ["<Channel", "Bytes", "Rate", "<Over time"], bytes.collect())?;

    let sums = all(Measure::Sum).map(|sum| {
        let sign = if sum.value < 0 { "-" } else { "" };
        [sum.subject.clone(), sum.value.to_string(), format!("{sign}{}", rate(sum.per_second().abs())), sum.sparkline()]
    });
    table(f, ["<Field", "Sum", "Rate", "<Over time"], sums.collect())?;

    // The time includes that of spans which are still open, so it gives no mean latency.
    let spans = all(Measure::Spans).map(|spans| {
        let cell = |measure, show: &dyn Fn(&TotalStats) -> String| beside(spans, measure).map_or(String::new(), show);
        let length = |it: &TotalStats| Duration { ns: it.value as f64 * 1e9 / it.clock_hz as f64, cycles: None };
        let is_exact = is_whole && beside(spans, Measure::Untimed).is_some_and(|untimed| untimed.value == 0);
        let longest = cell(Measure::Longest, &|it| format!("{}{}", if is_exact { "" } else { "≥ " }, length(it)));
        let open = cell(Measure::Time, &|it| format!("{:.2}", it.per_second() / it.clock_hz as f64));
        let time = cell(Measure::Time, &|it| length(it).to_string());
        [
            spans.subject.clone(),
            spans.value.to_string(),
            time,
            open,
            if spans.value > 0 { longest } else { String::new() },
        ]
    });
    table(f, ["<Span", "Ended", "Time open", "Open on average", "Longest"], spans.collect())
}
