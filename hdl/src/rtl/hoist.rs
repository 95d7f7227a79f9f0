//! Verilog can index only a named vector, so the options of a select get a wire of their own.

use super::netlist::{Driver, Net, Netlist, Node, Sig};

pub(super) fn name_options(netlist: &mut Netlist) {
    for net in 0..netlist.nets.len() {
        let Some(block) = netlist.reader(net) else { continue };
        let mut unvisited = netlist.sources(net);
        while let Some(signal) = unvisited.pop() {
            unvisited.extend(netlist.operands(signal));
            let Node::Part(options, index) = *netlist.node(signal) else { continue };
            if !can_be_indexed(netlist, options) {
                let (name, width) = (format!("{}_options", netlist.nets[net].name), netlist.width(options));
                netlist.nets.push(Net {
                    name,
                    width,
                    block,
                    comment: String::new(),
                    driver: Driver::Forward(Some(options)),
                });
                netlist.nodes.push((Node::Bits { net: netlist.nets.len() - 1, lsb: 0 }, width));
                netlist.nodes[signal.0 as usize].0 = Node::Part(Sig(netlist.nodes.len() as u32 - 1), index);
            }
        }
    }
}

/// A named constant, or a run of a net's bits that starts at a multiple of its length.
fn can_be_indexed(netlist: &Netlist, options: Sig) -> bool {
    match netlist.node(options) {
        Node::Bits { lsb, .. } => lsb.is_multiple_of(netlist.width(options)),
        _ => netlist.constant_names.contains_key(&options),
    }
}
