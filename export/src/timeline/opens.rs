//! The open spans of one name, by key and in the order that they began.

use std::collections::{BTreeMap, VecDeque};

/// Most keys are small IDs, and below this they index a table.
const SMALL: u64 = 256;

pub struct Opens<T> {
    /// By key, each with its age, oldest first.
    small: Vec<VecDeque<(u64, T)>>,
    /// By key, then by age.
    large: BTreeMap<(u64, u64), T>,
    pub len: u64,
}

impl<T> Opens<T> {
    pub fn new() -> Self {
        Self { small: Vec::new(), large: BTreeMap::new(), len: 0 }
    }

    /// Adds one that is the newest of its key, or else the oldest.
    #[inline]
    pub fn add(&mut self, key: u64, age: u64, open: T) {
        self.len += 1;
        if key >= SMALL {
            self.large.insert((key, age), open);
            return;
        }
        if self.small.len() <= key as usize {
            self.small.resize_with(key as usize + 1, VecDeque::new);
        }
        match &mut self.small[key as usize] {
            same if same.front().is_some_and(|(oldest, _)| age < *oldest) => same.push_front((age, open)),
            same => same.push_back((age, open)),
        }
    }

    pub fn has(&self, key: u64) -> bool {
        let is_small = key < SMALL && self.small.get(key as usize).is_some_and(|same| !same.is_empty());
        is_small || self.large.range((key, 0)..=(key, u64::MAX)).next().is_some()
    }

    /// How many have this small key.
    pub fn count(&self, key: usize) -> u64 {
        self.small.get(key).map_or(0, |same| same.len() as u64)
    }

    /// Takes the newest of a key, or the oldest.
    #[inline]
    pub fn take(&mut self, key: u64, newest: bool) -> Option<T> {
        let open = if key < SMALL {
            let same = self.small.get_mut(key as usize)?;
            if newest { same.pop_back() } else { same.pop_front() }?.1
        } else {
            let mut same = self.large.range((key, 0)..=(key, u64::MAX)).map(|(place, _)| *place);
            let place = if newest { same.next_back() } else { same.next() }?;
            self.large.remove(&place)?
        };
        self.len -= 1;
        Some(open)
    }

    /// Takes those that are older than `age`, oldest first, each with its key.
    pub fn take_older(&mut self, age: u64) -> impl Iterator<Item = (u64, T)> + use<T> {
        let (old, young): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.large).into_iter().partition(|it| it.0.1 < age);
        let mut old: Vec<_> = old.into_iter().map(|((key, age), open)| (age, key, open)).collect();
        self.large = young;
        for (key, same) in (0..).zip(&mut self.small) {
            old.extend(same.drain(..same.partition_point(|it| it.0 < age)).map(|(age, open)| (age, key, open)));
            same.shrink_to(2 * same.len() + 8);
        }
        // Each run of a trace has its own, and ends with this.
        if self.len == old.len() as u64 {
            self.small = Vec::new();
        }
        self.len -= old.len() as u64;
        old.sort_by_key(|(age, ..)| *age);
        old.into_iter().map(|(_, key, open)| (key, open))
    }
}
