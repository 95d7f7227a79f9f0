//! What can be wrong with a condition.

use std::collections::BTreeSet;

/// A condition, span or expectation that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    /// It is not well formed.
    #[error("{}", inert(.0))]
    Syntax(String),
    /// It names something that is not declared.
    #[error("{}", inert(&format!("there is no {what} named `{name}`{hint}")))]
    Unknown {
        /// What was looked for.
        what: String,
        /// By this name.
        name: String,
        /// What there is instead.
        hint: String,
    },
    /// It asks something that the field or the trace cannot answer.
    #[error("{}", inert(.0))]
    Mismatch(String),
}

impl QueryError {
    /// No `what` has this `name`. Suggests the nearest of `known`.
    pub fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let known: BTreeSet<&str> = known.collect();
        let nearest = known.iter().map(|other| (strsim::osa_distance(name, other), other)).min();
        let hint = match nearest {
            Some((distance, other)) if distance <= name.len().div_ceil(3) => format!("; did you mean `{other}`?"),
            Some(_) if known.len() <= 12 => format!("; there are: {}", Vec::from_iter(known).join(", ")),
            _ => String::new(),
        };
        Self::Unknown { what: what.to_owned(), name: name.to_owned(), hint }
    }
}

/// Names come from traces, and must not drive the terminal.
fn inert(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
