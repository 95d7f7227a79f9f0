//! `<name>_top.ys`: reads design, core and top into Yosys, and leaves the top ready for any `synth_*`.
//!
//! No reader of Yosys follows every path, so the script flattens the design and connects the top's wires by name.

mod read_slang;
mod read_verilog;

use std::path::Path;

use tracefab_schema::design::{Reference, Wiring, relative_path};

use super::attachment::Attachment;
use crate::integration::naming::heading;

/// The design's instance in the generated top.
pub const DESIGN_INSTANCE: &str = "u_design";
/// Defined by the Yosys script, which does what plain `read_verilog` cannot.
pub const SCRIPT_MACRO: &str = "TRACEFAB_YOSYS_SCRIPT";

/// One of Yosys's ways to read a design.
pub trait Reader {
    /// Declares the top's wires that the script connects.
    fn wires(&self) -> String;
    /// `reference` in terms of those.
    fn spell(&self, reference: &Reference) -> String;
    /// What must follow the top module.
    fn helpers(&self) -> String;
    /// Reads the design and the file `top`, and connects the wires.
    fn commands(&self, top: &Path) -> Vec<String>;
}

/// Yosys's own reader where it will do, since every version has it.
pub fn reader<'a>(core: &'a str, wiring: &'a Wiring) -> Box<dyn Reader + 'a> {
    match read_verilog::ReadVerilog::new(core, wiring) {
        Some(reader) => Box::new(reader),
        None => Box::new(read_slang::ReadSlang::new(core, wiring)),
    }
}

pub fn script(Attachment { schema, .. }: &Attachment, reader: &dyn Reader, folder: &Path) -> String {
    let name = &schema.name;
    let [core, top, script] = [".v", "_top.v", "_top.ys"].map(|end| folder.join(format!("{name}{end}")));
    format!(
        "# {}\n# From the folder in which `tracefab generate` ran: yosys -p 'script {}; synth_ice40 -top {name}_top'\n\n\
         read_verilog {}\n{}\nhierarchy -top {name}_top\n",
        heading("A Yosys script", schema),
        word(&script),
        word(&core),
        reader.commands(&top).join("\n")
    )
}

/// A wire of the top that the script connects.
fn wire(core: &str, index: usize) -> String {
    format!("{core}_{index}")
}

/// The name that `flatten` gives the design's `path`.
fn flat(path: &str) -> String {
    format!("{DESIGN_INSTANCE}.{}", path.replace(['\\', ' '], ""))
}

/// The commands that make the top one module, and enter it.
fn flatten(core: &str) -> Vec<String> {
    let commands = ["setattr -mod -unset keep_hierarchy", "setattr -unset keep_hierarchy", "flatten"];
    commands.map(str::to_owned).into_iter().chain([format!("cd {core}_top")]).collect()
}

/// The commands that connect each [`wire`] to one of `paths`, and leave the top.
fn connect(core: &str, paths: impl Iterator<Item = String>) -> Vec<String> {
    let connect =
        |(index, path): (_, String)| format!("connect -nomap -nounset -set {} {}", wire(core, index), flat(&path));
    paths.enumerate().map(connect).chain(["cd".to_owned()]).collect()
}

/// From the current folder, so that a project can be moved.
fn relative(path: &Path) -> String {
    spelt(&relative_path(path, Path::new(".")))
}

fn spelt(path: &Path) -> String {
    let path = path.to_string_lossy().replace('\\', "/");
    let path = path.replace(|c: char| c.is_control() || c == '"', "?");
    if path.starts_with(['-', '+', '<']) { format!("./{path}") } else { path }
}

/// `path` as one word of a command.
fn word(path: &Path) -> String {
    let path = relative(path);
    if path.contains([' ', ';', '#']) { format!("\"{path}\"") } else { path }
}
