//! What the serial packer does with a job, as a list of steps. Each step streams some bits, lowest first.

use tracefab_schema::layout::{CRC_BITS, PacketRole};
use tracefab_schema::model::ByteOrder;

use super::engine::{Destination, Group, Origin, Place, State, Step};
use super::record::{Record, Run};
use crate::path::admission::Count;
use crate::path::lane::Lane;
use crate::path::packer::{copy_discarded, plain_field, stored};
use crate::path::probes::Probes;
use crate::rtl::{Block, Sig, concat, high, low};

/// What the steps read. All of it is steady from some cycles after the job is picked.
pub struct Sources<'a> {
    pub lane: &'a Lane<'a>,
    pub b: Block,
    pub record: Record,
    /// Bits in the open packet.
    pub position: Sig,
    /// The same within its byte, before the job.
    pub odd_bits: Sig,
    /// High once a packet has been numbered.
    pub has_closed: Sig,
    pub close: Sig,
    pub follows_lap: Sig,
    pub closing: Sig,
    pub closed_loss: Sig,
    pub discarded: Count,
    pub missed_laps: Count,
    pub context: &'a Probes,
}

/// The groups of steps, in order.
pub fn build(sources: &Sources) -> Vec<Group> {
    let lap = Step { carry: high(), ..sources.count_laps(State::CountLap) };
    vec![
        Group { wanted: sources.closing & sources.closed_loss, steps: sources.end_loss() },
        Group { wanted: sources.follows_lap, steps: vec![lap] },
        Group { wanted: sources.closing, steps: sources.close() },
        Group { wanted: sources.record.has_piece, steps: sources.event() },
    ]
}

impl Sources<'_> {
    /// The bits of the time that rows do not carry.
    fn upper_time(&self, state: State, to: Destination) -> Step {
        Step::new(state, self.lane.time_bits() - self.record.row_time.width(), Origin::Scratch(Place::Laps), to)
    }

    fn count_laps(&self, state: State) -> Step {
        Step { keep: Place::Laps, ..self.upper_time(state, Destination::Nothing) }
    }

    /// Adds what a loss has cost to the totals. Admission's count is taken first, since another loss may need it soon.
    fn end_loss(&self) -> Vec<Step> {
        let Self { lane, b, close, mut discarded, .. } = *self;
        if !lane.is_main() {
            let (copy, shift) = (b.reg("loss_count", discarded.value.width()), b.forward("loss_count_shift", 1));
            copy_discarded(lane, copy, close, discarded.value).when(shift, concat([copy.above(1), low()]));
            discarded = Count { value: copy.bit(0), shift };
        }
        let bits = lane.layout.packet.field(&PacketRole::Discarded).bits;
        let total = Step::new(State::CountLoss, bits, Origin::Scratch(Place::Discarded), Destination::Nothing);
        vec![
            Step { keep: Place::Discarded, addend: Some(discarded), ..total },
            Step { addend: Some(self.missed_laps), ..self.count_laps(State::CountMissedLaps) },
        ]
    }

    /// Ends the open packet, and writes its fields.
    fn close(&self) -> Vec<Step> {
        use Destination::{Events, Fields, Nothing};
        let Self { lane, b, close, .. } = *self;
        let packet = &lane.layout.packet;
        let bits = |role| packet.field(&role).bits;
        let whole = |state, bits: Sig, to| Step::new(state, bits.width(), Origin::Bits(bits), to);
        let size = b.wire("packet_bits", self.position.resize(bits(PacketRole::ContentSize)));
        let plain = |state, fields: &mut dyn Iterator<Item = _>| {
            let values =
                fields.filter_map(|field| Some(stored(field, plain_field(lane, b, self.context, field, close)?)));
            whole(state, concat(values), Fields)
        };
        let kept =
            |state, role, place| Step { keep: place, ..Step::new(state, bits(role), Origin::Scratch(place), Fields) };
        vec![
            Step { keep: Place::ContentSize, ..whole(State::KeepContentSize, size, Nothing) },
            // This fills the last byte, and counts the room for the CRC.
            Step::new(State::Padding, 8 + CRC_BITS, Origin::Bits(low()), Events),
            Step { keep: Place::PacketSize, ..whole(State::KeepPacketSize, size, Nothing) },
            plain(State::Header, &mut packet.header.iter()),
            kept(State::PacketSize, PacketRole::PacketSize, Place::PacketSize),
            kept(State::ContentSize, PacketRole::ContentSize, Place::ContentSize),
            kept(State::BeginTime, PacketRole::Begin, Place::Boundary),
            Step { keep: Place::Boundary, ..whole(State::EndTime, self.record.row_time, Fields) },
            Step { keep: Place::Boundary, appends: true, ..self.upper_time(State::EndLaps, Fields) },
            Step { carry: self.has_closed, ..kept(State::Sequence, PacketRole::Sequence, Place::Sequence) },
            kept(State::Discarded, PacketRole::Discarded, Place::Discarded),
            plain(State::Context, &mut packet.context.iter()),
        ]
    }

    /// Sends the job's piece, after the event's header if it is the first.
    fn event(&self) -> Vec<Step> {
        let record = self.record;
        let step = |state, wanted, run: Run| Step {
            wanted,
            last: run.last,
            ..Step::new(state, 1, Origin::Bits(run.bits), Destination::Events)
        };
        let is_odd = if self.lane.layout.byte_aligned { self.odd_bits.any() & !self.closing } else { low() };
        let time = match self.lane.layout.schema.byte_order {
            // Every form starts with the same bits, and can share the multiplexers of the packet's end time.
            ByteOrder::Little => record.row_time.resize(record.timestamp.bits.width()),
            ByteOrder::Big => record.timestamp.bits,
        };
        let laps = self.upper_time(State::EventLaps, Destination::Events);
        vec![
            step(State::Alignment, is_odd, Run { bits: low(), last: !self.odd_bits }),
            step(State::EventId, record.starts_event, record.id),
            step(State::EventTime, record.starts_event, Run { bits: time, ..record.timestamp }),
            Step { wanted: record.has_laps, last: record.last_of_laps, ..laps },
            step(State::Body, record.has_body, record.body),
        ]
    }
}
