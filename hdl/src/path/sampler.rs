//! Registers the probes and decides which events fired.

use tracefab_schema::control::Setting;
use tracefab_schema::layout::{CYCLE_PORT, Record};
use tracefab_schema::model::{Event, Firing};

use super::lane::Lane;
use super::probes::Probes;
use super::tails::{self, Tails};
use crate::parts::counter::counter;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, all, any, concat, high, low, zeros};

/// Signals that may meet on the way to the queue's write pointer without a register between.
const TERMS_IN_A_CYCLE: u32 = 8;
/// Mismatch bits that three levels of four-input gates take, beside an event's strobe and switches.
const MISMATCHES_IN_A_CYCLE: u32 = 56;

/// What the sampler reads, in its own clock domain.
pub struct Inputs<'a> {
    pub ports: Probes,
    /// The strobe of each software event, by its index in the schema.
    pub software: &'a dyn Fn(usize) -> Sig,
    pub setting: &'a dyn Fn(Setting) -> Sig,
    /// Low while the host or the recorder has stopped tracing.
    pub running: Sig,
    /// The domain's own reset; low for the main one, whose reset acts further on.
    pub held: Sig,
    /// Makes `"change"` events fire at the next edge.
    pub announce: Sig,
    pub least_stages: u32,
}

/// The probes of one clock edge, `stages` cycles later.
pub struct Sample {
    pub probes: Probes,
    /// One for each record; low for the trigger mark, which the recorder supplies.
    pub fired: Vec<Sig>,
    pub any_fired: Sig,
    /// An event that the recorder triggers on fired and matched.
    pub hit: Sig,
    pub tails: Tails,
    pub stages: u32,
}

/// A value, how many stages after the probes it is, and how many registers it combines.
#[derive(Clone, Copy)]
struct Timed {
    value: Sig,
    stage: u32,
    terms: u32,
}

struct Sampler<'a> {
    b: Block,
    lane: &'a Lane<'a>,
    inputs: &'a Inputs<'a>,
    sampled: Probes,
    announce: Sig,
}

/// `clock.reset` must last until the first sample that counts comes out.
pub fn build(lane: &Lane, clock: Clock, inputs: &Inputs) -> Sample {
    let about = "Registers the probes and decides which events fired. Each probe passes through at most one gate.";
    let b = lane.block("sampler", clock, about);
    let mut sampled = Probes::default();
    let mut ports = Vec::new();
    for record in &lane.stream.records {
        lane.stream.scopes(record).concat().iter().for_each(|member| member.wire.collect_ports(&mut ports));
    }
    let ports: std::collections::BTreeMap<_, _> = ports.into_iter().collect();
    ports.keys().filter(|port| *port != CYCLE_PORT).for_each(|port| sampled.insert(port, inputs.ports.port(port)));
    let mut sampled = sampled.map("_s1", |name, value| b.flop(name, value));
    if let Some(bits) = ports.get(CYCLE_PORT) {
        let was_held = b.flop("was_held", inputs.ports.port(&lane.domain().reset_port()));
        sampled.insert(CYCLE_PORT, counter(b, "cycle", was_held, zeros(*bits), high()).value);
    }
    let announce = b.flop("announce", inputs.announce).note("Change events report their value");
    let sampler = Sampler { b, lane, inputs, sampled, announce };

    let (mut fired, hits): (Vec<_>, Vec<_>) = lane.stream.records.iter().map(|record| sampler.event(record)).unzip();
    if fired.iter().map(|event| event.terms).sum::<u32>() > TERMS_IN_A_CYCLE {
        for (event, timed) in lane.events().zip(&mut fired).filter(|(_, timed)| timed.terms > 1) {
            *timed = sampler.registered(&format!("{}_fired", event.name), *timed);
        }
    }
    let any_fired = sampler.any_of("any_fired", &fired);
    let hit = sampler.any_of("hit", &hits);
    let (tails, probes, tail_stages) = tails::measure(lane, b, &sampler.sampled);

    let stages = any_fired.stage.max(hit.stage).max(1 + tail_stages).max(inputs.least_stages);
    let flow = Stages::flowing(b);
    let tails = tails.delayed(flow, stages - 1 - tail_stages);
    let probes = (2 + tail_stages..=stages).fold(probes, |p, stage| p.map(&format!("_s{stage}"), |n, v| b.flop(n, v)));
    let first = sampler.first_reports(stages);
    let fired = lane.events().zip(&fired).zip(&first).map(|((event, timed), first)| {
        let name = format!("{}_fired", event.name);
        b.wire(&name, sampler.at(&name, *timed, stages) | *first)
    });
    Sample {
        probes,
        fired: fired.collect(),
        any_fired: b.wire("any_fired", sampler.at("any_fired", any_fired, stages) | any(first.clone())),
        hit: b.wire("hit", sampler.at("hit", hit, stages)),
        tails,
        stages,
    }
}

impl Sampler<'_> {
    fn at(&self, name: &str, timed: Timed, stage: u32) -> Sig {
        (timed.stage + 1..=stage).fold(timed.value, |value, stage| self.b.flop(&format!("{name}_s{stage}"), value))
    }

    fn registered(&self, name: &str, timed: Timed) -> Timed {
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
        let (value, stages) = Stages::flowing(self.b).any(name, terms, most_terms);
        Timed { value, stage: stage + stages, terms: terms.width().div_ceil(16u32.pow(stages)) }
    }

    /// Whether the event is recorded, and whether it triggers the recorder.
    fn event(&self, record: &Record) -> (Timed, Timed) {
        let event = self.lane.layout.event(record);
        let name = |what: &str| format!("{}_{what}", event.name);
        let setting = |kind: fn(String) -> Setting| (self.inputs.setting)(kind(event.name.clone()));
        let never = Timed { value: low(), stage: 1, terms: 0 };
        let strobe = |value: Sig| Timed { value: self.b.flop(&name("strobe"), value), stage: 1, terms: 1 };
        let happened = match &event.firing {
            Firing::When(strobes) => {
                let levels = strobes.iter().map(|strobe| self.inputs.ports.port(&strobe.port).is(strobe.level.into()));
                strobe(all(levels) & !self.inputs.held)
            }
            Firing::Software => strobe((self.inputs.software)(record.event)),
            Firing::Change => self.changed(event, record),
            Firing::TriggerMark => return (never, never),
        };

        let mismatch = self.mismatch(event);
        let stage = happened.stage.max(mismatch.stage);
        let terms = happened.terms + mismatch.terms;
        let (happened, mismatch) =
            (self.at(&name("happened"), happened, stage), self.at(&name("miss"), mismatch, stage));
        let filtered = if event.matches.is_empty() { low() } else { setting(Setting::Filter) & mismatch };
        let switches = self.inputs.running & setting(Setting::Enable);
        let fired = Timed { value: happened & switches & !filtered, stage, terms };
        let fired = if switches.is_constant() { fired } else { self.registered(&name("fired"), fired) };
        let triggers = if self.lane.layout.schema.recorder.is_some() { setting(Setting::Trigger) } else { low() };
        let hit = Timed { value: happened & self.inputs.running & triggers & !mismatch, stage, terms };
        (fired, if triggers.is_all(false) { never } else { self.registered(&name("hit"), hit) })
    }

    /// Compares two bits to a gate, straight from the probes, so that the other fields need no second stage.
    fn changed(&self, event: &Event, record: &Record) -> Timed {
        let mut ports = Vec::new();
        record.payload.iter().for_each(|member| member.wire.collect_ports(&mut ports));
        ports.dedup();
        let pairs = |probes: &Probes| concat(ports.iter().map(|port| probes.port(&port.0))).chunks(2);
        let differs =
            pairs(&self.inputs.ports).into_iter().zip(pairs(&self.sampled)).map(|(new, old)| !new.equals(old));
        let differs = self.b.flop(&format!("{}_differs", event.name), concat(differs));
        let name = format!("{}_changed", event.name);
        let changed = self.reduced(&name, concat([differs, self.announce]), 1, TERMS_IN_A_CYCLE);
        let held = Timed { value: self.b.flop(&format!("{}_held", event.name), self.inputs.held), stage: 1, terms: 0 };
        Timed { value: changed.value & !self.at(&format!("{}_held", event.name), held, changed.stage), ..changed }
    }

    /// Whether any bit under a mask differs from its value.
    fn mismatch(&self, event: &Event) -> Timed {
        let fields = event.fields.iter().filter(|field| event.matches.contains(&field.name));
        let differences = fields.map(|field| {
            let setting =
                |kind: fn(_, _) -> Setting| (self.inputs.setting)(kind(event.name.clone(), field.name.clone()));
            (self.inputs.ports.port(&field.port) ^ setting(Setting::Value)) & setting(Setting::Mask)
        });
        let differences = self.b.flop(&format!("{}_mismatches", event.name), concat(differences));
        self.reduced(&format!("{}_miss", event.name), differences, 1, MISMATCHES_IN_A_CYCLE)
    }

    /// In a further domain that was running before the main reset ended, the change events' first reports.
    fn first_reports(&self, stages: u32) -> Vec<Sig> {
        let first = if self.lane.is_main() {
            zeros(1)
        } else {
            let fresh = self.b.state("fresh", 1, 1).otherwise(low()).note("The first sample after the main reset");
            fresh & !Stages::flowing(self.b).delay("held", self.inputs.held, stages)
        };
        self.lane.events().map(|event| if event.firing == Firing::Change { first } else { low() }).collect()
    }
}
