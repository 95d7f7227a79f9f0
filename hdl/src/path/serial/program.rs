//! What the serial packer does with a job, as a list of steps. Each step streams some bits, lowest first.

use tracefab_schema::layout::{CRC_BITS, PacketRole};
use tracefab_schema::model::ByteOrder;

use crate::path::frame::{self, Row, Selection, Source};
use crate::path::job::Control;
use crate::path::packer::{Inputs, stored};
use crate::rtl::{Block, Sig, concat, constant, high, low, one_hot_mux, zeros};

/// Places in the scratch memory. Registers for these would be a fifth of the whole core.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Takes the bits of every step that keeps none.
    Nowhere,
    ContentSize,
    PacketSize,
    /// When the last packet ended, and so the open one began.
    Boundary,
    Sequence,
    Discarded,
    /// The time above the bits that rows carry.
    Heartbeats,
}

#[derive(Clone, Copy)]
pub enum From {
    Bits(Sig),
    Scratch(Place),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Into {
    /// Only the scratch memory.
    Nothing,
    /// The packet, in the trace's bit order.
    Events,
    /// The packet, each byte from its lowest bit.
    Fields,
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub wanted: Sig,
    /// The index of its last bit.
    pub last: Sig,
    pub from: From,
    pub into: Into,
    pub keep: Place,
    /// It goes on where the step before it stopped in `keep`.
    pub appends: bool,
    /// Added to the bits on their way.
    pub addend: Sig,
    pub carry: Sig,
}

/// Steps that run together or not at all.
pub struct Group {
    pub wanted: Sig,
    pub steps: Vec<Step>,
}

/// The steps that the packer's counters watch for.
pub const HEARTBEAT: &str = "count_heartbeat";
pub const COUNT_LOSS: &str = "count_loss";
pub const KEEP_PACKET_SIZE: &str = "keep_packet_size";
pub const HEADER: &str = "header";
pub const EVENT_ID: &str = "event_id";

/// What the steps read. All of it is steady from some cycles after the job is picked.
pub struct Sources<'a> {
    pub inputs: &'a Inputs<'a>,
    pub b: Block,
    pub job: &'a Control,
    pub row: &'a Row,
    /// Bits in the open packet.
    pub position: Sig,
    /// The same within its byte, before the job.
    pub odd_bits: Sig,
    /// High once a packet has been numbered.
    pub has_closed: Sig,
    pub close: Sig,
}

fn step(name: &str, bits: u32, from: From, into: Into) -> Step {
    let last = constant((bits.max(1) - 1).into(), 32);
    let (wanted, keep) = (if bits > 0 { high() } else { low() }, Place::Nowhere);
    Step { name: name.to_owned(), wanted, last, from, into, keep, appends: false, addend: zeros(0), carry: low() }
}

impl Sources<'_> {
    /// The groups in order, and the stages that their sources take to settle.
    pub fn program(&self) -> (Vec<Group>, u32) {
        let heartbeat = Step { keep: Place::Heartbeats, carry: high(), ..self.upper_time(HEARTBEAT, Into::Nothing) };
        let (event, stages) = self.event();
        let mut groups = vec![
            Group { wanted: self.job.tick, steps: vec![heartbeat] },
            Group { wanted: self.inputs.closer.closing, steps: self.close() },
            Group { wanted: self.b.flop("has_piece", self.job.pieces.any()), steps: event },
        ];
        groups.iter_mut().for_each(|group| group.steps.retain(|step| !step.wanted.is_all(false)));
        (groups, stages)
    }

    fn upper_time(&self, name: &str, into: Into) -> Step {
        step(name, self.inputs.lane.time_bits() - self.row.time.width(), From::Scratch(Place::Heartbeats), into)
    }

    fn close(&self) -> Vec<Step> {
        let Self { inputs, b, .. } = *self;
        let packet = &inputs.lane.layout.packet;
        let bits = |role| packet.field(&role).bits;
        let size = b.wire("size", self.position.resize(bits(PacketRole::ContentSize)));
        let keep_size = |name, keep| Step { keep, ..step(name, size.width(), From::Bits(size), Into::Nothing) };
        let loss = match inputs.lane.is_main() {
            true => inputs.discarded,
            false => inputs.copy_discarded(b.reg("loss", inputs.discarded.width()), self.close),
        };
        let plain = |name, fields: &mut dyn Iterator<Item = _>| {
            let values =
                concat(fields.filter_map(|field| Some(stored(field, inputs.plain_field(b, field, self.close)?))));
            step(name, values.width(), From::Bits(values), Into::Fields)
        };
        let kept =
            |name, role, place| Step { keep: place, ..step(name, bits(role), From::Scratch(place), Into::Fields) };
        let time = self.row.time;
        vec![
            Step {
                wanted: inputs.closer.closed_loss,
                into: Into::Nothing,
                addend: loss.resize(bits(PacketRole::Discarded)),
                ..kept(COUNT_LOSS, PacketRole::Discarded, Place::Discarded)
            },
            keep_size("keep_content_size", Place::ContentSize),
            // This fills the last byte, and counts the room for the CRC.
            step("padding", 8 + CRC_BITS, From::Bits(low()), Into::Events),
            keep_size(KEEP_PACKET_SIZE, Place::PacketSize),
            plain(HEADER, &mut packet.header.iter()),
            kept("packet_size", PacketRole::PacketSize, Place::PacketSize),
            kept("content_size", PacketRole::ContentSize, Place::ContentSize),
            kept("begin_time", PacketRole::Begin, Place::Boundary),
            Step { keep: Place::Boundary, ..step("end_time", time.width(), From::Bits(time), Into::Fields) },
            Step { keep: Place::Boundary, appends: true, ..self.upper_time("end_heartbeats", Into::Fields) },
            Step { carry: self.has_closed, ..kept("sequence", PacketRole::Sequence, Place::Sequence) },
            kept("discarded", PacketRole::Discarded, Place::Discarded),
            plain("context", &mut packet.context.iter()),
        ]
    }

    fn event(&self) -> (Vec<Step>, u32) {
        let Self { inputs: &Inputs { lane, .. }, b, job, row, .. } = *self;
        let selection =
            Selection::of(lane, job).map(|name, value| if name == "pieces" { value } else { b.flop(name, value) });
        let starts_event = b.flop("starts_event", !job.continues_event(lane));
        let forms = || lane.layout.event_header.forms.iter().zip(selection.forms.each_bit());
        let by_form = |name: &str, bits: &dyn Fn(_) -> Sig| {
            let sources: Vec<_> = forms().map(|(form, chosen)| Source { chosen, lsb: 0, bits: bits(form) }).collect();
            let lasts = sources.iter().map(|source| (source.chosen, constant((source.bits.width() - 1).into(), 32)));
            let from = From::Bits(frame::overlay(lane, b, name, &sources, false).0);
            Step { wanted: starts_event, last: one_hot_mux(32, lasts), ..step(name, 1, from, Into::Events) }
        };

        let heartbeats = self.upper_time("event_heartbeats", Into::Events);
        let most_time_bits = if heartbeats.wanted.is_all(true) { row.time.width() } else { 64 };
        let time_of = |bits: u32| frame::in_wire_order(lane, row.time.resize(bits.min(most_time_bits)));
        let mut time = by_form("event_time", &|form| time_of(form.timestamp_bits));
        if lane.layout.schema.byte_order == ByteOrder::Little {
            // Every form starts with the same bits.
            time.from = From::Bits(
                row.time.resize(forms().map(|form| time_of(form.0.timestamp_bits).width()).fold(0, u32::max)),
            );
        }
        let bodies = selection.bodies(lane, b, &row.probes, 0);
        let (body, stages) = frame::overlay(lane, b, "body", &bodies, lane.reads_block_ram_directly());
        let has_body = job.has(lane, |piece| piece.most_bits > piece.padding_bits);
        let is_odd = if lane.layout.byte_aligned { self.odd_bits.any() & !self.inputs.closer.closing } else { low() };
        let steps = vec![
            Step { wanted: is_odd, last: !self.odd_bits, ..step("alignment", 1, From::Bits(low()), Into::Events) },
            by_form(EVENT_ID, &|form| frame::id_bits(lane, form, selection.id)),
            time,
            Step { wanted: heartbeats.wanted & selection.forms.msb(), ..heartbeats },
            Step {
                wanted: b.flop("has_body", has_body),
                last: job.stop(lane),
                ..step("body", 1, From::Bits(body), Into::Events)
            },
        ];
        (steps, stages)
    }
}
