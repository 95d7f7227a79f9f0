//! Begins and ends segments, and keeps the metadata of each up to date with what the host knows of it.
//!
//! A segment says `unfinished` until it has been ended in good order, so a kill needs no last words.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use tracefab_decoder::{Cause, Ending, Extent, InForce, Provenance};

use super::clock::Clock;
use super::extents::Extents;
use crate::description::Description;
use crate::error::Result;
use crate::folder::{Folder, stamped};
use crate::options::RecordingOptions;

pub(super) struct Segments {
    pub description: Arc<Description>,
    pub folder: Folder,
    pub clock: Clock,
    /// Of the segment that the next packet goes into.
    pub extents: Extents,
    /// Those of that segment.
    settings: Option<InForce>,
    /// In an earlier run.
    had_unknown_settings: bool,
    run: u64,
    /// Why the next packet begins a segment, if the last one has been closed.
    due: Option<Cause>,
    /// Of the latest segments, which all belong to the device's current run and so share its place in time.
    provenances: Vec<Provenance>,
    /// How many of the last `provenances` say more than their metadata does.
    stale: usize,
}

impl Segments {
    pub fn create(root: &Path, description: Arc<Description>, options: RecordingOptions) -> Result<Self> {
        let clock = Clock::new(options.anchor);
        let first = unfinished(Cause::Start, 1, 1, None);
        let folder = Folder::create(root, &stamped(&description, clock.origin(), &first), options.mender)?;
        let extents = Extents::new(description.format.streams);
        let provenances = vec![first];
        Ok(Self {
            description,
            folder,
            clock,
            extents,
            settings: None,
            had_unknown_settings: false,
            run: 1,
            due: None,
            provenances,
            stale: 0,
        })
    }

    /// Whether the segment that the next packet goes into has packets of `stream`.
    #[inline]
    pub fn has_stream(&self, stream: usize) -> bool {
        self.folder.has_stream(stream)
    }

    /// Whether any packet has been recorded under unknown settings.
    pub fn has_unknown_settings(&self) -> bool {
        let is_unknown = |provenance: &Provenance| provenance.settings.is_none();
        self.had_unknown_settings || !self.folder.segment_is_empty() && self.provenances.iter().any(is_unknown)
    }

    /// Takes note of a packet that ended at cycle `end`.
    #[inline]
    pub fn observe(&mut self, end: u64, arrived: Instant) {
        if self.clock.observe(end, self.description.clock_hz, arrived) {
            self.stale = self.provenances.len();
        }
    }

    /// These have been in force since the device's reset.
    pub fn settings_were(&mut self, settings: Option<InForce>) {
        self.provenances.iter_mut().for_each(|provenance| provenance.settings = settings.clone());
        (self.settings, self.stale) = (settings, self.provenances.len());
    }

    /// These are those of the segment that the next packet goes into.
    pub fn settings_are(&mut self, settings: Option<InForce>) {
        if self.due.is_none() {
            self.amend(0, |provenance| provenance.settings = settings.clone());
        }
        self.settings = settings;
    }

    /// The segment with this number, if it is still there, began because packets were lost.
    pub fn blame_missing_packets(&mut self, number: u64) {
        self.amend((self.folder.segment() - number) as usize, |provenance| provenance.cause = Some(Cause::Missing));
    }

    /// Ends the current segment, unless it is empty. The next packet begins another, which starts with `extents`.
    pub fn split(&mut self, cause: Cause, extents: Extents) -> Result<()> {
        if !self.folder.segment_is_empty() {
            self.close()?;
            self.due.get_or_insert(cause);
        }
        self.extents = extents;
        Ok(())
    }

    /// Ends the device's run. `was_wanted` is whether its events were being recorded.
    pub fn end_run(&mut self, was_wanted: bool) -> Result<()> {
        let has_packets = !self.folder.segment_is_empty();
        self.had_unknown_settings = self.has_unknown_settings();
        if has_packets {
            self.close()?;
            self.amend(0, |provenance| provenance.ending = Some(Ending::Reset));
            self.write_metadata()?;
            self.run += u64::from(!self.provenances.is_empty());
        }
        self.due = if has_packets || was_wanted { Some(Cause::Reset) } else { self.due.or(Some(Cause::Start)) };
        self.clock.restart(self.description.clock_hz);
        (self.provenances, self.stale, self.settings) = (Vec::new(), 0, None);
        self.extents = Extents::new(self.description.format.streams);
        Ok(())
    }

    /// Makes sure that there is a segment for the next packet, and that its metadata is right.
    #[inline]
    pub fn open(&mut self) -> Result<()> {
        let Some(cause) = self.due.take() else { return self.write_metadata() };
        let number = self.folder.segment() + u64::from(!self.folder.segment_is_empty());
        let provenance = unfinished(cause, number, self.run, self.settings.clone());
        let metadata = stamped(&self.description, self.clock.origin(), &provenance);
        self.amend(0, |last| last.ending = Some(Ending::Continued));
        self.write_metadata()?;
        if number == self.folder.segment() {
            self.folder.write_metadata(number, &metadata)?;
        } else {
            self.folder.begin_segment(&metadata)?;
        }
        self.provenances.push(provenance);
        self.provenances.drain(..self.provenances.len().saturating_sub(self.folder.segments_kept()));
        Ok(())
    }

    /// Ends the last segment for good.
    pub fn finish(&mut self, ending: Ending) -> Result<()> {
        if self.folder.segment_is_empty() {
            self.open()?;
        }
        self.close()?;
        self.amend(0, |provenance| provenance.ending = Some(ending));
        self.write_metadata()
    }

    #[inline]
    pub fn write_metadata(&mut self) -> Result<()> {
        let numbers = (1..=self.folder.segment()).rev();
        for (number, provenance) in numbers.zip(self.provenances.iter().rev()).take(std::mem::take(&mut self.stale)) {
            self.folder.write_metadata(number, &stamped(&self.description, self.clock.origin(), provenance))?;
        }
        Ok(())
    }

    /// Completes the files of the current segment, unless that has been done.
    fn close(&mut self) -> Result<()> {
        if self.due.is_none() {
            let sizes = self.folder.close_streams(&self.description)?;
            let streams = self.extents.cycles().zip(sizes).map(|(cycles, bytes)| Extent { cycles, bytes }).collect();
            let measured_hz = self.clock.measured(self.description.clock_hz).map(|clock| clock.hz);
            self.amend(0, |provenance| (provenance.streams, provenance.measured_hz) = (streams, measured_hz));
        }
        Ok(())
    }

    /// Changes what is known of the segment `back` places before the latest, if that is of the current run.
    fn amend(&mut self, back: usize, change: impl FnOnce(&mut Provenance)) {
        if let Some(provenance) = self.provenances.iter_mut().nth_back(back) {
            change(provenance);
            self.stale = self.stale.max(back + 1);
        }
    }
}

fn unfinished(cause: Cause, number: u64, run: u64, settings: Option<InForce>) -> Provenance {
    let (cause, number, run, ending) = (Some(cause), Some(number), Some(run), Some(Ending::Unfinished));
    Provenance { cause, number, run, settings, ending, ..Provenance::default() }
}
