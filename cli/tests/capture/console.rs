//! One cable for console and trace. The served design sends back whatever its UART receives.

use std::fs::File;
use std::io::{Read, Write};
use std::thread;

use crate::cores::{SCHEMA, Served};
use crate::{Desk, assert_says};

const LINK: &str = "link = { kind = 'uart', baud = 3_000_000, console = 250_000 }";

#[test]
fn every_byte_passes_both_ways_under_overload() {
    let desk = Desk::new(&format!("{LINK}{SCHEMA}"));
    let mut sim = desk.tracefab("sim schema.toml --serve --load 5 --cycles 1e12");
    let mut capture = desk.tracefab(&format!("capture --serial {} -o run --console tty", sim.address()));
    capture.wait_for("Attached");
    // Repeats, every value, and what would be a command, a reply and a packet on the link itself.
    let tricky = [&tracefab_schema::control::describe_frames()[..], &[0xC2, 0x7F, 0xAB, 0x01, 0xC1, 0x1F, 0xFC, 0xC1]];
    let typed = [vec![b'a'; 600], (0..=255).collect(), tricky.concat()].concat();
    let mut terminal = File::options().read(true).write(true).open(desk.path("tty")).unwrap();
    let (mut keys, mut echoed, sent) = (terminal.try_clone().unwrap(), vec![0; typed.len()], typed.clone());
    thread::spawn(move || keys.write_all(&sent));
    let (is_read, read) = std::sync::mpsc::channel();
    thread::spawn(move || is_read.send(terminal.read_exact(&mut echoed).map(|()| echoed)));
    assert_eq!(read.recv_timeout(crate::PATIENCE).unwrap().unwrap(), typed);

    assert_says(&capture.interrupt().ends_with(0), &["discarded by the core"]);
    assert!(!desk.read().events.is_empty() && !desk.path("tty").is_symlink());
}

#[test]
fn a_core_without_a_console_says_so() {
    let served = Served::new(&format!("{}{SCHEMA}", LINK.replace(", console = 250_000", "")), 400);
    let capture = served.desk.tracefab(&format!("capture --serial {} -o run --console -", served.address));
    assert_says(&capture.ends_with(1), &["without `console`"]);
}
