//! Moves bytes from the link into the recording, and keeps watch over limits and silence.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use memchr::memmem;
use tracefab_schema::control::{REPLY_MAGIC, Reply, ReplyError};

use crate::description::Description;
use crate::error::{Diagnosis, Error, Notice, Result};
use crate::link::{Console, Event, Link, Pace};
use crate::options::RecordingOptions;
use crate::packets::has_magic;
use crate::progress::{Progress, Shared};
use crate::recording::Recording;
use crate::runs::{Gate, Runs, Viewer};

/// How often the trace goes to disk.
const TICK: Duration = Duration::from_millis(100);
const ASK_AGAIN: Duration = Duration::from_millis(200);
/// After this long without the expected, the user is told.
const WORRY: Duration = Duration::from_secs(3);
/// A core that has not answered for this long is not going to, unless it is only slow.
const GIVE_UP: Duration = Duration::from_secs(10);
/// The longest that a core which keeps answering may take over the end of a capture.
const LONGEST_CLOSING: Duration = Duration::from_secs(60);
/// What arrives before the metadata is kept, up to this much.
const MOST_EARLY_BYTES: usize = 16 << 20;
/// This many packets with one other layout identifier are no accident.
const FOREIGN_PROOF: u64 = 3;

/// Why the work in hand cannot go on.
pub(crate) enum Break {
    /// The capture is over.
    End,
    /// The core may have changed or lost its settings.
    Reattach,
    Fail(Error),
}

impl<E: Into<Error>> From<E> for Break {
    fn from(error: E) -> Self {
        Break::Fail(error.into())
    }
}

pub(crate) type Flow<T = ()> = Result<T, Break>;

/// What a recording needs besides the metadata.
pub(crate) struct Destination {
    pub folder: PathBuf,
    pub options: RecordingOptions,
    pub viewer: Option<Viewer>,
    pub gate: Gate,
    pub console: Option<Console>,
}

pub(crate) struct Pump {
    pub recording: Option<Recording>,
    /// The metadata comes from the core, so another layout means another core.
    pub follows_core: bool,
    /// The core should be heard several times a second.
    pub expects_heartbeat: bool,
    /// Nothing useful can be done unless the core answers.
    pub needs_answer: bool,
    pub deadline: Option<Instant>,
    /// The capture is winding up, so a request to stop no longer interrupts it.
    closing: bool,
    link: Link,
    is_live: bool,
    destination: Option<Destination>,
    shared: Arc<Shared>,
    notices: SyncSender<Notice>,
    early: Vec<(Vec<u8>, Instant)>,
    /// The latest early bytes, in one piece.
    unsearched: Vec<u8>,
    /// Datagrams that are missing among them.
    lost_early: u64,
    saw_magic: bool,
    reply: Option<Reply>,
    has_answered: bool,
    /// When the core last answered, or was not there to be asked.
    excused: Instant,
    pace: Pace,
    down: Option<String>,
    has_ended: bool,
    progress: Progress,
    started: Instant,
    last_tick: Instant,
    last_bytes: Instant,
    /// The worry that the user has been told of.
    told: Option<Notice>,
    resets: u64,
}

impl Pump {
    pub fn new(link: Link, is_live: bool, to: Destination, shared: Arc<Shared>, notices: SyncSender<Notice>) -> Self {
        let now = Instant::now();
        Self {
            recording: None,
            follows_core: true,
            expects_heartbeat: false,
            needs_answer: false,
            deadline: None,
            closing: false,
            link,
            is_live,
            destination: Some(to),
            shared,
            notices,
            early: Vec::new(),
            unsearched: Vec::new(),
            lost_early: 0,
            saw_magic: false,
            reply: None,
            has_answered: false,
            excused: now,
            pace: Pace::default(),
            down: None,
            has_ended: false,
            progress: Progress::default(),
            started: now,
            last_tick: now,
            last_bytes: now,
            told: None,
            resets: 0,
        }
    }

    /// Starts the trace, with whatever has arrived so far.
    pub fn record(&mut self, description: Description) -> Result<()> {
        let Destination { folder, options, viewer, gate, console } =
            self.destination.take().expect("one trace for a pump");
        self.expects_heartbeat |= self.is_live && description.baud().is_some() && !description.has_recorder();
        let rates = description.baud().zip(description.console_baud());
        let console = console.map(|console| rates.map(|rates| (console, rates)).ok_or(Error::NoConsole)).transpose()?;
        let recording = self.recording.insert(Recording::create(&folder, description, options)?);
        if let Some((Console { output, input }, (baud, console_baud))) = console {
            recording.console = Some(output);
            self.link.type_into_console(input, baud, console_baud);
        }
        (recording.runs.viewer, recording.runs.gate) = (viewer, gate);
        self.unsearched = Vec::new();
        recording.runs.count_lost_datagrams(self.lost_early);
        std::mem::take(&mut self.early).iter().try_for_each(|(bytes, arrived)| recording.push_at(bytes, *arrived))?;
        recording.take_reply();
        Ok(())
    }

    /// Those of a core that is being recorded.
    pub fn runs(&mut self) -> &mut Runs {
        &mut self.recording.as_mut().expect("a core that has answered is being recorded").runs
    }

    pub fn notify(&self, notice: Notice) {
        // A terminal that has fallen this far behind must not hold up the capture.
        let _ = self.notices.try_send(notice);
    }

    pub fn send(&self, frames: Vec<u8>) {
        self.link.send(frames);
    }

    /// Begins the last words with the core, unless the link is gone.
    pub fn close(&mut self) -> Flow {
        (self.closing, self.deadline) = (true, Some(Instant::now() + LONGEST_CLOSING));
        if self.down.is_some() || self.has_ended { Err(Break::End) } else { Ok(()) }
    }

    /// Tells the user if the recording has counted a reset since the last call, and returns whether it has.
    pub fn announce_reset(&mut self) -> bool {
        let resets = self.recording.as_ref().map_or(0, |recording| recording.runs.resets());
        let is_new = std::mem::replace(&mut self.resets, resets) != resets;
        if is_new {
            self.notify(Notice::Reset);
        }
        is_new
    }

    /// Packets so far that held events or reported a loss.
    pub fn eventful_packets(&self) -> u64 {
        self.recording.as_ref().map_or(0, |recording| recording.runs.eventful)
    }

    /// Sends `request` until a reply comes that is `wanted`.
    pub fn ask(&mut self, request: &[u8], wanted: impl Fn(&Reply) -> bool) -> Flow<Reply> {
        self.reply = None;
        loop {
            self.send(request.to_vec());
            let again = Instant::now() + ASK_AGAIN;
            while Instant::now() < again {
                self.step(again)?;
                if let Some(reply) = self.reply.take().filter(&wanted) {
                    return Ok(reply);
                }
            }
        }
    }

    pub fn wait(&mut self, time: Duration) -> Flow {
        let until = Instant::now() + time;
        while Instant::now() < until {
            self.step(until)?;
        }
        Ok(())
    }

    /// Ends the trace with what the link has already read.
    pub fn finish(mut self, mut failure: Option<Error>) -> Result<()> {
        self.link.hang_up();
        // A pipe may block its reader for ever, while a link's thread needs a moment to close its port.
        let patience = if self.is_live { Duration::from_secs(2) } else { TICK };
        while let Ok(event) = self.link.events.recv_timeout(patience) {
            if failure.is_none()
                && let Err(Break::Fail(error)) = self.handle(event)
            {
                failure = Some(error);
            }
        }
        let diagnosis = self.diagnose();
        let Some(mut recording) = self.recording.take() else {
            return Err(failure.unwrap_or(Error::Nothing(diagnosis)));
        };
        // After a failure the trace stays unfinished.
        let is_failure = failure.as_ref().is_some_and(|error| !matches!(error, Error::NeverTriggered));
        let closed = if is_failure { recording.cut(self.has_ended).err() } else { recording.end(self.has_ended).err() };
        self.progress.tally = recording.tally();
        self.shared.publish(self.progress);
        let is_void = (recording.runs.heard == 0 || self.needs_answer) && !self.has_answered;
        match failure.or(closed).or(is_void.then_some(Error::Nothing(diagnosis))) {
            None => Ok(()),
            Some(error) => {
                recording.runs.withdraw();
                Err(error)
            }
        }
    }

    /// Handles one event of the link, if one comes before `until`.
    fn step(&mut self, until: Instant) -> Flow {
        match self.link.events.recv_timeout(until.min(self.last_tick + TICK).saturating_duration_since(Instant::now()))
        {
            Ok(event) => self.handle(event)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Break::End),
        }
        let now = Instant::now();
        if now >= self.last_tick + TICK {
            self.tick(now)?;
        }
        let is_full = self.recording.as_ref().is_some_and(|recording| recording.runs.is_full());
        let is_over = if self.closing {
            self.down.is_some() || self.is_deaf(now)
        } else {
            is_full || self.shared.stop.load(Ordering::Relaxed)
        };
        if is_over || self.deadline.is_some_and(|deadline| now >= deadline) {
            return Err(Break::End);
        }
        if self.announce_reset() { Err(Break::Reattach) } else { Ok(()) }
    }

    fn handle(&mut self, event: Event) -> Flow {
        match event {
            Event::Bytes { bytes, arrived, room } => {
                self.progress.received_bytes += bytes.len() as u64;
                self.progress.link_room_bytes += room;
                if !bytes.is_empty() {
                    self.last_bytes = arrived;
                    self.pace.observe(&bytes);
                    self.take_in(bytes, arrived)?;
                }
            }
            Event::LostDatagrams(count) => match &mut self.recording {
                Some(recording) => recording.lose_datagrams(count)?,
                None => self.lost_early += count,
            },
            Event::Listening(address) => self.notify(Notice::Listening(address)),
            Event::FoundBaud(baud) => self.notify(Notice::FoundBaud(baud)),
            Event::Down(error) => {
                self.notify(Notice::Disconnected(error.to_string()));
                self.down = Some(error.to_string());
                self.recording.as_mut().map(|recording| recording.cut(true)).transpose()?;
            }
            Event::Up => {
                self.notify(Notice::Reconnected);
                (self.down, self.last_bytes) = (None, Instant::now());
                return Err(Break::Reattach);
            }
            Event::Ended => {
                self.has_ended = true;
                return Err(Break::End);
            }
            Event::Failed(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn take_in(&mut self, bytes: Vec<u8>, arrived: Instant) -> Result<()> {
        let reply = match &mut self.recording {
            Some(recording) => {
                recording.push_at(&bytes, arrived)?;
                recording.take_reply()
            }
            None => self.keep_early(bytes, arrived),
        };
        self.hear(reply);
        Ok(())
    }

    fn hear(&mut self, reply: Option<Reply>) {
        if reply.is_some() {
            (self.reply, self.has_answered) = (reply, true);
            (self.excused, self.pace) = (Instant::now(), Pace::default());
        }
    }

    fn is_deaf(&self, now: Instant) -> bool {
        now > self.excused + GIVE_UP && !self.is_slow(now, GIVE_UP)
    }

    /// Whether bytes have come within `patience`, though too few to show that the core does not hear.
    fn is_slow(&self, now: Instant, patience: Duration) -> bool {
        self.pace.may_still_answer() && now < self.last_bytes + patience
    }

    /// Keeps bytes until there is metadata to find their packets with, and looks for a reply that brings it.
    fn keep_early(&mut self, bytes: Vec<u8>, arrived: Instant) -> Option<Reply> {
        const LONGEST_REPLY_BYTES: usize = (1 << 20) + 256;
        if self.progress.received_bytes > MOST_EARLY_BYTES as u64 {
            self.early.clear();
        }
        self.unsearched.extend(&bytes);
        self.early.push((bytes, arrived));
        self.saw_magic |= has_magic(&self.unsearched);
        let mut waiting = self.unsearched.len().saturating_sub(REPLY_MAGIC.len());
        for at in memmem::find_iter(&self.unsearched, &REPLY_MAGIC) {
            match Reply::parse(&self.unsearched[at..]) {
                Ok((reply, _)) if reply.metadata.is_some() => return Some(reply),
                Err(ReplyError::Incomplete { .. }) => waiting = waiting.min(at),
                _ => {}
            }
        }
        self.unsearched.drain(..waiting.max(self.unsearched.len().saturating_sub(LONGEST_REPLY_BYTES)));
        None
    }

    fn tick(&mut self, now: Instant) -> Flow {
        self.last_tick = now;
        let mut heard = 0;
        if let Some(recording) = &mut self.recording {
            recording.flush(now)?;
            self.progress.tally = recording.tally();
            heard = recording.runs.heard;
            let reply = recording.take_reply();
            self.hear(reply);
        }
        self.shared.publish(self.progress);
        if !self.is_live || self.closing || self.down.is_some() {
            return Ok(());
        }

        let diagnosis = self.diagnose();
        let is_foreign = self.foreign().is_some_and(|(_, packets)| packets >= FOREIGN_PROOF);
        let waits_since = if matches!(diagnosis, Diagnosis::NoAnswer | Diagnosis::Slow) {
            self.excused
        } else {
            // The design may be loaded long after the capture began.
            self.excused = now;
            self.started
        };
        let is_unanswered = self.needs_answer && !self.has_answered;
        if is_foreign && heard == 0 && !self.follows_core || is_unanswered && self.is_deaf(now) {
            return Err(Error::Nothing(diagnosis).into());
        }
        let is_stuck = (heard == 0 || self.needs_answer) && !self.has_answered && now > waits_since + WORRY;
        let worry = if is_stuck || is_foreign && !self.follows_core {
            Some(Notice::Waiting(diagnosis))
        } else {
            (self.expects_heartbeat && now > self.last_bytes + WORRY).then_some(Notice::Silent)
        };
        let kind = |notice: &Option<Notice>| match notice {
            Some(Notice::Waiting(diagnosis)) => Some(Some(std::mem::discriminant(diagnosis))),
            other => other.as_ref().map(|_| None),
        };
        if kind(&worry) != kind(&self.told) {
            worry.iter().for_each(|notice| self.notify(notice.clone()));
            self.told = worry;
        }
        Ok(())
    }

    /// See [`crate::packets::Scanner::foreign`].
    fn foreign(&self) -> Option<(u32, u64)> {
        self.recording.as_ref()?.foreign()
    }

    fn diagnose(&self) -> Diagnosis {
        let runs = self.recording.as_ref().map(|recording| &recording.runs);
        let has_packets = runs.map_or(self.saw_magic, |runs| runs.heard > 0);
        match (self.foreign().zip(runs), self.progress.received_bytes) {
            (Some(((found, _), runs)), _) => {
                Diagnosis::OtherMetadata { expected: runs.description().format.layout, found }
            }
            _ if (has_packets || self.pace.is_answering()) && self.is_slow(Instant::now(), WORRY) => Diagnosis::Slow,
            _ if has_packets => Diagnosis::NoAnswer,
            (None, 0) => self.down.clone().map_or(Diagnosis::NoBytes, Diagnosis::LinkDown),
            (None, bytes) => Diagnosis::NoPackets { bytes },
        }
    }
}
