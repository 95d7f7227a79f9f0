//! Turns each event into its step, and finds the context in which that is guessed.
//!
//! The latency is three cycles for one kind of event, and grows slowly with more. Reset forgets all values.

use tracefab_schema::layout::Scalar;
use tracefab_schema::layout::compression::{GAP_BITS, Kind, TAG_BITS};

use super::recall::{self, Exchange, Visit, known_or_zero};
use super::slot::{Line, Slot, Slots, Step, columns_of, compression_of, split};
use crate::path::frame::{self, Source};
use crate::path::lane::Lane;
use crate::path::probes::Probes;
use crate::rtl::{Block, Sig, any, concat, high, ports, wrapped, zeros};

pub const ABOUT: &str = "Finds how each event differs from the last of its kind, and what the event before tells of it. \
                         A packet's close, or reset, forgets all values.";

ports! {
    pub struct Inputs {
        pub slot: Slot,
        /// One bit for each event of the schema
        pub pieces: Sig,
        pub probes: Probes,
        /// The low bits of the row's time
        pub time: Sig,
    }

    /// What the event before tells of the next.
    #[derive(Copy)]
    pub struct Context {
        /// The kind of the event before
        pub kind: Sig,
        /// Its place in the table of guesses
        pub place: Sig,
        /// More bits of its key
        pub tag: Sig,
    }

    pub struct Steps {
        pub slot: Slot,
        pub step: Step,
        pub context: Context,
        pub latency: u32,
    }
}

pub fn build(lane: &Lane, b: Block, inputs: Inputs) -> Steps {
    let (columns, slots) = (columns_of(lane), Slots::new(b, inputs.slot));
    let is_kind = |kind: &Kind| if columns.kinds.len() == 1 { high() } else { inputs.pieces.bit(kind.record as u32) };
    let sources = columns.kinds.iter().map(|kind| {
        let column = |(numbers, width): (&Vec<Scalar>, &u32)| {
            concat(numbers.iter().map(|number| inputs.probes.get(&number.probe))).resize(*width)
        };
        Source { chosen: is_kind(kind), lsb: 0, bits: concat(kind.columns.iter().zip(&columns.widths).map(column)) }
    });
    let (values, selected) = frame::overlay(lane, b, "values", &sources.collect::<Vec<_>>(), false);
    let (values, selected) = (Line::new(b, "values", values, selected), selected.max(1));
    let kind_bit =
        |bit| any(columns.kinds.iter().enumerate().filter(|(at, _)| at >> bit & 1 == 1).map(|(_, kind)| is_kind(kind)));
    let kind = Line::new(b, "kind", b.wire("kind", concat((0..columns.kind_bits()).map(kind_bit))), 0);

    let Slot { close, event, .. } = slots.at(0);
    let seen = recall::visited(b, &lane.name("kinds_seen"), Visit { clear: close, visit: event, address: kind.at(0) });
    let asked = selected.max(seen.latency.saturating_sub(recall::exchange_latency(kind.at(0))));
    let recalled = asked + recall::exchange_latency(kind.at(0));
    let access = Exchange { write: slots.at(asked).event, address: kind.at(asked), new: values.at(asked) };
    let before = recall::exchange(b, &lane.name("last_values"), access);
    let before =
        known_or_zero(b, "values_before", Line::new(b, "seen", seen.answer, seen.latency).at(recalled), before);
    let pairs = split(columns, values.at(recalled + 1)).into_iter().zip(split(columns, before)).enumerate();
    let differences = pairs.map(|(column, (now, before))| {
        b.flop(&format!("difference_{column}"), now - before).note("From the value before")
    });

    let latency = recalled + 2;
    let gap = Line::new(b, "gap", gap(lane, b, inputs.slot, inputs.time), 1).at(latency);
    let step = Step { gap, kind: kind.at(latency), differences: differences.collect() };
    let key = split(columns, values.at(latency - 1))[0];
    let context = context(lane, b, [latency - 1, latency].map(|stage| slots.at(stage)), kind.at(latency - 1), key);
    Steps { slot: slots.at(latency), step, context, latency }
}

/// Cycles since the event before or the packet's begin, a cycle later.
fn gap(lane: &Lane, b: Block, slot: Slot, time: Sig) -> Sig {
    let last_time = b.state_from("last_time", wrapped(lane.start.first_begin(), GAP_BITS));
    last_time.when(slot.close | slot.event | slot.sets_time, time);
    known_or_zero(b, "new_gap", !slot.close, time - last_time)
}

/// The context of the event in `slot`. `kind` and `key` are those of the one in `next`, a stage earlier.
fn context(lane: &Lane, b: Block, [next, slot]: [Slot; 2], kind: Sig, key: Sig) -> Context {
    let bits = compression_of(lane).table_bits;
    let key = key.resize(3 * bits).chunks(bits);
    let place = key[0] ^ key[1] ^ key[2] ^ kind.resize(bits).reversed();
    let kept = |name: &str, value: Sig| {
        let own = b.flop(&format!("own_{name}"), value);
        b.state(&format!("context_{name}"), own.width(), 0).when(next.close, zeros(own.width())).when(slot.event, own)
    };
    let tag = concat([key[1], key[2]]).resize(TAG_BITS);
    Context { kind: kept("kind", kind), place: kept("place", place), tag: kept("tag", tag) }
}
