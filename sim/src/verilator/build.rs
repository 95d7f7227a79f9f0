//! Verilog to shared library, through a cache.
//!
//! The compiler is called directly, since Verilator's makefiles refuse paths with spaces and would compile its
//! runtime, which takes longer than a core, once for every model.

use std::fmt::Write;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, io};

use super::Error;

const HARNESS: &str = include_str!("harness.cpp");
const COMPILER_FLAGS: [&str; 7] =
    ["-std=gnu++17", "-O1", "-fPIC", "-fvisibility=hidden", "-pthread", "-w", "-DVL_TIME_CONTEXT"];
const CACHED_MODELS: usize = 400;

pub(super) const LIBRARY: &str = "model.so";
pub(super) const HEADER: &str = "Vtop.h";

/// How to build a model.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct BuildOptions {
    /// Whether instances write a VCD file.
    pub waveform: bool,
    /// Fails on any warning of `verilator -Wall`.
    pub lint: bool,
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
    let toolchain = Toolchain::find()?;
    let key = (&toolchain.version, COMPILER_FLAGS, HARNESS, verilog, top, options);
    cached("models", key, |folder| toolchain.build_model(folder, verilog, top, options))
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

struct Toolchain {
    version: String,
    /// The program and its first arguments, as in `CXX="ccache g++"`.
    compiler: Vec<String>,
}

impl Toolchain {
    fn find() -> Result<Self, Error> {
        let compiler = match env::var("CXX").unwrap_or_default() {
            path if Path::new(&path).is_file() => vec![path],
            blank if blank.trim().is_empty() => vec!["c++".to_owned()],
            words => words.split_whitespace().map(str::to_owned).collect(),
        };
        let version = run(Command::new("verilator").arg("--version"))?
            + &run(Command::new(&compiler[0]).args(&compiler[1..]).arg("--version"))?;
        Ok(Self { version, compiler })
    }

    fn build_model(&self, folder: &Path, verilog: &str, top: &str, options: BuildOptions) -> Result<(), Error> {
        let scratch = tempfile::tempdir_in(folder).map_err(cache_error(folder))?;
        let work = scratch.path();
        fs::write(work.join("top.v"), verilog).map_err(cache_error(work))?;
        let mut verilator = Command::new("verilator");
        verilator.current_dir(work).args(["--cc", "top.v", "--top-module", top, "--prefix", "Vtop", "--Mdir", "."]);
        verilator.args(["-O3", "--x-assign", "unique", "--x-initial", "unique", "--timescale", "1ps/1ps"]);
        verilator.args(if options.lint { ["-Wall", "-Wno-DECLFILENAME"] } else { ["-Wno-fatal", "-Wno-lint"] });
        run(verilator.args(options.waveform.then_some("--trace")))?;

        let mut unit = String::new();
        for entry in fs::read_dir(work).map_err(cache_error(work))?.flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "cpp") {
                _ = writeln!(unit, "#include \"{}\"", entry.file_name().display());
            }
        }
        let ports: Vec<_> = declarations(work)?.iter().map(|port| format!("&top.{}", port.member)).collect();
        _ = write!(unit, "#include \"{HEADER}\"\n#define PORTS {}\n{HARNESS}", ports.join(", "));
        fs::write(work.join("unit.cc"), unit).map_err(cache_error(work))?;

        let include =
            Path::new(run(Command::new("verilator").args(["--getenv", "VERILATOR_ROOT"]))?.trim()).join("include");
        let mut compiler = self.compiler(&include, work);
        compiler.arg("-include").arg(self.precompiled_header(&include)?);
        compiler.arg(format!("-DVM_TRACE={}", u8::from(options.waveform))).args(["-shared", "unit.cc"]);
        compiler.arg(self.runtime(&include, "verilated")?).arg(self.runtime(&include, "verilated_threads")?);
        if options.waveform {
            compiler.arg(self.runtime(&include, "verilated_vcd_c")?);
        }
        run(compiler.arg("-o").arg(folder.join(LIBRARY)))?;
        fs::rename(work.join(HEADER), folder.join(HEADER)).map_err(cache_error(folder))
    }

    /// The object file of one part of Verilator's runtime.
    fn runtime(&self, include: &Path, part: &str) -> Result<PathBuf, Error> {
        let folder = cached("runtime", (&self.version, COMPILER_FLAGS, part), |folder| {
            let source = include.join(part).with_extension("cpp");
            run(self.compiler(include, folder).args(["-o", "part.o", "-c"]).arg(source)).map(drop)
        })?;
        Ok(folder.join("part.o"))
    }

    /// Verilator's headers take as long to parse as a small core takes to compile.
    fn precompiled_header(&self, include: &Path) -> Result<PathBuf, Error> {
        let folder = cached("runtime", (&self.version, COMPILER_FLAGS, "header"), |folder| {
            fs::write(folder.join("all.h"), "#include \"verilated.h\"\n").map_err(cache_error(folder))?;
            run(self.compiler(include, folder).args(["-x", "c++-header", "all.h", "-o", "all.h.gch"])).map(drop)
        })?;
        Ok(folder.join("all.h"))
    }

    fn compiler(&self, include: &Path, folder: &Path) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command.current_dir(folder).args(COMPILER_FLAGS).arg("-I").arg(include).arg("-I").arg(include.join("vltstd"));
        command
    }
}

/// The folder for `key`, filled by `build` if it is not there yet. It appears whole or not at all, so any number of
/// processes can share the cache.
fn cached(kind: &str, key: impl Hash, build: impl FnOnce(&Path) -> Result<(), Error>) -> Result<PathBuf, Error> {
    // A shared temporary folder is no substitute, since what it holds is run.
    let root = dirs::cache_dir().ok_or(Error::NoCache)?.join("tracefab").join(kind);
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = root.join(format!("{:016x}", hasher.finish()));
    if folder.exists() {
        // The time of last use only decides what is evicted first.
        _ = File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        return Ok(folder);
    }
    fs::create_dir_all(&root).map_err(cache_error(&root))?;
    let staging = tempfile::tempdir_in(&root).map_err(cache_error(&root))?;
    build(staging.path())?;
    match fs::rename(staging.path(), &folder) {
        Err(error) if !folder.exists() => return Err(cache_error(&folder)(error)),
        _ => evict_oldest(&root),
    }
    Ok(folder)
}

fn evict_oldest(root: &Path) {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let mut used: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    used.sort();
    for (_, folder) in used.iter().rev().skip(CACHED_MODELS) {
        _ = fs::remove_dir_all(folder);
    }
}

fn cache_error(path: &Path) -> impl Fn(io::Error) -> Error {
    |source| Error::Cache { path: path.to_owned(), source }
}

/// The command's standard output.
fn run(command: &mut Command) -> Result<String, Error> {
    let program = command.get_program().display().to_string();
    match command.output() {
        Err(source) => Err(Error::MissingTool { program, source }),
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Error::ToolFailed { program, output: String::from_utf8_lossy(&output.stderr).into_owned() }),
    }
}
