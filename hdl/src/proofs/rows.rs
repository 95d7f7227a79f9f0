//! Admission and the row queue, on one clock or across two: each row arrives once, in order and unharmed, each event
//! is either kept or counted, and each loss is reported.

use tracefab_schema::Layout;
use tracefab_schema::control::RegisterMap;
use tracefab_schema::layout::PacketRole;

use super::packer::{expose_closer, open_packer};
use super::prover::{Proof, tie};
use super::{layout, main_clock, outputs, packet_field};
use crate::Start;
use crate::control::settings::{self, Sources};
use crate::parts::gray;
use crate::path::admission::{self, Admission};
use crate::path::closer::{self, Closer};
use crate::path::queue::two_clocks::{self, Eviction};
use crate::path::queue::{Queue, Rows, Shape, one_clock};
use crate::path::{self, Lane, Probes, Shared, front, loss, timebase};
use crate::rtl::{Clock, Design, Sig, constant, high, low};

const COUNT_BITS: u32 = 2;
const TIME_BITS: u32 = 5;

/// The writing end of a lane, in the main domain or, with two clocks, in the domain `far`.
struct WritingEnd<'a> {
    lane: Lane<'a>,
    main: Clock,
    front: path::Front,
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

impl<'a> WritingEnd<'a> {
    fn new(design: &'a Design, layout: &'a Layout, start: &'a Start) -> Self {
        let (clock, main_lane) = (main_clock(design), Lane::new(design, layout, start, 0));
        let lane = Lane::new(design, layout, start, layout.streams.len() - 1);
        let mut silent = Probes::default();
        layout.probe_ports(lane.index).iter().for_each(|(port, _)| silent.insert(port, low()));
        let controls = settings::build(design, clock, &RegisterMap::new(layout), Sources::default()).now;
        let main_front = front::main(&main_lane, clock, silent.clone(), &controls, None);
        let (main, rst) = (main_front.clock, clock.reset.unwrap());
        let timebase = timebase::build(&main_lane, main, rst, 0);
        let shared =
            Shared { clock: main, rst, controls, timebase, phase: None, report: low(), context: silent.clone() };
        let far = design.clock("far_clk", "").with_reset(low());
        let front = if lane.is_main() { main_front } else { front::further(&lane, far, silent, &shared, None) };
        let writer = front.clock;

        let fired = design.input("fired", lane.stream.records.len() as u32, writer, "");
        let (full, resume) = (design.forward("is_full", 1), design.forward("may_resume", 1));
        let inputs = admission::Inputs {
            fired,
            any_fired: fired.any(),
            mark: low(),
            wants_tick: design.input("tick", 1, writer, ""),
            wants_report: low(),
            running: high(),
            full,
            reset_is_next: front.reset_is_next,
            resume,
            lap_ends: low(),
        };
        let admitted = admission::build(&lane, writer, None, inputs);
        outputs(design, &[("reader_reset", main.reset.unwrap()), ("writer_reset", writer.reset.unwrap())]);
        outputs(design, &[("push", admitted.push), ("dropping", admitted.dropping), ("resuming", admitted.resuming)]);
        Self { lane, main, front, admitted, full, resume }
    }

    /// The main clock as the crossings have it.
    fn reader(&self) -> Clock {
        self.front.further.as_ref().map_or(self.main, |further| further.main)
    }

    /// Adds the queue, with rows of one control bit and one data bit.
    fn add_queue(&self, depth: u32, ahead: bool) -> Queue {
        let design = self.lane.design;
        let word = design.input("word", 2, self.front.clock, "");
        let rows = Rows { push: self.admitted.push, control: word.bit(0), data: word.bit(1) };
        let (lane, shape) = (&self.lane, Shape { depth, reads_ahead: ahead, latency: 0 });
        let (queue, status) = if lane.is_main() {
            let built = one_clock::build(lane, self.main, shape, 0, one_clock::Inputs { rows, ring: None });
            (built.out, built.status)
        } else {
            let inputs =
                two_clocks::Inputs { rows, reader: self.reader(), writer_ready: self.front.is_ready(), ring: None };
            let built = two_clocks::build(lane, self.front.clock, shape, Eviction { kept: 0, step: 1 }, inputs);
            (built.out, built.status)
        };
        self.full.drive(status.full);
        queue.fetch.drive(design.input("fetch", 1, self.main, ""));
        queue.next_row.drive(design.input("next_row", 1, self.main, ""));
        outputs(design, &[("full", status.full), ("available", queue.available)]);
        outputs(design, &[("control", queue.control), ("data", queue.data)]);
        queue
    }

    /// Adds the closer, and the handshake between it and a further domain.
    fn add_closer(&self, has_rows: Sig) {
        let (design, packet) = (self.lane.design, Closer::forward(&self.lane));
        let Admission { dropping: front_dropping, has_count, discarded, .. } = self.admitted;
        let inputs = loss::Inputs {
            front: self.front.clock,
            front_ready: self.front.is_ready(),
            front_dropping,
            has_count,
            packet,
        };
        let loss = loss::build(&self.lane, self.reader(), inputs);
        self.resume.drive(loss.resume);
        let inputs = closer::Inputs {
            has_rows,
            has_free_slot: design.input("has_free_slot", 1, self.main, ""),
            dropping: loss.dropping,
            count_is_steady: loss.count_is_steady,
            ..open_packer(design, self.main)
        };
        packet.drive(closer::build(&self.lane, self.main, inputs));
        expose_closer(design, &packet);
        design.output("count", discarded.value, "");
    }
}

fn proof(
    clocks: u32,
    events: u32,
    properties: &'static str,
    parameters: &[(&'static str, u32)],
    complete: impl Fn(&Design, &WritingEnd),
) -> Proof {
    let (design, layout, start) = (Design::new("dut", ""), small_layout(clocks, events), Start::default());
    complete(&design, &WritingEnd::new(&design, &layout, &start));
    Proof { design: design.finish().text, properties, parameters: parameters.to_vec() }
}

fn queue(clocks: u32, depth: u32, ahead: bool) -> Proof {
    let parameters = [("CLOCKS", clocks), ("DEPTH", depth), ("AHEAD", ahead.into())];
    proof(clocks, 1, include_str!("queue.sv"), &parameters, |design, end| {
        end.add_queue(depth, ahead);
        end.resume.drive(design.input("resume", 1, end.front.clock, ""));
    })
}

#[test]
fn queue_on_one_clock() {
    for ahead in [false, true] {
        let queue = queue(1, 4, ahead);
        queue.holds();
        queue.catches(tie("queue", "status_full", "1'b0"), "data_in_order");
        queue.catches(tie("queue", "out_available", "1'b0"), "is_delivered");
    }
}

#[test]
fn queue_across_two_clocks() {
    for ahead in [false, true] {
        let queue = queue(2, 4, ahead);
        queue.holds();
        queue.catches(tie("far_queue", "status_full", "1'b0"), "data_in_order");
        queue.catches(tie("far_crossing", "is_ready", "1'b1"), "nothing_invented");
    }
}

#[test]
fn kept_plus_discarded_equals_fired() {
    let admission = |events| {
        let parameters = [("EVENTS", events), ("COUNT_BITS", COUNT_BITS)];
        proof(1, events, include_str!("admission.sv"), &parameters, |design, end| {
            let Admission { discarded, count_stages, .. } = end.admitted;
            end.full.drive(design.input("full", 1, end.front.clock, ""));
            end.resume.drive(design.input("resume", 1, end.front.clock, ""));
            outputs(design, &[("discarded", discarded.value), ("count_stages", constant(count_stages.into(), 3))]);
        })
    };
    [1, 5].into_iter().for_each(|events| admission(events).holds());
    admission(5).catches(tie("admission", "count_filled_d1", "1'b1"), "the_rest_are_counted");
    admission(1).catches(tie("admission", "dropped", "dropping"), "the_rest_are_counted");
    admission(1).catches(tie("admission", "dropping", "1'b0"), "losses_are_marked");
}

#[test]
fn loss_begins_after_the_last_row() {
    let losses = proof(2, 1, include_str!("losses.sv"), &[("COUNT_BITS", COUNT_BITS)], |design, end| {
        end.add_closer(end.add_queue(4, false).available | design.input("holds_row", 1, end.main, ""));
    });
    losses.holds();
    losses.catches(tie("far_loss", "dropping_seen_d2", "dropping_seen"), "loss_spans_no_row");
}

#[test]
fn loss_is_reported_once_and_exactly() {
    let handshake = proof(2, 1, include_str!("handshake.sv"), &[("COUNT_BITS", COUNT_BITS)], |design, end| {
        end.full.drive(design.input("full", 1, end.front.clock, ""));
        end.add_closer(design.input("rows_waiting", 1, end.main, ""));
    });
    handshake.holds();
    handshake.catches(tie("far_loss", "answer_seen", "request"), "count_is_exact");
}

#[test]
fn time_crosses_within_a_cycle() {
    let time = proof(2, 1, include_str!("time.sv"), &[("TIME_BITS", TIME_BITS)], |design, end| {
        end.full.drive(low());
        end.resume.drive(low());
        design.output("stamp", gray::decode(end.front.sample.time), "");
    });
    time.holds();
    time.catches(tie("far_crossing", "main_reset", "main_reset_meta"), "within_a_cycle");
}
