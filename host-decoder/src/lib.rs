//! A fast reader of [Common Trace Format](https://diamon.org/ctf/) 1.8 and 2 traces.
//!
//! Both metadata dialects become one model ([`metadata`]), and each event class is compiled once into a flat plan.
//! Events are decoded in [`Batch`]es, with no allocation per event.
//!
//! ```
//! use tracefab_decoder::{Item, Metadata, Trace, Value};
//!
//! let metadata = Metadata::parse(br#"
//!     trace { major = 1; minor = 8; byte_order = le; };
//!     event { name = "irq"; fields := struct { integer { size = 8; } line; }; };
//! "#)?;
//! // `Trace::open` reads a folder instead.
//! let trace = Trace::from_bytes(metadata, [vec![3, 7]])?;
//!
//! let mut lines = Vec::new();
//! let mut reader = trace.reader();
//! while let Some(item) = reader.next_item()? {
//!     match item {
//!         Item::Event(event) => lines.extend(event.field("line").and_then(Value::as_u64)),
//!         Item::Notice(notice) => eprintln!("warning: {notice}"),
//!     }
//! }
//! assert_eq!(lines, [3, 7]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read events in time order | [`Trace::reader`] |
//! | Convert them on all cores, keeping the order | [`Trace::map_ordered`] |
//! | Sum them up on all cores, in any order | [`Trace::fold`] |
//! | Read only a span of time | [`Trace::set_window`] |
//! | Learn what time and which events a capture covers | [`Segment::provenance`] |
//! | Decode packets as they arrive | [`Metadata::packet_info`], [`PacketDecoder`] |

mod batch;
mod compressed;
mod debug;
mod discover;
mod error;
pub mod limits;
mod live;
pub mod metadata;
mod notice;
mod ordering;
mod parallel;
mod plan;
mod provenance;
mod reach;
mod reader;
mod stream;
mod trace;
mod value;

pub use batch::{Batch, Event, Group, Item, Packet};
pub use compressed::{CompressionEstimate, EstimateOptions};
pub use error::{Error, Fault, MetadataError};
pub use live::{EventPlace, PacketDecoder};
pub use metadata::Metadata;
pub use notice::{Notice, NoticeKind, Timestamp};
pub use provenance::{Cause, Ending, Extent, InForce, Provenance};
pub use reach::Reach;
pub use reader::Reader;
pub use stream::info::{PACKET_MAGIC, PacketInfo};
pub use trace::{Class, Segment, Stream, Trace, Window};
pub use value::{Elements, Members, Value};
