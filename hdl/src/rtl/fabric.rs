//! What each FPGA family is made of, and so what a memory becomes on it.

use tracefab_schema::model::Family;

/// Up to this depth, flip-flops and their multiplexer take a smaller share of an iCE40 than block RAM does.
const MOST_WORDS_IN_REGISTERS: u32 = 8;

/// What holds a memory's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Registers,
    LutRam,
    BlockRam,
}

pub(super) struct Fabric {
    pub lut_inputs: usize,
    /// What Yosys takes for each LUT of the plain mapping in `estimate`.
    pub luts_per_gate: f64,
    /// The primitive in which block RAM is counted.
    pub block_ram: &'static str,
    /// The depths and widths that it can have, the shallowest first.
    shapes: &'static [(u32, u32)],
    /// The words of one LUT RAM, and the LUTs for each bit of their width. Not every Gowin part has any.
    pub lut_ram: Option<(u32, f64)>,
}

const SHAPES_4K: &[(u32, u32)] = &[(256, 16), (512, 8), (1024, 4), (2048, 2)];
const SHAPES_18K: &[(u32, u32)] = &[(512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)];

impl Fabric {
    pub fn of(family: Family) -> Self {
        let (lut_inputs, luts_per_gate, block_ram, shapes, lut_ram) = match family {
            Family::Ice40 => (4, 1.0, "SB_RAM40_4K", SHAPES_4K, None),
            Family::Ecp5 => (4, 1.15, "DP16KD", SHAPES_18K, Some((16, 1.5))),
            Family::Series7 => (6, 0.8, "RAMB18E1", SHAPES_18K, Some((32, 0.67))),
            Family::UltraScale => (6, 0.8, "RAMB18E2", SHAPES_18K, Some((32, 0.67))),
            Family::Gowin => (4, 1.0, "BSRAM", SHAPES_18K, None),
        };
        Self { lut_inputs, luts_per_gate, block_ram, shapes, lut_ram }
    }

    /// The fewest block RAMs that hold such a memory, and how many of them share each bit of a word.
    pub fn block_rams(&self, width: u32, depth: u32) -> (u32, u32) {
        let tiled = |&(words, bits): &(u32, u32)| (depth.div_ceil(words) * width.div_ceil(bits), depth.div_ceil(words));
        self.shapes.iter().map(tiled).min().expect("a block RAM has a shape")
    }

    /// The widest word of a block RAM that is at least `depth` words deep.
    pub fn block_ram_width(&self, depth: u32) -> Option<u32> {
        self.shapes.iter().find(|shape| shape.0 >= depth).map(|shape| shape.1)
    }
}

impl Storage {
    /// For a RAM of `depth` words.
    pub fn choose(family: Option<Family>, depth: u32) -> Self {
        match family.and_then(|family| Fabric::of(family).lut_ram) {
            Some((words, _)) if depth <= 2 * words => Storage::LutRam,
            _ if depth <= MOST_WORDS_IN_REGISTERS => Storage::Registers,
            _ => Storage::BlockRam,
        }
    }
}
