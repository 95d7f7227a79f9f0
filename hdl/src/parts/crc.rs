//! Appends the CRC-32 trailer to each packet of a stream of any width.
//!
//! A byte takes one cycle. A wider word takes one more, and another for each fourfold of 32 bits. Reset abandons the
//! packet in progress.

use tracefab_schema::layout::{CRC_BITS, bits_for};

use super::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, low, zeros};

const ABOUT: &str = "Appends the CRC-32 to each packet, in the last four bytes. Reset abandons the packet in progress.";

/// IEEE 802.3, lowest bit first.
pub const POLYNOMIAL: u32 = 0xEDB8_8320;
/// Data bits whose share of the CRC one pipeline stage works out.
const FOLD_BITS: u32 = 32;

/// The register's value after `steps` more zero bits.
fn advanced(state: u32, steps: u32) -> u32 {
    (0..steps).fold(state, |state, _| state >> 1 ^ if state & 1 == 1 { POLYNOMIAL } else { 0 })
}

/// The XOR of `effect(i)` over every bit `i` of `value` that is set.
fn linear(value: Sig, effect: impl Fn(u32) -> u32) -> Sig {
    let effects: Vec<_> = (0..value.width()).map(effect).collect();
    concat((0..CRC_BITS).map(|bit| {
        concat(value.each_bit().zip(&effects).filter(|term| term.1 >> bit & 1 == 1).map(|term| term.0)).parity()
    }))
}

/// `crc` after as many more bits as `feedback` has, which is those bits XORed with its own lowest.
pub fn shifted(crc: Sig, feedback: Sig) -> Sig {
    linear(feedback, |bit| advanced(1, feedback.width() - bit)) ^ crc.above(feedback.width()).resize(CRC_BITS)
}

/// `packets`, each followed by zeros and its CRC: 32 bits, or one word if that is wider. Outputs are registers.
pub fn append(design: &Design, clock: Clock, packets: Stream) -> Stream {
    design.module("crc", clock, ABOUT, ("in", packets), |b, (_, packets)| ("out", body(b, packets))).1
}

fn body(b: Block, packets: Stream) -> Stream {
    let width = packets.data.width();
    let ready = b.forward("ready", 1);
    let valid = b.state("out_valid", 1, 0);
    let advance = b.wire("advance", ready | !valid);

    let in_trailer = b.state("in_trailer", 1, 0).note("The source waits while the CRC goes out");
    let trailer_ends = trailer_end(b, advance, in_trailer, CRC_BITS.div_ceil(width));
    in_trailer.when(advance, in_trailer.mux(!trailer_ends, packets.valid & packets.last));
    packets.ready.drive(advance & !in_trailer);

    let mut word = Word { data: packets.data, is_data: packets.valid & !in_trailer, in_trailer, last: trailer_ends };
    // A wide trailer starts with zeros. The register allows for them all along, so that it can be sent as it is.
    let sent = width.min(CRC_BITS);
    let padding = width - sent;
    let share = |data: Sig, lsb: u32| linear(data, |bit| advanced(1, width - lsb - bit + padding));
    let empty = constant(advanced(u32::MAX, padding).into(), CRC_BITS);
    let crc = b.state_from("crc", empty).note("Of the packet so far, and the zeros of its trailer");
    let stepped = if width <= 8 {
        share(b.wire("feedback", word.data ^ crc.bits(0..width)), 0) ^ crc.above(width).resize(CRC_BITS)
    } else {
        // Only the register's own feedback has to fit in a cycle; the data's share is worked out ahead.
        let parts = word.data.chunks(FOLD_BITS).into_iter().zip((0..).step_by(FOLD_BITS as usize));
        let mut shares: Vec<_> = parts.map(|(part, lsb)| share(part, lsb)).collect();
        let mut stage = 0;
        let folded = loop {
            stage += 1;
            word = word.delayed(b, advance, stage);
            let held = shares.iter().enumerate().map(|(at, share)| {
                b.hold(&format!("data_share_{stage}_{at}"), advance, *share)
                    .note("What some of the data adds to the CRC")
            });
            match held.collect::<Vec<_>>()[..] {
                [only] => break only,
                ref held => {
                    shares = held.chunks(4).map(|four| four.iter().fold(zeros(CRC_BITS), |a, b| a ^ *b)).collect()
                }
            }
        };
        folded ^ b.wire("crc_share", linear(crc, |bit| advanced(1 << bit, width))).note("The CRC after a word of zeros")
    };

    // Shifting the CRC out shifts in the value that starts the next packet.
    crc.when(
        advance & (word.is_data | word.in_trailer),
        word.in_trailer.mux(concat([crc.above(sent), empty.bits(0..sent)]), stepped),
    );
    let trailer = concat([zeros(padding), !crc.bits(0..sent)]);
    valid.when(advance, word.is_data | word.in_trailer);
    let data = b.hold("out_data", advance, word.in_trailer.mux(trailer, word.data));
    Stream { data, valid, last: b.hold("out_last", advance, word.last), ready }
}

/// High at the last of the trailer's `words`.
fn trailer_end(b: Block, advance: Sig, in_trailer: Sig, words: u32) -> Sig {
    if words == 1 {
        return in_trailer;
    }
    let word = b.reg("trailer_word", bits_for(u64::from(words - 1)));
    word.when(!in_trailer, constant(0, word.width())).when(advance, word.plus(1));
    let ends = b.reg("trailer_ends", 1);
    ends.when(!in_trailer, low()).when(advance, word.is(u64::from(words - 2)))
}

#[derive(Clone, Copy)]
struct Word {
    data: Sig,
    is_data: Sig,
    in_trailer: Sig,
    last: Sig,
}

impl Word {
    fn delayed(self, b: Block, advance: Sig, stage: u32) -> Self {
        Self {
            data: b.hold(&format!("data_d{stage}"), advance, self.data),
            is_data: b.hold_flag(&format!("is_data_d{stage}"), advance, self.is_data),
            in_trailer: b.hold_flag(&format!("in_trailer_d{stage}"), advance, self.in_trailer),
            last: b.hold(&format!("last_d{stage}"), advance, self.last),
        }
    }
}
