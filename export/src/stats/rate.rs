//! Counts over time, when it is not known beforehand how much time there will be.

/// A chart has more than half this many columns, unless it has one for each tick.
const BINS: usize = 68;

/// Bins whose width doubles whenever a tick falls past the last.
#[derive(Clone)]
pub struct Bins {
    start: u64,
    /// A bin is 2 to this power ticks wide.
    shift: u32,
    counts: [u64; BINS],
}

impl Bins {
    pub fn new(start: u64) -> Self {
        Self { start, shift: 0, counts: [0; BINS] }
    }

    pub fn width(&self) -> u64 {
        1 << self.shift
    }

    /// The index of the bin of `tick`, until the bins next widen.
    #[inline]
    pub fn index(&mut self, tick: u64) -> usize {
        while tick.saturating_sub(self.start) >> self.shift >= BINS as u64 {
            self.widen();
        }
        (tick.saturating_sub(self.start) >> self.shift) as usize
    }

    #[inline]
    pub fn add(&mut self, tick: u64, count: u64) {
        let bin = &mut self.counts[self.index(tick)];
        *bin = bin.saturating_add(count);
    }

    /// Adds one to every bin from that of `begin` to that of `end`.
    pub fn cover(&mut self, begin: u64, end: u64) {
        let last = self.index(end);
        let first = self.index(begin);
        self.counts[first..=last].iter_mut().for_each(|count| *count += 1);
    }

    fn widen(&mut self) {
        self.shift += 1;
        let narrow = std::mem::replace(&mut self.counts, [0; BINS]);
        narrow.iter().enumerate().for_each(|(index, count)| self.counts[index / 2] += count);
    }

    pub fn merge(&mut self, mut other: Self) {
        (self.shift..other.shift).for_each(|_| self.widen());
        (other.shift..self.shift).for_each(|_| other.widen());
        self.counts.iter_mut().zip(other.counts).for_each(|(own, other)| *own += other);
    }

    /// The counts up to the bin of `last`, which takes in any later ones.
    pub fn up_to(&mut self, last: u64) -> Vec<u64> {
        let index = self.index(last);
        self.counts[..index].iter().copied().chain([self.counts[index..].iter().sum()]).collect()
    }
}
