//! What a core lacks, as the lines of a schema.

use std::collections::BTreeMap;
use std::fmt;

use crate::control::{RegisterMap, Setting};
use crate::limits;

/// The lines of a schema that would let a core hold a condition. Each list is whole, with what the core already has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    matches: BTreeMap<String, Vec<String>>,
    compares: BTreeMap<String, BTreeMap<String, u32>>,
    pub(super) stages: Option<u32>,
    pub(super) terms: Option<u32>,
}

impl Needs {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether these lines give the core its tables.
    pub(super) fn brings_tables(&self) -> bool {
        self.stages.is_some() || !self.compares.is_empty()
    }

    pub(super) fn add_match(&mut self, map: &RegisterMap, event: &str, field: &str) {
        let present = map.registers.iter().filter_map(|register| match &register.setting {
            Setting::Mask(owner, field) if owner == event => Some(field.clone()),
            _ => None,
        });
        self.matches.entry(event.to_owned()).or_insert_with(|| present.collect()).push(field.to_owned());
    }

    pub(super) fn add_compare(&mut self, map: &RegisterMap, event: &str, field: &str, bounds: u32) {
        let present = map.registers.iter().filter_map(|register| match &register.setting {
            Setting::Bound(owner, field, at) if owner == event => Some((field.clone(), at + 1)),
            _ => None,
        });
        let fields = self.compares.entry(event.to_owned()).or_insert_with(|| present.collect());
        fields.insert(field.to_owned(), bounds.max(limits::USUAL_BOUNDS));
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |names: Vec<&String>| Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", ");
        let mut tables: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut add = |table: String, line: String| tables.entry(table).or_default().push(line);
        for (event, fields) in &self.matches {
            add(format!("events.{event}"), format!("match = [{}]", quoted(fields.iter().collect())));
        }
        for (event, fields) in &self.compares {
            let counted =
                || Vec::from_iter(fields.iter().map(|(field, bounds)| format!("{field} = {bounds}"))).join(", ");
            let line = match fields.values().all(|bounds| *bounds == limits::USUAL_BOUNDS) {
                true => format!("compare = [{}]", quoted(fields.keys().collect())),
                false => format!("compare = {{ {} }}", counted()),
            };
            add(format!("events.{event}"), line);
        }
        for (key, number) in [("stages", self.stages), ("terms", self.terms)] {
            number.into_iter().for_each(|number| add("recorder".into(), format!("{key} = {number}")));
        }
        let tables = tables.iter().map(|(table, lines)| format!("    [{table}]\n    {}", lines.join("\n    ")));
        f.write_str(&Vec::from_iter(tables).join("\n\n"))
    }
}
