//! The JTAG link: slots in the TCK domain, and their crossing. The format is [`tracefab_schema::control::jtag`].
//!
//! Words and commands cross under toggle handshakes, so TCK may have any rate and stop at any edge.

mod openocd;
mod tap;

pub use openocd::openocd_config;
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::jtag::{SLOT_BITS, SLOT_DATA_BITS};
use tracefab_schema::layout::bits_for;
use tracefab_schema::model::JtagPort;

use super::gather::{empty_word, gather};
use crate::control::{Bits, Write, check};
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, low, zeros};

/// Cycles for a reset to reach the TCK side and come back through a synchroniser.
const SETTLE_CYCLES: u32 = 4;
const ABOUT: &str = "Answers each slot of a JTAG scan with up to four bytes. Words and commands cross between clk \
and TCK under toggle handshakes. Reset drops both, even while TCK stands; scans are still answered.";

pub struct Jtag {
    main: Block,
    /// The same module on TCK, with the bridged reset.
    scan: Block,
    register: tap::DataRegister,
    /// High as a slot's first bit arrives.
    starts: Sig,
    command_bits: Bits,
    /// What the TCK side says is older than the last reset.
    settling: Sig,
}

impl Jtag {
    pub fn new(design: &Design, clock: Clock, port: JtagPort) -> Self {
        let register = tap::data_register(design, clock, port);
        let main = design.block("jtag", clock, ABOUT);
        let reset = main.flop("reset_source", clock.reset.expect("the main clock has a reset"));
        let reset = main.clocked(register.tck).bridge_reset("tck_reset", reset);
        let scan = main.clocked(register.tck.with_reset(reset));
        let settling = main.state("settling", SETTLE_CYCLES, (1 << SETTLE_CYCLES) - 1);
        settling.otherwise(settling.above(1).resize(SETTLE_CYCLES));

        let width = bits_for(SLOT_BITS as u64 - 2);
        let in_slot = scan.reg("in_slot", 1);
        let place = scan.reg("place", width).note("Command bits of this slot so far");
        let starts = scan.wire("starts", register.shift & !in_slot & register.tdi);
        let valid = scan.wire("command_bit", register.shift & in_slot);
        in_slot.when(register.capture, low()).when(starts, high());
        in_slot.when(valid & place.equals(constant(SLOT_BITS as u64 - 2, width)), low());
        place.when(starts, zeros(width)).when(valid, place.plus(1));
        let command_bits = Bits { valid, value: register.tdi };
        Self { main, scan, register, starts, command_bits, settling: settling.bit(0) }
    }

    /// A toggle of the TCK side on the main clock. Its reset waits for TCK, so it is masked until then.
    fn bring_over(&self, name: &str, toggle: Sig) -> Sig {
        self.main.synchronize(name, toggle & !self.in_reset())
    }

    fn in_reset(&self) -> Sig {
        self.scan.clock.reset.expect("the TCK side has a bridged reset")
    }

    /// The host's commands, on the main clock. A frame lasts 88 TCK cycles, which is the time that one has to cross.
    pub fn commands(&self, design: &Design, map: &RegisterMap) -> Write {
        let Self { main, scan, .. } = *self;
        let checked = check::commands(design, scan.clock, map, self.command_bits);
        let held = scan.hold("command", checked.valid, checked.word);
        let sent = scan.state("command_sent", 1, 0);
        let arrived = self.bring_over("command_arrived", sent.when(checked.valid, !sent));
        let is_new = main.wire("command_is_new", !self.settling & (arrived ^ main.flop("command_seen", arrived)));
        Write { valid: main.flag("command_valid", is_new), word: main.hold("command_word", is_new, held).crossing() }
    }

    pub fn send(&self, bytes: Stream) {
        let Self { main, scan, register, starts, .. } = *self;
        let offer = main.state("offer", 1, 0).note("Toggles when a word is closed");
        let taken = scan.state("taken", 1, 0).note("Follows the offer once the word is in a slot");
        let is_free = main.forward("is_free", 1);
        let gathered = gather(main, bytes, SLOT_DATA_BITS as u32, is_free);
        offer.when(gathered.closes, !offer);
        is_free.drive(gathered.closed & !self.settling & !(offer ^ self.bring_over("taken_seen", taken)));

        let offer_seen = scan.synchronize("offer_seen", offer);
        taken.when(starts, offer_seen);
        let has_word = scan.wire("has_word", (offer_seen ^ taken) & !self.in_reset());
        let answer = concat([high(), has_word.mux(gathered.word, empty_word(SLOT_DATA_BITS as u32))]);
        let slot = scan.reg("slot", SLOT_BITS as u32).crossing();
        slot.when(register.capture, zeros(slot.width())).when(starts, answer);
        slot.when(register.shift, concat([slot.above(1), low()]));
        register.tdo.drive(slot.bit(0));
    }
}
