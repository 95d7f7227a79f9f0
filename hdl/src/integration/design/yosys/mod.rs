//! `<name>_top.ys`: reads design, core and top into Yosys, and leaves the top ready for any `synth_*`.
//!
//! No reader of Yosys follows every path, so the script flattens the design and connects the top's wires by name.

mod paths;
mod read_slang;
mod read_verilog;
mod reader;

use std::path::Path;

use tracefab_schema::design::Wiring;

use self::paths::word;
pub use self::reader::{DESIGN_INSTANCE, Reader, SCRIPT_MACRO};
use super::attachment::Attachment;
use crate::integration::naming::heading;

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
