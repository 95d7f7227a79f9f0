//! Holds the first packets of a stream until it is known which run they belong to.
//!
//! A reset shows when a packet does not continue its own stream. If a stream that has been silent is the first to send
//! after one, its packet looks merely late, and its events would be placed in the run before. So a first packet that
//! lies in the past waits for the next packet of a stream that can tell.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::packets::Head;

/// Short enough that the trace on disk lacks at most a second.
const PATIENCE: Duration = Duration::from_millis(600);
const MOST_HELD: usize = 256;

#[derive(Default)]
pub(super) struct Undecided {
    held: VecDeque<(Head, Vec<u8>, Instant)>,
}

impl Undecided {
    /// Whether a packet of a stream that has been silent should wait.
    pub fn takes(&self, is_past: impl FnOnce() -> bool) -> bool {
        self.held.len() < MOST_HELD && (!self.held.is_empty() || is_past())
    }

    pub fn hold(&mut self, head: Head, packet: &[u8], arrived: Instant) {
        self.held.push_back((head, packet.to_vec(), arrived));
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.held.front().is_some_and(|(_, _, arrived)| now >= *arrived + PATIENCE)
    }

    #[inline]
    pub fn next(&mut self) -> Option<(Head, Vec<u8>, Instant)> {
        self.held.pop_front()
    }
}
