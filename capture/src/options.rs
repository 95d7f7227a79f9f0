//! How to record.

use crate::folder::Mender;

/// How to record. The default suits a simulation: no limits, no host, and cycle 0 at the Unix epoch.
#[derive(Debug, Default)]
pub struct RecordingOptions {
    /// Where cycle 0 lies in time.
    pub anchor: Anchor,
    /// Packets may come twice or out of order.
    pub datagrams: bool,
    /// A host or firmware may have changed the core's settings.
    pub may_be_commanded: bool,
    /// Record no more than this many bytes of packets.
    pub most_bytes: Option<u64>,
    /// Delete the oldest packets to keep the folder within this size.
    pub keep_bytes: Option<u64>,
    /// Undoes a write that a kill cuts short.
    pub mender: Option<Mender>,
}

/// How cycle 0 is placed in time. Whichever it is, a run after a reset starts after the one before it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    /// At the Unix epoch, so that the same bytes always give the same trace.
    #[default]
    Epoch,
    /// The first packet ended when it was read. For bytes that were saved earlier.
    FirstPacket,
    /// No packet ended later than it arrived, and the promptest of the first few seconds arrived at once.
    Live,
}
