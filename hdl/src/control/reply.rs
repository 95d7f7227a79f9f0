//! Replies: the start of a ROM with the status written into it, or all of the ROM.

use tracefab_schema::control::REPLY_PREFIX_BYTES;
use tracefab_schema::layout::bits_for;

use super::settings::Request;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design, Sig, all, concat, high, low, select, zeros};

/// Narrow words let block RAMs do most of the selecting of one bit.
const NARROWEST_RAM_BITS: u32 = 2;
const ABOUT: &str = "Answers a request with the status and, if asked, the core's own deflated metadata. \
A request that arrives meanwhile is dropped, and reset abandons the reply.";

/// Replies of `rom` in words of 1 or 8 bits, one in every four cycles at best. `status` is the count and the flags.
pub fn replies(design: &Design, clock: Clock, rom: &[u8], width: u32, request: Request, status: Sig) -> Stream {
    let b = design.block("reply", clock, ABOUT);
    let words_in = |bytes: usize| 8 * bytes as u64 / u64::from(width);
    let last_word = words_in(rom.len()) - 1;
    let ready = b.forward("ready", 1);
    let idle = b.state("idle", 1, 1);
    let with_metadata = b.hold("with_metadata", idle, request.with_metadata);
    let position = b.reg("position", bits_for(last_word));
    let last = b.reg("last", 1);

    // One token goes round these four registers for each word.
    let valid = b.state("valid", 1, 0);
    let taken = b.flag("taken", valid & ready);
    let fetching = b.flag("fetching", idle.mux(request.valid, taken & !last));
    let fetched = b.flag("fetched", fetching);
    valid.otherwise(fetched | (valid & !ready));
    idle.otherwise(idle.mux(!request.valid, taken & last));
    position.when(idle, zeros(position.width())).when(taken, position.plus(1));

    let in_prefix_bits = words_in(REPLY_PREFIX_BYTES).ilog2();
    let in_byte = position.bits(0..words_in(1).ilog2());
    let in_prefix = b.reg("in_prefix", 1).when(idle, high()).when(position.bit(in_prefix_bits), low());
    let at_status = b.wire("at_status", in_prefix & position.bits(in_byte.width()..in_prefix_bits).all());
    let status = concat([status, with_metadata]).chunks(width);
    let status = b.flop("status", select(in_byte, &status).gated(at_status));

    // Counting up, the last position is the first with all of its ones.
    let ones_of_last = position.each_bit().enumerate().filter(|(at, _)| last_word >> at & 1 == 1);
    let at_end = b.flop("at_end", all(ones_of_last.map(|(_, bit)| bit)));
    last.otherwise(with_metadata.mux(at_end, position.bits(0..in_prefix_bits).all()));

    let rom_width = width.max(NARROWEST_RAM_BITS);
    let in_stored = position.bits(0..(rom_width / width).ilog2());
    let stored = b.read(b.rom("rom", rom, rom_width), "stored", fetching, position.above(in_stored.width()));
    let data = b.flop("data", select(in_stored, &stored.chunks(width)) | status);
    Stream { data, valid, last, ready }
}
