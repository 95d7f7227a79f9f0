//! The flight recorder: when the buffer keeps history, what ends that, and when the window is complete.

use tracefab_schema::control::{Pulse, Setting};
use tracefab_schema::model;

use crate::link::{Host, RecorderStatus};
use crate::parts::counter::counter;
use crate::rtl::{Block, Design, Sig, any, constant, high, low};
use crate::timebase::Timebase;

/// What the recorder watches of one lane, in the main clock domain.
pub struct Activity {
    /// A triggering event fired and matched.
    pub hit: Sig,
    pub rows_waiting: Sig,
    pub full: Sig,
    pub commit: Sig,
    pub has_unsent: Sig,
}

/// All low without a recorder.
pub struct Recorder {
    block: Option<Block>,
    pub status: RecorderStatus,
    /// Fires the trigger event, at the sampler's last stage.
    pub mark: Sig,
    /// The window is complete; nothing more is recorded.
    pub stopped: Sig,
    /// Timers must not close packets, or idle time would push the history out.
    pub only_full: Sig,
    pub after: Sig,
    arm: Sig,
}

impl Recorder {
    pub fn new(design: &Design, timebase: &Timebase, host: &Host, options: Option<&model::Recorder>) -> Self {
        let Some(options) = options else {
            let status = RecorderStatus { armed: low(), triggered: low(), done: low() };
            let [mark, stopped, only_full, after, arm] = [low(); 5];
            return Self { block: None, status, mark, stopped, only_full, after, arm };
        };
        let about = "While armed, the buffer overwrites its oldest packets. A trigger starts sending; recording stops \
                     after the chosen number of packets, or after a flush period without events.";
        let b = design.block("recorder", timebase.clock, about);
        let status = RecorderStatus {
            armed: b.state("armed", 1, options.armed.into()),
            triggered: b.state("triggered", 1, 0),
            done: b.state("done", 1, 0).note("The window has left the buffer"),
        };
        let stopped = b.state("stopped", 1, 0).note("The window is complete");
        let only_full = b.wire("only_full", status.armed | (status.triggered & !stopped));
        let after = host.setting(&Setting::After);
        let arm = b.wire("arm", host.pulse(Pulse::Arm) | (status.done & host.setting(&Setting::Rearm)));
        Self { block: Some(b), status, mark: b.forward("mark", 1), stopped, only_full, after, arm }
    }

    /// Nothing is recorded while a window is sent. So that readers see that hole, each lane leaves out one empty packet
    /// before the next window. This is high until the packet's slot is `released`.
    pub fn skipping(&self, name: &str, has_time: Sig, released: Sig) -> Sig {
        let Some(b) = self.block.filter(|_| !self.arm.is_constant()) else { return low() };
        let skipping = b.state(name, 1, 0).note("An empty packet is left out between two windows");
        skipping.otherwise((self.status.done & self.arm & has_time) | (skipping & !released))
    }

    /// `lanes[0]` is the main domain's, whose hits are marked in their own cycle.
    pub fn connect(&self, timebase: &Timebase, host: &Host, options: &model::Recorder, pin: Sig, lanes: &[Activity]) {
        let Some(b) = self.block else { return };
        let RecorderStatus { armed, triggered, done } = self.status;
        let of_lanes = |pick: fn(&Activity) -> Sig| any(lanes.iter().map(pick));
        let arm = self.arm;
        let restart = b.wire("restart", arm | host.pulse(Pulse::Disarm));

        let hit = b.wire("hit", of_lanes(|lane| lane.hit));
        let load = b.wire("load", timebase.clock.reset.expect("the data path has a reset") | arm);
        let mut is_cause = high();
        let mut other_causes = host.pulse(Pulse::Force) | b.synchronize("pin", pin);
        if options.nth.is_some() {
            let nth = host.setting(&Setting::Nth);
            let (left, at_nth) = (b.reg("hits_left", nth.width()), b.reg("at_nth", 1));
            left.when(load, nth).when(hit, left.plus(-1));
            is_cause = at_nth.when(load, !nth.at_least(2)).when(hit, left.is(2));
        }
        if options.timeout.is_some() {
            let timeout = host.setting(&Setting::Timeout);
            let is_timing = b.flop("is_timing", timeout.any());
            let heard = b.flop("heard_hit", load | hit | !host.setting(&Setting::Running));
            let waited = counter(b, "waited", heard, constant(1, timeout.width()), high()).value;
            is_cause = is_cause & !is_timing;
            other_causes = other_causes | (is_timing & !heard & !load & waited.equals(timeout));
        }
        self.mark.drive(armed & ((hit & is_cause) | b.flag("other_cause", other_causes)));
        armed.otherwise(restart.gate(arm, armed & !self.mark));
        triggered.otherwise(!restart & (triggered | self.mark));

        let left = b.reg("packets_left", self.after.width());
        left.when(armed, self.after).when(of_lanes(|lane| lane.commit) & left.any(), left.plus(-1));
        let heard = b.reg("heard", 1).note("A row has arrived in this flush period");
        heard.otherwise(armed | of_lanes(|lane| lane.rows_waiting) | (heard & !timebase.flush));
        let is_complete =
            (left.equals(constant(0, left.width())) & of_lanes(|lane| lane.full)) | (timebase.flush & !heard);
        self.stopped.otherwise(!restart & (self.stopped | (triggered & is_complete)));
        let is_busy = b.flop("is_busy", of_lanes(|lane| lane.rows_waiting | lane.has_unsent));
        done.otherwise(!restart & self.stopped & !is_busy);
    }
}
