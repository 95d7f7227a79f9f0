//! What a capture needs from a source of bytes.

use std::fmt::{Debug, Display};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Where a capture's bytes come from. It displays as its name in messages.
///
/// ```
/// use std::{fmt, io};
/// use tracefab_capture::link::{Arrival, Commands, Connection, Hangup, Nature, Source};
///
/// /// Bytes that were read from a board's memory.
/// #[derive(Clone, Debug)]
/// struct Dump(Vec<u8>);
///
/// impl fmt::Display for Dump {
///     fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
///         write!(f, "the dump")
///     }
/// }
///
/// impl Source for Dump {
///     fn nature(&self) -> Nature {
///         Nature { is_live: false, can_wait: true, datagrams: false, commands: Commands::Never }
///     }
///
///     fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
///         Ok(Box::new(self.clone()))
///     }
/// }
///
/// impl Connection for Dump {
///     fn exchange(&mut self, _: &[u8]) -> io::Result<Option<Arrival>> {
///         let bytes = std::mem::take(&mut self.0);
///         Ok(Some(if bytes.is_empty() { Arrival::Ended } else { Arrival::Bytes { bytes, room: 0 } }))
///     }
/// }
/// ```
pub trait Source: Debug + Display + Send {
    /// How a capture must treat this source.
    fn nature(&self) -> Nature;

    /// Opens the source. A live one is opened again after any error but [`io::ErrorKind::ResourceBusy`], which says that
    /// another capture has the core. Whatever may wait for long must give up once `hangup` is set.
    fn connect(&self, hangup: &Hangup) -> io::Result<Box<dyn Connection>>;

    /// Offers the rate of the core's UART, once it is known, to a source that was given none.
    fn suggest_baud(&mut self, _baud: u32) {}
}

/// An open [`Source`]. It is used on a thread of its own.
pub trait Connection: Send {
    /// Sends the frames in `commands`, as far as the other side takes them, and waits a moment for something to arrive.
    /// Commands that get lost are sent again.
    fn exchange(&mut self, commands: &[u8]) -> io::Result<Option<Arrival>>;
}

/// How a capture must treat a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nature {
    /// Bytes arrive as the core sends them.
    pub is_live: bool,
    /// Nothing is lost or held up if the capture reads slowly.
    pub can_wait: bool,
    /// Whole packets may be repeated, reordered, or lost without a trace.
    pub datagrams: bool,
    /// When commands go to the core.
    pub commands: Commands,
}

impl Nature {
    /// A two-way line to a running core.
    pub const CABLE: Self = Self { is_live: true, can_wait: false, datagrams: false, commands: Commands::Always };
}

/// When a capture sends commands to a core that takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commands {
    /// The source only receives.
    Never,
    /// Only for settings or metadata: a server that just sends may lose its last bytes if it closes with ours unread.
    WhenNeeded,
    /// Also to watch the core's status.
    Always,
}

/// What a [`Connection`] brings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// Packets and replies, cut anywhere.
    Bytes {
        /// May be empty.
        bytes: Vec<u8>,
        /// How many bytes the link could have carried since the last ones, or 0 if that is unknown.
        room: u64,
    },
    /// Datagrams are missing between the bytes before and those after.
    Lost {
        /// How many.
        datagrams: u64,
    },
    /// The source listens on this address.
    Listening(SocketAddr),
    /// The core sends at this rate, which was found by trying.
    FoundBaud(u32),
    /// There will be no more.
    Ended,
}

/// Set once the capture no longer wants its source.
#[derive(Clone, Debug, Default)]
pub struct Hangup(Arc<AtomicBool>);

impl Hangup {
    /// Whether to stop waiting.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
