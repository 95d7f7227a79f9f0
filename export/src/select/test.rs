//! Fits a condition's comparisons to the fields of a trace, and applies them to its events.

use std::ops::RangeInclusive;

use num_bigint::BigInt;
use tracefab_decoder::Event;
use tracefab_language::{Comparison, Declared, IntegerTest, IntegerType, Operator, Role, Tested, Vocabulary};
use wildmatch::WildMatch;

use crate::catalog::{Field, Integer, Kind, Shape};
use crate::{Catalog, QueryError};

/// What a comparison asks of one field of one kind.
pub(super) struct Test {
    field: usize,
    demand: Demand,
    words: Option<Words>,
}

/// An [`IntegerTest`] that needs no big numbers.
struct Words {
    mask: Option<u64>,
    ranges: Vec<RangeInclusive<i128>>,
}

enum Demand {
    Integer(IntegerTest),
    Float(Operator, f64),
    /// Whether the text must match, or must not.
    Text(bool, WildMatch),
}

/// The names of a trace. Its events are the catalog's kinds.
pub(super) struct Names<'c> {
    pub catalog: &'c Catalog<'c>,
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
        let tested = |demand| Test { field, words: Words::of(&demand, &kind.fields[field]), demand };
        Some(Demand::new(&kind.fields[field], comparison).map(tested))
    }

    fn spans(&self) -> Vec<&str> {
        self.catalog.spans.iter().map(|span| &*span.name).collect()
    }
}

impl Tested for Test {
    fn integer(&self) -> Option<(usize, &IntegerTest)> {
        if let Demand::Integer(test) = &self.demand { Some((self.field, test)) } else { None }
    }
}

impl Test {
    /// `kind` is that of `event`: the one that the test was made for, or its report.
    #[inline]
    pub fn passes(&self, kind: &Kind, event: Event) -> bool {
        let field = &kind.fields[self.field];
        let cell = kind.cell(field, event);
        if let Some(Words { mask, ranges }) = &self.words {
            let value = match (&field.shape, mask) {
                (Shape::Integer(_), Some(mask)) => (cell.word() & mask).into(),
                (Shape::Integer(integer), None) => integer.value(cell.word()),
                _ => (u64::from(cell.word() != 0) & mask.unwrap_or(1)).into(),
            };
            return ranges.iter().any(|range| range.contains(&value));
        }
        match (&self.demand, &field.shape) {
            (Demand::Integer(test), Shape::Wide(integer)) => test.accepts(&integer.big_value(cell.words)),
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
        let Comparison { mask, select, operator, value: text, .. } = comparison;
        let refuse = |why: &str| QueryError::Mismatch(format!("`{}` {why}", field.name));
        match &field.shape {
            Shape::Integer(integer) | Shape::Wide(integer) => Ok(Self::Integer(type_of(integer).test(comparison)?)),
            Shape::Bool => Ok(Self::Integer(IntegerType { bits: 1, ..IntegerType::default() }.test(comparison)?)),
            _ if mask.is_some() || select.is_some() => Err(refuse("is not an integer, so it takes no mask or bits")),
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
}

impl Words {
    fn of(demand: &Demand, field: &Field) -> Option<Self> {
        let (Demand::Integer(test), Shape::Integer(_) | Shape::Bool) = (demand, &field.shape) else { return None };
        let small = |number: &BigInt| i128::try_from(number).expect("it lies within the field");
        let ranges = test.ranges.iter().map(|range| small(range.start())..=small(range.end()));
        Some(Self { mask: test.mask.as_ref().map(|mask| small(mask) as u64), ranges: ranges.collect() })
    }
}

fn type_of(integer: &Integer) -> IntegerType {
    let mappings = integer.labels.iter().flat_map(|labels| labels.mappings.iter());
    let labels = mappings.flat_map(|it| it.ranges.iter().map(|range| (it.label.clone(), range.clone())));
    IntegerType { bits: integer.bits, signed: integer.signed, labels: labels.collect() }
}
