//! Losses, damage and oddities, reported among the events.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::Fault;
use crate::metadata::Clock;

/// A moment on a stream's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// The clock's value.
    pub cycles: u64,
    /// Nanoseconds from the clock's origin.
    pub nanoseconds: i64,
}

impl Timestamp {
    pub(crate) fn on(clock: Option<&Clock>, cycles: Option<u64>) -> Option<Self> {
        Some(Self { cycles: cycles?, nanoseconds: clock?.nanoseconds(cycles?) })
    }
}

/// Something a reader of the trace should know. Its `Display` says what and where, but not when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// What happened.
    pub kind: NoticeKind,
    /// It happened no earlier than this.
    pub begin: Option<Timestamp>,
    /// It happened no later than this.
    pub end: Option<Timestamp>,
    /// The index in [`Trace::streams`](crate::Trace::streams), unless the file belongs to no stream.
    pub stream: Option<usize>,
    /// The file.
    pub path: Arc<Path>,
    /// The byte of the file at which it shows.
    pub offset: u64,
    /// How many packets of the file come before it; unknown after a seek.
    pub packet: Option<u64>,
}

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    /// The tracer had to discard this many events.
    DiscardedEvents(u64),
    /// This many packets are missing from the sequence.
    MissingPackets(u64),
    /// The stream starts in mid-sequence, and the tracer had discarded this many events by the end of its first
    /// packet. They may all predate the trace.
    EarlierDiscards(u64),
    /// Data that cannot be decoded was skipped.
    Damage {
        /// What is wrong with it.
        fault: Fault,
        /// How many bytes were skipped.
        skipped: u64,
    },
    /// The clock went from `begin` back to `end`.
    ClockSteppedBack,
    /// The file ends with this many zero bytes that are not a packet.
    TrailingZeros(u64),
    /// Every packet of the file has this wrong UUID or reversed magic number, but is otherwise sound and was read.
    Tolerated(Fault),
    /// The file is text, not a stream, and was left out.
    StrayFile,
    /// The metadata gives this minor version, and was read as CTF 1.8.
    MinorVersion(u64),
}

impl Notice {
    /// One about a file as a whole.
    pub(crate) fn about(path: Arc<Path>, kind: NoticeKind) -> Self {
        Self { kind, begin: None, end: None, stream: None, path, offset: 0, packet: None }
    }

    /// Whether data in the trace was skipped.
    pub fn is_damage(&self) -> bool {
        matches!(self.kind, NoticeKind::Damage { .. })
    }

    /// Whether events of the time that the trace covers never reached it.
    pub fn is_loss(&self) -> bool {
        matches!(self.kind, NoticeKind::DiscardedEvents(_) | NoticeKind::MissingPackets(_))
    }
}

impl fmt::Display for NoticeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        match *self {
            Self::DiscardedEvents(count) => write!(f, "the tracer discarded {}", counted(count, "event")),
            Self::MissingPackets(count) => write!(f, "{} missing", counted(count, "packet")),
            Self::EarlierDiscards(count) => {
                write!(f, "the tracer discarded {} before or during the first packet", counted(count, "event"))
            }
            Self::Damage { fault, skipped } => write!(f, "{fault}; skipped {}", counted(skipped, "byte")),
            Self::ClockSteppedBack => write!(f, "the clock steps back"),
            Self::TrailingZeros(count) => write!(f, "ignored {} after the last packet", counted(count, "zero byte")),
            Self::Tolerated(fault) => {
                write!(f, "{fault}; the file is read anyway, but may not belong to this metadata")
            }
            Self::MinorVersion(minor) => write!(f, "the version is given as 1.{minor}; it is read as CTF 1.8"),
            Self::StrayFile => write!(f, "ignored: it is text, not a CTF stream"),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if !matches!(self.kind, NoticeKind::StrayFile | NoticeKind::MinorVersion(_)) {
            write!(f, ", byte {}", self.offset)?;
        }
        if let Some(packet) = self.packet {
            write!(f, ", packet {packet}")?;
        }
        write!(f, ": {}", self.kind)
    }
}
