//! Follows the open spans of one name, to say when one has been open too long.
//!
//! After a hole, an end may close a span whose begin was not seen. Taking it for one that was closes each span no later
//! than it really ended, so a hang may be missed then, but is never invented.

use std::collections::{BTreeMap, BTreeSet};

use tracefab_decoder::Event;

use super::Selection;
use crate::timeline::{Action, Roles};
use crate::{Catalog, QueryError};

/// Past this many open spans, those that begin are not followed.
const MAX_OPEN: usize = 1 << 16;

/// `T` is what the caller wants to keep of an event.
pub(super) struct Hang<'c, T> {
    /// With just this span.
    roles: Roles<'c>,
    /// The ticks for which one must have been open.
    limit: u64,
    /// The tick and the event of each begin, by its number.
    open: BTreeMap<u64, (u64, T)>,
    /// Each key with the numbers of its open spans.
    keys: BTreeSet<(u64, u64)>,
    begun: u64,
    /// The keys of this tick's ends, which come after its begins.
    ends: Vec<u64>,
    /// The core's last report of more open spans than were seen, and how many of those cannot have ended since.
    reported: Option<((u64, T), u64)>,
    pub is_stuck: bool,
    /// It was not a tick earlier.
    pub sticks: bool,
}

impl<'c, T: Clone> Hang<'c, T> {
    pub fn new(catalog: &'c Catalog<'c>, span: usize, limit: u64) -> Result<Self, QueryError> {
        let mut roles = Roles::none(catalog);
        roles.add_span(catalog.spans[span].clone(), &Selection::new(catalog, &[])?);
        let (open, keys, ends) = Default::default();
        Ok(Self { roles, limit, open, keys, begun: 0, ends, reported: None, is_stuck: false, sticks: false })
    }

    /// The kinds that begin and end the span.
    pub fn kinds(&self) -> &[usize] {
        &self.roles.spans[0].kinds
    }

    /// Whether it is one of those, or reports how many are open.
    pub fn reads(&self, kind: usize) -> bool {
        self.roles.has_marks(kind)
    }

    pub fn take(&mut self, event: Event, kind: usize, tick: u64, witness: &T) {
        for mark in Vec::from_iter(self.roles.marks(event, kind, tick, true)) {
            match mark.action {
                Action::Begin if self.open.len() < MAX_OPEN => {
                    self.begun += 1;
                    self.open.insert(self.begun, (tick, witness.clone()));
                    self.keys.insert((mark.value, self.begun));
                }
                // An event that is both ends one span before it begins the next.
                Action::End if self.roles.spans[0].is_period => self.close(mark.value),
                Action::End => self.ends.push(mark.value),
                Action::Count if self.reported.is_none() && mark.value > self.open.len() as u64 => {
                    self.reported = Some(((tick, witness.clone()), mark.value));
                }
                _ => {}
            }
        }
    }

    /// Judges `tick`, whose events have been taken. If the span becomes stuck in it, gives the event that began that.
    pub fn judge(&mut self, tick: u64) -> Option<T> {
        std::mem::take(&mut self.ends).into_iter().for_each(|key| self.close(key));
        let is_stuck = self.due().is_some_and(|due| due <= tick);
        (self.sticks, self.is_stuck) = (is_stuck && !self.is_stuck, is_stuck);
        self.oldest().filter(|_| self.sticks).map(|(_, witness)| witness.clone())
    }

    /// The tick from which it is stuck, unless an end comes first.
    pub fn due(&self) -> Option<u64> {
        self.oldest()?.0.checked_add(self.limit)
    }

    pub fn forget(&mut self) {
        (self.open, self.keys, self.ends, self.reported, self.is_stuck) = Default::default();
    }

    fn oldest(&self) -> Option<&(u64, T)> {
        let reported = self.reported.iter().map(|(begin, _)| begin);
        self.open.values().take(1).chain(reported).min_by_key(|(tick, _)| tick)
    }

    fn close(&mut self, key: u64) {
        let mut same = self.keys.range((key, 0)..=(key, u64::MAX)).copied();
        if let Some(closed) = if self.roles.spans[0].is_nested { same.next_back() } else { same.next() } {
            self.keys.remove(&closed);
            self.open.remove(&closed.1);
        }
        self.reported = self.reported.take().filter(|(_, left)| *left > 1).map(|(begin, left)| (begin, left - 1));
    }
}
