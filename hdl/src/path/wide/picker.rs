//! Turns rows into jobs, one in each cycle with `advance`.
//!
//! A row takes the stages of [`Ahead`], those that count its pieces, and two more. Reset drops every row on its way.

use crate::parts::tree::Stages;
use crate::path::job::{Ahead, Control, lowest};
use crate::path::lane::Lane;
use crate::path::packer;
use crate::rtl::{Block, Sig, ports, wrapped, zeros};

const ABOUT: &str = "Hands the packer the pieces of each row in schema order. A row without events is one empty job. \
                     Reset drops every row on its way.";

ports! {
    /// Registers that change after each cycle with `advance`.
    pub struct Job {
        pub control: Control,
        /// With a `rate` above one, the row's further pieces that go with it.
        pub followers: Sig,
        /// It is the first job of its row.
        pub starts_row: Sig,
        /// It is more than a pause.
        pub valid: Sig,
    }

    struct Inputs {
        /// The job is taken.
        advance: Sig,
        /// The queue has a row.
        available: Sig,
        /// The control word of the row that was fetched last.
        control: Sig,
    }

    struct Outputs {
        /// Takes a row from the queue, if it has one.
        fetch: Sig,
        job: Job,
        /// A row has left the queue, and not yet become a job.
        holds_rows: Sig,
    }
}

impl Job {
    /// The job, one step further along a pipeline.
    pub fn held(&self, stages: Stages, stage: &str) -> Self {
        let flag = |name: &str, value| stages.block.hold_flag(&format!("{stage}_{name}"), stages.enable, value);
        let control = self.control.map(|name, value| match name {
            "pieces" | "boundary" | "tick" => flag(name, value),
            _ => stages.hold(&format!("{stage}_{name}"), value),
        });
        let followers = stages.hold(&format!("{stage}_followers"), self.followers);
        Self { control, followers, starts_row: flag("starts_row", self.starts_row), valid: flag("valid", self.valid) }
    }
}

/// The job, and whether any row has left the queue but not yet become one.
pub fn build(inputs: &packer::Inputs, advance: Sig) -> (Job, Sig) {
    let packer::Inputs { lane, clock, queue, control, .. } = *inputs;
    let rows = Inputs { advance, available: queue.available, control: queue.control };
    let out = lane.module("picker", clock, ABOUT, rows, |b, it| body(lane, control, b, it));
    queue.fetch.drive(out.fetch);
    queue.shift.drive(out.fetch);
    (out.job, out.holds_rows)
}

fn body(lane: &Lane, stored: &Control, b: Block, Inputs { advance, available, control }: Inputs) -> Outputs {
    let at_last = b.state("at_last", 1, 1).note("The row has no piece left after the next job");
    let fetch = b.wire("fetch", advance & at_last);

    let stages = Stages { block: b, enable: fetch };
    let mut ahead = Ahead::new(lane, stages, stored, control, b.hold_flag("fetched", fetch, available));
    let (count, count_stages) = stages.count_ones("count", ahead.control.pieces);
    ahead.wait(count_stages);
    let (next, valid, count) = (&ahead.control, ahead.valid, b.wire("count", count));

    let pending = b.state("pending", next.pieces.width(), 0).note("Pieces of the row that are still to come");
    let left = b.reg("pending_count", count.width());
    let is_first = b.state("is_first", 1, 0).note("None of the row has been handed on");
    let row = next.map(|field, value| b.hold(&format!("row_{field}"), fetch, value));
    let (first, at_once) = (lowest(b, "first", pending), lane.pieces_in_a_job());
    let rest = match at_once {
        _ if at_once > 1 && at_once == pending.width() => zeros(pending.width()),
        _ => (1..at_once).fold(pending & !first, |rest, rank| {
            let rest = b.wire(&format!("after_{rank}"), rest);
            rest & !lowest(b, &format!("follower_{rank}"), rest)
        }),
    };
    let at_once = u64::from(at_once);
    pending.when(advance, at_last.mux(next.pieces.masked(valid), rest));
    left.when(advance, at_last.mux(count, left.plus(-(at_once as i64))));
    is_first.when(advance, at_last & valid);
    at_last.when(advance, at_last.mux(!valid | !count.at_least(at_once + 1), !left.at_least(2 * at_once + 1)));

    let flag = |name: &str, value: Sig| b.hold_flag(&format!("job_{name}"), advance, value);
    let hold = |name: &str, value: Sig| b.hold(&format!("job_{name}"), advance, value);
    let first_time = wrapped(lane.start.first_begin(), row.time.width());
    let control = Control {
        pieces: flag("control_pieces", first),
        boundary: flag("control_boundary", is_first & row.boundary),
        tick: flag("control_tick", is_first & row.tick),
        lap: row.lap,
        form: hold("control_form", row.form.masked(is_first)),
        stops: row.stops.iter().enumerate().map(|(at, stop)| hold(&format!("control_stops_{at}"), *stop)).collect(),
        time: b.state_from("job_control_time", first_time).when(advance & is_first, row.time),
    };
    let followers = if at_once > 1 { hold("followers", pending & !first & !rest) } else { zeros(pending.width()) };
    let row_valid = b.hold_flag("row_valid", fetch, valid);
    let job = Job { control, followers, starts_row: flag("starts_row", is_first), valid: flag("valid", row_valid) };
    Outputs { fetch, job, holds_rows: ahead.any_valid | row_valid }
}
