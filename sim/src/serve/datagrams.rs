//! A UDP port on loopback that stands for an Ethernet core: each datagram passes through the core's pins as a frame.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use tracefab_schema::control::ethernet::{Answer, RequestKind, VERSION};
use tracefab_schema::link::Endpoint;

use super::{Milestone, STEP, Session};
use crate::Error;
use crate::host::{EthernetPhy, LinkHost, Neighbour};

/// Longer datagrams are cut to this, and the core refuses them.
const LONGEST_DATAGRAM_BYTES: usize = 1472;
/// A host that is killed cannot say that it leaves.
const HOST_PATIENCE: Duration = Duration::from_secs(10);

impl<B: FnMut() -> bool, R: FnMut(Milestone)> Session<B, R> {
    /// Until the host that was offered the session leaves.
    pub(super) fn serve_datagrams(&mut self, socket: &UdpSocket, endpoint: Endpoint) -> Result<(), Error> {
        let (neighbour, mut buffer) = (Neighbour::of(endpoint), [0; LONGEST_DATAGRAM_BYTES]);
        socket.peek_from(&mut buffer)?;
        socket.set_nonblocking(true)?;
        let (mut senders, mut host_port, mut heard) = (HashMap::new(), None, Instant::now());
        while heard.elapsed() < HOST_PATIENCE {
            if host_port.is_some() {
                self.follow_stimulus();
            }
            let LinkHost::Ethernet(host) = &mut self.setup.host else { unreachable!("the link is Ethernet") };
            let phy = &mut host.phy;
            // One at a time, since the simulated core takes far longer over each than a real one.
            if !phy.is_sending()
                && let Some((length, sender)) = unless_idle(socket.recv_from(&mut buffer))?
            {
                if host_port == Some(sender.port()) && buffer.starts_with(&[VERSION, RequestKind::Leave as u8]) {
                    break;
                }
                senders.insert(sender.port(), sender);
                phy.send(&EthernetPhy::sealed(&neighbour.frame(sender.port(), &buffer[..length])), None);
                heard = Instant::now();
            }
            self.setup.bench.run(phy, STEP);
            for frame in phy.frames.drain(..) {
                let Some((port, datagram)) = Neighbour::datagram(&frame) else { continue };
                if let Some(Answer::Offer { .. }) = Answer::parse(datagram) {
                    host_port = Some(port);
                }
                senders.get(&port).map(|sender| unless_idle(socket.send_to(datagram, sender))).transpose()?;
            }
        }
        Ok(())
    }
}

/// Windows reports here that an earlier datagram found nobody.
fn unless_idle<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionReset) => Ok(None),
        other => other.map(Some),
    }
}
