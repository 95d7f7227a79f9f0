//! From packets to runs: tells resets, the recorder's windows and missing packets apart, and decides which segment each
//! packet belongs to. A *run* is the time from one reset of the device to the next.

mod clock;
mod extents;
mod frequency;
mod jumps;
mod segments;
mod undecided;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracefab_decoder::{Cause, Ending, InForce};

use self::extents::Extents;
use self::jumps::{Jump, Jumps};
use self::segments::Segments;
use self::undecided::Undecided;
use crate::description::{Description, Survey, Windows};
use crate::error::Result;
use crate::folder::Entry;
use crate::options::RecordingOptions;
use crate::packets::{Debris, Head};
use crate::tally::Tally;

/// With a size to keep, the folder is about this many segments.
const SEGMENTS_KEPT: u64 = 16;

/// Is shown each recorded packet that has events, with the time of cycle 0.
pub(crate) type Viewer = Box<dyn FnMut(&Arc<Description>, Duration, &[u8]) + Send>;

/// Whether packets are recorded, or only followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    Open,
    Closed,
    /// Empty packets would make a segment of their own.
    UntilEvents,
}

#[derive(Clone, Copy, Default)]
struct Stream {
    /// Its last packet in this run.
    last: Option<Head>,
    /// [`Runs::doubts`] at that packet.
    doubts: u64,
    /// A jump in the sequence before the next packet that it records is no loss.
    may_jump: bool,
}

pub(crate) struct Runs {
    /// Good packets, recorded or not.
    pub heard: u64,
    /// Those among them that held events or reported a loss.
    pub eventful: u64,
    pub gate: Gate,
    pub viewer: Option<Viewer>,
    tally: Tally,
    segments: Segments,
    undecided: Undecided,
    streams: Vec<Stream>,
    windows: Windows,
    jumps: Jumps,
    /// Counts the places at which packets may have gone missing.
    doubts: u64,
    /// Whether the host has listened since the device's reset, so that its first packets should have arrived.
    saw_reset: bool,
    may_be_commanded: bool,
    /// Nothing has been heard of a command in this run.
    seems_uncommanded: bool,
    most_bytes: u64,
    keep_bytes: u64,
    is_full: bool,
}

impl Runs {
    pub fn create(root: &Path, description: Arc<Description>, options: RecordingOptions) -> Result<Self> {
        let mut runs = Self {
            heard: 0,
            eventful: 0,
            gate: Gate::Open,
            viewer: None,
            tally: Tally::default(),
            undecided: Undecided::default(),
            streams: Vec::new(),
            windows: Windows::None,
            jumps: Jumps::default(),
            doubts: 0,
            saw_reset: false,
            may_be_commanded: options.may_be_commanded,
            seems_uncommanded: true,
            most_bytes: options.most_bytes.unwrap_or(u64::MAX),
            keep_bytes: options.keep_bytes.unwrap_or(u64::MAX),
            is_full: false,
            segments: Segments::create(root, description, options)?,
        };
        runs.begin_run();
        Ok(runs)
    }

    pub fn description(&self) -> &Arc<Description> {
        &self.segments.description
    }

    pub fn tally(&self) -> Tally {
        let Segments { folder, clock, description, .. } = &self.segments;
        let clock = clock.measured(description.clock_hz).or(self.tally.clock);
        let has_unknown_settings = self.segments.has_unknown_settings();
        Tally { has_unknown_settings, bytes: folder.stored_bytes(), segments: folder.segment(), clock, ..self.tally }
    }

    pub fn resets(&self) -> u64 {
        self.tally.resets
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn is_recording(&self) -> bool {
        self.gate == Gate::Open && !self.is_full
    }

    /// Takes the next good packet.
    #[inline]
    pub fn push(&mut self, head: Head, packet: &[u8], arrived: Instant) -> Result<()> {
        let is_past = || self.streams.iter().filter_map(|stream| stream.last).any(|last| last.begin > head.end);
        match self.shows_reset(&head) {
            None if self.undecided.takes(is_past) => {
                self.undecided.hold(head, packet, arrived);
                return Ok(());
            }
            Some(true) => self.restart()?,
            _ => {}
        }
        self.decide()?;
        self.enter(head, packet, arrived)
    }

    /// Takes the packets that were waiting to be of the current run.
    #[inline]
    pub fn decide(&mut self) -> Result<()> {
        while let Some((head, packet, arrived)) = self.undecided.next() {
            self.enter(head, &packet, arrived)?;
        }
        Ok(())
    }

    /// Puts on disk all that need not wait any longer at `now`; without it, everything.
    pub fn flush(&mut self, now: Option<Instant>) -> Result<()> {
        if now.is_none_or(|now| self.undecided.is_overdue(now)) {
            self.decide()?;
        }
        self.segments.write_metadata()?;
        self.segments.folder.flush(now)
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

    pub fn count_lost_datagrams(&mut self, count: u64) {
        if self.is_recording() {
            self.tally.lost_datagrams += count;
        }
    }

    /// The device has been reset.
    pub fn restart(&mut self) -> Result<()> {
        self.end_run()?;
        self.begin_run();
        self.tally.resets += 1;
        self.saw_reset = true;
        Ok(())
    }

    /// The run that has just begun is that of another core.
    pub fn redescribe(&mut self, description: Arc<Description>) -> Result<()> {
        self.end_run()?;
        self.segments.extents = Extents::new(description.format.streams);
        self.segments.description = description;
        self.begin_run();
        self.saw_reset = false;
        Ok(())
    }

    /// These windows of the recorder may come from now on.
    pub fn expect(&mut self, windows: Windows) {
        self.streams.iter_mut().for_each(|stream| stream.may_jump = windows != Windows::None);
        self.windows = windows;
    }

    /// The core has accepted commands, from whichever host.
    pub fn core_was_commanded(&mut self) {
        if self.seems_uncommanded {
            self.settings_were(None);
        }
    }

    /// These settings have been in force since the device's reset; `None` if they are unknown.
    pub fn settings_were(&mut self, settings: Option<InForce>) {
        self.seems_uncommanded = false;
        self.segments.settings_were(settings);
    }

    /// Takes back the packets so far, unless they are more than a beginning, and records no more for now.
    pub fn start_over(&mut self) -> Result<()> {
        if self.segments.folder.segment() == 1 && self.tally.resets == 0 {
            (self.gate, self.tally) = (Gate::Closed, Tally::default());
            self.segments.folder.empty_segment()?;
        }
        Ok(())
    }

    /// Someone else has changed the settings during the current segment.
    pub fn settings_were_changed(&mut self) {
        self.segments.settings_are(None);
    }

    /// The core is stopped and empty, and is about to run with these settings and send these windows.
    pub fn settings_become(&mut self, settings: InForce, windows: Windows) -> Result<()> {
        self.segments.split(Cause::Settings, Extents::from_a_standstill(self.streams.len()))?;
        self.segments.settings_are(Some(settings));
        (self.seems_uncommanded, self.jumps, self.windows) = (false, Jumps::default(), windows);
        self.streams.iter_mut().for_each(|stream| stream.may_jump = true);
        Ok(())
    }

    /// Every packet that closed before the core started has arrived. Returns whether the start is known already.
    pub fn core_runs(&mut self) -> bool {
        self.segments.extents.core_runs()
    }

    /// The core is about to be stopped.
    pub fn core_stops(&mut self) {
        self.segments.extents.core_stops();
    }

    /// The core streams, and has sent every event that it recorded: up to its latest packet, or `until` if that is later.
    pub fn core_is_drained(&mut self, until: u64) {
        if self.is_recording() {
            self.segments.extents.complete(until, |stream| self.streams[stream].doubts == self.doubts);
        }
    }

    /// Completes the trace. `is_over` is whether the core has sent all that it was going to.
    pub fn finish(&mut self, ending: Ending, is_over: bool) -> Result<()> {
        if is_over && !self.is_full {
            self.disprove_window();
        }
        self.segments.finish(ending)?;
        self.segments.folder.trim_to(self.keep_bytes)
    }

    /// Takes back the folder if nothing was recorded in it.
    pub fn withdraw(self) {
        self.segments.folder.remove_if_empty();
    }

    fn end_run(&mut self) -> Result<()> {
        self.tally.clock = self.tally().clock;
        self.segments.end_run(self.gate != Gate::Closed && self.streams.iter().any(|stream| stream.last.is_some()))
    }

    fn begin_run(&mut self) {
        let description = self.description().clone();
        self.streams = vec![Stream { doubts: self.doubts, ..Stream::default() }; description.format.streams];
        (self.jumps, self.seems_uncommanded) = (Jumps::default(), true);
        self.expect(description.windows());
        if !self.may_be_commanded || description.registers.is_none() {
            self.settings_were(Some(InForce::default()));
        }
    }

    /// Whether this packet shows that the device was reset. `None` if its stream has none to compare it with.
    #[inline]
    fn shows_reset(&self, head: &Head) -> Option<bool> {
        self.streams[head.stream].last.map(|last| !head.is_later_than(&last))
    }

    #[inline]
    fn enter(&mut self, head: Head, packet: &[u8], arrived: Instant) -> Result<()> {
        if self.shows_reset(&head) == Some(true) {
            self.restart()?;
        }
        let begins_run = head.begin == 0 && self.streams.iter().all(|stream| stream.last.is_none());
        if begins_run && self.seems_uncommanded && self.description().keeps_defaults_unless_a_host_speaks() {
            self.segments.settings_were(Some(InForce::default()));
        }
        self.segments.observe(head.end, arrived);
        let stream = &mut self.streams[head.stream];
        let last = stream.last.replace(head);
        let undoubted = std::mem::replace(&mut stream.doubts, self.doubts) == self.doubts;
        let discarded = head.discarded - last.map_or(0, |last| last.discarded);
        let has_events = self.description().format.has_events(packet);
        self.heard += 1;
        self.eventful += u64::from(has_events || discarded > 0);
        if self.gate == Gate::UntilEvents && has_events {
            self.gate = Gate::Open;
        }
        let size = self.segments.folder.stored_bytes() + packet.len() as u64;
        self.is_full |= self.gate == Gate::Open && size > self.most_bytes;
        if !self.is_recording() {
            return Ok(());
        }

        let jump = head.sequence - last.map_or(0, |last| last.sequence + 1);
        let joins_late = last.is_none() && !self.saw_reset && jump > 0;
        let may_jump = std::mem::take(&mut self.streams[head.stream].may_jump);
        let opens_window = jump > 0 && (may_jump || self.windows == Windows::Many && undoubted);
        let missing = if joins_late || opens_window { 0 } else { jump };
        self.choose_segment(head.stream, opens_window, has_events)?;
        if opens_window && !joins_late && self.windows == Windows::Many && head.stream == 0 {
            let may_disarm = self.description().firmware_has_control();
            self.jumps.note(self.segments.folder.segment(), jump, may_disarm);
        }
        let previous_end = last.map_or(0, |last| last.end);
        self.cover(&head, if jump == missing { previous_end } else { head.begin }, packet, has_events);
        if self.windows == Windows::None {
            // A window arrives long after its time.
            self.segments.clock.measure(head.end, arrived);
        }
        let Segments { folder, description, clock, .. } = &mut self.segments;
        folder.store(description, packet, Entry { head, previous_end, missing, discarded, arrived })?;
        if let Some(viewer) = self.viewer.as_mut().filter(|_| has_events) {
            viewer(description, clock.origin(), packet);
        }
        folder.trim_to(self.keep_bytes)?;

        let tally = &mut self.tally;
        *(if joins_late { &mut tally.discarded_before_joining } else { &mut tally.discarded_events }) += discarded;
        tally.missing_packets += missing;
        tally.packets += 1;
        Ok(())
    }

    #[inline]
    fn choose_segment(&mut self, stream: usize, opens_window: bool, has_events: bool) -> Result<()> {
        if opens_window && stream == 0 {
            self.disprove_window();
        }
        if opens_window && self.segments.has_stream(stream) {
            self.segments.split(Cause::Window, self.segments.extents.next(false))?;
        } else if has_events && self.segments.folder.segment_bytes() > self.keep_bytes / SEGMENTS_KEPT {
            self.segments.split(Cause::Rotation, self.segments.extents.next(true))?;
        }
        self.segments.open()
    }

    /// Adds a packet, and the time since `start`, to what the segment covers.
    #[inline]
    fn cover(&mut self, head: &Head, start: u64, packet: &[u8], has_events: bool) {
        let Segments { extents, description, .. } = &mut self.segments;
        let is_wanted = has_events && (extents.needs_events(head.stream) || self.jumps.awaits_trigger());
        let survey = if is_wanted { description.survey(packet) } else { Survey::default() };
        if survey.has_trigger {
            self.jumps.note_trigger();
        }
        extents.add(head.stream, start..head.end, survey.cycles);
    }

    fn disprove_window(&mut self) {
        if let Some(Jump { segment, packets }) = self.jumps.take_loss() {
            self.tally.missing_packets += packets;
            self.segments.blame_missing_packets(segment);
        }
    }
}
