//! Replies: the start of a ROM with the status written into it, or all of the ROM.

use tracefab_schema::control::REPLY_PREFIX_BYTES;
use tracefab_schema::layout::bits_for;

use super::settings::Request;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, all, concat, high, low, select, zeros};

/// Narrow words let block RAMs do most of the selecting of one bit.
const NARROWEST_RAM_BITS: u32 = 2;
const ABOUT: &str = "Answers a request with the status and, if asked, the core's own deflated metadata. \
A request that arrives meanwhile is dropped, and reset abandons the reply.";

/// The reply in progress, a byte at a time. Its user reads it with [`Reply::bytes`], or with [`Reply::bit`].
pub struct Reply {
    block: Block,
    rom: Vec<u8>,
    position: Sig,
    at_status: Sig,
    status: Sig,
    pub busy: Sig,
    /// This is the reply's last byte. It is right from the third cycle after `taken` or after `busy` rises.
    pub last: Sig,
    /// A forward wire, high for a cycle to move on.
    pub taken: Sig,
}

impl Reply {
    /// `status` is the count and the recorder's flags.
    pub fn new(design: &Design, clock: Clock, rom: Vec<u8>, request: Request, status: Sig) -> Self {
        let b = design.block("reply", clock, ABOUT);
        let (taken, last, idle) = (b.forward("taken", 1), b.reg("last", 1), b.state("idle", 1, 1));
        idle.otherwise(idle.mux(!request.valid, taken & last));
        let with_metadata = b.hold("with_metadata", idle, request.with_metadata);
        let end = rom.len() as u64 - 1;
        let position = b.reg("position", bits_for(end));
        position.when(idle, zeros(position.width())).when(taken, position.plus(1));

        let prefix_bits = REPLY_PREFIX_BYTES.ilog2();
        let in_prefix = b.reg("in_prefix", 1).when(idle, high()).when(position.bit(prefix_bits), low());
        let at_status = b.flop("at_status", in_prefix & position.bits(0..prefix_bits).all());
        // Counting up, the end is the first position with all of its ones.
        let ones_of_end = position.each_bit().enumerate().filter(|(at, _)| end >> at & 1 == 1).map(|(_, bit)| bit);
        last.otherwise(with_metadata.mux(all(ones_of_end), at_status));
        let status = concat([status, with_metadata]);
        Self { block: b, rom, position, at_status, status, busy: !idle, last, taken }
    }

    /// Bit `index` of the byte, two cycles after `index`.
    pub fn bit(&self, index: Sig) -> Sig {
        let b = self.block;
        let address = concat([index.above(NARROWEST_RAM_BITS.ilog2()), self.position]);
        let stored = b.read(b.rom("rom", &self.rom, NARROWEST_RAM_BITS), "stored", self.busy, address);
        let status = b.flop("status", select(index, &self.status.chunks(1)) & self.at_status);
        b.flop("data", select(index, &stored.chunks(1)) | status)
    }

    /// The bytes as a stream, one in every five cycles at best.
    pub fn bytes(self) -> Stream {
        let b = self.block;
        let (ready, valid) = (b.forward("ready", 1), b.state("valid", 1, 0));
        self.taken.drive(b.flag("was_taken", valid & ready));
        let fetching = b.state("fetching", 1, 0);
        let fetched = b.flag("fetched", fetching);
        fetching.otherwise(self.busy & !(fetching | fetched | valid | self.taken));
        valid.otherwise(fetched | (valid & !ready));
        let stored = b.read(b.rom("rom", &self.rom, 8), "stored", fetching, self.position);
        let data = b.hold("data", fetched, stored | self.status.gated(self.at_status));
        Stream { data, valid, last: self.last, ready }
    }
}
