//! The flight recorder with the main domain's ring, under any commands: a window is the last rows in order, holds its
//! trigger, and ends after its share.

use tracefab_schema::control::RegisterMap;
use tracefab_schema::layout::History;

use super::prover::{Proof, tie};
use super::{layout, main_clock, outputs};
use crate::Start;
use crate::control::Write;
use crate::control::settings::{self, Sources};
use crate::path::queue::{Ring, Rows, Shape, one_clock};
use crate::path::{Lane, window};
use crate::recorder::{self, Progress};
use crate::rtl::{Design, high, low};

const DEPTH: u32 = 8;

fn proof() -> Proof {
    let (design, start) = (Design::new("dut", ""), Start::default());
    let layout = layout("link = 'uart'\nrecorder.depth = 8\n[events.e]");
    let (lane, clock, map) = (Lane::new(&design, &layout, &start, 0), main_clock(&design), RegisterMap::new(&layout));
    let input = |name, width| design.input(name, width, clock, "");
    let host = Some(Write { valid: input("command_valid", 1), word: input("command", Write::word_bits(&map)) });
    let controls = settings::build(&design, clock, &map, Sources { host, cpu: None }).now;

    let progress = Progress::forward(&design);
    let inputs = recorder::Inputs { controls, cause: input("cause", 1), flush: input("flush", 1), progress };
    let phase = recorder::build(&design, clock, &layout.schema, inputs);

    // Admission, as its own proof has it.
    let full = design.forward("is_full", 1);
    let push = (input("fired", 1) | phase.mark | phase.expired) & (progress.is_ready | !full);
    let rows = Rows { push, control: phase.mark, data: input("word", 1) };
    let inputs =
        window::main::Inputs { rows, phase, is_calm: !full, is_tight: low(), may_end: push, has_packets: high() };
    let window = window::main::build(&lane, clock, History { rows: DEPTH, time_bits: 0, in_packets: false }, 0, inputs);
    let ring = Some(Ring { hold: low(), may_evict: window.may_evict });
    let shape = Shape { depth: DEPTH, reads_ahead: false, latency: 0 };
    let queue = one_clock::build(&lane, clock, shape, DEPTH - 1, one_clock::Inputs { rows: window.out, ring });
    let (status, is_ready, ends) = (queue.status, window.is_ready, window.ends);
    full.drive(status.full);
    progress.drive(&[Progress {
        is_ready,
        ends,
        is_complete: low(),
        has_row: window.out.push,
        is_busy: status.has_rows,
    }]);

    queue.out.fetch.drive(input("fetch", 1));
    outputs(&design, &[("push", window.out.push), ("is_mark", window.out.control), ("pushed_word", window.out.data)]);
    outputs(&design, &[("evicts", status.evicts), ("available", queue.out.available), ("data", queue.out.data)]);
    outputs(&design, &[("armed", phase.armed), ("triggered", phase.triggered), ("stopped", phase.stopped)]);
    outputs(&design, &[("restarts", phase.arms | phase.disarms), ("expired", phase.expired), ("after", phase.after)]);
    let parameters = vec![("DEPTH", DEPTH), ("COMMAND_BITS", Write::word_bits(&map))];
    Proof { design: design.finish().text, properties: include_str!("recorder.sv"), parameters }
}

#[test]
fn a_window_holds_its_trigger_and_its_share() {
    let recorder = proof();
    recorder.holds();
    recorder.catches(tie("queue", "evicts", "1'b0"), "ring_never_overflows");
    recorder.catches(tie("window", "rows_will_be_spent", "1'b1"), "share_is_exact");
}
