//! Works out the facts about a cycle that a table can choose from: which events fire, how their fields stand to their
//! masks and bounds, and which spans are stuck.
//!
//! All come out at [`Watched::stage`]. Reset closes every span.

use std::collections::BTreeMap;

use tracefab_schema::Schema;
use tracefab_schema::control::Setting;
use tracefab_schema::control::conditions::{FieldBit, FieldTest, Input, Table};
use tracefab_schema::model::{Event, Field};

use super::bounds::{CHAIN_BITS, Compared};
use crate::control::Controls;
use crate::instruments::{Late, Seen, hang};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Design, Sig, concat, ports};

/// What the conditions need of a clock domain.
#[derive(Clone, Debug)]
pub struct Source {
    pub index: usize,
    /// With the reset of the domain's data path.
    pub clock: Clock,
    /// As this domain sees them.
    pub controls: Controls,
    pub watched: Watched,
    /// In the main domain: this one has left its reset.
    pub is_ready: Sig,
    /// Its switches trigger; low for the main domain, whose sampler tells the recorder itself.
    pub hit: Late,
}

const ABOUT: &str = "Works out the facts about each cycle that conditions can ask for.";
/// The bits that three levels of gates join, and that a register before them joins into one.
const JOINED_BITS: u32 = 56;
const JOINED_IN_A_STAGE: u32 = 16;

ports! {
    /// What a sampler knows, before any filter or enable.
    pub struct Watched {
        /// A port, at stage 1.
        pub probe: BTreeMap<String, Sig>,
        /// By event and field, whether it equals its value under its mask.
        pub matches: BTreeMap<String, BTreeMap<String, Late>>,
        /// The event fires.
        pub happened: BTreeMap<String, Late>,
        /// The sample at stage 1 was taken in reset.
        pub was_reset: Sig,
        /// The stage of the facts.
        pub stage: u32,
    }

    struct Inputs {
        watched: Watched,
        controls: Controls,
        /// Rises when the sequencer begins to listen.
        listens: Sig,
    }
}

impl Watched {
    /// Whether none of `mismatches`, which are at stage 1, is set.
    pub fn matches(b: Block, name: &str, mismatches: Sig) -> Late {
        let (differs, stages) = Stages::flowing(b).any(&format!("{name}_not"), mismatches, JOINED_BITS);
        Late { value: b.flop(name, !differs), stage: 2 + stages }
    }

    /// The first stage at which the facts of a domain can be ready, whose events are known as `happened` says.
    pub fn facts_stage(schema: &Schema, happened: &BTreeMap<String, u32>) -> u32 {
        let stage_of = |event: &Event, field: &Field| {
            let bits = field.ty.port_bits();
            let joins = [JOINED_BITS, JOINED_BITS * JOINED_IN_A_STAGE].into_iter().filter(|most| bits > *most).count();
            let matched = if event.matches.contains(&field.name) { joins as u32 } else { 0 };
            2 + matched.max(u32::from(event.bounds(field) > 0 && bits > CHAIN_BITS))
        };
        let events = schema.events.iter().filter(|event| happened.contains_key(&event.name));
        let tests = events.flat_map(|event| event.fields.iter().map(move |field| stage_of(event, field)));
        let stuck = |name: &String| schema.recorder.as_ref().is_some_and(|recorder| recorder.stuck.contains(name));
        let edges = schema.spans.iter().filter(|span| stuck(&span.name)).flat_map(|span| [&span.begin, &span.end]);
        let hangs = edges.filter_map(|event| Some(happened.get(event)? + hang::STAGES));
        tests.chain(hangs).chain(happened.values().map(|stage| stage + 1)).max().unwrap_or(2)
    }
}

/// One bit for each of the table's inputs, in a module of this `name`.
pub fn build(design: &Design, name: &str, schema: &Schema, table: &Table, source: &Source, listens: Sig) -> Sig {
    let inputs = Inputs { watched: source.watched.clone(), controls: source.controls.clone(), listens };
    let outputs = design.module(name, source.clock, ABOUT, inputs, |b, Inputs { watched, controls, listens }| {
        let mut facts = Facts { b, schema, watched, controls, listens, known: BTreeMap::new() };
        ("facts", concat(table.inputs.iter().map(|input| facts.get(input))))
    });
    outputs.1
}

struct Facts<'a> {
    b: Block,
    schema: &'a Schema,
    watched: Watched,
    controls: Controls,
    listens: Sig,
    known: BTreeMap<Input, Sig>,
}

impl Facts<'_> {
    fn get(&mut self, input: &Input) -> Sig {
        let fact = match input {
            Input::Fired(event) => {
                let Late { value, stage } = self.watched.happened[event];
                self.aligned(&format!("{event}_fires"), value, stage)
            }
            Input::Is(bit) => self.test(bit),
            Input::Was(bit) => self.b.flop(&format!("{}_before", name_of(bit)), self.known[&Input::Is(bit.clone())]),
            Input::Stuck(span) => self.stuck(span),
            Input::Sticks(span) => {
                // A hang that is older than the trigger must still meet it.
                let is_heard = self.known[&Input::Stuck(span.clone())] & self.listens;
                is_heard & !self.b.flop(&format!("{span}_was_heard"), is_heard)
            }
        };
        self.known.insert(input.clone(), fact);
        fact
    }

    /// `value`, which is at `stage`, at the stage of the facts.
    fn aligned(&self, name: &str, value: Sig, stage: u32) -> Sig {
        Stages::flowing(self.b).delay(name, value, self.watched.stage - stage)
    }

    fn test(&self, bit: &FieldBit) -> Sig {
        let (b, name) = (self.b, name_of(bit));
        let (FieldTest::Above(at) | FieldTest::Equals(at)) = bit.test else {
            let Late { value, stage } = self.watched.matches[&bit.event][&bit.field];
            return self.aligned(&name, value, stage);
        };
        let event = self.schema.events.iter().find(|event| event.name == bit.event).expect("it is the schema's own");
        let field = event.fields.iter().find(|field| field.name == bit.field).expect("it is the event's own");
        let value = self.watched.probe[&field.port];
        let [above, equals] = Compared { event, field, value }.with_bound(b, &name, &self.controls, at, true);
        self.aligned(&name, if bit.test == FieldTest::Above(at) { above } else { equals }, 2)
    }

    /// Whether the span of this name is stuck.
    fn stuck(&self, name: &str) -> Sig {
        let span = self.schema.spans.iter().find(|span| span.name == name).expect("it is listed");
        let (flow, stage) = (Stages::flowing(self.b), self.watched.stage - hang::STAGES);
        let early = |what: &str, value, from: u32| flow.delay(&format!("{name}_{what}"), value, stage - from);
        let happened = [&span.begin, &span.end].map(|event| {
            let Late { value, stage } = self.watched.happened[event];
            (event.clone(), early(event, value, stage))
        });
        let probes = self.watched.probe.iter().map(|(port, value)| (port.clone(), early(port, *value, 1)));
        let edges = Seen { happened: happened.into(), probes: probes.collect(), stage }.span(self.schema, span);
        let limit = self.controls.setting(&Setting::StuckAfter(name.to_owned()));
        let clock = self.b.clock.with_reset(early("reset", self.watched.was_reset, 1));
        hang::build(self.b.clocked(clock), span, hang::Inputs { edges, limit })
    }
}

fn name_of(FieldBit { event, field, test }: &FieldBit) -> String {
    match test {
        FieldTest::Matches => format!("{event}_{field}_matches"),
        FieldTest::Above(at) => format!("{event}_{field}_above_{at}"),
        FieldTest::Equals(at) => format!("{event}_{field}_equals_{at}"),
    }
}
