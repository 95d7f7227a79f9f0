//! What triggers the recorder: a hit, the Nth hit, hits that stay away, or the pin.
//!
//! A hit is a cause in its own cycle. The timer takes one cycle more, and the pin three, or as many as a hit. Arming,
//! like reset, starts the count and the timer again.

use tracefab_schema::control::Setting;
use tracefab_schema::model::Recorder;

use crate::control::Controls;
use crate::parts::counter::counter;
use crate::parts::tree::Stages;
use crate::rtl::{Clock, Design, Sig, constant, high, ports};

const ABOUT: &str = "Decides whether this cycle triggers the recorder.";
const PIN_STAGES: u32 = 3;

ports! {
    pub struct Inputs {
        pub controls: Controls,
        /// A triggering event fired and matched.
        pub hit: Sig,
        /// Cycles from the ports to that.
        pub stage: u32,
        /// Triggers while high; from any clock domain.
        pub pin: Sig,
        /// The recorder is armed from the next cycle on.
        pub arms: Sig,
    }
}

pub fn build(design: &Design, clock: Clock, options: &Recorder, inputs: Inputs) -> Sig {
    let outputs = design.module("cause", clock, ABOUT, inputs, |b, Inputs { controls, hit, stage, pin, arms }| {
        let load = b.wire("load", b.clock.reset.expect("the data path has a reset") | arms);
        let pin =
            Stages::flowing(b).delay_flag("pin", b.synchronize("pin_seen", pin), stage.saturating_sub(PIN_STAGES));
        let (mut counts, mut other_causes) = (high(), pin);
        if options.nth.is_some() {
            let nth = controls.setting(&Setting::Nth);
            let (left, at_nth) = (b.reg("hits_left", nth.width()), b.reg("at_nth", 1).note("The next hit triggers"));
            left.when(load, nth).when(hit, left.plus(-1));
            counts = at_nth.when(load, !nth.at_least(2)).when(hit, left.is(2));
        }
        if options.timeout.is_some() {
            let timeout = controls.setting(&Setting::Timeout);
            let is_timing = b.flop("is_timing", timeout.any());
            let is_paused = !controls.setting(&Setting::Running) | !controls.settled;
            let heard = b.flop("heard", load | hit | is_paused).note("The timer starts again");
            let waited = counter(b, "waited", heard, constant(1, timeout.width()), high()).value;
            counts = counts & !is_timing & controls.settled;
            other_causes = other_causes | (is_timing & controls.settled & !heard & !load & waited.equals(timeout));
        }
        ("is_met", (hit & counts) | b.flag("other_cause", other_causes))
    });
    outputs.1
}
