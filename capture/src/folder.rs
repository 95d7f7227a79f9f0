//! The files of a trace. Each step leaves them valid: metadata appears whole, and streams grow by whole packets.
//!
//! One segment lies in the folder itself. With a second, they move to `segment-000001`, `segment-000002` and so on,
//! because readers do not look below a folder that has metadata.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::mender::Mender;

const METADATA: &str = "metadata";
/// Readers pass over names that start with a dot.
const METADATA_DRAFT: &str = ".metadata";
/// Large enough to spread the cost of a write, small enough to stay in the processor's cache.
const BATCH_BYTES: usize = 256 << 10;

struct StreamFile {
    file: File,
    path: PathBuf,
    length: u64,
    batch: Vec<u8>,
    /// Where each packet of `batch` ends.
    ends: Vec<usize>,
}

struct Segment {
    number: u64,
    streams: Vec<usize>,
    bytes: u64,
}

pub(crate) struct Folder {
    root: PathBuf,
    made_root: bool,
    /// Those not yet deleted, oldest first; the last is being written.
    segments: VecDeque<Segment>,
    files: BTreeMap<usize, StreamFile>,
    bytes: u64,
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
        let (segments, files) = Default::default();
        let mut folder = Self { root: root.to_owned(), made_root, segments, files, bytes: 0, mender };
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
        self.files.is_empty()
    }

    pub fn has_stream(&self, stream: usize) -> bool {
        self.files.contains_key(&stream)
    }

    pub fn begin_segment(&mut self, metadata: &str) -> Result<()> {
        self.flush()?;
        self.files.clear();
        if self.segment() == 1 {
            self.move_first_segment_down().map_err(failed(&self.root))?;
        }
        let number = self.segment() + 1;
        fs::create_dir(self.subfolder(number)).map_err(failed(&self.root))?;
        self.add_segment(number, metadata)
    }

    /// Replaces the metadata of a segment, unless that has been deleted.
    pub fn write_metadata(&self, number: u64, metadata: &str) -> Result<()> {
        if number < self.segments[0].number {
            return Ok(());
        }
        let folder = self.path_of(number);
        let draft = folder.join(METADATA_DRAFT);
        // Of two captures that race for one folder, only one can make the draft, and only one each stream's file.
        let mut file = File::create_new(&draft).map_err(failed(&draft))?;
        file.write_all(metadata.as_bytes()).and_then(|()| fs::rename(&draft, folder.join(METADATA))).map_err(|error| {
            let _ = fs::remove_file(&draft);
            failed(&folder.join(METADATA))(error)
        })
    }

    /// Adds a packet to a stream of the current segment, after `edit` has seen it.
    #[inline]
    pub fn append(&mut self, stream: usize, packet: &[u8], edit: impl FnOnce(&mut [u8])) -> Result<()> {
        if !self.has_stream(stream) {
            self.open(stream)?;
        }
        self.count(packet.len());
        let file = self.files.get_mut(&stream).expect("the stream is open");
        let start = file.batch.len();
        file.batch.extend_from_slice(packet);
        edit(&mut file.batch[start..]);
        file.ends.push(file.batch.len());
        if file.batch.len() >= BATCH_BYTES { file.flush(&mut self.mender) } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.files.values_mut().try_for_each(|file| file.flush(&mut self.mender))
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

    fn count(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        self.segments.back_mut().expect("a folder always has a segment").bytes += bytes as u64;
    }

    fn subfolder(&self, number: u64) -> PathBuf {
        self.root.join(format!("segment-{number:06}"))
    }

    fn path_of(&self, number: u64) -> PathBuf {
        if self.segment() == 1 { self.root.clone() } else { self.subfolder(number) }
    }

    fn add_segment(&mut self, number: u64, metadata: &str) -> Result<()> {
        self.segments.push_back(Segment { number, streams: Vec::new(), bytes: 0 });
        self.count(metadata.len());
        self.write_metadata(number, metadata)
    }

    fn open(&mut self, stream: usize) -> Result<()> {
        let path = self.path_of(self.segment()).join(stream_name(stream));
        let file = File::create_new(&path).map_err(failed(&path))?;
        self.files.insert(stream, StreamFile { file, path, length: 0, batch: Vec::new(), ends: Vec::new() });
        self.segments.back_mut().expect("a folder always has a segment").streams.push(stream);
        Ok(())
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

impl StreamFile {
    fn flush(&mut self, mender: &mut Option<Mender>) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let end = self.length + self.batch.len() as u64;
        if let Some(mender) = mender {
            mender.announce(&self.path, self.length..end);
        }
        let written = self.file.write_all(&self.batch);
        if written.is_ok() {
            self.length = end;
        } else {
            self.keep_whole_packets();
            mender.iter_mut().for_each(|mender| mender.announce(&self.path, self.length..self.length));
        }
        self.batch.clear();
        self.ends.clear();
        written.map_err(failed(&self.path))
    }

    /// After a write that failed part-way, as on a full disk.
    fn keep_whole_packets(&mut self) {
        let reached = self.file.metadata().map_or(self.length, |file| file.len());
        let whole = self.ends.iter().map(|end| self.length + *end as u64).take_while(|end| *end <= reached).last();
        self.length = whole.unwrap_or(self.length);
        // The write's own error is the one to report.
        let _ = self.file.set_len(self.length).and_then(|()| self.file.seek(SeekFrom::End(0)));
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
