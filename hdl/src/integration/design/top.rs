//! `<name>_top.v`: the design and the core side by side, behind the design's own ports.

use std::collections::{BTreeMap, BTreeSet};

use tracefab_schema::design::{BlackBox, Header, Net, Parameter, Reference, TopPort};

use super::attachment::{Attachment, connections, direction, range, with_waivers, yosys_guard};
use super::yosys::{DESIGN_INSTANCE, SCRIPT_MACRO, memory_readers, net_wire};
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

/// `nets` are those that the Yosys script connects; `None` if it uses `read_slang`, which follows paths itself.
pub fn module(attachment: &Attachment, header: &Header, added: &[Port], nets: Option<&[Net]>) -> String {
    let Attachment { schema, wiring, .. } = attachment;
    let (name, top) = (&schema.name, &wiring.sources.top);
    let mut assignments = assignments_by_path(attachment, header);
    if let Some(nets) = nets {
        let declare = |(index, net): (usize, &Net)| {
            format!("  wire [{}:0] {};  // {}\n", net.bits - 1, net_wire(name, index), net.path)
        };
        assignments = format!(
            "`ifndef {SCRIPT_MACRO}\n{assignments}`else\n  // {name}_top.ys connects these once the design is flat.\n{}{}{}`endif\n",
            nets.iter().enumerate().map(declare).collect::<String>(),
            memory_readers(name, nets),
            attachment.assignments(|reference| by_net(name, reference, nets)),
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
    let stand_ins = if nets.is_none() { stand_ins(&wiring.black_boxes) } else { String::new() };
    let module = format!("module {name}_top {};\n{}endmodule\n{stand_ins}", port_list(header, added), body.join("\n"));
    format!(
        "// {}\n//\n// Build {name}_top in place of {top}, with {name}.v and the design's own files. In Yosys, run {name}_top.ys.\n\n{}",
        heading("A top module", schema),
        with_waivers(&module)
    )
}

pub fn port_list(header: &Header, added: &[Port]) -> String {
    let words = |words: &[&str]| words.iter().filter(|word| !word.is_empty()).copied().collect::<Vec<_>>().join(" ");
    let own = header.ports.iter().map(|TopPort { attributes, direction, ty, name, dimensions }| {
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

/// `reference` as bits of the wire that stands for its net.
fn by_net(core: &str, reference: &Reference, nets: &[Net]) -> String {
    let net = reference.net.as_ref().expect("nets are used only if every reference has one");
    let wire = net_wire(core, nets.iter().position(|known| known.path == net.path).expect("all nets are listed"));
    let bits = reference.shape.bits();
    let part = if bits == net.bits { wire } else { format!("{wire}[{}:{}]", net.low + bits - 1, net.low) };
    if reference.shape.is_signed() { format!("$signed({part})") } else { part }
}

/// An empty module for each that has no source, which `read_slang` insists on. The script deletes them again.
fn stand_ins(instances: &[BlackBox]) -> String {
    let modules: BTreeSet<_> = instances.iter().map(|instance| &instance.module).collect();
    let stand_in = |module: &&String| {
        let instances = || instances.iter().filter(|instance| instance.module == **module);
        let parameters: BTreeSet<_> = instances().flat_map(|instance| &instance.parameters).collect();
        let mut ports = BTreeMap::new();
        for port in instances().flat_map(|instance| &instance.ports) {
            let (bits, is_output) = ports.entry(&port.name).or_insert((1, None));
            *bits = port.bits.max(*bits);
            *is_output = [*is_output, port.is_output].into_iter().flatten().min();
        }
        let port = |(name, (bits, is_output)): (_, (_, Option<bool>))| {
            format!("{} wire {}{name}", if is_output == Some(true) { "output" } else { "input" }, range(bits))
        };
        let parameters: String = parameters.iter().map(|name| format!("  parameter {name} = 0;\n")).collect();
        let ports: Vec<_> = ports.into_iter().map(port).collect();
        format!("(* blackbox *) module {module} ({});\n{parameters}endmodule\n", ports.join(", "))
    };
    if modules.is_empty() {
        return String::new();
    }
    format!("\n`ifdef {SCRIPT_MACRO}\n{}`endif\n", modules.iter().map(stand_in).collect::<String>())
}
