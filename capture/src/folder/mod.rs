//! The files of a trace. Each step leaves them valid: metadata appears whole, and streams grow by whole packets.
//!
//! One segment lies in the folder itself. With a second, they move to `segment-000001`, `segment-000002` and so on,
//! because readers do not look below a folder that has metadata.

mod file;
mod mender;
mod metadata;
mod stream;

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

pub use mender::{Mender, mend_after_exit};
pub(crate) use metadata::stamped;
pub(crate) use stream::Entry;
use stream::StoredStream;

use crate::description::Description;
use crate::error::{Error, Result};

const METADATA: &str = "metadata";
/// Readers pass over names that start with a dot.
const METADATA_DRAFT: &str = ".metadata";

struct Segment {
    number: u64,
    streams: Vec<usize>,
    metadata_bytes: u64,
    /// With the metadata.
    bytes: u64,
}

pub(crate) struct Folder {
    root: PathBuf,
    made_root: bool,
    /// Those not yet deleted, oldest first; the last is being written.
    segments: VecDeque<Segment>,
    /// Those of the last segment, until it is closed.
    open: BTreeMap<usize, StoredStream>,
    /// Of all segments not yet deleted.
    bytes: u64,
    stored_bytes: u64,
    mender: Option<Mender>,
}

/// Refuses a path that holds anything already.
pub fn ensure_vacant(root: &Path) -> Result<()> {
    match fs::read_dir(root).map(|mut entries| entries.next()) {
        Ok(None) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if !root.is_file() => Err(failed(root)(error)),
        _ => Err(Error::Occupied(root.to_owned())),
    }
}

impl Folder {
    pub fn create(root: &Path, metadata: &str, mender: Option<Mender>) -> Result<Self> {
        ensure_vacant(root)?;
        let made_root = !root.exists();
        fs::create_dir_all(root).map_err(failed(root))?;
        let (segments, open) = Default::default();
        let mut folder = Self { root: root.to_owned(), made_root, segments, open, bytes: 0, stored_bytes: 0, mender };
        folder.add_segment(1, metadata)?;
        Ok(folder)
    }

    /// The number of the segment being written, from 1.
    pub fn segment(&self) -> u64 {
        self.current().number
    }

    pub fn segments_kept(&self) -> usize {
        self.segments.len()
    }

    pub fn segment_bytes(&self) -> u64 {
        self.current().bytes
    }

    /// Whether the segment being written has no packet yet.
    pub fn segment_is_empty(&self) -> bool {
        self.current().streams.is_empty()
    }

    /// Whether a file is open for `stream`.
    pub fn has_stream(&self, stream: usize) -> bool {
        self.open.contains_key(&stream)
    }

    /// The size of all packets so far, deleted ones included.
    #[inline]
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// The streams of the last segment must have been closed.
    pub fn begin_segment(&mut self, metadata: &str) -> Result<()> {
        if self.segment() == 1 {
            self.move_first_segment_down().map_err(failed(&self.root))?;
        }
        let number = self.segment() + 1;
        fs::create_dir(self.subfolder(number)).map_err(failed(&self.root))?;
        self.add_segment(number, metadata)
    }

    /// Replaces the metadata of a segment, unless that has been deleted.
    pub fn write_metadata(&mut self, number: u64, metadata: &str) -> Result<()> {
        let Some(segment) = self.segments.iter_mut().rfind(|segment| segment.number == number) else { return Ok(()) };
        let (old, new) = (std::mem::replace(&mut segment.metadata_bytes, metadata.len() as u64), metadata.len() as u64);
        (segment.bytes, self.bytes) = (segment.bytes + new - old, self.bytes + new - old);
        let folder = self.path_of(number);
        let draft = folder.join(METADATA_DRAFT);
        // Of two captures that race for one folder, only one can make the draft, and only one each stream's file.
        let mut file = File::create_new(&draft).map_err(failed(&draft))?;
        file.write_all(metadata.as_bytes()).and_then(|()| fs::rename(&draft, folder.join(METADATA))).map_err(|error| {
            let _ = fs::remove_file(&draft);
            failed(&folder.join(METADATA))(error)
        })
    }

    /// Adds a packet to its stream in the current segment.
    #[inline]
    pub fn store(&mut self, description: &Description, packet: &[u8], entry: Entry) -> Result<()> {
        let index = entry.head.stream;
        let before = self.open.get(&index).map(|stream| stream.file.bytes());
        if before.is_none() {
            let path = self.path_of(self.segment()).join(stream_name(index));
            let stream = StoredStream::create(path.clone(), &description.format, packet, entry);
            self.open.insert(index, stream.map_err(failed(&path))?);
            self.current_mut().streams.push(index);
        }
        let stream = self.open.get_mut(&index).expect("the stream is open");
        stream.store(description, packet, entry);
        let (after, spilt) = (stream.file.bytes(), stream.spill(&mut self.mender).map_err(failed(&stream.file.path)));
        self.count(before.unwrap_or(0), after);
        spilt
    }

    /// Writes all that need not wait any longer at `now`; without it, everything.
    pub fn flush(&mut self, now: Option<Instant>) -> Result<()> {
        let mut streams = self.open.values_mut();
        streams.try_for_each(|stream| stream.flush(now, &mut self.mender).map_err(failed(&stream.file.path)))
    }

    /// Completes the files of the current segment, and returns the size of each stream's.
    pub fn close_streams(&mut self, description: &Description) -> Result<Vec<u64>> {
        let mut sizes = vec![0; description.format.streams];
        while let Some((index, mut stream)) = self.open.pop_first() {
            let before = stream.file.bytes();
            stream.close(&description.format, &mut self.mender).map_err(failed(&stream.file.path))?;
            sizes[index] = stream.file.bytes();
            self.count(before, sizes[index]);
        }
        Ok(sizes)
    }

    /// Deletes the packets of the current segment, as if they had never come.
    pub fn empty_segment(&mut self) -> Result<()> {
        self.open.clear();
        for stream in std::mem::take(&mut self.current_mut().streams) {
            let path = self.path_of(self.segment()).join(stream_name(stream));
            fs::remove_file(&path).map_err(failed(&path))?;
        }
        self.count(self.current().bytes, self.current().metadata_bytes);
        Ok(())
    }

    /// Deletes the oldest segments until at most `bytes`, or only the current segment, remain.
    #[inline]
    pub fn trim_to(&mut self, bytes: u64) -> Result<()> {
        while self.bytes > bytes && self.segments.len() > 1 {
            let oldest = self.segments.pop_front().expect("there are two segments");
            let folder = self.subfolder(oldest.number);
            // Without its metadata the segment is no longer part of the trace, whatever else is left of it.
            let removed = fs::remove_file(folder.join(METADATA)).and_then(|()| fs::remove_dir_all(&folder));
            // The user may have moved it away to keep it.
            removed.or_else(unless_missing).map_err(failed(&folder))?;
            self.bytes -= oldest.bytes;
        }
        Ok(())
    }

    /// Takes back a folder in which no packet was recorded, so that the same command can be tried again.
    pub fn remove_if_empty(self) {
        if self.segment() == 1 && self.segment_is_empty() {
            let _ = fs::remove_file(self.root.join(METADATA));
            if self.made_root {
                let _ = fs::remove_dir(&self.root);
            }
        }
    }

    fn current(&self) -> &Segment {
        self.segments.back().expect("a folder always has a segment")
    }

    fn current_mut(&mut self) -> &mut Segment {
        self.segments.back_mut().expect("a folder always has a segment")
    }

    /// A stream file's size has changed.
    #[inline]
    fn count(&mut self, before: u64, after: u64) {
        self.bytes = self.bytes + after - before;
        self.stored_bytes = self.stored_bytes + after - before;
        self.current_mut().bytes = self.current().bytes + after - before;
    }

    fn subfolder(&self, number: u64) -> PathBuf {
        self.root.join(format!("segment-{number:06}"))
    }

    fn path_of(&self, number: u64) -> PathBuf {
        if self.segment() == 1 { self.root.clone() } else { self.subfolder(number) }
    }

    fn add_segment(&mut self, number: u64, metadata: &str) -> Result<()> {
        self.segments.push_back(Segment { number, streams: Vec::new(), metadata_bytes: 0, bytes: 0 });
        self.write_metadata(number, metadata)
    }

    /// With links, readers see the whole segment at every moment: above until its metadata goes, then below.
    fn move_first_segment_down(&self) -> io::Result<()> {
        let below = self.subfolder(1);
        fs::create_dir(&below)?;
        let streams = self.current().streams.iter().map(|stream| stream_name(*stream));
        let names: Vec<_> = streams.chain([METADATA.to_owned()]).collect();
        for name in &names {
            let (from, to) = (self.root.join(name), below.join(name));
            // FAT has no links.
            fs::hard_link(&from, &to).or_else(|_| fs::rename(&from, &to))?;
        }
        names.iter().rev().try_for_each(|name| fs::remove_file(self.root.join(name)).or_else(unless_missing))
    }
}

fn stream_name(stream: usize) -> String {
    format!("stream_{stream}")
}

fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Write { path: path.to_owned(), source }
}
