//! What a capture records of the settings and the time that it covers, from the Verilated core.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use tracefab_decoder::{Ending, Provenance, Trace};
use tracefab_schema::control::reply_rom;

use crate::cores::Served;
use crate::{Adapter, Desk, assert_says};

fn provenance(desk: &Desk, folder: &str) -> Provenance {
    let trace = Trace::open(desk.path(folder)).unwrap();
    assert_eq!(trace.segments().len(), 1, "{folder}");
    trace.segments()[0].provenance()
}

/// A TCP server that keeps the serial port open, so that the core outlives its hosts.
fn bridge(port: &str) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, mut core) =
        (listener.local_addr().unwrap(), File::options().read(true).write(true).open(port).unwrap());
    let (mut from_core, current) = (core.try_clone().unwrap(), Arc::new(Mutex::new(None::<TcpStream>)));
    let listening = current.clone();
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = from_core.read(&mut buffer) {
            listening.lock().unwrap().take_if(|host| host.write_all(&buffer[..count]).is_err());
        }
    });
    thread::spawn(move || {
        for mut host in listener.incoming().flatten() {
            *current.lock().unwrap() = host.try_clone().ok();
            let _ = io::copy(&mut host, &mut core).and_then(|_| host.shutdown(Shutdown::Both));
        }
    });
    address
}

#[test]
fn settings_that_a_killed_capture_left_are_replaced_or_called_unknown() {
    let served = Served::uart();
    let (desk, source) = (&served.desk, format!("capture --tcp {}", bridge(&served.address)));
    let mut killed = desk.tracefab(&format!("{source} -o killed --except irq --filter write.addr=1"));
    killed.wait_for("Attached");
    desk.wait_for_size("killed/stream_0", 1);
    drop(killed);
    let Provenance { settings, ending, .. } = provenance(desk, "killed");
    let settings = settings.unwrap();
    assert_eq!((settings.disabled.join(" "), settings.filtered.join(" ")), ("irq".into(), "write".into()));
    assert_eq!(ending, Some(Ending::Unfinished));

    let listener = desk.tracefab(&format!("{source} -o heard --metadata metadata"));
    desk.wait_for_size("heard/stream_0", 1);
    assert_says(&listener.interrupt().ends_with(0), &["settings were unknown"]);
    assert_eq!(provenance(desk, "heard").settings, None);

    let mut host = desk.tracefab(&format!("{source} -o run"));
    host.wait_for("Attached");
    assert!(!host.interrupt().ends_with(0).contains("unknown"));
    assert_eq!(provenance(desk, "run").settings, Some(Default::default()));
    desk.tracefab("check run --forbid irq").ends_with(0);
}

#[test]
fn a_capture_in_which_nothing_fires_covers_the_time_in_which_its_settings_held() {
    let mut served = Served::jtag(2000);
    let line = "capture --openocd-config adapter.cfg core/openocd.cfg -o run --only write --filter write.addr=0xffff";
    let (captured, _) = served.play_through(served.desk.tracefab(line));
    assert!(captured.events.is_empty());
    let cycles = provenance(&served.desk, "run").streams[0].cycles.clone().unwrap();
    let (first, last) = (served.stimulus[0].0, served.stimulus.last().unwrap().0);
    assert!(0 < cycles.start && cycles.start < first && last < cycles.end, "{cycles:?}");
}

#[test]
fn an_echo_of_ctrl_c_does_not_cost_the_window() {
    let served = Served::uart();
    let mut capture = served.desk.tracefab(&format!("capture --serial {} -o run --trigger-at-end", served.address));
    capture.wait_for("Armed");
    let twice = "kill -INT $0; sleep 0.001; kill -INT $0";
    tracefab_tests::run(std::process::Command::new("sh").args(["-c", twice, &capture.child.id().to_string()]));
    capture.ends_with(0);
    assert!(served.desk.read().events.iter().any(|event| event.name == "trigger"));
}

#[test]
fn a_core_of_another_version_is_named() {
    let (desk, _) = Desk::with_run(0);
    let mut adapter = Adapter::plug_in(&desk);
    let mut reply = reply_rom(include_str!("../released/0.1.0/two-clocks/metadata"), 1);
    reply[7] = 0x80;
    reply.extend(crc32fast::hash(&reply).to_le_bytes());
    let capture = desk.tracefab("capture --serial port --baud 1000000 -o run");
    adapter.far_end.read_exact(&mut [0]).unwrap();
    adapter.send(&reply);
    assert_says(&capture.ends_with(1), &["the core has format 1, from another version"]);
}
