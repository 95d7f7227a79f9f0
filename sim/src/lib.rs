//! Runs a tracefab core in Verilator.
//!
//! [`simulate`] writes the trace of a stimulus, and [`serve`] offers the core to a real host. They are built from parts
//! that tests can use too.
//! [`verilator`] compiles and loads any Verilog module. A [`Bench`] gives a core its clocks, resets and
//! [`stimulus`] or a [`design`]'s signals, and a [`host`] takes the far end of its link. [`mod@reference`] says which bytes it should send.

mod bench;
pub mod design;
mod error;
pub mod host;
mod probes;
pub mod reference;
pub mod serve;
mod setup;
mod simulate;
pub mod stimulus;
pub mod verilator;
mod watcher;

pub use bench::{Bench, Reset};
pub use error::Error;
pub use probes::{Port, Probes};
pub use setup::{Options, Traffic, longest_silence};
pub use simulate::{Summary, simulate};
pub use watcher::{Fired, replay};
