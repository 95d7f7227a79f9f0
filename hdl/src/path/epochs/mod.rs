//! Lean rows, for a deep ring before a serial packer.
//!
//! A row keeps only the lowest bits of its time. The rest is the *epoch*, which the reading end keeps for itself. A row
//! in the epoch after that of the row before says so with one bit. After a longer pause the cycles before the row are
//! free, and one or two *time rows* go ahead of it with the new epoch, in the place of the probes.
//!
//! A lean row has no bit for a tick: any row without events closes the packet before it. So a row that no time row
//! precedes is never long after an event or the start of its packet. With the shortest epochs it then always has the
//! first header form, and only time rows need carry one.

pub mod reader;
pub mod writer;

use std::ops::Range;

use super::job::Control;
use super::lane::Lane;
use crate::rtl::{low, zeros};

/// A smaller ring saves no block RAM, and has no places to spare for time rows after the trigger.
const LEAST_ROWS: u32 = 512;
/// With these, two epochs last long enough for the time rows.
const LEAST_LOW_BITS: u32 = 2;
/// The smallest block RAM. Rows are a whole number of them wide, so the low bits may as well fill the last.
const RAM_BITS: u32 = 4096;
/// The narrowest word that it is worth filling.
const LEAST_RAM_WIDTH: u32 = 4;
/// Bit 1 marks a time row, and bit 0 then the upper slice. In any other row, bit 0 says that the next epoch has begun.
const KIND_BITS: u32 = 2;

/// How a row's time is divided.
#[derive(Clone, Debug)]
pub struct Format {
    /// The bits that every row has.
    pub low_bits: u32,
    /// The bits in each kind of time row, the lower first.
    pub slices: Vec<Range<u32>>,
    /// The bits of the header form, if it travels above the lower slice instead of in every row; otherwise 0.
    pub form_bits: u32,
}

impl Format {
    /// For rows of `row_bits` besides their time, of which `form_bits` are the header form. `None` if they had better
    /// keep all of their time.
    pub fn new(lane: &Lane, row_bits: u32, form_bits: u32) -> Option<Self> {
        // The reading end needs each row in the cycle after it leaves, which an output register would delay.
        let is_possible = lane.is_main() && lane.is_serial() && !lane.queue_has_output_register();
        let history = lane.stream.history.filter(|history| history.rows >= LEAST_ROWS && is_possible)?;
        let (time_bits, ram_width) = (lane.time_bits(), (RAM_BITS / history.rows).max(LEAST_RAM_WIDTH));
        let width = |payload_bits: u32| (KIND_BITS + payload_bits).next_multiple_of(ram_width);

        let mut low_bits = history.time_bits.max(LEAST_LOW_BITS)..time_bits;
        let fills = |low_bits: &u32| width(row_bits + low_bits) == KIND_BITS + row_bits + low_bits;
        let with_form =
            low_bits.clone().filter(fills).find_map(|low| Self::sliced(low, time_bits, row_bits + low, 0))?;
        let without_form = row_bits - form_bits + LEAST_LOW_BITS;
        let saves_a_ram = low_bits.next() == Some(LEAST_LOW_BITS)
            && lane.layout.event_header.forms[0].timestamp_bits > LEAST_LOW_BITS
            && width(without_form) < width(row_bits + with_form.low_bits);
        let leanest = Self::sliced(LEAST_LOW_BITS, time_bits, without_form, form_bits).filter(|_| saves_a_ram);
        Some(leanest.unwrap_or(with_form))
    }

    /// `None` if two time rows with `room` bits each are too few.
    fn sliced(low_bits: u32, time_bits: u32, room: u32, form_bits: u32) -> Option<Self> {
        let middle = (low_bits + room).checked_sub(form_bits)?;
        let cuts = if middle >= time_bits {
            vec![low_bits, time_bits]
        } else {
            vec![low_bits, middle.min(low_bits.midpoint(time_bits)), time_bits]
        };
        let slices: Vec<_> = cuts.windows(2).map(|cut| cut[0]..cut[1]).collect();
        slices.iter().all(|slice| slice.len() as u32 <= room).then_some(Self { low_bits, slices, form_bits })
    }

    /// What a lean row keeps of `control`.
    pub fn kept(&self, control: &Control) -> Control {
        let form = if self.form_bits > 0 { zeros(self.form_bits) } else { control.form };
        Control { tick: low(), form, ..control.clone() }
    }

    /// Cycles by which rows are held back, so that time rows can go first.
    pub fn latency(&self) -> u32 {
        self.slices.len() as u32
    }
}
