//! The rules of one channel: an offer stays, and stays the same, until it is taken, and that happens soon enough.

use tracefab_schema::instruments::{Fault, Handshake};

use crate::instruments::levels::{Late, Signals, holds};
use crate::parts::period::every;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat};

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
    is_waiting: Sig,
    was_waiting: Sig,
}

impl Channel {
    pub fn new(b: Block, handshake: &Handshake, signals: &Signals) -> Self {
        let name = |what: &str| format!("{}_{what}", handshake.channel);
        let is_offered = b.wire(&name("is_offered"), holds(&handshake.offer, signals));
        let is_ready = holds(std::slice::from_ref(&handshake.ready), signals);
        let is_waiting = b.wire(&name("is_waiting"), is_offered & !is_ready);
        let was_waiting = b.flag(&name("was_waiting"), is_waiting);
        let (is_new, is_taken) = (is_offered & !was_waiting, is_offered & is_ready);
        Self { is_new, is_taken: b.wire(&name("is_taken"), is_taken), is_offered, is_waiting, was_waiting }
    }

    /// `ports` are a cycle ahead of `signals`.
    pub fn verdicts<'a>(
        self,
        b: Block,
        handshake: &'a Handshake,
        stall_limit: Option<u32>,
        ports: &Signals,
        signals: &Signals,
    ) -> Vec<Verdict<'a>> {
        let channel = &*handshake.channel;
        let name = |what: &str| format!("{channel}_{what}");
        let verdict = |fault: Fault, is_broken, stage: u32| {
            (channel, fault, Late { value: b.flag(&name(fault.name()), is_broken), stage: stage + 1 })
        };
        let mut verdicts = Vec::new();
        if let Some(steady) = &handshake.steady {
            verdicts.push(verdict(Fault::ValidDropped, self.was_waiting & !self.is_offered, 1));
            // Two bits to a gate, straight from the ports, so that the payload needs no second register.
            let pairs = |values: &Signals| concat(steady.iter().map(|port| values[port])).chunks(2);
            if !steady.is_empty() {
                let differs = pairs(ports).into_iter().zip(pairs(signals)).map(|(new, old)| !new.equals(old));
                let differs = b.flop(&name("differs"), concat(differs)).note("From the cycle before, two bits each");
                let flow = Stages::flowing(b);
                let (has_changed, stages) = flow.any(&name("has_changed"), differs, TERMS_IN_A_GATE);
                let must_hold = flow.delay_flag(&name("must_hold"), self.was_waiting & self.is_offered, stages);
                verdicts.push(verdict(Fault::PayloadChanged, must_hold & has_changed, 1 + stages));
            }
        }
        if let Some(limit) = stall_limit {
            let restart = b.clock.reset.expect("the monitor has a reset") | !self.is_waiting;
            let is_past = every(b, &name("waited"), u64::from(limit) + 1, restart);
            let was_named = b.state(&name("stall_was_named"), 1, 0).note("A stall is one event, however long");
            was_named.otherwise(self.is_waiting & (was_named | is_past));
            verdicts.push(verdict(Fault::Stalled, self.is_waiting & is_past & !was_named, 1));
        }
        verdicts
    }
}
