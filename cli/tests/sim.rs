//! `tracefab sim`, as users call it.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tracefab_decoder::Trace;
use tracefab_tests::babeltrace::{Babeltrace, Reading};
use tracefab_tests::packets::Captured;
use tracefab_tests::values::Leaf;
use tracefab_tests::{readers, run};

const EVENTS: &str = "[events.irq]\nfields = { line = \"u5\" }\n[events.tick]\n";
const STREAM: &str = "flush = \"60 s\"\nburst = 8";
const STIMULUS: &str = r#"{"cycle": 0, "event": "irq", "fields": {"line": 3}}
{"cycle": 70000, "event": "tick"}
{"cycle": 70000, "event": "irq", "fields": {"line": 31}}"#;

/// A folder with spaces in its name that holds a schema and a stimulus file.
struct Project {
    folder: TempDir,
    schema: String,
}

impl Project {
    fn new(settings: &str) -> Self {
        let folder = TempDir::with_prefix("a path with spaces ").expect("a temporary folder");
        let schema = format!("name = \"small_trace\"\nclock = \"100 MHz\"\n{settings}\n{EVENTS}");
        fs::write(folder.path().join("my schema.toml"), &schema).expect("room for a file");
        fs::write(folder.path().join("my events.jsonl"), STIMULUS).expect("room for a file");
        Self { folder, schema }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn sim(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
        command.current_dir(&self.folder).arg("sim").arg(self.path("my schema.toml")).args(arguments);
        command
    }

    fn read(&self, trace: &str) -> Reading {
        readers::decode(&tracefab_tests::layout(&self.schema), &Trace::open(self.path(trace)).expect("a trace"))
    }

    fn error(&self, arguments: &[&str]) -> (Option<i32>, String) {
        let output = self.sim(arguments).output().expect("the program");
        (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
    }
}

fn assert_is_the_stimulus(reading: &Reading) {
    let line = |(_, value): &(String, Leaf)| match value {
        Leaf::Integer(line, _) => format!(" {line}"),
        Leaf::PrintedNumber(line) => format!(" {line}"),
        other => panic!("{other:?} is not a line"),
    };
    let events = reading
        .events
        .iter()
        .map(|e| format!("{} {}{}", e.cycles, e.name, e.values.iter().map(line).collect::<String>()));
    assert_eq!(events.collect::<Vec<_>>(), ["0 irq 3", "70000 irq 31", "70000 tick"]);
}

#[test]
fn a_stimulus_file_comes_out_of_every_kind_of_link() {
    let uart = "flush = \"1 ms\"\nlink = { kind = \"uart\", baud = 3_000_000 }";
    let vendor_jtag = "flush = \"1 ms\"\nlink = { kind = \"jtag\", port = \"ecp5\" }";
    let cpu = "flush = \"1 ms\"\nlink.kind = \"cpu\"\ncpu.bus = \"wishbone\"";
    for settings in [STREAM, uart, vendor_jtag, cpu] {
        let project = Project::new(settings);
        run(&mut project.sim(&["--stimulus", "my events.jsonl", "-o", "my trace"]));
        assert_is_the_stimulus(&project.read("my trace"));
        assert_is_the_stimulus(&Babeltrace::V2_0.read(&project.path("my trace")));
    }
}

#[test]
fn ctf_2_describes_the_same_bytes() {
    let project = Project::new(STREAM);
    run(&mut project.sim(&["--stimulus", "my events.jsonl", "-o", "two", "--ctf", "2"]));
    assert!(fs::read(project.path("two/metadata")).expect("metadata").starts_with(b"\x1e"));
    assert_is_the_stimulus(&project.read("two"));
    for reader in Babeltrace::available().iter().filter(|reader| **reader == Babeltrace::V2_1) {
        assert_is_the_stimulus(&reader.read(&project.path("two")));
    }
}

#[test]
fn the_seed_alone_decides_random_traffic_and_back_pressure_only_what_is_lost() {
    let project = Project::new(STREAM);
    let simulate = |trace, more: &[&str]| {
        let stderr = run(project.sim(&["--cycles", "2e5", "-o", trace]).args(more)).stderr;
        (
            fs::read(project.path(trace).join("stream_0")).expect("a stream"),
            String::from_utf8_lossy(&stderr).into_owned(),
        )
    };
    let first = simulate("first", &["--seed", "5"]).0;
    assert!(first == simulate("again", &["--seed", "5"]).0 && first != simulate("other", &["--seed", "6"]).0);
    let (_, messages) = simulate("pressed", &["--seed", "5", "--back-pressure", "95%"]);
    let (whole, pressed) = (project.read("first"), project.read("pressed"));
    assert!(whole.discarded == 0 && whole.events.last().is_some_and(|last| (199_000..200_000).contains(&last.cycles)));
    assert!(pressed.discarded > 0 && messages.contains("had to discard"), "{messages}");
    assert_eq!(pressed.events.len() as u64 + pressed.discarded, whole.events.len() as u64);
}

#[test]
fn a_further_clock_counts_its_own_cycles_and_shows_in_the_waveform() {
    let project = Project::new("flush = \"1 us\"\nclocks.slow = \"25 MHz\"\nevents.far.clock = \"slow\"");
    fs::write(project.path("far.jsonl"), r#"{"cycle": 100, "event": "far"}"#).expect("room for a file");
    run(&mut project.sim(&["--stimulus", "far.jsonl", "-o", "trace", "--vcd", "my wave.vcd"]));
    let events = project.read("trace").events;
    assert!(matches!(&events[..], [only] if (400..=408).contains(&only.cycles)), "{events:?}");
    let waveform = fs::read_to_string(project.path("my wave.vcd")).expect("a waveform");
    assert!(["$timescale 1ps", " far_valid ", "\n#5000\n", "\n#20000\n"].iter().all(|part| waveform.contains(part)));
}

#[test]
fn each_window_is_a_segment_even_if_no_packet_was_overwritten() {
    let recorder = "flush = \"10 us\"\nrecorder = { trigger = [\"irq\"], rearm = true }";
    // The further domain has nothing to record until the second window.
    let far = "clocks.slow = \"25 MHz\"\nevents.far.clock = \"slow\"";
    let fired = [(100, "irq"), (24_000, "far"), (100_000, "tick"), (100_001, "irq"), (200_000, "irq")];
    for link in ["", "link = { kind = \"uart\", baud = 25_000_000, control = false }"] {
        let project = Project::new(&format!("{recorder}\n{far}\n{link}"));
        let lines = fired.map(|(cycle, event)| format!("{{\"cycle\": {cycle}, \"event\": \"{event}\"}}\n"));
        fs::write(project.path("windows.jsonl"), lines.concat()).expect("room for a file");
        run(&mut project.sim(&["--stimulus", "windows.jsonl", "-o", "trace"]));
        let captured = Captured::read_with_all(&project.path("trace"));
        let names: Vec<_> = captured.events.iter().map(|event| event.name.as_str()).collect();
        assert_eq!(names, ["irq", "trigger", "far", "tick", "irq", "trigger", "irq", "trigger"], "{link}");
        assert_eq!((captured.causes(), captured.missing_packets), (vec!["start", "window", "window"], 0), "{link}");
    }
}

#[test]
fn ports_may_have_names_that_c_and_verilator_use() {
    let ports = ["EOF", "errno", "eval", "name"].map(|port| format!("{port} = {{ type = \"u1\", port = \"{port}\" }}"));
    let project = Project::new(&format!("{STREAM}\nevents.si.fields = {{ addr = \"u8\", {} }}", ports.join(", ")));
    run(&mut project.sim(&["--stimulus", "my events.jsonl", "-o", "trace"]));
    assert_is_the_stimulus(&project.read("trace"));
}

#[test]
fn a_mistake_writes_nothing_and_replaces_nothing() {
    let project = Project::new(STREAM);
    fs::write(project.path("bad.jsonl"), format!("{STIMULUS}\n{{\"cycle\": 1, \"event\": \"irk\"}}")).expect("room");
    for (arguments, status, message) in [
        (&["-o", "new", "--stimulus", "bad.jsonl"][..], 1, "bad.jsonl: line 4: the schema has no event \"irk\""),
        (&["-o", "new", "--stimulus", "absent.jsonl"], 1, "cannot read absent.jsonl"),
        (&["-o", "new", "--back-pressure", "2"], 2, "0% to 100%"),
        (&["-o", "new", "--vcd", "my schema.toml"], 1, "my schema.toml"),
        (&["-o", "."], 1, "never overwrites"),
        (&[], 2, "--output"),
    ] {
        let (code, stderr) = project.error(arguments);
        assert!(code == Some(status) && stderr.contains(message), "{arguments:?}: {code:?} {stderr}");
    }
    assert_eq!(fs::read_dir(&project.folder).expect("the folder").count(), 3);
    assert_eq!(fs::read_to_string(project.path("my schema.toml")).expect("the schema"), project.schema);

    let output = project.sim(&["-o", "new"]).env("PATH", "").output().expect("the program");
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install verilator"));
}

#[test]
fn a_served_stream_is_the_simulated_one_and_ends_with_its_host() {
    let project = Project::new(STREAM);
    run(&mut project.sim(&["--stimulus", "my events.jsonl", "-o", "trace"]));
    let expected = fs::read(project.path("trace/stream_0")).expect("a stream");

    let mut command = project.sim(&["--stimulus", "my events.jsonl", "--serve"]);
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("the program");
    let address = BufReader::new(server.stdout.take().expect("a pipe")).lines().next().expect("a line").expect("text");
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    let mut served = vec![0; expected.len()];
    TcpStream::connect(address).and_then(|mut link| link.read_exact(&mut served)).expect("the packets");
    assert_eq!(served, expected);
    assert!(server.wait().expect("an exit").success());
}
