//! A client of OpenOCD's Tcl server.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Hangup, READ_PATIENCE, network};

/// Ends each command and each answer.
const TERMINATOR: u8 = 0x1a;
/// Starts each answer, since a configuration file may have printed something before it.
const MARK: &str = "tracefab-answer ";
const LONGEST_ANSWER_BYTES: u64 = 1 << 20;
const OPENING_PATIENCE: Duration = Duration::from_secs(10);
/// For an answer after the hangup, and for a child to end.
const CLOSING_PATIENCE: Duration = Duration::from_millis(500);
const ERROR_LINES_KEPT: usize = 4;
/// No ports but the pipe. The commands that could move the pipe, in 0.12 and in later versions, then do nothing.
const ONLY_A_PIPE: &str =
    "gdb_port disabled; telnet_port disabled; tcl_port pipe; proc tcl_port args {}; proc {tcl port} args {}";

/// How to reach OpenOCD.
#[derive(Clone, Debug)]
pub enum OpenOcd {
    /// Through the Tcl port, `HOST:PORT`, of one that is running.
    Running(String),
    /// By starting one with these configuration files. It opens no network port unless they ask for one, and ends with
    /// the capture.
    Start(Vec<PathBuf>),
}

pub(super) struct Client {
    /// To and from the thread that may block on the peer. `None` once the conversation has failed.
    talk: Option<(Sender<String>, Receiver<Vec<u8>>)>,
    peer: Peer,
    patience: Duration,
    hangup: Hangup,
}

enum Peer {
    Socket(TcpStream),
    /// With the errors in its log, which come when it ends.
    Child(Child, Receiver<String>),
}

impl Client {
    pub fn open(openocd: &OpenOcd, hangup: &Hangup) -> io::Result<Self> {
        let (talk, peer) = match openocd {
            OpenOcd::Running(address) => {
                let stream = network::connect(address)?;
                (converse(stream.try_clone()?, stream.try_clone()?), Peer::Socket(stream))
            }
            OpenOcd::Start(files) => {
                let mut child = start(files)?;
                let piped = "all three were piped";
                let (log, (report, errors)) = (child.stderr.take().expect(piped), mpsc::channel());
                thread::spawn(move || report.send(errors_in(log)));
                let talk = converse(child.stdin.take().expect(piped), child.stdout.take().expect(piped));
                (talk, Peer::Child(child, errors))
            }
        };
        let mut client = Self { talk: Some(talk), peer, patience: OPENING_PATIENCE, hangup: hangup.clone() };
        // Does nothing, unless a configuration file said `noinit`.
        client.evaluate("init")?;
        Ok(client)
    }

    /// From now on, waits for answers until the hangup: a debugger's `load` can keep OpenOCD busy for minutes.
    pub fn be_patient(&mut self) {
        self.patience = Duration::MAX;
    }

    /// The result of a Tcl `script`.
    pub fn evaluate(&mut self, script: &str) -> io::Result<String> {
        // Without `catch`, an error's message looks like a result.
        let answer = self.ask(format!("concat {MARK}[catch {{{script}}} tracefab_result] $tracefab_result\x1a"));
        let answer = answer.map_err(|cause| self.failure(cause))?;
        let answer = String::from_utf8_lossy(&answer);
        let Some((_, answer)) = answer.rsplit_once(MARK) else {
            return Err(self.failure("what answered is not OpenOCD's Tcl port (6666 by default)"));
        };
        match answer.split_once(' ').unwrap_or((answer, "")) {
            ("0", result) => Ok(result.trim().to_owned()),
            (_, message) => Err(self.failure(&format!("a command failed: {}", message.trim().escape_debug()))),
        }
    }

    fn ask(&self, command: String) -> Result<Vec<u8>, &'static str> {
        let silence = match self.peer {
            Peer::Socket(_) => "no answer came from a Tcl port (6666 by default)",
            Peer::Child(..) => "it did not answer; a configuration file may wait for something, or shut it down",
        };
        let (commands, answers) = self.talk.as_ref().ok_or(silence)?;
        commands.send(command).map_err(|_| silence)?;
        let asked = Instant::now();
        while asked.elapsed() < if self.hangup.is_set() { CLOSING_PATIENCE } else { self.patience } {
            match answers.recv_timeout(READ_PATIENCE) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(silence)
    }

    /// Ends the conversation, with what a child has logged as the explanation if there is any.
    fn failure(&mut self, otherwise: &str) -> io::Error {
        self.end();
        let logged = match &self.peer {
            Peer::Child(_, errors) => errors.recv_timeout(CLOSING_PATIENCE).ok().filter(|errors| !errors.is_empty()),
            Peer::Socket(_) => None,
        };
        io::Error::other(logged.unwrap_or_else(|| otherwise.to_owned()))
    }

    fn end(&mut self) {
        // The end of its input makes a child release the adapter and exit.
        self.talk = None;
        match &mut self.peer {
            Peer::Socket(stream) => drop(stream.shutdown(Shutdown::Both)),
            Peer::Child(child, _) => {
                let asked = Instant::now();
                while matches!(child.try_wait(), Ok(None)) && asked.elapsed() < CLOSING_PATIENCE {
                    thread::sleep(READ_PATIENCE);
                }
                let _ = child.kill().and_then(|()| child.wait());
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.end();
    }
}

fn start(files: &[PathBuf]) -> io::Result<Child> {
    let mut command = Command::new("openocd");
    command.args(["-c", ONLY_A_PIPE]);
    for file in files {
        command.arg("-f").arg(file);
    }
    crate::child::shield_from_terminal(&mut command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::other("the program `openocd` is not installed, or not on PATH"),
        _ => error,
    })
}

/// Starts a thread that gives an answer for each command, and ends at the first failure.
fn converse(
    mut to_peer: impl Write + Send + 'static,
    from_peer: impl Read + Send + 'static,
) -> (Sender<String>, Receiver<Vec<u8>>) {
    let ((ask, commands), (reply, answers)) = (mpsc::channel::<String>(), mpsc::channel());
    thread::spawn(move || {
        let mut from_peer = BufReader::new(from_peer);
        commands.iter().try_for_each(|command| {
            let mut answer = Vec::new();
            to_peer.write_all(command.as_bytes()).ok()?;
            (&mut from_peer).take(LONGEST_ANSWER_BYTES).read_until(TERMINATOR, &mut answer).ok()?;
            answer.pop_if(|last| *last == TERMINATOR)?;
            reply.send(answer).ok()
        })
    });
    (ask, answers)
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
