//! Draws a batch on any thread, before its turn.
//!
//! What an event adds to a VCD depends on the past only through the time and the strobes that are high, and a few
//! events settle those. So a draft skips a lead-in. In its turn the lead-in is drawn for real, and if that leaves the pen
//! as it left the draft's, and no gap lies ahead, the draft's text is right.

use tracefab_decoder::Batch;

use super::pen::{Pen, Strobe};
use super::plan::Plan;
use crate::feeder::Sieve;

/// The events before a draft's text begins.
pub const LEAD_IN: usize = 64;

pub struct Draft<'c> {
    pub pen: Pen<'c>,
    /// The pen after the lead-in, if the batch could be drafted.
    start: Option<Poise>,
    /// The last event of each stream.
    pub lasts: Sieve,
}

#[derive(PartialEq, Eq)]
struct Poise {
    now: u64,
    stamped: Option<u64>,
    high: Vec<Strobe>,
    loss_until: Option<u64>,
}

impl Poise {
    fn of(pen: &Pen) -> Self {
        Self { now: pen.now, stamped: pen.axis.written, high: pen.high.clone(), loss_until: pen.loss_until }
    }
}

impl<'c> Draft<'c> {
    pub fn new(pen: Pen<'c>) -> Self {
        Self { pen, start: None, lasts: Sieve::default() }
    }

    pub fn draw(&mut self, plan: &Plan, batch: &Batch) {
        let (catalog, pen) = (plan.selection.catalog, &mut self.pen);
        self.start = None;
        let is_plain = batch.notices().len() == 0 && batch.events().len() > LEAD_IN && catalog.time.is_timed;
        let kinds = || batch.groups().map(|group| catalog.kind_of_class(group.class_index()));
        if !is_plain || plan.reading.is_early(batch.event(0)) || kinds().any(|kind| plan.counters.kinds.contains(&kind))
        {
            return;
        }
        kinds().flat_map(|kind| plan.scopes_of(kind)).for_each(|scope| pen.known[scope] = true);
        (pen.now, pen.axis.written) = (plan.begin, None);
        pen.high.clear();
        for (position, event) in batch.events().enumerate() {
            if position == LEAD_IN {
                self.start = Some(Poise::of(pen));
                pen.text.clear();
            }
            let (kind, tick) = (catalog.kind_of(event), catalog.time.tick_of(event));
            plan.draw(pen, event, kind, tick, plan.selection.contains(event));
        }
        self.lasts.sift(batch, &[]);
    }

    pub fn is_drawn(&self) -> bool {
        self.start.is_some()
    }

    /// Whether it goes on from `pen`, which has drawn the lead-in.
    pub fn follows(&self, pen: &Pen) -> bool {
        self.start.as_ref() == Some(&Poise::of(pen))
    }

    /// Leaves `pen` as if it had drawn the text.
    pub fn hand_over(&self, plan: &Plan, batch: &Batch, pen: &mut Pen) {
        (pen.now, pen.axis.written) = (self.pen.now, self.pen.axis.written);
        pen.high.clone_from(&self.pen.high);
        let kinds = batch.groups().map(|group| plan.selection.catalog.kind_of_class(group.class_index()));
        kinds.flat_map(|kind| plan.scopes_of(kind)).for_each(|scope| pen.known[scope] = self.pen.known[scope]);
    }
}
