//! Real OpenOCD, with the generated configuration, on a chain that holds each kind of port.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command as Process;

use tracefab_schema::control::jtag::Scan;
use tracefab_schema::control::{Command, Pulse};
use tracefab_schema::link::Tap;
use tracefab_tests::run;

use crate::adapter::{Adapter, OTHER_TAP};
use crate::device::{Received, events, seen};
use crate::icarus::Icarus;
use crate::jtag::{ALL_PORTS, LONG_CHAIN, jtag_core};

/// Plays OpenOCD's `remote_bitbang` protocol on the chain's pins until OpenOCD leaves.
fn serve(listener: &TcpListener, sim: &mut Icarus) {
    let (mut socket, mut requests) = (listener.accept().unwrap().0, [0; 4096]);
    socket.set_nodelay(true).unwrap();
    while let Ok(length @ 1..) = socket.read(&mut requests) {
        let (mut time, mut reads) = (sim.now, Vec::new());
        for request in &requests[..length] {
            if let b'0'..=b'7' = request {
                for (pin, bit) in [("tdi", 0), ("tms", 1), ("tck", 2)] {
                    sim.plan(time, pin, u64::from(request >> bit & 1));
                }
                time += sim.period * 7 / 10;
            }
            reads.extend((*request == b'R').then_some(time));
        }
        sim.run_until(time);
        let levels: Vec<_> = reads.into_iter().map(|time| b'0' + sim.sample("tdo", time) as u8).collect();
        socket.write_all(&levels).unwrap();
    }
}

#[test]
fn openocd_finds_each_port_and_loses_no_byte_between_scans() {
    for port in ALL_PORTS {
        let mut adapter = Adapter::new(jtag_core(port), LONG_CHAIN);
        let fired = [vec![seen(0, "mode", &[0])], adapter.device.plan_writes(12, 3)].concat();
        adapter.device.sim.run_cycles(900);
        let commands = Scan::new(4, &adapter.device.frames(&[Pulse::Flush.command(), Command::STATUS]));
        let scans = [vec![commands], vec![Scan::new(4, &[]); 14]].concat();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let others = |side: &str, count: usize| -> String {
            let (bits, idcode) = OTHER_TAP;
            (0..count).map(|at| format!("jtag newtap {side}{at} tap -irlen {bits} -expected-id {idcode}\n")).collect()
        };
        let drscan = |scan: &Scan| {
            let hex: String = scan.tdi().iter().rev().map(|byte| format!("{byte:02x}")).collect();
            format!("puts [drscan tracefab.tap {} 0x{hex}]\n", 8 * scan.tdi().len())
        };
        let script = [
            "gdb_port disabled; telnet_port disabled; tcl_port disabled\nadapter driver remote_bitbang\n".to_owned(),
            format!("remote_bitbang host 127.0.0.1; remote_bitbang port {}\n", listener.local_addr().unwrap().port()),
            others("after", LONG_CHAIN.near_tdo),
            tracefab_hdl::link::openocd_config(&adapter.device.layout).unwrap(),
            others("before", LONG_CHAIN.near_tdi),
            format!("init\nputs [jtag cget tracefab.tap -idcode]\nirscan tracefab.tap {}\n", adapter.instruction),
            scans.iter().map(drscan).collect(),
            "shutdown\n".to_owned(),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, script.concat()).unwrap();
        let server = std::thread::spawn(move || {
            serve(&listener, &mut adapter.device.sim);
            adapter
        });
        let output = run(Process::new("openocd").arg("-f").arg(file.path()));
        let mut adapter = server.join().unwrap();

        let [printed, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(!log.contains("Error") && !log.contains("UNEXPECTED"), "{log}");
        let mut lines = printed.lines();
        assert_eq!(Tap::of_idcode(lines.next().unwrap().parse().unwrap()), Ok(adapter.tap));
        for (scan, hex) in scans.iter().zip(lines) {
            let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            let tdo: Vec<_> = (0..hex.len()).step_by(2).rev().map(byte).collect();
            scan.read(&tdo, &mut adapter.received).unwrap();
        }
        assert_eq!(events(&adapter.device.layout, &adapter.received), fired, "{port}");
        assert_eq!(Received::split(&adapter.device.layout, &adapter.received).replies[0].status.count, 1);
    }
}
