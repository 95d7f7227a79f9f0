//! The files of a design, and the options that they are read with.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Formula, Problem, is_identifier};

/// File lists within file lists.
const DEEPEST_LIST: usize = 16;

/// All that a tool needs to read a design. Paths are as the current folder sees them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Sources {
    /// The top module's name.
    pub top: String,
    /// Verilog and SystemVerilog, in order.
    pub files: Vec<PathBuf>,
    /// Whether VHDL was listed too. It is not read.
    pub has_vhdl: bool,
    /// Verilator's `.vlt` files, which no other tool gets.
    pub verilator_files: Vec<PathBuf>,
    /// The folders that `` `include`` searches.
    pub include: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Values for the top module's parameters, in Verilog.
    pub parameters: Vec<(String, String)>,
    /// The canonical paths of `files`.
    #[serde(skip)]
    listed: HashSet<PathBuf>,
}

impl Sources {
    /// With no files yet.
    pub fn of(top: &str) -> Self {
        Self { top: top.to_owned(), ..Self::default() }
    }

    /// Adds the files that `pattern` matches from `folder`. A `.f` file stands for what it lists.
    pub fn add_files(&mut self, folder: &Path, pattern: &str) -> Result<(), Problem> {
        self.add_matches(folder, pattern, 0)
    }

    fn add_matches(&mut self, folder: &Path, pattern: &str, depth: usize) -> Result<(), Problem> {
        for path in matches(folder, pattern)? {
            match &*extension(&path) {
                _ if path.is_dir() => {
                    let cause = format!("{} is a folder", path.display());
                    return Err(Problem::new(
                        cause,
                        format!("name its files, as in \"{}/*.v\"", pattern.trim_end_matches('/')),
                    ));
                }
                "f" | "flist" => self.add_list(&path, folder, depth)?,
                "vhd" | "vhdl" => self.has_vhdl = true,
                "vlt" => self.verilator_files.push(path),
                _ => self.add_file(path),
            }
        }
        Ok(())
    }

    /// Lists often reach one file by several paths.
    fn add_file(&mut self, path: PathBuf) {
        if self.listed.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            self.files.push(path);
        }
    }

    /// Adds the folders that `pattern` matches from `folder` to those that `` `include`` searches.
    pub fn add_include(&mut self, folder: &Path, pattern: &str) -> Result<(), Problem> {
        self.include.extend(matches(folder, pattern)?);
        Ok(())
    }

    /// Defines a macro: `NAME` or `NAME=VALUE`.
    pub fn add_define(&mut self, define: &str) -> Result<(), Problem> {
        let (name, value) = define.split_once('=').unwrap_or((define, ""));
        // It becomes one word of a Yosys command.
        if !is_identifier(name) || value.contains(|c: char| !c.is_ascii_graphic() || c == ';') {
            let cause = format!("`{define}` is not NAME or NAME=VALUE, with no space or `;`");
            return Err(Problem::new(cause, "put a longer macro in a file, and list that first"));
        }
        self.defines.push(define.to_owned());
        Ok(())
    }

    /// Sets a parameter of the top module to a constant expression or, if `value` is none, to that text.
    pub fn add_parameter(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        let text = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
        let is_real = value.contains('.') && value.parse::<f64>().is_ok();
        let value = match Formula::parse(value) {
            Ok(formula) if formula.is_constant() => formula.to_string(),
            _ if is_real => value.to_owned(),
            _ if text.contains(char::is_control) => {
                return Err(Problem::new(format!("`{name}` has a control character"), "remove it"));
            }
            _ => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        };
        self.parameters.push((name.to_owned(), value));
        Ok(())
    }

    /// Reads a simulator's file list. Tools differ on where its paths start, so they may start at it or at `folder`.
    fn add_list(&mut self, list: &Path, folder: &Path, depth: usize) -> Result<(), Problem> {
        let in_list = |problem: Problem| Problem { cause: format!("{}: {}", list.display(), problem.cause), ..problem };
        let refuse = |cause: String, suggestion| in_list(Problem::new(cause, suggestion));
        if depth == DEEPEST_LIST {
            return Err(Problem::new(format!("{} lists itself", list.display()), "remove that line"));
        }
        let text = fs::read_to_string(list).map_err(|error| refuse(error.to_string(), "it must be text in UTF-8"))?;
        let text = with_shell_variables(&without_comments(text.trim_start_matches('\u{feff}')));
        let text = shellexpand::env(&text).map_err(|error| refuse(error.to_string(), "set the variable"))?;
        let beside = list.parent().unwrap_or(folder);
        let start = |path: &str| if matches(beside, path).is_ok() { beside } else { folder };
        let lines = text.lines().map(|line| line.split_once('#').map_or(line, |(before, _)| before));
        let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
        while let Some(word) = words.next() {
            let (option, values): (&str, Vec<&str>) = match word.split_at_checked(2) {
                _ if word.starts_with('+') => {
                    let mut parts = word.split('+').filter(|part| !part.is_empty());
                    (parts.next().unwrap_or_default(), parts.collect())
                }
                Some((option @ ("-f" | "-F" | "-v" | "-y" | "-I" | "-D"), "")) => {
                    (option, words.next().into_iter().collect())
                }
                Some((option @ ("-I" | "-D"), value)) => (option, vec![value]),
                _ if ["-top", "--top", "--top-module", "-timescale", "--timescale"].contains(&word) => {
                    (word, words.next().into_iter().collect())
                }
                _ if word.starts_with('-') => continue,
                _ => ("-v", vec![word]),
            };
            for value in values {
                match option {
                    "incdir" | "-I" => self.add_include(start(value), value).map_err(in_list)?,
                    "define" | "-D" => self.add_define(value).map_err(in_list)?,
                    "-f" | "-F" => self.add_list(&start(value).join(value), folder, depth + 1)?,
                    "-v" => self.add_matches(start(value), value, depth + 1).map_err(in_list)?,
                    "-y" => {
                        self.add_include(start(value), value).map_err(in_list)?;
                        let found = ["v", "sv"].map(|end| matches(start(value), &format!("{value}/*.{end}")));
                        found.into_iter().flatten().flatten().for_each(|file| self.add_file(file));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Whether a file's name says that it is SystemVerilog.
    pub(crate) fn has_sv_file(&self) -> bool {
        self.files.iter().any(|file| extension(file) == "sv")
    }
}

/// `path` as seen from `folder`, which exists.
pub fn relative_path(path: &Path, folder: &Path) -> PathBuf {
    let whole = path.canonicalize().or_else(|_| std::path::absolute(path));
    let is_as_given = path.is_relative() && folder == Path::new(".");
    let relative =
        whole.ok().zip(folder.canonicalize().ok()).and_then(|(path, folder)| pathdiff::diff_paths(path, folder));
    relative
        .filter(|_| !is_as_given)
        .map_or_else(|| path.to_owned(), |path| if path == Path::new("") { ".".into() } else { path })
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The paths that `pattern` matches from `folder`, of which there must be one.
fn matches(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Problem> {
    let pattern = pattern.trim().replace('\\', "/");
    let literal = folder.join(&pattern);
    let found = if literal.exists() {
        vec![literal.clone()]
    } else {
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&pattern);
        glob::glob(&whole.to_string_lossy()).into_iter().flatten().flatten().collect()
    };
    if found.is_empty() {
        return Err(Problem::new(
            format!("nothing matches {}", literal.display()),
            "paths start at the file that has them",
        ));
    }
    match found.iter().find(|path| path.to_str().is_none_or(|text| text.contains(|c: char| c.is_control() || c == '"')))
    {
        Some(path) => Err(Problem::new(format!("a Yosys script cannot name {path:?}"), "rename it")),
        None => Ok(found),
    }
}

/// `text` with each `$(NAME)` as `${NAME}`.
fn with_shell_variables(text: &str) -> String {
    let mut parts = text.split("$(");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| format!("{text}${{{}", part.replacen(')', "}", 1)))
}

/// `text` with a space for each `//` and `/* */` comment. In a path, `/*` and `//` begin none.
pub(crate) fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(slash) = text.find('/') {
        kept += &text[..slash];
        text = &text[slash..];
        let is_in_path = kept.ends_with(|c: char| c.is_alphanumeric() || "*.}_".contains(c))
            && text[1..].trim_start_matches(['/', '*']).starts_with(|c: char| !c.is_whitespace());
        let end = match text.get(..2) {
            Some("//") if !is_in_path => text.find('\n').or(Some(text.len())),
            Some("/*") if !is_in_path => text[2..].find("*/").map(|end| end + 4),
            _ => None,
        };
        kept.push(if end.is_some() { ' ' } else { '/' });
        text = &text[end.unwrap_or(1)..];
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_list_is_read_as_simulators_do() {
        let folder = tempfile::tempdir().unwrap();
        let list = "\u{feff}// Sources\r\n-Wall --top-module soc\r\n+define+A=(1)+B # two\r\n-I $(CARGO_MANIFEST_DIR)/src\r\n\
                    -f ip/ip.f /* more */ *.v ip/../soc.v\r\n";
        fs::create_dir(folder.path().join("ip")).unwrap();
        for (name, text) in
            [("all.f", list), ("ip/ip.f", "fifo.sv old.vhd"), ("ip/fifo.sv", ""), ("ip/old.vhd", ""), ("soc.v", "")]
        {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut sources = Sources::default();
        sources.add_files(folder.path(), "all.f").unwrap();
        assert_eq!(sources.files, ["ip/fifo.sv", "soc.v"].map(|name| folder.path().join(name)));
        assert_eq!(sources.include, [Path::new(env!("CARGO_MANIFEST_DIR")).join("src")]);
        assert_eq!((sources.defines, sources.has_vhdl), (vec!["A=(1)".to_owned(), "B".to_owned()], true));
    }
}
