//! A set of traces opened for reading.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::metadata::{Clock, EventClass, FieldType, Scope, StreamClass};
use crate::stream::packets::PacketStream;
use crate::stream::source::StreamFile;
use crate::{Error, Metadata, Notice, Reader, discover};

/// A CTF trace, or all the traces below a folder, merged by time.
#[derive(Clone)]
pub struct Trace {
    pub(crate) segments: Vec<Segment>,
    pub(crate) classes: Vec<Class>,
    pub(crate) streams: Vec<Stream>,
    /// About files that belong to no stream.
    pub(crate) notices: Vec<Notice>,
    pub(crate) window: Window,
    pub(crate) size: u64,
}

/// One of the traces that make up a [`Trace`]. Folders that share a UUID are one segment.
#[derive(Clone)]
pub struct Segment {
    /// Its folder.
    pub path: PathBuf,
    /// Its metadata.
    pub metadata: Arc<Metadata>,
    pub(crate) first_class: usize,
}

/// An event class, with its stream class. Segments whose metadata differs only in what their writer recorded, and in
/// where their clocks begin, have the same classes.
#[derive(Clone)]
pub struct Class {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) stream: usize,
    pub(crate) event: usize,
}

/// A sequence of packets, which may be spread over several files.
#[derive(Clone)]
pub struct Stream {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) segment: usize,
    pub(crate) class: usize,
    pub(crate) id: Option<u64>,
    /// The index in [`Trace::classes`] of the first event class of its stream class.
    pub(crate) first_class: usize,
    /// By the time of their first packet.
    pub(crate) files: Vec<StreamFile>,
}

/// A span of time, in nanoseconds from the clocks' origin, with both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// The earliest time, or `None` for no limit.
    pub begin: Option<i64>,
    /// The latest time, or `None` for no limit.
    pub end: Option<i64>,
}

impl Trace {
    /// Opens the trace in the folder `path`, and every trace below it.
    ///
    /// Stream files are mapped into memory, so they may grow while they are read, but must not be shortened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        discover::open(path.as_ref())
    }

    /// A trace whose stream files are in memory. With no files it serves a [`PacketDecoder`](crate::PacketDecoder).
    pub fn from_bytes(
        metadata: impl Into<Arc<Metadata>>,
        files: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<Self, Error> {
        discover::from_bytes(metadata.into(), files)
    }

    /// Limits every later read to `window`. Packets outside it are not decoded, and streams without a clock are read
    /// whole.
    pub fn set_window(&mut self, window: Window) {
        self.window = window;
    }

    /// The span of time that reads are limited to.
    pub fn window(&self) -> Window {
        self.window
    }

    /// The traces that were found.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The event classes of all segments. Segments of different metadata may each have a class of the same name.
    #[inline]
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The streams of all segments, in the order that events of the same time come in.
    #[inline]
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// The bytes in all stream files.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// When the earliest packet begins, or failing that the earliest event, in nanoseconds from the origin.
    pub fn start_time(&self) -> Result<Option<i64>, Error> {
        Reader::start_time(self)
    }

    /// When the latest packet ends, in nanoseconds from the origin, or the end of the window if that is earlier.
    /// `None` if packets have no timestamps.
    pub fn end_time(&self) -> Result<Option<i64>, Error> {
        let mut latest = None;
        for (index, stream) in self.streams.iter().enumerate() {
            let last = stream.clock().zip(PacketStream::last_cycle(self, index)?);
            latest = latest.max(last.map(|(clock, cycles)| clock.nanoseconds(cycles)));
        }
        Ok(latest.map(|latest| self.window.end.map_or(latest, |end| end.min(latest))))
    }

    /// Reads events and notices in time order, on the calling thread.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(self)
    }
}

impl Segment {
    pub(crate) fn new(path: PathBuf, metadata: Arc<Metadata>) -> Self {
        Self { path, metadata, first_class: 0 }
    }

    /// Where its event classes are in [`Trace::classes`].
    pub fn classes(&self) -> Range<usize> {
        self.first_class..self.first_class + self.metadata.streams.iter().map(|it| it.events.len()).sum::<usize>()
    }
}

impl Class {
    /// Its name, or `<unknown>` if it has none.
    pub fn name(&self) -> &str {
        self.event().name.as_deref().unwrap_or("<unknown>")
    }

    /// What the metadata says of it.
    #[inline]
    pub fn event(&self) -> &EventClass {
        &self.stream().events[self.event]
    }

    /// Its stream class.
    #[inline]
    pub fn stream(&self) -> &StreamClass {
        &self.metadata.streams[self.stream]
    }

    /// The metadata of the first segment that declares it.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The structures that make up [`Event::words`](crate::Event::words), in order.
    pub fn scopes(&self) -> impl Iterator<Item = (Scope, &FieldType)> {
        let scopes = [
            (Scope::CommonContext, &self.stream().common_context),
            (Scope::SpecificContext, &self.event().specific_context),
            (Scope::Payload, &self.event().payload),
        ];
        scopes.into_iter().filter_map(|(scope, ty)| Some((scope, ty.as_ref()?)))
    }
}

impl Stream {
    /// Its stream class.
    pub fn class(&self) -> &StreamClass {
        &self.metadata.streams[self.class]
    }

    /// The ID that its packets give it.
    pub fn id(&self) -> Option<u64> {
        self.id
    }

    /// The index of its segment in [`Trace::segments`].
    pub fn segment(&self) -> usize {
        self.segment
    }

    /// The clock that its timestamps count.
    pub fn clock(&self) -> Option<&Clock> {
        self.class().clock.map(|index| &self.metadata.clocks[index])
    }

    /// Its files, earliest first.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| &*file.path)
    }
}

impl Window {
    /// Whether any moment from `begin` to `end` is in the window; `None` is unbounded.
    pub(crate) fn overlaps(self, begin: Option<i64>, end: Option<i64>) -> bool {
        let ordered = |early: Option<i64>, late: Option<i64>| early.zip(late).is_none_or(|(early, late)| early <= late);
        ordered(self.begin, end) && ordered(begin, self.end)
    }
}
