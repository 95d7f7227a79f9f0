//! Keeps running totals, and offers them one at a time for the trace.
//!
//! Each counter has only a short tally in registers. A scan visits one counter in each cycle, for ever, and moves its
//! tally into a memory of wide totals, so all counters share one wide adder. A total that is due is offered at each
//! visit until a row takes it; so overload delays totals, and never alters them. An offer has what was counted up to
//! about ten cycles before. Reset starts every total from zero.

use tracefab_schema::layout::bits_for;

use crate::parts::arithmetic::{compare_segments, is_less};
use crate::parts::counter::count_around;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, any, concat, high, low, one_hot_mux, ports, select};

/// A counter is not visited again before its total is back in memory, and the fate of its offer is known.
const SHORTEST_SCAN: u32 = 16;
/// An offer has all that was counted this many cycles before.
pub const MOST_AGE: u32 = 16;
/// From a memory's address to its registered word.
const READ_STAGES: u32 = 2;

/// How a counter's steps make its total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Sum,
    SignedSum,
    /// The greatest since the total was last taken.
    Greatest,
}

/// A counter's name in the Verilog, and how it folds.
#[derive(Clone, Debug)]
pub struct Tally {
    pub name: String,
    pub fold: Fold,
}

ports! {
    pub struct Inputs {
        /// What this cycle adds to the counter
        pub step: Vec<Sig>,
        /// Every total is due
        pub round: Sig,
        /// Totals may be offered
        pub is_open: Sig,
        /// The offer of the cycle before went into a row
        pub was_taken: Sig,
    }

    #[derive(Copy)]
    pub struct Outputs {
        /// A total is due
        pub offer: Sig,
        /// Its counter's number
        pub counter: Sig,
        pub value: Sig,
    }
}

/// Totals have `bits` bits.
pub fn build(b: Block, tallies: &[Tally], bits: u32, inputs: Inputs) -> Outputs {
    let about = "Keeps running totals. A scan moves each counter's short tally into a memory of wide totals, and offers \
                 those that are due until a row takes them.";
    b.module("totals", about, inputs, |b, Inputs { step, round, is_open, was_taken }| {
        let (flow, count) = (Stages::flowing(b), tallies.len() as u32);
        let scan = count.max(SHORTEST_SCAN);
        let index = count_around(b.state("index", bits_for(u64::from(scan - 1)), 0), scan, high());
        let is_first_scan = b.state("is_first_scan", 1, 1).note("The memory holds nothing yet");
        is_first_scan.when(index.is(u64::from(scan - 1)), low());
        let decoded = |number: Sig| concat((0..count).map(|counter| number.is(counter.into())));
        let visiting = b.flag("visiting", decoded(index)).note("One bit for each counter");
        let taken = b.forward("taken", count);

        let mut tallied = Vec::new();
        let (mut is_greatest, mut starts_over) = (low(), b.flop("was_first_scan", is_first_scan));
        for (at, (tally, step)) in (0..).zip(tallies.iter().zip(step)) {
            let is_visited = visiting.bit(at);
            tallied.push((is_visited, tally_up(b, tally, step, is_visited, scan, bits)));
            if tally.fold == Fold::Greatest {
                let was_sent = b.state(&format!("{}_was_sent", tally.name), 1, 0);
                was_sent.otherwise(taken.bit(at) | (was_sent & !is_visited));
                (is_greatest, starts_over) = (is_greatest | is_visited, starts_over | (is_visited & was_sent));
            }
        }
        let memory = b.memory("memory", bits, scan);
        let stored = b.read_registered(memory, "stored", high(), index, high());
        let tally = b.flop("tally", one_hot_mux(bits, tallied)).note("What the visited counter adds to its total");
        let (is_greatest, starts_over) = (b.flop("is_greatest", is_greatest), b.flop("starts_over", starts_over));
        let ([old, new], choosing) = addends(b, stored, tally, is_greatest, starts_over);
        let (value, adding) = flow.add("total", old, new, low());

        let stages = READ_STAGES + choosing + adding;
        assert!(stages + 3 <= scan, "a counter would be visited again too soon");
        let next_counter = flow.delay("index", index, stages - 1);
        let counter = b.flop("offered_index", next_counter);
        b.write(memory, high(), counter, value);

        let is_due = b.state("is_due", count, 0).note("One bit for each counter");
        taken.drive(b.flag("was_taken_from", decoded(b.flop("taken_index", counter)).masked(was_taken)));
        is_due.otherwise((is_due & !taken) | round.repeat(count));
        let due: Vec<_> = is_due.resize(1 << index.width()).each_bit().collect();
        let is_filled = flow.delay_flag("is_filled", high(), stages - 1);
        let offer = b.flag("offer", is_filled & is_open & select(next_counter, &due));
        Outputs { offer, counter: counter.bits(0..bits_for(u64::from(count - 1))), value }
    })
}

/// The steps since the counter's last visit, as a value of `bits` bits.
fn tally_up(b: Block, Tally { name, fold }: &Tally, step: Sig, is_visited: Sig, scan: u32, bits: u32) -> Sig {
    let widened = |value: Sig, bits: u32| match fold {
        Fold::SignedSum => value.sign_extended(bits),
        Fold::Sum | Fold::Greatest => value.resize(bits),
    };
    // The first visit after reset comes a cycle later than the others do.
    let room = if *fold == Fold::Greatest { 0 } else { bits_for(u64::from(scan) + 1) };
    let tally = b.state(name, (step.width() + room).min(bits), 0).note("Since this counter's last visit");
    let step = widened(step, tally.width());
    tally.when(is_visited, step);
    match fold {
        Fold::Greatest => tally.when(is_less(compare_segments(tally, step)), step),
        Fold::Sum | Fold::SignedSum => tally.otherwise(tally + step),
    };
    widened(tally, bits)
}

/// What the adder takes for the new total, and the stages to there. Of a greatest value, the lesser one is left out.
fn addends(b: Block, stored: Sig, tally: Sig, is_greatest: Sig, starts_over: Sig) -> ([Sig; 2], u32) {
    if is_greatest.is_constant() {
        return ([b.flop("old", stored.masked(!starts_over)), b.flop("new", tally)], 1);
    }
    let compared = b.flop("compared", compare_segments(stored, tally)).note("Less and equal, for each segment");
    let (is_greatest, starts_over) = (b.flop("is_greatest_d1", is_greatest), b.flop("starts_over_d1", starts_over));
    let tally_wins = b.wire("tally_wins", any([starts_over, is_greatest & is_less(compared)]));
    let old = b.flop("old", b.flop("stored_d1", stored).masked(!tally_wins));
    ([old, b.flop("new", b.flop("tally_d1", tally).masked(tally_wins | !is_greatest))], 2)
}
