//! Wrappers that put a core into other tools' designs, all made from its one list of ports.

mod amaranth;
mod design;
mod fusesoc;
mod litex;
mod naming;
mod rust_hdl;
mod vhdl;

pub use amaranth::amaranth_component;
pub use design::{DESIGN_INSTANCE, DesignFiles, DesignTop};
pub use fusesoc::{GENERATOR_FILES as FUSESOC_GENERATOR_FILES, fusesoc_core, xdc_reader};
pub use litex::litex_module;
pub use rust_hdl::rust_hdl_block;
pub use vhdl::vhdl_package;
