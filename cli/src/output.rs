//! Files that commands write. One is replaced only when its successor is complete, and never if it is part of a trace.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use signal_hook::{consts, flag, low_level};
use tempfile::TempPath;
use tracefab_decoder::{Metadata, PACKET_MAGIC, Stream, Trace};

const METADATA: &str = "metadata";

/// A file being written. Unless it is committed, what was at its path stays.
pub struct Output {
    target: PathBuf,
    /// `None` for a device or a pipe, which is written directly.
    draft: Option<TempPath>,
}

impl Output {
    /// `input` is the trace being read, if any.
    pub fn begin(path: &Path, input: Option<&Trace>) -> anyhow::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file() && !existing.is_dir()) {
            return Ok(Self { target: path.to_owned(), draft: None });
        }
        // A link keeps pointing at the result.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        ensure!(!is_part_of_a_trace(&target, input), "{} is part of a trace; write somewhere else", path.display());
        let folder = target.parent().unwrap_or(&target);
        let is_folder = |other: &Path| same_file::is_same_file(other, folder).unwrap_or(false);
        if input.is_some_and(|trace| trace.segments().iter().any(|segment| is_folder(&segment.path))) {
            eprintln!("warning: {} is inside the trace, where readers take every file for a stream", path.display());
        }
        let draft = || {
            // Readers of traces pass over names that start with a dot.
            let draft = tempfile::Builder::new().prefix(".tracefab-").make_in(folder, |it| File::create_new(it))?;
            if let Some(existing) = &existing {
                File::options().write(true).open(&target)?;
                draft.as_file().set_permissions(existing.permissions())?;
            }
            remove_on_signals(draft.path().to_owned())?;
            io::Result::Ok(draft.into_temp_path())
        };
        let draft = draft().with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { target, draft: Some(draft) })
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        self.draft.as_deref().unwrap_or(&self.target)
    }

    pub fn open(&self) -> anyhow::Result<File> {
        File::create(self.path()).with_context(|| format!("cannot create {}", self.target.display()))
    }

    /// Puts what was written in its place.
    pub fn commit(self) -> anyhow::Result<()> {
        let moved = self.draft.map_or(Ok(()), |draft| draft.persist(&self.target));
        moved.with_context(|| format!("cannot replace {}", self.target.display()))
    }
}

fn is_part_of_a_trace(path: &Path, input: Option<&Trace>) -> bool {
    let name = path.file_name().unwrap_or_default();
    // A new file of this name would hide the segments below its folder.
    if name == METADATA {
        return true;
    }
    let mut start = [0; 4];
    let Ok(mut file) = File::open(path) else { return false };
    let starts_with_a_packet = file.read_exact(&mut start).is_ok()
        && [PACKET_MAGIC.to_le_bytes(), PACKET_MAGIC.to_be_bytes()].contains(&start);
    let beside = fs::read(path.with_file_name(METADATA)).ok().and_then(|text| Metadata::parse(text).ok());
    let is_stream = |metadata: Metadata| metadata.magic().is_none() || name.as_encoded_bytes().starts_with(b"stream_");
    let is_read = |trace: &Trace| {
        let metadata = trace.segments().iter().map(|segment| segment.path.join(METADATA));
        let mut inputs = trace.streams().iter().flat_map(Stream::paths).map(Path::to_owned).chain(metadata);
        inputs.any(|input| same_file::is_same_file(input, path).unwrap_or(false))
    };
    starts_with_a_packet || beside.is_some_and(is_stream) || input.is_some_and(is_read)
}

/// A draft can be gigabytes, so Ctrl-C must not leave it behind.
fn remove_on_signals(draft: PathBuf) -> io::Result<()> {
    let received = Arc::new(AtomicUsize::new(0));
    for signal in [consts::SIGINT, consts::SIGTERM] {
        flag::register_usize(signal, received.clone(), signal as usize)?;
    }
    // A limit on file size then fails a write, as a full disk does, instead of ending the program.
    #[cfg(unix)]
    flag::register(consts::SIGXFSZ, Arc::default())?;
    thread::spawn(move || {
        while received.load(Ordering::Relaxed) == 0 {
            thread::sleep(Duration::from_millis(50));
        }
        let _ = fs::remove_file(draft);
        low_level::emulate_default_handler(received.load(Ordering::Relaxed) as i32)
    });
    Ok(())
}
