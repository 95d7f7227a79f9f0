//! Finds the conditions that nothing can meet, such as `addr > 70000` of sixteen bits, or `addr < 4 and addr > 9`.
//!
//! It searches for a cycle that meets a formula, deciding one event or one bit of a field at a time. A search that
//! takes too long counts as a success, so nothing that can be met is ever refused.

use std::collections::BTreeMap;

use num_bigint::BigInt;

use crate::{Atom, Formula, IntegerTest};

/// The decisions that one search may take, and how many of them may rest on one another.
const MOST_DECISIONS: u32 = 5_000;
const MOST_DEPTH: u32 = 300;

/// What a vocabulary makes of a comparison.
pub trait Tested {
    /// The index of its field in the event, and what it asks of that, if it is an integer.
    fn integer(&self) -> Option<(usize, &IntegerTest)>;
}

/// An event, its field, and whether the value is that of a cycle earlier.
type Place = (usize, usize, bool);

/// The values of a field, counted from its least, that have these bits.
#[derive(Clone, Default)]
struct Bits {
    decided: BigInt,
    ones: BigInt,
}

type Fields = BTreeMap<Place, Bits>;

struct Search<'t, T> {
    tests: &'t [(usize, T)],
    decisions: u32,
}

/// Whether some cycle might meet `formula`, whose atoms refer to `tests`.
pub(crate) fn can_be_met<T: Tested>(formula: &Formula, tests: &[(usize, T)]) -> bool {
    let formula = formula.map(&|atom| match atom {
        Atom::Passed(test) => Formula::all([Atom::Fired(tests[test].0), Atom::Own(test)].map(Formula::Atom)),
        other => Formula::Atom(other),
    });
    Search { tests, decisions: 0 }.meets(&formula, &Fields::new(), 0)
}

impl<'t, T: Tested> Search<'t, T> {
    fn test_of(&self, atom: Atom) -> Option<(Place, &'t IntegerTest)> {
        let (event, test) = &self.tests[atom.test()?];
        let (field, test) = test.integer()?;
        Some(((*event, field, matches!(atom, Atom::Held(_))), test))
    }

    fn meets(&mut self, formula: &Formula, fields: &Fields, depth: u32) -> bool {
        let bits_at = |place| fields.get(&place).cloned().unwrap_or_default();
        let formula = formula.map(&|atom| {
            let answer = self.test_of(atom).and_then(|(place, test)| bits_at(place).answer(test));
            answer.map_or(Formula::Atom(atom), Formula::Constant)
        });
        self.decisions += 1;
        let atom = match &formula {
            Formula::Constant(answer) => return *answer,
            _ if self.decisions > MOST_DECISIONS || depth > MOST_DEPTH => return true,
            Formula::Either(true, terms) => return terms.iter().any(|term| self.meets(term, fields, depth + 1)),
            _ => formula.atoms()[0],
        };
        [true, false].into_iter().any(|level| match self.test_of(atom) {
            Some((place, test)) => {
                let mut fields = fields.clone();
                fields.entry(place).or_default().decide(test, level);
                self.meets(&formula, &fields, depth + 1)
            }
            None => {
                let decided = |other| if other == atom { Formula::Constant(level) } else { Formula::Atom(other) };
                self.meets(&formula.map(&decided), fields, depth + 1)
            }
        })
    }
}

impl Bits {
    /// The undecided bits that `test` looks at.
    fn free(&self, test: &IntegerTest) -> BigInt {
        test.mask.clone().unwrap_or_else(|| test.values.end() - test.values.start()) & !&self.decided
    }

    /// What `test` says, if it says the same of all these values.
    fn answer(&self, test: &IntegerTest) -> Option<bool> {
        let least = match &test.mask {
            None => test.values.start() + &self.ones,
            // Counted from the least, a signed value has its sign inverted.
            Some(mask) => (&self.ones ^ -test.values.start()) & &self.decided & mask,
        };
        let most = &least + self.free(test);
        let Some(range) = test.ranges.iter().find(|range| *range.end() >= least && *range.start() <= most) else {
            return Some(false);
        };
        (range.contains(&least) && range.contains(&most)).then_some(true)
    }

    /// Gives the highest bit on which `test` still depends a level.
    fn decide(&mut self, test: &IntegerTest, level: bool) {
        let bit = self.free(test).bits() - 1;
        self.decided.set_bit(bit, true);
        self.ones.set_bit(bit, level);
    }
}
