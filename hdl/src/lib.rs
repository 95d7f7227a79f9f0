//! The tracefab trace core, described in Rust and printed as Verilog.
//!
//! [`generate`] turns a [`Layout`] into one Verilog-2005 file. [`rtl`] is the layer that the core is described in.

mod constraints;
mod control;
pub mod hurry;
mod instruments;
pub mod integration;
pub mod link;
pub mod parts;
pub mod path;
mod probe_ports;
#[cfg(test)]
mod proofs;
mod recorder;
pub mod rtl;
mod start;
mod top;
mod trigger;

pub use constraints::Constraints;
pub use rtl::{Direction, Port, Resources};
pub use start::Start;
use tracefab_schema::Layout;

/// A generated core.
#[derive(Debug)]
pub struct Core {
    /// All its modules.
    pub verilog: String,
    /// The top module's ports, in order.
    pub ports: Vec<Port>,
    /// Bits in block RAM.
    pub memory_bits: u64,
    /// What it takes of the schema's `family`, if it names one.
    pub resources: Option<Resources>,
    /// Timing constraints, for a core in which anything crosses between clock domains.
    pub constraints: Option<Constraints>,
}

/// The core for `layout`.
pub fn generate(layout: &Layout) -> Core {
    generate_with(layout, &Start::default())
}

/// The same, with counters that begin at `start`.
pub fn generate_with(layout: &Layout, start: &Start) -> Core {
    let verilog = top::describe(layout, start);
    let constraints = Constraints::new(&layout.schema, &verilog.crossings);
    Core {
        verilog: verilog.text,
        ports: verilog.ports,
        memory_bits: verilog.memory_bits,
        resources: verilog.resources,
        constraints,
    }
}
