//! Whole numbers in the notations of TOML, C and Verilog.

use num_bigint::BigInt;

/// Converting takes quadratic time, and no field holds more.
const MOST_DIGITS: usize = 1024;

/// The parts of a whole number of any size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numeral {
    /// Whether it has a minus sign.
    pub is_negative: bool,
    /// 2, 8, 10 or 16.
    pub radix: u32,
    /// At least one, and all of them valid in `radix`.
    pub digits: String,
}

impl Numeral {
    /// Reads `42`, `-0x2A`, `0o52`, `0b10_1010`, `8'h2A` or `-8'sd42`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase().replace('_', "");
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
        if let Some((size, body)) = unsigned.split_once("'s") {
            return Self::signed(size, body, text.starts_with('-'));
        }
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

    /// Verilog's signed literal, whose top bit is its sign.
    fn signed(size: &str, body: &str, is_negated: bool) -> Option<Self> {
        let bits =
            Some(body).filter(|body| !body.contains('\'') && !body.starts_with('s') && !size.starts_with(['-', '+']));
        let bits = Self::parse(&format!("{size}'{}", bits?))?;
        if !size.is_empty() && bits.bits() == size.parse().ok() {
            // The least value is its own negative.
            let magnitude = (BigInt::from(1) << bits.bits()?) - bits.to_big()?;
            let is_negative = !is_negated || Some(&magnitude) == bits.to_big().as_ref();
            return Some(Self { is_negative, radix: 10, digits: magnitude.to_string() });
        }
        Some(Self { is_negative: is_negated, ..bits })
    }

    /// `None` if no field could hold it.
    pub fn to_big(&self) -> Option<BigInt> {
        let is_short = self.digits.trim_start_matches('0').len() <= MOST_DIGITS;
        let magnitude = is_short.then(|| BigInt::parse_bytes(self.digits.as_bytes(), self.radix))??;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// `None` if it does not fit.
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

/// A number of which some bits may be anything.
pub(crate) struct Pattern {
    pub value: BigInt,
    /// A one for each such bit. It is negative if they go on for ever.
    pub ignored: BigInt,
}

impl Pattern {
    /// Reads `0x4xxx`, `0o7x`, `4'b1?0?` or `VALUE/MASK`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some((value, mask)) = text.split_once('/') {
            let (Self { value, ignored }, mask) = (Self::with_wild_digits(value)?, Self::with_wild_digits(mask)?);
            return Some(Self { value, ignored: ignored | !mask.value });
        }
        Self::with_wild_digits(text)
    }

    fn with_wild_digits(text: &str) -> Option<Self> {
        // The field, not the size of a Verilog literal, says how wide a value may be.
        let text = text.trim().to_ascii_lowercase();
        let text = text
            .find('\'')
            .filter(|at| text[..*at].bytes().all(|c| c.is_ascii_digit()))
            .map_or(&*text, |at| &text[at..]);
        let tops = [("0x", "f"), ("'h", "f"), ("0o", "7"), ("'o", "7"), ("0b", "1"), ("'b", "1")];
        let Some((prefix, top)) = tops.into_iter().find(|(prefix, _)| text.starts_with(prefix)) else {
            return Some(Self { value: Numeral::parse(text)?.to_big()?, ignored: BigInt::ZERO });
        };
        let with = |digit| Numeral::parse(&format!("{prefix}{}", text[2..].replace(['x', '?'], digit)))?.to_big();
        let value = with("0")?;
        Some(Self { ignored: with(top)? ^ &value, value })
    }
}
