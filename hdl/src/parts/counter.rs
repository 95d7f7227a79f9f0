//! Wide counters in short segments, so that no carry chain limits the clock rate.
//!
//! A count shows in the cycle after its step. Each function says what loads or resets it.

use crate::rtl::{Block, Sig, concat, constant, high, low};

const LONGEST_CHAIN: u32 = 12;
/// The lowest bits take eight steps to wrap, which is the time the segments above have to prepare their carries.
const FAST_BITS: u32 = 3;

/// The outputs of a counter.
#[derive(Debug)]
pub struct Counter {
    /// The count.
    pub value: Sig,
    /// High in the cycle in which the count steps from all ones to zero.
    pub wraps: Sig,
}

fn segment_widths(width: u32) -> impl Iterator<Item = u32> {
    let segments = width.div_ceil(LONGEST_CHAIN);
    (0..segments).map(move |index| (width + index) / segments)
}

/// A counter that is exact in every cycle. While `load`, it takes `start`, which is a constant or a choice of them.
pub fn counter(b: Block, name: &str, load: Sig, start: Sig, step: Sig) -> Counter {
    let width = start.width();
    let loaded = |name: String, value: Sig| b.reg(&name, value.width()).when(load, value);
    if width <= LONGEST_CHAIN / 2 {
        let value = loaded(name.to_owned(), start);
        return Counter { value: value.when(step, value.plus(1)), wraps: step & value.all() };
    }
    let fast = loaded(format!("{name}_0"), start.bits(0..FAST_BITS)).note(&format!("The lowest bits of `{name}`"));
    fast.otherwise(fast.stepped(step));
    let fast_will_be_full = step.mux(fast.is((1 << FAST_BITS) - 2), fast.all());
    let carry_into = |index: usize, lsb: u32, full_below: Sig| {
        let ripe = loaded(format!("{name}_{index}_ripe"), start.bits(0..lsb).all());
        step & ripe.otherwise(fast_will_be_full & full_below).note("All bits below this segment are ones")
    };

    let (mut segments, mut lsb, mut full_below) = (vec![fast], FAST_BITS, high());
    for width in segment_widths(width - FAST_BITS) {
        let index = segments.len();
        let segment = loaded(format!("{name}_{index}"), start.bits(lsb..lsb + width));
        segment.note(&format!("Bits {}:{lsb} of `{name}`", lsb + width - 1));
        segments.push(segment.otherwise(segment + carry_into(index, lsb, full_below).resize(width)));
        lsb += width;
        let full = loaded(format!("{name}_{index}_full"), start.bits(FAST_BITS..lsb).all());
        full_below = full.otherwise(segment.all() & full_below).note("The segments up to this one are all ones");
    }
    Counter { wraps: carry_into(segments.len(), lsb, full_below), value: b.wire(name, concat(segments)) }
}

/// Cycles after its last addition in which an [`accumulator`] of `width` bits is still passing carries on.
pub fn accumulator_settles(width: u32) -> u32 {
    width.div_ceil(LONGEST_CHAIN)
}

/// A sum that is exact only once it has settled; cheaper than [`counter`].
pub fn accumulator(b: Block, name: &str, width: u32, start: u64, amount: Sig) -> Sig {
    shifting_accumulator(b, name, constant(start, 64).resize(width), amount, low())
}

/// The same, but with `shift` it moves down a bit instead, so that it can be read without a multiplexer. It must have
/// settled by then.
pub fn shifting_accumulator(b: Block, name: &str, start: Sig, amount: Sig, shift: Sig) -> Sig {
    let mut lsb = 0;
    let segments = segment_widths(start.width()).enumerate().map(|(index, width)| {
        let segment = b.state_from(&format!("{name}_{index}"), start.bits(lsb..lsb + width));
        lsb += width;
        segment.note(&format!("Bits {}:{} of `{name}`", lsb - 1, lsb - width))
    });
    let segments: Vec<_> = segments.collect();
    let value = b.wire(name, concat(segments.clone()));
    let (mut addend, mut shifted) = (amount, concat([value.above(1), low()]));
    for (index, segment) in segments.into_iter().enumerate() {
        let name = format!("{name}_{index}");
        let (next, carry) = sum_unless(b, &name, segment, addend, shift, shifted.resize(segment.width()));
        segment.otherwise(next);
        (addend, shifted) = (b.flag(&format!("{name}_carry"), carry), shifted.above(segment.width()));
    }
    value
}

/// `value + addend` and its carry, or with `replaces`, `other` and no carry.
///
/// The sum is then of no use, so `replaces` fills the addend's empty bits. Adder and multiplexer thus share an input,
/// and fit one iCE40 cell for each bit instead of two.
pub fn sum_unless(b: Block, name: &str, value: Sig, addend: Sig, replaces: Sig, other: Sig) -> (Sig, Sig) {
    let width = value.width();
    let addend = concat([addend, replaces.repeat(width.saturating_sub(addend.width()))]);
    let sum = b.wire(&format!("{name}_sum"), value.resize(width + 1) + addend.resize(width + 1));
    (replaces.mux(other, sum.bits(0..width)), sum.msb() & !replaces)
}

/// Makes the small register `value` count each `step`, from 0 to `modulus - 1` and around again.
pub fn count_around(value: Sig, modulus: u32, step: Sig) -> Sig {
    let wraps = if modulus == 1 << value.width() { low() } else { step & value.is(u64::from(modulus - 1)) };
    value.otherwise(value.stepped(step).masked(!wraps))
}

/// Steps `level` up, down, or neither if both are asked, with a single adder and no clock enable.
pub fn step_up_down(b: Block, name: &str, level: Sig, up: Sig, down: Sig) -> Sig {
    // An extra lowest bit makes `up` the adder's carry. With `up` on both sides of it, nextpnr-ice40 has hung.
    let sum = concat([high(), level]) + concat([up, down.repeat(level.width())]);
    level.otherwise(b.wire(&format!("{name}_sum"), sum).above(1))
}
