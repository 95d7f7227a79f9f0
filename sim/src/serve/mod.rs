//! Puts a simulated core where `capture` would find a real one. Only this machine can connect.

mod bitbang;
mod datagrams;
#[cfg(unix)]
mod terminal;

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;

use tracefab_schema::Layout;
use tracefab_schema::link::{Endpoint, Link};

use crate::host::{Host, LinkHost};
use crate::setup::Setup;
use crate::{Error, Options};

/// Cycles between looks at the connection.
const STEP: u64 = 4096;

/// Where a host finds the core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A UART, as a pseudo-terminal.
    Serial(PathBuf),
    /// The core's own TAP, for OpenOCD's `remote_bitbang` driver.
    Bitbang(SocketAddr),
    /// A stream's bytes.
    Tcp(SocketAddr),
    /// An Ethernet core's UDP port.
    Ethernet(SocketAddr),
}

/// What a [`Server`] reports as it runs, each with the number of the main clock's next edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Milestone {
    /// The first event may now fire.
    StimulusBegan(u64),
    /// The last one has fired.
    StimulusEnded(u64),
}

/// A core that waits in reset for one host.
pub struct Server {
    setup: Setup,
    address: Address,
    door: Door,
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

enum Door {
    Socket(TcpListener),
    Datagrams(UdpSocket, Endpoint),
    #[cfg(unix)]
    Terminal(std::fs::File),
}

impl Server {
    /// A `port` of 0 is any free one. A UART needs none.
    pub fn new(layout: &Layout, options: Options, port: u16) -> Result<Self, Error> {
        let listen = |address: fn(SocketAddr) -> Address| {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            Ok::<_, io::Error>((address(listener.local_addr()?), Door::Socket(listener)))
        };
        let (address, door) = match layout.schema.link {
            Link::Stream { .. } => listen(Address::Tcp)?,
            Link::Jtag { .. } => listen(Address::Bitbang)?,
            #[cfg(unix)]
            Link::Uart { .. } => {
                terminal::create().map(|(path, master)| (Address::Serial(path), Door::Terminal(master)))?
            }
            #[cfg(not(unix))]
            Link::Uart { .. } => listen(Address::Tcp)?,
            Link::Ethernet(endpoint) => {
                let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))?;
                (Address::Ethernet(socket.local_addr()?), Door::Datagrams(socket, endpoint))
            }
            Link::Cpu => return Err(Error::NothingToServe),
        };
        Ok(Self { setup: Setup::new(layout, options)?, address, door })
    }

    /// Where a host can reach it.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Waits for a host, and runs the core until it leaves. The stimulus begins once `may_begin` says so.
    pub fn run(self, may_begin: impl FnMut() -> bool, report: impl FnMut(Milestone)) -> Result<(), Error> {
        let mut session = Session { setup: self.setup, may_begin, report, stage: Stage::Waiting };
        let (input, output) = match self.door {
            Door::Datagrams(socket, endpoint) => return session.serve_datagrams(&socket, endpoint),
            Door::Socket(listener) => accept(&listener).map(|(from, to)| (read_on_thread(from), Box::new(to) as _))?,
            #[cfg(unix)]
            Door::Terminal(master) => {
                terminal::wait_for_host(&master)?;
                (read_on_thread(master.try_clone()?), Box::new(master) as Box<dyn Write>)
            }
        };
        let line = Line { input, output };
        let served = if matches!(self.address, Address::Bitbang(_)) {
            session.serve_pins(line)
        } else {
            session.serve_bytes(line)
        };
        match served {
            Err(Error::Serve(error)) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
                Ok(())
            }
            other => other,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Playing,
    Over,
}

/// A connection that carries bytes.
struct Line {
    /// Disconnected once the host has left.
    input: Receiver<Vec<u8>>,
    output: Box<dyn Write>,
}

struct Session<B, R> {
    setup: Setup,
    may_begin: B,
    report: R,
    stage: Stage,
}

impl<B: FnMut() -> bool, R: FnMut(Milestone)> Session<B, R> {
    /// A slow host holds the clock, so it costs no event.
    fn serve_bytes(&mut self, mut line: Line) -> Result<(), Error> {
        while let Some(input) = self.poll(&line) {
            let Setup { bench, host, .. } = &mut self.setup;
            if let LinkHost::Uart(uart) = host {
                uart.send(&input);
            }
            bench.run(host, STEP);
            line.output.write_all(host.received().drain(..).as_slice())?;
        }
        Ok(())
    }

    /// Returns what the host has sent, or `None` once it has left.
    fn poll(&mut self, line: &Line) -> Option<Vec<u8>> {
        self.follow_stimulus();
        match line.input.try_recv() {
            Ok(bytes) => Some(bytes),
            Err(TryRecvError::Empty) => Some(Vec::new()),
            Err(TryRecvError::Disconnected) => None,
        }
    }

    /// Moves the stimulus on a stage if it is time.
    fn follow_stimulus(&mut self) {
        let time = self.setup.bench.time();
        if self.stage == Stage::Waiting && (self.may_begin)() {
            self.setup.play();
            self.stage = Stage::Playing;
            (self.report)(Milestone::StimulusBegan(time));
        } else if self.stage == Stage::Playing && !self.setup.bench.is_playing() {
            self.stage = Stage::Over;
            (self.report)(Milestone::StimulusEnded(time));
        }
    }
}

/// The two directions of one connection.
fn accept(listener: &TcpListener) -> io::Result<(TcpStream, TcpStream)> {
    let (stream, _) = listener.accept()?;
    stream.set_nodelay(true)?;
    Ok((stream.try_clone()?, stream))
}

/// A pseudo-terminal tells of a host's leaving with an error, so any error ends the input.
fn read_on_thread(mut source: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = source.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    receiver
}
