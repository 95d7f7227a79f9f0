//! Collects a stream's bytes into words, for the links on which the other end fetches them.

use crate::parts::stream::Stream;
use crate::rtl::{Block, Sig, concat, high, low, zeros};

/// Some bytes of one packet: from bit 0, a zero for each unused data bit, a one, then the bytes.
#[derive(Clone, Copy)]
pub struct Gathered {
    pub word: Sig,
    /// The word is full or ends a packet, and holds until it is taken.
    pub closed: Sig,
    /// High in the cycle before `closed` rises.
    pub closes: Sig,
}

/// A word with room for `data_bits` and no bytes.
pub fn empty_word(data_bits: u32) -> Sig {
    concat([zeros(data_bits), high()])
}

/// Words of `bytes`. `taken` frees a closed word.
pub fn gather(b: Block, bytes: Stream, data_bits: u32, taken: Sig) -> Gathered {
    let open = b.state("open", 1, 1).note("The word takes bytes");
    let word = b.state_from("word", empty_word(data_bits)).note("Bytes shift in from the top, behind a marker bit");
    let closes = b.wire("closes", open & bytes.valid & (bytes.last | word.bit(8)));
    word.when(taken, empty_word(data_bits)).when(open & bytes.valid, concat([word.above(8), bytes.data]));
    open.when(taken, high()).when(closes, low());
    bytes.ready.drive(open);
    Gathered { word, closed: !open, closes }
}
