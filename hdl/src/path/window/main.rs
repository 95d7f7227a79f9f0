//! The main domain's rows on their way into the ring. It ends the window, to the row.
//!
//! A row takes one cycle. Reset leaves the ring ready if it arms the recorder.

use tracefab_schema::layout::History;

use super::{has_counted, share};
use crate::path::lane::Lane;
use crate::path::queue::Rows;
use crate::recorder::Phase;
use crate::rtl::{Clock, Sig, ports};

const ABOUT: &str = "Passes rows to the queue until the window's last. While the recorder waits, a row that meets a \
                     crowded queue evicts the oldest, so that none is refused.";

ports! {
    pub struct Inputs {
        pub rows: Rows,
        pub phase: Phase,
        /// The queue has room, and no loss is being reported.
        pub is_calm: Sig,
        /// The queue has no room for another row after this one.
        pub is_crowded: Sig,
        /// The packet buffer has had its share of the window.
        pub has_packets: Sig,
    }

    pub struct Outputs {
        pub out: Rows,
        /// Admission need not ask whether the queue is full.
        pub is_ready: Sig,
        /// History is still being overwritten.
        pub is_circling: Sig,
        /// The row on its way may evict another.
        pub may_evict: Sig,
        /// The window's last row is on its way.
        pub ends: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, history: History, inputs: Inputs) -> Outputs {
    lane.module("window", clock, ABOUT, inputs, |b, Inputs { rows, phase, is_calm, is_crowded, has_packets }| {
        let is_armed_by_reset = lane.layout.schema.recorder.as_ref().is_some_and(|recorder| recorder.armed).into();
        let is_ready = b.state("is_ready", 1, is_armed_by_reset);
        let stays_ready = !phase.streaming & !phase.disarms & (is_ready | is_calm);
        let will_be_ready = b.wire("will_be_ready", phase.arms.mux(is_calm, stays_ready));
        is_ready.otherwise(will_be_ready);
        let overwrites = b.flag("overwrites", will_be_ready | is_ready).note("Also for a row that is under way");

        let push = b.state("out_push", 1, 0);
        let has_rows = has_counted(b, "rows", phase.triggered, share(phase.after, history.rows.ilog2()), push);
        let is_last = b.wire("is_last", phase.triggered & (phase.expired | (has_rows & (has_packets | is_crowded))));
        let ends = b.wire("ends", push & is_last);
        push.otherwise(rows.push & !phase.stopped & !ends);
        Outputs {
            out: Rows { push, control: b.flop("out_control", rows.control), data: b.flop("out_data", rows.data) },
            is_ready,
            is_circling: phase.armed | (phase.triggered & !has_rows),
            may_evict: overwrites & !is_last,
            ends,
        }
    })
}
