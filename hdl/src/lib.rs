//! The tracefab trace core, described in Rust and printed as Verilog.

pub mod rtl;
