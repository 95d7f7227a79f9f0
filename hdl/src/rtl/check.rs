//! Whole-design checks: drivers, combinational loops and clock domains.

use super::netlist::{Contents, Driver, Netlist};
use super::{Crossing, Sig};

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
            Driver::Primitive(_) => {
                let owners = netlist.primitives.iter().filter(|owner| owner.outputs.iter().any(|pin| pin.1 == net));
                unvisited.extend(owners.flat_map(|owner| &owner.outputs).map(|pin| pin.1));
                true
            }
            Driver::Input(_) | Driver::Output(_) | Driver::Wire(_) => true,
        };
        assert!(driven, "{} has no driver", netlist.path(net));
        for source in netlist.sources(net) {
            netlist.visit(source, &mut |source, _, _| unvisited.push(source));
        }
    }
    live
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
            Driver::Read { memory, clock, enable, address } => {
                domains.require(net, clock.signal, [*enable, *address]);
                if let Contents::Written { clock, enable, address, data } = netlist.memories[*memory].contents {
                    domains.require(net, clock.signal, [enable, address, data]);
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
        let Driver::Register(register) = &netlist.nets[to].driver else { continue };
        crossings.extend(register.preset.map(|_| Crossing::Preset(to)));
        let mut unvisited: Vec<_> =
            register.updates.iter().filter(|_| register.crosses).map(|update| update.1).collect();
        while let Some(value) = unvisited.pop() {
            netlist.visit(value, &mut |from, _, _| match netlist.nets[from].driver {
                _ if domains[from] == domains[to] => {}
                Driver::Wire(value) | Driver::Forward(Some(value)) => unvisited.push(value),
                Driver::Register(_) | Driver::Read { .. } => crossings.push(Crossing::Sampled { from, to }),
                _ => crossings.push(Crossing::Input(to)),
            });
        }
    }
    crossings.dedup();
    crossings
}

struct Domains<'a> {
    netlist: &'a Netlist,
    found: Vec<Option<Vec<usize>>>,
    visiting: Vec<bool>,
}

impl Domains<'_> {
    fn nets_in(&self, signal: Sig) -> Vec<usize> {
        let mut nets = Vec::new();
        self.netlist.visit(signal, &mut |net, _, _| nets.push(net));
        nets.dedup();
        nets
    }

    fn of_net(&mut self, net: usize) -> Vec<usize> {
        if let Some(found) = &self.found[net] {
            return found.clone();
        }
        assert!(!std::mem::replace(&mut self.visiting[net], true), "{} depends on itself", self.netlist.path(net));
        let mut found = match &self.netlist.nets[net].driver {
            Driver::Input(None) | Driver::Primitive(None) => vec![net],
            Driver::Input(Some(clock)) | Driver::Primitive(Some(clock)) | Driver::Read { clock, .. } => {
                self.nets_in(clock.signal)
            }
            Driver::Register(register) => self.nets_in(register.clock.signal),
            Driver::Output(value) | Driver::Wire(value) | Driver::Forward(Some(value)) => {
                self.nets_in(*value).into_iter().flat_map(|source| self.of_net(source)).collect()
            }
            Driver::Forward(None) => Vec::new(),
        };
        found.sort_unstable();
        found.dedup();
        self.found[net] = Some(found.clone());
        found
    }

    fn require(&mut self, reader: usize, clock: Sig, inputs: impl IntoIterator<Item = Sig>) {
        let own = self.nets_in(clock);
        for source in inputs.into_iter().flat_map(|input| self.nets_in(input)).collect::<Vec<_>>() {
            let is_foreign = self.of_net(source).iter().any(|domain| !own.contains(domain));
            let path = |net| self.netlist.path(net);
            assert!(!is_foreign, "{} reads {} from another clock domain", path(reader), path(source));
        }
    }
}
