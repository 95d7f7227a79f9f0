//! What a core lacks, as the lines of a schema.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Core, CoreEvent};
use crate::control::{RegisterMap, Setting};
use crate::limits;

/// The lines of a schema that would let a core do what it is asked. Each list is whole, with what the core already has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// These two go by the table of the schema that has the key.
    matches: BTreeMap<String, BTreeSet<String>>,
    compares: BTreeMap<String, BTreeMap<String, u32>>,
    /// The keys of `[recorder]` and their values, if the schema needs that table.
    recorder: Option<BTreeMap<&'static str, String>>,
}

impl Needs {
    /// Whether the core lacks nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Asks for what a core with these settings lacks of its recorder, and of those `settings` of it.
    pub fn add_recorder<'s>(&mut self, map: &RegisterMap, settings: impl Iterator<Item = &'s Setting>) {
        if !map.has_recorder() {
            self.recorder.get_or_insert_default();
        }
        for setting in settings.filter(|setting| map.get(setting).is_none()) {
            match setting {
                Setting::Nth => self.add_key("nth", 1),
                Setting::Timeout => self.add_key("timeout", 0),
                _ => {}
            }
        }
    }

    pub(super) fn add_key(&mut self, key: &'static str, value: impl ToString) {
        self.recorder.get_or_insert_default().insert(key, value.to_string());
    }

    /// Whether these lines give the core its tables.
    pub(super) fn brings_tables(&self) -> bool {
        let has = |key| self.recorder.as_ref().is_some_and(|keys| keys.contains_key(key));
        !self.compares.is_empty() || ["stages", "terms", "stuck"].into_iter().any(has)
    }

    pub(super) fn add_stuck(&mut self, map: &RegisterMap, spans: impl Iterator<Item = String>) {
        let present = map.registers.iter().filter_map(|register| match &register.setting {
            Setting::StuckAfter(span) => Some(span.clone()),
            _ => None,
        });
        self.add_key("stuck", list(&BTreeSet::from_iter(present.chain(spans))));
    }

    pub(super) fn add_match(&mut self, core: &Core, map: &RegisterMap, event: &CoreEvent, field: &str) {
        let present = map.registers.iter().filter_map(|register| match &register.setting {
            Setting::Mask(owner, field) if shares_table(core, owner, event) => Some(field.clone()),
            _ => None,
        });
        self.matches.entry(table_of(event)).or_default().extend(present.chain([field.to_owned()]));
    }

    pub(super) fn add_compare(&mut self, core: &Core, map: &RegisterMap, event: &CoreEvent, field: &str, bounds: u32) {
        let present = map.registers.iter().filter_map(|register| match &register.setting {
            Setting::Bound(owner, field, at) if shares_table(core, owner, event) => Some((field.clone(), at + 1)),
            _ => None,
        });
        let fields = self.compares.entry(table_of(event)).or_default();
        for (field, bounds) in present.chain([(field.to_owned(), bounds.max(limits::USUAL_BOUNDS))]) {
            let most = fields.entry(field).or_default();
            *most = bounds.max(*most);
        }
    }
}

/// The table of the schema that declares `event`.
fn table_of(event: &CoreEvent) -> String {
    event.tap.as_ref().map_or_else(|| format!("events.{}", event.name), |tap| format!("taps.{tap}"))
}

fn shares_table(core: &Core, name: &str, event: &CoreEvent) -> bool {
    core.events.iter().any(|other| other.name == name && table_of(other) == table_of(event))
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", Vec::from_iter(names.into_iter().map(|name| format!("{name:?}"))).join(", "))
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tables: BTreeMap<&str, String> = BTreeMap::new();
        let mut add = |table, key, value: &str| *tables.entry(table).or_default() += &format!("\n    {key} = {value}");
        self.matches.iter().for_each(|(table, fields)| add(table, "match", &list(fields)));
        for (table, fields) in &self.compares {
            let counted = Vec::from_iter(fields.iter().map(|(field, bounds)| format!("{field} = {bounds}")));
            let is_usual = fields.values().all(|bounds| *bounds == limits::USUAL_BOUNDS);
            add(
                table,
                "compare",
                &if is_usual { list(fields.keys()) } else { format!("{{ {} }}", counted.join(", ")) },
            );
        }
        self.recorder.iter().flatten().for_each(|(key, value)| add("recorder", key, value));
        if self.recorder.is_some() {
            tables.entry("recorder").or_default();
        }
        let tables = tables.iter().map(|(table, lines)| format!("    [{table}]{lines}"));
        f.write_str(&Vec::from_iter(tables).join("\n\n"))
    }
}
