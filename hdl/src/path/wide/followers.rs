//! For a `rate` above one: the pieces that go with a job's first, each after the header of an event with no gap.
//!
//! Each *rank* selects one follower. The first piece and the ranks are then joined in pairs, the upper one shifted by
//! the length of the lower, so the logic grows with `rate` and not with the number of events. Nothing has a reset.

use tracefab_schema::layout::bits_for;

use crate::parts::join::join;
use crate::parts::tree::Stages;
use crate::path::frame::{self, Row, Source, header_bits, piece_bits};
use crate::path::job::lowest;
use crate::path::lane::Lane;
use crate::rtl::{Block, Sig, concat, constant, one_hot_mux};

/// The pieces that one rank may hold, each with whether it does.
pub struct Rank {
    number: u32,
    pieces: Vec<(usize, Sig)>,
}

/// A job's pieces, one bit for each.
pub struct Pieces {
    pub first: Sig,
    pub followers: Sig,
    /// Each piece's last frame position, were it the first.
    pub stops: Vec<Sig>,
}

/// Sorts `followers` into ranks. Where a job takes a whole row, each piece has a rank of its own.
pub fn ranked(lane: &Lane, b: Block, mut followers: Sig) -> Vec<Rank> {
    let at_once = lane.pieces_in_a_job();
    let ranks = (1..at_once).map(|number| {
        if at_once == followers.width() {
            return Rank { number, pieces: vec![(number as usize, followers.bit(number))] };
        }
        let chosen = if number + 1 == at_once { followers } else { lowest(b, &format!("rank_{number}"), followers) };
        followers = b.wire(&format!("after_rank_{number}"), followers & !chosen);
        Rank { number, pieces: chosen.each_bit().enumerate().skip(number as usize).collect() }
    });
    ranks.collect()
}

/// The length in units of what `rank` holds, header included, and the most that it can be.
pub fn length(lane: &Lane, b: Block, rank: &Rank, stops: &[Sig]) -> (Sig, u32) {
    let header = |at: usize| lane.busy_header_bits(&lane.pieces[at]);
    measure(lane, b, &format!("rank_{}", rank.number), &rank.pieces, stops, header)
}

fn measure(
    lane: &Lane,
    b: Block,
    name: &str,
    pieces: &[(usize, Sig)],
    stops: &[Sig],
    header: impl Fn(usize) -> u32,
) -> (Sig, u32) {
    let most_of = |at: usize| (header(at) + lane.pieces[at].most_bits) / lane.unit_bits;
    let most = pieces.iter().map(|(at, _)| most_of(*at)).max().unwrap_or(0);
    let bits = bits_for(most.into());
    let lengths = pieces.iter().map(|&(at, chosen)| {
        if lane.pieces[at].tail.is_none() {
            return (chosen, constant(most_of(at).into(), bits));
        }
        let before = (lane.body_start - header(at)) / lane.unit_bits;
        (chosen, b.wire(&format!("{name}_length_{at}"), stops[at].resize(bits).plus(1 - i64::from(before))))
    });
    (one_hot_mux(bits, lengths), most)
}

/// `first` is the job's first piece without its header, and the stages that it took. Returns it with the followers
/// behind it, and the stages in all.
pub fn append(lane: &Lane, b: Block, first: (Sig, u32), pieces: &Pieces, row: &Row) -> (Sig, u32) {
    let (flow, header) = (Stages::flowing(b), &lane.layout.event_header);
    let candidates: Vec<_> = pieces.first.each_bit().enumerate().collect();
    let mut selected = vec![(first, measure(lane, b, "first", &candidates, &pieces.stops, |_| 0).0)];
    for rank in ranked(lane, b, pieces.followers) {
        let sources = rank.pieces.iter().map(|&(at, chosen)| {
            let piece = &lane.pieces[at];
            let id = lane.record_of(piece).id;
            let header =
                header_bits(lane, &header.forms[header.form_for(id, 1)], constant(id.into(), u32::BITS), row.time);
            let bits = concat([header.bits(0..lane.busy_header_bits(piece)), piece_bits(lane, piece, &row.probes)]);
            Source { chosen, lsb: 0, bits }
        });
        let bits = frame::overlay(lane, b, &format!("rank_{}_bits", rank.number), &sources.collect::<Vec<_>>(), false);
        selected.push((bits, length(lane, b, &rank, &pieces.stops).0));
    }

    let stages = selected.iter().map(|((_, taken), _)| *taken).max().unwrap_or(0);
    let runs = selected.iter().enumerate().map(|(at, &((bits, taken), length))| {
        (
            flow.delay(&format!("run_{at}"), bits, stages - taken),
            flow.delay(&format!("run_{at}_length"), length, stages),
        )
    });
    let (joined, join_stages) = join(flow, "joined", runs.collect(), lane.unit_bits);
    (joined, stages + join_stages)
}
