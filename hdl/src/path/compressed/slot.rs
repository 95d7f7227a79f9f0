//! What moves through the compressor in each cycle, and the delay lines that keep its parts abreast.

use std::cell::RefCell;

use tracefab_schema::layout::compression::{Columns, Compression, GAP_BITS};

use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, concat, ports};

ports! {
    /// One cycle's place in the pipeline. It holds an event, the time, or nothing.
    #[derive(Copy)]
    pub struct Slot {
        /// The open packet closes first, and all that was learnt from it is forgotten
        pub close: Sig,
        /// The slot holds an event
        pub event: Sig,
        /// The slot holds the time, since the next event follows a long pause
        pub sets_time: Sig,
    }

    /// How an event differs from what came before it.
    pub struct Step {
        /// Cycles since the event before
        pub gap: Sig,
        /// Which event it is, counted by ascending ID
        pub kind: Sig,
        /// A column's value, less its value in the last event of this kind
        pub differences: Vec<Sig>,
    }
}

impl Step {
    pub fn word(&self) -> Sig {
        concat([self.gap, self.kind].into_iter().chain(self.differences.iter().copied()))
    }

    /// The step in the low bits of `word`.
    pub fn from_word(columns: &Columns, word: Sig) -> Self {
        let (gap, kind) = (word.bits(0..GAP_BITS), word.above(GAP_BITS).bits(0..columns.kind_bits()));
        Self { gap, kind, differences: split(columns, word.above(GAP_BITS + kind.width())) }
    }
}

/// The columns of the lane's events.
pub fn columns_of<'a>(lane: &Lane<'a>) -> &'a Columns {
    &compression_of(lane).streams[lane.index]
}

pub fn compression_of<'a>(lane: &Lane<'a>) -> &'a Compression {
    lane.layout.compression.as_ref().expect("only a compressed layout has this packer")
}

/// The columns that lie side by side in the low bits of `word`.
pub fn split(columns: &Columns, mut word: Sig) -> Vec<Sig> {
    let next = |width: &u32| {
        let column = word.bits(0..*width);
        word = word.above(*width);
        column
    };
    columns.widths.iter().map(next).collect()
}

/// A value at its own stage and at every later one, with one register for each that is asked for.
pub struct Line {
    b: Block,
    name: String,
    first_stage: u32,
    has_reset: bool,
    copies: RefCell<Vec<Sig>>,
}

impl Line {
    /// `value` is at `stage`.
    pub fn new(b: Block, name: &str, value: Sig, stage: u32) -> Self {
        Self { b, name: name.to_owned(), first_stage: stage, has_reset: false, copies: RefCell::new(vec![value]) }
    }

    /// The same, but zero after reset.
    pub fn flag(b: Block, name: &str, value: Sig, stage: u32) -> Self {
        Self { has_reset: true, ..Self::new(b, name, value, stage) }
    }

    pub fn at(&self, stage: u32) -> Sig {
        let (wanted, mut copies) = ((stage - self.first_stage) as usize, self.copies.borrow_mut());
        for next in copies.len()..=wanted {
            let (name, value) = (format!("{}_s{}", self.name, self.first_stage + next as u32), copies[next - 1]);
            copies.push(if self.has_reset { self.b.flag(&name, value) } else { self.b.flop(&name, value) });
        }
        copies[wanted]
    }
}

/// A module's incoming [`Slot`] at each of its stages.
pub struct Slots([Line; 3]);

impl Slots {
    pub fn new(b: Block, Slot { close, event, sets_time }: Slot) -> Self {
        Self(
            [("close", close), ("event", event), ("sets_time", sets_time)].map(|(name, it)| Line::flag(b, name, it, 0)),
        )
    }

    pub fn at(&self, stage: u32) -> Slot {
        let [close, event, sets_time] = self.0.each_ref().map(|line| line.at(stage));
        Slot { close, event, sets_time }
    }
}
