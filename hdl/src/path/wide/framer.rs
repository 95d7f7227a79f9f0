//! Lays a job's header and pieces out in the frame, and reads a chunk of that in each cycle.
//!
//! A chunk's bits come `latency` cycles after its index. Only the flag that marks a packet's end time has a reset.

use super::followers;
use super::planner::Contents;
use crate::parts::tree::Stages;
use crate::path::frame::{self, Row, Selection, Source};
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, concat, ports};

pub const ABOUT: &str = "Puts the current job's event header and fields side by side, first bit lowest, and reads a \
                         chunk of them in each cycle. Headers of every form end at the same bit, where the fields \
                         begin, so they need no shifter.";

/// Cycles from a job's first chunk to its row, out of the queue's memory and through a register.
const ROW_LATENCY: u32 = 2;

ports! {
    pub struct Inputs {
        /// The job starts.
        pub advance: Sig,
        pub job: Contents,
        /// The number of the chunk to read.
        pub index: Sig,
        /// A packet ends before that chunk.
        pub close: Sig,
        /// The row's probes and time.
        pub row: Sig,
    }

    pub struct Outputs {
        /// The chunk, with zeros outside the job.
        pub bits: Sig,
        pub row_time: Sig,
        /// A packet ends at `row_time`.
        pub is_end_time: Sig,
        pub latency: u32,
    }
}

/// The queue's data words are made up like `stored`.
pub fn build(lane: &Lane, stored: &Row, b: Block, Inputs { advance, job, index, close, row }: Inputs) -> Outputs {
    let flow = Stages::flowing(b);
    let late = |name: &str, value: Sig| {
        let name = format!("current_{name}");
        flow.delay(&name, b.hold(&name, advance, value), ROW_LATENCY)
    };
    let row = stored.unpacked(b, flow.delay("row", row, lane.row_stages()), late("time", job.time));
    let selection = job.first.map(late);
    let (mut frame, mut frame_stages) = lay_out(lane, b, selection, &row);
    if lane.pieces_in_a_job() > 1 {
        let stops: Vec<_> = job.stops.iter().enumerate().map(|(at, stop)| late(&format!("stop_{at}"), *stop)).collect();
        let pieces = followers::Pieces { first: selection.pieces, followers: late("followers", job.followers), stops };
        let (body, stages) = followers::append(lane, b, (frame.above(lane.body_start), frame_stages), &pieces, &row);
        frame = concat([flow.delay("header", frame.bits(0..lane.body_start), stages - frame_stages), body]);
        frame_stages = stages;
    }
    let chunk_bits = lane.layout.sizing.chunk_bits;
    let chunks = frame.resize(lane.frame_bits.next_multiple_of(chunk_bits)).chunks(chunk_bits);
    let (bits, select_stages) = flow.select("chunk", flow.delay("index", index, ROW_LATENCY + frame_stages), chunks);
    let is_end_time = flow.delay_flag("close", close, ROW_LATENCY);
    Outputs { bits, row_time: row.time, is_end_time, latency: ROW_LATENCY + frame_stages + select_stages }
}

/// The header and the first piece, with zeros around them, and the stages that took.
fn lay_out(lane: &Lane, b: Block, selection: Selection, row: &Row) -> (Sig, u32) {
    let headers = lane.layout.event_header.forms.iter().zip(selection.forms.each_bit()).map(|(form, chosen)| {
        let bits = b.wire(&format!("{}_header", form.name), frame::header_bits(lane, form, selection.id, row.time));
        Source { chosen, lsb: lane.body_start - bits.width(), bits }
    });
    let sources: Vec<_> = headers.chain(selection.bodies(lane, b, &row.probes, lane.body_start)).collect();
    frame::overlay(lane, b, "frame", &sources, false)
}
