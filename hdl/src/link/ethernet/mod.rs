//! The Ethernet link: ARP, ping, and one host's session over UDP. The protocol is
//! [`tracefab_schema::control::ethernet`].
//!
//! ```text
//!  receive clock | transmit clock                                   | clk
//!  phy::receive -|-> parser -> session --+-> command memory --------|-> commands
//!                |      `----------------+-> frame memory           |
//!                |   phy::transmit <- transmitter <- datagram memory|<- packets and replies
//! ```
//!
//! Nearly all runs on the PHY's transmit clock, so the core's own clock may have any rate. An answer is an edited copy
//! of the frame that asked for it, and the session's datagrams copy their addresses from the frame that opened it.

mod checksum;
mod command_memory;
mod cursor;
mod datagrams;
mod frame;
mod frame_memory;
mod header;
mod parser;
mod phy;
mod session;
mod transmitter;

use tracefab_schema::control::RegisterMap;
use tracefab_schema::link::Endpoint;

use super::far_clock::FarClock;
use super::outgoing::Outgoing;
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design, Sig};

pub struct Ethernet {
    endpoint: Endpoint,
    tx: FarClock,
    session: session::Outputs,
    /// A forward wire: the transmitter's news for the session.
    progress: session::Progress,
    byte: parser::Byte,
}

impl Ethernet {
    pub fn new(design: &Design, clock: Clock, endpoint: Endpoint) -> Self {
        let (tx, received) = phy::receive(design, clock, endpoint.phy);
        let parser::Outputs { byte, verdict } = parser::build(design, tx.clock, endpoint, received);
        let forward = |name: &str| -> Sig { design.forward(&format!("ethernet_{name}"), 1) };
        let progress = session::Progress { offers: forward("offers"), answered: forward("answered") };
        let session = session::build(design, tx.clock, endpoint, session::Inputs { byte, verdict, progress });
        Self { endpoint, tx, session, progress, byte }
    }
}

impl Transport for Ethernet {
    fn commands(&self, design: &Design, clock: Clock, map: &RegisterMap) -> Option<Write> {
        let inputs = command_memory::Inputs { tx: self.tx, byte: self.byte, obeys: self.session.obeys };
        Some(command_memory::build(design, clock, map, inputs))
    }

    fn send(&self, design: &Design, clock: Clock, outgoing: Outgoing) -> Option<Stream> {
        let Self { endpoint, tx, .. } = *self;
        let words = outgoing.framed(design, clock);
        let datagram = datagrams::build(design, clock, datagrams::Inputs { tx, words });
        let stored = frame_memory::build(design, tx.clock, self.session.store);
        let inputs = transmitter::Inputs { work: self.session.work, datagram, stored };
        let transmitter::Outputs { progress, line } = transmitter::build(design, tx.clock, endpoint, inputs);
        self.progress.offers.drive(progress.offers);
        self.progress.answered.drive(progress.answered);
        phy::transmit(design, tx.clock, endpoint.phy, line);
        None
    }
}
