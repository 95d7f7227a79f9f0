//! `<name>_cocotb.v`: design, core and sink behind the design's own ports, as the top level of cocotb's tests.

use tracefab_schema::design::Header;

use super::attachment::{Attachment, connections, with_waivers};
use super::top::{assignments_by_path, design_instance, port_list};
use crate::integration::naming::heading;
use crate::rtl::{Direction, Port};

/// The ports of a core that a sink may listen to.
const SINK_PORTS: [&str; 6] = ["clk", "rst", "m_axis_tdata", "m_axis_tvalid", "m_axis_tready", "uart_tx"];
/// The inputs of a core that are high when nothing is to hold it up or talk to it.
const IDLE_HIGH: [&str; 2] = ["m_axis_tready", "uart_rx"];

pub fn module(attachment: &Attachment, header: &Header) -> String {
    let (name, top) = (&attachment.schema.name, &attachment.wiring.sources.top);
    let idle =
        |port: &Port| format!("  assign {} = {};\n", attachment.wire(port), u8::from(IDLE_HIGH.contains(&&*port.name)));
    let heard = attachment.ports.iter().filter(|port| SINK_PORTS.contains(&&*port.name));
    let sink = connections(heard.map(|port| (port.name.clone(), attachment.wire(port))));
    let body = [
        attachment.declarations(attachment.ports.iter()),
        design_instance(attachment, header),
        assignments_by_path(attachment, header),
        attachment.outer_ports().filter(|port| port.direction == Direction::Input).map(idle).collect(),
        attachment.instance(|port| attachment.wire(port)),
        format!("  {name}_sink #(.FOLDER(\"trace\"), .WAITS_FOR_PYTHON(1'b1)) trace_sink (\n{sink}\n  );\n"),
    ];
    format!(
        "// {}\n//\n// Test {name}_cocotb in place of {top}, with {name}.v, {name}_sink.v and the design's own files.\n\n{}",
        heading("A top level for cocotb", attachment.schema),
        with_waivers(&format!("module {name}_cocotb {};\n{}endmodule\n", port_list(header, &[]), body.join("\n")))
    )
}
