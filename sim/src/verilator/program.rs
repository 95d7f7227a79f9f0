//! A testbench with delays, to a program of its own, through the cache.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use tracefab_schema::design::Sources;

use super::Error;
use super::cache::{cache_error, cached};
use super::toolchain::{Toolchain, WITH_COROUTINES, files_in, run, write_unit};

const PROGRAM: &str = "design";

/// Compiles `sources` under the module `top` of `testbench`, with the C++ of `main`, and returns the program's path.
/// Only Verilator knows what the sources include, so it runs every time, and what it writes is the cache's key.
pub fn program(sources: &Sources, options: &[&str], testbench: &str, top: &str, main: &str) -> Result<PathBuf, Error> {
    let toolchain = Toolchain::find(WITH_COROUTINES)?;
    let scratch = tempfile::tempdir().map_err(cache_error(&std::env::temp_dir()))?;
    let work = scratch.path();
    fs::write(work.join("testbench.sv"), testbench).map_err(cache_error(work))?;
    let whole = |path: &Path| path::absolute(path).map_err(cache_error(path));

    let mut verilator = Command::new("verilator");
    verilator.current_dir(work).args(["--cc", "--timing", "--top-module", top, "--prefix", "Vtop", "--Mdir", "."]);
    verilator.args(["-O3", "--timescale", "1ns/1ps", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--relative-includes"]);
    // Verilator refuses a structure whose members are assigned in both ways, which many designs have.
    verilator.arg("-Wno-BLKANDNBLK");
    verilator.args(options).args(sources.defines.iter().map(|define| format!("-D{define}")));
    for folder in sources.include.iter().map(PathBuf::as_path).chain([Path::new(".")]) {
        verilator.arg(OsString::from_iter(["-I".into(), whole(folder)?.into_os_string()]));
    }
    for file in sources.verilator_files.iter().chain(&sources.files) {
        verilator.arg(whole(file)?);
    }
    run(verilator.arg("testbench.sv")).map_err(without_warnings)?;
    write_unit(work, main)?;

    let files = [files_in(work, "h")?, files_in(work, "cpp")?].concat();
    let texts = files.iter().map(|file| fs::read(file).map_err(cache_error(file))).collect::<Result<Vec<_>, _>>()?;
    let folder = cached("models", (&toolchain, main, texts), |folder| {
        let mut compiler = toolchain.compile_unit(work, &["verilated_timing", "verilated_dpi"])?;
        run(compiler.arg("-o").arg(folder.join(PROGRAM))).map(drop)
    })?;
    Ok(folder.join(PROGRAM))
}

/// A design has many warnings, which would bury the errors.
fn without_warnings(error: Error) -> Error {
    let Error::ToolFailed { program, output } = error else { return error };
    let errors = output.split("\n%").filter(|message| !message.trim_start_matches('%').starts_with("Warning"));
    Error::ToolFailed { program, output: Vec::from_iter(errors).join("\n%") }
}
