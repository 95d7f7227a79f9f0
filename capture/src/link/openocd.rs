//! A client of OpenOCD's Tcl server.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::network;

/// Ends each command and each answer.
const TERMINATOR: u8 = 0x1a;
const LONGEST_ANSWER_BYTES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
const ERROR_LINES_KEPT: usize = 4;

/// How to reach OpenOCD.
#[derive(Clone, Debug)]
pub enum OpenOcd {
    /// Through the Tcl port, `HOST:PORT`, of one that is running.
    Running(String),
    /// By starting one with these configuration files. It opens no network port, and ends with the capture.
    Start(Vec<PathBuf>),
}

pub(super) struct Client {
    commands: Box<dyn Write + Send>,
    answers: BufReader<Box<dyn Read + Send>>,
    child: Option<Child>,
    /// Drains the child's log, and returns the errors in it when the child ends.
    log: Option<JoinHandle<String>>,
}

impl Client {
    pub fn open(openocd: &OpenOcd) -> io::Result<Self> {
        match openocd {
            OpenOcd::Running(address) => {
                let stream = network::connect(address)?;
                stream.set_read_timeout(Some(PATIENCE))?;
                let commands = Box::new(stream.try_clone()?);
                Ok(Self { commands, answers: BufReader::new(Box::new(stream)), child: None, log: None })
            }
            OpenOcd::Start(files) => Self::start(files),
        }
    }

    fn start(files: &[PathBuf]) -> io::Result<Self> {
        let mut command = Command::new("openocd");
        command.args(["-c", "gdb_port disabled", "-c", "telnet_port disabled", "-c", "tcl_port pipe"]);
        for file in files {
            command.arg("-f").arg(file);
        }
        crate::shield_from_terminal(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => io::Error::other("the program `openocd` is not installed, or not on PATH"),
            _ => error,
        })?;
        let piped = "all three were piped";
        let (commands, answers) = (child.stdin.take().expect(piped), child.stdout.take().expect(piped));
        let log = child.stderr.take().expect(piped);
        Ok(Self {
            commands: Box::new(commands),
            answers: BufReader::new(Box::new(answers)),
            child: Some(child),
            log: Some(thread::spawn(|| errors_in(log))),
        })
    }

    /// The result of a Tcl `script`.
    pub fn evaluate(&mut self, script: &str) -> io::Result<String> {
        // Without `catch`, an error's message looks like a result.
        let command = format!("concat [catch {{{script}}} tracefab_result] $tracefab_result\x1a");
        let mut answer = Vec::new();
        let exchanged = self
            .commands
            .write_all(command.as_bytes())
            .and_then(|()| (&mut self.answers).take(LONGEST_ANSWER_BYTES).read_until(TERMINATOR, &mut answer));
        if exchanged.is_err() || answer.pop() != Some(TERMINATOR) {
            return Err(self.failure("no answer came from a Tcl port (6666 by default)"));
        }
        let answer = String::from_utf8_lossy(&answer);
        match answer.split_once(' ').unwrap_or((&answer, "")) {
            ("0", result) => Ok(result.trim().to_owned()),
            (_, message) => Err(self.failure(&format!("a command failed: {}", message.trim().escape_debug()))),
        }
    }

    /// Ends the conversation, with what a child has logged as the explanation if there is any.
    fn failure(&mut self, otherwise: &str) -> io::Error {
        self.end_child();
        let logged = self.log.take().and_then(|log| log.join().ok()).filter(|errors| !errors.is_empty());
        io::Error::other(logged.unwrap_or_else(|| otherwise.to_owned()))
    }

    fn end_child(&mut self) {
        if let Some(mut child) = self.child.take() {
            // The end of its input makes OpenOCD release the adapter and exit.
            self.commands = Box::new(io::sink());
            for _ in 0..50 {
                if !matches!(child.try_wait(), Ok(None)) {
                    return;
                }
                thread::sleep(Duration::from_millis(10));
            }
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.end_child();
    }
}

fn errors_in(log: impl Read) -> String {
    let mut errors = VecDeque::new();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        if let Some((_, error)) = String::from_utf8_lossy(&line).split_once("Error: ") {
            errors.push_back(error.trim().replace(char::is_control, " "));
            errors.drain(..errors.len().saturating_sub(ERROR_LINES_KEPT));
        }
    }
    Vec::from(errors).join("; ")
}
