//! Finds the moments from which what a stream said earlier can no longer be relied on.

use std::collections::BTreeSet;

use crate::Catalog;
use crate::read::Gap;

/// From `tick` on, the states of `stream` (of any stream if `None`) are unknown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Break {
    pub tick: u64,
    pub stream: Option<usize>,
}

/// There is a break at each end of a gap, since its events were lost at some unknown time in between, one before
/// each segment that does not continue the last, and one where a clock steps back.
pub struct Breaks<'c> {
    catalog: &'c Catalog<'c>,
    pending: BTreeSet<Break>,
    /// The tick of the first pending break.
    next: u64,
    stream: Option<usize>,
    begun: Vec<bool>,
    /// The tick after the last event.
    now: u64,
    /// The tick after the latest event.
    pub horizon: u64,
}

impl<'c> Breaks<'c> {
    pub fn new(catalog: &'c Catalog<'c>) -> Self {
        let begun = vec![false; catalog.trace.segments().len()];
        Self { catalog, pending: BTreeSet::new(), next: u64::MAX, stream: None, begun, now: 0, horizon: 0 }
    }

    fn add(&mut self, tick: u64, stream: Option<usize>) {
        self.pending.insert(Break { tick, stream });
        self.next = self.next.min(tick);
    }

    /// Notes a gap, and returns its first and last tick.
    pub fn gap(&mut self, gap: Gap) -> (u64, u64) {
        let begin = gap.begin.unwrap_or(self.now.max(self.catalog.time.start));
        let end = gap.end.unwrap_or(begin).max(begin);
        self.add(begin, gap.stream);
        self.add(end, gap.stream);
        self.horizon = self.horizon.max(end);
        (begin, end)
    }

    /// Notes that the clock of `stream` goes back after the last event.
    pub fn step_back(&mut self, stream: Option<usize>) {
        self.add(self.now, stream);
    }

    /// Notes that the next event, at `tick`, comes from `stream`.
    #[inline]
    pub fn enter(&mut self, stream: usize, tick: u64) {
        if self.stream.replace(stream) != Some(stream) {
            self.enter_segment(self.catalog.trace.streams()[stream].segment(), tick);
        }
    }

    fn enter_segment(&mut self, segment: usize, tick: u64) {
        let trace = self.catalog.trace;
        let is_new = !std::mem::replace(&mut self.begun[segment], true);
        let continues = || trace.segments()[segment].metadata.env_string("tracefab_segment") == Some("rotation");
        if is_new && self.horizon > 0 && !continues() {
            for (index, _) in trace.streams().iter().enumerate().filter(|(_, stream)| stream.segment() == segment) {
                self.add(self.horizon.min(tick), Some(index));
            }
        }
    }

    /// Takes the next break that is no later than `tick`.
    #[inline]
    pub fn due(&mut self, tick: u64) -> Option<Break> {
        if tick < self.next {
            return None;
        }
        let first = self.pending.pop_first();
        self.next = self.pending.first().map_or(u64::MAX, |second| second.tick);
        first
    }

    /// Notes an event at `tick`.
    #[inline]
    pub fn reach(&mut self, tick: u64) {
        self.now = tick.saturating_add(1);
        self.horizon = self.horizon.max(self.now);
    }
}
