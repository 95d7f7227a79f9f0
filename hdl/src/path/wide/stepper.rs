//! Steps through the chunks of the frame that each job covers, and decides where packets end.
//!
//! A job's first chunk is described in the cycle after `advance` takes it. Reset abandons the job.

use super::gearbox::Chunk;
use super::planner::Extent;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, ones, ports};

pub const ABOUT: &str = "Steps through the chunks of the frame that each job covers, and decides where packets end. \
                         Nothing after this block stalls: a packet keeps enough room for what is under way. Reset \
                         abandons the job.";

ports! {
    pub struct Inputs {
        pub job: Extent,
        pub can_close: Sig,
        pub close_is_due: Sig,
        /// The open packet has no room for another job.
        pub full: Sig,
    }

    pub struct Outputs {
        /// The job starts, and the stages behind it move.
        pub advance: Sig,
        /// The queue lets go of the last job's row.
        pub next_row: Sig,
        /// The open packet ends before the job.
        pub close: Sig,
        pub takes_event: Sig,
        /// A heartbeat has arrived.
        pub tick: Sig,
        /// The number of the chunk in the frame.
        pub index: Sig,
        pub chunk: Chunk,
    }
}

pub fn build(lane: &Lane, b: Block, Inputs { job, can_close, close_is_due, full }: Inputs) -> Outputs {
    let offset_bits = (lane.layout.sizing.chunk_bits / lane.unit_bits).ilog2();
    let (first_index, final_index) = (job.start.above(offset_bits), job.stop.above(offset_bits));
    let advance = b.state("advance", 1, 1);
    let close = b.wire("close", advance & can_close & job.may_close & (job.is_boundary | full | close_is_due));

    let index = b.reg("index", first_index.width());
    let last_index = b.hold("last_index", advance, final_index);
    let is_single = b.wire("is_single", first_index.equals(final_index));
    let next_index = b.wire("next_index", index.plus(1));
    let (valid, is_last) = (b.state("chunk_valid", 1, 0), b.reg("is_last", 1).note("The chunk is the job's last"));
    index.otherwise(advance.mux(first_index, next_index));
    is_last.otherwise(advance.mux(is_single, next_index.equals(last_index)));
    valid.otherwise(advance.mux(job.has_piece, valid & !is_last));
    // A boundary always waits a cycle, so that it can see whether a close just before it took the free slot.
    let goes_on = b.wire("goes_on", (is_single | !job.has_piece) & !job.precedes_boundary);
    let resumes =
        b.wire("resumes", (!valid | is_last | next_index.equals(last_index)) & (can_close | !job.is_boundary));
    advance.otherwise(advance.mux(goes_on, resumes) & (can_close | !full));

    let skipped = b.flop("chunk_skipped", job.start.bits(0..offset_bits).masked(advance));
    let end = is_last.mux(b.hold("last_offset", advance, job.stop.bits(0..offset_bits)), ones(offset_bits));
    let chunk = Chunk {
        valid,
        close: b.flag("chunk_close", close),
        skipped,
        units_less_one: end - skipped,
        padding: b.hold("chunk_padding", advance, job.padding),
    };
    let tick = b.flag("tick", advance & job.is_heartbeat);
    Outputs {
        advance,
        next_row: advance & job.starts_row,
        close,
        takes_event: advance & job.has_piece,
        tick,
        index,
        chunk,
    }
}
