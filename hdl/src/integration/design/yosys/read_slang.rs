//! The reader for SystemVerilog. It follows paths, but none into an instance that has an `inout` port.
//!
//! So an empty module, a *probe*, is bound into such an instance for each signal there, and the script takes its port.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tracefab_schema::design::{BlackBox, Reference, Wiring};

use super::paths::{relative, spelt};
use super::reader::{DESIGN_INSTANCE, Reader, SCRIPT_MACRO, connect, flatten, wire};
use crate::integration::design::attachment::range;

pub struct ReadSlang<'a> {
    core: &'a str,
    wiring: &'a Wiring,
    probes: Vec<Probe<'a>>,
}

struct Probe<'a> {
    path: &'a str,
    /// The start of the path, up to the instance that the probe is bound into.
    scope: &'a str,
    /// What stands before and after a name in a declaration.
    declaration: (String, String),
}

impl<'a> ReadSlang<'a> {
    pub fn new(core: &'a str, wiring: &'a Wiring) -> Self {
        let probe = |Reference { path, shape, .. }: &'a Reference| {
            let scope = wiring.with_inout.iter().rfind(|scope| path.starts_with(*scope))?;
            Some(Probe { path, scope, declaration: shape.declaration()? })
        };
        let mut probes: Vec<_> =
            wiring.inputs.values().flat_map(|input| input.references()).filter_map(probe).collect();
        probes.sort_by_key(|probe| probe.path);
        probes.dedup_by_key(|probe| probe.path);
        Self { core, wiring, probes }
    }

    /// Each probe, with the name of its wire in the top, which its instance has too.
    fn named_probes(&self) -> impl Iterator<Item = (String, &Probe<'a>)> {
        self.probes.iter().enumerate().map(|(index, probe)| (wire(self.core, index), probe))
    }
}

impl Probe<'_> {
    fn declare(&self, name: &str) -> String {
        let (ty, dimensions) = &self.declaration;
        format!("{} {name}{dimensions}", format!("wire {ty}").trim_end())
    }
}

impl Reader for ReadSlang<'_> {
    fn wires(&self) -> String {
        self.named_probes().map(|(name, probe)| format!("  {};  // {}\n", probe.declare(&name), probe.path)).collect()
    }

    fn spell(&self, Reference { path, .. }: &Reference) -> String {
        let probe = self.probes.iter().position(|probe| probe.path == path);
        probe.map_or_else(|| format!("{DESIGN_INSTANCE}.{path}"), |index| wire(self.core, index))
    }

    fn helpers(&self) -> String {
        let probes = self.named_probes().map(|(name, probe)| {
            let instance = format!("{}_top.{DESIGN_INSTANCE}.{}", self.core, probe.scope);
            format!(
                "module {name}_probe (input {});\nendmodule\nbind {} {name}_probe {name} ({});\n",
                probe.declare("value"),
                instance.trim_end_matches('.'),
                &probe.path[probe.scope.len()..]
            )
        });
        probes.chain(stand_ins(&self.wiring.black_boxes)).collect()
    }

    fn commands(&self, top: &Path) -> Vec<String> {
        let Self { core: name, wiring, .. } = self;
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
        if !self.probes.is_empty() {
            commands.extend([format!("hierarchy -top {name}_top"), "proc -noopt".to_owned()]);
            commands.extend(flatten(name));
            commands
                .extend(connect(name, self.named_probes().map(|(name, probe)| format!("{}{name}.value", probe.scope))));
        }
        commands
    }
}

/// An empty module for each that has no source, which `read_slang` insists on. The script deletes them again.
fn stand_ins(instances: &[BlackBox]) -> Vec<String> {
    let modules: BTreeSet<_> = instances.iter().map(|instance| &instance.module).collect();
    let stand_in = |module: &&String| {
        let instances = || instances.iter().filter(|instance| instance.module == **module);
        let parameters: BTreeSet<_> = instances().flat_map(|instance| &instance.parameters).collect();
        let mut ports = BTreeMap::new();
        for port in instances().flat_map(|instance| &instance.ports) {
            let (bits, is_output) = ports.entry(&port.name).or_insert((1, None));
            *bits = port.bits.max(*bits);
            *is_output = [*is_output, port.is_output].into_iter().flatten().min();
        }
        let port = |(name, (bits, is_output)): (_, (_, Option<bool>))| {
            format!("{} wire {}{name}", if is_output == Some(true) { "output" } else { "input" }, range(bits))
        };
        let parameters: String = parameters.iter().map(|name| format!("  parameter {name} = 0;\n")).collect();
        let ports: Vec<_> = ports.into_iter().map(port).collect();
        format!("(* blackbox *) module {module} ({});\n{parameters}endmodule\n", ports.join(", "))
    };
    modules.iter().map(stand_in).collect()
}
