//! Circuits that know nothing of tracing: counters, pipelined trees and word streams.

pub mod arithmetic;
pub mod counter;
pub mod crc;
pub mod delay;
pub mod gray;
pub mod join;
pub mod period;
pub mod stream;
pub mod tree;
