//! What is known of a finished design.

/// A port of the top module.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// As in the Verilog.
    pub name: String,
    /// Its width.
    pub bits: u32,
    /// Which way it points.
    pub direction: Direction,
    /// What it is for.
    pub comment: String,
    /// The clock port that it is synchronous to, if any.
    pub clock: Option<String>,
}

/// Which way a port points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Into the module.
    Input,
    /// Out of it.
    Output,
}

/// A finished design.
#[derive(Debug)]
pub struct Verilog {
    /// All its modules.
    pub text: String,
    /// Those of the top module.
    pub ports: Vec<Port>,
    /// Bits in block RAM.
    pub memory_bits: u64,
    /// Known only for a family.
    pub resources: Option<Resources>,
    /// Where signals pass between clock domains.
    pub crossings: Vec<Crossing<RegisterPath>>,
}

/// What a design takes of an FPGA. The logic is an estimate, which `bench/cores` holds against synthesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// How many block RAMs.
    pub block_rams: u32,
    /// The primitive in which they are counted.
    pub block_ram: &'static str,
    /// Lookup tables of four inputs.
    pub luts: u32,
    /// Bits of registers.
    pub flip_flops: u32,
    /// On an iCE40, where each cell has a LUT and a flip-flop, but only one output.
    pub logic_cells: Option<u32>,
}

/// A register that something outside its clock domain drives.
#[derive(Clone, Debug, PartialEq)]
pub enum Crossing<R> {
    /// It samples the first register of `from`. The others are those that synthesis may merge a bit of it with, as it
    /// does the top bits of a Gray count and of the binary one behind it.
    Sampled {
        /// The registers that drive it.
        from: Vec<R>,
        /// The register itself.
        to: R,
    },
    /// It is the read register of this memory, which is not block RAM and is written on another clock.
    Stored {
        /// The memory's name.
        memory: String,
        /// The register itself.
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
    /// As in the Verilog.
    pub name: String,
    /// Its width.
    pub bits: u32,
}
