//! A CPU port behind `litex_server`, which passes Etherbone records on to whichever bridge the SoC has.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};
use std::{env, thread};

use derive_more::Display;
use memchr::memmem;
use tracefab_schema::control::Command;
use tracefab_schema::control::cpu::{COMMAND_ADDRESS, DRAIN_ADDRESS, DRAIN_BYTES, drained_bytes, is_drained_word};

use super::{
    Arrival, Connection, Hangup, Nature, READ_PATIENCE, Source, network, taken_by_another_capture, unless_idle,
};

/// Etherbone's magic number, version 1, 32-bit addresses and data, and padding.
const PACKET_HEADER: [u8; 8] = [0x4E, 0x6F, 0x10, 0x44, 0, 0, 0, 0];
/// A record's flags and byte enables; its counts of writes and of reads follow.
const RECORD_FLAGS: [u8; 2] = [0x00, 0x0F];
/// The packet's and the record's headers, and the base address.
const ANSWER_PREFIX_BYTES: usize = PACKET_HEADER.len() + 4 + 4;
const LONGEST_GREETING_BYTES: usize = 1024;
const FEWEST_READS: u8 = 8;
/// Behind a slow bridge, longer bursts would delay commands and the trace on disk.
const LONGEST_BURST: Duration = Duration::from_millis(200);
const OPENING_PATIENCE: Duration = Duration::from_secs(10);
const IDLE_PAUSE: Duration = Duration::from_millis(2);

/// A core with `kind = "cpu"` on the bus of a LiteX SoC.
#[derive(Clone, Debug, Display)]
#[display("litex_server at {address}")]
pub struct Litex {
    /// The server's `HOST:PORT`.
    pub address: String,
    /// Where the CPU port is on the bus. No other address is ever read or written.
    pub base: u32,
}

impl Source for Litex {
    fn nature(&self) -> Nature {
        Nature::CABLE
    }

    fn connect(&self, hangup: &Hangup) -> io::Result<Box<dyn Connection>> {
        let stream = network::connect(&self.address)?;
        stream.set_read_timeout(Some(READ_PATIENCE))?;
        let _claim = claim(stream.peer_addr()?.port(), stream.peer_addr()?.ip(), self.base)?;
        let (hangup, patience) = (hangup.clone(), OPENING_PATIENCE);
        let mut bus = Bus { stream, base: self.base, hangup, patience, reads: FEWEST_READS, first: None, _claim };
        // Nothing is written until what is there has read like a core.
        bus.first = Some(bus.drain()?);
        bus.patience = Duration::MAX;
        Ok(Box::new(bus))
    }
}

/// The server takes several clients, and cannot tell them of each other; so this computer's captures take a lock.
fn claim(port: u16, ip: std::net::IpAddr, base: u32) -> io::Result<File> {
    let path = env::temp_dir().join(format!("tracefab-litex-{ip}-{port}-{base:x}.lock").replace(':', "-"));
    let file = File::create_new(&path).or_else(|_| File::open(&path))?;
    if fs4::fs_std::FileExt::try_lock_exclusive(&file)? { Ok(file) } else { Err(taken_by_another_capture()) }
}

struct Bus {
    stream: TcpStream,
    base: u32,
    hangup: Hangup,
    patience: Duration,
    /// In the next burst.
    reads: u8,
    /// What the burst that proved the core's presence brought.
    first: Option<Arrival>,
    _claim: File,
}

impl Bus {
    fn send(&mut self, writes: u8, reads: u8, words: impl IntoIterator<Item = u32>) -> io::Result<()> {
        let headers = PACKET_HEADER.into_iter().chain(RECORD_FLAGS).chain([writes, reads]);
        self.stream.write_all(&Vec::from_iter(headers.chain(words.into_iter().flat_map(u32::to_be_bytes))))
    }

    /// The words that answer a burst of reads. The server's greeting may come before them.
    fn receive(&mut self) -> io::Result<Vec<u32>> {
        let (asked, length) = (Instant::now(), ANSWER_PREFIX_BYTES + 4 * usize::from(self.reads));
        let (mut answer, mut buffer) = (Vec::new(), [0; 2048]);
        while asked.elapsed() < self.patience && answer.len() < LONGEST_GREETING_BYTES + length {
            match unless_idle(self.stream.read(&mut buffer))? {
                Some(0) => return Err(io::Error::other("the server closed the connection")),
                Some(count) => answer.extend(&buffer[..count]),
                None if self.hangup.is_set() && asked.elapsed() > 2 * LONGEST_BURST => break,
                None => {}
            }
            let start = memmem::find(&answer, &PACKET_HEADER);
            if let Some(packet) = start.and_then(|start| answer.get(start..start + length)) {
                return Ok(packet[ANSWER_PREFIX_BYTES..]
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(u32::from_be_bytes)
                    .collect());
            }
        }
        Err(io::Error::new(ErrorKind::TimedOut, "no answer came to a read of the bus"))
    }

    fn drain(&mut self) -> io::Result<Arrival> {
        let (started, reads) = (Instant::now(), self.reads);
        // The first word is where the answer would be written, which the server ignores.
        self.send(0, reads, [0].into_iter().chain(vec![self.base + DRAIN_ADDRESS; reads.into()]))?;
        let words = self.receive()?;
        if let Some(word) = words.iter().find(|word| !is_drained_word(**word)) {
            return Err(io::Error::other(format!("no trace core is at {:#x}: it reads as {word:#010x}", self.base)));
        }
        let (bytes, room) = (Vec::from_iter(words.into_iter().flat_map(drained_bytes)), u32::from(reads) * DRAIN_BYTES);
        let is_slow = started.elapsed() > LONGEST_BURST;
        self.reads = if bytes.is_empty() || is_slow { FEWEST_READS.max(reads / 2) } else { reads.saturating_mul(2) };
        if bytes.is_empty() {
            thread::sleep(IDLE_PAUSE);
        }
        Ok(Arrival::Bytes { bytes, room: room.into() })
    }
}

impl Connection for Bus {
    fn exchange(&mut self, frames: &[u8]) -> io::Result<Option<Arrival>> {
        let mut commands = Command::in_frames(frames);
        // A request comes in both sizes of frame, and a core would answer both.
        commands.dedup_by(|this, before| this == before && this.address == Command::REQUEST_ADDRESS);
        for Command { address, data } in commands {
            self.send(1, 0, [self.base + COMMAND_ADDRESS, u32::from(address) << 8 | u32::from(data)])?;
        }
        self.first.take().map_or_else(|| self.drain(), Ok).map(Some)
    }
}
