//! For a `rate` above one: joins all the events of a row into one run of bits, from frame bit 0.

use tracefab_schema::layout::bits_for;

use crate::parts::tree::Stages;
use crate::path::frame::{Row, header_bits, piece_bits};
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, concat, constant};

/// Each piece's length in units, header included, or zero if it is not among `pieces`; and the most it can be.
pub fn lengths(lane: &Lane, b: Block, pieces: Sig, stops: &[Sig]) -> Vec<(Sig, u32)> {
    let each = lane.pieces.iter().zip(pieces.each_bit()).zip(stops).enumerate();
    let lengths = each.map(|(at, ((piece, chosen), stop))| {
        let most = (lane.busy_header_bits(piece) + piece.most_bits) / lane.unit_bits;
        let bits = bits_for(most.into());
        let length = if piece.tail.is_some() {
            let before = (lane.body_start - lane.busy_header_bits(piece)) / lane.unit_bits;
            b.wire(&format!("length_{at}"), stop.resize(bits).plus(1 - i64::from(before)))
        } else {
            constant(most.into(), bits)
        };
        (length.gated(chosen), most)
    });
    lengths.collect()
}

/// The run and its stages. Neighbours are joined in pairs, the upper one moved up by the length of the lower.
pub fn build(lane: &Lane, b: Block, pieces: Sig, stops: &[Sig], row: &Row) -> (Sig, u32) {
    let (flow, header) = (Stages::flowing(b), &lane.layout.event_header);
    let each = lane.pieces.iter().zip(pieces.each_bit()).zip(lengths(lane, b, pieces, stops)).enumerate();
    let runs = each.map(|(at, ((piece, chosen), (length, _)))| {
        let id = lane.record_of(piece).id;
        let header = header_bits(lane, &header.forms[header.form_for(id, 1)], constant(id.into(), 32), row.time);
        let bits = concat([header.bits(0..lane.busy_header_bits(piece)), piece_bits(lane, piece, &row.probes)]);
        (b.flop(&format!("run_0_{at}"), bits.gated(chosen)), b.flop(&format!("run_0_{at}_length"), length))
    });
    let (mut runs, mut stages): (Vec<_>, _) = (runs.collect(), 1);

    while runs.len() > 1 {
        let shift_stages = runs.iter().step_by(2).map(|run| run.1.width().div_ceil(2)).max().unwrap_or(0);
        let joined = runs.chunks(2).enumerate().map(|(at, pair)| {
            let name = |what: &str| format!("run_{stages}_{at}{what}");
            let width = pair.iter().map(|run| run.0.width()).sum();
            let length_bits = bits_for(u64::from(width / lane.unit_bits));
            let (lower, mut length) = pair[0];
            let mut bits = flow.delay(&name("_lower"), lower, shift_stages).resize(width);
            if let [_, (upper, upper_length)] = *pair {
                let (moved, taken) = flow.rotate(&name("_upper"), upper.resize(width), length, lane.unit_bits);
                bits = bits | flow.delay(&name("_upper"), moved, shift_stages - taken);
                length = length.resize(length_bits) + upper_length.resize(length_bits);
            }
            (b.flop(&name(""), bits), flow.delay(&name("_length"), length, shift_stages + 1))
        });
        runs = joined.collect();
        stages += shift_stages + 1;
    }
    (concat(runs.first().map(|run| run.0)).resize(lane.frame_bits), stages)
}
