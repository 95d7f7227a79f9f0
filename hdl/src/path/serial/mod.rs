//! The packer for slow links: a bit in each cycle, for events and for a packet's fields alike.

mod engine;
mod picker;
mod program;

use tracefab_schema::model::ByteOrder;

use self::engine::Engine;
use self::program::{Place, Sources};
use super::packer::{Inputs, Packer};
use crate::parts::tree::Stages;
use crate::rtl::{concat, constant, high, low, zeros};

/// Stages of its sources that the packer waits for anyway before a job's first step.
const FREE_STAGES: u32 = 3;

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, queue, closer, .. } = *inputs;
    let (layout, sizing) = (lane.layout, &lane.layout.sizing);
    let about = "Streams each event, and a closed packet's header and context, into the buffer a bit at a time, in steps. \
                 Counters that change once in a packet live in a scratch memory. Reset starts an empty packet.";
    let b = lane.block("packer", clock, about);
    let flow = Stages::flowing(b);
    let f = lane.block("frame", clock, "Names the fields of the current row, and selects those of the current job.");

    let request = b.forward("request", 1);
    let is_buffered = !lane.reads_block_ram_directly();
    let picker = picker::build(inputs, request, is_buffered);
    let job = &picker.job;
    let row = inputs.row.unpacked(f, Stages::flowing(f).delay("row", queue.data, is_buffered.into()), job.time);

    let address_bits = (sizing.slot_bits / 8).ilog2();
    let address = b.reg("address", address_bits);
    let bit_count = b.state("bit_count", 3, 0).note("Bits in `octet`");
    let (close, has_closed) = (b.state("close", 1, 0), b.state("has_closed", 1, 0).note("Since reset"));
    let odd_bits = b.hold("odd_bits", picker.picked, bit_count);
    let position = concat([bit_count, address]);
    let (program, stages) = Sources { inputs, b: f, job, row: &row, position, odd_bits, has_closed, close }.program();
    let engine = Engine::new(b, program);
    request.drive(engine.entered & engine.resting);

    let full = b.flop("full", address.at_least(((sizing.slot_bits - sizing.reserve_bits) / 8).into()));
    let may_close = b.flop("may_close", !job.continues_event(lane));
    let must_close = b.flop("must_close", !job.continues_event(lane) & (job.boundary | full));
    let deciding = b.state("deciding", 1, 0).note("The job waits to learn whether the packet closes first");
    let settled = flow.delay_flag("picked", picker.picked, stages.saturating_sub(FREE_STAGES));
    deciding.otherwise(settled | (deciding & must_close & !closer.can_close));
    close.otherwise(deciding & closer.can_close & (must_close | (may_close & closer.due)));
    let decided = b.flag("decided", deciding & (!must_close | closer.can_close));

    let has_beaten = b.state("has_beaten", 1, 0).note("A heartbeat has been counted since reset");
    has_beaten.otherwise(has_beaten | (engine.leaving & engine.in_step(program::HEARTBEAT)));
    let start = lane.start;
    let out = engine.run(decided, |place| match place {
        Place::Boundary => (has_closed, start.first_begin()),
        Place::Sequence => (has_closed, start.sequence),
        Place::Discarded => (has_closed, start.discarded),
        Place::Heartbeats => (has_beaten, start.time.checked_shr(row.time.width()).unwrap_or(0)),
        Place::Nowhere | Place::ContentSize | Place::PacketSize => (high(), 0),
    });
    let commit = b.flag("commit", b.flag("last_field_left", engine.leaving & engine.in_last_field()));
    has_closed.otherwise(has_closed | commit);

    let octet = b.reg("octet", 8);
    let from_top = if layout.schema.byte_order == ByteOrder::Big { !out.is_field } else { low() };
    octet.when(out.valid, from_top.mux(concat([out.bit, octet.bits(0..7)]), concat([octet.above(1), out.bit])));
    let store = b.flag("store", out.valid & bit_count.all());
    let is_counting = !engine.in_step(program::KEEP_PACKET_SIZE);
    bit_count.otherwise(bit_count.stepped(out.valid).gated(is_counting));
    // A second reset value would split the carry chain, so the first packet's fields are skipped a cycle later.
    let in_header = engine.in_step(program::HEADER);
    let rewind = b.state("rewind", 1, 1).otherwise(engine.entered & in_header);
    let skipped = constant((layout.packet.events_offset_bits() / 8).into(), address_bits);
    let skipped = skipped.gated(b.flop("skip_fields", rewind & !in_header));
    address.when(rewind, zeros(address_bits)).otherwise((address + store.resize(address_bits)) | skipped);
    Packer {
        close,
        takes_event: engine.in_step(program::EVENT_ID),
        tick: picker.picked & job.tick,
        full,
        holds_rows: picker.valid,
        counted: engine.leaving & engine.in_step(program::COUNT_LOSS),
        write: store,
        write_address: concat([address, inputs.slot]),
        write_data: octet,
        commit,
        last_word: None,
    }
}
