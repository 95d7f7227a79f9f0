//! A module for LiteX, with the stream as an endpoint and the CPU port as a bus.

use tracefab_schema::Schema;
use tracefab_schema::model::{BusProtocol, Link};

use super::naming::{
    PYTHON_KEYWORDS, domain_parameter, domain_parameters, domain_signal, heading, instance_argument, member_names,
    remark, type_name,
};
use crate::rtl::Port;

const IMPORTED: &[&str] =
    &["Any", "Path", "C", "Cat", "ClockSignal", "Instance", "Module", "ResetSignal", "Signal", "False", "None", "True"];
const MODULE_ATTRIBUTES: &str = "bus source comb sync specials submodules clock_domains finalize finalized do_finalize get_fragment get_fragment_called";

/// A Python module that expects `<name>.v` beside it.
pub fn litex_module(schema: &Schema, ports: &[Port]) -> String {
    let mut interfaces = Vec::new();
    match schema.cpu_port {
        Some(BusProtocol::Axi4Lite) => interfaces.push(("axi", "bus = axi.AXILiteInterface(data_width=32)".to_owned())),
        Some(BusProtocol::Wishbone) => {
            interfaces.push(("wishbone", "bus = wishbone.Interface(data_width=32)".to_owned()));
        }
        None => {}
    }
    if let Link::Stream { width } = schema.link {
        interfaces.push(("stream", format!("source = stream.Endpoint([(\"data\", {width})])")));
    }
    let imports = interfaces.iter().map(|(module, _)| format!("from litex.soc.interconnect import {module}\n"));
    let mut members: String = interfaces.iter().map(|(_, member)| format!("        self.{member}\n")).collect();

    let mut connections = String::new();
    for (port, member) in member_names(ports, &[PYTHON_KEYWORDS, MODULE_ATTRIBUTES]) {
        let clock =
            domain_signal(schema, port).map(|(signal, domain)| format!("{signal}({})", domain_parameter(domain)));
        let value = clock.or_else(|| interface_signal(schema, port)).unwrap_or_else(|| {
            members += &format!("        self.{member} = Signal({}){}\n", port.bits, remark("#", port));
            format!("self.{member}")
        });
        connections += &format!("            {}={value},\n", instance_argument(port));
    }
    format!(
        r#""""{heading}"""

from pathlib import Path
from typing import Any

{imports}from migen import {migen_names}ClockSignal, Instance, Module, ResetSignal, Signal

VERILOG_PATH = Path(__file__).with_name("{name}.v")


class {class}(Module):
    """Each `domain` parameter names the clock domain that gives the core that clock and reset."""

    def __init__(self, platform: Any, *, {parameters}) -> None:
{members}
        platform.add_source(str(VERILOG_PATH))
        self.specials += Instance(
            "{name}",
{connections}        )
"#,
        migen_names = if schema.cpu_port == Some(BusProtocol::Wishbone) { "C, Cat, " } else { "" },
        heading = heading("A LiteX module", schema),
        imports = imports.collect::<String>(),
        name = schema.name,
        class = type_name(schema, IMPORTED),
        parameters = domain_parameters(schema, "sys"),
    )
}

/// The signal of `self.source` or `self.bus` that `port` is, if any.
fn interface_signal(schema: &Schema, port: &Port) -> Option<String> {
    // The bus has a whole SoC's address, of which the core decodes the low bits.
    let of_bus = |path: String, is_address| {
        if is_address { format!("self.bus.{path}[:{}]", port.bits) } else { format!("self.bus.{path}") }
    };
    let streamed = port.name.strip_prefix("m_axis_t").filter(|name| ["data", "valid", "ready", "last"].contains(name));
    match (streamed, schema.link, schema.cpu_port) {
        (Some(name), Link::Stream { .. }, _) => Some(format!("self.source.{name}")),
        (.., Some(BusProtocol::Wishbone)) => {
            // LiteX converts only word-addressed buses to other widths.
            let address = format!("Cat(C(0, 2), self.bus.adr[:{}])", port.bits.saturating_sub(2));
            port.name.strip_prefix("wb_").map(|name| if name == "adr" { address } else { of_bus(name.into(), false) })
        }
        (.., Some(BusProtocol::Axi4Lite)) => port.name.strip_prefix("s_axi_").map(|name| {
            let (channel, signal) = name.split_at(if name.starts_with('a') { 2 } else { 1 });
            of_bus(format!("{channel}.{signal}"), signal == "addr")
        }),
        (.., None) => None,
    }
}
