//! The packet buffer: a ring of slots, each of one packet, and the reader that sends them.

use tracefab_schema::layout::{PacketRole, bits_for};

use super::lane::Lane;
use super::packer::Packer;
use crate::parts::counter::{count_around, step_up_down};
use crate::parts::stream::Stream;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, all, concat, high, zeros};

/// A larger buffer of bytes has a multiplexer behind its RAMs on an iCE40, so a register there costs no cells.
const ONE_BANK_BITS: u32 = 2048 * 8;

pub struct Buffer {
    b: Block,
    /// The slot of the oldest packet that is not complete.
    pub open_slot: Sig,
    /// Complete packets that have not been sent.
    pub stored: Sig,
    /// The oldest packet's slot is freed.
    pub release: Sig,
}

/// While the recorder is `armed`, nothing is sent, and old packets go so that `after` slots stay free.
pub struct History {
    pub armed: Sig,
    pub after: Sig,
    /// The next packet is not sent either.
    pub skipping: Sig,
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
            release: b.state("release", 1, 0).note("The oldest packet's slot is free"),
        }
    }

    pub fn has_free_slot(&self, lane: &Lane) -> Sig {
        !self.stored.at_least(u64::from(lane.layout.sizing.slots - 1))
    }

    /// The packets, in link words and without their trailers. The link leaves `link_reset` before the data path has
    /// been reset, and is offered nothing meanwhile.
    pub fn connect(&self, lane: &Lane, packer: &Packer, history: &History, link_reset: Sig) -> Stream {
        let Self { b, open_slot, stored, release } = *self;
        let outlet = b.clocked(b.clock.with_reset(link_reset | b.clock.reset.expect("the data path has a reset")));
        let (sizing, word_bits) = (&lane.layout.sizing, lane.layout.packet.word_bits);
        let memory = b.memory("memory", word_bits, sizing.slots * sizing.slot_bits / word_bits);
        b.write(memory, packer.write, packer.write_address, packer.write_data);
        count_around(open_slot, sizing.slots, packer.commit);

        let (start, sending) = (b.state("start", 1, 0), b.state("sending", 1, 0));
        let oldest_slot = b.state("oldest_slot", open_slot.width(), 0);
        count_around(oldest_slot, sizing.slots, release);
        step_up_down(b, "stored", stored, packer.commit, release);

        let address = b.reg("address", (sizing.slot_bits / word_bits).ilog2());
        let (ready, valid) = (b.forward("ready", 1), if lane.is_serial() { outlet } else { b }.state("valid", 1, 0));
        let is_banked = sizing.slots * sizing.slot_bits > ONE_BANK_BITS;
        let landing_stages = u32::from(is_banked || !lane.reads_block_ram_directly());
        let read = if lane.is_serial() {
            // A byte every third or fourth cycle outruns the link, and leaves time to register everything.
            let read = b.state("read", 1, 0);
            let arrives = Stages::flowing(b).delay_flag("read", read, landing_stages);
            valid.otherwise(arrives | (valid & !ready));
            address.when(!sending, zeros(address.width())).otherwise(address + read.resize(address.width()));
            read.otherwise(sending & !(read | arrives) & !valid)
        } else {
            valid.when(ready, sending);
            address.when(!sending, zeros(address.width())).when(ready, address.plus(1));
            ready
        };
        let data = b.read(memory, "data", read, concat([address, oldest_slot]));
        let at_last = match packer.last_word {
            None => {
                let (last_word, is_known) = last_byte(lane, b, sending, address, data);
                b.flop("at_last", is_known & address.equals(last_word))
            }
            // Only one packet can be complete, and the packer keeps its length until it closes the next.
            Some(last_word) if sizing.slots == 2 => b.wire("at_last", address.equals(last_word)),
            Some(last_word) => {
                let lengths = b.memory("lengths", last_word.width(), sizing.slots);
                b.write(lengths, packer.commit, open_slot, last_word);
                b.wire("at_last", address.equals(b.flop("last_word", b.read(lengths, "length", high(), oldest_slot))))
            }
        };
        let finishes = b.wire("finishes", sending & read & at_last);
        sending.otherwise(start | (sending & !finishes));

        let is_between = b.wire("is_between", !sending & !start & !release);
        let is_waiting = is_between & stored.any();
        let has_length = if lane.is_serial() { high() } else { b.flag("has_length", is_waiting) };
        start.otherwise(is_waiting & has_length & !history.armed & !history.skipping);
        let sum_bits = stored.width() + 1;
        let claimed = b.wire("claimed", stored.resize(sum_bits) + history.after.resize(sum_bits));
        let is_surplus = b.flop("is_surplus", claimed.at_least(sizing.slots.into()) | !self.has_free_slot(lane));
        let overwrites = history.armed & is_between & is_surplus & !b.flag("released", release);
        release.otherwise(finishes | overwrites | (history.skipping & is_waiting));

        let words = Stream { data, valid, last: b.hold("last", read, at_last), ready };
        if lane.is_serial() {
            Stream { data: Stages::flowing(b).delay("data", data, landing_stages), ..words }
        } else {
            words.narrowed(outlet, "out", sizing.link_bits)
        }
    }
}

/// Picks the address of a serial packet's last byte from its `content_size` as that goes by, and says when it has.
fn last_byte(lane: &Lane, b: Block, sending: Sig, address: Sig, data: Sig) -> (Sig, Sig) {
    let first = lane.layout.packet.field(&PacketRole::ContentSize).offset_bits / 8;
    let mut is_known = high();
    let bytes = (0..(address.width() + 3).div_ceil(8)).map(|byte| {
        // Counting up, the address first has all these bits set just after that byte is read.
        let next = first + byte + 1;
        let is_there = all(address.each_bit().zip(0..).filter(|(_, at)| next >> at & 1 == 1).map(|bit| bit.0));
        is_known = b.reg(&format!("has_size_{byte}"), 1);
        is_known.otherwise(sending & (is_known | is_there));
        b.hold(&format!("size_{byte}"), !is_known, data)
    });
    (concat(bytes.collect::<Vec<_>>()).bits(3..3 + address.width()), is_known)
}
