//! Errors that end a read, and faults that only spoil a packet.

use std::fmt::{self, Write};
use std::io;
use std::path::PathBuf;

use crate::limits;

/// Shows names from a trace with their control characters escaped, so that they cannot command a terminal.
struct Inert<T>(T);

impl<T: fmt::Display> fmt::Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let put = |c: char| if c.is_control() { write!(f, "{}", c.escape_debug()) } else { f.write_char(c) };
        self.0.to_string().chars().try_for_each(put)
    }
}

/// Why a trace cannot be read. Damage that can be skipped is a [`Notice`](crate::Notice) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder cannot be read.
    #[error("cannot read {}", Inert(path.display()))]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// There is no trace at this path.
    #[error("no CTF trace in {}: neither it nor a folder below it holds a file named `metadata`", Inert(.0.display()))]
    NoTrace(PathBuf),
    /// The path is a file.
    #[error("{} is a file; a trace is the folder that holds `metadata` and the stream files", Inert(.0.display()))]
    NotAFolder(PathBuf),
    /// The metadata is not valid.
    #[error("{}", Inert(path.display()))]
    Metadata {
        /// The metadata file.
        path: PathBuf,
        /// What is wrong with it.
        source: MetadataError,
    },
    /// A packet is intact, but reading it would give wrong values. See [`Fault::is_refusal`].
    #[error("{}, byte {offset}", Inert(path.display()))]
    Refused {
        /// The stream file.
        path: PathBuf,
        /// Where the packet starts.
        offset: u64,
        /// Why it is refused.
        source: Fault,
    },
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

/// What is wrong with a trace's metadata.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataError {
    /// There is nothing in it.
    #[error("the metadata is empty")]
    Empty,
    /// It is larger than [`limits::METADATA_BYTES`].
    #[error("the metadata is larger than the limit of {} MiB", limits::METADATA_BYTES >> 20)]
    TooLarge,
    /// It follows a proposal that never became a standard.
    #[error("this metadata follows {0}, a draft that was never published; only CTF 1.8 and CTF 2 can be read")]
    Draft(&'static str),
    /// A metadata packet is not valid.
    #[error("metadata packet at byte {offset}: {problem}")]
    Packet {
        /// Where the packet starts.
        offset: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// The text is not valid at this line.
    #[error("line {line}: {}", Inert(problem))]
    Text {
        /// The line, from 1. For CTF 2, that of the start of the fragment.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
    /// The parts of the metadata do not fit together.
    #[error("{}", Inert(.0))]
    Inconsistent(String),
}

/// What is wrong with a packet or an event.
#[derive(Clone, Copy, Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The data ends too early. On a live link this means that more bytes are needed.
    #[error("the data is cut off")]
    CutOff,
    /// The packet does not start with the magic number.
    #[error("found {0:#010x} instead of the packet magic number")]
    Magic(u64),
    /// The packet belongs to another trace.
    #[error("the packet's UUID is not that of the metadata")]
    Uuid,
    /// The metadata has no stream class with this ID.
    #[error("unknown stream class ID {0}")]
    UnknownStream(u64),
    /// The packet does not belong to the same stream as the first one of its file.
    #[error("the packet belongs to another stream than the rest of its file")]
    OtherStream,
    /// The packet's sizes are impossible.
    #[error("impossible packet size: {content} bits of content in a packet of {total} bits")]
    Size {
        /// The content size, in bits.
        content: u64,
        /// The packet size, in bits.
        total: u64,
    },
    /// The packet's CRC does not match its bytes.
    #[error("bad CRC")]
    Crc,
    /// The metadata has no event class with this ID.
    #[error("unknown event ID {0}")]
    UnknownEvent(u64),
    /// Lines of text stand where an event should.
    #[error("found lines of text instead of an event")]
    Text,
    /// An event does not end within the packet's content.
    #[error("an event runs past the end of the packet's content")]
    PastContent,
    /// An event takes no room, so the packet would never end.
    #[error("an event has no bits at all")]
    EmptyEvent,
    /// No option of a variant has this selector value.
    #[error("no option of a variant is selected by the value {0}")]
    Selector(u64),
    /// A variable-length integer does not fit in 64 bits.
    #[error("a variable-length integer does not fit in 64 bits")]
    Oversized,
    /// Two fields of different byte orders share a byte.
    #[error("the byte order changes in the middle of a byte")]
    ByteOrderChange,
    /// An event is past [`limits::EVENT_VALUES`] or [`limits::EVENT_BYTES`].
    #[error(
        "an event is past the limit of {} values or {} MiB of strings",
        limits::EVENT_VALUES,
        limits::EVENT_BYTES >> 20
    )]
    TooLarge,
    /// A compressed packet claims more events than can fire between its times.
    #[error("a compressed packet claims more events than can fire between its times")]
    TooManyEvents,
    /// A compressed event is before the one that it follows, or after its packet's end.
    #[error("a compressed event is outside its packet's times")]
    OutsidePacket,
    /// A compressed event is said to be as guessed, where nothing came before to guess from.
    #[error("a compressed event repeats one that its packet does not have")]
    NoGuess,
    /// The packet's content is compressed with the named scheme.
    #[error("the packet is compressed ({0}), which is not supported")]
    Compressed(&'static str),
    /// The packet's content is encrypted with the named scheme.
    #[error("the packet is encrypted ({0}), which is not supported")]
    Encrypted(&'static str),
    /// The packet was written by a core with another layout than the metadata describes.
    #[error(
        "the metadata belongs to another schema: it describes layout {expected:#010x}, but the packets have layout \
         {found:#010x}; use the metadata that was generated with the core"
    )]
    OtherSchema {
        /// The metadata's `tracefab_layout`.
        expected: u64,
        /// The packet's layout ID.
        found: u64,
    },
}

impl Fault {
    /// Whether the whole trace is refused, rather than one packet skipped.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Compressed(_) | Self::Encrypted(_) | Self::OtherSchema { .. })
    }

    pub(crate) fn compressed(scheme: u64) -> Self {
        Self::Compressed(match scheme {
            1 => "bzip2",
            2 => "gzip",
            3 => "xz",
            _ => "unknown scheme",
        })
    }

    pub(crate) fn encrypted(scheme: u64) -> Self {
        Self::Encrypted(if scheme == 1 { "AES" } else { "unknown scheme" })
    }
}
