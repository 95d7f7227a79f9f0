//! Registers the probes and decides which events fired.
//!
//! It takes as many cycles as its slowest event needs, and delays the reset by as many, so that the data path's first
//! sample is that of the first edge after reset. A further domain has only two stages, since whatever is in them when
//! its clock stops has to be read out from the main one.

mod events;
mod tables;

use std::collections::BTreeMap;

use tracefab_schema::layout::CYCLE_PORT;
use tracefab_schema::model::{Event, Firing};

use super::crossing;
use super::lane::Lane;
use super::probes::Probes;
use super::tails::{self, Tails};
use crate::control::Controls;
use crate::instruments::Late;
use crate::parts::counter::counter;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, concat, high, low, ports, zeros};
use crate::trigger::{Verdict, Watched};

const ABOUT: &str = "Registers the probes and decides which events fired. Each probe passes through at most one gate.";
/// Signals that may meet on the way to the queue's write pointer without a register between.
const TERMS_IN_A_CYCLE: u32 = 8;

ports! {
    pub struct Inputs {
        /// An input of the core.
        pub probe: Probes,
        /// From a monitor or a timer: the event happened.
        pub strobe: BTreeMap<String, Late>,
        pub controls: Controls,
        /// Low while the host or the recorder has stopped tracing.
        pub running: Sig,
        /// The main reset. In a further domain it falls two edges late.
        pub main_reset: Sig,
        /// For a further domain: the main cycle count, in Gray code.
        pub gray_time: Sig,
        /// What the conditions make of [`Outputs::watched`].
        pub verdict: Option<Verdict>,
    }

    /// The probes of one clock edge.
    pub struct Sample {
        pub probes: Probes,
        /// Their word a stage later, if that takes no registers.
        pub later: Option<Sig>,
        /// One bit for each record; low for those that the core adds by itself.
        pub fired: Sig,
        pub any_fired: Sig,
        /// One bit for each record: it happened, whatever the filters.
        pub happened: Sig,
        /// Cycles since the ports had these values.
        pub stage: u32,
        /// An event that the recorder triggers on fired and matched.
        pub hit: Sig,
        pub tails: Tails,
        /// In a further domain, the main count at that edge, in Gray code.
        pub time: Sig,
    }

    pub struct Outputs {
        pub now: Sample,
        /// In a further domain: what the next edge will deliver.
        pub next: Option<Sample>,
        /// The data path's reset, which lasts until the first sample that counts.
        pub reset: Sig,
        /// In the main domain, that reset a cycle early.
        pub reset_is_next: Sig,
        /// For the conditions, if the core has tables.
        pub watched: Option<Watched>,
    }
}

/// A value, how many stages after the probes it is, and how many registers it combines.
#[derive(Clone, Copy)]
struct Timed {
    value: Sig,
    stage: u32,
    terms: u32,
}

/// An event, before any switch.
struct Seen {
    happened: Timed,
    /// By field, the bits under its mask that differ from its value, at stage 1.
    mismatches: Vec<(String, Sig)>,
    /// With tables, whether each of those fields matches, out of a register.
    matches: BTreeMap<String, Late>,
}

struct Sampler<'a> {
    b: Block,
    lane: &'a Lane<'a>,
    inputs: &'a Inputs,
    sampled: Probes,
    /// The domain's own reset; low for the main one, whose reset acts further on.
    held: Sig,
    /// The sample at stage 1 was taken in the domain's own reset.
    was_reset: Sig,
    /// The sample at stage 1 is the first after the domain's own reset.
    is_first: Sig,
}

/// The name under which [`Inputs::probe`] has the strobe of a software event.
pub fn software_strobe(event: &Event) -> String {
    format!("{} written", event.name)
}

/// `clock` has the domain's own reset.
pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Outputs {
    lane.module("sampler", clock, ABOUT, inputs, |b, inputs| {
        let own_reset = b.clock.reset.expect("every domain has a reset port");
        let was_reset = b.flop("was_reset", own_reset);
        let sampled = first_stage(lane, b, &inputs.probe, was_reset);
        let is_first = b.flop("is_first", was_reset).note("Change events fire with their value after reset");
        let held = if lane.is_main() { low() } else { own_reset };
        let sampler = Sampler { b, lane, inputs: &inputs, sampled, held, was_reset, is_first };
        let (sample, stages, watched) = sampler.sample();
        if !lane.is_main() {
            return Outputs { watched, ..sampler.last_further_stage(sample, stages) };
        }
        let reset_is_next = own_reset | delayed_any(b, "was_reset", was_reset, stages - 1);
        let reset = if stages == 1 { was_reset } else { b.flop("reset", reset_is_next) };
        Outputs { now: sample, next: None, reset, reset_is_next, watched }
    })
}

/// The ports that carry fields, registered once.
fn first_stage(lane: &Lane, b: Block, inputs: &Probes, was_reset: Sig) -> Probes {
    let (mut sampled, mut ports) = (Probes::default(), Vec::new());
    for record in lane.stream.fired_records(&lane.layout.schema) {
        lane.stream.scopes(record).concat().iter().for_each(|member| member.wire.collect_ports(&mut ports));
    }
    let ports: BTreeMap<_, _> = ports.into_iter().collect();
    ports.keys().filter(|port| *port != CYCLE_PORT).for_each(|port| sampled.insert(port, inputs.port(port)));
    let mut sampled = sampled.map("_s1", |name, value| b.flop(name, value));
    if let Some(bits) = ports.get(CYCLE_PORT) {
        sampled.insert(CYCLE_PORT, counter(b, "cycle", was_reset, zeros(*bits), high()).value);
    }
    sampled
}

/// Whether `value` is high in this cycle, or was in the ones before it that make `cycles` in all.
fn delayed_any(b: Block, name: &str, value: Sig, cycles: u32) -> Sig {
    if cycles == 0 {
        return low();
    }
    value | (1..cycles).fold(low(), |earlier, age| b.flop(&format!("{name}_d{age}"), value | earlier))
}

impl Sampler<'_> {
    /// The sample, the stage at which it is, and what the conditions watch.
    fn sample(&self) -> (Sample, u32, Option<Watched>) {
        let Self { b, lane, .. } = *self;
        let seen: Vec<_> = lane.stream.records.iter().map(|record| self.seen(record)).collect();
        let (mut fired, mut hits): (Vec<_>, Vec<_>) =
            lane.events().zip(&seen).map(|(event, seen)| self.event(event, seen)).unzip();
        let watched = self.inputs.verdict.as_ref().map(|verdict| {
            let watched = self.watched(&seen);
            self.obey(verdict, watched.stage, &mut fired, &mut hits);
            watched
        });
        if fired.iter().map(|event| event.terms).sum::<u32>() > TERMS_IN_A_CYCLE {
            for (event, timed) in lane.events().zip(&mut fired).filter(|(_, timed)| timed.terms > 1) {
                *timed = self.registered(&format!("{}_fired", event.name), *timed);
            }
        }
        let (any_fired, hit) = (self.any_of("any_fired", &fired), self.any_of("hit", &hits));
        let (tails, probes, tail_stages) = tails::measure(lane, b, &self.sampled);

        let stages = any_fired.stage.max(hit.stage).max(1 + tail_stages);
        let fired =
            lane.events().zip(&fired).map(|(event, timed)| self.at(&format!("{}_fired", event.name), *timed, stages));
        let happened = lane.events().zip(&seen).map(|(event, seen)| {
            seen.as_ref().map_or(low(), |seen| self.at(&format!("{}_seen", event.name), seen.happened, stages))
        });
        // What nothing reads is dropped, so there is one memory unless instruments need the earlier stage.
        let has_instruments = !lane.layout.schema.spans.is_empty() || !lane.domain().instruments.counters.is_empty();
        let later = self.in_memory("probes_later", &probes, 1 + tail_stages, stages + 1).filter(|_| !has_instruments);
        let sample = Sample {
            probes: self.delayed(probes, 1 + tail_stages, stages),
            later,
            fired: concat(fired),
            happened: concat(happened),
            stage: stages,
            any_fired: self.at("any_fired", any_fired, stages),
            hit: self.at("hit", hit, stages),
            tails: tails.delayed(Stages::flowing(b), stages - 1 - tail_stages),
            time: zeros(0),
        };
        (sample, stages, watched)
    }

    /// `probes`, which are at stage `from`, at stage `to`.
    fn delayed(&self, probes: Probes, from: u32, to: u32) -> Probes {
        if let Some(word) = self.in_memory("probes_delayed", &probes, from, to) {
            return probes.unpacked(self.b, word);
        }
        (from + 1..=to)
            .fold(probes, |probes, at| probes.map(&format!("_s{at}"), |name, value| self.b.flop(name, value)))
    }

    /// Registers a further domain's sample, which is at `stage`, and gives it the time of its edge.
    fn last_further_stage(&self, next: Sample, stage: u32) -> Outputs {
        let (b, main_reset, last) = (self.b, self.inputs.main_reset, stage + 1);
        let flow = Stages::flowing(b);
        let time_meta = b.flop("time_meta", self.inputs.gray_time).crossing().mark_synchronizer();
        let time_seen = b.flop("time_seen", time_meta).mark_synchronizer();
        let next_time = if stage == 1 { time_meta } else { flow.delay("time", time_seen, stage - crossing::STAGES) };
        let reset = b.wire("reset", delayed_any(b, "main_reset", main_reset, 1 + last - crossing::STAGES));

        // A domain that was running before the main reset ended has its change events fire all the same.
        let is_fresh = b.flop("is_fresh", reset).note("The first sample after the main reset");
        let announces = is_fresh & !flow.delay("held", self.held, last);
        let is_state = self.lane.events().map(|event| if event.firing == Firing::Change { high() } else { low() });
        let announced = concat(is_state).masked(announces);
        let now = Sample {
            probes: next.probes.map(&format!("_s{last}"), |name, value| b.flop(name, value)),
            later: None,
            fired: b.flop("fired", next.fired) | announced,
            any_fired: b.flop("any_fired", next.any_fired) | announced.any(),
            happened: b.flop("happened", next.happened) | announced,
            stage: last,
            hit: b.flop("hit", next.hit),
            tails: next.tails.delayed(flow, 1),
            time: if stage == 1 { time_seen } else { b.flop("time", next_time) },
        };
        Outputs { now, next: Some(Sample { time: next_time, ..next }), reset, reset_is_next: low(), watched: None }
    }

    fn at(&self, name: &str, timed: Timed, stage: u32) -> Sig {
        (timed.stage + 1..=stage).fold(timed.value, |value, stage| self.b.flop(&format!("{name}_s{stage}"), value))
    }

    /// A stage later, unless this is a further domain.
    fn registered(&self, name: &str, timed: Timed) -> Timed {
        if !self.lane.is_main() {
            return timed;
        }
        Timed { value: self.at(name, timed, timed.stage + 1), stage: timed.stage + 1, terms: 1 }
    }

    fn any_of(&self, name: &str, values: &[Timed]) -> Timed {
        let stage = values.iter().map(|timed| timed.stage).max().unwrap_or(1);
        let values = values.iter().enumerate().map(|(index, timed)| self.at(&format!("{name}_{index}"), *timed, stage));
        let terms = concat(values.filter(|value| !value.is_all(false)));
        self.reduced(name, terms, stage, TERMS_IN_A_CYCLE)
    }

    /// The OR of `terms`, which are at `stage`.
    fn reduced(&self, name: &str, terms: Sig, stage: u32, most_terms: u32) -> Timed {
        let most_terms = if self.lane.is_main() { most_terms } else { terms.width() };
        let (value, stages) = Stages::flowing(self.b).any(name, terms, most_terms);
        Timed { value, stage: stage + stages, terms: terms.width().div_ceil(16u32.pow(stages)) }
    }
}
