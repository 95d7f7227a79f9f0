//! Counts a further domain's rows after the trigger, on the main clock, so that its own may stop at any time.
//!
//! The count trails the domain by the queue's synchroniser and three cycles. Nothing here needs a reset.

use tracefab_schema::layout::History;

use super::share;
use crate::path::lane::Lane;
use crate::recorder::Phase;
use crate::rtl::{Clock, Sig, ports};

const ABOUT: &str = "Tells the recorder when this domain has had its share of the window.";

ports! {
    pub struct Inputs {
        pub phase: Phase,
        /// The rows pushed so far.
        pub written: Sig,
        /// The queue has little room left.
        pub is_crowded: Sig,
        /// The packet buffer has had its share of the window.
        pub has_packets: Sig,
    }

    pub struct Outputs {
        /// History is still being overwritten.
        pub is_circling: Sig,
        pub is_complete: Sig,
        /// A row has arrived.
        pub has_row: Sig,
    }
}

pub fn build(lane: &Lane, clock: Clock, history: History, inputs: Inputs) -> Outputs {
    lane.module("window", clock, ABOUT, inputs, |b, Inputs { phase, written, is_crowded, has_packets }| {
        let at_trigger = b.hold("at_trigger", !phase.triggered, written).note("The rows before the trigger");
        let since = b.flop("since", (written - at_trigger).masked(phase.triggered)).note("The rows after it");
        let wanted = share(phase.after, history.rows.ilog2()).resize(since.width());
        let has_rows = b.reg("has_rows", 1).note("The ring has had its share");
        has_rows.otherwise(phase.triggered & (has_rows | wanted.at_most(since)));
        Outputs {
            is_circling: phase.armed | (phase.triggered & !has_rows),
            is_complete: has_rows & (has_packets | is_crowded),
            has_row: b.flop("has_row", !written.equals(b.flop("written_before", written))),
        }
    })
}
