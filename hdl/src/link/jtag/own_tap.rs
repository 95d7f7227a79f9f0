//! The core's own TAP, on four pins.

use tracefab_schema::control::jtag::{IDCODE, IDCODE_INSTRUCTION, TRACE_INSTRUCTION};
use tracefab_schema::link::Tap;

use super::register::{Access, DataRegister, Steps};
use crate::rtl::{Block, Design, Sig, concat, constant, low, ports};

const ABOUT: &str = "An IEEE 1149.1 TAP with IDCODE, BYPASS and the trace register. \
Only TMS resets it, so the chain outlives a reset of the core.";

/// The states of IEEE 1149.1 by the codes of its example, each with the next at TMS low and at TMS high.
const STATES: [(&str, &str, &str); 16] = [
    ("EXIT2_DR", "SHIFT_DR", "UPDATE_DR"),
    ("EXIT1_DR", "PAUSE_DR", "UPDATE_DR"),
    ("SHIFT_DR", "SHIFT_DR", "EXIT1_DR"),
    ("PAUSE_DR", "PAUSE_DR", "EXIT2_DR"),
    ("SELECT_IR", "CAPTURE_IR", "RESET"),
    ("UPDATE_DR", "IDLE", "SELECT_DR"),
    ("CAPTURE_DR", "SHIFT_DR", "EXIT1_DR"),
    ("SELECT_DR", "CAPTURE_DR", "SELECT_IR"),
    ("EXIT2_IR", "SHIFT_IR", "UPDATE_IR"),
    ("EXIT1_IR", "PAUSE_IR", "UPDATE_IR"),
    ("SHIFT_IR", "SHIFT_IR", "EXIT1_IR"),
    ("PAUSE_IR", "PAUSE_IR", "EXIT2_IR"),
    ("IDLE", "IDLE", "SELECT_DR"),
    ("UPDATE_IR", "IDLE", "SELECT_DR"),
    ("CAPTURE_IR", "SHIFT_IR", "EXIT1_IR"),
    ("RESET", "IDLE", "RESET"),
];

ports! {
    struct Inputs {
        tms: Sig,
        tdi: Sig,
    }

    struct Outputs {
        /// Changes as TCK falls
        tdo: Sig,
        trace: Access,
    }
}

pub fn build(design: &Design) -> DataRegister {
    let tck = design.clock("jtag_tck", "JTAG clock; unrelated to clk, and may stop at any time");
    let tms = design.input("jtag_tms", 1, tck, "JTAG mode select");
    let tdi = design.input("jtag_tdi", 1, tck, "JTAG data in");
    let Outputs { tdo, trace } = design.module("tap", tck, ABOUT, Inputs { tms, tdi }, tap);
    design.output("jtag_tdo", tdo, "JTAG data out; changes as TCK falls, and is always driven");
    trace.on(tck)
}

fn code(state: &str) -> Sig {
    let code = STATES.iter().position(|(name, ..)| *name == state).expect("a state of the standard");
    constant(code as u64, 4).named(state)
}

fn tap(b: Block, Inputs { tms, tdi }: Inputs) -> Outputs {
    let state = b.reg("state", 4).note("Coded as in the standard's example");
    let is = |wanted| state.equals(code(wanted));
    // Reset is the default, so that a simulator's unknown state counts as Reset too.
    let [moves @ .., (_, after_reset, reset)] = STATES;
    for (from, at_low, at_high) in moves {
        state.when(is(from), tms.mux(code(at_high), code(at_low)));
    }
    state.otherwise(tms.mux(code(reset), code(after_reset)));

    let width = Tap::Own.instruction_bits();
    let shifted = b.reg("instruction_shift", width);
    shifted.when(is("CAPTURE_IR"), constant(0b01, width)).when(is("SHIFT_IR"), concat([shifted.above(1), tdi]));
    let selected = |name: &str, instruction: u32| {
        let after_reset = constant((instruction == IDCODE_INSTRUCTION).into(), 1);
        let instruction = constant(instruction.into(), width).named(&format!("{}_INSTRUCTION", name.to_uppercase()));
        let is_selected = b.reg(&format!("is_{name}"), 1).when(is("RESET"), after_reset);
        is_selected.when(is("UPDATE_IR"), shifted.equals(instruction))
    };
    let (is_idcode, is_trace) = (selected("idcode", IDCODE_INSTRUCTION), selected("trace", TRACE_INSTRUCTION));

    let (captures, shifts) = (b.wire("captures", is("CAPTURE_DR")), b.wire("shifts", is("SHIFT_DR")));
    let idcode = b.reg("idcode_shift", 32);
    idcode.when(captures, constant(IDCODE.into(), 32).named("IDCODE")).when(shifts, concat([idcode.above(1), tdi]));
    let bypass = b.reg("bypass_bit", 1).when(captures, low()).when(shifts, tdi);

    let trace_bit = b.forward("trace_bit", 1);
    let data = b.wire("data_bit", is_trace.mux(trace_bit, is_idcode.mux(idcode.bit(0), bypass)));
    let tdo = b.clocked(b.clock.falling()).flop("tdo", is("SHIFT_IR").mux(shifted.bit(0), shifts & data));
    let steps = Steps { restart: is_trace & captures, shift: is_trace & shifts, tdi };
    Outputs { tdo, trace: Access { steps, trace_bit } }
}
