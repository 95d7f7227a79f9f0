//! What is known of a finished design.

/// A port of the top module.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: String,
    pub bits: u32,
    pub direction: Direction,
    pub comment: String,
    /// The clock port that it is synchronous to, if any.
    pub clock: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

/// A finished design.
#[derive(Debug)]
pub struct Verilog {
    pub text: String,
    pub ports: Vec<Port>,
    pub memory_bits: u64,
    pub crossings: Vec<Crossing<RegisterPath>>,
}

/// A register that something outside its clock domain drives.
#[derive(Clone, Debug, PartialEq)]
pub enum Crossing<R> {
    Sampled {
        from: R,
        to: R,
    },
    /// Its data is an asynchronous input.
    Input(R),
    /// It is set without a clock.
    Preset(R),
}

impl<R: Copy> Crossing<R> {
    pub(super) fn map<T>(&self, convert: impl Fn(R) -> T) -> Crossing<T> {
        match *self {
            Crossing::Sampled { from, to } => Crossing::Sampled { from: convert(from), to: convert(to) },
            Crossing::Input(register) => Crossing::Input(convert(register)),
            Crossing::Preset(register) => Crossing::Preset(convert(register)),
        }
    }
}

/// A register, as timing constraints name it.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterPath {
    pub instance: String,
    pub name: String,
    pub bits: u32,
}
