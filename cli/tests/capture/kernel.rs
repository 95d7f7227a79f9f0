//! The Linux kernel as the peer of a Verilated core's pins, in a network namespace that holds nothing else.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use tracefab_schema::link::Phy;
use tracefab_sim::Bench;
use tracefab_sim::host::EthernetPhy;
use tracefab_sim::stimulus::Random;
use tracefab_sim::verilator::{BuildOptions, Model};
use tracefab_tests::run;

use crate::cores::{SCHEMA, rows};
use crate::ethernet::ETHERNET;
use crate::{Desk, assert_says};

const TEST: &str = "kernel::ping_and_capture_work_against_the_pins";
const INSIDE: &str = "TRACEFAB_TEST_IN_NAMESPACE";
const EVENTS: u64 = 2000;

fn in_namespace(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net"]).arg(program);
    command
}

/// Makes the interface `core0`, on which this computer is 192.0.2.1.
fn tap() -> File {
    let tap = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open("/dev/net/tun").unwrap();
    let mut request = [0u8; size_of::<libc::ifreq>()];
    request[..5].copy_from_slice(b"core0");
    request[libc::IFNAMSIZ..][..2].copy_from_slice(&((libc::IFF_TAP | libc::IFF_NO_PI) as u16).to_ne_bytes());
    // SAFETY: the descriptor is open, and the request is as long as the structure that the kernel reads.
    assert_eq!(unsafe { libc::ioctl(tap.as_raw_fd(), libc::TUNSETIFF, request.as_mut_ptr()) }, 0);
    run(Command::new("ip").args(["address", "add", "192.0.2.1/24", "dev", "core0"]));
    run(Command::new("ip").args(["link", "set", "core0", "up"]));
    tap
}

/// Runs the core until `stops`. Its interrupts begin when `plays` is set, which is cleared after the last.
fn run_core(desk: &Desk, model: &Model, mut tap: File, plays: &AtomicBool, stops: &AtomicBool) {
    let core = model.instantiate(1, None).unwrap();
    let mut phy = EthernetPhy::new(&core, Phy::Mii, desk.layout.schema.clock_hz()).unwrap();
    let (mut bench, mut frame) = (Bench::new(&desk.layout, core).unwrap(), [0; 2048]);
    bench.reset(&mut phy);
    let mut stimulus = Some(Random::new(&desk.layout, 0, 1, (1..=EVENTS).map(|index| (50 * index, 1))));
    while !stops.load(Ordering::Relaxed) {
        match stimulus.take_if(|_| plays.load(Ordering::Relaxed)) {
            Some(stimulus) => bench.play(0, Box::new(stimulus)),
            None if stimulus.is_none() && !bench.is_playing() => plays.store(false, Ordering::Relaxed),
            None => {}
        }
        if let Ok(length) = tap.read(&mut frame) {
            phy.send(&EthernetPhy::sealed(&frame[..length]), None);
        }
        bench.run(&mut phy, 2048);
        phy.frames.drain(..).for_each(|frame| tap.write_all(&frame[..frame.len() - 4]).unwrap());
    }
    assert_eq!(phy.illegal_frames, 0);
}

#[test]
fn ping_and_capture_work_against_the_pins() {
    if env::var_os(INSIDE).is_none() {
        let can_make_one = in_namespace("ip").args(["tuntap", "add", "mode", "tap"]).output();
        if !can_make_one.is_ok_and(|output| output.status.success()) {
            return eprintln!("this machine gives a test no network namespace with a TAP device");
        }
        let output = run(in_namespace(env::current_exe().unwrap()).args(["--exact", TEST]).env(INSIDE, "1"));
        return assert_says(&String::from_utf8_lossy(&output.stdout), &["1 passed"]);
    }
    let desk = Desk::new(&format!("{ETHERNET}{SCHEMA}"));
    let model = Model::of_core(&tracefab_hdl::generate(&desk.layout), "served", BuildOptions::default()).unwrap();
    let (tap, plays, stops) = (tap(), AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        let host = scope.spawn(|| {
            for size in ["0", "57", "1472"] {
                run(Command::new("ping").args(["-c", "1", "-w", "120", "-s", size, "192.0.2.50"]));
            }
            let mut capture = desk.tracefab("capture --ethernet 192.0.2.50 -o run --only irq");
            capture.wait_for("Attached");
            plays.store(true, Ordering::Relaxed);
            while plays.load(Ordering::Relaxed) {
                thread::sleep(std::time::Duration::from_millis(10));
            }
            capture.interrupt().ends_with(0);
        });
        scope.spawn(|| {
            let outcome = host.join();
            stops.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
        run_core(&desk, &model, tap, &plays, &stops);
    });
    let cycles: Vec<_> = rows(&desk.read()).into_iter().map(|row| row.0).collect();
    assert_eq!(cycles, Vec::from_iter((0..EVENTS).map(|index| cycles[0] + 50 * index)));
}
