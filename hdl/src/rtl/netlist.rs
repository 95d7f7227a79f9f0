//! The design being built. It lives in a thread-local so that a signal is a plain `Copy` handle.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Clock, Sig};

#[derive(Default)]
pub(super) struct Netlist {
    pub nodes: Vec<(Node, u32)>,
    pub nets: Vec<Net>,
    pub blocks: Vec<BlockInfo>,
    pub memories: Vec<MemoryInfo>,
    pub primitives: Vec<Primitive>,
}

/// The top module's index among the blocks.
pub(super) const TOP: usize = 0;

#[derive(Clone, PartialEq)]
pub(super) enum Node {
    /// Least significant bit first.
    Constant(Vec<bool>),
    /// A net, from this bit up.
    Bits {
        net: usize,
        lsb: u32,
    },
    /// Least significant part first, each with the bit at which it ends. Shared, since it is sliced many times.
    Concat(Rc<[(Sig, u32)]>),
    Repeat(Sig),
    Not(Sig),
    /// `&`, `|` or `^` over all bits.
    Reduce(&'static str, Sig),
    /// `&`, `|` or `^` between two or more operands.
    Bitwise(&'static str, Vec<Sig>),
    /// Arithmetic and comparisons.
    Binary(&'static str, Sig, Sig),
    Mux(Sig, Sig, Sig),
}

pub(super) struct Net {
    pub name: String,
    pub width: u32,
    pub block: usize,
    pub comment: String,
    pub driver: Driver,
}

pub(super) enum Driver {
    /// A top-level input; without a clock it is asynchronous.
    Input(Option<Clock>),
    Output(Sig),
    Wire(Sig),
    /// A wire that is used before it is defined.
    Forward(Option<Sig>),
    Register(Register),
    Read {
        memory: usize,
        clock: Clock,
        enable: Sig,
        address: Sig,
    },
    /// An output of a vendor primitive, in this clock's domain.
    Primitive(Option<Clock>),
}

pub(super) struct Register {
    pub clock: Clock,
    /// The first whose condition holds decides the next value.
    pub updates: Vec<(Sig, Sig)>,
    /// Sets every bit at once, without a clock.
    pub preset: Option<Sig>,
    /// May sample another clock domain.
    pub crosses: bool,
    pub synchronizer: bool,
}

pub(super) struct BlockInfo {
    pub name: String,
    pub comment: String,
}

pub(super) struct MemoryInfo {
    pub name: String,
    pub block: usize,
    pub width: u32,
    pub depth: u32,
    pub contents: Contents,
}

pub(super) enum Contents {
    Unwritten,
    Written { clock: Clock, enable: Sig, address: Sig, data: Sig },
    Fixed(Vec<u8>),
}

pub(super) struct Primitive {
    pub module: String,
    pub block: usize,
    pub parameters: Vec<(String, String)>,
    pub inputs: Vec<(String, Sig)>,
    pub outputs: Vec<(String, usize)>,
}

thread_local!(static NETLIST: RefCell<Netlist> = RefCell::default());

pub(super) fn with<T>(action: impl FnOnce(&mut Netlist) -> T) -> T {
    NETLIST.with_borrow_mut(action)
}

impl Netlist {
    pub fn node(&self, signal: Sig) -> &Node {
        &self.nodes[signal.0 as usize].0
    }

    pub fn width(&self, signal: Sig) -> u32 {
        self.nodes[signal.0 as usize].1
    }

    /// Calls `visit` with the net, lowest bit and width of every piece of a net that `signal` reads.
    pub fn visit(&self, signal: Sig, visit: &mut impl FnMut(usize, u32, u32)) {
        match self.node(signal) {
            Node::Constant(_) => {}
            Node::Bits { net, lsb } => visit(*net, *lsb, self.width(signal)),
            Node::Concat(parts) => parts.iter().for_each(|(part, _)| self.visit(*part, visit)),
            Node::Bitwise(_, parts) => parts.iter().for_each(|part| self.visit(*part, visit)),
            Node::Repeat(a) | Node::Not(a) | Node::Reduce(_, a) => self.visit(*a, visit),
            Node::Binary(_, a, b) => [a, b].into_iter().for_each(|part| self.visit(*part, visit)),
            Node::Mux(a, b, c) => [a, b, c].into_iter().for_each(|part| self.visit(*part, visit)),
        }
    }

    /// Everything that the logic driving `net` reads, clocks included. All of it is read in the net's own block.
    pub fn sources(&self, net: usize) -> Vec<Sig> {
        match &self.nets[net].driver {
            Driver::Input(_) => Vec::new(),
            Driver::Output(value) | Driver::Wire(value) => vec![*value],
            Driver::Forward(value) => value.iter().copied().collect(),
            Driver::Register(register) => {
                let updates = register.updates.iter().flat_map(|(condition, value)| [*condition, *value]);
                [register.clock.signal].into_iter().chain(register.preset).chain(updates).collect()
            }
            Driver::Read { memory, clock, enable, address } => {
                let mut sources = vec![clock.signal, *enable, *address];
                if let Contents::Written { clock, enable, address, data } = self.memories[*memory].contents {
                    sources.extend([clock.signal, enable, address, data]);
                }
                sources
            }
            Driver::Primitive(_) => {
                let owners = self.primitives.iter().filter(|owner| owner.outputs.iter().any(|pin| pin.1 == net));
                owners.flat_map(|owner| owner.inputs.iter().map(|pin| pin.1)).collect()
            }
        }
    }

    /// `block.net`, for messages.
    pub fn path(&self, net: usize) -> String {
        format!("{}.{}", self.blocks[self.nets[net].block].name, self.nets[net].name)
    }
}
