//! A FuseSoC core for generated files, and a FuseSoC generator that makes them during a build.

use tracefab_schema::Schema;

use super::naming::heading;

/// The names and contents of the generator's files, which are the same for every schema.
pub const GENERATOR_FILES: [(&str, &str); 2] = [
    ("tracefab-generator.core", include_str!("tracefab-generator.core")),
    ("tracefab_generator.py", include_str!("tracefab_generator.py")),
];

/// A Vivado script that reads `<name>.xdc` for every instance of the core, which a FuseSoC core cannot ask for.
pub fn xdc_reader(schema: &Schema) -> String {
    let (name, heading) = (&schema.name, heading("A Vivado script", schema));
    format!("# {heading}\nread_xdc -ref {name} [list [file join [file dirname [info script]] {name}.xdc]]\n")
}

/// The core `::<name>`, of those among the generated `files` that a build can use.
pub fn fusesoc_core(schema: &Schema, files: &[&str]) -> String {
    let name = &schema.name;
    // Fileset, the flag that selects it, file, and the file's type.
    let kinds = [
        ("rtl", "", format!("{name}.v"), "verilogSource-2005".to_owned()),
        ("vhdl", "", format!("{name}_pkg.vhd"), "vhdlSource".to_owned()),
        ("metadata", "", "metadata".to_owned(), format!("user, copyto: {name}.metadata")),
        ("firmware", "", format!("{name}.h"), format!("user, copyto: {name}.h")),
        ("sink", "target_sim", format!("{name}_sink.v"), "verilogSource-2005".to_owned()),
        ("xdc", "tool_vivado", format!("{name}.xdc"), "user".to_owned()),
        ("xdc_reader", "tool_vivado", format!("{name}_xdc.tcl"), "tclSource".to_owned()),
        ("sdc", "tool_quartus", format!("{name}.sdc"), "SDC".to_owned()),
    ];
    let (mut filesets, mut used) = (String::new(), String::new());
    for (fileset, flag, file, file_type) in kinds.iter().filter(|kind| files.contains(&&*kind.2)) {
        filesets += &format!("  {fileset}:\n    files:\n      - {file}: {{file_type: {file_type}}}\n");
        let selected = if flag.is_empty() { fileset.to_string() } else { format!("\"{flag} ? ({fileset})\"") };
        used += &format!("      - {selected}\n");
    }
    format!(
        "CAPI=2:
# {heading}

name: \"::{name}:0\"
description: \"Records events as Common Trace Format packets\"

filesets:
{filesets}
targets:
  default:
    filesets:
{used}    toplevel: \"{name}\"
",
        heading = heading("A FuseSoC core", schema)
    )
}
