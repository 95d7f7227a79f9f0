//! The rules of AXI reads: data answers an address taken in an earlier cycle, in as many beats as that asked for.

use tracefab_schema::instruments::{Fault, Transactions};

use super::bus::{Bus, OPEN_BITS};
use super::handshake::Verdict;
use crate::instruments::open_count::open_count;
use crate::instruments::tracker;
use crate::rtl::concat;

pub fn verdicts(bus: &Bus, transactions: &Transactions) -> Vec<Verdict<'static>> {
    let (b, address, data) = (bus.b, bus.channels["ar"], bus.channels["r"]);
    if !transactions.has_bursts {
        let open = open_count(b, "open_reads", OPEN_BITS, address.is_taken, data.is_taken);
        return vec![bus.verdict("r", Fault::NoRequest, data.is_new & open.is_zero, 1)];
    }

    let (slots, length, is_last) = (transactions.outstanding.max(2), bus.signal("arlen"), bus.signal("rlast"));
    let is_due = b.reg("read_end_is_due", slots).note("One bit for each slot: its next beat is its last");
    // A burst also ends where it should have, so that a missing `last` is one fault and not the start of many.
    let reads = tracker::by_key(
        b,
        "reads",
        slots,
        tracker::Inputs {
            begin: address.is_taken,
            begin_key: bus.signal("arid"),
            end_key: bus.signal("rid"),
            end: data.is_taken & is_last,
            end_of_slot: is_due.masked(data.is_taken),
        },
    );
    let will_be_due = (0..slots).map(|slot| {
        let (is_free, is_answered) = (reads.free.bit(slot), reads.found.bit(slot) & data.is_taken);
        let left = b.reg(&format!("read_beats_left_{slot}"), length.width()).note("After the next one");
        left.when(is_free, length).when(is_answered, left.plus(-1));
        is_free.mux(length.is(0), is_answered.mux(left.is(1), is_due.bit(slot)))
    });
    is_due.otherwise(concat(will_be_due));

    let (is_beat, should_be_last) =
        (data.is_taken & reads.is_found, b.wire("should_be_last", (reads.found & is_due).any()));
    vec![
        bus.verdict("r", Fault::NoRequest, data.is_new & !reads.is_found & !reads.has_untracked, 1),
        bus.verdict("r", Fault::WrongLast, is_beat & is_last & !should_be_last, 1),
        bus.verdict("r", Fault::MissingLast, is_beat & !is_last & should_be_last, 1),
        bus.verdict("ar", Fault::TooManyOpen, address.is_taken & !reads.is_stored, 1),
        bus.page_verdict("ar"),
    ]
}
