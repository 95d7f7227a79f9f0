//! Keeps a trace valid when the capturing process is killed in the middle of a write.
//!
//! A kill can cut a write short at any page, and one cut-off packet makes Babeltrace refuse a whole trace. So the
//! writer announces each write to a second process, which waits for the writer to die and then undoes the last write
//! if it is incomplete.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// The writer's handle on a process that runs [`mend_after_exit`].
#[derive(Debug)]
pub struct Mender(Child);

impl Mender {
    /// Starts `command`, which must call [`mend_after_exit`] with its standard input. It keeps standard error, so
    /// whoever reads that to its end also waits for the mending.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        crate::child::shield_from_terminal(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map(Self)
    }

    pub(super) fn announce(&mut self, path: &Path, write: Range<u64>) {
        if let (Some(pipe), Ok(mut line)) = (&mut self.0.stdin, serde_json::to_vec(&(path.as_os_str(), write))) {
            line.push(b'\n');
            // A mender that has died is no reason to stop capturing.
            let _ = pipe.write_all(&line);
        }
    }
}

impl Drop for Mender {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}

/// Reads a [`Mender`]'s announcements until the writer has gone, then undoes its last write if that is incomplete.
pub fn mend_after_exit(announcements: impl BufRead) -> io::Result<()> {
    let lines = announcements.lines().map_while(Result::ok);
    let last = lines.filter_map(|line| serde_json::from_str::<(OsString, Range<u64>)>(&line).ok()).last();
    match last {
        Some((path, write)) if fs::metadata(&path).is_ok_and(|file| write.contains(&file.len())) => {
            OpenOptions::new().write(true).open(path)?.set_len(write.start)
        }
        _ => Ok(()),
    }
}
