//! Yosys's own reader. It follows no path, but keeps the name of every wire.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tracefab_schema::design::{Dialect, Net, Reference, Wiring};

use super::paths::word;
use super::reader::{Reader, SCRIPT_MACRO, connect, flat, flatten, wire};

pub struct ReadVerilog<'a> {
    core: &'a str,
    wiring: &'a Wiring,
    /// The design's wires that the core reads, each once.
    nets: Vec<Net>,
}

impl<'a> ReadVerilog<'a> {
    /// `None` if it cannot take the design, or has no wire for something that the core reads.
    pub fn new(core: &'a str, wiring: &'a Wiring) -> Option<Self> {
        if wiring.dialect == Dialect::SystemVerilog || !wiring.inputs.values().all(|input| input.has_only_nets()) {
            return None;
        }
        let references = wiring.inputs.values().flat_map(|input| input.references());
        let mut nets: Vec<_> = references.filter_map(|reference| reference.net.clone()).collect();
        nets.sort_by(|a, b| a.path.cmp(&b.path));
        nets.dedup_by(|a, b| a.path == b.path);
        Some(Self { core, wiring, nets })
    }

    /// The arrays that the nets are words of, with the width of a word.
    fn arrays(&self) -> BTreeMap<&str, u64> {
        self.nets.iter().filter_map(|net| Some((net.array.as_deref()?, net.bits))).collect()
    }
}

impl Reader for ReadVerilog<'_> {
    /// With cells that the script turns into read ports, since `memory_map` drops a memory that nothing reads.
    fn wires(&self) -> String {
        let core = self.core;
        let declare = |(index, net): (usize, &Net)| {
            format!("  wire [{}:0] {};  // {}\n", net.bits - 1, wire(core, index), net.path)
        };
        let reader = |(index, (array, bits)): (usize, (&str, u64))| {
            format!(
                "  wire [{}:0] {core}_unused_{index};\n  {core}_reader #(.MEMID(\"\\\\{}\"), .WIDTH({bits}), .ABITS(1), \
                 .CLK_ENABLE(0), .CLK_POLARITY(0), .TRANSPARENT(0))\n    \
                 {core}_reader_{index} (.CLK(1'bx), .EN(1'bx), .ADDR(1'b0), .DATA({core}_unused_{index}));\n",
                bits - 1,
                flat(array)
            )
        };

        let wires = self.nets.iter().enumerate().map(declare);
        wires.chain(self.arrays().into_iter().enumerate().map(reader)).collect()
    }

    fn spell(&self, reference: &Reference) -> String {
        let net = reference.net.as_ref().expect("nets are used only if every reference has one");
        let wire =
            wire(self.core, self.nets.iter().position(|known| known.path == net.path).expect("all nets are listed"));
        let bits = reference.shape.bits();
        let part = if bits == net.bits { wire } else { format!("{wire}[{}:{}]", net.low + bits - 1, net.low) };
        if reference.shape.is_signed() { format!("$signed({part})") } else { part }
    }

    fn helpers(&self) -> String {
        String::new()
    }

    fn commands(&self, top: &Path) -> Vec<String> {
        let Self { core: name, wiring, .. } = self;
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
        commands.extend(flatten(name));
        if !self.arrays().is_empty() {
            commands.push("# A word has a wire only once its memory is made of registers.".to_owned());
            for (index, array) in self.arrays().into_keys().map(flat).enumerate() {
                // The selection is empty where Yosys has made the array of registers already.
                commands.push(format!("chtype -set $memrd m:{array} %m c:{name}_reader_{index} %i"));
                commands.push(format!("memory_map m:{array}"));
            }
            commands.push(format!("delete {name}_reader_*"));
        }
        commands.extend(connect(name, self.nets.iter().map(|net| net.path.clone())));
        commands
    }
}
