//! What a running capture shares with its caller.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::tally::Tally;

/// How far a capture has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// What has been recorded, and what has not.
    pub tally: Tally,
    /// Everything that the link brought.
    pub received_bytes: u64,
    /// What a UART could have brought meanwhile, or the length of all JTAG scans; 0 for other links.
    pub link_room_bytes: u64,
    /// Packets that were recorded but not offered as previews, because those were not taken in time.
    pub unpreviewed_packets: u64,
}

#[derive(Debug)]
pub(crate) struct Shared {
    pub stop: Arc<AtomicBool>,
    pub unpreviewed: AtomicU64,
    progress: Mutex<Progress>,
}

impl Shared {
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { stop, unpreviewed: 0.into(), progress: Mutex::default() }
    }

    pub fn publish(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    pub fn progress(&self) -> Progress {
        let progress = *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        Progress { unpreviewed_packets: self.unpreviewed.load(Ordering::Relaxed), ..progress }
    }
}
