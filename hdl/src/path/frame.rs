//! A job's header and fields as bits, in the order in which they travel.

use tracefab_schema::layout::{HeaderForm, Scalar, bits_for};
use tracefab_schema::model::ByteOrder;

use super::job::Control;
use super::lane::Lane;
use super::pieces::{Part, Piece};
use super::probes::{Probes, Unpacker};
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat, constant, high, low, one_hot_mux, ports, zeros};

/// Sources of one bit that a single stage selects among.
const SOURCES_IN_A_STAGE: usize = 8;

ports! {
    /// The data of a row.
    pub struct Row {
        pub probes: Probes,
        pub time: Sig,
    }
}

impl Row {
    pub fn word(&self) -> Sig {
        concat([self.probes.word(), self.time])
    }

    /// The row in `word`, which is made up like this one. A further domain's time comes with its job instead.
    pub fn unpacked(&self, b: Block, word: Sig, job_time: Sig) -> Self {
        let time = Unpacker::new(word.above(self.probes.word().width())).next(self.time);
        Self { probes: self.probes.unpacked(b, word), time: b.wire("row_time", concat([time, job_time])) }
    }
}

ports! {
    /// What a job takes from its row.
    #[derive(Copy)]
    pub struct Selection {
        /// One bit for each piece.
        pub pieces: Sig,
        /// One bit for each header form; none for a piece that continues an event.
        pub forms: Sig,
        pub id: Sig,
    }
}

impl Selection {
    pub fn of(lane: &Lane, job: &Control) -> Self {
        let header = &lane.layout.event_header;
        let id_of = |piece: &Piece| lane.record_of(piece).id;
        let needs_escape = job.has(lane, |piece| id_of(piece) >= header.direct_ids);
        let widest = header.forms.len() as u64 - 1;
        let form = |number| needs_escape.mux(if number == widest { high() } else { low() }, job.form.is(number));
        let id_bits = bits_for(lane.pieces.iter().map(id_of).max().unwrap_or(0).into());
        Self {
            pieces: job.pieces,
            forms: concat((0..=widest).map(form)).masked(!job.continues_event(lane)),
            id: concat((0..id_bits).map(|bit| job.has(lane, |piece| id_of(piece) >> bit & 1 == 1))),
        }
    }

    pub fn map(self, mut stage: impl FnMut(&str, Sig) -> Sig) -> Self {
        Self { pieces: stage("pieces", self.pieces), forms: stage("forms", self.forms), id: stage("id", self.id) }
    }

    /// Each piece's bits from frame bit `lsb`.
    pub fn bodies(self, lane: &Lane, b: Block, probes: &Probes, lsb: u32) -> Vec<Source> {
        let mut bodies: Vec<(Sig, Source)> = Vec::new();
        for (piece, chosen) in lane.pieces.iter().zip(self.pieces.each_bit()) {
            let (name, bits) = (&lane.layout.event(lane.record_of(piece)).name, piece_bits(lane, piece, probes));
            // A report has the bits of its event.
            match bodies.iter_mut().find(|body| body.0.is_same(bits)) {
                Some((_, source)) => source.chosen = source.chosen | chosen,
                None => bodies.push((bits, Source { chosen, lsb, bits: b.wire(&format!("{name}_body"), bits) })),
            }
        }
        bodies.into_iter().map(|body| body.1).collect()
    }
}

/// `value` with its first bit on the wire lowest.
pub fn in_wire_order(lane: &Lane, value: Sig) -> Sig {
    if lane.layout.event_order() == ByteOrder::Big { value.reversed() } else { value }
}

/// Bits in wire order as bytes in memory, or back: in a big-endian trace, the first bit of a byte is its highest.
pub fn in_memory_order(lane: &Lane, bits: Sig) -> Sig {
    concat(bits.chunks(8).into_iter().map(|byte| in_wire_order(lane, byte)))
}

/// An event header up to its timestamp.
pub fn id_bits(lane: &Lane, form: &HeaderForm, id: Sig) -> Sig {
    let id_bits = lane.layout.event_header.id_bits;
    let selector = form.escape.map_or_else(|| id.resize(id_bits), |escape| constant(escape.into(), id_bits));
    concat([selector, zeros(form.padding_bits), id.resize(form.id_bits)].map(|field| in_wire_order(lane, field)))
}

pub fn header_bits(lane: &Lane, form: &HeaderForm, id: Sig, time: Sig) -> Sig {
    concat([id_bits(lane, form, id), in_wire_order(lane, time.resize(form.timestamp_bits))])
}

pub fn piece_bits(lane: &Lane, piece: &Piece, probes: &Probes) -> Sig {
    concat(piece.parts.iter().map(|part| match part {
        Part::Zeros(bits) => zeros(*bits),
        Part::Value(scalar) => in_wire_order(lane, extended(scalar, probes.get(&scalar.probe))),
    }))
}

/// The value of `scalar`'s probe at its size on the wire.
pub fn extended(scalar: &Scalar, value: Sig) -> Sig {
    let extension = if scalar.is_signed() { value.msb() } else { low() };
    concat([value, extension.repeat(scalar.bits - value.width())])
}

/// Bits that appear from `lsb` up while `chosen`.
pub struct Source {
    pub chosen: Sig,
    pub lsb: u32,
    pub bits: Sig,
}

/// The chosen `sources` laid over each other, and the stages that took. A wide packer gets zeros around them. A serial
/// one reads nothing else, and waits for every stage, so there a bit with a single source is just a wire.
pub fn overlay(lane: &Lane, b: Block, name: &str, sources: &[Source], is_from_ram: bool) -> (Sig, u32) {
    let end = |source: &Source| source.lsb + source.bits.width();
    let mut cuts: Vec<_> = sources.iter().flat_map(|source| [source.lsb, end(source)]).chain([0]).collect();
    cuts.sort_unstable();
    cuts.dedup();

    let runs = cuts.windows(2).map(|cut| {
        let covering = sources.iter().filter(|source| source.lsb <= cut[0] && cut[1] <= end(source));
        let option = |source: &Source| (source.chosen, source.bits.bits(cut[0] - source.lsb..cut[1] - source.lsb));
        let name = format!("{name}_{}_{}", cut[1] - 1, cut[0]);
        let (bits, stages) = match covering.map(option).collect::<Vec<_>>() {
            options if lane.is_serial() && options.len() == 1 => (options[0].1, 0),
            options => selected(b, &name, cut[1] - cut[0], options, is_from_ram),
        };
        (name, bits, stages)
    });
    let runs: Vec<_> = runs.collect();
    let stages = runs.iter().map(|run| run.2).max().unwrap_or(0);
    let aligned = runs.iter().map(|(name, bits, taken)| {
        Stages::flowing(b).delay(name, *bits, if lane.is_serial() { 0 } else { stages - taken })
    });
    (b.wire(name, concat(aligned)), stages)
}

fn selected(b: Block, name: &str, width: u32, mut options: Vec<(Sig, Sig)>, is_from_ram: bool) -> (Sig, u32) {
    let (mut stages, mut most) = (1, if is_from_ram { 2 } else { SOURCES_IN_A_STAGE });
    while options.len() > most {
        let group =
            |(at, group): (_, &[_])| b.flop(&format!("{name}_{stages}_{at}"), one_hot_mux(width, group.to_vec()));
        options = options.chunks(most).enumerate().map(group).map(|bits| (high(), bits)).collect();
        (stages, most) = (stages + 1, SOURCES_IN_A_STAGE);
    }
    (b.flop(name, one_hot_mux(width, options)).note("These bits of whatever is selected"), stages)
}
