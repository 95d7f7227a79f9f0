//! Decides which run of the device a stream's first packet belongs to.
//!
//! A reset shows when a packet does not continue its own stream. If a stream that has been silent is the first to send
//! after one, its packet looks merely late, and its events would be placed in the run before. So a first packet that
//! lies in the past waits for the next packet of a stream that can tell.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::format::Head;
use crate::ledger::Ledger;

/// Short enough that the trace on disk lacks at most a second.
const PATIENCE: Duration = Duration::from_millis(600);
const MOST_HELD: usize = 256;

#[derive(Default)]
pub(crate) struct Newcomers {
    held: Vec<(Head, Vec<u8>, Instant)>,
}

impl Newcomers {
    /// Enters a packet in the ledger, now or later.
    #[inline]
    pub fn pass(&mut self, ledger: &mut Ledger, head: Head, packet: &[u8], arrived: Instant) -> Result<()> {
        match ledger.shows_reset(&head) {
            None if self.held.len() < MOST_HELD && (!self.held.is_empty() || ledger.is_past(&head)) => {
                self.held.push((head, packet.to_vec(), arrived));
                return Ok(());
            }
            Some(true) => ledger.restart()?,
            _ => {}
        }
        self.release(ledger)?;
        ledger.enter(head, packet, arrived)
    }

    pub fn release_overdue(&mut self, ledger: &mut Ledger, now: Instant) -> Result<()> {
        let is_overdue = self.held.first().is_some_and(|(_, _, arrived)| now >= *arrived + PATIENCE);
        if is_overdue { self.release(ledger) } else { Ok(()) }
    }

    #[inline]
    pub fn release(&mut self, ledger: &mut Ledger) -> Result<()> {
        self.held.drain(..).try_for_each(|(head, packet, arrived)| ledger.enter(head, &packet, arrived))
    }
}
