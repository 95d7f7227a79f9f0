//! What can go wrong in an export or a question.

use std::collections::BTreeSet;

use crate::text::printable;

/// An export or a question could not be finished.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The trace could not be read.
    #[error(transparent)]
    Read(#[from] tracefab_decoder::Error),
    /// The output could not be written.
    #[error("cannot write the output")]
    Write(#[from] std::io::Error),
    /// The Parquet library refused the table.
    #[error("cannot write Parquet")]
    Parquet(#[source] Box<dyn std::error::Error + Send + Sync>),
}

/// A selection, span or expectation that cannot be applied to the trace.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    /// It is not well formed.
    #[error("{0}")]
    Syntax(String),
    /// It names something that the trace does not declare.
    #[error("there is no {what} named `{name}`{hint}")]
    Unknown {
        /// What was looked for.
        what: String,
        /// By this name.
        name: String,
        /// What the trace has instead.
        hint: String,
    },
    /// It asks something that the field or the trace cannot answer.
    #[error("{0}")]
    Mismatch(String),
}

impl QueryError {
    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let known: BTreeSet<&str> = known.collect();
        let nearest = known.iter().map(|other| (strsim::osa_distance(name, other), other)).min();
        let hint = match nearest {
            Some((distance, other)) if distance <= name.len().div_ceil(3) => format!("; did you mean `{other}`?"),
            Some(_) if known.len() <= 12 => format!("; there are: {}", Vec::from_iter(known).join(", ")),
            _ => String::new(),
        };
        Self::Unknown { what: printable(what), name: printable(name), hint: printable(&hint) }
    }
}
