//! The keys of `[design]` that say how to read it.

use std::fs;
use std::path::Path;

use tracefab_design::{Design, Sources, is_identifier};

use crate::error::{quoted, suggest};
use crate::is_generated;
use crate::parse::Result;
use crate::parse::item::{Item, Table};

/// What follows a core's name in the names of its generated modules, and of their files.
const GENERATED: [&str; 4] = ["", "_top", "_sink", "_cocotb"];

/// The sources that `table` lists from `folder`, without those generated for the core `core`.
pub fn read(table: &Table, folder: Option<&Path>, core: &str) -> Result<Sources> {
    let top = table.require("top", "\"soc\"")?;
    let mut sources = Sources::of(text(top, "\"soc\"")?.trim());
    if !is_identifier(&sources.top) {
        return Err(top.not_a("a module's name", "\"soc\""));
    }
    if GENERATED.iter().any(|end| sources.top == format!("{core}{end}")) {
        let cause = format!("a module that is generated for the core `{core}` would also be named `{}`", sources.top);
        return Err(top.mistake(cause, format!("set `name = \"{core}_trace\"`")));
    }
    let files = table.require("files", "[\"rtl/*.v\"]")?;
    if let Some(folder) = folder {
        for item in files.list() {
            sources.add_files(folder, text(&item, "[\"rtl/*.v\"]")?).map_err(|problem| item.has(problem))?;
        }
        for item in table.list_of("include") {
            sources.add_include(folder, text(&item, "[\"rtl\"]")?).map_err(|problem| item.has(problem))?;
        }
    }
    let has_its_name = |file: &Path| GENERATED.iter().any(|end| file.ends_with(format!("{core}{end}.v")));
    sources.files.retain(|file| !(has_its_name(file) && fs::read(file).is_ok_and(|text| is_generated(&text))));

    for item in table.list_of("defines") {
        let entries = if item.is_table() { item.entries()? } else { vec![item.clone()] };
        for entry in entries {
            let define = match (item.is_table(), entry.spelling().as_deref()) {
                (false, _) => text(&entry, "[\"WIDTH=8\"]")?.to_owned(),
                (true, Some("false")) => continue,
                (true, Some("true")) => entry.key.to_owned(),
                (true, _) => format!("{}={}", entry.key, value(&entry)?),
            };
            sources.add_define(&define).map_err(|problem| entry.has(problem))?;
        }
    }
    for entry in table.entries_of("parameters")? {
        let value = match &*value(&entry)? {
            "true" => "1".to_owned(),
            "false" => "0".to_owned(),
            // A bare number has 32 bits and a sign.
            wide if entry.as_bare_integer().is_some_and(|number| number > i32::MAX.into()) => format!("64'd{wide}"),
            other => other.to_owned(),
        };
        sources.add_parameter(entry.key_as_name()?, &value).map_err(|problem| entry.has(problem))?;
    }
    Ok(sources)
}

/// Refuses a parameter that the top module does not have.
pub fn check_parameters(table: &Table, design: &Design) -> Result<()> {
    let known = || design.parameters.iter().map(String::as_str);
    match table.entries_of("parameters")?.iter().find(|entry| known().all(|name| name != entry.key)) {
        Some(entry) => {
            let cause = format!("the top module has no parameter {}", quoted(entry.key));
            Err(entry.key_mistake(cause, suggest(entry.key, known())))
        }
        None => Ok(()),
    }
}

fn text<'a>(item: &Item<'a>, example: &str) -> Result<&'a str> {
    item.as_text().ok_or_else(|| item.not_a("text in quotes", example))
}

fn value(item: &Item) -> Result<String> {
    item.spelling().ok_or_else(|| item.not_a("a number or a text", 8))
}
