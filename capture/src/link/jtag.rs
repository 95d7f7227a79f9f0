//! Polls a core through data-register scans, which grow while it has a backlog.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use tracefab_schema::control::jtag::{Scan, USER_VARIABLE};
use tracefab_schema::link::{Tap, UnusableTap};

use super::openocd::{Client, OpenOcd};
use super::{Arrival, Connection, Hangup, Nature, Source, taken_by_another_capture};

const FEWEST_SLOTS: usize = 128;
const MOST_SLOTS: usize = 4096;
/// Behind a slow adapter, longer scans would delay commands and the trace on disk.
const LONGEST_SCAN: Duration = Duration::from_millis(200);
const IDLE_PAUSE: Duration = Duration::from_millis(2);
/// A capture that has claimed the core and makes no scan for this long was killed.
const CLAIM_LAPSES: Duration = Duration::from_secs(2);

/// A core behind a JTAG adapter that OpenOCD drives.
#[derive(Clone, Debug)]
pub struct Jtag {
    /// How to reach OpenOCD.
    pub openocd: OpenOcd,
    /// The TAP's name, which is needed only when several devices of the chain could hold a core.
    pub tap: Option<String>,
    /// The user register. Without it, the one that the generated `openocd.cfg` names, or else the TAP's usual one.
    /// No other is ever tried, since it may belong to a debugger.
    pub user: Option<u32>,
}

impl fmt::Display for Jtag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.openocd {
            OpenOcd::Running(address) => write!(f, "OpenOCD at {address}"),
            OpenOcd::Start(_) => write!(f, "OpenOCD"),
        }
    }
}

impl Source for Jtag {
    fn nature(&self) -> Nature {
        Nature::CABLE
    }

    fn connect(&self, hangup: &Hangup) -> io::Result<Box<dyn Connection>> {
        let mut client = Client::open(&self.openocd, hangup)?;
        let (index, tap) = find_tap(&mut client, self.tap.as_deref())?;
        let configured =
            client.evaluate(&format!("if {{[info exists ::{USER_VARIABLE}]}} {{set ::{USER_VARIABLE}}}"))?;
        let user = self.user.or(configured.parse().ok()).unwrap_or(tap.usual_user());
        let instruction = tap.instruction(user).ok_or_else(|| {
            let (first, last) = tap.users().into_inner();
            io::Error::other(format!("this device has user registers {first} to {last}, and no {user}"))
        })?;
        // A tap's name is the user's text, so it is never put in a script.
        let claim = claim(&mut client, &format!("[lindex [jtag names] {index}] {instruction}"))?;
        let mut scanner = Scanner { client, claim, user, slots: FEWEST_SLOTS, first: None };
        scanner.first = Some(scanner.scan(&[])?);
        scanner.client.be_patient();
        Ok(Box::new(scanner))
    }
}

/// The place in the chain and the kind of the one TAP that can hold a core.
fn find_tap(client: &mut Client, wanted: Option<&str>) -> io::Result<(usize, Tap)> {
    let (mut chain, mut candidates, mut unsupported) = (Vec::new(), Vec::new(), None);
    for (index, name) in client.evaluate("jtag names")?.split_whitespace().enumerate() {
        let idcode = client.evaluate(&format!("format %x [jtag cget [lindex [jtag names] {index}] -idcode]"))?;
        let idcode = u64::from_str_radix(&idcode, 16).map_err(io::Error::other)? as u32;
        chain.push(format!("{} ({idcode:#010x})", name.escape_debug()));
        match Tap::of_idcode(idcode) {
            _ if wanted.is_some_and(|wanted| wanted != name) => {}
            Ok(tap) => candidates.push((index, tap)),
            Err(UnusableTap::Unsupported(device)) => unsupported = Some(device),
            Err(UnusableTap::Unknown) => {}
        }
    }
    let problem = match (&candidates[..], unsupported, wanted) {
        ([only], ..) => return Ok(*only),
        ([], Some(device), _) => {
            format!("tracefab cannot drive the JTAG port of this device, {device}: use `port = \"pins\"`, or a UART")
        }
        ([], None, Some(_)) => "the tap named is neither a tracefab TAP nor an FPGA that can hold a core".to_owned(),
        ([], None, None) => "no tap is a tracefab TAP or an FPGA that can hold a core".to_owned(),
        _ => "several taps could hold a core, so one must be named".to_owned(),
    };
    Err(io::Error::other(format!("{problem}; the chain is: {}", chain.join(", "))))
}

/// Takes the `register` unless another capture is scanning it. Returns the arguments that prove the claim.
fn claim(client: &mut Client, register: &str) -> io::Result<String> {
    client.evaluate(include_str!("scan.tcl"))?;
    let ask = format!("tracefab_scans {register}");
    let (before, asked) = (client.evaluate(&ask)?, Instant::now());
    let mut scans = before.clone();
    while !scans.is_empty() && scans == before && asked.elapsed() < CLAIM_LAPSES {
        thread::sleep(CLAIM_LAPSES / 20);
        scans = client.evaluate(&ask)?;
    }
    if !scans.is_empty() && scans != before {
        return Err(taken_by_another_capture());
    }
    let claim = format!("{register} {}", RandomState::new().hash_one(std::process::id()));
    client.evaluate(&format!("tracefab_claim {claim}"))?;
    Ok(claim)
}

struct Scanner {
    client: Client,
    claim: String,
    user: u32,
    slots: usize,
    /// What the scan that proved the core's presence brought.
    first: Option<Arrival>,
}

impl Scanner {
    fn scan(&mut self, commands: &[u8]) -> io::Result<Arrival> {
        let started = Instant::now();
        let scan = Scan::new(self.slots, commands);
        let tdi: Vec<u8> = scan.tdi().iter().rev().copied().collect();
        let script = format!("tracefab_scan {} {} 0x{}", self.claim, 8 * tdi.len(), hex::encode(&tdi));
        let answer = self.client.evaluate(&script)?;
        if answer == "taken" {
            return Err(taken_by_another_capture());
        }
        let mut tdo = hex::decode(answer).map_err(io::Error::other)?;
        tdo.reverse();
        let mut bytes = Vec::new();
        let name_register = |error| io::Error::other(format!("{error} of user register {}", self.user));
        scan.read(&tdo, &mut bytes).map_err(name_register)?;

        if bytes.len() < scan.capacity() / 2 || started.elapsed() > LONGEST_SCAN {
            self.slots = FEWEST_SLOTS.max(self.slots / 2);
        } else if bytes.len() > scan.capacity() / 16 * 15 && started.elapsed() < LONGEST_SCAN / 2 {
            self.slots = MOST_SLOTS.min(self.slots * 2);
        }
        if bytes.is_empty() && commands.is_empty() {
            thread::sleep(IDLE_PAUSE);
        }
        Ok(Arrival::Bytes { bytes, room: tdi.len() as u64 })
    }
}

impl Connection for Scanner {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Arrival>> {
        self.first.take().map_or_else(|| self.scan(commands), Ok).map(Some)
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        // A claim that is not given back lapses.
        let _ = self.client.evaluate(&format!("tracefab_release {}", self.claim));
    }
}
