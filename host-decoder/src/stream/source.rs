//! The bytes of a stream file.

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use crate::Error;

/// A smaller file is read in less time than it takes to map it.
const MAPPED_FROM_BYTES: u64 = 32 << 10;

pub(crate) enum Source {
    Mapped(Mmap),
    Memory(Vec<u8>),
}

impl Deref for Source {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Memory(bytes) => bytes,
        }
    }
}

impl Source {
    /// Takes bytes that have been read out of the process's resident set. They can still be read again.
    #[cfg(unix)]
    fn release(&self, bytes: Range<usize>) {
        if let Self::Mapped(map) = self {
            // SAFETY: the mapping is shared and read-only, so the pages come back from the file unchanged.
            // This is only advice, so a failure changes nothing.
            let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, bytes.start, bytes.len()) };
        }
    }

    #[cfg(not(unix))]
    fn release(&self, _: Range<usize>) {}

    /// Whether the system should fetch from the disk more than is asked for. It does at first.
    #[cfg(unix)]
    pub fn read_ahead(&self, is_wanted: bool) {
        if let Self::Mapped(map) = self {
            let _ = map.advise(if is_wanted { memmap2::Advice::Normal } else { memmap2::Advice::Random });
        }
    }

    #[cfg(not(unix))]
    pub fn read_ahead(&self, _: bool) {}
}

/// Releases the part of a file that lies well behind a reader.
#[derive(Default)]
pub(crate) struct Wake {
    released: usize,
}

impl Wake {
    const STEP: usize = 1 << 20;
    /// This much is released again, since a thread that lags brings pages back.
    const OVERLAP: usize = 16 << 20;

    pub fn at(offset: usize) -> Self {
        Self { released: offset - offset % Self::STEP }
    }

    pub fn advance(&mut self, source: &Source, offset: usize) {
        if offset >= self.released + 2 * Self::STEP {
            let end = offset - offset % Self::STEP - Self::STEP;
            source.release(self.released.saturating_sub(Self::OVERLAP)..end);
            self.released = end;
        }
    }
}

/// A stream file, which is mapped only while it is read, since a capture may have very many.
#[derive(Clone)]
pub(crate) struct StreamFile {
    pub path: Arc<Path>,
    pub memory: Option<Arc<Source>>,
    /// The begin time of its first good packet.
    pub begin: Option<u64>,
    /// Whether its packets are read although their UUID, or the byte order of their magic number, is wrong.
    pub tolerant: bool,
    /// Its length when the trace was opened.
    pub size: u64,
}

impl StreamFile {
    pub fn new(path: PathBuf, memory: Option<Vec<u8>>) -> Self {
        let memory = memory.map(|bytes| Arc::new(Source::Memory(bytes)));
        Self { path: path.into(), memory, begin: None, tolerant: false, size: 0 }
    }

    pub fn open(&self) -> Result<Arc<Source>, Error> {
        if let Some(memory) = &self.memory {
            return Ok(memory.clone());
        }
        let open = || {
            let file = File::open(&self.path)?;
            let size = file.metadata()?.len();
            if size < MAPPED_FROM_BYTES {
                let mut bytes = Vec::with_capacity(size as usize);
                return file.take(size).read_to_end(&mut bytes).map(|_| Source::Memory(bytes));
            }
            // SAFETY: trace files are only ever appended to, as `Trace::open` documents.
            unsafe { Mmap::map(&file) }.map(Source::Mapped)
        };
        open().map(Arc::new).map_err(Error::io(&*self.path))
    }
}
