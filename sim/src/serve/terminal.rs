//! A pseudo-terminal that stands in for a serial adapter.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Programs configure a port after opening it, which may discard what has arrived by then.
const CONFIGURING_TIME: Duration = Duration::from_millis(200);

/// The path for the host to open, and our end.
pub(super) fn create() -> io::Result<(PathBuf, File)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let path = pty::ptsname(&master, Vec::new())?;
    // Closing this again leaves our end hung up until a host comes.
    let slave = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY, Mode::empty())?;
    let mut settings = termios::tcgetattr(&slave)?;
    settings.make_raw();
    termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
    Ok((OsString::from_vec(path.into_bytes()).into(), master.into()))
}

pub(super) fn wait_for_host(master: &File) -> io::Result<()> {
    loop {
        let mut ends = [PollFd::new(master, PollFlags::IN)];
        poll(&mut ends, Some(&Timespec::default()))?;
        if !ends[0].revents().contains(PollFlags::HUP) {
            thread::sleep(CONFIGURING_TIME);
            return Ok(());
        }
        thread::sleep(POLL_INTERVAL);
    }
}
