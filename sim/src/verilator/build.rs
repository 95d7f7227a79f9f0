//! Verilog to shared library, through the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Error;
use super::cache::{cache_error, cached};
use super::toolchain::{PLAIN, Toolchain, run, write_unit};

const HARNESS: &str = include_str!("harness.cpp");

pub(super) const LIBRARY: &str = "model.so";
pub(super) const HEADER: &str = "Vtop.h";

/// How to build a model.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct BuildOptions {
    /// Whether instances write a VCD file.
    pub waveform: bool,
    /// Fails on any warning of `verilator -Wall`.
    pub lint: bool,
    /// Takes up to twice as long to compile, and runs up to twice as fast.
    pub for_long_run: bool,
    /// Gives a core the input [`FLUSH_PIN`](super::FLUSH_PIN).
    pub has_flush_pin: bool,
}

/// A port, as Verilator's header declares it.
pub(super) struct Declaration {
    /// The name in C++.
    member: String,
    pub name: String,
    pub bits: u32,
    pub is_input: bool,
}

/// The cache folder that holds [`LIBRARY`] and [`HEADER`] for this module.
pub(super) fn cached_model(verilog: &str, top: &str, options: BuildOptions) -> Result<PathBuf, Error> {
    let toolchain = Toolchain::find(PLAIN)?;
    let key = (&toolchain, HARNESS, verilog, top, options);
    cached("models", key, |folder| build_model(&toolchain, folder, verilog, top, options))
}

/// The ports in a model's header, where they read `VL_IN8(&clk,0,0);` or `VL_OUTW(&data,127,0,4);`.
pub(super) fn declarations(folder: &Path) -> Result<Vec<Declaration>, Error> {
    let header = fs::read_to_string(folder.join(HEADER)).map_err(cache_error(folder))?;
    let declaration = |line: &str| {
        let (kind, arguments) = line.trim().strip_prefix("VL_")?.strip_suffix(");")?.split_once("(&")?;
        let mut arguments = arguments.split(',');
        let member = arguments.next()?.to_owned();
        let (msb, lsb): (u32, u32) = (arguments.next()?.parse().ok()?, arguments.next()?.parse().ok()?);
        // Verilator respells C++ keywords and double underscores.
        let name = member.trim_start_matches("__SYM__").replace("__05F", "_");
        Some(Declaration { member, name, bits: msb.abs_diff(lsb) + 1, is_input: kind.starts_with("IN") })
    };
    Ok(header.lines().filter_map(declaration).collect())
}

fn build_model(
    toolchain: &Toolchain,
    folder: &Path,
    verilog: &str,
    top: &str,
    options: BuildOptions,
) -> Result<(), Error> {
    let scratch = tempfile::tempdir_in(folder).map_err(cache_error(folder))?;
    let work = scratch.path();
    fs::write(work.join("top.v"), verilog).map_err(cache_error(work))?;
    let mut verilator = Command::new("verilator");
    verilator.current_dir(work).args(["--cc", "top.v", "--top-module", top, "--prefix", "Vtop", "--Mdir", "."]);
    verilator.args(["-O3", "--x-assign", "unique", "--x-initial", "unique", "--timescale", "1ps/1ps"]);
    verilator.args(if options.lint { ["-Wall", "-Wno-DECLFILENAME"] } else { ["-Wno-fatal", "-Wno-lint"] });
    run(verilator.args(options.waveform.then_some("--trace")))?;

    let ports: Vec<_> = declarations(work)?.iter().map(|port| format!("&top.{}", port.member)).collect();
    write_unit(work, &format!("#include \"{HEADER}\"\n#define PORTS {}\n{HARNESS}", ports.join(", ")))?;
    let mut compiler = toolchain.compile_unit(work, if options.waveform { &["verilated_vcd_c"] } else { &[] })?;
    compiler.arg(format!("-DVM_TRACE={}", u8::from(options.waveform))).args(options.for_long_run.then_some("-O2"));
    run(compiler.args(["-shared", "-o"]).arg(folder.join(LIBRARY)))?;
    fs::rename(work.join(HEADER), folder.join(HEADER)).map_err(cache_error(folder))
}
