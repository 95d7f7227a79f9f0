//! The numbers, times and conditions that tracefab's options and schemas are written in.
//!
//! A condition goes through three forms, so that the host and the core cannot disagree on what it means:
//!
//! 1. [`Condition`] is its syntax, and knows no trace or core.
//! 2. [`Bound`] has its names looked up in a [`Vocabulary`], and is a [`Formula`] for each step.
//! 3. [`Stage`]s are those steps with their times in cycles. [`Progress`] follows them on the host, and the sequencer
//!    of a core holds them.
//!
//! ```
//! use tracefab_language::{Condition, Time};
//!
//! let hang: Condition = "req then not rsp within 1us".parse()?;
//! assert_eq!("1us".parse::<Time>()?.cycles_at(100_000_000), 100);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bind;
mod error;
mod formula;
mod integer;
mod numeral;
mod parse;
mod possible;
mod sequence;
mod syntax;
mod time;
mod tokens;
pub mod units;

pub use bind::{Bound, Declared, Hang, Role, Vocabulary, matching};
pub use error::QueryError;
pub use formula::{Atom, Formula, When};
pub use integer::{IntegerTest, IntegerType};
pub use numeral::Numeral;
pub use possible::Tested;
pub use sequence::{Progress, Stage, Wait};
pub use syntax::{Comparison, Condition, Operator};
pub use time::{Time, TimeError};
pub use units::{share, whole_number};
