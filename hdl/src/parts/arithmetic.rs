//! Sums and comparisons too wide for one carry chain.

use super::tree::Stages;
use crate::rtl::{Sig, concat, low};

const LONGEST_CHAIN: u32 = 24;

fn segments(value: Sig) -> Vec<Sig> {
    value.chunks(value.width().div_ceil(value.width().div_ceil(LONGEST_CHAIN)))
}

/// Whether `a` is less than `b`, for each segment from the lowest: the pair "less" and "equal".
pub fn compare_segments(a: Sig, b: Sig) -> Sig {
    concat(segments(a).into_iter().zip(segments(b)).flat_map(|(a, b)| [a.less_than(b), a.equals(b)]))
}

/// The answer that [`compare_segments`] prepared.
pub fn is_less(pairs: Sig) -> Sig {
    pairs.chunks(2).into_iter().fold(low(), |below, pair| pair.bit(0) | (pair.bit(1) & below))
}

impl Stages {
    /// `a + b + carry` out of a register, and the number of stages: one for each segment that a carry passes.
    pub fn add(self, name: &str, a: Sig, b: Sig, carry: Sig) -> (Sig, u32) {
        let mut terms: Vec<_> = segments(a).into_iter().zip(segments(b)).collect();
        let (stages, mut carries) = (terms.len() as u32, vec![low(); terms.len()]);
        carries[0] = carry;
        for stage in 1..=stages {
            let mut carry_out = low();
            for (index, ((sum, addend), carry)) in terms.iter_mut().zip(&mut carries).enumerate() {
                let (width, name) = (sum.width(), format!("{name}_{index}_s{stage}"));
                let addends: Vec<_> = [*addend, *carry].into_iter().filter(|term| !term.is_all(false)).collect();
                let wide = addends.iter().fold(sum.resize(width + 1), |sum, term| sum + term.resize(width + 1));
                let held = self.hold(&name, if addends.is_empty() { *sum } else { wide });
                (*sum, *addend) = (held.bits(0..width), low());
                *carry = std::mem::replace(&mut carry_out, held.above(width).resize(1));
            }
        }
        (concat(terms.into_iter().map(|(sum, _)| sum)), stages)
    }
}
