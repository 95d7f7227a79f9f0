//! The story of `docs/tutorial.md`, with the commands that it shows.

use std::fs;

use tracefab_tests::packets::Captured;
use tracefab_tests::{project_path, run};

use crate::Desk;
use crate::cores::{Row, rows};

const FAULT: i128 = 3;

/// The writes before the engine's fault, and the fault's cycle.
fn history(captured: &Captured) -> (Vec<Row>, u64) {
    assert_eq!((captured.discards.len(), captured.missing_packets), (0, 0));
    let rows = rows(captured);
    let fault = rows.iter().position(|(_, name, values)| name == "dma" && values[0] == FAULT).expect("a fault");
    let mark = rows.iter().find(|row| row.1 == "trigger").expect("a trigger mark");
    assert!(mark.0.abs_diff(rows[fault].0) < 30, "{mark:?} is far from {:?}", rows[fault]);
    (rows[..fault].iter().filter(|row| row.1 == "bus_write").cloned().collect(), rows[fault].0)
}

#[test]
fn the_tutorial_finds_the_planted_fault() {
    let desk = Desk::new(&fs::read_to_string(project_path("examples/rare_bug/trace.toml")).unwrap());
    let mut build = std::process::Command::new(project_path("examples/rare_bug/build"));
    run(build.arg(desk.path("build")).env("TRACEFAB", env!("CARGO_BIN_EXE_tracefab")));
    let mut board = desk.start(desk.path("build/board"), &[]);
    let port = board.address();
    let tutorial = fs::read_to_string(project_path("docs/tutorial.md")).unwrap();
    let commands = || tutorial.lines().filter_map(|line| line.strip_prefix("$ tracefab "));
    let follow = |command: &str| {
        let mut running = desk.tracefab(&command.split(" | ").next().unwrap().replace("/dev/pts/5", &port));
        running.printed();
        running.ends_with(0);
    };
    commands().for_each(follow);

    let streamed = Captured::read_with_all(&desk.path("streamed"));
    assert!(streamed.discards.iter().map(|loss| loss.0).sum::<u64>() > 10 * streamed.events.len() as u64);

    // The board runs freely, so one fault in a hundred comes too soon after arming to have a history.
    let long_history = |folder: &str, least: usize| {
        for _ in 0..5 {
            let (writes, fault) = history(&Captured::read_with_all(&desk.path(folder)));
            if writes.len() > least {
                return (writes, fault);
            }
            fs::remove_dir_all(desk.path(folder)).unwrap();
            follow(commands().find(|command| command.contains(&format!("-o {folder} "))).unwrap());
        }
        panic!("no window of {folder} had over {least} writes")
    };

    let (writes, fault) = long_history("fault", 100);
    assert!(writes.iter().all(|(_, _, values)| values[0] >> 12 == 4), "{writes:?}");
    let [.., start, cleared] = &writes[..] else { unreachable!() };
    assert_eq!((&start.2[..], &cleared.2[..]), (&[0x4008, 1][..], &[0x4004, 0][..]), "the handler clears the length");
    assert!(fault - start.0 < 20);

    let (writes, _) = long_history("everything", 200);
    assert!(writes.windows(2).all(|pair| pair[1].0 == pair[0].0 + 1), "a write in every cycle");
    let counts: Vec<_> = writes.iter().filter(|row| row.2[0] < 0x4000).map(|row| row.2[1]).collect();
    assert!(counts.windows(2).all(|pair| pair[1] == pair[0] + 1));
}
