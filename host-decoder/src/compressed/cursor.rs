//! Adds the events of a compressed packet to batches.

use std::ops::Range;

use super::expand::{Bits, Block, Expand, Expander};
use super::format::{Format, Shape};
use super::sized_for;
use crate::metadata::Clock;
use crate::{Batch, Fault, PacketInfo, Window};

/// Where a packet's events go, and which of them.
pub(crate) struct Wanted<'a> {
    /// The index in [`Trace::classes`](crate::Trace::classes) of kind 0.
    pub first_class: usize,
    /// The packet's index in the batch.
    pub packet: u32,
    /// The weight at which the batch is full.
    pub full: usize,
    /// `None` if times limit nothing.
    pub clock: Option<&'a Clock>,
    pub window: Window,
    /// Later events must wait.
    pub until: i64,
}

/// Why adding events stopped.
pub(crate) enum Pause {
    Full,
    /// The next event is at this nanosecond.
    Later(i64),
    End(Option<Fault>),
}

pub(crate) struct Cursor<'f> {
    format: &'f Format,
    expander: Box<dyn Expand + 'f>,
    block: Block,
    /// The first event in `block` that has not been added.
    next: usize,
    /// What follows the events in `block`.
    fault: Option<Fault>,
    /// The time of the last event that was passed.
    pub time: u64,
}

impl<'f> Cursor<'f> {
    pub fn new(format: &'f Format) -> Self {
        let expander: Box<dyn Expand> = sized_for!(Expander, format);
        Self { format, block: expander.block(), expander, next: 0, fault: None, time: 0 }
    }

    pub fn start_packet(&mut self, info: &PacketInfo) {
        self.expander.start_packet(info);
        (self.next, self.fault, self.time) = (self.block.count, None, info.begin.unwrap_or(0));
    }

    /// Goes on with the tokens in `content`, bits of `data`, whose start it moves up.
    pub fn fill(&mut self, data: &[u8], content: &mut Range<u64>, wanted: &Wanted, batch: &mut Batch) -> Pause {
        loop {
            if self.next == self.block.count {
                if self.fault.is_some() {
                    return Pause::End(self.fault);
                }
                let mut bits = Bits { data, position: content.start, end: content.end };
                self.fault = self.expander.fill(&mut bits, &mut self.block).err();
                (content.start, self.next) = (bits.position, 0);
                if self.block.count == 0 {
                    return Pause::End(self.fault);
                }
            }
            let (due, shown) = self.within(wanted);
            self.add(shown, wanted, batch);
            self.time = self.block.times[..due].last().copied().unwrap_or(self.time);
            self.next = due;
            if let Some(clock) = wanted.clock.filter(|_| due < self.block.count) {
                return Pause::Later(clock.nanoseconds(self.block.times[due]));
            } else if batch.is_full(wanted.full) {
                return Pause::Full;
            }
        }
    }

    /// The end of the events in `block` that need not wait, and those among them that are in the window.
    fn within(&self, wanted: &Wanted) -> (usize, Range<usize>) {
        let Some(clock) = wanted.clock else { return (self.block.count, self.next..self.block.count) };
        let end_of = |end: usize, holds: &dyn Fn(i64) -> bool| {
            self.next + self.block.times[self.next..end].partition_point(|time| holds(clock.nanoseconds(*time)))
        };
        let due = end_of(self.block.count, &|time| time <= wanted.until);
        let end = end_of(due, &|time| wanted.window.end.is_none_or(|end| time <= end));
        (due, end_of(end, &|time| wanted.window.begin.is_some_and(|begin| time < begin))..end)
    }

    fn add(&self, events: Range<usize>, wanted: &Wanted, batch: &mut Batch) {
        let Block { times, kinds, values, stride, .. } = &self.block;
        let (kinds, mut first) = (&kinds[events.clone()], events.start);
        let mut add_alike = |alike: &[u32]| {
            let (kind, end) = (alike[0] as usize, first + alike.len());
            let shape = &self.format.kinds[kind];
            let words =
                batch.push_expanded(wanted.first_class + kind, wanted.packet, &times[first..end], shape.numbers.len());
            put_words(shape, &values[first * stride..end * stride], *stride, words);
            first = end;
        };
        // Without a branch for each event, this is nearly free; and most blocks of a fast stream are of one kind.
        if kinds.first().is_some_and(|one| kinds.iter().fold(0, |others, kind| others | kind ^ one) == 0) {
            add_alike(kinds);
        } else {
            kinds.chunk_by(|one, other| one == other).for_each(add_alike);
        }
    }
}

#[inline(always)]
fn put_words(shape: &Shape, values: &[u64], stride: usize, words: &mut Vec<u64>) {
    match shape.numbers[..] {
        [only] if stride == 1 => words.extend(values.iter().map(|value| only.word(*value))),
        _ => values.chunks_exact(stride).for_each(|row| {
            words.extend(shape.numbers.iter().map(|number| number.word(row[number.column])));
        }),
    }
}
