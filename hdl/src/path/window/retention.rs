//! History in packets: which of them the buffer keeps while the recorder waits, and how many follow the trigger.
//!
//! A surplus packet is dropped within four cycles. Reset clears its flags.

use tracefab_schema::control::AFTER_BITS;
use tracefab_schema::layout::bits_for;

use super::{has_counted, share};
use crate::path::lane::Lane;
use crate::recorder::Phase;
use crate::rtl::{Block, Clock, Sig, concat, low, ports, zeros};

const ABOUT: &str = "While the recorder waits, drops the oldest packets as late as it can. Any packet may become the \
                     window's first, so each begins with a whole row.";
/// Rows that can enter a wide packer's packet between its filling up and a fetch that answers to that.
const ROWS_IN_FLIGHT: u32 = 14;
/// The same for a serial packer: a row, and these bits of the one before.
const SERIAL_BITS_IN_FLIGHT: u32 = 16;

ports! {
    pub struct Inputs {
        pub phase: Phase,
        /// The packer stores a word.
        pub write: Sig,
        /// Where in its packet.
        pub word: Sig,
        /// The open packet closes.
        pub close: Sig,
        /// The closed packet is complete.
        pub commit: Sig,
        /// A row leaves the queue for the packer.
        pub fetched: Sig,
        /// A row that begins a packet has just reached the packer.
        pub boundary: Sig,
        /// Complete packets in the buffer.
        pub stored: Sig,
        pub has_free_slot: Sig,
        /// The buffer frees its oldest packet.
        pub released: Sig,
    }

    pub struct Outputs {
        /// The oldest packet must go.
        pub is_surplus: Sig,
        /// The next row is to begin a packet.
        pub renews: Sig,
        /// The buffer has had its share of the window.
        pub has_packets: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Outputs {
    lane.module("retention", clock, ABOUT, inputs, |b, inputs| {
        let (Inputs { phase, stored, .. }, slots) = (&inputs, lane.layout.sizing.slots);
        let fills = b.flag("fills", inputs.write & inputs.word.at_least(last_safe_word(lane)));
        fills.note("A word has been stored near the end of the open packet");
        let is_filled = b.state("is_filled", 1, 0).note("The open packet is nearly full");
        is_filled.otherwise(!inputs.commit & (is_filled | fills));
        let meets_boundary = b.state("meets_boundary", 1, 0).note("A row in the packer will close it");
        meets_boundary.otherwise(inputs.boundary | (meets_boundary & !inputs.close));

        let slots_after = times(b, phase.after, slots);
        let width = slots_after.width() + 2 - AFTER_BITS;
        let half_slots = concat([low(), *stored]).resize(width) + slots_after.above(AFTER_BITS - 1).resize(width);
        let takes_too_many = b.wire("half_slots", half_slots).at_least(u64::from(2 * slots + 1));
        let is_in_the_way = !inputs.has_free_slot & (is_filled | meets_boundary);
        let is_surplus = b.flag("is_surplus", phase.armed & !inputs.released & (takes_too_many | is_in_the_way));

        // With one event and nothing to report, every packet begins with a whole row anyway.
        let renews = if lane.stream.records.len() > 1 + usize::from(lane.is_main()) {
            let renews = b.state("renews", 1, 0);
            renews.otherwise((phase.armed & fills & !is_filled) | (renews & !inputs.fetched))
        } else {
            low()
        };
        let words = share(slots_after, inputs.word.width());
        Outputs { is_surplus, renews, has_packets: has_counted(b, "words", phase.triggered, words, inputs.write).0 }
    })
}

/// A packet that is asked to end once it reaches this word does so before it is full.
fn last_safe_word(lane: &Lane) -> u64 {
    let (sizing, row) = (&lane.layout.sizing, lane.longest_row_bits());
    let in_flight = if lane.is_serial() { row + SERIAL_BITS_IN_FLIGHT } else { ROWS_IN_FLIGHT * row };
    let bits = sizing.slot_bits - sizing.reserve_bits - in_flight.min(sizing.slot_bits / 4);
    bits.max(lane.layout.packet.events_offset_bits()).div_ceil(lane.layout.packet.word_bits).into()
}

/// `value` times the constant `factor`, as a sum of shifts.
fn times(b: Block, value: Sig, factor: u32) -> Sig {
    let width = value.width() + bits_for(u64::from(factor - 1));
    let shifts =
        (0..u32::BITS).filter(|bit| factor >> bit & 1 == 1).map(|bit| concat([zeros(bit), value]).resize(width));
    let product = shifts.reduce(|sum, term| sum + term).expect("the factor is not zero");
    if factor.is_power_of_two() { product } else { b.flop("slots_after", product).note("In 128ths of a slot") }
}
