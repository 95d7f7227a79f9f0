//! Runs each page's commands in order, in a folder of the page's own, and checks what it can of those it cannot run.
//!
//! A command is a line of an `sh` block, a `$ ` line of a `console` block, or code in the prose that starts with one
//! of `PROGRAMS`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tracefab_tests::project_path;

use super::{Page, Part};
use crate::design::{add_cpu_file, add_example_design};
use crate::{Desk, report, succeed};

const PROGRAMS: [&str; 5] = ["tracefab ", "cargo ", "scripts/", "boards/", "examples/"];
/// The project's scripts that run here. The others take minutes, need a board, or have a test of their own.
const QUICK_SCRIPTS: [&str; 2] = ["scripts/demo", "examples/ci/check-trace"];
/// What the reader of a page has done before it.
const PREPARATIONS: [(&str, &str); 1] = [("docs/integration.md", "tracefab init")];
/// The sources of the design that the manual simulates.
const PICORV32: [&str; 2] = ["picorv32.v", "testbench_ez.v"];

struct Shown {
    line: String,
    /// The words up to the first pipe or redirection.
    words: Vec<String>,
    is_in_prose: bool,
}

impl Shown {
    fn new(line: &str, is_in_prose: bool) -> Self {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is not closed in `{line}`"));
        let words = words.into_iter().take_while(|word| !["|", ">", "&"].contains(&&**word));
        Self { line: line.into(), words: words.collect(), is_in_prose }
    }

    fn after(&self, option: &str) -> Option<&String> {
        self.words.iter().skip_while(|word| *word != option).nth(1)
    }

    /// Whether it would wait for a board, a host or a person.
    fn is_live(&self) -> bool {
        let has = |wanted| self.words.iter().any(|word| word == wanted);
        has("capture") && !has("--file") || has("--serve") || has("view")
    }

    /// Whether it only names a command, as `tracefab sim` and `tracefab sim SCHEMA` do.
    fn is_incomplete(&self) -> bool {
        let is_placeholder = |word: &String| word.chars().all(|c| c.is_ascii_uppercase());
        self.is_in_prose && self.words.len() < 3 || self.words.iter().any(is_placeholder)
    }
}

fn commands(page: &Page) -> Vec<Shown> {
    let mut shown = Vec::new();
    for part in &page.parts {
        match part {
            Part::Prose(text) => {
                let spans = text.split('`').skip(1).step_by(2).map(|span| span.replace('\n', " ").replace("\\|", "|"));
                let spans = spans.filter(|span| PROGRAMS.iter().any(|program| span.starts_with(program)));
                shown.extend(spans.map(|span| Shown::new(&span, true)));
            }
            Part::Block { language, code } => {
                let prompt = [("sh", ""), ("console", "$ ")].into_iter().find(|(known, _)| known == language);
                let code = code.replace("\\\n", "");
                let lines = code.lines().filter_map(|line| line.strip_prefix(prompt?.1));
                shown.extend(lines.map(|line| Shown::new(line, false)));
            }
        }
    }
    shown.retain(|command| !command.words.is_empty());
    shown
}

/// Someone who follows one page.
struct Reader {
    desk: Desk,
    /// Files and folders that commands which could not run would have made.
    missing: Vec<String>,
    commands_run: usize,
}

impl Reader {
    fn new() -> Self {
        let desk = Desk::new();
        ["examples", "scripts"].iter().for_each(|name| symlink(project_path(name), desk.path(name)).unwrap());
        Self { desk, missing: Vec::new(), commands_run: 0 }
    }

    /// What is wrong with the page's commands.
    fn follow(&mut self, page: &Page) -> Vec<String> {
        let preparations = PREPARATIONS.iter().filter(|(name, _)| *name == page.name);
        preparations.for_each(|(_, command)| _ = self.desk.run(command));
        if page.blocks("sh").any(|block| block.contains("rtl/*.v")) {
            add_example_design(&self.desk);
        }
        for name in PICORV32.iter().filter(|name| page.blocks("sh").any(|block| block.contains(*name))) {
            add_cpu_file(&self.desk, "picorv32", name, name);
        }
        let fault =
            |command: &Shown| Some(format!("{}: `{}`: {}", page.name, command.line, self.check(command).err()?));
        commands(page).iter().filter_map(fault).collect()
    }

    fn check(&mut self, command: &Shown) -> Result<(), String> {
        // A page may show a second way to make what a live command would have made.
        self.missing.retain(|path| Some(path) != command.after("-o"));
        let is_missing = |word: &String| self.missing.iter().any(|path| Path::new(word).starts_with(path));
        let lacks_input = command.words.iter().any(is_missing);
        match &*command.words[0] {
            "tracefab" if command.is_incomplete() || lacks_input || command.is_live() => {
                self.missing.extend(command.after("-o").cloned());
                self.parse(command)
            }
            "cargo" => check_cargo(command),
            // The desk stands for the reader's clone, with its tools installed.
            "git" | "cd" | "pip" => Ok(()),
            _ if lacks_input => Ok(()),
            script if QUICK_SCRIPTS.contains(&script) && !(command.is_in_prose && command.words.len() == 1) => {
                self.run(command)
            }
            path if PROGRAMS[2..].iter().any(|folder| path.starts_with(folder)) => {
                self.missing.extend(command.words[1..].iter().cloned());
                fs::metadata(project_path(path)).map(drop).map_err(|error| error.to_string())
            }
            _ => self.run(command),
        }
    }

    fn run(&mut self, command: &Shown) -> Result<(), String> {
        self.commands_run += 1;
        let mut shell = self.desk.command("bash -euo pipefail -c");
        outcome(shell.arg(&command.line).env("TRACEFAB", env!("CARGO_BIN_EXE_tracefab")))
    }

    /// Each option and value before `--help` is parsed, and then nothing is done.
    fn parse(&self, command: &Shown) -> Result<(), String> {
        outcome(self.desk.command("tracefab").args(&command.words[1..]).arg("--help"))
    }
}

fn outcome(command: &mut Command) -> Result<(), String> {
    let output = command.output().unwrap();
    if output.status.success() { Ok(()) } else { Err(report(&output)) }
}

/// Cargo would build for minutes, so only the package and the target that it names are looked up.
fn check_cargo(command: &Shown) -> Result<(), String> {
    let Some(name) = command.after("-p") else { return Ok(()) };
    let mut cargo = Command::new(env!("CARGO"));
    let metadata = succeed(cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(project_path("")));
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let find = |list: &serde_json::Value, name: &String| {
        list.as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["name"] == **name)
            .cloned()
            .ok_or(format!("there is no {name}"))
    };
    let package = find(&metadata["packages"], name)?;
    let mut targets = ["--test", "--example"].into_iter().filter_map(|option| command.after(option));
    targets.try_for_each(|target| find(&package["targets"], target).map(drop))
}

#[test]
fn every_command_in_the_manual_works() {
    let (mut faults, mut commands_run) = (Vec::new(), 0);
    for page in Page::all() {
        let mut reader = Reader::new();
        faults.extend(reader.follow(&page));
        commands_run += reader.commands_run;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(commands_run > 10, "only {commands_run} commands ran");
}

#[test]
fn every_help_has_examples_that_parse() {
    let reader = Reader::new();
    for help in helps(&reader.desk) {
        let (_, examples) = help.split_once("Examples:").unwrap_or_else(|| panic!("no examples in {help}"));
        let examples: Vec<_> = examples.lines().map(str::trim).filter(|line| line.starts_with("tracefab ")).collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            // Two spaces set a remark apart.
            assert_eq!(reader.parse(&Shown::new(example.split("  ").next().unwrap(), false)), Ok(()), "{example}");
        }
    }
}

#[test]
fn every_option_in_a_table_exists() {
    let helps = helps(&Desk::new()).concat();
    let known: Vec<_> = helps.split([' ', ',', '\n', ']']).collect();
    for page in Page::all() {
        let text = fs::read_to_string(project_path(&page.name)).unwrap();
        let first_cells = text.lines().filter(|line| line.starts_with("| `-")).filter_map(|row| row.split('|').nth(1));
        for option in first_cells.flat_map(|cell| cell.split([' ', '`', '['])).filter(|word| word.starts_with("--")) {
            assert!(known.contains(&option), "{}: no command takes {option}", page.name);
        }
    }
}

#[test]
fn a_wrong_command_is_caught() {
    let wrong = [
        "tracefab decode no_such_trace",
        "tracefab capture --serial PORT --colour",
        "tracefab capture --serial PORT --duration soon",
        "scripts/no-such-script",
        "cargo test -p tracefab --test no_such_test",
    ];
    for line in wrong {
        for text in [format!("Run `{line}`."), format!("```sh\n{line}\n```"), format!("```console\n$ {line}\n```")] {
            assert_eq!(Reader::new().follow(&Page::new("page", &text)).len(), 1, "{text}");
        }
    }
}

#[test]
fn what_needs_a_board_is_left_out_but_nothing_else() {
    let lines =
        ["capture --serial /dev/x -o out", "decode out", "init", "generate trace.toml -o out", "init out/a.toml"];
    let mut reader = Reader::new();
    let faults = reader.follow(&Page::new("page", &format!("```sh\ntracefab {}\n```", lines.join("\ntracefab "))));
    assert_eq!((faults, reader.commands_run), (vec![], 3));
}

/// The program's `--help`, and that of each command.
fn helps(desk: &Desk) -> Vec<String> {
    let top = desk.run("tracefab --help");
    let commands = top.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    let helps = commands.filter(|name| *name != "help").map(|name| desk.run(&format!("tracefab {name} --help")));
    helps.chain([top.clone()]).collect()
}
