//! The row queue of the main domain. A row is available two cycles after its admission. Reset empties the queue.

use super::storage::{self, Port};
use super::{Queue, Ring, Rows, Shape, Status};
use crate::parts::counter::step_up_down;
use crate::path::lane::Lane;
use crate::rtl::{Block, Clock, Sig, low, ones, ports};

const ABOUT: &str = "Holds rows until they are packed. Reset empties the queue.";
/// Free places from which a ring is tight: enough for the flag's delay, two time rows and a last row.
const TIGHT_ROWS: u32 = 7;

ports! {
    pub struct Inputs {
        pub rows: Rows,
        pub ring: Option<Ring>,
    }

    pub struct Outputs {
        pub out: Queue,
        pub status: Status,
    }
}

/// A plain queue takes its rows straight from admission. A ring takes them from a register, a cycle later, and is
/// crowded with `crowd` rows: from then on, each push that may evict one does. Only a push may.
pub fn build(lane: &Lane, clock: Clock, shape: Shape, crowd: u32, inputs: Inputs) -> Outputs {
    lane.module("queue", clock, ABOUT, inputs, |b, Inputs { rows, ring }| {
        let Shape { depth, reads_ahead, latency } = shape;
        let bits = depth.ilog2();
        let pushed = if ring.is_some() { rows.push } else { b.flag("pushed", rows.push) };
        let (fetch, next_row) = Queue::requests(b, reads_ahead);

        // The counts are offset so that their top bit is the answer.
        let unread = b.state_from("unread", ones(bits + 1)).note("Rows not yet fetched, less one");
        let has_rows = !unread.msb();
        let available = has_rows & !ring.map_or(low(), |ring| ring.hold);
        let fetched = if reads_ahead { b.wire("fetched", fetch & available) } else { fetch };
        let freed = if reads_ahead { next_row } else { fetched };
        let is_crowded =
            if ring.is_some() { b.state("is_crowded", 1, 0).note("A push must evict a row") } else { low() };
        let needs_place = b.wire("needs_place", ring.map_or(low(), |ring| ring.may_evict) & is_crowded);
        let evicts = b.wire("evicts", needs_place & !freed);
        let grows = b.wire("grows", pushed & !evicts);
        step_up_down(b, "unread", unread, grows, fetched);

        let level = reads_ahead.then(|| {
            let level = b.state("level", bits + 1, 2).note("Places in use, plus one");
            step_up_down(b, "level", level, grows, next_row)
        });
        let holds = |rows: u32| match level {
            Some(level) => level.at_least(u64::from(rows + 2)),
            None => has_rows & at_least(unread.bits(0..bits), rows - 1),
        };
        let full = level
            .map_or_else(|| b.flag("full", holds(depth - 2 - latency)).note("No further row may be pushed"), Sig::msb);
        let is_nearly_crowded = if ring.is_some() { holds(crowd - 1) } else { low() };
        let is_tight = if ring.is_some() { b.flag("is_tight", holds(depth - TIGHT_ROWS)) } else { low() };
        if ring.is_some() {
            is_crowded.when(grows & !freed, is_nearly_crowded).when(freed & !grows, holds(crowd + 1));
        }

        let write = match ring {
            Some(_) => Port { block: b, enable: pushed, address: adding_pointer(b, "write", bits, 0, pushed) },
            None => Port { block: b, enable: !full, address: free_place(b, bits, pushed) },
        };
        let (read, row) = if reads_ahead {
            let row = pointer(b, "row", bits, (1 << bits) - 1, next_row | evicts);
            (pointer(b, "read", bits, 0, fetched | evicts), Some(row))
        } else {
            (adding_pointer(b, "read", bits, 0, fetch | needs_place), None)
        };
        // Lean rows are the only ones that take longer, and they must be read even as they are evicted.
        let read = Port { block: b, enable: if latency > 0 { fetch | needs_place } else { fetch }, address: read };
        let shift = Queue::shift(lane, b);
        let [control, data] = storage::build(
            write,
            [rows.control, rows.data],
            read,
            row,
            lane.queue_has_output_register().then_some(shift),
        );
        Outputs {
            out: Queue { available, fetch, shift, control, next_row, data },
            status: Status { full, has_rows, fetched, is_crowded, is_nearly_crowded, is_tight, evicts },
        }
    })
}

/// `count >= limit`, without a carry chain if only the limit's two lowest bits can be zero.
fn at_least(count: Sig, limit: u32) -> Sig {
    let is_near_top = (limit | 3) + 1 == 1 << count.width();
    if is_near_top {
        count.above(2).all() & count.bits(0..2).at_least((limit % 4).into())
    } else {
        count.at_least(limit.into())
    }
}

fn pointer(b: Block, name: &str, bits: u32, start: u64, step: Sig) -> Sig {
    let value = b.state(&format!("{name}_pointer"), bits, start);
    value.when(step, value.plus(1))
}

/// For a `step` that comes early enough to enter the carry chain, which is smaller than an enable.
fn adding_pointer(b: Block, name: &str, bits: u32, start: u64, step: Sig) -> Sig {
    let value = b.state(&format!("{name}_pointer"), bits, start);
    value.otherwise(value + step.resize(bits))
}

/// The address that is written in every cycle, so that the decision to push only has to reach the register `pushed`.
fn free_place(b: Block, bits: u32, pushed: Sig) -> Sig {
    let previous = b.state("previous_place", bits, 0).note("Where the last cycle's row was written");
    let place = b.wire("free_place", pushed.and_or_mux(adding_pointer(b, "write", bits, 1, pushed), previous));
    previous.otherwise(place);
    place
}
