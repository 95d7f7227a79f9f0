//! Whole numbers in the notations of TOML, C and Verilog.

/// The parts of a whole number of any size.
pub struct Numeral {
    pub is_negative: bool,
    pub radix: u32,
    /// At least one, and all of them valid in `radix`.
    pub digits: String,
}

impl Numeral {
    /// Reads `42`, `-0x2A`, `0o52`, `0b10_1010` or `8'h2A`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase().replace('_', "");
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
        let (size, body, prefixes) = match unsigned.split_once('\'') {
            Some((size, body)) => (size, body, [("h", 16), ("o", 8), ("b", 2), ("d", 10)]),
            None => ("", unsigned, [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)]),
        };
        let (digits, radix) = prefixes.iter().find_map(|(prefix, radix)| Some((body.strip_prefix(prefix)?, *radix)))?;
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return None;
        }
        let numeral = Self { is_negative: text.starts_with('-'), radix, digits: digits.to_owned() };
        // Verilog would cut a value short, or wrap a negative one, to fit its size.
        (size.is_empty() || !numeral.is_negative && numeral.bits()? <= size.parse().ok()?).then_some(numeral)
    }

    pub fn to_i128(&self) -> Option<i128> {
        let magnitude = i128::from_str_radix(&self.digits, self.radix).ok()?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// The bits that the magnitude needs; unknown for a decimal number past 128.
    fn bits(&self) -> Option<usize> {
        let digits = self.digits.trim_start_matches('0');
        let (head, tail) = digits.split_at(if self.radix == 10 { digits.len() } else { digits.len().min(1) });
        let head_bits = if head.is_empty() { 0 } else { u128::from_str_radix(head, self.radix).ok()?.ilog2() + 1 };
        Some(head_bits as usize + tail.len() * self.radix.ilog2() as usize)
    }
}
