//! Lays a job's header and fields out in the frame, in the order in which their bits travel.

use tracefab_schema::layout::HeaderForm;
use tracefab_schema::model::ByteOrder;

use super::lane::Lane;
use super::picker::Job;
use super::pieces::{Part, Piece};
use super::probes::Probes;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Sig, concat, constant, high, low, one_hot_mux, zeros};

pub const ABOUT: &str = "Puts the current job's event header and fields side by side, first bit lowest. Headers of \
                         every form end at the same bit, where the fields begin, so nothing is shifted.";
/// Sources of one frame bit that a single stage selects among.
const SOURCES_IN_A_STAGE: usize = 8;

/// The current row's data.
pub struct Row {
    pub probes: Probes,
    pub time: Sig,
}

/// What goes into the frame.
#[derive(Clone, Copy)]
pub struct Selection {
    /// One bit for each piece.
    pub pieces: Sig,
    /// One bit for each header form; none for a piece that continues an event.
    pub forms: Sig,
    pub id: Sig,
}

impl Selection {
    pub fn of(lane: &Lane, job: &Job) -> Self {
        let header = &lane.layout.event_header;
        let starts_event = !job.has(lane, |piece| !piece.starts_event);
        let needs_escape = job.has(lane, |piece| lane.record_of(piece).id >= header.direct_ids);
        let widest = header.forms.len() as u64 - 1;
        let form =
            |number| needs_escape.mux(if number == widest { high() } else { low() }, job.control.form.is(number));
        let ids = lane.pieces.iter().map(|piece| lane.record_of(piece).id);
        let id_bits = tracefab_schema::layout::bits_for(ids.max().unwrap_or(0).into());
        Self {
            pieces: job.control.pieces,
            forms: concat((0..=widest).map(|number| starts_event & form(number))),
            id: concat((0..id_bits).map(|bit| job.has(lane, |piece| lane.record_of(piece).id >> bit & 1 == 1))),
        }
    }

    pub fn map(self, mut stage: impl FnMut(&str, Sig) -> Sig) -> Self {
        Self { pieces: stage("pieces", self.pieces), forms: stage("forms", self.forms), id: stage("id", self.id) }
    }

    /// The frame position of the first unit.
    pub fn start(self, lane: &Lane) -> Sig {
        let header = &lane.layout.event_header;
        let starts = header.forms.iter().map(|form| lane.position(lane.body_start - header.bits(form)));
        let has_later_pieces = lane.pieces.iter().any(|piece| !piece.starts_event);
        let no_header = has_later_pieces.then(|| (!self.forms.any(), lane.position(lane.body_start)));
        one_hot_mux(lane.position_bits(), self.forms.each_bit().zip(starts).chain(no_header))
    }
}

/// `value` with its first bit on the wire lowest.
fn in_wire_order(lane: &Lane, value: Sig) -> Sig {
    if lane.layout.schema.byte_order == ByteOrder::Big { value.reversed() } else { value }
}

/// Bits in wire order as bytes in memory: in a big-endian trace, the first bit of a byte is its highest.
pub fn in_memory_order(lane: &Lane, bits: Sig) -> Sig {
    concat(bits.chunks(8).into_iter().map(|byte| in_wire_order(lane, byte)))
}

pub fn header_bits(lane: &Lane, form: &HeaderForm, id: Sig, time: Sig) -> Sig {
    let id_bits = lane.layout.event_header.id_bits;
    let selector = form.escape.map_or_else(|| id.resize(id_bits), |escape| constant(escape.into(), id_bits));
    let fields = [selector, zeros(form.padding_bits), id.resize(form.id_bits), time.resize(form.timestamp_bits)];
    concat(fields.map(|field| in_wire_order(lane, field)))
}

pub fn piece_bits(lane: &Lane, piece: &Piece, probes: &Probes) -> Sig {
    concat(piece.parts.iter().map(|part| match part {
        Part::Zeros(bits) => zeros(*bits),
        Part::Value(scalar) => {
            let value = probes.get(&scalar.probe);
            let extension = if scalar.is_signed() { value.msb() } else { low() };
            in_wire_order(lane, concat([value, extension.repeat(scalar.bits - value.width())]))
        }
    }))
}

/// The frame, and its stages. For a wide packer it is zero outside the record. A serial packer reads nothing else, and
/// waits for every stage, so there a bit with a single source is just a wire.
pub fn build(lane: &Lane, b: Block, selection: Selection, row: &Row) -> (Sig, u32) {
    let forms = lane.layout.event_header.forms.iter().zip(selection.forms.each_bit()).map(|(form, selected)| {
        let bits = b.wire(&format!("{}_header", form.name), header_bits(lane, form, selection.id, row.time));
        (selected, lane.body_start - bits.width(), bits)
    });
    let pieces = lane.pieces.iter().zip(selection.pieces.each_bit()).map(|(piece, selected)| {
        let name = format!("{}_body", lane.layout.event(lane.record_of(piece)).name);
        (selected, lane.body_start, b.wire(&name, piece_bits(lane, piece, &row.probes)))
    });
    let sources: Vec<_> = forms.chain(pieces).collect();
    let mut cuts: Vec<_> = sources.iter().flat_map(|(_, lsb, bits)| [*lsb, lsb + bits.width()]).collect();
    cuts.extend([0, lane.frame_bits]);
    cuts.sort_unstable();
    cuts.dedup();

    let runs = cuts.windows(2).map(|cut| {
        let covering = sources.iter().filter(|(_, lsb, bits)| *lsb <= cut[0] && cut[1] <= lsb + bits.width());
        let options: Vec<_> =
            covering.map(|(chosen, lsb, bits)| (*chosen, bits.bits(cut[0] - lsb..cut[1] - lsb))).collect();
        let name = format!("bits_{}_{}", cut[1] - 1, cut[0]);
        match options[..] {
            [(_, only)] if lane.is_serial() => (name, only, 0),
            _ => {
                let (bits, stages) = selected(b, &name, cut[1] - cut[0], options);
                (name, bits, stages)
            }
        }
    });
    let runs: Vec<_> = runs.collect();
    let stages = runs.iter().map(|run| run.2).max().unwrap_or(0).max(1);
    let aligned = runs.iter().map(|(name, bits, taken)| {
        Stages::flowing(b).delay(name, *bits, if lane.is_serial() { 0 } else { stages - taken })
    });
    (b.wire("bits", concat(aligned)), stages)
}

fn selected(b: Block, name: &str, width: u32, mut options: Vec<(Sig, Sig)>) -> (Sig, u32) {
    let mut stages = 1;
    while options.len() > SOURCES_IN_A_STAGE {
        let groups = options.chunks(SOURCES_IN_A_STAGE).enumerate();
        let group =
            |(at, group): (_, &[_])| b.flop(&format!("{name}_{stages}_{at}"), one_hot_mux(width, group.to_vec()));
        options = groups.map(group).map(|bits| (high(), bits)).collect();
        stages += 1;
    }
    (b.flop(name, one_hot_mux(width, options)), stages)
}
