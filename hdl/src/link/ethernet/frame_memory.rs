//! Received frames, kept so that the transmitter can copy from them. A byte comes out two reads after its place.
//!
//! The frame's first places have two banks, and the rest one. So the host's first request keeps its addresses and
//! token in one bank, while each later frame goes into the other.

use super::frame::PLACE_BITS;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, ports};

const ABOUT: &str = "Keeps the last received frame, and the start of the one that opened the session.";
/// The places that have two banks are those from -64 to 63.
const BANKED_BITS: u32 = 7;
/// The second bank lies beyond the longest frame.
const SECOND_BANK: u64 = 1536;

ports! {
    #[derive(Copy)]
    pub struct Store {
        /// A received byte is to be kept
        pub valid: Sig,
        pub bank: Sig,
        /// From the start of the IP header
        pub place: Sig,
        pub data: Sig,
    }

    #[derive(Copy)]
    pub struct Stored {
        /// Moves the read on by a step
        pub reads: Sig as back,
        pub bank: Sig as back,
        pub place: Sig as back,
        /// The byte, two steps after its place
        pub data: Sig,
    }
}

pub fn build(design: &Design, clock: Clock, store: Store) -> Stored {
    let (_, stored) = design.module("ethernet_frames", clock, ABOUT, ("store", store), |b, (_, store)| {
        let memory = b.memory("frames", 8, 1 << PLACE_BITS);
        b.write(memory, store.valid, address(b, "write", store.bank, store.place), store.data);
        let (reads, bank, place) = (b.forward("reads", 1), b.forward("bank", 1), b.forward("place", PLACE_BITS));
        let data = b.read_registered(memory, "stored_data", reads, address(b, "read", bank, place), reads);
        ("stored", Stored { reads, bank, place, data })
    });
    stored
}

fn address(b: Block, name: &str, bank: Sig, place: Sig) -> Sig {
    // No frame reaches the places whose two top bits are set, so they are negative.
    let is_banked = place.above(PLACE_BITS - 2).all() | !place.above(BANKED_BITS - 1).any();
    let second = constant(SECOND_BANK >> BANKED_BITS, PLACE_BITS - BANKED_BITS).named("SECOND_BANK");
    let page = (bank & is_banked).mux(second, place.above(BANKED_BITS));
    b.wire(&format!("{name}_address"), concat([place.bits(0..BANKED_BITS), page]))
}
