//! Fields as CTF sees them, each tied to the port bits that it carries.

use super::bits_for;
use crate::model::{Enumeration, Field, Type};

/// Stands in for a port in the `cycle` context field, which the core counts itself. No schema can name a port so.
pub const CYCLE_PORT: &str = "local cycle";

/// A field of a structure on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// As in the metadata.
    pub name: String,
    /// How its value is sent.
    pub wire: Wire,
}

/// A CTF field type. Element `i` of an array takes the probes of `element`, moved up by `i * stride` bits.
#[derive(Clone, Debug, PartialEq)]
pub enum Wire {
    /// One number.
    Scalar(Scalar),
    /// The probe's bytes up to its first zero, then a zero.
    String(Probe),
    /// A fixed number of elements.
    Array {
        /// The first; the others come from further up its port.
        element: Box<Wire>,
        /// How many.
        length: u32,
        /// The bits of the port from one to the next.
        stride: u32,
    },
    /// As many elements as the member just before it says. That member, `length_name`, carries the probe `length`,
    /// held to `max_length`.
    Sequence {
        /// The first; the others come from further up its port.
        element: Box<Wire>,
        /// The most that the port has room for.
        max_length: u32,
        /// The bits of the port from one to the next.
        stride: u32,
        /// The field before it that says how many are sent.
        length_name: String,
        /// The input that says so.
        length: Probe,
    },
    /// An integer wider than 64 bits is a structure of words named `bits_0`, `bits_64` and so on.
    Struct(Vec<Member>),
}

/// A number of at most 64 bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// How readers take its bits.
    pub kind: ScalarKind,
    /// Size on the wire. Where it exceeds the probe's, the value is zero- or sign-extended.
    pub bits: u32,
    /// In bits: 1 or 8.
    pub align: u32,
    /// Where they come from.
    pub probe: Probe,
}

/// How readers take the bits of a [`Scalar`].
#[derive(Clone, Debug, PartialEq)]
pub enum ScalarKind {
    /// As an integer.
    Integer {
        /// Whether it is in two's complement.
        signed: bool,
        /// The base to show it in.
        base: u32,
        /// The names of its values.
        labels: Option<Enumeration>,
    },
    /// As true or false.
    Bool,
    /// As an IEEE 754 number.
    Float,
}

/// Some bits of an input port.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    /// The input's name.
    pub port: String,
    /// The input's whole width.
    pub port_bits: u32,
    /// The lowest bit that is taken.
    pub lsb: u32,
    /// How many are taken.
    pub bits: u32,
}

impl Probe {
    fn whole(port: String, bits: u32) -> Self {
        Self { port, port_bits: bits, lsb: 0, bits }
    }
}

impl Scalar {
    /// Whether it is an integer that may be negative.
    pub fn is_signed(&self) -> bool {
        matches!(self.kind, ScalarKind::Integer { signed: true, .. })
    }

    /// A plain decimal number.
    pub fn unsigned(probe: Probe) -> Self {
        Self { kind: ScalarKind::Integer { signed: false, base: 10, labels: None }, bits: probe.bits, align: 1, probe }
    }
}

impl Wire {
    /// Alignment in bits, by CTF's rules.
    pub fn align(&self) -> u32 {
        match self {
            Wire::Scalar(scalar) => scalar.align,
            Wire::String(_) => 8,
            Wire::Array { element, .. } | Wire::Sequence { element, .. } => element.align(),
            Wire::Struct(members) => Member::struct_align(members),
        }
    }

    /// Where a value that follows bit `at` ends at the latest.
    fn end(&self, at: u32) -> u32 {
        let start = at.next_multiple_of(self.align());
        match self {
            Wire::Scalar(scalar) => start + scalar.bits,
            Wire::String(probe) => start + probe.bits + 8,
            Wire::Array { element, length, .. } | Wire::Sequence { element, max_length: length, .. } => {
                start + length * element.end(0)
            }
            Wire::Struct(members) => end_of_struct(start, members),
        }
    }

    /// Appends the name and width of every port that this field reads.
    pub fn collect_ports(&self, ports: &mut Vec<(String, u32)>) {
        match self {
            Wire::Scalar(Scalar { probe, .. }) | Wire::String(probe) => {
                ports.push((probe.port.clone(), probe.port_bits));
            }
            Wire::Array { element, .. } | Wire::Sequence { element, .. } => element.collect_ports(ports),
            Wire::Struct(members) => collect_ports(members, ports),
        }
    }
}

impl Member {
    /// Alignment in bits of a structure of `members`.
    pub fn struct_align(members: &[Member]) -> u32 {
        members.iter().map(|member| member.wire.align()).max().unwrap_or(1)
    }
}

pub(super) fn end_of_struct(at: u32, members: &[Member]) -> u32 {
    members.iter().fold(at.next_multiple_of(Member::struct_align(members)), |at, member| member.wire.end(at))
}

pub(super) fn collect_ports(members: &[Member], ports: &mut Vec<(String, u32)>) {
    members.iter().for_each(|member| member.wire.collect_ports(ports));
}

pub(super) fn has_string(ty: &Type) -> bool {
    match ty {
        Type::String { .. } => true,
        Type::Array { element, .. } | Type::DynamicArray { element, .. } => has_string(element),
        Type::Struct(members) => members.iter().any(|member| has_string(&member.ty)),
        Type::Integer { .. } | Type::Bool | Type::Float { .. } => false,
    }
}

pub(super) fn cycle_count(bits: u32) -> Member {
    Member { name: "cycle".into(), wire: Wire::Scalar(Scalar::unsigned(Probe::whole(CYCLE_PORT.into(), bits))) }
}

/// A scalar field widened to whole bytes.
pub(super) fn byte_sized(field: &Field) -> Wire {
    lower(&field.ty, &Probe::whole(field.port.clone(), field.ty.port_bits()), true, true)
}

pub(super) fn members(fields: &[Field], byte_aligned: bool) -> Vec<Member> {
    let mut members = Vec::new();
    for field in fields {
        let port = Probe::whole(field.port.clone(), field.ty.port_bits());
        let wire = if let Type::DynamicArray { element, max_length } = &field.ty {
            let length = Probe::whole(field.length_port(), bits_for(u64::from(*max_length)));
            let length_name = format!("{}_length", field.name);
            members.push(Member { name: length_name.clone(), wire: Wire::Scalar(Scalar::unsigned(length.clone())) });
            // Whole-byte elements keep all later padding the same whatever the length.
            let wire = lower(element, &port, byte_aligned, byte_aligned);
            let (max_length, stride) = (*max_length, element.port_bits());
            Wire::Sequence { element: Box::new(wire), max_length, stride, length_name, length }
        } else {
            lower(&field.ty, &port, false, byte_aligned)
        };
        members.push(Member { name: field.name.clone(), wire });
    }
    members
}

fn lower(ty: &Type, port: &Probe, whole_bytes: bool, byte_aligned: bool) -> Wire {
    let scalar = |kind, lsb, bits: u32| {
        let align = if whole_bytes { 8 } else { 1 };
        let probe = Probe { lsb, bits, ..port.clone() };
        Wire::Scalar(Scalar { kind, bits: bits.next_multiple_of(align), align, probe })
    };
    match ty {
        Type::Integer { bits: bits @ ..=64, signed, base, labels } => {
            scalar(ScalarKind::Integer { signed: *signed, base: *base, labels: labels.clone() }, 0, *bits)
        }
        Type::Integer { bits, signed, base, .. } => {
            let words = (0..*bits).step_by(64).map(|lsb| {
                let kind = ScalarKind::Integer { signed: *signed && lsb + 64 >= *bits, base: *base, labels: None };
                Member { name: format!("bits_{lsb}"), wire: scalar(kind, lsb, (bits - lsb).min(64)) }
            });
            Wire::Struct(words.collect())
        }
        Type::Bool => scalar(ScalarKind::Bool, 0, 1),
        Type::Float { bits } => scalar(ScalarKind::Float, 0, *bits),
        Type::String { max_bytes } => Wire::String(Probe { bits: 8 * max_bytes, ..port.clone() }),
        Type::Array { element, length } => Wire::Array {
            element: Box::new(lower(element, port, whole_bytes, byte_aligned)),
            length: *length,
            stride: element.port_bits(),
        },
        Type::Struct(fields) => Wire::Struct(members(fields, byte_aligned)),
        Type::DynamicArray { .. } => unreachable!("a checked schema has no dynamic array inside an array"),
    }
}
