//! A small register-transfer layer: blocks of registers, wires and memories, checked and printed as Verilog-2005.
//!
//! A [`Design`] is a top module and one level of [`Block`]s. A signal used outside its block becomes a port by
//! itself; logic that reaches no output is left out, and constants are folded, so an unused feature leaves no trace.
//! Mismatched widths, missing or double drivers, combinational loops and unmarked clock crossings are faults in the
//! description, not in a user's input, so they panic.

mod block;
mod check;
mod design;
mod expression;
mod names;
mod netlist;
mod print;
mod signal;
#[cfg(test)]
mod tests;
mod text;

pub use block::{Block, Clock, Memory};
pub use design::{Crossing, Design, Direction, Port, RegisterPath, Verilog};
pub use signal::{Sig, all, any, concat, constant, high, low, one_hot_mux, ones, select, wrapped, xor_all, zeros};
