//! What a trace's metadata declares, prepared once for all exports and questions.

mod kind;
mod shape;
mod span;
mod time;
pub(crate) mod value;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tracefab_decoder::metadata::Mapping;
use tracefab_decoder::{Class, Event, Reach, Trace};

use kind::Hints;
pub(crate) use kind::{Field, Kind, Origin};
pub(crate) use shape::{Integer, Shape};
pub use span::{Order, Span};
pub use time::Duration;
pub(crate) use time::{Placement, Timebase};
pub(crate) use value::Cell;

use crate::QueryError;
use crate::code::{Elf, Function};

/// The events, fields, states and spans of a trace. Events of the same name and fields are one, whichever stream or
/// segment they come from.
pub struct Catalog<'t> {
    pub(crate) trace: &'t Trace,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) streams: Vec<StreamEntry>,
    pub(crate) spans: Vec<Span>,
    /// Those of the metadata, of which a core may report how many are open.
    pub(crate) counted_spans: Vec<Span>,
    pub(crate) time: Timebase,
    /// For each stream.
    pub(crate) reach: Vec<Reach>,
    /// For each kind, the one whose state it reports, or else itself.
    pub(crate) subjects: Vec<usize>,
    pub(crate) elf: Option<Arc<Elf>>,
    kind_of_class: Vec<usize>,
    /// By the classes of its segment, and its ID.
    kinds_of_stream_class: HashMap<(Range<usize>, u64), Arc<[usize]>>,
}

pub(crate) struct StreamEntry {
    /// Its first file, from the folder that holds all streams.
    pub name: String,
}

impl fmt::Debug for Catalog<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events = Vec::from_iter(self.kinds.iter().map(|kind| &kind.name));
        f.debug_struct("Catalog").field("events", &events).field("spans", &self.spans).finish_non_exhaustive()
    }
}

impl<'t> Catalog<'t> {
    /// Prepares `trace`, whose window must be set by now.
    pub fn new(trace: &'t Trace) -> Result<Self, tracefab_decoder::Error> {
        let (mut kinds, mut kind_of_class) = (Vec::new(), Vec::new());
        let mut by_name: HashMap<&str, Vec<(&Class, usize)>> = HashMap::new();
        let mut by_stream_class: HashMap<_, Vec<usize>> = HashMap::new();
        for segment in trace.segments() {
            // Segments that share their classes add none.
            if segment.classes().end <= kind_of_class.len() {
                continue;
            }
            let hints = Hints::of(&segment.metadata);
            for class in &trace.classes()[segment.classes()] {
                let namesakes = by_name.entry(class.name()).or_default();
                let known = namesakes.iter().find(|(other, _)| same_fields(class, other)).map(|(_, kind)| *kind);
                let kind = known.unwrap_or_else(|| {
                    namesakes.push((class, kinds.len()));
                    kinds.push(Kind::new(class, &hints));
                    kinds.len() - 1
                });
                kind_of_class.push(kind);
                by_stream_class.entry((segment.classes(), class.stream().id)).or_default().push(kind);
            }
        }
        by_stream_class.values_mut().for_each(|kinds| kinds.sort_unstable());
        let kinds_of_stream_class = by_stream_class.into_iter().map(|(key, kinds)| (key, kinds.into())).collect();
        let mut subjects = Vec::from_iter(0..kinds.len());
        for (class, kind) in by_name.values().flatten() {
            let states = by_name.get(kinds[*kind].subject()).into_iter().flatten();
            states.filter(|(state, _)| same_fields(class, state)).for_each(|(_, state)| subjects[*kind] = *state);
        }

        let files: Vec<&Path> = trace.streams().iter().map(|s| s.paths().next().unwrap_or(Path::new(""))).collect();
        let mut folders = files.first().into_iter().flat_map(|first| first.ancestors().skip(1));
        let root = folders.find(|folder| files.iter().all(|file| file.starts_with(folder))).unwrap_or(Path::new(""));
        let streams = files
            .iter()
            .map(|file| StreamEntry { name: file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned() });

        let mut spans: Vec<Span> = Vec::new();
        let unlike = trace.segments().chunk_by(|a, b| a.classes() == b.classes()).map(|alike| &alike[0]);
        for span in unlike.flat_map(|segment| Span::declared_in(&segment.metadata)) {
            if spans.iter().all(|other| other.name != span.name) {
                spans.push(span);
            }
        }
        let (streams, time, reach) = (streams.collect(), Timebase::new(trace), trace.reach()?);
        let counted_spans = spans.clone();
        Ok(Self {
            trace,
            kinds,
            streams,
            spans,
            counted_spans,
            time,
            reach,
            subjects,
            elf: None,
            kind_of_class,
            kinds_of_stream_class,
        })
    }

    /// Adds a span to those that the metadata declares, or replaces the one of the same name.
    pub fn declare_span(&mut self, span: Span) -> Result<(), QueryError> {
        if !self.time.is_timed {
            return Err(QueryError::Mismatch("the trace has no clock to time a span by".into()));
        }
        let (end, flag) = self.end_of(&span);
        for (name, fields) in [(&*span.begin, [span.key.as_deref(), None]), (end, [span.key.as_deref(), flag])] {
            let kinds = || self.kinds.iter().filter(|kind| kind.goes_by(name));
            let Some(first) = kinds().next() else { return Err(self.unknown_event(name)) };
            if let Some(field) = fields.into_iter().flatten().find(|it| kinds().all(|kind| kind.find(it).is_none())) {
                let what = format!("field of `{name}`");
                return Err(QueryError::unknown(&what, field, first.fields.iter().map(|field| &*field.name)));
            }
        }
        self.spans.retain(|other| other.name != span.name);
        self.spans.push(span);
        Ok(())
    }

    /// Gives each field with `show = "code"` the functions of `elf` as its labels, for exports and conditions alike.
    pub fn name_code(&mut self, elf: Arc<Elf>) -> Result<(), QueryError> {
        let label = |Function { name, addresses }: &Function| Mapping {
            label: name.clone(),
            ranges: [addresses.start.into()..=i128::from(addresses.end) - 1].into(),
        };
        let labels = shape::Labels::new(elf.functions().iter().map(label).collect());
        let mut fields =
            self.kinds.iter_mut().flat_map(|kind| &mut kind.fields).filter(|field| field.is_code).peekable();
        if fields.peek().is_none() {
            return Err(QueryError::Mismatch(
                "no field of this trace is an address in a program; the schema marks one with `show = \"code\"`".into(),
            ));
        }
        for field in fields {
            if let Shape::Integer(integer) = &mut field.shape {
                integer.labels = Some(labels.clone());
            }
        }
        self.elf = Some(elf);
        Ok(())
    }

    /// The event that ends `span`, and the field of it that must not be 0.
    pub(crate) fn end_of<'s>(&self, span: &'s Span) -> (&'s str, Option<&'s str>) {
        let is_event = |name: &str| self.kinds.iter().any(|kind| kind.goes_by(name));
        let mut splits = span.end.rmatch_indices('.').map(|(at, _)| (&span.end[..at], Some(&span.end[at + 1..])));
        splits.find(|(event, _)| !is_event(&span.end) && is_event(event)).unwrap_or((&span.end, None))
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

    /// What `of_kind` gives for each class of event.
    pub(crate) fn by_class<T>(&self, of_kind: impl FnMut(usize) -> T) -> Vec<T> {
        self.kind_of_class.iter().copied().map(of_kind).collect()
    }

    /// The kinds that a stream class of a segment may carry, ascending.
    pub(crate) fn kinds_in(&self, segment: usize, stream_class_id: u64) -> Arc<[usize]> {
        let classes = self.trace.segments()[segment].classes();
        self.kinds_of_stream_class.get(&(classes, stream_class_id)).cloned().unwrap_or_default()
    }

    /// Those of `kinds` that count as having fired: the core's bookkeeping only if nothing else is asked for.
    pub(crate) fn counted(&self, kinds: impl Iterator<Item = usize>) -> Vec<usize> {
        let (own, fired): (Vec<_>, Vec<_>) = kinds.partition(|&kind| self.kinds[kind].is_bookkeeping);
        if fired.is_empty() { own } else { fired }
    }

    pub(crate) fn stream_name(&self, stream: Option<usize>) -> &str {
        stream.map_or("", |stream| &self.streams[stream].name)
    }
}

fn same_fields(a: &Class, b: &Class) -> bool {
    a.scopes().eq(b.scopes()) && a.stream().packet_context == b.stream().packet_context
}
