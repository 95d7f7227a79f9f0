//! The part of the statistics that depends on order: time in states, and latencies.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;

use crate::catalog::Shape;
use crate::read::Sample;
use crate::timeline::{EndedSpan, Observer, Outcome, Roles};

/// Values without a label that are told apart below this, and how many more of them above it.
const VALUES: usize = 256;

pub struct Durations<'r> {
    pub states: Vec<StateTimes<'r>>,
    pub spans: Vec<Latencies>,
}

#[derive(Clone, Copy, Default)]
pub struct Stay {
    pub ticks: u64,
    pub visits: u64,
}

pub struct StateTimes<'r> {
    shape: &'r Shape,
    by_label: Vec<Stay>,
    small: Vec<Stay>,
    large: BTreeMap<u64, Stay>,
    rest: Stay,
}

pub struct Latencies {
    /// Exact below 2,048 ticks, and to three figures above.
    pub histogram: Histogram<u64>,
    pub min: u64,
    /// The longest, and when it began.
    pub max: (u64, u64),
    pub total: u128,
    pub cut: u64,
    pub unfinished: u64,
}

impl<'r> Durations<'r> {
    pub fn new(roles: &Roles<'r>) -> Self {
        let states = roles.states.iter().map(|state| StateTimes {
            shape: &state.field.shape,
            by_label: vec![Stay::default(); state.field.shape.labels().map_or(0, |labels| labels.mappings.len())],
            small: Vec::new(),
            large: BTreeMap::new(),
            rest: Stay::default(),
        });
        let spans = roles.spans.iter().map(|_| Latencies {
            histogram: Histogram::new(3).expect("three significant figures are within the limit of five"),
            min: u64::MAX,
            max: (0, 0),
            total: 0,
            cut: 0,
            unfinished: 0,
        });
        Self { states: states.collect(), spans: spans.collect() }
    }
}

impl StateTimes<'_> {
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
    pub fn stays(&self) -> impl Iterator<Item = (String, Stay)> {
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
}

impl Observer for Durations<'_> {
    type Token = ();

    #[inline(always)]
    fn state_left(&mut self, state: usize, value: u64, since: u64, until: u64) {
        let stay = self.states[state].stay(value);
        stay.ticks = stay.ticks.saturating_add(until - since);
        stay.visits += 1;
    }

    fn span_began(&mut self, _: usize, _: u64, _: Option<Sample>) {}

    fn span_ended(&mut self, ended: EndedSpan<()>, _: Option<Sample>) {
        let (span, ticks) = (&mut self.spans[ended.span], ended.end - ended.begin);
        match ended.outcome {
            Outcome::Cut => span.cut += 1,
            Outcome::Unfinished => span.unfinished += 1,
            Outcome::Ended => {
                if ticks > span.max.0 || span.histogram.is_empty() {
                    span.max = (ticks, ended.begin);
                }
                span.min = span.min.min(ticks);
                span.total += u128::from(ticks);
                if span.histogram.record(ticks).is_err() {
                    span.histogram.saturating_record(ticks);
                }
            }
        }
    }
}
