//! The packer for slow links: a bit in each cycle, and a pause for each packet's fields.

use super::frame::{self, Selection};
use super::packer::{Inputs, Packer};
use super::serial_fields::{self, LEAD_BYTES, Sizes};
use crate::parts::tree::Stages;
use crate::rtl::{Sig, concat, constant, zeros};

/// The widest row, and the most pieces, that the frame takes straight from block RAM.
const UNBUFFERED_ROW_BITS: u32 = 128;
const UNBUFFERED_PIECES: usize = 5;

pub fn build(inputs: &Inputs) -> Packer {
    let Inputs { lane, clock, picker, queue, closer, .. } = *inputs;
    let (job, layout) = (&picker.job, lane.layout);
    let f = lane.block("frame", clock, frame::ABOUT);
    let about = "Copies each job from the frame into the open packet, a bit in each cycle. To close a packet it pads \
                 the last byte, then writes the packet's fields ahead of its events. Reset starts an empty packet.";
    let b = lane.block("packer", clock, about);
    let flow = Stages::flowing(b);

    // One of these states is set at a time: advance, entered, deciding, then perhaps a close, then running.
    let advance = b.state("advance", 1, 1).note("The next job comes in");
    let entered = b.flag("entered", advance);
    let deciding = b.state("deciding", 1, 0).note("The job waits to learn whether the packet closes first");
    let running = b.state("running", 1, 0).note("The frame bit at `index` goes into the packet");
    queue.next_row.drive(advance & picker.next_starts_row);
    let tick = b.wire("tick", entered & job.control.tick);

    let is_buffered = queue.data.width() > UNBUFFERED_ROW_BITS || lane.pieces.len() > UNBUFFERED_PIECES;
    let word = Stages::flowing(f).delay("row", queue.data, is_buffered.into());
    let row = inputs.row(f, word, tick, job.control.time);
    let selection =
        Selection::of(lane, job).map(|name, value| if name == "pieces" { value } else { f.flop(name, value) });
    let (frame, frame_stages) = frame::build(lane, f, selection, &row);
    let settled = flow.delay_flag("entered", entered, u32::from(is_buffered) + frame_stages - 1);

    let full = b.state("full", 1, 0).note("No room for another event");
    let may_close = b.flop("may_close", job.may_close(lane));
    let must_close = b.flop("must_close", job.may_close(lane) & (job.control.boundary | full));
    let has_piece = b.flop("has_piece", job.control.pieces.any());
    let should_close = b.wire("should_close", must_close | (may_close & closer.due));
    let close = b.flag("close", deciding & should_close & closer.can_close);
    let commit = b.forward("commit", 1);
    let proceed = b.wire("proceed", commit | (deciding & !must_close & !(should_close & closer.can_close)));
    deciding.otherwise(settled | (deciding & must_close & !closer.can_close));

    let index = b.reg("index", lane.position_bits());
    index.otherwise(running.mux(index.plus(1), selection.start(lane)));
    let at_stop = b.wire("at_stop", index.equals(b.flop("stop", job.stop(lane))));
    running.otherwise(running.mux(!at_stop, proceed & has_piece));
    advance.otherwise(running.mux(at_stop, proceed & !has_piece));

    let (bit, bit_stages) = flow.select("bit", index, frame.chunks(1));
    let has_bit = flow.delay_flag("running", running, bit_stages);
    let landed = flow.delay_flag("close", close, bit_stages).note("The packet's last bit has been counted");
    let padding = b.state("padding", 1, 0).note("Zeros fill the last byte");
    let bit_count = b.state("bit_count", 3, 0);
    let shift = b.wire("shift", has_bit | padding);
    bit_count.when(shift, bit_count.plus(1));
    padding.otherwise(landed.mux(bit_count.any(), padding & !bit_count.all()));
    let padded = b.flag("padded", landed.mux(!bit_count.any(), padding & bit_count.all()));
    let sealed = b.flag("sealed", padded).note("The packet's last byte has been stored");

    let sizing = &layout.sizing;
    let address_bits = (sizing.slot_bits / 8).ilog2();
    let address = b.state("address", address_bits, (layout.packet.events_offset_bits() / 8).into());
    let store = b.state("store", 1, 0).note("`octet` goes to `address`");
    // The fields' first bytes take two cycles to arrive; meanwhile the slot's last two bytes, never used, are written.
    address
        .when(sealed, constant((sizing.slot_bits / 8 - LEAD_BYTES).into(), address_bits))
        .when(store, address.plus(1));
    let limit = (sizing.slot_bits - sizing.reserve_bits) / 8;

    let alignment = b.state("alignment", 3, 0).note("Bits after the last event that are not content");
    alignment.when(commit, zeros(3)).when(running, inputs.padding(job));
    let alignment = if layout.byte_aligned { alignment } else { zeros(3) };
    let size_bits = address_bits + 4;
    let sizes = Sizes {
        content: b.hold("content_size", landed, concat([bit_count, address]) - alignment.resize(address_bits + 3)),
        packet: concat([zeros(3), b.hold("packet_bytes", sealed, address.resize(size_bits - 3).plus(4))]),
    };
    let fields = serial_fields::build(inputs, row.time, &sizes, landed, sealed, address);
    commit.drive(fields.done);
    store.otherwise(sealed | fields.continues | (shift & bit_count.all()));
    full.otherwise(!fields.writing & address.at_least(limit.into()));

    let octet = b.reg("octet", 8);
    let shifted = |octet: Sig| frame::in_memory_order(lane, octet);
    octet.when(fields.writing, fields.byte).when(shift, shifted(concat([shifted(octet).above(1), bit & has_bit])));
    Packer {
        advance,
        close,
        close_is_boundary: job.control.boundary,
        takes_event: running,
        tick,
        full,
        holds_job: job.valid,
        write: store,
        write_address: concat([address, inputs.slot]),
        write_data: octet,
        commit,
        last_word: b.hold("last_word", sealed, address.plus(-1)),
    }
}
