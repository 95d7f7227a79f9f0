//! Joins runs of bits of any length into one.

use tracefab_schema::layout::bits_for;

use super::tree::Stages;
use crate::rtl::{Sig, concat};

/// `runs`, each of bits and of how many `unit`s of them count, end to end; and the stages that took. Bits past a run's
/// end must be zeros. Neighbours are joined in pairs, the upper one moved up by the length of the lower.
pub fn join(flow: Stages, name: &str, mut runs: Vec<(Sig, Sig)>, unit: u32) -> (Sig, u32) {
    let mut stages = 0;
    while runs.len() > 1 {
        let shift_stages = runs.iter().step_by(2).map(|run| run.1.width().div_ceil(2)).max().unwrap_or(0);
        let joined = runs.chunks(2).enumerate().map(|(at, pair)| {
            let name = |what: &str| format!("{name}_{}_{at}{what}", stages + 1);
            let width = pair.iter().map(|run| run.0.width()).sum();
            let length_bits = bits_for(u64::from(width / unit));
            let (lower, mut length) = pair[0];
            let mut bits = flow.delay(&name("_lower"), lower, shift_stages).resize(width);
            if let [_, (upper, upper_length)] = *pair {
                let (moved, taken) = flow.shift_up(&name("_upper"), upper, length, unit, width);
                bits = bits | flow.delay(&name("_upper"), moved, shift_stages - taken);
                length = length.resize(length_bits) + upper_length.resize(length_bits);
            }
            (
                flow.hold(&name(""), bits).note("Two runs of bits, joined"),
                flow.delay(&name("_length"), length, shift_stages + 1),
            )
        });
        runs = joined.collect();
        stages += shift_stages + 1;
    }
    (concat(runs.first().map(|run| run.0)), stages)
}
