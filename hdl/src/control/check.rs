//! Finds command frames in a stream of bits.

use tracefab_schema::control::{KEY_BITS, KEY_SEED, KEY_STATE_BITS, RegisterMap, key_states};

use super::{Bits, Write};
use crate::rtl::{Clock, Design, concat, constant};

const ABOUT: &str = "Accepts a command once the differences between each bit and the one a word earlier have \
spelled a 64-bit key. Reset forgets the frame in progress.";

/// The commands in `bits`. A command's word holds until the next bit arrives.
pub fn commands(design: &Design, clock: Clock, map: &RegisterMap, bits: Bits) -> Write {
    let b = design.block("check", clock, ABOUT);
    let word = b.state("word", 8 + 8 * map.address_bytes() as u32, 0).note("The latest bits: data, then address");
    word.when(bits.valid, concat([word.above(1), bits.value]));

    let seed = constant(KEY_SEED.into(), KEY_STATE_BITS);
    let key = b.state_from("key", seed).note("Bit 0 is the difference that must come next");
    let wrong = b.wire("wrong", bits.value ^ word.bit(0) ^ key.bit(0));
    key.when(bits.valid, wrong.mux(seed, concat([key.above(1), key.bit(0) ^ key.bit(1)])));

    let at_last_bit = key_states().nth(KEY_BITS - 1).expect("the states never end");
    let valid = b.flag("accepted", bits.valid & !wrong & key.is(at_last_bit.into()));
    Write { valid, word: word.bits(0..Write::word_bits(map)) }
}
