//! Shares one field's mask and bounds among the comparisons that conditions make with it.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use tracefab_language::{Formula, IntegerTest, IntegerType};

use super::FieldTest;

/// A mask, and the value of the bits under it.
pub type Pattern = (BigInt, BigInt);

/// The settings of one field.
#[derive(Clone, Debug, Default)]
pub struct Share {
    pub pattern: Option<Pattern>,
    /// Ascending.
    pub bounds: Vec<BigInt>,
}

impl Share {
    /// The share that serves all `tests` with the fewest bounds. `None` if they need masks that it cannot have.
    pub fn new(ty: &IntegerType, tests: &[&IntegerTest], may_match: bool) -> Option<Self> {
        let tests: Vec<_> = tests.iter().filter(|test| constant(ty, test).is_none()).collect();
        let patterns = [false, true].into_iter().flat_map(|negated| tests.iter().map(move |test| (test, negated)));
        let patterns = patterns.filter_map(|(test, negated)| pattern(ty, test, negated)).filter(|_| may_match);
        let with = |pattern: Option<Pattern>| {
            let mut share = Self { pattern, bounds: Vec::new() };
            let rest = tests.iter().filter(|test| share.as_match(ty, test).is_none());
            let steps: BTreeSet<_> =
                rest.map(|test| steps(ty, test)).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
            // A bound tells apart what is below it, at it and above it, so it serves two steps that are adjacent.
            for step in &steps {
                if share.bounds.last() != Some(&(step - 1)) {
                    share.bounds.push(if steps.contains(&(step + 1)) { step.clone() } else { step - 1 });
                }
            }
            Some(share)
        };
        patterns.map(Some).chain([None]).filter_map(with).min_by_key(|share| share.bounds.len())
    }

    /// `test`, which is one of those that the share was made for, as a function of what the core works out.
    pub fn formula(&self, ty: &IntegerType, test: &IntegerTest) -> Formula<FieldTest> {
        if let Some(formula) = constant(ty, test).map(Formula::Constant).or_else(|| self.as_match(ty, test)) {
            return formula;
        }
        let bound = |value: &BigInt| self.bounds.iter().position(|bound| bound == value).map(|at| at as u32);
        let reaches = |step: &BigInt| match (bound(&(step - 1)), bound(step)) {
            (Some(below), _) => Formula::Atom(FieldTest::Above(below)),
            (None, at) => Formula::any(
                at.into_iter().flat_map(|at| [FieldTest::Above(at), FieldTest::Equals(at)]).map(Formula::Atom),
            ),
        };
        let steps = steps(ty, test).unwrap_or_default();
        let between = steps.chunks(2).map(|pair| match (pair, bound(&pair[0])) {
            ([first, end], Some(at)) if *end == first + 1 => Formula::Atom(FieldTest::Equals(at)),
            ([first, end], _) => Formula::all([reaches(first), !reaches(end)]),
            _ => reaches(&pair[0]),
        });
        let differs_from_least = Formula::any(between);
        if test.accepts(ty.values().start()) { !differs_from_least } else { differs_from_least }
    }

    /// The value of [`Setting::Rejects`](crate::control::Setting::Rejects) for the values that fail `accepts`.
    pub fn rejects(&self, accepts: &Formula<FieldTest>) -> u64 {
        // The bounds cut the values into regions, of which the odd ones are the bounds themselves.
        let is_rejected = |region: u32| {
            let level = |test| match test {
                FieldTest::Above(at) => Some(region > 2 * at + 1),
                FieldTest::Equals(at) => Some(region == 2 * at + 1),
                FieldTest::Matches => None,
            };
            u64::from(accepts.value(&level) == Some(false))
        };
        let flips = |at: u32| [2, 1].map(|beyond| is_rejected(2 * at) ^ is_rejected(2 * at + beyond));
        let bits = [is_rejected(0)].into_iter().chain((0..self.bounds.len() as u32).flat_map(flips));
        bits.zip(0..).map(|(bit, at)| bit << at).sum()
    }

    fn as_match(&self, ty: &IntegerType, test: &IntegerTest) -> Option<Formula<FieldTest>> {
        let own = self.pattern.as_ref()?;
        let negated = [false, true].into_iter().find(|negated| pattern(ty, test, *negated).as_ref() == Some(own))?;
        Some(if negated { !Formula::Atom(FieldTest::Matches) } else { Formula::Atom(FieldTest::Matches) })
    }
}

/// Whether one mask and value give the values that pass `test`.
pub fn is_pattern(ty: &IntegerType, test: &IntegerTest) -> bool {
    pattern(ty, test, false).is_some()
}

/// The least and the most that the ranges of `test` can have.
fn domain(ty: &IntegerType, test: &IntegerTest) -> (BigInt, BigInt) {
    test.mask.clone().map_or_else(|| ty.values().into_inner(), |mask| (BigInt::ZERO, mask))
}

fn constant(ty: &IntegerType, test: &IntegerTest) -> Option<bool> {
    let (least, most) = domain(ty, test);
    if test.ranges.is_empty() { Some(false) } else { (test.ranges == [least..=most]).then_some(true) }
}

/// The pattern of the values that pass `test`, or of those that fail it.
fn pattern(ty: &IntegerType, test: &IntegerTest, negated: bool) -> Option<Pattern> {
    let (least, most) = domain(ty, test);
    let (first, last) = match (&test.ranges[..], negated) {
        ([only], false) => only.clone().into_inner(),
        ([only], true) if *only.start() == least => (only.end() + 1, most),
        ([only], true) if *only.end() == most => (least, only.start() - 1),
        ([low, high], true) if *low.start() == least && *high.end() == most => (low.end() + 1, high.start() - 1),
        _ => return None,
    };
    let (free, mask): (BigInt, _) = (&first ^ &last, test.mask.clone().unwrap_or_else(|| ty.ones()));
    let is_block = free >= BigInt::ZERO && &first & &free == BigInt::ZERO && &free & (&free + 1) == BigInt::ZERO;
    // A value with a bit outside its mask never matches, and no pattern says that.
    let is_under_mask = &first & ty.ones() & !&mask == BigInt::ZERO;
    (is_block && is_under_mask).then(|| (&mask & !free, first & mask))
}

/// The values at which `test` gives another answer than just below. `None` if a mask scatters them.
fn steps(ty: &IntegerType, test: &IntegerTest) -> Option<Vec<BigInt>> {
    let ignored: BigInt = test.mask.as_ref().map_or(BigInt::ZERO, |mask| ty.ones() ^ mask);
    if &ignored & (&ignored + 1) != BigInt::ZERO {
        return None;
    }
    let ends = test.ranges.iter().flat_map(|range| [range.start().clone(), range.end() + 1]);
    let rounded_up = ends.map(|end: BigInt| (end + &ignored) & !&ignored);
    // Under a mask, a signed field's negative values count as large ones.
    let candidates: BTreeSet<BigInt> = rounded_up.flat_map(|end| [&end - ty.ones() - 1, end, BigInt::ZERO]).collect();
    let values = ty.values();
    let is_step =
        |at: &BigInt| values.contains(at) && at > values.start() && test.accepts(at) != test.accepts(&(at - 1));
    Some(candidates.into_iter().filter(is_step).collect())
}
