//! Traces that a release wrote open whole for ever. Each folder beside this file was written by the release that it
//! is named after, and each text file is what that release printed for it. Neither may ever be changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tracefab_decoder::Trace;
use tracefab_tests::{project_path, run};

const TRACES: [&str; 6] = ["streamed", "ctf-2", "two-clocks", "windows", "rotated", "unfinished"];

fn stored(name: &str) -> PathBuf {
    project_path("cli/tests/released/0.1.0").join(name)
}

fn tracefab(arguments: &[&str], path: &Path) -> (String, String) {
    let output = run(Command::new(env!("CARGO_BIN_EXE_tracefab")).args(arguments).arg(path));
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn assert_has_events_of(trace: &Path, name: &str) -> String {
    let (events, warnings) = tracefab(&["decode", "--clock-cycles", "--no-delta"], trace);
    assert_eq!(events, fs::read_to_string(stored(&format!("{name}.txt"))).unwrap(), "{name}");
    warnings
}

#[test]
fn every_event_and_loss_is_read() {
    for name in TRACES {
        let warnings = assert_has_events_of(&stored(name), name);
        let loss = match name {
            "streamed" => "discarded 107 events between [00000000000000000954] and [00000000000000001672]",
            "unfinished" => "1 packet missing",
            "two-clocks" | "rotated" => "not covered: disabled",
            "windows" => "not covered: between windows",
            _ => "",
        };
        assert!(warnings.contains(loss) && warnings.is_empty() == loss.is_empty(), "{name}: {warnings}");
    }
}

#[test]
fn every_command_takes_them() {
    for name in TRACES {
        assert!(!tracefab(&["stats"], &stored(name)).0.is_empty());
        for format in ["jsonl", "csv", "vcd"] {
            assert!(!tracefab(&["decode", "--format", format], &stored(name)).0.is_empty());
        }
    }
}

#[test]
fn their_settings_are_known() {
    let settings = |name| {
        let settings = Trace::open(stored(name)).unwrap().segments()[0].provenance().settings.unwrap();
        (settings.disabled.join(" "), settings.filtered.join(" "))
    };
    assert_eq!(settings("streamed"), (String::new(), String::new()));
    assert_eq!(settings("windows"), ("req rsp fsm".to_owned(), String::new()));
    assert_eq!(settings("rotated"), ("rsp fsm".to_owned(), "req".to_owned()));
}

#[test]
fn saved_link_bytes_are_captured_with_their_metadata() {
    for name in ["streamed", "ctf-2"] {
        let (folder, trace) = (tempfile::tempdir().unwrap(), stored(name));
        let (bytes, metadata) = (trace.join("stream_0"), trace.join("metadata"));
        let options = ["capture", "--file", bytes.to_str().unwrap(), "--metadata", metadata.to_str().unwrap(), "-o"];
        tracefab(&options, folder.path());
        assert_has_events_of(folder.path(), name);
    }
}
