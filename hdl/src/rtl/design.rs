//! The top module: its ports, its blocks, and turning it all into Verilog.

use super::block::{Block, Clock, net};
use super::netlist::{self, BlockInfo, Driver, Netlist, TOP};
use super::signal::Sig;
use super::{check, print};

/// A design under construction. A thread builds one at a time.
pub struct Design(());

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: String,
    pub bits: u32,
    pub direction: Direction,
    pub comment: String,
    /// The clock port that it is synchronous to, if any.
    pub clock: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

/// A finished design.
pub struct Verilog {
    pub text: String,
    pub ports: Vec<Port>,
    pub memory_bits: u64,
    pub crossings: Vec<Crossing<RegisterPath>>,
}

/// A register that something outside its clock domain drives.
#[derive(Clone, Debug, PartialEq)]
pub enum Crossing<R> {
    Sampled {
        from: R,
        to: R,
    },
    /// Its data is an asynchronous input.
    Input(R),
    /// It is set without a clock.
    Preset(R),
}

impl<R: Copy> Crossing<R> {
    pub(super) fn map<T>(&self, convert: impl Fn(R) -> T) -> Crossing<T> {
        match *self {
            Crossing::Sampled { from, to } => Crossing::Sampled { from: convert(from), to: convert(to) },
            Crossing::Input(register) => Crossing::Input(convert(register)),
            Crossing::Preset(register) => Crossing::Preset(convert(register)),
        }
    }
}

/// A register, as timing constraints name it.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterPath {
    pub instance: String,
    pub name: String,
    pub bits: u32,
}

impl Design {
    /// Starts a design; `comment` heads the file.
    pub fn new(name: &str, comment: &str) -> Self {
        let top = BlockInfo { name: name.to_owned(), comment: comment.to_owned() };
        netlist::with(|netlist| *netlist = Netlist { blocks: vec![top], ..Netlist::default() });
        Self(())
    }

    /// Adds a clock input.
    pub fn clock(&self, name: &str, comment: &str) -> Clock {
        Clock::rising(self.async_input(name, 1, comment))
    }

    pub fn input(&self, name: &str, width: u32, clock: Clock, comment: &str) -> Sig {
        net(TOP, name, width, Driver::Input(Some(clock))).note(comment)
    }

    /// An input that only a synchroniser may read.
    pub fn async_input(&self, name: &str, width: u32, comment: &str) -> Sig {
        net(TOP, name, width, Driver::Input(None)).note(comment)
    }

    pub fn output(&self, name: &str, value: Sig, comment: &str) {
        net(TOP, name, value.width(), Driver::Output(value)).note(comment);
    }

    /// Adds the module `<design>_<name>`. `comment` heads it: say what it does, and what reset does.
    pub fn block(&self, name: &str, clock: Clock, comment: &str) -> Block {
        netlist::with(|netlist| {
            netlist.blocks.push(BlockInfo { name: name.to_owned(), comment: comment.to_owned() });
            Block { index: netlist.blocks.len() - 1, clock }
        })
    }

    /// Checks the design and prints it.
    pub fn finish(self) -> Verilog {
        let netlist = netlist::with(std::mem::take);
        let live = check::live_nets(&netlist);
        let domains = check::clock_domains(&netlist, &live);
        let port = |(index, net): (usize, &netlist::Net)| {
            let direction = match net.driver {
                Driver::Input(_) => Direction::Input,
                Driver::Output(_) => Direction::Output,
                _ => return None,
            };
            let clock = domains[index].first().filter(|clock| **clock != index);
            let clock = clock.map(|clock| netlist.nets[*clock].name.clone());
            Some(Port { name: net.name.clone(), bits: net.width, direction, comment: net.comment.clone(), clock })
        };
        let ports = netlist.nets.iter().enumerate().filter_map(port).collect();
        print::file(&netlist, &live, ports, &check::crossings(&netlist, &live, &domains))
    }
}
