//! Checks a tapped bus against its protocol.
//!
//! The monitor registers the bus, and each rule's verdict comes a few cycles later; the sampler puts it back on the
//! cycle that broke the rule. The domain's own reset is the bus's, and ends every transfer.

mod bus;
mod handshake;
mod phases;
mod reads;
mod writes;

use std::collections::BTreeMap;

use tracefab_schema::instruments::Monitor;

use self::bus::Bus;
use self::handshake::Wires;
use super::levels::{Late, Signals};
use crate::rtl::{Clock, Design, Sig};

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
            let channel = handshake::Channel::of(b, handshake, &signals);
            verdicts.extend(channel.verdicts(
                b,
                handshake,
                monitor.stall_limit,
                Wires { ports: &ports, signals: &signals },
            ));
            channels.insert(&*handshake.channel, channel);
        }
        let bus = Bus { b, tap: &monitor.tap, signals, channels };
        if let Some(transactions) = &monitor.transactions {
            verdicts
                .extend(transactions.has_writes.then(|| writes::verdicts(&bus, transactions)).into_iter().flatten());
            verdicts.extend(transactions.has_reads.then(|| reads::verdicts(&bus, transactions)).into_iter().flatten());
        }
        verdicts.extend(monitor.phases.iter().flat_map(|phases| phases::verdicts(&bus, phases, &ports)));
        verdicts.into_iter().map(|(channel, fault, late)| (monitor.event(channel, fault), late)).collect()
    })
}
