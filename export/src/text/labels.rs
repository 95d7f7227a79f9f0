//! The labels of enumerations and the flags of bit maps, as text.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use tracefab_decoder::metadata::{Integer, Mapping};

use super::buffer::{Piece, TextBuffer};
use super::escape;
use super::program::Style;

/// Values below this are looked up directly, since a search mispredicts.
const DIRECT_VALUES: i128 = 256;

/// Labels by the address of their mappings, which all uses of a named enumeration share.
#[derive(Default)]
pub(super) struct LabelCache(Mutex<HashMap<usize, Arc<Labels>>>);

impl LabelCache {
    pub fn get(&self, integer: &Integer, color: bool) -> Arc<Labels> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let labels = cache.entry(integer.mappings.as_ptr().addr());
        labels.or_insert_with(|| Arc::new(Labels::new(integer, color))).clone()
    }
}

pub(super) struct Labels {
    integer: Integer,
    color: bool,
    /// By value, where the text is short.
    direct: Vec<Option<Piece>>,
    /// Each mapping's label in quotes.
    quoted: Vec<Vec<u8>>,
    /// Ranges with the index of their mapping, in order; `None` if any overlap.
    disjoint: Option<Vec<(RangeInclusive<i128>, usize)>>,
}

impl Labels {
    fn new(integer: &Integer, color: bool) -> Self {
        let mappings = integer.mappings.iter();
        let numbered = mappings.clone().enumerate().flat_map(|(i, m)| m.ranges.iter().map(move |r| (r.clone(), i)));
        let mut ranges: Vec<_> = numbered.collect();
        ranges.sort_by_key(|(range, _)| *range.start());
        let largest = ranges.iter().map(|(range, _)| *range.end()).max().unwrap_or(0);
        let is_disjoint = ranges.windows(2).all(|pair| pair[0].0.end() < pair[1].0.start());
        let quoted = mappings.map(|mapping| quote(mapping, color)).collect();
        let mut labels = Self {
            integer: integer.clone(),
            color,
            direct: Vec::new(),
            quoted,
            disjoint: is_disjoint.then_some(ranges),
        };
        // A small field is covered in full, values without a label included.
        let count = if integer.size() <= 4 { 1 << integer.size() } else { (largest + 1).clamp(0, DIRECT_VALUES) };
        let mut text = TextBuffer::default();
        let piece = |word| {
            text.clear();
            labels.write(word, &mut text);
            (text.len() <= Piece::MAX).then(|| Piece::new(text.as_bytes()))
        };
        labels.direct = (0..count as u64).map(piece).collect();
        labels
    }

    #[inline(always)]
    pub fn direct(&self, word: u64) -> Option<&Piece> {
        self.direct.get(usize::try_from(word).ok()?)?.as_ref()
    }

    pub fn write(&self, word: u64, out: &mut TextBuffer) {
        let value = self.integer.value(word);
        let all = self.integer.mappings.iter().zip(&self.quoted);
        let mut matching = all.filter(|(mapping, _)| mapping.contains(value)).map(|(_, quoted)| quoted);
        let (first, second) = match &self.disjoint {
            Some(ranges) => {
                let range = ranges.get(ranges.partition_point(|(range, _)| *range.end() < value));
                (range.filter(|(range, _)| range.contains(&value)).map(|&(_, index)| &self.quoted[index]), None)
            }
            None => (matching.next(), matching.next()),
        };
        match (first, second) {
            (Some(first), Some(second)) => list([first, second].into_iter().chain(matching), out),
            (Some(only), None) => out.put(only),
            (None, _) => Style::Unknown.around(self.color, out, |out| out.put(b"<unknown>")),
        }
    }
}

/// The flags of a bit map, in the order of their names.
pub(super) struct Flags(Vec<(u64, Vec<u8>)>);

impl Flags {
    pub fn new(flags: &[Mapping], color: bool) -> Self {
        let mut flags: Vec<_> = flags.iter().collect();
        flags.sort_by_key(|flag| &flag.label);
        let mask = |flag: &Mapping| (0..64).filter(|&bit| flag.contains(bit)).fold(0, |mask, bit| mask | 1 << bit);
        Self(flags.into_iter().map(|flag| (mask(flag), quote(flag, color))).collect())
    }

    pub fn write(&self, word: u64, out: &mut TextBuffer) {
        let mut set = self.0.iter().filter(|(mask, _)| word & mask != 0).map(|(_, quoted)| quoted).peekable();
        if set.peek().is_some() {
            out.put(b" ");
            list(set, out);
        }
    }
}

fn quote(mapping: &Mapping, color: bool) -> Vec<u8> {
    let mut text = TextBuffer::default();
    Style::Value.around(color, &mut text, |out| {
        out.put(b"\"");
        escape::string(mapping.label.as_bytes(), out);
        out.put(b"\"");
    });
    text.as_bytes().to_vec()
}

fn list<'a>(items: impl Iterator<Item = &'a Vec<u8>>, out: &mut TextBuffer) {
    for (index, item) in items.enumerate() {
        out.put(if index == 0 { b"{ " } else { b", " });
        out.put(item);
    }
    out.put(b" }");
}
