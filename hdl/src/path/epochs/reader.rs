//! Follows the epoch through every row that leaves the queue, read or evicted, and gives rows their whole time again.
//!
//! The time is right a cycle after the row, and one more for each segment of the epoch, which is sooner than a serial
//! packer needs it. The epoch has no reset: time rows come first.

use tracefab_schema::model::Firing;

use super::Format;
use crate::parts::counter::sum_unless;
use crate::path::job::Control;
use crate::path::lane::Lane;
use crate::path::pieces::Piece;
use crate::path::probes::Unpacker;
use crate::rtl::{Clock, Sig, concat, high, low, ports};

const ABOUT: &str = "Keeps the upper bits of the time, which rows do not carry. To the packer, a time row is one without \
                     events, before which no packet may end.";
/// Bits that a carry passes in what the block RAM leaves of a cycle.
const SEGMENT_BITS: u32 = 8;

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
        /// As a row that is not lean has it, but without a tick.
        pub control: Sig,
        /// A cycle later: the row has no events, and is no time row.
        pub is_bare: Sig,
        /// The probes, then the time.
        pub data: Sig,
        /// The row is a time row.
        pub is_time: Sig,
        /// The same a cycle later, and low after reset.
        pub was_time: Sig,
    }
}

/// The control word that comes out is made up like `whole`.
pub fn build(lane: &Lane, clock: Clock, format: &Format, whole: &Control, inputs: Inputs) -> Outputs {
    lane.module("time_reader", clock, ABOUT, inputs, |b, Inputs { leaves, kind, word }| {
        let (arrives, is_time) = (b.flag("arrives", leaves).note("A row has just left the queue"), kind.msb());
        let mut carry = b.flag("carries", arrives & !is_time & kind.bit(0)).note("The next epoch has begun");
        let mut segments = Vec::new();
        for (slice, is_upper) in format.slices.iter().zip([false, true]) {
            let name = if is_upper { "upper" } else { "lower" };
            for (part, index) in word.resize(slice.len() as u32).chunks(SEGMENT_BITS).into_iter().zip(0..) {
                let name = format!("epoch_{name}_{index}");
                let segment = b.reg(&name, part.width());
                let (next, _) = sum_unless(b, &name, segment, carry, is_time, part);
                let is_meant = kind.bit(0).is(is_upper.into());
                // One enable for a whole slice would be routed as a clock is, which takes too long.
                segments.push(
                    segment.when(if format.slices.len() > 1 { is_time.mux(is_meant, carry) } else { high() }, next),
                );
                carry = b.reg(&format!("{name}_carry"), 1).when(is_time, low()).otherwise(carry & segment.all());
            }
        }
        let was_time = b.hold_flag("was_time", arrives, is_time);
        let (kept, mut fields) = (format.kept(whole), Unpacker::new(word));
        let mut control = kept.map(|_, like| fields.next(like));
        if format.form_bits > 0 {
            let form = b.reg("form", format.form_bits).note("From the time rows before this row, if it has any");
            let sent = word.above(format.slices[0].len() as u32).resize(form.width());
            let kept = form.masked(is_time | was_time | !arrives);
            control.form = form.otherwise((is_time & !kind.bit(0)).and_or_mux(sent, kept));
        }
        let is_event =
            |piece: &Piece| !matches!(lane.layout.event(lane.record_of(piece)).firing, Firing::Report { .. });
        Outputs {
            control: control.word_like(whole).masked(!is_time),
            is_bare: b.flop("is_bare", !is_time & !control.has(lane, is_event)),
            data: concat([word.above(kept.word().width()), concat(segments)]),
            is_time,
            was_time,
        }
    })
}
