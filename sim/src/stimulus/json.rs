//! JSON values, with exact wide integers, and the port bits that they stand for.

use std::borrow::Cow;
use std::fmt;

use bitvec::prelude::*;
use num_bigint::{BigInt, Sign};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use tracefab_language::Numeral;
use tracefab_schema::model::Type;

/// Above this, a number written with a point or an exponent may not be the integer that was meant.
const EXACT_FLOATS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Debug)]
pub(super) enum Json<'t> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'t, str>),
    List(Vec<Json<'t>>),
    /// In file order, repeated keys included.
    Object(Vec<Entry<'t>>),
}

/// A key, without spaces around it, and its value.
pub(super) type Entry<'t> = (Cow<'t, str>, Json<'t>);

impl Json<'_> {
    /// Whether any number in it has been rounded, or may have been.
    pub fn has_float(&self) -> bool {
        match self {
            Json::List(items) => items.iter().any(Self::has_float),
            Json::Object(entries) => entries.iter().any(|(_, value)| value.has_float()),
            other => matches!(other, Json::Float(_)),
        }
    }

    /// Text may be in any notation of a [`Numeral`].
    pub fn integer(&self) -> Option<BigInt> {
        match self {
            Json::Bool(value) => Some(u8::from(*value).into()),
            Json::Integer(value) => Some((*value).into()),
            Json::Float(value) if value.fract() == 0.0 && value.abs() < EXACT_FLOATS => Some((*value as i64).into()),
            Json::Text(text) => Numeral::parse(text)?.to_big(),
            _ => None,
        }
    }

    /// Gives `take` this value as a port of type `ty` carries it, or says what is wrong with it.
    pub fn with_port_bytes(&self, ty: &Type, take: impl FnOnce(&[u8])) -> Result<(), String> {
        match (ty, self) {
            // Nearly all values are such, and need no allocation.
            (Type::Integer { bits: bits @ ..=64, signed, .. }, Json::Integer(value))
                if value >> (bits - u32::from(*signed)) == 0 =>
            {
                take(&value.to_le_bytes()[..bits.div_ceil(8) as usize]);
            }
            _ => {
                let mut bits = BitVec::new();
                self.push_as(ty, &mut bits)?;
                bits.set_uninitialized(false);
                take(bits.as_raw_slice());
            }
        }
        Ok(())
    }

    fn push_as(&self, ty: &Type, port: &mut BitVec<u8>) -> Result<(), String> {
        let end = port.len() + ty.port_bits() as usize;
        match (ty, self) {
            (Type::Integer { bits, signed, labels, .. }, _) => {
                let labels = labels.as_ref().map_or(&[][..], |enumeration| &enumeration.labels);
                let label = labels.iter().find(|label| matches!(self, Json::Text(text) if *text == label.name));
                let value =
                    label.map(|label| label.first.into()).or_else(|| self.integer()).ok_or_else(|| match labels {
                        [] => format!("{self} is not an integer"),
                        _ => {
                            format!("{self} is neither an integer nor one of {}", list(labels.iter().map(|l| &l.name)))
                        }
                    })?;
                let negative = value.sign() == Sign::Minus;
                let magnitude_bits = if negative { (!&value).bits() } else { value.bits() };
                if (negative && !signed) || magnitude_bits + u64::from(*signed) > u64::from(*bits) {
                    return Err(format!("{self} does not fit in {}{bits}", if *signed { 'i' } else { 'u' }));
                }
                port.extend_from_raw_slice(&value.to_signed_bytes_le());
                port.resize(end, negative);
            }
            (Type::Bool, Json::Text(text)) if text.trim().eq_ignore_ascii_case("true") => port.push(true),
            (Type::Bool, Json::Text(text)) if text.trim().eq_ignore_ascii_case("false") => port.push(false),
            (Type::Bool, _) => match self.integer().and_then(|value| u8::try_from(value).ok()) {
                Some(value @ (0 | 1)) => port.push(value == 1),
                _ => return Err(format!("{self} is neither true nor false")),
            },
            (Type::Float { bits }, _) => {
                let value = match self {
                    Json::Float(value) => Some(*value),
                    Json::Integer(value) => value.to_string().parse().ok(),
                    Json::Text(text) => text.trim().parse().ok(),
                    _ => None,
                };
                match value.ok_or_else(|| format!("{self} is not a number"))? {
                    value if *bits == 64 => port.extend_from_raw_slice(&value.to_le_bytes()),
                    value if value.is_finite() && (value as f32).is_infinite() => {
                        return Err(format!("{self} does not fit in f32"));
                    }
                    value => port.extend_from_raw_slice(&(value as f32).to_le_bytes()),
                }
            }
            (Type::String { max_bytes }, Json::Text(text)) if text.len() > *max_bytes as usize => {
                return Err(format!("{self} has {} bytes, and the field holds {max_bytes}", text.len()));
            }
            (Type::String { .. }, Json::Text(text)) if text.contains('\0') => {
                return Err(format!("{self} has a zero byte, which would end it"));
            }
            (Type::String { .. }, Json::Text(text)) => port.extend_from_raw_slice(text.as_bytes()),
            (Type::String { .. }, _) => return Err(format!("{self} is not text in quotes")),
            (Type::Array { length, .. }, Json::List(items)) if items.len() != *length as usize => {
                return Err(format!("the list has {} elements, and the field has {length}", items.len()));
            }
            (Type::DynamicArray { max_length, .. }, Json::List(items)) if items.len() > *max_length as usize => {
                return Err(format!("the list has {} elements, and the field holds {max_length}", items.len()));
            }
            (Type::Array { element, .. } | Type::DynamicArray { element, .. }, Json::List(items)) => {
                items.iter().try_for_each(|item| item.push_as(element, port))?;
            }
            (Type::Array { .. } | Type::DynamicArray { .. }, _) => return Err(format!("{self} is not a list")),
            (Type::Struct(_), _) => return Err(format!("{self} is not an object")),
        }
        port.resize(end, false);
        Ok(())
    }
}

/// The first few of `names`, for a message.
pub(super) fn list(names: impl IntoIterator<Item = impl fmt::Debug>) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<_> = names.into_iter().map(|name| format!("{name:?}")).take(SHOWN + 1).collect();
    if let Some(extra) = names.get_mut(SHOWN) {
        *extra = "...".into();
    }
    names.join(", ")
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Json::Null => f.write_str("null"),
            Json::Bool(value) => write!(f, "{value}"),
            Json::Integer(value) => write!(f, "{value}"),
            Json::Float(value) => write!(f, "{value:?}"),
            Json::Text(text) => write!(f, "{text:?}"),
            Json::List(_) => f.write_str("a list"),
            Json::Object(_) => f.write_str("an object"),
        }
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

macro_rules! visit_as {
    ($($method:ident($ty:ty) => $variant:ident,)*) => {$(
        fn $method<E>(self, value: $ty) -> Result<Json<'de>, E> {
            Ok(Json::$variant(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit_as! {
        visit_bool(bool) => Bool,
        visit_i64(i64) => Integer,
        visit_u64(u64) => Integer,
        visit_f64(f64) => Float,
        visit_borrowed_str(&'de str) => Text,
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(Json::Text(text.to_owned().into()))
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json<'de>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json<'de>, A::Error> {
        let mut object = Vec::new();
        while let Some((key, value)) = entries.next_entry::<Json, _>()? {
            let key = match key {
                Json::Text(Cow::Borrowed(key)) => key.trim().into(),
                Json::Text(key) => key.trim().to_owned().into(),
                other => other.to_string().into(),
            };
            object.push((key, value));
        }
        Ok(Json::Object(object))
    }
}
