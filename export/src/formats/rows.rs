//! Drives the formats in which each event is a line that depends on no other.

use std::io::Write;

use tracefab_decoder::{Batch, Event, Item, Notice};

use super::spill;
use crate::read::{self, Gap};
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

    fn gap(&self, gap: Gap, notice: &Notice, out: &mut Vec<u8>);
}

pub fn write(
    rows: &impl Rows,
    selection: &Selection,
    out: &mut (dyn Write + Send),
    watcher: &mut dyn Watcher,
) -> Result<(), Error> {
    let put = |item: Item, lines: &mut Vec<u8>| match item {
        Item::Event(event) if selection.contains(event) => rows.event(event, lines),
        Item::Event(_) => {}
        Item::Notice(notice) => Gap::of(selection.catalog, notice).into_iter().for_each(|g| rows.gap(g, notice, lines)),
    };
    let map = |lines: &mut Vec<u8>, batch: &Batch| {
        lines.clear();
        if !rows.is_wide() {
            batch.items().for_each(|item| put(item, lines));
        }
    };
    out.write_all(&rows.header())?;
    read::in_batches(selection.catalog, watcher, Vec::new, map, |lines, batch| {
        if rows.is_wide() {
            for item in batch.items() {
                put(item, lines);
                spill(lines, out)?;
            }
        }
        Ok(out.write_all(lines)?)
    })
}
