//! `[env]` and `[spans]`: what the metadata tells readers, at no cost in logic.

use super::item::{Item, Table};
use super::{Result, types};
use crate::model::{EnvValue, Event, Span};
use crate::{is_tsdl_keyword, keys, limits};

pub fn env(top: &Table) -> Result<Vec<(String, EnvValue)>> {
    top.entries_of("env")?.iter().map(|entry| Ok((env_name(entry)?.to_owned(), env_value(entry)?))).collect()
}

fn env_name<'a>(entry: &Item<'a>) -> Result<&'a str> {
    let name = entry.key_as_name()?;
    if name.starts_with("tracefab_") {
        return Err(entry.key_mistake("names that start with `tracefab_` are tracefab's own", "rename it"));
    }
    if is_tsdl_keyword(name) {
        let cause = format!("`{name}` is a keyword of CTF metadata, and cannot name an entry there");
        return Err(entry.key_mistake(cause, format!("try `{name}_name`")));
    }
    Ok(name)
}

/// Babeltrace prints these with each event, without looking at their type, and crashes on a number for a text.
const PRINTED_AS_TEXT: [&str; 3] = ["hostname", "domain", "procname"];
const PRINTED_AS_INTEGER: &str = "vpid";

fn env_value(entry: &Item) -> Result<EnvValue> {
    if let Some(integer) = entry.as_bare_integer().filter(|_| !PRINTED_AS_TEXT.contains(&entry.key)) {
        let too_large = |_| entry.mistake("an integer in [env] has 64 bits with its sign", "put it in quotes");
        return i64::try_from(integer).map(EnvValue::Integer).map_err(too_large);
    }
    if entry.key == PRINTED_AS_INTEGER {
        return Err(entry.not_a("an integer, since readers take it for a process ID", 1));
    }
    let text = entry.spelling().ok_or_else(|| entry.not_a("a text or a number", "\"rev B\""))?;
    if text.len() > limits::TEXT_BYTES || text.contains('\0') {
        return Err(
            entry.mistake(format!("a text has at most {} bytes, none of them zero", limits::TEXT_BYTES), "shorten it")
        );
    }
    Ok(EnvValue::Text(text))
}

/// The schema's own spans, after those of `of_taps` that they do not replace.
pub fn spans(top: &Table, events: &[Event], mut of_taps: Vec<Span>) -> Result<Vec<Span>> {
    let entries = top.entries_of("spans")?;
    if let Some(entry) = entries.get(limits::EVENTS) {
        return Err(entry.key_mistake(format!("a schema has at most {} spans", limits::EVENTS), "remove some"));
    }
    of_taps.retain(|span| entries.iter().all(|entry| entry.key != span.name));
    of_taps.into_iter().map(Ok).chain(entries.iter().map(|entry| span(entry, events))).collect()
}

fn span(entry: &Item, events: &[Event]) -> Result<Span> {
    let name = entry.key_as_name()?.to_owned();
    let table = entry.table(keys::SPAN)?;
    let event = |item: &Item| Ok(&events[item.reference("event", events.iter().map(|event| &*event.name))?]);
    let begin = event(table.require("begin", "\"EVENT\"")?)?;
    let end_item = table.require("end", "\"EVENT\"")?;
    let (end, end_flag) = match end_item.as_text().is_some_and(|text| text.contains('.')) {
        true => flagged_end(end_item, events)?,
        false => (event(end_item)?, None),
    };
    let key = table.read("key", |item| key_in(item, begin).and(key_in(item, end)))?;
    let nested = table.read("nested", Item::flag)?;
    let outstanding = table.read("outstanding", |item| outstanding(item, key.is_some()))?;
    Ok(Span { name, begin: begin.name.clone(), end: end.name.clone(), end_flag, key, nested, outstanding })
}

/// The event and the field of `end = "EVENT.FIELD"`.
fn flagged_end<'e>(item: &Item, events: &'e [Event]) -> Result<(&'e Event, Option<String>)> {
    let fields = events.iter().flat_map(|event| event.fields.iter().map(move |field| (event, field)));
    let flags: Vec<_> = fields.filter(|(_, field)| types::is_integer(&field.ty)).collect();
    let names: Vec<_> = flags.iter().map(|(event, field)| format!("{}.{}", event.name, field.name)).collect();
    let (event, field) = flags[item.reference("integer field", names.iter().map(String::as_str))?];
    Ok((event, Some(field.name.clone())))
}

pub fn outstanding(item: &Item, has_keys: bool) -> Result<u32> {
    item.integer(1..=if has_keys { limits::OUTSTANDING_WITH_KEYS } else { limits::OUTSTANDING })
}

fn key_in(item: &Item, event: &Event) -> Result<String> {
    let what = format!("field of `{}` named", event.name);
    let field = &event.fields[item.reference(&what, event.fields.iter().map(|field| &*field.name))?];
    if !types::is_integer(&field.ty) {
        return Err(item.mistake("a span's key is an integer of at most 64 bits", "use a field such as a tag or an ID"));
    }
    Ok(field.name.clone())
}
