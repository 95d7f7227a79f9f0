//! A serial port, 8N1, at a given rate or at one found by trying.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use derive_more::Display;
use serialport::{SerialPort, SerialPortType};

use super::{Arrival, Connection, Hangup, Nature, READ_PATIENCE, Source, unless_idle};
use crate::packets::has_magic;

/// The likeliest first.
const USUAL_RATES: [u32; 16] = [
    3_000_000, 115_200, 1_000_000, 2_000_000, 921_600, 12_000_000, 6_000_000, 4_000_000, 1_500_000, 500_000, 460_800,
    250_000, 230_400, 57_600, 38_400, 9_600,
];
/// A start bit, eight of data and a stop bit.
const BITS_PER_BYTE: f64 = 10.0;
/// A rate is tried for this long, in which an idle core sends something, and for the time of a long packet.
const TRIAL: Duration = Duration::from_millis(400);
const TRIAL_BYTES: usize = 4096;
/// An adapter may deliver bytes this long after it received them, at the rate before.
const ADAPTER_LATENCY: Duration = Duration::from_millis(40);

/// The serial ports of this computer, each with what is known of its adapter.
pub fn serial_ports() -> Vec<String> {
    let describe = |port: serialport::SerialPortInfo| match port.port_type {
        SerialPortType::UsbPort(usb) => {
            let words: Vec<_> = [usb.manufacturer, usb.product].into_iter().flatten().collect();
            format!("{} (USB {:04x}:{:04x} {})", port.port_name, usb.vid, usb.pid, words.join(" ").escape_debug())
        }
        _ => port.port_name,
    };
    let mut ports: Vec<_> = serialport::available_ports().unwrap_or_default().into_iter().map(describe).collect();
    ports.sort();
    ports
}

/// A serial port, 8N1.
#[derive(Clone, Debug, Display)]
#[display("{port}")]
pub struct Serial {
    /// Such as `/dev/ttyUSB1` or `COM4`.
    pub port: String,
    /// Without it, the metadata's; without that, the usual rates are tried until one brings packets.
    pub baud: Option<u32>,
}

impl Source for Serial {
    fn nature(&self) -> Nature {
        Nature::CABLE
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        Ok(Box::new(OpenPort::new(&self.port, self.baud)?))
    }

    fn suggest_baud(&mut self, baud: u32) {
        self.baud.get_or_insert(baud);
    }
}

/// The search for the core's rate.
struct Trial {
    /// How many rates have been given up.
    failures: usize,
    since: Instant,
    /// The last bytes read, since a magic number may come in two reads.
    recent: Vec<u8>,
}

struct OpenPort {
    port: Box<dyn SerialPort>,
    baud: u32,
    trial: Option<Trial>,
    found: Option<u32>,
    last_bytes: Instant,
    buffer: Vec<u8>,
}

impl OpenPort {
    fn new(name: &str, baud: Option<u32>) -> io::Result<Self> {
        let trial = baud.is_none().then(|| Trial { failures: 0, since: Instant::now(), recent: Vec::new() });
        let baud = baud.unwrap_or(USUAL_RATES[0]);
        let opened_at = if trial.is_some() { USUAL_RATES[1] } else { baud };
        let mut port = serialport::new(name, opened_at).timeout(READ_PATIENCE).open()?;
        // Some adapters stay silent without these; pseudo-terminals have neither.
        let _ = port.write_data_terminal_ready(true);
        let _ = port.write_request_to_send(true);
        if trial.is_some() {
            // Not every adapter can go this fast.
            let _ = port.set_baud_rate(baud);
        }
        Ok(Self { port, baud, trial, found: None, last_bytes: Instant::now(), buffer: vec![0; 16 << 10] })
    }

    fn try_rates(&mut self, count: usize) {
        let Some(trial) = &mut self.trial else { return };
        trial.recent.drain(..trial.recent.len().saturating_sub(3));
        trial.recent.extend(&self.buffer[..count]);
        if trial.failures > 0 && trial.since.elapsed() < ADAPTER_LATENCY {
            trial.recent.clear();
        } else if has_magic(&trial.recent) {
            self.baud = self.port.baud_rate().unwrap_or(self.baud);
            (self.trial, self.found) = (None, Some(self.baud));
        } else if trial.since.elapsed() > TRIAL + time_of(TRIAL_BYTES, self.baud) {
            trial.failures += 1;
            self.baud = USUAL_RATES[trial.failures % USUAL_RATES.len()];
            if self.port.set_baud_rate(self.baud).is_ok() {
                trial.since = Instant::now();
            }
        }
    }
}

impl Connection for OpenPort {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Arrival>> {
        if !commands.is_empty() {
            // On Windows the timeout cuts a write short.
            self.port.set_timeout(READ_PATIENCE + 2 * time_of(commands.len(), self.baud))?;
            // Commands that are not acknowledged are sent again, and a port that has gone fails the read too.
            let _ = self.port.write_all(commands);
            self.port.set_timeout(READ_PATIENCE)?;
        }
        if let Some(baud) = self.found.take() {
            return Ok(Some(Arrival::FoundBaud(baud)));
        }
        let count = unless_idle(self.port.read(&mut self.buffer))?;
        self.try_rates(count.unwrap_or(0));
        match count {
            None => Ok(None),
            Some(0) => Err(io::Error::other("the port was closed")),
            Some(count) => {
                let since = std::mem::replace(&mut self.last_bytes, Instant::now());
                let room = (self.last_bytes - since).as_secs_f64() * f64::from(self.baud) / BITS_PER_BYTE;
                Ok(Some(Arrival::Bytes { bytes: self.buffer[..count].to_vec(), room: room.round() as u64 }))
            }
        }
    }
}

pub(super) fn time_of(bytes: usize, baud: u32) -> Duration {
    Duration::from_secs_f64(bytes as f64 * BITS_PER_BYTE / f64::from(baud.max(1)))
}
