//! Follows the epoch through every row that leaves the queue, read or evicted, and gives rows their whole time again.
//!
//! The time is right a cycle after the row, and one more for each segment of the epoch, which is sooner than a serial
//! packer needs it. The epoch has no reset: time rows come first.

use super::Format;
use crate::path::lane::Lane;
use crate::rtl::{Clock, Sig, concat, ports};

const ABOUT: &str = "Keeps the upper bits of the time, which rows do not carry. To the packer, a time row is one without \
                     events, before which no packet may end.";
/// Bits that a carry passes in a cycle.
const SEGMENT_BITS: u32 = 12;

ports! {
    pub struct Inputs {
        /// A row leaves the queue.
        pub leaves: Sig,
        /// The kind of the row that left last.
        pub kind: Sig,
        /// The rest of it.
        pub word: Sig,
    }

    #[derive(Copy)]
    pub struct Outputs {
        pub control: Sig,
        /// The probes, then the time.
        pub data: Sig,
        /// The row is a time row.
        pub is_time: Sig,
        /// The same a cycle later, and low after reset.
        pub was_time: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, format: &Format, control_bits: u32, inputs: Inputs) -> Outputs {
    lane.module("time_reader", clock, ABOUT, inputs, |b, Inputs { leaves, kind, word }| {
        let (arrives, is_time) = (b.flag("arrives", leaves).note("A row has just left the queue"), kind.msb());
        let mut carry = b.flag("carries", arrives & !is_time & kind.bit(0)).note("The next epoch has begun");
        let mut segments = Vec::new();
        for (slice, is_upper) in format.slices.iter().zip([false, true]) {
            let name = if is_upper { "upper" } else { "lower" };
            let loads = b.wire(&format!("loads_{name}"), arrives & is_time & kind.bit(0).is(is_upper.into()));
            for (part, index) in word.resize(slice.len() as u32).chunks(SEGMENT_BITS).into_iter().zip(0..) {
                let segment = b.reg(&format!("epoch_{name}_{index}"), part.width());
                segments.push(segment.when(loads, part).otherwise(segment + carry.resize(part.width())));
                carry = b.flag(&format!("epoch_{name}_{index}_carry"), carry & segment.all() & !loads);
            }
        }
        Outputs {
            control: word.bits(0..control_bits).masked(!is_time),
            data: concat([word.above(control_bits), concat(segments)]),
            is_time,
            was_time: b.hold_flag("was_time", arrives, is_time),
        }
    })
}
