//! Holds a request's commands until its frame has proved good, then plays them on the main clock, a bit in each cycle.

use tracefab_schema::control::RegisterMap;

use super::frame::{COMMANDS, at};
use super::parser::Byte;
use crate::control::Write;
use crate::link::commands::{self, Bits};
use crate::link::far_clock::FarClock;
use crate::rtl::{Block, Clock, Design, Sig, concat, high, ports, select, zeros};

const ABOUT: &str = "Keeps the commands of each request, and plays those of the host as bits on clk. A request that \
begins meanwhile loses its commands, which the host then repeats. Reset drops them.";
const ABOUT_HOLD: &str = "Holds each command while the bits of the next go by.";
const ADDRESS_BITS: u32 = COMMANDS.end.ilog2();

ports! {
    pub struct Inputs {
        pub tx: FarClock,
        pub byte: Byte,
        /// High for a cycle: the frame had commands from the host
        pub obeys: Sig,
    }
}

pub fn build(design: &Design, clock: Clock, map: &RegisterMap, inputs: Inputs) -> Write {
    let (_, bits) = design.module("ethernet_commands", clock, ABOUT, inputs, |b, inputs| ("bit", play(b, inputs)));
    let found = ("found", commands::find(design, clock, map, bits));
    let (_, command) = design.module("ethernet_command", clock, ABOUT_HOLD, found, |b, (_, found)| {
        let word = b.hold("command_word", found.valid, found.word);
        ("command", Write { valid: b.flag("command_valid", found.valid), word })
    });
    command
}

fn play(main: Block, Inputs { tx, byte, obeys }: Inputs) -> Bits {
    let link = main.clocked(tx.clock);
    let asked = link.state("asked", 1, 0).note("Toggles when the memory has commands");
    let played = main.state("played", 1, 0).note("Follows it once they have been played");
    let is_free = link.flop("is_free", !(asked ^ link.synchronize("played_seen", played)));
    let takes = link.hold("takes_frame", byte.is_between, is_free).note("The memory was free as the frame began");
    asked.when(obeys & link.flop("took_frame", takes), !asked);
    let memory = main.memory("commands", 8, 1 << ADDRESS_BITS);
    let writes = byte.valid & takes & !byte.place.above(ADDRESS_BITS).any();
    link.write(memory, writes, byte.place.bits(0..ADDRESS_BITS), byte.data);

    let position = main.reg("position", ADDRESS_BITS + 4).note("Of the bit; the top one rises at the end");
    let is_asked = main.flag("is_asked", !tx.settling & (tx.bring_over(main, "asked_seen", asked) ^ played));
    let plays = main.wire("plays", is_asked & !position.msb());
    let first = concat([zeros(3), at(COMMANDS.start, ADDRESS_BITS + 1)]).named("FIRST_BIT");
    position.when(!is_asked, first).when(plays, position.plus(1));
    played.when(position.msb() & main.flag("was_playing", plays), !played);

    let stored = main.read_registered(memory, "stored_byte", high(), position.bits(3..ADDRESS_BITS + 3), high());
    let index = main.flop("index_d2", main.flop("index_d1", position.bits(0..3)));
    let valid = main.flag("bit_valid", main.flag("plays_d2", main.flag("plays_d1", plays)));
    Bits { valid, value: main.flop("bit_value", select(index, &stored.chunks(1))) }
}
