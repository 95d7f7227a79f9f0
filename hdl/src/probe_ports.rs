//! The core's inputs from the design: clocks, resets and probes, each with its comment.

use tracefab_schema::layout::{PacketRole, Wire};
use tracefab_schema::model::{Event, Firing};

use crate::path::{Lane, Probes};
use crate::rtl::Clock;

/// The domain's clock, with its own reset.
pub fn clock(lane: &Lane) -> Clock {
    let domain = lane.domain();
    let clock = lane.design.clock(&domain.clock_port(), &format!("Clock, {} MHz", domain.hz as f64 / 1e6));
    let about = if lane.is_main() { "empties the core and restarts time" } else { "silences this domain's events" };
    clock.with_reset(lane.design.input(&domain.reset_port(), 1, clock, &format!("Synchronous, active high: {about}")))
}

/// The inputs that carry the domain's strobes and fields.
pub fn probes(lane: &Lane, clock: Clock) -> Probes {
    let mut comments = std::collections::HashMap::new();
    let mut note =
        |port: &str, comment: &dyn Fn() -> String| _ = comments.entry(port.to_owned()).or_insert_with(comment);
    let each_port = |members: &[tracefab_schema::layout::Member]| {
        let ports = members.iter().flat_map(|member| {
            let mut ports = Vec::new();
            member.wire.collect_ports(&mut ports);
            ports.into_iter().map(|port| (port.0, member.name.clone(), order_of(&member.wire)))
        });
        ports.collect::<Vec<_>>()
    };
    for (port, field, order) in each_port(&lane.stream.context) {
        note(&port, &|| format!("Context `{field}` of every event{order}"));
    }
    for record in lane.stream.fired_records(&lane.layout.schema) {
        let Event { name, firing, .. } = lane.layout.event(record);
        if let Firing::When(strobes) = firing {
            let terms = strobes.iter().map(|strobe| format!("{}{}", if strobe.level { "" } else { "!" }, strobe.port));
            let condition = terms.collect::<Vec<_>>().join(" && ");
            strobes.iter().for_each(|strobe| note(&strobe.port, &|| format!("Event `{name}` fires on {condition}")));
        }
        let when = if *firing == Firing::Change { ", recorded when it changes" } else { "" };
        for (port, field, order) in each_port(&record.context) {
            note(&port, &|| format!("Context `{field}` of `{name}`{order}"));
        }
        for (port, field, order) in each_port(&record.payload) {
            note(&port, &|| format!("Field `{field}` of `{name}`{when}{order}"));
        }
    }

    for input in &lane.domain().instruments.inputs {
        note(&input.port, &|| "A signal of a tapped bus".to_owned());
    }

    let mut ports = Probes::default();
    for (port, bits) in lane.layout.probe_ports(lane.index) {
        ports.insert(&port, lane.design.input(&port, bits, clock, &comments[&port]));
    }
    ports
}

fn order_of(wire: &Wire) -> &'static str {
    match wire {
        Wire::String(_) => "; first character in bits 7:0, ends at a zero",
        Wire::Array { .. } | Wire::Sequence { .. } => "; element 0 in the lowest bits",
        Wire::Scalar(_) | Wire::Struct(_) => "",
    }
}

/// The inputs that carry the packet context's user fields.
pub fn packet_context(main: &Lane, clock: Clock) -> Probes {
    let mut ports = Probes::default();
    for field in &main.layout.packet.context {
        if let PacketRole::User(scalar) = &field.role {
            let comment = format!("Packet context `{}`, sampled when a packet closes", field.name);
            ports.insert(&scalar.probe.port, main.design.input(&scalar.probe.port, scalar.probe.bits, clock, &comment));
        }
    }
    ports
}
