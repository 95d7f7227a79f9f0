//! Each source, fed with packets from the reference encoder.

use std::io::Write;
use std::net::{TcpListener, UdpSocket};
use std::time::SystemTime;

use tracefab_schema::layout::PacketRole;
use tracefab_tests::packets::{bytes_of, events_of};

use crate::{Adapter, Desk, assert_says};

#[test]
fn a_file_is_anchored_to_the_host_and_losses_in_the_core_are_no_damage() {
    let (desk, mut run) = Desk::with_run(500);
    run.last_mut().unwrap().set(&desk.layout, PacketRole::Discarded, 42);
    desk.write("link.bin", bytes_of(&run));
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
    let before = now();
    assert_says(&desk.capture("--file link.bin").ends_with(0), &["warning: 42 events were discarded"]);
    let captured = desk.read();
    captured.assert_events(&events_of(&run));
    assert!((before - 1_000_000..now()).contains(&captured.nanoseconds[0]));
    assert_says(&desk.capture("--file link.bin").ends_with(1), &["never overwrites"]);
    desk.read().assert_events(&events_of(&run));
}

#[test]
fn damage_on_standard_input_is_counted_and_gives_status_3() {
    let (desk, mut run) = Desk::with_run(500);
    run[3].bytes[60] ^= 4;
    let mut capture = desk.capture("--file -");
    capture.child.stdin.take().unwrap().write_all(&bytes_of(&run)).unwrap();
    let skipped = format!("{} damaged bytes", run.remove(3).bytes.len());
    assert_says(&capture.ends_with(3), &[&skipped, "1 packet failed the CRC", "1 packet is missing"]);
    desk.read().assert_events(&events_of(&run));
}

#[test]
fn tcp_ends_with_the_connection_unless_told_to_reconnect() {
    let (desk, run) = Desk::with_run(500);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let serve = |packets| server.accept().unwrap().0.write_all(&bytes_of(packets)).unwrap();
    let capture = desk.capture(&format!("--tcp {}", server.local_addr().unwrap()));
    serve(&run[..]);
    capture.ends_with(0);
    desk.read().assert_events(&events_of(&run));

    let (desk, _) = Desk::with_run(0);
    let size = bytes_of(&run[..16]).len();
    let capture = desk.capture(&format!("--tcp {} --reconnect --size {size}", server.local_addr().unwrap()));
    serve(&run[..4]);
    serve(&run[4..]);
    assert_says(&capture.ends_with(0), &["Reconnected"]);
    desk.read().assert_events(&events_of(&run[..16]));
}

#[test]
fn udp_listens_on_loopback_and_restores_order() {
    let (desk, run) = Desk::with_run(300);
    let mut capture = desk.capture("--udp 0");
    let address = capture.wait_for("Listening on");
    assert!(address.starts_with("127.0.0.1:"));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for packet in run[..2].iter().chain(run.iter().rev()) {
        socket.send_to(&packet.bytes, &address).unwrap();
    }
    desk.wait_for_size("run/stream_0", bytes_of(&run).len());
    capture.interrupt().ends_with(0);
    desk.read().assert_events(&events_of(&run));
}

#[test]
fn a_serial_port_is_joined_at_any_byte_and_reopened_when_it_comes_back() {
    let (desk, run) = Desk::with_run(500);
    let mut adapter = Adapter::plug_in(&desk);
    let mut capture = desk.capture("--serial port --baud 3000000");
    desk.wait_for_size("run/metadata", 1);
    adapter.send(&bytes_of(&run[..5])[33..]);
    desk.wait_for_size("run/stream_0", bytes_of(&run[1..5]).len());
    adapter.unplug(&desk);
    capture.wait_for("waiting for it to come back");
    desk.read().assert_events(&events_of(&run[1..5]));

    let mut adapter = Adapter::plug_in(&desk);
    capture.wait_for("Reconnected");
    adapter.send(&bytes_of(&run[7..]));
    adapter.send(&run[0].bytes[..50]);
    let kept: Vec<_> = run[1..5].iter().chain(&run[7..]).collect();
    desk.wait_for_size("run/stream_0", bytes_of(kept.clone()).len());
    let said = capture.interrupt().ends_with(3);
    assert!(said.contains("2 packets are missing") && !said.contains("damaged"), "{said}");
    desk.read().assert_events(&events_of(kept));
}

#[test]
fn a_duration_ends_a_capture_whose_source_stays_open() {
    let (desk, run) = Desk::with_run(100);
    let mut capture = desk.capture("--file - --duration 2s");
    capture.child.stdin.as_mut().unwrap().write_all(&bytes_of(&run)).unwrap();
    capture.ends_with(0);
    desk.read().assert_events(&events_of(&run));
}

#[test]
fn printed_events_are_those_that_decode_prints() {
    let (desk, run) = Desk::with_run(40_000);
    desk.write("link.bin", bytes_of(&run));
    let mut capture = desk.capture("--file link.bin --print");
    let printed = capture.printed();
    capture.ends_with(0);
    assert!(printed.lines().count() == 40_000 && printed == desk.tracefab("decode run").printed());
}

#[test]
fn a_reader_that_goes_away_does_not_cut_a_file_short() {
    let (desk, run) = Desk::with_run(200_000);
    desk.write("link.bin", bytes_of(&run));
    let mut capture = desk.capture("--file link.bin --print");
    drop(capture.child.stdout.take());
    capture.ends_with(0);
    assert!(std::fs::read(desk.path("run/stream_0")).unwrap() == bytes_of(&run));
}

#[test]
fn a_terminal_that_is_not_read_costs_no_packet() {
    let (desk, run) = Desk::with_run(80_000);
    let mut capture = desk.capture("--file - --print");
    capture.child.stdin.take().unwrap().write_all(&bytes_of(&run)).unwrap();
    desk.wait_for_size("run/stream_0", bytes_of(&run).len());
    assert!(capture.printed().lines().count() < 80_000);
    assert_says(&capture.ends_with(0), &["were not printed"]);
    assert!(std::fs::read(desk.path("run/stream_0")).unwrap() == bytes_of(&run));
}
