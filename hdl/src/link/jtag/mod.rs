//! The JTAG link: slots in the TCK domain, and their crossing. The format is [`tracefab_schema::control::jtag`].
//!
//! Words and commands cross under toggle handshakes, so TCK may have any rate and stop at any edge.

mod openocd;
mod own_tap;
mod register;
mod vendors;

pub use openocd::openocd_config;
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::jtag::{SLOT_BITS, SLOT_DATA_BITS};
use tracefab_schema::layout::bits_for;
use tracefab_schema::model::JtagPort;

use self::register::{DataRegister, Steps};
use super::commands::{self, Bits};
use super::far_clock::FarClock;
use super::gather::{empty_word, gather};
use super::outgoing::Outgoing;
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, low, ports, zeros};

const ABOUT_SLOTS: &str = "Finds the slots of a JTAG scan, and their command bits. Each scan restarts it.";
const ABOUT_COMMANDS: &str = "Brings commands from TCK to clk under a toggle. A frame lasts 88 TCK cycles, which is \
the time that one has to cross. Reset drops it, even while TCK stands.";
const ABOUT_ANSWERS: &str = "Answers each slot of a JTAG scan with up to four bytes, which cross from clk to TCK \
under a toggle handshake. Reset drops them, even while TCK stands; scans are still answered.";

ports! {
    #[derive(Copy)]
    struct Slots {
        /// High as a slot's first bit arrives
        starts: Sig,
        command: Bits,
    }

    struct CommandInputs {
        tck: FarClock,
        scanned: Write,
    }

    struct AnswerInputs {
        tck: FarClock,
        scan: Steps,
        slot_starts: Sig,
        /// Packets and replies
        bytes: Stream,
    }
}

pub struct Jtag {
    tck: FarClock,
    register: DataRegister,
    slots: Slots,
}

impl Jtag {
    pub fn new(design: &Design, clock: Clock, port: JtagPort, user: u32) -> Self {
        let register = match port {
            JtagPort::Pins => own_tap::build(design),
            JtagPort::Ecp5 => vendors::ecp5(design, clock, user),
            JtagPort::SharedEcp5 => vendors::shared_ecp5(design, user),
            JtagPort::Nexus => vendors::nexus(design, clock, user),
            JtagPort::Series7 | JtagPort::UltraScale | JtagPort::Zynq | JtagPort::ZynqMp => {
                vendors::amd(design, clock, user)
            }
            JtagPort::Gowin => vendors::gowin(design, clock, user),
            JtagPort::Intel(family) => vendors::intel(design, clock, family, user),
        };
        let slots = design.module("jtag_slots", register.tck, ABOUT_SLOTS, register.steps, find_slots);
        Self { tck: FarClock::new(design, "jtag", clock, register.tck), register, slots }
    }
}

impl Transport for Jtag {
    fn commands(&self, design: &Design, clock: Clock, map: &RegisterMap) -> Option<Write> {
        let scanned = commands::find(design, self.tck.clock, map, self.slots.command);
        let inputs = CommandInputs { tck: self.tck, scanned };
        Some(design.module("jtag_commands", clock, ABOUT_COMMANDS, inputs, cross_commands).1)
    }

    fn send(&self, design: &Design, clock: Clock, outgoing: Outgoing) -> Option<Stream> {
        let bytes = outgoing.framed(design, clock);
        let inputs = AnswerInputs { tck: self.tck, scan: self.register.steps, slot_starts: self.slots.starts, bytes };
        self.register.tdo.drive(design.module("jtag_answers", clock, ABOUT_ANSWERS, inputs, answer).1);
        None
    }
}

fn find_slots(b: Block, Steps { restart, shift, tdi }: Steps) -> Slots {
    let width = bits_for(SLOT_BITS as u64 - 2);
    let in_slot = b.reg("in_slot", 1);
    let place = b.reg("place", width).note("Command bits of this slot so far");
    let starts = b.wire("starts", shift & !in_slot & tdi);
    let valid = b.wire("command_valid", shift & in_slot);
    in_slot.when(restart, low()).when(starts, high());
    in_slot.when(valid & place.equals(constant(SLOT_BITS as u64 - 2, width).named("LAST_PLACE")), low());
    place.when(starts, zeros(width)).when(valid, place.plus(1));
    Slots { starts, command: Bits { valid, value: tdi } }
}

fn cross_commands(main: Block, CommandInputs { tck, scanned }: CommandInputs) -> (&'static str, Write) {
    let scan = main.clocked(tck.clock);
    let held = scan.hold("held", scanned.valid, scanned.word).note("The last command, steady while it crosses");
    let sent = scan.state("sent", 1, 0).note("Toggles with each command");
    let arrived = tck.bring_over(main, "arrived", sent.when(scanned.valid, !sent));
    let is_new = main.wire("is_new", !tck.settling & (arrived ^ main.flop("arrived_before", arrived)));
    let word = main.hold("command_word", is_new, held).crossing();
    ("command", Write { valid: main.flag("command_valid", is_new), word })
}

fn answer(main: Block, AnswerInputs { tck, scan: steps, slot_starts, bytes }: AnswerInputs) -> (&'static str, Sig) {
    let scan = main.clocked(tck.clock);
    let offer = main.state("offer", 1, 0).note("Toggles when a word is closed");
    let taken = scan.state("taken", 1, 0).note("Follows the offer once the word is in a slot");
    let is_free = main.forward("is_free", 1);
    let gathered = gather(main, bytes, SLOT_DATA_BITS as u32, is_free);
    offer.when(gathered.closes, !offer);
    is_free.drive(gathered.closed & !tck.settling & !(offer ^ tck.bring_over(main, "taken_seen", taken)));

    let offer_seen = scan.synchronize("offer_seen", offer);
    taken.when(slot_starts, offer_seen);
    let has_word = scan.wire("has_word", (offer_seen ^ taken) & !tck.in_reset());
    let answer = concat([high(), has_word.mux(gathered.word, empty_word(SLOT_DATA_BITS as u32))]);
    let slot = scan.reg("slot", SLOT_BITS as u32).note("The answer, shifting out").crossing();
    slot.when(steps.restart, zeros(slot.width())).when(slot_starts, answer);
    slot.when(steps.shift, concat([slot.above(1), low()]));
    ("tdo", slot.bit(0))
}
