//! Tables of fields: payloads, contexts and structures.

use std::collections::HashSet;

use tracefab_design::{Expression, Reference, Shape};

use super::design::{self, Connector};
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

/// From this width, a field that `signals` makes is shown in base 16.
const HEXADECIMAL_BITS: u32 = 16;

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
    pub connector: Connector,
    enums: Vec<Enumeration>,
    label_bytes: usize,
}

impl FieldReader {
    pub fn new(ports: Ports, connector: Connector, enums: Vec<Enumeration>) -> Self {
        Self { ports, connector, enums, label_bytes: 0 }
    }

    pub fn read(&mut self, entries: &[Item], place: Place) -> Result<Vec<Field>> {
        self.members(entries, place, 0)
    }

    /// Adds a field for each of the design's `signals`, which come with their item and the field's name.
    pub fn add_signals(
        &mut self,
        fields: &mut Vec<Field>,
        signals: Vec<(Item, String, Reference)>,
        place: Place,
    ) -> Result<()> {
        let mut bits: u32 = fields.iter().map(|field| field.ty.port_bits()).sum();
        for (item, name, signal) in signals {
            let mut field = self.field_of(name, &signal, &item, place, 0)?;
            if let Type::Integer { bits: HEXADECIMAL_BITS.., signed: false, labels: None, base } = &mut field.ty {
                *base = 16;
            }
            bits += field.ty.port_bits();
            if bits > limits::EVENT_BITS {
                let cause = format!("with these signals there are more than {} bits in one event", limits::EVENT_BITS);
                return Err(item.mistake(cause, "name fewer, or split the event"));
            }
            if fields.iter().any(|known| known.name == field.name) {
                let cause = format!("`{}` would make a second field named `{}`", signal.path, field.name);
                return Err(item.mistake(cause, "give it a name of its own in `fields`"));
            }
            fields.push(field);
        }
        Ok(())
    }

    /// A field that is all of `signal`, which `item` names. A structure keeps its members.
    fn field_of(&mut self, name: String, signal: &Reference, item: &Item, place: Place, depth: usize) -> Result<Field> {
        let port = format!("{}_{name}", place.prefix);
        let ty = if is_structure(signal) && depth < limits::NESTING {
            self.members_of(signal, item, Place { prefix: &port, ..place }, depth)?
        } else {
            let ty = design::type_of(&signal.shape, item)?;
            self.ports
                .claim(&port, Claim { span: item.span(), domain: place.domain, bits: ty.port_bits(), named: false })?;
            self.connector.drive(&port, Expression::bits_of(signal), place.domain, item.span())?;
            ty
        };
        Ok(Field { name, port, ty, show: Show::Value })
    }

    fn members_of(&mut self, structure: &Reference, item: &Item, place: Place, depth: usize) -> Result<Type> {
        let members = structure.parts().into_iter();
        let members =
            members.map(|(name, member)| self.field_of(design::field_name(&name), &member, item, place, depth + 1));
        members.collect::<Result<_>>().map(Type::Struct)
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

        let stated = table.read("type", |item| {
            types::read(item).map_err(|mistake| self.connector.signal_as_type(item).unwrap_or(mistake))
        })?;
        let signal = table.get("signal");
        let source = signal
            .map(|item| self.connector.expression(item, stated.as_ref().map_or(1, Type::port_bits)))
            .transpose()?;
        let whole = source.as_ref().and_then(Expression::as_reference);
        if let (None, Some(item), Some(whole)) = (&stated, signal, whole.filter(|whole| is_structure(whole))) {
            table.forbid(&["base", "enum", "show", "length"], "a structure")?;
            let ty = self.members_of(whole, item, Place { prefix: &port, ..place }, depth)?;
            return Ok(Field { name, port, ty, show: Show::Value });
        }
        let ty = self.leaf_type(&table, stated, signal.zip(source.as_ref()))?;
        let field = Field { name, port, show: show(&table, &ty, depth)?, ty };
        let span = table.get("port").map_or(entry.key_span.clone(), Item::span);
        let claim = Claim { span, domain: place.domain, bits: field.ty.port_bits(), named: given_port.is_some() };
        self.ports.claim(&field.port, claim.clone())?;
        if let Some((item, source)) = signal.zip(whole.map(Expression::bits_of).or(source)) {
            self.connector.drive(&field.port, source, place.domain, item.span())?;
        }
        let Type::DynamicArray { max_length, .. } = field.ty else {
            return table.forbid(&["length"], "this type: it is for a dynamic array").map(|()| field);
        };
        let bits = bits_for(max_length.into());
        self.ports.claim(&field.length_port(), Claim { bits, ..claim })?;
        if let Some(item) = table.get("length") {
            let length = self.connector.expression(item, bits)?.at_most(max_length);
            self.connector.drive(&field.length_port(), length, place.domain, item.span())?;
        }
        Ok(field)
    }

    fn structure(&mut self, table: &Table, members: &Item, place: Place, depth: usize) -> Result<Type> {
        table.forbid(&["base", "enum", "show", "signal", "length"], "a structure")?;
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

    /// The type that is `stated`, or else that of the `source`, with what the other keys of `table` add.
    fn leaf_type(&mut self, table: &Table, stated: Option<Type>, source: Option<(&Item, &Expression)>) -> Result<Type> {
        let mut ty = match (stated, source) {
            (Some(stated), None) => stated,
            (Some(stated), Some((_, source))) => design::checked(stated, source, table.require("type", "")?)?,
            (None, Some((item, source))) => {
                self.connector.design(item, "a field with no `type` takes it from the design")?;
                let untyped = || item.mistake("the type of an expression is not guessed", "add, say, `type = \"u8\"`");
                design::type_of(&source.shape().ok_or_else(untyped)?, item)?
            }
            (None, None) => types::read(table.require("type", "\"u8\"")?)?,
        };
        let Type::Integer { bits, signed, base, labels } = types::innermost(&mut ty) else {
            table.forbid(&["base", "enum"], "this type: it is for integers such as \"u1\" or \"i16\"")?;
            return Ok(ty);
        };
        *base = table.read("base", |item| item.choice(BASES))?.unwrap_or(10);
        *labels = table.read("enum", |item| self.enumeration(item, *bits, *signed))?.or(labels.take());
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

fn is_structure(signal: &Reference) -> bool {
    matches!(signal.shape, Shape::Struct { union: false, .. })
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
