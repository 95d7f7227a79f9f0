//! The core and the host agree on every condition.

mod board;
mod hangs;
mod random;
mod refusals;

use std::fs;
use std::process::Command;

use tracefab_language::Condition;
use tracefab_schema::control::conditions::Conditions;
use tracefab_tests::{layout, run, seeded};

use board::{Board, SCHEMA, Seen};
use random::Dice;

/// The main domain's lag in [`SCHEMA`], its stages, and the way back.
const LATENESS: u64 = 45;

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
        // A further domain hears of a start or a stop late.
        let is_settled = |(cycle, name): &Seen| {
            !["pixel", "tick"].contains(&&**name)
                || (cycle - LATENESS..*cycle).all(|earlier| is_recording(earlier) == is_recording(*cycle))
        };
        let settled = |events: &[Seen]| Vec::from_iter(events.iter().filter(|event| is_settled(event)).cloned());
        assert_eq!(settled(&run.recorded()), settled(&kept), "{conditions:?}");
        !kept.is_empty() && kept.len() < all.len()
    });
    assert!(telling > 50, "{telling}");
}

#[test]
fn a_sequence_has_a_lone_trigger_or_start_beside_it() {
    let triggered = count_cases(60, |board, dice| {
        let (long, lone) = (parsed(&format!("{} then done 2 times", dice.events())), parsed(&dice.events()));
        let (triggers, start) = match dice.number() % 3 {
            0 => (vec![lone, long], None),
            1 => (vec![lone], Some(long)),
            _ => (vec![long], Some(lone)),
        };
        let conditions = Conditions { triggers, start, ..Conditions::default() };
        let Some(run) = board.run(&conditions, 1, &dice.traffic()) else { return false };
        assert_eq!(run.mark(), conditions.triggers.iter().flat_map(|it| run.hits(it)).min(), "{conditions:?}");
        let start = conditions.start.as_ref().map_or(Some(0), |start| run.hits(start).first().copied());
        let first_put =
            |events: Vec<Seen>| events.into_iter().find(|it| it.1 == "put" && start.is_some_and(|start| it.0 >= start));
        let first_recorded = run.recorded().into_iter().find(|event| event.1 == "put");
        assert!(
            first_recorded.is_none() || first_recorded == first_put(run.selected(&parsed("put"))),
            "{conditions:?}"
        );
        run.mark().is_some() && first_recorded.is_some()
    });
    assert!(triggered > 30, "{triggered}");
}

#[test]
fn a_further_domain_filters_by_its_bounds() {
    let telling = count_cases(30, |board, dice| {
        let filter = parsed(&format!(
            "{} {} {}",
            dice.test_of_pixel(),
            ["and", "or"][dice.number() as usize % 2],
            dice.test_of_pixel()
        ));
        let conditions = Conditions { filters: vec![filter.clone()], ..Conditions::default() };
        let Some(run) = board.run(&conditions, 1, &dice.traffic()) else { return false };
        let recorded = Vec::from_iter(run.recorded().into_iter().filter(|event| event.1 == "pixel"));
        assert_eq!(recorded, run.selected(&filter), "{filter}");
        !recorded.is_empty() && recorded != run.selected(&parsed("pixel"))
    });
    assert!(telling > 10, "{telling}");
}

#[test]
fn every_occurrence_in_a_faster_clock_counts_and_keeps_its_cycle() {
    let layout = layout(SCHEMA);
    let mut board = Board::new(&layout);
    let traffic = String::from_iter(
        [3, 9, 10, 11, 12, 40].map(|at| format!("{{cycle: {at}, event: 'pixel', fields: {{x: 0}}}}\n")),
    );
    for nth in [1, 2, 6] {
        let run = board.run(&trigger("pixel"), nth, &traffic).unwrap();
        assert_eq!(run.mark(), Some(run.selected(&parsed("pixel"))[nth as usize - 1].0));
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
        "link = 'uart'\nrecorder = { stuck = '*', pin = true, trigger = 'far' }\ntaps.m = { bus = 'axi4', id_width = 2, outstanding = 1 }
         clocks = { slow = '5 MHz', watch = '32 kHz' }\nevents = { far.clock = 'slow', rare.clock = 'watch' }",
        "recorder = { trigger = 'e.a == 0x4x', output = true }\nevents.e.fields.a = 'u8'",
    ] {
        let core = tracefab_hdl::generate(&layout(&format!("name = 'dut'\nclock = '100 MHz'\n{schema}")));
        fs::write(folder.path().join("dut.v"), core.verilog).unwrap();
        run(Command::new("verilator").args(["--lint-only", "-Wall", "dut.v"]).current_dir(&folder));
    }
}
