//! A component for Amaranth 0.5.

use tracefab_schema::Schema;

use super::naming::{
    PYTHON_KEYWORDS, domain_parameter, domain_parameters, domain_signal, heading, instance_argument, member_names,
    remark, type_name,
};
use crate::rtl::{Direction, Port};

const IMPORTED: &[&str] =
    &["Any", "Path", "ClockSignal", "Instance", "ResetSignal", "In", "Out", "False", "None", "True"];
const COMPONENT_ATTRIBUTES: &str = "elaborate metadata signature wiring In Out";

/// A Python module that expects `<name>.v` beside it.
pub fn amaranth_component(schema: &Schema, ports: &[Port]) -> String {
    let (mut members, mut connections) = (String::new(), String::new());
    for (port, member) in member_names(ports, &[PYTHON_KEYWORDS, COMPONENT_ATTRIBUTES]) {
        let value = if let Some((signal, domain)) = domain_signal(schema, port) {
            format!("{signal}(self._domains[\"{}\"])", domain_parameter(domain))
        } else {
            let flow = if port.direction == Direction::Input { "In" } else { "Out" };
            members += &format!("    {member}: {flow}({}){}\n", port.bits, remark("#", port));
            format!("self.{member}")
        };
        connections += &format!("            {}={value},\n", instance_argument(port));
    }
    let domains = schema.domains.iter().map(domain_parameter).map(|parameter| format!("\"{parameter}\": {parameter}"));
    format!(
        r#""""{heading}"""

from pathlib import Path
from typing import Any

from amaranth.hdl import ClockSignal, Instance, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

VERILOG_PATH = Path(__file__).with_name("{name}.v")


class {class}(wiring.Component):
    """Each `domain` parameter names the clock domain that gives the core that clock and reset."""

{members}
    def __init__(self, *, {parameters}) -> None:
        self._domains = {{{domains}}}
        super().__init__()

    def elaborate(self, platform: Any) -> Instance:
        if platform is not None:
            platform.add_file(VERILOG_PATH.name, VERILOG_PATH.read_text())
        return Instance(
            "{name}",
{connections}        )
"#,
        heading = heading("An Amaranth component", schema),
        name = schema.name,
        class = type_name(schema, IMPORTED),
        parameters = domain_parameters(schema, "sync"),
        domains = domains.collect::<Vec<_>>().join(", "),
    )
}
