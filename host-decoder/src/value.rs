//! Typed views of an event's words, for code that does not prepare anything per class.

use std::borrow::Cow;

use crate::metadata::{Encoding, FieldType, Integer, Kind, Length, Mapping, Member};
use crate::plan::unpack_span;

/// The value of a field. It borrows from the batch and allocates nothing.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// An integer or an enumeration, with its type for the base and the labels.
    Integer(i128, &'a Integer),
    /// A floating-point number.
    Float(f64),
    /// A boolean.
    Bool(bool),
    /// A bit array, with the flags that a bit map declares.
    BitArray(u64, &'a [Mapping]),
    /// A string's bytes, without the null character.
    String(&'a [u8], Encoding),
    /// Opaque bytes.
    Blob(&'a [u8]),
    /// A structure.
    Struct(Members<'a>),
    /// An array.
    Array(Elements<'a>),
    /// An optional field: one element or none.
    Optional(Elements<'a>),
    /// A variant: one member, the selected option.
    Variant(Members<'a>),
}

/// The names and values of a structure's members.
#[derive(Clone, Debug)]
pub struct Members<'a> {
    members: std::slice::Iter<'a, Member>,
    words: &'a [u64],
    data: &'a [u8],
}

/// The elements of an array.
#[derive(Clone, Debug)]
pub struct Elements<'a> {
    element: &'a FieldType,
    left: usize,
    words: &'a [u64],
    data: &'a [u8],
}

fn take_word(words: &mut &[u64]) -> u64 {
    *words.split_off_first().expect("the decoder gives every field its words")
}

impl<'a> Value<'a> {
    /// Reads a value of type `ty` off the front of `words`.
    fn take(ty: &'a FieldType, words: &mut &'a [u64], data: &'a [u8]) -> Self {
        match &ty.kind {
            Kind::Integer(integer) => Self::Integer(integer.value(take_word(words)), integer),
            Kind::Float(bits) => Self::Float(bits.float(take_word(words))),
            Kind::Bool(_) => Self::Bool(take_word(words) != 0),
            Kind::BitArray { flags, .. } => Self::BitArray(take_word(words), flags),
            Kind::String { encoding, .. } => Self::String(&data[unpack_span(take_word(words))], *encoding),
            Kind::Blob { .. } => Self::Blob(&data[unpack_span(take_word(words))]),
            Kind::Struct(_) => Self::Struct(Members::take(ty, words, data)),
            Kind::Array { element, length: Length::Static(length) } => {
                Self::Array(Elements::take(element, *length, words, data))
            }
            Kind::Array { element, .. } => Self::Array(Elements::take(element, take_word(words), words, data)),
            Kind::Optional { content, .. } => Self::Optional(Elements::take(content, take_word(words), words, data)),
            Kind::Variant { options, .. } => {
                let option = &options[take_word(words) as usize].member;
                Self::Variant(Members::take_all(std::slice::from_ref(option), words, data))
            }
        }
    }

    /// The value of an integer, enumeration, boolean or bit array.
    pub fn as_i128(self) -> Option<i128> {
        match self {
            Self::Integer(value, _) => Some(value),
            Self::Bool(value) => Some(value.into()),
            Self::BitArray(value, _) => Some(value.into()),
            _ => None,
        }
    }

    /// As [`as_i128`](Self::as_i128), if the value is not negative.
    pub fn as_u64(self) -> Option<u64> {
        self.as_i128()?.try_into().ok()
    }

    /// The value of a floating-point number.
    pub fn as_f64(self) -> Option<f64> {
        if let Self::Float(value) = self { Some(value) } else { None }
    }

    /// The text of a string, or the first label of an enumeration's value.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        match self {
            Self::String(bytes, encoding) => Some(encoding.decode(bytes)),
            Self::Integer(value, integer) => integer.labels(value as u64).next().map(Cow::from),
            _ => None,
        }
    }
}

impl<'a> Members<'a> {
    /// Reads a structure off the front of `words`.
    pub(crate) fn take(ty: &'a FieldType, words: &mut &'a [u64], data: &'a [u8]) -> Self {
        Self::take_all(ty.members(), words, data)
    }

    fn take_all(members: &'a [Member], words: &mut &'a [u64], data: &'a [u8]) -> Self {
        let all = Self { members: members.iter(), words, data };
        for member in members {
            Value::take(&member.ty, words, data);
        }
        all
    }

    /// The value of the member of this name.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.clone().find_map(|(other, value)| (other == name).then_some(value))
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let member = self.members.next()?;
        Some((&member.name, Value::take(&member.ty, &mut self.words, self.data)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.members.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}

impl<'a> Elements<'a> {
    fn take(element: &'a FieldType, length: u64, words: &mut &'a [u64], data: &'a [u8]) -> Self {
        let all = Self { element, left: length as usize, words, data };
        match element.word_count() {
            Some(count) => *words = &words[count * all.left..],
            None => (0..length).for_each(|_| _ = Value::take(element, words, data)),
        }
        all
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(Value::take(self.element, &mut self.words, self.data))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Elements<'_> {}
