//! A packet's fields, a word at a time, written in cycles in which the events leave the buffer alone.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::gearbox::Words;
use crate::parts::counter::accumulator;
use crate::path::packer::{Inputs, stored};
use crate::rtl::{Sig, concat, high, low, select, zeros};

/// The buffer's write port.
pub struct Port {
    pub write: Sig,
    pub address: Sig,
    pub data: Sig,
    pub commit: Sig,
}

/// `time` is the closed packet's end in the cycle with `time_is_ready`, which comes before `words.sealed`.
pub fn build(inputs: &Inputs, words: &Words, time: Sig, time_is_ready: Sig) -> Port {
    let (lane, packet) = (inputs.lane, &inputs.lane.layout.packet);
    let about = "Writes a closed packet's header and context ahead of its events, in cycles in which no event word is \
                 stored. A packet begins when the one before it ended. Reset clears its counters.";
    let b = lane.block("fields", inputs.clock, about);
    let commit = b.forward("commit", 1);
    let end = b.state("end_time", time.width(), lane.start.first_begin()).when(time_is_ready, time);
    let begin = b.hold("begin_time", time_is_ready, end);
    let sequence = accumulator(b, "sequence", packet.field(&PacketRole::Sequence).bits, lane.start.sequence, commit);
    let discarded = b.state("discarded", inputs.discarded.width(), lane.start.discarded);
    inputs.copy_discarded(discarded, words.sealed & inputs.closer.closed_loss);

    let mut bytes = Vec::new();
    for field in packet.fields() {
        let value = inputs.plain_field(b, field, time_is_ready).unwrap_or(match field.role {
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

    let step = b.wire("step", !words.write);
    let (choosing, index) = (b.state("choosing", 1, 0), b.reg("index", bits_for(fields.len() as u64 - 1)));
    let at_last = b.wire("at_last", index.is(fields.len() as u64 - 1));
    choosing.when(words.sealed, high()).when(step & at_last, low());
    index.when(!choosing, zeros(index.width())).when(step, index.plus(1));
    let chosen = b.hold_flag("chosen", step, choosing);
    let chosen_word = b.hold("chosen_word", step, select(index, &fields));
    let chosen_index = b.hold("chosen_index", step, index);
    commit.drive(b.flag("last_written", step & chosen & !choosing));

    let address = concat([chosen_index.resize(words.last_word.width()), inputs.slot]);
    Port {
        write: b.flag("write", words.write | chosen),
        address: b.flop("write_address", step.mux(address, words.address)),
        data: b.flop("write_data", step.mux(chosen_word, words.data)),
        commit,
    }
}
