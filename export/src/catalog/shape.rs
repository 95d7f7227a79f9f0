//! The types of fields as exports see them.

use std::sync::Arc;

use num_bigint::{BigInt, BigUint};
use tracefab_decoder::metadata::{self as ctf, Bits, Encoding, FieldType, Length, Mapping};

use crate::escape;

/// A field's type, with what every export needs of it worked out once.
#[derive(Clone, Debug)]
pub enum Shape {
    Integer(Integer),
    /// An integer of more than 64 bits, least significant word first.
    Wide(Integer),
    Bool,
    Float(Bits),
    Text(Encoding),
    Blob,
    Struct(Vec<Member>),
    /// Its element, and its length unless that comes with the value.
    Array(Box<Shape>, Option<usize>),
    Optional(Box<Shape>),
    Variant(Vec<Member>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Arc<str>,
    /// The name as a JSON key, with its colon.
    pub key: Vec<u8>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
    pub hex: bool,
    pub labels: Option<Labels>,
}

/// An enumeration's labels. Where they overlap, the first one names the value.
#[derive(Clone, Debug)]
pub struct Labels {
    pub mappings: Arc<[Mapping]>,
    /// The label of each small value.
    table: Vec<Option<u32>>,
    /// Whether each has one range, and those ascend without overlap.
    are_sorted: bool,
}

impl Shape {
    pub fn of(ty: &FieldType) -> Self {
        match &ty.kind {
            ctf::Kind::Integer(integer) => Self::Integer(Integer {
                bits: integer.size(),
                signed: integer.signed,
                hex: integer.base == 16,
                labels: (!integer.mappings.is_empty()).then(|| Labels::new(integer.mappings.clone())),
            }),
            ctf::Kind::BitArray { bits, .. } => {
                Self::Integer(Integer { bits: bits.size, signed: false, hex: true, labels: None })
            }
            ctf::Kind::Float(bits) => Self::Float(*bits),
            ctf::Kind::Bool(_) => Self::Bool,
            ctf::Kind::String { encoding, .. } => Self::Text(*encoding),
            ctf::Kind::Blob { .. } => Self::Blob,
            ctf::Kind::Struct(members) => match Integer::wide(members) {
                Some(integer) => Self::Wide(integer),
                None => Self::Struct(members.iter().map(Member::of).collect()),
            },
            ctf::Kind::Array { element, length } => {
                let length = if let Length::Static(length) = length { Some(*length as usize) } else { None };
                Self::Array(Box::new(Self::of(element)), length)
            }
            ctf::Kind::Optional { content, .. } => Self::Optional(Box::new(Self::of(content))),
            ctf::Kind::Variant { options, .. } => {
                Self::Variant(options.iter().map(|option| Member::of(&option.member)).collect())
            }
        }
    }

    /// Whether a value is a number held in one word.
    pub fn is_word(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Bool | Self::Float(_))
    }

    pub fn labels(&self) -> Option<&Labels> {
        if let Self::Integer(integer) = self { integer.labels.as_ref() } else { None }
    }

    /// The number of words in every value, unless that varies.
    pub fn fixed_size(&self) -> Option<usize> {
        match self {
            Self::Wide(integer) => Some(integer.words()),
            Self::Struct(members) => {
                members.iter().try_fold(0, |sum: usize, member| sum.checked_add(member.shape.fixed_size()?))
            }
            Self::Array(element, length) => element.fixed_size()?.checked_mul((*length)?),
            Self::Optional(_) | Self::Variant(_) => None,
            _ => Some(1),
        }
    }

    /// The number of words in the value that `words` starts with.
    pub fn size(&self, words: &[u64]) -> usize {
        let repeat = |shape: &Self, start: usize, count: usize| match shape.fixed_size() {
            Some(size) => start + size * count,
            None => (0..count).fold(start, |at, _| at + shape.size(&words[at..])),
        };
        match self {
            Self::Wide(integer) => integer.words(),
            Self::Struct(members) => members.iter().fold(0, |at, member| at + member.shape.size(&words[at..])),
            Self::Array(element, Some(length)) => repeat(element, 0, *length),
            Self::Array(inner, None) | Self::Optional(inner) => repeat(inner, 1, words[0] as usize),
            Self::Variant(options) => 1 + options[words[0] as usize].shape.size(&words[1..]),
            _ => 1,
        }
    }

    /// The words after the value that `words` starts with.
    #[inline]
    pub fn skip<'a>(&self, words: &'a [u64]) -> &'a [u64] {
        match self {
            Self::Array(element, None) if element.is_word() => &words[1 + words[0] as usize..],
            _ => &words[self.size(words)..],
        }
    }

    /// For a one-word number or an array of them, the type of the numbers.
    pub fn number(&self) -> Option<&Self> {
        Some(if let Self::Array(element, _) = self { element } else { self }).filter(|shape| shape.is_word())
    }

    /// The words of the numbers in a value of a type that has a [`number`](Self::number).
    #[inline]
    pub fn numbers<'a>(&self, words: &'a [u64]) -> &'a [u64] {
        match self {
            Self::Array(_, Some(length)) => &words[..*length],
            Self::Array(_, None) => &words[1..][..words[0] as usize],
            _ => &words[..1],
        }
    }
}

impl Member {
    pub fn of(member: &ctf::Member) -> Self {
        Self { name: member.name.clone(), key: escape::json_key(&member.name), shape: Shape::of(&member.ty) }
    }
}

impl Integer {
    /// The integer that a structure of `bits_0`, `bits_64` and so on stands for.
    fn wide(members: &[ctf::Member]) -> Option<Self> {
        let (top, lower) = members.split_last().filter(|(_, lower)| !lower.is_empty())?;
        let top = top.ty.integer()?;
        let whole = |member: &ctf::Member| member.ty.integer().is_some_and(|word| word.size() == 64 && !word.signed);
        let named = members.iter().enumerate().all(|(index, member)| *member.name == format!("bits_{}", 64 * index));
        (named && lower.iter().all(whole)).then(|| Self {
            bits: 64 * lower.len() as u32 + top.size(),
            signed: top.signed,
            hex: top.base == 16,
            labels: None,
        })
    }

    pub fn words(&self) -> usize {
        self.bits.div_ceil(64) as usize
    }

    /// The value of an integer of at most 64 bits.
    #[inline]
    pub fn value(&self, word: u64) -> i128 {
        if self.signed { (word as i64).into() } else { word.into() }
    }

    /// The value of an integer of any width.
    pub fn big_value(&self, words: &[u64]) -> BigInt {
        let words = &words[..self.words()];
        let magnitude = BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect());
        let negative = self.signed && (words[words.len() - 1] as i64) < 0;
        if negative { BigInt::from(magnitude) - (BigInt::from(1) << (64 * words.len())) } else { magnitude.into() }
    }

    /// The index of the label that names the value in `word`.
    #[inline]
    pub fn label_index(&self, word: u64) -> Option<usize> {
        let labels = self.labels.as_ref()?;
        match labels.table.get(word as usize).filter(|_| word < Labels::TABLE_SIZE) {
            Some(index) => index.map(|index| index as usize),
            None if labels.are_sorted => {
                let index = labels.mappings.partition_point(|mapping| *mapping.ranges[0].end() < self.value(word));
                labels.mappings.get(index)?.contains(self.value(word)).then_some(index)
            }
            None => labels.mappings.iter().position(|mapping| mapping.contains(self.value(word))),
        }
    }

    #[inline]
    pub fn label(&self, word: u64) -> Option<&str> {
        Some(&self.labels.as_ref()?.mappings[self.label_index(word)?].label)
    }
}

impl Labels {
    const TABLE_SIZE: u64 = 1024;

    pub fn new(mappings: Arc<[Mapping]>) -> Self {
        let mut table = Vec::new();
        for (index, mapping) in mappings.iter().enumerate().rev() {
            for range in mapping.ranges.iter() {
                let [first, end] = [*range.start(), range.end().saturating_add(1)]
                    .map(|bound| bound.clamp(0, Self::TABLE_SIZE.into()) as usize);
                table.resize(table.len().max(end), None);
                table[first.min(end)..end].fill(Some(index as u32));
            }
        }
        let are_sorted = mappings.iter().all(|mapping| mapping.ranges.len() == 1)
            && mappings.is_sorted_by(|a, b| a.ranges[0].end() < b.ranges[0].start());
        Self { mappings, table, are_sorted }
    }
}
