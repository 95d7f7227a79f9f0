//! Prints a checked design as one Verilog-2005 file.

mod declarations;
mod expression;
mod memory;
mod module;
mod names;
mod scope;
mod statement;
mod text;
mod wrap;

use self::module::Module;
use self::text::{Text, pin_list};
use super::netlist::{Netlist, TOP};
use super::report::{Crossing, Port, RegisterPath};

/// The text, and `crossings` with the names that it gives their registers.
pub(super) fn file(
    netlist: &Netlist,
    live: &[bool],
    ports: &[Port],
    crossings: &[Crossing<usize>],
) -> (String, Vec<Crossing<RegisterPath>>) {
    let scopes = scope::scopes(netlist, live);
    let mut out = Text::default();
    out.comment(0, &netlist.blocks[TOP].comment);
    out.comment(0, "\nTo instantiate it:\n");
    let name = &netlist.blocks[TOP].name;
    out.raw(&format!("//   {name} u_{name} (\n"));
    let pins: Vec<_> = ports.iter().map(|port| (port.name.as_str(), port.name.clone())).collect();
    pin_list(&pins).iter().for_each(|pin| out.raw(&format!("//     {pin}\n")));
    out.line(0, "//   );");
    netlist.for_simulators.iter().for_each(|(macros, _)| out.raw(&format!("\n{macros}")));
    out.raw("\n/* verilator lint_save */\n/* verilator lint_off DECLFILENAME */\n");
    out.raw("/* verilator lint_off TIMESCALEMOD */\n`default_nettype none\n");
    for scope in scopes.iter().filter(|scope| !scope.nets.is_empty()) {
        out.raw("\n");
        if scope.block != TOP {
            out.comment(0, &netlist.blocks[scope.block].comment);
        }
        Module::new(netlist, scope).print(&mut out, &scopes);
    }
    if scopes.iter().any(|scope| !scope.vendor_rams.is_empty()) {
        out.raw(&format!("\n{}", memory::vendor_ram_module(netlist)));
    }
    out.raw("\n`default_nettype wire\n/* verilator lint_restore */\n");

    let path = |net: usize| {
        let block = netlist.nets[net].block;
        let above = std::iter::successors(Some(block), |block| Some(netlist.blocks[*block].parent));
        let mut instances: Vec<_> = above.take_while(|block| *block != TOP).map(|it| &*scopes[it].instance).collect();
        instances.reverse();
        let name = scopes[block].names.net(net).to_owned();
        RegisterPath { instance: instances.join("/"), name, bits: netlist.nets[net].width }
    };
    (out.0, crossings.iter().map(|crossing| crossing.map(path)).collect())
}
