//! The Verilated core, through `sim --serve`, the real serial library and the real OpenOCD. No metadata is given.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use tracefab_tests::packets::{Captured, bytes_of, run_of};
use tracefab_tests::values::{FlatEvent, Leaf};

use crate::{Adapter, Desk, Running, assert_says};

pub const SCHEMA: &str = r#"
name = "served"
clock = "12 MHz"
flush = "200 us"
buffer = "1 KiB"
recorder = { nth = 1, timeout = 0 }
enums.phase = ["idle", "busy", "trap"]
events.write = { fields = { addr = "u16", data = "u32" }, match = ["addr"] }
events.irq.fields = { line = "u5" }
events.fsm = { on = "change", fields = { state = { type = "u2", enum = "phase" } }, match = ["state"] }
"#;
const UART: &str = "link = { kind = \"uart\", baud = 3_000_000 }";
const JTAG: &str = "link.kind = \"jtag\"";
const EVENTS: u64 = 900;
const TRAP: u64 = 700;

/// Cycle, name and values.
pub type Row = (u64, String, Vec<i128>);

/// The events that fired, and the trigger's marks.
pub fn rows(captured: &Captured) -> Vec<Row> {
    rows_with_reports(captured).into_iter().filter(|row| !row.1.contains(':')).collect()
}

fn rows_with_reports(captured: &Captured) -> Vec<Row> {
    let row = |event: &FlatEvent| {
        let number = |(_, leaf): &(String, Leaf)| if let Leaf::Integer(value, _) = leaf { *value } else { panic!() };
        (event.cycles, event.name.clone(), event.values.iter().map(number).collect())
    };
    captured.events.iter().map(row).collect()
}

/// Writes to every page in turn, some interrupts, and one trap, `gap` cycles apart.
fn stimulus(gap: u64) -> Vec<Row> {
    let row = |index: u64| {
        let (name, values) = match index {
            TRAP => ("fsm", vec![2]),
            _ if index.is_multiple_of(7) => ("irq", vec![index % 32]),
            _ => ("write", vec![index % 16 * 0x1000 + index, index * 0x0040_1001]),
        };
        (index * gap + index % 3, name.to_owned(), values.into_iter().map(i128::from).collect())
    };
    (1..=EVENTS).map(row).collect()
}

pub struct Served {
    pub desk: Desk,
    pub sim: Running,
    pub address: String,
    pub stimulus: Vec<Row>,
}

impl Served {
    pub fn new(schema: &str, gap: u64) -> Self {
        let (desk, stimulus) = (Desk::new(schema), stimulus(gap));
        let line = |(cycle, name, values): &Row| {
            let event = desk.layout.schema.events.iter().find(|event| event.name == *name).unwrap();
            let fields: Vec<_> = event.fields.iter().zip(values).map(|(f, v)| format!("\"{}\": {v}", f.name)).collect();
            format!("{{\"cycle\": {cycle}, \"event\": \"{name}\", \"fields\": {{{}}}}}\n", fields.join(", "))
        };
        desk.write("stimulus.jsonl", stimulus.iter().map(line).collect::<String>());
        let mut sim = desk.tracefab("sim schema.toml --serve --hold --stimulus stimulus.jsonl");
        Self { address: sim.address(), desk, sim, stimulus }
    }

    pub fn uart() -> Self {
        Self::new(&format!("{UART}{SCHEMA}"), 400)
    }

    pub fn jtag(gap: u64) -> Self {
        let served = Self::new(&format!("{JTAG}{SCHEMA}"), gap);
        let (host, port) = served.address.split_once(':').unwrap();
        let adapter =
            format!("adapter driver remote_bitbang\nremote_bitbang host {host}\nremote_bitbang port {port}\n");
        served.desk.write("adapter.cfg", adapter);
        served.desk.tracefab("generate schema.toml -o core").ends_with(0);
        served
    }

    fn over_serial(&self, options: &str) -> Running {
        self.desk.tracefab(&format!("capture --serial {} -o run {options}", self.address))
    }

    /// Through a TCP server that hands each piece of the commands to `meddle` first.
    fn over_a_bridge(&self, options: &str, mut meddle: impl FnMut(&mut [u8]) + Send + 'static) -> Running {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.address.clone());
        let line = format!("capture --tcp {} -o run {options}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let (mut host, mut core) = (listener.accept()?.0, File::options().read(true).write(true).open(port)?);
            let (mut from_core, mut to_host) = (core.try_clone()?, host.try_clone()?);
            thread::spawn(move || io::copy(&mut from_core, &mut to_host));
            let mut buffer = [0; 4096];
            while let count @ 1.. = host.read(&mut buffer)? {
                meddle(&mut buffer[..count]);
                core.write_all(&buffer[..count])?;
            }
            io::Result::Ok(())
        });
        self.desk.tracefab(&line)
    }

    /// Plays the stimulus once `capture` has said `ready`, and from then on counts its cycles as the core does.
    pub fn play(&mut self, capture: &mut Running, ready: &str) {
        capture.wait_for(ready);
        self.sim.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        let start: u64 = self.sim.wait_for("began at cycle").trim_end_matches('.').parse().unwrap();
        self.stimulus.iter_mut().for_each(|row| row.0 += start);
    }

    /// Plays all of the stimulus, and then stops `capture`.
    pub fn play_through(&mut self, mut capture: Running) -> (Captured, String) {
        self.play(&mut capture, "Attached");
        self.sim.wait_for("stimulus ended");
        let said = capture.interrupt().ends_with(0);
        (self.desk.read(), said)
    }

    /// Asserts that the trace is the state at reset, the state on attaching, then the stimulus.
    #[track_caller]
    pub fn assert_whole(&self, captured: &Captured) {
        let all = rows_with_reports(captured);
        let idle = |cycle, name: &str| (cycle, name.to_owned(), vec![0]);
        assert_eq!(all[..2], [idle(0, "fsm"), idle(all[1].0.max(1), "fsm:report")]);
        assert_eq!(rows(captured)[1..], self.stimulus);
        assert_eq!(captured.segments, [("start".to_owned(), Some("defaults".to_owned()))]);
        assert_eq!(captured.discards, []);
    }

    /// The index in the stimulus of the last event before each trigger mark. Asserts that the rest of each window is
    /// an unbroken part of the stimulus.
    pub fn triggers(&self, captured: &Captured) -> Vec<usize> {
        let (marks, mut rest): (Vec<_>, Vec<_>) = rows(captured).into_iter().partition(|row| row.1 == "trigger");
        rest.retain(|row| row.0 >= self.stimulus[0].0);
        let places: Vec<_> = rest.iter().map(|row| self.stimulus.iter().position(|it| it == row).unwrap()).collect();
        let breaks = places.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
        assert!(breaks < marks.len() && places.len() > 30, "{places:?}");
        assert_eq!((captured.missing_packets, captured.discards.len()), (0, 0));
        let before = |mark: &Row| self.stimulus.partition_point(|row| row.0 <= mark.0) - 1;
        marks.iter().map(before).inspect(|index| assert!(places.contains(index))).collect()
    }
}

#[test]
fn a_serial_capture_equals_the_stimulus() {
    let mut served = Served::uart();
    let (captured, said) = served.play_through(served.over_serial(""));
    served.assert_whole(&captured);
    assert_says(&said, &["link use"]);
}

#[test]
fn a_capture_that_starts_openocd_equals_the_stimulus() {
    let mut served = Served::jtag(2000);
    let capture = served.desk.tracefab("capture --openocd-config adapter.cfg core/openocd.cfg -o run");
    let (captured, _) = served.play_through(capture);
    served.assert_whole(&captured);
    served.sim.ends_with(0);
}

#[test]
fn captures_through_a_running_openocd_leave_no_settings_behind() {
    let mut served = Served::jtag(2000);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let ports = format!("gdb_port disabled; telnet_port disabled; tcl_port {port}");
    let mut openocd = served.desk.start("openocd", &["-c", &ports, "-f", "adapter.cfg", "-f", "core/openocd.cfg"]);
    openocd.wait_for("for tcl connections");
    let source = format!("capture --openocd 127.0.0.1:{port}");

    let mut killed = served.desk.tracefab(&format!("{source} -o killed --only irq"));
    killed.wait_for("Attached");
    drop(killed);
    let mut armed = served.desk.tracefab(&format!("{source} -o armed --trigger irq --except write"));
    armed.wait_for("Armed");
    let said = armed.interrupt().ends_with(1);
    assert!(said.contains("the trigger never came") && !said.contains("warning"), "{said}");
    assert!(!served.desk.path("armed").exists());

    let (captured, _) = served.play_through(served.desk.tracefab(&format!("{source} -o run")));
    assert!(rows(&captured).ends_with(&served.stimulus));
    assert_eq!(captured.segments, [("start".to_owned(), Some("defaults".to_owned()))]);
}

#[test]
fn filtered_events_are_no_loss_and_the_settings_are_recorded() {
    let mut served = Served::uart();
    let options = "--except irq --filter write.addr=0x4xxx";
    let (captured, _) = served.play_through(served.over_serial(options));
    served.stimulus.retain(|(_, name, values)| name == "fsm" || name == "write" && values[0] >> 12 == 4);
    assert_eq!(rows(&captured), served.stimulus);
    assert_eq!((captured.discards, captured.segments), (vec![], vec![("start".to_owned(), Some(options.to_owned()))]));
}

#[test]
fn a_core_that_has_recorded_nothing_yet_takes_settings() {
    // With no "change" event, the flush that comes before the settings finds a core that has never held a row.
    let quiet = SCHEMA.replace("on = \"change\", ", "");
    for rate in ["", "\nrate = 1"] {
        let mut served = Served::new(&format!("{UART}{rate}{}", quiet.replace("1 KiB", "4 KiB")), 400);
        let (captured, said) = served.play_through(served.over_serial("--except irq"));
        served.stimulus.retain(|row| row.1 != "irq");
        assert!(rows(&captured) == served.stimulus && !said.contains("warning"), "{said}");
    }
}

#[test]
fn a_tcp_bridge_that_damages_commands_only_slows_the_settings_down() {
    let mut served = Served::uart();
    let mut batches = 0;
    let capture = served.over_a_bridge("--filter write.addr=0x4xxx", move |commands| {
        // Only a batch of settings is this long. Every other one is hit.
        if commands.len() > 100 {
            batches += 1;
            commands[50] ^= batches % 2;
        }
    });
    let (captured, said) = served.play_through(capture);
    served.stimulus.retain(|(_, name, values)| name != "write" || values[0] >> 12 == 4);
    assert!(rows(&captured).ends_with(&served.stimulus) && !said.contains("warning"), "{said}");
}

#[test]
fn each_kind_of_trigger_marks_its_event() {
    let fourth_irq = 4 * 7 - 1;
    for (options, index) in [
        ("--trigger fsm.state=trap --after 30%", TRAP as usize - 1),
        // The state is reported on attaching, which is no change.
        ("--trigger fsm", TRAP as usize - 1),
        ("--trigger irq --nth 4", fourth_irq),
        ("--trigger write.addr=0x2102", 0x102 - 1),
    ] {
        let mut served = Served::uart();
        let mut capture = served.over_serial(options);
        served.play(&mut capture, "Armed");
        assert_says(&capture.ends_with(0), &["Triggered"]);
        let captured = served.desk.read();
        assert_eq!(served.triggers(&captured), [index], "{options}");
        assert_eq!(captured.causes(), ["start"]);
        let all = rows_with_reports(&captured);
        assert!(all.iter().any(|row| (row.0, &*row.1, &row.2[..]) == (all[0].0, "fsm:report", &[0])), "{options}");
    }
}

#[test]
fn a_trigger_that_fires_all_the_time_is_recorded_with_its_mark() {
    let desk = Desk::new(&format!("{UART}{SCHEMA}"));
    let mut sim = desk.tracefab("sim schema.toml --serve --load 0.9 --cycles 1e12");
    desk.tracefab(&format!("capture --serial {} -o run --trigger irq --nth 3", sim.address())).ends_with(0);
    let rows = rows(&desk.read());
    let mark = rows.iter().position(|row| row.1 == "trigger").expect("a mark");
    let causes: Vec<_> = rows[..mark].iter().filter(|row| row.1 == "irq").collect();
    assert!(matches!(causes[..], [_, _, third] if third.0 == rows[mark].0), "{:?}", &rows[..=mark]);
}

#[test]
fn a_design_that_is_loaded_late_has_its_full_time_to_answer() {
    let served = Served::uart();
    let (desk, mut adapter) = (&served.desk, Adapter::plug_in(&served.desk));
    let mut capture = desk.tracefab("capture --serial port --baud 3_000_000 -o run");
    capture.wait_for("no bytes arrived");
    thread::sleep(Duration::from_secs(8));
    adapter.send(&bytes_of(&run_of(&desk.layout, 1, 1, 40)));
    capture.wait_for("does not answer commands; still trying");
    adapter.unplug(desk);
    std::os::unix::fs::symlink(&served.address, desk.path("port")).unwrap();
    capture.wait_for("Attached");
}

#[test]
fn the_host_triggers_at_the_end() {
    let mut served = Served::uart();
    let (captured, _) = served.play_through(served.over_serial("--trigger-at-end"));
    assert_eq!(served.triggers(&captured), [EVENTS as usize - 1]);
}

#[test]
fn a_hang_triggers_after_the_cycles_given() {
    let served = Served::uart();
    served.over_serial("--trigger irq --missing-for 500000").ends_with(0);
    let rows = rows_with_reports(&served.desk.read());
    assert_eq!((&*rows[0].1, &*rows[1].1, rows.len()), ("fsm:report", "trigger", 2));
    assert!((499_990..=500_010).contains(&(rows[1].0 - rows[0].0)), "{rows:?}");
}

#[test]
fn a_recorder_that_rearms_gives_a_segment_for_each_window() {
    let mut served = Served::uart();
    let (captured, _) = served.play_through(served.over_serial("--trigger irq --nth 50 --rearm --after 0"));
    let triggers = served.triggers(&captured);
    assert!(triggers.len() == 2 && triggers[0] == 50 * 7 - 1, "{triggers:?}");
    assert_eq!(captured.causes(), ["start", "window"]);
}

#[test]
fn nothing_follows_a_window_however_slow_the_host() {
    // At this clock a heartbeat comes sooner than a command. With the longer flush, the window is open at Ctrl-C.
    let schema = format!("{UART}{SCHEMA}").replace("12 MHz", "1 MHz").replace("3_000_000", "250_000");
    for (flush, options) in [("200 us", "--after 10%"), ("4 s", "--after 90%"), ("4 s", "--after 90% --rearm")] {
        let mut served = Served::new(&schema.replace("200 us", flush).replace("1 KiB", "4 KiB"), 400);
        let options = format!("--trigger fsm.state=trap {options}");
        let mut capture = served.over_a_bridge(&options, |_| thread::sleep(Duration::from_millis(100)));
        served.play(&mut capture, "Armed");
        capture.wait_for("Triggered");
        capture.interrupt().ends_with(0);
        let captured = served.desk.read();
        assert_eq!(served.triggers(&captured), [TRAP as usize - 1], "{options}");
        assert_eq!(captured.causes(), ["start"]);
        assert_eq!(rows_with_reports(&captured).last(), rows(&captured).last(), "{options}");
    }
}

#[test]
fn a_board_that_comes_back_is_set_up_again_even_with_another_core() {
    let desk = Desk::new(&format!("{UART}{SCHEMA}"));
    let plug_in = |served: &Served| {
        let _ = std::fs::remove_file(desk.path("port"));
        std::os::unix::fs::symlink(&served.address, desk.path("port")).unwrap();
    };
    let boards = [Served::uart(), Served::uart(), Served::new(&format!("{UART}{}", SCHEMA.replace("u5", "u7")), 400)];
    plug_in(&boards[0]);
    let mut capture = desk.tracefab("capture --serial port -o run --only irq");
    let mut expected = Vec::new();
    let mut earlier = None;
    for mut board in boards {
        plug_in(&board);
        drop(earlier.take());
        board.play(&mut capture, "Attached");
        board.sim.wait_for("stimulus ended");
        expected.push(board.stimulus.iter().filter(|row| row.1 == "irq").take(100).cloned().collect::<Vec<_>>());
        earlier = Some(board);
    }
    // A board may be pulled in mid-packet, which is damage.
    let mut capture = capture.interrupt();
    capture.wait_for("Recorded");
    assert_says(&capture.said, &["was reset", "another core"]);

    let captured = desk.read();
    let rows = rows(&captured);
    let mut rest = &rows[..];
    for irqs in expected {
        rest = &rest[rest.windows(100).position(|rows| rows == irqs).expect("each board's interrupts") + 100..];
    }
    assert!(rows.iter().all(|row| row.1 != "write") && captured.nanoseconds.is_sorted());
    assert_eq!(captured.causes().iter().filter(|cause| **cause == "reset").count(), 2);
}
