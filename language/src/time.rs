//! Lengths of time.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::units::{self, CYCLES, NANOSECONDS};

const TERA: u128 = 1_000_000_000_000;

/// A length of time, such as `20 cycles`, `1.5us` or `1h 30min`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// Of the clock that timestamps count.
    Cycles(u64),
    /// Whatever the clock.
    Picoseconds(u128),
}

/// The text is no [`Time`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time in cycles, ns, us, ms or s, such as `20 cycles` or `1.5us`")]
pub struct TimeError;

impl Time {
    /// Reads a time in which a number alone counts `unit`.
    pub fn parse_or(text: &str, unit: &str) -> Result<Self, TimeError> {
        match units::whole_number(text) {
            Ok(number) => format!("{number}{unit}").parse(),
            Err(_) => text.parse().or_else(|_| format!("{text}{unit}").parse()),
        }
    }

    /// The whole cycles that it holds of a clock of `hz`.
    pub fn cycles_at(self, hz: u64) -> u64 {
        match self {
            Self::Cycles(cycles) => cycles,
            Self::Picoseconds(time) => u64::try_from(time.saturating_mul(hz.into()) / TERA).unwrap_or(u64::MAX),
        }
    }

    /// `None` for a number of cycles.
    pub fn duration(self) -> Option<Duration> {
        matches!(self, Self::Picoseconds(_)).then(|| Duration::from_nanos(self.cycles_at(1_000_000_000)))
    }
}

impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let text = units::squeezed(text);
        if let Some(number) = text.strip_suffix("cycles").or(text.strip_suffix("cycle")) {
            let grouped = || units::quantity(&text, CYCLES).ok().and_then(units::exact);
            return units::whole_number(number).ok().or_else(grouped).map(Self::Cycles).ok_or(TimeError);
        }
        let (mut rest, mut nanoseconds) = (&*text, 0.0);
        loop {
            // A part ends with its unit; the `e` of an exponent is none.
            let unit = rest.find(|c: char| c.is_alphabetic() && c != 'e').ok_or(TimeError)?;
            let end = rest[unit..].find(|c: char| !c.is_alphabetic()).map_or(rest.len(), |length| unit + length);
            nanoseconds += units::quantity(&rest[..end], NANOSECONDS).ok().filter(|n| *n >= 0.0).ok_or(TimeError)?;
            rest = &rest[end..];
            if rest.is_empty() {
                return Ok(Self::Picoseconds((nanoseconds * 1e3).round() as u128));
            }
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cycles(cycles) => write!(f, "{cycles}cycles"),
            Self::Picoseconds(time) => {
                let units = [("s", TERA), ("ms", 1_000_000_000), ("us", 1_000_000), ("ns", 1_000)];
                let (unit, size) = units.into_iter().find(|(_, size)| time % size == 0).unwrap_or(("ps", 1));
                write!(f, "{}{unit}", time / size)
            }
        }
    }
}
