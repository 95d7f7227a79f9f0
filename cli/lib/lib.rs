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

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Schema(#[from] schema::Error),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is not a file that tracefab generated, and would be lost; move it, or choose another folder", .0.display())]
    ForeignFile(PathBuf),
    #[error("{} is a trace of another core, and new metadata would make it unreadable; choose another folder", .0.display())]
    ForeignTrace(PathBuf),
}

/// Reads the schema in the file `schema` and writes its core into `folder`. After an error, no file has changed.
pub fn generate(schema: impl AsRef<Path>, folder: impl AsRef<Path>, options: &Options) -> Result<Bundle, Error> {
    let bundle = Bundle::for_folder(schema::load(schema)?, options, folder.as_ref());
    bundle.write(folder.as_ref())?;
    Ok(bundle)
}
