//! The packer for fast links: a chunk of the frame in each cycle, with no pause between events or packets.
//!
//! ```text
//! queue -> picker -> planner -> stepper -> framer -> gearbox -> fields -> buffer
//!             \_________\_________/
//!                   advance
//! ```
//!
//! The first three stall together while a job takes more than one chunk, or no slot is free. Nothing after them does.

pub(super) mod fields;
mod followers;
mod framer;
pub(super) mod gearbox;
pub(super) mod picker;
mod planner;
mod stepper;

use super::packer::{Inputs, Packer};

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, queue, closer, .. } = *inputs;
    let [advance, full] = ["advance", "packet_full"].map(|wire| lane.forward(wire, 1));

    let (job, picker_holds_rows) = picker::build(inputs, advance);
    let next = planner::Inputs { advance, next: job };
    let planner = lane.module("planner", clock, planner::ABOUT, next, |b, it| planner::build(lane, b, it));

    let job = stepper::Inputs { job: planner.extent, can_close: closer.can_close, close_is_due: closer.due, full };
    let stepper = lane.module("packer", clock, stepper::ABOUT, job, |b, it| stepper::build(lane, b, it));
    advance.drive(stepper.advance);
    queue.next_row.drive(stepper.next_row);

    let job = framer::Inputs {
        advance,
        job: planner.contents,
        index: stepper.index,
        close: stepper.chunk.close,
        row: queue.data,
    };
    let framer = lane.module("framer", clock, framer::ABOUT, job, |b, it| framer::build(lane, inputs.row, b, it));

    let words = gearbox::build(inputs, &stepper.chunk, stepper.close, framer.bits, framer.latency);
    full.drive(words.full);
    let port = fields::build(inputs, &words, framer.row_time, framer.is_end_time);
    Packer {
        close: stepper.close,
        takes_event: stepper.takes_event,
        tick: stepper.tick,
        holds_rows: picker_holds_rows | planner.holds_job,
        port,
        last_word: Some(words.last_word),
    }
}
