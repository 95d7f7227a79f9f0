//! Turns rows into jobs: the pieces of each row, one after another.

use super::admission::form_number;
use super::lane::Lane;
use super::probes::Unpacker;
use super::queue::Queue;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, any, concat, constant, high, low, one_hot_mux};

/// What the packer decides on: the control word of a row, or the same for one job.
#[derive(Clone)]
pub struct Control {
    /// One bit for each piece.
    pub pieces: Sig,
    /// The packet must close first.
    pub boundary: Sig,
    /// The packet should close, even if it is empty.
    pub tick: Sig,
    /// The number of the first event's header form.
    pub form: Sig,
    /// For each piece, the frame position of its last unit.
    pub stops: Vec<Sig>,
    /// Only rows from a further domain have their time here, in Gray code until the picker decodes it.
    pub time: Sig,
}

impl Control {
    /// Every field through `stage`, in the order of [`Control::word`].
    fn map(&self, mut stage: impl FnMut(&str, Sig) -> Sig) -> Self {
        Self {
            pieces: stage("pieces", self.pieces),
            boundary: stage("boundary", self.boundary),
            tick: stage("tick", self.tick),
            form: stage("form", self.form),
            stops: self.stops.iter().enumerate().map(|(at, stop)| stage(&format!("stop_{at}"), *stop)).collect(),
            time: stage("time", self.time),
        }
    }

    pub fn word(&self) -> Sig {
        let mut fields = Vec::new();
        self.map(|_, field| {
            fields.push(field);
            field
        });
        concat(fields.into_iter().filter(|field| !field.is_constant()))
    }
}

/// A job; registers that change after each cycle with `advance`. With no piece, it is a marker or a pause.
#[derive(Clone)]
pub struct Job {
    pub control: Control,
    pub starts_row: Sig,
    /// Whether it is more than a pause.
    pub valid: Sig,
}

pub struct Picker {
    pub job: Job,
    /// Whether the next job will start a row.
    pub next_starts_row: Sig,
    /// Whether any row has left the queue but not yet become a job.
    pub holds_rows: Sig,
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

    /// Whether a packet may end before this job.
    pub fn may_close(&self, lane: &Lane) -> Sig {
        if lane.layout.sizing.whole_rows {
            self.starts_row | !self.valid
        } else {
            !self.has(lane, |piece| !piece.starts_event)
        }
    }

    /// Whether the job has a piece for which `wanted` holds.
    pub fn has(&self, lane: &Lane, wanted: impl Fn(&super::pieces::Piece) -> bool) -> Sig {
        any(lane.pieces.iter().zip(self.control.pieces.each_bit()).filter(|(piece, _)| wanted(piece)).map(|p| p.1))
    }

    /// The frame position of the piece's last unit.
    pub fn stop(&self, lane: &Lane) -> Sig {
        one_hot_mux(lane.position_bits(), self.control.pieces.each_bit().zip(self.control.stops.iter().copied()))
    }
}

/// A row on its way from the queue, in a pipeline that moves with each fetch.
struct Ahead {
    stages: Stages,
    control: Control,
    valid: Sig,
    /// The `valid` of this and every earlier stage.
    any_valid: Sig,
    depth: u32,
}

impl Ahead {
    fn wait(&mut self, stages: u32) {
        for _ in 0..stages {
            self.depth += 1;
            let name = |field: &str| format!("ahead{}_{field}", self.depth);
            self.control = self.control.map(|field, value| self.stages.hold(&name(field), value));
            self.valid = self.stages.block.hold_flag(&name("valid"), self.stages.enable, self.valid);
            self.any_valid = self.any_valid | self.valid;
        }
    }

    /// Decodes the time of a row from a further domain, and finds its header form.
    fn find_form(&mut self, lane: &Lane) {
        let (time, stages) = gray::decode_in_stages(self.stages, "decoded_time", self.control.time);
        self.wait(stages);
        let b = self.stages.block;
        let previous = b.state("previous_time", time.width(), lane.start.first_begin());
        previous.when(self.stages.enable & self.valid & self.control.pieces.any(), time);
        // In halves, so that no carry runs the whole length.
        let half = time.width() / 2;
        let low_gap =
            self.stages.hold("low_gap", time.bits(0..half).resize(half + 1) - previous.bits(0..half).resize(half + 1));
        let high_gap = self.stages.hold("high_gap", time.above(half) - previous.above(half));
        let borrow = low_gap.msb().resize(high_gap.width());
        let gap = self.stages.hold("gap", concat([low_gap.bits(0..half), high_gap - borrow]));
        let forms = &lane.layout.event_header.forms;
        let outgrown = forms[..forms.len() - 1].iter().map(|form| gap.above(form.timestamp_bits).any());
        let outgrown = self.stages.hold("outgrown", concat(outgrown));
        self.control.time = time;
        self.wait(3);
        self.control.form = form_number(&outgrown.each_bit().collect::<Vec<_>>());
    }
}

/// `stored` shows how the queue's control word is made up.
pub fn build(lane: &Lane, clock: Clock, queue: &Queue, stored: &Control, advance: Sig) -> Picker {
    let about = "Hands the packer the pieces of each row in schema order. A row without events is one empty job.";
    let b = lane.block("picker", clock, about);
    let at_last = b.state("at_last", 1, 1).note("The row has no piece left after the next job");
    let take = b.wire("take", advance & at_last);
    queue.fetch.drive(take);

    let mut fields = Unpacker::new(queue.control);
    let control = stored.map(|_, like| fields.next(like));
    let stages = Stages { block: b, enable: take };
    let valid = b.hold_flag("fetched", take, queue.available);
    let mut ahead = Ahead { stages, control, valid, any_valid: valid, depth: 0 };
    // Block RAM is slow to deliver; only the smallest core does without a register behind it.
    ahead.wait(u32::from(!lane.is_serial() || lane.pieces.len() > 5 || !lane.is_main()));
    if !lane.is_main() {
        ahead.find_form(lane);
    }
    let (count, count_stages) = stages.count_ones("count", ahead.control.pieces);
    ahead.wait(count_stages);
    let (next, valid, count) = (&ahead.control, ahead.valid, b.wire("count", count));

    let pending = b.state("pending", next.pieces.width(), 0).note("Pieces of the row that are still to come");
    let left = b.reg("left", count.width()).note("How many they are");
    let fresh = b.state("fresh", 1, 0).note("None of the row has been handed on");
    let row = next.map(|field, value| b.hold(&format!("row_{field}"), take, value));
    let lowest = b.wire("lowest", lowest_bit(b, pending));
    // With an event per clock or more, events that need no long header go as one job.
    let all_at_once = if lane.layout.sizing.whole_rows { !(fresh & row.form.any()) } else { low() };
    let picked = all_at_once.mux(pending, lowest);
    let goes_at_once = if lane.layout.sizing.whole_rows { !next.form.any() } else { low() };
    pending.when(advance, at_last.mux(next.pieces.gated(valid), pending & !lowest));
    left.when(advance, at_last.mux(count, left.plus(-1)));
    fresh.when(advance, at_last & valid);
    let then_last = if lane.layout.sizing.whole_rows { high() } else { !left.at_least(3) };
    at_last.when(advance, at_last.mux(!valid | !count.at_least(2) | goes_at_once, then_last));

    let flag = |name: &str, value: Sig| b.hold_flag(name, advance, value);
    let begun = lane.start.first_begin();
    let control = Control {
        pieces: flag("pieces", picked).note("The job's piece, if it has one"),
        boundary: flag("boundary", fresh & row.boundary),
        tick: flag("tick", fresh & row.tick),
        form: b.hold("form", advance, row.form.gated(fresh)),
        stops: row.stops.iter().enumerate().map(|(at, stop)| b.hold(&format!("stop_{at}"), advance, *stop)).collect(),
        time: b.state_from("time", constant(begun, 64).resize(row.time.width())).when(advance & fresh, row.time),
    };
    let row_valid = b.hold_flag("row_valid", take, valid);
    let job = Job { control, starts_row: flag("starts_row", fresh), valid: flag("valid", row_valid) };
    Picker { job, next_starts_row: fresh, holds_rows: ahead.any_valid | row_valid }
}

fn lowest_bit(b: Block, bits: Sig) -> Sig {
    if bits.width() > 8 {
        bits & !b.wire("pending_less_one", bits.plus(-1))
    } else {
        concat((0..bits.width()).map(|at| bits.bit(at) & !bits.bits(0..at).any()))
    }
}
