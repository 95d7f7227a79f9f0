//! `<name>_top.ys`: reads design, core and top into Yosys, and leaves the top ready for any `synth_*`.
//!
//! Yosys's own reader cannot follow a path, so the script flattens the design and connects wires by name. A design that
//! this reader cannot take goes through `read_slang`, which can.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tracefab_schema::Schema;
use tracefab_schema::design::{Dialect, Net, Wiring, relative_path};

use crate::integration::naming::heading;

/// The design's instance in the generated top.
pub const DESIGN_INSTANCE: &str = "u_design";
/// Defined by the Yosys script, which does what plain `read_verilog` cannot.
pub const SCRIPT_MACRO: &str = "TRACEFAB_YOSYS_SCRIPT";

/// The design's wires that the core reads, each once; `None` if the design needs `read_slang`.
pub fn nets(wiring: &Wiring) -> Option<Vec<Net>> {
    if wiring.dialect == Dialect::SystemVerilog || !wiring.inputs.values().all(|input| input.has_only_nets()) {
        return None;
    }
    let references = wiring.inputs.values().flat_map(|input| input.references());
    let mut nets: Vec<_> = references.filter_map(|reference| reference.net.clone()).collect();
    nets.sort_by(|a, b| a.path.cmp(&b.path));
    nets.dedup_by(|a, b| a.path == b.path);
    Some(nets)
}

/// The top's wire for one of [`nets`].
pub fn net_wire(core: &str, index: usize) -> String {
    format!("{core}_{index}")
}

/// Cells that the script turns into read ports, since `memory_map` drops a memory that nothing reads.
pub fn memory_readers(core: &str, nets: &[Net]) -> String {
    let reader = |(index, (array, bits)): (usize, (&str, u64))| {
        format!(
            "  wire [{}:0] {core}_unused_{index};\n  {core}_reader #(.MEMID(\"\\\\{}\"), .WIDTH({bits}), .ABITS(1), \
             .CLK_ENABLE(0), .CLK_POLARITY(0), .TRANSPARENT(0))\n    \
             {core}_reader_{index} (.CLK(1'bx), .EN(1'bx), .ADDR(1'b0), .DATA({core}_unused_{index}));\n",
            bits - 1,
            flat(array)
        )
    };
    arrays(nets).into_iter().enumerate().map(reader).collect()
}

/// The arrays that `nets` are words of, with the width of a word.
fn arrays(nets: &[Net]) -> BTreeMap<&str, u64> {
    nets.iter().filter_map(|net| Some((net.array.as_deref()?, net.bits))).collect()
}

/// The name that `flatten` gives the design's `path`.
fn flat(path: &str) -> String {
    format!("{DESIGN_INSTANCE}.{}", path.replace(['\\', ' '], ""))
}

pub fn script(schema: &Schema, wiring: &Wiring, nets: Option<&[Net]>, folder: &Path) -> String {
    let name = &schema.name;
    let [core, top, script] = [".v", "_top.v", "_top.ys"].map(|end| folder.join(format!("{name}{end}")));
    let commands = match nets {
        Some(nets) => with_read_verilog(name, wiring, nets, &top),
        None => with_read_slang(name, wiring, &top),
    };
    format!(
        "# {}\n# From the folder in which `tracefab generate` ran: yosys -p 'script {}; synth_ice40 -top {name}_top'\n\n\
         read_verilog {}\n{}\n",
        heading("A Yosys script", schema),
        word(&script),
        word(&core),
        commands.join("\n")
    )
}

fn with_read_verilog(name: &str, wiring: &Wiring, nets: &[Net], top: &Path) -> Vec<String> {
    let sources = &wiring.sources;
    let mut options = vec!["-defer".to_owned()];
    options.extend(sources.include.iter().map(|folder| format!("-I {}", word(folder))));
    options.extend(sources.defines.iter().map(|define| format!("-D{define}")));
    let read = |file: &PathBuf| {
        let is_sv = wiring.dialect != Dialect::Verilog2005 || file.extension().is_some_and(|end| end == "sv");
        format!("read_verilog {}{} {}", if is_sv { "-sv " } else { "" }, options.join(" "), word(file))
    };

    let mut commands: Vec<_> = sources.files.iter().map(read).collect();
    commands.push(format!("read_verilog -D{SCRIPT_MACRO} {}\n", word(top)));
    commands.extend([format!("hierarchy -top {name}_top"), "proc -noopt".to_owned()]);
    commands
        .extend(["setattr -mod -unset keep_hierarchy", "setattr -unset keep_hierarchy", "flatten"].map(str::to_owned));
    commands.push(format!("cd {name}_top"));
    if !arrays(nets).is_empty() {
        commands.push("# A word has a wire only once its memory is made of registers.".to_owned());
        for (index, array) in arrays(nets).into_keys().map(flat).enumerate() {
            // The selection is empty where Yosys has made the array of registers already.
            commands.push(format!("chtype -set $memrd m:{array} %m c:{name}_reader_{index} %i"));
            commands.push(format!("memory_map m:{array}"));
        }
        commands.push(format!("delete {name}_reader_*"));
    }
    let connect = |(index, net): (usize, &Net)| {
        format!("connect -nomap -nounset -set {} {}", net_wire(name, index), flat(&net.path))
    };
    commands.extend(nets.iter().enumerate().map(connect));
    commands.extend(["cd".to_owned(), format!("hierarchy -top {name}_top")]);
    commands
}

fn with_read_slang(name: &str, wiring: &Wiring, top: &Path) -> Vec<String> {
    let sources = &wiring.sources;
    // It takes patterns and no quotes, and as WebAssembly no path that starts with `..`.
    let pattern = |path: &Path| {
        let whole = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let near = relative(path);
        if near.starts_with("..") { spelt(&whole) } else { near }.replace([' ', ';', '#'], "?")
    };
    let mut words = vec![format!(
        "read_slang --top {name}_top --threads 1 --single-unit --compat vcs --allow-genblk-reference \
         --timescale 1ns/1ps --ignore-timing --ignore-assertions -D{SCRIPT_MACRO}"
    )];
    words.extend(sources.include.iter().map(|folder| format!("-I {}", pattern(folder))));
    words.extend(sources.defines.iter().map(|define| format!("-D{define}")));
    words.extend(sources.files.iter().map(|file| pattern(file)).chain([pattern(top)]));
    let stand_ins: BTreeSet<_> =
        wiring.black_boxes.iter().map(|instance| instance.module.replace(['\\', ' '], "")).collect();

    let mut commands =
        vec!["# This design needs read_slang, which Yosys has from version 0.67.".to_owned(), words.join(" ")];
    commands.extend(stand_ins.iter().map(|module| format!("delete ={module}")));
    commands.push(format!("hierarchy -top {name}_top"));
    commands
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
