//! Random schemas through Verilator, the reference encoder, our decoder and Babeltrace.

use fastrand::Rng;
use proptest::prelude::*;
use tracefab_schema::Layout;
use tracefab_sim::Reset;
use tracefab_sim::host::{BackPressure, Host};
use tracefab_tests::habits::{self, Cues};
use tracefab_tests::rig::Rig;
use tracefab_tests::schemas::{any_link, compressed_schema, polled_link, schema, stream_link, uart_link};
use tracefab_tests::{seeded, traffic};

fn domains(layout: &Layout) -> std::ops::Range<usize> {
    0..layout.streams.len()
}

/// Every check runs on one instance, so each but the first starts from whatever the last one left in the core.
fn exercise(layout: &Layout, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let rig = &mut Rig::new(layout, seed);
    mixed_traffic_is_accounted_for(rig, rng);
    if layout.compression.is_some() {
        (0..6).for_each(|_| programs_are_accounted_for(rig, rng));
    }
    rig.assert_readable();
    reset_in_mid_packet(rig, rng);
    burst_is_kept(rig, rng);
    rig.reset();
    packet_closes_within_flush(rig, rng);
    rig.reset();
    rate_is_kept(rig, rng);
    for _ in 1..layout.streams.len() {
        unruly_clocks_change_no_count(rig, rng);
    }
}

fn mixed_traffic_is_accounted_for(rig: &mut Rig, rng: &mut Rng) {
    for domain in domains(rig.layout) {
        let schedule = traffic::mixed(rig.layout, domain, rng);
        rig.play(domain, rng.u64(..), schedule);
    }
    play_out(rig, rng);
}

fn programs_are_accounted_for(rig: &mut Rig, rng: &mut Rng) {
    for domain in domains(rig.layout) {
        let cues = habits::program(rig.layout, domain, rng, 1500, 12);
        rig.bench.play(domain, Box::new(Cues::new(rig.layout, domain, cues)));
    }
    play_out(rig, rng);
}

fn play_out(rig: &mut Rig, rng: &mut Rng) {
    while rig.bench.is_playing() {
        rig.set_back_pressure(traffic::back_pressure(rng));
        rig.run(rng.u64(1..1500));
    }
    rig.drain();
}

fn reset_in_mid_packet(rig: &mut Rig, rng: &mut Rng) {
    rig.reset();
    for domain in domains(rig.layout) {
        rig.play(domain, rng.u64(..), traffic::all_at_once(rig.layout, domain, 0, 200));
    }
    rig.set_back_pressure(BackPressure { share: 0.5, mean_run: 1 });
    while rig.host.received().is_empty() {
        assert!(rig.bench.time() < tracefab_sim::longest_silence(rig.layout), "no packet began");
        rig.run(1);
    }
    rig.reset();
}

/// With the link stalled, from reset and again once the core has emptied.
fn burst_is_kept(rig: &mut Rig, rng: &mut Rng) {
    let seed = rng.u64(..);
    for _ in 0..2 {
        rig.set_back_pressure(BackPressure::STALLED);
        for domain in domains(rig.layout) {
            rig.play(domain, seed, traffic::all_at_once(rig.layout, domain, 0, rig.layout.schema.burst.into()));
        }
        rig.drain();
        assert_eq!(rig.sent.discarded(), 0, "events lost from a burst: {:?}", rig.sent.packets);
    }
}

fn packet_closes_within_flush(rig: &mut Rig, rng: &mut Rng) {
    let (layout, seed) = (rig.layout, rng.u64(..));
    let domain = layout.schema.events[0].domain;
    // Packing the longest event, writing the packet's fields, and the first byte's way over the slowest link here.
    let latency = u64::from(layout.sizing.reserve_bits / layout.sizing.chunk_bits + layout.packet.events_offset_bits());
    let latency =
        latency + if matches!(layout.schema.link, tracefab_schema::model::Link::Jtag { .. }) { 9000 } else { 200 };
    domains(layout).for_each(|domain| rig.play(domain, seed, Vec::new()));
    for _ in 0..3 {
        rig.drain();
        rig.run(rng.u64(..layout.schema.flush_cycles()));
        let (packets, fired) = (rig.sent.packets.len(), rig.bench.fired_count());
        rig.play(domain, seed, vec![(0, 0), (1, 0)]);
        rig.run(layout.schema.flush_cycles() + latency);
        let has_begun = rig.sent.packets.len() > packets || !rig.host.received().is_empty();
        assert!(has_begun || rig.bench.fired_count() == fired, "no packet by cycle {}", rig.bench.time());
    }
}

/// Evenly spaced events that fill a third of one packet slot for each slot there is, with the link stalled.
fn rate_is_kept(rig: &mut Rig, rng: &mut Rng) {
    let layout = rig.layout;
    let (records, sizing) = (layout.streams[0].records.len(), &layout.sizing);
    let Some(rate) = layout.schema.rate.filter(|_| records > 0).map(|rate| rate.min(records as f64)) else { return };
    let longest = layout.streams[0].records.iter().map(|record| layout.streams[0].body_bits(record)).max();
    let count = sizing.slot_bits / 3 * sizing.slots / (longest.unwrap_or(0) + layout.event_header.max_bits());
    // A packet that `flush` closes takes a whole slot, however little it holds.
    let count = f64::from(count).min(rate * layout.schema.flush_cycles() as f64 / 2.0) as usize;
    let seed = rng.u64(..);
    rig.play(0, seed, Vec::new());
    rig.drain();
    rig.set_back_pressure(BackPressure::STALLED);
    rig.play(0, seed, (0..count).map(|index| ((index as f64 / rate) as u64, index % records)).collect());
    rig.finish_playing();
    rig.drain();
    assert_eq!(rig.sent.discarded(), 0, "events lost at the schema's rate: {:?}", rig.sent.packets);
}

/// Clocks far off their nominal rates and at any phase, which also stop, and resets that end at different times.
fn unruly_clocks_change_no_count(rig: &mut Rig, rng: &mut Rng) {
    let schema = &rig.layout.schema;
    let nominal = |domain: usize| schema.clock_hz() as f64 / schema.domains[domain].hz as f64;
    let further = 1..schema.domains.len();
    let periods: Vec<_> = domains(rig.layout).map(|domain| nominal(domain) * (0.9 + 0.2 * rng.f64())).collect();
    further.clone().for_each(|domain| rig.bench.set_clock(domain, periods[domain], rng.f64()));
    rig.reset();
    for domain in domains(rig.layout) {
        let schedule = traffic::mixed(rig.layout, domain, rng);
        rig.play(domain, rng.u64(..), schedule);
    }
    further.clone().for_each(|domain| rig.bench.set_reset(domain, Reset::Held));
    for domain in further.clone() {
        rig.run(rng.u64(..300));
        rig.bench.set_reset(domain, Reset::Released);
    }
    while rig.bench.is_playing() {
        rig.set_back_pressure(traffic::back_pressure(rng));
        rig.run(rng.u64(1..3000));
        let domain = rng.usize(further.clone());
        rig.bench.stop_clock(domain);
        rig.run(rng.u64(..1 << rng.clone().u32(1..13)));
        rig.bench.set_clock(domain, periods[domain], periods[domain] * (0.5 + rng.f64()));
    }
    rig.drain();
    rig.assert_readable();
}

proptest! {
    #![proptest_config(seeded(14))]

    #[test]
    fn on_a_stream(schema in schema(stream_link(), 0..=0), seed in any::<u64>().no_shrink()) {
        exercise(&schema.layout(), seed);
    }
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn on_a_uart(schema in schema(uart_link(), 0..=0), seed in any::<u64>().no_shrink()) {
        exercise(&schema.layout(), seed);
    }

    #[test]
    fn with_several_clocks(schema in schema(any_link(), 1..=2), seed in any::<u64>().no_shrink()) {
        exercise(&schema.layout(), seed);
    }
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn compressed(schema in compressed_schema(any_link(), 0..=1), seed in any::<u64>().no_shrink()) {
        exercise(&schema.layout(), seed);
    }

    #[test]
    fn on_a_polled_link(schema in schema(polled_link(), 0..=0), seed in any::<u64>().no_shrink()) {
        exercise(&schema.layout(), seed);
    }
}

/// The reference SoC, or the file that `TRACEFAB_TEST_SCHEMA` names, with the seed in `TRACEFAB_TEST_SEED`.
#[test]
fn one_schema() {
    let mut layout = tracefab_tests::example("soc");
    layout.schema.flush = std::time::Duration::from_micros(20);
    if let Some(path) = std::env::var_os("TRACEFAB_TEST_SCHEMA") {
        layout = tracefab_schema::load(path).unwrap_or_else(|error| panic!("{error}"));
    }
    exercise(&layout, std::env::var("TRACEFAB_TEST_SEED").map_or(1, |seed| seed.parse().expect("a number")));
}

/// Two and three events in a cycle are picked from among seven; five take whole rows.
#[test]
fn several_events_in_a_cycle() {
    let fields = ["a = 'u5'", "a = 'u32', b = 'i9'", "", "a = 'u17'", "a = 'u1'", "a = 'u24'", "a = 'u3'"];
    let events: String = fields.iter().zip(0..).map(|(it, at)| format!("events.e{at}.fields = {{ {it} }}\n")).collect();
    for (rate, more) in [(2, ""), (3, "events.text.fields.a = 'string[3]'\nbyte_order = 'be'\n"), (5, "")] {
        let settings = format!("name = 'core'\nclock = '100 MHz'\nflush = '20 us'\nburst = 8\nrate = {rate}\n");
        exercise(&tracefab_tests::layout(&format!("{settings}link.width = 64\n{events}{more}")), rate);
    }
}

#[test]
fn strings_and_awkward_names() {
    let mut layout = tracefab_tests::layout(include_str!("../awkward.toml"));
    layout.schema.flush = std::time::Duration::from_micros(20);
    let mut rig = Rig::new(&layout, 1);
    rig.play(0, 1, traffic::all_at_once(&layout, 0, 0, 3));
    rig.drain();
    assert!(rig.sent.outcomes.len() >= 3 && rig.sent.discarded() == 0);
}
