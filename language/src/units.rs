//! Numbers and units as people type them.

use crate::Numeral;

/// A kind of quantity.
#[derive(Debug)]
pub struct Scale {
    /// How a message names it.
    pub what: &'static str,
    /// How a message shows one.
    pub example: &'static str,
    /// Whether it is counted in whole base units, so that the comma in `115,200` cannot be a decimal point.
    is_whole: bool,
    /// The spellings of each unit, the usual one last, and its size in the base unit.
    units: &'static [(&'static [&'static str], f64)],
}

/// A count with no unit.
pub const WHOLE: &Scale = &Scale { what: "a whole number", example: "`8`", is_whole: true, units: &[(&[""], 1.0)] };
/// Any number with no unit.
pub const FRACTION: &Scale = &Scale { what: "a number", example: "`1` or `0.25`", is_whole: false, ..*WHOLE };
/// A width.
pub const BITS: &Scale =
    &Scale { what: "a number of bits", example: "`32`", units: &[(&["", "bit", "bits"], 1.0)], ..*WHOLE };
/// Clock cycles.
pub const CYCLES: &Scale =
    &Scale { what: "a number of cycles", example: "`1024`", units: &[(&["", "cycle", "cycles"], 1.0)], ..*WHOLE };
/// A frequency.
pub const HERTZ: &Scale = &Scale {
    what: "a frequency",
    example: "\"100 MHz\"",
    is_whole: true,
    units: &[(&["", "Hz"], 1.0), (&["k", "kHz"], 1e3), (&["M", "MHz"], 1e6), (&["G", "GHz"], 1e9)],
};
/// Bits per second.
pub const BAUD: &Scale = &Scale {
    what: "a baud rate",
    example: "115200",
    is_whole: true,
    units: &[
        (&["", "Bd", "bps", "bit/s", "baud"], 1.0),
        (&["k", "kBd", "kbps", "kbit/s", "kbaud"], 1e3),
        (&["M", "MBd", "Mbps", "Mbit/s", "Mbaud"], 1e6),
    ],
};
/// Memory comes in powers of two, so a kilobyte is 1,024 bytes.
pub const BYTES: &Scale = &Scale {
    what: "a size",
    example: "\"4 KiB\"",
    is_whole: true,
    units: &[
        (&["", "B", "byte", "bytes"], 1.0),
        (&["k", "kB", "Ki", "kbyte", "kbytes", "KiB"], 1024.0),
        (&["M", "MB", "Mi", "Mbyte", "Mbytes", "MiB"], 1_048_576.0),
        (&["Kibit", "kbit"], 128.0),
        (&["Mibit", "Mbit"], 131_072.0),
    ],
};
/// A time that does not depend on a clock.
pub const NANOSECONDS: &Scale = &Scale {
    what: "a time",
    example: "\"20 ms\"",
    is_whole: true,
    units: &[
        (&["ps"], 1e-3),
        (&["nsec", "ns"], 1.0),
        (&["usec", "\u{b5}s", "\u{3bc}s", "us"], 1e3),
        (&["msec", "ms"], 1e6),
        (&["sec", "secs", "second", "seconds", "s"], 1e9),
        (&["m", "mins", "minute", "minutes", "min"], 60e9),
        (&["hr", "hrs", "hour", "hours", "h"], 3_600e9),
        (&["day", "days", "d"], 86_400e9),
    ],
};
/// A part of a whole, which is 1.
pub const SHARE: &Scale =
    &Scale { what: "a share", example: "\"25%\"", is_whole: false, units: &[(&[""], 1.0), (&["%"], 0.01)] };

/// Why a text is no quantity.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// As in `fast`.
    #[error("it does not start with a number")]
    NoNumber,
    /// As in `100` for a frequency.
    #[error("it has no unit")]
    NoUnit,
    /// As in `5 ns` for a plain number.
    #[error("nothing may follow its digits")]
    UnwantedUnit,
    /// With the units that would do.
    #[error("its unit is not one of: {0}")]
    UnknownUnit(String),
    /// As in `1,500`.
    #[error("its comma could be a decimal point or separate thousands")]
    AmbiguousComma,
}

/// `text` in the base unit of `scale`.
pub fn quantity(text: &str, scale: &Scale) -> Result<f64, Problem> {
    let text = squeezed(text);
    let whole = integer(&text);
    let digits = text.find(|c| whole.is_none() && !"0123456789.,e+-".contains(c)).unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let is_named = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(unit));
    let size = scale.units.iter().find(|(names, _)| is_named(names)).map(|(_, size)| *size);
    let number = match whole {
        Some(whole) => whole as f64,
        None => decimal(number, scale.is_whole && size == Some(1.0))?,
    };
    size.map(|size| number * size).ok_or_else(|| {
        let known: Vec<_> = scale.units.iter().filter_map(|(names, _)| names.last().copied()).collect();
        match known.join(" ").trim() {
            _ if unit.is_empty() => Problem::NoUnit,
            "" => Problem::UnwantedUnit,
            known => Problem::UnknownUnit(known.replace(' ', ", ")),
        }
    })
}

/// A count, also as `1_000_000`, `1e6` or `0x100`.
pub fn whole_number(text: &str) -> Result<u64, &'static str> {
    let in_full = || integer(text).and_then(|number| u64::try_from(number).ok());
    in_full().or_else(|| exact(quantity(text, WHOLE).ok()?)).ok_or("expected a whole number, such as 100000 or 1e6")
}

/// A share, also as a percentage. It may be more than the whole.
pub fn share(text: &str) -> Result<f64, &'static str> {
    quantity(text, SHARE).ok().filter(|share| *share >= 0.0).ok_or("expected a share, such as 0.5 or 50%")
}

/// `number` if it is whole, and small enough that no digit of it was rounded.
pub(crate) fn exact(number: f64) -> Option<u64> {
    (number.fract() == 0.0 && (0.0..1e15).contains(&number)).then_some(number as u64)
}

/// A [`Numeral`] that fits.
pub fn integer(text: &str) -> Option<i128> {
    Numeral::parse(text)?.to_i128()
}

/// In lower case, without spacing or digit separators.
pub fn squeezed(text: &str) -> String {
    text.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_', "")
}

fn decimal(text: &str, is_whole: bool) -> Result<f64, Problem> {
    let groups: Vec<_> = text.split(',').collect();
    let in_threes = groups[1..].iter().all(|group| group.split('.').next().is_some_and(|whole| whole.len() == 3));
    let text = match groups.len() {
        1 => text.to_owned(),
        2 if !in_threes || groups[0] == "0" => groups.join("."),
        2 if !is_whole && !text.contains('.') => return Err(Problem::AmbiguousComma),
        _ if in_threes => groups.concat(),
        _ => return Err(Problem::AmbiguousComma),
    };
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or(Problem::NoNumber)
}
