//! Which files a schema gives, and what is in them.

use std::path::Path;

use tracefab_hdl::Port;
use tracefab_hdl::integration::{self, DesignFiles};
use tracefab_metadata_gen::Ctf;
use tracefab_schema::Layout;

/// What to generate besides the core and its metadata, and in which dialect.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The dialect of the metadata.
    pub ctf: Ctf,
    /// The wrappers to add.
    pub wrappers: Vec<Wrapper>,
}

/// A file that fits the core into another tool's flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Wrapper {
    /// A VHDL package with the core's component
    Vhdl,
    /// A LiteX module
    Litex,
    /// An Amaranth component
    Amaranth,
    /// A top level for cocotb that holds the design, the core and its sink
    Cocotb,
    /// A rust-hdl block
    RustHdl,
    /// A FuseSoC core of the generated files
    Fusesoc,
    /// A FuseSoC generator that runs `tracefab generate` during a build
    FusesocGenerator,
}

/// A generated file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its name in the output folder.
    pub name: String,
    /// Its contents.
    pub text: String,
    /// A few words for the user.
    pub purpose: &'static str,
}

/// A core and all that goes with it. It prints as a summary: files, ports, memory and event rate.
#[derive(Clone, Debug)]
pub struct Bundle {
    /// That of the schema.
    pub layout: Layout,
    /// All that is to be written.
    pub files: Vec<File>,
    /// Those of the core.
    pub ports: Vec<Port>,
    /// The bits that the core keeps in block RAM.
    pub memory_bits: u64,
    /// What the core takes of the schema's `family`, if it names one.
    pub resources: Option<tracefab_hdl::Resources>,
    /// With `[design]`: the ports that `<name>_top` has beside the design's. `None` if there is no such module.
    pub added_ports: Option<Vec<Port>>,
}

impl Bundle {
    /// The files for the current folder.
    pub fn new(layout: Layout, options: &Options) -> Self {
        Self::for_folder(layout, options, Path::new(""))
    }

    /// The files for `folder`, where a design's Yosys script will look for the others.
    pub fn for_folder(layout: Layout, options: &Options, folder: &Path) -> Self {
        let (schema, name) = (&layout.schema, &layout.schema.name);
        let core = tracefab_hdl::generate(&layout);
        let metadata = options.ctf.metadata(&layout);
        let sink = tracefab_sink::sink_module(&layout, &metadata);
        let (xdc, sdc) = core.constraints.map(|constraints| (constraints.xdc, constraints.sdc)).unzip();
        let wanted = |wrapper| options.wrappers.contains(&wrapper);
        let xdc_reader = (wanted(Wrapper::Fusesoc) && xdc.is_some()).then(|| integration::xdc_reader(schema));
        let wrap = |wrapper, write: fn(&_, &_) -> String| wanted(wrapper).then(|| write(schema, &core.ports[..]));
        let design = schema.wiring.as_ref().map(|wiring| DesignFiles::new(schema, wiring, &core.ports, folder));
        let (instantiation, top) = design.map_or((None, None), |files| (Some(files.instantiation), files.top));
        let added_ports = top.as_ref().map(|top| top.added_ports.clone());
        let cocotb = top.as_ref().filter(|_| wanted(Wrapper::Cocotb) && sink.is_some()).map(|top| top.cocotb.clone());
        let (top, script) = top.map(|top| (top.verilog, top.yosys_script)).unzip();
        let files = [
            (format!("{name}.v"), Some(core.verilog), "the core"),
            (format!("{name}_top.v"), top, "design and core together: build this in place of your top module"),
            (format!("{name}_top.ys"), script, "reads all that into Yosys"),
            (format!("{name}_inst.vh"), instantiation, "or include this in your own top module"),
            ("metadata".to_owned(), Some(metadata), "describes its trace"),
            (format!("{name}_sink.v"), sink, "saves the trace in a testbench"),
            (format!("{name}_cocotb.v"), cocotb, "design, core and sink together: cocotb's top level"),
            (format!("{name}.xdc"), xdc, "constrains its clock crossings in Vivado"),
            (format!("{name}_xdc.tcl"), xdc_reader, "applies those constraints under FuseSoC"),
            (format!("{name}.sdc"), sdc, "constrains its clock crossings in Quartus"),
            (format!("{name}.h"), tracefab_hdl::link::c_header(&layout), "for firmware"),
            ("openocd.cfg".to_owned(), tracefab_hdl::link::openocd_config(&layout), "declares its JTAG port"),
            (format!("{name}_pkg.vhd"), wrap(Wrapper::Vhdl, integration::vhdl_package), "its VHDL component"),
            (format!("{name}_litex.py"), wrap(Wrapper::Litex, integration::litex_module), "its LiteX module"),
            (
                format!("{name}_amaranth.py"),
                wrap(Wrapper::Amaranth, integration::amaranth_component),
                "its Amaranth component",
            ),
            (format!("{name}.rs"), wrap(Wrapper::RustHdl, integration::rust_hdl_block), "its rust-hdl block"),
        ];
        let files = files.into_iter().filter_map(|(name, text, purpose)| Some(File { name, text: text?, purpose }));
        let mut files: Vec<_> = files.collect();
        if wanted(Wrapper::Fusesoc) {
            let names: Vec<_> = files.iter().map(|file| &*file.name).collect();
            let text = integration::fusesoc_core(schema, &names);
            files.push(File { name: format!("{name}.core"), text, purpose: "its FuseSoC core" });
        }
        if wanted(Wrapper::FusesocGenerator) {
            let file = |(name, text): (&str, &str)| File {
                name: name.into(),
                text: text.into(),
                purpose: "the FuseSoC generator",
            };
            files.extend(integration::FUSESOC_GENERATOR_FILES.map(file));
        }
        Self { files, ports: core.ports, memory_bits: core.memory_bits, resources: core.resources, added_ports, layout }
    }

    /// What the user should know of the design, though the core can be built.
    pub fn warnings(&self) -> Vec<String> {
        let Some(wiring) = &self.layout.schema.wiring else { return Vec::new() };
        let name = &self.layout.schema.name;
        let no_top = self.added_ports.is_none().then(|| {
            format!(
                "{name}_top.v is not written, since the ports of `{}` cannot be repeated; use {name}_inst.vh",
                wiring.sources.top
            )
        });
        wiring.warnings.iter().cloned().chain(no_top).collect()
    }
}
