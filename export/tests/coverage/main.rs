//! What `stats`, `check` and the exports claim of traces that show only part of a run whose truth is known.

mod asking;
mod cases;
mod copies;
mod device;
mod long;
mod others;
mod property;
mod recording;
