//! A monitored bus, as the rules see it.

use std::collections::BTreeMap;

use tracefab_schema::instruments::Fault;

use super::handshake::{self, Verdict};
use crate::instruments::counters::scaled;
use crate::instruments::levels::Signals;
use crate::rtl::{Block, Sig, all, zeros};

/// A burst stays inside an aligned page of this many address bits.
const PAGE_BITS: u32 = 12;
const INCREMENTING: u64 = 1;
/// The width of the counts of requests that need no slots.
pub const OPEN_BITS: u32 = 12;

/// The bus one cycle after its ports.
pub struct Bus<'a> {
    pub b: Block,
    pub tap: &'a str,
    pub signals: Signals,
    pub channels: BTreeMap<&'a str, handshake::Channel>,
}

impl Bus<'_> {
    /// A signal by its standard name; no bits if the bus lacks it.
    pub fn signal(&self, wire: &str) -> Sig {
        self.signals.get(&format!("{}_{wire}", self.tap)).copied().unwrap_or_else(|| zeros(0))
    }

    /// The verdict that `is_broken`, which is at `stage`, gives a cycle later.
    pub fn verdict<'c>(&self, channel: &'c str, fault: Fault, is_broken: Sig, stage: u32) -> Verdict<'c> {
        handshake::verdict(self.b, channel, fault, is_broken, stage)
    }

    /// Only an incrementing burst can leave its page: the others stay within their own aligned bytes.
    pub fn page_verdict<'c>(&self, channel: &'c str) -> Verdict<'c> {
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
