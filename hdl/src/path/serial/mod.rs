//! The packer for slow links: a bit in each cycle, for events and for a packet's fields alike.
//!
//! ```text
//! queue -> picker -> record -> sequencer -> buffer
//! ```
//!
//! It works on one job at a time, and everything that the sequencer reads stands still meanwhile.

mod engine;
mod picker;
mod program;
mod record;
mod sequencer;

use super::packer::{Inputs, Packer};

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, queue, closer, slot, discarded, missed_laps, .. } = *inputs;
    let request = lane.forward("request", 1);

    let rows = picker::Inputs { request, available: queue.available, control: queue.control };
    let picker = lane.module("picker", clock, picker::ABOUT, rows, |b, it| picker::build(lane, inputs.control, b, it));
    queue.fetch.drive(picker.fetch);

    let row = record::Inputs { job: picker.job.clone(), row: queue.data };
    let record = lane.module("record", clock, record::ABOUT, row, |b, it| record::build(lane, inputs.row, b, it));

    let job = sequencer::Inputs {
        picked: picker.picked,
        is_boundary: picker.job.boundary,
        is_heartbeat: picker.job.tick,
        follows_lap: picker.job.lap,
        record: record::Record { continues_event: record.continues_event | inputs.keeps_open, ..record },
        can_close: closer.can_close,
        close_is_due: closer.due,
        closing: closer.closing,
        closed_loss: closer.closed_loss,
        discarded,
        missed_laps,
        context: inputs.context.clone(),
        slot,
    };
    let out = lane.module("packer", clock, sequencer::ABOUT, job, |b, it| sequencer::build(lane, b, &it));
    request.drive(out.request);
    Packer {
        close: out.close,
        takes_event: out.takes_event,
        tick: out.tick,
        holds_rows: picker.holds_row,
        port: out.port,
        last_word: None,
    }
}
