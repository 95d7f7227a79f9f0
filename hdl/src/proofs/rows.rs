//! Admission and the row queue, on one clock or across two: each row arrives once, in order and unharmed, each event
//! is either kept or counted, and each loss is reported.

use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;

use super::packer::{expose_closer, no_requests, open_packer};
use super::prover::{Proof, tie};
use super::{layout, main_clock, outputs, packet_field};
use crate::Start;
use crate::parts::gray;
use crate::path::Lane;
use crate::path::admission::{self, Admission};
use crate::path::closer::{Closer, Requests};
use crate::path::crossing::{self, Crossing};
use crate::path::queue::{self, Queue, Reading, Rows};
use crate::rtl::{Clock, Design, Sig, constant, low};
use crate::timebase::Timebase;

const COUNT_BITS: u32 = 2;
const TIME_BITS: u32 = 5;

/// The writing end of a lane, in the main domain or, with two clocks, in the domain `far`.
struct Front<'a> {
    lane: Lane<'a>,
    gray_time: Sig,
    main: Clock,
    writer: Clock,
    crossing: Option<Crossing>,
    admitted: Admission,
    /// To be driven.
    full: Sig,
    resume: Sig,
}

fn small_layout(clocks: u32, events: u32) -> Layout {
    let (domain, clock) = if clocks == 2 { ("clocks.far = '1 MHz'\n", "clock = 'far'") } else { ("", "") };
    let events: String = (0..events).map(|number| format!("[events.e{number}]\n{clock}\n")).collect();
    let mut layout = layout(&format!("flush = '1 us'\n{domain}{events}"));
    packet_field(&mut layout, PacketRole::Discarded).bits = COUNT_BITS;
    packet_field(&mut layout, PacketRole::End).bits = TIME_BITS;
    layout
}

impl<'a> Front<'a> {
    fn new(design: &'a Design, layout: &'a Layout, start: &'a Start) -> Self {
        let timebase = Timebase::new(design, main_clock(design), &Lane::new(design, layout, start, 0), start, 0);
        timebase.stretch_reset(1);
        let (lane, main) = (Lane::new(design, layout, start, layout.streams.len() - 1), timebase.clock);
        let far = design.clock("far_clk", "");
        let crossing = (!lane.is_main()).then(|| Crossing::new(&lane, far, main, timebase.rst));
        crossing.iter().for_each(|crossing| crossing.stretch_reset(crossing::STAGES));
        let writer = crossing.as_ref().map_or(main, Crossing::clock);

        let fired = design.input("fired", lane.stream.records.len() as u32, writer, "");
        let wires = design.block("wires", writer, "");
        let (full, resume) = (wires.forward("full", 1), wires.forward("resume", 1));
        let inputs = admission::Inputs {
            fired: &fired.chunks(1),
            any_fired: fired.any(),
            tick: design.input("tick", 1, writer, ""),
            full,
            reset_is_next: timebase.reset_is_next,
            resume,
            counted: low(),
            longest_loss: None,
        };
        let admitted = admission::build(&lane, writer, &inputs);
        outputs(design, &[("reader_reset", main.reset.unwrap()), ("writer_reset", writer.reset.unwrap())]);
        outputs(design, &[("push", admitted.push), ("dropping", admitted.dropping), ("resuming", admitted.resuming)]);
        Self { lane, gray_time: timebase.gray_time, main, writer, crossing, admitted, full, resume }
    }

    /// Adds the queue, with rows of one control bit and one data bit.
    fn add_queue(&self, depth: u32, ahead: bool) -> Queue {
        let design = self.lane.design;
        let word = design.input("word", 2, self.writer, "");
        let rows = Rows { push: self.admitted.push, control: word.bit(0), data: word.bit(1) };
        let reading = Reading { depth, ahead, crossing: self.crossing.as_ref().map(Crossing::reader) };
        let queue = queue::build(design.block("queue", self.writer, ""), &rows, reading);
        self.full.drive(queue.full);
        queue.fetch.drive(design.input("fetch", 1, self.main, ""));
        queue.next_row.drive(design.input("next_row", 1, self.main, ""));
        outputs(design, &[("full", queue.full), ("available", queue.available)]);
        outputs(design, &[("control", queue.control), ("data", queue.data)]);
        queue
    }

    /// Adds the closer, and the handshake between it and a further domain.
    fn add_closer(&self, rows_waiting: Sig) {
        let (design, closer) = (self.lane.design, Closer::new(&self.lane, self.main));
        let loss = self.crossing.as_ref().unwrap().loss(&self.admitted, &closer);
        self.resume.drive(loss.resume);
        let requests = Requests {
            rows_waiting: closer.block().flop("rows_waiting", rows_waiting),
            has_free_slot: design.input("has_free_slot", 1, self.main, ""),
            dropping: loss.dropping,
            count_is_steady: loss.count_is_steady,
            ..no_requests()
        };
        closer.connect(&open_packer(design, self.main), &requests);
        expose_closer(design, &closer);
        design.output("count", loss.discarded, "");
    }
}

fn proof(
    clocks: u32,
    events: u32,
    properties: &'static str,
    parameters: &[(&'static str, u32)],
    complete: impl Fn(&Design, &Front),
) -> Proof {
    let (design, layout, start) = (Design::new("dut", ""), small_layout(clocks, events), Start::default());
    complete(&design, &Front::new(&design, &layout, &start));
    Proof { design: design.finish().text, properties, parameters: parameters.to_vec() }
}

fn queue(clocks: u32, depth: u32, ahead: bool) -> Proof {
    let parameters = [("CLOCKS", clocks), ("DEPTH", depth), ("AHEAD", ahead.into())];
    proof(clocks, 1, include_str!("queue.sv"), &parameters, |design, front| {
        front.add_queue(depth, ahead);
        front.resume.drive(design.input("resume", 1, front.writer, ""));
    })
}

#[test]
fn queue_on_one_clock() {
    for ahead in [false, true] {
        let queue = queue(1, 4, ahead);
        queue.holds();
        queue.catches(tie("queue", "full", "1'b0"), "data_in_order");
        queue.catches(tie("queue", "available", "1'b0"), "is_delivered");
    }
}

#[test]
fn queue_across_two_clocks() {
    for ahead in [false, true] {
        let queue = queue(2, 4, ahead);
        queue.holds();
        queue.catches(tie("queue", "full", "1'b0"), "data_in_order");
        queue.catches(tie("far_crossing", "writer_ready", "1'b1"), "nothing_invented");
    }
}

#[test]
fn kept_plus_discarded_equals_fired() {
    let admission = |events| {
        let parameters = [("EVENTS", events), ("COUNT_BITS", COUNT_BITS)];
        proof(1, events, include_str!("admission.sv"), &parameters, |design, front| {
            let Admission { discarded, count_stages, .. } = front.admitted;
            front.full.drive(design.input("full", 1, front.writer, ""));
            front.resume.drive(design.input("resume", 1, front.writer, ""));
            outputs(design, &[("discarded", discarded), ("count_stages", constant(count_stages.into(), 3))]);
        })
    };
    [1, 5].into_iter().for_each(|events| admission(events).holds());
    admission(5).catches(tie("admission", "count_filled_d1", "1'b1"), "the_rest_are_counted");
    admission(1).catches(tie("admission", "dropped", "dropping"), "the_rest_are_counted");
    admission(1).catches(tie("admission", "dropping", "1'b0"), "losses_are_marked");
}

#[test]
fn loss_begins_after_the_last_row() {
    let losses = proof(2, 1, include_str!("losses.sv"), &[("COUNT_BITS", COUNT_BITS)], |design, front| {
        front.add_closer(front.add_queue(4, false).available | design.input("holds_row", 1, front.main, ""));
    });
    losses.holds();
    losses.catches(tie("far_crossing", "dropping_seen_d2", "dropping_seen"), "loss_spans_no_row");
}

#[test]
fn loss_is_reported_once_and_exactly() {
    let handshake = proof(2, 1, include_str!("handshake.sv"), &[("COUNT_BITS", COUNT_BITS)], |design, front| {
        front.full.drive(design.input("full", 1, front.writer, ""));
        front.add_closer(design.input("rows_waiting", 1, front.main, ""));
    });
    handshake.holds();
    handshake.catches(tie("far_crossing", "resume_answer_seen", "resume_request"), "count_is_exact");
}

#[test]
fn time_crosses_within_a_cycle() {
    let time = proof(2, 1, include_str!("time.sv"), &[("TIME_BITS", TIME_BITS)], |design, front| {
        front.full.drive(low());
        front.resume.drive(low());
        let stamp = front.crossing.as_ref().unwrap().time(front.gray_time, crossing::STAGES);
        design.output("stamp", gray::decode(stamp), "");
    });
    time.holds();
    time.catches(tie("far_crossing", "main_reset", "main_reset_meta"), "within_a_cycle");
}
