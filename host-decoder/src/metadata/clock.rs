//! Clocks, and the conversion of their cycles to time.

use super::Attributes;

const GIGA: u64 = 1_000_000_000;

/// A clock that timestamps count.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// Its name in TSDL, or its ID in CTF 2.
    pub name: String,
    /// What it is.
    pub description: Option<String>,
    /// Cycles per second; never 0.
    pub frequency: u64,
    /// Whole seconds from the origin to cycle 0.
    pub offset_seconds: i64,
    /// Further cycles from the origin to cycle 0; less than the frequency.
    pub offset_cycles: u64,
    /// Whether the origin is known to be the Unix epoch.
    pub unix_epoch: bool,
    /// Its CTF 2 attributes.
    pub attributes: Attributes,
    pub(crate) scale: Scale,
}

/// What it takes to turn cycles into nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    offset: i64,
    frequency: f64,
    /// Nanoseconds per cycle, if that is a whole number.
    period: u64,
    /// Below this many cycles, multiplying by the period gives what floating point would.
    exact_below: u64,
}

impl Clock {
    pub(crate) fn new(name: String, frequency: u64, seconds: i128, cycles: i128) -> Result<Self, String> {
        if frequency == 0 {
            return Err("a clock's frequency cannot be 0".into());
        }
        let too_far = || format!("the offset of clock `{name}` does not fit in 64 bits of nanoseconds");
        let offset_seconds = i64::try_from(seconds + cycles.div_euclid(frequency.into())).map_err(|_| too_far())?;
        let offset_cycles = cycles.rem_euclid(frequency.into()) as u64;
        let mut scale = Scale::new(frequency);
        scale.offset = (offset_seconds.checked_mul(GIGA as i64))
            .and_then(|whole| whole.checked_add(scale.nanoseconds(offset_cycles)))
            .ok_or_else(too_far)?;
        let (description, unix_epoch, attributes) = (None, false, None);
        Ok(Self { name, description, frequency, offset_seconds, offset_cycles, unix_epoch, attributes, scale })
    }

    /// Nanoseconds from the origin, rounded as Babeltrace rounds them. Saturates after the year 2262.
    #[inline]
    pub fn nanoseconds(&self, cycles: u64) -> i64 {
        self.scale.nanoseconds(cycles)
    }

    /// Picoseconds from the origin, exact but for rounding down.
    pub fn picoseconds(&self, cycles: u64) -> i128 {
        const TERA: i128 = 1_000_000_000_000;
        let cycles = i128::from(cycles) + i128::from(self.offset_cycles);
        i128::from(self.offset_seconds) * TERA + cycles * TERA / i128::from(self.frequency)
    }
}

impl Scale {
    fn new(frequency: u64) -> Self {
        let exact_below = match frequency {
            GIGA => 1 << 63,
            // 10^9 has 21 significant bits, which leaves 32 of a double's 53.
            _ if GIGA.is_multiple_of(frequency) => 1 << 32,
            _ => 0,
        };
        Self { offset: 0, frequency: frequency as f64, period: GIGA / frequency, exact_below }
    }

    /// In double precision, because printed times must equal Babeltrace's to the last digit.
    #[inline]
    pub fn nanoseconds(self, cycles: u64) -> i64 {
        self.offset.saturating_add(match cycles < self.exact_below {
            true => (cycles * self.period) as i64,
            false => (1e9 * cycles as f64 / self.frequency) as i64,
        })
    }
}
