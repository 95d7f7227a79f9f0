//! Circuits that know nothing of tracing: counters, pipelined trees and word streams.

pub mod counter;
pub mod crc;
pub mod delay;
pub mod gray;
pub mod join;
pub mod stream;
pub mod tree;
