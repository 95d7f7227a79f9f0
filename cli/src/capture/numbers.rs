//! Numbers on the command line that have a range of their own.

use std::time::Duration;

use tracefab_language::{Time, TimeError, share, whole_number};

/// A whole number from 1 that fits 32 bits.
pub fn count(text: &str) -> Result<u32, &'static str> {
    u32::try_from(whole_number(text)?).ok().filter(|count| *count > 0).ok_or("expected a number from 1 to 4294967295")
}

/// A share of at most the whole.
pub fn part(text: &str) -> Result<f64, &'static str> {
    share(text).ok().filter(|share| *share <= 1.0).ok_or("expected a share from 0% to 100%, or from 0 to 1")
}

/// A time on the core's clock; a number alone is cycles.
pub fn cycles(text: &str) -> Result<Time, TimeError> {
    Time::parse_or(text, "cycles")
}

/// A time on the host's clock; a number alone is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    Time::parse_or(text, "s").ok().and_then(Time::duration).ok_or("expected a time, such as 90s, 5min or 2h")
}
