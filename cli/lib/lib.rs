//! Generates a tracefab trace core from a schema: what `tracefab generate` does, for a `build.rs` or another tool.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     println!("cargo::rerun-if-changed=trace.toml");
//!     tracefab::generate("trace.toml", std::env::var("OUT_DIR")?, &tracefab::Options::default())?;
//!     Ok(())
//! }
//! ```

mod bundle;
mod json_schema;
mod summary;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub use bundle::{Bundle, File, Options, Wrapper};
pub use json_schema::json_schema;
pub use tracefab_metadata_gen::Ctf;
pub use tracefab_schema as schema;

/// Why nothing was generated.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The schema cannot be read, or has a mistake.
    #[error(transparent)]
    Schema(#[from] schema::Error),
    /// A file cannot be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// This file of the user's is in the way.
    #[error("{} is not a file that tracefab generated, and would be lost; move it, or choose another folder", .0.display())]
    ForeignFile(PathBuf),
    /// This folder holds a trace of another core.
    #[error("{} is a trace of another core, and new metadata would make it unreadable; choose another folder", .0.display())]
    ForeignTrace(PathBuf),
    /// The design has a module of this name, and so would the core.
    #[error(
        "the design has a module `{0}`, and one of the core's would be named so too; give the schema another `name`"
    )]
    ModuleClash(String),
    /// The schema does not allow [`Wrapper::Cocotb`].
    #[error(
        "a top level for cocotb needs [design], a top module with plain ports, and a stream or a UART with no console"
    )]
    NoCocotb,
}

/// Reads the schema in the file `schema` and writes its core into `folder`. After an error, no file has changed.
pub fn generate(schema: impl AsRef<Path>, folder: impl AsRef<Path>, options: &Options) -> Result<Bundle, Error> {
    let bundle = Bundle::for_folder(schema::load(schema)?, options, folder.as_ref());
    let cocotb = format!("{}_cocotb.v", bundle.layout.schema.name);
    if options.wrappers.contains(&Wrapper::Cocotb) && bundle.files.iter().all(|file| file.name != cocotb) {
        return Err(Error::NoCocotb);
    }
    bundle.write(folder.as_ref())?;
    Ok(bundle)
}
