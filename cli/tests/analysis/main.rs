//! `decode`, `stats` and `check` on traces made from known stimulus, with each export opened by an outside reader.

mod command_line;
mod conditions;
mod copies;
mod fixture;
mod programs;
mod questions;
mod tables;
mod timelines;
