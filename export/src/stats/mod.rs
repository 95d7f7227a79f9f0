//! Counts, rates, ranges, time in states and latencies, in one pass and constant memory.

mod durations;
mod rate;
mod render;
mod report;
mod tally;

use tracefab_decoder::{Batch, Event, Item, Notice};

use self::durations::Durations;
use self::rate::Bins;
pub use self::report::*;
use self::tally::Tally;
use crate::read::{self, Gap, Odometer, Sample, Sink};
use crate::timeline::{Mark, Roles, Timeline};
use crate::{Error, Losses, Selection, Watcher};

/// Reads the trace and sums up the selected events.
pub fn stats(selection: &Selection, watcher: &mut dyn Watcher) -> Result<Report, Error> {
    let catalog = selection.catalog;
    let roles = &Roles::new(selection);
    let timeline = Timeline::new(roles, Durations::new(roles));
    let mut history = History { timeline, losses: Losses::default(), lossy: Bins::new(catalog.time.start) };
    let mut tally = Tally::new(catalog);
    if roles.allow_stream_order() {
        let threads = catalog.trace.fold_ordered(
            || (Tally::new(catalog), Odometer::new(catalog.trace)),
            |(tally, odometer), batch| Some((odometer.read(batch), scan(selection, roles, tally, batch))),
            |(bytes, notes)| {
                watcher.advance(bytes);
                notes.into_iter().for_each(|note| history.take(note, roles, watcher));
            },
        )?;
        tally = threads.into_iter().fold(tally, |all, (own, _)| all.merge(own));
    } else {
        read::feed(selection, watcher, &mut Merged { tally: &mut tally, history: &mut history })?;
    }
    Ok(Report::new(selection, roles, tally, history))
}

/// What must be seen in order.
struct History<'r> {
    timeline: Timeline<'r, Durations<'r>>,
    losses: Losses,
    /// Where the gaps are.
    lossy: Bins,
}

/// What a thread passes on to the [`History`].
enum Note {
    /// Events of one stream, from the tick of the first to that of the last.
    Run {
        stream: usize,
        first: u64,
        last: u64,
        marks: Vec<Mark>,
    },
    Notice(Notice),
}

fn scan(selection: &Selection, roles: &Roles, tally: &mut Tally, batch: &Batch) -> Vec<Note> {
    let mut notes = Vec::new();
    if batch.notices().len() == 0 {
        notes.extend(scan_run(selection, roles, tally, batch.events()));
        return notes;
    }
    let mut run = Vec::new();
    for item in batch.items() {
        match item {
            Item::Event(event) => run.push(event),
            Item::Notice(notice) => {
                notes.extend(scan_run(selection, roles, tally, std::mem::take(&mut run).into_iter()));
                notes.push(Note::Notice(notice.clone()));
            }
        }
    }
    notes.extend(scan_run(selection, roles, tally, run.into_iter()));
    notes
}

fn scan_run<'a>(
    selection: &Selection,
    roles: &Roles,
    tally: &mut Tally,
    events: impl DoubleEndedIterator<Item = Event<'a>> + ExactSizeIterator + Clone,
) -> Option<Note> {
    let (catalog, time) = (selection.catalog, &selection.catalog.time);
    let stream = events.clone().next()?.packet().stream_index();
    let tick = |event: Event| time.tick(stream, event.cycles());
    let (first, last) = (tick(events.clone().next()?), tick(events.clone().next_back()?));
    let is_counted = selection.is_everything() && tally.bins.index(last) == tally.bins.index(first);
    if is_counted {
        tally.bins.add(first, events.len() as u64);
    }
    let mut marks =
        Vec::with_capacity(if roles.states.is_empty() && roles.spans.is_empty() { 0 } else { events.len() });
    for event in events {
        let (kind, selected) = (catalog.kind_of(event), selection.contains(event));
        if selected {
            tally.kinds[kind].add(event);
            if !is_counted {
                tally.bins.add(tick(event), 1);
            }
        }
        if roles.has_marks(kind) {
            roles.marks(event, kind, tick(event), selected).for_each(|mark| marks.push(mark));
        }
    }
    Some(Note::Run { stream, first, last, marks })
}

impl History<'_> {
    fn take(&mut self, note: Note, roles: &Roles, watcher: &mut dyn Watcher) {
        match note {
            Note::Run { stream, first, last, marks } => {
                self.timeline.breaks.enter(stream, first);
                for mark in marks {
                    self.timeline.pass_breaks(mark.tick);
                    self.timeline.mark(mark, None);
                }
                self.timeline.reach(last);
            }
            Note::Notice(notice) => {
                watcher.notice(&notice);
                Gap::of(roles.catalog, &notice).into_iter().for_each(|gap| self.gap(gap));
            }
        }
    }

    fn gap(&mut self, gap: Gap) {
        let (begin, end) = self.timeline.gap(gap);
        self.lossy.cover(begin, end);
        self.losses.add(gap);
    }
}

/// The slower way, for states and spans that cross streams.
struct Merged<'a, 'c, 'r> {
    tally: &'a mut Tally<'c>,
    history: &'a mut History<'r>,
}

impl Sink for Merged<'_, '_, '_> {
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        if sample.selected {
            self.tally.kinds[sample.kind].add(sample.event);
            self.tally.bins.add(sample.tick, 1);
        }
        self.history.timeline.event(sample);
        Ok(())
    }

    fn gap(&mut self, gap: Gap, _: &Notice) -> Result<(), Error> {
        self.history.gap(gap);
        Ok(())
    }
}
