//! Finds command frames in a stream of bits. A command comes out a cycle after its last bit.

use tracefab_schema::control::{KEY_BITS, KEY_SEED, KEY_STATE_BITS, RegisterMap, key_states};

use crate::control::Write;
use crate::rtl::{Clock, Design, Sig, concat, constant, ports};

const ABOUT: &str = "Accepts a command once the differences between each bit and the one a word earlier have \
spelled a 64-bit key. Reset forgets the frame in progress.";

ports! {
    /// Bits from the host, each byte's lowest first.
    #[derive(Copy)]
    pub struct Bits {
        /// A bit arrives in this cycle
        pub valid: Sig,
        pub value: Sig,
    }
}

/// The commands in `bits`. A command's word holds only until the next bit arrives.
pub fn find(design: &Design, clock: Clock, map: &RegisterMap, bits: Bits) -> Write {
    let found = find_words(design, clock, "check", KEY_SEED, 8 + 8 * map.address_bytes() as u32, bits);
    Write { word: found.word.bits(0..Write::word_bits(map)), ..found }
}

/// Adds the module `name`, which finds the words of `width` bits that follow the key from `seed`.
pub fn find_words(design: &Design, clock: Clock, name: &str, seed: u8, width: u32, bits: Bits) -> Write {
    let (_, command) = design.module(name, clock, ABOUT, ("bit", bits), |b, (_, bits)| {
        let last_state = key_states(seed).nth(KEY_BITS - 1).expect("the states never end");
        let word = b.state("word", width, 0).note("The latest bits: data, then any address");
        word.when(bits.valid, concat([word.above(1), bits.value]));

        let seed = constant(seed.into(), KEY_STATE_BITS).named("KEY_SEED");
        let key = b.state_from("key", seed).note("Bit 0 is the difference that must come next");
        let wrong = b.wire("wrong", bits.value ^ word.bit(0) ^ key.bit(0));
        key.when(bits.valid, wrong.mux(seed, concat([key.above(1), key.bit(0) ^ key.bit(1)])));

        let is_last = key.equals(constant(last_state.into(), KEY_STATE_BITS).named("KEY_AT_LAST_BIT"));
        let valid = b.flag("accepted", bits.valid & !wrong & is_last).note("The whole key has been spelled");
        ("command", Write { valid, word })
    });
    command
}
