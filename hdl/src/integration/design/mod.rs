//! The files that join a core to a design whose signals the schema names, with no edit to the design.

mod attachment;
mod cocotb;
mod top;
mod yosys;

use std::path::Path;

use tracefab_schema::Schema;
use tracefab_schema::design::Wiring;

use self::attachment::Attachment;
pub use self::yosys::DESIGN_INSTANCE;
use crate::rtl::Port;

/// The ways into a build.
#[derive(Clone, Debug)]
pub struct DesignFiles {
    /// `<name>_inst.vh`, to include in the design's own top module.
    pub instantiation: String,
    /// `None` if the top module's ports cannot be repeated.
    pub top: Option<DesignTop>,
}

/// A module that holds the design and the core.
#[derive(Clone, Debug)]
pub struct DesignTop {
    /// `<name>_top.v`.
    pub verilog: String,
    /// `<name>_top.ys`.
    pub yosys_script: String,
    /// `<name>_cocotb.v`, which is of use only if the link has a sink.
    pub cocotb: String,
    /// The ports that it has beside the design's.
    pub added_ports: Vec<Port>,
}

impl DesignFiles {
    /// For the core with these `ports`, whose files go into `folder`.
    pub fn new(schema: &Schema, wiring: &Wiring, ports: &[Port], folder: &Path) -> Self {
        let attachment = Attachment { schema, wiring, ports };
        let top = wiring.header.as_ref().map(|header| {
            let reader = yosys::reader(&schema.name, wiring);
            let added_ports = top::added_ports(&attachment, header);
            let verilog = top::module(&attachment, header, &added_ports, &*reader);
            let yosys_script = yosys::script(&attachment, &*reader, folder);
            DesignTop { verilog, yosys_script, cocotb: cocotb::module(&attachment, header), added_ports }
        });
        Self { instantiation: attachment.include_file(), top }
    }
}
