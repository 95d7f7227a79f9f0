//! The core and the host agree on every condition.

mod board;
mod random;

use std::fs;
use std::process::Command;

use tracefab_language::Condition;
use tracefab_schema::control::conditions::{Conditions, Core, Refusal};
use tracefab_schema::control::{RegisterMap, Settings};
use tracefab_tests::{layout, run, seeded};

use board::{Board, SCHEMA};
use random::Dice;

fn parsed(text: &str) -> Condition {
    Condition::for_core(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn trigger(text: &str) -> Conditions {
    Conditions { triggers: vec![parsed(text)], ..Conditions::default() }
}

/// Runs `case` with one seed after another, on one core that is never emptied of the case before. Returns how many
/// say that they showed something.
fn count_cases(cases: u32, mut case: impl FnMut(&mut Board, &mut Dice) -> bool) -> u32 {
    let layout = layout(SCHEMA);
    let mut board = Board::new(&layout);
    (0..seeded(cases).cases).filter(|seed| case(&mut board, &mut Dice::new((*seed).into()))).count() as u32
}

#[test]
fn the_core_triggers_in_the_cycle_that_the_host_gives() {
    let (mut refused, mut longest) = (0, 0);
    let triggered = count_cases(400, |board, dice| {
        let (text, nth) = dice.sequence();
        let Some(run) = board.run(&trigger(&text), nth, &dice.traffic()) else {
            refused += 1;
            return false;
        };
        let expected = run.hits(&parsed(&text)).get(nth as usize - 1).copied();
        assert_eq!(run.mark(), expected, "occurrence {nth} of `{text}`");
        longest = longest.max(expected.map_or(0, |_| 1 + text.matches(" then ").count()));
        expected.is_some()
    });
    assert!(
        triggered > 160 && refused < 100 && longest == 16,
        "{triggered} triggered, {refused} refused, {longest} steps"
    );
}

#[test]
fn the_core_records_what_the_host_selects_between_start_and_stop() {
    let telling = count_cases(100, |board, dice| {
        let filter = parsed(&dice.filter());
        let (start, stop) =
            (dice.maybe(Dice::start).map(|it| parsed(&it)), dice.maybe(Dice::expression).map(|it| parsed(&it)));
        let conditions = Conditions { filters: vec![filter.clone()], triggers: Vec::new(), start, stop };
        let Some(run) = board.run(&conditions, 1, &dice.traffic()) else { return false };

        let [starts, stops] =
            [&conditions.start, &conditions.stop].map(|it| it.as_ref().map_or(Vec::new(), |it| run.hits(it)));
        let is_recording = |cycle: u64| match starts.iter().rfind(|start| **start <= cycle) {
            None => conditions.start.is_none() && stops.iter().all(|stop| *stop >= cycle),
            Some(start) => !stops.iter().any(|stop| (*start..cycle).contains(stop)),
        };
        let (all, passing) = (run.selected(&parsed("*")), run.selected(&filter));
        let kept = all.iter().filter(|event| is_recording(event.0) && (event.1 != "put" || passing.contains(event)));
        let kept: Vec<_> = kept.cloned().collect();
        assert_eq!(run.recorded(), kept, "{conditions:?}");
        !kept.is_empty() && kept.len() < all.len()
    });
    assert!(telling > 50, "{telling}");
}

#[test]
fn a_sequence_takes_steps_in_two_clock_domains() {
    let layout = layout(SCHEMA);
    let mut board = Board::new(&layout);
    // The further clock is 2.5 times as fast, and its cycles are its own.
    let pixels = [(0, 9), (125, 3), (250, 9), (253, 9), (256, -4), (600, 9)];
    let pixels = pixels.map(|(cycle, x)| format!(r#"{{"cycle": {cycle}, "event": "pixel", "fields": {{"x": {x}}}}}"#));
    let traffic = pixels.join("\n")
        + r#"
        {"cycle": 20, "event": "done", "fields": {"last": 1}}
        {"cycle": 150, "event": "done", "fields": {"last": 1}}"#;
    for (text, lateness) in [
        ("done then pixel.x > 5 then pixel.x > 5 then pixel.x < 0 then done", 0..=0),
        ("done then pixel 4 times within 100 cycles", 1..=8),
        ("pixel.x < 0 then not (pixel or done) within 20 cycles", 1..=8),
    ] {
        let run = board.run(&trigger(text), 1, &traffic).unwrap();
        let late = run.mark().unwrap().checked_sub(run.hits(&parsed(text))[0]);
        assert!(late.is_some_and(|late| lateness.contains(&late)), "`{text}` is {late:?} late");
    }
    assert_eq!(board.run(&trigger("done then pixel 5 times within 100 cycles"), 1, &traffic).unwrap().mark(), None);
}

const SMALL: &str = r#"
name = "modest"
clock = "100 MHz"
link = "uart"
clocks.video = "50 MHz"
spans.job = { begin = "put", end = "done" }
"#;
const TABLES: [(&str, &str); 5] = [
    ("recorder", ""),
    ("events.put", "fields = { addr = \"u16\", data = \"u8\", gain = \"f32\" }"),
    ("events.done", "fields = { code = \"u2\" }\nmatch = [\"code\"]"),
    ("events.gate", "on = \"change\"\nfields = { a = \"bool\", b = \"bool\", c = \"bool\", d = \"bool\" }"),
    ("events.pixel", "clock = \"video\""),
];

/// Compiles a trigger for a core whose schema has the tables and lines of `more` too.
fn compile_with(more: &str, text: &str) -> Result<(), Refusal> {
    let table = |(name, lines): (&str, &str)| {
        let added = more.split("\n\n").find_map(|table| table.trim().strip_prefix(&format!("[{name}]")));
        format!("[{name}]\n{lines}{}\n", added.unwrap_or_default())
    };
    let layout = layout(&format!("{SMALL}{}", TABLES.map(table).concat()));
    trigger(text).compile(&Core::of(&layout.schema), &mut Settings::new(RegisterMap::new(&layout)))
}

#[test]
fn a_refusal_gives_the_lines_that_let_the_core_hold_the_condition() {
    for (text, lines) in [
        ("put.gain=1.5", "[events.put] match = [\"gain\"]"),
        ("put.addr >= 0x1234 and put.addr < 0x2001", "[events.put] compare = [\"addr\"]"),
        ("addr == 1 or addr == 5 or addr == 9", "[events.put] compare = { addr = 3 }"),
        ("done.code != 1", "[recorder] stages = 1"),
        ("put and gate.a", "[events.gate] match = [\"a\"] [recorder] stages = 1"),
        ("put 3 times then pixel", "[recorder] stages = 3"),
        ("job stuck for 1ms", "[recorder] stages = 2"),
        (
            "put and done and rose(a) and rose(b) and rose(c) and d",
            "[events.gate] match = [\"a\", \"b\", \"c\", \"d\"] [recorder] stages = 1 terms = 9",
        ),
    ] {
        let Err(Refusal::TooSmall(needs)) = compile_with("", text) else { panic!("`{text}` is not refused so") };
        assert_eq!(Vec::from_iter(needs.to_string().split_whitespace()).join(" "), lines);
        assert_eq!(compile_with(&needs.to_string(), text), Ok(()), "{text}");
    }
}

#[test]
fn what_no_core_can_hold_is_refused_with_its_cause() {
    for (text, cause) in [
        ("put and pixel", "on another clock"),
        ("put.gain > 1", "only compare by == or !="),
        ("put.addr == 0x1x1x or put.addr == 0x2x2x", "it has one mask"),
        ("put then done within 3s", "at most 268435455 cycles"),
        ("put then done 5000 times", "at most 4095 times"),
        ("put then done within 5ns", "less than one cycle"),
        ("rose(put.addr == 1)", "fields of states"),
        (&["put"; 33].join(" then "), "at most 32 stages"),
    ] {
        let refusal = compile_with("", text).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}

#[test]
fn cores_at_the_limits_pass_the_linter() {
    let folder = tempfile::tempdir().unwrap();
    for schema in [
        "link = 'uart'\nevents.e = { fields.a = 'u1', compare = 'a' }",
        "link = 'jtag'\nrecorder.stages = 2\nevents.e = {}",
        "link = 'uart'\nrecorder = { stages = 32, terms = 12, output = true, nth = 1, timeout = 0 }
         events.e = { fields = { a = 'i64', b = 'u1024', c = 'i1' }, compare = { a = 16, c = 1 }, match = 'b' }",
        "cpu = { bus = 'axi4-lite', control = true }\nclocks.far = '50 MHz'
         events.e = { clock = 'far', fields.a = 'u8', compare = 'a' }",
        "link = 'uart'\ncpu.bus = 'wishbone'\nrecorder = { stages = 5, terms = 1, depth = 256 }
         events.e = { on = 'software', fields.a = 'u17', compare = 'a' }\ntaps.m = { bus = 'axi4', compare = 'addr', monitor = true, counters = true }",
        "recorder = { trigger = 'e.a == 0x4x', output = true }\nevents.e.fields.a = 'u8'",
    ] {
        let core = tracefab_hdl::generate(&layout(&format!("name = 'dut'\nclock = '100 MHz'\n{schema}")));
        fs::write(folder.path().join("dut.v"), core.verilog).unwrap();
        run(Command::new("verilator").args(["--lint-only", "-Wall", "dut.v"]).current_dir(&folder));
    }
}
