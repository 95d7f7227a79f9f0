//! TCP, which capture connects to, and UDP, which it listens for.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use derive_more::Display;
use socket2::{SockRef, TcpKeepalive};

use super::{Arrival, Commands, Connection, Hangup, Nature, READ_PATIENCE, Source, unless_idle};

const CONNECT_PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_DATAGRAM_BYTES: usize = 64 << 10;
/// Bounds the memory that a fast server can fill while the disk is slow.
const TCP_READ_BYTES: usize = 16 << 10;
/// The system grants as much of this as its limits allow.
const UDP_BUFFER_BYTES: usize = 32 << 20;

pub(super) fn connect(address: &str) -> io::Result<TcpStream> {
    let mut last = Err(ErrorKind::NotFound.into());
    for address in address.to_socket_addrs()? {
        last = last.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_PATIENCE));
    }
    let stream = last?;
    stream.set_nodelay(true)?;
    // Otherwise a pulled cable looks like a quiet core for ever.
    let second = Duration::from_secs(1);
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(second).with_interval(second))?;
    Ok(stream)
}

/// A socket with as much room for waiting datagrams as the system grants.
pub(super) fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(READ_PATIENCE))?;
    // Some systems refuse a size above their limit instead of granting the limit.
    let mut sizes = (0..8).map(|halvings| UDP_BUFFER_BYTES >> halvings);
    sizes.find(|bytes| SockRef::from(&socket).set_recv_buffer_size(*bytes).is_ok());
    Ok(socket)
}

/// A TCP server that has a link's bytes.
#[derive(Clone, Debug, Display)]
#[display("{address}")]
pub struct Tcp {
    /// `HOST:PORT`.
    pub address: String,
    /// Without it, the capture ends when the server closes the connection.
    pub reconnect: bool,
}

impl Source for Tcp {
    fn nature(&self) -> Nature {
        Nature { commands: Commands::WhenNeeded, ..Nature::CABLE }
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        let stream = connect(&self.address)?;
        stream.set_read_timeout(Some(READ_PATIENCE))?;
        stream.set_write_timeout(Some(READ_PATIENCE))?;
        Ok(Box::new(Connected { stream, reconnect: self.reconnect, buffer: vec![0; TCP_READ_BYTES] }))
    }
}

struct Connected {
    stream: TcpStream,
    reconnect: bool,
    buffer: Vec<u8>,
}

impl Connection for Connected {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Arrival>> {
        // Whatever made a write fail shows in a read, after the bytes that have already arrived.
        let _ = self.stream.write_all(commands);
        match unless_idle(self.stream.read(&mut self.buffer))? {
            None => Ok(None),
            Some(0) if self.reconnect => Err(io::Error::other("the connection was closed")),
            Some(0) => Ok(Some(Arrival::Ended)),
            Some(count) => Ok(Some(Arrival::Bytes { bytes: self.buffer[..count].to_vec(), room: 0 })),
        }
    }
}

/// Datagrams of whole packets, which anyone may send to this address.
#[derive(Clone, Copy, Debug, Display)]
#[display("UDP port {_0}")]
pub struct Udp(pub SocketAddr);

impl Source for Udp {
    fn nature(&self) -> Nature {
        Nature { datagrams: true, commands: Commands::Never, ..Nature::CABLE }
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        let socket = bind(self.0)?;
        let buffer = vec![0; LONGEST_DATAGRAM_BYTES];
        Ok(Box::new(Listening { unannounced: Some(socket.local_addr()?), socket, buffer }))
    }
}

struct Listening {
    socket: UdpSocket,
    unannounced: Option<SocketAddr>,
    buffer: Vec<u8>,
}

impl Connection for Listening {
    fn exchange(&mut self, _: &[u8]) -> io::Result<Option<Arrival>> {
        if let Some(address) = self.unannounced.take() {
            return Ok(Some(Arrival::Listening(address)));
        }
        let count = unless_idle(self.socket.recv(&mut self.buffer))?;
        Ok(count.map(|count| Arrival::Bytes { bytes: self.buffer[..count].to_vec(), room: 0 }))
    }
}
