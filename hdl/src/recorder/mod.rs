//! The flight recorder's course: streaming, armed, triggered, stopped, done.
//!
//! What each phase means for a domain's rows and packets is in [`crate::path`]. A command acts two cycles after its
//! pulse. Reset arms the recorder if the schema says so.

pub mod cause;

use tracefab_schema::Schema;
use tracefab_schema::control::{Pulse, Setting};
use tracefab_schema::layout::bits_for;

use crate::control::Controls;
use crate::rtl::{Block, Clock, Design, Sig, any, ports, zeros};

const ABOUT: &str = "While armed, each domain overwrites its oldest rows. After the trigger, recording stops once one \
                     domain has had its share of the window, or after a flush period without events.";
/// Edges of a further domain's clock, and as many of the main one, in which its last row crosses after a stop.
const LAST_ROW_EDGES: u64 = 24;

ports! {
    #[derive(Copy)]
    pub struct Phase {
        pub streaming: Sig,
        /// Waiting for the trigger.
        pub armed: Sig,
        /// Recording what follows the trigger.
        pub triggered: Sig,
        /// The window is complete, and nothing is recorded.
        pub stopped: Sig,
        /// The window has been sent.
        pub done: Sig,
        /// For the status, a cycle late: armed, and taking every cycle.
        pub is_waiting: Sig,
        /// For the status, a cycle late: triggered since it was last armed.
        pub has_triggered: Sig,
        /// Armed from the next cycle on.
        pub arms: Sig,
        /// Streaming from the next cycle on.
        pub disarms: Sig,
        /// The trigger: fires its event in the row that is being admitted.
        pub mark: Sig,
        /// The window is to end with the main domain's next row.
        pub expired: Sig,
        /// The share of the window that follows the trigger, in 128ths.
        pub after: Sig,
    }

    /// What the recorder hears of the data paths.
    #[derive(Copy)]
    pub struct Progress {
        /// The main domain takes every cycle.
        pub is_ready: Sig,
        /// The main domain's last row of the window is queued.
        pub ends: Sig,
        /// A further domain has had its share of the window.
        pub is_complete: Sig,
        /// A row is queued.
        pub has_row: Sig,
        /// Part of the window has not been sent.
        pub is_busy: Sig,
    }

    pub struct Inputs {
        pub controls: Controls,
        /// The trigger's condition is met.
        pub cause: Sig,
        /// High once in each flush period.
        pub flush: Sig,
        pub progress: Progress,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Streaming,
    Armed,
    Triggered,
    Stopped,
    Done,
}

impl Progress {
    /// Wires for [`Progress::drive`], since the paths are built after the recorder that they follow.
    pub fn forward(design: &Design) -> Self {
        let wire = |name: &str| design.forward(&format!("window_{name}"), 1);
        let [is_ready, ends, is_complete, has_row, is_busy] =
            ["is_ready", "ends", "is_complete", "has_row", "is_busy"].map(wire);
        Self { is_ready, ends, is_complete, has_row, is_busy }
    }

    /// Each wire is high when that of any of `paths` is.
    pub fn drive(self, paths: &[Self]) {
        let picks: [fn(&Self) -> Sig; 5] =
            [|it| it.is_ready, |it| it.ends, |it| it.is_complete, |it| it.has_row, |it| it.is_busy];
        picks.iter().for_each(|pick| pick(&self).drive(any(paths.iter().map(pick))));
    }
}

pub fn build(design: &Design, clock: Clock, schema: &Schema, inputs: Inputs) -> Phase {
    use State::*;
    design.module("recorder", clock, ABOUT, inputs, |b, Inputs { controls, cause, flush, progress }| {
        let is_armed_by_reset = schema.recorder.as_ref().is_some_and(|recorder| recorder.armed);
        let first = if is_armed_by_reset { [Armed, Streaming] } else { [Streaming, Armed] };
        let states = [first[0], first[1], Triggered, Stopped, Done];
        let state = b.one_hot_machine("state", &states);
        let (armed, triggered, done) = (state.is(Armed), state.is(Triggered), state.is(Done));
        let (arms, disarms) = (b.state("arms", 1, 0), b.state("disarms", 1, 0));
        let will_arm = b.wire(
            "will_arm",
            controls.pulse(Pulse::Arm) | (done & controls.setting(&Setting::Rearm) & !arms & !disarms),
        );
        arms.otherwise(will_arm);
        disarms.otherwise(controls.pulse(Pulse::Disarm) & !will_arm);

        let is_forced = b.state("is_forced", 1, 0).note("The host has asked for a trigger");
        is_forced.otherwise((armed & is_forced) | ((armed | arms) & controls.pulse(Pulse::Force)));
        let mark = b.wire("mark", armed & progress.is_ready & (cause | is_forced));

        let heard = b.reg("heard", 1).note("A row has arrived in this flush period");
        heard.otherwise(!triggered | progress.has_row | (heard & !flush));
        let expired = b.state("expired", 1, 0);
        expired.otherwise(triggered & !arms & (expired | progress.is_complete | (flush & !heard)));
        let has_settled = has_settled(b, schema, state.is(Stopped));
        let is_sent = b.flag("is_sent", has_settled & !progress.is_busy);

        for from in states {
            state.go(from, arms, Armed).go(from, disarms, Streaming);
        }
        state.go(Armed, mark, Triggered).go(Triggered, progress.ends, Stopped).go(Stopped, is_sent, Done);
        let (streaming, stopped) = (state.is(Streaming), state.is_any(&[Stopped, Done]));
        let after = controls.setting(&Setting::After);
        let is_waiting = b.state("is_waiting", 1, is_armed_by_reset.into()).otherwise(armed & progress.is_ready);
        let has_triggered = b.flag("has_triggered", triggered | stopped);
        Phase {
            streaming,
            armed,
            triggered,
            stopped,
            done,
            is_waiting,
            has_triggered,
            arms,
            disarms,
            mark,
            expired,
            after,
        }
    })
}

/// `is_stopped`, once the last row of every further domain whose clock runs must have arrived.
fn has_settled(b: Block, schema: &Schema, is_stopped: Sig) -> Sig {
    let Some(slowest_hz) = schema.domains[1..].iter().map(|domain| domain.hz).min() else { return is_stopped };
    let cycles = LAST_ROW_EDGES * (1 + schema.clock_hz().div_ceil(slowest_hz));
    let waited = b.reg("waited", bits_for(cycles) + 1).note("Cycles since the stop, until its top bit is set");
    waited.when(!is_stopped, zeros(waited.width())).when(!waited.msb(), waited.plus(1));
    is_stopped & waited.msb()
}
