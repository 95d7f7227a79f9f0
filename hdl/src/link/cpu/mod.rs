//! The CPU port: software events, commands and the drain. Its registers are [`tracefab_schema::control::cpu`].

mod bus;
mod header;

pub use header::c_header;
use tracefab_schema::Layout;
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::cpu::{
    COMMAND_ADDRESS, CpuMap, DRAIN_ADDRESS, DRAIN_BYTES, LAYOUT_ADDRESS, PortBits, STATUS_ADDRESS,
};
use tracefab_schema::model::BusProtocol;

use super::RecorderStatus;
use super::gather::{empty_word, gather};
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, one_hot_mux};

const ABOUT: &str = "The registers through which firmware writes events, gives commands and reads the trace. \
Every transfer is acknowledged in its second cycle. Reset abandons the one in progress.";

pub struct CpuPort<'a> {
    layout: &'a Layout,
    map: CpuMap,
    block: Block,
    bus: bus::Bus,
    /// The word last written.
    written: Sig,
}

impl<'a> CpuPort<'a> {
    pub fn new(design: &Design, clock: Clock, layout: &'a Layout, protocol: BusProtocol) -> Self {
        let map = CpuMap::new(layout);
        let block = design.block("cpu", clock, ABOUT);
        let bus = bus::slave(design, block, protocol, map.address_bits);
        let written = block.hold("written", bus.write.starts, bus.write.data);
        Self { layout, map, block, bus, written }
    }

    /// High while a write to `address` is acknowledged.
    fn wrote(&self, name: &str, address: u32) -> Sig {
        self.block.flag(name, self.bus.write.starts & self.bus.write.is_at(address))
    }

    pub fn commands(&self, map: &RegisterMap) -> Write {
        let (word, beyond) = (Write::word_bits(map), self.written.above(Write::word_bits(map)));
        Write { valid: self.wrote("command", COMMAND_ADDRESS) & !beyond.any(), word: self.written.bits(0..word) }
    }

    /// The strobe of a software event, and the value of each of its ports.
    pub fn event(&self, event: usize) -> (Sig, Vec<(String, Sig)>) {
        let name = &self.layout.schema.events[event].name;
        let words = self.map.events.iter().find(|words| words.event == event).expect("it is a software event");
        let address = |word: u32| words.address + 4 * word;
        // Words that firmware never wrote read as zero rather than as whatever the device woke up with.
        let staged = (0..words.words - 1).map(|word| {
            let is_written = self.wrote(&format!("{name}_writes_{word}"), address(word));
            self.block.hold_flag(&format!("{name}_word_{word}"), is_written, self.written)
        });
        let bits = concat(staged.chain([self.written]));
        let port = |port: &PortBits| (port.port.clone(), bits.bits(port.offset_bits..port.offset_bits + port.bits));
        (self.wrote(&format!("{name}_fires"), address(words.words - 1)), words.ports.iter().map(port).collect())
    }

    /// Answers reads; `bytes` are those that the CPU drains, if it is the link.
    pub fn serve_reads(&self, status: RecorderStatus, bytes: Option<Stream>) {
        let (b, read) = (self.block, self.bus.read);
        let empty = empty_word(8 * DRAIN_BYTES);
        let drained = bytes.map_or(empty, |bytes| {
            let taken = b.state("drained", 1, 0);
            let gathered = gather(b, bytes, 8 * DRAIN_BYTES, taken);
            taken.otherwise(read.starts & read.is_at(DRAIN_ADDRESS) & gathered.closed);
            gathered.closed.mux(gathered.word, empty)
        });
        let registers = [
            (LAYOUT_ADDRESS, constant(self.layout.id.into(), 32)),
            (STATUS_ADDRESS, status.flags()),
            (DRAIN_ADDRESS, drained),
        ];
        read.data.drive(one_hot_mux(32, registers.map(|(address, value)| (read.is_at(address), value.resize(32)))));
    }
}
