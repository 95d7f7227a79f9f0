//! Checked access to the JSON objects of CTF 2.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::metadata::{Attributes, Identity, Ranges};

pub(super) type Parsed<T> = Result<T, String>;

/// An object whose properties are taken one by one, so that those left over can be refused.
pub(super) struct Object(Map<String, Value>);

pub(super) fn integer(value: &Value) -> Option<i128> {
    value.as_number()?.as_i128()
}

/// An integer range set.
pub(super) fn ranges(value: &Value) -> Option<Ranges> {
    let range = |range: &Value| -> Option<RangeInclusive<i128>> {
        let [low, high] = range.as_array()?.as_slice() else { return None };
        Some(integer(low)?..=integer(high)?).filter(|range| !range.is_empty())
    };
    value.as_array().filter(|ranges| !ranges.is_empty())?.iter().map(range).collect()
}

impl Object {
    pub fn new(value: Value, what: &str) -> Parsed<Self> {
        if let Value::Object(map) = value { Ok(Self(map)) } else { Err(format!("{what} must be an object")) }
    }

    pub fn value(&mut self, name: &str) -> Parsed<Option<Value>> {
        Ok(self.0.swap_remove(name))
    }

    pub fn take<T>(&mut self, name: &str, wanted: &str, convert: impl FnOnce(Value) -> Option<T>) -> Parsed<Option<T>> {
        self.value(name)?.map(|value| convert(value).ok_or_else(|| format!("`{name}` must be {wanted}"))).transpose()
    }

    pub fn require<T>(&mut self, name: &str, take: impl FnOnce(&mut Self, &str) -> Parsed<Option<T>>) -> Parsed<T> {
        take(self, name)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    pub fn unsigned(&mut self, name: &str) -> Parsed<Option<u64>> {
        self.take(name, "an unsigned integer", |value| value.as_u64())
    }

    pub fn text(&mut self, name: &str) -> Parsed<Option<String>> {
        self.take(name, "a string", |value| if let Value::String(text) = value { Some(text) } else { None })
    }

    pub fn array(&mut self, name: &str) -> Parsed<Option<Vec<Value>>> {
        self.take(name, "an array", |value| if let Value::Array(items) = value { Some(items) } else { None })
    }

    pub fn map(&mut self, name: &str) -> Parsed<Option<Map<String, Value>>> {
        self.take(name, "an object", |value| if let Value::Object(map) = value { Some(map) } else { None })
    }

    pub fn ranges(&mut self, name: &str) -> Parsed<Option<Ranges>> {
        self.take(name, "a list of `[low, high]` ranges", |value| ranges(&value))
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Parsed<Option<T>> {
        self.text(name)?.map(|text| choose(name, &text, choices)).transpose()
    }

    pub fn identity(&mut self) -> Parsed<Identity> {
        Ok(Identity { namespace: self.text("namespace")?, name: self.text("name")?, uid: self.text("uid")? })
    }

    /// Whether the object has this extension with this `value`, which [`Object::finish`] then lets pass.
    pub fn take_extension(&mut self, namespace: &str, name: &str, value: &Value) -> bool {
        let extensions = self.0.get_mut("extensions").and_then(|all| all.get_mut(namespace)?.as_object_mut());
        extensions.filter(|known| known.get(name) == Some(value)).is_some_and(|known| known.remove(name).is_some())
    }

    /// Refuses extensions and unknown properties, and returns the attributes.
    pub fn finish(mut self) -> Parsed<Attributes> {
        let attributes = self.map("attributes")?.map(Arc::new);
        for (namespace, extensions) in self.map("extensions")?.unwrap_or_default() {
            if let Some(name) = Self::new(extensions, "each namespace of `extensions`")?.0.keys().next() {
                return Err(format!("the extension `{name}` of `{namespace}` is not supported"));
            }
        }
        self.0.keys().next().map_or(Ok(attributes), |name| Err(format!("unknown property `{name}`")))
    }
}

pub(super) fn choose<T: Copy>(name: &str, text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let choice = choices.iter().find(|(spelling, _)| *spelling == text);
    choice.map(|&(_, choice)| choice).ok_or_else(|| {
        let spellings: Vec<_> = choices.iter().map(|&(spelling, _)| spelling).collect();
        format!("`{name}` must be one of {}, not {text:?}", spellings.join(", "))
    })
}
