//! Stands in for the packer, so that the solver decides when packets close and complete.

use super::outputs;
use crate::path::closer::{Closer, Requests};
use crate::path::packer::Packer;
use crate::rtl::{Clock, Design, high, low};

/// A packer whose `close` and `commit` are inputs, and that does nothing else.
pub fn open_packer(design: &Design, clock: Clock) -> Packer {
    Packer {
        close: design.input("close", 1, clock, ""),
        commit: design.input("commit", 1, clock, ""),
        takes_event: low(),
        tick: low(),
        full: low(),
        holds_rows: low(),
        counted: low(),
        write: low(),
        write_address: low(),
        write_data: low(),
        last_word: None,
    }
}

/// Nothing asks for a close, and nothing stands in its way.
pub fn no_requests() -> Requests {
    Requests {
        timer: low(),
        flush: low(),
        finish: low(),
        only_full: low(),
        skip: low(),
        rows_waiting: low(),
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
