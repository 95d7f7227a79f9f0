//! Follows a sequence through the table's columns, a stage in each cycle if need be, and starts and stops recording.
//!
//! The first stage is always watched. Each later one has a word in block RAM, so sixteen cost little more than two.
//! With no attempt under way the sequencer is in a stage that fails in every cycle, and each failure takes the first
//! stage if the cycle meets it. The result comes [`STAGES`] after the table's row. The sequencer is held at its
//! beginning unless the core runs and is armed, or waits for a start.

use tracefab_schema::control::conditions::{Countdown, StageWord};
use tracefab_schema::control::{Setting, Store};

use super::countdown::{self, Count};
use crate::control::{Controls, StoreWrite};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, ports};

const ABOUT: &str = "Follows the sequence that triggers the recorder or starts the recording.";
/// The loop that moves from stage to stage, and the register after it.
pub const STAGES: u32 = 2;

ports! {
    pub struct Inputs {
        pub controls: Controls,
        /// The recorder can be triggered.
        pub armed: Sig,
        /// The core runs, and `found` comes from the present settings.
        pub is_live: Sig,
        /// A bit for each stage that finds the cycle, and above them the lone step's and the stop's.
        pub found: Sig,
        /// A further domain's switches trigger in the cycle.
        pub hit: Sig,
    }

    pub struct Outputs {
        /// The sequence, the lone step or those switches trigger.
        pub hit: Sig,
        /// Low before the start condition and after the stop condition.
        pub recording: Sig,
        /// The same a cycle later.
        pub was_recording: Sig,
        /// High while rows are live, but for a cycle after the recorder is armed.
        pub listens: Sig,
    }
}

pub fn build(design: &Design, clock: Clock, inputs: Inputs) -> Outputs {
    design.module("sequencer", clock, ABOUT, inputs, |b, Inputs { controls, armed, is_live, found, hit }| {
        let (flow, stages) = (Stages::flowing(b), found.width() - 2);
        let [starts, lone_starts, first] =
            [Setting::Start, Setting::LoneStart, Setting::FirstStage].map(|setting| controls.setting(&setting));
        let in_use = b.flag("in_use", controls.setting(&Setting::Tables) & controls.settled);
        let is_held = b.state("is_held", 1, 1).otherwise(!(is_live & (armed | starts)));
        let held = b.clocked(b.clock.with_reset(is_held));

        let begins =
            held.flag("begins", found.bit(0) ^ first.bit(StageWord::IS_NEGATED)).note("It meets the first stage");
        let mut completes = begins & first.bit(StageWord::IS_LAST);
        if stages > 1 {
            completes =
                completes | later_stages(held, controls.store(Store::Stages), first, begins, found.bits(1..stages));
        }
        let completed = b.flag("completed", completes).note("The last stage has passed");

        let stops = flow.delay("stops", found.msb() & is_live, STAGES);
        let lone = flow.delay("lone", found.bit(stages) & is_live, STAGES);
        let goes_on = b.state("goes_on", 1, 1).note("Started in an earlier cycle, and not stopped");
        let recording = b.wire("recording", goes_on | (completed & starts) | (lone & lone_starts));
        goes_on.otherwise(in_use.and_or_mux(recording & !stops, !starts & !lone_starts));
        let was_recording = b.state("was_recording", 1, 1).otherwise(recording);
        let listens = b.flag("listens", is_live & !(armed & !b.flag("was_armed", armed)));
        let hit = (completed & !starts) | (lone & !lone_starts) | flow.delay_flag("further_hit", hit, STAGES);
        Outputs { hit, recording, was_recording, listens }
    })
}

/// Whether the last of the stages after the first passes. `found` has a bit for each, and is a cycle ahead.
fn later_stages(b: Block, store: StoreWrite, first: Sig, begins: Sig, found: Sig) -> Sig {
    let avoids = b.state("avoids", 1, 0).note("This stage fails at a cycle that it finds");
    let is_due = b.state("is_due", 1, 1).note("This is the stage's last cycle");
    let needs_one = b.state("needs_one", 1, 0).note("The next cycle that the stage finds passes it");
    let is_found = b.reg("is_found", 1).note("The stage finds this cycle");
    let passes = b.wire("passes", avoids.and_or_mux(is_due & !is_found, is_found & needs_one));
    let fails = b.wire("fails", avoids.and_or_mux(is_found, is_due & !(is_found & needs_one)));
    let moves = b.wire("moves", passes | fails);

    let index_bits = store.row.width();
    let index = b.reg("index", index_bits).note("Of this stage's word; 0 is the second stage");
    let (is_odd, pair) = (index.bit(0), index.above(1).resize(index_bits.max(2) - 1));
    let even_pair = b.reg("even_pair", pair.width()).note("Half the index, rounded up");
    even_pair.otherwise(even_pair.stepped(passes & !is_odd).masked(!fails));
    let next_index = concat([is_odd ^ passes, passes.and_or_mux(even_pair, pair)]).resize(index_bits);
    let next_index = b.wire("next_index", next_index.masked(!fails));
    index.otherwise(next_index);
    let memory = b.memory("words", StageWord::BITS, 1 << index_bits);
    b.write_bytes(memory, store.bytes, store.row, store.data);
    let word = b.read(memory, "word", high(), next_index).note("This stage's limits, and how the next one begins");

    is_found.otherwise(next_finds(b, found, [even_pair, pair], is_odd ^ passes, fails));
    let idle = constant(1 << StageWord::NEXT_IS_DUE, StageWord::FIRST_BITS).named("IDLE");
    let next = b.wire("next", fails.mux(begins.mux(first, idle), word.resize(StageWord::FIRST_BITS)));
    avoids.when(moves, next.bit(StageWord::NEXT_AVOIDS));

    let count = |bits, tick, flags: [u32; 2]| {
        let [next_is_one, next_is_two] = flags.map(|flag| next.bit(flag));
        Count { setting: word.bits(bits), tick, moves, next_is_one, next_is_two }
    };
    let cycles = count(StageWord::CYCLES, high(), [StageWord::NEXT_IS_DUE, StageWord::NEXT_HAS_TWO]);
    let times = count(StageWord::TIMES, is_found, [StageWord::NEXT_NEEDS_ONE, StageWord::NEXT_NEEDS_TWO]);
    countdown::drive(b, "cycles", Countdown::CYCLES, cycles, is_due);
    countdown::drive(b, "times", Countdown::TIMES, times, needs_one);
    passes & word.bit(StageWord::IS_LAST)
}

/// The bit of `found` for the next cycle's stage. Of this stage and the one after it, one is even and one is odd, so
/// each of two selectors has half as many to choose from, and is ready before it is known whether the stage passes.
fn next_finds(b: Block, found: Sig, [even_pair, pair]: [Sig; 2], will_be_odd: Sig, fails: Sig) -> Sig {
    let [even, odd] = [("even", 0, even_pair), ("odd", 1, pair)].map(|(name, first, pair)| {
        let columns = b.wire(
            &format!("{name}_columns"),
            concat(found.each_bit().skip(first).step_by(2)).resize(1 << pair.width()),
        );
        b.wire(&format!("{name}_finds"), columns.part(pair, 1))
    });
    fails.and_or_mux(found.bit(0), will_be_odd.and_or_mux(odd, even))
}
