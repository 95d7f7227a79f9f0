//! `capture --console`: the design's own UART, as a terminal.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use tracefab_capture::link::Console;

/// How long a terminal program has to take the last bytes.
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

/// The open terminal. Dropping it waits a moment for the last output, and removes its link.
pub struct Terminal {
    /// What to give a terminal program; `None` for standard input and output.
    pub path: Option<PathBuf>,
    written: Receiver<()>,
}

impl Terminal {
    /// A pseudo-terminal behind a new link at `path`, or standard input and output for `-`.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Console)> {
        if path.as_os_str() == "-" {
            return Ok(Self::serve(None, io::stdin(), io::stdout(), || {}));
        }
        Self::pseudo(path)
    }

    #[cfg(unix)]
    fn pseudo(path: &Path) -> anyhow::Result<(Self, Console)> {
        use anyhow::Context;
        use serialport::{SerialPort, TTYPort};
        let (ours, theirs) = TTYPort::pair().context("cannot make a pseudo-terminal")?;
        let name = theirs.name().context("the pseudo-terminal has no name")?;
        // A killed capture leaves its link behind, to a terminal that is gone or has just been made again.
        if path.read_link().is_ok_and(|old| old == Path::new(&name) || old.starts_with("/dev") && !old.exists()) {
            std::fs::remove_file(path)?;
        }
        std::os::unix::fs::symlink(&name, path).with_context(|| format!("cannot make the link {}", path.display()))?;
        // Their end stays open, so output waits for a program to come; closing ours would drop what it has not read.
        let wait_until_read = move || {
            while {
                thread::sleep(Duration::from_millis(10));
                theirs.bytes_to_read().is_ok_and(|count| count > 0)
            } {}
        };
        Ok(Self::serve(Some(path.into()), ours.try_clone_native()?, ours, wait_until_read))
    }

    #[cfg(not(unix))]
    fn pseudo(_: &Path) -> anyhow::Result<(Self, Console)> {
        anyhow::bail!("this system has no pseudo-terminals; `--console -` uses standard input and output")
    }

    fn serve(
        path: Option<PathBuf>,
        mut keys: impl Read + Send + 'static,
        mut screen: impl Write + Send + 'static,
        at_end: impl FnOnce() + Send + 'static,
    ) -> (Self, Console) {
        let ((typed, input), (output, printed)) = (mpsc::sync_channel(1), mpsc::channel::<Vec<u8>>());
        let (is_written, written) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 256];
            while let Ok(count @ 1..) = patiently(|| keys.read(&mut buffer))
                && typed.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        thread::spawn(move || {
            for bytes in printed {
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    rest = &rest[patiently(|| screen.write(rest)).ok()?..];
                }
                patiently(|| screen.flush()).ok()?;
            }
            at_end();
            is_written.send(()).ok()
        });
        (Self { path, written }, Console { output, input })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.written.recv_timeout(CLOSING_PATIENCE);
        let _ = self.path.as_ref().map(std::fs::remove_file);
    }
}

/// A serial port's reads and writes time out while nobody is there.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
            outcome => return outcome,
        }
    }
}
