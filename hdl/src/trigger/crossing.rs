//! Carries the rows in which a further domain's table finds something to the sequencer, in their order.
//!
//! A row takes two cycles of its own clock and five of the main one. If they come faster than the main clock for long,
//! those that find the queue full are merged. Reset empties the queue.

use crate::parts::gray;
use crate::rtl::{Block, Clock, Design, Sig, high, ports};

const ABOUT: &str = "Carries what this domain's table finds to the main domain, through a small queue.";
const ADDRESS_BITS: u32 = 5;

ports! {
    pub struct Inputs {
        /// The further domain's clock.
        pub local: Clock,
        /// That domain has left its reset.
        pub is_ready: Sig,
        /// What its table finds.
        pub row: Sig,
    }
}

/// Each row for one cycle of `main`, and zeros between them.
pub fn build(design: &Design, name: &str, main: Clock, inputs: Inputs) -> Sig {
    let outputs = design.module(name, main, ABOUT, inputs, |b, Inputs { local, is_ready, row }| {
        let local = b.clocked(local);
        let (writes, reads) = (b.forward("writes", 1), b.forward("reads", 1));
        let ((write_at, written), (read_at, read)) = (pointer(local, "write", writes), pointer(b, "read", reads));

        // It shows late, so it leaves half of the queue spare.
        let read_at_seen = local.flag("read_at_seen", gray::decode(local.synchronize("read_seen", read)));
        let is_full = local.flag("is_full", local.wire("fill", write_at - read_at_seen).msb());
        let waiting = local.state("waiting", row.width(), 0).note("What has been found and not yet queued");
        let has_row = local.flag("has_row", row.any() | (waiting.any() & is_full));
        waiting.otherwise(row | waiting.masked(is_full));
        writes.drive(has_row & !is_full);

        let memory = b.memory("rows", row.width(), 1 << ADDRESS_BITS);
        local.write(memory, writes, write_at, waiting);
        reads.drive(is_ready & !b.synchronize("written_seen", written).equals(read));
        ("found", b.flop("row_found", b.read(memory, "row_read", high(), read_at).masked(b.flag("was_read", reads))))
    });
    outputs.1
}

/// In binary and in Gray code.
fn pointer(b: Block, name: &str, step: Sig) -> (Sig, Sig) {
    let binary = b.state(&format!("{name}_at"), ADDRESS_BITS, 0);
    let next = b.wire(&format!("{name}_at_next"), binary.plus(1));
    (binary.when(step, next), b.state(&format!("{name}_at_gray"), ADDRESS_BITS, 0).when(step, gray::encode(next)))
}
