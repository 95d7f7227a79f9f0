//! Tables of fields: payloads, contexts and structures.

use std::collections::HashSet;

use super::item::{Item, Table};
use super::ports::{Claim, Ports};
use super::{Result, types};
use crate::error::quoted;
use crate::layout::bits_for;
use crate::model::{Enumeration, Field, Show, Type};
use crate::{keys, limits};

const BASES: &[(&str, u32)] = &[
    ("2", 2),
    ("8", 8),
    ("10", 10),
    ("16", 16),
    ("bin", 2),
    ("binary", 2),
    ("oct", 8),
    ("octal", 8),
    ("dec", 10),
    ("decimal", 10),
    ("hex", 16),
    ("hexadecimal", 16),
];

/// Where a table of fields stands.
#[derive(Clone, Copy)]
pub struct Place<'p> {
    /// A field's port is `<prefix>_<field>`.
    pub prefix: &'p str,
    pub domain: usize,
}

/// Reads fields, and remembers their ports.
pub struct FieldReader {
    pub ports: Ports,
    enums: Vec<Enumeration>,
    label_bytes: usize,
}

impl FieldReader {
    pub fn new(ports: Ports, enums: Vec<Enumeration>) -> Self {
        Self { ports, enums, label_bytes: 0 }
    }

    pub fn read(&mut self, entries: &[Item], place: Place) -> Result<Vec<Field>> {
        self.members(entries, place, 0)
    }

    fn members(&mut self, entries: &[Item], place: Place, depth: usize) -> Result<Vec<Field>> {
        let names: HashSet<_> = entries.iter().map(|entry| entry.key).collect();
        let mut fields = Vec::new();
        let mut bits = 0;
        for entry in entries {
            let field = self.field(entry, place, depth)?;
            let length = format!("{}_length", field.name);
            if matches!(field.ty, Type::DynamicArray { .. }) && names.contains(&*length) {
                let cause = format!("`{}` brings a field `{length}`, and there is one already", field.name);
                return Err(entry.key_mistake(cause, format!("remove or rename `{length}`")));
            }
            if depth > 0 && field.name == "bits_0" {
                let cause = "a structure with a member `bits_0` would be read as one wide integer";
                return Err(entry.key_mistake(cause, "rename it, or use a type such as \"u128\""));
            }
            bits += field.ty.port_bits();
            if bits > limits::EVENT_BITS {
                let cause = format!("with this field there are more than {} bits in one event", limits::EVENT_BITS);
                return Err(entry.key_mistake(cause, "split the event"));
            }
            fields.push(field);
        }
        Ok(fields)
    }

    fn field(&mut self, entry: &Item, place: Place, depth: usize) -> Result<Field> {
        let name = entry.key_as_name()?.to_owned();
        let table =
            entry.table_or_value(keys::FIELD).map_err(|mistake| forgotten_fields_key(entry).unwrap_or(mistake))?;
        let given_port = table.read("port", Item::name)?;
        let port = given_port.map_or_else(|| format!("{}_{name}", place.prefix), str::to_owned);
        if let Some(members) = table.get("fields") {
            let ty = self.structure(&table, members, Place { prefix: &port, ..place }, depth)?;
            return Ok(Field { name, port, ty, show: Show::Value });
        }

        let ty = self.leaf_type(&table)?;
        let field = Field { name, port, show: show(&table, &ty, depth)?, ty };
        let span = table.get("port").map_or(entry.key_span.clone(), Item::span);
        let claim = Claim { span, domain: place.domain, bits: field.ty.port_bits(), named: given_port.is_some() };
        self.ports.claim(&field.port, claim.clone())?;
        if let Type::DynamicArray { max_length, .. } = field.ty {
            self.ports.claim(&field.length_port(), Claim { bits: bits_for(max_length.into()), ..claim })?;
        }
        Ok(field)
    }

    fn structure(&mut self, table: &Table, members: &Item, place: Place, depth: usize) -> Result<Type> {
        table.forbid(&["base", "enum", "show"], "a structure")?;
        table.read("type", |ty| {
            ty.choice(&[("struct", ())]).map_err(|_| ty.mistake("a structure has no `type`", "remove it"))
        })?;
        if depth >= limits::NESTING {
            return Err(members.key_mistake(format!("structures nest at most {} deep", limits::NESTING), "flatten it"));
        }
        let entries = members.entries()?;
        if entries.is_empty() {
            return Err(members.mistake("a structure needs a field", "add one, or remove the structure"));
        }
        Ok(Type::Struct(self.members(&entries, place, depth + 1)?))
    }

    fn leaf_type(&mut self, table: &Table) -> Result<Type> {
        let mut ty = types::read(table.require("type", "\"u8\"")?)?;
        let Type::Integer { bits, signed, base, labels } = types::innermost(&mut ty) else {
            table.forbid(&["base", "enum"], "this type: it is for integers such as \"u1\" or \"i16\"")?;
            return Ok(ty);
        };
        *base = table.read("base", |item| item.choice(BASES))?.unwrap_or(10);
        *labels = table.read("enum", |item| self.enumeration(item, *bits, *signed))?;
        Ok(ty)
    }

    fn enumeration(&mut self, item: &Item, bits: u32, signed: bool) -> Result<Enumeration> {
        let found = &self.enums[item.reference("enumeration", self.enums.iter().map(|known| &*known.name))?];
        if bits > 64 {
            return Err(item.mistake("an enumeration has at most 64 bits", "narrow the type, or remove `enum`"));
        }
        let type_name = |bits, signed| format!("{}{bits}", if signed { 'i' } else { 'u' });
        let misfit = |bits: u32, signed: bool| {
            let held = if signed { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1i128 << bits };
            let values = found.labels.iter().flat_map(|label| [(label, label.first), (label, label.last)]);
            values.into_iter().find(|(_, value)| !held.contains(value))
        };
        if let Some((label, value)) = misfit(bits, signed) {
            let cause = format!(
                "the enumeration `{}` does not fit in `{}`: {} is {value}",
                found.name,
                type_name(bits, signed),
                quoted(&label.name)
            );
            let types = [signed, !signed].into_iter().flat_map(|signed| (1..=64).map(move |bits| (bits, signed)));
            let suggestion = match types.into_iter().find(|(bits, signed)| misfit(*bits, *signed).is_none()) {
                Some((bits, signed)) => format!("use `type = \"{}\"`", type_name(bits, signed)),
                None => "keep its values within 64 bits".to_owned(),
            };
            return Err(item.mistake(cause, suggestion));
        }
        // The constant stands for a label's values.
        self.label_bytes += found.labels.iter().map(|label| label.name.len() + 8).sum::<usize>();
        if self.label_bytes > limits::LABEL_BYTES_IN_USE {
            let cause = format!("the labels of all fields exceed {} MiB", limits::LABEL_BYTES_IN_USE >> 20);
            return Err(item.mistake(cause, "use fewer or shorter labels"));
        }
        Ok(found.clone())
    }
}

fn show(table: &Table, ty: &Type, depth: usize) -> Result<Show> {
    let shows = [("counter", Show::Counter), ("code", Show::Code), ("value", Show::Value)];
    let show = table.read("show", |show| show.choice(&shows))?.unwrap_or(Show::Value);
    let (fits, rule) = match show {
        Show::Value => return Ok(show),
        Show::Counter => (types::is_scalar(ty), "a counter is one number"),
        Show::Code => {
            (matches!(ty, Type::Integer { bits: ..=64, signed: false, .. }), "an address is one unsigned integer")
        }
    };
    if depth > 0 || !fits {
        table.forbid(&["show"], &format!("this field: {rule} of at most 64 bits, outside any structure"))?;
    }
    Ok(show)
}

/// Recognises `header = { source = "u4", target = "u4" }`, which is meant as a structure.
fn forgotten_fields_key(entry: &Item) -> Option<crate::error::Mistake> {
    let members = entry.entries().ok()?;
    let is_member =
        |member: &Item| !keys::FIELD.contains(&member.key) && (member.is_table() || types::read(member).is_ok());
    let suggestion =
        format!("write `{0} = {{ type = \"u8\" }}`, or for a structure `{0} = {{ fields = {{ ... }} }}`", entry.key);
    members
        .iter()
        .all(is_member)
        .then(|| entry.key_mistake(format!("`{}` has neither `type` nor `fields`", entry.key), suggestion))
}
