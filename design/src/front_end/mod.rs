//! Runs the slang compiler, through its Python package `pyslang`, on a design's sources.

use std::collections::HashSet;
use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde::Deserialize;

use crate::{Design, Problem, Sources, problem};

const SCRIPT: &str = include_str!("describe.py");
/// What the script prints once it has loaded `pyslang`.
const STARTED: &[u8] = b"\t";
/// Names the Python to use, and no other.
const CHOICE: &str = "TRACEFAB_PYTHON";

/// Why a design was not elaborated.
#[derive(Debug, thiserror::Error)]
pub enum FrontEndError {
    /// No Python has `pyslang`.
    #[error("{0}")]
    Missing(Problem),
    /// The sources have no such top module.
    #[error("{0}")]
    NoTop(Problem),
    /// The sources have an error.
    #[error("{0}")]
    Unreadable(Problem),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Design(Box<Design>),
    /// The modules that there are.
    NoTop(Vec<String>),
    Unreadable(String),
}

/// Reads `sources` as a synthesis tool would, with `SYNTHESIS` defined.
pub fn elaborate(sources: &Sources) -> Result<Design, FrontEndError> {
    let no_top = |modules: &[String]| {
        let nearest = problem::nearest(&sources.top, modules.iter().map(String::as_str));
        let suggestion = nearest.unwrap_or_else(|| "add its file to the list".to_owned());
        FrontEndError::NoTop(Problem::new(format!("the design's files have no module `{}`", sources.top), suggestion))
    };
    if sources.files.is_empty() {
        return Err(no_top(&[]));
    }
    let unreadable = |error: &str| {
        let suggestion = "check the order of the files, and the folders and macros that they need";
        FrontEndError::Unreadable(Problem::new(format!("cannot read the design: {error}"), suggestion))
    };
    let request = serde_json::to_vec(sources).map_err(|error| unreadable(&error.to_string()))?;
    let output = pythons().into_iter().find_map(|python| ask(python, &request)).ok_or_else(missing)?;
    match serde_json::from_slice(&output.stdout) {
        Ok(Answer::Design(design)) => Ok(*design),
        Ok(Answer::NoTop(modules)) => Err(no_top(&modules)),
        Ok(Answer::Unreadable(report)) => Err(unreadable(&report)),
        Err(_) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(unreadable(&format!(
                "pyslang ended with {}: {}",
                output.status,
                said.lines().last().unwrap_or_default()
            )))
        }
    }
}

/// `None` if `python` cannot run the front end.
fn ask(python: PathBuf, request: &[u8]) -> Option<Output> {
    let mut command = Command::new(python);
    // `-c` would let a file in the current folder stand in for a library.
    command.arg("-c").arg(format!("import sys; sys.path[:] = filter(None, sys.path)\n{SCRIPT}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().ok()?;
    // One that stops early does not read.
    _ = child.stdin.take()?.write_all(request);
    let output = child.wait_with_output().ok()?;
    output.stdout.starts_with(STARTED).then_some(output)
}

/// Where to look, in order: beside this program, as `pip` installs it; the active environment; that of a clone; `PATH`.
fn pythons() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(CHOICE) {
        return vec![chosen.into()];
    }
    let programs = if cfg!(windows) { "Scripts" } else { "bin" };
    let own = env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let clones = own.ancestors().filter(|folder| folder.join("scripts/install-tools").is_file());
    let home = env::home_dir().map(|home| home.join(".local/share/tracefab/venv"));
    let environments = active.chain(clones.map(|clone| clone.join("build/venv"))).chain(home);
    let folders = own.parent().map(PathBuf::from).into_iter().chain(environments.map(|folder| folder.join(programs)));
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let in_folder = |folder: PathBuf| {
        let files = ["python3", "python"].map(|name| folder.join(name).with_extension(env::consts::EXE_EXTENSION));
        files.into_iter().find(|file| file.is_file())
    };
    let mut seen = HashSet::new();
    folders.chain(on_path).filter_map(in_folder).filter(|python| seen.insert(python.clone())).collect()
}

fn missing() -> FrontEndError {
    let cause = match env::var_os(CHOICE) {
        Some(chosen) => format!("{CHOICE} is {}, which has no pyslang 12 or later", chosen.display()),
        None => "no Python here has pyslang 12 or later, which reads the design".to_owned(),
    };
    let suggestion = "run `pip install --upgrade pyslang` (Python 3.11 or later), or where pip refuses, `python3 -m venv ~/.local/share/tracefab/venv && \
                      ~/.local/share/tracefab/venv/bin/pip install pyslang`";
    FrontEndError::Missing(Problem::new(cause, suggestion))
}
