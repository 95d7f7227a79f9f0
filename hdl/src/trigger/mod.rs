//! Conditions that the host sets at run time, for a schema with `compare`, `stages` or `stuck`.
//!
//! ```text
//! sampler -> facts -> table -+-> keep ----------------------------> sampler
//!                            +-> sequencer -> hit, recording -----> sampler
//! sampler -> facts -> table -> crossing -^                          (each further domain)
//! ```
//!
//! Nothing here looks back at its own result but the sequencer, so the rest is a plain pipeline. The main domain's
//! sampler delays its rows until the [`Verdict`] on their cycle is in. What the settings mean is in
//! [`tracefab_schema::control::conditions`].

pub mod bounds;
mod countdown;
mod crossing;
mod facts;
pub mod output;
mod sequencer;
mod table;

use std::collections::BTreeMap;

use tracefab_schema::Layout;
use tracefab_schema::control::conditions::{Core, Table};
use tracefab_schema::control::{RegisterMap, Store};

pub use crossing::lag;
pub use facts::{Source, Watched};

use crate::rtl::{Clock, Design, Sig, any, concat, ports};

ports! {
    /// What the conditions make of a cycle.
    pub struct Verdict {
        /// Whether each event of the main domain passes its filter.
        pub keep: BTreeMap<String, Sig>,
        /// Low before the start condition and after the stop condition.
        pub recording: Sig,
        /// The same a cycle later, for the further domains.
        pub was_recording: Sig,
        /// A condition triggers, or a further domain's switches do.
        pub hit: Sig,
    }
}

impl Verdict {
    /// Stages from a cycle's facts to [`Verdict::keep`].
    pub const KEEP_STAGES: u32 = table::STAGES - 1;
    /// Stages from a cycle's facts to the rest.
    pub const STAGES: u32 = table::STAGES + sequencer::STAGES;

    /// Wires for [`build`] to drive, since it comes after the samplers that obey it. `None` if the core has no tables.
    pub fn forward(design: &Design, layout: &Layout) -> Option<Self> {
        let schema = &layout.schema;
        let events = schema.events.iter().filter(|event| event.domain == 0 && !event.firing.is_the_cores_own());
        let keep = events.map(|event| (event.name.clone(), design.forward(&format!("keeps_{}", event.name), 1)));
        let wire = |name| design.forward(name, 1);
        schema.has_tables().then(|| Self {
            keep: keep.collect(),
            recording: wire("recording"),
            was_recording: wire("was_recording"),
            hit: wire("sequence_hit"),
        })
    }
}

/// Drives `verdict`. `sources` begins with the main domain, `clock` has the core's reset, and `armed` is high while the
/// recorder can be triggered.
pub fn build(design: &Design, layout: &Layout, clock: Clock, sources: &[Source], armed: Sig, verdict: &Verdict) {
    let (core, map, main) = (Core::of(&layout.schema), RegisterMap::new(layout), &sources[0]);
    let (mut rows, mut hits, listens) = (Vec::new(), Vec::new(), design.forward("sequencer_listens", 1));
    for table in Table::all(&core, &map) {
        let source = sources.iter().find(|source| source.index == table.domain).expect("a table's domain has events");
        let domain = &layout.schema.domains[table.domain];
        let facts = facts::build(design, &domain.prefixed("facts"), &layout.schema, &table, source, listens);
        let store = main.controls.store(Store::Table(table.domain));
        let inputs = table::Inputs {
            facts,
            stage: source.watched.stage,
            controls: source.controls.clone(),
            main: main.clock,
            store,
            hit: source.hit,
        };
        let mut row = table::build(design, &domain.prefixed("table"), source.clock, &table, inputs);
        row.keep.iter().for_each(|(event, keep)| verdict.keep[event].drive(*keep));
        if table.domain > 0 {
            let inputs = crossing::Inputs {
                local: source.clock,
                is_ready: source.is_ready,
                row: concat([row.found, row.hit]),
                stage: source.watched.stage + table::STAGES,
                main_stage: lag(&layout.schema) + main.watched.stage + table::STAGES,
            };
            let crossed = crossing::build(design, &domain.prefixed("findings"), clock, inputs);
            row.found = crossed.bits(0..row.found.width());
            hits.push(crossed.msb());
        }
        rows.push(row);
    }
    let (found, is_live) = (rows[1..].iter().fold(rows[0].found, |found, row| found | row.found), rows[0].is_live);
    let outputs = sequencer::build(
        design,
        main.clock,
        sequencer::Inputs { controls: main.controls.clone(), armed, is_live, found, hit: any(hits) },
    );
    listens.drive(outputs.listens);
    verdict.recording.drive(outputs.recording);
    verdict.was_recording.drive(outputs.was_recording);
    verdict.hit.drive(outputs.hit);
}
