//! The part of the statistics that does not depend on order, so that each thread keeps its own.

use num_bigint::BigInt;
use tracefab_decoder::Event;

use super::rate::Bins;
use crate::Catalog;
use crate::catalog::{Field, Kind, Origin, Shape};

/// Fields among an event's first words are compared in one loop over those words.
const LEADING_WORDS: usize = 64;
const SIGN: u64 = 1 << 63;

pub struct Tally<'c> {
    pub kinds: Vec<KindTally<'c>>,
    pub bins: Bins,
}

pub struct KindTally<'c> {
    kind: &'c Kind,
    pub count: u64,
    /// One for each leading word, whatever it holds.
    leading: Vec<Range>,
    others: Vec<(&'c Field, Extremes)>,
}

/// The least and greatest of some words, each XORed with `flip` so that they order as unsigned numbers.
#[derive(Clone, Copy)]
struct Range {
    flip: u64,
    min: u64,
    max: u64,
}

enum Extremes {
    Integers(Range),
    /// NaN until there is a number.
    Floats([(f64, u64); 2]),
    Wide(Option<[(BigInt, Vec<u64>); 2]>),
}

impl Range {
    fn new(shape: &Shape) -> Self {
        let flip = if matches!(shape, Shape::Integer(integer) if integer.signed) { SIGN } else { 0 };
        Self { flip, min: u64::MAX, max: 0 }
    }

    #[inline(always)]
    fn add(&mut self, word: u64) {
        let key = word ^ self.flip;
        self.min = self.min.min(key);
        self.max = self.max.max(key);
    }

    fn words(self) -> Option<[Vec<u64>; 2]> {
        (self.min <= self.max).then(|| [self.min, self.max].map(|key| vec![key ^ self.flip]))
    }
}

impl Extremes {
    fn new(shape: &Shape) -> Option<Self> {
        match (shape, shape.number()) {
            (Shape::Wide(_), _) => Some(Self::Wide(None)),
            (_, Some(Shape::Float(_))) => Some(Self::Floats([(f64::NAN, 0); 2])),
            (_, number) => Some(Self::Integers(Range::new(number?))),
        }
    }

    /// Takes numbers of the type `number`, or the words of one wide integer.
    #[inline]
    fn add(&mut self, number: &Shape, words: &[u64]) {
        match (self, number) {
            (Self::Integers(range), _) => words.iter().for_each(|&word| range.add(word)),
            (Self::Floats([min, max]), Shape::Float(bits)) => {
                for (value, word) in words.iter().map(|&word| (bits.float(word), word)) {
                    if value < min.0 || min.0.is_nan() {
                        *min = (value, word);
                    }
                    if value > max.0 || max.0.is_nan() {
                        *max = (value, word);
                    }
                }
            }
            (Self::Wide(extremes), Shape::Wide(integer)) => {
                let value = integer.big_value(words);
                let entry = || (value.clone(), words.to_vec());
                let [min, max] = extremes.get_or_insert_with(|| [entry(), entry()]);
                if value < min.0 {
                    *min = entry();
                } else if value > max.0 {
                    *max = entry();
                }
            }
            _ => unreachable!("extremes are made for the shape of their field"),
        }
    }

    fn words(&self) -> Option<[Vec<u64>; 2]> {
        match self {
            Self::Integers(range) => range.words(),
            Self::Floats(ends) => (!ends[0].0.is_nan()).then(|| ends.map(|(_, word)| vec![word])),
            Self::Wide(ends) => ends.clone().map(|ends| ends.map(|(_, words)| words)),
        }
    }
}

fn leading_offset(field: &Field) -> Option<usize> {
    let is_integer = matches!(field.shape, Shape::Integer(_) | Shape::Bool);
    field.fixed_offset().filter(|offset| is_integer && *offset < LEADING_WORDS)
}

impl<'c> KindTally<'c> {
    fn new(kind: &'c Kind) -> Self {
        let (mut leading, mut others) = (Vec::new(), Vec::new());
        for field in kind.fields.iter().filter(|field| field.origin != Origin::Packet) {
            match leading_offset(field) {
                Some(offset) => leading.resize(offset + 1, Range::new(&field.shape)),
                None => others.extend(Extremes::new(&field.shape).map(|extremes| (field, extremes))),
            }
        }
        Self { kind, count: 0, leading, others }
    }

    #[inline(always)]
    pub fn add(&mut self, event: Event) {
        self.count += 1;
        self.leading.iter_mut().zip(event.words()).for_each(|(range, &word)| range.add(word));
        if !self.others.is_empty() {
            self.add_others(event);
        }
    }

    fn add_others(&mut self, event: Event) {
        for (field, extremes) in &mut self.others {
            let (shape, words) = (&field.shape, self.kind.cell(field, event).words);
            match shape.number() {
                Some(number) => extremes.add(number, shape.numbers(words)),
                None => extremes.add(shape, &words[..shape.size(words)]),
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        for (own, other) in self.leading.iter_mut().zip(other.leading) {
            (own.min, own.max) = (own.min.min(other.min), own.max.max(other.max));
        }
        for ((field, own), (_, other)) in self.others.iter_mut().zip(other.others) {
            let number = field.shape.number().unwrap_or(&field.shape);
            other.words().iter().flatten().for_each(|words| own.add(number, words));
        }
    }

    /// Each field that has had a number, with the words of the least and of the greatest.
    pub fn extremes(&self) -> impl Iterator<Item = (&'c Field, [Vec<u64>; 2])> {
        let mut others = self.others.iter().peekable();
        self.kind.fields.iter().filter_map(move |field| {
            let words = match leading_offset(field) {
                Some(offset) => self.leading[offset].words(),
                None => others.next_if(|(other, _)| std::ptr::eq(*other, field))?.1.words(),
            };
            Some((field, words?))
        })
    }
}

impl<'c> Tally<'c> {
    pub fn new(catalog: &'c Catalog) -> Self {
        Self { kinds: catalog.kinds.iter().map(KindTally::new).collect(), bins: Bins::new(catalog.time.start) }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.kinds.iter_mut().zip(other.kinds).for_each(|(own, other)| own.merge(other));
        self.bins.merge(other.bins);
        self
    }
}
