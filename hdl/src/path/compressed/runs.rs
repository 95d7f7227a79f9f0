//! Counts the events that were guessed, and guesses that count in turn.
//!
//! A run's token goes in the slot before the one that ends it, which is always free. The latency is seven cycles. Reset
//! drops the open run.

use tracefab_schema::layout::compression::{RUN_SIZES, RUN_TABLE_BITS};

use super::guesses::Verdict;
use super::recall::{self, Exchange, Visit};
use super::slot::{Line, Slot, Slots, Step, columns_of};
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, ports, zeros};

pub const ABOUT: &str = "Counts each run of events that were guessed, and compares the count with that of the last run \
                         from the same place. A packet's close, or reset, forgets those.";

/// The stage of the slot before the one that ended a run, when the run's count is registered.
const ENDED: u32 = 2;

ports! {
    /// What a slot sends. At most one of its kinds of token is set.
    pub struct Content {
        /// The open packet closes first
        pub close: Sig,
        /// A run ends here
        pub is_run: Sig,
        /// The event is the second guess
        pub is_second: Sig,
        /// The event is neither guess
        pub is_spelt_out: Sig,
        /// The time is sent
        pub sets_time: Sig,
        /// The run's length, less one
        pub count: Sig,
        /// That is as guessed
        pub count_is_guessed: Sig,
        pub step: Step,
        /// The gap is that of the first guess
        pub gap_is_guessed: Sig,
        /// For each column: its difference is that of the first guess
        pub columns_are_guessed: Sig,
        pub latency: u32,
    }
}

pub fn build(lane: &Lane, b: Block, verdict: Verdict) -> Content {
    let Verdict { slot: Slot { close, event, sets_time }, is_first, place, .. } = verdict;
    let count = b.reg("run_count", RUN_SIZES[3]).note("The open run's length, less one");
    let is_open = b.state("is_open", 1, 0).note("The last event was guessed");
    let can_grow = b.state("can_grow", 1, 0).note("A run is open, and shorter than the longest");
    let is_other = b.wire("is_other", close | sets_time | (event & !is_first));
    let ends = b.wire("ends", is_open & (is_other | (is_first & !can_grow)));
    is_open.otherwise(is_first | (is_open & !is_other));
    can_grow.otherwise(is_first.mux(!(can_grow & count.is((1 << count.width()) - 2)), can_grow & !is_other));
    count.when(is_first, can_grow.mux(count.plus(1), zeros(count.width())));

    let folded = place.resize(RUN_TABLE_BITS) ^ place.above(RUN_TABLE_BITS.min(place.width())).resize(RUN_TABLE_BITS);
    let start = b.hold("start", is_first & !can_grow, folded).note("Where the open run began");
    let last_count = b.state("last_count", RUN_TABLE_BITS, 0).when(close, zeros(RUN_TABLE_BITS));
    last_count.when(ends, count.resize(RUN_TABLE_BITS));

    let slots = Slots::new(b, verdict.slot);
    let is_run = Line::flag(b, "ended", b.flag("run_ended", ends), ENDED);
    let address = Line::new(b, "address", b.flop("run_slot", start ^ last_count), ENDED);
    let count = Line::new(b, "ended_count", b.flop("ended_count", count), ENDED);
    let visit = Visit { clear: slots.at(ENDED).close, visit: is_run.at(ENDED), address: address.at(ENDED) };
    let known = recall::visited(b, &lane.name("run_counts_filled"), visit);
    let read = ENDED + known.latency;
    let asked = read - recall::exchange_latency(visit.address);
    let access = Exchange { write: is_run.at(asked), address: address.at(asked), new: count.at(asked) };
    let guess = recall::exchange(b, &lane.name("run_counts"), access);

    let latency = read + 1;
    let late = |name: &str, value| Line::new(b, name, value, 0).at(latency);
    let late_flag = |name: &str, value| Line::flag(b, name, value, 0).at(latency);
    Content {
        close: slots.at(latency).close,
        is_run: is_run.at(latency),
        is_second: late_flag("is_second", verdict.is_second),
        is_spelt_out: late_flag("is_spelt_out", event & !is_first & !verdict.is_second),
        sets_time: slots.at(latency).sets_time,
        count: count.at(latency),
        count_is_guessed: b.flop("count_is_guessed", known.answer & guess.equals(count.at(read))),
        step: Step::from_word(columns_of(lane), late("step", verdict.step.word())),
        gap_is_guessed: late("gap_is_guessed", verdict.gap_is_guessed),
        columns_are_guessed: late("columns_are_guessed", verdict.columns_are_guessed),
        latency: verdict.latency + latency,
    }
}
