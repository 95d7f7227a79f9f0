//! The events that a condition picks when one event cannot decide it.
//!
//! Exports read batches side by side and in no order, so such a condition reads the trace once beforehand.

use tracefab_decoder::{Event, Notice};
use tracefab_language::Condition;

use super::Pursuit;
use crate::feeder::feed;
use crate::loss::Upset;
use crate::read::{Reading, Sample, Sink};
use crate::{Catalog, Error, QueryError, Watcher};

/// Tells an event from the others of its kind: its stream, its packet's offset and its time.
type Place = (usize, u64, u64);

/// For each kind, ascending.
pub(super) struct Picked(Vec<Vec<Place>>);

struct Picker<'c>(Pursuit<'c, (usize, Place)>);

/// The reading that follows gives the warnings.
struct Silent;

impl Picked {
    pub fn read<'c>(catalog: &'c Catalog<'c>, condition: &Condition) -> Result<Self, QueryError> {
        if !catalog.time.is_timed {
            return Err(QueryError::Mismatch(format!(
                "`{condition}` relates events in time, and the trace has no clock"
            )));
        }
        let unreadable = |error: Error| QueryError::Mismatch(error.to_string());
        let reading = Reading::looking_back(catalog, &[], true).map_err(unreadable)?;
        let mut picker = Picker(Pursuit::new(catalog, reading.coverage.clone(), condition, false)?);
        let wanted = catalog.by_class(|kind| picker.0.reads(kind));
        feed(&reading, &wanted, |_| true, &mut Silent, &mut picker).map_err(unreadable)?;
        picker.0.finish();

        let mut places = vec![Vec::new(); catalog.kinds.len()];
        picker.0.hits.into_iter().filter_map(|hit| hit.witness).for_each(|(kind, place)| places[kind].push(place));
        places.iter_mut().for_each(|places| places.sort_unstable());
        Ok(Self(places))
    }

    pub fn may_contain(&self, kind: usize) -> bool {
        !self.0[kind].is_empty()
    }

    pub fn contains(&self, kind: usize, event: Event) -> bool {
        self.0[kind].binary_search(&place(event)).is_ok()
    }
}

fn place(event: Event) -> Place {
    (event.packet().stream_index(), event.packet().offset(), event.cycles())
}

impl Sink for Picker<'_> {
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        self.0.event(sample, || (sample.kind, place(sample.event)));
        Ok(())
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.0.upset(upset);
        Ok(())
    }
}

impl Watcher for Silent {
    fn notice(&mut self, _: &Notice) {}
}
