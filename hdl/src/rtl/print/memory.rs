//! Prints a module's memories: as arrays that synthesis infers, or as instances of the ECP5's block RAM.

use std::collections::BTreeSet;

use tracefab_schema::model::Family;

use super::expression::Expressions;
use super::scope::Scope;
use super::text::{Text, range};
use crate::rtl::fabric::{Fabric, Storage};
use crate::rtl::netlist::{Contents, Driver, MemoryInfo, Netlist, Port, TOP};

/// Addresses that hold the same word share a `case` item, within runs this long.
const ROM_WORDS_PER_RUN: usize = 256;

pub(super) struct Memories<'a> {
    pub scope: &'a Scope,
    pub expressions: Expressions<'a>,
}

/// The module that every vendor RAM of the design instantiates.
pub(super) fn vendor_ram_module(netlist: &Netlist) -> String {
    include_str!("ecp5_ram.v").replace("NAME", &vendor_ram_name(netlist))
}

fn vendor_ram_name(netlist: &Netlist) -> String {
    format!("{}_ecp5_ram", netlist.blocks[TOP].name)
}

impl Memories<'_> {
    /// Each RAM that synthesis infers, with its name.
    fn arrays(&self) -> impl Iterator<Item = (&MemoryInfo, &String)> {
        let memories =
            self.scope.memories.iter().map(|(memory, name)| (&self.expressions.netlist.memories[*memory], name));
        memories.filter(|(memory, _)| matches!(memory.contents, Contents::Written { .. }))
    }

    pub fn declare(&self, out: &mut Text) {
        for (memory, name) in self.arrays() {
            // Yosys and Vivado read `ram_style`, and Quartus `ramstyle`.
            let (style, quartus) = match Storage::choose(self.expressions.netlist.family, memory.depth) {
                Storage::Registers => ("registers", Some("logic")),
                Storage::LutRam => ("distributed", None),
                Storage::BlockRam => ("block", (!memory.reads_first).then_some("no_rw_check")),
            };
            let quartus = quartus.map_or(String::new(), |style| format!(", ramstyle = \"{style}\""));
            let collisions = if memory.reads_first { "" } else { ", no_rw_check" };
            out.paragraph();
            out.line(1, &format!("(* ram_style = \"{style}\"{quartus}{collisions} *)"));
            out.line(1, &format!("reg  {:7} {name} [0:{}];", range(memory.width), memory.depth - 1));
        }
    }

    pub fn print_ports(&self, out: &mut Text) {
        let (netlist, text) = (self.expressions.netlist, |signal| self.expressions.text(signal));
        for (memory, name) in self.arrays() {
            let Contents::Written { port, data } = memory.contents else { continue };
            let word = format!("{name}[{}]", text(port.address));
            if netlist.width(port.enable) == 1 {
                self.print_process(out, port, &format!("{word} <= {};", text(data)));
                continue;
            }
            out.paragraph();
            out.line(1, &format!("always @({}) begin", self.expressions.edge(port.clock)));
            for (byte, lsb) in (0..memory.width).step_by(8).enumerate() {
                let (top, enables) = ((memory.width - lsb).min(8) - 1, text(port.enable));
                out.line(2, &format!("if ({enables}[{byte}]) {word}[{}:{lsb}] <= {}[{top}:0];", lsb + top, text(data)));
            }
            out.line(1, "end");
        }
        for &net in &self.scope.nets {
            let Driver::Read { memory: index, port, output_enable } = netlist.nets[net].driver else { continue };
            let (memory, target) = (&netlist.memories[index], self.scope.names.net(net));
            match (&memory.contents, output_enable) {
                (Contents::Fixed(words), _) => self.print_rom(out, target, port, words, memory.width),
                (&Contents::Written { port: write, data }, Some(output_enable)) => {
                    let ram_width = Fabric::of(Family::Ecp5).block_ram_width(memory.depth).unwrap_or(1);
                    let (width, address_bits) = (memory.width, netlist.width(port.address));
                    let shape = format!(".WIDTH({width}), .ADDRESS_BITS({address_bits}), .RAM_WIDTH({ram_width})");
                    let pins = [
                        ("write_clk", write.clock.signal),
                        ("write_enable", write.enable),
                        ("write_address", write.address),
                        ("write_data", data),
                        ("read_clk", port.clock.signal),
                        ("read_enable", port.enable),
                        ("read_address", port.address),
                        ("output_enable", output_enable),
                    ];
                    let mut pins = pins.map(|(pin, value)| (pin, text(value))).to_vec();
                    pins.push(("read_data", target.to_owned()));
                    out.instance(
                        &format!("{} #({shape}) {}", vendor_ram_name(netlist), self.scope.vendor_rams[&net]),
                        &pins,
                    );
                }
                _ => {
                    let word = format!("{}[{}]", self.scope.memories[&index], text(port.address));
                    self.print_process(out, port, &format!("{target} <= {word};"));
                }
            }
        }
    }

    fn print_process(&self, out: &mut Text, Port { clock, enable, .. }: Port, statement: &str) {
        let is_always = self.expressions.is_always(enable);
        let test = if is_always { String::new() } else { format!("if ({}) ", self.expressions.text(enable)) };
        out.paragraph();
        out.line(1, &format!("always @({})", self.expressions.edge(clock)));
        out.line(2, &format!("{test}{statement}"));
    }

    fn print_rom(&self, out: &mut Text, target: &str, port: Port, words: &[u8], width: u32) {
        let bits = self.expressions.netlist.width(port.address);
        let head = format!("(* rom_style = \"block\" *) case ({})", self.expressions.text(port.address));
        self.print_process(out, port, &head);
        let listed: Vec<_> = words.iter().enumerate().collect();
        for run in listed.chunks(ROM_WORDS_PER_RUN) {
            for value in run.iter().map(|(_, word)| **word).filter(|word| *word != 0).collect::<BTreeSet<_>>() {
                let holders = run.iter().filter(|(_, word)| **word == value);
                let addresses: Vec<_> = holders.map(|(at, _)| format!("{bits}'d{at}")).collect();
                out.line(3, &format!("{}: {target} <= {width}'d{value};", addresses.join(", ")));
            }
        }
        out.line(3, &format!("default: {target} <= {width}'d0;"));
        out.line(2, "endcase");
    }
}
