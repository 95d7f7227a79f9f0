//! A block for `rust-hdl` 0.46.

use tracefab_schema::Schema;

use super::naming::{heading, member_names, remark, type_name};
use crate::rtl::{Direction, Port};

const RUST_KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct
    super trait true try type typeof unsafe unsized use virtual where while yield";
const IMPORTED: &[&str] = &[
    "Self",
    "Default",
    "Bit",
    "Bits",
    "Block",
    "Clock",
    "In",
    "Logic",
    "LogicBlock",
    "Out",
    "Probe",
    "Signal",
    "Verilog",
    "Wrapper",
];

/// Rust source, for `mod` or `include!`, that expects `<name>.v` beside it.
pub fn rust_hdl_block(schema: &Schema, ports: &[Port]) -> String {
    let (mut members, mut outputs, mut connections) = (String::new(), String::new(), Vec::new());
    let named = member_names(ports, &[RUST_KEYWORDS]);
    for (port, member) in &named {
        let is_clock = schema.domains.iter().any(|domain| domain.clock_port() == port.name);
        let ty = match port.bits {
            1 if is_clock => "Clock".to_owned(),
            1 => "Bit".to_owned(),
            bits => format!("Bits<{bits}>"),
        };
        let flow = if port.direction == Direction::Input { "In" } else { "Out" };
        members += &format!("    pub {member}: Signal<{flow}, {ty}>,{}\n", remark("//", port));
        if port.direction == Direction::Output {
            outputs += &format!("        self.{member}.connect();\n");
        }
        connections.push(format!("                    .{}({member})", port.name));
    }
    format!(
        r#"// {heading}

use rust_hdl::prelude::*;

#[derive(LogicBlock, Default)]
pub struct {block} {{
{members}}}

impl Logic for {block} {{
    // Only a Verilog simulator runs the core.
    fn update(&mut self) {{}}

    fn connect(&mut self) {{
{outputs}    }}

    fn hdl(&self) -> Verilog {{
        Verilog::Wrapper(Wrapper {{
            code: "
                {name} tracefab$core (
{connections}
                );"
            .into(),
            // rust-hdl repeats this text for each instance.
            cores: format!("`ifndef TRACEFAB_{name}\n`define TRACEFAB_{name}\n{{}}`endif\n", include_str!("{name}.v")),
        }})
    }}
}}
"#,
        heading = heading("A rust-hdl block", schema),
        block = type_name(schema, IMPORTED),
        name = schema.name,
        connections = connections.join(",\n"),
    )
}
