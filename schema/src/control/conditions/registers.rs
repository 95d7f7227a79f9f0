//! The settings and memories that a core needs for its tables.

use super::{Core, StageWord, Table};
use crate::control::{Memory, RegisterMap, Setting, Store};
use crate::{Schema, limits};

impl RegisterMap {
    /// Adds them after all other settings, if `schema` [has tables](Schema::has_tables).
    pub(in crate::control) fn add_tables(&mut self, schema: &Schema) {
        if !schema.has_tables() {
            return;
        }
        for event in &schema.events {
            for field in &event.fields {
                let bound = |at| Setting::Bound(event.name.clone(), field.name.clone(), at);
                (0..event.bounds(field)).for_each(|at| self.push(bound(at), field.ty.port_bits(), 0));
                if event.domain > 0 && event.bounds(field) > 0 {
                    self.push(Setting::Rejects(event.name.clone(), field.name.clone()), 1 + 2 * event.bounds(field), 0);
                }
            }
        }
        for span in schema.recorder.iter().flat_map(|recorder| &recorder.stuck) {
            self.push(Setting::StuckAfter(span.clone()), u32::BITS, 0);
        }
        let core = Core::of(schema);
        let stages = schema.recorder.as_ref().and_then(|recorder| recorder.stages).unwrap_or(1);
        let terms = schema.recorder.as_ref().and_then(|recorder| recorder.terms).unwrap_or(limits::USUAL_TERMS);
        let is_used = |domain: &usize| *domain == 0 || core.events.iter().any(|event| event.domain == *domain);
        let domains = (0..schema.domains.len()).filter(is_used);
        let tables: Vec<_> = domains.map(|domain| Table::new(&core, self, domain, stages, terms)).collect();

        self.push(Setting::Tables, 1, 0);
        self.push(Setting::Start, 1, 0);
        self.push(Setting::LoneStart, 1, 0);
        self.push(Setting::FirstStage, StageWord::FIRST_BITS, 0);
        for table in &tables {
            (0..table.selectors).for_each(|at| self.push(Setting::Select(table.domain, at), table.selector_bits(), 0));
        }
        let words = (stages > 1).then_some((Store::Stages, stages - 1, StageWord::BITS));
        let tables = tables.iter().map(|it| (Store::Table(it.domain), 1 << it.selectors, it.columns.len() as u32));
        for (store, rows, bits) in words.into_iter().chain(tables) {
            self.memories.push(Memory::new(store, rows, bits, self.addresses()));
        }
    }
}
