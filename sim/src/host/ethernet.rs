//! A computer on an Ethernet core's subnet.

use std::net::Ipv4Addr;

use etherparse::{PacketBuilder, SlicedPacket, TransportSlice};
use tracefab_schema::control::ethernet::{Answer, COMMAND_BYTES, KEEP_ALIVE, Request, Token};
use tracefab_schema::link::Endpoint;

use super::{EthernetPhy, Host};
use crate::verilator::{Error, Instance};

const HOST_PORT: u16 = 50_000;
/// Main cycles between two requests with commands: more than the core takes to play one.
const COMMAND_CYCLES: u64 = 2048;
/// Until the core has answered.
const RETRY_SECONDS: f64 = 100e-6;

/// The addresses of a computer, and of the core that it talks to.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    /// The core's.
    pub core: Endpoint,
    /// The computer's Ethernet address.
    pub mac: [u8; 6],
    /// Its IP address.
    pub ip: Ipv4Addr,
}

impl Neighbour {
    /// A computer that `core` answers.
    pub fn of(core: Endpoint) -> Self {
        let on_subnet = |number| (core.ip & core.netmask()) | Ipv4Addr::from_bits(number);
        let ip = core.host.unwrap_or(on_subnet(if on_subnet(1) == core.ip { 2 } else { 1 }));
        Self { core, mac: [0x02, !core.mac[1], 0, 0, 0, 1], ip }
    }

    /// The frame, without an FCS, that takes a datagram from the computer's `port` to the core.
    pub fn frame(&self, port: u16, payload: &[u8]) -> Vec<u8> {
        let ip = PacketBuilder::ethernet2(self.mac, self.core.mac).ipv4(self.ip.octets(), self.core.ip.octets(), 64);
        let mut frame = Vec::new();
        ip.udp(port, self.core.port).write(&mut frame, payload).expect("a datagram that a socket brought fits in one");
        frame
    }

    /// The port and the payload of the datagram in a frame from the core.
    pub fn datagram(frame: &[u8]) -> Option<(u16, &[u8])> {
        match SlicedPacket::from_ethernet(frame).ok()?.transport? {
            TransportSlice::Udp(udp) => Some((udp.destination_port(), udp.payload())),
            _ => None,
        }
    }
}

/// A computer that opens a session with an Ethernet core, and keeps it open.
#[derive(Debug)]
pub struct EthernetHost {
    /// Its end of the cable.
    pub phy: EthernetPhy,
    neighbour: Neighbour,
    clock_hz: f64,
    token: Option<Token>,
    /// Main cycles since the last request.
    quiet_cycles: u64,
    unsent: Vec<u8>,
    received: Vec<u8>,
}

impl EthernetHost {
    /// `clock_hz` is the rate of the core's main clock.
    pub fn new(core: &Instance, endpoint: Endpoint, clock_hz: u64) -> Result<Self, Error> {
        Ok(Self {
            phy: EthernetPhy::new(core, endpoint.phy, clock_hz)?,
            neighbour: Neighbour::of(endpoint),
            clock_hz: clock_hz as f64,
            token: None,
            quiet_cycles: u64::MAX,
            unsent: Vec::new(),
            received: Vec::new(),
        })
    }

    /// Queues command frames.
    pub fn send(&mut self, frames: &[u8]) {
        self.unsent.extend(frames);
    }

    /// Whether the core has been told its token.
    pub fn is_listening(&self) -> bool {
        self.token.is_some() && !self.phy.is_sending()
    }

    fn request_if_due(&mut self) {
        let (period, count) = match self.token {
            None => ((RETRY_SECONDS * self.clock_hz) as u64, 0),
            Some(_) if self.unsent.is_empty() => ((KEEP_ALIVE.as_secs_f64() * self.clock_hz) as u64, 0),
            Some(_) => (COMMAND_CYCLES, self.unsent.len().min(COMMAND_BYTES)),
        };
        if self.phy.is_sending() {
            return;
        }
        self.quiet_cycles = self.quiet_cycles.saturating_add(1);
        if self.quiet_cycles > period {
            let request = Request::Listen(&self.unsent[..count]).bytes(self.token.unwrap_or_default());
            self.phy.send(&EthernetPhy::sealed(&self.neighbour.frame(HOST_PORT, &request)), None);
            self.unsent.drain(..count);
            self.quiet_cycles = 0;
        }
    }
}

impl Host for EthernetHost {
    fn tick(&mut self, core: &mut Instance) {
        self.phy.tick(core);
        while let Some(frame) = self.phy.frames.pop_front() {
            match Neighbour::datagram(&frame).and_then(|(_, datagram)| Answer::parse(datagram)) {
                Some(Answer::Trace { body, .. }) => self.received.extend(body),
                Some(Answer::Offer { token, .. }) => (self.token, self.quiet_cycles) = (Some(token), u64::MAX),
                Some(Answer::Busy) | None => {}
            }
        }
        self.request_if_due();
    }

    fn reset(&mut self, core: &mut Instance) {
        self.phy.reset(core);
        (self.token, self.quiet_cycles) = (None, u64::MAX);
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.received
    }
}
