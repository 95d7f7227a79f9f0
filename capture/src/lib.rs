//! Records the link of a tracefab core into a CTF trace.
//!
//! [`Recording`] is the path that every source takes: it finds whole packets in bytes, and files them so that the
//! folder is a valid trace at every moment. [`Capture`] adds a [`link::Source`], and host control of the core.
//!
//! The modules follow the way of a byte:
//!
//! | Module | Does |
//! |---|---|
//! | [`link`] | Reads a source |
//! | `pump` | Moves its bytes into the recording, and watches over limits and silence |
//! | `packets` | Finds the whole packets, and puts them in order |
//! | `runs` | Tells resets, windows and losses apart, and knows what each segment covers |
//! | `folder` | Writes the files |
//! | `control` | Beside that way: gives the core its settings, and tells `runs` what it has done |

mod capture;
mod child;
mod control;
mod description;
mod error;
mod folder;
pub mod link;
mod options;
mod packets;
mod progress;
mod pump;
mod recording;
mod runs;
mod tally;
mod vocabulary;

pub use capture::{Capture, CaptureOptions, Preview};
pub use child::shield_from_terminal;
pub use control::{Request, RequestError};
pub use description::{BadDescription, Description};
pub use error::{Diagnosis, Error, Notice, Result};
pub use folder::{Mender, ensure_vacant, mend_after_exit};
pub use options::{Anchor, RecordingOptions};
pub use progress::Progress;
pub use recording::Recording;
pub use tally::{MeasuredClock, Tally};
