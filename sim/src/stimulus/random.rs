//! Random field values for events at given times.

use std::iter::Peekable;

use fastrand::Rng;
use tracefab_schema::Layout;
use tracefab_schema::model::{Field, Firing, Type};

use super::{Stimulus, Strobes, is_probed};
use crate::{Port, Probes};

/// Fires events when a schedule says, with seeded random values.
pub struct Random<S: Iterator> {
    schedule: Peekable<S>,
    values: Values,
    strobes: Strobes,
    /// Set once, since no stimulus knows when a packet closes.
    packet_context: Vec<Input>,
    common_context: Vec<Input>,
    records: Vec<Inputs>,
    /// The records fired in this cycle.
    fired: Vec<usize>,
    /// The value that an input had before it was drawn again.
    before: Vec<u8>,
}

impl<S: Iterator> std::fmt::Debug for Random<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Random").finish_non_exhaustive()
    }
}

/// What one event reads.
#[derive(Default)]
struct Inputs {
    context: Vec<Input>,
    fields: Vec<Input>,
    on_change: bool,
}

struct Input {
    port: Port,
    length_port: Option<Port>,
    ty: Type,
}

struct Values {
    rng: Rng,
    awkward: bool,
    /// The value being made, and how many of its bits are done.
    bytes: Vec<u8>,
    bits: usize,
}

impl<S: Iterator<Item = (u64, usize)>> Random<S> {
    /// `schedule` gives cycles, in order, each with an index into the domain's records. Values are such as a design
    /// would give: labelled states, finite numbers and words.
    pub fn new(layout: &Layout, domain: usize, seed: u64, schedule: impl IntoIterator<IntoIter = S>) -> Self {
        let probes = Probes::new(layout, domain);
        let records = layout.streams[domain].records.iter().map(|record| {
            let event = layout.event(record);
            if !is_probed(event) {
                return Inputs::default();
            }
            let (context, fields) = (inputs(&event.context, &probes), inputs(&event.fields, &probes));
            Inputs { context, fields, on_change: event.firing == Firing::Change }
        });
        Self {
            schedule: schedule.into_iter().peekable(),
            values: Values { rng: Rng::with_seed(seed), awkward: false, bytes: Vec::new(), bits: 0 },
            strobes: Strobes::new(layout, domain, &probes),
            packet_context: if domain == 0 { inputs(&layout.schema.packet_context, &probes) } else { Vec::new() },
            common_context: inputs(&layout.schema.domains[domain].context, &probes),
            records: records.collect(),
            fired: Vec::new(),
            before: Vec::new(),
        }
    }

    /// Adds what a core must cope with: extreme values, bytes after a string's end, lengths above the maximum, half
    /// handshakes, and inputs that change in the cycle after they were sampled.
    pub fn awkward(mut self) -> Self {
        self.values.awkward = true;
        self
    }

    fn disturb(&mut self, record: usize, probes: &mut Probes) {
        let inputs = &self.records[record];
        self.values.draw(&self.common_context, probes);
        self.values.draw(&inputs.context, probes);
        if !inputs.on_change {
            self.values.draw(&inputs.fields, probes);
        }
        if let levels @ [_, _, ..] = &self.strobes.levels[record][..] {
            let level = levels[self.values.rng.usize(..levels.len())];
            self.strobes.set(level, probes);
        }
    }

    fn fire(&mut self, record: usize, probes: &mut Probes) {
        let inputs = &self.records[record];
        self.values.draw(&self.common_context, probes);
        self.values.draw(&inputs.context, probes);
        if let (true, Some(first)) = (inputs.on_change, inputs.fields.first()) {
            // An enumeration with one label has no other value to take, so the tries are bounded.
            probes.bytes(first.port).clone_into(&mut self.before);
            (0..16).any(|_| {
                self.values.draw(&inputs.fields, probes);
                probes.bytes(first.port) != self.before
            });
        } else {
            self.values.draw(&inputs.fields, probes);
        }
        self.strobes.raise(record, probes);
    }
}

impl<S: Iterator<Item = (u64, usize)>> Stimulus for Random<S> {
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64> {
        if cycle == 0 {
            self.values.draw(&self.packet_context, probes);
        }
        self.strobes.lower(probes);
        while let Some(record) = self.fired.pop() {
            if self.values.awkward {
                self.disturb(record, probes);
            }
        }
        while let Some((_, record)) = self.schedule.next_if(|(at, _)| *at <= cycle) {
            if !self.fired.contains(&record) {
                self.fire(record, probes);
                self.fired.push(record);
            }
        }
        self.strobes.next_change(cycle, self.schedule.peek().map(|(at, _)| *at))
    }
}

fn inputs(fields: &[Field], probes: &Probes) -> Vec<Input> {
    let of_field = |field: &Field| match &field.ty {
        Type::Struct(members) => inputs(members, probes),
        ty => {
            let length_port = matches!(ty, Type::DynamicArray { .. }).then(|| probes.port(&field.length_port()));
            vec![Input { port: probes.port(&field.port), length_port, ty: ty.clone() }]
        }
    };
    fields.iter().flat_map(of_field).collect()
}

impl Values {
    fn draw(&mut self, inputs: &[Input], probes: &mut Probes) {
        for input in inputs {
            self.bits = 0;
            self.bytes.clear();
            self.push_value(&input.ty);
            probes.write(input.port, &self.bytes);
            if let (Some(port), Type::DynamicArray { max_length, .. }) = (input.length_port, &input.ty) {
                let longest = if self.awkward { u64::MAX } else { u64::from(*max_length) };
                probes.set(port, self.rng.u64(..=longest));
            }
        }
    }

    fn push_value(&mut self, ty: &Type) {
        match ty {
            Type::Integer { bits, labels: Some(enumeration), .. } if !self.awkward => {
                let value = self.rng.choice(&enumeration.labels).map_or(0, |l| self.rng.i128(l.first..=l.last));
                self.push(value as u64, *bits);
            }
            Type::Float { bits } if !self.awkward || self.rng.bool() => {
                let value = f64::from(self.rng.i32(-1_000_000..1_000_000)) / 1000.0;
                self.push(if *bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }, *bits);
            }
            Type::Integer { bits, .. } | Type::Float { bits } => {
                for done in (0..*bits).step_by(64) {
                    let width = (bits - done).min(64);
                    let (any, top) = (self.rng.u64(..), 1 << (width - 1));
                    let extremes = [0, 1, u64::MAX, top, top - 1];
                    let pick = if self.awkward { extremes.get(self.rng.usize(..16)) } else { None };
                    self.push(pick.copied().unwrap_or(any), width);
                }
            }
            Type::Bool => {
                let value = self.rng.bool();
                self.push(value.into(), 1);
            }
            Type::String { max_bytes } => {
                let length = self.rng.u32(..=max_bytes);
                for index in 0..*max_bytes {
                    let is_letter = index < length || (self.awkward && index > length && self.rng.bool());
                    let byte = if is_letter { self.rng.lowercase() as u64 } else { 0 };
                    self.push(byte, 8);
                }
            }
            Type::Array { element, length } | Type::DynamicArray { element, max_length: length } => {
                (0..*length).for_each(|_| self.push_value(element));
            }
            Type::Struct(members) => members.iter().for_each(|member| self.push_value(&member.ty)),
        }
    }

    /// Appends the low `bits` of `value`.
    fn push(&mut self, value: u64, bits: u32) {
        let shift = self.bits % 8;
        let open_byte = if shift == 0 { 0 } else { self.bytes.pop().unwrap_or(0) };
        let joined = u128::from(value & u64::MAX >> (64 - bits)) << shift | u128::from(open_byte);
        self.bytes.extend_from_slice(&joined.to_le_bytes()[..(shift + bits as usize).div_ceil(8)]);
        self.bits += bits as usize;
    }
}
