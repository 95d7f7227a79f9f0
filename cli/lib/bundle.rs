//! Which files a schema gives, and what is in them.

use tracefab_hdl::Port;
use tracefab_metadata_gen::Ctf;
use tracefab_schema::Layout;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub ctf: Ctf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub name: String,
    pub text: String,
    /// A few words for the user.
    pub purpose: &'static str,
}

/// A core and all that goes with it. It prints as a summary: files, ports, memory and event rate.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub layout: Layout,
    pub files: Vec<File>,
    pub ports: Vec<Port>,
    pub memory_bits: u64,
}

impl Bundle {
    pub fn new(layout: Layout, options: &Options) -> Self {
        let name = &layout.schema.name;
        let core = tracefab_hdl::generate(&layout);
        let metadata = options.ctf.metadata(&layout);
        let sink = tracefab_sim::sink_module(&layout, &metadata);
        let files = [
            (format!("{name}.v"), Some(core.verilog), "the core"),
            ("metadata".to_owned(), Some(metadata), "describes its trace"),
            (format!("{name}_sink.v"), sink, "saves the trace in a testbench"),
            (format!("{name}.h"), tracefab_hdl::link::c_header(&layout), "for firmware"),
            ("openocd.cfg".to_owned(), tracefab_hdl::link::openocd_config(&layout), "declares its JTAG port"),
        ];
        let files = files.into_iter().filter_map(|(name, text, purpose)| Some(File { name, text: text?, purpose }));
        Self { files: files.collect(), ports: core.ports, memory_bits: core.memory_bits, layout }
    }
}
