//! Puts what several threads produce back in order.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A panic in a caller's closure is passed on once all threads have ended, so poisoning tells nothing more.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps other threads from waiting for one that has panicked.
pub(crate) struct OnPanic<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}

/// Lets threads use a sink in the order of their numbers, until one fails.
pub(crate) struct Turns<T, E> {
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
    pub fn new(sink: T) -> Self {
        Self { state: Mutex::new(TurnState { sink, next: 0, stopped: false, result: Ok(()) }), changed: Condvar::new() }
    }

    /// Waits for `turn`, runs `action`, and says whether to go on.
    pub fn take(&self, turn: u64, action: impl FnOnce(&mut T) -> Result<(), E>) -> bool {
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

    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }

    pub fn finish(self) -> Result<(), E> {
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).result
    }
}

/// Passes on the results of numbered jobs in order, holding back those that come early.
pub(crate) struct Results<R, F> {
    state: Mutex<ResultState<R, F>>,
    changed: Condvar,
}

struct ResultState<R, F> {
    /// `None` while a thread is consuming. That thread looks for more before it leaves.
    consume: Option<F>,
    /// The first job that is not finished.
    next: usize,
    /// For that job and the following ones: the results held back, and whether the job is finished.
    jobs: VecDeque<(Vec<R>, bool)>,
    held: usize,
    stopped: bool,
}

impl<R, F> ResultState<R, F> {
    /// The results that no unfinished job comes before.
    fn take_ready(&mut self) -> Option<Vec<R>> {
        let mut ready = Vec::new();
        while let Some((results, finished)) = self.jobs.front_mut() {
            ready.append(results);
            if !*finished {
                break;
            }
            self.jobs.pop_front();
            self.next += 1;
        }
        self.held -= ready.len();
        (!ready.is_empty()).then_some(ready)
    }
}

impl<R, F: FnMut(R)> Results<R, F> {
    const MAX_HELD: usize = 256;

    pub fn new(consume: F) -> Self {
        let state = ResultState { consume: Some(consume), next: 0, jobs: VecDeque::new(), held: 0, stopped: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Returns whether to go on.
    pub fn add(&self, job: usize, result: Option<R>, finished: bool) -> bool {
        let is_far_ahead = |state: &mut ResultState<R, F>| {
            state.held >= Self::MAX_HELD && (job > state.next || state.consume.is_none()) && !state.stopped
        };
        let mut state =
            self.changed.wait_while(lock(&self.state), is_far_ahead).unwrap_or_else(PoisonError::into_inner);
        let position = job - state.next;
        if state.jobs.len() <= position {
            state.jobs.resize_with(position + 1, || (Vec::new(), false));
        }
        state.held += usize::from(result.is_some());
        state.jobs[position].0.extend(result);
        state.jobs[position].1 = finished;

        // Consuming is done without the lock, so that other threads can leave their results and go on.
        if let Some(mut consume) = state.consume.take() {
            while let Some(ready) = state.take_ready() {
                drop(state);
                self.changed.notify_all();
                ready.into_iter().for_each(&mut consume);
                state = lock(&self.state);
            }
            state.consume = Some(consume);
            self.changed.notify_all();
        }
        !state.stopped
    }

    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.changed.notify_all();
    }
}
