//! What the writer of a segment knew about it: why it began, the settings in force, the time that it covers and how
//! it ended. `capture`, `sim` and the Verilog sink keep this in the metadata's `env`, where other readers pass over it.

use std::ops::Range;

use crate::metadata::EnvValue;
use crate::{Metadata, Segment, Trace};

const CAUSE: &str = "tracefab_segment";
const NUMBER: &str = "tracefab_segment_number";
const RUN: &str = "tracefab_run";
const IN_FORCE: &str = "tracefab_in_force";
const DISABLED: &str = "tracefab_disabled";
const FILTERED: &str = "tracefab_filtered";
const LEFT_OUT: &str = "tracefab_left_out";
const THINNED: &str = "tracefab_thinned";
const ENDING: &str = "tracefab_ending";
const MEASURED_HZ: &str = "tracefab_measured_hz";
/// Followed by the stream's ID.
const STREAM: &str = "tracefab_stream_";

/// What the writer of a segment recorded. In the traces of other tracers it is all unknown but the settings, since
/// their metadata lists only what was traced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// Why the segment began.
    pub cause: Option<Cause>,
    /// Its place in its recording, from 1.
    pub number: Option<u64>,
    /// The run of the device that it belongs to: 1, and one more for each reset during the recording.
    pub run: Option<u64>,
    /// The core's settings throughout the segment; `None` if the writer could not know them.
    pub settings: Option<InForce>,
    /// How the segment ended.
    pub ending: Option<Ending>,
    /// For each stream class, once the segment has ended.
    pub streams: Vec<Extent>,
    /// The frequency of the core's clock, by the host's.
    pub measured_hz: Option<u64>,
    /// In a copy of a trace: the events that its selection took none of.
    pub left_out: Vec<String>,
    /// And those that it took only some of.
    pub thinned: Vec<String>,
}

/// Why a segment began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The recording began.
    Start,
    /// The device was reset.
    Reset,
    /// The flight recorder sent another window.
    Window,
    /// The core's settings changed.
    Settings,
    /// The segment before it reached its share of the size to keep.
    Rotation,
    /// Packets before it never arrived.
    Missing,
}

/// How a segment ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Its writer is still at work, or was stopped before it could finish.
    Unfinished,
    /// The recording ended with it.
    Finished,
    /// Another segment follows.
    Continued,
    /// The device was reset, which drops the events that the core holds.
    Reset,
}

/// A core's settings, as far as they decide which events it records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InForce {
    /// All of them in the words of `capture`'s command line, or `defaults`.
    pub words: String,
    /// Events that were not recorded at all.
    pub disabled: Vec<String>,
    /// Events that were recorded only when their fields matched.
    pub filtered: Vec<String>,
}

/// What a segment holds of one stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// Each event from `start` to `end`, both included, is in the file or in a loss that the file reports.
    pub cycles: Option<Range<u64>>,
    /// The size of the file; 0 if there is none.
    pub bytes: u64,
}

impl Cause {
    const ALL: [Self; 6] = [Self::Start, Self::Reset, Self::Window, Self::Settings, Self::Rotation, Self::Missing];

    /// What the metadata calls it.
    pub fn name(self) -> &'static str {
        ["start", "reset", "window", "settings", "rotation", "missing"][self as usize]
    }
}

impl Ending {
    const ALL: [Self; 4] = [Self::Unfinished, Self::Finished, Self::Continued, Self::Reset];

    /// What the metadata calls it.
    pub fn name(self) -> &'static str {
        ["unfinished", "finished", "continued", "reset"][self as usize]
    }
}

/// The settings after a reset, with which every event is recorded.
impl Default for InForce {
    fn default() -> Self {
        Self { words: "defaults".to_owned(), disabled: Vec::new(), filtered: Vec::new() }
    }
}

impl Provenance {
    /// Whether `key` names an `env` entry that [`Provenance::entries`] may give.
    pub fn has_key(key: &str) -> bool {
        [CAUSE, NUMBER, RUN, IN_FORCE, DISABLED, FILTERED, LEFT_OUT, THINNED, ENDING, MEASURED_HZ].contains(&key)
            || key.starts_with(STREAM)
    }

    /// The `env` entries that record this.
    pub fn entries(&self) -> Vec<(String, EnvValue)> {
        let text = |key: &str, text: &str| (key.to_owned(), EnvValue::String(text.to_owned()));
        let mut entries = Vec::from_iter(self.cause.map(|cause| text(CAUSE, cause.name())));
        for (key, number) in [(NUMBER, self.number), (RUN, self.run), (MEASURED_HZ, self.measured_hz)] {
            entries.extend(number.map(|number| (key.to_owned(), EnvValue::Integer(number.into()))));
        }
        let mut lists = vec![(LEFT_OUT, &self.left_out), (THINNED, &self.thinned)];
        if let Some(InForce { words, disabled, filtered }) = &self.settings {
            entries.push(text(IN_FORCE, words));
            lists.extend([(DISABLED, disabled), (FILTERED, filtered)]);
        }
        lists.retain(|(_, list)| !list.is_empty());
        entries.extend(lists.into_iter().map(|(key, list)| text(key, &list.join(" "))));
        entries.extend(self.ending.map(|ending| text(ENDING, ending.name())));
        for (id, Extent { cycles, bytes }) in self.streams.iter().enumerate() {
            let cycles = cycles.as_ref().map_or(String::new(), |it| format!(", cycles {} to {}", it.start, it.end));
            entries.push(text(&format!("{STREAM}{id}"), &format!("{bytes} bytes{cycles}")));
        }
        entries
    }
}

impl Metadata {
    /// What the writer of the segment with this metadata recorded.
    pub fn provenance(&self) -> Provenance {
        let number = |key| self.env_integer(key)?.try_into().ok();
        let cause = Cause::ALL.into_iter().find(|cause| self.env_string(CAUSE) == Some(cause.name()));
        let ending = self
            .env_string(ENDING)
            .map(|name| Ending::ALL.into_iter().find(|ending| ending.name() == name).unwrap_or(Ending::Unfinished));
        let extents = (0..self.streams.len()).map(|id| extent(self.env_string(&format!("{STREAM}{id}"))?));
        Provenance {
            cause,
            number: number(NUMBER),
            run: number(RUN),
            settings: self.settings(cause.is_some(), ending.is_some()),
            ending,
            streams: extents.collect::<Option<_>>().unwrap_or_default(),
            measured_hz: number(MEASURED_HZ),
            left_out: self.names(LEFT_OUT),
            thinned: self.names(THINNED),
        }
    }

    fn names(&self, key: &str) -> Vec<String> {
        self.env_string(key).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
    }

    /// Release 0.1.0 recorded a cause but no ending, and the settings only in words and only on a live link.
    fn settings(&self, has_cause: bool, has_ending: bool) -> Option<InForce> {
        match self.env_string(IN_FORCE) {
            Some(words) if has_ending => Some(InForce {
                words: words.to_owned(),
                disabled: self.names(DISABLED),
                filtered: self.names(FILTERED),
            }),
            Some(words) => Some(self.settings_in_words(words)),
            None if has_ending || self.env.contains_key("tracefab_firmware_control") => None,
            None => {
                let is_simulated = self.clocks.iter().all(|clock| clock.nanoseconds(0) == 0);
                let had_host = has_cause && !is_simulated && self.env.contains_key("tracefab_settings");
                (!had_host).then(InForce::default)
            }
        }
    }

    fn settings_in_words(&self, words: &str) -> InForce {
        let values = |option| {
            let values = format!(" {words}").split(option).skip(1).map(str::to_owned).collect::<Vec<_>>();
            values.into_iter().filter_map(|value| Some(value.split([' ', '.']).next()?.to_owned()))
        };
        let list = |option| values(option).flat_map(|list| Vec::from_iter(list.split(',').map(str::to_owned)));
        let (only, except): (Vec<_>, Vec<_>) = (list(" --only ").collect(), list(" --except ").collect());
        let settings = self.env_string("tracefab_settings").unwrap_or_default().split(' ');
        let events =
            settings.filter_map(|setting| Some(setting.strip_prefix("enable.")?.split(':').next()?.to_owned()));
        let disabled = events.filter(|event| except.contains(event) || !only.is_empty() && !only.contains(event));
        InForce { words: words.to_owned(), disabled: disabled.collect(), filtered: values(" --filter ").collect() }
    }
}

/// Reads `120 bytes` or `120 bytes, cycles 7 to 900`.
fn extent(text: &str) -> Option<Extent> {
    let (bytes, rest) = text.split_once(" bytes")?;
    let cycles = rest.strip_prefix(", cycles ").and_then(|cycles| cycles.split_once(" to "));
    let cycles = cycles.and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    Some(Extent { cycles, bytes: bytes.parse().ok()? })
}

impl Segment {
    /// What its writer recorded.
    pub fn provenance(&self) -> Provenance {
        self.metadata.provenance()
    }
}

impl Trace {
    /// How many of the bytes that were written for a stream class of a segment are gone, because its file was deleted
    /// or cut short.
    pub fn missing_bytes(&self, segment: usize, stream_class: usize) -> u64 {
        let written = self.segments[segment].provenance().streams.get(stream_class).map_or(0, |extent| extent.bytes);
        let first = self.streams.partition_point(|stream| (stream.segment, stream.class) < (segment, stream_class));
        let streams = self.streams[first..].iter().take_while(|it| (it.segment, it.class) == (segment, stream_class));
        written.saturating_sub(streams.flat_map(|stream| &stream.files).map(|file| file.size).sum())
    }
}
