//! Starts the packets afresh after a cut, so that a reader sees a jump in the sequence and then a whole window.
//!
//! It takes about two packets' closes. Reset leaves the history uncut.

use tracefab_schema::layout::History;

use crate::path::lane::Lane;
use crate::recorder::Phase;
use crate::rtl::{Clock, Sig, low, ports};

const ABOUT: &str = "Once rows have gone unread, drops every packet up to the next row, and has a packet begin there.";

ports! {
    pub struct Inputs {
        pub phase: Phase,
        /// History is still being overwritten.
        pub is_circling: Sig,
        /// The queue works as a ring: no loss is left from before it was armed.
        pub is_ready: Sig,
        /// Rows go unread, or must.
        pub evicts: Sig,
        /// A row may have to evict another in the next cycle.
        pub may_evict_next: Sig,
        /// The next row is to begin a packet although nothing was cut.
        pub renews: Sig,
        /// The row that was fetched last cannot begin one, so the next must.
        pub defers: Sig,
        /// A row leaves the queue for the packer.
        pub fetched: Sig,
        /// The packer is at work on a row.
        pub holds_rows: Sig,
        /// The open packet closes, or spans a loss and so is empty.
        pub is_closed: Sig,
        /// No packet is being completed or waits to be sent.
        pub is_empty: Sig,
        /// The buffer frees its oldest packet.
        pub released: Sig,
    }

    pub struct Outputs {
        /// The packer gets no rows.
        pub hold: Sig,
        /// The row that was fetched last begins a packet.
        pub opens: Sig,
        /// The open packet is to close now.
        pub closes: Sig,
        /// No timer may close it.
        pub is_quiet: Sig,
        /// The buffer's oldest packet is not to be sent.
        pub discards: Sig,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// Packets follow from rows as usual.
    Whole,
    /// The packer finishes the rows that it has.
    Cut,
    /// Its packet closes, so that no later close can come from what was in it.
    Closing,
    Emptying,
    /// The next row closes an empty packet, which spans the hole.
    Opening,
    /// That packet is dropped too.
    Skipping,
}

pub fn build(lane: &Lane, clock: Clock, history: History, inputs: Inputs) -> Outputs {
    use State::*;
    lane.module("opener", clock, ABOUT, inputs, |b, inputs| {
        let Inputs { phase, is_circling, .. } = inputs;
        let state = b.one_hot_machine("state", &[Whole, Cut, Closing, Emptying, Opening, Skipping]);
        let drains = b.wire("drains", phase.done | (is_circling & !inputs.is_ready)).note("Rows are packed in vain");
        let cuts = b.wire("cuts", phase.arms | inputs.evicts | drains);
        let waits = if history.in_packets { low() } else { is_circling };
        let hold = b.state("hold", 1, 0);
        let is_cut = state.is_any(&[Cut, Closing, Emptying]);
        hold.otherwise((!drains & (is_cut | cuts | waits)) | inputs.may_evict_next);

        state.go(Whole, cuts, Cut);
        state.go(Cut, hold & !drains & !waits & !inputs.holds_rows, Closing);
        state.go(Closing, drains | waits, Cut).go(Closing, inputs.is_closed, Emptying);
        state.go(Emptying, drains | waits, Cut).go(Emptying, inputs.is_empty, Opening);
        state.go(Opening, cuts, Cut).go(Opening, inputs.fetched, Skipping);
        state.go(Skipping, cuts, Cut).go(Skipping, inputs.released, Whole);
        let opens = b.state("opens", 1, 0);
        let is_recording = if history.in_packets { phase.armed | phase.triggered } else { low() };
        Outputs {
            hold,
            opens: opens.when(inputs.fetched, state.is(Opening) | inputs.renews | (opens & inputs.defers)),
            closes: state.is(Closing),
            is_quiet: !state.is_any(&[Whole, Skipping]) | is_recording,
            discards: !state.is(Whole),
        }
    })
}
