//! A packet's fields, a byte in each cycle. Times and counters rotate through shift registers, which is far smaller
//! than selecting their bytes.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::packer::{Inputs, stored_bytes};
use crate::rtl::{Sig, concat, constant, high, zeros};

/// Cycles from an address to the write of the byte that was chosen for it.
pub const LEAD_BYTES: u32 = 2;

pub struct Sizes {
    pub content: Sig,
    pub packet: Sig,
}

pub struct Fields {
    /// High from the cycle after `start` until the last byte is stored.
    pub writing: Sig,
    /// `writing`, but not in its last cycle.
    pub continues: Sig,
    /// The byte to store in the next cycle.
    pub byte: Sig,
    /// The cycle in which the last byte is stored.
    pub done: Sig,
}

/// `address` is `-LEAD_BYTES` in the cycle after `start`, and counts up from there.
pub fn build(inputs: &Inputs, time: Sig, sizes: &Sizes, close: Sig, start: Sig, address: Sig) -> Fields {
    let (lane, packet) = (inputs.lane, &inputs.lane.layout.packet);
    let about = "Produces a closed packet's header and context. A packet begins when the one before it ended, so one \
                 register sends both times. Reset clears the sequence number and the discard count.";
    let b = lane.block("fields", inputs.clock, about);
    let offset = |role| packet.field(&role).offset_bits / 8;
    let length = packet.events_offset_bits() / 8;
    let index_bits = bits_for(u64::from(length + LEAD_BYTES));
    let index = address.bits(0..index_bits);
    let writing = b.state("writing", 1, 0);
    // High in the cycle in which `byte` is the one before byte `at`.
    let before = |at: u32| writing & index.is(u64::from(at.wrapping_sub(LEAD_BYTES) % (1 << index_bits)));
    let phase = |name: &str, from: u32, to: u32| {
        let phase = b.state(name, 1, 0);
        phase.otherwise(phase.mux(!before(to), before(from)))
    };
    let done = b.flag("done", before(length));
    writing.otherwise(start | (writing & !done));

    let counters_end = offset(PacketRole::Discarded) + packet.field(&PacketRole::Discarded).bits / 8;
    let in_times = phase("in_times", offset(PacketRole::Begin), offset(PacketRole::Sequence));
    let in_counters = phase("in_counters", offset(PacketRole::Sequence), counters_end);
    let begin_ends = b.flop("begin_ends", before(offset(PacketRole::End) - 1));
    let boundary = b.state("boundary_time", time.width(), lane.start.first_begin());
    boundary.when(in_times, begin_ends.mux(time, concat([boundary.above(8), boundary.bits(0..8)])));

    let sequence = b.state("sequence", packet.field(&PacketRole::Sequence).bits, lane.start.sequence);
    let discarded = b.state("discarded", inputs.discarded.width(), lane.start.discarded);
    let carry = b.reg("carry", 1).note("Adds one to the sequence number as it rotates");
    let sum = b.wire("sum", sequence.bits(0..8).resize(9) + carry.resize(9));
    carry.otherwise(in_counters.mux(sum.msb(), high()));
    sequence.when(in_counters, concat([sequence.above(8), discarded.bits(0..8)]));
    let ends_loss = b.flag("ends_loss", start & inputs.closer.closed_loss);
    discarded.when(ends_loss, inputs.discarded).when(in_counters, concat([discarded.above(8), sum.bits(0..8)]));
    inputs.note_crossing(discarded);

    let mut plain = Vec::new();
    for field in packet.fields() {
        let value = match field.role {
            PacketRole::ContentSize => Some(sizes.content),
            PacketRole::PacketSize => Some(sizes.packet),
            _ => inputs.plain_field(b, field, close),
        };
        plain.extend(stored_bytes(field, value.unwrap_or(zeros(0))).into_iter().map(|byte| value.and(Some(byte))));
    }
    plain.truncate(plain.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    plain.resize(plain.len().next_power_of_two(), None);
    plain.rotate_left(LEAD_BYTES as usize);
    let plain = b.flop("plain", select_some(index, &plain).unwrap_or(constant(0, 8)));

    let byte = b.wire("next_byte", in_times.mux(boundary.bits(0..8), in_counters.mux(sequence.bits(0..8), plain)));
    Fields { writing, continues: writing & !done, byte, done }
}

/// `options[index]` for a power of two of options, or any of them where that is `None`.
fn select_some(index: Sig, options: &[Option<Sig>]) -> Option<Sig> {
    if let [only] = options {
        return *only;
    }
    let (below, above) = options.split_at(options.len() / 2);
    match (select_some(index, below), select_some(index, above)) {
        (Some(below_byte), Some(above_byte)) => Some(index.bit(below.len().ilog2()).mux(above_byte, below_byte)),
        (below, above) => below.or(above),
    }
}
