//! Numbers and units as people type them.

/// A kind of quantity and its units, in lower case, each with its size in the base unit.
pub struct Scale {
    pub what: &'static str,
    pub example: &'static str,
    units: &'static [(&'static [&'static str], f64)],
}

pub const PLAIN: &Scale = &Scale { what: "a number", example: "`1` or `0.25`", units: &[(&[""], 1.0)] };
pub const HERTZ: &Scale = &Scale {
    what: "a frequency",
    example: "\"100 MHz\"",
    units: &[(&["", "hz"], 1.0), (&["k", "khz"], 1e3), (&["m", "mhz"], 1e6), (&["g", "ghz"], 1e9)],
};
pub const BAUD: &Scale = &Scale {
    what: "a baud rate",
    example: "115200",
    units: &[
        (&["", "baud", "bd", "bps", "bit/s"], 1.0),
        (&["k", "kbaud", "kbd", "kbps", "kbit/s"], 1e3),
        (&["m", "mbaud", "mbd", "mbps", "mbit/s"], 1e6),
    ],
};
/// Memory comes in powers of two, so a kilobyte is 1,024 bytes.
pub const BYTES: &Scale = &Scale {
    what: "a size",
    example: "\"4 KiB\"",
    units: &[
        (&["", "b", "byte", "bytes"], 1.0),
        (&["k", "kb", "ki", "kib", "kbyte", "kbytes"], 1024.0),
        (&["m", "mb", "mi", "mib", "mbyte", "mbytes"], 1_048_576.0),
        (&["kbit", "kibit"], 128.0),
        (&["mbit", "mibit"], 131_072.0),
    ],
};
pub const NANOSECONDS: &Scale = &Scale {
    what: "a time",
    example: "\"20 ms\"",
    units: &[
        (&["ns", "nsec"], 1.0),
        (&["us", "usec", "\u{b5}s", "\u{3bc}s"], 1e3),
        (&["ms", "msec"], 1e6),
        (&["s", "sec", "second", "seconds"], 1e9),
        (&["min"], 60e9),
    ],
};
pub const SHARE: &Scale = &Scale { what: "a share", example: "\"25%\"", units: &[(&[""], 1.0), (&["%"], 0.01)] };

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("it does not start with a number")]
    NoNumber,
    #[error("it has no unit")]
    NoUnit,
    #[error("its unit is unknown")]
    UnknownUnit,
    #[error("its comma could be a decimal point or separate thousands")]
    AmbiguousComma,
}

/// `text` in the base unit of `scale`.
pub fn quantity(text: &str, scale: &Scale) -> Result<f64, Problem> {
    let text = squeezed(text);
    let (number, unit) = match integer(&text) {
        Some(integer) => (integer as f64, ""),
        None => {
            let (number, unit) = text.split_at(text.find(|c| !"0123456789.,e+-".contains(c)).unwrap_or(text.len()));
            (decimal(number)?, unit)
        }
    };
    let size = scale.units.iter().find(|(names, _)| names.contains(&unit)).map(|(_, size)| size);
    Ok(number * size.ok_or(if unit.is_empty() { Problem::NoUnit } else { Problem::UnknownUnit })?)
}

/// A whole number in decimal, or after `0x`, `0o` or `0b`.
pub fn integer(text: &str) -> Option<i128> {
    let text = squeezed(text);
    let (sign, text) = text.strip_prefix('-').map_or((1, &*text), |rest| (-1, rest));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)];
    let (digits, radix) = prefixed.iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, *radix)))?;
    Some(sign * i128::try_from(u128::from_str_radix(digits, radix).ok()?).ok()?)
}

/// In lower case, without spacing or digit separators.
pub fn squeezed(text: &str) -> String {
    text.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_', "")
}

fn decimal(text: &str) -> Result<f64, Problem> {
    let groups: Vec<_> = text.split(',').collect();
    let in_threes = groups[1..].iter().all(|group| group.split('.').next().is_some_and(|whole| whole.len() == 3));
    let text = match groups.len() {
        1 => text.to_owned(),
        2 if !in_threes => groups.join("."),
        2 if !text.contains('.') => return Err(Problem::AmbiguousComma),
        _ if in_threes => groups.concat(),
        _ => return Err(Problem::AmbiguousComma),
    };
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or(Problem::NoNumber)
}
