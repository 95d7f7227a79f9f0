//! `<event>:report`: the value of a `"change"` event, sent without a change.

use std::collections::HashSet;

use crate::model::{Event, Firing};

/// Adds a report for each `"change"` event, with the lowest IDs that are free.
pub fn append(events: &mut Vec<Event>) {
    let taken: HashSet<_> = events.iter().map(|event| event.id).collect();
    let states = events.iter().enumerate().filter(|(_, event)| event.firing == Firing::Change);
    let reports = states.zip((0..).filter(|id| !taken.contains(id))).map(|((index, state), id)| Event {
        name: format!("{}:report", state.name),
        id,
        firing: Firing::Report { of: Some(index) },
        matches: Vec::new(),
        compares: Default::default(),
        ..state.clone()
    });
    events.extend(reports.collect::<Vec<_>>());
}
