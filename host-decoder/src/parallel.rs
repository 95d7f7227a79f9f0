//! Reading on all cores.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::reader::Merge;
use crate::stream::events::EventCursor;
use crate::stream::packets::{PacketStream, Step};
use crate::{Batch, Error, Notice, Trace};

/// Events per batch of an ordered read: enough that taking turns costs little, few enough to stay in cache.
const ORDERED_BATCH: usize = 4096;
/// Events per batch of a fold, which has no turns to take between batches.
const FOLD_BATCH: usize = 512;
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
        let input = Mutex::new((Merge::new(self, self.window), 0));
        let turns = Turns::new(sink);
        self.on_all_cores(|| {
            let _stop = StopOnPanic(&turns);
            let (mut state, mut batch) = (init(), Batch::new(self));
            loop {
                let (filled, turn) = {
                    let (merge, next_turn) = &mut *lock(&input);
                    *next_turn += 1;
                    (merge.fill(&mut batch, ORDERED_BATCH), *next_turn - 1)
                };
                match filled {
                    Ok(true) => map(&mut state, &batch),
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
        let mut first = (init(), Batch::new(self));
        self.notices.iter().for_each(|notice| first.1.notify(notice.clone()));
        if first.1.has_items() {
            first.1.notices().for_each(&mut on_notice);
            step(&mut first.0, &first.1);
        }
        let first = Mutex::new(Some(first.0));
        let jobs = Mutex::new(Jobs { trace: self, next_stream: 0, current: None, taken: 0 });
        let reports = Mutex::new(Reports { on_notice, next: 0, waiting: VecDeque::new() });
        let states = self.on_all_cores(|| {
            let mut state = lock(&first).take().unwrap_or_else(&init);
            let mut batch = Batch::new(self);
            loop {
                let Some((number, mut cursor)) = lock(&jobs).next()? else { return Ok(state) };
                let mut more = true;
                while more {
                    batch.restart(batch.serial + 1);
                    more = cursor.fill(&mut batch, FOLD_BATCH, None).inspect_err(|_| lock(&jobs).cancel())?;
                    if batch.has_items() {
                        step(&mut state, &batch);
                    }
                    if !more || !batch.notices.is_empty() {
                        lock(&reports).add(number, batch.notices.drain(..).map(|(_, notice)| notice), !more);
                    }
                }
            }
        });
        states.into_iter().collect()
    }

    fn on_all_cores<R: Send>(&self, work: impl Fn() -> R + Sync) -> Vec<R> {
        let worthwhile = usize::try_from(self.size / JOB_BYTES).unwrap_or(MAX_THREADS).min(MAX_THREADS);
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

/// A panic in a caller's closure is passed on once all threads have ended, so poisoning tells nothing more.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets threads use a sink in the order of their numbers, until one fails.
struct Turns<T, E> {
    state: Mutex<TurnState<T, E>>,
    changed: Condvar,
}

struct TurnState<T, E> {
    sink: T,
    next: u64,
    stopped: bool,
    result: Result<(), E>,
}

impl<T, E> Turns<T, E> {
    fn new(sink: T) -> Self {
        Self { state: Mutex::new(TurnState { sink, next: 0, stopped: false, result: Ok(()) }), changed: Condvar::new() }
    }

    /// Waits for `turn`, runs `action`, and says whether to go on.
    fn take(&self, turn: u64, action: impl FnOnce(&mut T) -> Result<(), E>) -> bool {
        let waited = self.changed.wait_while(lock(&self.state), |state| state.next != turn && !state.stopped);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if !state.stopped {
            state.result = action(&mut state.sink);
            state.stopped = state.result.is_err();
            state.next += 1;
        }
        let go_on = !state.stopped;
        drop(state);
        self.changed.notify_all();
        go_on
    }

    fn finish(self) -> Result<(), E> {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).result
    }
}

/// Keeps other threads from waiting for a turn that a panicking thread will never take.
struct StopOnPanic<'a, T, E>(&'a Turns<T, E>);

impl<T, E> Drop for StopOnPanic<'_, T, E> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.state).stopped = true;
            self.0.changed.notify_all();
        }
    }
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
                bytes += packet.length as u64;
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

/// Passes the notices of a fold on in the order of its jobs, without making a thread wait for a slower one.
struct Reports<F> {
    on_notice: F,
    /// The first job that is not finished.
    next: usize,
    /// For that job and the following ones: the notices held back, and whether the job is finished.
    waiting: VecDeque<(Vec<Notice>, bool)>,
}

impl<F: FnMut(&Notice)> Reports<F> {
    /// Past this many held-back notices, constant memory matters more than their order.
    const MAX_HELD: usize = 1 << 16;

    fn add(&mut self, job: usize, notices: impl Iterator<Item = Notice>, finished: bool) {
        let position = job - self.next;
        if self.waiting.len() <= position {
            self.waiting.resize_with(position + 1, Default::default);
        }
        let (held, done) = &mut self.waiting[position];
        held.extend(notices);
        *done = finished;
        if held.len() * position > Self::MAX_HELD {
            std::mem::take(held).iter().for_each(&mut self.on_notice);
        }
        while let Some((held, done)) = self.waiting.front_mut() {
            held.drain(..).for_each(|notice| (self.on_notice)(&notice));
            if !*done {
                break;
            }
            self.waiting.pop_front();
            self.next += 1;
        }
    }
}
