//! The CPU port: software events, commands and the drain. Its registers are [`tracefab_schema::control::cpu`].

mod bus;
mod header;

use std::collections::BTreeMap;

pub use header::c_header;
use tracefab_schema::Layout;
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::cpu::{
    COMMAND_ADDRESS, CpuMap, DRAIN_ADDRESS, DRAIN_BYTES, EventWords, LAYOUT_ADDRESS, PortBits, STATUS_ADDRESS,
};
use tracefab_schema::model::BusProtocol;

use self::bus::{BusRead, BusWrite, is_at};
use super::gather::{empty_word, gather};
use super::outgoing::Outgoing;
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, one_hot_mux, ports};

const ABOUT_WRITES: &str = "The registers through which firmware writes events and gives commands. Each acts in the \
cycle in which its write is acknowledged. Reset clears the words of long events.";
const ABOUT_READS: &str = "The registers that firmware reads. Reset drops the bytes that wait to be drained.";

ports! {
    struct Written {
        command: Write,
        /// Firmware has written the event's last word
        fires: BTreeMap<String, Sig>,
        field: BTreeMap<String, BTreeMap<String, Sig>>,
    }

    struct ReadInputs {
        read: BusRead,
        /// The recorder is armed, has triggered, is done
        flags: Sig,
        /// Packets and replies
        bytes: Option<Stream>,
    }
}

/// The link of a core whose firmware reads the packets.
pub struct Drain;

impl Transport for Drain {
    fn commands(&self, _: &Design, _: Clock, _: &RegisterMap) -> Option<Write> {
        None
    }

    fn send(&self, design: &Design, clock: Clock, outgoing: Outgoing) -> Option<Stream> {
        Some(outgoing.framed(design, clock))
    }
}

pub struct CpuPort {
    written: Written,
    read: BusRead,
}

impl CpuPort {
    pub fn new(design: &Design, clock: Clock, layout: &Layout, protocol: BusProtocol, settings: &RegisterMap) -> Self {
        let map = CpuMap::new(layout);
        let (write, read) = bus::slave(design, clock, protocol, map.address_bits);
        let written = design.module("cpu_writes", clock, ABOUT_WRITES, ("write", write), |b, (_, write)| {
            let word = b.hold("written", write.starts, write.data).note("The word last written");
            let (command, beyond) = (word.bits(0..Write::word_bits(settings)), word.above(Write::word_bits(settings)));
            let command =
                Write { valid: wrote(b, "is_command", write, COMMAND_ADDRESS) & !beyond.any(), word: command };
            let events = map.events.iter().map(|words| {
                let name = &layout.schema.events[words.event].name;
                let (fires, fields) = software_event(b, name, words, write, word);
                ((name.clone(), fires), (name.clone(), fields))
            });
            let (fires, field) = events.unzip();
            Written { command, fires, field }
        });
        Self { written, read }
    }

    pub fn commands(&self) -> Write {
        self.written.command
    }

    /// The strobe of the software event `name`, and the value of each of its ports.
    pub fn event(&self, name: &str) -> (Sig, Vec<(String, Sig)>) {
        (self.written.fires[name], self.written.field[name].clone().into_iter().collect())
    }

    /// Answers reads; `bytes` are those that the CPU drains, if it is the link.
    pub fn serve_reads(self, design: &Design, clock: Clock, layout_id: u32, flags: Sig, bytes: Option<Stream>) {
        let inputs = ReadInputs { read: self.read, flags, bytes };
        design.module("cpu_reads", clock, ABOUT_READS, inputs, |b, ReadInputs { read, flags, bytes }| {
            let empty = empty_word(8 * DRAIN_BYTES);
            let drained = bytes.map_or(empty, |bytes| {
                let taken = b.state("taken", 1, 0).note("The closed word has been read");
                let gathered = gather(b, bytes, 8 * DRAIN_BYTES, taken);
                taken.otherwise(read.starts & is_at(read.address, DRAIN_ADDRESS) & gathered.closed);
                b.wire("drained", gathered.closed.mux(gathered.word, empty))
            });
            let layout_id = constant(layout_id.into(), 32).named("LAYOUT_ID");
            let registers = [(LAYOUT_ADDRESS, layout_id), (STATUS_ADDRESS, flags), (DRAIN_ADDRESS, drained)];
            let chosen = registers.map(|(address, value)| (is_at(read.address, address), value.resize(32)));
            read.data.drive(one_hot_mux(32, chosen));
        });
    }
}

/// High while a write to `address` is acknowledged.
fn wrote(b: Block, name: &str, write: BusWrite, address: u32) -> Sig {
    b.flag(name, write.starts & is_at(write.address, address))
}

/// The event's strobe and ports. Its last word is `written`, the word last written anywhere.
fn software_event(
    b: Block,
    name: &str,
    words: &EventWords,
    write: BusWrite,
    written: Sig,
) -> (Sig, BTreeMap<String, Sig>) {
    let address = |word: u32| words.address + 4 * word;
    // Words that firmware never wrote read as zero rather than as whatever the device woke up with.
    let staged = (0..words.words - 1).map(|word| {
        let is_written = wrote(b, &format!("{name}_writes_{word}"), write, address(word));
        b.hold_flag(&format!("{name}_word_{word}"), is_written, written)
    });
    let bits = concat(staged.chain([written]));
    let port = |port: &PortBits| (port.port.clone(), bits.bits(port.offset_bits..port.offset_bits + port.bits));
    (wrote(b, &format!("fires_{name}"), write, address(words.words - 1)), words.ports.iter().map(port).collect())
}
