//! A packet's fields, a word at a time, written in cycles in which the events leave the buffer alone.
//!
//! An event word passes in one cycle. Reset clears the packet counters, and abandons the fields being written.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::gearbox::Words;
use crate::parts::counter::accumulator;
use crate::path::buffer::Port;
use crate::path::lane::Lane;
use crate::path::packer::{self, copy_discarded, plain_field, stored};
use crate::path::probes::Probes;
use crate::rtl::{Block, Sig, concat, constant, high, low, ports, zeros};

const ABOUT: &str = "Writes a closed packet's header and context ahead of its events, in cycles in which no event word \
                     is stored. A packet begins when the one before it ended. Reset clears its counters.";

ports! {
    struct Inputs {
        words: Words,
        row_time: Sig,
        /// A packet ends at `row_time`.
        is_end_time: Sig,
        /// That packet ended a loss.
        closed_loss: Sig,
        /// All events lost by then.
        discarded: Sig,
        context: Probes,
        /// That packet's place in the buffer.
        slot: Sig,
    }
}

/// `row_time` is the closed packet's end in the cycle with `is_end_time`, which comes before `words.sealed`.
pub fn build(inputs: &packer::Inputs, words: &Words, row_time: Sig, is_end_time: Sig) -> Port {
    let packer::Inputs { lane, clock, closer, discarded, context, slot, .. } = *inputs;
    let (closed_loss, discarded, context) = (closer.closed_loss, discarded.value, context.clone());
    let packet = Inputs { words: *words, row_time, is_end_time, closed_loss, discarded, context, slot };
    lane.module("fields", clock, ABOUT, packet, |b, it| body(lane, b, &it))
}

fn body(lane: &Lane, b: Block, inputs: &Inputs) -> Port {
    let (packet, Inputs { words, row_time, is_end_time, .. }) = (&lane.layout.packet, inputs);
    let commit = b.state("commit", 1, 0);
    let end = b.state("end_time", row_time.width(), lane.start.first_begin()).when(*is_end_time, *row_time);
    let begin = b.hold("begin_time", *is_end_time, end);
    let sequence_bits = packet.field(&PacketRole::Sequence).bits;
    let sequence = accumulator(b, "packet_number", sequence_bits, lane.start.sequence, commit);
    let discarded = b.state("events_discarded", inputs.discarded.width(), lane.start.discarded);
    copy_discarded(lane, discarded, words.sealed & inputs.closed_loss, inputs.discarded);

    let mut bytes = Vec::new();
    for field in packet.fields() {
        let value = plain_field(lane, b, &inputs.context, field, *is_end_time).unwrap_or(match field.role {
            PacketRole::PacketSize => words.packet_size,
            PacketRole::ContentSize => words.content_size,
            PacketRole::Begin => begin,
            PacketRole::End => end,
            PacketRole::Sequence => sequence,
            _ => discarded,
        });
        bytes.resize(field.offset_bits as usize / 8, zeros(8));
        bytes.extend(stored(field, value).chunks(8));
    }
    let fields = b.wire("fields", concat(bytes)).chunks(packet.word_bits);

    let step = b.wire("step", !words.write).note("The buffer is free for a word of fields");
    let choosing = b.state("choosing", 1, 0).note("Words of fields are left");
    let index = b.reg("field_word", bits_for(fields.len() as u64 - 1)).note("The next of them");
    let at_last = index.equals(constant(fields.len() as u64 - 1, index.width()).named("LAST_FIELD_WORD"));
    choosing.when(words.sealed, high()).when(step & at_last, low());
    index.when(!choosing, zeros(index.width())).when(step, index.plus(1));
    let chosen = b.hold_flag("has_chosen", step, choosing);
    let numbered = fields.iter().zip(0..).skip(1).map(|(word, at)| (constant(at, index.width()), *word));
    let chosen_word = b.hold("chosen_word", step, b.case("next_word", index, numbered, fields[0]));
    let chosen_index = b.hold("chosen_index", step, index);
    commit.otherwise(step & chosen & !choosing);

    let address = concat([chosen_index.resize(words.last_word.width()), inputs.slot]);
    Port {
        write: b.flag("write", words.write | chosen),
        address: b.flop("address", step.mux(address, words.address)),
        data: b.flop("data", step.mux(chosen_word, words.data)),
        commit,
    }
}
