//! The events with which the core says where things stand: `<event>:report`, `tracefab:open:<span>` and its totals.

use std::collections::HashSet;

use super::events;
use crate::instruments::{COUNTED_KEYS, KEY_COUNT_BITS, internal_port};
use crate::layout::bits_for;
use crate::model::{Event, Field, Firing, Show, Span, Type};

/// The most spans of one name that a report can count, unless the span's `outstanding` is more.
const USUAL_MOST_OPEN: u32 = 1022;

/// Adds a report for each `"change"` event and each span, and then `totals`, with the lowest IDs that are free.
pub fn append(events: &mut Vec<Event>, spans: &[Span], totals: Vec<Event>) {
    let taken: HashSet<_> = events.iter().map(|event| event.id).collect();
    let states = events.iter().enumerate().filter(|(_, event)| event.firing == Firing::Change);
    let reports = states.map(|(index, state)| Event {
        name: format!("{}:report", state.name),
        firing: Firing::Report { of: Some(index) },
        matches: Vec::new(),
        compares: Default::default(),
        ..state.clone()
    });
    let added = reports.chain(spans.iter().filter_map(|span| open_report(span, events))).chain(totals);
    let numbered = added.zip((0..).filter(|id| !taken.contains(id))).map(|(event, id)| Event { id, ..event });
    events.extend(numbered.collect::<Vec<_>>());
}

/// `None` unless the span has two different ends in one clock domain.
fn open_report(span: &Span, events: &[Event]) -> Option<Event> {
    let find = |name: &str| events.iter().find(|event| event.name == name && !event.firing.is_the_cores_own());
    let (begin, end) = (find(&span.begin)?, find(&span.end)?);
    // All ones says that the count is unknown.
    let bits = bits_for(u64::from(span.outstanding.unwrap_or(0).max(USUAL_MOST_OPEN)) + 1);
    let field = |name: &str, port, bits, base| {
        let ty = Type::Integer { bits, signed: false, base, labels: None };
        Field { name: name.to_owned(), port: internal_port(&span.name, port), ty, show: Show::Value }
    };
    let mut fields = vec![field("count", "open", bits, 10)];
    let key_bits = |event: &Event| {
        let key = event.fields.iter().find(|field| Some(&field.name) == span.key.as_ref() && !field.ty.is_signed())?;
        Some(key.ty.port_bits())
    };
    // Spans that nest are exact without it.
    if let (Some(bits), Some(_), None | Some(false)) = (key_bits(begin), key_bits(end), span.nested) {
        let keys = if bits == 1 { 2 } else { COUNTED_KEYS };
        fields.push(field("first_keys", "open by key", keys * KEY_COUNT_BITS, 16));
    }
    let report = events::bare(span.open_event(), begin.domain, Firing::Report { of: None });
    (begin.domain == end.domain && span.begin != span.end).then_some(Event { fields, ..report })
}
