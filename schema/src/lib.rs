//! The tracefab schema and the wire layout derived from it.

pub mod control;
pub mod layout;
pub mod model;

pub use layout::Layout;
pub use model::Schema;
