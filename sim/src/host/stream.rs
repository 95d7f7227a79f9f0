//! An AXI4-Stream receiver.

use fastrand::Rng;

use super::Host;
use crate::verilator::{Error, Instance, Pin};

/// When the receiver is not ready.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BackPressure {
    /// Share of cycles with `tready` low, from 0 to 1.
    pub share: f64,
    /// Mean number of cycles for which `tready` keeps a level before the next is drawn.
    pub mean_run: u32,
}

impl BackPressure {
    /// Always ready.
    pub const NONE: Self = Self { share: 0.0, mean_run: 1 };
    /// Never ready.
    pub const STALLED: Self = Self { share: 1.0, mean_run: 1 };
}

/// An AXI4-Stream receiver.
#[derive(Debug)]
pub struct StreamHost {
    data: Pin,
    valid: Pin,
    ready: Pin,
    last: Pin,
    rng: Rng,
    back_pressure: BackPressure,
    is_ready: bool,
    run_left: u32,
    received: Vec<u8>,
    /// The word that was offered and not taken at the last edge, and its `tlast`.
    refused: Option<(Vec<u8>, bool)>,
    /// Words that the core changed or withdrew before they were taken, which the protocol forbids.
    pub withdrawn_words: u64,
    /// Words taken with `tlast` since reset.
    pub packets: u64,
    /// Bytes taken since the last word with `tlast`.
    pub open_bytes: usize,
}

impl StreamHost {
    /// A receiver for `core`. `seed` chooses the cycles in which it is not ready.
    pub fn new(core: &Instance, back_pressure: BackPressure, seed: u64) -> Result<Self, Error> {
        Ok(Self {
            data: core.pin("m_axis_tdata")?,
            valid: core.pin("m_axis_tvalid")?,
            ready: core.pin("m_axis_tready")?,
            last: core.pin("m_axis_tlast")?,
            rng: Rng::with_seed(seed),
            back_pressure,
            is_ready: false,
            run_left: 0,
            received: Vec::new(),
            refused: None,
            withdrawn_words: 0,
            packets: 0,
            open_bytes: 0,
        })
    }

    /// Changes how often it is not ready, from the next cycle on.
    pub fn set_back_pressure(&mut self, back_pressure: BackPressure) {
        (self.back_pressure, self.run_left) = (back_pressure, 0);
    }
}

impl Host for StreamHost {
    #[inline]
    fn tick(&mut self, core: &mut Instance) {
        if self.run_left == 0 {
            self.is_ready = self.rng.f64() >= self.back_pressure.share;
            self.run_left = self.rng.u32(1..2 * self.back_pressure.mean_run.max(1));
            core.drive(self.ready, self.is_ready);
        }
        self.run_left -= 1;

        let offer = core.is_high(self.valid).then(|| (core.read(self.data), core.is_high(self.last)));
        if self.refused.as_ref().is_some_and(|(word, last)| offer != Some((word, *last))) {
            self.withdrawn_words += 1;
            self.refused = None;
        }
        let Some((word, last)) = offer else { return };
        if self.is_ready {
            self.refused = None;
            self.received.extend_from_slice(word);
            self.packets += u64::from(last);
            self.open_bytes = if last { 0 } else { self.open_bytes + word.len() };
        } else {
            self.refused.get_or_insert_with(|| (word.to_vec(), last));
        }
    }

    fn reset(&mut self, _: &mut Instance) {
        (self.refused, self.packets, self.open_bytes) = (None, 0, 0);
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.received
    }
}
