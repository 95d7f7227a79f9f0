//! One time axis for all streams.

use std::fmt;

use tracefab_decoder::metadata::Clock;
use tracefab_decoder::{Event, Stream, Timestamp, Trace};
use tracefab_language::{QueryError, Time};

use crate::loss::counted;

const GIGA: u64 = 1_000_000_000;
const TERA: i128 = 1_000_000_000_000;

/// Counts time in ticks from cycle 0 of the earliest clock. A tick is a cycle if all clocks have one frequency, so
/// that durations are exact, and otherwise a nanosecond.
#[derive(Clone, Debug)]
pub struct Timebase {
    /// Ticks per second.
    pub hz: u64,
    /// Whether any stream has a clock.
    pub is_timed: bool,
    pub counts_cycles: bool,
    origin_picoseconds: i128,
    /// The same, which spares each event a wide division.
    origin_nanoseconds: i64,
    streams: Vec<Placement>,
}

/// Where a clock lies on the axis.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The tick of its cycle 0.
    pub zero: u64,
    hz: u64,
}

/// A length of time.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Duration {
    /// In nanoseconds.
    pub ns: f64,
    /// In cycles, if all clocks have one frequency.
    pub cycles: Option<u64>,
}

impl fmt::Display for Duration {
    /// Such as `1.25 us`. The alternate form adds the cycles.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
        let (size, unit) = units.into_iter().find(|(size, _)| self.ns >= *size).unwrap_or((1.0, "ns"));
        write!(f, "{} {unit}", format!("{:.3}", self.ns / size).trim_end_matches('0').trim_end_matches('.'))?;
        self.cycles.filter(|_| f.alternate()).map_or(Ok(()), |cycles| write!(f, " ({})", counted(cycles, "cycle")))
    }
}

impl Timebase {
    pub(super) fn new(trace: &Trace) -> Self {
        // A segment can vouch for a time in which nothing fired without having a file.
        let vouches =
            |segment: &&tracefab_decoder::Segment| segment.provenance().streams.iter().any(|it| it.cycles.is_some());
        let vouching = trace.segments().iter().filter(vouches).flat_map(|segment| &segment.metadata.clocks);
        let clocks: Vec<&Clock> = trace.streams().iter().filter_map(Stream::clock).chain(vouching).collect();
        let frequency = clocks.first().map(|clock| clock.frequency);
        let common = frequency.filter(|&hz| clocks.iter().all(|clock| clock.frequency == hz));
        let origin_picoseconds = clocks.iter().map(|clock| clock.picoseconds(0)).min().unwrap_or(0);
        let mut time = Self {
            hz: common.unwrap_or(GIGA),
            is_timed: frequency.is_some(),
            counts_cycles: common.is_some(),
            origin_picoseconds,
            origin_nanoseconds: origin_picoseconds.div_euclid(1000) as i64,
            streams: Vec::new(),
        };
        time.streams = trace.streams().iter().map(|stream| time.place(stream.clock())).collect();
        time
    }

    pub fn place(&self, clock: Option<&Clock>) -> Placement {
        let (zero, hz) = clock.map_or((0, self.hz), |clock| (self.tick_at(clock.picoseconds(0)), clock.frequency));
        Placement { zero, hz }
    }

    fn tick_at(&self, picoseconds: i128) -> u64 {
        let scaled = (picoseconds - self.origin_picoseconds).saturating_mul(self.hz.into());
        (scaled.saturating_add(TERA / 2) / TERA).clamp(0, u64::MAX.into()) as u64
    }

    /// The first tick that is no earlier than `nanoseconds` from the clocks' origin.
    pub fn first_tick_from(&self, nanoseconds: i64) -> u64 {
        let scaled = (i128::from(nanoseconds) * 1000 - self.origin_picoseconds).saturating_mul(self.hz.into());
        (scaled.saturating_add(TERA - 1) / TERA).clamp(0, u64::MAX.into()) as u64
    }

    #[inline]
    pub fn tick(&self, stream: usize, cycles: u64) -> u64 {
        self.tick_on(self.streams[stream], cycles)
    }

    #[inline]
    pub fn tick_on(&self, Placement { zero, hz }: Placement, cycles: u64) -> u64 {
        zero.saturating_add(rescale(cycles, self.hz, hz))
    }

    pub fn timestamp(&self, Placement { zero, hz }: Placement, tick: u64) -> Timestamp {
        Timestamp { cycles: rescale(tick.saturating_sub(zero), hz, self.hz), nanoseconds: self.nanoseconds(tick) }
    }

    pub fn duration(&self, ticks: u64) -> Duration {
        Duration { ns: self.in_nanoseconds(ticks as f64), cycles: self.counts_cycles.then_some(ticks) }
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
        self.origin_nanoseconds.saturating_add_unsigned(self.scale(tick, GIGA))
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
    pub fn ticks_in(&self, time: Time) -> Result<u64, QueryError> {
        match time {
            _ if !self.is_timed => Err(QueryError::Mismatch(format!("the trace has no clock to measure {time} by"))),
            Time::Cycles(_) if !self.counts_cycles => {
                Err(QueryError::Mismatch("the trace has no single clock rate to count cycles in".into()))
            }
            time => Ok(time.cycles_at(self.hz)),
        }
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
