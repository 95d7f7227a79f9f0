//! Drives the formats in which each event is a row that depends on no other.

use std::io::Write;

use tracefab_decoder::{Batch, Event, Item, Notice};

use super::spill;
use crate::coverage::{Coverage, Gap};
use crate::loss::{Loss, Upset};
use crate::read::{Gaps, Odometer, Reading};
use crate::{Error, Selection, Watcher};

/// Puts rows into an `O`.
pub trait Rows<O>: Sync {
    fn event(&self, event: Event, out: &mut O);

    fn loss(&self, loss: Loss, notice: &Notice, out: &mut O);

    fn gap(&self, gap: &Gap, coverage: &Coverage, out: &mut O);
}

/// A format whose rows are lines of text.
pub trait Lines: Rows<Vec<u8>> {
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Whether lines are so much longer than their events that a batch of them should not be held in memory.
    fn is_wide(&self) -> bool {
        false
    }
}

/// Decides which rows there are.
pub struct Lister<'a, R> {
    pub rows: &'a R,
    pub selection: &'a Selection<'a>,
    pub reading: &'a Reading<'a>,
}

impl<R> Lister<'_, R> {
    #[inline]
    pub fn put<O>(&self, item: Item, out: &mut O)
    where
        R: Rows<O>,
    {
        match item {
            Item::Event(event) if self.selection.contains(event) => self.rows.event(event, out),
            Item::Event(_) => {}
            Item::Notice(notice) => {
                if let Some(Upset::Loss(loss) | Upset::EarlyLoss(loss)) = self.reading.upset(notice) {
                    self.rows.loss(loss, notice, out);
                }
            }
        }
    }

    /// Whether a gap lies among the batch's events. The few such batches are done again, in their turn.
    pub fn meets_gap(&self, batch: &Batch, gaps: &Gaps) -> bool {
        batch.events().next_back().is_some_and(|last| self.reading.catalog.time.tick_of(last) >= gaps.next)
    }

    pub fn put_after_gaps<O>(&self, item: Item, gaps: &mut Gaps, out: &mut O)
    where
        R: Rows<O>,
    {
        if let Item::Event(event) = item {
            let tick = self.reading.catalog.time.tick_of(event);
            std::iter::from_fn(|| gaps.due(tick)).for_each(|gap| self.rows.gap(&gap, &self.reading.coverage, out));
        }
        self.put(item, out);
    }

    pub fn put_rest<O>(&self, gaps: Gaps, out: &mut O)
    where
        R: Rows<O>,
    {
        gaps.rest().for_each(|gap| self.rows.gap(&gap, &self.reading.coverage, out));
    }
}

pub fn write(
    rows: &impl Lines,
    selection: &Selection,
    reading: &Reading,
    out: &mut (dyn Write + Send),
    watcher: &mut dyn Watcher,
) -> Result<(), Error> {
    let lister = Lister { rows, selection, reading };
    let map = |lines: &mut Vec<u8>, batch: &Batch| {
        lines.clear();
        if !rows.is_wide() {
            batch.items().for_each(|item| lister.put(item, lines));
        }
    };
    out.write_all(&rows.header())?;
    let (mut gaps, mut odometer) = (Gaps::new(&reading.coverage), Odometer::new(&reading.trace));
    reading.trace.map_ordered(Vec::new, map, |lines, batch| {
        odometer.report(batch, watcher);
        if rows.is_wide() || lister.meets_gap(batch, &gaps) {
            lines.clear();
            for item in batch.items() {
                lister.put_after_gaps(item, &mut gaps, lines);
                spill(lines, out)?;
            }
        }
        Ok::<_, Error>(out.write_all(lines)?)
    })?;
    let mut lines = Vec::new();
    lister.put_rest(gaps, &mut lines);
    Ok(out.write_all(&lines)?)
}
