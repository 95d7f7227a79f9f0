//! Compares a field with its bounds.

use tracefab_schema::control::Setting;
use tracefab_schema::model::{Event, Field, Type};

use crate::control::Controls;
use crate::rtl::{Block, Sig, concat, high, low, xor_all};

/// The bits that one carry chain compares in a cycle.
pub const CHAIN_BITS: u32 = 16;

/// A field of an event, and its value.
#[derive(Clone, Copy, Debug)]
pub struct Compared<'a> {
    pub event: &'a Event,
    pub field: &'a Field,
    pub value: Sig,
}

impl Compared<'_> {
    /// Whether it is above its bound of the number `at`, and whether it equals it. With `is_staged`, a cycle later.
    pub fn with_bound(self, b: Block, name: &str, controls: &Controls, at: u32, is_staged: bool) -> [Sig; 2] {
        // With its sign inverted, a signed value counts up from its least.
        let value = match self.field.ty {
            Type::Integer { signed: true, bits, .. } => concat([self.value.bits(0..bits - 1), !self.value.msb()]),
            _ => self.value,
        };
        let headroom = controls.setting(&Setting::Bound(self.event.name.clone(), self.field.name.clone(), at));
        let staged =
            |what: &str, part, value| if is_staged { b.flop(&format!("{name}_{what}_{part}"), value) } else { value };
        let parts = value.chunks(CHAIN_BITS).into_iter().zip(headroom.chunks(CHAIN_BITS)).enumerate();
        parts.fold([low(), high()], |[lower_is_above, lower_equals], (part, (value, headroom))| {
            let bits = value.width();
            let sum = b.wire(&format!("{name}_sum_{part}"), value.resize(bits + 1) + headroom.resize(bits + 1));
            // The sum's gates come with its carry chain, but are slower.
            let fits = if is_staged { sum.bits(0..bits) } else { value ^ headroom };
            let equals = staged("fours_equal", part, concat(fits.chunks(4).into_iter().map(Sig::all))).all();
            // Inverted, the carry takes the next gate of its chain, and that gate's register.
            [!staged("part_at_most", part, !sum.msb()) | (equals & lower_is_above), equals & lower_equals]
        })
    }

    /// Whether a further domain's filter rejects it, in the same cycle.
    pub fn is_rejected(self, b: Block, controls: &Controls) -> Sig {
        let name = format!("{}_{}", self.event.name, self.field.name);
        let bounds = 0..self.event.bounds(self.field);
        let tests = concat(bounds.flat_map(|at| self.with_bound(b, &format!("{name}_{at}"), controls, at, false)));
        let rejects = controls.setting(&Setting::Rejects(self.event.name.clone(), self.field.name.clone()));
        b.wire(&format!("{name}_is_rejected"), rejects.bit(0) ^ xor_all((rejects.above(1) & tests).each_bit()))
    }
}
