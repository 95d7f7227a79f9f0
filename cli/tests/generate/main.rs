//! `init`, `generate` and their helpers, and the manual's examples, run as a user would.

mod commands;
mod design;
mod manual;
mod wrappers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder to work in, with a space in its path.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::with_prefix("my design ").unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in a folder, sorted.
    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The words of `line` as a command in this folder, with the binary under test first on `PATH`.
    fn command(&self, line: &str) -> Command {
        let own = Path::new(env!("CARGO_BIN_EXE_tracefab")).parent().unwrap().to_owned();
        let path = std::env::var_os("PATH").unwrap();
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.env("PATH", std::env::join_paths([own].into_iter().chain(std::env::split_paths(&path))).unwrap());
        command.args(words).current_dir(self.0.path());
        command
    }

    /// The standard output of a command that must succeed.
    fn run(&self, line: &str) -> String {
        String::from_utf8(succeed(&mut self.command(line)).stdout).unwrap()
    }

    /// The message of a command that must end with `status` and print no result.
    fn fail(&self, line: &str, status: i32) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(status), &[][..]), "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/test"));
    assert!(output.status.success(), "{command:?}: {}", report(&output));
    output
}

/// How a command ended, and all that it printed.
fn report(output: &Output) -> String {
    let said = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).join("\n");
    format!("{}\n{said}", output.status)
}

/// A path below the `cli` folder.
fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
