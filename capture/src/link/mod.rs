//! The sources of bytes, behind one trait.

mod console;
mod ethernet;
mod file;
mod jtag;
mod litex;
mod network;
mod openocd;
mod pace;
mod reader;
mod sequencer;
mod serial;
mod source;

use std::io::{self, ErrorKind};
use std::time::Duration;

pub use console::Console;
pub use ethernet::Ethernet;
pub use file::{SavedFile, StandardInput};
pub use jtag::Jtag;
pub use litex::Litex;
pub use network::{Tcp, Udp};
pub use openocd::OpenOcd;
pub(crate) use pace::Pace;
pub(crate) use reader::{Event, Link};
pub use serial::{Serial, serial_ports};
pub use source::{Arrival, Commands, Connection, Hangup, Nature, Source};

/// The longest that a read waits, and so a command too.
const READ_PATIENCE: Duration = Duration::from_millis(10);

/// `None` for a read or write that only ran out of time.
fn unless_idle<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The error that ends a capture, where any other makes a live one connect again.
fn taken_by_another_capture() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "another capture is reading this core")
}
