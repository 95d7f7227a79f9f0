//! Polls a core through data-register scans, which grow while it has a backlog.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use tracefab_schema::control::jtag::Scan;
use tracefab_schema::model::JtagPort;

use super::openocd::{Client, OpenOcd};
use super::{Connection, Event};

const FEWEST_SLOTS: usize = 128;
const MOST_SLOTS: usize = 4096;
/// Behind a slow adapter, longer scans would delay commands and the trace on disk.
const LONGEST_SCAN: Duration = Duration::from_millis(200);
const IDLE_PAUSE: Duration = Duration::from_millis(2);

pub(super) struct Jtag {
    client: Client,
    /// Tcl for the tap's name, which as the user's text is never put in a script.
    tap: String,
    port: JtagPort,
    slots: usize,
    /// What the scan that proved the core's presence brought.
    first: Option<Event>,
}

impl Jtag {
    pub fn open(openocd: &OpenOcd, wanted: Option<&str>) -> io::Result<Self> {
        let mut client = Client::open(openocd)?;
        let (mut chain, mut candidates) = (Vec::new(), Vec::new());
        for (index, name) in client.evaluate("jtag names")?.split_whitespace().enumerate() {
            let tap = format!("[lindex [jtag names] {index}]");
            let idcode = client.evaluate(&format!("format %x [jtag cget {tap} -idcode]"))?;
            let idcode = u64::from_str_radix(&idcode, 16).map_err(io::Error::other)? as u32;
            chain.push(format!("{} ({idcode:#010x})", name.escape_debug()));
            if wanted.is_none_or(|wanted| wanted == name) {
                candidates.extend(JtagPort::of_idcode(idcode).map(|port| (tap, port)));
            }
        }
        let [(tap, port)] = <[_; 1]>::try_from(candidates).map_err(|candidates| {
            let problem = match (candidates.len(), wanted) {
                (0, Some(_)) => "the tap named is not a tracefab TAP, an ECP5 or a 7-series device",
                (0, None) => "no tap is a tracefab TAP, an ECP5 or a 7-series device",
                _ => "several taps could hold a core, so one must be named",
            };
            io::Error::other(format!("{problem}; the chain is: {}", chain.join(", ")))
        })?;
        let mut jtag = Self { client, tap, port, slots: FEWEST_SLOTS, first: None };
        jtag.first = Some(jtag.scan(&[])?);
        Ok(jtag)
    }

    fn scan(&mut self, commands: &[u8]) -> io::Result<Event> {
        let started = Instant::now();
        let scan = Scan::new(self.slots, commands);
        let tdi: Vec<u8> = scan.tdi().iter().rev().copied().collect();
        // A debugger that shares OpenOCD may have changed the instruction since the last scan.
        let (tap, instruction) = (&self.tap, self.port.instruction());
        let script = format!("irscan {tap} {instruction}; drscan {tap} {} 0x{}", 8 * tdi.len(), hex::encode(&tdi));
        let mut tdo = hex::decode(self.client.evaluate(&script)?).map_err(io::Error::other)?;
        tdo.reverse();
        let mut bytes = Vec::new();
        scan.read(&tdo, &mut bytes).map_err(io::Error::other)?;

        if bytes.len() < scan.capacity() / 2 || started.elapsed() > LONGEST_SCAN {
            self.slots = FEWEST_SLOTS.max(self.slots / 2);
        } else if bytes.len() > scan.capacity() / 16 * 15 && started.elapsed() < LONGEST_SCAN / 2 {
            self.slots = MOST_SLOTS.min(self.slots * 2);
        }
        if bytes.is_empty() && commands.is_empty() {
            thread::sleep(IDLE_PAUSE);
        }
        Ok(Event::bytes(bytes, tdi.len() as u64))
    }
}

impl Connection for Jtag {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Event>> {
        self.first.take().map_or_else(|| self.scan(commands), Ok).map(Some)
    }
}
