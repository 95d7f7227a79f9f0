//! The rules of one channel: an offer stays, and stays the same, until it is taken, and that happens soon enough.

use tracefab_schema::instruments::{Fault, Handshake};

use crate::instruments::levels::{Late, Signals, holds};
use crate::parts::period::every;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat, high};

/// A rule's channel, its fault, and when it is broken.
pub type Verdict<'a> = (&'a str, Fault, Late);

/// Terms that one gate takes beside a rule's other conditions.
const TERMS_IN_A_GATE: u32 = 3;

/// A channel one cycle after its ports.
#[derive(Clone, Copy)]
pub struct Channel {
    /// The first cycle of an offer.
    pub is_new: Sig,
    pub is_taken: Sig,
    is_offered: Sig,
    /// Low in the cycle that sets an offer up, on a bus that has one.
    is_enabled: Sig,
    is_waiting: Sig,
    was_waiting: Sig,
}

/// The bus at its ports, and a cycle later.
#[derive(Clone, Copy)]
pub struct Wires<'a> {
    pub ports: &'a Signals,
    pub signals: &'a Signals,
}

/// The verdict that `is_broken`, which is at `stage`, gives a cycle later.
pub fn verdict(b: Block, channel: &str, fault: Fault, is_broken: Sig, stage: u32) -> Verdict<'_> {
    (channel, fault, Late { value: b.flag(&format!("{channel}_{}", fault.name()), is_broken), stage: stage + 1 })
}

impl Channel {
    pub fn new(b: Block, channel: &str, is_offered: Sig, is_ready: Sig) -> Self {
        let name = |what: &str| format!("{channel}_{what}");
        let is_offered = b.wire(&name("is_offered"), is_offered);
        let is_waiting = b.wire(&name("is_waiting"), is_offered & !is_ready);
        let was_waiting = b.flag(&name("was_waiting"), is_waiting);
        let (is_new, is_taken) = (is_offered & !was_waiting, b.wire(&name("is_taken"), is_offered & is_ready));
        Self { is_new, is_taken, is_offered, is_enabled: high(), is_waiting, was_waiting }
    }

    pub fn of(b: Block, Handshake { channel, offer, ready, enable, .. }: &Handshake, signals: &Signals) -> Self {
        let is_enabled = enable.as_ref().map_or(high(), |port| signals[port]);
        let is_ready = holds(std::slice::from_ref(ready), signals) & is_enabled;
        Self { is_enabled, ..Self::new(b, channel, holds(offer, signals), is_ready) }
    }

    pub fn verdicts<'a>(
        self,
        b: Block,
        handshake: &'a Handshake,
        stall_limit: Option<u32>,
        wires: Wires,
    ) -> Vec<Verdict<'a>> {
        let (channel, mut verdicts) = (&*handshake.channel, Vec::new());
        if let Some(steady) = &handshake.steady {
            verdicts.push(self.dropped(b, channel));
            verdicts.extend((!steady.is_empty()).then(|| self.changed(b, channel, steady, wires)));
        }
        if handshake.enable.is_some() {
            verdicts.push(verdict(b, channel, Fault::NoSetup, self.is_new & self.is_enabled, 1));
            verdicts.push(verdict(
                b,
                channel,
                Fault::NoAccess,
                self.is_offered & self.was_waiting & !self.is_enabled,
                1,
            ));
        }
        if let Some(limit) = stall_limit {
            let is_stalled = self.is_waiting & self.is_enabled;
            let restart = b.clock.reset.expect("the monitor has a reset") | !is_stalled;
            let is_past = every(b, &format!("{channel}_waited"), u64::from(limit) + 1, restart);
            let was_named =
                b.state(&format!("{channel}_stall_was_named"), 1, 0).note("A stall is one event, however long");
            was_named.otherwise(is_stalled & (was_named | is_past));
            verdicts.push(verdict(b, channel, Fault::Stalled, is_stalled & is_past & !was_named, 1));
        }
        verdicts
    }

    /// An offer was withdrawn.
    pub fn dropped(self, b: Block, channel: &str) -> Verdict<'_> {
        verdict(b, channel, Fault::ValidDropped, self.was_waiting & !self.is_offered, 1)
    }

    /// One of the ports that should be `steady` changed while it waited.
    pub fn changed<'a>(self, b: Block, channel: &'a str, steady: &[String], wires: Wires) -> Verdict<'a> {
        let (flow, name) = (Stages::flowing(b), |what: &str| format!("{channel}_{what}"));
        // Two bits to a gate, straight from the ports, so that the payload needs no second register.
        let pairs = |values: &Signals| concat(steady.iter().map(|port| values[port])).chunks(2);
        let differs = pairs(wires.ports).into_iter().zip(pairs(wires.signals)).map(|(new, old)| !new.equals(old));
        let differs = b.flop(&name("differs"), concat(differs)).note("From the cycle before, two bits each");
        let (has_changed, stages) = flow.any(&name("has_changed"), differs, TERMS_IN_A_GATE);
        let must_hold = flow.delay_flag(&name("must_hold"), self.was_waiting & self.is_offered, stages);
        verdict(b, channel, Fault::PayloadChanged, must_hold & has_changed, 1 + stages)
    }
}
