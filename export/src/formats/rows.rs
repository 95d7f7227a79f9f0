//! Drives the formats in which each event is a line that depends on no other.

use std::io::Write;

use tracefab_decoder::{Batch, Event, Item, Notice};

use super::spill;
use crate::coverage::{Coverage, Gap};
use crate::loss::{Loss, Upset};
use crate::read::{Gaps, Odometer, Reading};
use crate::{Error, Selection, Watcher};

pub trait Rows: Sync {
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Whether lines are so much longer than their events that a batch of them should not be held in memory.
    fn is_wide(&self) -> bool {
        false
    }

    fn event(&self, event: Event, out: &mut Vec<u8>);

    fn loss(&self, loss: Loss, notice: &Notice, out: &mut Vec<u8>);

    fn gap(&self, gap: &Gap, coverage: &Coverage, out: &mut Vec<u8>);
}

pub fn write(
    rows: &impl Rows,
    selection: &Selection,
    reading: &Reading,
    out: &mut (dyn Write + Send),
    watcher: &mut dyn Watcher,
) -> Result<(), Error> {
    let put = |item: Item, lines: &mut Vec<u8>| match item {
        Item::Event(event) if selection.contains(event) => rows.event(event, lines),
        Item::Event(_) => {}
        Item::Notice(notice) => {
            if let Some(Upset::Loss(loss) | Upset::EarlyLoss(loss)) = reading.upset(notice) {
                rows.loss(loss, notice, lines);
            }
        }
    };
    let map = |lines: &mut Vec<u8>, batch: &Batch| {
        lines.clear();
        if !rows.is_wide() {
            batch.items().for_each(|item| put(item, lines));
        }
    };
    out.write_all(&rows.header())?;
    let (coverage, time) = (&reading.coverage, &selection.catalog.time);
    let (mut gaps, mut odometer) = (Gaps::new(coverage), Odometer::new(&reading.trace));
    reading.trace.map_ordered(Vec::new, map, |lines, batch| {
        odometer.report(batch, watcher);
        // The few batches with a gap among their events are done again.
        if rows.is_wide() || batch.events().next_back().is_some_and(|last| time.tick_of(last) >= gaps.next) {
            lines.clear();
            for item in batch.items() {
                if let Item::Event(event) = item {
                    std::iter::from_fn(|| gaps.due(time.tick_of(event)))
                        .for_each(|gap| rows.gap(&gap, coverage, lines));
                }
                put(item, lines);
                spill(lines, out)?;
            }
        }
        Ok::<_, Error>(out.write_all(lines)?)
    })?;
    let mut lines = Vec::new();
    gaps.rest().for_each(|gap| rows.gap(&gap, coverage, &mut lines));
    Ok(out.write_all(&lines)?)
}
