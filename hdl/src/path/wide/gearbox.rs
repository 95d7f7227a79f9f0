//! Joins chunks of any length into whole buffer words.
//!
//! A word is stored when something lands beyond it: two cycles after those bits have passed the rotator, which has a
//! stage for every two bits of a position in the word. Reset starts an empty packet.

use crate::parts::counter::count_around;
use crate::parts::tree::Stages;
use crate::path::frame::in_memory_order;
use crate::path::lane::Lane;
use crate::path::packer;
use crate::rtl::{Block, Sig, concat, constant, high, low, ones, ports, zeros};

const ABOUT: &str = "Rotates each chunk to its place in the open packet. A word is stored only when something lands \
                     beyond it, so a cycle never stores two, even as a packet closes. Reset starts an empty packet.";

ports! {
    /// One cycle's work. The chunk's bits follow some cycles later.
    #[derive(Copy)]
    pub struct Chunk {
        pub valid: Sig,
        /// The open packet closes first.
        pub close: Sig,
        /// Empty units at the bottom of the chunk.
        pub skipped: Sig,
        pub units_less_one: Sig,
        /// Bits at the end of the job that are not content.
        pub padding: Sig,
    }

    #[derive(Copy)]
    pub struct Words {
        /// The open packet has no room for another job.
        pub full: Sig,
        /// Stores a word of events.
        pub write: Sig,
        /// The slot, and the word in it.
        pub address: Sig,
        pub data: Sig,
        /// A packet has closed; its last word is written no later than in this cycle.
        pub sealed: Sig,
        /// Of the packet that closed last.
        pub content_size: Sig,
        pub packet_size: Sig,
        /// The address of that packet's last word.
        pub last_word: Sig,
    }

    struct Inputs {
        chunk: Chunk,
        /// `chunk_close`, a cycle early.
        will_close: Sig,
        /// The bits of an earlier chunk.
        bits: Sig,
    }
}

/// `bits` belongs to the chunk of `bit_stages` cycles ago. `will_close` is `chunk.close` a cycle early.
pub fn build(inputs: &packer::Inputs, chunk: &Chunk, will_close: Sig, bits: Sig, bit_stages: u32) -> Words {
    let (lane, chunks) = (inputs.lane, Inputs { chunk: *chunk, will_close, bits });
    lane.module("gearbox", inputs.clock, ABOUT, chunks, |b, it| body(lane, bit_stages, inputs.slot.width(), b, it))
}

fn body(lane: &Lane, bit_stages: u32, slot_bits: u32, b: Block, Inputs { chunk, will_close, bits }: Inputs) -> Words {
    let layout = lane.layout;
    let (flow, sizing, unit) = (Stages::flowing(b), &layout.sizing, lane.unit_bits);
    let word_units = sizing.chunk_bits / unit;
    let (offset_bits, position_bits) = (word_units.ilog2(), (sizing.slot_bits / unit).ilog2());
    let fields_end = u64::from(layout.packet.events_offset_bits() / unit - 1);
    let before_events = constant(fields_end, position_bits).named("LAST_FIELD_POSITION");

    let (valid, close) = (b.flag("valid", chunk.valid), b.flag("close", chunk.close));
    let units = b.flop("chunk_units", chunk.units_less_one.resize(offset_bits + 1).plus(1).masked(chunk.valid));
    let lead = b.flop("lead", constant(1, offset_bits) - chunk.skipped).note("One, less the chunk's empty units");
    let last = b.state_from("last", before_events).note("Position of the open packet's last unit");
    let base = b.wire("base", close.mux(before_events, last));
    last.otherwise(base + units.resize(position_bits));
    let limit = u64::from((sizing.slot_bits - sizing.reserve_bits) / unit);
    let full = b.flag("full", last.at_least(limit) & !(will_close | chunk.close | close));

    let padding = if layout.byte_aligned {
        let held =
            b.state("alignment", chunk.padding.width(), 0).note("Bits after the last event that are not content");
        held.when(valid, b.flop("padding", chunk.padding)).when(close, zeros(held.width()))
    } else {
        zeros(0)
    };
    let size_bits = sizing.slot_bits.ilog2() + 1;
    let last_bit = concat([ones(unit.ilog2()) & !padding.resize(unit.ilog2()), last]);
    let content_size = b.hold("content_size", close, last_bit.resize(size_bits).plus(1));
    let last_word = b.hold("last_word", close, last.above(offset_bits));
    let before_last_word = concat([zeros(sizing.chunk_bits.ilog2()), last_word]).resize(size_bits);
    let packet_size =
        b.flop("packet_size", before_last_word.plus((sizing.chunk_bits + layout.packet.trailer_bits).into()));

    let filled = base.bits(0..offset_bits);
    let reach = b.wire("reach", filled.resize(offset_bits + 1) + units);
    let turn = flow.delay("turn", filled + lead, bit_stages - 1);
    let (rotated, rotate_stages) = flow.rotate("rotated", bits, turn, unit);
    let stages = bit_stages - 1 + rotate_stages;
    let filled = flow.delay("filled", filled, stages - 1);
    // A shifted constant is plain gates, where a comparison for each unit would be a carry chain each.
    let free = concat([zeros(1), ones(word_units - 1)]).shifted_up(filled);
    let free = b.flop("free", free).note("The units of the current word that are still empty");
    let free = concat(free.each_bit().map(|free| free.repeat(unit)));
    let free = if unit > 1 { b.wire("free_bits", free) } else { free };
    let (valid, close) = (flow.delay_flag("valid", valid, stages), flow.delay_flag("close", close, stages));
    let spills = flow.delay_flag("spills", reach.msb(), stages);

    let word = b.reg("word", sizing.chunk_bits).note("The word being filled");
    let merged = b.wire("merged", word | (rotated & free));
    word.when(valid, spills.mux(rotated & !free, merged));
    let holding = b.state("holding", 1, 0).note("`word` has content");
    holding.when(valid, high()).when(close, low());
    let first_word = constant((fields_end + 1) >> offset_bits, position_bits - offset_bits).named("FIRST_EVENT_WORD");
    let address = b.state_from("word_address", first_word);
    address.when(close, first_word).when(holding & spills, address.plus(1));
    let slot = b.state("slot", slot_bits, 0).note("The open packet's place in the buffer");
    count_around(slot, sizing.slots, close);

    Words {
        full,
        write: b.flag("write", holding & (spills | close)),
        address: b.flop("address", concat([address, slot])),
        data: in_memory_order(lane, b.flop("full_word", merged)),
        sealed: b.flag("sealed", close),
        content_size,
        packet_size,
        last_word,
    }
}
