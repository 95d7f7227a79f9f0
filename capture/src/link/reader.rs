//! Reads a source on a thread of its own, so that a slow disk cannot overflow a port's buffer, and opens it again when
//! it goes away.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Arrival, Connection, Hangup, READ_PATIENCE, Source, console};
use crate::error::{Error, Result};

const RECONNECT_PERIOD: Duration = Duration::from_millis(100);
/// However short a capture is, its source has this long to open.
const LEAST_TIME_TO_OPEN: Duration = Duration::from_secs(5);
/// Reads that may wait for the disk: seconds' worth of a link, and a few of a file, which loses nothing by waiting.
const LIVE_BACKLOG: usize = 8192;
const SAVED_BACKLOG: usize = 8;

/// What a link's thread has to tell.
pub(crate) enum Event {
    /// With the bytes that the link could have carried meanwhile, where that is known.
    Bytes {
        bytes: Vec<u8>,
        arrived: Instant,
        room: u64,
    },
    LostDatagrams(u64),
    Listening(SocketAddr),
    FoundBaud(u32),
    Down(io::Error),
    Up,
    Ended,
    Failed(Error),
}

/// Frames for the core.
#[derive(PartialEq)]
pub(super) enum Order {
    Commands(Vec<u8>),
    Typed(Vec<u8>),
}

/// A source that is being read.
pub(crate) struct Link {
    commands: Sender<Order>,
    hangup: Hangup,
    pub events: Receiver<Event>,
}

impl Link {
    /// A source that is slow to open is given up at `stop`, or when the capture's `duration` is over.
    pub fn open(source: Box<dyn Source>, stop: &AtomicBool, duration: Option<Duration>) -> Result<Self> {
        let (name, started) = (source.to_string(), Instant::now());
        let (commands, outbox) = mpsc::channel();
        let (inbox, events) = mpsc::sync_channel(if source.nature().is_live { LIVE_BACKLOG } else { SAVED_BACKLOG });
        let (report, opened) = mpsc::channel();
        let link = Self { commands, hangup: Hangup::default(), events };
        let reader = Reader { source, hangup: link.hangup.clone(), outbox, inbox };
        thread::spawn(move || match reader.source.connect(&reader.hangup) {
            Ok(connection) => drop(report.send(Ok(())).map(|()| reader.run(connection))),
            Err(error) => drop(report.send(Err(error))),
        });
        loop {
            match opened.recv_timeout(READ_PATIENCE) {
                Ok(outcome) => return outcome.map(|()| link).map_err(|source| Error::Open { name, source }),
                Err(RecvTimeoutError::Disconnected) => panic!("opening {name} panicked"),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let is_over = duration.is_some_and(|duration| started.elapsed() > duration.max(LEAST_TIME_TO_OPEN));
            if is_over || stop.load(Ordering::Relaxed) {
                link.hangup.set();
            }
        }
    }

    pub fn send(&self, frames: Vec<u8>) {
        // If the thread has ended, its last event says why.
        let _ = self.commands.send(Order::Commands(frames));
    }

    /// Passes `input` on to the console of a core whose link and console have these rates.
    pub fn type_into_console(&self, input: Receiver<Vec<u8>>, baud: u32, console_baud: u32) {
        console::type_into(self.commands.clone(), input, baud, console_baud);
    }

    /// Asks the thread to close the source. Events that it has already read can still be received.
    pub fn hang_up(&mut self) {
        self.hangup.set();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hang_up();
    }
}

struct Reader {
    source: Box<dyn Source>,
    hangup: Hangup,
    outbox: Receiver<Order>,
    inbox: SyncSender<Event>,
}

impl Reader {
    fn run(mut self, connection: Box<dyn Connection>) {
        let mut connection = Some(connection);
        while !self.hangup.is_set() {
            let Some(event) = self.step(&mut connection) else { continue };
            let is_last = matches!(event, Event::Ended | Event::Failed(_));
            if self.inbox.send(event).is_err() || is_last {
                return;
            }
        }
    }

    fn step(&mut self, connection: &mut Option<Box<dyn Connection>>) -> Option<Event> {
        // Behind a slow adapter, repeats of a request would pile up faster than they are sent.
        let mut orders: Vec<_> = self.outbox.try_iter().collect();
        orders.dedup_by(|this, before| this == before && matches!(this, Order::Commands(_)));
        let frames = orders.into_iter().flat_map(|(Order::Commands(frames) | Order::Typed(frames))| frames);
        let outcome = match connection {
            Some(open) => open.exchange(&frames.collect::<Vec<_>>()).transpose()?.map(|arrival| self.event_of(arrival)),
            None => {
                thread::sleep(RECONNECT_PERIOD);
                self.source.connect(&self.hangup).map(|fresh| {
                    *connection = Some(fresh);
                    Event::Up
                })
            }
        };
        match outcome {
            Ok(event) => Some(event),
            Err(_) if self.hangup.is_set() => None,
            Err(error) if self.source.nature().is_live && error.kind() != ErrorKind::ResourceBusy => {
                connection.take().map(|_| Event::Down(error))
            }
            Err(error) => Some(Event::Failed(Error::Read { name: self.source.to_string(), source: error })),
        }
    }

    fn event_of(&mut self, arrival: Arrival) -> Event {
        match arrival {
            Arrival::Bytes { bytes, room } => Event::Bytes { bytes, arrived: Instant::now(), room },
            Arrival::Lost { datagrams } => Event::LostDatagrams(datagrams),
            Arrival::Listening(address) => Event::Listening(address),
            Arrival::FoundBaud(baud) => {
                self.source.suggest_baud(baud);
                Event::FoundBaud(baud)
            }
            Arrival::Ended => Event::Ended,
        }
    }
}
