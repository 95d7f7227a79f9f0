//! Makes rows lean, and puts time rows before those that need them.
//!
//! A row takes [`Format::latency`] cycles. After reset, and after a window, the next row gets the whole epoch.

use super::Format;
use crate::path::lane::Lane;
use crate::path::queue::Rows;
use crate::rtl::{Clock, Sig, any, concat, low, ports};

const ABOUT: &str =
    "Gives each row the low bits of its time. After a pause, the other bits go first in rows of their own.";

ports! {
    pub struct Inputs {
        /// Without their time.
        pub rows: Rows,
        /// Their data a cycle later, if that is at hand.
        pub later: Option<Sig>,
        pub time: Sig,
        pub form: Sig,
        /// Rows are not being queued, so the reading end does not hear of the time in them.
        pub stopped: Sig,
    }

    pub struct Outputs {
        /// The control word is a row's kind.
        pub out: Rows,
        /// One is pushed that is no time row.
        pub has_row: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, format: &Format, inputs: Inputs) -> Outputs {
    lane.module("time_writer", clock, ABOUT, inputs, |b, Inputs { rows, later, time, form, stopped }| {
        let is_emptying = b.state("is_emptying", 1, 0).note("Rows from before the stop are still here");
        let is_halted = b.wire("is_halted", stopped | is_emptying);
        let push = b.wire("push", rows.push & !is_halted);
        let low_bits = time.bits(0..format.low_bits);
        let ends_at_once = (!lane.start.time).trailing_zeros() >= format.low_bits;
        let epoch_ends = b.state("epoch_ends", 1, ends_at_once.into()).note("The low bits are all ones");
        epoch_ends.otherwise(low_bits.is((1 << format.low_bits) - 2));
        let is_next = b.state("is_next", 1, 0).note("An epoch has begun since the last row");
        let is_later = b.state("is_later", 1, 1).note("More than one has");
        is_next.otherwise(epoch_ends | (is_next & !push));
        is_later.otherwise(is_halted | (!push & (is_later | (is_next & epoch_ends))));

        let sends_lower = b.wire("sends_lower", push & is_later);
        let lower = time.bits(format.slices[0].clone());
        let (control, low_time) = (b.flop("control_d1", rows.control), b.flop("time_d1", low_bits));
        let mut word = concat([control, later.unwrap_or_else(|| b.flop("data_d1", rows.data)), low_time]);
        let mut carries = b.flop("carries_d1", is_next & !is_later);
        carries.note("The row is in the epoch after the last one's");
        let mut pushes = vec![push, b.flag("push_d1", push)];

        // The upper slice joins the rows a stage before the lower, and so follows it.
        let mut sends_upper = low();
        if let Some(upper) = format.slices.get(1) {
            let wraps = b.wire("lower_wraps", b.flag("lower_msb_before", lower.msb()) & !lower.msb());
            let is_unsent = b.state("is_unsent", 1, 1).note("The upper slice has changed since it was last sent");
            sends_upper = b.flag("sends_upper", sends_lower & (is_unsent | wraps));
            is_unsent.otherwise(is_halted | (!sends_lower & (is_unsent | wraps)));
            word =
                b.flop("row_d2", row_or(pushes[1], word, time.bits(upper.clone()))).note("The row, or the upper slice");
            carries = b.flop("carries_d2", carries | !pushes[1]).note("Bit 0 of its kind");
            pushes.push(b.flag("push_d2", pushes[1]));
        }
        let has_row = pushes[pushes.len() - 1];
        is_emptying.otherwise(is_halted & any(pushes));

        let has_word = b.wire("has_word", has_row | sends_upper);
        let data = row_or(has_word, word, concat([lower, form.resize(format.form_bits)]));
        let control = concat([carries & has_word, !has_row]);
        Outputs {
            out: Rows { push: sends_lower | (has_word & !is_emptying), control, data },
            has_row: has_row & !is_emptying,
        }
    })
}

/// `row`, or without one, `slice` in the place of its low bits.
fn row_or(has_row: Sig, row: Sig, slice: Sig) -> Sig {
    concat([has_row.mux(row.bits(0..slice.width()), slice), row.above(slice.width())])
}
