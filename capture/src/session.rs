//! The course of a capture: attach to the core, set it up, watch it, and leave it as it was found.

use std::time::Duration;

use tracefab_schema::control::{Pulse, Setting, Settings, Status, describe_frames};

use crate::control::{Remote, Request};
use crate::description::{Description, Windows};
use crate::error::{Diagnosis, Error, Notice, Result};
use crate::feed::{Break, Feed, Flow};
use crate::ledger::{Gate, Ledger};

const POLL_PERIOD: Duration = Duration::from_millis(200);

/// A core that has answered.
struct Core {
    remote: Remote,
    /// Its own metadata.
    text: String,
    wanted: Settings,
    /// Whether it has `wanted`, or has been left as it was on purpose.
    is_set_up: bool,
    /// Whether an earlier capture armed it, with settings unknown to this one.
    is_inherited: bool,
    /// The recording's count of resets when it was set up.
    resets: u64,
}

pub(crate) struct Session {
    feed: Feed,
    request: Request,
    /// Whether commands are sent at all.
    talks: bool,
    core: Option<Core>,
}

impl Session {
    pub fn new(feed: Feed, request: Request, talks: bool) -> Self {
        Self { feed, request, talks, core: None }
    }

    pub fn run(mut self) -> Result<()> {
        let mut failure = loop {
            let step = if self.talks { self.attach().and_then(|()| self.watch()) } else { self.feed.wait(POLL_PERIOD) };
            match step {
                Ok(()) | Err(Break::Reattach) => {}
                Err(Break::End) => break None,
                Err(Break::Fail(error)) => break Some(error),
            }
        };
        if failure.is_some() && self.feed.recording.is_some() {
            ledger(&mut self.feed).gate = Gate::Closed;
        }
        match self.detach() {
            Ok(()) => {}
            Err(Break::Fail(error)) => failure = failure.or(Some(error)),
            Err(_) if self.request.is_empty() => {}
            Err(_) => self.feed.notify(Notice::NotRestored),
        }
        self.feed.finish(failure)
    }

    fn attach(&mut self) -> Flow {
        let reply = self.feed.ask(&describe_frames(), |reply| reply.metadata.is_some())?;
        let (text, status) = (reply.metadata.unwrap_or_default(), reply.status);
        self.feed.expects_heartbeat = true;
        if let Some(core) = &mut self.core {
            let seen_reset = ledger(&mut self.feed).tally.resets != core.resets;
            if core.is_set_up && !seen_reset && core.text == text && status.count != 0 {
                // Only the link was down, and setting up again would cost the recorder its history.
                core.remote.status = status;
                return Ok(());
            }
            // The sequence numbers and times of the packets can hide a reset.
            if !seen_reset && (core.is_set_up || core.text != text) {
                ledger(&mut self.feed).restart()?;
                self.feed.announce_reset();
            }
        }

        let description = Description::new(&text)?;
        let map = description.registers.clone().ok_or(Error::NeedsControl)?;
        let wanted = self.request.settings(&description, &map)?;
        let is_other = self.core.as_ref().is_some_and(|core| core.text != text);
        self.core = None;
        match &mut self.feed.recording {
            None => self.feed.record(description)?,
            Some(recording) if self.feed.follows_core && is_other => {
                recording.redescribe(description)?;
                self.feed.notify(Notice::OtherCore);
            }
            Some(recording) => {
                let (expected, found) = (recording.ledger.description().format.layout, description.format.layout);
                if expected != found {
                    return Err(Error::OtherCore(Diagnosis::OtherMetadata { expected, found }).into());
                }
            }
        }
        let (remote, resets) = (Remote::new(map, status), ledger(&mut self.feed).tally.resets);
        let core = Core { remote, text, wanted, is_set_up: false, is_inherited: false, resets };
        self.core.insert(core).set_up(&mut self.feed, &self.request)
    }

    /// Follows the core's status until its recorder is done.
    fn watch(&mut self) -> Flow {
        let core = self.core.as_mut().expect("the core is attached");
        let mut before = Status::default();
        loop {
            let status = core.remote.poll(&mut self.feed)?;
            if status.count == 0 {
                return Err(Break::Reattach);
            }
            match (phase(before), phase(status)) {
                (before, now) if before == now => {}
                (_, Phase::Armed) => self.feed.notify(Notice::Armed),
                (Phase::Triggered, _) | (_, Phase::Streaming) => {}
                _ => self.feed.notify(Notice::Triggered),
            }
            if status.done && !core.rearms(&self.request) {
                return Err(Break::End);
            }
            before = status;
            self.feed.wait(POLL_PERIOD)?;
        }
    }

    fn detach(&mut self) -> Flow {
        let Some(core) = &mut self.core else { return Ok(()) };
        self.feed.close()?;
        loop {
            match core.wind_up(&mut self.feed, &self.request) {
                // A lost command can look like a reset, and after a real one there is no harm in starting over.
                Err(Break::Reattach) => {}
                outcome => return outcome,
            }
        }
    }
}

impl Core {
    fn set_up(&mut self, feed: &mut Feed, request: &Request) -> Flow {
        let windows = match (request.arms(), self.rearms(request)) {
            (false, _) => Windows::None,
            (true, false) => Windows::One,
            (true, true) => Windows::Many,
        };
        let remote = &mut self.remote;
        let has_defaults = remote.status.count == 0;
        if has_defaults {
            ledger(feed).settings_were(&Request::default().to_string());
        }
        match phase(remote.status) {
            // A window that is being waited for, or being sent, must not be disturbed.
            Phase::Armed | Phase::Triggered if request.is_empty() && has_defaults => {}
            Phase::Armed | Phase::Triggered if request.is_empty() => {
                self.is_inherited = true;
                ledger(feed).expect(Windows::Many);
            }
            // Writing is for the rare core whose count is 0 by chance.
            Phase::Streaming if request.is_empty() && has_defaults => {
                remote.write(feed, &self.wanted, true)?;
                remote.pulse(feed, Pulse::Report)?;
                ledger(feed).expect(windows);
            }
            _ => {
                remote.run(feed, &self.wanted, false)?;
                if phase(remote.status) != Phase::Streaming {
                    remote.pulse(feed, Pulse::Disarm)?;
                }
                remote.drain(feed)?;
                remote.write(feed, &self.wanted, false)?;
                let ledger = ledger(feed);
                ledger.settings_become(&request.to_string());
                ledger.gate = if request.arms() { Gate::UntilEvents } else { Gate::Open };
                ledger.expect(windows);
                if request.arms() {
                    remote.pulse(feed, Pulse::Arm)?;
                }
                remote.run(feed, &self.wanted, true)?;
                remote.pulse(feed, Pulse::Report)?;
            }
        }
        remote.make_count(feed, false)?;
        self.is_set_up = true;
        feed.notify(Notice::Attached((!self.is_inherited).then(|| request.to_string())));
        Ok(())
    }

    fn rearms(&self, request: &Request) -> bool {
        request.rearm || self.wanted.map().get(&Setting::Rearm).is_some_and(|register| register.reset == 1)
    }

    /// Collects what the core still holds, and gives it back the settings that it has after reset.
    fn wind_up(&mut self, feed: &mut Feed, request: &Request) -> Flow {
        let remote = &mut self.remote;
        match phase(remote.poll(feed)?) {
            Phase::Armed if request.is_empty() && self.is_inherited => return Ok(()),
            Phase::Armed | Phase::Done if request.is_empty() && !self.is_inherited && self.is_set_up => {
                return remote.make_count(feed, true);
            }
            Phase::Armed if request.trigger_at_end && self.is_set_up => {
                remote.pulse(feed, Pulse::Force)?;
                feed.notify(Notice::Triggered);
            }
            _ => {}
        }
        remote.run(feed, &self.wanted, false)?;
        match phase(remote.status) {
            // History that no trigger asked for is not part of the trace.
            Phase::Armed => ledger(feed).gate = Gate::Closed,
            // However slow the link, since the trigger comes at the window's far end.
            Phase::Triggered => feed.deadline = None,
            Phase::Streaming | Phase::Done => {}
        }
        if phase(remote.status) != Phase::Streaming {
            remote.pulse(feed, Pulse::Disarm)?;
        }
        remote.drain(feed)?;
        ledger(feed).gate = Gate::Closed;
        remote.write(feed, &remote.defaults.clone(), true)?;
        remote.make_count(feed, true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Streaming,
    Armed,
    Triggered,
    Done,
}

fn phase(status: Status) -> Phase {
    match status {
        Status { done: true, .. } => Phase::Done,
        Status { triggered: true, .. } => Phase::Triggered,
        Status { armed: true, .. } => Phase::Armed,
        _ => Phase::Streaming,
    }
}

fn ledger(feed: &mut Feed) -> &mut Ledger {
    &mut feed.recording.as_mut().expect("a core that has answered is being recorded").ledger
}
