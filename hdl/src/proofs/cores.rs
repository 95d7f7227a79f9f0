//! Whole cores, as `generate` prints them: the stream link obeys AXI4-Stream, and the real packers keep to the rules
//! that the proofs of the queue and the buffer take for granted.

use tracefab_schema::Layout;

use super::layout;
use super::prover::{Proof, tie};
use crate::generate;

/// Its queue is a large RAM, whose reads the proofs leave to the solver.
fn two_events(link: &str) -> Layout {
    layout(&format!("burst = 128\nbuffer = '1 KiB'\n[link]\n{link}\n[events.a]\n[events.b]"))
}

#[test]
fn wide_core() {
    let layout = two_events("kind = 'stream'");
    let address_bits = (layout.sizing.slot_bits / layout.packet.word_bits).ilog2();
    let parameters = vec![("SLOTS", layout.sizing.slots), ("ADDRESS_BITS", address_bits)];
    let core = Proof { design: generate(&layout).verilog, properties: include_str!("wide_core.sv"), parameters };
    core.holds();
    core.catches(tie("axis", "valid", "out_ready"), "reset_drops_valid");
    core.catches(tie("gearbox", "slot", "2'd1"), "writes_own_slots");
}

#[test]
fn serial_core() {
    let design = generate(&two_events("kind = 'uart'\nbaud = 25000000\ncontrol = false")).verilog;
    let core = Proof { design, properties: include_str!("serial_core.sv"), parameters: vec![] };
    core.holds_for(64);
    core.catches(tie("packer", "write_offset", "index"), "no_collided_bit_is_used");
}
