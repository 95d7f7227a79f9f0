//! Makes rows lean, and puts time rows before those that need them.
//!
//! A row takes [`Format::latency`] cycles. After reset, and after a window, the next row gets the whole epoch.

use super::Format;
use crate::parts::counter::counter;
use crate::path::lane::Lane;
use crate::path::queue::Rows;
use crate::rtl::{Clock, Sig, any, concat, high, low, ports, wrapped};

const ABOUT: &str =
    "Gives each row the low bits of its time. After a pause, the other bits go first in rows of their own.";

ports! {
    pub struct Inputs {
        /// Without their time.
        pub rows: Rows,
        pub time: Sig,
        /// Rows are not being queued, so the reading end does not hear of the time in them.
        pub stopped: Sig,
    }

    pub struct Outputs {
        /// The control word is a row's kind.
        pub out: Rows,
    }
}

pub fn build(lane: &Lane, clock: Clock, format: &Format, inputs: Inputs) -> Rows {
    let outputs = lane.module("time_writer", clock, ABOUT, inputs, |b, Inputs { rows, time, stopped }| {
        let is_emptying = b.state("is_emptying", 1, 0).note("Rows from before the stop are still here");
        let is_halted = b.wire("is_halted", stopped | is_emptying);
        let push = b.wire("push", rows.push & !is_halted);
        let epoch_bit = time.bit(format.low_bits);
        let begins = b.wire("epoch_begins", epoch_bit ^ b.flop("epoch_bit_before", epoch_bit));
        let was_next = b.state("was_next", 1, 0).note("An epoch has begun since the last row");
        let was_later = b.state("was_later", 1, 1).note("More than one has");
        let is_later = b.wire("is_later", was_later | (was_next & begins));
        was_next.otherwise(!push & (was_next | begins));
        was_later.otherwise(is_halted | (!push & is_later));

        let sends_lower = b.wire("sends_lower", push & is_later);
        let lower = time.bits(format.slices[0].clone());
        let upper = format.slices.get(1).map(|slice| {
            // It counts a cycle behind the lower slice, since it is sent a cycle after it.
            let wraps = b.wire("lower_wraps", b.flag("lower_msb_before", lower.msb()) & !lower.msb());
            let start = wrapped(lane.start.time >> slice.start, slice.len() as u32);
            let value = counter(b, "upper", b.clock.reset.expect("the data path has a reset"), start, wraps).value;
            let is_unsent = b.state("is_unsent", 1, 1).note("The upper slice has changed since it was last sent");
            let sends = b.flag("sends_upper", sends_lower & (is_unsent | wraps));
            is_unsent.otherwise(is_halted | (!sends_lower & (is_unsent | wraps)));
            (sends, value)
        });

        let mut word = concat([rows.control, rows.data, time.bits(0..format.low_bits)]);
        let (mut pushes, mut carries) = (vec![push], (was_next | begins) & !is_later);
        for stage in 1..=format.latency() {
            pushes.push(b.flag(&format!("push_d{stage}"), pushes[pushes.len() - 1]));
            carries =
                b.flop(&format!("carries_d{stage}"), carries).note("The row is in the epoch after the last one's");
            word = b.flop(&format!("row_d{stage}"), word).note("Its control word, its probes and its low bits");
        }
        let has_row = pushes[pushes.len() - 1];
        is_emptying.otherwise(is_halted & any(pushes));

        let (sends_upper, upper) = upper.unwrap_or((low(), lower));
        let slice_bits = lower.width().max(upper.width());
        let slice = sends_upper.mux(upper.resize(slice_bits), lower.resize(slice_bits));
        let data = concat([has_row.mux(word.bits(0..slice_bits), slice), word.above(slice_bits)]);
        let control = has_row.mux(concat([carries, low()]), concat([sends_upper, high()]));
        Outputs { out: Rows { push: sends_lower | ((has_row | sends_upper) & !is_emptying), control, data } }
    });
    outputs.out
}
