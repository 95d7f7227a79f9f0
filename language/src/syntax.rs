//! A condition as it was written.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use num_bigint::BigInt;

use crate::Time;

/// A condition, such as `put.addr >= 0x4000 then not done within 1us`. `Display` gives its text.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub(crate) text: String,
    /// At least one.
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub expression: Expression,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// `X [N times] [within T]`
    Occurs { times: u32, within: Option<Time> },
    /// `not X within T`
    IsMissing(Time),
    /// `X for T`
    Lasts(Time),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    /// An event's name, which may have wildcards; failing that, a field that is not zero.
    Name(String),
    Compare(Comparison),
    /// `rose(X)`; `fell(X)` is the rise of `not X`.
    Rose(Box<Expression>),
    /// `SPAN stuck for TIME`
    Stuck(String, Time),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

/// `FIELD [& MASK] OPERATOR VALUE`, where the field may have a select of bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// With its event's name, if that was given.
    pub field: String,
    /// The bits of the field that count.
    pub mask: Option<BigInt>,
    /// The bits that stand for the field, as a number of their own: `addr[15:12]`.
    pub select: Option<RangeInclusive<u32>>,
    /// How the field must relate to the value.
    pub operator: Operator,
    /// As written, since its meaning depends on the field's type.
    pub value: String,
    /// What the value stands for if it is neither a number nor a label.
    pub named_range: Option<RangeInclusive<u64>>,
}

/// A relation between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

impl Operator {
    /// Whether it holds of two values in this order; `None` is unordered, as NaN is.
    #[inline]
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        })
    }

    /// The same relation with its sides swapped.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            Self::Equal | Self::NotEqual => self,
        }
    }

    /// Whether it is `==` or `!=`.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

impl Comparison {
    pub(crate) fn new(field: &str, operator: Operator, value: &str) -> Self {
        let selected = || {
            let (field, bits) = field.strip_suffix(']')?.rsplit_once('[')?;
            let (high, low) = bits.split_once(':').unwrap_or((bits, bits));
            Some((field, Some(low.parse().ok()?..=high.parse().ok()?)))
        };
        let (field, select) = selected().unwrap_or((field, None));
        Self { field: field.to_owned(), mask: None, select, operator, value: value.to_owned(), named_range: None }
    }
}

impl Form {
    pub const ONCE: Self = Self::Occurs { times: 1, within: None };
}

impl Condition {
    pub(crate) fn of(text: &str, expression: Expression) -> Self {
        Self { text: text.trim().to_owned(), steps: vec![Step { expression, form: Form::ONCE }] }
    }

    /// Holds of events that have any of these names, in which `*` and `?` are wildcards.
    pub fn events(names: impl IntoIterator<Item = String>) -> Self {
        let names = Vec::from_iter(names);
        Self::of(&names.join(" or "), Expression::Any(names.into_iter().map(Expression::Name).collect()))
    }

    /// Holds when any of `conditions` does. `None` if there is none, or if one has steps, a count or a time.
    pub fn any(conditions: &[Self]) -> Option<Self> {
        if conditions.len() < 2 {
            return conditions.first().filter(|only| only.is_one_step()).cloned();
        }
        let terms = conditions.iter().map(|it| it.is_one_step().then(|| it.steps[0].expression.clone()));
        let text = Vec::from_iter(conditions.iter().map(|it| &*it.text)).join(" or ");
        Some(Self::of(&text, Expression::Any(terms.collect::<Option<_>>()?)))
    }

    /// Whether one cycle decides it: it has no `then`, count or time.
    pub fn is_one_step(&self) -> bool {
        matches!(&self.steps[..], [Step { form: Form::ONCE, .. }])
    }

    /// The name that it is, if it is no more than one.
    pub fn as_name(&self) -> Option<&str> {
        if let [Step { expression: Expression::Name(name), form: Form::ONCE }] = &self.steps[..] {
            Some(name)
        } else {
            None
        }
    }

    /// Lets a name stand for a range of values, as a function does for its addresses: `pc in main`.
    pub fn with_ranges(mut self, range_of: &dyn Fn(&str) -> Option<RangeInclusive<u64>>) -> Self {
        let mut open: Vec<_> = self.steps.iter_mut().map(|step| &mut step.expression).collect();
        while let Some(expression) = open.pop() {
            match expression {
                Expression::Compare(comparison) => comparison.named_range = range_of(&comparison.value),
                Expression::Rose(inner) | Expression::Not(inner) => open.push(inner),
                Expression::All(terms) | Expression::Any(terms) => open.extend(terms),
                Expression::Name(_) | Expression::Stuck(..) => {}
            }
        }
        self
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
