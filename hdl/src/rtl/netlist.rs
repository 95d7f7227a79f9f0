//! The design being built. It lives in a thread-local so that a signal is a plain `Copy` handle.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tracefab_schema::model::Family;

/// A value of one or more bits in the design being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sig(pub(super) u32);

/// A clock edge, and the synchronous reset of the registers on it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The net that clocks.
    pub signal: Sig,
    /// A synchronous reset, active high.
    pub reset: Option<Sig>,
    /// Whether its falling edge counts.
    pub falling: bool,
}

impl Clock {
    /// The rising edge of `signal`, with no reset.
    pub fn rising(signal: Sig) -> Self {
        Self { signal, reset: None, falling: false }
    }

    /// The same edge, with this reset.
    pub fn with_reset(self, reset: Sig) -> Self {
        Self { reset: Some(reset), ..self }
    }

    /// The falling edge. It is the same clock domain.
    pub fn falling(self) -> Self {
        Self { falling: true, ..self }
    }
}

#[derive(Default)]
pub(super) struct Netlist {
    pub family: Option<Family>,
    /// Macros, and an item of the top module.
    pub for_simulators: Option<(String, &'static str)>,
    pub nodes: Vec<(Node, u32)>,
    /// The constants that are printed as a `localparam`.
    pub constant_names: HashMap<Sig, String>,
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
    /// Equal parts side by side, and the number of one of them.
    Part(Sig, Sig),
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
    /// A module's input, and what the module above connects to it.
    Enters(Sig),
    /// A wire of the module above, and the output that drives it.
    Leaves(Sig),
    Wire(Sig),
    /// A wire whose value is that of the first condition that holds. The last always does.
    Choice(Vec<(Sig, Sig)>),
    /// The next value of a one-hot state register.
    NextState(OneHot),
    /// A wire that is used before it is defined.
    Forward(Option<Sig>),
    Register(Register),
    Read {
        memory: usize,
        port: Port,
        /// The word also passes the output register of a vendor's block RAM, in the cycles with this.
        output_enable: Option<Sig>,
    },
    /// An output of a vendor primitive. Without a clock it is asynchronous, or a clock itself.
    Primitive {
        primitive: usize,
        clock: Option<Clock>,
    },
}

impl Driver {
    /// The value of a net that only passes it on.
    pub fn value(&self) -> Option<Sig> {
        match *self {
            Driver::Output(value) | Driver::Enters(value) | Driver::Leaves(value) | Driver::Wire(value) => Some(value),
            Driver::Forward(value) => value,
            _ => None,
        }
    }
}

pub(super) struct OneHot {
    pub states: Vec<OneHotState>,
}

pub(super) struct OneHotState {
    /// Its bit's number, as a named constant.
    pub number: Sig,
    pub is_current: Sig,
    /// Conditions, and the states that they lead to. The first that holds decides.
    pub exits: Vec<(Sig, usize)>,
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
    /// Verilog for simulators.
    pub overriding: Option<String>,
}

pub(super) struct BlockInfo {
    pub name: String,
    /// The block that instantiates it.
    pub parent: usize,
    pub comment: String,
}

pub(super) struct MemoryInfo {
    pub name: String,
    pub block: usize,
    pub width: u32,
    pub depth: u32,
    pub contents: Contents,
    /// A word that is read while it is written comes out as it was, not undefined.
    pub reads_first: bool,
}

/// A memory's read or write port.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub clock: Clock,
    pub enable: Sig,
    pub address: Sig,
}

pub(super) enum Contents {
    Unwritten,
    Written { port: Port, data: Sig },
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

    /// The net of which `signal` is the whole.
    pub fn whole_net(&self, signal: Sig) -> Option<usize> {
        match *self.node(signal) {
            Node::Bits { net, lsb: 0 } if self.nets[net].width == self.width(signal) => Some(net),
            _ => None,
        }
    }

    /// What the outermost operator of `signal` works on.
    pub fn operands(&self, signal: Sig) -> Vec<Sig> {
        match *self.node(signal) {
            Node::Constant(_) | Node::Bits { .. } => Vec::new(),
            Node::Concat(ref parts) => parts.iter().map(|(part, _)| *part).collect(),
            Node::Bitwise(_, ref operands) => operands.clone(),
            Node::Repeat(a) | Node::Not(a) | Node::Reduce(_, a) => vec![a],
            Node::Binary(_, a, b) | Node::Part(a, b) => vec![a, b],
            Node::Mux(a, b, c) => vec![a, b, c],
        }
    }

    /// Calls `visit` with every constant and every piece of a net in `signal`.
    pub fn leaves(&self, signal: Sig, visit: &mut impl FnMut(Sig)) {
        match self.node(signal) {
            Node::Constant(_) | Node::Bits { .. } => visit(signal),
            _ => self.operands(signal).into_iter().for_each(|operand| self.leaves(operand, visit)),
        }
    }

    /// The nets that `signals` read.
    pub fn nets_in(&self, signals: impl IntoIterator<Item = Sig>) -> Vec<usize> {
        let mut nets = Vec::new();
        for signal in signals {
            self.leaves(signal, &mut |leaf| {
                if let Node::Bits { net, .. } = self.node(leaf) {
                    nets.push(*net);
                }
            });
        }
        nets.dedup();
        nets
    }

    /// Everything that the logic driving `net` reads, clocks included.
    pub fn sources(&self, net: usize) -> Vec<Sig> {
        let both = |arms: &[(Sig, Sig)]| arms.iter().flat_map(|(condition, value)| [*condition, *value]).collect();
        match &self.nets[net].driver {
            Driver::Choice(arms) => both(arms),
            Driver::NextState(OneHot { states }) => {
                let exits = states.iter().flat_map(|state| &state.exits).map(|exit| exit.0);
                states.iter().map(|state| state.is_current).chain(exits).collect()
            }
            Driver::Register(register) => {
                [register.clock.signal].into_iter().chain(register.preset).chain(both(&register.updates)).collect()
            }
            Driver::Read { memory, port, output_enable } => {
                let mut sources = vec![port.clock.signal, port.enable, port.address];
                sources.extend(*output_enable);
                if let Contents::Written { port, data } = self.memories[*memory].contents {
                    sources.extend([port.clock.signal, port.enable, port.address, data]);
                }
                sources
            }
            Driver::Primitive { primitive, .. } => self.primitives[*primitive].inputs.iter().map(|pin| pin.1).collect(),
            other => other.value().into_iter().collect(),
        }
    }

    /// The block in whose text the sources of `net` stand. An output is only connected, so that is none.
    pub fn reader(&self, net: usize) -> Option<usize> {
        let Net { block, driver, .. } = &self.nets[net];
        match driver {
            Driver::Enters(_) => Some(self.blocks[*block].parent),
            Driver::Leaves(_) => None,
            _ => Some(*block),
        }
    }

    /// `block.net`, for messages.
    pub fn path(&self, net: usize) -> String {
        format!("{}.{}", self.blocks[self.nets[net].block].name, self.nets[net].name)
    }
}
