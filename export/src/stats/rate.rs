//! The section on the rate over time, when it is not known beforehand how much time there will be.

use std::fmt::{self, Formatter};

use serde::Serialize;

use super::table::rate;
use crate::catalog::{Duration, Timebase};
use crate::coverage::Coverage;

/// A chart has more than half this many columns, unless it has one for each tick.
const BINS: usize = 68;
const CHART_HEIGHT: usize = 6;

/// Counts in equal stretches of time from the trace's beginning. The last may be shorter.
#[derive(Debug, Serialize)]
pub struct Rate {
    /// The length of a stretch.
    pub bin: Duration,
    /// The length of all together.
    pub whole: Duration,
    /// The selected events in each.
    pub counts: Vec<u64>,
    /// How much of each the trace has.
    pub covered: Vec<Duration>,
    /// Whether each touches a loss.
    pub lossy: Vec<bool>,
}

/// Bins whose width doubles whenever a tick falls past the last.
#[derive(Clone)]
pub(super) struct Bins {
    start: u64,
    /// A bin is 2 to this power ticks wide.
    shift: u32,
    counts: [u64; BINS],
}

impl Bins {
    pub fn new(start: u64) -> Self {
        Self { start, shift: 0, counts: [0; BINS] }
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

    /// The counts up to the end of the trace, whose bin takes in any later ones.
    pub fn sum_up(mut self, time: &Timebase, coverage: &Coverage) -> Option<Rate> {
        let end = Some(coverage.end()).filter(|&end| time.is_timed && end > self.start)?;
        self.index(end);
        let (last, width) = (self.index(end - 1), 1u64 << self.shift);
        let counts = self.counts[..last].iter().copied().chain([self.counts[last..].iter().sum()]).collect();
        let bins = (0..=last as u64).map(|index| self.start + index * width).map(|begin| {
            let (ticks, is_lossy) = coverage.between(begin, end.min(begin.saturating_add(width)));
            (time.duration(ticks), is_lossy)
        });
        let (covered, lossy) = bins.unzip();
        Some(Rate { bin: time.duration(width), whole: time.duration(end - self.start), counts, covered, lossy })
    }
}

pub(super) fn draw(f: &mut Formatter, Rate { bin, whole, counts, covered, lossy }: &Rate) -> fmt::Result {
    // The few events of a bin that is hardly covered must neither stand out nor set the scale, unless they are all.
    let fullest = covered.iter().map(|time| time.ns).fold(f64::MIN_POSITIVE, f64::max);
    let rates =
        counts.iter().zip(covered).map(|(&count, time)| count as f64 * 1e9 / time.ns.max(fullest / 4.0).max(1e-3));
    let rates: Vec<f64> = rates.collect();
    let peak_of =
        |least: f64| rates.iter().zip(covered).filter(|it| it.1.ns >= least).map(|it| *it.0).fold(0.0, f64::max);
    let peak = Some(peak_of(fullest * 0.9)).filter(|&peak| peak > 0.0).unwrap_or_else(|| peak_of(0.0));
    if peak == 0.0 {
        return Ok(());
    }
    let legend = if lossy.contains(&true) { "; ! marks a loss" } else { "" };
    writeln!(f, "\nRate over time, {bin} per column{legend}")?;
    let blocks = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    for level in (0..CHART_HEIGHT).rev() {
        let eighths = |rate: &f64| (rate / peak * (8 * CHART_HEIGHT) as f64).ceil() as usize;
        let line: String = rates.iter().map(|rate| blocks[eighths(rate).saturating_sub(8 * level).min(8)]).collect();
        let label = if level == CHART_HEIGHT - 1 { rate(peak) } else { String::new() };
        writeln!(f, "{label:>9} │{}", line.trim_end())?;
    }
    let axis = lossy.iter().zip(covered).map(|(&lossy, time)| {
        if lossy {
            '!'
        } else if time.ns > 0.0 {
            '─'
        } else {
            ' '
        }
    });
    writeln!(f, "{:>9} └{}", 0, String::from_iter(axis))?;
    writeln!(f, "{:>12} {:>width$}", 0, whole.to_string(), width = counts.len().saturating_sub(2))
}
