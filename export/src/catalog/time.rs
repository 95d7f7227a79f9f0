//! One time axis for all streams.

use tracefab_decoder::metadata::Clock;
use tracefab_decoder::{Error, Event, Stream, Trace};

const GIGA: u64 = 1_000_000_000;
const TERA: i128 = 1_000_000_000_000;

/// Counts time in ticks from cycle 0 of the earliest clock. A tick is a cycle if all clocks have one frequency, so
/// that durations are exact, and otherwise a nanosecond.
pub struct Timebase {
    /// Ticks per second.
    pub hz: u64,
    /// Whether any stream has a clock.
    pub is_timed: bool,
    pub counts_cycles: bool,
    /// The tick at which the trace, or its window, begins.
    pub start: u64,
    /// The tick at which its last packet, or its window, ends; 0 if packets do not say.
    pub end: u64,
    origin_picoseconds: i128,
    /// For each stream, the tick of its cycle 0 and its frequency.
    streams: Vec<(u64, u64)>,
}

impl Timebase {
    pub(super) fn new(trace: &Trace) -> Result<Self, Error> {
        let clocks = || trace.streams().iter().filter_map(Stream::clock);
        let frequency = clocks().next().map(|clock| clock.frequency);
        let common = frequency.filter(|&hz| clocks().all(|clock| clock.frequency == hz));
        let mut time = Self {
            hz: common.unwrap_or(GIGA),
            is_timed: frequency.is_some(),
            counts_cycles: common.is_some(),
            start: 0,
            end: 0,
            origin_picoseconds: clocks().map(|clock| clock.picoseconds(0)).min().unwrap_or(0),
            streams: Vec::new(),
        };
        let place = |clock: &Clock| (time.tick_at(clock.picoseconds(0)), clock.frequency);
        time.streams = trace.streams().iter().map(|stream| stream.clock().map_or((0, time.hz), place)).collect();
        time.start = trace.start_time()?.max(trace.window().begin).map_or(0, |start| time.tick_of_nanoseconds(start));
        time.end = trace.end_time()?.map_or(0, |end| time.tick_of_nanoseconds(end));
        Ok(time)
    }

    fn tick_at(&self, picoseconds: i128) -> u64 {
        let scaled = (picoseconds - self.origin_picoseconds).saturating_mul(self.hz.into());
        (scaled.saturating_add(TERA / 2) / TERA).clamp(0, u64::MAX.into()) as u64
    }

    pub fn tick_of_nanoseconds(&self, nanoseconds: i64) -> u64 {
        self.tick_at(i128::from(nanoseconds) * 1000)
    }

    #[inline]
    pub fn tick(&self, stream: usize, cycles: u64) -> u64 {
        let (zero, hz) = self.streams[stream];
        zero.saturating_add(if hz == self.hz { cycles } else { rescale(cycles, self.hz, hz) })
    }

    #[inline]
    pub fn tick_of(&self, event: Event) -> u64 {
        self.tick(event.packet().stream_index(), event.cycles())
    }

    /// The ticks from `event` to the next cycle of its clock; at least one.
    #[inline]
    pub fn cycle_after(&self, event: Event) -> u64 {
        if self.counts_cycles {
            return 1;
        }
        let next = self.tick(event.packet().stream_index(), event.cycles().saturating_add(1));
        (next - self.tick_of(event)).max(1)
    }

    /// Nanoseconds from the clocks' origin.
    #[inline]
    pub fn nanoseconds(&self, tick: u64) -> i64 {
        (self.origin_picoseconds.div_euclid(1000) as i64).saturating_add_unsigned(self.scale(tick, GIGA))
    }

    /// `ticks` in a unit of which there are `per_second`, rounded down.
    #[inline]
    pub fn scale(&self, ticks: u64, per_second: u64) -> u64 {
        rescale(ticks, per_second, self.hz)
    }

    pub fn in_nanoseconds(&self, ticks: f64) -> f64 {
        ticks * 1e9 / self.hz as f64
    }

    /// The whole ticks in a length of time.
    pub fn ticks_within(&self, picoseconds: u128) -> u64 {
        u64::try_from(picoseconds.saturating_mul(self.hz.into()) / TERA as u128).unwrap_or(u64::MAX)
    }
}

#[inline]
fn rescale(count: u64, to_hz: u64, from_hz: u64) -> u64 {
    if to_hz == from_hz {
        return count;
    }
    match count.checked_mul(to_hz) {
        Some(product) => product / from_hz,
        None => u64::try_from(u128::from(count) * u128::from(to_hz) / u128::from(from_hz)).unwrap_or(u64::MAX),
    }
}
