//! The packer for fast links: a chunk of the frame in each cycle, with no pause between events or packets.

mod fields;
mod gearbox;
mod picker;
mod runs;

use self::gearbox::Chunk;
use self::picker::Job;
use super::frame::{self, Row, Selection, Source};
use super::lane::Lane;
use super::packer::{Inputs, Packer};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, constant, high, low, one_hot_mux, ones, zeros};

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
    let about = "Puts the current job's event header and fields side by side, first bit lowest. Headers of every form \
                 end at the same bit, where the fields begin, so nothing is shifted.";
    let f = lane.block("frame", clock, about);
    let about = "Steps through the chunks of the frame that each job covers, and decides where packets end. Nothing \
                 after this block stalls: a packet keeps enough room for what is under way.";
    let b = lane.block("packer", clock, about);
    let advance = b.state("advance", 1, 1).note("The planned job starts, and the pipeline behind it moves");
    let (planned, next_is_boundary, holds_rows) = plan(inputs, Stages { block: b, enable: advance });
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
    let row = inputs.row.unpacked(f, f.flop("row", queue.data), late("job_time", control.time));
    let selection = planned.selection.map(late);
    let (mut frame, mut frame_stages) = lay_out(lane, f, selection, &row);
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
    let port = fields::build(inputs, &words, row.time, time_is_ready);
    Packer {
        close,
        takes_event: advance & planned.has_piece,
        tick: b.flag("tick", advance & control.tick),
        full,
        holds_rows,
        counted: low(),
        write: port.write,
        write_address: port.address,
        write_data: port.data,
        commit: port.commit,
        last_word: Some(words.last_word),
    }
}

/// Also returns whether the job behind the planned one is a boundary, and whether any stage holds part of a row.
fn plan(inputs: &Inputs, stages: Stages) -> (Planned, Sig, Sig) {
    let (lane, b) = (inputs.lane, stages.block);
    let (mut job, holds_rows) = picker::build(inputs, stages.enable);
    let mut holds_job = holds_rows | job.valid;
    let mut may_close = !job.control.continues_event(lane);
    let (mut is_run, mut run_stop) = (low(), zeros(lane.position_bits()));
    if lane.layout.sizing.whole_rows {
        let (units, taken) = stages.sum("run_units", runs::lengths(lane, b, job.control.pieces, &job.control.stops));
        let units = stages.hold("run_units", units);
        for stage in 0..=taken {
            job = job.held(stages, &format!("summing{stage}"));
            holds_job = holds_job | job.valid;
        }
        is_run = !job.control.form.any();
        may_close = job.starts_row | !job.valid;
        run_stop = units.resize(lane.position_bits()).plus(-1);
    }
    let selection = Selection::of(lane, &job.control);
    let selection =
        Selection { pieces: selection.pieces.gated(!is_run), forms: selection.forms.gated(!is_run), ..selection };
    let named = selection.map(|name, value| b.wire(&format!("next_{name}"), value));
    let planned = Planned {
        job: job.held(stages, "planned"),
        selection: named.map(|name, value| stages.hold(&format!("selected_{name}"), value)),
        is_run: stages.hold("is_run", is_run),
        has_piece: b.hold_flag("has_piece", stages.enable, job.control.pieces.any()),
        may_close: stages.hold("may_close", may_close),
        start: stages.hold("start", is_run.mux(constant(0, lane.position_bits()), start(lane, named))),
        stop: stages.hold("planned_stop", is_run.mux(run_stop, job.control.stop(lane))),
        padding: stages.hold("planned_padding", padding(lane, job.control.pieces)),
    };
    let holds_job = holds_job | planned.job.valid;
    (planned, job.control.boundary, holds_job)
}

/// The frame position of a job's first unit.
fn start(lane: &Lane, selection: Selection) -> Sig {
    let header = &lane.layout.event_header;
    let starts = header.forms.iter().map(|form| lane.position(lane.body_start - header.bits(form)));
    let has_later_pieces = lane.pieces.iter().any(|piece| !piece.starts_event);
    let no_header = has_later_pieces.then(|| (!selection.forms.any(), lane.position(lane.body_start)));
    one_hot_mux(lane.position_bits(), selection.forms.each_bit().zip(starts).chain(no_header))
}

/// The bits at the end of a job that only align the next event.
fn padding(lane: &Lane, pieces: Sig) -> Sig {
    let is_last = |at: u32| if lane.layout.sizing.whole_rows { !pieces.above(at + 1).any() } else { high() };
    let each = lane.pieces.iter().zip(0..);
    one_hot_mux(3, each.map(|(piece, at)| (pieces.bit(at) & is_last(at), constant(piece.padding_bits.into(), 3))))
}

/// The frame, which is zero outside the job, and its stages.
fn lay_out(lane: &Lane, b: Block, selection: Selection, row: &Row) -> (Sig, u32) {
    let headers = lane.layout.event_header.forms.iter().zip(selection.forms.each_bit()).map(|(form, chosen)| {
        let bits = b.wire(&format!("{}_header", form.name), frame::header_bits(lane, form, selection.id, row.time));
        Source { chosen, lsb: lane.body_start - bits.width(), bits }
    });
    let sources: Vec<_> = headers.chain(selection.bodies(lane, b, &row.probes, lane.body_start)).collect();
    let (bits, stages) = frame::overlay(lane, b, "bits", &sources, false);
    (bits.resize(lane.frame_bits), stages)
}
