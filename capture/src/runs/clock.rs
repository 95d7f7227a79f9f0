//! Places each run of the device, from one reset to the next, on the host's clock.

use std::time::{Duration, Instant, SystemTime};

use super::frequency::FrequencyMeter;
use crate::options::Anchor;
use crate::tally::MeasuredClock;

/// A backlog makes the first packets look younger than they are, so the estimate may improve for this long.
const SETTLING: Duration = Duration::from_secs(5);
/// A smaller improvement is not worth rewriting the metadata for.
const WORTHWHILE: Duration = Duration::from_millis(2);
/// Keeps the runs apart whatever rounding a reader applies.
const MARGIN: Duration = Duration::from_micros(1);

pub(super) struct Clock {
    anchor: Anchor,
    /// One moment on both of the host's clocks, so that a step of the calendar clock cannot reorder segments.
    reference: (Instant, Duration),
    /// Cycle 0 of the current run, after the Unix epoch.
    origin: Duration,
    /// The earliest that `origin` may be.
    floor: Duration,
    first_arrival: Option<Instant>,
    last_cycle: u64,
    meter: FrequencyMeter,
}

impl Clock {
    pub fn new(anchor: Anchor) -> Self {
        let reference = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let zero = Duration::ZERO;
        Self {
            anchor,
            reference,
            origin: zero,
            floor: zero,
            first_arrival: None,
            last_cycle: 0,
            meter: FrequencyMeter::default(),
        }
    }

    pub fn origin(&self) -> Duration {
        self.origin
    }

    /// Takes note of a packet that ended at cycle `end`. Returns whether the origin moved.
    #[inline]
    pub fn observe(&mut self, end: u64, clock_hz: u64, arrived: Instant) -> bool {
        self.last_cycle = self.last_cycle.max(end);
        let estimate = || {
            let now = self.reference.1 + arrived.saturating_duration_since(self.reference.0);
            now.saturating_sub(duration_of(end, clock_hz)).max(self.floor)
        };
        self.origin = match (self.first_arrival, self.anchor) {
            (None, Anchor::Epoch) => self.floor,
            (None, _) => estimate(),
            (Some(first), Anchor::Live) if arrived < first + SETTLING && estimate() + WORTHWHILE < self.origin => {
                estimate()
            }
            _ => return false,
        };
        self.first_arrival.get_or_insert(arrived);
        true
    }

    /// Takes note of a packet that was sent as soon as it could be.
    #[inline]
    pub fn measure(&mut self, end: u64, arrived: Instant) {
        if self.anchor == Anchor::Live {
            self.meter.observe(end, arrived);
        }
    }

    /// The frequency of the core's clock in the current run.
    pub fn measured(&self, declared_hz: u64) -> Option<MeasuredClock> {
        self.meter.measure(declared_hz)
    }

    /// Ends the current run, whose clock ran at `clock_hz`.
    pub fn restart(&mut self, clock_hz: u64) {
        self.meter = FrequencyMeter::default();
        if self.first_arrival.take().is_some() {
            let span = duration_of(std::mem::take(&mut self.last_cycle).saturating_add(1), clock_hz);
            self.floor = self.origin + span + MARGIN;
            self.origin = self.floor;
        }
    }
}

fn duration_of(cycles: u64, clock_hz: u64) -> Duration {
    let nanoseconds = (u128::from(cycles) * 1_000_000_000).div_ceil(u128::from(clock_hz));
    Duration::from_nanos(u64::try_from(nanoseconds).unwrap_or(u64::MAX))
}
