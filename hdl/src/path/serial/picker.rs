//! Turns rows into jobs, one on request. The row stays in the queue's read register meanwhile.

use crate::parts::tree::Stages;
use crate::path::job::{Ahead, Control, lowest};
use crate::path::packer::Inputs;
use crate::rtl::Sig;

pub struct Picker {
    /// Steady from `picked` until the next request.
    pub job: Control,
    pub picked: Sig,
    /// The job is more than a pause.
    pub valid: Sig,
}

pub fn build(inputs: &Inputs, request: Sig, buffered: bool) -> Picker {
    let Inputs { lane, queue, .. } = *inputs;
    let about = "Hands the packer the pieces of each row in schema order. A row without events is one empty job.";
    let b = lane.block("picker", inputs.clock, about);
    let flow = Stages::flowing(b);
    let pending = b.state("pending", inputs.control.pieces.width(), 0).note("Pieces of the row that are still to come");
    let more = b.flag("more", pending.any());
    let fetch = b.flag("fetch", request & !more & queue.available);
    queue.fetch.drive(fetch);

    let ahead = Ahead::new(lane, flow, inputs.control, queue.control, b.flag("fetched", fetch), buffered);
    let (row, arrives) = (&ahead.control, ahead.valid);
    let take = flow.delay_flag("request", request, 3 + ahead.depth);
    let lowest = lowest(b, pending);
    pending.otherwise(row.pieces.gated(arrives) | (pending & !lowest.gated(take)));
    let fresh = b.reg("fresh", 1).note("The job is the first of its row");
    fresh.otherwise(arrives | (fresh & !request));

    let job = Control {
        pieces: b.hold("pieces", take, lowest).note("The job's piece, if it has one"),
        boundary: row.boundary & fresh,
        tick: b.flop("tick", row.tick & fresh),
        // A further domain's form is worked out from the time before, which moves on as the row arrives.
        form: if lane.is_main() { row.form } else { b.hold("form", arrives, row.form) }.gated(fresh),
        stops: row.stops.clone(),
        time: row.time,
    };
    let valid = b.state("valid", 1, 0);
    valid.otherwise(request.gate(more | queue.available, valid));
    Picker { job, picked: b.flag("picked", take), valid }
}
