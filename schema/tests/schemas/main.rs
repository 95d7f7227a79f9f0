//! Schemas through the public parser: what they mean, however they are typed, and how mistakes are told.

mod compression;
mod conditions;
mod hand_built;
mod layout_id;
mod limits;
mod links;
mod meaning;
mod mistakes;
mod spellings;
mod taps;

use tracefab_schema::{Diagnostic, Error, Layout, Schema};

/// `text` after a name and a clock.
fn with_top(text: &str) -> String {
    format!("name = \"core\"\nclock = \"100 MHz\"\n{text}\n")
}

/// `settings` in a schema that has all else it needs.
fn with_event(settings: &str) -> String {
    with_top(&format!("{settings}\n[events.tick]\nfields = {{ count = \"u8\" }}"))
}

fn layout(text: &str) -> Layout {
    let layout = tracefab_schema::parse(text, "core.toml").unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(Layout::new(layout.schema.clone()).err(), None, "a parsed schema is valid when built by hand too");
    layout
}

fn schema(text: &str) -> Schema {
    layout(text).schema
}

fn mistake(text: &str) -> Diagnostic {
    match tracefab_schema::parse(text, "core.toml") {
        Err(Error::Mistake(diagnostic)) => *diagnostic,
        other => panic!("{text}\ngave {other:?}"),
    }
}

/// Asserts that `text` is refused, with `underlined` marked and a message that has each of `phrases`.
#[track_caller]
fn assert_refused(text: &str, underlined: &str, phrases: &[&str]) {
    let diagnostic = mistake(text);
    assert_eq!(&text[diagnostic.span.clone()], underlined, "{diagnostic}");
    let message = format!("{} {}", diagnostic.cause, diagnostic.suggestion);
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{diagnostic}");
}

fn ports(text: &str, domain: usize) -> String {
    let ports = layout(text).probe_ports(domain).into_iter().map(|(name, bits)| format!("{name}:{bits}"));
    ports.collect::<Vec<_>>().join(" ")
}
