//! `tracefab capture` as users run it. Pseudo-terminals and signals make these tests Unix-only.
#![cfg(unix)]

mod conditions;
mod console;
mod cores;
mod ethernet;
mod failures;
mod kernel;
mod litex;
mod openocd;
mod provenance;
mod rare_bug;
mod sources;

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tracefab_schema::Layout;
use tracefab_tests::packets::{Captured, Packet, SMALL_PACKETS, run_of};

/// Long enough for Verilator to build a model on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

fn tracefab(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
    command.args(arguments);
    command
}

/// A child whose standard error is followed, and which is killed if a test fails.
struct Running {
    child: Child,
    lines: Receiver<String>,
    said: String,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        thread::spawn(move || stderr.lines().map_while(Result::ok).for_each(|line| drop(sender.send(line))));
        Self { child, lines, said: String::new() }
    }

    /// What follows `words` in the next line of standard error that has them.
    #[track_caller]
    fn wait_for(&mut self, words: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            self.said += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once(words) {
                return rest.trim().to_owned();
            }
        }
        panic!("waited for {words:?} after:\n{}", self.said)
    }

    /// The first line of standard output.
    fn address(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "{}", self.lines.iter().collect::<Vec<_>>().join("\n"));
        line.trim().to_owned()
    }

    fn printed(&mut self) -> String {
        let mut text = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut text).unwrap();
        text
    }

    fn interrupt(self) -> Self {
        tracefab_tests::run(Command::new("sh").args(["-c", "kill -INT $0", &self.child.id().to_string()]));
        self
    }

    /// Asserts the exit status, which is `None` after a kill, and returns all of standard error.
    #[track_caller]
    fn ends_with(mut self, status: impl Into<Option<i32>>) -> String {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            self.said += &format!("{line}\n");
        }
        assert!(Instant::now() < deadline, "it never ended:\n{}", self.said);
        assert_eq!(self.child.wait().unwrap().code(), status.into(), "{}", self.said);
        std::mem::take(&mut self.said)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A folder with a schema and its metadata, in which commands run.
struct Desk {
    folder: TempDir,
    layout: Layout,
}

impl Desk {
    fn new(schema: &str) -> Self {
        let desk = Self { folder: tempfile::tempdir().unwrap(), layout: tracefab_tests::layout(schema) };
        desk.write("schema.toml", schema);
        desk.write("metadata", tracefab_metadata_gen::tsdl(&desk.layout));
        desk
    }

    /// With a run of `events` from a core that has no control.
    fn with_run(events: usize) -> (Self, Vec<Packet>) {
        let desk = Self::new(SMALL_PACKETS);
        let run = run_of(&desk.layout, 1, events, 40);
        (desk, run)
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn start(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Running {
        Running::start(Command::new(program).args(arguments).current_dir(&self.folder))
    }

    /// Starts `tracefab` with `line`, split at its spaces.
    fn tracefab(&self, line: &str) -> Running {
        Running::start(tracefab(&line.split_whitespace().collect::<Vec<_>>()).current_dir(&self.folder))
    }

    /// Starts a capture into `run` with the desk's metadata.
    fn capture(&self, options: &str) -> Running {
        self.tracefab(&format!("capture --metadata metadata -o run {options}"))
    }

    fn read(&self) -> Captured {
        Captured::read_with_all(&self.path("run"))
    }

    /// Waits until a file has `bytes`.
    #[track_caller]
    fn wait_for_size(&self, name: &str, bytes: usize) {
        let deadline = Instant::now() + PATIENCE;
        while !self.path(name).metadata().is_ok_and(|file| file.len() >= bytes as u64) {
            assert!(Instant::now() < deadline, "{name} never had {bytes} bytes");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

#[track_caller]
fn assert_says(said: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(said.contains(words), "{words:?} is not in:\n{said}"));
}

/// A pseudo-terminal that stands for an adapter, behind a link named `port` as udev would make it.
struct Adapter {
    far_end: serialport::TTYPort,
    _near_end: serialport::TTYPort,
}

impl Adapter {
    fn plug_in(desk: &Desk) -> Self {
        use serialport::SerialPort;
        let (mut far_end, near_end) = serialport::TTYPort::pair().unwrap();
        far_end.set_timeout(PATIENCE).unwrap();
        // The library leaves both open in children, where they would keep the terminal alive.
        for end in [&far_end, &near_end] {
            // SAFETY: the descriptor is open, and this changes only its flags.
            unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(end), libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        std::os::unix::fs::symlink(near_end.name().unwrap(), desk.path("port")).unwrap();
        Self { far_end, _near_end: near_end }
    }

    fn send(&mut self, bytes: &[u8]) {
        std::io::Write::write_all(&mut self.far_end, bytes).unwrap();
    }

    fn unplug(self, desk: &Desk) {
        fs::remove_file(desk.path("port")).unwrap();
    }
}
