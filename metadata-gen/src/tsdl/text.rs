//! TSDL's spelling of blocks, names and strings.

pub use tracefab_schema::is_tsdl_keyword as is_keyword;

use super::types;

/// `head { ... }`, with each of `entries` indented on lines of its own.
pub fn block(head: &str, entries: impl IntoIterator<Item = String>) -> String {
    let mut text = format!("{head} {{\n");
    for entry in entries {
        text.extend(entry.split('\n').flat_map(|line| ["\t", line, "\n"]));
    }
    text + "}"
}

/// Readers strip one leading underscore, which lets a field have any name.
pub fn field_name(name: &str) -> String {
    let needs_escape = name.starts_with('_') || is_keyword(name) || types::could_be_an_alias(name);
    format!("{}{name}", if needs_escape { "_" } else { "" })
}

/// A string literal on one line.
pub fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            ..' ' => literal.push_str(&format!("\\{:03o}", c as u32)),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

/// One entry of an enumeration.
pub fn label(name: &str, first: i128, last: i128) -> String {
    if first == last { format!("{name} = {first}") } else { format!("{name} = {first} ... {last}") }
}
