//! Sharing OpenOCD with CPU targets, debuggers and other captures, and surviving its configuration files.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use crate::cores::{Served, rows};
use crate::{Desk, Running, assert_says};

const CPU: &str = "jtag newtap soc cpu -irlen 5 -expected-id 0x10000001
    target create soc.cpu mips_m4k -endian little -chain-position soc.cpu";

/// A TAP as a CPU would have: five instruction bits, an IDCODE, and other registers that read as zero.
#[derive(Default)]
struct CpuTap {
    state: usize,
    instruction: u32,
    shifting: u32,
    bits: u32,
}

impl CpuTap {
    fn rise(&mut self, tms: bool, tdi: bool) {
        // By the codes of the standard's example: the states after TMS low, and after TMS high.
        const AT_LOW: [usize; 16] = [2, 3, 2, 3, 14, 12, 2, 6, 10, 11, 10, 11, 12, 12, 10, 12];
        const AT_HIGH: [usize; 16] = [5, 5, 1, 0, 15, 7, 1, 4, 13, 13, 9, 8, 7, 7, 9, 15];
        match (self.state, self.instruction) {
            (15, _) => self.instruction = 1,
            (6, 1) => (self.shifting, self.bits) = (0x1000_0001, 32),
            (6, 31) => (self.shifting, self.bits) = (0, 1),
            (6, _) => (self.shifting, self.bits) = (0, 32),
            (14, _) => (self.shifting, self.bits) = (1, 5),
            (2 | 10, _) => self.shifting = self.shifting >> 1 | u32::from(tdi) << (self.bits - 1),
            (13, _) => self.instruction = self.shifting,
            _ => {}
        }
        self.state = if tms { AT_HIGH[self.state] } else { AT_LOW[self.state] };
    }
}

/// Offers `remote_bitbang` for a chain of the served core and then a [`CpuTap`]. Returns the port.
fn chain_with_cpu(core: &str) -> u16 {
    let (listener, mut core) = (TcpListener::bind("127.0.0.1:0").unwrap(), TcpStream::connect(core).unwrap());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || -> std::io::Result<()> {
        let (mut host, mut requests) = (listener.accept()?.0, [0; 4096]);
        [&host, &core].into_iter().try_for_each(|end| end.set_nodelay(true))?;
        let (mut tap, mut tck, mut tdo) = (CpuTap { state: 15, ..CpuTap::default() }, false, 0);
        while let length @ 1.. = host.read(&mut requests)? {
            // The core's TDO is read before every change of the pins.
            let changes: Vec<_> = requests[..length].iter().filter(|pins| pins.is_ascii_digit()).collect();
            core.write_all(&changes.iter().flat_map(|pins| [b'R', **pins]).collect::<Vec<_>>())?;
            let (mut levels, mut answers) = (vec![0; changes.len()], Vec::new());
            core.read_exact(&mut levels)?;
            let mut levels = levels.into_iter();
            for request in &requests[..length] {
                answers.extend((*request == b'R').then_some(b'0' + tdo));
                let Some(tdi) = request.is_ascii_digit().then(|| levels.next() == Some(b'1')) else { continue };
                match (std::mem::replace(&mut tck, request & 4 != 0), tck) {
                    (false, true) => tap.rise(request & 2 != 0, tdi),
                    (_, false) => tdo = tap.shifting as u8 & 1,
                    (true, true) => {}
                }
            }
            host.write_all(&answers)?;
        }
        Ok(())
    });
    port
}

/// Returns it with the address of its Tcl port.
fn start_openocd(desk: &Desk, files: &[&str]) -> (Running, String) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let ports = format!("gdb_port disabled; telnet_port disabled; tcl_port {port}");
    let arguments: Vec<_> = ["-c", &ports].into_iter().chain(files.iter().flat_map(|file| ["-f", file])).collect();
    let mut openocd = desk.start("openocd", &arguments);
    openocd.wait_for("for tcl connections");
    (openocd, format!("127.0.0.1:{port}"))
}

fn tcl(address: &str, command: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    write!(stream, "{command}\x1a").unwrap();
    BufReader::new(stream).read_until(0x1a, &mut answer).unwrap();
    String::from_utf8(answer).unwrap()
}

#[test]
fn a_cpu_on_the_chain_stays_polled_and_a_second_capture_is_refused() {
    let mut served = Served::jtag(2000);
    let port = chain_with_cpu(&served.address);
    served.desk.write("chain.cfg", format!("remote_bitbang port {port}\n{CPU}"));
    let (_openocd, address) = start_openocd(&served.desk, &["adapter.cfg", "chain.cfg", "core/openocd.cfg"]);
    let mut capture = served.desk.tracefab(&format!("capture --openocd {address} -o run"));
    served.play(&mut capture, "Attached");

    let second = served.desk.tracefab(&format!("capture --openocd {address} -o second --only irq"));
    assert_says(&second.ends_with(1), &["another capture is reading this core"]);
    assert!(!served.desk.path("second").exists());
    // What a debugger chooses holds across scans.
    for state in ["on", "off", "on"] {
        tcl(&address, &format!("poll {state}"));
        let scans = || tcl(&address, "array get tracefab_scans");
        let before = scans();
        while scans() == before {}
        assert_says(&tcl(&address, "poll"), &[&format!("polling: {state}")]);
    }

    served.sim.wait_for("stimulus ended");
    let said = capture.interrupt().ends_with(0);
    assert!(!said.contains("reset") && rows(&served.desk.read()).ends_with(&served.stimulus), "{said}");
}

#[test]
fn a_configuration_may_close_the_tcl_port_print_and_initialise() {
    for ending in ["init", "noinit"] {
        let served = Served::jtag(2000);
        served.desk.write("user.cfg", format!("tcl_port disabled\nputs {{0 hello}}\nflush stdout\n{ending}"));
        let mut capture = served.desk.tracefab("capture --openocd-config adapter.cfg core/openocd.cfg user.cfg -o run");
        capture.wait_for("Attached");
        capture.interrupt().ends_with(0);
    }
}

#[test]
fn a_peer_that_never_answers_is_given_up() {
    let (desk, _) = Desk::with_run(0);
    desk.write("endless.cfg", "while 1 {sleep 100}");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = desk.capture(&format!("--openocd {} --duration 1s", listener.local_addr().unwrap()));
    let endless = desk.capture("--openocd-config endless.cfg --duration 1s");
    assert_says(&silent.ends_with(1), &["no answer came"]);
    assert_says(&endless.ends_with(1), &["did not answer", "configuration file"]);
}
