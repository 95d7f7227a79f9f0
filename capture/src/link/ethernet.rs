//! A session with an Ethernet core. The protocol is [`tracefab_schema::control::ethernet`].

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::time::{Duration, Instant};

use derive_more::Display;
use tracefab_schema::control::ethernet::{Answer, COMMAND_BYTES, KEEP_ALIVE, Request, Token};

use super::sequencer::Sequencer;
use super::{Arrival, Connection, Hangup, Nature, Source, network, taken_by_another_capture, unless_idle};

/// The core plays one request's commands before it takes another's.
const COMMAND_SPACING: Duration = Duration::from_millis(2);
/// A killed capture's session ends by itself, so a busy core is asked for this long.
const BUSY_PATIENCE: Duration = Duration::from_secs(2);
const DATAGRAMS_AT_ONCE: usize = 64;
const LONGEST_DATAGRAM_BYTES: usize = 1500;

/// A core with `kind = "ethernet"`. Nothing is sent to any other address, or taken from one.
#[derive(Clone, Copy, Debug, Display)]
pub struct Ethernet(pub SocketAddrV4);

impl Source for Ethernet {
    fn nature(&self) -> Nature {
        Nature::CABLE
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        let local = if self.0.ip().is_loopback() { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let socket = network::bind((local, 0).into())?;
        socket.connect(self.0)?;
        let (unsent, sequencer) = Default::default();
        Ok(Box::new(Session { socket, token: None, unsent, last_request: None, busy_since: None, sequencer }))
    }
}

struct Session {
    socket: UdpSocket,
    token: Option<Token>,
    /// Command frames.
    unsent: VecDeque<u8>,
    /// `None` if one is due at once.
    last_request: Option<Instant>,
    busy_since: Option<Instant>,
    sequencer: Sequencer,
}

impl Session {
    fn send_if_due(&mut self) {
        let has_commands = self.token.is_some() && !self.unsent.is_empty();
        if self
            .last_request
            .is_some_and(|last| last.elapsed() < if has_commands { COMMAND_SPACING } else { KEEP_ALIVE })
        {
            return;
        }
        let count = if has_commands { self.unsent.len().min(COMMAND_BYTES) } else { 0 };
        let commands: Vec<u8> = self.unsent.drain(..count).collect();
        self.send(Request::Listen(&commands));
    }

    fn send(&mut self, request: Request) {
        // A cable that is out, or a design that is not loaded yet, shows as silence.
        let _ = self.socket.send(&request.bytes(self.token.unwrap_or_default()));
        self.last_request = Some(Instant::now());
    }

    /// Waits a moment for one datagram, and takes those that are waiting behind it.
    fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; LONGEST_DATAGRAM_BYTES];
        self.socket.set_nonblocking(false)?;
        for index in 0..DATAGRAMS_AT_ONCE {
            let length = match unless_idle(self.socket.recv(&mut buffer)) {
                Ok(Some(length)) => length,
                Err(error) if !is_unreachable(&error) => return Err(error),
                Ok(None) | Err(_) => break,
            };
            Answer::parse(&buffer[..length]).map_or(Ok(()), |answer| self.take(answer))?;
            if index == 0 {
                self.socket.set_nonblocking(true)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, answer: Answer) -> io::Result<()> {
        match answer {
            Answer::Trace { sequence, body } => self.sequencer.insert(sequence, body),
            Answer::Offer { sequence, token } if self.token != Some(token) => {
                self.sequencer.resume_at(sequence);
                (self.token, self.last_request, self.busy_since) = (Some(token), None, None);
            }
            Answer::Busy if self.busy_since.get_or_insert_with(Instant::now).elapsed() > BUSY_PATIENCE => {
                return Err(taken_by_another_capture());
            }
            Answer::Offer { .. } | Answer::Busy => {}
        }
        Ok(())
    }
}

impl Connection for Session {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Arrival>> {
        if self.token.is_none() && !commands.is_empty() {
            // Until the core answers, these only repeat those before.
            self.unsent.clear();
        }
        self.unsent.extend(commands);
        self.send_if_due();
        if !self.sequencer.has_arrival() {
            self.receive()?;
        }
        Ok(self.sequencer.next())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.send(Request::Leave);
    }
}

/// What the system reports of an earlier datagram that found nobody.
fn is_unreachable(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), ConnectionRefused | ConnectionReset | HostUnreachable | NetworkUnreachable)
}
