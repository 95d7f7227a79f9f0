//! The sources of bytes. Each is read by a thread of its own, so that a slow disk cannot overflow a port's buffer.

mod file;
mod jtag;
mod network;
mod openocd;
mod serial;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

pub use openocd::OpenOcd;
pub use serial::serial_ports;

use crate::error::{Error, Result};

/// The longest that a read waits, and so a command too.
const READ_PATIENCE: Duration = Duration::from_millis(10);
const RECONNECT_PERIOD: Duration = Duration::from_millis(100);

/// Where a capture's bytes come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Without `baud`, the usual rates are tried until one brings packets.
    Serial {
        port: String,
        baud: Option<u32>,
    },
    /// `tap` is needed only when several devices of the chain could hold a core.
    Jtag {
        openocd: OpenOcd,
        tap: Option<String>,
    },
    /// Without `reconnect`, the capture ends when the other side closes the connection.
    Tcp {
        address: String,
        reconnect: bool,
    },
    Udp(SocketAddr),
    File(PathBuf),
    StandardInput,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Serial { port, .. } => write!(f, "{port}"),
            Source::Jtag { openocd: OpenOcd::Running(address), .. } => write!(f, "OpenOCD at {address}"),
            Source::Jtag { openocd: OpenOcd::Start(_), .. } => write!(f, "OpenOCD"),
            Source::Tcp { address, .. } => write!(f, "{address}"),
            Source::Udp(address) => write!(f, "UDP port {address}"),
            Source::File(path) => write!(f, "{}", path.display()),
            Source::StandardInput => write!(f, "standard input"),
        }
    }
}

impl Source {
    /// Whether commands can reach the core.
    pub fn is_two_way(&self) -> bool {
        matches!(self, Source::Serial { .. } | Source::Jtag { .. } | Source::Tcp { .. })
    }

    /// Whether bytes arrive as the core sends them.
    pub fn is_live(&self) -> bool {
        !matches!(self, Source::File(_) | Source::StandardInput)
    }

    fn connect(&self) -> io::Result<Box<dyn Connection>> {
        Ok(match self {
            Source::Serial { port, baud } => Box::new(serial::Serial::open(port, *baud)?),
            Source::Jtag { openocd, tap } => Box::new(jtag::Jtag::open(openocd, tap.as_deref())?),
            Source::Tcp { address, reconnect } => Box::new(network::Tcp::connect(address, *reconnect)?),
            Source::Udp(address) => Box::new(network::Udp::bind(*address)?),
            Source::File(path) => Box::new(file::Saved(std::fs::File::open(path)?)),
            Source::StandardInput => Box::new(file::Saved(io::stdin())),
        })
    }

    /// Reads that may wait for the disk: a few of a file, which loses nothing by waiting, and seconds' worth of a link.
    fn backlog(&self) -> usize {
        match self {
            Source::File(_) | Source::StandardInput => 8,
            Source::Tcp { .. } => 256,
            Source::Serial { .. } | Source::Jtag { .. } | Source::Udp(_) => 8192,
        }
    }
}

/// What a link's thread has to tell.
pub(crate) enum Event {
    /// With the bytes that the link could have carried meanwhile, where that is known.
    Bytes {
        bytes: Vec<u8>,
        arrived: Instant,
        room: u64,
    },
    Listening(SocketAddr),
    FoundBaud(u32),
    Down(io::Error),
    Up,
    Ended,
    Failed(Error),
}

impl Event {
    fn bytes(bytes: Vec<u8>, room: u64) -> Self {
        Event::Bytes { bytes, arrived: Instant::now(), room }
    }
}

trait Connection: Send {
    /// Sends `commands`, as far as the other side takes them, and waits a moment for something to happen.
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Event>>;
}

/// A source that is being read.
pub(crate) struct Link {
    commands: Option<Sender<Vec<u8>>>,
    pub events: Receiver<Event>,
}

impl Link {
    pub fn open(source: &Source) -> Result<Self> {
        let connection = source.connect().map_err(|error| Error::Open { name: source.to_string(), source: error })?;
        let (commands, outbox) = mpsc::channel();
        let (inbox, events) = mpsc::sync_channel(source.backlog());
        let source = source.clone();
        thread::spawn(move || serve(source, connection, &outbox, &inbox));
        Ok(Self { commands: Some(commands), events })
    }

    pub fn send(&self, frames: Vec<u8>) {
        // If the thread has ended, its last event says why.
        let _ = self.commands.as_ref().map(|commands| commands.send(frames));
    }

    /// Asks the thread to close the source. Events that it has already read can still be received.
    pub fn hang_up(&mut self) {
        self.commands = None;
    }
}

fn serve(mut source: Source, connection: Box<dyn Connection>, outbox: &Receiver<Vec<u8>>, inbox: &SyncSender<Event>) {
    let mut connection = Some(connection);
    loop {
        let commands = match outbox.try_recv() {
            Ok(first) => {
                // Behind a slow adapter, repeats of a request would pile up faster than they are sent.
                let mut waiting: Vec<_> = [first].into_iter().chain(outbox.try_iter()).collect();
                waiting.dedup();
                waiting.concat()
            }
            Err(TryRecvError::Empty) => Vec::new(),
            Err(TryRecvError::Disconnected) => return,
        };
        let event = match connection.as_mut().map(|connection| connection.exchange(&commands)) {
            Some(Ok(None)) => continue,
            Some(Ok(Some(event))) => event,
            Some(Err(error)) if source.is_live() => {
                connection = None;
                Event::Down(error)
            }
            Some(Err(error)) => Event::Failed(Error::Read { name: source.to_string(), source: error }),
            None => {
                thread::sleep(RECONNECT_PERIOD);
                outbox.try_iter().for_each(drop);
                let Ok(fresh) = source.connect() else { continue };
                connection = Some(fresh);
                Event::Up
            }
        };
        if let (Event::FoundBaud(found), Source::Serial { baud, .. }) = (&event, &mut source) {
            *baud = Some(*found);
        }
        let is_last = matches!(event, Event::Ended | Event::Failed(_));
        if inbox.send(event).is_err() || is_last {
            return;
        }
    }
}

/// `None` for a read or write that only ran out of time.
fn unless_idle<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
