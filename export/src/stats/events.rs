//! The section on events: counts, rates and the ranges of fields.

use std::collections::HashMap;
use std::fmt::{self, Formatter};

use serde::Serialize;
use serde_json::Value;

use super::table::{rate, table};
use super::tally::Tally;
use crate::Catalog;
use crate::catalog::{Duration, Field, Shape};
use crate::coverage::Coverage;

/// One type of event.
#[derive(Debug, Serialize)]
pub struct EventStats {
    /// Its name.
    pub name: String,
    /// How many were selected.
    pub count: u64,
    /// The time in which every one would have been shown.
    pub covered: Option<Duration>,
    /// Their mean rate over the time in which any could have been.
    pub per_second: Option<f64>,
    /// Whether some of that time is not covered, so that the true rate may be higher.
    pub is_lower_bound: bool,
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

pub(super) fn sum_up(catalog: &Catalog, kinds: &[usize], tally: &Tally, coverage: &Coverage) -> Vec<EventStats> {
    let (time, mut answers) = (&catalog.time, HashMap::new());
    let sum_up = |&kind: &usize| {
        let ask = || {
            let covered = coverage.of(&[kind], &[]);
            (covered.ticks, covered.exposure)
        };
        let (ticks, exposure) = coverage.likeness(kind).map_or_else(ask, |key| *answers.entry(key).or_insert_with(ask));
        let (own, has_rate) = (&tally.kinds[kind], time.is_timed && exposure > 0);
        EventStats {
            name: catalog.kinds[kind].name.clone(),
            count: own.count,
            covered: time.is_timed.then(|| time.duration(ticks)),
            per_second: has_rate.then(|| own.count as f64 * 1e9 / time.duration(exposure).ns),
            is_lower_bound: has_rate && exposure > ticks,
            fields: own.extremes().map(|(field, ends)| FieldStats::new(field, ends)).collect(),
        }
    };
    kinds.iter().map(sum_up).collect()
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

/// The rate of all of `events` together, if any has one.
pub(super) fn rate_of(events: &[EventStats]) -> Option<String> {
    let sum = events.iter().filter_map(|event| event.per_second).reduce(|a, b| a + b)?;
    Some(format!("{}{}", if events.iter().any(|event| event.is_lower_bound) { "≥ " } else { "" }, rate(sum)))
}

/// `whole` is the trace's duration, which goes without saying.
pub(super) fn draw(f: &mut Formatter, events: &[EventStats], whole: Option<Duration>) -> fmt::Result {
    let unseen = events.iter().filter(|event| event.count == 0).count();
    // That an event is not there is worth a line, but not hundreds of them.
    let lists_unseen = unseen <= 16;
    let is_all_covered = events.iter().all(|event| event.covered == whole);
    let mut rows = Vec::new();
    for event in events.iter().filter(|event| lists_unseen || event.count > 0) {
        let covered = event.covered.filter(|_| !is_all_covered).map_or(String::new(), |time| time.to_string());
        let rate = rate_of(std::slice::from_ref(event)).unwrap_or_default();
        let mut lead = [event.name.clone(), event.count.to_string(), covered, rate];
        let fields = event.fields.iter().map(|field| (field.name.clone(), field.shown.clone()));
        for (field, [min, max]) in fields.chain(event.fields.is_empty().then(Default::default)) {
            let [name, count, covered, rate] = std::mem::take(&mut lead);
            rows.push([name, count, covered, rate, field, min, max]);
        }
    }
    table(f, ["<Event", "Count", "?Covered", "Rate", "<Field", "Min", "Max"], rows)?;
    if lists_unseen { Ok(()) } else { writeln!(f, "{unseen} types of event are not in the trace.") }
}
