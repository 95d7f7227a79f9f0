//! Losses that a stream itself reports, with their sizes.

use std::fmt;

use tracefab_decoder::{Notice, NoticeKind};

/// How much a trace lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Losses {
    /// The places at which something is missing.
    pub gaps: u64,
    /// Events that the tracer had to discard.
    pub lost_events: u64,
    /// Packets that are missing from their sequence.
    pub lost_packets: u64,
    /// Bytes that were skipped as damaged.
    pub lost_bytes: u64,
}

impl Losses {
    pub(crate) fn add(&mut self, loss: Loss) {
        let total = match loss.unit {
            LostUnit::Events => &mut self.lost_events,
            LostUnit::Packets => &mut self.lost_packets,
            LostUnit::Bytes => &mut self.lost_bytes,
        };
        *total = total.saturating_add(loss.count);
        self.gaps += 1;
    }
}

impl fmt::Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { gaps, lost_events, lost_packets, lost_bytes } = *self;
        if gaps == 0 {
            return write!(f, "nothing lost");
        }
        let parts =
            [(lost_events, "event", "discarded"), (lost_packets, "packet", "missing"), (lost_bytes, "byte", "damaged")];
        for (count, noun, fate) in parts.into_iter().filter(|(count, ..)| *count > 0) {
            write!(f, "{} {fate}, ", counted(count, noun))?;
        }
        write!(f, "in {}", counted(gaps, "gap"))
    }
}

/// Such as `1 gap` or `2 gaps`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A stretch of a stream in which events were lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    /// `None` for a damaged file that belongs to no stream.
    pub stream: Option<usize>,
    pub begin: Option<u64>,
    pub end: Option<u64>,
    pub unit: LostUnit,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LostUnit {
    Events,
    Packets,
    Bytes,
}

impl LostUnit {
    pub const ALL: [Self; 3] = [Self::Events, Self::Packets, Self::Bytes];

    /// What every output calls a count of these.
    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "lost_events",
            Self::Packets => "lost_packets",
            Self::Bytes => "lost_bytes",
        }
    }
}

impl Loss {
    /// The name of the event that stands for a loss.
    pub const NAME: &str = "tracefab:loss";

    /// `tick` places a cycle of a stream.
    pub fn of(notice: &Notice, tick: impl Fn(usize, u64) -> u64) -> Option<Self> {
        let (unit, count) = match notice.kind {
            NoticeKind::DiscardedEvents(count) => (LostUnit::Events, count),
            NoticeKind::MissingPackets(count) => (LostUnit::Packets, count),
            NoticeKind::Damage { skipped, .. } => (LostUnit::Bytes, skipped),
            _ => return None,
        };
        let [begin, end] = [notice.begin, notice.end].map(|time| Some(tick(notice.stream?, time?.cycles)));
        Some(Self { stream: notice.stream, begin, end, unit, count })
    }
}

/// What a notice means for time.
#[derive(Clone, Copy)]
pub(crate) enum Upset {
    Loss(Loss),
    /// A loss that counts for nothing, since it is over before the window or the trace begins.
    EarlyLoss(Loss),
    /// The clock of a stream went back between these ticks, as after a reset.
    StepBack {
        stream: usize,
        from: u64,
        to: u64,
    },
    /// The tracer may have discarded events of a stream at any time until this tick.
    LateStart {
        stream: usize,
        until: u64,
    },
}
