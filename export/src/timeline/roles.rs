//! What each event means for states and spans.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use tracefab_decoder::{Event, Group};

use crate::catalog::{Cell, Field, Kind, Order, Origin, Shape, Span};
use crate::coverage::{Coverage, Kinds, Merge, Run};
use crate::{Catalog, Selection};

/// Followed by the name of a span, the event in which a core says how many of those are open.
const OPEN_COUNT: &str = "tracefab:open:";

/// The states and spans to follow, and the events that drive them.
pub struct Roles<'c> {
    pub catalog: &'c Catalog<'c>,
    /// The event of each state: first those of `fields`, then those that are [watched](Self::watch).
    pub state_kinds: Vec<usize>,
    pub fields: Vec<StateField<'c>>,
    pub spans: Vec<SpanEvents>,
    by_kind: Vec<Vec<Role<'c>>>,
}

/// A field that holds its value until its event is next seen.
pub struct StateField<'c> {
    pub field: &'c Field,
    /// `event.field`.
    pub name: String,
}

pub struct SpanEvents {
    pub span: Span,
    /// Those of both ends, and those that end it.
    pub kinds: Kinds,
    pub ends: Kinds,
    pub key: Option<Shape>,
    pub is_nested: bool,
    pub may_nest: bool,
    /// Whether one event is both ends.
    pub is_period: bool,
    /// Whether every begin is selected, whatever its fields.
    pub is_wholly_selected: bool,
}

struct Role<'c> {
    action: Action,
    index: u32,
    /// The state, the span's key, or the count.
    field: Option<&'c Field>,
    gate: Option<Gate<'c>>,
}

/// A role applies only if a field does not have this value.
struct Gate<'c> {
    field: &'c Field,
    unless: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Enter,
    Begin,
    End,
    /// The core says how many spans are open.
    Count,
    /// It goes on to say how many of each of the first keys.
    CountKeys,
}

/// All that a timeline needs of an event, small enough to pass between threads.
#[derive(Clone, Copy)]
pub struct Mark {
    pub action: Action,
    pub selected: bool,
    /// Into [`Roles::state_kinds`] or [`Roles::spans`].
    pub index: u32,
    pub tick: u64,
    /// The state's value, the span's key, or the count.
    pub value: u64,
}

impl<'c> Roles<'c> {
    pub fn none(catalog: &'c Catalog<'c>) -> Self {
        let by_kind = catalog.kinds.iter().map(|_| Vec::new()).collect();
        Self { catalog, state_kinds: Vec::new(), fields: Vec::new(), spans: Vec::new(), by_kind }
    }

    /// The states and spans that a selection leaves.
    pub fn new(selection: &Selection<'c>) -> Self {
        let catalog = selection.catalog;
        let mut roles = Self::none(catalog);
        for (index, kind) in selection.kinds().filter(|(_, kind)| kind.is_state) {
            let givers: Vec<_> = (0..catalog.kinds.len()).filter(|&other| catalog.subjects[other] == index).collect();
            for field in kind.fields.iter().filter(|field| kind.holds(field)) {
                let state = roles.watch(index) as u32;
                let role = || Role { action: Action::Enter, index: state, field: Some(field), gate: None };
                givers.iter().for_each(|&giver| roles.by_kind[giver].push(role()));
                roles.fields.push(StateField { field, name: format!("{}.{}", kind.name, field.name) });
            }
        }
        for span in catalog.spans.iter().filter(|span| selection.kinds().any(|(_, kind)| kind.goes_by(&span.begin))) {
            roles.add_span(span.clone(), selection);
        }
        roles
    }

    /// Adds a state of `kind`, whose values the caller sets, and gives its index.
    pub fn watch(&mut self, kind: usize) -> usize {
        self.state_kinds.push(kind);
        self.state_kinds.len() - 1
    }

    /// Adds a span, and gives its index.
    pub fn add_span(&mut self, span: Span, selection: &Selection) -> usize {
        let (catalog, index) = (self.catalog, self.spans.len());
        let named =
            |name: &str| Vec::from_iter(catalog.kinds.iter().enumerate().filter(|(_, kind)| kind.goes_by(name)));
        let mut add = |action, name: &str, key: Option<&str>, flag: Option<&str>| -> Vec<usize> {
            let role = |(number, kind): (usize, &'c Kind)| {
                let find =
                    |name: Option<&str>| name.map_or(Some(None), |name| Some(Some(&kind.fields[kind.find(name)?])));
                let field = find(key)?;
                let gate = match (action, field.map(|field| &field.shape)) {
                    // A count of all ones is not known.
                    (Action::Count, Some(Shape::Integer(it))) => {
                        Some(Gate { field: field?, unless: u64::MAX >> (64 - it.bits) })
                    }
                    _ => find(flag)?.map(|field| Gate { field, unless: 0 }),
                };
                self.by_kind[number].push(Role { action, index: index as u32, field, gate });
                Some(number)
            };
            named(name).into_iter().filter_map(role).collect()
        };
        let ((end, flag), key) = (catalog.end_of(&span), span.key.as_deref());
        // An event that is both ends one span before it begins the next.
        let ends = add(Action::End, end, key, flag);
        let begins = add(Action::Begin, &span.begin, key, None);
        for counted in catalog.counted_spans.iter().filter(|it| (&it.begin, &it.end) == (&span.begin, &span.end)) {
            let report = format!("{OPEN_COUNT}{}", counted.name);
            add(Action::Count, &report, Some("count"), None);
            if counted.key == span.key {
                add(Action::CountKeys, &report, Some("first_keys"), None);
            }
        }
        let first = begins.first().map(|&kind| &catalog.kinds[kind]);
        let shape = first.and_then(|kind| Some(kind.fields[kind.find(key?)?].shape.clone()));
        let mut kinds = [&*begins, &ends].concat();
        kinds.sort_unstable();
        kinds.dedup();
        self.spans.push(SpanEvents {
            kinds: kinds.into(),
            ends: ends.into(),
            key: shape,
            is_nested: span.order == Some(Order::Nested),
            may_nest: span.may_nest(),
            is_period: span.begin == span.end,
            is_wholly_selected: begins.iter().all(|&kind| selection.contains_all(kind)),
            span,
        });
        index
    }

    /// The first state that events of `kind` give a value.
    #[inline]
    pub fn first_state(&self, kind: usize) -> Option<usize> {
        self.by_kind[kind].first().filter(|role| role.action == Action::Enter).map(|role| role.index as usize)
    }

    #[inline]
    pub fn has_marks(&self, kind: usize) -> bool {
        !self.by_kind[kind].is_empty()
    }

    #[inline]
    pub fn marks(&self, event: Event, kind: usize, tick: u64, selected: bool) -> impl Iterator<Item = Mark> {
        self.by_kind[kind].iter().filter_map(
            #[inline(always)]
            move |Role { action, index, field, gate }| {
                let kind = &self.catalog.kinds[kind];
                let applies = gate.as_ref().is_none_or(|gate| word_of(kind, Some(gate.field), event) != gate.unless);
                let value = word_of(kind, *field, event);
                applies.then_some(Mark { action: *action, selected, index: *index, tick, value })
            },
        )
    }

    /// The marks of the `wanted` rows of a group, at less cost, if each event has just one, whose value is one of its words.
    #[inline]
    pub fn marks_of_rows(&self, group: Group, wanted: Range<usize>, tick: impl Fn(Event) -> u64) -> Option<Vec<Mark>> {
        let kind = self.catalog.kind_of_class(group.class_index());
        let [Role { action, index, field: Some(field), gate: None }] = self.by_kind[kind][..] else { return None };
        let rows = group.rows().filter(|_| field.origin == Origin::Payload && field.shape.is_word())?;
        let rows = rows.chunks_exact(rows.len() / group.events().len());
        let mark = |(event, row): (_, &[u64])| Mark {
            action,
            selected: true,
            index,
            tick: tick(event),
            value: row[field.offset],
        };
        Some(group.events_in(wanted.clone()).zip(rows.skip(wanted.start)).map(mark).collect())
    }

    /// The cheapest way to read that keeps the events of each state and span in time order.
    pub fn merge(&self, coverage: &Coverage) -> Merge {
        let is_in_one_track = |kinds: &[usize]| {
            let carriers = |run: &Run| run.tracks.iter().filter(|&&it| coverage.tracks[it].carries_any(kinds)).count();
            coverage.runs.iter().all(|run| carriers(run) <= 1)
        };
        let mut followed = self.state_kinds.chunks(1).chain(self.spans.iter().map(|span| &*span.kinds));
        if followed.all(is_in_one_track) { Merge::StreamByStream } else { Merge::ByTime }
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
