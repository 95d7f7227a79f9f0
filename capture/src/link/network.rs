//! TCP, which capture connects to, and UDP, which it listens for.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use super::{Connection, Event, READ_PATIENCE, unless_idle};

const CONNECT_PATIENCE: Duration = Duration::from_secs(3);
/// Holds the longest datagram.
const READ_BYTES: usize = 64 << 10;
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

pub(super) struct Tcp {
    stream: TcpStream,
    reconnect: bool,
    buffer: Vec<u8>,
}

impl Tcp {
    pub fn connect(address: &str, reconnect: bool) -> io::Result<Self> {
        let stream = connect(address)?;
        stream.set_read_timeout(Some(READ_PATIENCE))?;
        stream.set_write_timeout(Some(READ_PATIENCE))?;
        Ok(Self { stream, reconnect, buffer: vec![0; READ_BYTES] })
    }
}

impl Connection for Tcp {
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Event>> {
        // Whatever made a write fail shows in a read, after the bytes that have already arrived.
        let _ = self.stream.write_all(commands);
        match unless_idle(self.stream.read(&mut self.buffer))? {
            None => Ok(None),
            Some(0) if self.reconnect => Err(io::Error::other("the connection was closed")),
            Some(0) => Ok(Some(Event::Ended)),
            Some(count) => Ok(Some(Event::bytes(self.buffer[..count].to_vec(), 0))),
        }
    }
}

pub(super) struct Udp {
    socket: UdpSocket,
    unannounced: Option<SocketAddr>,
    buffer: Vec<u8>,
}

impl Udp {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_read_timeout(Some(READ_PATIENCE))?;
        // Some systems refuse a size above their limit instead of granting the limit.
        let mut sizes = (0..8).map(|halvings| UDP_BUFFER_BYTES >> halvings);
        sizes.find(|bytes| SockRef::from(&socket).set_recv_buffer_size(*bytes).is_ok());
        Ok(Self { unannounced: Some(socket.local_addr()?), socket, buffer: vec![0; READ_BYTES] })
    }
}

impl Connection for Udp {
    fn exchange(&mut self, _: &[u8]) -> io::Result<Option<Event>> {
        if let Some(address) = self.unannounced.take() {
            return Ok(Some(Event::Listening(address)));
        }
        let count = unless_idle(self.socket.recv(&mut self.buffer))?;
        Ok(count.map(|count| Event::bytes(self.buffer[..count].to_vec(), 0)))
    }
}
