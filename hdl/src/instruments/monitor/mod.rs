//! Checks a tapped bus against its protocol.
//!
//! The monitor registers the bus, and each rule's verdict comes a few cycles later; the sampler puts it back on the
//! cycle that broke the rule. The domain's own reset is the bus's, and ends every transfer.

mod handshake;
mod reads;
mod writes;

use std::collections::BTreeMap;

use tracefab_schema::instruments::{Fault, Monitor};

use super::counters::scaled;
use super::levels::{Late, Signals};
use crate::rtl::{Block, Clock, Design, Sig, all, zeros};

/// A burst stays inside an aligned page of this many address bits.
const PAGE_BITS: u32 = 12;
const INCREMENTING: u64 = 1;
/// The width of the counts of requests that need no slots.
const OPEN_BITS: u32 = 12;

/// The bus one cycle after its ports.
struct Bus<'a> {
    b: Block,
    tap: &'a str,
    signals: Signals,
    channels: BTreeMap<&'a str, handshake::Channel>,
}

/// A rule's channel, its fault, and when it is broken.
type Verdict<'a> = (&'a str, Fault, Late);

/// When each rule is broken, by the name of its event. `clock` has the domain's own reset.
pub fn build(design: &Design, clock: Clock, monitor: &Monitor, ports: Signals) -> BTreeMap<String, Late> {
    let about =
        format!("Checks the bus `{}` against its protocol. Each output is high when its rule is broken.", monitor.tap);
    design.module(&format!("{}_monitor", monitor.tap), clock, &about, ports, |b, ports| {
        let was_reset = b.flop("was_reset", b.clock.reset.expect("every domain has a reset port"));
        let b = b.clocked(b.clock.with_reset(was_reset));
        let sampled =
            |(port, value): (&String, &Sig)| (port.clone(), b.flop(&format!("{}_s1", port.replace(' ', "_")), *value));
        let signals: Signals = ports.iter().map(sampled).collect();

        let mut verdicts = Vec::new();
        let mut channels = BTreeMap::new();
        for handshake in &monitor.handshakes {
            let channel = handshake::Channel::new(b, handshake, &signals);
            verdicts.extend(channel.verdicts(b, handshake, monitor.stall_limit, &ports, &signals));
            channels.insert(&*handshake.channel, channel);
        }
        let bus = Bus { b, tap: &monitor.tap, signals, channels };
        if let Some(transactions) = &monitor.transactions {
            verdicts
                .extend(transactions.has_writes.then(|| writes::verdicts(&bus, transactions)).into_iter().flatten());
            verdicts.extend(transactions.has_reads.then(|| reads::verdicts(&bus, transactions)).into_iter().flatten());
        }
        verdicts.into_iter().map(|(channel, fault, late)| (monitor.event(channel, fault), late)).collect()
    })
}

impl Bus<'_> {
    /// An AXI signal by its standard name; no bits if the bus lacks it.
    fn signal(&self, wire: &str) -> Sig {
        self.signals.get(&format!("{}_{wire}", self.tap)).copied().unwrap_or_else(|| zeros(0))
    }

    /// The verdict that `is_broken`, which is at `stage`, gives a cycle later.
    fn verdict<'c>(&self, channel: &'c str, fault: Fault, is_broken: Sig, stage: u32) -> Verdict<'c> {
        let value = self.b.flag(&format!("{channel}_{}", fault.name()), is_broken);
        (channel, fault, Late { value, stage: stage + 1 })
    }

    /// Only an incrementing burst can leave its page: the others stay within their own aligned bytes.
    fn page_verdict<'c>(&self, channel: &'c str) -> Verdict<'c> {
        let (b, name) = (self.b, |what: &str| format!("{channel}_{what}"));
        let [address, length, size, burst] =
            ["addr", "len", "size", "burst"].map(|it| self.signal(&format!("{channel}{it}")));
        let reach = b.flop(&name("reach"), scaled(length, size)).note("Bytes from the first beat to the last");
        let offset = b.flop(&name("offset"), address.bits(0..PAGE_BITS.min(address.width())));
        let is_checked = b.flag(&name("is_incrementing"), all([self.channels[channel].is_new, burst.is(INCREMENTING)]));
        let last_beat = b.wire(&name("last_beat"), reach.resize(reach.width() + 1) + offset.resize(reach.width() + 1));
        self.verdict(channel, Fault::Crosses4K, is_checked & last_beat.above(PAGE_BITS).any(), 2)
    }
}
