//! The user's design, as far as a schema needs it.
//!
//! [`Sources`] lists its files, and [`elaborate`] has the slang compiler turn them into a [`Design`]. A schema's
//! [`Formula`]s name its signals by path, and become [`Expression`]s once those are found. [`Wiring`] is the result:
//! an expression for each input of the core.

mod bus;
mod design;
mod expression;
mod formula;
mod front_end;
mod header;
mod pins;
mod problem;
mod reference;
mod shape;
mod sources;
mod wiring;

pub use bus::BusSignals;
pub use design::{BlackBox, BlackBoxPort, Design, Dialect, Signal};
pub use expression::Expression;
pub use formula::{Formula, is_identifier};
pub use front_end::{FrontEndError, elaborate};
pub use header::{Header, Parameter, TopPort};
pub use pins::{SerialPins, is_clock_name, is_receive_pin, reset_level};
pub use problem::Problem;
pub use reference::{Net, Reference};
pub use shape::{Member, Shape};
pub use sources::{Sources, relative_path};
pub use wiring::Wiring;
