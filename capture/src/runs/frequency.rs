//! Measures the core's clock against the host's.
//!
//! Each packet gives a point: the cycle at which it closed, and the time at which it arrived. Delays only raise points,
//! so the clock is the line that supports them from below: the edge of their lower hull that spans the middle of the
//! time. A backlog, however long, passes in a moment and so has no say.

use std::time::{Duration, Instant};

use crate::tally::MeasuredClock;

const SHORTEST: Duration = Duration::from_secs(1);
const FEWEST_PACKETS: u64 = 4;
/// By how much the promptest packets of the two halves may differ in their delay.
const JITTER: Duration = Duration::from_millis(10);
/// Only a clock that drifts one way for long gives more corners than this.
const MOST_CORNERS: usize = 256;

#[derive(Default)]
pub(super) struct FrequencyMeter {
    first: Option<Instant>,
    packets: u64,
    /// Cycles, and seconds since the first arrival.
    hull: Vec<(u64, f64)>,
}

impl FrequencyMeter {
    pub fn observe(&mut self, cycle: u64, arrived: Instant) {
        if self.hull.last().is_some_and(|last| last.0 >= cycle) {
            return;
        }
        let point = (cycle, arrived.saturating_duration_since(*self.first.get_or_insert(arrived)).as_secs_f64());
        while let [.., before, last] = self.hull[..]
            && period(before, last) >= period(last, point)
        {
            self.hull.pop();
        }
        if self.hull.len() == MOST_CORNERS {
            self.hull = self.hull.iter().copied().step_by(2).collect();
        }
        self.hull.push(point);
        self.packets += 1;
    }

    /// `None` until there is enough to go by.
    pub fn measure(&self, declared_hz: u64) -> Option<MeasuredClock> {
        let seconds = self.hull.last()?.1;
        if seconds < SHORTEST.as_secs_f64() || self.packets < FEWEST_PACKETS {
            return None;
        }
        let edge = self.hull.windows(2).find(|edge| edge[1].1 > seconds / 2.0)?;
        let hz = period(edge[0], edge[1]).recip();
        let error_hz = (hz * JITTER.as_secs_f64() / seconds) as u64;
        Some(MeasuredClock { hz: hz.round() as u64, error_hz, declared_hz })
    }
}

/// Seconds for each cycle from one point to a later one.
fn period(from: (u64, f64), to: (u64, f64)) -> f64 {
    (to.1 - from.1) / (to.0 - from.0) as f64
}
