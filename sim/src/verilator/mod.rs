//! Compiles a Verilog module with Verilator and runs it in this process.

mod build;
mod cache;
mod instance;
mod program;
mod shell;
mod toolchain;

use std::io;
use std::path::PathBuf;

pub use build::BuildOptions;
pub use instance::{Instance, Model, Pin};
pub(crate) use program::program;
pub use shell::FLUSH_PIN;

/// Why a module could not be built or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program cannot be started.
    #[error(
        "cannot run `{program}`; simulation needs Verilator 5 and a C++ compiler \
         (Debian and Ubuntu: apt install verilator g++; macOS: brew install verilator)"
    )]
    MissingTool {
        /// Its name.
        program: String,
        /// What the system said.
        source: io::Error,
    },
    /// A program failed.
    #[error("`{program}` failed:\n{output}")]
    ToolFailed {
        /// Its name.
        program: String,
        /// What it printed.
        output: String,
    },
    /// There is no folder to keep models in.
    #[error("there is no home folder to keep models in; set XDG_CACHE_HOME")]
    NoCache,
    /// That folder cannot be used.
    #[error("cannot use the model cache {} (XDG_CACHE_HOME chooses another)", path.display())]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A compiled model cannot be loaded.
    #[error("cannot load the model {}; delete its folder to have it built again", path.display())]
    Load {
        /// Its library.
        path: PathBuf,
        /// What the loader said.
        source: libloading::Error,
    },
    /// This waveform cannot be written.
    #[error("cannot write the waveform {}", .0.display())]
    Waveform(PathBuf),
    /// The model has no port of this name.
    #[error("the module has no port `{0}`")]
    NoSuchPort(String),
}
