//! Why a trace would not have shown an event.

use std::fmt;

/// Why some time is not covered. JSON has these names in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The tracer had no room for events.
    Discarded,
    /// Packets never arrived.
    MissingPackets,
    /// Bytes could not be decoded.
    Damaged,
    /// A file or a segment that was written is gone.
    MissingFile,
    /// The flight recorder was sending a window, or overwriting its history.
    BetweenWindows,
    /// The core was stopped to change its settings.
    Stopped,
    /// A reset dropped what the core held.
    Reset,
    /// The trace's writer did not get to finish it.
    Unfinished,
    /// The event was switched off.
    Disabled,
    /// The event was recorded only when its fields matched.
    Filtered,
    /// The trace is a copy, whose selection took none of the event.
    LeftOut,
    /// The trace is a copy, whose selection took only some of the event.
    Thinned,
    /// Whether the event was switched off or filtered is not recorded.
    UnknownSettings,
    /// The event's stream has no packets, and nothing says that it was quiet.
    NoPackets,
    /// A state had not been seen since the trace began, or since a gap.
    UnknownState,
    /// Spans may have been open whose begins are not in the trace.
    InFlight,
    /// Earlier segments were deleted, as `capture --keep` does.
    RotatedAway,
}

impl Reason {
    /// Whether events that were meant to be in the trace are missing from the time that it stands for.
    pub fn is_loss(self) -> bool {
        self <= Self::Unfinished
    }

    /// What JSON and tables call it.
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether a reader meets it among the events. The others follow from the metadata.
    pub(crate) fn is_noticed(self) -> bool {
        self <= Self::Damaged
    }

    /// Whether some of the events of that time may be in the trace all the same.
    pub(super) fn is_partial(self) -> bool {
        matches!(self, Self::Filtered | Self::Thinned | Self::UnknownSettings)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discarded => "events discarded",
            Self::MissingPackets => "packets missing",
            Self::Damaged => "damaged",
            Self::MissingFile => "a file or segment missing",
            Self::BetweenWindows => "between windows",
            Self::Stopped => "stopped to change settings",
            Self::Reset => "dropped at a reset",
            Self::Unfinished => "unfinished",
            Self::Disabled => "disabled",
            Self::Filtered => "filtered",
            Self::LeftOut => "left out of this copy",
            Self::Thinned => "partly left out of this copy",
            Self::UnknownSettings => "settings unknown",
            Self::NoPackets => "no packets from its clock domain",
            Self::UnknownState => "state not known",
            Self::InFlight => "unseen spans may be open",
            Self::RotatedAway => "rotated away",
        })
    }
}
