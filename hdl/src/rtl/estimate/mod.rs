//! Estimates what a design takes of an FPGA, by a rough synthesis: from the outputs back, a bit at a time.

mod gates;

use std::collections::{BTreeSet, HashMap};

use tracefab_schema::model::Family;

use self::gates::{Bit, Gates, HIGH, LOW};
use super::fabric::{Fabric, Storage};
use super::netlist::{Contents, Driver, Netlist, Node, OneHot, Register, Sig};
use super::report::Resources;

/// LUTs of four inputs for each input of a wide multiplexer.
const LUTS_PER_CHOICE: f64 = 0.75;

pub(super) fn resources(netlist: &Netlist, family: Family) -> Resources {
    let (words, pending, roots, flip_flops, adders, carries, reads) = Default::default();
    let mut synthesis =
        Synthesis { netlist, gates: Gates::new(), words, pending, roots, flip_flops, adders, carries, reads };
    for net in &netlist.nets {
        if let Driver::Output(value) = net.driver {
            synthesis.keep(value);
        }
    }
    while let Some((net, at)) = synthesis.pending.pop() {
        synthesis.add_storage(net, at);
    }
    synthesis.count(family)
}

struct Synthesis<'a> {
    netlist: &'a Netlist,
    gates: Gates,
    /// The bits that have been worked out, by node or net.
    words: HashMap<(Place, u32), Bit>,
    /// Bits of registers and memories that are read, and whose inputs have not been worked out yet.
    pending: Vec<(usize, u32)>,
    /// Bits that flip-flops, adders, memories and outputs read.
    roots: Vec<Bit>,
    /// The data input of each flip-flop, by all of its inputs: synthesis merges equal ones.
    flip_flops: HashMap<Vec<Bit>, Bit>,
    /// The output of each bit of an adder or comparator.
    adders: BTreeSet<Bit>,
    /// The same by adder, as far up as it is read.
    carries: HashMap<Sig, Vec<Bit>>,
    /// The read ports that are in use.
    reads: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Node(Sig),
    Net(usize),
}

impl Synthesis<'_> {
    fn word(&mut self, signal: Sig) -> Vec<Bit> {
        (0..self.netlist.width(signal)).map(|at| self.bit(signal, at)).collect()
    }

    fn keep(&mut self, signal: Sig) {
        let bits = self.word(signal);
        self.roots.extend(bits);
    }

    fn bit(&mut self, signal: Sig, at: u32) -> Bit {
        self.remembered(Place::Node(signal), at)
    }

    fn remembered(&mut self, place: Place, at: u32) -> Bit {
        if let Some(bit) = self.words.get(&(place, at)) {
            return *bit;
        }
        let bit = match place {
            Place::Node(signal) => self.node_bit(signal, at),
            Place::Net(net) => self.net_bit(net, at),
        };
        self.words.insert((place, at), bit);
        bit
    }

    fn node_bit(&mut self, signal: Sig, at: u32) -> Bit {
        let netlist = self.netlist;
        match *netlist.node(signal) {
            Node::Constant(ref bits) => [LOW, HIGH][usize::from(bits[at as usize])],
            Node::Bits { net, lsb } => self.remembered(Place::Net(net), lsb + at),
            Node::Concat(ref parts) => {
                let (part, end) = parts[parts.partition_point(|(_, end)| *end <= at)];
                self.bit(part, at + netlist.width(part) - end)
            }
            Node::Repeat(bit) => self.bit(bit, 0),
            Node::Not(value) => !self.bit(value, at),
            Node::Reduce(operator, value) => {
                let bits = self.word(value);
                self.gates.reduce(operator, &bits)
            }
            Node::Bitwise(operator, ref operands) => {
                let bits: Vec<_> = operands.iter().map(|operand| self.bit(*operand, at)).collect();
                self.gates.reduce(operator, &bits)
            }
            Node::Mux(condition, then, otherwise) => {
                let (condition, then, otherwise) =
                    (self.bit(condition, 0), self.bit(then, at), self.bit(otherwise, at));
                self.gates.mux(condition, then, otherwise)
            }
            Node::Part(whole, index) => {
                self.selected(whole, index, (at..netlist.width(whole)).step_by(netlist.width(signal) as usize))
            }
            Node::Binary("<<", value, amount) => self.selected(value, amount, (0..=at).rev()),
            Node::Binary(operator @ ("==" | "!="), a, b) => {
                let pairs = self.word(a).into_iter().zip(self.word(b));
                let differences: Vec<_> = pairs.map(|(a, b)| self.gates.xor(a, b)).collect();
                let differs = self.gates.reduce("|", &differences);
                if operator == "==" { !differs } else { differs }
            }
            Node::Binary("+" | "-", a, b) => self.chain(signal, a, b, at),
            Node::Binary(_, a, b) => self.chain(signal, a, b, netlist.width(a) - 1),
        }
    }

    /// The bit of `value` at the one of `places` that `index` chooses.
    fn selected(&mut self, value: Sig, index: Sig, places: impl Iterator<Item = u32>) -> Bit {
        let mut options: Vec<_> = places.map(|at| self.bit(value, at)).collect();
        for digit in self.word(index) {
            options = options.chunks(2).map(|pair| self.gates.mux(digit, pair[pair.len() - 1], pair[0])).collect();
        }
        options[0]
    }

    /// Bit `at` of a carry chain, which needs every bit below it.
    fn chain(&mut self, chain: Sig, a: Sig, b: Sig, at: u32) -> Bit {
        for below in self.carries.get(&chain).map_or(0, Vec::len) as u32..=at {
            let (inputs, sum) = ([self.bit(a, below), self.bit(b, below)], self.gates.source());
            self.roots.extend(inputs);
            self.adders.insert(sum);
            self.carries.entry(chain).or_default().push(sum);
        }
        self.carries[&chain][at as usize]
    }

    fn net_bit(&mut self, net: usize, at: u32) -> Bit {
        match &self.netlist.nets[net].driver {
            Driver::Choice(arms) => self.first_of(arms, at),
            Driver::NextState(machine) => self.next_state(machine, at as usize),
            driver => driver.value().map(|value| self.bit(value, at)).unwrap_or_else(|| {
                self.pending.push((net, at));
                self.gates.source()
            }),
        }
    }

    /// The value of the first arm whose condition holds, or else of the last.
    fn first_of(&mut self, arms: &[(Sig, Sig)], at: u32) -> Bit {
        let Some(((_, last), earlier)) = arms.split_last() else { return LOW };
        earlier.iter().rfold(self.bit(*last, at), |otherwise, (condition, value)| {
            let (condition, then) = (self.bit(*condition, 0), self.bit(*value, at));
            self.gates.mux(condition, then, otherwise)
        })
    }

    fn next_state(&mut self, machine: &OneHot, target: usize) -> Bit {
        let level = |state: usize| if state == target { HIGH } else { LOW };
        let ways_in = machine.states.iter().enumerate().map(|(number, state)| {
            let leads_there = state.exits.iter().rfold(level(number), |otherwise, (condition, to)| {
                let condition = self.bit(*condition, 0);
                self.gates.mux(condition, level(*to), otherwise)
            });
            let is_current = self.bit(state.is_current, 0);
            self.gates.and(is_current, leads_there)
        });
        let ways_in: Vec<_> = ways_in.collect();
        self.gates.reduce("|", &ways_in)
    }

    fn add_storage(&mut self, net: usize, at: u32) {
        match &self.netlist.nets[net].driver {
            Driver::Register(register) => self.add_flip_flop(register, at),
            Driver::Read { .. } if !self.reads.insert(net) => {}
            _ => self.netlist.sources(net).into_iter().for_each(|source| self.keep(source)),
        }
    }

    /// A flip-flop has pins of its own for an enable and for a reset.
    fn add_flip_flop(&mut self, register: &Register, at: u32) {
        let (mut arms, mut inputs) = (&register.updates[..], vec![self.bit(register.clock.signal, 0)]);
        if let [(reset, value), rest @ ..] = arms
            && self.bit(*value, at).gate == LOW.gate
        {
            inputs.extend([self.bit(*reset, 0), self.bit(*value, at)]);
            arms = rest;
        }
        let conditions: Vec<_> = arms.iter().map(|arm| self.bit(arm.0, 0)).chain([LOW]).collect();
        let data = self.first_of(arms, at);
        inputs.extend([self.gates.reduce("|", &conditions), data]);
        if self.flip_flops.insert(inputs.clone(), data).is_none() {
            self.roots.extend(inputs);
        }
    }

    fn count(&self, family: Family) -> Resources {
        let fabric = Fabric::of(family);
        let cover = self.gates.cover(&self.roots, fabric.lut_inputs);
        let mut luts = f64::from(cover.luts) * fabric.luts_per_gate + self.adders.len() as f64;
        let (mut flip_flops, mut block_rams) = (self.flip_flops.len() as u32, 0);
        let has_own_lut = |data: &&Bit| {
            cover.readers[data.gate] == 1 && (!self.gates.is_source(**data) || self.adders.contains(data))
        };
        let mut paired = self.flip_flops.values().filter(has_own_lut).count() as u32;

        for net in &self.reads {
            let Driver::Read { memory, .. } = self.netlist.nets[*net].driver else { continue };
            let memory = &self.netlist.memories[memory];
            let (width, depth) = (memory.width, memory.depth);
            let is_rom = matches!(memory.contents, Contents::Fixed(_));
            let banks = match (Storage::choose(Some(family), depth), fabric.lut_ram) {
                (Storage::LutRam, Some((words, luts_per_bit))) if !is_rom => {
                    luts += f64::from(depth.div_ceil(words) * width) * luts_per_bit;
                    flip_flops += width;
                    depth.div_ceil(words)
                }
                (Storage::Registers, _) if !is_rom => {
                    (flip_flops, paired) = (flip_flops + (depth + 1) * width, paired + width);
                    depth
                }
                _ => {
                    let (count, banks) = fabric.block_rams(width, depth);
                    block_rams += count;
                    banks
                }
            };
            luts += if banks > 1 { f64::from(banks * width) * LUTS_PER_CHOICE } else { 0.0 };
        }
        let luts = luts as u32;
        let logic_cells = (family == Family::Ice40).then(|| luts + flip_flops - paired);
        Resources { block_rams, block_ram: fabric.block_ram, luts, flip_flops, logic_cells }
    }
}
