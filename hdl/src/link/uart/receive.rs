//! The receiver. Start and stop bits are not checked: commands carry their own check.

use super::divider::Divider;
use crate::link::commands::Bits;
use crate::rtl::{Clock, Design, Sig, constant, high, ports};

const ABOUT: &str = "Samples the middle of each data bit. Reset abandons the byte.";

ports! {
    #[derive(Copy)]
    pub struct Received {
        pub bit: Bits,
        /// The bit is the last of its byte
        pub ends: Sig,
    }
}

/// The data bits that arrive on `line`.
pub fn build(design: &Design, clock: Clock, name: &str, divider: Divider, line: Sig) -> Received {
    design.module(name, clock, ABOUT, ("line", line), |b, (_, line)| {
        let level = b.synchronize("level", line);
        let before = b.flop("level_before", level);
        let idle = b.state("idle", 1, 1).note("Waiting for a start bit");

        // Aim at the middle of the start bit. The edge is seen half a cycle late on average, and `before` makes up for
        // one of the two cycles from there to the first tick.
        let half_bit = (divider.cycles.saturating_sub(3 * divider.bits)) / 2;
        let tick = divider.ticks(b, idle, half_bit);
        let taken = b.reg("taken", 4).note("Data bits taken, from the middle of the start bit on");
        taken.when(idle, constant(15, 4).named("BEFORE_START")).when(tick, taken.stepped(high()));
        let valid = b.wire("samples", tick & !taken.msb());
        let (starts, ends) = (b.wire("starts", before & !level), b.wire("ends", valid & taken.bits(0..3).all()));
        idle.otherwise((idle & !starts) | ends);
        Received { bit: Bits { valid, value: before }, ends }
    })
}
