//! What can go wrong in an export or a question.

pub use tracefab_language::QueryError;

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
