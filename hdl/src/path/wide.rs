//! The packer for fast links: a chunk of the frame in each cycle, with no pause between events or packets.

use super::frame::{self, Selection};
use super::gearbox::{self, Chunk};
use super::packer::{Inputs, Packer};
use super::picker::Job;
use super::{runs, wide_fields};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, constant, low, ones, zeros};

/// A job with its place in the frame.
struct Planned {
    job: Job,
    selection: Selection,
    /// The job is a run of whole events instead of `selection`.
    is_run: Sig,
    has_piece: Sig,
    may_close: Sig,
    start: Sig,
    stop: Sig,
    padding: Sig,
}

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, queue, closer, .. } = *inputs;
    let f = lane.block("frame", clock, frame::ABOUT);
    let about = "Steps through the chunks of the frame that each job covers, and decides where packets end. Nothing \
                 after this block stalls: a packet keeps enough room for what is under way.";
    let b = lane.block("packer", clock, about);
    let advance = b.state("advance", 1, 1).note("The planned job starts, and the pipeline behind it moves");
    let (planned, next_is_boundary, holds_job) = plan(inputs, Stages { block: b, enable: advance });
    let control = &planned.job.control;
    let chunk_bits = lane.layout.sizing.chunk_bits;
    let offset_bits = (chunk_bits / lane.unit_bits).ilog2();

    let full = b.forward("full", 1);
    let wants_close = planned.may_close & (control.boundary | full | closer.due);
    let close = b.wire("close", advance & closer.can_close & wants_close);
    queue.next_row.drive(advance & planned.job.starts_row);

    let index = b.reg("index", lane.position_bits() - offset_bits).note("The chunk being read");
    let last_index = b.hold("last_index", advance, planned.stop.above(offset_bits));
    let is_single = b.wire("is_single", planned.start.above(offset_bits).equals(planned.stop.above(offset_bits)));
    let next_index = b.wire("next_index", index.plus(1));
    let (busy, is_last) = (b.state("busy", 1, 0), b.reg("is_last", 1));
    index.otherwise(advance.mux(planned.start.above(offset_bits), next_index));
    is_last.otherwise(advance.mux(is_single, next_index.equals(last_index)));
    busy.otherwise(advance.mux(planned.has_piece, busy & !is_last));
    // A boundary always waits a cycle, so that it can see whether a close just before it took the free slot.
    let goes_on = (is_single | !planned.has_piece) & !next_is_boundary;
    let resumes = (!busy | is_last | next_index.equals(last_index)) & (closer.can_close | !control.boundary);
    advance.otherwise(advance.mux(goes_on, resumes) & (closer.can_close | !full));

    let skipped = b.flop("skipped", planned.start.bits(0..offset_bits).gated(advance));
    let end = is_last.mux(b.hold("stop", advance, planned.stop.bits(0..offset_bits)), ones(offset_bits));
    let chunk = Chunk {
        valid: busy,
        close: b.flag("closing", close),
        skipped,
        units_less_one: b.wire("units_less_one", end - skipped),
        padding: b.hold("padding", advance, planned.padding),
    };

    // The row's data arrives two cycles after its first chunk is counted.
    let late = |name: &str, value: Sig| Stages::flowing(f).delay(name, f.hold(name, advance, value), 2);
    let tick = b.flag("tick", advance & control.tick);
    let row = inputs.row(f, f.flop("row", queue.data), b.flag("tick_d1", tick), late("job_time", control.time));
    let selection = planned.selection.map(late);
    let (mut frame, mut frame_stages) = frame::build(lane, f, selection, &row);
    if lane.layout.sizing.whole_rows {
        let stops: Vec<_> =
            control.stops.iter().enumerate().map(|(at, stop)| late(&format!("stop_{at}"), *stop)).collect();
        let (run, stages) = runs::build(lane, f, late("run", control.pieces.gated(planned.is_run)), &stops, &row);
        let both = stages.max(frame_stages);
        let aligned = |name, bits, taken| Stages::flowing(f).delay(name, bits, both - taken);
        (frame, frame_stages) =
            (f.flop("either", aligned("bits", frame, frame_stages) | aligned("run", run, stages)), both + 1);
    }
    let chunks = frame.chunks(chunk_bits).into_iter().map(|chunk| chunk.resize(chunk_bits)).collect();
    let index = Stages::flowing(f).delay("index", index, 2 + frame_stages);
    let (bits, select_stages) = Stages::flowing(f).select("chunk", index, chunks);

    let words = gearbox::build(inputs, &chunk, close, bits, 2 + frame_stages + select_stages);
    full.drive(words.full);
    let time_is_ready = Stages::flowing(b).delay_flag("closing", chunk.close, 2);
    let port = wide_fields::build(inputs, &words, row.time, time_is_ready);
    Packer {
        advance,
        close,
        close_is_boundary: control.boundary,
        takes_event: advance & planned.has_piece,
        tick,
        full,
        holds_job,
        write: port.write,
        write_address: port.address,
        write_data: port.data,
        commit: port.commit,
        last_word: words.last_word,
    }
}

/// Also returns whether the job behind the planned one is a boundary, and whether any stage holds a job.
fn plan(inputs: &Inputs, stages: Stages) -> (Planned, Sig, Sig) {
    let (lane, b): (_, Block) = (inputs.lane, stages.block);
    let mut job = inputs.picker.job.clone();
    let mut holds_job = job.valid;
    let (mut is_run, mut run_stop) = (low(), zeros(lane.position_bits()));
    if lane.layout.sizing.whole_rows {
        let (units, taken) = stages.sum("run_units", runs::lengths(lane, b, job.control.pieces, &job.control.stops));
        let units = stages.hold("run_units", units);
        for stage in 0..=taken {
            job = job.held(stages, &format!("summing{stage}"));
            holds_job = holds_job | job.valid;
        }
        is_run = !job.control.form.any();
        run_stop = units.resize(lane.position_bits()).plus(-1);
    }
    let selection = Selection::of(lane, &job);
    let selection =
        Selection { pieces: selection.pieces.gated(!is_run), forms: selection.forms.gated(!is_run), ..selection };
    let named = selection.map(|name, value| b.wire(&format!("next_{name}"), value));
    let planned = Planned {
        job: job.held(stages, "planned"),
        selection: named.map(|name, value| stages.hold(&format!("selected_{name}"), value)),
        is_run: stages.hold("is_run", is_run),
        has_piece: b.hold_flag("has_piece", stages.enable, job.control.pieces.any()),
        may_close: stages.hold("may_close", job.may_close(lane)),
        start: stages.hold("start", is_run.mux(constant(0, lane.position_bits()), named.start(lane))),
        stop: stages.hold("planned_stop", is_run.mux(run_stop, job.stop(lane))),
        padding: stages.hold("planned_padding", inputs.padding(&job)),
    };
    let holds_job = holds_job | planned.job.valid;
    (planned, job.control.boundary, holds_job)
}
