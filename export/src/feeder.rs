//! Hands the items of a pass to a sink, in order: all of them, or those that threads have sifted out beforehand.

use tracefab_decoder::{Batch, Event, Notice, Packet};

use crate::loss::{Loss, Upset};
use crate::read::{Gaps, Odometer, Reading, Sample, Sink};
use crate::{Error, Watcher};

pub(crate) struct Feeder<'a, F> {
    reading: &'a Reading<'a>,
    selects: F,
    watcher: &'a mut dyn Watcher,
    odometer: Odometer,
    pub gaps: Gaps,
    /// The number of the current batch's first event, and of the next batch's.
    pub first: u64,
    next: u64,
}

/// The positions of the events of a batch that a sink must see, ascending.
#[derive(Default)]
pub(crate) struct Sieve {
    kept: Vec<u32>,
    /// By stream, the last search that has met it.
    met_in: Vec<u64>,
    searches: u64,
}

impl<'a, F: Fn(Event) -> bool> Feeder<'a, F> {
    pub fn new(reading: &'a Reading<'a>, selects: F, watcher: &'a mut dyn Watcher) -> Self {
        let (odometer, gaps) = (Odometer::new(&reading.trace), Gaps::new(&reading.coverage));
        Self { reading, selects, watcher, odometer, gaps, first: 0, next: 0 }
    }

    /// Moves on to the next batch.
    pub fn begin(&mut self, batch: &Batch) {
        self.watcher.advance(self.odometer.read(batch));
        (self.first, self.next) = (self.next, self.next + batch.events().len() as u64);
    }

    /// Feeds the whole batch.
    pub fn all(&mut self, batch: &Batch, sink: &mut impl Sink) -> Result<(), Error> {
        batch.sections().try_for_each(|(positions, notice)| {
            self.some(batch, positions, sink)?;
            notice.map_or(Ok(()), |notice| self.notice(notice, sink))
        })
    }

    /// Feeds the events at some positions of a batch, with no notice among them.
    pub fn some(
        &mut self,
        batch: &Batch,
        mut positions: impl Iterator<Item = usize>,
        sink: &mut impl Sink,
    ) -> Result<(), Error> {
        positions.try_for_each(|position| self.event(batch.event(position), position, sink))
    }

    /// Feeds the events that `sieve` kept of the batch, and its notices.
    pub fn sifted(&mut self, batch: &Batch, sieve: &Sieve, sink: &mut impl Sink) -> Result<(), Error> {
        let mut rest = &sieve.kept[..];
        batch.sections().try_for_each(|(positions, notice)| {
            let kept;
            (kept, rest) = rest.split_at(rest.partition_point(|&position| (position as usize) < positions.end));
            self.some(batch, kept.iter().map(|&position| position as usize), sink)?;
            notice.map_or(Ok(()), |notice| self.notice(notice, sink))
        })
    }

    pub fn finish(self, sink: &mut impl Sink) -> Result<(), Error> {
        self.gaps.rest().try_for_each(|gap| sink.gap(&gap))
    }

    #[inline(always)]
    fn event(&mut self, event: Event, position: usize, sink: &mut impl Sink) -> Result<(), Error> {
        let (catalog, number) = (self.reading.catalog, self.first + position as u64);
        let tick = if catalog.time.is_timed { catalog.time.tick_of(event) } else { number };
        while let Some(gap) = self.gaps.due(tick) {
            sink.gap(&gap)?;
        }
        let (kind, selected) = (catalog.kind_of(event), (self.selects)(event));
        sink.event(Sample { event, number, kind, tick, selected, is_early: self.reading.is_early(event) })
    }

    fn notice(&mut self, notice: &Notice, sink: &mut impl Sink) -> Result<(), Error> {
        let Some(upset) = self.reading.take(notice, self.watcher) else { return Ok(()) };
        if let Upset::Loss(Loss { begin: Some(begin), .. }) = upset {
            std::iter::from_fn(|| self.gaps.due(begin)).try_for_each(|gap| sink.gap(&gap))?;
        }
        sink.upset(upset, notice)
    }
}

/// Reads the whole trace into `sink`, which may be spared the events of classes that are not `wanted`.
pub(crate) fn feed(
    reading: &Reading,
    wanted: &[bool],
    selects: impl Fn(Event) -> bool + Send,
    watcher: &mut dyn Watcher,
    sink: &mut impl Sink,
) -> Result<(), Error> {
    let (mut feeder, wants_all) = (Feeder::new(reading, selects, watcher), !wanted.contains(&false));
    let sift = |sieve: &mut Sieve, batch: &Batch| {
        if !wants_all {
            sieve.sift(batch, wanted);
        }
    };
    reading.trace.map_ordered(Sieve::default, sift, |sieve, batch| {
        feeder.begin(batch);
        if wants_all { feeder.all(batch, sink) } else { feeder.sifted(batch, sieve, sink) }
    })?;
    feeder.finish(sink)
}

impl Sieve {
    /// Keeps the events of the classes that are `wanted`, if any. It also keeps the last of each stream before each
    /// notice and at the end, which shows how far that has come.
    pub fn sift(&mut self, batch: &Batch, wanted: &[bool]) {
        self.kept.clear();
        if batch.groups().any(|group| wanted.get(group.class_index()) == Some(&true)) {
            // A branch on each event would be a toss-up.
            self.kept.resize(batch.events().len(), 0);
            let mut count = 0;
            for (position, event) in (0..).zip(batch.events()) {
                self.kept[count] = position;
                count += usize::from(wanted[event.class_index()]);
            }
            self.kept.truncate(count);
        }
        self.keep_lasts(batch);
        self.kept.sort();
        self.kept.dedup();
    }

    fn keep_lasts(&mut self, batch: &Batch) {
        let Self { kept, met_in, searches } = self;
        met_in.resize(batch.trace().streams().len(), 0);
        let mut is_new =
            |packet: Packet, search| std::mem::replace(&mut met_in[packet.stream_index()], search) != search;
        *searches += 1;
        let streams = batch.packets().filter(|&packet| is_new(packet, *searches)).count();
        for (positions, _) in batch.sections() {
            *searches += 1;
            let lasts = positions.rev().filter(|&position| is_new(batch.event(position).packet(), *searches));
            kept.extend(lasts.take(streams).map(|position| position as u32));
        }
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.kept.iter().map(|&position| position as usize)
    }
}
