//! Times as text: the stamp at the start of each line, and the bounds that users give.

use std::str::FromStr;

use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Timelike};
use tracefab_decoder::{Stream, Timestamp, Trace};
use tracefab_language::Time;

use super::TextOptions;
use super::buffer::{Pen, Piece, TextBuffer};
use super::program::Style;

const GIGA: u64 = 1_000_000_000;

/// No stamp is longer.
pub(super) const MAX_STAMP: usize = 96;

/// How times are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClockStyle {
    /// `17:48:17.586558519`
    #[default]
    TimeOfDay,
    /// `2012-10-29 17:48:17.586558519`
    Date,
    /// Seconds from the clock's origin.
    Seconds,
    /// The clock's own value.
    Cycles,
}

/// Writes `[time] (+delta) `.
pub(super) struct Stamper {
    options: TextOptions,
    pub previous: Option<Timestamp>,
    /// What comes before and after the time, each padded, and its length.
    open: ([u8; 16], usize),
    close: ([u8; 16], usize),
    /// The nanosecond at which the second of the last stamp starts, and its text up to the point.
    second: Option<(i64, Piece)>,
}

impl Stamper {
    pub fn new(options: &TextOptions, previous: Option<Timestamp>) -> Self {
        let (start, end) = if options.color { (Style::Time.code(), Style::RESET) } else { ("", "") };
        let padded = |first: &str, second: &str| {
            let mut bytes = first.bytes().chain(second.bytes());
            (std::array::from_fn(|_| bytes.next().unwrap_or(0)), first.len() + second.len())
        };
        let (open, close) = (padded("[", start), padded(end, "] "));
        Self { options: *options, previous, open, close, second: None }
    }

    #[inline(always)]
    pub fn stamp(&mut self, time: Timestamp, out: &mut TextBuffer) {
        out.with_pen(
            #[inline(always)]
            |pen| {
                pen.put_first(self.open.0, self.open.1);
                self.time(time, pen);
                pen.put_first(self.close.0, self.close.1);
                if !self.options.no_delta {
                    self.delta(time, pen);
                }
            },
        );
        self.previous = Some(time);
    }

    #[inline(always)]
    fn time(&mut self, time: Timestamp, pen: &mut Pen) {
        if self.options.clock == ClockStyle::Cycles {
            return pen.padded(time.cycles, 20);
        }
        let fraction = match &self.second {
            Some((start, text)) if time.nanoseconds.abs_diff(*start) < GIGA && time.nanoseconds >= *start => {
                pen.piece(text);
                time.nanoseconds.abs_diff(*start)
            }
            _ => {
                pen.piece(&self.new_second(time.nanoseconds));
                time.nanoseconds.unsigned_abs() % GIGA
            }
        };
        pen.nine_digits(fraction as u32);
    }

    /// The text of a time up to the point. One before the origin is in seconds whatever the style.
    #[inline(never)]
    fn new_second(&mut self, nanoseconds: i64) -> Piece {
        let mut text = TextBuffer::default();
        let seconds = nanoseconds.unsigned_abs() / GIGA;
        text.with_pen(|pen| {
            if nanoseconds < 0 || self.options.clock == ClockStyle::Seconds {
                pen.put_first(*b"-", usize::from(nanoseconds < 0));
                pen.decimal(seconds);
                return pen.put(*b".");
            }
            let time = calendar(nanoseconds, self.options.utc);
            let date = [(time.year() as u32, b'-'), (time.month(), b'-'), (time.day(), b' ')];
            let date = date.into_iter().filter(|_| self.options.clock == ClockStyle::Date);
            for (number, after) in date.chain([(time.hour(), b':'), (time.minute(), b':'), (time.second(), b'.')]) {
                pen.padded(number.into(), 2);
                pen.put([after]);
            }
        });
        let piece = Piece::new(text.as_bytes());
        self.second = (nanoseconds >= 0).then_some(((seconds * GIGA) as i64, piece));
        piece
    }

    #[inline(always)]
    fn delta(&self, time: Timestamp, pen: &mut Pen) {
        let sign = |went_back: bool| [b'(', if went_back { b'-' } else { b'+' }];
        match (self.previous, self.options.clock) {
            (None, ClockStyle::Cycles) => pen.put(*b"(+????????????"),
            (None, _) => pen.put(*b"(+?.?????????"),
            (Some(previous), ClockStyle::Cycles) => {
                pen.put(sign(time.cycles < previous.cycles));
                pen.padded(time.cycles.abs_diff(previous.cycles), 12);
            }
            (Some(previous), _) => {
                pen.put(sign(time.nanoseconds < previous.nanoseconds));
                let delta = time.nanoseconds.abs_diff(previous.nanoseconds);
                if delta < GIGA {
                    pen.put(*b"0.");
                    pen.nine_digits(delta as u32);
                } else {
                    pen.decimal(delta / GIGA);
                    pen.put(*b".");
                    pen.nine_digits((delta % GIGA) as u32);
                }
            }
        }
        pen.put(*b") ");
    }
}

/// A time alone, without colour.
pub(super) fn describe(time: Timestamp, options: &TextOptions) -> String {
    let mut text = TextBuffer::default();
    text.with_pen(|pen| Stamper::new(options, None).time(time, pen));
    String::from_utf8_lossy(text.as_bytes()).into_owned()
}

fn calendar(nanoseconds: i64, utc: bool) -> NaiveDateTime {
    let time = DateTime::from_timestamp_nanos(nanoseconds);
    if utc { time.naive_utc() } else { time.with_timezone(&Local).naive_local() }
}

/// A time as `--begin` and `--end` take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeBound {
    /// `[-]SECONDS[.FRACTION]` from the clock's origin, here in nanoseconds.
    FromOrigin(i64),
    /// A time with its unit, such as `50us` or `5000cycles`, from cycle 0 of the trace's earliest clock.
    FromCycleZero(Time),
    /// `HH:MM[:SS[.FRACTION]]` on the day that the trace starts.
    TimeOfDay(NaiveTime),
    /// `YYYY-MM-DD[ HH:MM[:SS[.FRACTION]]]`
    Date(NaiveDateTime),
}

/// Why a [`TimeBound`] cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    /// It has none of the forms.
    #[error(
        "expected seconds (`1.5`), a time with its unit (`50us`, `5000cycles`), a time of day (`12:30:05.25`) or a date and time (`2024-05-01 12:30`)"
    )]
    Form,
    /// The time zone skips it, or it is too far from 1970.
    #[error("the time {0} does not exist in this time zone, or is out of range")]
    Range(NaiveDateTime),
    /// The trace's start cannot be read.
    #[error(transparent)]
    Trace(#[from] tracefab_decoder::Error),
}

impl FromStr for TimeBound {
    type Err = TimeError;

    /// Also takes a time with the brackets that it is printed in.
    fn from_str(text: &str) -> Result<Self, TimeError> {
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        let time = |text| ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|form| NaiveTime::parse_from_str(text, form).ok());
        let date = || {
            let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
            Some(date.and_time(if rest.is_empty() { NaiveTime::MIN } else { time(rest.strip_prefix([' ', 'T'])?)? }))
        };
        let bound = seconds(text).map(Self::FromOrigin).or_else(|| time(text).map(Self::TimeOfDay));
        let bound = bound.or_else(|| text.parse().ok().map(Self::FromCycleZero));
        bound.or_else(|| date().map(Self::Date)).ok_or(TimeError::Form)
    }
}

fn seconds(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_valid =
        fraction.len() <= 9 && text.bytes().any(|byte| byte.is_ascii_digit()) && !fraction.contains(['+', '-']);
    format!("{whole}{fraction:0<9}").parse().ok().filter(|_| is_valid)
}

impl TimeBound {
    /// Nanoseconds from the origin of `trace`'s clocks. Dates and times of day are local unless `utc`.
    pub fn nanoseconds(self, trace: &Trace, utc: bool) -> Result<i64, TimeError> {
        let time = match self {
            Self::FromOrigin(nanoseconds) => return Ok(nanoseconds),
            Self::FromCycleZero(time) => {
                let clock = trace.streams().iter().filter_map(Stream::clock).min_by_key(|clock| clock.picoseconds(0));
                let picoseconds = clock.map_or(0, |clock| match time {
                    Time::Cycles(cycles) => clock.picoseconds(cycles),
                    Time::Picoseconds(time) => clock.picoseconds(0).saturating_add_unsigned(time),
                });
                return Ok(picoseconds.div_euclid(1000).clamp(i64::MIN.into(), i64::MAX.into()) as i64);
            }
            Self::TimeOfDay(time) => calendar(trace.start_time()?.unwrap_or(0), utc).date().and_time(time),
            Self::Date(time) => time,
        };
        let absolute =
            if utc { Some(time.and_utc()) } else { Local.from_local_datetime(&time).earliest().map(|t| t.to_utc()) };
        absolute.and_then(|time| time.timestamp_nanos_opt()).ok_or(TimeError::Range(time))
    }
}
