//! Turns rows into jobs, one on request. The row stays in the queue's read register meanwhile.
//!
//! A job is picked [`FETCH_LATENCY`] cycles after the request, plus the stages of [`Ahead`], plus one. Reset drops the
//! row.

use crate::parts::tree::Stages;
use crate::path::job::{Ahead, Control, lowest};
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, ports};

pub const ABOUT: &str = "Hands the packer the pieces of each row in schema order, one for each request. A row without \
                         events is one empty job. Reset drops the row.";

/// Cycles from a request until a new row's pieces are pending: one each to fetch, to read and to load.
const FETCH_LATENCY: u32 = 3;

ports! {
    pub struct Inputs {
        /// The packer is done with the last job.
        pub request: Sig,
        /// The queue has a row.
        pub available: Sig,
        /// The control word of the row that was fetched last.
        pub control: Sig,
    }

    pub struct Outputs {
        /// Takes a row from the queue.
        pub fetch: Sig,
        pub job: Control,
        /// The job is steady from now until the next request.
        pub picked: Sig,
        /// The job is more than a pause.
        pub holds_row: Sig,
    }
}

/// The queue's control words are made up like `stored`.
pub fn build(lane: &Lane, stored: &Control, b: Block, Inputs { request, available, control }: Inputs) -> Outputs {
    let flow = Stages::flowing(b);
    let pending = b.state("pending", stored.pieces.width(), 0).note("Pieces of the row that are still to come");
    let has_more = b.flag("has_more", pending.any());
    let fetch = b.flag("fetch", request & !has_more & available);

    let ahead = Ahead::new(lane, flow, stored, control, b.flag("fetched", fetch));
    let (row, arrives) = (&ahead.control, ahead.valid);
    let take = flow.delay_flag("request", request, FETCH_LATENCY + ahead.depth);
    let lowest = lowest(b, "lowest", pending);
    pending.otherwise(row.pieces.masked(arrives) | (pending & !lowest.masked(take)));
    let is_first = b.reg("is_first", 1).note("The job is the first of its row");
    is_first.otherwise(arrives | (is_first & !request));

    let job = Control {
        pieces: b.hold("job_pieces", take, lowest),
        boundary: b.flop("job_boundary", row.boundary & is_first),
        tick: b.flop("job_tick", row.tick & is_first),
        lap: b.flop("job_lap", row.lap & is_first),
        // A further domain's form is worked out from the time before, which moves on as the row arrives.
        form: if lane.is_main() { row.form } else { b.hold("row_form", arrives, row.form) }.masked(is_first),
        stops: row.stops.clone(),
        time: row.time,
    };
    let holds_row = b.state("holds_row", 1, 0);
    holds_row.otherwise(request.and_or_mux(has_more | available, holds_row));
    Outputs { fetch, job, picked: b.flag("picked", take), holds_row }
}
