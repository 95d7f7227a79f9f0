//! Adds reports to each row that begins a packet by itself. Every row holds every probe, so this costs no memory.
//!
//! It has no registers.

use tracefab_schema::control::Setting;
use tracefab_schema::model::Firing;

use super::job::Control;
use super::lane::Lane;
use super::probes::Unpacker;
use crate::control::Controls;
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
    }
}

/// `stored` shows how the word is made up. In it, the bit of a report's piece only says whether that piece exists.
pub fn build(lane: &Lane, clock: Clock, stored: &Control, inputs: Inputs) -> Control {
    let outputs = lane.module("reports", clock, ABOUT, inputs, |b, Inputs { controls, word, opens }| {
        let mut fields = Unpacker::new(word);
        let row = stored.map(|_, like| fields.next(like));
        let boundary = b.wire("row_boundary", row.boundary | opens);
        let is_wanted = |state: usize| {
            let event = &lane.layout.schema.events[state];
            let is_filtered = controls.get(&Setting::Filter(event.name.clone()));
            let changes = row.has(lane, |piece| piece.starts_event && lane.record_of(piece).event == state);
            controls.setting(&Setting::Enable(event.name.clone())) & !is_filtered & !changes
        };
        let pieces = lane.pieces.iter().zip(row.pieces.each_bit()).map(|(piece, bit)| {
            match lane.layout.event(lane.record_of(piece)).firing {
                Firing::Report { of } => bit & boundary & of.map_or(high(), is_wanted),
                _ => bit,
            }
        });
        ("row", Control { pieces: concat(pieces), boundary, ..row.clone() })
    });
    outputs.1
}
