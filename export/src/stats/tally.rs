//! The part of the statistics that does not depend on order, so that each thread keeps its own.

use std::cmp::Ordering;

use tracefab_decoder::{Batch, Event, NoticeKind};

use super::rate::Bins;
use crate::Selection;
use crate::catalog::{Field, Kind, Origin, Shape};
use crate::read::Reading;

const SIGN: u64 = 1 << 63;
/// The numbers of a short sequence, and those that are gathered from many.
const FEW: usize = 8;
const GATHERED: usize = 512;

pub(super) struct Tally<'c> {
    selection: &'c Selection<'c>,
    reading: &'c Reading<'c>,
    /// The kinds to count, ascending.
    counted: &'c [usize],
    pub kinds: Vec<KindTally<'c>>,
    pub bins: Bins,
}

pub struct KindTally<'c> {
    pub count: u64,
    /// Those of the event itself, up to the last that has numbers.
    fields: Vec<(&'c Field, Option<Extremes>)>,
}

/// The least and greatest value of a field so far.
enum Extremes {
    /// Each is XORed with `flip`, so that they order as unsigned numbers. They can be `widest` apart.
    Integers { flip: u64, min: u64, max: u64, widest: u64 },
    /// Values and their words; NaN until there is a number.
    Floats([(f64, u64); 2]),
    /// The top word is XORed with `flip` to compare it.
    Wide { flip: u64, ends: Option<[Vec<u64>; 2]> },
}

/// Most values widen nothing, so a branch is cheaper than finding the least and the greatest each time.
#[cold]
fn widen((min, max): (u64, u64), key: u64) -> (u64, u64) {
    (min.min(key), max.max(key))
}

impl Extremes {
    fn new(shape: &Shape) -> Option<Self> {
        let flip = |signed| if signed { SIGN } else { 0 };
        Some(match shape.number().unwrap_or(shape) {
            Shape::Wide(integer) => Self::Wide { flip: flip(integer.signed), ends: None },
            Shape::Float(_) => Self::Floats([(f64::NAN, 0); 2]),
            Shape::Integer(integer) => Self::Integers {
                flip: flip(integer.signed),
                min: u64::MAX,
                max: 0,
                widest: u64::MAX >> (64 - integer.bits),
            },
            Shape::Bool => Self::Integers { flip: 0, min: u64::MAX, max: 0, widest: u64::MAX },
            _ => return None,
        })
    }

    /// Takes the words of numbers of the type `number`.
    #[inline]
    fn add<'w>(&mut self, number: &Shape, words: impl Iterator<Item = &'w u64>) {
        match (self, number) {
            (Self::Integers { flip, min, max, widest }, _) => {
                // One comparison tells whether a word is between the two: how far it is above the least.
                let (flip, mut words) = (*flip, words);
                if *min > *max
                    && let Some(word) = words.next()
                {
                    (*min, *max) = (word ^ flip, word ^ flip);
                }
                let (mut least, mut range) = (*min ^ flip, max.wrapping_sub(*min));
                if range == *widest {
                    return;
                }
                for word in words {
                    if word.wrapping_sub(least) > range {
                        (*min, *max) = widen((*min, *max), word ^ flip);
                        (least, range) = (*min ^ flip, *max - *min);
                    }
                }
            }
            (Self::Floats([min, max]), Shape::Float(bits)) => words.for_each(|&word| {
                let value = bits.float(word);
                if value < min.0 || min.0.is_nan() {
                    *min = (value, word);
                }
                if value > max.0 || max.0.is_nan() {
                    *max = (value, word);
                }
            }),
            _ => unreachable!("extremes are made for the shape of their field"),
        }
    }

    /// Takes values of a field of the type `shape`, each from the words that start with it.
    #[inline]
    fn add_values<'w>(&mut self, shape: &Shape, values: impl Iterator<Item = &'w [u64]>) {
        match (self, shape) {
            (Self::Wide { flip, ends }, Shape::Wide(integer)) => values.for_each(|words| {
                let (words, top) = (&words[..integer.words()], integer.words() - 1);
                let order = |end: &[u64]| {
                    (words[top] ^ *flip).cmp(&(end[top] ^ *flip)).then_with(|| words.iter().rev().cmp(end.iter().rev()))
                };
                let ends = ends.get_or_insert_with(|| [words.to_vec(), words.to_vec()]);
                let beyond = ends.iter_mut().zip([Ordering::Less, Ordering::Greater]);
                beyond.filter(|(end, side)| order(end) == *side).for_each(|(end, _)| end.copy_from_slice(words));
            }),
            (extremes, Shape::Array(number, _)) => extremes.add(number, values.flat_map(|words| shape.numbers(words))),
            (extremes, _) => extremes.add(shape, values.map(|words| &words[0])),
        }
    }

    /// Takes the sequence of numbers at `offset` in each of `events`, which are left with the words after it.
    /// Short ones are gathered first, as a loop over each would mispredict its end.
    fn add_sequences(&mut self, number: &Shape, events: &mut [&[u64]], offset: usize) {
        let (mut gathered, mut count) = ([0; GATHERED], 0);
        for words in events {
            let (length, onward) = (words[offset] as usize, &words[offset + 1..]);
            match onward.first_chunk::<FEW>().filter(|_| length <= FEW) {
                Some(few) => {
                    gathered[count..][..FEW].copy_from_slice(few);
                    count += length;
                }
                None => self.add(number, onward[..length].iter()),
            }
            *words = &onward[length..];
        }
        self.add(number, gathered[..count].iter());
    }

    fn words(&self) -> Option<[Vec<u64>; 2]> {
        match self {
            Self::Integers { flip, min, max, .. } => (min <= max).then(|| [min, max].map(|key| vec![key ^ flip])),
            Self::Floats(ends) => (!ends[0].0.is_nan()).then(|| ends.map(|(_, word)| vec![word])),
            Self::Wide { ends, .. } => ends.clone(),
        }
    }
}

impl<'c> KindTally<'c> {
    fn new(kind: &'c Kind) -> Self {
        let own = kind.fields.iter().filter(|field| field.origin != Origin::Packet);
        let mut fields: Vec<_> = own.map(|field| (field, Extremes::new(&field.shape))).collect();
        while fields.pop_if(|(_, extremes)| extremes.is_none()).is_some() {}
        Self { count: 0, fields }
    }

    /// Takes the words of `count` events of a fixed layout.
    fn add_rows(&mut self, rows: &[u64], count: usize) {
        self.count += count as u64;
        let width = rows.len() / count;
        for (Field { shape, offset, .. }, extremes) in &mut self.fields {
            match extremes {
                Some(ends) if shape.is_word() => ends.add(shape, rows[*offset..].chunks(width).map(|row| &row[0])),
                Some(ends) => ends.add_values(shape, rows.chunks_exact(width).map(|row| &row[*offset..])),
                None => {}
            }
        }
    }

    /// Takes the words of any events, which it uses up. It goes field by field, which keeps branches predictable.
    fn add(&mut self, events: &mut [&[u64]]) {
        self.count += events.len() as u64;
        for (Field { shape, offset, .. }, extremes) in &mut self.fields {
            let offset = *offset;
            if let (Some(extremes), Shape::Array(number, None)) = (&mut *extremes, shape) {
                for events in events.chunks_mut(GATHERED / FEW) {
                    extremes.add_sequences(number, events, offset);
                }
                continue;
            }
            extremes.iter_mut().for_each(|ends| ends.add_values(shape, events.iter().map(|words| &words[offset..])));
            if shape.fixed_size().is_none() {
                events.iter_mut().for_each(|words| *words = shape.skip(&words[offset..]));
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        for ((field, own), (_, other)) in self.fields.iter_mut().zip(other.fields) {
            let number = field.shape.number().unwrap_or(&field.shape);
            if let (Some(own), Some(ends)) = (own, other.and_then(|other| other.words())) {
                own.add_values(number, ends.iter().map(Vec::as_slice));
            }
        }
    }

    /// Each field that has had a number, with the words of the least and of the greatest.
    pub fn extremes(&self) -> impl Iterator<Item = (&'c Field, [Vec<u64>; 2])> {
        self.fields.iter().filter_map(|(field, extremes)| Some((*field, extremes.as_ref()?.words()?)))
    }
}

impl<'c> Tally<'c> {
    pub fn new(selection: &'c Selection<'c>, counted: &'c [usize], reading: &'c Reading<'c>) -> Self {
        let kinds = selection.catalog.kinds.iter().map(KindTally::new).collect();
        Self { selection, reading, counted, kinds, bins: Bins::new(reading.coverage.begin()) }
    }

    /// Takes the selected events of `batch`.
    pub fn add(&mut self, batch: &Batch) {
        let (selection, reading) = (self.selection, self.reading);
        let (catalog, mut selected) = (selection.catalog, Vec::new());
        let tick = |event| catalog.time.tick_of(event);
        let ascends = batch.notices().all(|notice| notice.kind != NoticeKind::ClockSteppedBack);
        let ends = batch.events().next().zip(batch.events().next_back()).filter(|_| ascends);
        if ends.is_some_and(|(_, last)| reading.is_early(last)) {
            return;
        }
        let is_inside = ends.map_or(!reading.looks_back(), |(first, _)| !reading.is_early(first));
        let counts = |&event: &Event| selection.contains(event) && !reading.is_early(event);
        let shared = ends.map(|(first, last)| (tick(first), tick(last)));
        let shared = shared.filter(|&(first, last)| self.bins.index(last) == self.bins.index(first));
        for group in batch.groups() {
            let kind = catalog.kind_of_class(group.class_index());
            let (events, before, tally) = (group.events(), self.kinds[kind].count, &mut self.kinds[kind]);
            let all_count = is_inside && selection.contains_all(kind);
            match group.rows() {
                _ if self.counted.binary_search(&kind).is_err() => continue,
                Some(rows) if all_count => tally.add_rows(rows, events.len()),
                _ => {
                    selected.clear();
                    match all_count {
                        true => selected.extend(group.words_onward()),
                        false => selected.extend(events.filter(counts).map(Event::words)),
                    }
                    tally.add(&mut selected);
                }
            }
            match shared {
                Some((tick, _)) => self.bins.add(tick, tally.count - before),
                None => group.events().filter(counts).for_each(|e| self.bins.add(tick(e), 1)),
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.kinds.iter_mut().zip(other.kinds).for_each(|(own, other)| own.merge(other));
        self.bins.merge(other.bins);
    }
}
