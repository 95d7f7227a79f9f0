//! Prints a checked design as one Verilog-2005 file.

use std::collections::{BTreeMap, BTreeSet};

use super::design::{Crossing, Port, RegisterPath, Verilog};
use super::expression::Expressions;
use super::names::Names;
use super::netlist::{Contents, Driver, MemoryInfo, Netlist, Node, Primitive, Register, TOP};
use super::text::{Text, pin_list};
use super::{Clock, Sig};

/// Addresses that hold the same word share a `case` item, within runs this long.
const ROM_WORDS_PER_RUN: usize = 256;
/// A memory this small is cheaper and faster in logic, so the choice is left to the synthesis tool.
const FEW_WORDS: u32 = 16;

pub(super) fn file(netlist: &Netlist, live: &[bool], ports: Vec<Port>, crossings: &[Crossing<usize>]) -> Verilog {
    let mut modules: Vec<_> = (0..netlist.blocks.len()).map(|block| Module::new(netlist, block)).collect();
    for net in (0..live.len()).filter(|net| live[*net]) {
        let module = &mut modules[netlist.nets[net].block];
        module.nets.push(net);
        netlist.sources(net).into_iter().for_each(|source| module.record_reads(source));
    }
    connect(netlist, &mut modules);
    let (top, blocks) = modules.split_first().expect("the top module always exists");
    let blocks: Vec<_> = blocks.iter().filter(|block| !block.nets.is_empty()).collect();

    let mut out = Text::default();
    out.comment(0, &netlist.blocks[TOP].comment);
    out.comment(0, "\nTo instantiate it:\n");
    let name = &netlist.blocks[TOP].name;
    out.line(0, &format!("//   {name} u_{name} ("));
    let pins: Vec<_> = ports.iter().map(|port| (port.name.as_str(), port.name.as_str())).collect();
    pin_list(&pins).iter().for_each(|pin| out.line(0, &format!("//     {pin}")));
    out.line(0, "//   );");
    out.raw("\n/* verilator lint_save */\n/* verilator lint_off DECLFILENAME */\n");
    out.raw("/* verilator lint_off TIMESCALEMOD */\n`default_nettype none\n\n");
    top.print(&mut out, &blocks);
    for block in &blocks {
        out.raw("\n");
        out.comment(0, &netlist.blocks[block.block].comment);
        block.print(&mut out, &[]);
    }
    out.raw("\n`default_nettype wire\n/* verilator lint_restore */\n");

    let memories = blocks.iter().flat_map(|block| block.memories.keys()).map(|memory| &netlist.memories[*memory]);
    let path = |net: usize| {
        let module = &modules[netlist.nets[net].block];
        let (instance, name) = (module.instance.clone(), module.names.net(net).to_owned());
        RegisterPath { instance, name, bits: netlist.nets[net].width }
    };
    let crossings = crossings.iter().map(|crossing| crossing.map(path));
    Verilog {
        text: out.0,
        ports,
        memory_bits: memories.map(|memory| u64::from(memory.width) * u64::from(memory.depth)).sum(),
        crossings: crossings.collect(),
    }
}

/// Turns every net read outside its block into ports and a wire in the top module, and names everything.
fn connect(netlist: &Netlist, modules: &mut [Module]) {
    let foreign = |module: &Module| -> Vec<usize> {
        module.reads.keys().copied().filter(|net| netlist.nets[*net].block != module.block).collect()
    };
    let shared: BTreeSet<usize> = modules.iter().flat_map(foreign).collect();
    let outer_name = |net: usize| match &netlist.nets[net] {
        net if net.block == TOP => net.name.clone(),
        net => format!("{}_{}", netlist.blocks[net.block].name, net.name),
    };
    let (top, blocks) = modules.split_first_mut().expect("the top module always exists");
    for net in &top.nets {
        top.names.name_net(*net, &netlist.nets[*net].name);
    }
    top.names.claim(&top.name);
    for net in shared.iter().filter(|net| netlist.nets[**net].block != TOP) {
        top.names.name_net(*net, &outer_name(*net));
    }
    for module in blocks {
        module.instance = top.names.claim(&format!("u_{}", netlist.blocks[module.block].name));
        module.inputs = foreign(module);
        module.outputs = module.nets.iter().copied().filter(|net| shared.contains(net)).collect();
        for hidden in [&module.instance, &module.name, &top.name] {
            module.names.claim(hidden);
        }
        for net in &module.inputs {
            module.names.name_net(*net, &outer_name(*net));
            top.mark_read(*net, 0, netlist.nets[*net].width);
        }
        for net in module.outputs.clone() {
            module.mark_read(net, 0, netlist.nets[net].width);
        }
        for net in &module.nets {
            module.names.name_net(*net, &netlist.nets[*net].name);
            if let Driver::Read { memory, .. } = netlist.nets[*net].driver {
                module.memories.entry(memory).or_insert_with(|| module.names.claim(&netlist.memories[memory].name));
            }
        }
        module.unused = module.names.claim("unused");
    }
    top.unused = top.names.claim("unused");
}

struct Module<'a> {
    netlist: &'a Netlist,
    block: usize,
    name: String,
    instance: String,
    /// The name of the wire that gathers unread bits, which keeps lint quiet.
    unused: String,
    names: Names,
    nets: Vec<usize>,
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    memories: BTreeMap<usize, String>,
    /// For each net that the module reads, which of its bits.
    reads: BTreeMap<usize, Vec<bool>>,
}

impl<'a> Module<'a> {
    fn new(netlist: &'a Netlist, block: usize) -> Self {
        let top = &netlist.blocks[TOP].name;
        let name = if block == TOP { top.clone() } else { format!("{top}_{}", netlist.blocks[block].name) };
        let (instance, unused, names, nets, inputs, outputs, memories, reads) = Default::default();
        Self { netlist, block, name, instance, unused, names, nets, inputs, outputs, memories, reads }
    }

    fn record_reads(&mut self, signal: Sig) {
        self.netlist.visit(signal, &mut |net, lsb, width| self.mark_read(net, lsb, width));
    }

    fn mark_read(&mut self, net: usize, lsb: u32, width: u32) {
        let bits = self.reads.entry(net).or_insert_with(|| vec![false; self.netlist.nets[net].width as usize]);
        bits[lsb as usize..][..width as usize].fill(true);
    }

    fn registers(&self) -> impl Iterator<Item = (usize, &'a Register)> {
        self.nets.iter().filter_map(|net| match &self.netlist.nets[*net].driver {
            Driver::Register(register) => Some((*net, register)),
            _ => None,
        })
    }

    fn expressions(&self) -> Expressions<'_> {
        Expressions { netlist: self.netlist, names: &self.names }
    }

    fn text(&self, signal: Sig) -> String {
        self.expressions().text(signal)
    }

    fn is_always(&self, condition: Sig) -> bool {
        matches!(self.netlist.node(condition), Node::Constant(bits) if bits[0])
    }

    /// `reg  [7:0]  name`, after any attribute and `direction`.
    fn declaration(&self, net: usize, direction: &str) -> String {
        let info = &self.netlist.nets[net];
        let (attribute, kind) = match &info.driver {
            _ if info.block != self.block => ("", "wire"),
            Driver::Register(register) if register.synchronizer => ("(* ASYNC_REG = \"TRUE\" *) ", "reg"),
            Driver::Register(_) | Driver::Read { .. } => ("", "reg"),
            _ => ("", "wire"),
        };
        format!("{attribute}{direction}{kind:4} {:7} {}", range(info.width), self.names.net(net))
    }

    fn print(&self, out: &mut Text, children: &[&Module]) {
        let nets = &self.netlist.nets;
        let direction = |net: usize| match nets[net].driver {
            _ if nets[net].block != self.block => Some("input  "),
            Driver::Input(_) => Some("input  "),
            Driver::Output(_) => Some("output "),
            _ => self.outputs.binary_search(&net).ok().map(|_| "output "),
        };
        let ports: Vec<_> = self.inputs.iter().chain(&self.nets).filter(|net| direction(**net).is_some()).collect();
        out.line(0, &format!("module {} (", self.name));
        out.table(ports.iter().enumerate().map(|(index, net)| {
            let comma = if index + 1 < ports.len() { "," } else { "" };
            (self.declaration(**net, direction(**net).unwrap_or_default()) + comma, nets[**net].comment.as_str())
        }));
        out.line(0, ");");

        let is_declared_early =
            |net: &&usize| direction(**net).is_none() && !matches!(nets[**net].driver, Driver::Wire(_));
        let early = children.iter().flat_map(|child| &child.outputs).chain(self.nets.iter().filter(is_declared_early));
        out.table(early.map(|net| (self.declaration(*net, "") + ";", nets[*net].comment.as_str())));
        for (memory, name) in &self.memories {
            let MemoryInfo { width, depth, contents, .. } = &self.netlist.memories[*memory];
            if let Contents::Written { .. } = contents {
                let style = if *depth > FEW_WORDS { "ram_style = \"block\", " } else { "" };
                out.line(1, &format!("(* {style}no_rw_check *)"));
                out.line(1, &format!("reg  {:7} {name} [0:{}];", range(*width), depth - 1));
            }
        }
        out.paragraph();
        for net in &self.nets {
            if let Driver::Wire(value) = nets[*net].driver {
                let is_port = direction(*net).is_some();
                out.comment(1, if is_port { "" } else { &nets[*net].comment });
                let target =
                    if is_port { format!("assign {}", self.names.net(*net)) } else { self.declaration(*net, "") };
                out.line(1, &format!("{target} = {};", self.text(value)));
            }
        }
        for net in &self.nets {
            if let Driver::Output(value) | Driver::Forward(Some(value)) = nets[*net].driver {
                out.line(1, &format!("assign {} = {};", self.names.net(*net), self.text(value)));
            }
        }
        self.print_unused(out);
        self.print_registers(out);
        self.print_memory_ports(out);
        let is_here = |primitive: &&Primitive| primitive.outputs.iter().all(|pin| self.nets.contains(&pin.1));
        let primitives = self.netlist.primitives.iter().filter(|primitive| primitive.block == self.block);
        primitives.filter(is_here).for_each(|primitive| self.print_primitive(out, primitive));
        for child in children {
            let pins =
                child.inputs.iter().chain(&child.outputs).map(|net| (child.names.net(*net), self.names.net(*net)));
            out.instance(&format!("{} {}", child.name, child.instance), &pins.collect::<Vec<_>>());
        }
        out.close("endmodule");
    }

    fn print_unused(&self, out: &mut Text) {
        let mut pieces = Vec::new();
        let visible: BTreeSet<_> = self.nets.iter().chain(self.reads.keys()).copied().collect();
        for net in visible.into_iter().filter(|net| !matches!(self.netlist.nets[*net].driver, Driver::Output(_))) {
            let unread = vec![false; self.netlist.nets[net].width as usize];
            let mut lsb = 0;
            for run in self.reads.get(&net).unwrap_or(&unread).chunk_by(|a, b| a == b) {
                pieces.extend((!run[0]).then(|| self.expressions().bits(net, lsb, run.len() as u32)));
                lsb += run.len() as u32;
            }
        }
        if !pieces.is_empty() {
            out.line(1, &format!("wire         {} = &{{1'b0, {}}};", self.unused, pieces.join(", ")));
        }
    }

    fn edge(&self, clock: Clock) -> String {
        format!("{} {}", if clock.falling { "negedge" } else { "posedge" }, self.text(clock.signal))
    }

    fn print_registers(&self, out: &mut Text) {
        let mut processes: Vec<(String, Vec<String>)> = Vec::new();
        for (net, register) in self.registers() {
            let (name, width) = (self.names.net(net), self.netlist.nets[net].width);
            let mut events = self.edge(register.clock);
            let mut lines = Vec::new();
            if let Some(preset) = register.preset {
                events += &format!(" or posedge {}", self.text(preset));
                lines.push(format!("if ({}) {name} <= ~{width}'d0;", self.text(preset)));
            }
            for (condition, value) in &register.updates {
                let otherwise = if lines.is_empty() { "" } else { "else " };
                let always = self.is_always(*condition);
                let test = if always { String::new() } else { format!("if ({}) ", self.text(*condition)) };
                lines.push(format!("{otherwise}{test}{name} <= {};", self.text(*value)));
                if always {
                    break;
                }
            }
            // Synthesis accepts one `if` in a process with an asynchronous set.
            match processes.iter_mut().find(|process| process.0 == events && register.preset.is_none()) {
                Some((_, earlier)) => {
                    let is_choice = |line: &String| line.starts_with("if ") || line.starts_with("else ");
                    earlier.extend(earlier.last().into_iter().chain(&lines).any(is_choice).then(String::new));
                    earlier.extend(lines);
                }
                None => processes.push((events, lines)),
            }
        }
        for (events, lines) in processes {
            out.paragraph();
            out.line(1, &format!("always @({events}) begin"));
            lines.iter().for_each(|line| out.line(2, line));
            out.line(1, "end");
        }
    }

    fn print_memory_ports(&self, out: &mut Text) {
        let open = |out: &mut Text, clock: Clock, enable: Sig| {
            out.paragraph();
            let test = if self.is_always(enable) { String::new() } else { format!(" if ({})", self.text(enable)) };
            out.line(1, &format!("always @({}){test}", self.edge(clock)));
        };
        for (memory, name) in &self.memories {
            if let Contents::Written { clock, enable, address, data } = self.netlist.memories[*memory].contents {
                open(out, clock, enable);
                out.line(2, &format!("{name}[{}] <= {};", self.text(address), self.text(data)));
            }
        }
        for net in &self.nets {
            let Driver::Read { memory, clock, enable, address } = self.netlist.nets[*net].driver else { continue };
            let target = self.names.net(*net);
            open(out, clock, enable);
            if let Contents::Fixed(words) = &self.netlist.memories[memory].contents {
                let (bits, width) = (self.netlist.width(address), self.netlist.nets[*net].width);
                out.line(2, &format!("(* rom_style = \"block\" *) case ({})", self.text(address)));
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
            } else {
                out.line(2, &format!("{target} <= {}[{}];", self.memories[&memory], self.text(address)));
            }
        }
    }

    fn print_primitive(&self, out: &mut Text, primitive: &Primitive) {
        let parameters: Vec<_> = primitive.parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
        let parameters = if parameters.is_empty() { String::new() } else { format!(" #({})", parameters.join(", ")) };
        let inputs: Vec<_> = primitive.inputs.iter().map(|(pin, value)| (pin.as_str(), self.text(*value))).collect();
        let inputs = inputs.iter().map(|(pin, value)| (*pin, value.as_str()));
        let outputs = primitive.outputs.iter().map(|(pin, net)| (pin.as_str(), self.names.net(*net)));
        let head = format!("{}{parameters} u_{}", primitive.module, primitive.module.to_lowercase());
        out.instance(&head, &inputs.chain(outputs).collect::<Vec<_>>());
    }
}

fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0]", width - 1) }
}
