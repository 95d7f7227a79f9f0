//! Cuts packets and replies into the bodies of datagrams, and takes them from the main clock to the transmitter's.
//!
//! The memory has two halves. The main side starts on the next half when the transmitter takes the one before, since it
//! has then finished with the other.

use tracefab_schema::control::ethernet::LONGEST_BODY_BYTES;

use super::frame::{BODY, PLACE_BITS, Place, at, is_at};
use crate::link::far_clock::FarClock;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, high, low, ports, select, zeros};

const ABOUT: &str = "Fills one half of a memory with packets and replies while the other half is sent. A half is closed \
when it is full, or when nothing follows a packet. Reset drops both.";
/// A packet that is waiting follows the one before within two to this power of cycles.
const PAUSE_BITS: u32 = 4;
const HALF_BITS: u32 = LONGEST_BODY_BYTES.ilog2();

ports! {
    pub struct Inputs {
        pub tx: FarClock,
        /// Packets and replies
        pub words: Stream,
    }

    #[derive(Copy)]
    pub struct Datagram {
        /// A body is ready
        pub waits: Sig,
        /// The place at which it ends; steady while it waits
        pub end: Sig,
        /// High for a cycle, as the transmitter begins it
        pub taken: Sig as back,
        /// Moves the read on by a step
        pub reads: Sig as back,
        pub place: Sig as back,
        /// The byte of the body last taken, two steps after its place
        pub data: Sig,
    }
}

pub fn build(design: &Design, clock: Clock, inputs: Inputs) -> Datagram {
    design.module("ethernet_datagrams", clock, ABOUT, inputs, |b, inputs| ("datagram", buffer(b, inputs))).1
}

fn buffer(main: Block, Inputs { tx, words }: Inputs) -> Datagram {
    let link = main.clocked(tx.clock);
    let lane_bits = (words.data.width() / 8).ilog2();
    let memory = main.memory("bodies", words.data.width(), 2 << (HALF_BITS - lane_bits));
    let offer = main.state("offer", 1, 0).note("The half being filled; toggles when it is closed");
    let taken = link.state("taken", 1, 0).note("Follows the offer as the transmitter begins");

    let is_open = main.state("is_open", 1, 1).note("The half takes words");
    let reopens = main.wire("reopens", !is_open & !tx.settling & !(offer ^ tx.bring_over(main, "taken_seen", taken)));
    let count = main.state_from("word_place", at(BODY >> lane_bits, PLACE_BITS - lane_bits).named("FIRST_WORD"));
    let writes = main.wire("writes", is_open & words.valid);
    count.when(reopens, at(BODY >> lane_bits, count.width()).named("FIRST_WORD")).when(writes, count.plus(1));
    let is_last = is_at(count, ((BODY + LONGEST_BODY_BYTES as Place) >> lane_bits) - 1, "LAST_WORD");
    let pause = main.reg("pause_cycles", PAUSE_BITS + 1).note("Since the last word, if that ended a packet");
    let is_between = main.state("is_between", 1, 0).note("The half ends with a whole packet");
    is_between.when(!is_open, low()).when(writes, words.last);
    pause.when(!is_between | !is_open, zeros(pause.width())).otherwise(pause.stepped(high()));
    let closes = main.wire("closes", (writes & is_last) | (is_open & is_between & pause.msb() & !words.valid));
    is_open.when(reopens, high()).when(closes, low());
    offer.when(closes, !offer);
    main.write(memory, writes, concat([count.bits(0..HALF_BITS - lane_bits), offer]), words.data);
    words.ready.drive(is_open);

    let (takes, reads, place) = (main.forward("takes", 1), main.forward("reads", 1), main.forward("place", PLACE_BITS));
    taken.when(takes, !taken);
    let address = concat([place.bits(lane_bits..HALF_BITS), !taken]);
    let word = link.read_registered(memory, "stored_word", reads, address, reads);
    let lane = link.hold("lane_d2", reads, link.hold("lane_d1", reads, place.bits(0..lane_bits)));
    let offered_end = link.flop("offered_end", count).note("Settled by the time that the offer is seen").crossing();
    let waits = link.flag("datagram_waits", (link.synchronize("offer_seen", offer) ^ taken) & !takes);
    let end = concat([zeros(lane_bits), offered_end]);
    Datagram { waits, end, taken: takes, reads, place, data: select(lane, &word.chunks(8)) }
}
