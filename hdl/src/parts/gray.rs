//! Gray code, in which a count can cross between clock domains.

use super::tree::Stages;
use crate::rtl::{Sig, concat};

/// The Gray code of `binary`.
pub fn encode(binary: Sig) -> Sig {
    binary ^ binary.above(1).resize(binary.width())
}

/// For narrow values: one level of wide gates.
pub fn decode(gray: Sig) -> Sig {
    concat((0..gray.width()).map(|bit| gray.above(bit).parity()))
}

/// For wide values: four to one in each stage. Returns the value and the number of stages.
pub fn decode_in_stages(stages: Stages, name: &str, mut value: Sig) -> (Sig, u32) {
    let (width, mut span, mut count) = (value.width(), 1, 0);
    while span < width {
        count += 1;
        let moved_down = |steps: u32| value.above((steps * span).min(width)).resize(width);
        value = stages.hold(&format!("{name}_{count}"), value ^ moved_down(1) ^ moved_down(2) ^ moved_down(3));
        value.note("On its way from Gray code to binary");
        span *= 4;
    }
    (value, count)
}
