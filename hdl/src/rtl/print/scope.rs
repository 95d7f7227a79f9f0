//! Works out what each module holds, which of its nets are ports, and what everything in it is called.

use std::collections::{BTreeMap, BTreeSet};

use super::names::Names;
use crate::rtl::netlist::{Driver, Netlist, Node, Sig, TOP};
use crate::rtl::report::Direction;

/// One module's live contents.
#[derive(Default)]
pub(super) struct Scope {
    pub block: usize,
    pub name: String,
    /// Its instance's name in the module above.
    pub instance: String,
    pub children: Vec<usize>,
    pub names: Names,
    pub ports: Vec<Pin>,
    /// Its own nets, ports included, in the order in which they were described.
    pub nets: Vec<usize>,
    /// Wires that are not printed, each with the net that stands for it.
    pub aliases: BTreeMap<usize, usize>,
    /// Each `localparam`: its name and value.
    pub constants: Vec<(String, Sig)>,
    /// The names of the memories that synthesis infers.
    pub memories: BTreeMap<usize, String>,
    /// For each read through a vendor's RAM, the name of its instance.
    pub vendor_rams: BTreeMap<usize, String>,
    /// Each primitive, with its instance's name.
    pub primitives: BTreeMap<usize, String>,
    /// For each net that the module reads, which of its bits.
    pub reads: BTreeMap<usize, Vec<bool>>,
    /// The name of the wire that gathers unread bits, which keeps lint quiet.
    pub unused: String,
    /// What its logic, and its children's inputs, read.
    sources: Vec<Sig>,
}

/// A port, and what the module above connects to it.
pub(super) struct Pin {
    pub net: usize,
    pub direction: Direction,
    pub outside: Outside,
}

#[derive(Clone, Copy)]
pub(super) enum Outside {
    Nothing,
    Value(Sig),
    Net(usize),
}

/// A scope for each block. One without nets is not printed.
pub(super) fn scopes(netlist: &Netlist, live: &[bool]) -> Vec<Scope> {
    let mut scopes: Vec<_> = (0..netlist.blocks.len()).map(|block| Scope { block, ..Scope::default() }).collect();
    for (net, info) in netlist.nets.iter().enumerate().filter(|(net, _)| live[*net]) {
        scopes[info.block].nets.push(net);
        let pin = |net, direction, outside| Pin { net, direction, outside };
        match info.driver {
            Driver::Input(_) => scopes[TOP].ports.push(pin(net, Direction::Input, Outside::Nothing)),
            Driver::Output(_) => scopes[TOP].ports.push(pin(net, Direction::Output, Outside::Nothing)),
            Driver::Enters(value) => scopes[info.block].ports.push(pin(net, Direction::Input, Outside::Value(value))),
            Driver::Leaves(port) => {
                let port = netlist.whole_net(port).expect("an output is a net");
                scopes[netlist.nets[port].block].ports.push(pin(port, Direction::Output, Outside::Net(net)));
            }
            _ => {}
        }
    }
    scopes.iter_mut().for_each(|scope| scope.find_aliases(netlist));
    for net in (0..live.len()).filter(|net| live[*net]) {
        let owner = &scopes[netlist.nets[net].block];
        let is_connected = owner.aliases.contains_key(&net) || owner.is_driven_by_child(netlist, net);
        if let Some(reader) = netlist.reader(net).filter(|_| !is_connected) {
            scopes[reader].sources.extend(netlist.sources(net));
        }
    }
    scopes.iter_mut().for_each(|scope| scope.record_reads(netlist));

    let (top, mut module_names) = (&netlist.blocks[TOP].name, Names::default());
    top.clone_into(&mut scopes[TOP].name);
    for block in 1..scopes.len() {
        if !scopes[block].nets.is_empty() {
            scopes[block].name = module_names.claim(&format!("{top}_{}", netlist.blocks[block].name));
            scopes[netlist.blocks[block].parent].children.push(block);
        }
    }
    // A parent comes before its children, and names their instances.
    for block in 0..scopes.len() {
        scopes[block].name_everything(netlist);
        for child in scopes[block].children.clone() {
            scopes[child].instance = scopes[block].names.claim(&format!("u_{}", netlist.blocks[child].name));
        }
    }
    scopes
}

impl Scope {
    pub fn direction(&self, net: usize) -> Option<Direction> {
        self.ports.iter().find(|pin| pin.net == net).map(|pin| pin.direction)
    }

    /// Whether `net` is an output that is connected straight to a child's.
    pub fn is_driven_by_child(&self, netlist: &Netlist, net: usize) -> bool {
        let source = netlist.nets[net].driver.value().and_then(|value| netlist.whole_net(value));
        source.is_some_and(|source| self.aliases.get(&source) == Some(&net))
    }

    /// A forward wire that only repeats a port or a child's output needs no name, and neither does a child's output
    /// that goes straight to a port.
    fn find_aliases(&mut self, netlist: &Netlist) {
        let repeated = |net: usize| netlist.nets[net].driver.value().and_then(|value| netlist.whole_net(value));
        for &net in &self.nets {
            let Some(source) = repeated(net).filter(|source| netlist.nets[*source].block == self.block) else {
                continue;
            };
            match (&netlist.nets[net].driver, &netlist.nets[source].driver, self.direction(net)) {
                (Driver::Enters(_) | Driver::Leaves(_), ..) => {}
                (_, Driver::Leaves(_), Some(_)) => _ = self.aliases.entry(source).or_insert(net),
                (Driver::Forward(_), Driver::Leaves(_) | Driver::Enters(_) | Driver::Input(_), None) => {
                    self.aliases.insert(net, source);
                }
                _ => {}
            }
        }
    }

    fn printed_net(&self, net: usize) -> usize {
        self.aliases.get(&net).map_or(net, |original| self.printed_net(*original))
    }

    fn record_reads(&mut self, netlist: &Netlist) {
        for source in std::mem::take(&mut self.sources) {
            netlist.leaves(source, &mut |leaf| match *netlist.node(leaf) {
                Node::Bits { net, lsb } => self.mark_read(netlist, net, lsb, netlist.width(leaf)),
                _ => self.sources.extend(netlist.constant_names.contains_key(&leaf).then_some(leaf)),
            });
        }
    }

    fn mark_read(&mut self, netlist: &Netlist, net: usize, lsb: u32, width: u32) {
        let bits = self.reads.entry(self.printed_net(net));
        bits.or_insert_with(|| vec![false; netlist.nets[net].width as usize])[lsb as usize..][..width as usize]
            .fill(true);
    }

    fn name_everything(&mut self, netlist: &Netlist) {
        // Lint objects to a name that hides a module's or an instance's. The top module's ports are the user's to name.
        let hidden = BTreeSet::from([&self.instance, &self.name, &netlist.blocks[TOP].name]);
        let claim_hidden = |names: &mut Names| hidden.iter().for_each(|name| _ = names.claim(name));
        if self.block != TOP {
            claim_hidden(&mut self.names);
            self.ports.sort_by_key(|pin| pin.direction == Direction::Output);
        }
        self.ports.iter().for_each(|pin| self.names.name_net(pin.net, &netlist.nets[pin.net].name));
        if self.block == TOP {
            claim_hidden(&mut self.names);
        }
        let ports: BTreeSet<_> = self.ports.iter().map(|pin| pin.net).collect();
        for net in &self.nets {
            if !ports.contains(net) && !self.aliases.contains_key(net) {
                self.names.name_net(*net, &netlist.nets[*net].name);
            }
        }
        for net in self.aliases.keys() {
            self.names.share(*net, self.printed_net(*net));
        }
        for net in &self.nets {
            match netlist.nets[*net].driver {
                Driver::Read { memory, output_enable: Some(_), .. } => {
                    self.vendor_rams.insert(*net, self.names.claim(&format!("u_{}", netlist.memories[memory].name)));
                }
                Driver::Read { memory, .. } => {
                    self.memories.entry(memory).or_insert_with(|| self.names.claim(&netlist.memories[memory].name));
                }
                Driver::Primitive { primitive, .. } => {
                    let wanted = format!("u_{}", netlist.primitives[primitive].module.to_lowercase());
                    self.primitives.entry(primitive).or_insert_with(|| self.names.claim(&wanted));
                }
                _ => {}
            }
        }
        self.name_constants(netlist);
        self.unused = self.names.claim("unused");
    }

    /// Constants with the same name and value share a `localparam`.
    fn name_constants(&mut self, netlist: &Netlist) {
        let mut named = std::mem::take(&mut self.sources);
        named.sort_by_key(|constant| constant.0);
        named.dedup();
        for constant in named {
            let wanted = &netlist.constant_names[&constant];
            let is_same =
                |it: Sig| netlist.constant_names[&it] == *wanted && netlist.node(it) == netlist.node(constant);
            let known = self.constants.iter().position(|known| is_same(known.1)).unwrap_or_else(|| {
                self.constants.push((self.names.claim(wanted), constant));
                self.constants.len() - 1
            });
            self.names.name_constant(constant, &self.constants[known].0);
        }
    }
}
