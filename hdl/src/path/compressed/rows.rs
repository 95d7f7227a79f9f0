//! Meets each slot with its row, which the queue delivers later. Reset drops the slots under way.

use tracefab_schema::layout::compression::GAP_BITS;

use super::slot::{Line, Slot, Slots};
use super::steps;
use crate::parts::tree::Stages;
use crate::path::frame::Row;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, ports};

pub const ABOUT: &str = "Meets each slot with its row from the queue, and keeps a time that is to be sent.";

/// Cycles from a slot to its row, out of the queue and through a register.
pub const LATENCY: u32 = 2;

ports! {
    pub struct Inputs {
        pub slot: Slot,
        /// One bit for each event, of which the slot holds one
        pub pieces: Sig,
        /// The time of a row from a further domain
        pub job_time: Sig,
        /// The queue's data word
        pub word: Sig,
    }

    pub struct Outputs {
        pub events: steps::Inputs,
        /// The time of the slot's row
        pub time: Sig,
        /// That of the last slot that set the time
        pub time_to_send: Sig,
    }
}

/// The queue's word is made up like `stored`.
pub fn build(lane: &Lane, stored: &Row, b: Block, Inputs { slot, pieces, job_time, word }: Inputs) -> Outputs {
    let slot = Slots::new(b, slot).at(LATENCY);
    let late = |name: &str, value| Line::new(b, name, value, 0).at(LATENCY);
    let Row { probes, time } =
        stored.unpacked(b, Stages::flowing(b).delay("row", word, lane.row_stages()), late("job_time", job_time));
    Outputs {
        events: steps::Inputs { slot, pieces: late("pieces", pieces), probes, time: time.bits(0..GAP_BITS) },
        time,
        time_to_send: b.hold("time_to_send", slot.sets_time, time),
    }
}
