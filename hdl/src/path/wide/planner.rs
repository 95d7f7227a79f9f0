//! Works out where in the frame a job starts and stops, and what goes there.
//!
//! It takes one stage, and with followers those that add up their lengths. Reset empties the stages.

use super::followers;
use super::picker::Job;
use crate::parts::tree::Stages;
use crate::path::frame::Selection;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, constant, high, one_hot_mux, ports};

pub const ABOUT: &str = "Works out each job's header form, and where in the frame the job starts and stops. Reset \
                         empties its stages.";

/// Wide enough for the bits that align an event to a byte.
pub const PADDING_BITS: u32 = 3;

ports! {
    pub struct Inputs {
        /// Every stage moves on.
        pub advance: Sig,
        pub next: Job,
    }

    /// A job's place in the frame and in the stream.
    #[derive(Copy)]
    pub struct Extent {
        pub has_piece: Sig,
        pub starts_row: Sig,
        /// A packet may end before the job.
        pub may_close: Sig,
        /// One must.
        pub is_boundary: Sig,
        /// One must end before the job after it.
        pub precedes_boundary: Sig,
        pub is_heartbeat: Sig,
        /// The frame position of its first unit.
        pub start: Sig,
        /// The frame position of its last unit.
        pub stop: Sig,
        /// Bits at its end that only align the next event.
        pub padding: Sig,
    }

    /// What a job takes from its row.
    pub struct Contents {
        pub first: Selection,
        /// One bit for each piece that follows the first.
        pub followers: Sig,
        /// Each piece's last frame position, were it the first.
        pub stops: Vec<Sig>,
        /// The time of a row from a further domain.
        pub time: Sig,
    }

    pub struct Outputs {
        pub extent: Extent,
        pub contents: Contents,
        /// Some stage holds a job.
        pub holds_job: Sig,
    }
}

pub fn build(lane: &Lane, b: Block, Inputs { advance, next: mut job }: Inputs) -> Outputs {
    let stages = Stages { block: b, enable: advance };
    let mut holds_job = job.valid;
    let mut stop = job.control.stop(lane);
    if lane.pieces_in_a_job() > 1 {
        let ranks = followers::ranked(lane, b, job.followers);
        let lengths = ranks.iter().map(|rank| followers::length(lane, b, rank, &job.control.stops));
        let first = (stop, (lane.body_start + lane.longest_piece_bits()) / lane.unit_bits);
        let (sum, taken) = stages.sum("stop_sum", [first].into_iter().chain(lengths).collect());
        for stage in 1..=taken {
            job = job.held(stages, &format!("summing_{stage}"));
            holds_job = holds_job | job.valid;
        }
        stop = sum.resize(lane.position_bits());
    }
    let selection = Selection::of(lane, &job.control).map(|name, value| b.wire(&format!("selected_{name}"), value));
    let planned = job.held(stages, "planned");
    let extent = Extent {
        has_piece: b.hold_flag("extent_has_piece", advance, job.control.pieces.any()),
        starts_row: planned.starts_row,
        may_close: stages.hold("extent_may_close", !job.control.continues_event(lane)),
        is_boundary: planned.control.boundary,
        precedes_boundary: job.control.boundary,
        is_heartbeat: planned.control.tick,
        start: stages.hold("extent_start", start(lane, selection)),
        stop: stages.hold("extent_stop", stop),
        padding: stages.hold("extent_padding", padding(lane, job.control.pieces | job.followers)),
    };
    let contents = Contents {
        first: selection.map(|name, value| stages.hold(&format!("contents_first_{name}"), value)),
        followers: planned.followers,
        stops: planned.control.stops,
        time: planned.control.time,
    };
    Outputs { extent, contents, holds_job: holds_job | planned.valid }
}

/// The frame position of a job's first unit.
fn start(lane: &Lane, selection: Selection) -> Sig {
    let header = &lane.layout.event_header;
    let starts = header.forms.iter().map(|form| {
        lane.position(lane.body_start - header.bits(form)).named(&format!("{}_START", form.name.to_uppercase()))
    });
    let has_later_pieces = lane.pieces.iter().any(|piece| !piece.starts_event);
    let no_header =
        has_later_pieces.then(|| (!selection.forms.any(), lane.position(lane.body_start).named("BODY_START")));
    one_hot_mux(lane.position_bits(), selection.forms.each_bit().zip(starts).chain(no_header))
}

/// The padding of the last of `pieces`.
fn padding(lane: &Lane, pieces: Sig) -> Sig {
    let is_last = |at: u32| if lane.pieces_in_a_job() > 1 { !pieces.above(at + 1).any() } else { high() };
    let padding = |bits: u32| constant(bits.into(), PADDING_BITS);
    let each = lane.pieces.iter().zip(0..);
    one_hot_mux(PADDING_BITS, each.map(|(piece, at)| (pieces.bit(at) & is_last(at), padding(piece.padding_bits))))
}
