//! A small register-transfer layer: modules of registers, wires and memories, checked and printed as Verilog-2005.
//!
//! A [`Design`] is a top module. Each module below it declares its inputs and outputs as [`ports!`] structs, and
//! describes its logic on a [`Block`]. Logic that reaches no output is left out, and constants are folded, so an unused
//! feature leaves no trace. Mismatched widths, missing or double drivers, reads that bypass a port, combinational loops
//! and unmarked clock crossings are faults in the description, not in a user's input, so they panic.
//!
//! ```
//! use tracefab_hdl::rtl::{Design, Sig, constant, ports};
//!
//! ports! {
//!     struct Inputs {
//!         /// High for a cycle, to begin
//!         start: Sig,
//!     }
//!     struct Outputs {
//!         busy: Sig,
//!     }
//! }
//!
//! #[derive(Clone, Copy, Debug, PartialEq)]
//! enum State {
//!     Idle,
//!     Counting,
//! }
//!
//! let design = Design::new("demo", "A timer.");
//! let clock = design.clock("clk", "Clock");
//! let clock = clock.with_reset(design.input("rst", 1, clock, "Reset"));
//! let inputs = Inputs { start: design.input("start", 1, clock, "Starts it") };
//! let timer = design.module("timer", clock, "Counts to its limit. Reset stops it.", inputs, |b, Inputs { start }| {
//!     let state = b.machine("state", &[State::Idle, State::Counting]);
//!     let cycles = b.reg("cycles", 8).note("Since the start");
//!     cycles.when(state.is(State::Idle), constant(0, 8)).otherwise(cycles.plus(1));
//!     state.go(State::Idle, start, State::Counting);
//!     state.go(State::Counting, cycles.equals(constant(99, 8).named("LIMIT")), State::Idle);
//!     Outputs { busy: state.is(State::Counting) }
//! });
//! design.output("busy", timer.busy, "It is counting");
//! assert!(design.finish().text.contains("COUNTING: if (cycles == LIMIT) state <= IDLE;"));
//! ```

mod block;
mod check;
mod design;
mod estimate;
mod fabric;
mod hoist;
mod instance;
mod interface;
mod machine;
mod memory;
mod netlist;
mod print;
mod report;
mod signal;
#[cfg(test)]
mod tests;

pub use block::Block;
pub use design::Design;
pub use instance::Instance;
pub use interface::{Boundary, Ports};
pub use machine::{Machine, snake_case};
pub use memory::Memory;
pub use netlist::{Clock, Sig};
pub use report::{Crossing, Direction, Port, RegisterPath, Resources, Verilog};
pub use signal::{all, any, concat, constant, high, low, one_hot_mux, ones, select, wrapped, xor_all, zeros};

pub use crate::ports;
