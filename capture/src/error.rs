//! Why a capture cannot be done, and what it has to say while it runs.

use std::io;
use std::path::PathBuf;

use tracefab_schema::layout::FORMAT;

use crate::control::RequestError;
use crate::description::BadDescription;

/// The result of a step of a capture.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a capture failed. Whatever it had recorded by then is a valid trace.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This folder is not empty.
    #[error("{} already holds something, and a capture never overwrites", .0.display())]
    Occupied(PathBuf),
    /// The trace cannot be written, as on a full disk.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The source cannot be opened.
    #[error("cannot open {name}")]
    Open {
        /// What the source is called.
        name: String,
        /// What the system said.
        source: io::Error,
    },
    /// The source failed, and cannot be opened again.
    #[error("cannot read {name}")]
    Read {
        /// What the source is called.
        name: String,
        /// What the system said.
        source: io::Error,
    },
    /// The core sent metadata that cannot be used.
    #[error(transparent)]
    Description(#[from] BadDescription),
    /// The core has this `tracefab_format`.
    #[error("the core has format {0}, from another version of tracefab; this one commands cores of format {FORMAT}")]
    OtherVersion(i128),
    /// The capture ended while the recorder waited for its first trigger.
    #[error("the trigger never came, so there is no window")]
    NeverTriggered,
    /// No description was given for a one-way source.
    #[error("this source cannot ask the core for its metadata")]
    NeedsMetadata,
    /// Settings were asked for that cannot reach the core.
    #[error("settings need a two-way link to a core that was generated with `control`")]
    NeedsControl,
    /// A console was asked for.
    #[error("the core was generated without `console`")]
    NoConsole,
    /// The core cannot do what was asked.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The core that answered is not the one described.
    #[error(transparent)]
    OtherCore(Diagnosis),
    /// No packet came.
    #[error("nothing was recorded: {0}")]
    Nothing(Diagnosis),
}

/// Why no packet is being recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Diagnosis {
    /// The link is silent.
    #[error("no bytes arrived")]
    NoBytes,
    /// The link carries something else.
    #[error("{bytes} bytes arrived, but no whole packet")]
    NoPackets {
        /// How much of it.
        bytes: u64,
    },
    /// The packets are another core's.
    #[error("the core has layout {found:#010x}, but the metadata describes layout {expected:#010x}")]
    OtherMetadata {
        /// The metadata's layout ID.
        expected: u32,
        /// The packets'.
        found: u32,
    },
    /// Commands do not reach the core, or it has no `control`.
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
    /// The link is up again.
    Reconnected,
    /// A core that should be heard several times a second has not been.
    Silent,
    /// The device was reset, so a new segment starts.
    Reset,
    /// The device now holds another core, whose metadata it has sent.
    OtherCore,
    /// The core answered, and has these settings; `None` if it was left as an earlier capture had set it.
    Attached(Option<String>),
    /// The flight recorder waits for its trigger.
    Armed,
    /// The recorder is sending its window.
    Triggered,
    /// Firmware or another host has given the core commands, so its settings are no longer known.
    CommandedByOthers,
    /// The core keeps this capture's settings, because it did not answer at the end.
    NotRestored,
}
