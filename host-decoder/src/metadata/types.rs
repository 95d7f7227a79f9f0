//! Field types, common to both dialects.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The type of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldType {
    /// The field starts at a multiple of this many bits from the start of its packet.
    pub align: u64,
    /// What the field holds.
    pub kind: Kind,
}

/// What a field holds, and the words it takes in [`Event::words`](crate::Event::words).
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// An integer or an enumeration. One word, sign-extended if the integer is signed.
    Integer(Integer),
    /// An IEEE 754 number. One word with its raw bits: see [`Bits::float`].
    Float(Bits),
    /// A boolean. One word, true unless zero.
    Bool(Bits),
    /// A bit array, or a bit map if it has flags. One word.
    BitArray {
        /// How it is stored.
        bits: Bits,
        /// Names for bit indexes.
        flags: Arc<[Mapping]>,
    },
    /// A string. One word, which [`Event::bytes`](crate::Event::bytes) turns into its bytes up to the first null.
    String {
        /// How its characters are stored.
        encoding: Encoding,
        /// Its room in bytes, or `None` if it ends at a null character.
        length: Option<Length>,
    },
    /// Opaque bytes. One word, for [`Event::bytes`](crate::Event::bytes).
    Blob {
        /// Its length in bytes.
        length: Length,
        /// Its IANA media type.
        media_type: Arc<str>,
    },
    /// A structure. The words of each member in turn.
    Struct(Vec<Member>),
    /// An array. One word with the length if that is dynamic, then the words of each element.
    Array {
        /// The type of each element.
        element: Box<FieldType>,
        /// The number of elements.
        length: Length,
    },
    /// A field that may be absent. One word, 0 or 1, then the field's words if 1.
    Optional {
        /// The field that decides.
        selector: Location,
        /// The values of an integer selector for which the field is present; empty for a boolean selector.
        ranges: Ranges,
        /// The field.
        content: Box<FieldType>,
    },
    /// One of several fields. One word with the index of the option, then that option's words.
    Variant {
        /// The field that decides.
        selector: Location,
        /// The options.
        options: Vec<VariantOption>,
    },
}

/// A set of integers.
pub type Ranges = Arc<[RangeInclusive<i128>]>;

/// How a fixed-length field is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// Its length in bits, 1 to 64.
    pub size: u32,
    /// Its byte order.
    pub order: ByteOrder,
    /// Whether its bits come in the opposite order to the one that is usual for the byte order.
    pub reversed: bool,
}

/// A byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

/// An integer type, which is an enumeration if it has mappings.
#[derive(Clone, Debug, PartialEq)]
pub struct Integer {
    /// How it is stored, or `None` for a variable-length (LEB128) integer.
    pub bits: Option<Bits>,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// The preferred display base: 2, 8, 10 or 16.
    pub base: u32,
    /// Labels for values.
    pub mappings: Arc<[Mapping]>,
    /// What it means to a reader.
    pub roles: Vec<Role>,
    /// The clock that TSDL maps it to.
    pub(crate) clock: Option<Arc<str>>,
    /// Whether TSDL gives it an encoding, which makes an array of it a string.
    pub(crate) character: bool,
}

/// A label of an enumeration, or a flag of a bit map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The label.
    pub label: String,
    /// The values, or bit indexes, that it names.
    pub ranges: Ranges,
}

/// What an integer, usually of a header or a packet context, means to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The packet magic number.
    Magic,
    /// The ID of the packet's stream class.
    StreamClassId,
    /// The ID of the packet's stream.
    StreamId,
    /// The packet's size in bits, with padding.
    PacketSize,
    /// The packet's size in bits, without padding.
    ContentSize,
    /// The low bits of the stream's clock.
    Timestamp,
    /// The time at which the packet ends.
    EndTimestamp,
    /// A running count of the events that the tracer had to discard.
    Discarded,
    /// The packet's sequence number.
    SequenceNumber,
    /// The ID of the event's class.
    EventId,
}

/// A string encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8, or ASCII.
    Utf8,
    /// UTF-16.
    Utf16(ByteOrder),
    /// UTF-32.
    Utf32(ByteOrder),
}

/// The length of an array, string or BLOB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Length {
    /// Always this.
    Static(u64),
    /// The value of an earlier field.
    Dynamic(Location),
}

/// Where to find the earlier field that gives a length or a selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The scope to start from, or `None` to start near the field that refers.
    pub origin: Option<Scope>,
    /// Member names to follow; `None` is the parent structure.
    pub path: Arc<[Option<String>]>,
}

/// The parts of a packet and of an event, in the order they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// The packet header.
    PacketHeader,
    /// The packet context.
    PacketContext,
    /// The event header.
    EventHeader,
    /// The context that all events of a stream have.
    CommonContext,
    /// The context of one event class.
    SpecificContext,
    /// The event's own fields.
    Payload,
}

/// A member of a structure.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Its name, without the leading underscore that TSDL allows.
    pub name: Arc<str>,
    /// Its type.
    pub ty: FieldType,
    /// Its CTF 2 attributes, then those of its type.
    pub attributes: Attributes,
    /// Its name as the metadata spells it.
    pub(crate) declared: Arc<str>,
    /// Whether it holds the UUID of the metadata.
    pub(crate) is_uuid: bool,
}

/// An option of a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct VariantOption {
    /// Its name (empty if it has none) and type.
    pub member: Member,
    /// The selector values that choose it, or `None` if it is chosen by the selector's label of the same name.
    pub ranges: Option<Ranges>,
}

/// CTF 2 attributes: a JSON object with one entry per namespace.
pub type Attributes = Option<Arc<serde_json::Map<String, serde_json::Value>>>;

impl FieldType {
    pub(crate) fn structure(members: Vec<Member>, min_align: u64) -> Self {
        let align = members.iter().map(|member| member.ty.align).fold(min_align, u64::max);
        Self { align, kind: Kind::Struct(members) }
    }

    pub(crate) fn array(element: Self, length: Length, min_align: u64) -> Self {
        Self { align: element.align.max(min_align), kind: Kind::Array { element: Box::new(element), length } }
    }

    /// The members of a structure; nothing for any other type.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            Kind::Struct(members) => members,
            _ => &[],
        }
    }

    /// The integer or enumeration that this is.
    pub fn integer(&self) -> Option<&Integer> {
        match &self.kind {
            Kind::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    /// How the field is stored, if it is a fixed-length integer, float, boolean or bit array.
    pub fn bits(&self) -> Option<Bits> {
        match &self.kind {
            Kind::Integer(integer) => integer.bits,
            Kind::Float(bits) | Kind::Bool(bits) | Kind::BitArray { bits, .. } => Some(*bits),
            _ => None,
        }
    }

    /// The number of words that every field of this type takes, or `None` if that varies.
    pub fn word_count(&self) -> Option<usize> {
        match &self.kind {
            Kind::Struct(members) => members.iter().try_fold(0, |sum, member| member.ty.word_count()?.checked_add(sum)),
            Kind::Array { element, length: Length::Static(length) } => {
                element.word_count()?.checked_mul(usize::try_from(*length).ok()?)
            }
            Kind::Array { .. } | Kind::Optional { .. } | Kind::Variant { .. } => None,
            _ => Some(1),
        }
    }

    /// The types directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &FieldType> {
        let (only, options): (_, &[VariantOption]) = match &self.kind {
            Kind::Array { element: inner, .. } | Kind::Optional { content: inner, .. } => (Some(&**inner), &[]),
            Kind::Variant { options, .. } => (None, options),
            _ => (None, &[]),
        };
        let members = self.members().iter().chain(options.iter().map(|option| &option.member));
        only.into_iter().chain(members.map(|member| &member.ty))
    }

    /// Calls `visit` on this type and on every type inside it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a FieldType)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// The number of types in this one, and their depth.
    pub(crate) fn extent(&self) -> (usize, usize) {
        self.children().map(Self::extent).fold((1, 1), |all, child| (all.0 + child.0, all.1.max(child.1 + 1)))
    }
}

impl Bits {
    /// The value of a floating-point field from its word.
    #[inline]
    pub fn float(self, word: u64) -> f64 {
        match self.size {
            32 => f32::from_bits(word as u32).into(),
            64 => f64::from_bits(word),
            _ => half_precision(word as u16),
        }
    }
}

fn half_precision(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let magnitude = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

impl Integer {
    /// Its length in bits; 64 for a variable-length integer.
    pub fn size(&self) -> u32 {
        self.bits.map_or(64, |bits| bits.size)
    }

    /// The value of a field from its word.
    #[inline]
    pub fn value(&self, word: u64) -> i128 {
        if self.signed { (word as i64).into() } else { word.into() }
    }

    /// The labels that name the value in `word`.
    pub fn labels(&self, word: u64) -> impl Iterator<Item = &str> {
        let value = self.value(word);
        self.mappings.iter().filter(move |mapping| mapping.contains(value)).map(|mapping| mapping.label.as_str())
    }
}

impl Mapping {
    /// Whether it names `value`.
    pub fn contains(&self, value: i128) -> bool {
        self.ranges.iter().any(|range| range.contains(&value))
    }

    /// As a flag of a bit map: whether any of its bits is set in `word`.
    pub fn is_set_in(&self, word: u64) -> bool {
        (0..64).any(|bit| word >> bit & 1 == 1 && self.contains(bit))
    }
}

impl Member {
    pub(crate) fn new(name: &str, ty: FieldType) -> Self {
        let name = Arc::<str>::from(name);
        Self { declared: name.clone(), name, ty, attributes: None, is_uuid: false }
    }

    /// Its name as the metadata spells it, which is how a [`Location`] names it.
    pub fn declared(&self) -> &str {
        &self.declared
    }

    /// Whether it serves the format (a size, a timestamp, a counter) and so is not shown with events.
    pub fn has_role(&self) -> bool {
        self.ty.integer().is_some_and(|integer| !integer.roles.is_empty())
    }
}

impl Encoding {
    /// The bytes in a code unit.
    pub fn unit(self) -> usize {
        match self {
            Self::Utf8 => 1,
            Self::Utf16(_) => 2,
            Self::Utf32(_) => 4,
        }
    }

    /// The text of a string field from its bytes, with U+FFFD for whatever is not valid.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        let units = |order| {
            bytes.chunks_exact(self.unit()).map(move |unit| match order {
                ByteOrder::Big => unit.iter().fold(0, |value, &byte| value << 8 | u32::from(byte)),
                ByteOrder::Little => unit.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)),
            })
        };
        let replace = |character: Option<char>| character.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Utf16(order) => char::decode_utf16(units(order).map(|u| u as u16)).map(|c| replace(c.ok())).collect(),
            Self::Utf32(order) => units(order).map(|unit| replace(char::from_u32(unit))).collect(),
        }
    }
}
