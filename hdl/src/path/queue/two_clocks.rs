//! The row queue of a further domain, whose pointers cross in Gray code.
//!
//! A row is available two or three main cycles after the edge that pushed it. Each end is emptied by the reset of its
//! own clock, and the reader sees nothing until the writer has been reset too.

use super::storage::{self, Port};
use super::{Queue, Ring, Rows, Shape, Status};
use crate::parts::gray;
use crate::path::lane::Lane;
use crate::rtl::{Block, Clock, Sig, concat, constant, low, ports, zeros};

const ABOUT: &str = "Holds rows until they are packed, and carries them to the main clock. The free place is written in \
                     every cycle, so that only the pointer waits for the decision to push. Reset empties the queue.";

ports! {
    pub struct Inputs {
        pub rows: Rows,
        pub reader: Clock,
        /// Low from the reader's reset until the writer has been reset too.
        pub writer_ready: Sig,
        pub ring: Option<Ring>,
    }

    pub struct Outputs {
        pub out: Queue,
        pub status: Status,
        /// The rows pushed so far, as the reader has heard.
        pub written: Sig,
        /// In the writer's domain: `full` after its next edge.
        pub will_be_full: Sig,
    }
}

/// How a ring makes room: a faster writer would outrun an eviction of one row in a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Eviction {
    /// Rows that always stay.
    pub kept: u32,
    /// Rows that go at once; a power of two. The writer hears of freed places in the same steps.
    pub step: u32,
}

pub fn build(lane: &Lane, writer: Clock, shape: Shape, eviction: Eviction, inputs: Inputs) -> Outputs {
    lane.module("queue", writer, ABOUT, inputs, |w, Inputs { rows, reader, writer_ready, ring }| {
        let r = w.clocked(reader);
        let (address_bits, step_bits) = (shape.depth.ilog2(), eviction.step.ilog2());
        // A pointer has a lap bit as well.
        let bits = address_bits + 1;
        let (fetch, next_row) = Queue::requests(w, shape.reads_ahead);
        let (has_rows, evicts) =
            (w.forward("has_rows", 1), if ring.is_some() { w.forward("evicts", 1) } else { low() });
        let available = has_rows & !ring.map_or(low(), |ring| ring.hold);
        let fetched = if shape.reads_ahead { w.wire("fetched", fetch & available) } else { fetch };

        let stride = evicts.mux(constant(eviction.step.into(), bits), constant(1, bits));
        let write = Pointer::new(w, "write", 0, rows.push, constant(1, bits));
        let read = Pointer::new(r, "read", 0, fetched | evicts, stride);
        let row = shape.reads_ahead.then(|| Pointer::new(r, "row", (1 << bits) - 1, next_row | evicts, stride));
        let write_gray = r.synchronize("write_gray_seen", write.gray("write_gray", 0));
        let read_gray = read.gray("read_gray", 0);
        has_rows.drive(writer_ready & !write_gray.equals(read_gray));

        let freeing = row.unwrap_or(read);
        let freed_gray =
            if row.is_none() && step_bits == 0 { read_gray } else { freeing.gray("freed_gray", step_bits) };
        let freed = w.state("freed", bits - step_bits, freeing.start >> step_bits).note("The reader's last free place");
        freed.otherwise(gray::decode(w.synchronize("freed_gray_seen", freed_gray)));
        let level =
            w.flag("level", write.value - concat([zeros(step_bits), freed])).note("Places in use, or a few more");
        let will_be_full = w.wire("will_be_full", level.at_least(u64::from(shape.depth - 2)));
        let full = w.flag("full", will_be_full).note("No further row may be pushed");

        let written = r.flag("written", gray::decode(write_gray).masked(writer_ready));
        let is_crowded = ring.map_or(low(), |ring| {
            let waiting = r.flag("waiting", written - read.value).note("Rows to be fetched; it trails by two cycles");
            let is_stale = evicts | r.flag("has_evicted", evicts);
            // Just after a fetch the count may be below zero.
            let is_long = !waiting.msb() & waiting.at_least(u64::from(eviction.kept + eviction.step));
            let is_crowded = r.flag("is_crowded", is_long & !is_stale);
            evicts.drive(is_crowded & ring.may_evict & ring.hold & !fetched & !next_row);
            is_crowded
        });

        let address = |pointer: Pointer| pointer.value.bits(0..address_bits);
        let write = Port { block: w, enable: !full, address: address(write) };
        let read = Port { block: r, enable: fetch, address: address(read) };
        let shift = Queue::shift(lane, w);
        let [control, data] = storage::build(
            write,
            [rows.control, rows.data],
            read,
            row.map(address),
            lane.queue_has_output_register().then_some(shift),
        );
        Outputs {
            out: Queue { available, fetch, shift, control, next_row, data },
            status: Status {
                full,
                has_rows,
                fetched,
                is_crowded,
                is_nearly_crowded: is_crowded,
                is_tight: is_crowded,
                evicts,
            },
            written,
            will_be_full,
        }
    })
}

/// A count of the rows that have passed one point of the queue.
#[derive(Clone, Copy)]
struct Pointer {
    b: Block,
    value: Sig,
    next: Sig,
    start: u64,
    moves: Sig,
}

impl Pointer {
    fn new(b: Block, name: &str, start: u64, moves: Sig, stride: Sig) -> Self {
        let value = b.state(&format!("{name}_pointer"), stride.width(), start);
        let next = b.wire(&format!("{name}_next"), value + stride);
        Self { b, value: value.when(moves, next), next, start, moves }
    }

    /// The count from bit `lsb` up, in Gray code and with no delay.
    fn gray(self, name: &str, lsb: u32) -> Sig {
        let start = gray::encode(constant(self.start, self.value.width()).above(lsb));
        self.b.state_from(name, start).when(self.moves, gray::encode(self.next.above(lsb)))
    }
}
