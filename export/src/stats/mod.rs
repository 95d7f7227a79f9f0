//! Counts, rates, ranges, time in states and latencies, in one pass and constant memory.
//!
//! Each section of the [`Report`] has a file that gathers, sums up and draws it. What does not depend on order is
//! gathered by each thread in its `Tally`; the rest observes the timeline, in `Durations`.

mod events;
mod rate;
mod report;
mod scan;
mod spans;
mod states;
mod table;
mod tally;
mod totals;

use tracefab_decoder::{Batch, Notice};

pub use self::events::{EventStats, FieldStats};
pub use self::rate::Rate;
pub use self::report::Report;
use self::scan::{Note, scan};
use self::spans::Latencies;
pub use self::spans::{KeyStats, Latency, SpanStats};
use self::states::StateTimes;
pub use self::states::{StateStats, ValueStats};
pub(crate) use self::table::table;
use self::tally::Tally;
use self::totals::Totals;
pub use self::totals::{Stretch, TotalStats};
use crate::code::profiles;
use crate::coverage::Merge;
use crate::feeder::{Feeder, Sieve};
use crate::loss::Upset;
use crate::read::{Odometer, Reading, Sample, Sink};
use crate::timeline::{EndedSpan, Observer, Place, Roles, Timeline};
use crate::totals::Counters;
pub use crate::totals::Measure;
use crate::{Error, Losses, Selection, Watcher};

/// Reads the trace and sums up the selected events.
pub fn stats(selection: &Selection, watcher: &mut dyn Watcher) -> Result<Report, Error> {
    let (catalog, roles) = (selection.catalog, &Roles::new(selection));
    let reading = &Reading::looking_back(catalog, &roles.state_kinds, !roles.spans.is_empty())?;
    let (merge, kinds) = (roles.merge(&reading.coverage), catalog.counted(selection.kinds().map(|(kind, _)| kind)));
    let durations = Durations {
        states: roles.fields.iter().map(|state| StateTimes::new(&state.field.shape)).collect(),
        spans: roles.spans.iter().map(Latencies::new).collect(),
    };
    let new_tally = || Tally::new(selection, &kinds, reading);
    let timeline = Timeline::new(roles, reading.coverage.clone(), merge, durations);
    let counters = &Counters::new(selection);
    let mut all = Gathered { tally: new_tally(), totals: Totals::new(counters), timeline, losses: Losses::default() };
    if merge == Merge::ByTime {
        let wanted = catalog.by_class(|kind| roles.has_marks(kind) || counters.kinds.contains(&kind));
        let mut feeder = Feeder::new(reading, |event| selection.contains(event), watcher);
        let take = |sieve: &mut Sieve, batch: &Batch| {
            feeder.begin(batch);
            all.tally.add(batch);
            feeder.sifted(batch, sieve, &mut all)
        };
        reading.trace.map_ordered(Sieve::default, |sieve, batch| sieve.sift(batch, &wanted), take)?;
    } else {
        let threads = reading.trace.fold_ordered(
            || (new_tally(), Odometer::new(catalog.trace)),
            |(tally, odometer), batch| {
                tally.add(batch);
                Some((odometer.read(batch), scan(selection, roles, counters, batch)))
            },
            |(bytes, notes)| {
                watcher.advance(bytes);
                notes.into_iter().for_each(|note| all.take(note, reading, watcher));
            },
        )?;
        threads.into_iter().for_each(|(own, _)| all.tally.merge(own));
    }
    Ok(Report { profiles: profiles(selection)?, ..all.sum_up(roles, &kinds) })
}

struct Gathered<'r> {
    tally: Tally<'r>,
    totals: Totals<'r>,
    timeline: Timeline<'r, Durations<'r>>,
    losses: Losses,
}

struct Durations<'r> {
    states: Vec<StateTimes<'r>>,
    spans: Vec<Latencies>,
}

impl Gathered<'_> {
    fn take(&mut self, note: Note, reading: &Reading, watcher: &mut dyn Watcher) {
        match note {
            Note::Events { stream, last, marks } => {
                self.timeline.enter(stream);
                for mark in marks {
                    self.timeline.pass_breaks(mark.tick);
                    self.timeline.mark(mark, None);
                }
                self.timeline.reach(last);
            }
            Note::Total(total) => self.totals.add(total, &self.timeline.breaks.coverage),
            Note::Notice(notice) => reading.take(&notice, watcher).into_iter().for_each(|upset| self.note(upset)),
        }
    }

    fn note(&mut self, upset: Upset) {
        self.timeline.upset(upset);
        if let Upset::Loss(loss) = upset {
            self.losses.add(loss);
        }
    }

    fn sum_up(self, roles: &Roles, kinds: &[usize]) -> Report {
        let Self { tally, totals, mut timeline, losses } = self;
        timeline.finish();
        let (time, coverage) = (&roles.catalog.time, &timeline.breaks.coverage);
        let (whole, events) = (coverage.whole(), events::sum_up(roles.catalog, kinds, &tally, coverage));
        let states = timeline.observer.states.iter().enumerate().map(|(index, times)| {
            let stream = coverage.of(&[roles.state_kinds[index]], &[]).duration;
            times.sum_up(&roles.fields[index].name, time, timeline.known_states[index].ticks, stream)
        });
        let spans = timeline.observer.spans.iter().zip(&roles.spans).zip(&timeline.span_counts);
        Report {
            total: events.iter().map(|event| event.count).sum(),
            begin_ns: time.is_timed.then(|| time.nanoseconds(coverage.begin())),
            runs: whole.runs,
            duration: time.is_timed.then(|| time.duration(whole.duration)),
            covered: time.is_timed.then(|| time.duration(whole.ticks)),
            losses,
            not_covered: whole.gaps,
            events,
            states: states.collect(),
            spans: spans.map(|((latencies, span), counts)| latencies.sum_up(span, *counts, time)).collect(),
            totals: totals.sum_up(time),
            profiles: Vec::new(),
            rate: tally.bins.sum_up(time, coverage),
        }
    }
}

/// The slower way, for states and spans that cross streams.
impl Sink for Gathered<'_> {
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        self.timeline.event(sample);
        if let Some(total) = self.totals.counters.read(sample.event, sample.kind) {
            self.totals.add(total, &self.timeline.breaks.coverage);
        }
        Ok(())
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.note(upset);
        Ok(())
    }
}

impl Observer for Durations<'_> {
    type Token = ();

    #[inline(always)]
    fn state_left(&mut self, place: Place, value: u64, since: u64, until: u64) {
        self.states[place.state].add(value, until - since);
    }

    fn span_began(&mut self, _: usize, _: u64, _: Option<Sample>) {}

    #[inline]
    fn span_ended(&mut self, ended: EndedSpan<()>, _: Option<Sample>) {
        self.spans[ended.span].add(ended);
    }

    fn spans_doubted(&mut self, span: usize) {
        self.spans[span].doubt();
    }
}
