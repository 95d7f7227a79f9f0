//! Conditions and counters, through `capture` and the core's own metadata.

use std::fs;

use tracefab_sim::reference::PacketInfo;
use tracefab_tests::values::{FlatEvent, Leaf};

use crate::cores::{Served, rows};
use crate::{Desk, Running, tracefab};

const SCHEMA: &str = r#"
name = "watching"
clock = "12 MHz"
flush = "200 us"
buffer = "1 KiB"
burst = 512
link = { kind = "uart", baud = 3_000_000 }
recorder.stages = 4
enums.phase = ["idle", "busy", "trap"]
events.write = { fields = { addr = "u16", data = "u32" }, compare = ["addr"] }
events.irq.fields = { line = "u5" }
events.fsm = { on = "change", fields = { state = { type = "u2", enum = "phase" } }, match = ["state"] }
"#;

fn run(served: &Served, arguments: &[&str]) -> Running {
    Running::start(tracefab(arguments).current_dir(&served.desk.folder))
}

#[test]
fn the_core_triggers_where_check_finds_the_condition() {
    // The stimulus has a write every 400 cycles or so, but for each seventh, which is an interrupt.
    for (condition, index, delay) in [
        ("write.addr >= 0x2101 and write.addr < 0x2110", 0x102 - 1, 0),
        ("rose(fsm.state == trap) then write 3 times within 1ms", 702, 0),
        ("write.addr == 0x2102 then irq then not irq within 100us", 0x103 - 1, 1200),
    ] {
        let mut served = Served::new(SCHEMA, 400);
        let mut capture = run(&served, &["capture", "--serial", &served.address, "-o", "run", "--trigger", condition]);
        served.play(&mut capture, "Attached");
        capture.ends_with(0);
        let mark = rows(&served.desk.read()).into_iter().find(|row| row.1 == "trigger").expect("a mark");
        assert_eq!(mark.0, served.stimulus[index].0 + delay, "{condition}");

        run(&served, &["check", "run", "--allow-gaps", "--count", &format!("({condition}) >= 1")]).ends_with(0);
    }
}

#[test]
fn recording_starts_and_stops() {
    let mut served = Served::new(SCHEMA, 400);
    let options = "--start write.addr=0x2102 --stop fsm.state=trap --filter write.addr>=0x8000";
    let capture = served.desk.tracefab(&format!("capture --serial {} -o run {options}", served.address));
    let (captured, _) = served.play_through(capture);
    let kept = served.stimulus[0x102 - 1..700].iter().filter(|row| row.1 != "write" || row.2[0] >= 0x8000);
    assert_eq!(rows(&captured), Vec::from_iter(kept.cloned()));
    served.desk.tracefab("check run --forbid write.addr==1").ends_with(3);
}

#[test]
fn a_functions_name_stands_for_its_addresses() {
    let mut served = Served::new(SCHEMA, 400);
    served.desk.write("program.s", "before: .2byte 0\nwanted: .fill 7, 2\nafter: .2byte 0\n");
    let options = ["-nostdlib", "-Wl,-Ttext=0x2100,-e,0x2100", "-o", "program.elf", "program.s"];
    served.desk.start("riscv64-unknown-elf-gcc", &options).ends_with(0);
    let trigger = ["--elf", "program.elf", "--trigger", "write.addr in wanted"];
    let mut capture = run(&served, &[&["capture", "--serial", &served.address, "-o", "run"], &trigger[..]].concat());
    served.play(&mut capture, "Attached");
    capture.ends_with(0);
    let mark = rows(&served.desk.read()).into_iter().find(|row| row.1 == "trigger").expect("a mark");
    assert_eq!(mark.0, served.stimulus[0x102 - 1].0);
}

#[test]
fn a_capture_that_ends_in_overload_has_the_last_totals() {
    let desk = Desk::new(
        "name = 'flood'\nclock = '12 MHz'\nflush = '200 us'\nburst = 8\nbuffer = '512 B'\nlink = { kind = 'uart', baud = 3_000_000 }
         events = { beat = { every = 2, fields.a = 'u32' }, rare.every = 70 }\ncounters = { period = '1 s', count = '*' }",
    );
    desk.write("nothing.jsonl", "");
    let mut sim = desk.tracefab("sim schema.toml --serve --stimulus nothing.jsonl");
    let mut capture = desk.tracefab(&format!("capture --serial {} -o run", sim.address()));
    capture.wait_for("Attached");
    desk.wait_for_size("run/stream_0", 4_000);
    capture.interrupt().ends_with(0);

    let captured = desk.read();
    let (totals, events): (Vec<_>, Vec<_>) = captured.events.iter().partition(|event| event.name == "tracefab:total");
    let last_of = |counter: i128| {
        let number =
            |event: &FlatEvent, at: usize| if let Leaf::Integer(value, _) = event.values[at].1 { value } else { -1 };
        totals.iter().rfind(|total| number(total, 0) == counter).map(|total| (total.cycles, number(total, 1))).unwrap()
    };
    let [beats, lost_beats, _, lost_rare] = [0, 1, 2, 3].map(last_of);
    assert!(beats.0 > events.last().unwrap().cycles && (i128::from(beats.0 / 2) - beats.1).abs() <= 8, "{beats:?}");
    // Each packet counts what was discarded since reset.
    let trace = fs::read(desk.path("run/stream_0")).unwrap();
    let mut packets = std::iter::successors(Some(&trace[..]), |rest| {
        Some(&rest[PacketInfo::read(&desk.layout, rest)?.packet_bits as usize / 8..]).filter(|rest| !rest.is_empty())
    });
    let last = PacketInfo::read(&desk.layout, packets.by_ref().last().unwrap()).unwrap();
    assert!(last.discarded > 1_000 && lost_beats.1 + lost_rare.1 == last.discarded.into());
}
