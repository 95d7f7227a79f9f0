//! Lets a job into the compressor in each cycle, and decides where packets end. Nothing after it stalls.
//!
//! A slot is issued in the cycle after its job starts. An event after a long pause takes two: the time, then itself.
//! Reset drops the job that is waiting.

use super::slot::Slot;
use crate::parts::tree::Stages;
use crate::path::wide::picker::Job;
use crate::rtl::{Block, Sig, ports};

pub const ABOUT: &str = "Starts a job in each cycle, and decides where packets end. Nothing after this block stalls: a \
                         packet keeps enough room for what is under way.";

/// Cycles from a job to its slot.
pub const LATENCY: u32 = 1;
/// Cycles from a token that takes a packet past its limit to the last slot that may still follow it.
pub const REACTION: u32 = 7;

ports! {
    pub struct Inputs {
        pub next: Job,
        /// The previous packet is complete, and there is room for the next
        pub can_close: Sig,
        /// The open packet has waited long enough
        pub due: Sig,
        /// The packet that the gearbox is filling has reached its limit
        pub is_at_limit: Sig,
        /// The gearbox has closed a packet
        pub sealed: Sig,
        /// The register for the time is free again
        pub time_is_sent: Sig,
    }

    pub struct Paced {
        /// The planned job starts, and the pipeline behind it moves
        pub advance: Sig,
        /// The job's row is read
        pub next_row: Sig,
        /// The open packet closes before the job
        pub close: Sig,
        pub takes_event: Sig,
        /// A heartbeat has arrived
        pub tick: Sig,
        /// The open packet should take no more events
        pub full: Sig,
        pub holds_job: Sig,
        pub slot: Slot,
        /// One bit for each event, of which the slot holds one
        pub pieces: Sig,
        /// The time of a row from a further domain
        pub time: Sig,
    }
}

pub fn build(b: Block, inputs: Inputs) -> Paced {
    let Inputs { next, can_close, due, .. } = &inputs;
    let advance = b.state("advance", 1, 1);
    let planned = next.held(Stages { block: b, enable: advance }, "planned");
    let has_event = b.hold_flag("has_event", advance, next.control.pieces.any());
    let next_is_late = b.wire("next_is_late", next.control.pieces.any() & next.control.form.any());
    let is_late = b.hold_flag("is_late", advance, next_is_late).note("The planned event follows a long pause");
    let boundary = planned.control.boundary;

    let full = b.state("full", 1, 0);
    let close = b.wire("close", advance & *can_close & (boundary | full | *due));
    let sets_time = b.flag("sets_time", advance & is_late);
    let slot = Slot {
        close: b.flag("closes_first", close),
        event: b.flag("issues_event", (advance & has_event & !is_late) | sets_time),
        sets_time,
    };
    let holds_time = b.state("holds_time", 1, 0).note("A time is on its way to the packet");
    holds_time.otherwise((advance & is_late) | (holds_time & !inputs.time_is_sent));
    // A boundary or a late event always waits a cycle, so that it can see what the job before it took.
    let goes_on = !(is_late | next_is_late | next.control.boundary);
    let resumes = (*can_close | !boundary) & !(is_late & holds_time);
    advance.otherwise(advance.mux(goes_on, resumes) & (*can_close | !full));

    let is_closing = b.state("is_closing", 1, 0).note("The gearbox still fills the packet before");
    is_closing.otherwise(close | (is_closing & !inputs.sealed));
    full.otherwise(!close & !is_closing & inputs.is_at_limit);
    Paced {
        advance,
        next_row: advance & planned.starts_row,
        close,
        takes_event: advance & has_event,
        tick: b.flag("tick", advance & planned.control.tick),
        full,
        holds_job: next.valid | planned.valid,
        slot,
        pieces: b.hold("pieces", advance, planned.control.pieces),
        time: b.hold("time", advance, planned.control.time),
    }
}
