//! The tracefab trace core, described in Rust and printed as Verilog.

pub mod link;
pub mod parts;
pub mod rtl;
