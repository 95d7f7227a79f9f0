//! Fits a condition's comparisons to the fields of a trace, and applies them to its events.

use std::ops::RangeInclusive;

use num_bigint::BigInt;
use tracefab_decoder::Event;
use tracefab_language::{Comparison, Declared, IntegerTest, IntegerType, Operator, Role, Vocabulary};
use wildmatch::WildMatch;

use crate::catalog::{Field, Integer, Kind, Shape};
use crate::{Catalog, QueryError};

/// What a comparison asks of one field of one kind.
pub(super) struct Test {
    field: usize,
    demand: Demand,
}

enum Demand {
    /// An [`IntegerTest`] that needs no big numbers.
    Word {
        mask: Option<u64>,
        ranges: Vec<RangeInclusive<i128>>,
    },
    Wide(IntegerTest),
    Float(Operator, f64),
    /// Whether the text must match, or must not.
    Text(bool, WildMatch),
}

/// The names of a trace. Its events are the catalog's kinds.
pub(super) struct Names<'c> {
    pub catalog: &'c Catalog<'c>,
    /// Whether it is a mistake to ask for a value that a field cannot hold.
    pub is_strict: bool,
}

/// The kind whose value `kind` reports.
pub(super) fn reported_by(catalog: &Catalog, kind: usize) -> Option<usize> {
    let report = &catalog.kinds[kind];
    let name = report.name.strip_suffix(":report")?;
    let same_names = |state: &Kind| state.fields.iter().map(|it| &it.name).eq(report.fields.iter().map(|it| &it.name));
    catalog.kinds.iter().position(|state| state.name == name && same_names(state))
}

impl Vocabulary for Names<'_> {
    type Test = Test;

    fn events(&self) -> Vec<Declared> {
        let declared = |(index, kind): (usize, &Kind)| {
            let is_added = kind.name.starts_with("tracefab:") || reported_by(self.catalog, index).is_some();
            let own_role = if kind.is_state { Role::State } else { Role::Event };
            let fields = kind.fields.iter().map(|field| field.name.clone()).collect();
            Declared { name: kind.name.clone(), role: if is_added { Role::Added } else { own_role }, fields }
        };
        self.catalog.kinds.iter().enumerate().map(declared).collect()
    }

    fn test(&self, event: usize, name: &str, comparison: &Comparison) -> Option<Result<Test, QueryError>> {
        let kind = &self.catalog.kinds[event];
        let field = kind.find(name)?;
        Some(Demand::new(&kind.fields[field], comparison).and_then(|demand| match (Test { field, demand }) {
            test if self.is_strict && comparison.operator == Operator::Equal && test.never_passes() => {
                Err(QueryError::Mismatch(format!("`{name}` cannot hold the value {}", comparison.value)))
            }
            test => Ok(test),
        }))
    }

    fn span(&self, name: &str) -> Result<usize, QueryError> {
        let names = || self.catalog.spans.iter().map(|span| &*span.name);
        names().position(|known| known == name).ok_or_else(|| QueryError::unknown("span", name, names()))
    }
}

impl Test {
    pub fn never_passes(&self) -> bool {
        match &self.demand {
            Demand::Word { ranges, .. } => ranges.is_empty(),
            Demand::Wide(test) => test.ranges.is_empty(),
            Demand::Float(..) | Demand::Text(..) => false,
        }
    }

    /// `kind` is that of `event`: the one that the test was made for, or its report.
    #[inline]
    pub fn passes(&self, kind: &Kind, event: Event) -> bool {
        let field = &kind.fields[self.field];
        let cell = kind.cell(field, event);
        match (&self.demand, &field.shape) {
            (Demand::Word { mask, ranges }, shape) => {
                let value = match (shape, mask) {
                    (Shape::Integer(_), Some(mask)) => (cell.word() & mask).into(),
                    (Shape::Integer(integer), None) => integer.value(cell.word()),
                    _ => (u64::from(cell.word() != 0) & mask.unwrap_or(1)).into(),
                };
                ranges.iter().any(|range| range.contains(&value))
            }
            (Demand::Wide(test), Shape::Wide(integer)) => test.accepts(&integer.big_value(cell.words)),
            (Demand::Float(operator, value), Shape::Float(bits)) => {
                operator.accepts(bits.float(cell.word()).partial_cmp(value))
            }
            (Demand::Text(wanted, pattern), Shape::Text(encoding)) => pattern.matches(&cell.text(*encoding)) == *wanted,
            _ => false,
        }
    }
}

impl Demand {
    fn new(field: &Field, comparison: &Comparison) -> Result<Self, QueryError> {
        let Comparison { mask, operator, value: text, .. } = comparison;
        let refuse = |why: &str| QueryError::Mismatch(format!("`{}` {why}", field.name));
        match &field.shape {
            Shape::Integer(integer) => Ok(Self::word(type_of(integer).test(comparison)?)),
            Shape::Bool => Ok(Self::word(IntegerType { bits: 1, ..IntegerType::default() }.test(comparison)?)),
            Shape::Wide(integer) => Ok(Self::Wide(type_of(integer).test(comparison)?)),
            _ if mask.is_some() => Err(refuse("is not an integer, so it takes no mask")),
            Shape::Float(bits) => {
                let value: f64 = text.parse().map_err(|_| refuse(&format!("is a number, and `{text}` is not one")))?;
                // 0.1 must equal the f32 that prints as 0.1.
                Ok(Self::Float(*operator, if bits.size == 32 { (value as f32).into() } else { value }))
            }
            Shape::Text(_) if operator.is_equality() => {
                Ok(Self::Text(*operator == Operator::Equal, WildMatch::new(text)))
            }
            Shape::Text(_) => Err(refuse("is text, so it can only be compared by == or !=")),
            _ => Err(refuse("is neither a number nor text, so it cannot be compared")),
        }
    }

    fn word(IntegerTest { mask, ranges }: IntegerTest) -> Self {
        let small = |number: &BigInt| i128::try_from(number).expect("it lies within the field");
        let ranges = ranges.iter().map(|range| small(range.start())..=small(range.end()));
        Self::Word { mask: mask.map(|mask| small(&mask) as u64), ranges: ranges.collect() }
    }
}

fn type_of(integer: &Integer) -> IntegerType {
    let mappings = integer.labels.iter().flat_map(|labels| labels.mappings.iter());
    let labels = mappings.flat_map(|it| it.ranges.iter().map(|range| (it.label.clone(), range.clone())));
    IntegerType { bits: integer.bits, signed: integer.signed, labels: labels.collect() }
}
