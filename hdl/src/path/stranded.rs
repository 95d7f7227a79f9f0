//! The last rows of a further domain whose clock has stopped, which are stranded in the two stages of its sampler.
//!
//! The main clock copies each of them, checks that nothing moved meanwhile, and hands it to the packer as if from the
//! queue. If the clock starts again, the same rows enter the queue after all, and are skipped. A row takes [`patience`]
//! cycles. Reset forgets which rows were handed on.

use super::crossing;
use super::lane::Lane;
use super::queue::{Queue, Rows, Status};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, concat, high, low, ports, zeros};

const ABOUT: &str = "Passes the queue's rows on. Once the domain's clock has stopped, it also passes on the rows that \
                     the next two edges would queue, and skips them if those edges ever come.";
/// Cycles in which any edge at the time of a copy shows through a synchroniser, and a packer lets go of a row's data.
const LEAST_HALF_PATIENCE: u64 = 8;

ports! {
    pub struct Inputs {
        /// The further domain's clock.
        pub local: Clock,
        /// Low until that domain has been reset.
        pub is_ready: Sig,
        /// What its next edge will queue.
        pub first: Rows,
        /// What the edge after that will.
        pub second: Rows,
        pub queue: Queue,
        pub status: Status,
        /// The recorder wants no row passed on.
        pub hold: Sig,
        /// The packer is at work on a row.
        pub holds_rows: Sig,
    }

    pub struct Outputs {
        pub out: Queue,
        /// A row waits, here or in the queue.
        pub has_rows: Sig,
        /// A row goes to the packer in this cycle.
        pub fetched: Sig,
        /// A row may be stranded, and has not been passed on.
        pub is_pending: Sig,
    }
}

/// Main cycles without a sign of the domain's clock, after which a row counts as stranded; a power of two. A clock that
/// is only slow is no mistake either.
fn patience(lane: &Lane) -> u64 {
    let period = lane.layout.schema.clock_hz().div_ceil(lane.domain().hz);
    let chunks = if lane.is_serial() { 0 } else { lane.frame_bits.div_ceil(lane.layout.sizing.chunk_bits) };
    let round_trip = u64::from(crossing::STAGES + 1) * (period + 1);
    2 * round_trip.max(LEAST_HALF_PATIENCE + u64::from(chunks)).next_power_of_two()
}

pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Outputs {
    lane.module("stranded", clock, ABOUT, inputs, |b, inputs| {
        let Inputs { first, second, queue, status, holds_rows, .. } = inputs;
        let is_offered = b.state("is_offered", 1, 0).note("The copy is good, and waits for the packer");
        let owed = b.state("owed", 2, 0).note("Rows that were passed on and have not been skipped: 00, 01 or 11");
        let will_push = concat([first.push, second.push]);
        let seen = b.wire("will_push", b.synchronize("will_push_seen", will_push).masked(inputs.is_ready));
        let is_pending = b.flag("is_pending", owed.bit(0).mux(seen.all() & !owed.bit(1), seen.any()));

        let has_moved = has_echoed(b, inputs.local) | !seen.equals(b.flop("will_push_before", seen)) | status.has_rows;
        let still = b.state("still_cycles", patience(lane).ilog2(), 0).note("For how long nothing has moved");
        let is_still = b.wire("is_still", is_pending & !has_moved & !is_offered & !holds_rows);
        still.when(!is_still, zeros(still.width())).otherwise(still.plus(1));
        let takes_first = b.flop("takes_first", seen.bit(0) & !owed.bit(0));
        let copies = b.wire("copies", still.is(patience(lane) / 2));
        let copy =
            |name: &str, first: Sig, second: Sig| b.hold(name, copies, takes_first.mux(first, second)).crossing();
        let (control, data) =
            (copy("control_copy", first.control, second.control), copy("data_copy", first.data, second.data));
        let is_good = b.wire("is_good", is_still & still.all());

        let (fetch, next_row) = Queue::requests(b, !lane.is_serial());
        let available = b.wire("out_available", is_offered.mux(!inputs.hold, queue.available & !owed.bit(0)));
        let fetched = b.wire("fetched", if lane.is_serial() { fetch } else { fetch & available });
        let skips = b.state("skips", 1, 0).note("The queue's next row has been passed on already");
        let has_skipped = b.flag("has_skipped", skips & status.fetched);
        skips.otherwise(owed.bit(0) & queue.available & !is_offered & !holds_rows & !skips & !has_skipped);
        is_offered.otherwise(!status.evicts & (is_good | (is_offered & !fetched)));
        owed.when(status.evicts, zeros(2)).when(is_good, concat([high(), owed.bit(0)]));
        owed.when(has_skipped, concat([owed.bit(1), low()]));

        let shows_copy = b.hold_flag("shows_copy", fetched, is_offered).note("The row fetched last was stranded");
        queue.fetch.drive(skips | (fetched & !is_offered));
        queue.next_row.drive(has_skipped | (next_row & !shows_copy));
        let shift = Queue::shift(lane, b);
        queue.shift.drive(shift);
        let output_stages = u32::from(lane.queue_has_output_register());
        let shows_control = Stages { block: b, enable: shift }.delay_flag("shows_copy", shows_copy, output_stages);
        let shows_data = match lane.is_serial() {
            true => shows_control,
            false => Stages::flowing(b).delay(
                "shows_data",
                b.hold_flag("has_begun_copy", next_row, shows_copy),
                1 + output_stages,
            ),
        };
        // A serial packer closes its packet at the time of the last row, and may do so while the next is copied.
        let control = if lane.is_serial() { b.hold("control_shown", fetched, control) } else { control };
        let (control, data) = (shows_control.mux(control, queue.control), shows_data.mux(data, queue.data));
        let out = Queue { available, fetch, shift, control, next_row, data };
        Outputs { out, has_rows: status.has_rows | is_offered, fetched, is_pending }
    })
}

/// High whenever a signal has been through the clock `local` and back.
fn has_echoed(b: Block, local: Clock) -> Sig {
    let call = b.state("call", 1, 0).note("Changes each time that it has come back");
    let echo = b.synchronize("echo_seen", b.clocked(local).synchronize("call_seen", call));
    let has_echoed = b.wire("has_echoed", echo.equals(call));
    call.when(has_echoed, !call);
    has_echoed
}
