//! Boils a batch of one stream down to what a timeline needs, so that threads can share that work.

use std::ops::Range;

use tracefab_decoder::{Batch, Event, Group, Notice};

use crate::Selection;
use crate::timeline::{Mark, Roles};
use crate::totals::{Counters, Total};

/// What a thread passes on.
pub enum Note {
    /// Events of one stream, up to the tick of the last.
    Events {
        stream: usize,
        last: u64,
        marks: Vec<Mark>,
    },
    Notice(Notice),
    Total(Total),
}

pub fn scan(selection: &Selection, roles: &Roles, counters: &Counters, batch: &Batch) -> Vec<Note> {
    let catalog = selection.catalog;
    let has_totals = |group: &Group| counters.kinds.contains(&catalog.kind_of_class(group.class_index()));
    let mut totals = Vec::from_iter(batch.groups().filter(has_totals).flat_map(Group::positions));
    totals.sort_unstable();
    let (mut notes, mut totals) = (Vec::new(), totals.into_iter().peekable());
    for (run, notice) in batch.sections() {
        while let Some(event) = totals.next_if(|position| run.contains(position)).map(|it| batch.event(it)) {
            notes.extend(counters.read(event, catalog.kind_of(event)).map(Note::Total));
        }
        notes.extend(scan_run(selection, roles, batch, run));
        notes.extend(notice.cloned().map(Note::Notice));
    }
    notes
}

fn scan_run(selection: &Selection, roles: &Roles, batch: &Batch, run: Range<usize>) -> Option<Note> {
    let (catalog, last) = (selection.catalog, batch.event(run.clone().next_back()?));
    let stream = last.packet().stream_index();
    let tick = |event: Event| catalog.time.tick(stream, event.cycles());
    let has_marks = |class| roles.has_marks(catalog.kind_of_class(class));
    let marked: Vec<_> = batch.groups().filter(|group| has_marks(group.class_index())).collect();
    let at_once = match marked[..] {
        [] => Some(Vec::new()),
        [only] if selection.contains_all(catalog.kind_of_class(only.class_index())) => {
            roles.marks_of_rows(only, only.rows_at(run.clone()), tick)
        }
        _ => None,
    };
    let marks = at_once.unwrap_or_else(|| {
        let mut marks = Vec::with_capacity(run.len().min(marked.iter().map(|group| group.events().len()).sum()));
        for start in run.clone().step_by(64) {
            // A branch on whether each event has marks would be a toss-up, so a bit for each says so.
            let classes = (start..run.end.min(start + 64)).map(|index| batch.event(index).class_index());
            let mut bits = classes.rfold(0, |bits, class| bits << 1 | u64::from(has_marks(class)));
            while bits != 0 {
                let event = batch.event(start + bits.trailing_zeros() as usize);
                bits &= bits - 1;
                for mark in roles.marks(event, catalog.kind_of(event), tick(event), selection.contains(event)) {
                    marks.push(mark);
                }
            }
        }
        marks
    });
    Some(Note::Events { stream, last: tick(last), marks })
}
