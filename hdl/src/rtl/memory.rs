//! Memories: one write port, and reads that take one cycle or two.

use tracefab_schema::model::Family;

use super::block::{Block, net};
use super::fabric::{Fabric, Storage};
use super::netlist::{self, Contents, Driver, MemoryInfo, Port, Sig};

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
        self.add_write(memory, Port { clock: self.clock, enable, address }, data);
    }

    /// The same with an enable for each byte of a word, from the lowest. All take the one byte `data`.
    #[track_caller]
    pub fn write_bytes(self, memory: Memory, enables: Sig, address: Sig, data: Sig) {
        let width = memory.check_port(enables.bit(0), address);
        assert_eq!((enables.width(), data.width()), (width.div_ceil(8), 8), "widths of enables and data");
        if width <= 8 {
            return self.write(memory, enables, address, data.resize(width));
        }
        // The printer picks bits of both by name.
        let (enable, data) = (self.wire("write_enables", enables), self.wire("write_byte", data));
        self.add_write(memory, Port { clock: self.clock, enable, address }, data);
    }

    #[track_caller]
    fn add_write(self, memory: Memory, port: Port, data: Sig) {
        netlist::with(|netlist| {
            let memory = &mut netlist.memories[memory.0];
            assert!(matches!(memory.contents, Contents::Unwritten), "{} has two drivers", memory.name);
            memory.contents = Contents::Written { port, data };
        });
    }

    /// The word at `address`, a cycle after `enable`; undefined if it was written in that cycle.
    /// The register belongs to the memory's block and runs on this clock.
    #[track_caller]
    pub fn read(self, memory: Memory, name: &str, enable: Sig, address: Sig) -> Sig {
        self.add_read(memory, name, Port { clock: self.clock, enable, address }, None)
    }

    /// The same through a second register, which takes the word in the cycles with `output_enable`. On an ECP5 that
    /// is the block RAM's own, without which a word takes most of a cycle to come out.
    #[track_caller]
    pub fn read_registered(self, memory: Memory, name: &str, enable: Sig, address: Sig, output_enable: Sig) -> Sig {
        if memory.is_vendor_ram() {
            self.add_read(memory, name, Port { clock: self.clock, enable, address }, Some(output_enable))
        } else {
            self.hold(name, output_enable, self.read(memory, &format!("{name}_early"), enable, address))
        }
    }

    #[track_caller]
    fn add_read(self, memory: Memory, name: &str, port: Port, output_enable: Option<Sig>) -> Sig {
        assert!(!port.clock.falling, "memories work on rising edges");
        let width = memory.check_port(port.enable, port.address);
        let block = netlist::with(|netlist| netlist.memories[memory.0].block);
        net(block, name, width, Driver::Read { memory: memory.0, port, output_enable })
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

    /// Whether it fits a row of ECP5 block RAMs side by side. Other families' tools infer the output register.
    fn is_vendor_ram(self) -> bool {
        netlist::with(|netlist| {
            let MemoryInfo { depth, ref contents, reads_first, .. } = netlist.memories[self.0];
            netlist.family == Some(Family::Ecp5)
                && Storage::choose(netlist.family, depth) == Storage::BlockRam
                && Fabric::of(Family::Ecp5).block_ram_width(depth).is_some()
                && !(reads_first || matches!(contents, Contents::Fixed(_)))
                && !matches!(contents, Contents::Written { port, .. } if netlist.width(port.enable) > 1)
        })
    }

    /// Returns the width of a word.
    #[track_caller]
    fn check_port(self, enable: Sig, address: Sig) -> u32 {
        assert_eq!((enable.width(), address.width()), (1, self.address_bits()), "widths of enable and address");
        netlist::with(|netlist| netlist.memories[self.0].width)
    }
}
