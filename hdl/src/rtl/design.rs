//! The top module: its ports, its blocks, and turning it all into Verilog.

use tracefab_schema::model::Family;

use super::block::{Block, net, wire};
use super::fabric::Storage;
use super::interface::{self, Ports};
use super::netlist::{self, BlockInfo, Clock, Driver, Netlist, Sig, TOP};
use super::report::{Direction, Port, Verilog};
use super::{check, estimate, hoist, print};

/// A design under construction. A thread builds one at a time.
#[derive(Debug)]
pub struct Design(());

impl Design {
    /// Starts a design; `comment` heads the file.
    pub fn new(name: &str, comment: &str) -> Self {
        let top = BlockInfo { name: name.to_owned(), parent: TOP, comment: comment.to_owned() };
        netlist::with(|netlist| *netlist = Netlist { blocks: vec![top], ..Netlist::default() });
        Self(())
    }

    /// Fits the design's memories to `family`, and has its size estimated. Without one it is portable.
    #[must_use]
    pub fn for_family(self, family: Option<Family>) -> Self {
        netlist::with(|netlist| netlist.family = family);
        self
    }

    /// Adds a clock input.
    pub fn clock(&self, name: &str, comment: &str) -> Clock {
        Clock::rising(self.async_input(name, 1, comment))
    }

    /// Declares an input of the top module, synchronous to `clock`.
    pub fn input(&self, name: &str, width: u32, clock: Clock, comment: &str) -> Sig {
        net(TOP, name, width, Driver::Input(Some(clock))).note(comment)
    }

    /// An input that only a synchroniser may read.
    pub fn async_input(&self, name: &str, width: u32, comment: &str) -> Sig {
        net(TOP, name, width, Driver::Input(None)).note(comment)
    }

    /// Declares an output of the top module.
    pub fn output(&self, name: &str, value: Sig, comment: &str) {
        net(TOP, name, value.width(), Driver::Output(value)).note(comment);
    }

    /// Names a value in the top module.
    pub fn wire(&self, name: &str, value: Sig) -> Sig {
        wire(TOP, name, value)
    }

    /// A wire of the top module that [`Sig::drive`] defines later: the way from a module back to an earlier one.
    pub fn forward(&self, name: &str, width: u32) -> Sig {
        net(TOP, name, width, Driver::Forward(None))
    }

    /// Adds the module `<design>_<name>`, which `body` describes. It may read only the inputs that it is given, and
    /// only what it returns can be read outside. `comment` heads it: say what it does, and what reset does.
    pub fn module<I: Ports, O: Ports>(
        &self,
        name: &str,
        clock: Clock,
        comment: &str,
        inputs: I,
        body: impl FnOnce(Block, I) -> O,
    ) -> O {
        interface::module(Block { index: TOP, clock }, name, comment, inputs, body)
    }

    /// Puts `macros` before the modules and `item` into the top one, and prints what [`Sig::overridden`] was given. None
    /// of it is checked, and the macros must hide it from synthesis. `@CORE@` stands for the design's name.
    pub fn for_simulators(&self, macros: String, item: &'static str) {
        netlist::with(|netlist| netlist.for_simulators = Some((macros, item)));
    }

    /// Checks the design and prints it.
    pub fn finish(self) -> Verilog {
        hoist::name_selects();
        let netlist = netlist::with(std::mem::take);
        let live = check::live_nets(&netlist);
        check::scopes(&netlist, &live);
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
        let ports: Vec<_> = netlist.nets.iter().enumerate().filter_map(port).collect();
        let (text, crossings) = print::file(&netlist, &live, &ports, &check::crossings(&netlist, &live, &domains));
        let resources = netlist.family.map(|family| estimate::resources(&netlist, family));
        Verilog { text, ports, memory_bits: block_ram_bits(&netlist, &live), resources, crossings }
    }
}

fn block_ram_bits(netlist: &Netlist, live: &[bool]) -> u64 {
    let read = netlist.nets.iter().zip(live).filter_map(|(net, is_live)| match net.driver {
        Driver::Read { memory, .. } if *is_live => Some(&netlist.memories[memory]),
        _ => None,
    });
    let in_block_ram = read.filter(|memory| Storage::choose(netlist.family, memory.depth) == Storage::BlockRam);
    in_block_ram.map(|memory| u64::from(memory.width) * u64::from(memory.depth)).sum()
}
