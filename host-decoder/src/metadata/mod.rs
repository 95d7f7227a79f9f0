//! What a trace's metadata says, whichever dialect it is written in.

mod clock;
mod ctf2;
mod packets;
mod siblings;
mod tsdl;
mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use clock::Clock;
pub(crate) use clock::Scale;
pub use types::*;

pub(crate) use self::siblings::Siblings;
use crate::plan::Plan;
use crate::{MetadataError, limits};

/// Parsed, checked and compiled metadata. It dereferences to its [`TraceClass`].
#[derive(Debug)]
pub struct Metadata {
    class: TraceClass,
    pub(crate) plan: Arc<Plan>,
}

/// The language of the metadata.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// CTF 1.8: TSDL.
    #[default]
    Ctf1,
    /// CTF 2: a sequence of JSON fragments.
    Ctf2,
}

/// Everything that the metadata declares.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TraceClass {
    /// The language it was written in.
    pub dialect: Dialect,
    /// The minor version that TSDL gives, if that is not 8.
    pub odd_minor_version: Option<u64>,
    /// The UUID that packets may repeat.
    pub uuid: Option<[u8; 16]>,
    /// The trace's namespace, name and unique ID. In CTF 1.8 the unique ID is the UUID.
    pub identity: Identity,
    /// Facts about the traced system.
    pub env: BTreeMap<String, EnvValue>,
    /// The clocks.
    pub clocks: Vec<Clock>,
    /// The structure at the start of each packet.
    pub packet_header: Option<FieldType>,
    /// The stream classes, by ascending ID.
    pub streams: StreamClasses,
    /// Whether packets hold the tokens of a tracefab core with `compress`, in place of event headers and fields.
    pub is_compressed: bool,
    /// CTF 2 attributes.
    pub attributes: Attributes,
}

/// A list of stream classes that its clones share until one is changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamClasses(Arc<Vec<StreamClass>>);

impl std::ops::Deref for StreamClasses {
    type Target = Vec<StreamClass>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for StreamClasses {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.0)
    }
}

impl<'a> IntoIterator for &'a StreamClasses {
    type Item = &'a StreamClass;
    type IntoIter = std::slice::Iter<'a, StreamClass>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// What tells one trace from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The namespace of the name.
    pub namespace: Option<String>,
    /// The name.
    pub name: Option<String>,
    /// The unique ID.
    pub uid: Option<String>,
}

/// An entry of the environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EnvValue {
    /// An integer.
    Integer(i128),
    /// A string.
    String(String),
}

/// The layout that some of a trace's streams share.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StreamClass {
    /// Its ID.
    pub id: u64,
    /// Its name (CTF 2).
    pub name: Option<String>,
    /// The index in [`TraceClass::clocks`] of the clock that its timestamps count.
    pub clock: Option<usize>,
    /// The structure that follows the packet header.
    pub packet_context: Option<FieldType>,
    /// The structure at the start of each event.
    pub event_header: Option<FieldType>,
    /// The structure that follows each event header.
    pub common_context: Option<FieldType>,
    /// The event classes, by ascending ID.
    pub events: Vec<EventClass>,
    /// CTF 2 attributes.
    pub attributes: Attributes,
}

/// One kind of event.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct EventClass {
    /// Its ID within its stream class.
    pub id: u64,
    /// Its name, which CTF 2 does not require.
    pub name: Option<String>,
    /// Its log level: 0 (emergency) to 14 (debug) by LTTng's convention.
    pub log_level: Option<i64>,
    /// The URI of its Eclipse Modeling Framework model.
    pub emf_uri: Option<String>,
    /// The structure that follows the common context.
    pub specific_context: Option<FieldType>,
    /// The structure of its own fields.
    pub payload: Option<FieldType>,
    /// CTF 2 attributes.
    pub attributes: Attributes,
}

impl Metadata {
    /// Parses the contents of a `metadata` file: TSDL or CTF 2, plain or in packets.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, MetadataError> {
        let bytes = bytes.as_ref();
        if bytes.len() > limits::METADATA_BYTES {
            return Err(MetadataError::TooLarge);
        }
        let text = packets::unpack(bytes)?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        // A file that was given its size before it was filled ends in zeros.
        let text = &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let mut class = match text.trim_ascii_start().first() {
            None => return Err(MetadataError::Empty),
            Some(&ctf2::RECORD_SEPARATOR | b'[' | b'{') => ctf2::parse(text)?,
            Some(_) => tsdl::parse(text)?,
        };
        class.streams.sort_by_key(|stream| stream.id);
        class.streams.iter_mut().for_each(|stream| stream.events.sort_by_key(|event| event.id));
        let plan = Plan::compile(&class).map_err(MetadataError::Inconsistent)?;
        Ok(Self { class, plan: plan.into() })
    }
}

impl std::ops::Deref for Metadata {
    type Target = TraceClass;

    fn deref(&self) -> &TraceClass {
        &self.class
    }
}

impl TraceClass {
    /// The environment's entry of this name, if it is a string.
    pub fn env_string(&self, name: &str) -> Option<&str> {
        match self.env.get(name)? {
            EnvValue::String(string) => Some(string),
            EnvValue::Integer(_) => None,
        }
    }

    /// The environment's entry of this name, if it is an integer.
    pub fn env_integer(&self, name: &str) -> Option<i128> {
        match self.env.get(name)? {
            EnvValue::Integer(integer) => Some(*integer),
            EnvValue::String(_) => None,
        }
    }
}

/// Counts field types as a parser makes them, since aliases can make their number grow exponentially.
#[derive(Default)]
struct TypeBudget {
    made: usize,
}

impl TypeBudget {
    fn charge(&mut self, types: usize) -> Result<(), String> {
        self.made += types;
        if self.made > limits::FIELD_TYPES {
            return Err(format!("the metadata is past the limit of {} field types", limits::FIELD_TYPES));
        }
        Ok(())
    }

    /// A copy of an alias's type, for use `depth` levels down.
    fn copy(&mut self, ty: &FieldType, depth: usize) -> Result<FieldType, String> {
        let (types, own_depth) = ty.extent();
        self.charge(types)?;
        check_nesting(depth + own_depth)?;
        Ok(ty.clone())
    }
}

fn check_nesting(depth: usize) -> Result<(), String> {
    if depth > limits::NESTING {
        return Err(format!("types are nested deeper than the limit of {} levels", limits::NESTING));
    }
    Ok(())
}

fn check_alignment(align: u64) -> Result<u64, String> {
    if !align.is_power_of_two() {
        return Err(format!("an alignment must be a power of two, not {align}"));
    }
    if align > limits::ALIGNMENT {
        return Err(format!("an alignment of {align} bits is past the limit of {}", limits::ALIGNMENT));
    }
    Ok(align)
}

impl StreamClass {
    /// The index in `events` of the class that a header with this ID, or with none, selects.
    pub(crate) fn event_index(&self, id: Option<u64>) -> Option<usize> {
        if id.is_none() && self.events.len() == 1 {
            return Some(0);
        }
        self.events.binary_search_by_key(&id.unwrap_or(0), |event| event.id).ok()
    }
}
