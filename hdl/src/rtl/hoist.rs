//! Verilog can index only a named vector, so a select among other options becomes a wire of its own.

use super::block::{case, net};
use super::netlist::{self, Driver, Netlist, Node, Sig};
use super::signal::constant;

pub(super) fn name_selects() {
    for reader in 0..netlist::with(|netlist| netlist.nets.len()) {
        let Some(block) = netlist::with(|netlist| netlist.reader(reader)) else { continue };
        let mut unvisited = netlist::with(|netlist| netlist.sources(reader));
        while let Some(signal) = unvisited.pop() {
            unvisited.extend(netlist::with(|netlist| netlist.operands(signal)));
            let Node::Part(options, index) = signal.node() else { continue };
            if !netlist::with(|netlist| can_be_indexed(netlist, options)) {
                let name = netlist::with(|netlist| netlist.nets[reader].name.clone());
                let node = replacement(block, &name, options, index, signal.width());
                netlist::with(|netlist| netlist.nodes[signal.0 as usize].0 = node);
            }
        }
    }
}

/// Single bits are gathered into a vector, and words go through a `case`.
fn replacement(block: usize, name: &str, options: Sig, index: Sig, width: u32) -> Node {
    if width == 1 {
        let gathered = net(block, &format!("{name}_options"), options.width(), Driver::Forward(Some(options)));
        return Node::Part(gathered, index);
    }
    let mut options = options.chunks(width);
    let last = options.pop().expect("a select has options");
    let arms = options.into_iter().zip(0..).map(|(option, number)| (constant(number, index.width()), option));
    case(block, &format!("{name}_next"), index, arms, last).node()
}

/// A named constant, or a run of a net's bits that starts at a multiple of its length.
fn can_be_indexed(netlist: &Netlist, options: Sig) -> bool {
    match netlist.node(options) {
        Node::Bits { lsb, .. } => lsb.is_multiple_of(netlist.width(options)),
        _ => netlist.constant_names.contains_key(&options),
    }
}
