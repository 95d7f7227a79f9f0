//! `view`, with a stand-in for the viewer that keeps a copy of what it was given.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;
use tracefab_tests::project_path;

struct Shown {
    output: Output,
    copy: TempDir,
}

impl Shown {
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.copy.path().join(name)).unwrap_or_else(|_| panic!("no {name}: {:?}", self.output))
    }

    /// The times at which the event `scope` begins to fire.
    fn firings(&self, scope: &str) -> Vec<u64> {
        let waveform = self.file("trace.vcd");
        let declaration = waveform.split(&format!("$scope module {scope} $end\n")).nth(1).unwrap();
        let rises = format!("1{}", declaration.split(' ').nth(3).unwrap());
        let mut now = 0;
        let firing = |line: &str| {
            now = line.strip_prefix('#').map_or(now, |time| time.parse().unwrap());
            (line == rises).then_some(now)
        };
        waveform.lines().filter_map(firing).collect()
    }

    fn gtkwave_cursor(&self) -> i64 {
        let save_file = self.file("trace.gtkw");
        save_file.lines().find(|line| line.starts_with('*')).unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    }
}

/// `steps` are shell commands for the stand-in to run first.
fn view_with(viewer: &str, steps: &str, trace: &Path, arguments: &[&str]) -> Shown {
    let copy = tempfile::tempdir().unwrap();
    let program = copy.path().join(viewer);
    fs::write(&program, format!("#!/bin/sh\n{steps}\necho \"$@\" >arguments\ncp -R . \"$COPY\"\n")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
    command.arg("view").arg(trace).args(arguments).env("TRACEFAB_VIEWER", program).env("COPY", copy.path());
    Shown { output: command.output().unwrap(), copy }
}

fn view(viewer: &str, trace: &str, arguments: &[&str]) -> Shown {
    view_with(viewer, "", &project_path("cli/tests/released/0.1.0").join(trace), arguments)
}

#[test]
fn the_newest_window_opens_with_every_signal_and_the_cursor_on_its_trigger() {
    let shown = view("gtkwave", "windows", &[]);
    let all_triggers = view("gtkwave", "windows", &["--around", "trigger"]).firings("trigger");
    assert_eq!(all_triggers.len(), 2);
    assert_eq!(shown.firings("trigger"), all_triggers[1..]);
    assert_eq!(shown.gtkwave_cursor() as u64, all_triggers[1]);
    let listed = shown.file("trace.gtkw").lines().filter(|line| line.starts_with(char::is_alphabetic)).count();
    assert_eq!(listed, shown.file("trace.vcd").matches("$var ").count());
    assert_eq!(shown.file("arguments"), "trace.vcd trace.gtkw\n");

    let commands = view("surfer", "windows", &[]).file("trace.sucl");
    assert!(commands.contains("scope_add_as_group trigger\n"), "{commands}");
    assert!(commands.contains(&format!("cursor_set {}\n", all_triggers[1])), "{commands}");
}

#[test]
fn a_long_trace_opens_at_its_end_or_around_a_condition() {
    let all = view("gtkwave", "streamed", &[]).firings("write");
    let newest = view("gtkwave", "streamed", &["--most", "50"]);
    assert!(String::from_utf8_lossy(&newest.output.stderr).contains("showing the newest"));
    let part = newest.firings("write");
    assert!(!part.is_empty() && part.len() <= 50 && all.ends_with(&part), "{part:?}");
    assert_eq!(newest.gtkwave_cursor(), -1);

    let around = view("gtkwave", "streamed", &["--most", "50", "--around", "write"]);
    assert_eq!(around.gtkwave_cursor() as u64, all[0]);
    assert!(around.firings("write").len() <= 50 && all.starts_with(&around.firings("write")));
}

#[test]
fn the_cursor_is_on_its_cycle_when_that_is_no_whole_nanosecond() {
    let (streamed, trace) = (project_path("cli/tests/released/0.1.0/streamed"), tempfile::tempdir().unwrap());
    let metadata = fs::read_to_string(streamed.join("metadata")).unwrap();
    fs::write(trace.path().join("metadata"), metadata.replace("freq = 50000000", "freq = 27000000")).unwrap();
    fs::copy(streamed.join("stream_0"), trace.path().join("stream_0")).unwrap();
    let shown = view_with("gtkwave", "", trace.path(), &["--around", "write"]);
    assert_eq!((shown.gtkwave_cursor(), shown.firings("write")[0]), (74_074, 74_074));
}

#[test]
fn a_growing_trace_is_followed() {
    let (windows, trace) = (project_path("cli/tests/released/0.1.0/windows"), tempfile::tempdir().unwrap());
    let copy = |segment| format!("cp -R '{}/{segment}' '{}'", windows.display(), trace.path().display());
    tracefab_tests::run(Command::new("sh").args(["-c", &copy("segment-000001")]));
    let last = view("gtkwave", "windows", &[]).firings("trigger")[0];
    let wait = format!("for _ in $(seq 600); do grep -qs 'setMarker {last}' news.tcl && break; sleep 0.1; done");
    let shown = view_with("gtkwave", &format!("{}\n{wait}", copy("segment-000002")), trace.path(), &["--follow"]);
    assert!(shown.file("news.tcl").contains(&format!("setMarker {last}\n")));
    assert_eq!(shown.firings("trigger"), [last]);
}

#[test]
fn what_cannot_be_shown_is_named() {
    let error = |shown: Shown| {
        assert_eq!(shown.output.status.code(), Some(1));
        String::from_utf8_lossy(&shown.output.stderr).into_owned()
    };
    assert!(error(view("modelsim", "streamed", &[])).contains("must be gtkwave or surfer"));
    assert!(error(view("gtkwave", "streamed", &["--around", "write.addr == 0x1234"])).contains("no event meets"));
    let failing = view_with("gtkwave", "exit 2", &project_path("cli/tests/released/0.1.0/streamed"), &[]);
    assert!(error(failing).contains("decode -o FILE.vcd"));
}
