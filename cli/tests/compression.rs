//! Every command on a compressed trace, beside a plain trace of the same events.

use std::fs;
use std::path::Path;
use std::process::Command;

use tracefab_tests::run;

const SCHEMA: &str = r#"name = "loop_trace"
clock = "100 MHz"
rate = 1
link.width = 64
events.retire.fields = { pc = { type = "u32", base = 16 } }
events.mode = { on = "change", fields = { level = "i3" } }
"#;

fn tracefab(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

#[test]
fn every_command_gives_what_it_gives_on_a_plain_trace() {
    let folder = tempfile::tempdir().unwrap();
    let printed = |arguments: &str| String::from_utf8(run(&mut tracefab(folder.path(), arguments)).stdout).unwrap();
    let lines = (1..20_000).map(|count: i32| {
        let (cycle, pc, level) = (count + count / 7 * 3, 0x8000 + count % 7 * 4, count / 500 % 4 - 2);
        let mode = format!(r#"{{"cycle": {cycle}, "event": "mode", "fields": {{"level": {level}}}}}"#);
        format!("{{\"cycle\": {cycle}, \"event\": \"retire\", \"fields\": {{\"pc\": {pc}}}}}\n{mode}\n")
    });
    fs::write(folder.path().join("events.jsonl"), lines.collect::<String>()).unwrap();
    for (name, key) in [("plain", ""), ("small", "compress = true\n")] {
        fs::write(folder.path().join(format!("{name}.toml")), format!("{key}{SCHEMA}")).unwrap();
        printed(&format!("sim {name}.toml --stimulus events.jsonl -o {name}"));
    }
    for command in [
        "decode {} --clock-cycles",
        "decode {} --clock-cycles --begin 0.0001 --end 0.00013 --where pc>0x8010",
        "decode {} --format csv",
        "check {} --count retire=19999 --forbid mode.level==3",
    ] {
        let [plain, small] = ["plain", "small"].map(|trace| printed(&command.replace("{}", trace)));
        assert!(plain == small && plain.lines().count() > 1, "{command}");
    }
    let [plain, small] = ["plain", "small"].map(|trace| printed(&format!("stats {trace} --json")));
    let [plain, small] = [plain, small].map(|json| serde_json::from_str::<serde_json::Value>(&json).unwrap());
    assert!(plain["events"] == small["events"] && !plain["events"].is_null(), "{small}");

    let size = |trace: &str| fs::metadata(folder.path().join(trace).join("stream_0")).unwrap().len();
    let estimate = printed("estimate plain");
    let bytes = estimate.lines().find(|line| line.starts_with("Compressed")).and_then(|it| it.split(' ').nth_back(1));
    assert!(bytes.unwrap().replace(',', "").parse::<u64>().unwrap().abs_diff(size("small")) < 100, "{estimate}");
    assert!(size("small") * 100 < size("plain"));
    let again = tracefab(folder.path(), "estimate small").output().unwrap();
    assert!(!again.status.success() && String::from_utf8_lossy(&again.stderr).contains("compressed already"));
}
