//! What the serial and the wide packer have in common.

use tracefab_schema::layout::{MAGIC, PacketField, PacketRole};
use tracefab_schema::model::ByteOrder;

use super::closer::Closer;
use super::frame::Row;
use super::lane::Lane;
use super::picker::{Job, Picker};
use super::probes::{Probes, Unpacker};
use super::queue::Queue;
use crate::parts::counter::counter;
use crate::rtl::{Block, Clock, Sig, concat, constant, high, low, one_hot_mux};

pub struct Inputs<'a> {
    pub lane: &'a Lane<'a>,
    pub clock: Clock,
    pub picker: &'a Picker,
    pub queue: &'a Queue,
    /// How the queue's data word is made up: these probes, then this time.
    pub stored: &'a Row,
    pub closer: &'a Closer,
    /// The buffer slot of the packet whose fields are written next.
    pub slot: Sig,
    /// The discard count, steady around the close that ends a loss.
    pub discarded: Sig,
    /// The ports of the packet context's user fields.
    pub context: &'a Probes,
}

pub struct Packer {
    /// The picker may move on.
    pub advance: Sig,
    /// The open packet closes, and whether because of a boundary.
    pub close: Sig,
    pub close_is_boundary: Sig,
    /// An event goes into the packet that is open after this cycle.
    pub takes_event: Sig,
    /// A heartbeat has arrived.
    pub tick: Sig,
    /// The open packet has no room for another event.
    pub full: Sig,
    pub holds_job: Sig,
    pub write: Sig,
    pub write_address: Sig,
    pub write_data: Sig,
    /// The closed packet is complete, and ends with the word at `last_word`.
    pub commit: Sig,
    pub last_word: Sig,
}

impl Inputs<'_> {
    /// The row in `word`. Its time is completed from `job_time`, or by counting the wraps that `tick` announces.
    pub fn row(&self, b: Block, word: Sig, tick: Sig, job_time: Sig) -> Row {
        let probes = self.stored.probes.unpacked(b, word);
        let stored_time = Unpacker::new(word.above(self.stored.probes.word().width())).next(self.stored.time);
        let low_time = concat([stored_time, job_time]);
        let reset = b.clock.reset.expect("the data path has a reset");
        let start = self.lane.start.time.checked_shr(low_time.width()).unwrap_or(0);
        let wraps = counter(b, "time_wraps", self.lane.time_bits() - low_time.width(), &[(reset, start)], tick);
        Row { probes, time: b.wire("row_time", concat([low_time, wraps.value])) }
    }

    /// Marks the register that copies `discarded`, which in a further domain a handshake holds steady.
    pub fn note_crossing(&self, register: Sig) {
        if !self.lane.is_main() {
            register.crossing();
        }
    }

    /// The bits at the end of `job` that only align the next event.
    pub fn padding(&self, job: &Job) -> Sig {
        let lane = self.lane;
        let is_last = |at: usize| {
            if lane.layout.sizing.whole_rows { !job.control.pieces.above(at as u32 + 1).any() } else { high() }
        };
        let pieces = lane.pieces.iter().zip(job.control.pieces.each_bit()).enumerate();
        one_hot_mux(
            3,
            pieces.map(|(at, (piece, chosen))| (chosen & is_last(at), constant(piece.padding_bits.into(), 3))),
        )
    }

    /// The value of a packet field that is constant, or that is sampled from a port at `close`.
    pub fn plain_field(&self, b: Block, field: &PacketField, close: Sig) -> Option<Sig> {
        let value = match &field.role {
            PacketRole::Magic => MAGIC,
            PacketRole::LayoutId => self.lane.layout.id,
            PacketRole::StreamId => self.lane.index as u32,
            PacketRole::User(scalar) => {
                let value = b.hold(&field.name, close, self.context.get(&scalar.probe));
                let extension = if scalar.is_signed() { value.msb() } else { low() };
                return Some(concat([value, extension.repeat(field.bits - value.width())]));
            }
            _ => return None,
        };
        Some(constant(value.into(), field.bits))
    }
}

/// A packet field's bytes in the order in which they are stored.
pub fn stored_bytes(field: &PacketField, value: Sig) -> Vec<Sig> {
    let mut bytes = value.resize(field.bits).chunks(8);
    if field.byte_order == ByteOrder::Big {
        bytes.reverse();
    }
    bytes
}
