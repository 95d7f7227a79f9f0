//! Traces of many batches, which threads work on before their turn.

use std::collections::BTreeSet;

use tempfile::TempDir;
use tracefab_export::Format;

use crate::asking::Options;
use crate::device::{Event, Name, Run};
use crate::recording::{Loss, Segment};

const CYCLES: u64 = 40_000;
const LOSS: std::ops::Range<u64> = 20_000..20_100;

/// Events in most cycles, with a loss. Request 1 waits for 15,000 cycles; every other is answered in the next cycle.
fn record() -> (TempDir, Run) {
    let (mut rng, mut run) = (fastrand::Rng::with_seed(1), Run { events: Vec::new(), cycles: CYCLES });
    for cycle in 0..CYCLES {
        let mut add = |name, k| run.events.push(Event { cycle, name, k, n: cycle as u16 });
        match cycle {
            1 => add(Name::Req, 1),
            15_001 => add(Name::Rsp, 1),
            _ if cycle % 10 == 4 => add(Name::Req, 0),
            _ if cycle % 10 == 5 => add(Name::Rsp, 0),
            _ => {}
        }
        [Name::Err, Name::Fsm, Name::Beat]
            .into_iter()
            .filter(|_| rng.bool())
            .for_each(|name| add(name, cycle as u16 % 3));
    }
    let (folder, losses) = (tempfile::tempdir().unwrap(), vec![Loss { stream: 0, cycles: LOSS, is_discard: true }]);
    Segment { losses, ..Segment::of(0..CYCLES) }.write(folder.path(), 1, &run);
    (folder, run)
}

/// The cycles at which a variable of a VCD changes, with its new values.
fn changes<'a>(waves: &'a str, scope: &str, name: &str) -> Vec<(u64, &'a str)> {
    let (_, declared) = waves.split_once(&format!("$scope module {scope} ")).unwrap();
    let words = declared.lines().map(|line| Vec::from_iter(line.split(' '))).find(|words| words.get(4) == Some(&name));
    let (code, mut now, mut changes) = (words.unwrap()[3], 0, Vec::new());
    for line in waves.split_once("$dumpvars\n").unwrap().1.lines() {
        match line.strip_prefix('#').map(|time| time.parse::<u64>().unwrap() / 1000) {
            Some(time) => assert!(std::mem::replace(&mut now, time) < time),
            None => changes.extend(line.strip_suffix(code).map(|value| (now, value.trim()))),
        }
    }
    changes
}

#[test]
fn a_waveform_has_every_strobe_and_value() {
    let (folder, run) = record();
    let waves = Options::only("err or fsm.k != 1").export(folder.path(), Format::Vcd);
    let at = |changes: &[(u64, &str)], cycle| changes[changes.partition_point(|it| it.0 <= cycle) - 1].1.to_owned();
    let (strobe, serial, state) =
        (changes(&waves, "err", "fired"), changes(&waves, "err", "n"), changes(&waves, "fsm", "k"));
    let recorded = |name| run.events.iter().filter(move |it| it.name == name && !LOSS.contains(&it.cycle));
    let fired: BTreeSet<_> = recorded(Name::Err).map(|event| event.cycle).collect();
    assert!((0..CYCLES).filter(|&cycle| at(&strobe, cycle) == "1").eq(fired.iter().copied()));
    assert!(fired.iter().all(|&cycle| at(&serial, cycle) == format!("b{cycle:b}")));
    for &Event { cycle, k, .. } in recorded(Name::Fsm).filter(|it| it.k != 1) {
        assert_eq!(at(&state, cycle), format!("b{k:b}"), "{cycle}");
    }
    assert!(recorded(Name::Fsm).filter(|it| it.k == 1).all(|it| at(&state, it.cycle) == "bx"));
    assert_eq!(at(&state, LOSS.start + 50), "bx");
}

#[test]
fn a_check_counts_all_and_quotes_a_begin_of_long_ago() {
    let (folder, run) = record();
    let verdict = Options::default().check(folder.path(), &["keyed=5cycles"]).to_string();
    let recorded = run.events.iter().filter(|it| it.name == Name::Beat || !LOSS.contains(&it.cycle)).count();
    let quote = "(15000 cycles)\n          [0.000001000] req: { k = 1, n = 1 }\n          [0.015001000] rsp";
    assert!(verdict.contains(&format!(" {recorded} events;")) && verdict.contains(quote), "{verdict}");
}
