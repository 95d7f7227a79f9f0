//! What a recording has kept and what it has not.

/// The counts of a recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Good packets recorded, as the core sent them.
    pub packets: u64,
    /// The size that they take in the folder.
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
    /// Datagrams that an Ethernet core sent, and that never came.
    pub lost_datagrams: u64,
    /// Datagram packets dropped as repeats.
    pub repeated_packets: u64,
    /// Datagram packets dropped because their place in the trace had been passed.
    pub late_packets: u64,
    /// Whether packets were recorded while the core's settings were unknown.
    pub has_unknown_settings: bool,
    /// Resets of the device.
    pub resets: u64,
    /// Segments begun, deleted ones included.
    pub segments: u64,
    /// The core's clock, once a live link has brought packets for long enough.
    pub clock: Option<MeasuredClock>,
}

/// The frequency of a core's clock, by the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeasuredClock {
    /// What was measured.
    pub hz: u64,
    /// How far off the link's delays may have put that.
    pub error_hz: u64,
    /// What the metadata says.
    pub declared_hz: u64,
}

impl MeasuredClock {
    /// Whether the metadata is off by over 1%.
    pub fn contradicts_metadata(&self) -> bool {
        self.hz.abs_diff(self.declared_hz).saturating_sub(self.error_hz) > self.hz / 100
    }
}

impl Tally {
    /// Whether anything was lost on the way from the core.
    pub fn is_damaged(&self) -> bool {
        self.skipped_bytes + self.missing_packets + self.late_packets + self.lost_datagrams > 0
    }
}
