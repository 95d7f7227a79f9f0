//! Merges streams by time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::stream::events::EventCursor;
use crate::stream::packets::PacketStream;
use crate::{Batch, Error, Event, Item, Timestamp, Trace, Window};

const BATCH_WEIGHT: usize = 1 << 14;

/// Reads a trace in time order. Events of the same time come in the order of [`Trace::streams`].
pub struct Reader<'t> {
    merge: Merge<'t>,
    batch: Batch<'t>,
    /// The events and notices of `batch` that `next_item` has returned.
    position: (usize, usize),
}

impl<'t> Reader<'t> {
    pub(crate) fn new(trace: &'t Trace) -> Self {
        Self { merge: Merge::new(trace, trace.window), batch: Batch::new(trace), position: (0, 0) }
    }

    pub(crate) fn start_time(trace: &Trace) -> Result<Option<i64>, Error> {
        let streams = trace.streams.iter();
        let begins = streams.filter_map(|stream| Timestamp::on(stream.clock(), stream.files.first()?.begin));
        if let Some(earliest) = begins.map(|time| time.nanoseconds).min() {
            return Ok(Some(earliest));
        }
        let (mut merge, mut batch) = (Merge::new(trace, Window::default()), Batch::new(trace));
        while trace.streams.iter().any(|stream| stream.clock().is_some()) && merge.fill(&mut batch, 1)? {
            if let Some(time) = batch.events().find_map(Event::timestamp) {
                return Ok(Some(time.nanoseconds));
            }
        }
        Ok(None)
    }

    /// The next event or notice.
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>, Error> {
        if self.position == (self.batch.records.len(), self.batch.notices.len()) {
            self.position = (0, 0);
            self.merge.fill(&mut self.batch, BATCH_WEIGHT)?;
            self.batch.complete();
        }
        Ok(self.batch.next_item(&mut self.position))
    }

    /// The next batch. Whatever [`next_item`](Self::next_item) has not returned of the last one is dropped.
    pub fn next_batch(&mut self) -> Result<Option<&Batch<'t>>, Error> {
        let filled = self.merge.fill(&mut self.batch, BATCH_WEIGHT);
        self.batch.complete();
        self.position = (self.batch.records.len(), self.batch.notices.len());
        Ok(filled?.then_some(&self.batch))
    }
}

pub(crate) struct Merge<'t> {
    trace: &'t Trace,
    window: Window,
    /// Made when a stream's turn first comes, and dropped at its end.
    cursors: Vec<Option<Box<EventCursor<'t>>>>,
    /// The stream being read. It is not in `waiting`.
    running: Option<usize>,
    /// For each other unfinished stream, a time that is no later than its next event.
    waiting: BinaryHeap<Reverse<(i64, usize)>>,
    batches: u64,
    /// Held back until the events before it have been handed over.
    error: Option<Error>,
}

impl<'t> Merge<'t> {
    pub fn new(trace: &'t Trace, window: Window) -> Self {
        let first_times = trace.streams.iter().map(|stream| {
            // Other tracers have been known to write events that are earlier than their packet.
            let begin = stream.files.first().and_then(|file| file.begin).filter(|_| stream.metadata.plan.crc);
            Timestamp::on(stream.clock(), begin).map_or(i64::MIN, |time| time.nanoseconds)
        });
        let mut waiting: BinaryHeap<_> = first_times.zip(0..).map(Reverse).collect();
        let running = waiting.pop().map(|Reverse((_, stream))| stream);
        let cursors = trace.streams.iter().map(|_| None).collect();
        Self { trace, window, cursors, running, waiting, batches: 0, error: None }
    }

    /// Replaces the contents of `batch` up to `weight`, leaving it to be completed. Returns false at the end.
    pub fn fill(&mut self, batch: &mut Batch, weight: usize) -> Result<bool, Error> {
        batch.restart(self.batches);
        if self.batches == 0 {
            self.trace.notices.iter().for_each(|notice| batch.notify(notice.clone()));
        }
        loop {
            self.batches += 1;
            if let Err(error) = self.extend(batch, weight) {
                (self.error, self.running) = (Some(error), None);
            }
            if batch.has_items() || self.running.is_none() {
                break;
            }
            batch.restart(self.batches);
        }
        if batch.has_items() { Ok(true) } else { self.error.take().map_or(Ok(false), Err) }
    }

    fn extend(&mut self, batch: &mut Batch, weight: usize) -> Result<(), Error> {
        let (trace, window) = (self.trace, self.window);
        while let Some(stream) = self.running.filter(|_| !batch.is_full(weight)) {
            let cursor = self.cursors[stream].get_or_insert_with(|| {
                let packets = PacketStream::new(trace, stream, window);
                Box::new(EventCursor::new(trace, stream, window, VecDeque::new(), Some(packets)))
            });
            let until = self.waiting.peek().map(|&Reverse((time, other))| time.saturating_sub((other < stream).into()));
            if !cursor.fill(batch, weight, until)? {
                self.cursors[stream] = None;
                self.running = self.waiting.pop().map(|Reverse((_, stream))| stream);
            } else if let Some(mut next) = self.waiting.peek_mut().filter(|_| cursor.next_time > i64::MIN) {
                self.running = Some(std::mem::replace(&mut next.0, (cursor.next_time, stream)).1);
            }
        }
        Ok(())
    }
}
