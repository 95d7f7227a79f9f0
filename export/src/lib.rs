//! Text, table, waveform and timeline outputs, statistics and checks for CTF traces.
//!
//! A [`Catalog`] is made from a trace, a [`Selection`] from that, and everything else reads a selection:
//!
//! ```
//! use tracefab_decoder::{Metadata, Notice, Trace};
//! use tracefab_export::{Catalog, Format, Selection, Watcher, export};
//!
//! struct Warn;
//! impl Watcher for Warn {
//!     fn notice(&mut self, notice: &Notice) {
//!         eprintln!("warning: {notice}");
//!     }
//! }
//!
//! let metadata = Metadata::parse(br#"
//!     trace { major = 1; minor = 8; byte_order = le; };
//!     event { name = "irq"; fields := struct { integer { size = 8; } line; }; };
//! "#)?;
//! let trace = Trace::from_bytes(metadata, [vec![3, 7]])?;
//! let catalog = Catalog::new(&trace)?;
//! let selection = Selection::new(&catalog, &["line > 3".parse()?])?;
//!
//! let mut lines = Vec::new();
//! export(&selection, Format::Jsonl, &mut lines, &mut Warn)?;
//! assert!(lines.ends_with(b"\"event\":\"irq\",\"fields\":{\"line\":7}}\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
pub mod check;
pub mod code;
mod copy;
mod coverage;
mod error;
mod escape;
pub mod excerpt;
mod feeder;
mod formats;
mod loss;
mod read;
mod select;
pub mod stats;
pub mod text;
mod timeline;
mod totals;

pub use catalog::{Catalog, Duration, Order, Span};
pub use copy::write_ctf;
pub use coverage::{NotCovered, Reason, not_covered};
pub use error::{Error, QueryError};
pub use formats::{Format, export, outline, print, write_vcd};
pub use loss::Losses;
pub use read::Watcher;
pub use select::{Condition, Hit, Matcher, Selection};
