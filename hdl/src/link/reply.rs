//! Replies: the start of a ROM with the status written into it, or all of the ROM.

use tracefab_schema::control::REPLY_PREFIX_BYTES;
use tracefab_schema::layout::bits_for;

use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, all, concat, constant, high, low, ports, select, zeros};

/// Narrow words let block RAMs do most of the selecting of one bit.
const NARROWEST_RAM_BITS: u32 = 2;
const ABOUT: &str = "Answers a request with the status and, if asked, the core's own deflated metadata. \
A request that arrives meanwhile is dropped, and reset abandons the reply.";

ports! {
    #[derive(Copy)]
    pub struct Inputs {
        /// High for a cycle, to ask for a reply
        pub request: Sig,
        pub wants_metadata: Sig,
        /// Commands accepted since reset
        pub count: Sig,
        /// The recorder is armed, has triggered, is done
        pub flags: Sig,
    }

    /// A reply whose reader walks over the bits of each byte.
    #[derive(Copy)]
    pub struct Serial {
        /// A reply waits, or is being sent
        pub busy: Sig,
        /// The byte is the last; right from the third cycle after `taken`, or after `busy` rises
        pub last: Sig,
        /// The chosen bit of the byte, two cycles after `index`
        pub value: Sig,
        /// Chooses a bit of the byte
        pub index: Sig as back,
        /// High for a cycle, to move on to the next byte
        pub taken: Sig as back,
    }
}

/// The replies of a core, in the form that its link chooses.
pub struct Replies {
    /// Whole words of the link.
    pub rom: Vec<u8>,
    pub asked: Inputs,
}

impl Replies {
    /// For a link that sends a bit at a time, and so needs no register for a byte.
    pub fn serial(&self, design: &Design, clock: Clock) -> Serial {
        design.module("reply", clock, ABOUT, self.asked, |b, asked| {
            let (index, taken) = (b.forward("index", 3), b.forward("taken", 1));
            let Cursor { busy, last, position, status, at_status } = self.cursor(b, asked, taken);
            let address = concat([index.above(NARROWEST_RAM_BITS.ilog2()), position]);
            let stored = b.read(b.rom("rom", &self.rom, NARROWEST_RAM_BITS), "stored", busy, address);
            let status = b.flop("status_bit", select(index, &status.chunks(1)) & at_status);
            let value = b.flop("value", select(index, &stored.chunks(1)) | status);
            Serial { busy, last, value, index, taken }
        })
    }

    /// As words of `width` bits, at one byte in every five cycles at best.
    pub fn words(&self, design: &Design, clock: Clock, width: u32) -> Stream {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum State {
            Waiting,
            Reading,
            Read,
            Offering,
            Stepping,
        }
        use State::*;
        let (_, words) = design.module("reply", clock, ABOUT, self.asked, |b, asked| {
            let state = b.one_hot_machine("state", &[Waiting, Reading, Read, Offering, Stepping]);
            let Cursor { busy, last, position, status, at_status } = self.cursor(b, asked, state.is(Stepping));
            let ready = b.forward("ready", 1);
            state.go(Waiting, busy, Reading).go(Reading, high(), Read);
            state.go(Read, position.bits(0..(width / 8).ilog2()).all(), Offering).go(Read, high(), Stepping);
            state.go(Offering, ready, Stepping).go(Stepping, high(), Waiting);

            let stored = b.read(b.rom("rom", &self.rom, 8), "stored", state.is(Reading), position);
            let data = b.reg("data", width).note("Bytes shift in from the top");
            data.when(state.is(Read), concat([data.above(8), stored | status.masked(at_status)]));
            ("out", Stream { data, valid: state.is(Offering), last, ready })
        });
        words
    }

    fn cursor(&self, b: Block, asked: Inputs, taken: Sig) -> Cursor {
        let idle = b.state("idle", 1, 1).note("No reply has been asked for");
        let last = b.reg("last", 1).note("The byte ends the reply");
        idle.otherwise(idle.mux(!asked.request, taken & last));
        let with_metadata = b.hold("with_metadata", idle, asked.wants_metadata);
        let end = self.rom.len() as u64 - 1;
        let position = b.reg("position", bits_for(end)).note("Of the byte, in the ROM");
        position.when(idle, zeros(position.width())).when(taken, position.plus(1));

        let prefix_bits = REPLY_PREFIX_BYTES.ilog2();
        let in_prefix = b.reg("in_prefix", 1).when(idle, high()).when(position.bit(prefix_bits), low());
        let status_position = constant(REPLY_PREFIX_BYTES as u64 - 1, prefix_bits).named("STATUS_POSITION");
        let at_status = b.flop("at_status", in_prefix & position.bits(0..prefix_bits).equals(status_position));
        let ones_of_end = position.each_bit().enumerate().filter(|(at, _)| end >> at & 1 == 1).map(|(_, bit)| bit);
        let at_end = b.wire("at_end", all(ones_of_end)).note("The first position with all the ones of the ROM's last");
        last.otherwise(with_metadata.mux(at_end, at_status));
        let status = b.wire("status", concat([asked.count, asked.flags, with_metadata]));
        Cursor { busy: !idle, last, position, status, at_status }
    }
}

/// The byte that is being sent.
struct Cursor {
    busy: Sig,
    last: Sig,
    position: Sig,
    status: Sig,
    at_status: Sig,
}
