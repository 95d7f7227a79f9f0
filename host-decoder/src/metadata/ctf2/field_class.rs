//! The field classes of CTF 2.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::json::{self, Object, Parsed};
use crate::metadata::ByteOrder::{Big, Little};
use crate::metadata::{
    Attributes, Bits, Encoding, FieldType, Integer, Kind, Length, Location, Mapping, Member, Role, Scope, TypeBudget,
    VariantOption, check_alignment, check_nesting,
};

const ROLES: [(&str, Role); 10] = [
    ("packet-magic-number", Role::Magic),
    ("data-stream-class-id", Role::StreamClassId),
    ("data-stream-id", Role::StreamId),
    ("packet-total-length", Role::PacketSize),
    ("packet-content-length", Role::ContentSize),
    ("default-clock-timestamp", Role::Timestamp),
    ("packet-end-default-clock-timestamp", Role::EndTimestamp),
    ("discarded-event-record-counter-snapshot", Role::Discarded),
    ("packet-sequence-number", Role::SequenceNumber),
    ("event-record-class-id", Role::EventId),
];

const SCOPES: [(&str, Scope); 6] = [
    ("packet-header", Scope::PacketHeader),
    ("packet-context", Scope::PacketContext),
    ("event-record-header", Scope::EventHeader),
    ("event-record-common-context", Scope::CommonContext),
    ("event-record-specific-context", Scope::SpecificContext),
    ("event-record-payload", Scope::Payload),
];

const ENCODINGS: [(&str, Encoding); 5] = [
    ("utf-8", Encoding::Utf8),
    ("utf-16be", Encoding::Utf16(Big)),
    ("utf-16le", Encoding::Utf16(Little)),
    ("utf-32be", Encoding::Utf32(Big)),
    ("utf-32le", Encoding::Utf32(Little)),
];

pub(super) fn role_name(role: Role) -> &'static str {
    ROLES.iter().find(|(_, other)| *other == role).map_or("", |(name, _)| name)
}

/// Turns field classes into types. Each comes as a nameless member, which also carries its attributes.
#[derive(Default)]
pub(super) struct FieldClasses {
    pub aliases: HashMap<String, Member>,
    pub budget: TypeBudget,
}

impl FieldClasses {
    pub fn parse(&mut self, value: Value, depth: usize) -> Parsed<Member> {
        if let Value::String(name) = value {
            let alias = self.aliases.get(&name).ok_or_else(|| format!("unknown field class alias `{name}`"))?;
            let (name, attributes) = (alias.name.clone(), alias.attributes.clone());
            let ty = self.budget.copy(&alias.ty, depth)?;
            return Ok(Member { declared: name.clone(), name, ty, attributes, is_uuid: alias.is_uuid });
        }
        self.budget.charge(1)?;
        check_nesting(depth + 1)?;
        let mut object = Object::new(value, "a field class that is not an alias")?;
        let class = object.require("type", Object::text)?;
        let mut is_uuid = false;
        let ty = match class.as_str() {
            "structure" | "static-length-array" | "dynamic-length-array" | "optional" | "variant" => {
                self.compound(&class, &mut object, depth + 1)?
            }
            "static-length-blob" => {
                let ty = bytewise(&class, &mut object)?;
                is_uuid = !roles(&mut object, &[("metadata-stream-uuid", ())])?.is_empty();
                if is_uuid && !matches!(ty.kind, Kind::Blob { length: Length::Static(16), .. }) {
                    return Err("a BLOB with the role `metadata-stream-uuid` must be 16 bytes long".into());
                }
                ty
            }
            _ if class.starts_with("fixed-length-") => fixed_length(&class, &mut object)?,
            _ => bytewise(&class, &mut object)?,
        };
        Ok(Member { attributes: object.finish()?, is_uuid, ..Member::new("", ty) })
    }

    fn compound(&mut self, class: &str, object: &mut Object, depth: usize) -> Parsed<FieldType> {
        let min_align = |object: &mut Object| check_alignment(object.unsigned("minimum-alignment")?.unwrap_or(1));
        match class {
            "structure" => {
                let member = |value| {
                    let mut object = Object::new(value, "a member class")?;
                    let name = object.require("name", Object::text)?;
                    self.member(&name, object, depth)
                };
                let members = object.array("member-classes")?.unwrap_or_default();
                let members: Vec<_> = members.into_iter().map(member).collect::<Parsed<_>>()?;
                check_unique(members.iter())?;
                Ok(FieldType::structure(members, min_align(object)?))
            }
            "optional" => {
                let content = Box::new(self.parse(object.require("field-class", Object::value)?, depth)?.ty);
                let selector = object.require("selector-field-location", location)?;
                let ranges = object.ranges("selector-field-ranges")?.unwrap_or_default();
                Ok(FieldType { align: 1, kind: Kind::Optional { selector, ranges, content } })
            }
            "variant" => {
                let option = |value| {
                    let mut object = Object::new(value, "an option")?;
                    let ranges = Some(object.require("selector-field-ranges", Object::ranges)?);
                    let name = object.text("name")?.unwrap_or_default();
                    Ok(VariantOption { ranges, member: self.member(&name, object, depth)? })
                };
                let options = object.require("options", Object::array)?;
                let options: Vec<_> = options.into_iter().map(option).collect::<Parsed<_>>()?;
                if options.is_empty() {
                    return Err("a variant must have at least one option".into());
                }
                check_unique(options.iter().map(|option| &option.member).filter(|member| !member.name.is_empty()))?;
                let selector = object.require("selector-field-location", location)?;
                Ok(FieldType { align: 1, kind: Kind::Variant { selector, options } })
            }
            _ => {
                let element = self.parse(object.require("element-field-class", Object::value)?, depth)?.ty;
                Ok(FieldType::array(element, length(class, object)?, min_align(object)?))
            }
        }
    }

    fn member(&mut self, name: &str, mut object: Object, depth: usize) -> Parsed<Member> {
        let parse = || {
            let class = self.parse(object.require("field-class", Object::value)?, depth)?;
            let attributes = merge(object.finish()?, class.attributes);
            Ok(Member { attributes, is_uuid: class.is_uuid, ..Member::new(name, class.ty) })
        };
        parse().map_err(|problem: String| format!("`{name}`: {problem}"))
    }
}

/// A member's own attributes, and those of its class in other namespaces.
fn merge(own: Attributes, class: Attributes) -> Attributes {
    let (Some(own), Some(class)) = (&own, &class) else { return own.or(class) };
    Some(Arc::new(class.iter().chain(own.iter()).map(|(name, value)| (name.clone(), value.clone())).collect()))
}

fn check_unique<'a>(mut members: impl Iterator<Item = &'a Member>) -> Parsed<()> {
    let mut names = HashSet::new();
    let repeated = members.find(|member| !names.insert(&member.name));
    repeated.map_or(Ok(()), |member| Err(format!("there are two fields named `{}`", member.name)))
}

fn fixed_length(class: &str, object: &mut Object) -> Parsed<FieldType> {
    let size = object.require("length", Object::unsigned)?;
    if !(1..=64).contains(&size) {
        return Err(format!("`length` must be 1 to 64 bits, not {size}"));
    }
    let orders = [("little-endian", Little), ("big-endian", Big)];
    let order = object.require("byte-order", |object, name| object.choice(name, &orders))?;
    let usual_for = object.choice("bit-order", &[("first-to-last", Little), ("last-to-first", Big)])?;
    let bits = Bits { size: size as u32, order, reversed: usual_for.is_some_and(|other| other != order) };
    let kind = match class {
        "fixed-length-bit-array" => Kind::BitArray { bits, flags: Default::default() },
        "fixed-length-bit-map" => {
            let flags = mappings(object, "flags", false)?;
            let is_inside = |flag: &Mapping| flag.ranges.iter().all(|range| *range.end() < size.into());
            if flags.is_empty() || !flags.iter().all(is_inside) {
                return Err(format!("`flags` must name at least one flag, with bit indexes below {size}"));
            }
            Kind::BitArray { bits, flags }
        }
        "fixed-length-boolean" => Kind::Bool(bits),
        "fixed-length-unsigned-integer" => integer(object, Some(bits), false)?,
        "fixed-length-signed-integer" => integer(object, Some(bits), true)?,
        "fixed-length-floating-point-number" if matches!(size, 16 | 32 | 64) => Kind::Float(bits),
        "fixed-length-floating-point-number" => return Err(format!("`length` must be 16, 32 or 64, not {size}")),
        _ => return Err(format!("unknown field class type {class:?}")),
    };
    Ok(FieldType { align: check_alignment(object.unsigned("alignment")?.unwrap_or(1))?, kind })
}

/// The scalar classes that are made of whole bytes.
fn bytewise(class: &str, object: &mut Object) -> Parsed<FieldType> {
    let encoding = |object: &mut Object| object.choice("encoding", &ENCODINGS).map(|e| e.unwrap_or(Encoding::Utf8));
    let kind = match class {
        "variable-length-unsigned-integer" => integer(object, None, false)?,
        "variable-length-signed-integer" => integer(object, None, true)?,
        "null-terminated-string" => Kind::String { encoding: encoding(object)?, length: None },
        "static-length-string" | "dynamic-length-string" => {
            Kind::String { encoding: encoding(object)?, length: Some(length(class, object)?) }
        }
        "static-length-blob" | "dynamic-length-blob" => {
            let media_type = object.text("media-type")?.as_deref().unwrap_or("application/octet-stream").into();
            Kind::Blob { length: length(class, object)?, media_type }
        }
        _ => return Err(format!("unknown field class type {class:?}")),
    };
    Ok(FieldType { align: 8, kind })
}

fn integer(object: &mut Object, bits: Option<Bits>, signed: bool) -> Parsed<Kind> {
    let base = object.take("preferred-display-base", "2, 8, 10 or 16", |base| {
        base.as_u64().filter(|base| matches!(base, 2 | 8 | 10 | 16))
    })?;
    Ok(Kind::Integer(Integer {
        bits,
        signed,
        base: base.unwrap_or(10) as u32,
        mappings: mappings(object, "mappings", signed)?,
        roles: if signed { Vec::new() } else { roles(object, &ROLES)? },
        clock: None,
        character: false,
    }))
}

fn roles<T: Copy + PartialEq>(object: &mut Object, known: &[(&str, T)]) -> Parsed<Vec<T>> {
    let mut roles = Vec::new();
    for role in object.array("roles")?.unwrap_or_default() {
        let role = json::choose("roles", role.as_str().ok_or("`roles` must hold strings")?, known)?;
        if !roles.contains(&role) {
            roles.push(role);
        }
    }
    Ok(roles)
}

fn mappings(object: &mut Object, name: &str, signed: bool) -> Parsed<Arc<[Mapping]>> {
    let mapping = |(label, ranges)| match json::ranges(&ranges) {
        Some(ranges) if signed || ranges.iter().all(|range| *range.start() >= 0) => Ok(Mapping { label, ranges }),
        Some(_) => Err(format!("`{label}` in `{name}` cannot have negative values")),
        None => Err(format!("`{label}` in `{name}` must be a list of `[low, high]` ranges")),
    };
    object.map(name)?.unwrap_or_default().into_iter().map(mapping).collect()
}

fn length(class: &str, object: &mut Object) -> Parsed<Length> {
    match class.starts_with("static") {
        true => object.require("length", Object::unsigned).map(Length::Static),
        false => object.require("length-field-location", location).map(Length::Dynamic),
    }
}

fn location(object: &mut Object, name: &str) -> Parsed<Option<Location>> {
    let Some(value) = object.value(name)? else { return Ok(None) };
    let mut object = Object::new(value, &format!("`{name}`"))?;
    let origin = object.choice("origin", &SCOPES)?;
    let step = |step| match step {
        Value::Null => Some(None),
        Value::String(name) => Some(Some(name)),
        _ => None,
    };
    let path: Option<Arc<[_]>> = object.require("path", Object::array)?.into_iter().map(step).collect();
    let path = path.filter(|path| path.last().is_some_and(Option::is_some));
    let path = path.ok_or("`path` must hold names and nulls, and end with a name")?;
    object.finish().map(|_| Some(Location { origin, path }))
}
