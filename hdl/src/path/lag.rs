//! Lets the main domain run some cycles behind its ports, so that conditions see the further domains in time.
//!
//! Its reset lasts as much longer, so a sample keeps the number of the edge at which the ports had it.

use super::lane::Lane;
use super::probes::Probes;
use crate::parts::delay;
use crate::parts::period::every;
use crate::rtl::{Clock, Sig, low, ports};

const ABOUT: &str = "Delays the probes and the end of the reset, so that the further domains' steps arrive in time.";

ports! {
    struct Outputs {
        /// Lasts until the probes of edge 0 come out.
        long_reset: Sig,
        late: Probes,
    }
}

/// The clock with the longer reset, and the probes as they were `cycles` earlier.
pub fn build(lane: &Lane, clock: Clock, probes: Probes, cycles: u32) -> (Clock, Probes) {
    if cycles == 0 {
        return (clock, probes);
    }
    let Outputs { long_reset, late } = lane.module("lag", clock, ABOUT, probes, |b, probes| {
        let reset = b.clock.reset.expect("the core has a reset port");
        let is_filling = b.state("is_filling", 1, 1).when(every(b, "filled", cycles.into(), reset), low());
        let late = probes.unpacked(b, delay::by(b, "probes_late", probes.word(), cycles));
        Outputs { long_reset: reset | is_filling, late }
    });
    (clock.with_reset(long_reset), late)
}
