//! What is left after a capture is cut short, and what it says when nothing decodes.

use std::io::Write;
use std::{fs, thread};

use tracefab_schema::control::{REPLY_PREFIX_BYTES, reply_rom};
use tracefab_schema::layout::PacketRole;
use tracefab_tests::layout;
use tracefab_tests::packets::{SMALL_PACKETS, bytes_of, events_of, run_of};

use crate::{Adapter, Desk, assert_says};

#[test]
fn a_kill_leaves_whole_packets_however_fast_they_come() {
    // Long packets, so that much of the time goes into writing.
    let desk = Desk::new(&SMALL_PACKETS.replace("512", "8192"));
    let mut packet = run_of(&desk.layout, 1, 900, 40).remove(0);
    packet.set(&desk.layout, PacketRole::End, 0);
    let numbered = (0..4000).flat_map(|number| {
        packet.set(&desk.layout, PacketRole::Sequence, number);
        packet.bytes.clone()
    });
    let bytes: Vec<u8> = numbered.collect();
    for round in 1..=20 {
        let mut capture = desk.capture("--file -");
        let mut input = capture.child.stdin.take().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| input.write_all(&bytes));
            desk.wait_for_size("run/stream_0", round * 100_000);
            capture.child.kill().unwrap();
        });
        capture.ends_with(None);
        let kept = fs::read(desk.path("run/stream_0")).unwrap();
        assert!(kept.len().is_multiple_of(packet.bytes.len()) && bytes.starts_with(&kept), "{} bytes", kept.len());
        fs::remove_dir_all(desk.path("run")).unwrap();
    }
}

#[test]
fn the_mender_undoes_a_write_that_was_cut_short_and_no_other() {
    let (desk, _) = Desk::with_run(0);
    for (reached, left) in [(150, 100), (200, 200)] {
        desk.write("stream", vec![1; reached]);
        let mut mender = desk.tracefab("--mend");
        let announce = |write| format!("{}\n", serde_json::json!((std::ffi::OsStr::new("stream"), write)));
        let announcements = announce(0..100) + &announce(100..200);
        mender.child.stdin.take().unwrap().write_all(announcements.as_bytes()).unwrap();
        mender.ends_with(0);
        assert_eq!(desk.path("stream").metadata().unwrap().len(), left);
    }
}

#[test]
fn packets_reach_the_disk_without_a_clean_end() {
    let (desk, run) = Desk::with_run(100);
    let mut capture = desk.capture("--file -");
    capture.child.stdin.as_mut().unwrap().write_all(&[bytes_of(&run), run[0].bytes[..50].to_vec()].concat()).unwrap();
    desk.wait_for_size("run/stream_0", bytes_of(&run).len());
    capture.child.kill().unwrap();
    capture.ends_with(None);
    desk.read().assert_events(&events_of(&run));
}

#[test]
fn a_write_that_finds_no_room_leaves_every_packet_that_fitted() {
    let (desk, run) = Desk::with_run(5000);
    desk.write("link.bin", bytes_of(&run));
    let script = "ulimit -f 20; exec \"$0\" capture --file link.bin --metadata metadata -o run";
    let said = desk.start("bash", &["-c", script, env!("CARGO_BIN_EXE_tracefab")]).ends_with(1);
    assert_says(&said, &["cannot write run/stream_0"]);
    let fitted = (0..run.len()).take_while(|count| bytes_of(&run[..*count]).len() <= 20 * 1024).last().unwrap();
    desk.read().assert_events(&events_of(&run[..fitted]));
}

#[test]
fn a_file_that_gives_nothing_says_why_and_leaves_no_folder() {
    let (desk, _) = Desk::with_run(0);
    let other = layout(&SMALL_PACKETS.replace("u5", "u6"));
    let found = format!("layout {:#010x}", other.id);
    for (bytes, words) in [
        (Vec::new(), ["no bytes arrived", "link.bin"]),
        (vec![0x55; 999], ["999 bytes arrived", "no whole packet"]),
        (bytes_of(&run_of(&other, 1, 100, 40)), [&found, "another schema"]),
    ] {
        desk.write("link.bin", bytes);
        assert_says(&desk.capture("--file link.bin").ends_with(1), &words);
        assert!(!desk.path("run").exists());
    }
    assert_says(&desk.tracefab("capture --file link.bin -o run").ends_with(1), &["--metadata"]);
    assert_says(&desk.capture("--file link.bin --only irq").ends_with(1), &["`control`"]);
    assert_says(&desk.capture("--tcp localhost").ends_with(2), &["a host and a port"]);
    desk.write("metadata", "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };");
    assert_says(&desk.capture("--file link.bin").ends_with(1), &["does not describe a tracefab core"]);
}

#[test]
fn a_serial_port_that_gives_nothing_says_why_while_it_waits() {
    let (desk, _) = Desk::with_run(0);
    assert_says(&desk.capture("--serial port").ends_with(1), &["cannot open port", "erial ports"]);
    let mut adapter = Adapter::plug_in(&desk);
    let mut capture = desk.capture("--serial port");
    capture.wait_for("no bytes arrived");
    adapter.send(&[0xF8, 0x80, 0x00].repeat(100));
    capture.wait_for("baud rate is probably wrong");
    adapter.send(&bytes_of(&run_of(&layout(&SMALL_PACKETS.replace("u5", "u6")), 1, 200, 40)));
    assert_says(&capture.ends_with(1), &["another schema"]);
    assert!(!desk.path("run").exists());
}

#[test]
fn a_core_that_cannot_describe_itself_needs_metadata() {
    let (desk, run) = Desk::with_run(100);
    let mut adapter = Adapter::plug_in(&desk);
    let mut capture = desk.tracefab("capture --serial port -o run");
    capture.wait_for("no bytes arrived");
    adapter.send(&bytes_of(&run));
    capture.wait_for("Found the core at");
    assert_says(&capture.interrupt().ends_with(1), &["does not answer", "--metadata"]);
}

#[test]
fn a_slow_board_is_waited_for_and_not_blamed_on_its_wiring() {
    let desk = Desk::new(&fs::read_to_string(tracefab_tests::project_path("examples/soc_full.toml")).unwrap());
    let mut adapter = Adapter::plug_in(&desk);
    let mut capture = desk.tracefab("capture --serial port --baud 3000000 -o run");
    capture.wait_for("no bytes arrived");
    let mut reply = reply_rom(&tracefab_metadata_gen::tsdl(&desk.layout), 1);
    // The metadata follows.
    reply[REPLY_PREFIX_BYTES - 1] = 0x80;
    adapter.send(&bytes_of(&run_of(&desk.layout, 1, 1, 40)));
    for part in reply.chunks(reply.len().div_ceil(60)) {
        adapter.send(part);
        thread::sleep(std::time::Duration::from_millis(200));
    }
    assert!(capture.child.try_wait().unwrap().is_none());
    capture.wait_for("bytes arrive slowly");
    assert!(!capture.said.contains("uart_rx"), "{}", capture.said);
}

#[test]
fn settings_that_the_core_cannot_take_are_refused_by_name() {
    let desk = Desk::new(&fs::read_to_string(tracefab_tests::project_path("examples/soc_full.toml")).unwrap());
    for (options, status, words) in [
        ("--only iqr", 1, "no event named `iqr`; did you mean `irq`?"),
        ("--filter bus_write.adr=1", 1, "did you mean `bus_write.addr`?"),
        ("--filter irq", 1, "needs a field"),
        ("--filter irq.line=32", 1, "does not fit the field's 5 bits"),
        ("--trigger fsm.state=trapp", 1, "did you mean `trap`?"),
        ("--filter irq.line=1 --trigger irq.line=2", 1, "[events.irq]\n    compare = [\"line\"]"),
        ("--except irq --trigger irq", 1, "not recorded"),
        ("--trigger irq --nth 2", 1, "nth = 1"),
        ("--filter irq=3", 1, "no field named `irq`"),
        ("--after 120%", 2, "0% to 100%"),
        ("--missing-for 5e9", 1, "1 to 4294967295"),
        ("--tap chip.tap", 2, "cannot be used with"),
        ("--keep 20", 2, "20GB"),
    ] {
        assert_says(&desk.capture(&format!("--serial port {options}")).ends_with(status), &[words]);
    }
}

#[test]
fn an_openocd_that_cannot_start_is_quoted() {
    let (desk, _) = Desk::with_run(0);
    desk.write("adapter.cfg", "adapter driver no_such_adapter");
    assert_says(
        &desk.capture("--openocd-config adapter.cfg").ends_with(1),
        &["cannot open OpenOCD", "no_such_adapter"],
    );
}
