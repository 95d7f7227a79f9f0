//! The course of a capture: attach to the core, set it up, watch it, and leave it as it was found.

use std::time::Duration;

use tracefab_decoder::InForce;
use tracefab_schema::control::{Pulse, Setting, Settings, Status, describe_frames};
use tracefab_schema::layout::FORMAT;

use super::remote::Remote;
use super::request::Request;
use crate::description::{Description, Windows};
use crate::error::{Diagnosis, Error, Notice, Result};
use crate::pump::{Break, Flow, Pump};
use crate::runs::Gate;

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
    /// The recording's count of packets then.
    packets: u64,
}

pub(crate) struct Session {
    pump: Pump,
    request: Request,
    /// Whether commands are sent at all.
    talks: bool,
    core: Option<Core>,
    /// The recorder was armed to the end, and sent no window.
    is_untriggered: bool,
}

impl Session {
    pub fn new(pump: Pump, request: Request, talks: bool) -> Self {
        Self { pump, request, talks, core: None, is_untriggered: false }
    }

    pub fn run(mut self) -> Result<()> {
        let mut failure = loop {
            let step = if self.talks { self.attach().and_then(|()| self.watch()) } else { self.pump.wait(POLL_PERIOD) };
            match step {
                Ok(()) | Err(Break::Reattach) => {}
                Err(Break::End) => break None,
                Err(Break::Fail(error)) => break Some(error),
            }
        };
        if failure.is_some() && self.pump.recording.is_some() {
            self.pump.runs().gate = Gate::Closed;
        }
        match self.detach() {
            Ok(()) => {}
            Err(Break::Fail(error)) => failure = failure.or(Some(error)),
            Err(_) if self.request.is_empty() => {}
            Err(_) => self.pump.notify(Notice::NotRestored),
        }
        self.pump.finish(failure.or(self.is_untriggered.then_some(Error::NeverTriggered)))
    }

    fn attach(&mut self) -> Flow {
        let reply = self.pump.ask(&describe_frames(), |reply| reply.metadata.is_some())?;
        let (text, status) = (reply.metadata.unwrap_or_default(), reply.status);
        self.pump.expects_heartbeat = true;
        if let Some(core) = &mut self.core {
            let seen_reset = self.pump.runs().resets() != core.resets;
            if core.is_set_up && !seen_reset && core.text == text && status.count != 0 {
                // Only the link was down, and setting up again would cost the recorder its history.
                core.follow(&mut self.pump, status);
                return core.report(&mut self.pump);
            }
            // The sequence numbers and times of the packets can hide a reset.
            if !seen_reset && (core.is_set_up || core.text != text) {
                self.pump.runs().restart()?;
                self.pump.announce_reset();
            }
        }

        let description = Description::new(&text)?;
        if description.version() != FORMAT.into() {
            return Err(Error::OtherVersion(description.version()).into());
        }
        let map = description.registers.clone().ok_or(Error::NeedsControl)?;
        let wanted = self.request.settings(&description, &map)?;
        let is_other = self.core.as_ref().is_some_and(|core| core.text != text);
        self.core = None;
        match &mut self.pump.recording {
            None => self.pump.record(description)?,
            Some(recording) if self.pump.follows_core && is_other => {
                recording.redescribe(description)?;
                self.pump.notify(Notice::OtherCore);
            }
            Some(recording) => {
                let (expected, found) = (recording.runs.description().format.layout, description.format.layout);
                if expected != found {
                    return Err(Error::OtherCore(Diagnosis::OtherMetadata { expected, found }).into());
                }
            }
        }
        let (remote, resets) = (Remote::new(map, status), self.pump.runs().resets());
        let core = Core { remote, text, wanted, is_set_up: false, is_inherited: false, resets, packets: 0 };
        self.core.insert(core).set_up(&mut self.pump, &self.request)
    }

    /// Follows the core's status until its recorder is done.
    fn watch(&mut self) -> Flow {
        let core = self.core.as_mut().expect("the core is attached");
        let breaks = |pump: &mut Pump| (pump.runs().tally().segments, pump.runs().tally().missing_packets);
        let (mut before, mut reported) = (Status::default(), breaks(&mut self.pump));
        loop {
            let status = core.remote.ask_status(&mut self.pump)?;
            if status.count == 0 {
                return Err(Break::Reattach);
            }
            core.follow(&mut self.pump, status);
            // The segments before a new one may be deleted, and missing packets may have held a change.
            if std::mem::replace(&mut reported, breaks(&mut self.pump)) != reported {
                core.report(&mut self.pump)?;
            }
            match (phase(before), phase(status)) {
                (before, now) if before == now => {}
                (_, Phase::Armed) => self.pump.notify(Notice::Armed),
                (Phase::Triggered, _) | (_, Phase::Streaming) => {}
                _ => self.pump.notify(Notice::Triggered),
            }
            if status.done && !core.rearms(&self.request) {
                return Err(Break::End);
            }
            before = status;
            self.pump.wait(POLL_PERIOD)?;
        }
    }

    fn detach(&mut self) -> Flow {
        let Some(core) = &mut self.core else { return Ok(()) };
        let was_waiting = core.waits_in_vain(&mut self.pump);
        self.is_untriggered = was_waiting;
        self.pump.close()?;
        loop {
            let outcome = core.wind_up(&mut self.pump, &self.request);
            self.is_untriggered = was_waiting && self.pump.runs().tally().packets == core.packets;
            match outcome {
                // A lost command can look like a reset, and after a real one there is no harm in starting over.
                Err(Break::Reattach) => {}
                outcome => return outcome,
            }
        }
    }
}

impl Core {
    fn set_up(&mut self, pump: &mut Pump, request: &Request) -> Flow {
        let windows = match (request.arms(), self.rearms(request)) {
            (false, _) => Windows::None,
            (true, false) => Windows::One,
            (true, true) => Windows::Many,
        };
        self.packets = pump.runs().tally().packets;
        let remote = &mut self.remote;
        let has_defaults = remote.status.count == 0;
        pump.runs().settings_were(has_defaults.then(InForce::default));
        match phase(remote.status) {
            // A window that is being waited for, or being sent, must not be disturbed.
            Phase::Armed | Phase::Triggered if request.is_empty() && has_defaults => {}
            Phase::Armed | Phase::Triggered if request.is_empty() => {
                self.is_inherited = true;
                pump.runs().expect(Windows::Many);
            }
            // Writing is for the rare core whose count is 0 by chance.
            Phase::Streaming if request.is_empty() && has_defaults => {
                pump.runs().gate = Gate::Open;
                remote.write(pump, &self.wanted, true)?;
                remote.pulse(pump, Pulse::Report)?;
                pump.runs().expect(windows);
            }
            _ => {
                // A UART holds nothing back, so all that came under unknown settings is the moment since the port opened.
                if !has_defaults && pump.runs().description().baud().is_some() {
                    pump.runs().start_over()?;
                }
                pump.runs().core_stops();
                remote.run(pump, &self.wanted, false)?;
                empty(remote, pump, &self.wanted)?;
                remote.write(pump, &self.wanted, false)?;
                self.packets = pump.runs().tally().packets;
                pump.runs().settings_become(in_force(&self.wanted, request), windows)?;
                pump.runs().gate = if request.arms() { Gate::UntilEvents } else { Gate::Open };
                if request.arms() {
                    remote.pulse(pump, Pulse::Arm)?;
                }
                remote.run(pump, &self.wanted, true)?;
                if !request.arms() {
                    remote.pulse(pump, Pulse::Report)?;
                    remote.mark_start(pump)?;
                }
            }
        }
        remote.make_count(pump, false)?;
        self.is_set_up = true;
        pump.notify(Notice::Attached((!self.is_inherited).then(|| request.to_string())));
        Ok(())
    }

    /// Takes a status that follows no command of this host.
    fn follow(&mut self, pump: &mut Pump, status: Status) {
        if std::mem::replace(&mut self.remote.status, status).count != status.count {
            pump.runs().settings_were_changed();
            pump.notify(Notice::CommandedByOthers);
        }
    }

    /// Has a streaming core record its states.
    fn report(&mut self, pump: &mut Pump) -> Flow {
        if phase(self.remote.status) == Phase::Streaming {
            self.remote.pulse(pump, Pulse::Report)?;
            self.remote.make_count(pump, false)?;
        }
        Ok(())
    }

    /// Whether it still waits for its first trigger.
    fn waits_in_vain(&self, pump: &mut Pump) -> bool {
        self.is_set_up && phase(self.remote.status) == Phase::Armed && pump.runs().tally().packets == self.packets
    }

    fn rearms(&self, request: &Request) -> bool {
        request.rearm || self.wanted.map().get(&Setting::Rearm).is_some_and(|register| register.reset == 1)
    }

    /// Collects what the core still holds, and gives it back the settings that it has after reset.
    fn wind_up(&mut self, pump: &mut Pump, request: &Request) -> Flow {
        let remote = &mut self.remote;
        match phase(remote.poll(pump)?) {
            Phase::Armed if request.is_empty() && self.is_inherited => return Ok(()),
            Phase::Armed | Phase::Done if request.is_empty() && !self.is_inherited && self.is_set_up => {
                return remote.make_count(pump, true);
            }
            Phase::Armed if request.trigger_at_end && self.is_set_up => {
                remote.pulse(pump, Pulse::Force)?;
                pump.notify(Notice::Triggered);
            }
            _ => {}
        }
        let streams = phase(remote.status) == Phase::Streaming;
        if streams {
            // The packets that this closes show until when the core ran.
            remote.pulse(pump, Pulse::Report)?;
            remote.let_packets_pass(pump)?;
        }
        pump.runs().core_stops();
        remote.run(pump, &self.wanted, false)?;
        if phase(remote.status) == Phase::Triggered {
            // However slow the link, since the trigger comes at the window's far end.
            pump.deadline = None;
        }
        empty(remote, pump, &self.wanted)?;
        if streams {
            pump.runs().core_is_drained(0);
        }
        pump.runs().gate = Gate::Closed;
        remote.write(pump, &remote.defaults.clone(), true)?;
        remote.make_count(pump, true)
    }
}

/// Collects what a stopped core with `settings` still holds, and leaves its recorder disarmed.
fn empty(remote: &mut Remote, pump: &mut Pump, settings: &Settings) -> Flow {
    if phase(remote.status) != Phase::Streaming {
        if phase(remote.status) != Phase::Armed && pump.runs().gate != Gate::Closed {
            remote.await_window(pump, settings)?;
        }
        // Disarming lets out history that no trigger asked for, and reports from a time when nothing was recorded.
        pump.runs().gate = Gate::Closed;
        remote.pulse(pump, Pulse::Disarm)?;
    }
    remote.drain(pump)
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

/// What `settings`, which `request` came to, leave out of the trace.
fn in_force(settings: &Settings, request: &Request) -> InForce {
    let mut in_force = InForce { words: request.to_string(), ..InForce::default() };
    let is_gated = request.conditions.start.is_some() || request.conditions.stop.is_some();
    for register in &settings.map().registers {
        match (&register.setting, settings.is_set(register)) {
            (Setting::Enable(event), false) => in_force.disabled.push(event.clone()),
            (Setting::Filter(event), is_on) if is_on || is_gated => in_force.filtered.push(event.clone()),
            _ => {}
        }
    }
    in_force
}
