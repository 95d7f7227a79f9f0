//! What a trace can be expected to show, as the command line spells it.

use std::str::FromStr;

use tracefab_language::{Time, matching};

use crate::select::Operator;
use crate::{Catalog, Condition, QueryError};

const COUNT_OF: &str = "count of ";

/// A bound on how many events meet a condition, such as `irq >= 1`.
#[derive(Clone, Debug)]
pub struct Count {
    pub(super) text: String,
    pub(super) condition: Condition,
    pub(super) operator: Operator,
    pub(super) bound: u64,
}

/// A bound on how long a span may take, such as `read=200ns` or `read=20cycles`.
#[derive(Clone, Debug)]
pub struct MaxSpan {
    pub(super) text: String,
    pub(super) span: String,
    pub(super) limit: Time,
}

impl Count {
    /// Expects no event to meet `condition`.
    pub fn forbidding(condition: &str) -> Result<Self, QueryError> {
        let text = format!("no {}", condition.trim());
        Ok(Self { text, condition: condition.parse()?, operator: Operator::Equal, bound: 0 })
    }

    /// Refuses `put.id == 3`, which reads as a condition and would count the `put`s whose `id` is not zero.
    pub(super) fn check_subject(&self, catalog: &Catalog) -> Result<(), QueryError> {
        let events = catalog.kinds.iter().map(|kind| &*kind.name);
        match self.text.strip_prefix(COUNT_OF).filter(|text| !text.starts_with('(')).zip(self.condition.as_name()) {
            Some((text, name)) if matching("event", name, events).is_err() => Err(QueryError::Mismatch(format!(
                "`{name}` is a field, so `{text}` has no count; write, say, `({text}) >= 1`"
            ))),
            _ => Ok(()),
        }
    }

    /// Whether it holds of `count` events, and would of any more.
    pub(super) fn is_settled_by(&self, count: u64) -> bool {
        match self.operator {
            Operator::AtLeast => count >= self.bound,
            Operator::Greater | Operator::NotEqual => count > self.bound,
            Operator::Less | Operator::AtMost | Operator::Equal => false,
        }
    }

    /// Whether the `count`th event is one too many.
    pub(super) fn is_exceeded_by(&self, count: u64) -> bool {
        match self.operator {
            Operator::Less => count >= self.bound,
            Operator::AtMost | Operator::Equal => count > self.bound,
            Operator::NotEqual | Operator::Greater | Operator::AtLeast => false,
        }
    }
}

impl FromStr for Count {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        let (condition, operator, bound) = Condition::with_count(text)?;
        Ok(Self { text: format!("{COUNT_OF}{}", text.trim()), condition, operator, bound })
    }
}

impl FromStr for MaxSpan {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        let syntax = || QueryError::Syntax("expected SPAN=LIMIT, with a limit in cycles, ns, us, ms or s".into());
        let (span, limit) = text.split_once('=').ok_or_else(syntax)?;
        let (span, written) = (span.trim_end_matches('<').trim(), limit.trim());
        let limit = written.parse().map_err(|_| syntax())?;
        Ok(Self { text: format!("{span} within {written}"), span: span.to_owned(), limit })
    }
}
