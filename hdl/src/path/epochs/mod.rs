//! Lean rows, for a deep ring before a serial packer.
//!
//! A row keeps only the lowest bits of its time. The rest is the *epoch*, which the reading end keeps for itself. A row
//! in the epoch after that of the row before says so with one bit. After a longer pause the cycles before the row are
//! free, and one or two *time rows* go ahead of it with the new epoch, in the place of the probes.

pub mod reader;
pub mod writer;

use std::ops::Range;

use super::lane::Lane;

/// A smaller ring saves no block RAM, and has no places to spare for time rows after the trigger.
const LEAST_ROWS: u32 = 512;
/// With these, two epochs last long enough for the time rows.
const LEAST_LOW_BITS: u32 = 2;
/// Block RAMs come in such widths, so the low bits may as well fill them.
const WIDTH_STEP: u32 = 8;
/// Bit 1 marks a time row, and bit 0 then the upper slice. In any other row, bit 0 says that the next epoch has begun.
const KIND_BITS: u32 = 2;

/// How a row's time is divided.
#[derive(Clone, Debug)]
pub struct Format {
    /// The bits that every row has.
    pub low_bits: u32,
    /// The bits in each kind of time row, the lower first.
    pub slices: Vec<Range<u32>>,
}

impl Format {
    /// For rows of `row_bits` besides their time. `None` if they had better keep all of it.
    pub fn new(lane: &Lane, row_bits: u32) -> Option<Self> {
        // The reading end needs each row in the cycle after it leaves, which an output register would delay.
        let is_possible = lane.is_main() && lane.is_serial() && !lane.queue_has_output_register();
        lane.layout.history.filter(|history| history.rows >= LEAST_ROWS && is_possible)?;
        let time_bits = lane.time_bits();
        let fits = |low_bits: &u32| {
            (KIND_BITS + row_bits + low_bits).is_multiple_of(WIDTH_STEP)
                && low_bits + 2 * (row_bits + low_bits) >= time_bits
        };
        let low_bits = (LEAST_LOW_BITS..time_bits).find(fits)?;
        let cuts = match time_bits - low_bits <= row_bits + low_bits {
            true => vec![low_bits, time_bits],
            false => vec![low_bits, low_bits.midpoint(time_bits), time_bits],
        };
        Some(Self { low_bits, slices: cuts.windows(2).map(|cut| cut[0]..cut[1]).collect() })
    }

    /// Cycles by which rows are held back, so that time rows can go first.
    pub fn latency(&self) -> u32 {
        self.slices.len() as u32
    }
}
