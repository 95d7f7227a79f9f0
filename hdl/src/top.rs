//! The whole core.
//!
//! ```text
//! probes -> sampler -> data path -> link -> host      a sampler and a path for each clock domain
//!            |   ^      ^     ^       |
//!       hits |   |      |  timebase   | commands
//!            v   |      v             v
//!         cause -+-> recorder <--- settings
//! ```

use tracefab_schema::Layout;
use tracefab_schema::control::Pulse;
use tracefab_schema::model::Firing;

use crate::hurry;
use crate::link::{Host, RecorderStatus};
use crate::path::{self, Front, Lane, Path, Probes, Shared, front, timebase};
use crate::probe_ports;
use crate::recorder::{self, Phase, Progress, cause};
use crate::rtl::{Design, Verilog, any, low};
use crate::start::Start;
use crate::trigger::{self, Verdict};

pub fn describe(layout: &Layout, start: &Start) -> Verilog {
    let schema = &layout.schema;
    let design = Design::new(&schema.name, &introduction(layout)).for_family(schema.family);
    let lanes: Vec<_> = (0..schema.domains.len()).map(|index| Lane::new(&design, layout, start, index)).collect();
    let clocks: Vec<_> = lanes.iter().map(probe_ports::clock).collect();
    let probes: Vec<_> = lanes.iter().zip(&clocks).map(|(lane, clock)| probe_ports::probes(lane, *clock)).collect();
    let context = probe_ports::packet_context(&lanes[0], clocks[0]);
    let has_pin = schema.recorder.as_ref().is_some_and(|recorder| recorder.pin);
    let pin = if has_pin { design.async_input("trigger_in", 1, "Triggers the recorder while high") } else { low() };
    let (main_clock, rst) = (clocks[0], clocks[0].reset.expect("the core has a reset port"));

    let host = Host::new(&design, layout, clocks[0]);
    let controls = host.controls();
    let verdict = Verdict::forward(&design, layout);
    let main =
        front::main(&lanes[0], clocks[0], with_software_events(&probes[0], layout, &host), &controls, verdict.clone());
    let (clock, main_source) = (main.clock, main.source.clone());
    let timebase = timebase::build(&lanes[0], clock, rst, Host::longest_reply_bits(layout));

    let (hit, progress) = (design.forward("hit", 1), Progress::forward(&design));
    let phase = schema.recorder.as_ref().map(|options| {
        let arms = design.forward("arms", 1);
        let stage = trigger::lag(schema) + main.sample.stage;
        let cause =
            cause::build(&design, clock, options, cause::Inputs { controls: controls.clone(), hit, stage, pin, arms });
        let inputs = recorder::Inputs { controls: controls.clone(), cause, flush: timebase.flush, progress };
        let phase = recorder::build(&design, clock, schema, inputs);
        arms.drive(phase.arms);
        phase
    });
    let report = design.wire("report", controls.pulse(Pulse::Report) | phase.map_or(low(), |it| it.arms | it.disarms));
    let shared = Shared { clock, rst, controls, timebase, phase, report, context };

    let further = lanes.iter().zip(clocks).zip(probes).skip(1).filter(|((lane, _), _)| !lane.pieces.is_empty());
    let further =
        further.map(|((lane, clock), probes)| (lane, front::further(lane, clock, probes, &shared, verdict.clone())));
    let has_main_path = !lanes[0].pieces.is_empty() || schema.link_needs().baud.is_some();
    let fronts: Vec<(&Lane, Front)> = has_main_path.then_some((&lanes[0], main)).into_iter().chain(further).collect();
    let paths: Vec<Path> = fronts.iter().map(|(lane, front)| path::build(lane, front, &shared)).collect();
    hit.drive(any(fronts.iter().map(|(_, front)| front.hit)));
    progress.drive(&paths.iter().filter_map(|path| path.progress).collect::<Vec<_>>());

    let status = status(phase);
    if let Some(verdict) = &verdict {
        let further = fronts.iter().filter(|(lane, _)| !lane.is_main()).filter_map(|(_, front)| front.source.clone());
        trigger::build(
            &design,
            layout,
            main_clock,
            &Vec::from_iter(main_source.into_iter().chain(further)),
            status.armed,
            verdict,
        );
    }
    host.connect(paths.iter().map(|path| path.packets).collect(), status);
    for ((lane, _), path) in fronts.iter().zip(&paths) {
        let about = "Status: the queue overflowed, and events are being counted as discarded";
        design.output(&lane.domain().prefixed("dropping"), path.dropping, about);
    }
    if phase.is_some() {
        design.output("armed", status.armed, "Status: the recorder is waiting for its trigger");
        design.output("triggered", status.triggered, "Status: it has triggered since it was last armed");
    }
    if let Some(phase) = phase.filter(|_| schema.recorder.as_ref().is_some_and(|recorder| recorder.output)) {
        let about = format!("High for {} cycles when the recorder triggers", trigger::output::CYCLES);
        design.output("trigger_out", trigger::output::build(&design, clock, phase.mark), &about);
    }
    hurry::listen(&design, layout);
    design.finish()
}

/// The main domain's `probes`, and what firmware writes.
fn with_software_events(probes: &Probes, layout: &Layout, host: &Host) -> Probes {
    let mut probes = probes.clone();
    for (index, event) in layout.schema.events.iter().enumerate().filter(|(_, it)| it.firing == Firing::Software) {
        let (strobe, fields) = host.software_event(index);
        probes.insert(&path::software_strobe(event), strobe);
        fields.into_iter().for_each(|(port, value)| probes.insert(&port, value));
    }
    probes
}

fn status(phase: Option<Phase>) -> RecorderStatus {
    let Some(phase) = phase else { return RecorderStatus { armed: low(), triggered: low(), done: low() } };
    RecorderStatus { armed: phase.is_waiting, triggered: phase.has_triggered, done: phase.done }
}

fn introduction(layout: &Layout) -> String {
    format!(
        "Trace core `{}`, generated by tracefab. It is yours to use without conditions.\n\
         Change the schema and generate again rather than edit this file: the metadata must match it.\n\n\
         It records events as Common Trace Format packets with layout ID 0x{:08x}, and never stalls the design. \
         An event's timestamp is the number of the `clk` edge that sampled it. No register relies on its power-up value.",
        layout.schema.name, layout.id
    )
}
