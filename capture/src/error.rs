//! Why a capture cannot be done, and what it has to say while it runs.

use std::io;
use std::path::PathBuf;

use tracefab_schema::layout::FORMAT;

use crate::control::RequestError;
use crate::description::BadDescription;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a capture failed. Whatever it had recorded by then is a valid trace.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} already holds something, and a capture never overwrites", .0.display())]
    Occupied(PathBuf),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot open {name}")]
    Open { name: String, source: io::Error },
    #[error("cannot read {name}")]
    Read { name: String, source: io::Error },
    #[error(transparent)]
    Description(#[from] BadDescription),
    #[error("the core has format {0}, from another version of tracefab; this one commands cores of format {FORMAT}")]
    OtherVersion(i128),
    #[error("the trigger never came, so there is no window")]
    NeverTriggered,
    #[error("this source cannot ask the core for its metadata")]
    NeedsMetadata,
    #[error("settings need a two-way link to a core that was generated with `control`")]
    NeedsControl,
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    OtherCore(Diagnosis),
    #[error("nothing was recorded: {0}")]
    Nothing(Diagnosis),
}

/// Why no packet is being recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Diagnosis {
    #[error("no bytes arrived")]
    NoBytes,
    #[error("{bytes} bytes arrived, but no whole packet")]
    NoPackets { bytes: u64 },
    #[error("the core has layout {found:#010x}, but the metadata describes layout {expected:#010x}")]
    OtherMetadata { expected: u32, found: u32 },
    #[error("packets arrive, but the core does not answer commands")]
    NoAnswer,
    /// Too little has arrived to tell whether the core hears.
    #[error("bytes arrive slowly, and the core does not answer yet")]
    Slow,
    /// The link went down, for this reason.
    #[error("{0}")]
    LinkDown(String),
}

/// Something that the user should know while a capture goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The capture listens on this address.
    Listening(std::net::SocketAddr),
    /// The core sends at this rate, which was found by trying.
    FoundBaud(u32),
    /// Nothing is being recorded, though the capture keeps trying.
    Waiting(Diagnosis),
    /// The link went down, for this reason, and is being opened again.
    Disconnected(String),
    Reconnected,
    /// A core that should be heard several times a second has not been.
    Silent,
    Reset,
    /// The device now holds another core, whose metadata it has sent.
    OtherCore,
    /// The core answered, and has these settings; `None` if it was left as an earlier capture had set it.
    Attached(Option<String>),
    /// The flight recorder waits for its trigger.
    Armed,
    Triggered,
    /// Firmware or another host has given the core commands, so its settings are no longer known.
    CommandedByOthers,
    /// The core keeps this capture's settings, because it did not answer at the end.
    NotRestored,
}
