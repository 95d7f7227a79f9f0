//! Turns rows into jobs, one in each cycle.

use crate::parts::tree::Stages;
use crate::path::job::{Ahead, Control, lowest};
use crate::path::packer::Inputs;
use crate::rtl::{Sig, high, low, wrapped};

/// Registers that change after each cycle with `advance`.
#[derive(Clone)]
pub struct Job {
    pub control: Control,
    pub starts_row: Sig,
    /// Whether it is more than a pause.
    pub valid: Sig,
}

impl Job {
    /// The job, one step further along a pipeline.
    pub fn held(&self, stages: Stages, stage: &str) -> Self {
        let flag = |name: &str, value| stages.block.hold_flag(&format!("{stage}_{name}"), stages.enable, value);
        let control = self.control.map(|name, value| match name {
            "pieces" | "boundary" | "tick" => flag(name, value),
            _ => stages.hold(&format!("{stage}_{name}"), value),
        });
        Self { control, starts_row: flag("starts_row", self.starts_row), valid: flag("valid", self.valid) }
    }
}

/// The job, and whether any row has left the queue but not yet become one.
pub fn build(inputs: &Inputs, advance: Sig) -> (Job, Sig) {
    let Inputs { lane, queue, .. } = *inputs;
    let about = "Hands the packer the pieces of each row in schema order. A row without events is one empty job.";
    let b = lane.block("picker", inputs.clock, about);
    let at_last = b.state("at_last", 1, 1).note("The row has no piece left after the next job");
    let take = b.wire("take", advance & at_last);
    queue.fetch.drive(take);

    let stages = Stages { block: b, enable: take };
    let fetched = b.hold_flag("fetched", take, queue.available);
    let mut ahead = Ahead::new(lane, stages, inputs.control, queue.control, fetched, true);
    let (count, count_stages) = stages.count_ones("count", ahead.control.pieces);
    ahead.wait(count_stages);
    let (next, valid, count) = (&ahead.control, ahead.valid, b.wire("count", count));

    let pending = b.state("pending", next.pieces.width(), 0).note("Pieces of the row that are still to come");
    let left = b.reg("left", count.width()).note("How many they are");
    let fresh = b.state("fresh", 1, 0).note("None of the row has been handed on");
    let row = next.map(|field, value| b.hold(&format!("row_{field}"), take, value));
    let lowest = lowest(b, pending);
    // With more than an event per clock, all those that need no long header go as one job.
    let (all_at_once, next_at_once, then_last) = if lane.layout.sizing.whole_rows {
        (!(fresh & row.form.any()), !next.form.any(), high())
    } else {
        (low(), low(), !left.at_least(3))
    };
    pending.when(advance, at_last.mux(next.pieces.gated(valid), pending & !lowest));
    left.when(advance, at_last.mux(count, left.plus(-1)));
    fresh.when(advance, at_last & valid);
    at_last.when(advance, at_last.mux(!valid | !count.at_least(2) | next_at_once, then_last));

    let flag = |name: &str, value: Sig| b.hold_flag(name, advance, value);
    let first_time = wrapped(lane.start.first_begin(), row.time.width());
    let control = Control {
        pieces: flag("pieces", all_at_once.mux(pending, lowest)).note("The job's piece, if it has one"),
        boundary: flag("boundary", fresh & row.boundary),
        tick: flag("tick", fresh & row.tick),
        form: b.hold("form", advance, row.form.gated(fresh)),
        stops: row.stops.iter().enumerate().map(|(at, stop)| b.hold(&format!("stop_{at}"), advance, *stop)).collect(),
        time: b.state_from("time", first_time).when(advance & fresh, row.time),
    };
    let row_valid = b.hold_flag("row_valid", take, valid);
    (
        Job { control, starts_row: flag("starts_row", fresh), valid: flag("valid", row_valid) },
        ahead.any_valid | row_valid,
    )
}
