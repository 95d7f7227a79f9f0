//! What a trace's metadata declares, prepared once for all exports and questions.

mod kind;
mod shape;
mod time;
pub(crate) mod value;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tracefab_decoder::metadata::EnvValue;
use tracefab_decoder::{Class, Event, Trace};

use kind::Hints;
pub(crate) use kind::{Field, Kind, Origin};
pub(crate) use shape::{Integer, Shape};
pub(crate) use time::Timebase;
pub(crate) use value::Cell;

use crate::QueryError;

/// The events, fields, states and spans of a trace. Events of the same name and fields are one, whichever stream or
/// segment they come from.
pub struct Catalog<'t> {
    pub(crate) trace: &'t Trace,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) streams: Vec<StreamEntry>,
    pub(crate) spans: Vec<Span>,
    pub(crate) time: Timebase,
    kind_of_class: Vec<usize>,
}

pub(crate) struct StreamEntry {
    /// Its first file, from the folder that holds all streams.
    pub name: String,
    /// The kinds that it may carry, ascending.
    kinds: Arc<[usize]>,
}

/// The time from one event to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What it is called in results.
    pub name: String,
    /// The name of the event that begins it.
    pub begin: String,
    /// The name of the event that ends it.
    pub end: String,
    /// A field of both events that pairs them. Spans of the same key end in the order they began.
    pub key: Option<String>,
}

impl<'t> Catalog<'t> {
    /// Prepares `trace`, whose window must be set by now.
    pub fn new(trace: &'t Trace) -> Result<Self, tracefab_decoder::Error> {
        let (mut kinds, mut kind_of_class) = (Vec::new(), Vec::new());
        let mut by_name: HashMap<&str, Vec<(&Class, usize)>> = HashMap::new();
        let mut by_stream_class: HashMap<_, Vec<usize>> = HashMap::new();
        let mut hints = HashMap::new();
        for class in trace.classes() {
            let namesakes = by_name.entry(class.name()).or_default();
            let known = namesakes.iter().find(|(other, _)| same_fields(class, other)).map(|(_, kind)| *kind);
            let kind = known.unwrap_or_else(|| {
                namesakes.push((class, kinds.len()));
                let hints = hints.entry(class.segment()).or_insert_with(|| Hints::of(class.metadata()));
                kinds.push(Kind::new(class, hints));
                kinds.len() - 1
            });
            kind_of_class.push(kind);
            by_stream_class.entry((class.segment(), class.stream().id)).or_default().push(kind);
        }
        by_stream_class.values_mut().for_each(|kinds| kinds.sort_unstable());
        let by_stream_class: HashMap<_, Arc<[usize]>> =
            by_stream_class.into_iter().map(|(key, kinds)| (key, kinds.into())).collect();

        let files: Vec<&Path> = trace.streams().iter().map(|s| s.paths().next().unwrap_or(Path::new(""))).collect();
        let mut folders = files.first().into_iter().flat_map(|first| first.ancestors().skip(1));
        let root = folders.find(|folder| files.iter().all(|file| file.starts_with(folder))).unwrap_or(Path::new(""));
        let streams = trace.streams().iter().zip(&files).map(|(stream, file)| StreamEntry {
            name: file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned(),
            kinds: by_stream_class.get(&(stream.segment(), stream.class().id)).cloned().unwrap_or_default(),
        });

        let mut spans: Vec<Span> = Vec::new();
        for (entry, value) in trace.segments().iter().flat_map(|segment| &segment.metadata.env) {
            if let (Some(name), EnvValue::String(text)) = (entry.strip_prefix("tracefab_span_"), value)
                && spans.iter().all(|span| span.name != name)
            {
                spans.extend(Span::from_parts(name, text.split_whitespace()));
            }
        }
        Ok(Self { trace, kinds, streams: streams.collect(), spans, time: Timebase::new(trace)?, kind_of_class })
    }

    /// Adds a span to those that the metadata declares, or replaces the one of the same name.
    pub fn declare_span(&mut self, span: Span) -> Result<(), QueryError> {
        if !self.time.is_timed {
            return Err(QueryError::Mismatch("the trace has no clock to time a span by".into()));
        }
        for name in [&span.begin, &span.end] {
            let mut kinds = self.kinds.iter().filter(|kind| kind.name == *name).peekable();
            let Some(first) = kinds.peek().copied() else { return Err(self.unknown_event(name)) };
            if let Some(key) = span.key.as_ref().filter(|key| kinds.all(|kind| kind.find(key).is_none())) {
                let what = format!("field of `{name}`");
                return Err(QueryError::unknown(&what, key, first.fields.iter().map(|field| &*field.name)));
            }
        }
        self.spans.retain(|other| other.name != span.name);
        self.spans.push(span);
        Ok(())
    }

    pub(crate) fn unknown_event(&self, name: &str) -> QueryError {
        QueryError::unknown("event", name, self.kinds.iter().map(|kind| &*kind.name))
    }

    #[inline]
    pub(crate) fn kind_of(&self, event: Event) -> usize {
        self.kind_of_class(event.class_index())
    }

    #[inline]
    pub(crate) fn kind_of_class(&self, class: usize) -> usize {
        self.kind_of_class[class]
    }

    /// Whether events of `kind` may be among those that `stream` lost; `None` is any stream.
    pub(crate) fn carries(&self, stream: Option<usize>, kind: usize) -> bool {
        stream.is_none_or(|stream| self.streams[stream].kinds.binary_search(&kind).is_ok())
    }

    pub(crate) fn stream_name(&self, stream: Option<usize>) -> &str {
        stream.map_or("", |stream| &self.streams[stream].name)
    }
}

fn same_fields(a: &Class, b: &Class) -> bool {
    a.scopes().eq(b.scopes()) && a.stream().packet_context == b.stream().packet_context
}

impl Span {
    fn from_parts<'a>(name: &str, parts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut parts = parts.map(|part| part.trim().to_owned());
        let span = Self { name: name.trim().to_owned(), begin: parts.next()?, end: parts.next()?, key: parts.next() };
        parts.next().is_none().then_some(span)
    }
}

impl std::str::FromStr for Span {
    type Err = QueryError;

    /// Reads `NAME=BEGIN,END` or `NAME=BEGIN,END,KEY`.
    fn from_str(text: &str) -> Result<Self, QueryError> {
        text.split_once('=')
            .and_then(|(name, parts)| Self::from_parts(name, parts.split(',')))
            .ok_or_else(|| QueryError::Syntax("expected NAME=BEGIN,END or NAME=BEGIN,END,KEY".into()))
    }
}
