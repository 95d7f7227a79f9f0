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
    #[error(
        "cannot run `{program}`; simulation needs Verilator 5 and a C++ compiler \
         (Debian and Ubuntu: apt install verilator g++; macOS: brew install verilator)"
    )]
    MissingTool { program: String, source: io::Error },
    #[error("`{program}` failed:\n{output}")]
    ToolFailed { program: String, output: String },
    #[error("there is no home folder to keep models in; set XDG_CACHE_HOME")]
    NoCache,
    #[error("cannot use the model cache {} (XDG_CACHE_HOME chooses another)", path.display())]
    Cache { path: PathBuf, source: io::Error },
    #[error("cannot load the model {}; delete its folder to have it built again", path.display())]
    Load { path: PathBuf, source: libloading::Error },
    #[error("cannot write the waveform {}", .0.display())]
    Waveform(PathBuf),
    #[error("the module has no port `{0}`")]
    NoSuchPort(String),
}
