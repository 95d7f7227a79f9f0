//! An event's `signals`: fields from a list of paths and wildcards, as a logic analyser takes them.

use tracefab_design::{Reference, Shape};

use super::Connector;
use crate::error::quoted;
use crate::limits;
use crate::parse::Result;
use crate::parse::item::Item;

/// Each signal that the elements of `list` name, once, with its element and the name of its field.
pub fn signal_list<'a>(list: &[Item<'a>], connector: &Connector) -> Result<Vec<(Item<'a>, String, Reference)>> {
    let mut listed: Vec<(Item, String, Reference)> = Vec::new();
    for item in list {
        for reference in named_by(item, connector)? {
            if listed.len() == limits::EVENT_BITS as usize {
                return Err(item.mistake("these are more signals than an event holds", "name fewer"));
            }
            if listed.iter().all(|(.., known)| known.path != reference.path) {
                listed.push((item.clone(), field_name(&reference.path), reference));
            }
        }
    }
    Ok(listed)
}

fn named_by(item: &Item, connector: &Connector) -> Result<Vec<Reference>> {
    let design = connector.design(item, "`signals` takes its types from the design")?;
    let Some(pattern) = item.as_text().map(str::trim).filter(|text| text.contains(['*', '?'])) else {
        let named = connector.expression(item, 1)?.as_reference().cloned();
        let named =
            named.ok_or_else(|| item.mistake("this is not a signal's path", "an expression goes in `fields`"))?;
        return Ok(named.leaves());
    };
    // A wildcard is not meant for memories, and a clock never differs at its own edges.
    let is_memory = |shape: &Shape| matches!(shape, Shape::Array { packed: false, .. });
    let found = design.matching(pattern).filter(|leaf| !is_memory(&leaf.shape) && !connector.is_clock(leaf));
    let found: Vec<_> = found.collect();
    if found.is_empty() {
        let nearest = design.no_such_signal(&pattern.replace(['*', '?'], "")).suggestion;
        return Err(item.mistake(format!("no signal matches {}", quoted(pattern)), nearest));
    }
    Ok(found)
}

/// `lanes[1].u.count` as `lanes_1_u_count`. A long path loses its start.
pub fn field_name(path: &str) -> String {
    let words = path.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    let name = &name[name.len().saturating_sub(limits::NAME_BYTES - 1)..];
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("n{name}") } else { name.to_owned() }
}
