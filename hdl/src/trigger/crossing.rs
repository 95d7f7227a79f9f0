//! Carries what a further domain finds to the sequencer, so that it arrives with the main domain's row of the same
//! timestamp.
//!
//! Each row is stamped with the main cycle in which it is due, and waits for that in a queue. The main domain runs
//! [`lag`] cycles behind its ports, so rows are in time; one that is not leaves at once. Rows of one timestamp are
//! merged, as the host merges them, but hits never are, since `nth` counts each. Reset empties the queue.

use std::collections::BTreeMap;

use tracefab_schema::Schema;
use tracefab_schema::layout::bits_for;

use super::facts::Watched;
use super::table;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Design, Sig, concat, ports};

const ABOUT: &str = "Carries what this domain finds to the main one, and holds each row until its timestamp is due.";
/// Cycles of a further clock from a row to its place in the queue, and one for a clock that is slower than declared.
const CYCLES_TO_QUEUE: u32 = 2;
/// Main cycles from there to the sequencer, with two for the phase between the clocks.
const CYCLES_FROM_QUEUE: u32 = 7;
/// The main domain does not wait for a clock that needs more. This many fill the shallowest block RAM.
const MOST_LAG: u32 = 255;

ports! {
    pub struct Inputs {
        /// The further domain's clock.
        pub local: Clock,
        /// That domain has left its reset.
        pub is_ready: Sig,
        /// What its table finds, and above that the hit of its switches.
        pub row: Sig,
        /// Its own cycles from its ports to that row.
        pub stage: u32,
        /// The same for the main domain's row.
        pub main_stage: u32,
    }
}

/// The cycles by which the main domain must run behind its ports.
pub fn lag(schema: &Schema) -> u32 {
    let events = |domain| schema.events.iter().filter(move |it| it.domain == domain && !it.firing.is_the_cores_own());
    let earliest_row = |domain| {
        let happened: BTreeMap<_, _> = events(domain).map(|event| (event.name.clone(), 1)).collect();
        Watched::facts_stage(schema, &happened) + table::STAGES
    };
    let lag = |domain: usize| {
        let own = u64::from(earliest_row(domain) + CYCLES_TO_QUEUE) * schema.clock_hz();
        let cycles = own.div_ceil(schema.domains[domain].hz) + u64::from(CYCLES_FROM_QUEUE);
        u32::try_from(cycles.saturating_sub(earliest_row(0).into())).ok().filter(|lag| *lag <= MOST_LAG)
    };
    let further = (1..schema.domains.len()).filter(|domain| schema.has_tables() && events(*domain).next().is_some());
    further.filter_map(lag).max().unwrap_or(0)
}

/// Each row for one cycle of `main`, which has the core's reset, and zeros between them.
pub fn build(design: &Design, name: &str, main: Clock, inputs: Inputs) -> Sig {
    let outputs = design.module(name, main, ABOUT, inputs, |b, Inputs { local, is_ready, row, stage, main_stage }| {
        // No row waits for half as long as the stamps take to wrap, so as many places are enough.
        let (local, bits) = (b.clocked(local), bits_for(main_stage.into()) + 1);
        let (writes, reads) = (b.forward("writes", 1), b.forward("reads", 1));
        let (write_at, written) = pointer(local, "write", bits, writes);
        let (read_at, read) = pointer(b, "read", bits, reads);

        let now = b.state("now", bits, 0).note("Counts main cycles");
        now.otherwise(now.plus(1));
        let stamp = b.flag("stamp_gray", gray::encode(b.wire("due_at", now.plus(i64::from(main_stage) - 2))));
        let stamp = local.flop("stamp_decoded", gray::decode(local.synchronize("stamp_seen", stamp)));
        let next_stamp = Stages::flowing(local).delay("stamp", stamp, stage - 4);
        let stamp = local.flop("row_stamp", next_stamp);

        let gathered = local.state("gathered", row.width(), 0).note("What has been found and not yet queued");
        let has_row = local.state("has_row", 1, 0);
        let joins =
            local.wire("joins", local.flop("is_same", next_stamp.equals(stamp)) & !(row.msb() & gathered.msb()));
        gathered.otherwise(row | gathered.masked(joins));
        has_row.otherwise(row.any() | (has_row & joins));
        writes.drive(has_row & !joins);
        let memory = b.memory("rows", bits + row.width(), 1 << bits);
        local.write(memory, writes, write_at, concat([local.flop("gathered_stamp", stamp), gathered]));

        let [has_next, has_head, is_due] = ["has_next", "has_head", "head_is_due"].map(|name| b.state(name, 1, 0));
        let advances = b.wire("advances", !has_head | is_due);
        let fetches = b.wire("fetches", !has_next | advances);
        reads.drive(fetches & is_ready & !b.synchronize("written_seen", written).equals(read));
        let next = b.read(memory, "next_row", fetches, read_at);
        let head = b.hold("head_row", advances, next);
        let has_come = |name, word: Sig| !b.wire(name, now - word.bits(0..bits)).msb();
        has_next.when(fetches, reads);
        has_head.when(advances, has_next);
        is_due.otherwise(advances.mux(has_next & has_come("next_lateness", next), has_come("head_lateness", head)));
        ("found", b.flag("row_found", head.above(bits).masked(is_due)))
    });
    outputs.1
}

/// In binary and in Gray code.
fn pointer(b: Block, name: &str, bits: u32, step: Sig) -> (Sig, Sig) {
    let binary = b.state(&format!("{name}_at"), bits, 0);
    let next = b.wire(&format!("{name}_at_next"), binary.plus(1));
    (binary.when(step, next), b.state(&format!("{name}_at_gray"), bits, 0).when(step, gray::encode(next)))
}
