//! Where the core's counters start.

/// The values that reset gives the core's counters. Tests move them forward to reach carries and long gaps quickly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Start {
    /// The timestamp of the first edge after reset.
    pub time: u64,
    /// Idle cycles that are taken to have passed by then; at most `time`.
    pub gap: u64,
    /// The count of discarded events.
    pub discarded: u64,
    /// The number of the first packet.
    pub sequence: u64,
}

impl Start {
    /// The time at which the first packet begins.
    pub fn first_begin(&self) -> u64 {
        self.time - self.gap
    }
}
