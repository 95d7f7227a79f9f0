//! The loops that pass over most events. Each is a function of its own, so that its state fits in registers.

use crate::batch::Record;
use crate::metadata::Clock;
use crate::plan::{Skimmed, StreamPlan, advance_clock};
use crate::{Batch, Window};

/// Events that a stream passes over at a time while it is merged with others.
const AHEAD_EVENTS: usize = 128;

/// Where a packet has been read to, and the clock there.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub position: u64,
    pub cycles: u64,
}

/// Passes over the events of a packet until one needs more care.
#[derive(Clone, Copy)]
pub(super) struct Skim<'a> {
    pub plan: &'a StreamPlan,
    pub data: &'a [u8],
    /// The bit of the file at which `data` starts.
    pub base: u64,
    pub end: u64,
    pub first_class: usize,
}

/// Events in time order. Merging takes few at a time, which would otherwise start the loop over them anew.
#[derive(Default)]
pub(super) struct Ahead {
    events: Vec<Waiting>,
    taken: usize,
}

struct Waiting {
    nanoseconds: i64,
    cycles: u64,
    body: u64,
    class: u32,
    words: u32,
    text_words: u32,
}

impl Skim<'_> {
    /// Adds them to `batch`, until its `weight` is `full`.
    #[inline(never)]
    pub fn into_batch<const BIG: bool>(
        self,
        place: Place,
        batch: &mut Batch,
        packet: u32,
        weight: &mut usize,
        full: usize,
    ) -> Place {
        let mut sum = *weight;
        let place = self.run::<BIG>(
            place,
            #[inline(always)]
            |event, cycles| {
                let has_room = sum < full;
                if has_room {
                    let record = Record::new(cycles, self.first_class + event.class, packet);
                    sum += batch.push_unread(record, self.base + event.body.start, event.words) + event.text_words;
                }
                has_room
            },
        );
        *weight = sum;
        place
    }

    /// Puts them in `ahead`, whose earlier ones must have been taken.
    #[inline(never)]
    pub fn ahead<const BIG: bool>(self, place: Place, clock: &Clock, ahead: &mut Ahead) -> Place {
        let (events, scale) = (&mut ahead.events, clock.scale);
        ahead.taken = 0;
        events.clear();
        self.run::<BIG>(
            place,
            #[inline(always)]
            |event, cycles| {
                let has_room = events.len() < AHEAD_EVENTS;
                if has_room {
                    events.push(Waiting {
                        nanoseconds: scale.nanoseconds(cycles),
                        cycles,
                        body: self.base + event.body.start,
                        class: (self.first_class + event.class) as u32,
                        words: event.words as u32,
                        text_words: event.text_words as u32,
                    });
                }
                has_room
            },
        )
    }

    /// Offers events with their times to `take`, until it refuses one or the clock steps back.
    #[inline(always)]
    fn run<const BIG: bool>(self, mut place: Place, mut take: impl FnMut(&Skimmed, u64) -> bool) -> Place {
        let bits = place.position..self.end;
        let offer = std::convert::identity(
            #[inline(always)]
            |event: Skimmed| {
                let cycles = advance_clock(place.cycles, event.time, event.time_mask);
                if cycles < place.cycles || !take(&event, cycles) {
                    return None;
                }
                place = Place { position: event.body.end, cycles };
                Some(())
            },
        );
        match &self.plan.outlines {
            Some(outlines) if outlines.pads => outlines.skim::<BIG, true>(self.data, bits, offer),
            Some(outlines) => outlines.skim::<BIG, false>(self.data, bits, offer),
            None => self.plan.table.skim::<BIG>(self.data, bits, offer),
        };
        place
    }
}

impl Ahead {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.taken == self.events.len()
    }

    /// Moves those in `window` to `batch` until that is `full`, which gives `i64::MIN`, or until one is later than
    /// `until`, which gives its time.
    #[inline(always)]
    pub fn take(&mut self, batch: &mut Batch, packet: u32, full: usize, window: Window, until: i64) -> i64 {
        while let Some(event) = self.events.get(self.taken).filter(|_| !batch.is_full(full)) {
            if event.nanoseconds > until {
                return event.nanoseconds;
            }
            self.taken += 1;
            if window.overlaps(Some(event.nanoseconds), Some(event.nanoseconds)) {
                let record = Record::new(event.cycles, event.class as usize, packet);
                batch.weight += batch.push_unread(record, event.body, event.words as usize) + event.text_words as usize;
            }
        }
        i64::MIN
    }
}
