//! The packet buffer: a ring of slots, each of one packet, and the reader that sends them.
//!
//! A packet's first word is offered at most seven cycles after its commit. Reset discards what has not been sent.

use tracefab_schema::layout::{PacketRole, bits_for};
use tracefab_schema::model::Family;

use super::lane::Lane;
use crate::parts::counter::{count_around, step_up_down};
use crate::parts::stream::Stream;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Memory, Sig, all, concat, high, ports, zeros};

const ABOUT: &str = "Holds each packet in a slot of its own until its sizes are known and the link has taken it. One \
                     slot is always open. Reset discards what has not been sent.";
/// A larger buffer of bytes has a multiplexer behind its RAMs on an iCE40, so a register there costs no cells.
const ONE_BANK_BITS: u32 = 2048 * 8;

ports! {
    /// How a packer fills the buffer.
    #[derive(Copy)]
    pub struct Port {
        /// Stores a word.
        pub write: Sig,
        /// The slot, and the word in it.
        pub address: Sig,
        /// A word of events or fields.
        pub data: Sig,
        /// The closed packet is complete.
        pub commit: Sig,
    }

    #[derive(Copy)]
    pub struct Inputs {
        pub port: Port,
        /// The address of that packet's last word. A serial lane reads it from the packet instead.
        pub last_word: Option<Sig>,
        /// No packet starts to be sent.
        pub withholds: Sig,
        /// The oldest packet is dropped, unless it is being sent.
        pub discards: Sig,
        /// The link leaves its reset before the data path does, and is offered nothing meanwhile.
        pub link_reset: Sig,
    }

    #[derive(Copy)]
    pub struct Buffer {
        /// In link words, and without their trailers.
        pub packets: Stream,
        /// The slot of the oldest packet that is not complete.
        pub open_slot: Sig,
        /// Complete packets that have not been sent.
        pub stored: Sig,
        pub has_free_slot: Sig,
        /// The oldest packet's slot is freed.
        pub released: Sig,
    }
}

/// The reading of the oldest packet.
#[derive(Clone, Copy)]
struct Reader {
    b: Block,
    /// The same, for registers that the link's reset clears too.
    outlet: Block,
    memory: Memory,
    slot: Sig,
    address: Sig,
    sending: Sig,
}

/// Bits in the number of a slot.
pub fn slot_bits(lane: &Lane) -> u32 {
    bits_for(u64::from(lane.layout.sizing.slots - 1))
}

pub fn build(lane: &Lane, clock: Clock, inputs: Inputs) -> Buffer {
    lane.module("buffer", clock, ABOUT, inputs, |b, inputs| {
        let (sizing, word_bits) = (&lane.layout.sizing, lane.layout.packet.word_bits);
        let memory = b.memory("memory", word_bits, sizing.slots * sizing.slot_bits / word_bits);
        let Port { write, address, data, commit } = inputs.port;
        b.write(memory, write, address, data);

        let [open_slot, oldest_slot, stored] =
            ["open_slot", "oldest_slot", "stored"].map(|name| b.state(name, slot_bits(lane), 0));
        let [start, sending, released] = ["start", "sending", "released"].map(|name| b.state(name, 1, 0));
        sending.note("The oldest packet is being read");
        count_around(open_slot, sizing.slots, commit);
        count_around(oldest_slot, sizing.slots, released);
        step_up_down(b, "stored", stored, commit, released);

        let reset = inputs.link_reset | b.clock.reset.expect("the data path has a reset");
        let address = b.reg("address", (sizing.slot_bits / word_bits).ilog2()).note("The next word to be read");
        let reader =
            Reader { b, outlet: b.clocked(b.clock.with_reset(reset)), memory, slot: oldest_slot, address, sending };
        let (packets, reads_last) = match inputs.last_word {
            None => reader.bytes(lane),
            Some(last_word) => reader.words(lane, reader.last_word(lane, commit, open_slot, last_word)),
        };
        let finishes = b.wire("finishes", sending & reads_last);
        sending.otherwise(start | (sending & !finishes));

        let is_waiting = b.wire("is_waiting", !sending & !start & !released & stored.any());
        let has_length = if lane.is_serial() { high() } else { b.flag("has_length", is_waiting) };
        start.note("The oldest packet is to be sent");
        start.otherwise(is_waiting & has_length & !inputs.withholds & !inputs.discards);
        released.otherwise(finishes | (is_waiting & inputs.discards));
        Buffer { packets, open_slot, stored, has_free_slot: !stored.at_least(u64::from(sizing.slots - 1)), released }
    })
}

impl Reader {
    /// A byte every third or fourth cycle outruns the link, and leaves time to register everything. Also returns
    /// whether the last is being read.
    fn bytes(self, lane: &Lane) -> (Stream, Sig) {
        let (Self { b, address, sending, .. }, sizing) = (self, &lane.layout.sizing);
        let is_registered = sizing.slots * sizing.slot_bits > ONE_BANK_BITS || !lane.reads_block_ram_directly();
        let (ready, valid) = (b.forward("packets_ready", 1), self.outlet.state("packets_valid", 1, 0));
        let read = b.state("read", 1, 0).note("A byte is being read");
        let arrives = Stages::flowing(b).delay_flag("read", read, is_registered.into());
        valid.otherwise(arrives | (valid & !ready));
        address.when(!sending, zeros(address.width())).otherwise(address + read.resize(address.width()));
        read.otherwise(sending & !(read | arrives) & !valid);

        let place = concat([address, self.slot]);
        let data = match is_registered {
            true => b.read_registered(self.memory, "packets_data", read, place, high()),
            false => b.read(self.memory, "packets_data", read, place),
        };
        let (last_byte, is_known) = last_byte(lane, b, sending, address, data, is_registered);
        let at_last = b.flop("at_last", is_known & address.equals(last_byte));
        (Stream { data, valid, last: b.hold("packets_last", read, at_last), ready }, read & at_last)
    }

    /// A word in each cycle that the link can take one. Also returns whether the last is being read.
    fn words(self, lane: &Lane, last_word: Sig) -> (Stream, Sig) {
        let Self { b, address, sending, .. } = self;
        let (ready, place) = (b.forward("ready", 1), concat([address, self.slot]));
        address.when(!sending, zeros(address.width())).when(ready, address.plus(1));
        let at_last = b.wire("at_last", address.equals(last_word));
        let (valid, last) = (b.hold_flag("valid", ready, sending), b.hold("last", ready, at_last));
        // An ECP5's block RAM is fast only through a register of its own.
        let words = if lane.layout.schema.family == Some(Family::Ecp5) {
            let data = b.read_registered(self.memory, "data", ready, place, ready);
            Stream { data, valid: b.hold_flag("valid_d1", ready, valid), last: b.hold("last_d1", ready, last), ready }
        } else {
            Stream { data: b.read(self.memory, "data", ready, place), valid, last, ready }
        };
        (words.narrowed(self.outlet, "out", lane.layout.sizing.link_bits), ready & at_last)
    }

    /// The address of the oldest packet's last word, given that of each packet at its `commit`.
    fn last_word(self, lane: &Lane, commit: Sig, open_slot: Sig, committed: Sig) -> Sig {
        let (b, slots) = (self.b, lane.layout.sizing.slots);
        if slots == 2 {
            // Only one packet can be complete, and the packer keeps its length until it closes the next.
            return committed;
        }
        let lengths = b.memory("lengths", committed.width(), slots);
        b.write(lengths, commit, open_slot, committed);
        b.read_registered(lengths, "last_word", high(), self.slot, high())
    }
}

/// Picks the address of a serial packet's last byte from its `content_size` as that goes by, and says when it has.
fn last_byte(lane: &Lane, b: Block, sending: Sig, address: Sig, data: Sig, is_late: bool) -> (Sig, Sig) {
    let first = lane.layout.packet.field(&PacketRole::ContentSize).offset_bits / 8;
    let mut is_known = high();
    let bytes = (0..(address.width() + 3).div_ceil(8)).map(|byte| {
        // Counting up, the address first has all these bits set just after that byte is read.
        let next = first + byte + 1;
        let is_there = all(address.each_bit().zip(0..).filter(|(_, at)| next >> at & 1 == 1).map(|bit| bit.0));
        let is_there = Stages::flowing(b).delay(&format!("size_{byte}_is_there"), is_there & sending, is_late.into());
        is_known = b.reg(&format!("has_size_{byte}"), 1);
        is_known.otherwise(sending & (is_known | is_there));
        b.hold(&format!("size_{byte}"), !is_known, data)
    });
    (concat(bytes.collect::<Vec<_>>()).bits(3..3 + address.width()), is_known)
}
