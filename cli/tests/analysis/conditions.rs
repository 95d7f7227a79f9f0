//! Conditions that relate events to each other.

use std::process::Command;

use serde_json::json;
use tracefab_tests::project_path;

use crate::fixture::{Fixture, line};

const QUEUE: &str = r#"
name = "jobs"
clock = "100 MHz"
events.gate = { on = "change", fields = { open = "bool", level = "u2" } }
events.put.fields = { addr = "u16", offset = { type = "i8", base = 16 } }
events.put_late = {}
events.done = {}
spans.job = { begin = "put", end = "done" }
"#;

/// With `loss`, events are lost before that cycle.
fn queue(loss: Option<u64>) -> Fixture {
    let gate = |cycle, open: u8, level: u8| line(cycle, "gate", json!({"open": open, "level": level}));
    let put = |cycle, addr: u16, offset: i8| line(cycle, "put", json!({"addr": addr, "offset": offset}));
    let bare = |cycle, event| line(cycle, event, json!({}));
    let stimulus = vec![
        gate(0, 0, 0),
        put(10, 1, -1),
        bare(30, "done"),
        gate(40, 1, 0),
        put(40, 0x1234, 1),
        bare(40, "put_late"),
        gate(45, 1, 2),
        put(61, 2, 0),
        bare(61, "done"),
        gate(70, 0, 2),
        bare(200, "done"),
        put(300, 0x2001, 0),
        bare(305, "done"),
    ];
    Fixture::with_loss(QUEUE, stimulus, loss)
}

fn selected(trace: &Fixture, arguments: &[&str]) -> String {
    let lines = trace.json_lines(arguments).into_iter().filter(|line| line["event"] != "tracefab:loss");
    Vec::from_iter(lines.map(|line| format!("{}@{}", line["event"].as_str().unwrap(), line["cycle"]))).join(" ")
}

#[test]
fn each_form_selects_its_events() {
    let trace = queue(None);
    for (condition, expected) in [
        ("put.addr >= 0x1234 and put.addr < 0x2001", "put@40"),
        ("addr == 16'h2xxx or p*.addr in 2..3", "put@61 put@300"),
        ("0x1234 <= put.addr < 0x2001", "put@40"),
        ("2 >= addr", "put@10 put@61"),
        ("addr[15:12] == 2 or put.addr[1]", "put@61 put@300"),
        ("addr[7:4] != 3 and offset[7:6] < 3", "put@61 put@300"),
        ("offset == -8'sd1", "put@10"),
        ("offset == 0xFF", "put@10"),
        ("put* and not put", "put_late@40"),
        ("put and gate.open == true", "put@40 put@61"),
        ("not gate.open and put", "put@10 put@300"),
        ("put and done", "put@61"),
        ("put and not done and not put_late", "put@10 put@300"),
        ("gate.open == true", "gate@40 gate@45"),
        ("rose(gate.open)", "gate@40"),
        ("fell(open) or rose(level > 1)", "gate@45 gate@70"),
        ("put then done within 20 cycles", "done@30 done@305"),
        ("put then done within 21 cycles", "done@30 done@61 done@305"),
        ("put then done within 199ns", "done@305"),
        ("put then not done within 20 cycles", "put@40 put@61"),
        ("put then not done within 1us", "put@61"),
        ("put.addr == 1 then done then put.addr == 2", "put@61"),
        ("put 2 times", "put@40 put@300"),
        ("put 2 times within 25 cycles", "put@61"),
        ("gate.open for 30 cycles", "gate@40"),
        ("gate.open for 31 cycles", ""),
        ("job stuck for 1us", "put@61"),
        ("job stuck for 139 cycles", ""),
        ("j* stuck for 20 cycles", "put@40 put@61"),
        ("job stuck for 19 cycles or put_late", "put@10 put@40 put_late@40 put@61"),
        ("gate.level == 2 and job stuck for 6 cycles", "put@40 put@61 gate@70"),
        ("not gate.open and job stuck for 19 cycles", "put@10 put@61"),
        ("not gate.open and job stuck for 6 cycles", "put@10 gate@70"),
    ] {
        assert_eq!(selected(&trace, &["--where", condition]), expected, "{condition}");
    }
    assert_eq!(selected(&trace, &["--begin", "2us", "--end", "300cycles"]), "done@200 put@300");
}

#[test]
fn nothing_is_judged_across_a_loss() {
    let trace = queue(Some(200));
    assert_eq!(selected(&trace, &["--where", "put then not done within 1us"]), "");
    assert_eq!(selected(&trace, &["--where", "put.addr == 2 then done"]), "");
    assert_eq!(selected(&trace, &["--where", "put and not gate.open"]), "put@10");
}

#[test]
fn a_negated_state_is_watched_like_any_other() {
    let schema = "name = 'two'\nclock = 1e8
        events = { a = { on = 'change', fields.x = 'bool' }, b = { on = 'change', fields.y = 'bool' } }";
    let changes = [(0, "a", 0), (0, "b", 1), (10, "a", 1), (20, "b", 0), (30, "b", 1), (40, "a", 0), (50, "b", 0)];
    let change = |(cycle, event, level)| line(cycle, event, json!({if event == "a" { "x" } else { "y" }: level}));
    let trace = Fixture::new(schema, changes.map(change).into());
    for condition in ["a.x and b.y == false", "a.x and not b.y", "not b.y and a.x", "a.x and not (b.y or not a.x)"] {
        assert_eq!(selected(&trace, &["--where", condition]), "b@20", "{condition}");
    }
}

#[test]
fn a_hang_that_began_before_the_time_that_is_checked_is_found() {
    let trace = queue(None);
    let check =
        |option, expected, begin| trace.attempt("check", &[option, expected, "--begin", begin, "--end", "2.5us"]);
    let (status, said, _) = check("--forbid", "job stuck for 1us", "1.8us");
    assert!(status == 3 && said.contains("FAIL") && said.contains("addr = 2"), "{said}");
    assert_eq!(check("--forbid", "job stuck for 1us", "2.1us").0, 0);
    assert!(check("--count", "(job stuck for 1us) >= 1", "1.8us").1.contains("found 0"));
    let (_, said, _) = check("--forbid", "put then not done within 1us", "0");
    assert!(said.contains("and met 1 us (100 cycles) later"), "{said}");
}

#[test]
fn a_window_answers_only_for_the_time_in_which_a_wait_could_be_seen_to_end() {
    let check = |condition| {
        let mut check = Command::new(env!("CARGO_BIN_EXE_tracefab"));
        check.arg("check").arg(project_path("cli/tests/released/0.1.0/windows/segment-000002"));
        let output = check.args(["--clock-cycles", "--forbid", condition]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (status, said) = check("beat then not beat within 1s");
    assert!(status == Some(3) && said.contains("takes longer than the time that is covered"), "{said}");
    let (status, said) = check("beat.n == 1 then not beat within 10 cycles");
    let firsts = said.lines().filter_map(|line| line.split_once("from [")?.1[..20].parse::<u64>().ok());
    assert!(matches!((status, &Vec::from_iter(firsts)[..]), (Some(0), [whole, wait]) if *wait == whole + 10), "{said}");
}
