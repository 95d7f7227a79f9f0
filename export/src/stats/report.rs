//! The results. Their JSON has the names of these fields.

use serde::Serialize;
use serde_json::Value;

use super::History;
use super::durations::{Durations, Latencies, StateTimes, Stay};
use super::tally::Tally;
use crate::catalog::{Field, Shape, Timebase};
use crate::timeline::Roles;
use crate::{Losses, Selection};

/// The statistics of a trace. `Display` draws them for a terminal.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The number of selected events.
    pub total: u64,
    /// When the trace begins, from its clocks' origin; `None` if it has no clock.
    pub begin_ns: Option<i64>,
    /// How long it lasts.
    pub duration: Option<Duration>,
    /// What it lacks.
    pub losses: Losses,
    /// Each type of event that could have been selected.
    pub events: Vec<EventStats>,
    /// Each field of a `"change"` event.
    pub states: Vec<StateStats>,
    /// Each span.
    pub spans: Vec<SpanStats>,
    /// The selected events over time.
    pub rate: Option<Rate>,
}

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Duration {
    /// In nanoseconds.
    pub ns: f64,
    /// In cycles, if all clocks have one frequency.
    pub cycles: Option<u64>,
}

/// One type of event.
#[derive(Debug, Serialize)]
pub struct EventStats {
    /// Its name.
    pub name: String,
    /// How many were selected.
    pub count: u64,
    /// Their mean rate over the whole trace.
    pub per_second: Option<f64>,
    /// Its numeric fields and arrays of numbers.
    pub fields: Vec<FieldStats>,
}

/// The range of a field. NaN is left out of it.
#[derive(Debug, Serialize)]
pub struct FieldStats {
    /// Its name.
    pub name: String,
    /// The least value, as JSON Lines has it.
    pub min: Value,
    /// The greatest value.
    pub max: Value,
    /// Both in the field's own base.
    #[serde(skip)]
    pub shown: [String; 2],
}

/// The time that a field spent at each value.
#[derive(Debug, Serialize)]
pub struct StateStats {
    /// `event.field`.
    pub name: String,
    /// The values, longest held first.
    pub values: Vec<ValueStats>,
    /// The time before it was first seen, from each loss until it was next seen, and in values not selected.
    pub unknown: Duration,
}

/// One value of a state.
#[derive(Debug, Serialize)]
pub struct ValueStats {
    /// Its label or number; `(other)` gathers those past the first few hundred.
    pub name: String,
    /// How long it was held in all.
    pub time: Duration,
    /// How often it was entered.
    pub visits: u64,
}

/// One span.
#[derive(Debug, Serialize)]
pub struct SpanStats {
    /// Its name.
    pub name: String,
    /// How many ended.
    pub count: u64,
    /// How long those took.
    pub latency: Option<Latency>,
    /// How many were open at a loss.
    pub cut: u64,
    /// How many never ended.
    pub unfinished: u64,
    /// How many ends had no begin.
    pub unmatched_ends: u64,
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

/// Counts in equal stretches of time from the trace's beginning. The last may be shorter.
#[derive(Debug, Serialize)]
pub struct Rate {
    /// The length of a stretch.
    pub bin: Duration,
    /// The selected events in each.
    pub counts: Vec<u64>,
    /// Whether each touches a gap.
    pub lossy: Vec<bool>,
}

impl Duration {
    pub(crate) fn of(time: &Timebase, ticks: u64) -> Self {
        Self { ns: time.in_nanoseconds(ticks as f64), cycles: time.counts_cycles.then_some(ticks) }
    }
}

impl Report {
    pub(super) fn new(selection: &Selection, roles: &Roles, mut tally: Tally, mut history: History) -> Self {
        let time = &selection.catalog.time;
        let ticks = history.timeline.finish().saturating_sub(time.start);
        let duration = time.is_timed.then(|| Duration::of(time, ticks));
        let events: Vec<_> = (selection.kinds().map(|(index, kind)| (kind, &tally.kinds[index])))
            .map(|(kind, tally)| EventStats {
                name: kind.name.clone(),
                count: tally.count,
                per_second: duration.filter(|_| ticks > 0).map(|duration| tally.count as f64 * 1e9 / duration.ns),
                fields: tally.extremes().map(|(field, ends)| FieldStats::new(field, ends)).collect(),
            })
            .collect();
        let Durations { states, spans } = &history.timeline.observer;
        let states =
            roles.states.iter().zip(states).map(|(state, times)| StateStats::new(&state.name, times, time, ticks));
        let spans = roles.spans.iter().zip(spans).enumerate().map(|(index, (events, latencies))| SpanStats {
            name: events.span.name.clone(),
            count: latencies.histogram.len(),
            latency: Latency::new(latencies, time),
            cut: latencies.cut,
            unfinished: latencies.unfinished,
            unmatched_ends: history.timeline.unmatched_ends(index),
        });
        let rate = (time.is_timed && ticks > 0).then(|| {
            let last = time.start + ticks - 1;
            // Both must have bins of one width.
            let reach = last.saturating_add(1);
            _ = (tally.bins.index(reach), history.lossy.index(reach));
            let lossy = history.lossy.up_to(last).iter().map(|gaps| *gaps > 0).collect();
            Rate { counts: tally.bins.up_to(last), bin: Duration::of(time, tally.bins.width()), lossy }
        });
        Self {
            total: events.iter().map(|event| event.count).sum(),
            begin_ns: time.is_timed.then(|| time.nanoseconds(time.start)),
            duration,
            losses: history.losses,
            events,
            states: states.collect(),
            spans: spans.collect(),
            rate,
        }
    }

    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report has only strings for keys");
        // JSON allows DEL and the C1 controls unescaped, but terminals act on them.
        let spell = |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.into() };
        json.chars().map(spell).collect()
    }
}

impl FieldStats {
    fn new(field: &Field, ends: [Vec<u64>; 2]) -> Self {
        let shape = field.shape.number().unwrap_or(&field.shape);
        let [(min, shown_min), (max, shown_max)] = ends.map(|words| {
            let (mut plain, mut shown) = (Vec::new(), Vec::new());
            match shape {
                Shape::Integer(integer) | Shape::Wide(integer) if integer.hex || integer.bits > 64 => {
                    integer.put_wide(&words, &mut shown);
                }
                _ => shape.put_number(words[0], &mut shown),
            }
            if shape.is_word() {
                shape.put_number(words[0], &mut plain);
            }
            let shown = String::from_utf8_lossy(&shown).into_owned();
            // Wide integers and infinities are strings.
            (serde_json::from_slice(&plain).unwrap_or_else(|_| shown.clone().into()), shown)
        });
        Self { name: field.name.clone(), min, max, shown: [shown_min, shown_max] }
    }
}

impl StateStats {
    fn new(name: &str, times: &StateTimes, time: &Timebase, ticks: u64) -> Self {
        let mut stays: Vec<_> = times.stays().collect();
        stays.sort_by_key(|(_, stay)| std::cmp::Reverse(stay.ticks));
        let unknown = Duration::of(time, stays.iter().fold(ticks, |left, (_, stay)| left.saturating_sub(stay.ticks)));
        let value =
            |(name, stay): (_, Stay)| ValueStats { name, time: Duration::of(time, stay.ticks), visits: stay.visits };
        Self { name: name.to_owned(), values: stays.into_iter().map(value).collect(), unknown }
    }
}

impl Latency {
    fn new(latencies: &Latencies, time: &Timebase) -> Option<Self> {
        let Latencies { histogram, min, max: (max, began), total, .. } = latencies;
        let percentile = |share| Duration::of(time, histogram.value_at_quantile(share).min(*max));
        (!histogram.is_empty()).then(|| Self {
            min: Duration::of(time, *min),
            p50: percentile(0.5),
            p90: percentile(0.9),
            p99: percentile(0.99),
            p999: percentile(0.999),
            max: Duration::of(time, *max),
            mean_ns: time.in_nanoseconds(*total as f64 / histogram.len() as f64),
            longest_began_ns: time.nanoseconds(*began),
        })
    }
}
