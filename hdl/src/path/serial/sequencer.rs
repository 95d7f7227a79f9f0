//! Decides where packets end, runs the program for each job, and gathers its bits into the buffer's bytes.
//!
//! A job takes a cycle for each of its bits, and about seven more for each step. Reset starts an empty packet.

use tracefab_schema::model::ByteOrder;

use super::engine::{Engine, Place, State};
use super::program::{self, Sources};
use super::record::Record;
use crate::parts::tree::Stages;
use crate::path::admission::Count;
use crate::path::buffer::Port;
use crate::path::lane::Lane;
use crate::path::probes::Probes;
use crate::rtl::{Block, Sig, concat, constant, high, low, ports, zeros};

pub const ABOUT: &str = "Streams each event, and a closed packet's header and context, into the buffer a bit at a \
                         time, in steps. Counters that change once in a packet live in a scratch memory. Reset starts \
                         an empty packet.";

/// Cycles of the record's latency that pass anyway before a job's first step.
const CYCLES_BEFORE_FIRST_STEP: u32 = 3;

ports! {
    pub struct Inputs {
        /// A job begins.
        pub picked: Sig,
        /// The packet must close before it.
        pub is_boundary: Sig,
        pub is_heartbeat: Sig,
        /// The time above the row's bits has stepped.
        pub follows_lap: Sig,
        pub record: Record,
        pub can_close: Sig,
        pub close_is_due: Sig,
        /// The closed packet's fields are still to be written.
        pub closing: Sig,
        /// That packet ended a loss.
        pub closed_loss: Sig,
        /// The events of that loss.
        pub discarded: Count,
        /// The laps that ended in it unseen.
        pub missed_laps: Count,
        pub context: Probes,
        /// The buffer slot of the packet being written.
        pub slot: Sig,
    }

    pub struct Outputs {
        /// The job is done.
        pub request: Sig,
        /// The open packet ends before this job.
        pub close: Sig,
        pub takes_event: Sig,
        /// A heartbeat has arrived.
        pub tick: Sig,
        pub port: Port,
    }
}

pub fn build(lane: &Lane, b: Block, inputs: &Inputs) -> Outputs {
    let (layout, sizing, record) = (lane.layout, &lane.layout.sizing, inputs.record);
    let address_bits = (sizing.slot_bits / 8).ilog2();
    let address = b.reg("address", address_bits).note("The next byte of the packet");
    let bit_count = b.state("bit_count", 3, 0).note("Bits of that byte so far");
    let (close, full) =
        (b.state("close", 1, 0), b.reg("full", 1).note("The open packet has no room for another event"));
    let has_closed = b.state("has_closed", 1, 0).note("A packet has closed since reset");
    let sources = Sources {
        lane,
        b,
        record,
        position: concat([bit_count, address]),
        odd_bits: b.hold("odd_bits", inputs.picked, bit_count).note("Bits of the last byte before this job"),
        has_closed,
        close,
        follows_lap: inputs.follows_lap,
        closing: inputs.closing,
        closed_loss: inputs.closed_loss,
        discarded: inputs.discarded,
        missed_laps: inputs.missed_laps,
        context: &inputs.context,
    };
    let engine = Engine::new(b, program::build(&sources));
    let decided = decide(b, inputs, full, close);

    let has_laps = b.state("has_laps", 1, 0).note("The count of laps has been written since reset");
    has_laps.otherwise(has_laps | (engine.leaving & (engine.is(State::CountMissedLaps) | engine.is(State::CountLap))));
    let start = lane.start;
    let out = engine.run(decided, |place| match place {
        Place::Boundary => (has_closed, start.first_begin()),
        Place::Sequence => (has_closed, start.sequence),
        Place::Discarded => (has_closed, start.discarded),
        Place::Laps => (has_laps, start.time.checked_shr(record.row_time.width()).unwrap_or(0)),
        Place::Nowhere | Place::ContentSize | Place::PacketSize => (high(), 0),
    });
    let commit = b.flag("commit", b.flag("last_field_left", engine.leaving & engine.in_last_field()));
    has_closed.otherwise(has_closed | commit);

    let byte = b.reg("write_data", 8).note("The byte being gathered");
    let from_top = if layout.schema.byte_order == ByteOrder::Big { !out.is_field } else { low() };
    byte.when(out.valid, from_top.mux(concat([out.bit, byte.bits(0..7)]), concat([byte.above(1), out.bit])));
    let write = b.flag("byte_is_whole", out.valid & bit_count.all());
    bit_count.otherwise(bit_count.stepped(out.valid).masked(!engine.is(State::KeepPacketSize)));

    // A second reset value would split the carry chain, so the first packet's fields are skipped a cycle later.
    let in_header = engine.is(State::Header);
    let rewind = b.state("rewind", 1, 1).note("Go back to the packet's first byte");
    rewind.otherwise(engine.entered & in_header);
    let first_event = constant((layout.packet.events_offset_bits() / 8).into(), address_bits).named("FIRST_EVENT_BYTE");
    let skipped = first_event.masked(b.flop("skip_fields", rewind & !in_header));
    address.when(rewind, zeros(address_bits)).otherwise((address + write.resize(address_bits)) | skipped);
    let limit = constant(((sizing.slot_bits - sizing.reserve_bits) / 8).into(), address_bits).named("FULL_AT_BYTE");
    full.otherwise(!rewind & (full | address.equals(limit)));

    Outputs {
        request: engine.entered & engine.is(State::Rest),
        close,
        takes_event: engine.is(State::EventId),
        tick: inputs.picked & inputs.is_heartbeat,
        port: Port { write, address: concat([address, inputs.slot]), data: byte, commit },
    }
}

/// Drives `close` for a job that a packet ends before, and returns the pulse with which the job may start.
fn decide(b: Block, inputs: &Inputs, full: Sig, close: Sig) -> Sig {
    let Inputs { picked, is_boundary, record, can_close, close_is_due, .. } = *inputs;
    let may_close = b.flop("may_close", !record.continues_event);
    let must_close = b.flop("must_close", !record.continues_event & (is_boundary | full));
    let deciding = b.state("deciding", 1, 0).note("The job waits to learn whether the packet closes first");
    let settled =
        Stages::flowing(b).delay_flag("picked", picked, record.latency.saturating_sub(CYCLES_BEFORE_FIRST_STEP));
    deciding.otherwise(settled | (deciding & must_close & !can_close));
    close.otherwise(deciding & can_close & (must_close | (may_close & close_is_due)));
    b.flag("decided", deciding & (!must_close | can_close)).note("The job's first step can start")
}
