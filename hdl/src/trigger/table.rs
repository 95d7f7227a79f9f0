//! A truth table in block RAM: selectors make its address of some of a cycle's facts, and its row says what every
//! condition makes of them.
//!
//! The row comes [`STAGES`] after the facts. Reset leaves the memory alone; until [`Setting::Tables`] is set, nothing
//! is found and everything is kept.

use std::collections::BTreeMap;

use tracefab_schema::control::Setting;
use tracefab_schema::control::conditions::{Column, Table};

use crate::control::{Controls, StoreWrite};
use crate::instruments::Late;
use crate::parts::tree::Stages;
use crate::rtl::{Clock, Design, Sig, concat, high, low, ports};

const ABOUT: &str = "Looks up what the conditions make of each cycle, in a table that the host fills.";
/// The selectors, the memory, and the register after it.
pub const STAGES: u32 = 3;

ports! {
    pub struct Inputs {
        /// One bit for each thing that a condition can ask of a cycle.
        pub facts: Sig,
        /// Their stage.
        pub stage: u32,
        pub controls: Controls,
        /// The clock on which the table is filled.
        pub main: Clock,
        pub store: StoreWrite,
        /// A further domain's switches trigger.
        pub hit: Late,
    }

    pub struct Row {
        /// A bit for each stage that finds the cycle, and above them the lone step's and the stop's.
        pub found: Sig,
        /// The switches trigger in the cycle.
        pub hit: Sig,
        /// The core runs, and the row comes from the present settings.
        pub is_live: Sig,
        /// Whether the event passes its filter, a stage before the rest.
        pub keep: BTreeMap<String, Sig>,
    }
}

pub fn build(design: &Design, name: &str, clock: Clock, table: &Table, inputs: Inputs) -> Row {
    design.module(name, clock, ABOUT, inputs, |b, Inputs { facts, stage, controls, main, store, hit }| {
        let selected = (0..table.selectors).map(|selector| {
            let reach = facts.above(selector.min(facts.width())).resize(table.reach(selector).len() as u32);
            let choices =
                b.wire(&format!("choices_{selector}"), concat([low(), reach]).resize(1 << table.selector_bits()));
            choices.part(controls.setting(&Setting::Select(table.domain, selector)), 1)
        });
        let address = b.flop("address", concat(selected)).note("The facts that the conditions ask for");
        let memory = b.memory("rows", table.columns.len() as u32, 1 << table.selectors);
        b.clocked(main).write_bytes(memory, store.bytes, store.row, store.data);
        let row = b.read(memory, "row", high(), address).note("A bit for each column");

        let in_use = controls.setting(&Setting::Tables);
        let (mut found, mut keep) = (Vec::new(), BTreeMap::new());
        for (column, bit) in table.columns.iter().zip(row.each_bit()) {
            match column {
                Column::Stage(_) | Column::Lone | Column::Stop => found.push(bit),
                Column::Keep(event) => {
                    keep.insert(event.clone(), bit | !(in_use & controls.setting(&Setting::Filter(event.clone()))));
                }
            }
        }
        let found = b.flop("columns_found", concat(found)).note("Those that the sequencer follows");
        let runs = in_use & controls.settled & controls.setting(&Setting::Running);
        let is_live = Stages::flowing(b).delay_flag("is_live", runs, stage + STAGES);
        let hit = Stages::flowing(b).delay_flag("hit", hit.value, stage + STAGES - hit.stage);
        // The sequencer itself stands still while the main domain's rows are not live.
        Row { found: if table.domain == 0 { found } else { found.masked(is_live) }, hit, is_live, keep }
    })
}
