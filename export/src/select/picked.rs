//! The events that a condition picks when one event cannot decide it.
//!
//! Exports read batches side by side and in no order, so such a condition reads the trace once beforehand.

use tracefab_decoder::{Event, Notice};
use tracefab_language::{Bound, Condition};

use super::test::Test;
use super::{Hit, Matcher, Selection};
use crate::read::{self, Gap, Sample, Sink};
use crate::{Catalog, Error, QueryError, Watcher};

/// Tells an event from the others of its kind: its stream, its packet's offset and its time.
type Place = (usize, u64, u64);

/// For each kind, ascending.
pub(super) struct Picked(Vec<Vec<Place>>);

struct Picker<'c> {
    catalog: &'c Catalog<'c>,
    matcher: Matcher<'c, (usize, Place)>,
    hits: Vec<Hit<(usize, Place)>>,
    segment: Option<usize>,
    latest: u64,
}

/// The reading that follows gives the warnings.
struct Silent;

impl Picked {
    pub fn read<'c>(catalog: &'c Catalog<'c>, condition: &Condition, bound: Bound<Test>) -> Result<Self, QueryError> {
        if !catalog.time.is_timed {
            return Err(QueryError::Mismatch(format!(
                "`{condition}` relates events in time, and the trace has no clock"
            )));
        }
        let matcher = Matcher::of(catalog, condition, bound)?;
        let mut picker = Picker { catalog, matcher, hits: Vec::new(), segment: None, latest: 0 };
        picker.matcher.resume(catalog.time.start);
        read::feed(&Selection::new(catalog, &[])?, &mut Silent, &mut picker)
            .map_err(|error| QueryError::Mismatch(error.to_string()))?;
        picker.hole(catalog.time.end.max(picker.latest));

        let mut places = vec![Vec::new(); catalog.kinds.len()];
        picker.hits.into_iter().filter_map(|hit| hit.witness).for_each(|(kind, place)| places[kind].push(place));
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

impl Picker<'_> {
    fn hole(&mut self, tick: u64) {
        self.matcher.hole(tick, &mut |hit| self.hits.push(hit));
    }
}

impl Sink for Picker<'_> {
    fn event(&mut self, Sample { event, kind, tick, .. }: Sample) -> Result<(), Error> {
        let segment = event.packet().stream().segment();
        if self.segment.replace(segment).is_some_and(|before| before != segment) {
            self.hole(self.latest);
        }
        self.latest = tick;
        self.matcher.event(event, tick, || (kind, place(event)), &mut |hit| self.hits.push(hit));
        Ok(())
    }

    fn gap(&mut self, gap: Gap, _: &Notice) -> Result<(), Error> {
        if self.matcher.events().iter().any(|kind| self.catalog.carries(gap.stream, *kind)) {
            self.hole(gap.begin.unwrap_or(self.latest));
        }
        Ok(())
    }

    fn step_back(&mut self, _: Option<usize>) {
        self.hole(self.latest);
    }
}

impl Watcher for Silent {
    fn notice(&mut self, _: &Notice) {}
}
