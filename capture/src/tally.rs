//! What a recording has kept and what it has not.

/// The counts of a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Good packets recorded, empty ones included.
    pub packets: u64,
    /// Their size.
    pub bytes: u64,
    /// Events that the core had to discard between the packets recorded.
    pub discarded_events: u64,
    /// Events that it had discarded by the end of the first packet, when that was not the first it sent.
    pub discarded_before_joining: u64,
    /// Bytes that belonged to no good packet.
    pub skipped_bytes: u64,
    /// Packets among those bytes with a good header and a wrong CRC.
    pub corrupt_packets: u64,
    /// Packets that the sequence numbers show to be absent, whatever became of them.
    pub missing_packets: u64,
    /// Datagram packets dropped as repeats.
    pub repeated_packets: u64,
    /// Datagram packets dropped because their place in the trace had been passed.
    pub late_packets: u64,
    pub resets: u64,
    /// Segments begun, deleted ones included.
    pub segments: u64,
}

impl Tally {
    /// Whether anything was lost on the way from the core.
    pub fn is_damaged(&self) -> bool {
        self.skipped_bytes + self.missing_packets + self.late_packets > 0
    }
}
