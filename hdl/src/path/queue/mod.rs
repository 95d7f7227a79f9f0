//! The row queue: a control word and a data word for each row.
//!
//! [`one_clock`] and [`two_clocks`] are the two kinds of FIFO, and keep their rows in the same [`storage`]. With a
//! recorder either is also a ring, whose oldest rows can be evicted unread.

pub mod one_clock;
mod storage;
pub mod two_clocks;

use super::lane::Lane;
use crate::rtl::{Block, Sig, high, low, ports};

ports! {
    /// The writing end.
    #[derive(Copy)]
    pub struct Rows {
        /// Adds a row; only while there is room.
        pub push: Sig,
        pub control: Sig,
        pub data: Sig,
    }

    /// The reading end.
    #[derive(Copy)]
    pub struct Queue {
        /// A control word may be fetched.
        pub available: Sig,
        /// Reads the next control word. Unless reading ahead, only just after one was available.
        pub fetch: Sig as back,
        /// When reading ahead through an output register: moves the word that was fetched last into that.
        pub shift: Sig as back,
        /// Valid from the cycle after a fetch until the next. An output register delays it by a stage.
        pub control: Sig,
        /// When reading ahead: lets go of the current row's data, and reads the next row's.
        pub next_row: Sig as back,
        /// When reading ahead, valid from the second cycle after `next_row`. An output register adds a cycle.
        pub data: Sig,
    }

    /// What a recorder asks of the reading end.
    #[derive(Copy)]
    pub struct Ring {
        /// No row is available, although some may wait.
        pub hold: Sig,
        /// The oldest rows may go unread if the ring is crowded.
        pub may_evict: Sig,
    }

    #[derive(Copy)]
    pub struct Status {
        /// In the writer's domain. It rises early, but a push in every cycle still fills the whole depth.
        pub full: Sig,
        /// A row waits, even if it is held.
        pub has_rows: Sig,
        /// A row is fetched in this cycle.
        pub fetched: Sig,
        /// The ring has no room for more rows unless old ones go.
        pub is_crowded: Sig,
        /// It is at most a row short of that.
        pub is_nearly_crowded: Sig,
        /// It is a few rows short of that at most.
        pub is_tight: Sig,
        /// Rows go unread in this cycle.
        pub evicts: Sig,
    }
}

impl Queue {
    /// The wires `fetch` and `next_row` of a module whose output `out` is a queue.
    pub fn requests(b: Block, reads_ahead: bool) -> (Sig, Sig) {
        (b.forward("out_fetch", 1), if reads_ahead { b.forward("out_next_row", 1) } else { low() })
    }

    /// Its wire `shift`. An output register that needs none takes every cycle.
    pub fn shift(lane: &Lane, b: Block) -> Sig {
        if lane.queue_has_output_register() && !lane.is_serial() { b.forward("out_shift", 1) } else { high() }
    }
}

/// The size of a queue, and how it is read.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// A power of two.
    pub depth: u32,
    /// Control words are read ahead, and a row's data stays in the queue until `next_row` moves past it.
    /// Otherwise a fetch brings both words, and frees their place.
    pub reads_ahead: bool,
    /// Cycles that rows take from admission to the queue's ring, beyond the usual one.
    pub latency: u32,
}
