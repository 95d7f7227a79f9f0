//! Counts, rates, ranges, time in states and latencies, in one pass and constant memory.

mod durations;
mod rate;
mod render;
mod report;
mod tally;

use std::ops::Range;

use tracefab_decoder::{Batch, Event, Item, Notice, NoticeKind};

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
            |(tally, odometer), batch| {
                tally.add(selection, batch);
                Some((odometer.read(batch), scan(selection, roles, batch)))
            },
            |(bytes, notes)| {
                watcher.advance(bytes);
                notes.into_iter().for_each(|note| history.take(note, roles, watcher));
            },
        )?;
        tally = threads.into_iter().fold(tally, |all, (own, _)| all.merge(own));
    } else {
        read::feed(selection, watcher, &mut Merged { selection, tally: &mut tally, history: &mut history })?;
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

fn scan(selection: &Selection, roles: &Roles, batch: &Batch) -> Vec<Note> {
    if batch.notices().len() == 0 {
        return Vec::from_iter(scan_run(selection, roles, batch, 0..batch.events().len()));
    }
    let (mut notes, mut run) = (Vec::new(), 0..0);
    for item in batch.items() {
        match item {
            Item::Event(_) => run.end += 1,
            Item::Notice(notice) => {
                notes.extend(scan_run(selection, roles, batch, run.clone()));
                notes.push(Note::Notice(notice.clone()));
                run.start = run.end;
            }
        }
    }
    notes.extend(scan_run(selection, roles, batch, run));
    notes
}

fn scan_run(selection: &Selection, roles: &Roles, batch: &Batch, run: Range<usize>) -> Option<Note> {
    let (catalog, ends) = (selection.catalog, [run.clone().next()?, run.end - 1].map(|index| batch.event(index)));
    let stream = ends[0].packet().stream_index();
    let tick = |event: Event| catalog.time.tick(stream, event.cycles());
    let [first, last] = ends.map(tick);
    let has_marks = |class| roles.has_marks(catalog.kind_of_class(class));
    let marked: Vec<_> = batch.groups().filter(|group| has_marks(group.class_index())).collect();
    let at_once = match marked[..] {
        [] => Some(Vec::new()),
        [only]
            if run.len() == batch.events().len()
                && selection.contains_all(catalog.kind_of_class(only.class_index())) =>
        {
            roles.marks_of_rows(only, tick)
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
                if notice.kind == NoticeKind::ClockSteppedBack {
                    self.timeline.step_back(notice.stream);
                }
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
    selection: &'a Selection<'c>,
    tally: &'a mut Tally<'c>,
    history: &'a mut History<'r>,
}

impl Sink for Merged<'_, '_, '_> {
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        self.history.timeline.event(sample);
        Ok(())
    }

    fn gap(&mut self, gap: Gap, _: &Notice) -> Result<(), Error> {
        self.history.gap(gap);
        Ok(())
    }

    fn step_back(&mut self, stream: Option<usize>) {
        self.history.timeline.step_back(stream);
    }

    fn batch(&mut self, batch: &Batch) {
        self.tally.add(self.selection, batch);
    }
}
