//! Reads a trace in time order for an export or a question.

use std::borrow::Cow;
use std::collections::HashSet;

use tracefab_decoder::{Batch, Event, Notice, NoticeKind, Trace, Window};

use crate::coverage::{Coverage, Gap};
use crate::loss::{Loss, Upset};
use crate::{Catalog, Error};

/// Is told how a read is going.
pub trait Watcher: Send {
    /// A loss, damage or an oddity was met.
    fn notice(&mut self, notice: &Notice);

    /// This many more bytes of the trace have been read.
    fn advance(&mut self, _bytes: u64) {}
}

/// An event with what every sink wants to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub event: Event<'a>,
    /// How many events of the pass come before it.
    pub number: u64,
    pub kind: usize,
    /// Its time; in a trace without a clock, its number.
    pub tick: u64,
    /// Whether it meets the selection's conditions.
    pub selected: bool,
    /// Whether it comes before the window, and is read only for the states and spans that it leaves.
    pub is_early: bool,
}

/// Takes every event and gap of a trace in order.
pub(crate) trait Sink: Send {
    fn event(&mut self, sample: Sample) -> Result<(), Error>;

    fn upset(&mut self, upset: Upset, notice: &Notice) -> Result<(), Error>;

    /// Comes to one of [`Coverage::surveyed_losses`].
    fn gap(&mut self, _gap: &Gap) -> Result<(), Error> {
        Ok(())
    }
}

/// One pass over a trace.
pub(crate) struct Reading<'c> {
    pub catalog: &'c Catalog<'c>,
    /// As it is known before the pass.
    pub coverage: Coverage<'c>,
    /// The catalog's trace, with a window that may begin earlier.
    pub trace: Cow<'c, Trace>,
    /// If it does, where the catalog's begins.
    early_before: Option<i64>,
}

impl<'c> Reading<'c> {
    pub fn new(catalog: &'c Catalog<'c>) -> Self {
        Self { catalog, coverage: Coverage::survey(catalog), trace: Cow::Borrowed(catalog.trace), early_before: None }
    }

    /// Begins early enough to know, where the window begins, the events of `states`; or at the very start, if what
    /// is followed `needs_all`, as open spans do.
    pub fn looking_back(catalog: &'c Catalog<'c>, states: &[usize], needs_all: bool) -> Result<Self, Error> {
        let mut reading = Self::new(catalog);
        let window = catalog.trace.window();
        if let Some(begin) = window.begin.filter(|_| needs_all || !states.is_empty()) {
            let earlier = if needs_all { None } else { reading.last_seen(states, begin)? };
            reading.trace.to_mut().set_window(Window { begin: earlier, ..window });
            reading.early_before = Some(begin);
        }
        Ok(reading)
    }

    /// A time from which every one of `states` is seen before `begin`; `None` if that takes most of the trace.
    fn last_seen(&mut self, states: &[usize], begin: i64) -> Result<Option<i64>, Error> {
        let (catalog, coverage) = (self.catalog, &self.coverage);
        let (mut wanted, mut earliest) = (HashSet::new(), begin);
        for (index, track) in coverage.tracks.iter().enumerate() {
            if let Some((first, _)) = track.time.filter(|time| (time.0..=time.1).contains(&coverage.window.0)) {
                wanted.extend(states.iter().filter(|&&kind| track.carries_any(&[kind])).map(|&kind| (index, kind)));
                earliest = earliest.min(catalog.time.nanoseconds(first));
            }
        }
        for share in [4096, 256, 16] {
            let from = begin - begin.saturating_sub(earliest) / share;
            self.trace.to_mut().set_window(Window { begin: Some(from), end: Some(begin.saturating_sub(1)) });
            let note = |seen: &mut HashSet<_>, batch: &Batch| {
                let Some(first) = batch.events().next() else { return };
                let track = coverage.track_of(first.packet().stream_index());
                seen.extend(
                    batch.groups().map(|it| (track, catalog.subjects[catalog.kind_of_class(it.class_index())])),
                );
            };
            self.trace.fold(HashSet::new, note, |_| {})?.iter().flatten().for_each(|seen| _ = wanted.remove(seen));
            if wanted.is_empty() {
                return Ok(Some(from));
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn is_early(&self, event: Event) -> bool {
        self.early_before.is_some_and(|begin| event.timestamp().is_some_and(|time| time.nanoseconds < begin))
    }

    pub fn looks_back(&self) -> bool {
        self.early_before.is_some()
    }

    /// Tells `watcher` of a notice, unless it is of a time before the window, and says what it means.
    pub fn take(&self, notice: &Notice, watcher: &mut dyn Watcher) -> Option<Upset> {
        let upset = self.upset(notice);
        let is_early = self.early_before.zip(notice.end).is_some_and(|(begin, end)| end.nanoseconds < begin);
        if !is_early || notice.kind == NoticeKind::ClockSteppedBack {
            watcher.notice(notice);
        }
        upset
    }

    pub fn upset(&self, notice: &Notice) -> Option<Upset> {
        let tick = |stream, cycles| self.catalog.time.tick(stream, cycles);
        if let Some(loss) = Loss::of(notice, tick) {
            let track = loss.stream.map(|stream| &self.coverage.tracks[self.coverage.track_of(stream)]);
            let joined = track.filter(|track| self.coverage.runs[track.run].is_from_core).and_then(|track| track.time);
            let is_before_joining = joined.zip(loss.begin.zip(loss.end)).is_some_and(|((first, _), (begin, end))| {
                matches!(notice.kind, NoticeKind::DiscardedEvents(_)) && begin < first && end <= first
            });
            let is_early = is_before_joining || loss.end.is_some_and(|end| end < self.coverage.window.0);
            return Some(if is_early { Upset::EarlyLoss(loss) } else { Upset::Loss(loss) });
        }
        let (stream, end) = (notice.stream?, tick(notice.stream?, notice.end?.cycles));
        match notice.kind {
            NoticeKind::ClockSteppedBack => {
                Some(Upset::StepBack { stream, from: tick(stream, notice.begin?.cycles), to: end })
            }
            NoticeKind::EarlierDiscards(_) => Some(Upset::LateStart { stream, until: end }),
            _ => None,
        }
    }
}

/// The surveyed losses that a pass has yet to come to.
pub(crate) struct Gaps {
    latest_first: Vec<Gap>,
    /// When the next begins.
    pub next: u64,
}

impl Gaps {
    pub fn new(coverage: &Coverage) -> Self {
        let mut latest_first: Vec<_> = coverage.surveyed_losses().collect();
        latest_first.reverse();
        Self { next: latest_first.last().map_or(u64::MAX, |gap| gap.begin), latest_first }
    }

    /// Takes the next gap that comes before an event at `tick`.
    #[inline]
    pub fn due(&mut self, tick: u64) -> Option<Gap> {
        if tick < self.next {
            return None;
        }
        let gap = self.latest_first.pop();
        self.next = self.latest_first.last().map_or(u64::MAX, |gap| gap.begin);
        gap
    }

    pub fn rest(self) -> impl Iterator<Item = Gap> {
        self.latest_first.into_iter().rev()
    }
}

/// Counts the bytes of packets, each once though it may span batches.
pub(crate) struct Odometer {
    last_offsets: Vec<Option<u64>>,
}

impl Odometer {
    pub fn new(trace: &Trace) -> Self {
        Self { last_offsets: vec![None; trace.streams().len()] }
    }

    pub fn report(&mut self, batch: &Batch, watcher: &mut dyn Watcher) {
        batch.notices().for_each(|notice| watcher.notice(notice));
        watcher.advance(self.read(batch));
    }

    pub fn read(&mut self, batch: &Batch) -> u64 {
        let packets = batch.packets();
        let new = packets.filter(|p| self.last_offsets[p.stream_index()].replace(p.offset()) != Some(p.offset()));
        new.map(|packet| packet.info().size_bits.unwrap_or(0) / 8).sum()
    }
}
