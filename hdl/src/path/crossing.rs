//! What passes between the main clock domain and a further one, besides rows and losses.
//!
//! The domain's own reset only silences its probes; everything here follows the main `rst`. That is applied at once and
//! released in step, so the domain's clock may stop at any time.

use tracefab_schema::control::RegisterMap;

use super::lane::Lane;
use crate::control::Controls;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, high, ports, wrapped};

const INWARD: &str = "Carries the main reset, the settings and the recorder's commands into this domain. The settings \
                      cross together, held steady by a handshake, so the domain never sees a mixture of old and new.";
const HITS: &str = "Carries each trigger hit of this domain to the main one, as a count in Gray code.";
/// Stages of the synchroniser for the time and of the one for the reset, which the sampler must match.
pub const STAGES: u32 = 2;
/// The main domain may fall this many bits' worth of trigger hits behind.
const HIT_COUNT_BITS: u32 = 6;

ports! {
    pub struct Inputs {
        /// The further domain's clock.
        pub local: Clock,
        /// The main `rst` port.
        pub source_reset: Sig,
        pub controls: Controls,
        /// The recorder's window is complete.
        pub stopped: Sig,
        /// Asks for a row with reports.
        pub report: Sig,
    }

    /// In the further domain, but for `is_ready`.
    pub struct Inward {
        /// Rises with the main reset, and falls two edges after it.
        pub main_reset: Sig,
        /// In the main domain: this one has left its reset.
        pub is_ready: Sig,
        /// The settings, without pulses.
        pub seen: Controls,
        pub stopped_seen: Sig,
        /// The window has just become complete.
        pub stops: Sig,
        pub report_seen: Sig,
    }

    struct Hits {
        /// The further domain's clock.
        local: Clock,
        /// That domain has left its reset.
        is_ready: Sig,
        /// A triggering event fired and matched there.
        local_hit: Sig,
    }
}

/// `main` must be reset from the main `rst` on: a cycle later, the domain's release could begin.
pub fn inward(lane: &Lane, main: Clock, inputs: Inputs) -> Inward {
    lane.module("crossing", main, INWARD, inputs, |b, inputs| {
        let source = b.flop("reset_source", inputs.source_reset).note("Nothing else may read it");
        let main_reset = b.clocked(inputs.local).bridge_reset("main_reset", source);
        let local = b.clocked(inputs.local.with_reset(main_reset));
        let stopped_seen = local.synchronize("stopped_seen", b.flag("stopped_source", inputs.stopped)) & !main_reset;
        let is_ready = has_left_reset(b, main_reset);
        Inward {
            main_reset,
            is_ready,
            seen: settings(b, local, is_ready, &RegisterMap::new(lane.layout), &inputs.controls),
            stopped_seen,
            stops: stopped_seen & !local.flag("was_stopped", stopped_seen),
            report_seen: pulse(b, local, "report", inputs.report) & !main_reset,
        }
    })
}

/// High once another domain's `reset`, which rose with this domain's, has fallen again.
fn has_left_reset(b: Block, reset: Sig) -> Sig {
    let is_current = Stages::flowing(b).delay_flag("reset_seen_is_current", high(), STAGES);
    b.flag("is_ready", is_current & !b.synchronize("reset_seen", reset))
}

/// Copies all settings again and again. Until the first copy, they have their values after reset.
fn settings(main: Block, local: Block, is_ready: Sig, map: &RegisterMap, controls: &Controls) -> Controls {
    let request = main.state("request", 1, 0).note("Changes when the held settings do");
    let answer = local.state("answer", 1, 0).note("Follows the request once they have been copied");
    // An answer from before the reset would put a second request in flight.
    let holds = main.wire("holds", is_ready & main.synchronize("answer_seen", answer).equals(request));
    request.when(holds, !request);
    let requested = local.synchronize("request_seen", request);
    answer.otherwise(requested);
    let copies = local.wire("copies", requested ^ answer);
    let reset = local.clock.reset.expect("it was made with one");
    controls.map_settings(map, |name, register, value| {
        if value.is_constant() {
            return value;
        }
        let after_reset = wrapped(register.reset, register.bits.min(u64::BITS)).resize(register.bits);
        let held = main.hold(&format!("{name}_held"), holds, value);
        let copy = local.state_from(&format!("{name}_copy"), after_reset).when(copies, held).crossing();
        // The first edge after a reset may also be the first during it, and a switch must be right by then.
        if register.bits == 1 { reset.mux(after_reset, copy) } else { copy }
    })
}

/// A pulse in the main domain as one in the further domain. Several in quick succession may arrive as two.
fn pulse(main: Block, local: Block, name: &str, pulse: Sig) -> Sig {
    if pulse.is_constant() {
        return pulse;
    }
    let toggle = main.state(&format!("{name}_toggle"), 1, 0);
    let seen = local.synchronize(&format!("{name}_toggle_seen"), toggle);
    let done = local.flag(&format!("{name}_done"), seen).note("The toggle, as last acted on");
    let is_free = main.synchronize(&format!("{name}_done_seen"), done).equals(toggle);
    let waits = main.state(&format!("{name}_waits"), 1, 0);
    waits.otherwise(pulse | (waits & !is_free));
    toggle.when(waits & is_free, !toggle);
    seen ^ done
}

/// A pulse in the main domain for each `hit` on the clock `local`.
pub fn hits(lane: &Lane, main: Clock, local: Clock, is_ready: Sig, hit: Sig) -> Sig {
    if hit.is_constant() {
        return hit;
    }
    let inputs = Hits { local, is_ready, local_hit: hit };
    let outputs = lane.module("hits", main, HITS, inputs, |b, Hits { local, is_ready, local_hit }| {
        let count = |b: Block, name: &str, step: Sig| {
            let binary = b.state(name, HIT_COUNT_BITS, 0).note("A count of hits");
            let next = b.wire(&format!("{name}_next"), binary.plus(1));
            binary.when(step, next);
            b.state(&format!("{name}_gray"), HIT_COUNT_BITS, 0).when(step, gray::encode(next))
        };
        let is_behind = b.forward("is_behind", 1);
        let made = b.synchronize("made_seen", count(b.clocked(local), "made", local_hit));
        is_behind.drive(is_ready & !made.equals(count(b, "passed", is_behind)));
        ("hit", b.flag("hit", is_behind))
    });
    outputs.1
}
