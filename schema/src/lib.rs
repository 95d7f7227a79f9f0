//! The tracefab schema and the wire layout derived from it.

mod check;
pub mod control;
mod error;
mod family;
mod generated;
pub mod instruments;
pub mod keys;
pub mod layout;
pub mod limits;
pub mod link;
pub mod model;
mod parse;
mod reserved;

pub use error::{Diagnostic, Error};
pub use generated::is_generated;
pub use layout::Layout;
pub use model::Schema;
pub use parse::design::survey::{Survey, survey};
pub use parse::{load, load_armed, load_design, parse};
pub use reserved::{is_reserved_word, is_tsdl_keyword};
pub use tracefab_design as design;

/// A commented schema to start from.
pub const STARTER: &str = include_str!("starter.toml");
