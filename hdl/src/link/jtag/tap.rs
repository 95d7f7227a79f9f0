//! The three ways to a JTAG data register: the core's own TAP, and two vendors' primitives.

use tracefab_schema::control::jtag::{IDCODE, IDCODE_INSTRUCTION, TRACE_INSTRUCTION};
use tracefab_schema::link::Tap;
use tracefab_schema::model::JtagPort;

use crate::rtl::{Block, Clock, Design, Sig, concat, constant, low};

/// The core's data register, as seen at the rising edges of `tck`.
#[derive(Clone, Copy)]
pub struct DataRegister {
    pub tck: Clock,
    pub capture: Sig,
    pub shift: Sig,
    pub tdi: Sig,
    /// A forward wire: the bit that the next shift sends.
    pub tdo: Sig,
}

/// Adds the port. `clock` only stands in until TCK is known.
pub fn data_register(design: &Design, clock: Clock, port: JtagPort) -> DataRegister {
    match port {
        JtagPort::Pins => own_tap(design),
        JtagPort::Ecp5 => jtagg(design.block("tap", clock, "The ECP5's JTAG port, under instruction ER1.")),
        JtagPort::Series7 => bscane2(design.block("tap", clock, "The 7-series JTAG port, under instruction USER4.")),
    }
}

/// The states of IEEE 1149.1, with the codes of its example.
#[derive(Clone, Copy)]
enum State {
    Exit2Dr,
    Exit1Dr,
    ShiftDr,
    PauseDr,
    SelectIr,
    UpdateDr,
    CaptureDr,
    SelectDr,
    Exit2Ir,
    Exit1Ir,
    ShiftIr,
    PauseIr,
    Idle,
    UpdateIr,
    CaptureIr,
    Reset,
}

fn own_tap(design: &Design) -> DataRegister {
    use State::*;
    let tck = design.clock("jtag_tck", "JTAG clock; unrelated to clk, and may stop at any time");
    let tms = design.input("jtag_tms", 1, tck, "JTAG mode select");
    let tdi = design.input("jtag_tdi", 1, tck, "JTAG data in");
    let about = "An IEEE 1149.1 TAP with IDCODE, BYPASS and the trace register. \
        Only TMS resets it, so the chain outlives a reset of the core.";
    let b = design.block("tap", tck, about);

    let state = b.reg("state", 4).note("Coded as in the standard's example");
    let is = |wanted: State| state.is(wanted as u64);
    let by_tms = |at_0: State, at_1: State| tms.mux(constant(at_1 as u64, 4), constant(at_0 as u64, 4));
    let moves = [
        (Idle, Idle, SelectDr),
        (SelectDr, CaptureDr, SelectIr),
        (CaptureDr, ShiftDr, Exit1Dr),
        (ShiftDr, ShiftDr, Exit1Dr),
        (Exit1Dr, PauseDr, UpdateDr),
        (PauseDr, PauseDr, Exit2Dr),
        (Exit2Dr, ShiftDr, UpdateDr),
        (UpdateDr, Idle, SelectDr),
        (SelectIr, CaptureIr, Reset),
        (CaptureIr, ShiftIr, Exit1Ir),
        (ShiftIr, ShiftIr, Exit1Ir),
        (Exit1Ir, PauseIr, UpdateIr),
        (PauseIr, PauseIr, Exit2Ir),
        (Exit2Ir, ShiftIr, UpdateIr),
        (UpdateIr, Idle, SelectDr),
    ];
    // Reset comes last, so that a simulator's unknown state counts as Reset too.
    moves.into_iter().fold(state, |state, (from, at_0, at_1)| state.when(is(from), by_tms(at_0, at_1)));
    state.otherwise(by_tms(Idle, Reset));

    let code = |instruction: u32| constant(instruction.into(), Tap::Own.instruction_bits());
    let shifted = b.reg("instruction_shift", Tap::Own.instruction_bits());
    shifted.when(is(CaptureIr), code(0b01)).when(is(ShiftIr), concat([shifted.above(1), tdi]));
    let selected = |name: &str, instruction: u32| {
        let after_reset = constant((instruction == IDCODE_INSTRUCTION).into(), 1);
        b.reg(name, 1).when(is(Reset), after_reset).when(is(UpdateIr), shifted.equals(code(instruction)))
    };
    let is_idcode = selected("is_idcode", IDCODE_INSTRUCTION);
    let is_trace = selected("is_trace", TRACE_INSTRUCTION);

    let (captures, shifts) = (b.wire("captures", is(CaptureDr)), b.wire("shifts", is(ShiftDr)));
    let idcode = b.reg("idcode", 32);
    idcode.when(captures, constant(IDCODE.into(), 32)).when(shifts, concat([idcode.above(1), tdi]));
    let bypass = b.reg("bypass", 1).when(captures, low()).when(shifts, tdi);

    let tdo = b.forward("trace_bit", 1);
    let data = is_trace.mux(tdo, is_idcode.mux(idcode.bit(0), bypass));
    let out = b.clocked(tck.falling()).flop("tdo", is(ShiftIr).mux(shifted.bit(0), shifts & data));
    design.output("jtag_tdo", out, "JTAG data out; changes as TCK falls, and is always driven");
    DataRegister {
        tck,
        capture: b.wire("capture", is_trace & captures),
        shift: b.wire("shift", is_trace & shifts),
        tdi,
        tdo,
    }
}

/// `JTAGG`'s outputs change as TCK rises, and would race a clock that takes the fabric's routing, so they are sampled
/// as it falls. `JTDI` is a cycle late: `tdi` acts as one more bypass bit in the chain.
fn jtagg(b: Block) -> DataRegister {
    let tdo = b.forward("trace_bit", 1);
    let outputs = ["JTCK", "JTDI", "JSHIFT", "JCE1", "JCE2", "JUPDATE", "JRSTN", "JRTI1", "JRTI2"];
    let pins = b.primitive("JTAGG", &[], &[("JTDO1", tdo), ("JTDO2", low())], &outputs, "JTCK");
    let (tck, jtdi, jshift, jce) = (Clock::rising(pins[0]), pins[1], pins[2], pins[3]);
    let b = b.clocked(tck.falling());
    let capture = b.flop("capture", jce & !jshift);
    let shift = b.flop("shift", jce & jshift);
    let tdi = b.reg("tdi", 1).note("The bit that the last shift took in").when(capture, low()).when(shift, jtdi);
    DataRegister { tck, capture, shift, tdi, tdo }
}

fn bscane2(b: Block) -> DataRegister {
    let tdo = b.forward("trace_bit", 1);
    let outputs = ["TCK", "TDI", "SEL", "CAPTURE", "SHIFT", "DRCK", "RESET", "RUNTEST", "TMS", "UPDATE"];
    let pins = b.primitive("BSCANE2", &[("JTAG_CHAIN", "4")], &[("TDO", tdo)], &outputs, "TCK");
    let (capture, shift) = (b.wire("captures", pins[2] & pins[3]), b.wire("shifts", pins[2] & pins[4]));
    DataRegister { tck: Clock::rising(pins[0]), capture, shift, tdi: pins[1], tdo }
}
