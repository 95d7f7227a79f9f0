//! Holds a pipelined bus's address phase until its data phase, so that one event has both.
//!
//! Its outputs stand in for ports, with no latency. The domain's own reset ends a transfer.

use tracefab_schema::instruments::{Latch, Latched};

use super::levels::Signals;
use crate::rtl::{Block, all};

pub const ABOUT: &str = "Holds each address phase of a pipelined bus until its data phase ends.";

/// The value of each latch, by its internal port.
pub fn build(b: Block, latches: &[Latch], ports: &Signals) -> Signals {
    let latch = |Latch { port, enable, value }: &Latch| {
        let name = port.replace(' ', "_");
        let held = match value {
            Latched::Copy(source) => b.hold(&name, ports[enable], ports[source]).note("From the address phase"),
            Latched::AllTopBits(sources) => {
                let is_transfer = all(sources.iter().map(|source| ports[source].msb()));
                b.hold_flag(&name, ports[enable], is_transfer).note("A data phase is under way")
            }
        };
        (port.clone(), held)
    };
    latches.iter().map(latch).collect()
}
