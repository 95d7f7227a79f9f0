//! Records the link of a tracefab core into a CTF trace.
//!
//! [`Recording`] is the path that every source takes: it finds whole packets in bytes, and files them so that the
//! folder is a valid trace at every moment. [`Capture`] adds a [`link::Source`], and host control of the core.

mod capture;
mod control;
mod description;
mod error;
mod feed;
mod folder;
mod format;
mod ledger;
pub mod link;
mod mender;
mod newcomers;
mod recording;
mod reorder;
mod scanner;
mod session;
mod stamp;
mod tally;
mod timeline;

use std::process::Command;

pub use capture::{Capture, CaptureOptions, Preview, Progress};
pub use control::{Condition, Request, RequestError};
pub use description::Description;
pub use error::{Diagnosis, Error, Notice, Result};
pub use folder::ensure_vacant;
pub use mender::{Mender, mend_after_exit};
pub use recording::{Recording, RecordingOptions};
pub use tally::Tally;
pub use timeline::Anchor;

/// Puts a child in a process group of its own, so that it outlives a Ctrl-C for as long as the capture needs it.
fn shield_from_terminal(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
    command
}
