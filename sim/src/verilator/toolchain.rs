//! Verilator and the C++ compiler.
//!
//! The compiler is called directly, since Verilator's makefiles refuse paths with spaces and would compile its
//! runtime, which takes longer than a core, once for every model.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::Error;
use super::cache::{cache_error, cached};

const COMPILER_FLAGS: [&str; 6] = ["-O1", "-fPIC", "-fvisibility=hidden", "-pthread", "-w", "-DVL_TIME_CONTEXT"];
/// The language of a core's model.
pub(super) const PLAIN: &str = "-std=gnu++17";
/// That of a model with delays.
pub(super) const WITH_COROUTINES: &str = "-std=gnu++20";

/// All of it decides what is built, and so is a key for the cache.
#[derive(Hash)]
pub(super) struct Toolchain {
    version: String,
    /// The program and its first arguments, as in `CXX="ccache g++"`.
    compiler: Vec<String>,
    flags: Vec<&'static str>,
}

impl Toolchain {
    pub fn find(language: &'static str) -> Result<Self, Error> {
        let compiler = match env::var("CXX").unwrap_or_default() {
            path if Path::new(&path).is_file() => vec![path],
            blank if blank.trim().is_empty() => vec!["c++".to_owned()],
            words => words.split_whitespace().map(str::to_owned).collect(),
        };
        let version = run(Command::new("verilator").arg("--version"))?
            + &run(Command::new(&compiler[0]).args(&compiler[1..]).arg("--version"))?;
        Ok(Self {
            version,
            compiler,
            flags: [language].into_iter().chain(COMPILER_FLAGS).chain(population_count()).collect(),
        })
    }

    /// The compiler's command for `unit.cc` in `work`, with these `parts` of Verilator's runtime besides the usual.
    pub fn compile_unit(&self, work: &Path, parts: &[&str]) -> Result<Command, Error> {
        let root = run(Command::new("verilator").args(["--getenv", "VERILATOR_ROOT"]))?;
        let include = Path::new(root.trim()).join("include");
        let mut compiler = self.compiler(&include, work);
        compiler.arg("-include").arg(self.precompiled_header(&include)?).arg("unit.cc");
        for part in ["verilated", "verilated_threads"].iter().chain(parts) {
            compiler.arg(self.runtime(&include, part)?);
        }
        Ok(compiler)
    }

    /// The object file of one part of Verilator's runtime.
    fn runtime(&self, include: &Path, part: &str) -> Result<PathBuf, Error> {
        let folder = cached("runtime", (self, part), |folder| {
            let source = include.join(part).with_extension("cpp");
            run(self.compiler(include, folder).args(["-o", "part.o", "-c"]).arg(source)).map(drop)
        })?;
        Ok(folder.join("part.o"))
    }

    /// Verilator's headers take as long to parse as a small core takes to compile.
    fn precompiled_header(&self, include: &Path) -> Result<PathBuf, Error> {
        let folder = cached("runtime", (self, "header"), |folder| {
            fs::write(folder.join("all.h"), "#include \"verilated.h\"\n").map_err(cache_error(folder))?;
            run(self.compiler(include, folder).args(["-x", "c++-header", "all.h", "-o", "all.h.gch"])).map(drop)
        })?;
        Ok(folder.join("all.h"))
    }

    fn compiler(&self, include: &Path, folder: &Path) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command.current_dir(folder).args(&self.flags).arg("-I").arg(include).arg("-I").arg(include.join("vltstd"));
        command
    }
}

/// A wide CRC is hundreds of parities in each cycle, and this flag makes each one instruction.
fn population_count() -> Option<&'static str> {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("popcnt").then_some("-mpopcnt");
    #[cfg(not(target_arch = "x86_64"))]
    None
}

/// The files in `work` that end in `extension`, sorted.
pub(super) fn files_in(work: &Path, extension: &str) -> Result<Vec<PathBuf>, Error> {
    let paths = fs::read_dir(work).map_err(cache_error(work))?.flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    Ok(paths)
}

/// Writes `unit.cc`: all the C++ that Verilator has left in `work`, and then `harness`.
pub(super) fn write_unit(work: &Path, harness: &str) -> Result<(), Error> {
    let mut unit = String::new();
    for path in files_in(work, "cpp")? {
        _ = writeln!(unit, "#include \"{}\"", path.file_name().unwrap_or_default().display());
    }
    fs::write(work.join("unit.cc"), unit + harness).map_err(cache_error(work))
}

/// The command's standard output.
pub(super) fn run(command: &mut Command) -> Result<String, Error> {
    let program = command.get_program().display().to_string();
    match command.output() {
        Err(source) => Err(Error::MissingTool { program, source }),
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Error::ToolFailed { program, output: String::from_utf8_lossy(&output.stderr).into_owned() }),
    }
}
