//! The packet buffer sends each completed packet once, in order, at its length and as it was written.

use tracefab_schema::layout::{PacketRole, Sizing};

use super::packer::{expose_closer, no_requests, open_packer};
use super::prover::{Proof, tie};
use super::streams::expose;
use super::{layout, main_clock, packet_field};
use crate::Start;
use crate::path::Lane;
use crate::path::buffer::{Buffer, History};
use crate::path::closer::{Closer, Requests};
use crate::path::packer::Packer;
use crate::rtl::{Design, low};

const ADDRESS_BITS: u32 = 2;

/// A serial lane's buffer holds bytes, of which the first is the packet's `content_size`. A wide lane's holds bits.
fn buffer(is_serial: bool, slots: u32, event: &str) -> Proof {
    let (design, mut layout, start) =
        (Design::new("dut", ""), layout(&format!("[events.e]\n{event}")), Start::default());
    let (word_bits, chunk_bits) = if is_serial { (8, 1) } else { (1, 16) };
    let slot_bits = word_bits << ADDRESS_BITS;
    layout.sizing = Sizing { chunk_bits, link_bits: word_bits, slots, slot_bits, ..layout.sizing };
    layout.packet.word_bits = word_bits;
    packet_field(&mut layout, PacketRole::ContentSize).offset_bits = 0;

    let (lane, clock) = (Lane::new(&design, &layout, &start, 0), main_clock(&design));
    let (closer, buffer) = (Closer::new(&lane, clock), Buffer::new(&lane, clock));
    let input = |name, width| design.input(name, width, clock, "");
    let last_word = input("last_word", ADDRESS_BITS);
    let packer = Packer {
        write: input("write", 1),
        write_address: input("write_address", ADDRESS_BITS + buffer.open_slot.width()),
        write_data: input("write_data", word_bits),
        last_word: (!is_serial).then_some(last_word),
        ..open_packer(&design, clock)
    };
    closer.connect(&packer, &Requests { has_free_slot: buffer.has_free_slot(&lane), ..no_requests() });
    expose_closer(&design, &closer);
    design.output("open_slot", buffer.open_slot, "");
    expose(
        &design,
        closer.block(),
        buffer.connect(&lane, &packer, &History { armed: low(), after: low(), skipping: low() }, low()),
    );
    let parameters = vec![("IS_SERIAL", is_serial.into()), ("SLOTS", slots), ("ADDRESS_BITS", ADDRESS_BITS)];
    Proof { design: design.finish().text, properties: include_str!("buffer.sv"), parameters }
}

#[test]
fn wide_buffer() {
    [2, 3].into_iter().for_each(|slots| buffer(false, slots, "").holds());
    buffer(false, 2, "").catches(tie("closer", "can_close", "1'b1"), "in_order");
    buffer(false, 3, "").catches(tie("buffer", "oldest_slot", "open_slot"), "packets_stay_whole");
}

#[test]
fn serial_buffer() {
    // A lane of this size has no register behind its RAM.
    buffer(true, 2, "fields.value = 'u40'").holds();
    let buffer = buffer(true, 2, "");
    buffer.holds();
    buffer.catches(tie("closer", "can_close", "1'b1"), "in_order");
    buffer.catches(tie("buffer", "has_size_0", "1'b1"), "packets_stay_whole");
}
