//! Reading on all cores.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::ordering::{OnPanic, Results, Turns, lock};
use crate::reader::Merge;
use crate::stream::events::EventCursor;
use crate::stream::packets::{PacketStream, Step};
use crate::{Batch, Error, Metadata, Notice, Trace};

/// The weight of a batch of an ordered read: enough that taking turns costs little, small enough to stay in cache.
const ORDERED_BATCH: usize = 1 << 15;
/// Keeps a batch's positions far within their 32 bits.
const LARGEST_BATCH: usize = 1 << 24;
/// The weight of a batch of a fold, which has no turns to take between batches.
const FOLD_BATCH: usize = 1 << 14;
/// Bytes of packets that a thread of a fold takes at a time.
const JOB_BYTES: u64 = 256 << 10;
/// Packets and notices that it takes at a time, at most.
const JOB_STEPS: usize = 1024;
/// More threads only wait for the part that one thread must do alone.
const MAX_THREADS: usize = 8;

impl Trace {
    /// Converts the trace on all cores, in time order and in constant memory.
    ///
    /// Each thread has a state made by `init`, typically an output buffer. It runs `map` on a batch while other
    /// threads do the same, then `sink` on that batch when all earlier ones have been through `sink`.
    pub fn map_ordered<S, E: From<Error> + Send>(
        &self,
        init: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, &Batch) + Sync,
        sink: impl FnMut(&mut S, &Batch) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        self.map_ordered_by(ORDERED_BATCH, init, map, sink)
    }

    /// As [`map_ordered`](Self::map_ordered), with batches that take about `words` 64-bit words of memory.
    pub fn map_ordered_by<S, E: From<Error> + Send>(
        &self,
        words: usize,
        init: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, &Batch) + Sync,
        sink: impl FnMut(&mut S, &Batch) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let input = Mutex::new((Merge::new(self, self.window), 0));
        let turns = Turns::new(sink);
        self.on_all_cores(|| {
            let _stop = OnPanic(|| turns.stop());
            let (mut state, mut batch) = (init(), Batch::new(self));
            loop {
                let (filled, turn) = {
                    let (merge, next_turn) = &mut *lock(&input);
                    *next_turn += 1;
                    (merge.fill(&mut batch, words.clamp(1, LARGEST_BATCH)), *next_turn - 1)
                };
                match filled {
                    Ok(true) => {
                        batch.complete();
                        map(&mut state, &batch);
                    }
                    Ok(false) => return,
                    Err(error) => {
                        turns.take(turn, |_| Err(error.into()));
                        return;
                    }
                }
                if !turns.take(turn, |sink| sink(&mut state, &batch)) {
                    return;
                }
            }
        });
        turns.finish()
    }

    /// Sums the trace up on all cores, and returns each thread's state for the caller to combine.
    ///
    /// This is the fastest way to read, because streams are not merged: `step` sees every event and notice once, but
    /// in no particular order, except that the events of one batch are of one stream and in order. `on_notice` sees
    /// each notice too, stream by stream in the order of the files.
    pub fn fold<S: Send>(
        &self,
        init: impl Fn() -> S + Sync,
        step: impl Fn(&mut S, &Batch) + Sync,
        mut on_notice: impl FnMut(&Notice) + Send,
    ) -> Result<Vec<S>, Error> {
        let step = |state: &mut S, batch: &Batch| {
            step(state, batch);
            (batch.notices().len() > 0).then(|| batch.notices().cloned().collect::<Vec<_>>())
        };
        self.fold_ordered(init, step, |notices| notices.iter().for_each(&mut on_notice))
    }

    /// As [`fold`](Self::fold), for work with a part that depends on order: whatever `step` returns goes to `consume`,
    /// stream by stream in the order of the files. A thread that gets far ahead of the others waits.
    pub fn fold_ordered<S: Send, R: Send>(
        &self,
        init: impl Fn() -> S + Sync,
        step: impl Fn(&mut S, &Batch) -> Option<R> + Sync,
        mut consume: impl FnMut(R) + Send,
    ) -> Result<Vec<S>, Error> {
        let (mut first, mut batch) = (init(), Batch::new(self));
        self.notices.iter().for_each(|notice| batch.notify(notice.clone()));
        if batch.has_items() {
            step(&mut first, &batch).into_iter().for_each(&mut consume);
        }
        let first = Mutex::new(Some(first));
        let jobs = Mutex::new(Jobs { trace: self, next_stream: 0, current: None, taken: 0 });
        let results = Results::new(consume);
        let work = || {
            let _stop = OnPanic(|| results.stop());
            let mut state = lock(&first).take().unwrap_or_else(&init);
            let mut batch = Batch::new(self);
            loop {
                let Some((job, mut cursor)) = lock(&jobs).next()? else { return Ok(state) };
                let mut more = true;
                while more {
                    batch.restart(batch.serial + 1);
                    more = cursor.fill(&mut batch, FOLD_BATCH, None)?;
                    batch.complete();
                    let result = if batch.has_items() { step(&mut state, &batch) } else { None };
                    if (result.is_some() || !more) && !results.add(job, result, !more) {
                        return Ok(state);
                    }
                }
            }
        };
        self.on_all_cores(|| work().inspect_err(|_| results.stop())).into_iter().collect()
    }

    fn on_all_cores<R: Send>(&self, work: impl Fn() -> R + Sync) -> Vec<R> {
        let density = self.segments.iter().map(|segment| density(&segment.metadata)).max().unwrap_or(1);
        let worthwhile =
            usize::try_from(self.size.saturating_mul(density) / JOB_BYTES).unwrap_or(MAX_THREADS).min(MAX_THREADS);
        if worthwhile < 2 {
            return vec![work()];
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(worthwhile);
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(&work)).collect();
            let mut results = vec![work()];
            results.extend(others.into_iter().map(|t| t.join().unwrap_or_else(|p| std::panic::resume_unwind(p))));
            results
        })
    }
}

/// Roughly how much more work a byte is than one of plain events.
fn density(metadata: &Metadata) -> u64 {
    if metadata.is_compressed { 16 } else { 1 }
}

/// Cuts the streams into runs of packets that can be decoded independently.
struct Jobs<'t> {
    trace: &'t Trace,
    next_stream: usize,
    current: Option<PacketStream<'t>>,
    taken: usize,
}

impl<'t> Jobs<'t> {
    fn next(&mut self) -> Result<Option<(usize, EventCursor<'t>)>, Error> {
        let job = self.cut().inspect_err(|_| self.cancel())?;
        self.taken += 1;
        Ok(job.map(|job| (self.taken - 1, job)))
    }

    fn cut(&mut self) -> Result<Option<EventCursor<'t>>, Error> {
        let trace = self.trace;
        if self.current.is_none() && self.next_stream < trace.streams.len() {
            self.current = Some(PacketStream::new(trace, self.next_stream, trace.window));
            self.next_stream += 1;
        }
        let Some(mut packets) = self.current.take() else { return Ok(None) };
        let stream = self.next_stream - 1;
        if packets.is_chained() {
            return Ok(Some(EventCursor::new(trace, stream, trace.window, VecDeque::new(), Some(packets))));
        }
        let (mut steps, mut bytes) = (VecDeque::new(), 0);
        while packets.advance(&mut steps)? {
            if let Some(Step::Packet(packet)) = steps.back() {
                bytes += packet.length as u64 * density(&trace.streams[stream].metadata);
            }
            if bytes >= JOB_BYTES || steps.len() >= JOB_STEPS {
                self.current = Some(packets);
                break;
            }
        }
        Ok(Some(EventCursor::new(trace, stream, trace.window, steps, None)))
    }

    fn cancel(&mut self) {
        self.current = None;
        self.next_stream = usize::MAX;
    }
}
