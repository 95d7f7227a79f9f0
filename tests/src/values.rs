//! Events as flat lists of values, so that the stimulus and every reader can be compared.
//!
//! What is expected comes from the schema's own fields and ports, and not from the layout, so that a fault there shows.

use bitvec::prelude::*;
use tracefab_decoder::{Event, Value};
use tracefab_schema::Layout;
use tracefab_schema::model::{Field, Type};
use tracefab_sim::{Fired, Probes};

/// An event with its structures and arrays flattened.
#[derive(Clone, Debug)]
pub struct FlatEvent {
    /// Its time.
    pub cycles: u64,
    /// That of its class.
    pub name: String,
    /// An element of an array has its index for a name, as in `[0]`.
    pub values: Vec<(String, Leaf)>,
}

/// The value of a field that has no parts.
#[derive(Clone, Debug)]
pub enum Leaf {
    /// With the size of its port, if it comes from the stimulus.
    Integer(i128, Option<u32>),
    /// A floating-point number.
    Float(f64),
    /// A string.
    Text(String),
    /// Babeltrace 2.0 prints an empty string as the text that the field had in an earlier event.
    TextUnlessEmpty(String),
    /// Printed in base 2, 8 or 16, where a negative number shows as its bits.
    PrintedBits(u64),
    /// Printed in base 10, with six digits unless it is an integer.
    PrintedNumber(String),
}

impl FlatEvent {
    /// What readers should make of `fired`. User fields in the packet context come from `main_probes`.
    pub fn expected(layout: &Layout, fired: &Fired, cycles: u64, main_probes: &Probes) -> Self {
        let schema = &layout.schema;
        let (domain, event) =
            (&schema.domains[fired.domain], layout.event(&layout.streams[fired.domain].records[fired.record]));
        let mut flat = Self { cycles, name: event.name.clone(), values: Vec::new() };
        flat.push_fields(&schema.packet_context, main_probes);
        if domain.counts_cycles {
            flat.values.push(("cycle".into(), Leaf::Integer(fired.cycle.into(), None)));
        }
        for fields in [&domain.context, &event.context, &event.fields] {
            flat.push_fields(fields, &fired.probes);
        }
        flat
    }

    /// What our decoder made of an event, with the fields of the packet context that are in `user_fields`.
    pub fn decoded(event: Event, user_fields: &[Field]) -> Self {
        let mut flat = Self { cycles: event.cycles(), name: event.name().into(), values: Vec::new() };
        let context = event.packet().context().into_iter().flatten();
        let context = context.filter(|(name, _)| user_fields.iter().any(|field| field.name == *name));
        context.chain(event.fields()).for_each(|(name, value)| flat.push_decoded(name, value));
        flat
    }

    /// Whether `read` is a reader's view of this expected event.
    pub fn matches(&self, read: &Self) -> bool {
        (self.cycles, &self.name, self.values.len()) == (read.cycles, &read.name, read.values.len())
            && self
                .values
                .iter()
                .zip(&read.values)
                .all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.matches(&theirs.1))
    }

    /// See [`Leaf::TextUnlessEmpty`].
    pub fn doubt_strings(&mut self) {
        for (_, leaf) in &mut self.values {
            if let Leaf::Text(text) = leaf {
                *leaf = Leaf::TextUnlessEmpty(std::mem::take(text));
            }
        }
    }

    fn push_fields(&mut self, fields: &[Field], probes: &Probes) {
        for field in fields {
            let bits = |port: &str| probes.bits(probes.port(port));
            match &field.ty {
                Type::Struct(members) => self.push_fields(members, probes),
                Type::DynamicArray { element, max_length } => {
                    let length = bits(&field.length_port()).load_le::<u32>().min(*max_length);
                    self.values.push((format!("{}_length", field.name), Leaf::Integer(length.into(), None)));
                    self.push_port(&field.name, &Type::Array { element: element.clone(), length }, bits(&field.port));
                }
                ty => self.push_port(&field.name, ty, bits(&field.port)),
            }
        }
    }

    fn push_port(&mut self, name: &str, ty: &Type, port: &BitSlice<u8>) {
        let integer = |bits: &BitSlice<u8>, signed| {
            let value = if signed { bits.load_le::<i64>().into() } else { bits.load_le::<u64>().into() };
            Leaf::Integer(value, Some(bits.len() as u32))
        };
        let leaf = match ty {
            Type::Integer { bits: ..=64, signed, .. } => integer(port, *signed),
            Type::Integer { signed, .. } => {
                let word = |(index, word)| {
                    (format!("bits_{}", 64 * index), integer(word, *signed && 64 * (index + 1) >= port.len()))
                };
                return self.values.extend(port.chunks(64).enumerate().map(word));
            }
            Type::Bool => integer(port, false),
            Type::Float { bits: 32 } => Leaf::Float(f32::from_bits(port.load_le()).into()),
            Type::Float { .. } => Leaf::Float(f64::from_bits(port.load_le())),
            Type::String { .. } => {
                let bytes: Vec<u8> = port.chunks(8).map(|byte| byte.load_le()).take_while(|byte| *byte != 0).collect();
                Leaf::Text(String::from_utf8_lossy(&bytes).into())
            }
            Type::Array { element, length } => {
                let elements = port.chunks(element.port_bits() as usize).take(*length as usize).enumerate();
                return elements.for_each(|(index, bits)| self.push_port(&format!("[{index}]"), element, bits));
            }
            Type::DynamicArray { .. } | Type::Struct(_) => unreachable!("no array holds these"),
        };
        self.values.push((name.into(), leaf));
    }

    fn push_decoded(&mut self, name: &str, value: Value) {
        let leaf = match value {
            Value::Struct(members) => return members.for_each(|(name, value)| self.push_decoded(name, value)),
            Value::Array(elements) => {
                return elements.enumerate().for_each(|(index, value)| self.push_decoded(&format!("[{index}]"), value));
            }
            Value::Float(value) => Leaf::Float(value),
            Value::String(bytes, _) => Leaf::Text(String::from_utf8_lossy(bytes).into()),
            other => Leaf::Integer(other.as_i128().expect("a core sends no other type"), None),
        };
        self.values.push((name.into(), leaf));
    }
}

impl Leaf {
    fn matches(&self, read: &Self) -> bool {
        match (self, read) {
            (Leaf::Integer(ours, _), Leaf::Integer(theirs, _)) => ours == theirs,
            (Leaf::Integer(ours, _), Leaf::PrintedNumber(theirs)) => ours.to_string() == *theirs,
            (Leaf::Integer(ours @ 0.., _), Leaf::PrintedBits(theirs)) => *ours == i128::from(*theirs),
            (Leaf::Integer(ours, Some(bits)), Leaf::PrintedBits(theirs)) => (*ours as u64 ^ theirs) << (64 - bits) == 0,
            (Leaf::Float(ours), Leaf::Float(theirs)) => {
                ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan())
            }
            (Leaf::Float(ours), Leaf::PrintedNumber(theirs)) => theirs.parse::<f64>().is_ok_and(|theirs| {
                *ours == theirs || (ours - theirs).abs() <= 1e-5 * ours.abs() || (ours.is_nan() && theirs.is_nan())
            }),
            (Leaf::Text(ours), Leaf::Text(theirs)) => ours == theirs,
            (Leaf::Text(ours), Leaf::TextUnlessEmpty(theirs)) => ours == theirs || ours.is_empty(),
            _ => false,
        }
    }
}
