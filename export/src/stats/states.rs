//! The section on states: the time that each spent at each value.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use serde::Serialize;

use super::table::table;
use crate::catalog::{Duration, Shape, Timebase};

/// Values without a label that are told apart below this, and how many more of them above it.
const VALUES: usize = 256;
/// Values listed for each state; the JSON has them all.
const LISTED_VALUES: usize = 16;
const BAR_WIDTH: f64 = 24.0;

/// The time that a field spent at each value.
#[derive(Debug, Serialize)]
pub struct StateStats {
    /// `event.field`.
    pub name: String,
    /// The values, longest held first.
    pub values: Vec<ValueStats>,
    /// The time in which its value is known.
    pub covered: Duration,
    /// The rest of its stream's time, and the time in values that are not selected.
    pub unknown: Duration,
}

/// One value of a state.
#[derive(Debug, Serialize)]
pub struct ValueStats {
    /// Its label or number; `(other)` gathers those past the first few hundred.
    pub name: String,
    /// How long it was held in all.
    pub time: Duration,
    /// That as a share of the covered time, from 0 to 1.
    pub share: f64,
    /// How often it was entered.
    pub visits: u64,
}

#[derive(Clone, Copy, Default)]
struct Stay {
    ticks: u64,
    visits: u64,
}

pub(super) struct StateTimes<'r> {
    shape: &'r Shape,
    by_label: Vec<Stay>,
    small: Vec<Stay>,
    large: BTreeMap<u64, Stay>,
    rest: Stay,
}

impl<'r> StateTimes<'r> {
    pub fn new(shape: &'r Shape) -> Self {
        let by_label = vec![Stay::default(); shape.labels().map_or(0, |labels| labels.mappings.len())];
        Self { shape, by_label, small: Vec::new(), large: BTreeMap::new(), rest: Stay::default() }
    }

    #[inline(always)]
    pub fn add(&mut self, word: u64, ticks: u64) {
        let stay = self.stay(word);
        stay.ticks = stay.ticks.saturating_add(ticks);
        stay.visits += 1;
    }

    #[inline(always)]
    fn stay(&mut self, word: u64) -> &mut Stay {
        if let Shape::Integer(integer) = self.shape
            && let Some(label) = integer.label_index(word)
        {
            &mut self.by_label[label]
        } else if word < VALUES as u64 {
            self.small.resize(self.small.len().max(word as usize + 1), Stay::default());
            &mut self.small[word as usize]
        } else if self.large.len() < VALUES {
            self.large.entry(word).or_default()
        } else {
            self.large.get_mut(&word).unwrap_or(&mut self.rest)
        }
    }

    /// Each value that was seen, by name.
    fn stays(&self) -> impl Iterator<Item = (String, Stay)> {
        let labels = self.shape.labels().into_iter().flat_map(|labels| &*labels.mappings);
        let labelled = labels.map(|mapping| mapping.label.clone()).zip(self.by_label.iter().copied());
        let values = (0..).zip(&self.small).chain(self.large.iter().map(|(word, stay)| (*word, stay)));
        let unlabelled = values.map(|(word, stay)| {
            let mut name = Vec::new();
            self.shape.put_name(word, &mut name);
            (String::from_utf8_lossy(&name).into_owned(), *stay)
        });
        labelled.chain(unlabelled).chain([("(other)".into(), self.rest)]).filter(|(_, stay)| stay.visits > 0)
    }

    /// The value was `known` for so many ticks of the `whole` of its stream.
    pub fn sum_up(&self, name: &str, time: &Timebase, known: u64, whole: u64) -> StateStats {
        let mut stays: Vec<_> = self.stays().collect();
        stays.sort_by_key(|(_, stay)| std::cmp::Reverse(stay.ticks));
        let unknown = time.duration(stays.iter().fold(whole, |left, (_, stay)| left.saturating_sub(stay.ticks)));
        let value = |(name, Stay { ticks, visits })| ValueStats {
            name,
            time: time.duration(ticks),
            share: ticks as f64 / known.max(1) as f64,
            visits,
        };
        let values = stays.into_iter().map(value).collect();
        StateStats { name: name.to_owned(), values, covered: time.duration(known), unknown }
    }
}

pub(super) fn draw(f: &mut Formatter, state: &StateStats) -> fmt::Result {
    let row = |name: &str, values: &[ValueStats]| {
        let time = Duration { ns: values.iter().map(|value| value.time.ns).sum(), cycles: None };
        let share: f64 = values.iter().map(|value| value.share).sum();
        let visits: u64 = values.iter().map(|value| value.visits).sum();
        let bar = "█".repeat((share.min(1.0) * BAR_WIDTH).round() as usize);
        [name.to_owned(), visits.to_string(), time.to_string(), format!("{:.1}%", 100.0 * share), bar]
    };
    let (listed, rest) = state.values.split_at(state.values.len().min(LISTED_VALUES));
    let mut rows: Vec<_> = listed.chunks(1).map(|value| row(&value[0].name, value)).collect();
    rows.extend((!rest.is_empty()).then(|| row("(the rest)", rest)));
    if state.unknown.ns > 0.0 {
        rows.push(["(unknown)".into(), String::new(), state.unknown.to_string(), String::new(), String::new()]);
    }
    table(f, [&format!("<State {}", state.name), "Visits", "Time", "Share", "<"], rows)
}
