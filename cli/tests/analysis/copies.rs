//! `decode --format ctf`, as Babeltrace and tracefab itself read the result.

use std::fs;

use serde_json::json;
use tracefab_decoder::Trace;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::{project_path, run};

use crate::fixture::Fixture;

impl Fixture {
    /// Puts a copy of the trace in its place.
    fn become_copy(&self, selection: &[&str]) {
        self.export("copy", &[&["--format", "ctf"], selection].concat());
        fs::remove_dir_all(self.path("trace")).unwrap();
        fs::rename(self.path("copy"), self.path("trace")).unwrap();
    }

    fn assert_babeltrace_agrees(&self) {
        let ours = self.stdout("decode", &["--clock-cycles"]);
        for reader in Babeltrace::available() {
            let theirs = run(reader.command().args(["--clock-cycles", "--color=never"]).arg(self.path("trace"))).stdout;
            // The strings of `named` have control characters, which only we escape.
            let lines = |text: &str| {
                let events = text.lines().filter(|line| line.starts_with("[0"));
                Vec::from_iter(events.map(|line| line.split(" named: ").next().unwrap().to_owned()))
            };
            assert_eq!(lines(&String::from_utf8_lossy(&theirs)), lines(&ours), "{reader:?}");
        }
    }

    /// Trace Compass stops at a packet with no events, unless it is a file's first.
    fn assert_no_event_follows_an_empty_packet(&self) {
        let (trace, bytes) = (Trace::open(self.path("trace")).unwrap(), fs::read(self.path("trace/stream_0")).unwrap());
        let (mut rest, mut are_empty) = (&bytes[..], Vec::new());
        while !rest.is_empty() {
            let info = trace.segments()[0].metadata.packet_info(rest).unwrap();
            are_empty.push(info.content_bits == Some(info.header_bits));
            rest = &rest[info.size_bits.unwrap() as usize / 8..];
        }
        assert!(are_empty[1..].is_sorted(), "{are_empty:?}");
    }
}

#[test]
fn every_type_of_field_is_copied() {
    let trace = Fixture::types();
    let before = (trace.stdout("decode", &[]), trace.stdout("stats", &[]));
    trace.become_copy(&[]);
    assert_eq!((trace.stdout("decode", &[]), trace.stdout("stats", &[])), before);
    trace.assert_babeltrace_agrees();
}

#[test]
fn a_selection_keeps_its_events_and_every_loss() {
    let selections: [&[&str]; 5] = [
        &[],
        &["-e", "request"],
        &["-w", "level == 0"],
        &["-w", "level == -3"],
        &["--begin", "0.0000005", "--end", "0.0000014"],
    ];
    for selection in selections {
        let trace = Fixture::bus(true);
        let text = trace.stdout("decode", selection);
        trace.become_copy(selection);
        assert_eq!(trace.stdout("decode", &[]), text);
        assert_eq!(trace.stats(&[])["losses"]["lost_events"], 5, "{selection:?}");
        trace.assert_babeltrace_agrees();
        trace.assert_no_event_follows_an_empty_packet();
    }
}

#[test]
fn a_compressed_trace_becomes_a_plain_one() {
    let trace = Fixture::bus(false);
    fs::remove_dir_all(trace.path("trace")).unwrap();
    let mut sim = std::process::Command::new(env!("CARGO_BIN_EXE_tracefab"));
    run(sim
        .arg("sim")
        .arg(project_path("examples/cpu.toml"))
        .args(["--cycles", "20000", "-o"])
        .arg(trace.path("trace")));
    let text = trace.stdout("decode", &[]);
    assert!(text.lines().count() > 100);
    trace.become_copy(&[]);
    assert_eq!(trace.stdout("decode", &[]), text);
    trace.assert_babeltrace_agrees();
}

#[test]
fn a_copy_of_another_tracers_trace_says_what_it_lacks() {
    let trace = Fixture::bus(false);
    let metadata = fs::read_to_string(trace.path("trace/metadata")).unwrap();
    fs::write(
        trace.path("trace/metadata"),
        metadata.replace("tracefab_layout", "layout").replace("tracefab_crc", "crc"),
    )
    .unwrap();
    trace.become_copy(&["-e", "request"]);
    assert_eq!(trace.attempt("check", &["--count", "request == 6"]).0, 0);
    let (status, said, _) = trace.attempt("check", &["--forbid", "reply"]);
    assert!(status == 3 && said.contains("left out of this copy"), "{said}");
    let stats = trace.stats(&[]);
    assert_eq!(
        (&stats["not_covered"][0]["reason"], &stats["not_covered"][0]["time"]),
        (&json!("left_out"), &stats["duration"])
    );
}

#[test]
fn a_copy_needs_a_folder_of_its_own() {
    let trace = Fixture::bus(false);
    let text = trace.stdout("decode", &[]);
    let cases: [(&[&str], &str); 3] =
        [(&[], "add -o DIR"), (&["-o", "trace"], "not an empty folder"), (&["-o", "trace/a/b"], "inside the trace")];
    for (output, wanted) in cases {
        let (status, _, message) = trace.attempt("decode", &[&["--format", "ctf"], output].concat());
        assert!(status == 1 && message.contains(wanted), "{message}");
    }
    assert_eq!(trace.stdout("decode", &[]), text);
}
