//! Compares each step with the two guesses at it, and learns from it.
//!
//! The *table* has the last two different steps that followed a key. The *habits* stand in where it has none: the last
//! step that followed a kind, and the last that followed it twice in a row. All four are compared with the step, and
//! only the results are chosen among, so no guess passes a multiplexer. The latency is 13 cycles with the usual table.
//! Reset forgets everything.

use tracefab_schema::layout::compression::Columns;

use super::recall::{self, Exchange, Visit};
use super::slot::{Line, Slot, Slots, Step, columns_of};
use super::steps::Steps;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, concat, ports};

pub const ABOUT: &str = "Compares each event's step with the two guesses that the host will make at it. A packet's close, \
                         or reset, forgets what they were learnt from.";

/// Bits that two levels of gates compare.
const COMPARED_AT_ONCE: u32 = 8;
const COMPARE_LATENCY: u32 = 2;

ports! {
    pub struct Verdict {
        pub slot: Slot,
        pub step: Step,
        /// The context's place in the table
        pub place: Sig,
        /// The step is the first guess
        pub is_first: Sig,
        /// The step is the second guess, and not the first
        pub is_second: Sig,
        /// The gap is that of the first guess
        pub gap_is_guessed: Sig,
        /// For each column: its difference is that of the first guess
        pub columns_are_guessed: Sig,
        pub latency: u32,
    }
}

/// How a remembered step compares with the one in the pipeline.
struct Likeness {
    whole: Line,
    /// The gap, then each column.
    parts: Line,
}

/// Two remembered steps, and whether the memory has been written at their address.
struct Pair {
    is_known: Line,
    latest: Likeness,
    other: Likeness,
    /// The stage by which all of these are ready.
    stage: u32,
}

struct Guesser<'a> {
    lane: &'a Lane<'a>,
    columns: &'a Columns,
    b: Block,
    slots: Slots,
    step: Line,
}

pub fn build(lane: &Lane, b: Block, Steps { slot, step, context, latency: before }: Steps) -> Verdict {
    let columns = columns_of(lane);
    let guesser = Guesser { lane, columns, b, slots: Slots::new(b, slot), step: Line::new(b, "step", step.word(), 0) };
    let place = Line::new(b, "place", context.place, 0);
    let (table, is_tagged, has_older) = guesser.table(&place, &Line::new(b, "tag", context.tag, 0));
    let habits = guesser.habits(&Line::new(b, "kind_before", context.kind, 0));

    let at = table.stage.max(habits.stage);
    let (is_known, has_habit) = (table.is_known.at(at), habits.is_known.at(at));
    let (from_table, has_older) = (is_known & is_tagged.at(at), is_known & has_older.at(at));
    let first = |of_table: &Line, of_habits: &Line| from_table.mux(of_table.at(at), of_habits.at(at).masked(has_habit));
    let is_first = b.wire("matches_first", first(&table.latest.whole, &habits.other.whole));
    let is_second = has_older.mux(table.other.whole.at(at), has_habit & habits.latest.whole.at(at));
    let parts = b.flop("guessed_parts", first(&table.latest.parts, &habits.other.parts));
    let event = guesser.slots.at(at).event;
    Verdict {
        slot: guesser.slots.at(at + 1),
        step: Step::from_word(columns, guesser.step.at(at + 1)),
        place: place.at(at + 1),
        is_first: b.flag("is_first", event & is_first),
        is_second: b.flag("is_second", event & !is_first & is_second),
        gap_is_guessed: parts.bit(0),
        columns_are_guessed: parts.above(1),
        latency: before + at + 1,
    }
}

impl Guesser<'_> {
    /// Also returns whether the entry has the context's tag, and whether it has an older step.
    fn table(&self, place: &Line, tag: &Line) -> (Pair, Line, Line) {
        let (b, step_bits) = (self.b, self.step.at(0).width());
        let (is_known, asked, compared) = self.look_up("table", place);
        let new = concat([self.step.at(asked), tag.at(asked)]);
        let (newest, read) = self.exchange("newest", place, asked, self.slots.at(asked).event, new);
        let is_tagged = b.flop("is_tagged", newest.above(step_bits).equals(tag.at(read)));
        let latest = self.compare("newest", newest, read);

        let is_new = !(is_known.at(compared) & latest.whole.at(compared));
        let displaces = b.flag("displaces", self.slots.at(compared).event & is_new).note("The newest step grows older");
        let displaced = Line::new(b, "displaced", newest.bits(0..step_bits), read);
        let new = concat([displaced.at(compared + 1), is_known.at(compared + 1)]);
        let (older, read_older) = self.exchange("older", place, compared + 1, displaces, new);
        let other = self.compare("older", older, read_older);
        (
            Pair { is_known, latest, other, stage: read_older + COMPARE_LATENCY },
            Line::new(b, "is_tagged", is_tagged, read + 1),
            Line::new(b, "has_older", older.msb(), read_older),
        )
    }

    fn habits(&self, kind: &Line) -> Pair {
        let (is_known, asked, compared) = self.look_up("habits", kind);
        let (last, read) = self.exchange("last", kind, asked, self.slots.at(asked).event, self.step.at(asked));
        let latest = self.compare("last", last, read);
        let is_usual = !is_known.at(compared) | latest.whole.at(compared);
        let repeats =
            self.b.flag("repeats", self.slots.at(compared).event & is_usual).note("The step becomes the usual");
        let (usual, read) = self.exchange("usual", kind, compared + 1, repeats, self.step.at(compared + 1));
        Pair { is_known, latest, other: self.compare("usual", usual, read), stage: read + COMPARE_LATENCY }
    }

    /// Whether an event has had `address` before; and when to ask a memory so that its comparison is ready with that.
    fn look_up(&self, name: &str, address: &Line) -> (Line, u32, u32) {
        let Slot { close, event, .. } = self.slots.at(0);
        let visit = Visit { clear: close, visit: event, address: address.at(0) };
        let known = recall::visited(self.b, &self.lane.name(&format!("{name}_filled")), visit);
        let needed = recall::exchange_latency(visit.address) + COMPARE_LATENCY;
        let compared = known.latency.max(needed);
        (Line::new(self.b, &format!("{name}_known"), known.answer, known.latency), compared - needed, compared)
    }

    /// The old word, and its stage.
    fn exchange(&self, name: &str, address: &Line, stage: u32, write: Sig, new: Sig) -> (Sig, u32) {
        let access = Exchange { write, address: address.at(stage), new };
        let old = recall::exchange(self.b, &self.lane.name(&format!("{name}_steps")), access);
        (old, stage + recall::exchange_latency(access.address))
    }

    /// `word` starts with a step, at `stage`.
    fn compare(&self, name: &str, word: Sig, stage: u32) -> Likeness {
        let [guess, step] = [word, self.step.at(stage)].map(|word| Step::from_word(self.columns, word));
        let pieces = |part: &str, guess: Sig, own: Sig| {
            let pairs = guess.chunks(COMPARED_AT_ONCE).into_iter().zip(own.chunks(COMPARED_AT_ONCE));
            self.b.flop(&format!("{name}_has_{part}"), concat(pairs.map(|(guess, own)| guess.equals(own))))
        };
        let columns = guess.differences.into_iter().zip(step.differences).enumerate();
        let columns = columns.map(|(at, (guess, own))| pieces(&format!("column_{at}"), guess, own));
        let parts: Vec<_> = [pieces("gap", guess.gap, step.gap)].into_iter().chain(columns).collect();
        let whole = pieces("kind", guess.kind, step.kind).all() & concat(parts.clone()).all();
        let line = |part: &str, value| {
            let name = format!("{name}_{part}");
            Line::new(self.b, &name, self.b.flop(&name, value), stage + COMPARE_LATENCY)
        };
        Likeness { whole: line("matches", whole), parts: line("parts_match", concat(parts.into_iter().map(Sig::all))) }
    }
}
