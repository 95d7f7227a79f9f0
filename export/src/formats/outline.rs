//! What a viewer's script needs to know of a VCD file.

use std::ops::Range;

use crate::catalog::Timebase;

/// The signals and times of a VCD file. Names have only letters, digits and `_`.
#[derive(Clone, Debug)]
pub struct Outline {
    /// One for each event, and one for the losses.
    pub scopes: Vec<Scope>,
    /// The file's first and last time, in its own unit.
    pub times: Range<u64>,
    pub(super) timebase: Timebase,
    /// The tick of the file's time 0.
    pub(super) zero: u64,
    pub(super) units_per_second: u64,
}

/// A scope of a VCD file.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub signals: Vec<Signal>,
}

/// A variable of a VCD file.
#[derive(Clone, Debug)]
pub struct Signal {
    /// Its name in its scope.
    pub name: String,
    /// Its width; 1 for text.
    pub bits: u32,
    /// How its values read best.
    pub notation: Notation,
}

/// How a signal's values read best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// In base 10.
    Unsigned,
    /// In base 10, as two's complement.
    Signed,
    /// In base 16.
    Hexadecimal,
    /// A floating-point number.
    Real,
    /// A string or a label.
    Text,
}

impl Outline {
    /// The file's time for the first cycle from `nanoseconds` after the clocks' origin.
    pub fn time_of(&self, nanoseconds: i64) -> u64 {
        self.timebase.scale(self.timebase.first_tick_from(nanoseconds).saturating_sub(self.zero), self.units_per_second)
    }
}
