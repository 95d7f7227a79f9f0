//! Finds a time in a file by bisection.
//!
//! This takes packets that can be recognised anywhere, by their magic number and CRC, and times that ascend. Samples
//! must ascend before a file is trusted to; otherwise it is walked.

use super::file::FileWalk;
use crate::metadata::Clock;

const SAMPLE_SPACING: usize = 1 << 20;
const SAMPLES: std::ops::RangeInclusive<usize> = 2..=128;
/// Walking this much is as fast as bisecting it.
const CLOSE_ENOUGH: usize = 16 << 10;

impl FileWalk<'_> {
    /// Moves to a packet that ends before `time`, and not long before. Returns whether the file's times ascend.
    pub(super) fn seek(&mut self, clock: &Clock, time: Option<i64>) -> bool {
        self.source.read_ahead(false);
        let ascends = self.bisect(clock, time);
        self.source.read_ahead(true);
        ascends
    }

    fn bisect(&mut self, clock: &Clock, time: Option<i64>) -> bool {
        let length = self.source.len();
        let count = (length / SAMPLE_SPACING).clamp(*SAMPLES.start(), *SAMPLES.end());
        let offsets = (0..count).map(|index| length / count * index).chain([length.saturating_sub(CLOSE_ENOUGH)]);
        // A run that follows a short one overtakes it long before the second even sample.
        let first_steps = std::iter::successors(Some(CLOSE_ENOUGH / 16), |offset| Some(offset + offset / 4));
        let offsets = offsets.chain(first_steps.take_while(|&offset| offset < length.min(length / count * 4)));
        let mut samples: Vec<_> = offsets.filter_map(|offset| self.end_time_after(offset)).collect();
        samples.sort_unstable();
        if !samples.is_sorted_by_key(|&(_, end)| end) {
            return false;
        }
        let is_early = |end| time.is_some_and(|time| clock.nanoseconds(end) < time);
        let early = samples.partition_point(|&(_, end)| is_early(end));
        let Some(&(mut low, _)) = samples[..early].last() else { return true };
        let mut high = samples.get(early).map_or(length, |&(offset, _)| offset);
        while low + CLOSE_ENOUGH < high {
            let middle = low.midpoint(high);
            match self.end_time_after(middle) {
                Some((offset, end)) if is_early(end) => low = offset,
                _ => high = middle,
            }
        }
        self.jump(low);
        true
    }

    /// The offset and the end time of the first good packet at or after `offset`.
    fn end_time_after(&mut self, offset: usize) -> Option<(usize, u64)> {
        let (offset, info) = self.search(offset)?;
        Some((offset, info?.span(0)?.1?))
    }
}
