//! `<name>_top.v`: the design and the core side by side, behind the design's own ports.

use std::collections::BTreeMap;

use tracefab_schema::design::{Header, Parameter, Reference, TopPort};

use super::attachment::{Attachment, connections, direction, range, with_waivers, yosys_guard};
use super::yosys::{DESIGN_INSTANCE, Reader, SCRIPT_MACRO};
use crate::integration::naming::{heading, remark};
use crate::rtl::Port;

/// The core's outer ports that need a pin of their own. If the design has a port of such a name, all get the core's name
/// in front.
pub fn added_ports(attachment: &Attachment, header: &Header) -> Vec<Port> {
    let clash = unjoined_ports(attachment).any(|port| header.ports.iter().any(|own| own.name == port.name));
    let name = |port: &Port| if clash { attachment.wire(port) } else { port.name.clone() };
    unjoined_ports(attachment).map(|port| Port { name: name(port), ..port.clone() }).collect()
}

fn unjoined_ports<'a>(attachment: &'a Attachment) -> impl Iterator<Item = &'a Port> {
    let has_console = attachment.wiring.console.is_some();
    let is_console = move |port: &Port| has_console && ["console_tx", "console_rx"].contains(&&*port.name);
    attachment
        .outer_ports()
        .filter(move |port| !is_console(port) && console_pins(attachment).all(|pin| pin.link != port.name))
}

/// A pin that the link takes over from the design's UART.
struct ConsolePin<'a> {
    name: &'a str,
    /// The core's port that goes to the pin.
    link: &'static str,
    /// The wire between the core and the design's port.
    wire: String,
}

fn console_pins<'a>(attachment: &Attachment<'a>) -> impl Iterator<Item = ConsolePin<'a>> {
    let core = &attachment.schema.name;
    let pins = attachment
        .wiring
        .console
        .iter()
        .flat_map(|pins| [(Some(&pins.tx), "uart_tx", "tx"), (pins.rx.as_ref(), "uart_rx", "rx")]);
    pins.filter_map(move |(name, link, way)| {
        Some(ConsolePin { name: name?, link, wire: format!("{core}_console_{way}") })
    })
}

/// Drives the core's inputs from the instance of the design.
pub fn assignments_by_path(attachment: &Attachment, header: &Header) -> String {
    // An input is taken at the pin, so that the core's clock does not pass through the design.
    attachment.assignments(|Reference { path, .. }| {
        let is_input = |port: &TopPort| port.direction == "input" && port.name == *path && port.dimensions.is_empty();
        let is_pin = header.ports.iter().any(is_input) && console_pins(attachment).all(|pin| pin.name != path);
        if is_pin { path.clone() } else { format!("{DESIGN_INSTANCE}.{path}") }
    })
}

pub fn module(attachment: &Attachment, header: &Header, added: &[Port], yosys: &dyn Reader) -> String {
    let Attachment { schema, wiring, .. } = attachment;
    let (name, top) = (&schema.name, &wiring.sources.top);
    let (mut assignments, wires) = (assignments_by_path(attachment, header), yosys.wires());
    if !wires.is_empty() {
        assignments = format!(
            "`ifndef {SCRIPT_MACRO}\n{assignments}`else\n  // {name}_top.ys connects these once the design is flat.\n{wires}{}`endif\n",
            attachment.assignments(|reference| yosys.spell(reference)),
        );
    }
    let added_pins = unjoined_ports(attachment).zip(added).map(|(port, added)| (&*port.name, &*added.name));
    let pins: BTreeMap<_, _> = added_pins.chain(console_pins(attachment).map(|pin| (pin.link, pin.name))).collect();
    let body = [
        attachment.declarations(attachment.ports.iter().filter(|port| !pins.contains_key(&*port.name))),
        design_instance(attachment, header),
        yosys_guard(&format!("run {name}_top.ys"), Some(SCRIPT_MACRO)),
        assignments,
        attachment.instance(|port| pins.get(&*port.name).map_or_else(|| attachment.wire(port), |&pin| pin.to_owned())),
    ];
    let helpers = yosys.helpers();
    let helpers = if helpers.is_empty() { helpers } else { format!("\n`ifdef {SCRIPT_MACRO}\n{helpers}`endif\n") };
    let module = format!("module {name}_top {};\n{}endmodule\n{helpers}", port_list(header, added), body.join("\n"));
    format!(
        "// {}\n//\n// Build {name}_top in place of {top}, with {name}.v and the design's own files. In Yosys, run {name}_top.ys.\n\n{}",
        heading("A top module", schema),
        with_waivers(&module)
    )
}

pub fn port_list(header: &Header, added: &[Port]) -> String {
    let words = |words: &[&str]| words.iter().filter(|word| !word.is_empty()).copied().collect::<Vec<_>>().join(" ");
    let own = header.ports.iter().map(|TopPort { attributes, direction, ty, name, dimensions, .. }| {
        let attributes: Vec<_> = attributes.iter().map(|attribute| format!("(* {attribute} *)")).collect();
        (words(&[&attributes.join(" "), direction, "wire", ty.trim(), name, dimensions]), String::new())
    });
    let added = added
        .iter()
        .map(|port| (format!("{} wire {}{}", direction(port), range(port.bits.into()), port.name), remark("//", port)));
    let ports: Vec<_> = own.chain(added).collect();
    let line = |(index, (port, remark)): (usize, &(String, String))| {
        format!("  {port}{}{remark}\n", if index + 1 < ports.len() { "," } else { "" })
    };
    let parameters =
        header.parameters.iter().map(|Parameter { ty, name, value }| words(&["  parameter", ty, name, "=", value]));
    let parameters = parameters.collect::<Vec<_>>().join(",\n");
    let parameters = if parameters.is_empty() { parameters } else { format!("#(\n{parameters}\n) ") };
    format!("{parameters}(\n{})", ports.iter().enumerate().map(line).collect::<String>())
}

pub fn design_instance(attachment: &Attachment, header: &Header) -> String {
    let sources = &attachment.wiring.sources;
    let same = |name: &String| (name.clone(), name.clone());
    let parameters = match &header.parameters[..] {
        [] => connections(sources.parameters.iter().cloned()),
        copied => connections(copied.iter().map(|parameter| same(&parameter.name))),
    };
    let parameters = if parameters.is_empty() { parameters } else { format!("#(\n{parameters}\n  ) ") };
    let wire =
        |name: &String| console_pins(attachment).find(|pin| pin.name == name).map_or(name.clone(), |pin| pin.wire);
    let ports = connections(header.ports.iter().map(|port| (port.name.clone(), wire(&port.name))));
    format!("  {} {parameters}{DESIGN_INSTANCE} (\n{ports}\n  );\n", sources.top)
}
