//! The events of a tracefab core with `compress`, whose format `docs/compression.md` specifies.
//!
//! `format` finds a stream's columns in its metadata, `model` makes the same guesses as the core, `expand` turns
//! tokens into events, and `cursor` adds those to batches. `estimate` runs the model the other way, on plain events.

mod cursor;
mod estimate;
mod expand;
mod format;
mod model;

pub(crate) use cursor::{Cursor, Pause, Wanted};
pub use estimate::{CompressionEstimate, EstimateOptions};
pub(crate) use format::Format;

/// `Box::new($codec::<N>::new($format))`, with room in `N` for the format's columns. A constant number of them keeps
/// the guesses in registers.
macro_rules! sized_for {
    ($codec:ident, $format:expr) => {
        match $format.widths.len() {
            1 => Box::new($codec::<1>::new($format)),
            2 => Box::new($codec::<2>::new($format)),
            3..=4 => Box::new($codec::<4>::new($format)),
            5..=12 => Box::new($codec::<12>::new($format)),
            _ => Box::new($codec::<{ $crate::limits::COMPRESSED_COLUMNS }>::new($format)),
        }
    };
}
use sized_for;
