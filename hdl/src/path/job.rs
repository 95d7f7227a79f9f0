//! What a packer decides on, and its way from the queue.

use super::admission::form_number;
use super::lane::Lane;
use super::pieces::Piece;
use super::probes::Unpacker;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, any, concat, one_hot_mux, ports};

/// Up to this width, plain gates find the lowest set bit sooner than a carry chain.
const MOST_BITS_WITHOUT_CHAIN: u32 = 8;
/// Stages from a row's time to its header form: the halves of the gap, the gap, and its comparisons.
const FORM_LATENCY: u32 = 3;

ports! {
    /// The control word of a row, or the same for a *job*: one piece of a row, or none for a heartbeat or a pause.
    pub struct Control {
        /// One bit for each piece.
        pub pieces: Sig,
        /// The packet must close first, at this row's time.
        pub boundary: Sig,
        /// A heartbeat: the packet should close, even if it is empty.
        pub tick: Sig,
        /// The bits of the time that rows do not carry have stepped since the row before.
        pub lap: Sig,
        /// The number of the first event's header form.
        pub form: Sig,
        /// For each piece, the frame position of its last unit.
        pub stops: Vec<Sig>,
        /// The time of a row from a further domain; in Gray code while it is queued.
        pub time: Sig,
    }
}

impl Control {
    /// Every field through `stage`, in the order of [`Control::word`].
    pub fn map(&self, mut stage: impl FnMut(&str, Sig) -> Sig) -> Self {
        Self {
            pieces: stage("pieces", self.pieces),
            boundary: stage("boundary", self.boundary),
            tick: stage("tick", self.tick),
            lap: stage("lap", self.lap),
            form: stage("form", self.form),
            stops: self.stops.iter().enumerate().map(|(at, stop)| stage(&format!("stop_{at}"), *stop)).collect(),
            time: stage("time", self.time),
        }
    }

    /// The bits that are not constant, side by side.
    pub fn word(&self) -> Sig {
        self.word_like(self)
    }

    /// The bits that are not constant in `like`.
    pub fn word_like(&self, like: &Self) -> Sig {
        let bits = |control: &Self| {
            let mut bits = Vec::new();
            control.map(|_, field| {
                bits.extend(field.each_bit());
                field
            });
            bits
        };
        concat(bits(self).into_iter().zip(bits(like)).filter(|(_, like)| !like.is_constant()).map(|(bit, _)| bit))
    }

    /// Whether there is a piece for which `wanted` holds.
    pub fn has(&self, lane: &Lane, wanted: impl Fn(&Piece) -> bool) -> Sig {
        any(lane.pieces.iter().zip(self.pieces.each_bit()).filter(|(piece, _)| wanted(piece)).map(|piece| piece.1))
    }

    /// Whether this job continues an event, so that no header goes and no packet ends before it.
    pub fn continues_event(&self, lane: &Lane) -> Sig {
        self.has(lane, |piece| !piece.starts_event)
    }

    /// The frame position of the last unit of this job's piece.
    pub fn stop(&self, lane: &Lane) -> Sig {
        one_hot_mux(lane.position_bits(), self.pieces.each_bit().zip(self.stops.iter().copied()))
    }
}

/// A row's control word in a pipeline behind the queue.
pub struct Ahead {
    stages: Stages,
    pub control: Control,
    pub valid: Sig,
    /// The `valid` of this and every earlier stage.
    pub any_valid: Sig,
    pub depth: u32,
}

impl Ahead {
    /// `word` is made up like `stored`. `valid` comes a stage after its fetch.
    pub fn new(lane: &Lane, stages: Stages, stored: &Control, word: Sig, valid: Sig) -> Self {
        let mut fields = Unpacker::new(word);
        let mut ahead =
            Self { stages, control: stored.map(|_, like| fields.next(like)), valid, any_valid: valid, depth: 0 };
        if lane.queue_has_output_register() {
            ahead.delay_valid();
        } else {
            ahead.wait(lane.row_stages().max((!lane.is_main()).into()));
        }
        if !lane.is_main() {
            ahead.find_form(lane);
        }
        ahead
    }

    pub fn wait(&mut self, stages: u32) {
        for _ in 0..stages {
            self.delay_valid();
            self.control =
                self.control.map(|field, value| self.stages.hold(&format!("ahead{}_{field}", self.depth), value));
        }
    }

    fn delay_valid(&mut self) {
        self.depth += 1;
        self.valid = self.stages.block.hold_flag(&format!("ahead{}_valid", self.depth), self.stages.enable, self.valid);
        self.any_valid = self.any_valid | self.valid;
    }

    /// Decodes the time of a row from a further domain, and finds its header form.
    fn find_form(&mut self, lane: &Lane) {
        let stages = self.stages;
        let (time, taken) = gray::decode_in_stages(stages, "decoded_time", self.control.time);
        self.wait(taken);
        let previous = stages.block.state("previous_time", time.width(), lane.start.first_begin());
        previous.when(stages.enable & self.valid & self.control.pieces.any(), time);
        // In halves, so that no carry runs the whole length.
        let half = time.width() / 2;
        let lower_half = |value: Sig| value.bits(0..half).resize(half + 1);
        let low_gap = stages.hold("low_gap", lower_half(time) - lower_half(previous));
        let high_gap = stages.hold("high_gap", time.above(half) - previous.above(half));
        let borrow = low_gap.msb().resize(high_gap.width());
        let gap = stages.hold("whole_gap", concat([low_gap.bits(0..half), high_gap - borrow]));
        let forms = &lane.layout.event_header.forms;
        let outgrown = forms[..forms.len() - 1].iter().map(|form| gap.above(form.timestamp_bits).any());
        let outgrown = stages.hold("outgrown_forms", concat(outgrown));
        self.control.time = time;
        self.wait(FORM_LATENCY);
        self.control.form = form_number(&outgrown.each_bit().collect::<Vec<_>>());
    }
}

/// Only the lowest set bit of `pending`.
pub fn lowest(b: Block, name: &str, pending: Sig) -> Sig {
    let lowest = if pending.width() > MOST_BITS_WITHOUT_CHAIN {
        pending & !b.wire(&format!("{name}_borrowed"), pending.plus(-1))
    } else {
        concat((0..pending.width()).map(|at| pending.bit(at) & !pending.bits(0..at).any()))
    };
    b.wire(name, lowest)
}
