//! Turns what a user types for a field, such as `0x4xxx`, into a mask and a value.

use tracefab_decoder::metadata::{FieldType, Kind};
use tracefab_schema::Numeral;

/// One entry for each bit of a field, lowest first; `None` matches either level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern(Vec<Option<bool>>);

impl Pattern {
    /// The pattern that `text` means for a field of type `ty` and `bits` bits, or what is wrong with it.
    pub fn parse(text: &str, ty: Option<&FieldType>, bits: usize) -> Result<Self, String> {
        let labels = ty.and_then(FieldType::integer).map_or(&[][..], |integer| &integer.mappings);
        let ranges: Vec<_> = labels.iter().filter(|it| it.label == text).flat_map(|it| it.ranges.iter()).collect();
        match ranges[..] {
            [] => {}
            [range] => return Self::range(*range.start(), *range.end(), bits),
            _ => return Err(NOT_A_BLOCK.into()),
        }
        let plain = text.to_ascii_lowercase().replace('_', "");
        let number = |text: &str| Self::number(text.trim(), ty, bits);
        let pattern = match plain.split_once('/') {
            None => number(&plain),
            Some((value, mask)) => number(value).zip(number(mask)).map(|(value, mask)| Ok(value?.masked(&mask?))),
        };
        pattern.unwrap_or_else(|| {
            let labels: Vec<_> = labels.iter().map(|mapping| mapping.label.as_str()).collect();
            let labels = if labels.is_empty() { String::new() } else { format!(", or one of {}", labels.join(", ")) };
            Err(format!("expected a number such as 12, 0x4xxx, 0b1x0 or 0x4000/0xc000{labels}"))
        })
    }

    /// Little-endian, with a one for each bit that must match.
    pub fn mask(&self) -> Vec<u8> {
        self.bytes(|bit| bit.is_some())
    }

    pub fn value(&self) -> Vec<u8> {
        self.bytes(|bit| bit == Some(true))
    }

    fn bytes(&self, is_set: impl Fn(Option<bool>) -> bool) -> Vec<u8> {
        let byte = |bits: &[Option<bool>]| bits.iter().rfold(0, |byte, bit| byte << 1 | u8::from(is_set(*bit)));
        self.0.chunks(8).map(byte).collect()
    }

    fn masked(self, mask: &Self) -> Self {
        Self(self.0.iter().zip(&mask.0).map(|(bit, mask)| bit.filter(|_| *mask == Some(true))).collect())
    }

    /// `None` if `text` is no number at all.
    fn number(text: &str, ty: Option<&FieldType>, bits: usize) -> Option<Result<Self, String>> {
        // The field, not the size of a Verilog literal, says how wide a value may be.
        let sizeless = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let literal = if sizeless.starts_with('\'') { sizeless } else { text };
        let integer = match (literal.split_at_checked(2), ty.map(|ty| &ty.kind)) {
            (Some(("0x" | "'h", digits)), _) => return Self::digits(digits, 4, bits),
            (Some(("0o" | "'o", digits)), _) => return Self::digits(digits, 3, bits),
            (Some(("0b" | "'b", digits)), _) => return Self::digits(digits, 1, bits),
            (_, Some(Kind::Float(_))) if bits == 32 => text.parse::<f32>().ok()?.to_bits().into(),
            (_, Some(Kind::Float(_))) => text.parse::<f64>().ok()?.to_bits().into(),
            _ if text == "true" || text == "false" => i128::from(text == "true"),
            _ => Numeral::parse(text)?.to_i128()?,
        };
        // The last word of a wide integer carries its sign.
        let top = ty.map(|ty| ty.members().last().map_or(ty, |word| &word.ty));
        let signed = top.and_then(FieldType::integer).is_some_and(|integer| integer.signed);
        let beyond = integer >> (bits - usize::from(signed)).min(127);
        let fits = beyond == 0 || signed && beyond == -1;
        Some(if fits { Self::range(integer, integer, bits) } else { Err(too_wide(bits)) })
    }

    /// Digits of `digit_bits` each, any of which may be `x` or `?`. Bits above the digits must be zero.
    fn digits(digits: &str, digit_bits: usize, bits: usize) -> Option<Result<Self, String>> {
        let mut pattern = Vec::new();
        for digit in digits.chars().rev() {
            let value = if matches!(digit, 'x' | '?') { None } else { Some(digit.to_digit(1 << digit_bits)?) };
            pattern.extend((0..digit_bits).map(|bit| value.map(|value| value >> bit & 1 == 1)));
        }
        let fits = !pattern.iter().skip(bits).any(|bit| *bit == Some(true));
        pattern.resize(bits, Some(false));
        (!digits.is_empty()).then(|| if fits { Ok(Self(pattern)) } else { Err(too_wide(bits)) })
    }

    fn range(first: i128, last: i128, bits: usize) -> Result<Self, String> {
        let free = first ^ last;
        if first & free != 0 || free & free.wrapping_add(1) != 0 {
            return Err(NOT_A_BLOCK.into());
        }
        let bit = |number: i128, at: usize| number >> at.min(127) & 1 == 1;
        Ok(Self((0..bits).map(|at| (!bit(free, at)).then(|| bit(first, at))).collect()))
    }
}

const NOT_A_BLOCK: &str = "no mask and value match exactly the values of this label";

fn too_wide(bits: usize) -> String {
    format!("the value does not fit the field's {bits} bits")
}

#[cfg(test)]
mod tests {
    use tracefab_decoder::metadata::Metadata;

    use super::*;

    const TSDL: &str = r#"/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = "e"; fields := struct {
            integer { size = 16; } addr;
            integer { size = 10; signed = true; } delta;
            enum : integer { size = 4; } { idle = 0, busy = 4 ... 7, odd = 9 ... 10 } state;
            floating_point { exp_dig = 8; mant_dig = 24; } gain;
        }; };"#;

    fn parse(field: &str, text: &str) -> Result<(u64, u64), String> {
        let metadata = Metadata::parse(TSDL).unwrap();
        let members = metadata.streams[0].events[0].payload.as_ref().unwrap().members();
        let ty = &members.iter().find(|member| &*member.name == field).unwrap().ty;
        let pattern = Pattern::parse(text, Some(ty), ty.bits().unwrap().size as usize)?;
        let number = |bytes: Vec<u8>| bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte));
        Ok((number(pattern.mask()), number(pattern.value())))
    }

    #[test]
    fn every_spelling_gives_its_mask_and_value() {
        for (field, text, mask, value) in [
            ("addr", "0x4xxx", 0xF000, 0x4000),
            ("addr", "0X4X_XX", 0xF000, 0x4000),
            ("addr", "0x4x", 0xFFF0, 0x0040),
            ("addr", "0b1x0", 0xFFFD, 0x0004),
            ("addr", "0x4123/0xC000", 0xC000, 0x4000),
            ("addr", "16'h4???", 0xF000, 0x4000),
            ("addr", "8'd12", 0xFFFF, 12),
            ("delta", "-0x2", 0x3FF, 0x3FE),
            ("addr", "65535", 0xFFFF, 0xFFFF),
            ("addr", "true", 0xFFFF, 1),
            ("delta", "-512", 0x3FF, 0x200),
            ("delta", "0xxx1", 0x00F, 0x001),
            ("state", "idle", 0xF, 0),
            ("state", "busy", 0xC, 4),
            ("gain", "1.5", 0xFFFF_FFFF, 0x3FC0_0000),
        ] {
            assert_eq!(parse(field, text), Ok((mask, value)), "{field}={text}");
        }
    }

    #[test]
    fn what_cannot_match_is_refused() {
        for (field, text, cause) in [
            ("addr", "65536", "does not fit"),
            ("addr", "0x1xxxx", "does not fit"),
            ("addr", "-1", "does not fit"),
            ("delta", "512", "does not fit"),
            ("addr", "0x", "expected a number"),
            ("addr", "4xxx", "expected a number"),
            ("state", "odd", "no mask and value"),
            ("state", "bussy", "one of idle, busy, odd"),
        ] {
            assert!(parse(field, text).is_err_and(|error| error.contains(cause)), "{field}={text}");
        }
    }
}
