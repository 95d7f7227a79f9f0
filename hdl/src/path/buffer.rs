//! The packet buffer: a ring of slots, each of one packet, and the reader that sends them.

use tracefab_schema::layout::bits_for;

use super::lane::Lane;
use super::packer::Packer;
use crate::parts::counter::{step_up_down, successor};
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Sig, concat, high, low, zeros};

pub struct Buffer {
    b: Block,
    /// The slot of the oldest packet that is not complete.
    pub open_slot: Sig,
    /// Complete packets that have not been sent.
    pub stored: Sig,
}

/// While the recorder is `armed`, nothing is sent, and old packets go so that `after` slots stay free.
pub struct History {
    pub armed: Sig,
    pub after: Sig,
}

impl Buffer {
    pub fn new(lane: &Lane, clock: Clock) -> Self {
        let about = "Holds each packet in a slot of its own until its sizes are known and the link has taken it. \
                     One slot is always open. Reset discards what has not been sent.";
        let b = lane.block("buffer", clock, about);
        let bits = bits_for(u64::from(lane.layout.sizing.slots - 1));
        Self {
            b,
            open_slot: b.state("open_slot", bits, 0),
            stored: b.state("stored", bits, 0).note("Packets ready to send"),
        }
    }

    pub fn has_free_slot(&self, lane: &Lane) -> Sig {
        !self.stored.at_least(u64::from(lane.layout.sizing.slots - 1))
    }

    /// The packets, in link words and without their trailers.
    pub fn connect(&self, lane: &Lane, packer: &Packer, history: &History) -> Stream {
        let Self { b, open_slot, stored } = *self;
        let (sizing, word_bits) = (&lane.layout.sizing, lane.layout.packet.word_bits);
        let memory = b.memory("memory", word_bits, sizing.slots * sizing.slot_bits / word_bits);
        b.write(memory, packer.write, packer.write_address, packer.write_data);
        open_slot.when(packer.commit, successor(open_slot, sizing.slots));

        let sending = b.state("sending", 1, 0);
        let (start, release) =
            (b.state("start", 1, 0), b.state("release", 1, 0).note("The oldest packet's slot is free"));
        let oldest_slot = b.state("oldest_slot", open_slot.width(), 0);
        oldest_slot.when(release, successor(oldest_slot, sizing.slots));
        step_up_down(stored, packer.commit, release);
        let last_word = if sizing.slots == 2 {
            // Only one packet can be complete, and the packer keeps its length until it closes the next.
            packer.last_word
        } else {
            let lengths = b.memory("lengths", packer.last_word.width(), sizing.slots);
            b.write(lengths, packer.commit, open_slot, packer.last_word);
            b.flop("last_word", b.read(lengths, "length", high(), oldest_slot))
        };

        let address = b.reg("address", last_word.width());
        let (ready, valid) = (b.forward("ready", 1), b.state("valid", 1, 0));
        let (read, at_last) = if lane.is_serial() {
            // A byte every third cycle outruns the link, and leaves time to register everything.
            let read = b.state("read", 1, 0);
            read.otherwise(sending & !read & !valid);
            valid.otherwise(read | (valid & !ready));
            (read, b.flop("at_last", address.equals(last_word)))
        } else {
            valid.when(ready, sending);
            (ready, b.wire("at_last", address.equals(last_word)))
        };
        address.when(!sending, zeros(address.width())).when(read, address.plus(1));
        let finishes = b.wire("finishes", sending & read & at_last);
        sending.when(start, high()).when(finishes, low());

        let is_between = b.wire("is_between", !sending & !start & !release);
        start.otherwise(is_between & stored.any() & !history.armed & b.flag("has_length", is_between & stored.any()));
        let sum_bits = stored.width() + 1;
        let claimed = b.wire("claimed", stored.resize(sum_bits) + history.after.resize(sum_bits));
        let is_surplus = b.flop("is_surplus", claimed.at_least(sizing.slots.into()) | !self.has_free_slot(lane));
        let overwrites = history.armed & is_between & is_surplus & !b.flag("released", release);
        release.otherwise(finishes | overwrites);

        let data = b.read(memory, "data", read, concat([address, oldest_slot]));
        let words = Stream { data, valid, last: b.hold("last", read, at_last), ready };
        if lane.is_serial() { words } else { words.narrowed(b, "out", sizing.link_bits) }
    }
}
