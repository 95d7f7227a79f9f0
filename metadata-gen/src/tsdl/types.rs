//! Named types, each declared once: `u12`, `hex32`, `time27`, `u16_align8`, `enum cpu_state`.

use std::collections::{BTreeMap, HashMap};

use tracefab_schema::layout::{Scalar, ScalarKind};
use tracefab_schema::model::{ByteOrder, Enumeration};

use super::text::{block, field_name, label, quoted};
use crate::{CLOCK, declared_base};

#[derive(Clone, Copy)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
    pub base: u32,
    pub align: u32,
    /// In a big-endian trace; such a field is aligned.
    pub little_endian: bool,
    pub counts_time: bool,
}

impl Integer {
    pub fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false, base: 10, align: 1, little_endian: false, counts_time: false }
    }

    fn family(self) -> &'static str {
        match (self.base, self.signed) {
            _ if self.counts_time => "time",
            (2, false) => "bin",
            (2, true) => "ibin",
            (8, false) => "oct",
            (8, true) => "ioct",
            (16, false) => "hex",
            (16, true) => "ihex",
            (_, false) => "u",
            (_, true) => "i",
        }
    }
}

/// Whether `name` has the shape of an alias, which TSDL's grammar would take for a type.
pub fn could_be_an_alias(name: &str) -> bool {
    let sized = name.split("_align").next().unwrap_or(name);
    let family = sized.trim_end_matches(|c: char| c.is_ascii_digit());
    family != sized && ["u", "i", "f", "time", "bin", "ibin", "oct", "ioct", "hex", "ihex"].contains(&family)
}

#[derive(Default)]
pub struct Types<'l> {
    /// Trace Compass reads an enumeration as little-endian unless its integer says otherwise itself.
    is_big_endian: bool,
    /// Declarations by family, size and name.
    aliases: BTreeMap<(&'static str, u32, String), String>,
    enums: Vec<String>,
    /// For each name of an enumeration, its labels and container in each use so far.
    enum_uses: HashMap<&'l str, Vec<(&'l Enumeration, String)>>,
}

impl<'l> Types<'l> {
    pub fn new(order: ByteOrder) -> Self {
        Self { is_big_endian: order == ByteOrder::Big, ..Self::default() }
    }

    /// The name of `scalar`'s type.
    pub fn scalar(&mut self, scalar: &'l Scalar, align: u32) -> String {
        let unsigned = Integer { align, ..Integer::unsigned(scalar.bits) };
        match &scalar.kind {
            ScalarKind::Bool => self.integer(unsigned),
            ScalarKind::Float => self.float(scalar.bits, align),
            ScalarKind::Integer { signed, base, labels } => {
                let base = declared_base(*base, scalar.bits);
                let container = self.integer(Integer { signed: *signed, base, ..unsigned });
                match labels {
                    Some(labels) => self.enumeration(labels, container),
                    None => container,
                }
            }
        }
    }

    /// The name of `integer`'s type.
    pub fn integer(&mut self, integer: Integer) -> String {
        let Integer { bits, signed, base, align, little_endian, counts_time } = integer;
        let suffix = align_suffix(align) + if little_endian { "_le" } else { "" };
        let order = if little_endian { Some("le") } else { self.is_big_endian.then_some("be") };
        self.alias(integer.family(), bits, &suffix, || {
            let mut attributes = format!("size = {bits}; align = {align};");
            attributes.extend(signed.then_some(" signed = true;"));
            attributes.extend((base != 10).then(|| format!(" base = {base};")));
            attributes.extend(order.map(|order| format!(" byte_order = {order};")));
            attributes.extend(counts_time.then(|| format!(" map = clock.{CLOCK}.value;")));
            format!("integer {{ {attributes} }}")
        })
    }

    /// Sections of the metadata, in an order that declares each name before its use.
    pub fn declarations(self) -> impl Iterator<Item = String> {
        [self.aliases.into_values().collect::<Vec<_>>().join("\n")].into_iter().chain(self.enums)
    }

    fn float(&mut self, bits: u32, align: u32) -> String {
        let exponent = if bits == 32 { 8 } else { 11 };
        self.alias("f", bits, &align_suffix(align), || {
            format!("floating_point {{ exp_dig = {exponent}; mant_dig = {}; align = {align}; }}", bits - exponent)
        })
    }

    fn alias(&mut self, family: &'static str, bits: u32, suffix: &str, definition: impl FnOnce() -> String) -> String {
        let name = format!("{family}{bits}{suffix}");
        let declaration = || format!("typealias {} := {name};", definition());
        self.aliases.entry((family, bits, name.clone())).or_insert_with(declaration);
        name
    }

    fn enumeration(&mut self, enumeration: &'l Enumeration, container: String) -> String {
        let uses = self.enum_uses.entry(&enumeration.name).or_default();
        let known = uses.iter().position(|other| *other.0 == *enumeration && other.1 == container);
        // `field_name` puts an underscore before nothing that starts with a digit, so this is no other's name.
        let name = match known.unwrap_or(uses.len()) {
            0 => format!("enum {}", field_name(&enumeration.name)),
            index => format!("enum _{}_{}", index + 1, enumeration.name),
        };
        if known.is_none() {
            let labels =
                enumeration.labels.iter().map(|entry| label(&quoted(&entry.name), entry.first, entry.last) + ",");
            self.enums.push(block(&format!("{name} : {container}"), labels) + ";");
            uses.push((enumeration, container));
        }
        name
    }
}

fn align_suffix(align: u32) -> String {
    if align > 1 { format!("_align{align}") } else { String::new() }
}
