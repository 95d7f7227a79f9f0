//! Files, pipes and the example for CI.

use std::fs;
use std::path::Path;
use std::process::Command;

use tracefab_tests::{project_path, run};

use crate::fixture::Fixture;

#[test]
fn a_named_format_overrides_the_extension() {
    let trace = Fixture::bus(false);
    let start = |file, arguments| fs::read_to_string(trace.export(file, arguments)).unwrap()[..8].to_owned();
    assert_eq!(start("out.VCD", &[]), "$version");
    assert_eq!(start("out.vcd", &["--format", "csv"]), "time_ns,");
    assert_eq!(start("out.log", &["--clock-seconds"]), "[0.00000");
}

#[test]
fn a_closed_pipe_ends_quietly_but_hides_no_failed_check() {
    let trace = Fixture::bus(false);
    let decodes = ["text", "jsonl", "csv", "vcd", "perfetto", "parquet"].map(|name| ("decode", ["--format", name], 0));
    for (command, arguments, status) in
        decodes.into_iter().chain([("stats", ["-e", "fsm"], 0), ("check", ["--forbid", "fsm"], 3)])
    {
        let (_, pipe) = std::io::pipe().unwrap();
        let output = trace.command(command, &arguments).stdout(pipe).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(status), &b""[..]), "{arguments:?}");
    }
}

#[test]
fn neither_the_trace_nor_an_earlier_output_is_overwritten_by_mistake() {
    let trace = Fixture::bus(false);
    trace.export("out.csv", &[]);
    for (file, event) in [("trace/stream_0", "fsm"), ("trace/../trace/metadata", "fsm"), ("out.csv", "typo")] {
        let before = fs::read(trace.path(file)).unwrap();
        assert_eq!(trace.attempt("decode", &["-o", file, "--event", event]).0, 1);
        assert_eq!(fs::read(trace.path(file)).unwrap(), before);
    }
}

#[test]
fn the_example_for_ci_passes_and_catches_its_planted_fault() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_tracefab")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let example = |name: &str| {
        let mut command = Command::new(project_path("examples/ci/check-trace"));
        command.env("PATH", &path).arg(folder.path().join(name));
        command
    };
    run(&mut example("good"));
    let output = example("bad").arg("-DSTARVE").output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(3) && stdout.contains("FAIL  wait within"), "{stdout}");
}
