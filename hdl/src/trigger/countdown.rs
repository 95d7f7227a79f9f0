//! Counts the cycles or the occurrences of the sequencer's present stage, with no carry chain.
//!
//! The stage's setting arrives in its first cycle, and stays. Each tick moves a pipeline of three registers: the shift
//! register, `is_near` and `is_last`. The setting says what each holds until the one before has caught up.

use tracefab_schema::control::conditions::Countdown;

use crate::rtl::{Block, Sig, concat, high, low, xor_all};

/// The inputs of a countdown.
pub struct Count {
    /// The seed, then whether the number is 3.
    pub setting: Sig,
    /// This cycle counts.
    pub tick: Sig,
    /// Another stage begins in the next cycle.
    pub moves: Sig,
    /// That stage's number is 1.
    pub next_is_one: Sig,
    /// It is 2.
    pub next_is_two: Sig,
}

/// Drives `is_last`, which is high while the next tick is the last.
pub fn drive(b: Block, name: &str, countdown: Countdown, count: Count, is_last: Sig) {
    let Count { setting, tick, moves, next_is_one, next_is_two } = count;
    let bits = countdown.bits;
    let (seed, is_three) = (setting.bits(0..bits), setting.bit(bits));
    let is_fresh = b.reg(&format!("{name}_is_fresh"), 1).note("This stage has not ticked yet");
    is_fresh.when(moves, high()).when(tick, low());

    let shifter = b.reg(&format!("{name}_shifter"), bits).note("All ones when three ticks are left");
    let shifted = concat([xor_all(countdown.taps.iter().map(|tap| shifter.bit(*tap))), shifter.bits(0..bits - 1)]);
    shifter.when(tick, is_fresh.mux(seed, shifted));
    let is_near = b.reg(&format!("{name}_is_near"), 1).note("Two ticks are left");
    is_near.when(moves, next_is_two).when(tick, is_fresh.mux(is_three, shifter.all()));
    is_last.when(moves, next_is_one).when(tick, is_near);
}
