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
fn no_file_of_any_trace_is_overwritten() {
    let (trace, other) = (Fixture::bus(false), Fixture::bus(true));
    fs::hard_link(other.path("trace/stream_0"), trace.path("linked")).unwrap();
    fs::hard_link(trace.path("trace/metadata"), trace.path("described")).unwrap();
    for file in
        [other.path("trace/stream_0"), other.path("trace/metadata"), trace.path("linked"), trace.path("described")]
    {
        let before = fs::read(&file).unwrap();
        let (status, _, said) = trace.attempt("decode", &["-o", file.to_str().unwrap()]);
        assert!(status == 1 && said.contains("is part of a trace") && fs::read(&file).unwrap() == before, "{said}");
    }
}

#[test]
#[cfg(unix)]
fn an_output_is_replaced_only_when_it_is_complete() {
    let trace = Fixture::bus(false);
    fs::write(trace.path("old.vcd"), "old").unwrap();
    std::os::unix::fs::symlink("old.vcd", trace.path("link.vcd")).unwrap();
    let files = || fs::read_dir(trace.path("")).unwrap().count();
    let before = files();
    let mut limited = Command::new("sh");
    limited.current_dir(trace.path("")).args(["-c", "ulimit -f 1; exec $0 decode trace -o link.vcd"]);
    assert_eq!(limited.arg(env!("CARGO_BIN_EXE_tracefab")).output().unwrap().status.code(), Some(1));
    assert_eq!((&*fs::read_to_string(trace.path("old.vcd")).unwrap(), files()), ("old", before));
    trace.export("link.vcd", &[]);
    assert!(fs::read_to_string(trace.path("old.vcd")).unwrap().starts_with("$version") && files() == before);
}

#[test]
fn an_unknown_extension_is_a_question() {
    let trace = Fixture::bus(false);
    let (status, _, said) = trace.attempt("decode", &["-o", "out.parqet"]);
    assert!(status == 1 && said.contains("which format is .parqet") && !trace.path("out.parqet").exists(), "{said}");
    trace.export("out.parqet", &["--format", "text"]);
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
