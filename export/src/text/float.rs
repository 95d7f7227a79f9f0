//! Floating-point numbers as C's `%g` prints them: six significant digits, without trailing zeros.

use std::sync::LazyLock;

use super::buffer::{Pen, decimal_digits};

const MAX_POWER: i32 = 300;
/// Up to this power of ten a double holds it exactly.
const EXACT_POWER: i32 = 22;

static POWERS: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..=MAX_POWER).map(|power| format!("1e{power}").parse().expect("it is a number")).collect());

#[inline]
pub(super) fn write(value: f64, pen: &mut Pen) {
    pen.put_first(*b"-", usize::from(value.is_sign_negative()));
    if !value.is_finite() {
        return pen.put(if value.is_nan() { *b"nan" } else { *b"inf" });
    } else if value == 0.0 {
        return pen.put(*b"0");
    }
    let (significand, exponent) = round(value.abs()).unwrap_or_else(|| round_exactly(value.abs()));
    let digits = decimal_digits(significand.into()) >> 16;
    let count = 8 - digits.leading_zeros() as usize / 8;
    let text = digits | u64::from_le_bytes(*b"00000000");
    let mut with_point_after = |whole: usize| {
        pen.put_first(text.to_le_bytes(), whole);
        let fraction = count.saturating_sub(whole);
        pen.put_first((text >> (8 * whole) << 8 | u64::from(b'.')).to_le_bytes(), fraction + usize::from(fraction > 0));
    };
    match exponent {
        0..=5 => with_point_after(exponent as usize + 1),
        -4..0 => {
            pen.put_first(*b"0.000", (1 - exponent) as usize);
            pen.put_first(text.to_le_bytes(), count);
        }
        _ => {
            with_point_after(1);
            pen.put([b'e', if exponent < 0 { b'-' } else { b'+' }]);
            pen.padded(exponent.unsigned_abs().into(), 2);
        }
    }
}

/// The six leading digits of a positive value and the power of ten of the first, unless doubles cannot tell.
#[inline]
fn round(value: f64) -> Option<(u32, i32)> {
    let powers = &**POWERS;
    let scale = |exponent: i32| {
        let power = *powers.get((5 - exponent).unsigned_abs() as usize)?;
        Some((if exponent <= 5 { value * power } else { value / power }, power))
    };
    // 78913 / 2^18 is log10(2), so this is the exponent or one less.
    let estimate = (((value.to_bits() >> 52) as i32 - 1023) * 78_913) >> 18;
    let exponent = estimate + i32::from(scale(estimate)?.0 >= 1e6);
    let (scaled, power) = scale(exponent)?;
    let whole = scaled as u32;
    let past_half = scaled - f64::from(whole) - 0.5;
    let rounds_up = if past_half.abs() > 1e-6 {
        past_half > 0.0
    } else if (5 - exponent).abs() > EXACT_POWER {
        return None;
    } else {
        // A fused multiplication gives what the scaling rounded away.
        let error = if exponent <= 5 { value.mul_add(power, -scaled) } else { (-scaled).mul_add(power, value) };
        let excess = if past_half == 0.0 { error } else { past_half };
        excess > 0.0 || (excess == 0.0 && whole % 2 == 1)
    };
    Some(match whole + u32::from(rounds_up) {
        1_000_000 => (100_000, exponent + 1),
        significand => (significand, exponent),
    })
}

#[cold]
fn round_exactly(value: f64) -> (u32, i32) {
    let text = format!("{value:.5e}").replace('.', "");
    let parts = text.split_once('e').and_then(|(digits, power)| Some((digits.parse().ok()?, power.parse().ok()?)));
    parts.expect("a finite number has digits and an exponent")
}

#[cfg(test)]
mod tests {
    use super::super::buffer::tests::written;
    use super::*;

    #[test]
    fn each_form_is_that_of_c() {
        let cases = [
            (0.0, "0"),
            (-0.0, "-0"),
            (1.0, "1"),
            (-1.5, "-1.5"),
            (100_000.0, "100000"),
            (999_999.5, "1e+06"),
            (1_234_567.0, "1.23457e+06"),
            (1234.125, "1234.12"),
            (1234.375, "1234.38"),
            (0.0001, "0.0001"),
            (0.000_123_456_7, "0.000123457"),
            (0.000_01, "1e-05"),
            (f64::MAX, "1.79769e+308"),
            (5e-324, "4.94066e-324"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ];
        for (value, text) in cases {
            assert_eq!(written(|pen| write(value, pen)), text);
        }
    }

    #[test]
    fn quick_rounding_equals_exact_rounding() {
        let scattered = (1..100_000u64).map(|index| f64::from_bits(index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1));
        let near_ties = (-30..30).flat_map(|power| {
            let digits = (1_000_005..9_999_999).step_by(9_970).chain([1_000_000, 9_999_995]);
            digits.map(move |digits| format!("{digits}e{power}").parse::<f64>().unwrap())
        });
        for value in scattered.chain(near_ties).filter(|value| value.is_finite()) {
            for value in [value.next_down(), value, value.next_up()] {
                assert!(round(value).is_none_or(|quick| quick == round_exactly(value)), "{value:e}");
            }
        }
    }
}
