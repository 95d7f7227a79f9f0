//! What each event means for states and spans.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tracefab_decoder::{Event, Group};

use crate::catalog::{Cell, Field, Kind, Origin, Shape, Span};
use crate::{Catalog, Selection};

/// The states and spans that a selection leaves, and the events that drive them.
pub struct Roles<'c> {
    pub catalog: &'c Catalog<'c>,
    pub states: Vec<State<'c>>,
    pub spans: Vec<SpanEvents<'c>>,
    by_kind: Vec<Vec<Role<'c>>>,
}

/// A field that holds its value until its event is next seen.
pub struct State<'c> {
    pub kind: usize,
    pub field: &'c Field,
    /// `event.field`.
    pub name: String,
}

pub struct SpanEvents<'c> {
    pub span: &'c Span,
    pub kinds: Vec<usize>,
}

struct Role<'c> {
    action: Action,
    index: u32,
    /// The state, or the span's key.
    field: Option<&'c Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Enter,
    Begin,
    End,
}

/// All that a timeline needs of an event, small enough to pass between threads.
#[derive(Clone, Copy)]
pub struct Mark {
    pub action: Action,
    pub selected: bool,
    /// Into [`Roles::states`] or [`Roles::spans`].
    pub index: u32,
    pub tick: u64,
    /// The state's value, or the span's key.
    pub value: u64,
}

impl<'c> Roles<'c> {
    pub fn new(selection: &Selection<'c>) -> Self {
        let catalog = selection.catalog;
        let by_kind = catalog.kinds.iter().map(|_| Vec::new()).collect();
        let mut roles = Self { catalog, states: Vec::new(), spans: Vec::new(), by_kind };
        for (index, kind) in selection.kinds() {
            for field in kind.fields.iter().filter(|field| kind.holds(field)) {
                let role = Role { action: Action::Enter, index: roles.states.len() as u32, field: Some(field) };
                roles.by_kind[index].push(role);
                roles.states.push(State { kind: index, field, name: format!("{}.{}", kind.name, field.name) });
            }
        }
        for span in catalog.spans.iter().filter(|span| selection.kinds().any(|(_, kind)| kind.name == span.begin)) {
            let mut kinds = Vec::new();
            // An event that is both ends one span before it begins the next.
            for (action, name) in [(Action::End, &span.end), (Action::Begin, &span.begin)] {
                for (index, kind) in catalog.kinds.iter().enumerate().filter(|(_, kind)| kind.name == *name) {
                    let field = span.key.as_ref().and_then(|key| kind.find(key)).map(|field| &kind.fields[field]);
                    if field.is_some() == span.key.is_some() {
                        roles.by_kind[index].push(Role { action, index: roles.spans.len() as u32, field });
                        kinds.push(index);
                    }
                }
            }
            roles.spans.push(SpanEvents { span, kinds });
        }
        roles
    }

    #[inline]
    pub fn has_marks(&self, kind: usize) -> bool {
        !self.by_kind[kind].is_empty()
    }

    #[inline]
    pub fn marks(&self, event: Event, kind: usize, tick: u64, selected: bool) -> impl Iterator<Item = Mark> {
        self.by_kind[kind].iter().map(
            #[inline(always)]
            move |&Role { action, index, field }| {
                let value = word_of(&self.catalog.kinds[kind], field, event);
                Mark { action, selected, index, tick, value }
            },
        )
    }

    /// The marks of a whole group, at less cost, if each event has just one, whose value is one of its words.
    #[inline]
    pub fn marks_of_rows(&self, group: Group, tick: impl Fn(Event) -> u64) -> Option<Vec<Mark>> {
        let kind = self.catalog.kind_of_class(group.class_index());
        let [Role { action, index, field: Some(field) }] = self.by_kind[kind][..] else { return None };
        let rows = group.rows().filter(|_| field.origin == Origin::Payload && field.shape.is_word())?;
        let values = rows[field.offset..].iter().step_by(rows.len() / group.events().len());
        let mark = |(event, &value)| Mark { action, selected: true, index, tick: tick(event), value };
        Some(group.events().zip(values).map(mark).collect())
    }

    /// Whether reading one stream after another keeps the events of each state and span in time order.
    pub fn allow_stream_order(&self) -> bool {
        let trace = self.catalog.trace;
        let is_one_capture = trace.segments().iter().all(|s| s.metadata.env.contains_key("tracefab_segment"));
        let in_order = |kinds: &[usize]| {
            let carriers = (trace.streams().iter().enumerate())
                .filter(|(stream, _)| kinds.iter().any(|&kind| self.catalog.carries(Some(*stream), kind)));
            let starts = carriers.map(|(index, stream)| (stream.segment(), self.catalog.time.tick(index, 0)));
            starts.is_sorted_by(|a, b| is_one_capture && a.0 < b.0 && a.1 <= b.1)
        };
        self.states.iter().all(|state| in_order(&[state.kind])) && self.spans.iter().all(|span| in_order(&span.kinds))
    }
}

/// A field's word, or a hash of its value if that takes more; 0 for no field.
#[inline(always)]
fn word_of(kind: &Kind, field: Option<&Field>, event: Event) -> u64 {
    let Some(field) = field else { return 0 };
    let cell = kind.cell(field, event);
    if field.shape.is_word() { cell.word() } else { hash(&field.shape, cell) }
}

fn hash(shape: &Shape, cell: Cell) -> u64 {
    let mut text = Vec::new();
    shape.put_plain(cell, &mut text);
    BuildHasherDefault::<DefaultHasher>::new().hash_one(text)
}
