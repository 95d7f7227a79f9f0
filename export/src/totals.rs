//! The totals that a core keeps, turned into what each counter gained from one reading to the next.
//!
//! A total counts from the core's reset, so the gain between two readings of one run is exact whatever was lost between.

use std::collections::HashMap;

use tracefab_decoder::Event;

use crate::catalog::{Integer, Shape};
use crate::coverage::Coverage;
use crate::{Catalog, Selection};

/// The event that carries a total; a further clock domain's has `:<domain>` after it.
const EVENT: &str = "tracefab:total";

/// What a counter adds up: the first word of its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// How often an event happened.
    Count,
    /// How often it found no room.
    Discarded,
    /// One of its fields.
    Sum,
    /// Cycles in which a transfer waited.
    Stalled,
    /// What a channel moved.
    Bytes,
    /// The cycles of a clock.
    Cycles,
    /// Spans that ended.
    Spans,
    /// The cycles that they were open, all together.
    Time,
    /// The cycles of the longest.
    Longest,
    /// Spans that the longest leaves out.
    Untimed,
}

pub struct Counter {
    pub measure: Measure,
    pub subject: String,
    /// The event that carries it.
    pub kind: usize,
    /// Of the clock whose cycles it counts.
    pub hz: u64,
}

/// The counters whose totals are selected.
pub struct Counters<'c> {
    catalog: &'c Catalog<'c>,
    pub all: Vec<Counter>,
    /// By kind and by the number in the event.
    numbered: HashMap<(usize, i128), usize>,
    /// The kinds that carry totals.
    pub kinds: Vec<usize>,
}

/// One reading of a counter.
#[derive(Clone, Copy)]
pub struct Total {
    counter: usize,
    stream: usize,
    tick: u64,
    value: i128,
}

/// What a counter gained in a stretch of time. For [`Measure::Longest`], the longest that ended in it.
#[derive(Clone, Copy)]
pub struct Gain {
    pub counter: usize,
    pub from: u64,
    pub until: u64,
    pub amount: i128,
}

/// Each counter's last reading, in each track.
#[derive(Default)]
pub struct Readings(HashMap<(usize, usize), (u64, i128)>);

impl Counter {
    /// The name of its graph on a timeline, with the unit of [`Counters::level`].
    pub fn graph_name(&self) -> String {
        let unit = match self.measure {
            Measure::Count | Measure::Spans | Measure::Sum | Measure::Cycles => "per second",
            Measure::Discarded => "discarded per second",
            Measure::Bytes => "bytes per second",
            Measure::Untimed => "untimed per second",
            Measure::Stalled => "stalled percent",
            Measure::Time => "mean open",
            Measure::Longest => "longest ns",
        };
        format!("{} {unit}", self.subject)
    }
}

impl<'c> Counters<'c> {
    pub fn new(selection: &Selection<'c>) -> Self {
        let catalog = selection.catalog;
        let mut counters = Self { catalog, all: Vec::new(), numbered: HashMap::new(), kinds: Vec::new() };
        for (index, kind) in selection.kinds().filter(|(index, _)| selection.contains_all(*index)) {
            let Some(domain) = kind.name.strip_prefix(EVENT).filter(|_| kind.is_bookkeeping) else { continue };
            let [.., number, value] = &kind.fields[..] else { continue };
            let Some(labels) = number.shape.labels().filter(|_| integer_of(&value.shape).is_some()) else { continue };
            let entry = format!("tracefab_clock{}", domain.replace(':', "_"));
            let own_hz = catalog.trace.segments().iter().find_map(|segment| segment.metadata.env_integer(&entry));
            let hz = own_hz.and_then(|hz| u64::try_from(hz).ok()).unwrap_or(catalog.time.hz).max(1);
            counters.kinds.push(index);
            for mapping in labels.mappings.iter() {
                let Some((measure, subject)) = mapping.label.split_once(' ') else { continue };
                let Ok(measure) = serde_json::from_value(measure.into()) else { continue };
                counters
                    .numbered
                    .extend(mapping.ranges.first().map(|range| ((index, *range.start()), counters.all.len())));
                counters.all.push(Counter { measure, subject: subject.to_owned(), kind: index, hz });
            }
        }
        counters
    }

    /// What a timeline draws for `gain`.
    pub fn level(&self, Gain { counter, from, until, amount }: Gain) -> f64 {
        let (Counter { measure, hz, .. }, amount) = (&self.all[counter], amount as f64);
        let per_second = amount * 1e9 / self.catalog.time.duration(until - from).ns;
        match measure {
            Measure::Stalled => 100.0 * per_second / *hz as f64,
            Measure::Time => per_second / *hz as f64,
            Measure::Longest => amount * 1e9 / *hz as f64,
            _ => per_second,
        }
    }

    /// `None` for an event that is no total.
    #[inline]
    pub fn read(&self, event: Event, kind: usize) -> Option<Total> {
        if !self.kinds.contains(&kind) {
            return None;
        }
        let own = &self.catalog.kinds[kind];
        let [.., number, value] = &own.fields[..] else { return None };
        let counter = *self.numbered.get(&(kind, own.cell(number, event).word().into()))?;
        let value = integer_of(&value.shape)?.big_value(own.cell(value, event).words).try_into().ok()?;
        Some(Total { counter, stream: event.packet().stream_index(), tick: self.catalog.time.tick_of(event), value })
    }
}

fn integer_of(shape: &Shape) -> Option<&Integer> {
    if let Shape::Integer(integer) | Shape::Wide(integer) = shape { Some(integer) } else { None }
}

impl Readings {
    /// Takes the totals of each stream in order. `None` for a first reading, unless the trace has all since the reset.
    pub fn gain(&mut self, total: Total, counters: &Counters, coverage: &Coverage) -> Option<Gain> {
        let Total { counter, stream, tick, value } = total;
        let track = coverage.track_of(stream);
        let at_reset = (coverage.tracks[track].whole_from == 0).then(|| (counters.catalog.time.tick(stream, 0), 0));
        let (from, before) = self.0.insert((track, counter), (tick, value)).or(at_reset)?;
        let amount =
            if counters.all[counter].measure == Measure::Longest { value } else { value.checked_sub(before)? };
        (coverage.window.0..tick).contains(&from).then_some(Gain { counter, from, until: tick, amount })
    }
}
