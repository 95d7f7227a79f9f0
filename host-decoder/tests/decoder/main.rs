//! The decoder through its public interface.

mod byte_packed;
mod damage;
mod fields;
mod folders;
mod layouts;
mod metadata;
mod odd_traces;
mod parallel;
mod support;
mod window;
