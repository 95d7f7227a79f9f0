//! Selects events by name and field.

mod parse;

use num_bigint::BigInt;
use tracefab_decoder::Event;
use tracefab_decoder::metadata::Ranges;
use wildmatch::WildMatch;

pub use parse::Condition;
pub(crate) use parse::Operator;
use parse::{Comparison, Expression};

use crate::catalog::{Cell, Field, Kind, Shape};
use crate::text::printable;
use crate::{Catalog, QueryError};

/// The events of a trace that meet some conditions.
pub struct Selection<'c> {
    pub(crate) catalog: &'c Catalog<'c>,
    /// One for each kind.
    tests: Vec<Test>,
    everything: bool,
}

enum Test {
    Always(bool),
    /// The index of a field, and what is asked of it.
    Field(usize, Operator, Operand),
    Not(Box<Test>),
    /// Gives this answer as soon as one of the tests does: `true` for "any", `false` for "all".
    Either(bool, Vec<Test>),
}

enum Operand {
    Integer { mask: Option<u64>, value: i128 },
    Wide { mask: Option<BigInt>, value: BigInt },
    Float(f64),
    Label(Vec<Ranges>),
    Text(WildMatch),
}

impl<'c> Selection<'c> {
    /// Selects the events that meet every one of `conditions`. A name that the trace does not declare is an error.
    pub fn new(catalog: &'c Catalog<'c>, conditions: &[Condition]) -> Result<Self, QueryError> {
        let all = Expression::All(conditions.iter().map(|condition| condition.0.clone()).collect());
        let tests = compile(catalog, &all)?;
        Ok(Self { catalog, everything: tests.iter().all(|test| matches!(test, Test::Always(true))), tests })
    }

    /// Whether `event` is selected.
    #[inline]
    pub fn contains(&self, event: Event) -> bool {
        self.everything || self.test(event)
    }

    fn test(&self, event: Event) -> bool {
        let kind = self.catalog.kind_of(event);
        self.tests[kind].passes(&self.catalog.kinds[kind], event)
    }

    pub(crate) fn contains_all(&self, kind: usize) -> bool {
        matches!(self.tests[kind], Test::Always(true))
    }

    pub(crate) fn may_contain(&self, kind: usize) -> bool {
        !matches!(self.tests[kind], Test::Always(false))
    }

    /// The kinds of which some events may be selected, each with its index.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (usize, &'c Kind)> {
        self.catalog.kinds.iter().enumerate().filter(|(index, _)| self.may_contain(*index))
    }
}

/// The test for each kind.
fn compile(catalog: &Catalog, expression: &Expression) -> Result<Vec<Test>, QueryError> {
    let either = |answer: bool, terms: &[Expression]| {
        let mut terms =
            terms.iter().map(|term| Ok(compile(catalog, term)?.into_iter())).collect::<Result<Vec<_>, _>>()?;
        Ok(catalog.kinds.iter().map(|_| Test::either(answer, terms.iter_mut().flat_map(Iterator::next))).collect())
    };
    match expression {
        Expression::Event(name) => {
            let pattern = WildMatch::new(name);
            if !catalog.kinds.iter().any(|kind| pattern.matches(&kind.name)) {
                return Err(catalog.unknown_event(name));
            }
            Ok(catalog.kinds.iter().map(|kind| Test::Always(pattern.matches(&kind.name))).collect())
        }
        Expression::Compare(comparison) => compile_comparison(catalog, comparison),
        Expression::Not(inner) => Ok(compile(catalog, inner)?.into_iter().map(Test::negated).collect()),
        Expression::All(terms) => either(false, terms),
        Expression::Any(terms) => either(true, terms),
    }
}

/// An event fails if it lacks the field or has it with another type; that is an error only if every event does.
fn compile_comparison(catalog: &Catalog, comparison: &Comparison) -> Result<Vec<Test>, QueryError> {
    let (name, mut mismatch) = (&comparison.field, None);
    let mut test = |kind: &Kind| {
        let index = kind.find(name).or_else(|| kind.find(name.strip_prefix(&kind.name)?.strip_prefix('.')?))?;
        let operand = Operand::new(&kind.fields[index], comparison).map_err(|error| mismatch = Some(error)).ok()?;
        Some(Test::Field(index, comparison.operator, operand))
    };
    let tests: Vec<Test> = catalog.kinds.iter().map(|kind| test(kind).unwrap_or(Test::Always(false))).collect();
    if tests.iter().any(|test| matches!(test, Test::Field(..))) {
        return Ok(tests);
    }
    Err(mismatch.unwrap_or_else(|| {
        let spell = |kind: &Kind, field: &Field| match name.contains('.') {
            true => format!("{}.{}", kind.name, field.name),
            false => field.name.clone(),
        };
        let known = catalog.kinds.iter().flat_map(|kind| kind.fields.iter().map(move |field| spell(kind, field)));
        QueryError::unknown("field", name, known.collect::<Vec<_>>().iter().map(String::as_str))
    }))
}

impl Test {
    fn either(answer: bool, terms: impl Iterator<Item = Self>) -> Self {
        let mut open: Vec<Self> =
            terms.filter(|term| !matches!(term, Self::Always(fixed) if *fixed != answer)).collect();
        match open.len() {
            _ if open.iter().any(|term| matches!(term, Self::Always(_))) => Self::Always(answer),
            0 => Self::Always(!answer),
            1 => open.remove(0),
            _ => Self::Either(answer, open),
        }
    }

    fn negated(self) -> Self {
        if let Self::Always(answer) = self { Self::Always(!answer) } else { Self::Not(Box::new(self)) }
    }

    fn passes(&self, kind: &Kind, event: Event) -> bool {
        match self {
            Self::Always(answer) => *answer,
            Self::Field(index, operator, operand) => {
                let field = &kind.fields[*index];
                operand.compare(*operator, &field.shape, kind.cell(field, event))
            }
            Self::Not(test) => !test.passes(kind, event),
            Self::Either(answer, tests) => tests.iter().any(|test| test.passes(kind, event) == *answer) == *answer,
        }
    }
}

impl Operand {
    fn new(field: &Field, comparison: &Comparison) -> Result<Self, QueryError> {
        let Comparison { mask, operator, value: text, .. } = comparison;
        let refuse = |why: &str| QueryError::Mismatch(printable(&format!("`{}` {why}", field.name)));
        let not_a_number = || refuse(&format!("is a number, and `{text}` is not one that it can hold"));
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        let number = match &**text {
            "true" => Some(1.into()),
            "false" => Some(0.into()),
            _ => parse::integer(text),
        };
        let labelled = |mapping: &&tracefab_decoder::metadata::Mapping| mapping.label == *text;
        match (&field.shape, field.shape.labels(), number) {
            (_, Some(labels), _) if labels.mappings.iter().any(|m| labelled(&m)) && parse::integer(text).is_none() => {
                if !is_equality || mask.is_some() {
                    return Err(refuse("can only be compared with a label by == or !="));
                }
                Ok(Self::Label(labels.mappings.iter().filter(labelled).map(|m| m.ranges.clone()).collect()))
            }
            (_, Some(labels), None) => {
                let known = labels.mappings.iter().map(|mapping| &*mapping.label);
                Err(QueryError::unknown(&format!("label of `{}`", field.name), text, known))
            }
            (Shape::Integer(_) | Shape::Bool, _, number) => {
                let value = number.and_then(|number| number.try_into().ok()).ok_or_else(not_a_number)?;
                let mask = mask.as_ref().map(u64::try_from).transpose();
                Ok(Self::Integer { mask: mask.map_err(|_| refuse("takes a mask of at most 64 bits"))?, value })
            }
            (Shape::Wide(_), _, number) => {
                Ok(Self::Wide { mask: mask.clone(), value: number.ok_or_else(not_a_number)? })
            }
            _ if mask.is_some() => Err(refuse("is not an integer, so it takes no mask")),
            (Shape::Float(bits), ..) => {
                let value: f64 = text.parse().map_err(|_| not_a_number())?;
                // 0.1 must equal the f32 that prints as 0.1.
                Ok(Self::Float(if bits.size == 32 { (value as f32).into() } else { value }))
            }
            (Shape::Text(_), ..) if is_equality => Ok(Self::Text(WildMatch::new(text))),
            (Shape::Text(_), ..) => Err(refuse("is text, so it can only be compared by == or !=")),
            _ => Err(refuse("is neither a number nor text, so it cannot be compared")),
        }
    }

    fn compare(&self, operator: Operator, shape: &Shape, cell: Cell) -> bool {
        let equal = |matches: bool| matches == (operator == Operator::Equal);
        let word = cell.word();
        match (self, shape) {
            (Self::Integer { mask, value }, Shape::Integer(integer)) => {
                let own = mask.map_or_else(|| integer.value(word), |mask| (word & mask).into());
                operator.accepts(own.partial_cmp(value))
            }
            (Self::Integer { mask, value }, _) => {
                operator.accepts(i128::from(u64::from(word != 0) & mask.unwrap_or(1)).partial_cmp(value))
            }
            (Self::Wide { mask, value }, Shape::Wide(integer)) => {
                let own = mask.iter().fold(integer.big_value(cell.words), |own, mask| own & mask);
                operator.accepts(own.partial_cmp(value))
            }
            (Self::Float(value), Shape::Float(bits)) => operator.accepts(bits.float(word).partial_cmp(value)),
            (Self::Label(sets), Shape::Integer(integer)) => {
                equal(sets.iter().flat_map(|ranges| ranges.iter()).any(|range| range.contains(&integer.value(word))))
            }
            (Self::Text(pattern), Shape::Text(encoding)) => equal(pattern.matches(&cell.text(*encoding))),
            _ => unreachable!("an operand is made for the shape of its field"),
        }
    }
}
