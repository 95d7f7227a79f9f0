//! Formal proofs of small instances of the core's blocks. `docs/verification.md` says what each shows.
//!
//! The Rust files build the real blocks as the module `dut`. The SystemVerilog files drive its inputs and hold the
//! assertions.

mod buffer;
mod control;
mod cores;
mod counters;
mod models;
mod packer;
mod prover;
mod recorder;
mod rows;
mod streams;

use tracefab_schema::Layout;
use tracefab_schema::layout::{PacketField, PacketRole};

use crate::rtl::{Clock, Design, Sig};

/// The clock `clk` of a new design, with its reset `rst`.
fn main_clock(design: &Design) -> Clock {
    let clock = design.clock("clk", "");
    clock.with_reset(design.input("rst", 1, clock, ""))
}

fn outputs(design: &Design, signals: &[(&str, Sig)]) {
    signals.iter().for_each(|(name, value)| design.output(name, *value, ""));
}

/// The layout of a schema that has `rest` after its name and clock.
fn layout(rest: &str) -> Layout {
    tracefab_schema::parse(&format!("name = 'dut'\nclock = '100 MHz'\n{rest}"), "dut.toml").unwrap()
}

/// For shrinking a layout.
fn packet_field(layout: &mut Layout, role: PacketRole) -> &mut PacketField {
    layout.packet.context.iter_mut().find(|field| field.role == role).unwrap()
}
