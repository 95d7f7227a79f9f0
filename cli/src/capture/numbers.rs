//! Numbers on the command line, as people write them.

use tracefab_schema::Numeral;

/// Also as `1_000_000`, `1e6` or `0x100`.
pub fn whole_number(text: &str) -> Result<u64, &'static str> {
    let text = text.replace('_', "");
    let from_float =
        || text.parse::<f64>().ok().filter(|n| n.fract() == 0.0 && (0.0..1e15).contains(n)).map(|n| n as u64);
    let exact = Numeral::parse(&text).and_then(|numeral| u64::try_from(numeral.to_i128()?).ok());
    exact.or_else(from_float).ok_or("expected a whole number, such as 100000 or 1e6")
}

/// A whole number from 1 that fits 32 bits.
pub fn count(text: &str) -> Result<u32, &'static str> {
    u32::try_from(whole_number(text)?).ok().filter(|count| *count > 0).ok_or("expected a number from 1 to 4294967295")
}

/// Also as a percentage.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse::<f64>().ok().filter(|share| (0.0..f64::INFINITY).contains(share));
    share.map(|share| share / whole).ok_or("expected a share, such as 0.5 or 50%")
}

/// A share of at most the whole.
pub fn part(text: &str) -> Result<f64, &'static str> {
    share(text).ok().filter(|share| *share <= 1.0).ok_or("expected a share from 0% to 100%, or from 0 to 1")
}
