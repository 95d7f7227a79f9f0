//! Runs a tracefab core in Verilator.
//!
//! [`verilator`] compiles and loads any Verilog module. A [`Bench`] gives a core its clocks, resets and
//! [`stimulus`], and a [`host`] takes the far end of its link. [`mod@reference`] says which bytes it should send.

mod bench;
pub mod host;
mod probes;
pub mod reference;
mod setup;
mod sink;
pub mod stimulus;
pub mod verilator;
mod watcher;

pub use bench::{Bench, Reset};
pub use probes::{Port, Probes};
pub use setup::{flush_cycles, longest_silence};
pub use sink::sink_module;
pub use watcher::{Fired, replay};
