//! Files good packets into segments, so that readers report each loss once, with its size, at its time.
//!
//! Readers learn of a loss by comparing a packet's counters with those of the one before it in the same file. So each
//! file counts discarded events from its own start, and when there is a loss to report at its first packet, an empty
//! packet goes before that one to stand for the past.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::description::{Description, Windows};
use crate::error::Result;
use crate::folder::Folder;
use crate::format::Head;
use crate::recording::RecordingOptions;
use crate::scanner::Debris;
use crate::stamp::{Cause, Stamp};
use crate::tally::Tally;
use crate::timeline::Timeline;

/// With a size to keep, the folder is about this many segments.
const SEGMENTS_KEPT: u64 = 16;

/// Is shown each recorded packet that has events, with the time of cycle 0.
pub(crate) type Viewer = Box<dyn FnMut(&Arc<Description>, Duration, &[u8]) + Send>;

/// Whether packets are recorded, or only followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    Open,
    Closed,
    /// The empty packets before a window would make a segment of their own.
    UntilEvents,
}

#[derive(Clone, Copy, Default)]
struct Stream {
    /// Its last packet since the device's reset.
    last: Option<Head>,
    /// [`Ledger::doubts`] at that packet.
    doubts: u64,
    /// The next packet that it records is the first of a window.
    awaits_window: bool,
    /// What its current file adds to sequence numbers, and takes from discard counts.
    sequence_shift: u64,
    discarded_base: u64,
}

pub(crate) struct Ledger {
    pub tally: Tally,
    /// Good packets, recorded or not.
    pub heard: u64,
    /// Those among them that held events or reported a loss.
    pub eventful: u64,
    pub gate: Gate,
    pub viewer: Option<Viewer>,
    description: Arc<Description>,
    folder: Folder,
    timeline: Timeline,
    streams: Vec<Stream>,
    /// The recorder arms itself again, so any jump in the sequence with no sign of damage starts a window.
    rearms: bool,
    /// Counts the places at which packets may have gone missing.
    doubts: u64,
    /// Whether the host has listened since the device's reset, so that its first packets should have arrived.
    saw_reset: bool,
    /// Why the next packet starts a segment.
    due: Option<Cause>,
    settings: Option<String>,
    /// The stamps of the latest segments, which all belong to the device's current run.
    stamps: Vec<Stamp>,
    stamps_are_stale: bool,
    room: u64,
    is_full: bool,
    keep_bytes: u64,
}

impl Ledger {
    pub fn create(root: &Path, description: Arc<Description>, options: RecordingOptions) -> Result<Self> {
        let stamp = Stamp { cause: Cause::Start, settings: None };
        let folder = Folder::create(root, &stamp.apply(&description, Duration::ZERO), options.mender)?;
        let mut ledger = Self {
            tally: Tally { segments: 1, ..Tally::default() },
            heard: 0,
            eventful: 0,
            gate: Gate::Open,
            viewer: None,
            folder,
            timeline: Timeline::new(options.anchor),
            streams: Vec::new(),
            rearms: false,
            description,
            doubts: 0,
            saw_reset: false,
            due: None,
            settings: None,
            stamps: vec![stamp],
            stamps_are_stale: false,
            room: options.most_bytes.unwrap_or(u64::MAX),
            is_full: false,
            keep_bytes: options.keep_bytes.unwrap_or(u64::MAX),
        };
        ledger.begin_run();
        Ok(ledger)
    }

    pub fn description(&self) -> &Arc<Description> {
        &self.description
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn is_recording(&self) -> bool {
        self.gate == Gate::Open && !self.is_full
    }

    /// Packets may have gone missing here.
    pub fn doubt(&mut self) {
        self.doubts += 1;
    }

    pub fn damage(&mut self, debris: Debris) {
        self.doubt();
        if self.is_recording() {
            self.tally.skipped_bytes += debris.bytes;
            self.tally.corrupt_packets += debris.corrupt;
        }
    }

    /// The device has been reset.
    pub fn restart(&mut self) -> Result<()> {
        self.flush()?;
        self.timeline.restart(self.description.clock_hz);
        self.begin_run();
        self.stamps.clear();
        self.tally.resets += 1;
        self.saw_reset = true;
        self.settings = None;
        self.due = Some(Cause::Reset);
        Ok(())
    }

    /// The run that has just begun is that of another core.
    pub fn redescribe(&mut self, description: Arc<Description>) {
        self.description = description;
        self.begin_run();
        self.saw_reset = false;
        self.stamps.clear();
        self.due = Some(Cause::Reset);
    }

    pub fn expect(&mut self, windows: Windows) {
        self.streams.iter_mut().for_each(|stream| stream.awaits_window = windows != Windows::None);
        self.rearms = windows == Windows::Many;
    }

    /// Whether this packet shows that the device was reset. `None` if its stream has none to compare it with.
    #[inline]
    pub fn shows_reset(&self, head: &Head) -> Option<bool> {
        self.streams[head.stream].last.map(|last| !head.comes_after(&last))
    }

    /// Whether a packet that began after this one's end has come already.
    pub fn is_past(&self, head: &Head) -> bool {
        self.streams.iter().filter_map(|stream| stream.last).any(|last| last.begin > head.end)
    }

    /// These settings have been in force since the device's reset.
    pub fn settings_were(&mut self, settings: &str) {
        self.settings = Some(settings.to_owned());
        self.stamps.iter_mut().for_each(|stamp| stamp.settings = self.settings.clone());
        self.stamps_are_stale = true;
    }

    /// These settings are in force from the next packet on.
    pub fn settings_become(&mut self, settings: &str) {
        if self.folder.segment_is_empty() && self.due.is_none() {
            return self.settings_were(settings);
        }
        self.settings = Some(settings.to_owned());
        self.due.get_or_insert(Cause::Settings);
    }

    #[inline]
    pub fn enter(&mut self, head: Head, packet: &[u8], arrived: Instant) -> Result<()> {
        if self.shows_reset(&head) == Some(true) {
            self.restart()?;
        }
        self.stamps_are_stale |= self.timeline.observe(head.end, self.description.clock_hz, arrived);
        let stream = &mut self.streams[head.stream];
        let last = stream.last.replace(head);
        let undoubted = std::mem::replace(&mut stream.doubts, self.doubts) == self.doubts;
        let discarded = head.discarded - last.map_or(0, |last| last.discarded);
        let has_events = self.description.format.has_events(packet);
        self.heard += 1;
        self.eventful += u64::from(has_events || discarded > 0);
        if self.gate == Gate::UntilEvents && has_events {
            self.gate = Gate::Open;
        }
        self.is_full |= self.gate == Gate::Open && packet.len() as u64 > self.room;
        if !self.is_recording() {
            return Ok(());
        }

        let jump = head.sequence - last.map_or(0, |last| last.sequence + 1);
        let joins_late = last.is_none() && !self.saw_reset && jump > 0;
        let is_awaited = std::mem::take(&mut self.streams[head.stream].awaits_window);
        let opens_window = jump > 0 && (is_awaited || self.rearms && undoubted);
        let missing = if joins_late || opens_window { 0 } else { jump };
        if opens_window && self.folder.has_stream(head.stream) {
            self.due.get_or_insert(Cause::Window);
        } else if self.folder.segment_bytes() > self.keep_bytes / SEGMENTS_KEPT && !self.folder.segment_is_empty() {
            self.due.get_or_insert(Cause::Rotation);
        }
        if let Some(cause) = self.due.take() {
            self.begin_segment(cause)?;
        }
        if !self.folder.has_stream(head.stream) {
            self.begin_file(&head, last, missing, packet)?;
        }
        self.write(&head, packet)?;

        let tally = &mut self.tally;
        *(if joins_late { &mut tally.discarded_before_joining } else { &mut tally.discarded_events }) += discarded;
        tally.missing_packets += missing;
        if let Some(viewer) = self.viewer.as_mut().filter(|_| has_events) {
            viewer(&self.description, self.timeline.origin(), packet);
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.restamp()?;
        self.folder.flush()
    }

    /// Takes back the folder if nothing was recorded in it.
    pub fn withdraw(self) {
        self.folder.remove_if_empty();
    }

    fn begin_run(&mut self) {
        self.streams = vec![Stream { doubts: self.doubts, ..Stream::default() }; self.description.format.streams];
        self.expect(self.description.windows());
    }

    fn restamp(&mut self) -> Result<()> {
        if std::mem::take(&mut self.stamps_are_stale) {
            let numbers = self.folder.segment() + 1 - self.stamps.len() as u64..;
            for (number, stamp) in numbers.zip(&self.stamps) {
                self.folder.write_metadata(number, &stamp.apply(&self.description, self.timeline.origin()))?;
            }
        }
        Ok(())
    }

    fn begin_segment(&mut self, cause: Cause) -> Result<()> {
        self.restamp()?;
        let stamp = Stamp { cause, settings: self.settings.clone() };
        let metadata = stamp.apply(&self.description, self.timeline.origin());
        if self.folder.segment_is_empty() {
            self.stamps.pop();
            self.folder.write_metadata(self.folder.segment(), &metadata)?;
        } else {
            self.folder.begin_segment(&metadata)?;
        }
        self.stamps.push(stamp);
        self.stamps.drain(..self.stamps.len().saturating_sub(self.folder.segments_kept()));
        self.tally.segments = self.folder.segment();
        Ok(())
    }

    fn begin_file(&mut self, head: &Head, last: Option<Head>, missing: u64, packet: &[u8]) -> Result<()> {
        self.restamp()?;
        let stream = &mut self.streams[head.stream];
        stream.discarded_base = last.map_or(0, |last| last.discarded);
        stream.sequence_shift = 0;
        if missing == 0 && head.discarded == stream.discarded_base {
            return Ok(());
        }
        // No number comes before 0, so the others move up.
        stream.sequence_shift = u64::from(head.sequence == missing);
        let sequence = head.sequence + stream.sequence_shift - missing - 1;
        let past = self.description.format.empty_packet(packet, sequence, last.map_or(0, |last| last.end));
        self.folder.append(head.stream, &past, |_| {})
    }

    #[inline]
    fn write(&mut self, head: &Head, packet: &[u8]) -> Result<()> {
        let Stream { sequence_shift, discarded_base, .. } = self.streams[head.stream];
        self.folder.append(head.stream, packet, |copy| {
            if sequence_shift + discarded_base > 0 {
                self.description.format.recount(copy, head.sequence + sequence_shift, head.discarded - discarded_base);
            }
        })?;
        self.room -= packet.len() as u64;
        self.tally.packets += 1;
        self.tally.bytes += packet.len() as u64;
        self.folder.trim_to(self.keep_bytes)
    }
}
