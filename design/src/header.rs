//! The top module's ports, which the generated top repeats.

use std::fs;

use crate::sources::without_comments;
use crate::{Design, Sources, is_identifier};

const DIRECTIONS: [&str; 3] = ["input", "output", "inout"];
const NET_WORDS: [&str; 5] = ["wire", "reg", "logic", "var", "tri"];

/// The parameters and ports of a module.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// Those that the ports' ranges may name. The front end leaves no names in a range, and so gives none.
    pub parameters: Vec<Parameter>,
    /// In order.
    pub ports: Vec<TopPort>,
}

/// `parameter <ty> <name> = <value>`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Parameter {
    pub ty: String,
    pub name: String,
    pub value: String,
}

/// `(* <attributes> *) <direction> wire <ty> <name> <dimensions>`.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct TopPort {
    pub attributes: Vec<String>,
    pub direction: String,
    pub ty: String,
    pub name: String,
    pub dimensions: String,
    /// `None` if no front end has worked it out.
    pub bits: Option<u64>,
}

impl Header {
    /// The ports of one bit that have this `direction`.
    pub fn pins(&self, direction: &str) -> impl Iterator<Item = &TopPort> {
        self.ports
            .iter()
            .filter(move |port| port.direction == direction && port.ty.trim().is_empty() && port.dimensions.is_empty())
    }

    /// `None` if a port is not made of wires, as an interface is not.
    pub fn of(design: &Design) -> Option<Self> {
        let ports = design.ports.iter().map(|port| {
            let (ty, dimensions) = port.shape.flattened().declaration()?;
            let (attributes, direction) = (port.attributes.clone(), port.direction.clone());
            Some(TopPort {
                attributes,
                direction,
                ty,
                name: port.name.clone(),
                dimensions,
                bits: Some(port.shape.bits()),
            })
        });
        Some(Self { parameters: Vec::new(), ports: ports.collect::<Option<_>>()? })
    }

    /// With no front end, copies a plain header from the text. `None` for one with macros or the design's own types.
    pub fn copy(sources: &Sources) -> Option<Self> {
        let texts = sources.files.iter().filter_map(|file| fs::read(file).ok());
        let mut header =
            texts.into_iter().find_map(|text| Self::copy_from(&String::from_utf8_lossy(&text), &sources.top))?;
        for (name, value) in &sources.parameters {
            header.parameters.iter_mut().find(|parameter| parameter.name == *name)?.value = value.clone();
        }
        Some(header)
    }

    fn copy_from(text: &str, top: &str) -> Option<Self> {
        let text = without_comments(&text.replace("//", " //").replace("/*", " /*"));
        let mut modules =
            text.split("endmodule").flat_map(|part| part.match_indices("module").map(|(at, _)| &part[at + 6..]));
        let is_top = |rest: &&str| rest.trim_start().starts_with(['#', '(', ';']);
        let module = modules.find_map(|rest| rest.trim_start().strip_prefix(top).filter(is_top))?;
        let (head, body) = module.split_once(';')?;
        let groups = split_outside_brackets(head.trim().trim_start_matches('#'), |c, depth| depth == 0 && c == ')');
        let lists: Vec<_> = groups.iter().filter_map(|group| group.trim().strip_prefix('(')).collect();
        let (port_list, parameter_lists) = lists.split_last()?;

        let mut header = Self::default();
        parameter_lists.iter().try_for_each(|list| header.add_parameters(list))?;
        let names: Vec<_> = port_list.split(',').map(str::trim).collect();
        if names.iter().all(|name| is_identifier(name)) {
            // The old style, with declarations in the body.
            let statements = body.split(';').map(str::trim).take_while(|statement| !statement.contains("function"));
            for statement in statements {
                if statement.starts_with("parameter") {
                    header.add_parameters(statement)?;
                } else if DIRECTIONS.iter().any(|direction| statement.starts_with(direction)) {
                    header.add_ports(statement)?;
                }
            }
            let ports = names.iter().map(|name| header.ports.iter().find(|port| port.name == *name).cloned());
            header.ports = ports.collect::<Option<_>>()?;
        } else {
            header.add_ports(port_list)?;
        }
        let is_known = |word: &str| {
            word == "signed" || word == "$clog2" || header.parameters.iter().any(|known| known.name == word)
        };
        let types =
            header.ports.iter().flat_map(|port| port.ty.split(|c: char| !c.is_alphanumeric() && !"_$`".contains(c)));
        let is_plain = types.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).all(is_known);
        is_plain.then_some(header)
    }

    fn add_parameters(&mut self, list: &str) -> Option<()> {
        let mut ty = String::new();
        for entry in entries(list) {
            let (declaration, value) = entry.split_once('=')?;
            let (before, name) = last_name(declaration)?;
            if !before.is_empty() {
                ty = before.trim_start_matches("parameter").trim().to_owned();
            }
            (!entry.contains('`') && !ty.contains("localparam")).then_some(())?;
            self.parameters.push(Parameter { ty: ty.clone(), name: name.to_owned(), value: value.trim().to_owned() });
        }
        Some(())
    }

    fn add_ports(&mut self, list: &str) -> Option<()> {
        let mut port = TopPort::default();
        for entry in entries(list) {
            let attributed = entry.strip_prefix("(*").and_then(|rest| rest.split_once("*)"));
            let (attributes, entry) = attributed.map_or((None, entry), |(inside, rest)| (Some(inside.trim()), rest));
            let (before, name) = last_name(entry.split('=').next()?)?;
            if !before.is_empty() {
                let direction = DIRECTIONS.into_iter().find(|direction| before.starts_with(direction))?;
                let rest = before[direction.len()..].trim();
                let ty = NET_WORDS.iter().find_map(|word| rest.strip_prefix(word)).unwrap_or(rest).trim();
                port = TopPort { direction: direction.to_owned(), ty: ty.to_owned(), ..TopPort::default() };
                port.attributes.extend(attributes.map(str::to_owned));
            }
            (!port.direction.is_empty()).then_some(())?;
            self.ports.push(TopPort { name: name.to_owned(), ..port.clone() });
        }
        Some(())
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    let entries = split_outside_brackets(list, |c, depth| depth == 0 && c == ',');
    entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty())
}

/// Splits `text` at each character for which `is_cut` holds, given the brackets that are still open after it.
fn split_outside_brackets(text: &str, is_cut: impl Fn(char, i32) -> bool) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        is_cut(c, depth)
    });
    parts.collect()
}

/// What stands before the name that ends `declaration`, and that name.
fn last_name(declaration: &str) -> Option<(&str, &str)> {
    let declaration = declaration.trim();
    let before = declaration.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    Some((before.trim(), &declaration[before.len()..])).filter(|(_, name)| is_identifier(name))
}

#[cfg(test)]
mod tests {
    use super::Header;

    fn ports(text: &str) -> Option<Vec<String>> {
        let ports = Header::copy_from(text, "soc")?.ports;
        Some(ports.iter().map(|port| format!("{} {} {}", port.direction, port.ty, port.name)).collect())
    }

    #[test]
    fn both_styles_are_copied() {
        let expected = ["input  clk", "input  rst", "output signed [W-1:0] q"].map(String::from).to_vec();
        let new = "module soc2(input a); endmodule // module soc(x);
            module soc #(parameter W = (8), D = {1, 2}) (input wire clk, rst,//b
            (* keep *) output reg signed [W-1:0] q = 0); endmodule";
        assert_eq!(ports(new), Some(expected.clone()));
        let old = "module soc(clk, rst, q); parameter W = 8; output signed [W-1:0] q; input clk, rst; endmodule";
        assert_eq!(ports(old), Some(expected));
    }

    #[test]
    fn what_needs_a_front_end_is_not_guessed() {
        for list in [
            "input [`W:0] a",
            "bus_if.slave b",
            "input word_t c",
            "input d [4]",
            "input [N:0] e",
            "`ifdef A input f `endif",
        ] {
            assert_eq!(ports(&format!("module soc({list}); endmodule")), None, "{list}");
        }
    }
}
