//! Works out the facts about a cycle that a table can choose from: which events fire, how their fields stand to their
//! masks and bounds, and which spans are stuck.
//!
//! All come out at [`Watched::facts_stage`]. Reset closes every span.

use std::collections::BTreeMap;

use tracefab_schema::Schema;
use tracefab_schema::control::Setting;
use tracefab_schema::control::conditions::{FieldBit, FieldTest, Input, Table};
use tracefab_schema::model::{Event, Field, Span, Type};

use crate::control::Controls;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Design, Sig, all, concat, high, low, ports};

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
}

const ABOUT: &str = "Works out the facts about each cycle that conditions can ask for.";
/// The bits that one carry chain compares in a cycle.
const CHAIN_BITS: u32 = 16;
/// The bits that three levels of gates join, and that a register before them joins into one.
const JOINED_BITS: u32 = 56;
const JOINED_IN_A_STAGE: u32 = 16;
/// The count of open spans stops at its greatest, and is then too low, so it never makes a span seem stuck.
const OPEN_COUNT_BITS: u32 = 10;

ports! {
    /// What a sampler knows, before any filter or enable.
    pub struct Watched {
        /// A port, at stage 1.
        pub probe: BTreeMap<String, Sig>,
        /// By event and field, the bits that differ from its value under its mask, at stage 1.
        pub mismatches: BTreeMap<String, BTreeMap<String, Sig>>,
        /// The event fires.
        pub happened: BTreeMap<String, Sig>,
        /// The stage of `happened`, and of the facts.
        pub stage: u32,
    }

    struct Inputs {
        watched: Watched,
        controls: Controls,
    }
}

impl Watched {
    /// The first stage at which the tests of the fields of `events` can be ready.
    pub fn facts_stage<'a>(events: impl Iterator<Item = &'a Event>) -> u32 {
        let stage_of = |event: &Event, field: &Field| {
            let bits = field.ty.port_bits();
            let joins = [JOINED_BITS, JOINED_BITS * JOINED_IN_A_STAGE].into_iter().filter(|most| bits > *most).count();
            let matched = if event.matches.contains(&field.name) { joins as u32 } else { 0 };
            2 + matched.max(u32::from(event.bounds(field) > 0 && bits > CHAIN_BITS))
        };
        events.flat_map(|event| event.fields.iter().map(move |field| stage_of(event, field))).max().unwrap_or(2)
    }
}

/// One bit for each of the table's inputs, in a module of this `name`.
pub fn build(design: &Design, name: &str, schema: &Schema, table: &Table, source: &Source) -> Sig {
    let inputs = Inputs { watched: source.watched.clone(), controls: source.controls.clone() };
    let outputs = design.module(name, source.clock, ABOUT, inputs, |b, Inputs { watched, controls }| {
        let mut facts = Facts { b, schema, watched, controls, known: BTreeMap::new() };
        ("facts", concat(table.inputs.iter().map(|input| facts.get(input))))
    });
    outputs.1
}

struct Facts<'a> {
    b: Block,
    schema: &'a Schema,
    watched: Watched,
    controls: Controls,
    known: BTreeMap<FieldBit, Sig>,
}

impl Facts<'_> {
    fn get(&mut self, input: &Input) -> Sig {
        match input {
            Input::Fired(event) => self.watched.happened[event],
            Input::Is(bit) => {
                let fact = self.test(bit);
                self.known.insert(bit.clone(), fact);
                fact
            }
            Input::Was(bit) => self.b.flop(&format!("{}_before", name_of(bit)), self.known[bit]),
            Input::Stuck(name) => {
                self.stuck(self.schema.spans.iter().find(|span| span.name == *name).expect("it is listed"))
            }
        }
    }

    fn field(&self, event: &str, field: &str) -> &Field {
        let fields = self.schema.events.iter().filter(|it| it.name == event).flat_map(|event| &event.fields);
        fields.into_iter().find(|it| it.name == field).expect("it is the schema's own")
    }

    /// `value`, which is at `stage`, at the stage of the facts.
    fn aligned(&self, name: &str, value: Sig, stage: u32) -> Sig {
        Stages::flowing(self.b).delay(name, value, self.watched.stage - stage)
    }

    fn test(&self, bit: &FieldBit) -> Sig {
        let (b, name) = (self.b, name_of(bit));
        let (FieldTest::Above(at) | FieldTest::Equals(at)) = bit.test else {
            let mismatches = self.watched.mismatches[&bit.event][&bit.field];
            let (differs, stages) = Stages::flowing(b).any(&format!("{name}_not"), mismatches, JOINED_BITS);
            return self.aligned(&name, !differs, 1 + stages);
        };
        let field = self.field(&bit.event, &bit.field);
        let value = self.watched.probe[&field.port];
        // With its sign inverted, a signed value counts up from its least.
        let value = match field.ty {
            Type::Integer { signed: true, bits, .. } => concat([value.bits(0..bits - 1), !value.msb()]),
            _ => value,
        };
        let headroom = self.controls.setting(&Setting::Bound(bit.event.clone(), bit.field.clone(), at));
        let parts = || value.chunks(CHAIN_BITS).into_iter().zip(headroom.chunks(CHAIN_BITS)).enumerate();
        let is_split = value.width() > CHAIN_BITS;
        let staged =
            |what: &str, part, value| if is_split { b.flop(&format!("{name}_{what}_{part}"), value) } else { value };
        let equals = parts().map(|(part, (value, headroom))| staged("part_equals", part, (value ^ headroom).all()));
        let above = parts().map(|(part, (value, headroom))| {
            let sum = value.resize(value.width() + 1) + headroom.resize(value.width() + 1);
            staged("part_above", part, b.wire(&format!("{name}_sum_{part}"), sum).msb())
        });
        let result = match bit.test {
            FieldTest::Above(_) => above.zip(equals).fold(low(), |lower, (above, equals)| above | (equals & lower)),
            _ => all(equals),
        };
        self.aligned(&name, result, 1 + u32::from(is_split))
    }

    fn stuck(&self, span: &Span) -> Sig {
        let (b, name) = (self.b, |what: &str| format!("{}_{what}", span.name));
        let port = span.end_flag.as_ref().map(|flag| &self.field(&span.end, flag).port);
        let flag = port.map_or(high(), |port| self.watched.probe[port].any());
        let begins = self.watched.happened[&span.begin];
        let ends = b.wire(&name("ends"), self.watched.happened[&span.end] & self.aligned(&name("is_last"), flag, 1));
        let count = b.state(&name("open"), OPEN_COUNT_BITS, 0).note("The spans that were open before this cycle");
        let is_open = b.state(&name("is_open"), 1, 0);
        // It shows a cycle late, so it stops short of the top.
        let is_full = b.flag(&name("is_full"), count.above(2).all());
        let (rises, falls) = (begins & !ends & !is_full, ends & !begins & is_open);
        count.when(rises | falls, count + concat([high(), ends.repeat(OPEN_COUNT_BITS - 1)]));
        is_open.when(rises, high()).when(falls, count.above(1).any());
        b.wire(&name("stuck"), is_open & !ends)
    }
}

fn name_of(FieldBit { event, field, test }: &FieldBit) -> String {
    match test {
        FieldTest::Matches => format!("{event}_{field}_matches"),
        FieldTest::Above(at) => format!("{event}_{field}_above_{at}"),
        FieldTest::Equals(at) => format!("{event}_{field}_equals_{at}"),
    }
}
