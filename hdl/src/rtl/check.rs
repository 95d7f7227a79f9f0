//! Whole-design checks: drivers, module boundaries, combinational loops and clock domains.

use super::fabric::Storage;
use super::netlist::{Contents, Driver, Netlist, Sig};
use super::report::Crossing;

/// Marks the ports and every net that an output depends on, and checks that each has a driver.
pub(super) fn live_nets(netlist: &Netlist) -> Vec<bool> {
    let is_port = |net: &usize| matches!(netlist.nets[*net].driver, Driver::Input(_) | Driver::Output(_));
    let mut unvisited: Vec<usize> = (0..netlist.nets.len()).filter(is_port).collect();
    let mut live = vec![false; netlist.nets.len()];
    while let Some(net) = unvisited.pop() {
        if std::mem::replace(&mut live[net], true) {
            continue;
        }
        let driven = match &netlist.nets[net].driver {
            Driver::Forward(value) => value.is_some(),
            Driver::Register(register) => !register.updates.is_empty(),
            Driver::Read { memory, .. } => !matches!(netlist.memories[*memory].contents, Contents::Unwritten),
            Driver::Primitive { primitive, .. } => {
                unvisited.extend(netlist.primitives[*primitive].outputs.iter().map(|pin| pin.1));
                true
            }
            _ => true,
        };
        assert!(driven, "{} has no driver", netlist.path(net));
        unvisited.extend(netlist.nets_in(netlist.sources(net)));
    }
    live
}

/// Checks that no module reads a net of another.
pub(super) fn scopes(netlist: &Netlist, live: &[bool]) {
    for net in (0..live.len()).filter(|net| live[*net]) {
        let Some(reader) = netlist.reader(net) else { continue };
        for source in netlist.nets_in(netlist.sources(net)) {
            let is_allowed = netlist.nets[source].block == reader;
            assert!(is_allowed, "{} reads {}, which no port brings there", netlist.path(net), netlist.path(source));
        }
    }
}

/// For each net, the clock nets of the domains that it depends on; an asynchronous input is its own domain.
/// Checks that registers and memory ports read only their own domain unless marked as crossings.
pub(super) fn clock_domains(netlist: &Netlist, live: &[bool]) -> Vec<Vec<usize>> {
    let mut domains = Domains { netlist, found: vec![None; live.len()], visiting: vec![false; live.len()] };
    for net in (0..live.len()).filter(|net| live[*net]) {
        domains.of_net(net);
        match &netlist.nets[net].driver {
            Driver::Register(register) if !register.crosses => {
                let inputs = register.updates.iter().flat_map(|(condition, value)| [*condition, *value]);
                domains.require(net, register.clock.signal, inputs);
            }
            Driver::Read { memory, port, output_enable } => {
                domains.require(net, port.clock.signal, [port.enable, port.address].into_iter().chain(*output_enable));
                if let Contents::Written { port, data } = netlist.memories[*memory].contents {
                    domains.require(net, port.clock.signal, [port.enable, port.address, data]);
                }
            }
            _ => {}
        }
    }
    domains.found.into_iter().map(Option::unwrap_or_default).collect()
}

/// Every path into a register from outside its domain.
pub(super) fn crossings(netlist: &Netlist, live: &[bool], domains: &[Vec<usize>]) -> Vec<Crossing<usize>> {
    let mut crossings = Vec::new();
    for to in (0..live.len()).filter(|net| live[*net]) {
        if let Driver::Read { memory, .. } = netlist.nets[to].driver
            && let memory = &netlist.memories[memory]
            && let Contents::Written { port, .. } = memory.contents
            && Storage::choose(netlist.family, memory.depth) != Storage::BlockRam
            && clock_root(netlist, port.clock.signal) != domains[to]
        {
            crossings.push(Crossing::Stored { memory: memory.name.clone(), to });
        }
        let Driver::Register(register) = &netlist.nets[to].driver else { continue };
        crossings.extend(register.preset.map(|_| Crossing::Preset(to)));
        let mut unvisited = netlist.nets_in(register.updates.iter().filter(|_| register.crosses).map(|it| it.1));
        while let Some(from) = unvisited.pop() {
            match netlist.nets[from].driver {
                _ if domains[from] == domains[to] => {}
                Driver::Register(_) | Driver::Read { .. } => {
                    crossings.push(Crossing::Sampled { from: with_twins(netlist, from), to })
                }
                Driver::Input(_) | Driver::Primitive { .. } => crossings.push(Crossing::Input(to)),
                _ => unvisited.extend(netlist.nets_in(netlist.sources(from))),
            }
        }
    }
    crossings.dedup();
    crossings
}

/// `register`, and the registers of its width and module from which its next value is worked out.
fn with_twins(netlist: &Netlist, register: usize) -> Vec<usize> {
    let (own, mut twins) = (&netlist.nets[register], vec![register]);
    let mut unvisited = netlist.nets_in(netlist.sources(register));
    while let Some(net) = unvisited.pop() {
        let other = &netlist.nets[net];
        match other.driver {
            _ if own.width == 1 || (other.block, other.width) != (own.block, own.width) || twins.contains(&net) => {}
            Driver::Register(_) => twins.push(net),
            _ => unvisited.extend(netlist.nets_in(other.driver.value())),
        }
    }
    twins
}

/// The net at which `clock` starts, whatever ports it has come through.
fn clock_root(netlist: &Netlist, clock: Sig) -> Vec<usize> {
    let origin = |net: usize| netlist.nets[net].driver.value().map_or(vec![net], |value| clock_root(netlist, value));
    netlist.nets_in([clock]).into_iter().flat_map(origin).collect()
}

struct Domains<'a> {
    netlist: &'a Netlist,
    found: Vec<Option<Vec<usize>>>,
    visiting: Vec<bool>,
}

impl Domains<'_> {
    fn of_net(&mut self, net: usize) -> Vec<usize> {
        if let Some(found) = &self.found[net] {
            return found.clone();
        }
        assert!(!std::mem::replace(&mut self.visiting[net], true), "{} depends on itself", self.netlist.path(net));
        let mut found = match &self.netlist.nets[net].driver {
            Driver::Input(None) | Driver::Primitive { clock: None, .. } => vec![net],
            Driver::Input(Some(clock)) | Driver::Primitive { clock: Some(clock), .. } => {
                clock_root(self.netlist, clock.signal)
            }
            Driver::Read { port, .. } => clock_root(self.netlist, port.clock.signal),
            Driver::Register(register) => clock_root(self.netlist, register.clock.signal),
            _ => {
                let sources = self.netlist.nets_in(self.netlist.sources(net));
                sources.into_iter().flat_map(|source| self.of_net(source)).collect()
            }
        };
        found.sort_unstable();
        found.dedup();
        self.found[net] = Some(found.clone());
        found
    }

    fn require(&mut self, reader: usize, clock: Sig, inputs: impl IntoIterator<Item = Sig>) {
        let own = clock_root(self.netlist, clock);
        for source in self.netlist.nets_in(inputs) {
            let is_foreign = self.of_net(source).iter().any(|domain| !own.contains(domain));
            let path = |net| self.netlist.path(net);
            assert!(!is_foreign, "{} reads {} from another clock domain", path(reader), path(source));
        }
    }
}
