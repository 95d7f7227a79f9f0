//! Stretches of time, in bounded memory.

/// Past this many, intervals are gathered into about a quarter as many.
const MOST: usize = 4096;

/// From `begin` up to `end`, of which `ticks` belong to the set: all of them, unless it gathers several intervals.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub begin: u64,
    pub end: u64,
    ticks: u64,
}

/// Intervals in the order that they were met. However many there are, their total length stays exact.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    list: Vec<Interval>,
    /// How many were added.
    pub count: u64,
}

impl Interval {
    pub fn new(begin: u64, end: u64) -> Self {
        Self { begin, end: end.max(begin), ticks: end.saturating_sub(begin) }
    }

    fn within(self, begin: u64, end: u64) -> Option<Self> {
        let (begin, end) = (self.begin.max(begin), self.end.min(end));
        let share = || u128::from(self.ticks) * u128::from(end - begin) / u128::from(self.end - self.begin);
        (begin < end).then(|| Self { begin, end, ticks: share() as u64 })
    }

    /// Takes in one that begins no earlier.
    fn absorb(&mut self, later: Self) {
        self.end = self.end.max(later.end);
        self.ticks = self.ticks.saturating_add(later.ticks).min(self.end - self.begin);
    }
}

impl Intervals {
    pub fn add(&mut self, begin: u64, end: u64) {
        self.count += 1;
        match self.list.last_mut() {
            Some(last) if (last.begin..=last.end).contains(&begin) => last.absorb(Interval::new(last.end, end)),
            _ => self.list.push(Interval::new(begin, end)),
        }
        if self.list.len() > MOST {
            self.gather();
        }
    }

    fn gather(&mut self) {
        self.list.sort_by_key(|interval| interval.begin);
        let first = self.list[0].begin;
        let width = (self.list[self.list.len() - 1].begin - first) / (MOST as u64 / 4) + 1;
        self.list.dedup_by(|later, earlier| {
            let is_near = (later.begin - first) / width == (earlier.begin - first) / width;
            if is_near {
                earlier.absorb(*later);
            }
            is_near
        });
    }

    pub fn prolong(&mut self, ticks: u64) {
        self.list.iter_mut().for_each(|it| *it = Interval::new(it.begin, it.end.saturating_add(ticks)));
    }

    pub fn iter(&self) -> impl Iterator<Item = Interval> + Clone {
        self.list.iter().copied()
    }
}

/// The ticks from `begin` up to `end` that are in any of `intervals`.
pub fn length(intervals: impl Iterator<Item = Interval>, begin: u64, end: u64) -> u64 {
    let mut inside: Vec<_> = intervals.filter_map(|interval| interval.within(begin, end)).collect();
    inside.sort_by_key(|interval| interval.begin);
    inside.dedup_by(|later, earlier| {
        let overlaps = later.begin < earlier.end;
        if overlaps {
            earlier.absorb(*later);
        }
        overlaps
    });
    inside.iter().map(|interval| interval.ticks).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_length_stays_exact_and_the_memory_bounded() {
        let mut intervals = Intervals::default();
        for begin in (0..1_000_000).step_by(10) {
            intervals.add(begin, begin + 2);
            intervals.add(begin + 1, begin + 3);
        }
        assert!(intervals.list.len() <= MOST);
        assert_eq!((intervals.count, length(intervals.iter(), 0, u64::MAX)), (200_000, 300_000));
    }

    #[test]
    fn overlaps_count_once() {
        let intervals = [(5, 9), (0, 6), (20, 30), (22, 23)].map(|(begin, end)| Interval::new(begin, end));
        assert_eq!(length(intervals.into_iter(), 2, 25), 7 + 5);
    }
}
