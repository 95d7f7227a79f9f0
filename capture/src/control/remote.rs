//! The conversation with a core. The capture goes on meanwhile, since replies come between packets.
//!
//! The core counts the commands it accepts, modulo 16, from 0 at reset. A capture keeps that count away from 0 while it
//! runs, so that 0 reveals a reset, and brings it back to 0 when it has restored the settings, so that the next one
//! can trust what the core has buffered.

use std::time::{Duration, Instant};

use tracefab_schema::control::{Command, MAX_BATCH, Pulse, RegisterMap, Setting, Settings, Status};

use crate::pump::{Break, Flow, Pump};

/// Replies that were already on their way must not make a pulse go twice. So a command counts as lost only after this
/// many replies, and after longer than a link delays them.
const OPINIONS: usize = 3;
const LONGEST_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Remote {
    /// The settings after reset.
    pub defaults: Settings,
    /// As last reported.
    pub status: Status,
}

impl Remote {
    pub fn new(map: RegisterMap, status: Status) -> Self {
        Self { defaults: Settings::new(map), status }
    }

    pub fn poll(&mut self, pump: &mut Pump) -> Flow<Status> {
        self.status = self.ask_status(pump)?;
        Ok(self.status)
    }

    pub fn ask_status(&self, pump: &mut Pump) -> Flow<Status> {
        // Another core, loaded meanwhile, may take the other size of address.
        let frames = [Command::STATUS.frame(1), Command::STATUS.frame(2)].concat();
        Ok(pump.ask(&frames, |_| true)?.status)
    }

    pub fn pulse(&mut self, pump: &mut Pump, pulse: Pulse) -> Flow {
        self.send(pump, &[pulse.command()])
    }

    /// Writes every setting, `running` last.
    pub fn write(&mut self, pump: &mut Pump, settings: &Settings, running: bool) -> Flow {
        self.send(pump, &with_running(settings, running))
    }

    /// Starts or stops a core that has `settings`.
    pub fn run(&mut self, pump: &mut Pump, settings: &Settings, running: bool) -> Flow {
        self.send(pump, with_running(settings, running).last().copied().as_slice())
    }

    /// Waits until a stopped core has sent all that it holds.
    pub fn drain(&mut self, pump: &mut Pump) -> Flow {
        loop {
            let before = pump.eventful_packets();
            self.pulse(pump, Pulse::Flush)?;
            self.let_packets_pass(pump)?;
            if pump.eventful_packets() == before {
                return Ok(());
            }
        }
    }

    /// Waits until a stopped core with `settings` has sent its window. No events come, so that ends within two flush
    /// periods.
    pub fn await_window(&mut self, pump: &mut Pump, settings: &Settings) -> Flow {
        // The trigger pin could start one window after another.
        self.write(pump, &with(settings, &Setting::Rearm, false), false)?;
        while self.status.triggered && !self.status.done {
            self.let_packets_pass(pump)?;
        }
        self.let_packets_pass(pump)
    }

    /// Learns a cycle at which a core that has just been started ran: that of an event, or else the end of a packet.
    pub fn mark_start(&mut self, pump: &mut Pump) -> Flow {
        self.pulse(pump, Pulse::Flush)?;
        self.let_packets_pass(pump)?;
        if pump.runs().core_runs() { Ok(()) } else { self.pulse(pump, Pulse::Report) }
    }

    /// Waits until a packet that has just closed in each stream would have arrived.
    pub fn let_packets_pass(&mut self, pump: &mut Pump) -> Flow {
        pump.wait(Duration::from_millis(10))?;
        // A reply passes the packets that wait, but one of them gets out between two replies.
        (0..=pump.runs().description().format.streams).try_for_each(|_| self.poll(pump).map(drop))
    }

    /// Makes the count of commands 0, or anything else.
    pub fn make_count(&mut self, pump: &mut Pump, zero: bool) -> Flow {
        let nothing = Command { address: Command::PULSE_ADDRESS, data: 0 };
        let to_zero = Status::default().accepted_since(self.status);
        self.send(pump, &vec![nothing; if zero { to_zero } else { usize::from(to_zero == 0) }])
    }

    fn send(&mut self, pump: &mut Pump, commands: &[Command]) -> Flow {
        for batch in commands.chunks(MAX_BATCH) {
            while !self.try_batch(pump, batch)? {}
        }
        Ok(())
    }

    /// Whether all of `batch` arrived.
    fn try_batch(&mut self, pump: &mut Pump, batch: &[Command]) -> Flow<bool> {
        let before = self.status;
        pump.send(batch.iter().flat_map(|command| self.defaults.map().frame(*command)).collect());
        let (sent, mut opinions) = (Instant::now(), 0);
        while opinions < OPINIONS || sent.elapsed() < LONGEST_DELAY {
            opinions += 1;
            if self.poll(pump)?.accepted_since(before) == batch.len() {
                return Ok(true);
            }
        }
        // After a reset, the batches before this one are gone too.
        let was_reset = self.status.accepted_since(before) > batch.len() || self.status.count < before.count;
        if was_reset { Err(Break::Reattach) } else { Ok(false) }
    }
}

fn with_running(settings: &Settings, running: bool) -> Vec<Command> {
    with(settings, &Setting::Running, running).commands()
}

fn with(settings: &Settings, flag: &Setting, is_set: bool) -> Settings {
    let mut settings = settings.clone();
    // A core need not have every setting.
    let _ = settings.set(flag, &[is_set.into()]);
    settings
}
