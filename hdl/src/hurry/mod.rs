//! How a testbench's sink hurries a simulated core, to which it has no wire.
//!
//! The two share a few counts through macros, which are empty for synthesis and for other simulators. The sink raises a
//! count to ask for something, and the core then overrides one of its registers.

use tracefab_schema::Layout;
use tracefab_schema::model::Link;

use crate::rtl::{Design, Sig};

/// Cycles from one request for a flush to the next: a power of two, and more than a serial packer takes to close a packet.
pub const FLUSH_CYCLES: u64 = 1024;
/// The fewest cycles that a UART's transmitter needs for a bit.
pub const FAST_BIT_CYCLES: u64 = 4;

/// What a sink can ask for. `counts.v` numbers them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    /// End the flush period.
    Flush,
    /// Send the counters' totals.
    Totals,
    /// Send a bit in [`FAST_BIT_CYCLES`].
    FastBits,
}

/// The macros, for the files of both core and sink. `None` for a link that has no sink: one that carries nothing until
/// a host polls it, or that carries a console too.
pub fn macros(layout: &Layout) -> Option<String> {
    let has_sink = matches!(layout.schema.link, Link::Stream { .. } | Link::Uart { console: None, .. });
    // A queue's ID is positive, and those of the other counts follow the first.
    let first_queue = (layout.id >> 4 << 3).to_string();
    has_sink.then(|| include_str!("counts.v").replace("@QUEUE@", &first_queue).replace("@CORE@", &layout.schema.name))
}

/// For Verilator, an item of a module around the core `name`: while `signal` is high, it asks for a flush as a sink would.
pub fn flush_request(name: &str, signal: &str) -> String {
    format!("`ifdef {name}_FLUSH\nalways @* {name}$counts[32*`{name}_FLUSH] = {signal};\n`endif\n")
}

/// Makes the core that is being described answer its sink.
pub(crate) fn listen(design: &Design, layout: &Layout) {
    if let Some(macros) = macros(layout) {
        design.for_simulators(macros, "`@CORE@_COUNT_INSTANCE(`@CORE@_CORES)");
    }
}

/// While the sink makes `request`, a simulator runs `statement` after the rest of the process of `register`, which it
/// calls `@`.
pub(crate) fn on(request: Request, register: Sig, statement: &str) -> Sig {
    let request = ["FLUSH", "TOTALS", "FAST_BITS"][request as usize];
    register.overridden(&format!("`@CORE@_IF_COUNTED(`@CORE@_{request}, {statement})"))
}
