//! `--elf`, on a small RISC-V program whose instructions are listed here in the order that they run.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tracefab_tests::run;

use crate::fixture::{Fixture, ask, line};

const SCHEMA: &str =
    "name = 'cpu'\nclock = '100 MHz'\nevents.retire.fields.pc = { type = 'u32', base = 16, show = 'code' }";
/// Each function has 0x100 bytes to itself, and its first instructions are compressed.
const PROGRAM: &str = "
.macro function name
    .balign 0x100; .type \\name, @function; \\name:
.endm
function main;    c.nop; c.jal walk; c.j main; .size main, . - main
function walk;    c.beqz a0, 1f; c.jal walk; c.jr ra; 1: c.j leaf; .size walk, . - walk
function leaf;    c.nop; c.nop; .option norvc; jal t0, helper; ret; .size leaf, . - leaf
function handler; nop; mret; .size handler, . - handler
.balign 0x100; helper: beq a0, a1, 1f; nop; 1: jr t0
";
/// `walk` calls itself, and then jumps to `leaf`, which is interrupted and calls `helper`.
const RUN: [u64; 17] = [
    0x1000, 0x1002, 0x1100, 0x1102, 0x1100, 0x1106, 0x1200, 0x1300, 0x1304, 0x1202, 0x1204, 0x1400, 0x1408, 0x1208,
    0x1104, 0x1004, 0x1000,
];

/// Instruction `n` retires in cycle `cycle_of(n)`.
fn fixture(addresses: &[u64], cycle_of: fn(u64) -> u64, loss: Option<u64>) -> Fixture {
    let stimulus = addresses.iter().zip(0..).map(|(pc, index)| line(cycle_of(index), "retire", json!({"pc": pc})));
    let trace = Fixture::with_loss(SCHEMA, stimulus.collect(), loss);
    fs::write(trace.path("program.s"), PROGRAM).unwrap();
    let options =
        "-g -march=rv32ic -mabi=ilp32 -mno-relax -nostdlib -Wl,-Ttext=0x1000,-e,0x1000 -o program.elf program.s";
    run(Command::new("riscv64-unknown-elf-gcc").args(options.split(' ')).current_dir(trace.path("")));
    trace
}

/// Every second instruction takes three cycles, and the others one.
fn stalling(index: u64) -> u64 {
    2 * index + index % 2
}

fn table(trace: &Fixture, columns: &[&str]) -> (Value, Value) {
    let profile = &trace.stats(&["--elf", "program.elf"])["profiles"][0];
    let row = |function: &Value| {
        (
            function["function"].as_str().unwrap().to_owned(),
            Value::from_iter(columns.iter().map(|name| function[name].clone())),
        )
    };
    (profile["counted"].clone(), profile["functions"].as_array().unwrap().iter().map(row).collect())
}

fn slices(trace: &Fixture) -> Value {
    let file = trace.export("out.pftrace", &["--elf", "program.elf"]);
    let query = "select s.name, depth, ts / 10, dur / 10 from slice s join track t on t.id = track_id
        where t.name = 'retire.pc functions' order by ts, depth";
    let [rows] = ask(&["perfetto", file.to_str().unwrap()], [query]);
    rows
}

#[test]
fn addresses_are_named_and_functions_select_them() {
    let trace = fixture(&RUN, stalling, None);
    let text = trace.stdout("decode", &["--elf", "program.elf", "--clock-cycles", "--no-delta", "-w", "pc in handler"]);
    let expected = "[00000000000000000015] retire: { pc = 0x1300 <handler at program.s:8> }\n\
                    [00000000000000000016] retire: { pc = 0x1304 <handler at program.s:8> }\n";
    assert_eq!(text, expected);
    assert_eq!(trace.json_lines(&["--elf", "program.elf"])[11]["labels"], json!({"pc": "helper"}));
    let (status, said, _) =
        trace.attempt("check", &["--elf", "program.elf", "--forbid", "pc == leaf then pc == handler"]);
    assert!(status == 3 && said.contains("<handler at"), "{said}");
    assert!(trace.attempt("decode", &["--elf", "program.elf", "-w", "pc in wakl"]).2.contains("`walk`"));
}

#[test]
fn time_is_given_to_functions_and_their_callers() {
    let trace = fixture(&RUN, stalling, None);
    let expected = json!({"main": [4, 8, 33, 0], "walk": [5, 9, 25, 2], "leaf": [4, 8, 16, 1], "handler": [2, 4, 4, 1], "helper": [2, 4, 4, 1]});
    assert_eq!(table(&trace, &["count", "cycles", "cycles_with_callees", "calls"]), (json!("instructions"), expected));
    let stack = json!([
        ["main", 0, 0, 33],
        ["walk", 1, 4, 27],
        ["walk", 2, 8, 4],
        ["leaf", 2, 12, 16],
        ["handler", 3, 15, 4],
        ["helper", 3, 23, 4]
    ]);
    assert_eq!(slices(&trace), stack);
}

#[test]
fn a_loss_is_given_to_no_function_and_ends_the_stack() {
    let late = |index| if index < 11 { stalling(index) } else { 1000 + stalling(index) };
    let trace = fixture(&RUN, late, Some(1000));
    assert_eq!(table(&trace, &["cycles"]).1["helper"], json!([2]));
    let after = json!([["helper", 0, 1023, 4], ["leaf", 0, 1027, 1], ["walk", 0, 1028, 3], ["main", 0, 1031, 2]]);
    let slices = slices(&trace);
    assert_eq!(
        (&slices[0], &slices.as_array().unwrap()[5..]),
        (&json!(["main", 0, 0, 20]), &after.as_array().unwrap()[..])
    );
}

#[test]
fn samples_stand_for_their_period_and_other_events_for_no_time() {
    let addresses = [0x1200, 0x1104, 0x1200, 0x1200, 0x9000];
    let expected = json!({"leaf": [3, 300, null], "walk": [1, 100, null], "(unknown)": [1, 100, null]});
    let columns = ["count", "cycles", "calls"];
    assert_eq!(table(&fixture(&addresses, |index| 100 * index, None), &columns), (json!("samples"), expected));
    let (counted, rows) = table(&fixture(&addresses, |index| index + index / 4 * 500, None), &columns);
    assert_eq!((counted, &rows["leaf"]), (json!("events"), &json!([3, null, null])));
}

#[test]
fn another_program_than_the_one_that_ran_is_suspected() {
    let is_suspected = |addresses: &[_]| {
        let report = fixture(addresses, stalling, None).attempt("stats", &["--elf", "program.elf"]).1;
        report.contains("Is --elf the program that ran?")
    };
    assert!(is_suspected(&RUN.map(|address| address + 0x8000)) && !is_suspected(&RUN));
}

#[test]
fn a_program_that_cannot_be_used_is_explained() {
    let trace = fixture(&RUN, stalling, None);
    run(Command::new("riscv64-unknown-elf-strip").args(["-o", "stripped", "program.elf"]).current_dir(trace.path("")));
    let cases: [(&[&str], _); 3] = [
        (&["--elf", "program.s"], "not an ELF file"),
        (&["--elf", "stripped"], "before `strip`"),
        (&["--elf", "program.elf", "--elf", "program.elf"], "share addresses"),
    ];
    for (options, wanted) in cases {
        let (status, _, message) = trace.attempt("stats", options);
        assert!(status == 1 && message.contains(wanted), "{message}");
    }
    let message = Fixture::bus(false).attempt("decode", &["--elf", trace.path("program.elf").to_str().unwrap()]).2;
    assert!(message.contains("show = \"code\""), "{message}");
}
