//! A FuseSoC core for generated files, and a FuseSoC generator that makes them during a build.

use tracefab_schema::Schema;

use super::heading;

/// The names and contents of the generator's files, which are the same for every schema.
pub const GENERATOR_FILES: [(&str, &str); 2] = [
    ("tracefab-generator.core", include_str!("tracefab-generator.core")),
    ("tracefab_generator.py", include_str!("tracefab_generator.py")),
];

/// The core `::<name>`, of those among the generated `files` that an EDA tool reads.
pub fn fusesoc_core(schema: &Schema, files: &[&str]) -> String {
    // Fileset, end of the file's name, its attributes, and the flag that selects it.
    let kinds = [
        ("rtl", ".v", "file_type: verilogSource-2005", ""),
        ("vhdl", "_pkg.vhd", "file_type: vhdlSource", ""),
        ("sink", "_sink.v", "file_type: verilogSource-2005", "target_sim"),
        ("xdc", ".xdc", "file_type: xdc", "tool_vivado"),
        ("sdc", ".sdc", "file_type: SDC", "tool_quartus"),
    ];
    let name = &schema.name;
    let (mut filesets, mut used) = (String::new(), String::new());
    for (fileset, ending, attributes, flag) in kinds {
        let file = format!("{name}{ending}");
        if files.contains(&&*file) {
            filesets += &format!("  {fileset}:\n    files:\n      - {file}: {{{attributes}}}\n");
            let selected = if flag.is_empty() { fileset.to_owned() } else { format!("\"{flag} ? ({fileset})\"") };
            used += &format!("      - {selected}\n");
        }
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
