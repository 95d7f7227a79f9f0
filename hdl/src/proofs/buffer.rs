//! The packet buffer sends each completed packet once, in order, at its length and as it was written.

use tracefab_schema::layout::{PacketRole, Sizing};

use super::packer::{expose_closer, open_packer};
use super::prover::{Proof, tie};
use super::streams::expose;
use super::{layout, main_clock, packet_field};
use crate::Start;
use crate::path::{Lane, buffer, closer};
use crate::rtl::{Design, low};

const ADDRESS_BITS: u32 = 2;

/// A serial lane's buffer holds bytes, of which the first is the packet's `content_size`. A wide lane's holds bits.
fn proof(is_serial: bool, slots: u32, event: &str) -> Proof {
    let (design, mut layout, start) =
        (Design::new("dut", ""), layout(&format!("[events.e]\n{event}")), Start::default());
    let (word_bits, chunk_bits) = if is_serial { (8, 1) } else { (1, 16) };
    let slot_bits = word_bits << ADDRESS_BITS;
    layout.sizing = Sizing { chunk_bits, link_bits: word_bits, slots, slot_bits, ..layout.sizing };
    layout.packet.word_bits = word_bits;
    packet_field(&mut layout, PacketRole::ContentSize).offset_bits = 0;

    let (lane, clock) = (Lane::new(&design, &layout, &start, 0), main_clock(&design));
    let (packer, input) = (open_packer(&design, clock), |name, width| design.input(name, width, clock, ""));
    let last_word = input("last_word", ADDRESS_BITS);
    let port = buffer::Port {
        write: input("write", 1),
        address: input("write_address", ADDRESS_BITS + buffer::slot_bits(&lane)),
        data: input("write_data", word_bits),
        commit: packer.commit,
    };
    let inputs = buffer::Inputs {
        port,
        last_word: (!is_serial).then_some(last_word),
        withholds: low(),
        discards: low(),
        link_reset: low(),
    };
    let buffer = buffer::build(&lane, clock, inputs);
    expose_closer(
        &design,
        &closer::build(&lane, clock, closer::Inputs { has_free_slot: buffer.has_free_slot, ..packer }),
    );
    design.output("open_slot", buffer.open_slot, "");
    expose(&design, clock, buffer.packets);
    let parameters = vec![("IS_SERIAL", is_serial.into()), ("SLOTS", slots), ("ADDRESS_BITS", ADDRESS_BITS)];
    Proof { design: design.finish().text, properties: include_str!("buffer.sv"), parameters }
}

#[test]
fn wide_buffer() {
    [2, 3].into_iter().for_each(|slots| proof(false, slots, "").holds());
    proof(false, 2, "").catches(tie("closer", "can_close", "1'b1"), "in_order");
    proof(false, 3, "").catches(tie("buffer", "oldest_slot", "open_slot"), "packets_stay_whole");
}

#[test]
fn serial_buffer() {
    // A lane of this size has no register behind its RAM.
    proof(true, 2, "fields.value = 'u40'").holds();
    let buffer = proof(true, 2, "");
    buffer.holds();
    buffer.catches(tie("closer", "can_close", "1'b1"), "in_order");
    buffer.catches(tie("buffer", "has_size_0", "1'b1"), "packets_stay_whole");
}
