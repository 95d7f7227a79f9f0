//! The results, section by section. Their JSON has the names of these fields.

use std::fmt::{self, Formatter};

use serde::Serialize;

use super::events::{self, EventStats};
use super::rate::{self, Rate};
use super::spans::{self, SpanStats};
use super::states::{self, StateStats};
use super::table::table;
use super::totals::{self, TotalStats};
use crate::Reason;
use crate::code::{self, Profile};
use crate::loss::counted;
use crate::{Duration, Losses, NotCovered};

/// The statistics of a trace. `Display` draws them for a terminal.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The number of selected events.
    pub total: u64,
    /// When the trace begins, from its clocks' origin; `None` if it has no clock.
    pub begin_ns: Option<i64>,
    /// How many runs it holds: a reset starts one, and so does another recording.
    pub runs: usize,
    /// How long those last together.
    pub duration: Option<Duration>,
    /// The part of that in which no stream has a gap.
    pub covered: Option<Duration>,
    /// What its streams say that they lost.
    pub losses: Losses,
    /// What it would not have shown, and why.
    pub not_covered: Vec<NotCovered>,
    /// Each type of event that could have been selected.
    pub events: Vec<EventStats>,
    /// Each field of a `"change"` event.
    pub states: Vec<StateStats>,
    /// Each span.
    pub spans: Vec<SpanStats>,
    /// What the core counted, unless a selection leaves that out.
    pub totals: Vec<TotalStats>,
    /// With a program: its functions, for each field that holds its addresses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<Profile>,
    /// The selected events over time.
    pub rate: Option<Rate>,
}

impl Report {
    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report has only strings for keys");
        // JSON allows DEL and the C1 controls unescaped, but terminals act on them.
        let spell = |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.into() };
        json.chars().map(spell).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", counted(self.total, "event"))?;
        if let Some(duration) = self.duration.filter(|duration| duration.ns > 0.0) {
            write!(f, " in {duration:#}")?;
            if self.runs > 1 {
                write!(f, " of {} runs", self.runs)?;
            }
            events::rate_of(&self.events).map_or(Ok(()), |rate| write!(f, ", {rate}"))?;
        }
        writeln!(f, "; {}", NotCovered::summary(&self.not_covered, self.losses))?;
        let row = |gap: &NotCovered| {
            let time =
                if gap.time.ns > 0.0 && self.duration.is_some() { gap.time.to_string() } else { "unknown".into() };
            [gap.why(), gap.count.to_string(), time]
        };
        table(f, ["<Not covered", "Gaps", "Time"], self.not_covered.iter().map(row).collect())?;
        events::draw(f, &self.events, self.duration)?;
        self.states.iter().filter(|_| self.duration.is_some()).try_for_each(|state| states::draw(f, state))?;
        spans::draw(f, &self.spans)?;
        self.profiles.iter().try_for_each(|profile| code::draw(f, profile))?;
        self.rate.iter().try_for_each(|rate| rate::draw(f, rate))?;
        // The core keeps a total back while it discards, and what a run lacks at its end follows its last total.
        let takes_totals = |gap: &NotCovered| (Reason::MissingPackets..=Reason::Stopped).contains(&gap.reason);
        totals::draw(f, &self.totals, !self.not_covered.iter().any(takes_totals))
    }
}
