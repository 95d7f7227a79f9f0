//! Memories that answer as if every access took no time, so that the host need know nothing of the pipeline.
//!
//! Each access reads a word and may replace it, and no access depends on its own answer. So they can follow one another
//! in every cycle, and an answer only has to be mended when the access just before it was to the same word.

use super::slot::Line;
use crate::rtl::{Block, Sig, any, concat, constant, high, ports, select, zeros};

/// A set of up to 2 to this power addresses is kept in registers.
const FLAG_ADDRESS_BITS: u32 = 5;
/// A larger one is kept in words of 2 to this power bits.
const WORD_ADDRESS_BITS: u32 = 4;
/// Cycles from an address to its word, through the register behind a RAM.
const READ_LATENCY: u32 = 2;

ports! {
    /// What [`visited`] is asked.
    #[derive(Copy)]
    pub struct Visit {
        /// The set is emptied first
        pub clear: Sig,
        /// The address joins the set
        pub visit: Sig,
        pub address: Sig,
    }

    /// What [`exchange`] is asked.
    #[derive(Copy)]
    pub struct Exchange {
        /// The new word replaces the old
        pub write: Sig,
        pub address: Sig,
        pub new: Sig,
    }

    #[derive(Copy)]
    pub struct Answer {
        /// The address had been visited
        pub answer: Sig,
        /// Cycles after the question
        pub latency: u32,
    }
}

/// The latency of [`exchange`] for an `address` of this width.
pub fn exchange_latency(address: Sig) -> u32 {
    if address.width() == 0 { 0 } else { READ_LATENCY }
}

/// The word that was last written at an address, before this access. It is not registered, and undefined if there is none.
pub fn exchange(b: Block, name: &str, access: Exchange) -> Sig {
    if access.address.width() == 0 || access.new.width() == 0 {
        return b.hold(name, access.write, access.new);
    }
    let about =
        "Gives the word last written at an address, two cycles later, and may replace it. Reset changes nothing.";
    let body = |b: Block, Exchange { write, address, new }| {
        let memory = b.memory("memory", new.width(), 1 << address.width());
        let (written, last_address) = (b.flop("written", write), b.flop("last_address", address));
        let new = Line::new(b, "new", new, 0);
        b.write(memory, written, last_address, new.at(1));
        let collides = b.flop("collides", written & address.equals(last_address)).note("The word is being written");
        let stored = b.read_registered(memory, "stored_word", high(), address, high());
        ("old", Line::new(b, "collides", collides, 1).at(READ_LATENCY).mux(new.at(1 + READ_LATENCY), stored))
    };
    b.module(name, about, access, body).1
}

/// Whether an address was in a set before this access. The set can be emptied in one cycle, which no RAM can.
pub fn visited(b: Block, name: &str, access: Visit) -> Answer {
    let about = "Says whether an address has been visited since the last clear or reset.";
    b.module(name, about, access, |b, access| match access.address.width() {
        0..=FLAG_ADDRESS_BITS => in_flags(b, access),
        _ => in_words(b, name, access),
    })
}

fn in_flags(b: Block, Visit { clear, visit, address }: Visit) -> Answer {
    let flags = b.state("flags", 1 << address.width(), 0).note("One for each address");
    flags.otherwise(flags.masked(!clear) | one_hot(address).masked(visit));
    let flag = if address.width() == 0 { flags } else { select(address, &flags.chunks(1)) };
    Answer { answer: b.flop("answer", flag & !clear), latency: 1 }
}

/// A word of the RAM counts only once a smaller set says that it has been written.
fn in_words(b: Block, name: &str, access: Visit) -> Answer {
    let (clear, visit) = (Line::flag(b, "clear", access.clear, 0), Line::flag(b, "visit", access.visit, 0));
    let word = Line::new(b, "word", access.address.above(WORD_ADDRESS_BITS), 0);
    let bit = Line::new(b, "bit", access.address.bits(0..WORD_ADDRESS_BITS), 0);
    let written = visited(b, &format!("{name}_words"), Visit { address: word.at(0), ..access });
    let (decided, arrived) = (written.latency, written.latency + 1);

    // The two accesses before this one have not reached the RAM yet.
    let is_under_way = |back: u32| {
        let is_cleared = any((0..back).map(|since| clear.at(decided - 1 + since)));
        let is_same = visit.at(decided - 1 + back) & word.at(decided - 1 + back).equals(word.at(decided - 1));
        b.flag(&format!("same_as_{back}_back"), is_same & !is_cleared)
    };
    let under_way = [1, 2].map(is_under_way);
    let from_ram = b.flop("from_ram", written.answer & !under_way[0] & !under_way[1]);
    let memory = b.memory("memory", 1 << WORD_ADDRESS_BITS, 1 << word.at(0).width());
    let stored = b.read_registered(memory, "stored_word", high(), word.at(arrived - READ_LATENCY), high());

    let new = Line::new(b, "new", b.forward("new", stored.width()), arrived);
    let forwarded =
        |back: u32| new.at(arrived + back).masked(b.flop(&format!("from_{back}_back"), under_way[back as usize - 1]));
    let old = b.wire("old", stored.masked(from_ram) | forwarded(1) | forwarded(2));
    new.at(arrived).drive(old | b.flop("own_bit", one_hot(bit.at(decided))));
    b.write(memory, visit.at(arrived), word.at(arrived), new.at(arrived));
    let answer = select(bit.at(arrived + 1), &b.flop("old_word", old).chunks(1));
    Answer { answer: b.flop("answer", answer), latency: arrived + 2 }
}

fn one_hot(number: Sig) -> Sig {
    concat((0..1 << number.width()).map(|value| number.equals(constant(value, number.width()))))
}

/// `value` while `is_known`, else zeros, a cycle later. As a register's reset this takes no logic.
pub fn known_or_zero(b: Block, name: &str, is_known: Sig, value: Sig) -> Sig {
    b.reg(name, value.width()).when(!is_known, zeros(value.width())).otherwise(value)
}
