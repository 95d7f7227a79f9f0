//! What a reader of designs does, and the commands that both share.

use std::path::Path;

use tracefab_schema::design::Reference;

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

/// A wire of the top that the script connects.
pub fn wire(core: &str, index: usize) -> String {
    format!("{core}_{index}")
}

/// The name that `flatten` gives the design's `path`.
pub fn flat(path: &str) -> String {
    format!("{DESIGN_INSTANCE}.{}", path.replace(['\\', ' '], ""))
}

/// The commands that make the top one module, and enter it.
pub fn flatten(core: &str) -> Vec<String> {
    let commands = ["setattr -mod -unset keep_hierarchy", "setattr -unset keep_hierarchy", "flatten"];
    commands.map(str::to_owned).into_iter().chain([format!("cd {core}_top")]).collect()
}

/// The commands that connect each [`wire`] to one of `paths`, and leave the top.
pub fn connect(core: &str, paths: impl Iterator<Item = String>) -> Vec<String> {
    let connect =
        |(index, path): (_, String)| format!("connect -nomap -nounset -set {} {}", wire(core, index), flat(&path));
    paths.enumerate().map(connect).chain(["cd".to_owned()]).collect()
}
