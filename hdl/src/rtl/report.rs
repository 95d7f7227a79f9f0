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
    /// Bits in block RAM.
    pub memory_bits: u64,
    /// Known only for a family.
    pub resources: Option<Resources>,
    pub crossings: Vec<Crossing<RegisterPath>>,
}

/// What a design takes of an FPGA. The logic is an estimate, which `bench/cores` holds against synthesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    pub block_rams: u32,
    /// The primitive in which they are counted.
    pub block_ram: &'static str,
    pub luts: u32,
    pub flip_flops: u32,
    /// On an iCE40, where each cell has a LUT and a flip-flop, but only one output.
    pub logic_cells: Option<u32>,
}

/// A register that something outside its clock domain drives.
#[derive(Clone, Debug, PartialEq)]
pub enum Crossing<R> {
    /// It samples the first register of `from`. The others are those that synthesis may merge a bit of it with, as it
    /// does the top bits of a Gray count and of the binary one behind it.
    Sampled { from: Vec<R>, to: R },
    /// It is the read register of this memory, which is not block RAM and is written on another clock.
    Stored { memory: String, to: R },
    /// Its data is an asynchronous input.
    Input(R),
    /// It is set without a clock.
    Preset(R),
}

impl<R: Copy> Crossing<R> {
    pub(super) fn map<T>(&self, convert: impl Fn(R) -> T) -> Crossing<T> {
        match *self {
            Crossing::Sampled { ref from, to } => {
                Crossing::Sampled { from: from.iter().copied().map(&convert).collect(), to: convert(to) }
            }
            Crossing::Stored { ref memory, to } => Crossing::Stored { memory: memory.clone(), to: convert(to) },
            Crossing::Input(register) => Crossing::Input(convert(register)),
            Crossing::Preset(register) => Crossing::Preset(convert(register)),
        }
    }
}

/// A register, as timing constraints name it.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterPath {
    /// The instances down to it, with `/` between them.
    pub instance: String,
    pub name: String,
    pub bits: u32,
}
