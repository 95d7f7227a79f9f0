//! Stands in for the packer, so that the solver decides when packets close and complete.

use super::outputs;
use crate::path::closer::{Closer, Inputs};
use crate::rtl::{Clock, Design, high, low};

/// `close` and `commit` are inputs of the design. Nothing asks for a close, and nothing stands in its way.
pub fn open_packer(design: &Design, clock: Clock) -> Inputs {
    Inputs {
        close: design.input("close", 1, clock, ""),
        commit: design.input("commit", 1, clock, ""),
        takes_event: low(),
        tick: low(),
        timer: low(),
        flush: low(),
        finish: low(),
        is_quiet: low(),
        insists: low(),
        has_rows: low(),
        dropping: low(),
        has_free_slot: high(),
        count_is_steady: high(),
    }
}

/// Makes what `closer` tells a packer the design's outputs.
pub fn expose_closer(design: &Design, closer: &Closer) {
    let Closer { can_close, due, in_loss, closed_loss, closing, .. } = *closer;
    outputs(design, &[("can_close", can_close), ("due", due), ("closing", closing)]);
    outputs(design, &[("in_loss", in_loss), ("closed_loss", closed_loss)]);
}
