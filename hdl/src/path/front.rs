//! The front of a path, which runs on its domain's own clock: the sampler, and what it needs of the main domain.

use std::collections::BTreeMap;

use tracefab_schema::control::Setting;

use super::lane::Lane;
use super::probes::Probes;
use super::sampler::{self, Sample};
use super::shared::Shared;
use super::{crossing, lag};
use crate::control::Controls;
use crate::instruments::Late;
use crate::rtl::{Clock, Sig, high, low, zeros};
use crate::trigger::{self, Source, Verdict};

#[derive(Debug)]
pub struct Front {
    /// The domain's clock, with a reset that lasts until the first sample that counts.
    pub clock: Clock,
    /// In the main domain, that reset a cycle early.
    pub reset_is_next: Sig,
    pub sample: Sample,
    /// The domain's ports and latches, before the sampler.
    pub ports: Probes,
    /// A further domain's own reset.
    pub is_held: Sig,
    /// Low while tracing is stopped.
    pub running: Sig,
    /// In the main domain: a triggering event of this one fired and matched.
    pub hit: Sig,
    /// `None` for the main domain.
    pub further: Option<Further>,
    /// For the conditions, if the core has tables.
    pub source: Option<Source>,
}

/// What only a further domain has.
#[derive(Debug)]
pub struct Further {
    /// The main clock, in reset from the core's `rst` until the data path starts.
    pub main: Clock,
    /// In the main domain: this one has left its reset.
    pub is_ready: Sig,
    /// What the domain's next edge will deliver.
    pub next: Sample,
    /// The recorder's window is complete.
    pub is_stopped: Sig,
    /// The recorder's window has just become complete.
    pub stops: Sig,
    /// Asks for a row with reports.
    pub report: Sig,
}

impl Front {
    /// High in the main domain once this one has left its reset.
    pub fn is_ready(&self) -> Sig {
        self.further.as_ref().map_or(high(), |further| further.is_ready)
    }
}

/// `clock` has the core's reset.
pub fn main(lane: &Lane, clock: Clock, probe: Probes, controls: &Controls, verdict: Option<Verdict>) -> Front {
    let (running, controls) = (controls.setting(&Setting::Running), controls.clone());
    let (clock, probe) = lag::build(lane, clock, probe, trigger::lag(&lane.layout.schema));
    let (ports, strobe) = with_instruments(lane, clock, probe);
    let inputs = sampler::Inputs {
        probe: ports.clone(),
        strobe,
        controls: controls.clone(),
        running,
        main_reset: low(),
        gray_time: zeros(0),
        verdict,
    };
    let sampler::Outputs { now, reset, reset_is_next, watched, .. } = sampler::build(lane, clock, inputs);
    let clock = clock.with_reset(reset);
    let hit = Late { value: low(), stage: 0 };
    let source = watched.map(|watched| Source { index: lane.index, clock, controls, watched, is_ready: high(), hit });
    Front { clock, reset_is_next, hit: now.hit, sample: now, ports, is_held: low(), running, further: None, source }
}

/// `local` has the domain's own reset.
pub fn further(lane: &Lane, local: Clock, probe: Probes, shared: &Shared, verdict: Option<Verdict>) -> Front {
    let early_reset = shared.rst | shared.clock.reset.expect("the data path has a reset");
    let main = shared.clock.with_reset(lane.design.wire(&lane.domain().prefixed("early_reset"), early_reset));
    let (controls, stopped) = (shared.controls.clone(), shared.phase.map_or(low(), |phase| phase.stopped));
    let inputs = crossing::Inputs { local, source_reset: shared.rst, controls, stopped, report: shared.report };
    let crossed = crossing::inward(lane, main, inputs);

    let running = crossed.seen.setting(&Setting::Running) & !crossed.stopped_seen;
    let (main_reset, gray_time) = (crossed.main_reset, shared.timebase.gray_time);
    let (ports, strobe) = with_instruments(lane, local, probe);
    let is_held = local.reset.expect("every domain has a reset port");
    let sampled = sampler::build(
        lane,
        local,
        sampler::Inputs {
            probe: ports.clone(),
            strobe,
            controls: crossed.seen.clone(),
            running,
            main_reset,
            gray_time,
            verdict,
        },
    );
    let (clock, is_ready) = (local.with_reset(sampled.reset), crossed.is_ready);
    // With tables, hits cross beside what those find.
    let hit =
        if sampled.watched.is_some() { low() } else { crossing::hits(lane, main, clock, is_ready, sampled.now.hit) };
    let own_hit = Late { value: sampled.now.hit, stage: sampled.now.stage };
    let next = sampled.next.expect("a further domain shows its next sample");
    let further = Further {
        main,
        is_ready,
        next,
        is_stopped: crossed.stopped_seen,
        stops: crossed.stops,
        report: crossed.report_seen,
    };
    let source = sampled.watched.map(|watched| Source {
        index: lane.index,
        clock,
        controls: crossed.seen,
        watched,
        is_ready,
        hit: own_hit,
    });
    Front {
        source,
        clock,
        reset_is_next: low(),
        sample: sampled.now,
        ports,
        is_held,
        running,
        hit,
        further: Some(further),
    }
}

/// The sampler's ports with the latches among them, and the strobes of faults and samples. `clock` has the domain's
/// own reset.
fn with_instruments(lane: &Lane, clock: Clock, Probes(mut ports): Probes) -> (Probes, BTreeMap<String, Late>) {
    ports.extend(lane.instruments().latches(clock, &ports));
    let strobes = lane.instruments().strobes(clock, &ports);
    (Probes(ports), strobes)
}
