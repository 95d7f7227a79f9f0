//! A VHDL package that declares the core as a component.

use std::collections::HashSet;

use tracefab_schema::Schema;

use super::naming::{heading, remark};
use crate::rtl::{Direction, Port};

/// IEEE 1076-2019's reserved words, then the names that the package itself needs to see.
const RESERVED: &str =
    "abs access after alias all and architecture array assert assume assume_guarantee attribute begin
    block body buffer bus case component configuration constant context cover default disconnect downto else elsif end
    entity exit fairness file for force function generate generic group guarded if impure in inertial inout is label
    library linkage literal loop map mod nand new next nor not null of on open or others out package parameter port
    postponed private procedure process property protected pure range record register reject release rem report
    restrict restrict_guarantee return rol ror select sequence severity shared signal sla sll sra srl strong subtype
    then to transport type unaffected units until use variable view vmode vpkg vprop vunit wait when while with xnor xor
    ieee std work std_logic std_logic_vector";

/// The package `<name>_pkg`.
pub fn vhdl_package(schema: &Schema, ports: &[Port]) -> String {
    let mut taken: HashSet<_> = RESERVED.split_whitespace().map(str::to_owned).collect();
    let package = identifier(&format!("{}_pkg", schema.name), &mut taken.clone());
    let component = identifier(&schema.name, &mut taken);
    let names: Vec<_> = ports.iter().map(|port| identifier(&port.name, &mut taken)).collect();
    let width = names.iter().map(String::len).max().unwrap_or(0);
    let declarations = ports.iter().zip(&names).enumerate().map(|(index, (port, name))| {
        let mode = if port.direction == Direction::Input { "in " } else { "out" };
        let ty = match port.bits {
            1 => "std_logic".to_owned(),
            bits => format!("std_logic_vector({} downto 0)", bits - 1),
        };
        let separator = if index + 1 < ports.len() { ";" } else { "" };
        format!("      {name:width$} : {mode} {ty}{separator}{}\n", remark("--", port))
    });
    format!(
        "-- {heading}

library ieee;
use ieee.std_logic_1164.all;

package {package} is
  component {component} is
    port (
{declarations}    );
  end component;
end package;
",
        heading = heading("A VHDL component", schema),
        declarations = declarations.collect::<String>(),
    )
}

/// `name`, between backslashes if VHDL would refuse it or, ignoring case, take it for another.
fn identifier(name: &str, taken: &mut HashSet<String>) -> String {
    let is_basic = name.split('_').all(|part| !part.is_empty()) && taken.insert(name.to_lowercase());
    if is_basic { name.to_owned() } else { format!("\\{name}\\") }
}
