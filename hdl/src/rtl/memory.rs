//! Memories: one write port, and reads that take one cycle or two.

use super::block::{Block, net};
use super::netlist::{self, Contents, Driver, MemoryInfo, Sig};

/// A RAM or ROM of one module.
#[derive(Clone, Copy, Debug)]
pub struct Memory(usize);

impl Block {
    /// A memory of `depth` words. Its size and the family decide what it is made of.
    pub fn memory(self, name: &str, width: u32, depth: u32) -> Memory {
        self.add_memory(name, width, depth, Contents::Unwritten)
    }

    /// A read-only memory of `bytes`, cut into words of 1, 2, 4 or 8 bits from the lowest.
    pub fn rom(self, name: &str, bytes: &[u8], width: u32) -> Memory {
        let cut =
            |byte: &u8| (0..8).step_by(width as usize).map(|lsb| byte >> lsb & 0xFF >> (8 - width)).collect::<Vec<_>>();
        let words: Vec<_> = bytes.iter().flat_map(cut).collect();
        self.add_memory(name, width, words.len() as u32, Contents::Fixed(words))
    }

    fn add_memory(self, name: &str, width: u32, depth: u32, contents: Contents) -> Memory {
        netlist::with(|netlist| {
            netlist.memories.push(MemoryInfo {
                name: name.to_owned(),
                block: self.index,
                width,
                depth,
                contents,
                reads_first: false,
            });
            Memory(netlist.memories.len() - 1)
        })
    }

    /// Gives `memory` its one write port, on this clock.
    #[track_caller]
    pub fn write(self, memory: Memory, enable: Sig, address: Sig, data: Sig) {
        assert_eq!(data.width(), memory.check_port(enable, address), "the data does not fit the memory");
        netlist::with(|netlist| {
            let memory = &mut netlist.memories[memory.0];
            assert!(matches!(memory.contents, Contents::Unwritten), "{} has two drivers", memory.name);
            memory.contents = Contents::Written { clock: self.clock, enable, address, data };
        });
    }

    /// The word at `address`, a cycle after `enable`; undefined if it was written in that cycle.
    /// The register belongs to the memory's block and runs on this clock.
    #[track_caller]
    pub fn read(self, memory: Memory, name: &str, enable: Sig, address: Sig) -> Sig {
        let width = memory.check_port(enable, address);
        let block = netlist::with(|netlist| netlist.memories[memory.0].block);
        net(block, name, width, Driver::Read { memory: memory.0, clock: self.clock, enable, address })
    }

    /// The same through a second register, which takes the word in the cycles with `output_enable`.
    #[track_caller]
    pub fn read_registered(self, memory: Memory, name: &str, enable: Sig, address: Sig, output_enable: Sig) -> Sig {
        self.hold(name, output_enable, self.read(memory, &format!("{name}_early"), enable, address))
    }
}

impl Memory {
    /// Makes a word that is read in the cycle in which it is written come out as it was before. Where the RAM cannot
    /// do that, synthesis adds a register and a multiplexer for each bit.
    #[must_use]
    pub fn read_first(self) -> Self {
        netlist::with(|netlist| netlist.memories[self.0].reads_first = true);
        self
    }

    /// Width of its addresses.
    pub fn address_bits(self) -> u32 {
        netlist::with(|netlist| tracefab_schema::layout::bits_for(u64::from(netlist.memories[self.0].depth - 1)))
    }

    /// Returns the width of a word.
    #[track_caller]
    fn check_port(self, enable: Sig, address: Sig) -> u32 {
        assert_eq!((enable.width(), address.width()), (1, self.address_bits()), "widths of enable and address");
        netlist::with(|netlist| netlist.memories[self.0].width)
    }
}
