//! The main domain's rows on their way into the ring. It ends the window, to the row.
//!
//! A row takes one cycle. Reset leaves the ring ready if it arms the recorder.

use tracefab_schema::layout::History;

use super::{has_counted, share};
use crate::parts::tree::Stages;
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
        /// The queue has room for only a few more rows.
        pub is_tight: Sig,
        /// A row comes that is no time row, and so can be the last.
        pub may_end: Sig,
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

/// Rows arrive `latency` cycles after their admission.
pub fn build(lane: &Lane, clock: Clock, history: History, latency: u32, inputs: Inputs) -> Outputs {
    lane.module("window", clock, ABOUT, inputs, |b, Inputs { rows, phase, is_calm, is_tight, may_end, has_packets }| {
        let is_armed_by_reset = lane.layout.schema.recorder.as_ref().is_some_and(|recorder| recorder.armed).into();
        let is_ready = b.state("is_ready", 1, is_armed_by_reset);
        let stays_ready = !phase.streaming & !phase.disarms & (is_ready | is_calm);
        let will_be_ready = b.wire("will_be_ready", phase.arms.mux(is_calm, stays_ready));
        is_ready.otherwise(will_be_ready);
        let flow = Stages::flowing(b);
        let overwrites = will_be_ready | is_ready | flow.delay_flag("is_ready", is_ready, latency);

        // All is decided a cycle ahead, so that an eviction starts from registers.
        let (push, ends) = (b.state("out_push", 1, 0), b.state("ends", 1, 0));
        let is_open = b.wire("is_open", !phase.stopped & !ends);
        let will_push = b.wire("will_push", rows.push & is_open);
        let marks =
            if latency == 0 { phase.mark } else { flow.delay_flag("mark", phase.mark, latency) & phase.triggered };
        let is_late = b.state("is_late", 1, 0).note("The trigger's row has arrived");
        let goes_on = !phase.arms & !phase.disarms;
        let will_be_late = b.wire("will_be_late", goes_on & (marks | (is_late & phase.triggered)));
        let (has_rows, will_have_rows) =
            has_counted(b, "rows", is_late, share(phase.after, history.rows.ilog2()), push);
        let has_enough = phase.expired | (will_have_rows & (has_packets | is_tight));
        let will_end = b.wire("will_end", may_end & is_open & will_be_late & has_enough);
        push.otherwise(will_push);
        is_late.otherwise(will_be_late);
        ends.otherwise(will_end);
        let is_circling = b.state("is_circling", 1, is_armed_by_reset);
        is_circling.otherwise(phase.arms | (goes_on & (phase.armed | (phase.triggered & !(is_late & has_rows)))));
        Outputs {
            out: Rows { push, control: b.flop("out_control", rows.control), data: b.flop("out_data", rows.data) },
            is_ready,
            is_circling,
            may_evict: b.flag("may_evict", will_push & overwrites & !will_end),
            ends,
        }
    })
}
