//! Adds reports to each row that begins a packet by itself. Every row holds every probe, so this costs no memory.
//!
//! The word passes no register here.

use tracefab_schema::control::Setting;
use tracefab_schema::model::Firing;

use super::job::Control;
use super::lane::Lane;
use super::probes::Unpacker;
use crate::control::Controls;
use crate::parts::tree::Stages;
use crate::rtl::{Clock, Sig, concat, high, ports};

const ABOUT: &str = "Names the parts of a row's control word. A row that is a boundary also reports each state that is \
                     recorded in full and does not change in it.";

ports! {
    pub struct Inputs {
        pub controls: Controls,
        /// The control word of the row that was fetched last.
        pub word: Sig,
        /// That row is a boundary, whatever its word says.
        pub opens: Sig,
        /// The packet must close before it, but it needs no reports.
        pub is_bare: Sig,
        /// A row leaves the queue.
        pub fetched: Sig,
        /// The queue's output register, if it has one, takes the word that was fetched last.
        pub shift: Sig,
    }

    pub struct Outputs {
        pub row: Control,
        /// `row` is new, and a boundary.
        pub meets_boundary: Sig,
    }
}

/// `stored` shows how the word is made up. In it, the bit of a report's piece only says whether that piece exists.
pub fn build(lane: &Lane, clock: Clock, stored: &Control, inputs: Inputs) -> Outputs {
    lane.module("reports", clock, ABOUT, inputs, |b, Inputs { controls, word, opens, is_bare, fetched, shift }| {
        let (output, stages) = (Stages { block: b, enable: shift }, lane.queue_has_output_register().into());
        let opens = output.delay_flag("opens", opens, stages);
        let is_new = b.flag("is_new", output.delay_flag("fetched", fetched, stages) & shift);
        let mut fields = Unpacker::new(word);
        let row = stored.map(|_, like| fields.next(like));
        let boundary = b.wire("row_boundary", row.boundary | opens);
        let is_wanted = |state: usize| {
            let event = &lane.layout.schema.events[state];
            let is_filtered = controls.get(&Setting::Filter(event.name.clone()));
            let changes = row.has(lane, |piece| piece.starts_event && lane.record_of(piece).event == state);
            let is_enabled = controls.setting(&Setting::Enable(event.name.clone()));
            b.flop(&format!("records_all_{}", event.name), is_enabled & !is_filtered) & !changes
        };
        let pieces = lane.pieces.iter().zip(row.pieces.each_bit()).map(|(piece, bit)| {
            match lane.layout.event(lane.record_of(piece)).firing {
                Firing::Report { of } => bit & boundary & of.map_or(high(), is_wanted),
                _ => bit,
            }
        });
        let row = Control { pieces: concat(pieces), boundary: boundary | is_bare, ..row.clone() };
        Outputs { row, meets_boundary: is_new & boundary }
    })
}
