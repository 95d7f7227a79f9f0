//! A core and its sink module in a plain Verilog testbench, as a user would run them. Icarus starts every register at
//! X, so it also shows that nothing unknown reaches the link.

use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use tempfile::TempDir;
use tracefab_capture::{Description, Recording};
use tracefab_decoder::{Cause, Ending, Extent, Provenance, Trace};
use tracefab_schema::Layout;
use tracefab_schema::model::Link;
use tracefab_tests::babeltrace::Reading;
use tracefab_tests::packets::Captured;
use tracefab_tests::schemas::{schema, stream_link, uart_link};
use tracefab_tests::values::{FlatEvent, Leaf};
use tracefab_tests::{readers, run, seeded};

const COUNTER: &str = r#"
name = "counter_trace"
clock = "100 MHz"
env.note = "100% \"quoted\" \\ `tick é @CORE@ */"
clocks.other = "70 MHz"
events.count.fields.value = "u16"
events.other = { clock = "other", fields.value = "u8" }
[link]
"#;
const NEVER: u32 = 1_000_000;
const UART: &str = "kind = \"uart\"\nbaud = 23_000_000";
const SLOW_UART: &str = "kind = \"uart\"\nbaud = 115_200";
/// Cycles after which a testbench fails: a fiftieth of the default `flush`, and five bytes of the slow UART.
const PATIENCE: u32 = 40_000;
const SHORT_FLUSH: &str = "flush = \"12 us\"";
/// Events in cycles 0, 100, ... 900, and one in the other domain.
const COUNTER_INPUTS: [(&str, &str); 4] = [
    ("count_valid", "cycle % 100 == 0 && cycle < 1000"),
    ("count_value", "cycle[15:0]"),
    ("other_valid", "other_cycle == 1000"),
    ("other_value", "8'd0"),
];

/// A folder with the core, its sink, and a testbench that drives `inputs`, with a reset at `reset_at`. Its `ending` is
/// a cycle, and the statement to run then.
fn prepare(layout: &Layout, inputs: &[(String, String)], (cycles, ending): (u32, &str), reset_at: u32) -> TempDir {
    let schema = &layout.schema;
    let mut body = String::new();
    let mut pins = Vec::new();
    for domain in &schema.domains {
        let (clock, reset, cycle) = (domain.clock_port(), domain.reset_port(), domain.prefixed("cycle"));
        let half_period = 500_000_000_000 / domain.hz;
        body += &format!(
            "reg {clock} = 0; always #{half_period} {clock} = !{clock};\n\
             integer {cycle} = -40; wire {reset} = {cycle} < 0 || {cycle} / 40 == {reset_at} / 40;\n\
             always @(posedge {clock}) {cycle} <= {cycle} + 1;\n"
        );
        pins.extend([format!(".{clock}({clock})"), format!(".{reset}({reset})")]);
    }
    pins.extend(inputs.iter().map(|(port, value)| format!(".{port}({value})")));
    let (wires, link, outputs) = match schema.link {
        Link::Stream { width } => (
            format!("wire [{}:0] data; wire valid, last; wire ready = cycle % 5 != 0;", width - 1),
            ".m_axis_tdata(data), .m_axis_tvalid(valid), .m_axis_tready(ready)",
            "valid ? {data, last} : 0",
        ),
        _ => ("wire tx;".into(), ".uart_tx(tx)", "tx"),
    };
    match schema.link {
        Link::Stream { .. } => pins.push(".m_axis_tlast(last)".into()),
        _ => pins.extend(schema.control.then(|| ".uart_rx(1'b1)".into())),
    }
    let (name, pins) = (&schema.name, pins.join(", "));
    let testbench = format!(
        "`timescale 1ps/1ps\nmodule testbench;\n{body}{wires}\n\
         reg [8191:0] noise = 0; always @(posedge clk) if (cycle % 500 < 3) noise <= cycle[0] ? 0 : {{256{{$random}}}};\n\
         {name} core({pins}, {link});\n\
         {name}_sink #(.FOLDER(\"my trace\")) sink(.clk(clk), .rst(rst), {link});\n\
         always @(posedge clk) begin\n\
           if (!rst && ^({outputs}) === 1'bx) $fatal(1, \"X on the link in cycle %0d\", cycle);\n\
           if (cycle == {cycles}) {ending};\n\
           if (cycle == {cycles} + {PATIENCE}) $fatal(1, \"the sink does not finish\");\n\
         end\nendmodule\n"
    );

    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::create_dir(folder.path().join("my trace")).expect("a folder");
    let sink = tracefab_sink::sink_module(layout, &tracefab_metadata_gen::tsdl(layout)).expect("a sink");
    for (file, text) in
        [("core.v", tracefab_hdl::generate(layout).verilog), ("sink.v", sink), ("testbench.v", testbench)]
    {
        fs::write(folder.path().join(file), text).expect("room for a file");
    }
    folder
}

/// Returns what the simulation printed.
fn run_icarus(folder: &Path) -> Vec<u8> {
    run(Command::new("iverilog").current_dir(folder).args(["-g2005", "core.v", "sink.v", "testbench.v"]));
    run(Command::new("vvp").current_dir(folder).args(["-N", "a.out"])).stdout
}

fn run_verilator(folder: &Path) -> Vec<u8> {
    run(Command::new("verilator").current_dir(folder).args(["--lint-only", "-Wall", "sink.v"]));
    let options = ["--binary", "-Wno-lint", "-Wno-style", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"];
    run(Command::new("verilator").current_dir(folder).args(options).args(["testbench.v", "core.v", "sink.v"]));
    run(Command::new(folder.join("obj_dir/Vtestbench")).current_dir(folder)).stdout
}

fn read(layout: &Layout, folder: &Path) -> Reading {
    let trace = folder.join("my trace");
    let metadata = fs::read_to_string(trace.join("metadata")).expect("metadata");
    let is_the_cores = |line: &&str| !Provenance::has_key(line.split_whitespace().next().unwrap_or_default());
    assert!(metadata.lines().filter(is_the_cores).eq(tracefab_metadata_gen::tsdl(layout).lines()));
    tracefab_tests::trace_compass::assert_reads_every_packet(&trace);
    readers::decode(layout, &Trace::open(trace).expect("a trace"))
}

fn provenance(folder: &Path) -> Provenance {
    Trace::open(folder.join("my trace")).expect("a trace").segments()[0].provenance()
}

/// Asserts that every reader reports a loss at the end, then takes that report away.
fn assert_unfinished(folder: &Path, ending: Ending) {
    assert_eq!(provenance(folder).ending, Some(ending));
    let trace = folder.join("my trace");
    assert_eq!(Captured::read_with_all(&trace).missing_packets, 1);
    fs::remove_file(trace.join("unfinished")).expect("the report");
}

/// The last event fires just before the testbench ends.
fn assert_counter_is_saved(link: &str, simulate: fn(&Path) -> Vec<u8>) {
    let layout = tracefab_tests::layout(&format!("{COUNTER}{link}"));
    let inputs = COUNTER_INPUTS.map(|(port, value)| (port.into(), value.into()));
    let folder = prepare(&layout, &inputs, (1432, "sink.finish"), NEVER);
    assert!(!String::from_utf8_lossy(&simulate(folder.path())).contains("warning"));
    let events = read(&layout, folder.path()).events;
    assert_eq!(events.len(), 11);
    for (event, cycle) in events.iter().zip((0..1000).step_by(100)) {
        assert!(matches!(event.values[..], [(_, Leaf::Integer(value, _))] if value == cycle), "{event:?}");
        assert_eq!(i128::from(event.cycles), cycle);
    }
    assert_eq!(events[10].name, "other");
    let Provenance { cause, ending, settings, streams, .. } = provenance(folder.path());
    assert_eq!((cause, ending, settings), (Some(Cause::Start), Some(Ending::Finished), Some(Default::default())));
    for (id, Extent { cycles, bytes }) in streams.into_iter().enumerate() {
        assert!(cycles.is_some_and(|cycles| cycles.start == 0 && cycles.end >= 1431));
        assert_eq!(bytes, folder.path().join(format!("my trace/stream_{id}")).metadata().expect("a stream").len());
    }
}

#[test]
fn icarus_saves_a_stream_and_a_uart() {
    assert_counter_is_saved("width = 32", run_icarus);
    assert_counter_is_saved(UART, run_icarus);
    assert_counter_is_saved(SLOW_UART, run_icarus);
}

#[test]
fn verilator_saves_a_uart() {
    assert_counter_is_saved(SLOW_UART, run_verilator);
}

/// As in a netlist, which has nothing that is only for simulators.
#[test]
fn a_core_that_cannot_be_hurried_is_waited_for() {
    let layout = tracefab_tests::layout(&format!("flush = '100 us'\n{COUNTER}kind = 'uart'\nbaud = 12_000_000"));
    let inputs = COUNTER_INPUTS.map(|(port, value)| (port.into(), value.into()));
    let folder = prepare(&layout, &inputs, (1432, "sink.finish"), NEVER);
    let synthesized =
        run(Command::new("verilator").current_dir(&folder).args(["-E", "-P", "-UVERILATOR", "core.v"])).stdout;
    assert!(!String::from_utf8_lossy(&synthesized).contains("$counts"));
    fs::write(folder.path().join("core.v"), synthesized).unwrap();
    assert!(String::from_utf8_lossy(&run_icarus(folder.path())).contains("waiting about"));
    assert_eq!(read(&layout, folder.path()).events.len(), 11);
}

/// The events of a core whose `count` fires in every cycle from 1,000 to 1,099, the last before the finish.
fn events_of_a_last_burst(keys: &str) -> Vec<FlatEvent> {
    let events = "events.count.fields.value = 'u16'\nevents.fault = {}";
    let layout = tracefab_tests::layout(&format!("name = 'burst'\nclock = '100 MHz'\nburst = 128\n{events}\n{keys}"));
    let inputs =
        [("count_valid", "cycle / 100 == 10"), ("count_value", "cycle[15:0]"), ("fault_valid", "cycle == 1090")];
    let folder =
        prepare(&layout, &inputs.map(|(port, value)| (port.into(), value.into())), (1099, "sink.finish"), NEVER);
    run_icarus(folder.path());
    assert_eq!(provenance(folder.path()).ending, Some(Ending::Finished));
    let events = read(&layout, folder.path()).events;
    let counts = events.iter().filter(|event| event.name == "count").map(|event| event.cycles);
    assert_eq!(counts.collect::<Vec<_>>(), Vec::from_iter(1000..1100), "{keys}");
    events
}

#[test]
fn a_full_queue_and_an_open_window_are_saved() {
    for link in ["link = 'stream'", "link = 'uart'"] {
        for keys in [
            "",
            "compress = true",
            "recorder = { trigger = ['fault'] }",
            "recorder = { trigger = ['fault'], depth = 512 }",
        ] {
            events_of_a_last_burst(&format!("{link}\n{keys}"));
        }
    }
}

#[test]
fn the_last_totals_are_saved() {
    let events = events_of_a_last_burst("counters.count = ['count']");
    let is_all = |event: &FlatEvent| matches!(event.values.last(), Some((_, Leaf::Integer(100, _))));
    assert!(events.iter().any(|event| event.name.starts_with("tracefab:") && is_all(event)), "{events:?}");
}

#[test]
fn the_last_totals_are_saved_after_a_loss() {
    let keys = "burst = 16\nbuffer = 256\nlink = 'uart'\nevents.count.fields.value = 'u16'\ncounters.count = 'count'";
    let layout = tracefab_tests::layout(&format!("name = 'burst'\nclock = '100 MHz'\n{keys}"));
    let inputs = [("count_valid", "cycle < 1000"), ("count_value", "cycle[15:0]")];
    let folder =
        prepare(&layout, &inputs.map(|(port, value)| (port.into(), value.into())), (999, "sink.finish"), NEVER);
    run_icarus(folder.path());
    let Reading { events, discarded, .. } = read(&layout, folder.path());
    let is_all = |event: &FlatEvent| matches!(event.values[..], [_, (_, Leaf::Integer(1000, _))]);
    assert!(discarded > 0 && events.iter().any(is_all), "{events:?}");
}

#[test]
fn an_unknown_value_is_named_as_the_cause_of_a_lost_packet() {
    let layout = tracefab_tests::layout(COUNTER);
    let mut inputs = COUNTER_INPUTS.map(|(port, value)| (port.to_owned(), value.to_owned()));
    inputs[1].1 = "16'bx".into();
    let folder = prepare(&layout, &inputs, (1432, "sink.finish"), NEVER);
    let testbench = folder.path().join("testbench.v");
    fs::write(&testbench, fs::read_to_string(&testbench).unwrap().replace("=== 1'bx", "=== 1'bz")).unwrap();
    assert!(String::from_utf8_lossy(&run_icarus(folder.path())).contains("an event has an X or Z in a field"));
}

#[test]
fn a_design_that_never_rests_is_saved_up_to_the_finish() {
    let layout = tracefab_tests::layout(&COUNTER.replace("[link]", "").replace("clock = \"other\", ", ""));
    let mut inputs = COUNTER_INPUTS.map(|(port, value)| (port.to_owned(), value.to_owned()));
    (inputs[0].1, inputs[2].1) = ("cycle % 100 == 0".into(), "1'b0".into());
    let folder = prepare(&layout, &inputs, (1500, "sink.finish"), NEVER);
    run_icarus(folder.path());
    let cycles: Vec<_> = read(&layout, folder.path()).events.iter().map(|event| event.cycles).collect();
    assert!(cycles.starts_with(&(0..=1500).step_by(100).collect::<Vec<_>>()), "{cycles:?}");
}

#[test]
fn a_simulation_that_just_stops_says_so_and_so_does_its_trace() {
    let layout = tracefab_tests::layout(&format!("{SHORT_FLUSH}{COUNTER}"));
    let inputs = COUNTER_INPUTS.map(|(port, value)| (port.into(), value.into()));
    // Before the first packet, and after it.
    for (simulate, cycles) in [(run_verilator as fn(&Path) -> _, 300), (run_icarus, 300), (run_icarus, 1432)] {
        let folder = prepare(&layout, &inputs, (cycles, "$finish"), NEVER);
        assert!(String::from_utf8_lossy(&simulate(folder.path())).contains("sink.finish in place of $finish"));
        assert_unfinished(folder.path(), Ending::Unfinished);
    }
}

#[test]
fn what_follows_a_reset_is_kept_apart() {
    let layout = tracefab_tests::layout(&COUNTER.replace("[link]", SHORT_FLUSH).replace("clock = \"other\", ", ""));
    let mut inputs = COUNTER_INPUTS.map(|(port, value)| (port.to_owned(), value.to_owned()));
    inputs[2].1 = "cycle == 2500".into();
    let folder = prepare(&layout, &inputs, (2600, "sink.finish"), 2000);
    run_icarus(folder.path());
    assert_unfinished(folder.path(), Ending::Reset);
    assert_eq!(read(&layout, folder.path()).events.len(), 10);
    let trace = folder.path().join("my trace");
    fs::rename(trace.join(".after_reset"), trace.join("stream_0")).expect("the later packets");
    let events = read(&layout, folder.path()).events;
    assert_eq!(events.iter().map(|event| (event.cycles, &event.name[..])).collect::<Vec<_>>(), [(460, "other")]);
}

#[test]
fn a_reset_before_the_first_packet_is_recorded() {
    let layout = tracefab_tests::layout(COUNTER);
    let inputs = COUNTER_INPUTS.map(|(port, value)| (port.into(), value.into()));
    let folder = prepare(&layout, &inputs, (600, "sink.finish"), 200);
    assert!(String::from_utf8_lossy(&run_icarus(folder.path())).contains("has dropped its events"));
    assert_eq!(provenance(folder.path()).cause, Some(Cause::Reset));
}

/// The testbench also saves the link's bytes as they are, for a recording to make its own trace of.
#[test]
fn losses_are_stored_as_a_recording_stores_them() {
    let fields = "value = \"u16\", list = \"u3[..5]\", pair = \"i7[2]\"";
    for (top, text, simulate) in [
        ("", "", run_icarus as fn(&Path) -> _),
        ("byte_order = \"be\"", "", run_icarus),
        ("header = \"type1\"", ", text = \"string[3]\"", run_verilator),
    ] {
        let layout = tracefab_tests::layout(&format!(
            "{top}\nname = \"lossy\"\nclock = \"100 MHz\"\nflush = \"9 us\"\nrate = 1\nburst = 2\nevents.count.fields = {{ {fields}{text} }}"
        ));
        let drive = |(port, bits): (String, u32)| match &*port {
            "count_valid" => (port, "cycle % 900 < 500 + cycle / 100".to_owned()),
            _ => (port, format!("noise[{}:0] ^ cycle[{}:0]", bits - 1, bits - 1)),
        };
        let inputs: Vec<_> = layout.probe_ports(0).into_iter().map(drive).collect();
        let save = "sink.finish;\nif (!rst && valid && ready) $display(\"byte %0d\", data)";
        let folder = prepare(&layout, &inputs, (5000, save), NEVER);
        let printed = String::from_utf8(simulate(folder.path())).unwrap();
        let link: Vec<u8> = printed.lines().filter_map(|line| line.strip_prefix("byte ")?.parse().ok()).collect();

        let (recorded, metadata) = (folder.path().join("recorded"), tracefab_metadata_gen::tsdl(&layout));
        let mut recording =
            Recording::create(&recorded, Description::new(metadata).unwrap(), Default::default()).unwrap();
        recording.push(&link).unwrap();
        recording.finish().unwrap();
        let [expected, saved] = [recorded, folder.path().join("my trace")].map(|it| Captured::read_with_all(&it));
        assert!(saved.discards.len() >= 2 && saved.discards == expected.discards, "{:?}", saved.discards);
        assert_eq!(format!("{:?}", saved.events), format!("{:?}", expected.events));
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn no_unknown_bit_reaches_the_link(schema in schema(prop_oneof![3 => stream_link(), 1 => uart_link()], 0..=1)) {
        let layout = schema.layout();
        let probes = (0..layout.streams.len()).flat_map(|domain| layout.probe_ports(domain));
        let user_fields = layout.schema.packet_context.iter().map(|field| (field.port.clone(), field.ty.port_bits()));
        let drive = |(port, bits): (String, u32)| (port, format!("cycle % 500 < 3 && cycle < 600 ? ~noise[{}:0] : {bits}'d0", bits - 1));
        let inputs: Vec<_> = probes.chain(user_fields).map(drive).collect();
        let folder = prepare(&layout, &inputs, (600, "sink.finish"), NEVER);
        run_icarus(folder.path());
        prop_assert!(!read(&layout, folder.path()).events.is_empty());
    }
}
