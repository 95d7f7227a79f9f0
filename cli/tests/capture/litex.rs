//! The SoCs of `examples/litex` under Verilator, with LiteX's own server and BIOS.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use tracefab_tests::{project_path, run};

use crate::cores::rows;
use crate::{Desk, PATIENCE, Running, assert_says};

/// The running board, and its serial port.
fn board(desk: &Desk, variant: &str) -> (Running, String) {
    let mut build = Command::new(project_path("examples/litex/build"));
    run(build.arg(variant).arg(desk.path(".")).env("TRACEFAB", env!("CARGO_BIN_EXE_tracefab")));
    let mut board = desk.start(desk.path("board"), &[]);
    let port = board.address();
    (board, port)
}

#[test]
fn a_core_on_a_64_bit_bus_is_set_up_and_drained_through_litex_server() {
    let (desk, _) = Desk::with_run(0);
    let (_board, serial) = board(&desk, "bridge");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let port = address.port().to_string();
    let options = ["--uart", "--uart-port", &serial, "--bind-ip", "127.0.0.1", "--bind-port", &port];
    let _server = desk.start(project_path("build/venv/bin/litex_server"), &options);
    let started = Instant::now();
    while TcpStream::connect(address).is_err() {
        assert!(started.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(100));
    }

    let elsewhere = desk.tracefab(&format!("capture --litex {address} --base 0 -o none"));
    assert_says(&elsewhere.ends_with(1), &["no trace core is at 0x0"]);
    let mut capture = desk.tracefab(&format!("capture --litex {address} -o run --only tick --size 5kB"));
    capture.wait_for("Attached");
    assert_says(&desk.tracefab(&format!("capture --litex {address} -o second")).ends_with(1), &["another capture"]);
    capture.ends_with(0);
    let rows = rows(&desk.read());
    assert!(rows.len() > 50 && rows.iter().all(|row| row.1 == "tick"), "{rows:?}");
    assert!(rows.windows(2).all(|pair| (pair[1].0, pair[1].2[0]) == (pair[0].0 + 4096, pair[0].2[0] + 1)));
}

#[test]
fn the_bios_console_and_a_triggered_capture_share_one_uart() {
    let (desk, _) = Desk::with_run(0);
    let (_board, serial) = board(&desk, "console");
    let mut capture =
        desk.tracefab(&format!("capture --serial {serial} --baud 250000 --console - --trigger scratch -o run"));
    capture.wait_for("Armed");
    let (mut screen, mut printed) = (capture.child.stdout.take().unwrap(), String::new());
    while !printed.contains("litex\x1b[0m> ") {
        let mut byte = [0];
        screen.read_exact(&mut byte).unwrap();
        printed.push(byte[0].into());
    }
    assert_says(&printed, &["Build your hardware, easily!", "VexRiscv"]);
    capture.child.stdin.as_mut().unwrap().write_all(b"mem_write 0xf0000004 0xc0ffee\n").unwrap();
    assert_says(&capture.ends_with(0), &["Triggered"]);
    screen.read_to_string(&mut printed).unwrap();
    assert_says(&printed, &["mem_write 0xf0000004 0xc0ffee"]);
    assert!(rows(&desk.read()).iter().any(|row| row.1 == "scratch" && row.2 == [0xC0FFEE]));
}
