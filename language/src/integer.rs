//! What a comparison asks of an integer field.

use std::ops::RangeInclusive;

use num_bigint::{BigInt, Sign};

use crate::numeral::Pattern;
use crate::{Comparison, Numeral, Operator, QueryError, whole_number};

/// The type of an integer field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntegerType {
    /// Its width.
    pub bits: u32,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// An enumeration's labels. One may have several ranges.
    pub labels: Vec<(String, RangeInclusive<i128>)>,
}

/// The values of an integer field that pass a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntegerTest {
    /// If there is one, what must lie in the ranges is not the value but its bits under this mask, unsigned.
    pub mask: Option<BigInt>,
    /// Ascending, apart, and within what the field can hold.
    pub ranges: Vec<RangeInclusive<BigInt>>,
    /// All that the field can hold.
    pub values: RangeInclusive<BigInt>,
}

impl IntegerTest {
    /// Whether `value` passes.
    pub fn accepts(&self, value: &BigInt) -> bool {
        let value = self.mask.as_ref().map_or_else(|| value.clone(), |mask| value & mask);
        self.ranges.iter().any(|range| range.contains(&value))
    }

    /// Why no value passes `comparison`, of which this is the test.
    pub(crate) fn why_none_passes(&self, Comparison { field, operator, value, .. }: &Comparison) -> String {
        let (least, most) = (self.values.start(), self.values.end());
        let bits = (most - least).bits();
        match (operator, &self.mask) {
            (Operator::Equal, _) => {
                format!("`{field}` cannot be {value}: the value does not fit the field's {bits} bits, or its mask")
            }
            (Operator::NotEqual, _) => format!("`{field}` is always {value}"),
            (_, Some(mask)) => format!("under its mask, `{field}` holds only 0 to {mask:#x}"),
            (_, None) => format!("`{field}` holds only {least} to {most}"),
        }
    }
}

impl IntegerType {
    /// A one for each of its bits.
    pub fn ones(&self) -> BigInt {
        (BigInt::from(1) << self.bits) - 1
    }

    /// All that it can hold.
    pub fn values(&self) -> RangeInclusive<BigInt> {
        let least = -(BigInt::from(u8::from(self.signed)) << self.bits.saturating_sub(1));
        least.clone()..=least + self.ones()
    }

    /// What `comparison` asks of a field of this type.
    pub fn test(&self, comparison: &Comparison) -> Result<IntegerTest, QueryError> {
        let Comparison { field, operator, value: text, .. } = comparison;
        let field = field.rsplit('.').next().unwrap_or(field);
        let refuse = |why: &str| Err(QueryError::Mismatch(format!("`{field}` {why}")));
        if let Some(select) = &comparison.select {
            return match select.is_empty() || *select.end() >= self.bits {
                true => refuse(&format!("has the bits [{}:0]; write the higher one first", self.bits - 1)),
                false => self.test_of_bits(select, comparison),
            };
        }
        let mut mask = comparison.mask.as_ref().map(|mask| mask & self.ones());
        let number = |text: &str| self.number(text, comparison.mask.is_some());
        let labelled = self.labels.iter().filter(|(label, _)| label == text && Numeral::parse(text).is_none());
        let labelled: Vec<_> = labelled.map(|(_, range)| widened(range)).collect();
        let range = || {
            let (first, last) = text.split_once("...").or(text.split_once(".."))?;
            Some(number(first)?..=number(last)?)
        };

        let named = if !labelled.is_empty() {
            if !operator.is_equality() || mask.is_some() {
                return refuse("can only be compared with a label by == or !=");
            }
            labelled
        } else if let Some(number) = number(text) {
            vec![number.clone()..=number]
        } else if !operator.is_equality() && (range().is_some() || Pattern::parse(text).is_some()) {
            return refuse("can only be compared with a range or a pattern by == or !=");
        } else if let Some(Pattern { value, ignored }) = Pattern::parse(text) {
            // Digits beyond the field stay in the value, which then never matches.
            let value = if value.sign() == Sign::Minus { value & self.ones() } else { value } & !&ignored;
            mask = Some(mask.unwrap_or_else(|| self.ones()) & !ignored);
            vec![value.clone()..=value]
        } else if let Some(range) = range().or(comparison.named_range.as_ref().map(widened)) {
            if range.is_empty() {
                return refuse(&format!("cannot be in `{text}`: write the lower end first"));
            }
            vec![range]
        } else if self.labels.is_empty() {
            return refuse(&format!(
                "is a number, and `{text}` is not one, such as 12, 0x4xxx or 0x10..0x1f; a function needs --elf"
            ));
        } else {
            let known = self.labels.iter().map(|(label, _)| &**label);
            return Err(QueryError::unknown(&format!("label of `{field}`"), text, known));
        };
        let all = mask.clone().map_or_else(|| self.values(), |mask| BigInt::ZERO..=mask);
        Ok(IntegerTest { mask, ranges: related(named, *operator, all), values: self.values() })
    }

    fn test_of_bits(&self, select: &RangeInclusive<u32>, comparison: &Comparison) -> Result<IntegerTest, QueryError> {
        let (lowest, bits) = (*select.start(), Self { bits: select.end() - select.start() + 1, ..Self::default() });
        let test = bits.test(&Comparison { select: None, ..comparison.clone() })?;
        let mask = test.mask.unwrap_or_else(|| bits.ones()) << lowest;
        let moved = |range: &RangeInclusive<BigInt>| range.start() << lowest..=range.end() << lowest;
        // The values between those that the bits can have go with `!=`, so that one mask and value can still say it.
        let ranges = match comparison.operator {
            Operator::NotEqual => {
                let equal = bits.test(&Comparison { select: None, operator: Operator::Equal, ..comparison.clone() })?;
                let equal: Vec<_> = equal.ranges.iter().map(moved).collect();
                let all = BigInt::ZERO..=mask.clone();
                if equal.is_empty() { vec![all] } else { related(equal, Operator::NotEqual, all) }
            }
            _ => test.ranges.iter().map(moved).collect(),
        };
        Ok(IntegerTest { mask: Some(mask), ranges, values: self.values() })
    }

    /// Digits in base 2, 8 or 16 are a signed field's bits, as `decode` prints them: `0xFF` is -1 in eight.
    fn number(&self, text: &str, is_masked: bool) -> Option<BigInt> {
        let Some(numeral) = Numeral::parse(text) else {
            let truth = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
            return truth.map(BigInt::from).or_else(|| whole_number(text).ok().map(BigInt::from));
        };
        let number = numeral.to_big()?;
        if !self.signed || is_masked || numeral.radix == 10 || numeral.is_negative {
            return Some(number);
        }
        // The sign may fill the top digit.
        let widths = [self.bits, self.bits.next_multiple_of(numeral.radix.ilog2())];
        let mut negatives = widths.into_iter().map(|bits| &number - (BigInt::from(1) << bits));
        Some(negatives.find(|it| it.sign() == Sign::Minus && self.values().contains(it)).unwrap_or(number))
    }
}

fn widened<T: Copy + Into<BigInt>>(range: &RangeInclusive<T>) -> RangeInclusive<BigInt> {
    (*range.start()).into()..=(*range.end()).into()
}

/// The values among `all` that stand in this relation to `named`, which is one range unless it is an equality.
fn related(
    mut named: Vec<RangeInclusive<BigInt>>,
    operator: Operator,
    all: RangeInclusive<BigInt>,
) -> Vec<RangeInclusive<BigInt>> {
    named.sort_by(|a, b| a.start().cmp(b.start()));
    let ((least, most), (first, last)) = (all.into_inner(), named[0].clone().into_inner());
    let wanted = match operator {
        Operator::Equal => named,
        Operator::Less => vec![least.clone()..=first - 1],
        Operator::AtMost => vec![least.clone()..=last],
        Operator::Greater => vec![last + 1..=most.clone()],
        Operator::AtLeast => vec![first..=most.clone()],
        Operator::NotEqual => {
            let (mut gaps, mut next) = (Vec::new(), least.clone());
            for range in named {
                gaps.push(next.clone()..=range.start() - 1);
                next = next.max(range.end() + 1);
            }
            gaps.into_iter().chain([next..=most.clone()]).collect()
        }
    };
    let mut ranges: Vec<RangeInclusive<BigInt>> = Vec::new();
    let held = wanted.iter().map(|range| range.start().max(&least).clone()..=range.end().min(&most).clone());
    for range in held.filter(|range| !range.is_empty()) {
        match ranges.last_mut() {
            Some(before) if before.end() + 1 >= *range.start() => {
                *before = before.start().clone()..=before.end().max(range.end()).clone();
            }
            _ => ranges.push(range),
        }
    }
    ranges
}
