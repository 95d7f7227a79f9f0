//! Reads a trace in time order for an export or a question.

use std::fmt;

use tracefab_decoder::{Batch, Event, Item, Notice, NoticeKind, Trace};

use crate::{Catalog, Error, Selection};

/// Is told how a read is going.
pub trait Watcher: Send {
    /// A loss, damage or an oddity was met.
    fn notice(&mut self, notice: &Notice);

    /// This many more bytes of the trace have been read.
    fn advance(&mut self, _bytes: u64) {}
}

/// How much a trace lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Losses {
    /// The places at which something is missing.
    pub gaps: u64,
    /// Events that the tracer had to discard.
    pub lost_events: u64,
    /// Packets that are missing from their sequence.
    pub lost_packets: u64,
    /// Bytes that were skipped as damaged.
    pub lost_bytes: u64,
}

impl Losses {
    pub(crate) fn add(&mut self, gap: Gap) {
        let total = match gap.unit {
            LostUnit::Events => &mut self.lost_events,
            LostUnit::Packets => &mut self.lost_packets,
            LostUnit::Bytes => &mut self.lost_bytes,
        };
        *total = total.saturating_add(gap.count);
        self.gaps += 1;
    }
}

impl fmt::Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { gaps, lost_events, lost_packets, lost_bytes } = *self;
        if gaps == 0 {
            return write!(f, "nothing lost");
        }
        let parts =
            [(lost_events, "event", "discarded"), (lost_packets, "packet", "missing"), (lost_bytes, "byte", "damaged")];
        for (count, noun, fate) in parts.into_iter().filter(|(count, ..)| *count > 0) {
            write!(f, "{} {fate}, ", counted(count, noun))?;
        }
        write!(f, "in {}", counted(gaps, "gap"))
    }
}

/// Such as `1 gap` or `2 gaps`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A stretch of a stream in which events were lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    /// `None` for a damaged file that belongs to no stream.
    pub stream: Option<usize>,
    pub begin: Option<u64>,
    pub end: Option<u64>,
    pub unit: LostUnit,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LostUnit {
    Events,
    Packets,
    Bytes,
}

impl LostUnit {
    pub const ALL: [Self; 3] = [Self::Events, Self::Packets, Self::Bytes];

    /// What every output calls a count of these.
    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "lost_events",
            Self::Packets => "lost_packets",
            Self::Bytes => "lost_bytes",
        }
    }
}

impl Gap {
    /// The name of the event that stands for a gap.
    pub const NAME: &str = "tracefab:loss";

    pub fn of(catalog: &Catalog, notice: &Notice) -> Option<Self> {
        let (unit, count) = match notice.kind {
            NoticeKind::DiscardedEvents(count) => (LostUnit::Events, count),
            NoticeKind::MissingPackets(count) => (LostUnit::Packets, count),
            NoticeKind::Damage { skipped, .. } => (LostUnit::Bytes, skipped),
            _ => return None,
        };
        let [begin, end] = [notice.begin, notice.end]
            .map(|time| Some(catalog.time.tick(notice.stream?, time?.cycles).max(catalog.time.start)));
        Some(Self { stream: notice.stream, begin, end, unit, count })
    }
}

/// An event with what every sink wants to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub event: Event<'a>,
    pub kind: usize,
    /// Its time; in a trace without a clock, the number of events before it.
    pub tick: u64,
    pub selected: bool,
}

/// Takes every event and gap of a trace in order.
pub(crate) trait Sink: Send {
    fn event(&mut self, sample: Sample) -> Result<(), Error>;

    fn gap(&mut self, gap: Gap, notice: &Notice) -> Result<(), Error>;

    /// The clock of `stream` went back, as after a reset.
    fn step_back(&mut self, _stream: Option<usize>) {}

    /// Sees each batch before its items.
    fn batch(&mut self, _batch: &Batch) {}
}

pub(crate) fn feed(selection: &Selection, watcher: &mut dyn Watcher, sink: &mut impl Sink) -> Result<(), Error> {
    let catalog = selection.catalog;
    let mut count = 0;
    let take = |_: &mut (), batch: &Batch| {
        sink.batch(batch);
        batch.items().try_for_each(|item| match item {
            Item::Event(event) => {
                let tick = if catalog.time.is_timed { catalog.time.tick_of(event) } else { count };
                count += 1;
                sink.event(Sample { event, kind: catalog.kind_of(event), tick, selected: selection.contains(event) })
            }
            Item::Notice(Notice { kind: NoticeKind::ClockSteppedBack, stream, .. }) => {
                sink.step_back(*stream);
                Ok(())
            }
            Item::Notice(notice) => Gap::of(catalog, notice).map_or(Ok(()), |gap| sink.gap(gap, notice)),
        })
    };
    in_batches(catalog, watcher, || (), |_, _| {}, take)
}

/// [`Trace::map_ordered`](tracefab_decoder::Trace::map_ordered), keeping `watcher` informed.
pub(crate) fn in_batches<S>(
    catalog: &Catalog,
    watcher: &mut dyn Watcher,
    init: impl Fn() -> S + Sync,
    map: impl Fn(&mut S, &Batch) + Sync,
    mut sink: impl FnMut(&mut S, &Batch) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let mut odometer = Odometer::new(catalog.trace);
    catalog.trace.map_ordered(init, map, |state, batch| {
        odometer.report(batch, watcher);
        sink(state, batch)
    })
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
