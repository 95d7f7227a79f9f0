//! Follows the first places of a frame with a flip-flop for each. What happens at a place then takes no decoder, and a
//! table of constants costs only an OR gate for each bit.

use std::ops::Range;

use super::frame::Place;
use crate::rtl::{Block, Sig, any, concat, high, low};

#[derive(Clone, Copy)]
pub struct Cursor {
    marks: Sig,
    first: Place,
}

impl Cursor {
    /// It is at the first of `places` after `restarts`, moves on with each `steps`, and is nowhere after the last.
    pub fn new(b: Block, places: Range<Place>, restarts: Sig, steps: Sig) -> Self {
        let width = places.len() as u32;
        let marks = b.reg("at_place", width).note(&format!("One bit for each place, from {}", places.start));
        marks.when(restarts, high().resize(width)).when(steps, concat([low(), marks.bits(0..width - 1)]));
        Self { marks, first: places.start }
    }

    pub fn at(self, place: Place) -> Sig {
        self.marks.bit((place - self.first) as u32)
    }

    pub fn at_any(self, places: impl IntoIterator<Item = Place>) -> Sig {
        any(places.into_iter().map(|place| self.at(place)))
    }

    /// The value that `entries` give this place, among those whose condition holds, or else zero.
    pub fn table(self, width: u32, entries: &[(Sig, Vec<(Place, u64)>)]) -> Sig {
        let bit = |bit: u32| {
            any(entries.iter().map(|(applies, values)| {
                *applies & self.at_any(values.iter().filter(|(_, value)| value >> bit & 1 == 1).map(|entry| entry.0))
            }))
        };
        concat((0..width).map(bit))
    }
}
