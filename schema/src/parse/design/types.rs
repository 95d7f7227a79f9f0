//! From the type of a design's signal to that of a field.

use tracefab_design::{Expression, Shape};

use crate::limits;
use crate::model::{Enumeration, Label, Type};
use crate::parse::Result;
use crate::parse::item::Item;

/// The type of a field that `item` connects to a signal of `shape`. A structure becomes one number.
pub fn type_of(shape: &Shape, item: &Item) -> Result<Type> {
    let bits = shape.bits();
    let most = if matches!(shape, Shape::Array { .. }) { limits::EVENT_BITS } else { limits::INTEGER_BITS };
    if bits == 0 {
        return Err(item.mistake(format!("a `{shape}` is not made of bits, and cannot be traced"), "name another"));
    }
    if bits > most.into() {
        return Err(item.mistake(format!("this has {bits} bits, and a field at most {most}"), "select a part of it"));
    }
    Ok(match shape {
        Shape::Array { left, right, element, .. } => {
            Type::Array { element: Box::new(type_of(element, item)?), length: left.abs_diff(*right) as u32 + 1 }
        }
        _ => Type::Integer { bits: bits as u32, signed: shape.is_signed(), base: 10, labels: labels_of(shape) },
    })
}

fn labels_of(shape: &Shape) -> Option<Enumeration> {
    let Shape::Enum { name, labels, .. } = shape else { return None };
    let label = |(name, value): &(String, String)| {
        let value = value.parse().ok()?;
        Some(Label { name: name.clone(), first: value, last: value })
    };
    let labels: Vec<_> = labels.iter().filter_map(label).take(limits::LABELS).collect();
    let name =
        if name.is_empty() { "labels".to_owned() } else { name.replace(|c: char| !c.is_ascii_alphanumeric(), "_") };
    (shape.bits() <= 64 && !labels.is_empty()).then_some(Enumeration { name, labels })
}

/// The type `stated` in `item`, with the labels of `source`. It must be the type of `source`, if that is known.
pub fn checked(mut stated: Type, source: &Expression, item: &Item) -> Result<Type> {
    let Some(shape) = source.shape() else { return Ok(stated) };
    let path = source.verilog(|reference| reference.path.clone());
    let cause = format!("`{path}` is `{shape}` in the design, not `{}`", item.as_text().unwrap_or_default());
    // A concatenation has no type of its own, so one that holds it will do.
    if path.starts_with('{') && shape.bits() <= u64::from(stated.port_bits()) {
        return Ok(stated);
    }
    if shape.bits() != u64::from(stated.port_bits()) {
        return Err(item.mistake(cause, "leave `type` out, or select bits in `signal`"));
    }
    if let Type::Integer { signed, labels, .. } = &mut stated {
        if *signed != shape.is_signed() {
            let cast = if *signed { "$signed" } else { "$unsigned" };
            return Err(item.mistake(cause, format!("leave `type` out, or write `signal = \"{cast}({path})\"`")));
        }
        *labels = labels_of(&shape);
    }
    Ok(stated)
}
