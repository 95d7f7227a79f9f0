//! Builds each frame, a byte at a time and without a pause, and leaves the shortest legal gap between two.
//!
//! | Stage | Does |
//! |---|---|
//! | 0 | Looks up the [`Step`] |
//! | 1, 2 | Counts the places to copy from, and reads the memories |
//! | 3 | Chooses the byte |
//! | 4 | Adds it to the checksum |
//! | 5 | Puts the preamble or the checksum in its place |

use tracefab_schema::control::ethernet::{AnswerKind, FIX_BYTES};
use tracefab_schema::link::Endpoint;

use super::checksum::Sum;
use super::cursor::Cursor;
use super::datagrams::Datagram;
use super::frame::*;
use super::frame_memory::Stored;
use super::header::{self, Step};
use super::phy::{Line, PREAMBLE_BYTE, START_BYTE, part_counter};
use super::session::{Progress, Work};
use crate::rtl::{Block, Clock, Design, Sig, any, constant, high, low, one_hot_mux, ports};

const ABOUT: &str = "Sends the waiting answer, or else the offer, or else the next datagram of an open session, with \
all headers and checksums. Reset cuts the frame off and restarts the count of datagrams.";

const GAP_BYTES: Place = 12;
/// Bytes from a frame's end until the place starts over.
const RESTART_BYTES: Place = 4;
const FIRST_PLACE: Place = PREAMBLE.start - GAP_BYTES - FCS_BYTES + RESTART_BYTES;

ports! {
    pub struct Inputs {
        pub work: Work,
        pub datagram: Datagram,
        pub stored: Stored,
    }

    pub struct Outputs {
        pub progress: Progress,
        pub line: Line,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Idle,
    Gap,
    Head,
    Body,
}

/// The frame that is being sent. It holds until the transmitter is idle, so only the first stages may use it.
struct Job {
    is_answer: Sig,
    is_trace: Sig,
    is_arp: Sig,
    is_ping: Sig,
    is_udp: Sig,
    bank: Sig,
    /// The place at which its body ends.
    end: Sig,
}

/// Registers that move on once in the time of a byte.
#[derive(Clone, Copy)]
struct Pipeline {
    b: Block,
    tick: Sig,
}

impl Pipeline {
    /// `value` of stage `from`, as it is in stage `to`.
    fn carry(self, name: &str, value: Sig, from: u32, to: u32) -> Sig {
        (from + 1..=to).fold(value, |value, stage| self.b.hold(&format!("{name}_in_stage_{stage}"), self.tick, value))
    }

    /// The same, low after reset.
    fn carry_flag(self, name: &str, value: Sig, from: u32, to: u32) -> Sig {
        (from + 1..=to)
            .fold(value, |value, stage| self.b.hold_flag(&format!("{name}_in_stage_{stage}"), self.tick, value))
    }
}

pub fn build(design: &Design, clock: Clock, endpoint: Endpoint, inputs: Inputs) -> Outputs {
    design.module("ethernet_transmitter", clock, ABOUT, inputs, |b, inputs| transmit(b, endpoint, inputs))
}

fn transmit(b: Block, endpoint: Endpoint, Inputs { work, datagram, stored }: Inputs) -> Outputs {
    use State::*;
    let tick = b.wire("tick", part_counter(b, endpoint.phy, b.clock.reset.expect("the link's clock has a reset")));
    let pipe = Pipeline { b, tick };
    let state = b.one_hot_machine("state", &[Idle, Gap, Head, Body]);
    let (is_idle, in_head, in_body) = (state.is(Idle), state.is(Head), state.is(Body));
    let starts =
        b.wire("starts", tick & is_idle & (work.has_answer | work.has_offer | (work.is_open & datagram.waits)));
    let job = choose(b, tick & is_idle, work, datagram);
    datagram.taken.drive(starts & !work.has_answer & !work.has_offer);

    let cursor = Cursor::new(b, FIRST_PLACE..BODY, is_idle, tick);
    let step = header::step(b, endpoint, cursor, [job.is_arp, job.is_ping, job.is_udp]);
    let place = b.reg("copied_place", PLACE_BITS).note("In stage 1; in a body, it is the byte's own place");
    place.when(tick, step.jumps.mux(step.jump_place, place.plus(1)));
    let is_in_order = pipe.carry("is_in_order", cursor.at_any(SHORTEST_END..BODY) | in_body, 0, 1);
    // In stage 2: this byte is the first that meets the condition, or comes after it.
    let since =
        |name: &str, condition: Sig| b.reg(name, 1).when(tick & state.is(Gap), low()).when(tick & condition, high());
    let past_body = since("past_body", is_in_order & place.equals(job.end));
    let past_fix = (1..=FIX_BYTES).fold(past_body, |before, count| since(&format!("past_body_by_{count}"), before));
    let is_padded =
        since("is_padded", is_in_order & is_at(place.bits(0..PADDED_END.ilog2() + 1), PADDED_END, "PADDED_END"));
    let is_done = b.wire("is_done", is_padded & (past_fix | (past_body & !job.is_udp)));
    state.go(Idle, starts, Gap).go(Gap, tick & cursor.at(PREAMBLE.start - 1), Head);
    state.go(Head, tick & cursor.at(BODY - 1), Body).go(Body, tick & is_done, Idle);
    let finishes = b.wire("finishes", tick & in_body & is_done);

    let before_end = |name: &str, flag: Sig| pipe.carry(name, pipe.carry(name, flag, 0, 2) & !past_body, 2, 3);
    stored.reads.drive(tick);
    stored.bank.drive(job.bank);
    stored.place.drive(place);
    datagram.reads.drive(tick);
    datagram.place.drive(place);

    let sequence = b.state("sequence", 16, 0).note("Datagrams of the trace sent so far");
    sequence.when(finishes & job.is_trace, sequence.plus(1));
    let copies = before_end("copies", step.copies | (in_body & !job.is_trace & !job.is_arp));
    let from_memories =
        one_hot_mux(8, [(copies, stored.data), (before_end("sends_trace", in_body & job.is_trace), datagram.data)]);
    let other_byte = numbers(pipe, &job, sequence, cursor, step) | pipe.carry("constant_byte", step.constant, 0, 2);
    let byte = pipe.carry("byte", from_memories | pipe.carry("other_byte", other_byte, 2, 3), 3, 4);

    let adds = pipe.carry("adds", step.adds | in_body, 0, 4);
    let restarts = job.is_ping & cursor.at(ICMP_TYPE.start - 1);
    let clears = pipe.carry("clears_sum", restarts | state.is(Gap), 0, 4);
    let is_icmp = pipe.carry("starts_icmp_sum", restarts, 0, 4);
    let echo_request = constant(u16::from_be_bytes(ECHO_REQUEST).into(), 16).named("ECHO_REQUEST");
    let sum = Sum::new(b, "sum", tick & clears, echo_request.masked(is_icmp), tick, byte.masked(adds));

    let fixes = job.is_udp & past_body & !past_fix;
    let sends_sum = pipe.carry("sends_sum", pipe.carry("is_sum", step.is_sum, 0, 2) | fixes, 2, 5);
    let is_inverted = pipe.carry("sum_is_inverted", !(job.is_ping & cursor.at_any(ICMP_CHECKSUM)), 0, 5);
    let checksum = sum.latest ^ is_inverted.repeat(8);
    let shown = pipe.carry("shown_byte", byte.masked(!pipe.carry("hides", step.hides, 0, 4)), 4, 5);
    let in_preamble = b.state("in_preamble", 1, 0).when(tick & cursor.at(PREAMBLE.start - 1), high());
    in_preamble.when(tick & cursor.at(PREAMBLE.end - 1), low());
    let is_sent = pipe.carry_flag("is_sent", (in_head & !in_preamble) | in_body, 0, 2) & !is_done;
    let in_preamble = pipe.carry_flag("in_preamble", in_preamble, 0, 5);
    let in_frame_4 = pipe.carry_flag("in_frame", is_sent, 2, 4);
    let in_frame = pipe.carry_flag("in_frame", in_frame_4, 4, 5);
    let preamble =
        in_frame_4.mux(constant(START_BYTE, 8).named("START_BYTE"), constant(PREAMBLE_BYTE, 8).named("PREAMBLE_BYTE"));
    let data = in_preamble.mux(preamble, sends_sum.mux(checksum, shown));
    let lately =
        (5..5 + FCS_BYTES as u32).fold(in_frame, |flag, stage| pipe.carry_flag("in_frame", flag, stage, stage + 1));

    let progress = Progress { offers: starts & !work.has_answer, answered: finishes & job.is_answer };
    Outputs { progress, line: Line { tick, data, in_preamble, in_frame, in_fcs: lately & !in_frame } }
}

fn choose(b: Block, may_start: Sig, work: Work, datagram: Datagram) -> Job {
    let hold = |name: &str, value| b.hold(&format!("job_{name}"), may_start, value);
    let (is_arp, is_ping) = (work.has_answer & work.answer_is_arp, work.has_answer & work.answer_is_ping);
    let (is_trace, usual_end) = (!work.has_answer & !work.has_offer, at(TOKEN.end, PLACE_BITS).named("USUAL_END"));
    let ends = [(is_ping, work.ping_length), (is_trace, datagram.end), (!is_ping & !is_trace, usual_end)];
    Job {
        is_answer: hold("is_answer", work.has_answer),
        is_trace: hold("is_trace", is_trace),
        is_arp: hold("is_arp", is_arp),
        is_ping: hold("is_ping", is_ping),
        is_udp: hold("is_udp", !any([is_arp, is_ping])),
        bank: hold("bank", work.host_bank ^ work.has_answer),
        end: hold("end", one_hot_mux(PLACE_BITS, ends)),
    }
}

/// In stage 2, the byte of a length, of the sequence number or of the kind, if the step is one of those; else zero.
fn numbers(pipe: Pipeline, job: &Job, sequence: Sig, cursor: Cursor, step: Step) -> Sig {
    let beyond_end = |start: Place, name| at(FIX_BYTES as Place - start, PLACE_BITS).named(name);
    let is_of_udp = pipe.carry("is_udp_length", cursor.at_any(UDP_LENGTH), 0, 1);
    let length = job.end + is_of_udp.mux(beyond_end(UDP_SOURCE.start, "TO_UDP_LENGTH"), beyond_end(0, "TO_IP_LENGTH"));
    let length = pipe.carry("length", length, 1, 2).resize(16);
    let code = |kind: AnswerKind, name| constant(kind as u64, 8).named(name);
    let not_trace = job.is_answer.mux(code(AnswerKind::Busy, "BUSY"), code(AnswerKind::Offer, "OFFER"));
    let is_low = cursor.at_any([IP_LENGTH, UDP_LENGTH, SEQUENCE].map(|field| field.end - 1));
    let choices = [
        ("is_length_high", step.is_length & !is_low, length.above(8)),
        ("is_length_low", step.is_length & is_low, length.bits(0..8)),
        ("is_sequence_high", step.is_sequence & !is_low, sequence.above(8)),
        ("is_sequence_low", step.is_sequence & is_low, sequence.bits(0..8)),
        ("is_kind", step.is_kind, job.is_trace.mux(code(AnswerKind::Trace, "TRACE"), not_trace)),
    ];
    pipe.b.wire("number_byte", one_hot_mux(8, choices.map(|(name, flag, byte)| (pipe.carry(name, flag, 0, 2), byte))))
}
