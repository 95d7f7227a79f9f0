//! `[events]`, and the list that they make together with the taps' events and the trigger's mark.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::design::{TapSignals, signal_list};
use super::fields::{FieldReader, Place};
use super::item::{Item, Table};
use super::link::Connections;
use super::ports::Claim;
use super::{Result, conditions, counters, domains, recorder, taps, types};
use crate::error::Mistake;
use crate::model::{Domain, Event, Field, Firing, LOG_LEVELS, Strobe};
use crate::{keys, limits};

#[derive(Clone, Copy, PartialEq)]
enum On {
    Valid,
    Handshake,
    Change,
    Software,
}

/// An event that has no ID yet, unless it asked for one.
struct Declared {
    event: Event,
    span: Range<usize>,
    id_span: Option<Range<usize>>,
}

/// All events in the file's order, and what else the taps bring.
pub fn read(
    top: &Table,
    domains: &[Domain],
    connections: &Connections,
    reader: &mut FieldReader,
) -> Result<(Vec<Event>, Vec<taps::Tap>)> {
    let plain = top.entries_of("events")?.into_iter().map(|entry| (entry, false));
    let mut entries: Vec<_> = plain.chain(top.entries_of("taps")?.into_iter().map(|entry| (entry, true))).collect();
    entries.sort_by_key(|(entry, _)| entry.key_span.start);
    if entries.is_empty() {
        let place = top.get("events").unwrap_or(&top.item);
        return Err(
            place.key_mistake("the schema has no event", "add, say, [events.irq] with `fields = { line = \"u5\" }`")
        );
    }

    let mut list = List { declared: Vec::new(), names: HashMap::new(), bits: 0, match_bits: 0, domains };
    let mut all_taps = Vec::new();
    for (entry, is_tap) in entries {
        if is_tap {
            let signals = TapSignals::find(&entry.table_or_value(keys::TAP)?, &reader.connector)?;
            let mut tap = taps::read(&entry, domains, connections, &signals, &mut reader.ports)?;
            signals.connect(&entry, &reader.ports, &mut reader.connector)?;
            for event in tap.events.drain(..) {
                list.push(Declared { event, span: entry.key_span.clone(), id_span: None })?;
            }
            all_taps.push(tap);
        } else {
            list.push(event(&entry, domains, connections, reader)?)?;
        }
    }
    if let Some(entry) = recorder::entry(top)? {
        if let Some(span) = list.names.get(recorder::MARK) {
            let cause = format!("the recorder marks its trigger with an event named `{}`", recorder::MARK);
            return Err(Mistake::new(span.clone(), cause, "rename this one"));
        }
        let event = bare(recorder::MARK.to_owned(), 0, Firing::TriggerMark);
        list.push(Declared { event, span: entry.key_span.clone(), id_span: None })?;
    }
    Ok((list.numbered()?, all_taps))
}

/// An event without fields.
pub fn bare(name: String, domain: usize, firing: Firing) -> Event {
    Event {
        name,
        id: 0,
        domain,
        firing,
        context: Vec::new(),
        fields: Vec::new(),
        matches: Vec::new(),
        compares: BTreeMap::new(),
        tap: None,
        log_level: None,
    }
}

/// The bits of an event's fields and contexts.
pub fn field_bits(event: &Event, domains: &[Domain]) -> u32 {
    let fields = domains[event.domain].context.iter().chain(&event.context).chain(&event.fields);
    fields.map(|field| field.ty.port_bits()).sum()
}

/// The elements of the `match` in `table`.
pub fn match_list<'a>(table: &Table<'a>, connections: &Connections) -> Result<Vec<Item<'a>>> {
    let list = table.list_of("match");
    match table.get("match") {
        Some(item) if !list.is_empty() && !connections.control => {
            Err(item.key_mistake("`match` is set at run time, which needs `control`", connections.how_to_get_control()))
        }
        _ => Ok(list),
    }
}

fn event(entry: &Item, domains: &[Domain], connections: &Connections, reader: &mut FieldReader) -> Result<Declared> {
    let name = entry.key_as_name()?;
    let table = entry.table(keys::EVENT).map_err(|mistake| field_outside_fields(entry).unwrap_or(mistake))?;
    let domain = domains::chosen_by(&table, domains)?;
    let kinds =
        [("valid", On::Valid), ("handshake", On::Handshake), ("change", On::Change), ("software", On::Software)];
    let listed = table.list_of("signals");
    let by_default = if listed.is_empty() || table.get("when").is_some() { On::Valid } else { On::Change };
    let on = table.read("on", |item| item.choice(&kinds))?.unwrap_or(by_default);
    match (table.get("when"), on) {
        (Some(when), On::Valid) => reader.connector.condition(&format!("{name}_valid"), when, domain)?,
        (Some(when), _) => {
            let suggestion = "remove one; for a handshake, write `when = \"valid && ready\"`";
            return Err(when.key_mistake("`when` and `on` both say when this event fires", suggestion));
        }
        (None, _) => {}
    }
    let mut strobes = |signals: &[&str]| {
        let strobes = signals.iter().map(|signal| {
            let port = format!("{name}_{signal}");
            reader.ports.claim(&port, Claim { span: entry.key_span.clone(), domain, bits: 1, named: false })?;
            Ok(Strobe { port, level: true })
        });
        strobes.collect::<Result<_>>().map(Firing::When)
    };
    let period = table.read("every", |item| counters::cycles(item, domains[domain].hz))?;
    let firing = match (period, on) {
        (Some(cycles), _) => table.forbid(&["on", "when"], "an event with `every`").map(|()| Firing::Every(cycles))?,
        (None, On::Valid) => strobes(&["valid"])?,
        (None, On::Handshake) => strobes(&["valid", "ready"])?,
        (None, On::Change) => Firing::Change,
        (None, On::Software) => Firing::Software,
    };

    let mut event = bare(name.to_owned(), domain, firing);
    let place = Place { prefix: name, domain };
    event.context = context(&table.entries_of("context")?, reader, place)?;
    event.fields = reader.read(&table.entries_of("fields")?, place)?;
    reader.add_signals(&mut event.fields, signal_list(&listed, &reader.connector)?, place)?;
    event.matches = matches(&match_list(&table, connections)?, &event.fields)?;
    let types: Vec<_> = event.fields.iter().map(|field| (field.name.clone(), &field.ty)).collect();
    event.compares = conditions::compare(&table, &types, connections)?;
    if !listed.is_empty() && connections.control && table.get("match").is_none() {
        let numbers = event.fields.iter().filter(|field| types::is_number(&field.ty));
        event.matches = numbers.map(|field| field.name.clone()).collect();
    }
    event.id = table.read("id", |item| item.integer(0..=limits::EVENT_ID))?.unwrap_or(0);
    event.log_level = table.read("log_level", log_level)?;
    match (on, table.get("on")) {
        (On::Change, Some(item)) if event.fields.is_empty() => {
            return Err(item.mistake("this event has no field that could change", "add `fields`, or remove `on`"));
        }
        (On::Software, Some(item)) => {
            check_software(&table, item, &event, connections)?;
            event.fields.iter().for_each(|field| reader.ports.give_to_firmware(&field.port));
        }
        _ => {}
    }
    Ok(Declared { event, span: entry.key_span.clone(), id_span: table.get("id").map(Item::span) })
}

/// Recognises `line = "u5"` directly under an event.
fn field_outside_fields(event: &Item) -> Option<Mistake> {
    let stray = event.entries().ok()?.into_iter().find(|entry| !keys::EVENT.contains(&entry.key))?;
    let suggestion = format!("a field goes in `fields = {{ {} = ... }}`", stray.key_as_name().ok()?);
    types::read(stray.table_or_value(keys::FIELD).ok()?.get("type")?).ok()?;
    Some(stray.key_mistake(format!("unknown key `{}`", stray.key), suggestion))
}

/// Babeltrace 2.0 and 2.1 never look up a length in the TSDL of an event's own context, and abort for want of it.
fn context(entries: &[Item], reader: &mut FieldReader, place: Place) -> Result<Vec<Field>> {
    let fields = domains::without_counters(entries, reader, place)?;
    match entries.iter().zip(&fields).find(|(_, field)| types::has_dynamic_array(&field.ty)) {
        Some((entry, _)) => Err(entry.mistake(
            "an event's `context` cannot hold a dynamic array, since Babeltrace aborts on one",
            "move it to `fields`, or give it a fixed length",
        )),
        None => Ok(fields),
    }
}

/// The fields that `list` names, in the event's order.
fn matches(list: &[Item], fields: &[Field]) -> Result<Vec<String>> {
    let mut chosen = vec![false; fields.len()];
    for item in list {
        let index = item.reference("field", fields.iter().map(|field| &*field.name))?;
        if !types::is_number(&fields[index].ty) {
            let cause = "only a number can be matched, not an array, a string or a structure";
            return Err(item.mistake(cause, "declare the bits to match as an integer field"));
        }
        chosen[index] = true;
    }
    Ok(fields.iter().zip(chosen).filter(|(_, chosen)| *chosen).map(|(field, _)| field.name.clone()).collect())
}

fn log_level(item: &Item) -> Result<u8> {
    if item.as_bare_integer().is_some() {
        return Ok(item.integer(0..=LOG_LEVELS.len() as u32 - 1)? as u8);
    }
    let short = [("emerg", 0), ("crit", 2), ("err", 3), ("warn", 4)];
    item.choice(&LOG_LEVELS.into_iter().zip(0..).chain(short).collect::<Vec<_>>())
}

fn check_software(table: &Table, on: &Item, event: &Event, connections: &Connections) -> Result<()> {
    if connections.cpu_port.is_none() {
        return Err(on.mistake("firmware has no port to write this event to", "add [cpu] with `bus = \"axi4-lite\"`"));
    }
    table.forbid(&["context", "signals"], "a software event")?;
    if event.domain != 0 {
        table.forbid(&["clock"], "a software event, which is in the main domain")?;
    }
    for (entry, field) in table.entries_of("fields")?.iter().zip(&event.fields) {
        if !types::is_number(&field.ty) {
            return Err(entry.mistake("a software event's fields are numbers", "declare each number as a field"));
        }
        entry.table_or_value(keys::FIELD)?.forbid(&["port", "signal"], "a software event")?;
    }
    Ok(())
}

struct List<'d> {
    declared: Vec<Declared>,
    names: HashMap<String, Range<usize>>,
    bits: u32,
    match_bits: u32,
    domains: &'d [Domain],
}

impl List<'_> {
    fn push(&mut self, declared: Declared) -> Result<()> {
        let Declared { event, span, .. } = &declared;
        let refuse = |cause: String, suggestion| Mistake::new(span.clone(), cause, suggestion);
        if let Some(first) = self.names.insert(event.name.clone(), span.clone()) {
            return Err(
                refuse(format!("two events would be named `{}`", event.name), "rename one").first_used_at(first)
            );
        }
        if self.declared.len() == limits::EVENTS {
            return Err(refuse(format!("a schema has at most {} events", limits::EVENTS), "use a second core"));
        }
        self.bits += field_bits(event, self.domains);
        if self.bits > limits::SCHEMA_BITS {
            let cause = format!("with this event, the fields of all events exceed {} bits", limits::SCHEMA_BITS);
            return Err(refuse(cause, "use a second core"));
        }
        let matched = event.fields.iter().filter(|field| event.matches.contains(&field.name));
        self.match_bits += matched.map(|field| field.ty.port_bits()).sum::<u32>();
        if self.match_bits > limits::MATCH_BITS {
            let cause = format!("with this event, the fields under `match` exceed {} bits", limits::MATCH_BITS);
            return Err(refuse(cause, "match fewer fields"));
        }
        self.declared.push(declared);
        Ok(())
    }

    /// Events that give no `id` take the lowest free ones, in order.
    fn numbered(self) -> Result<Vec<Event>> {
        let mut taken = HashMap::new();
        for Declared { event, id_span, .. } in &self.declared {
            let Some(span) = id_span else { continue };
            if let Some(first) = taken.insert(event.id, span.clone()) {
                let cause = format!("two events have the ID {}", event.id);
                return Err(Mistake::new(span.clone(), cause, "change or remove one `id`").first_used_at(first));
            }
        }
        let mut free = (0..).filter(|id| !taken.contains_key(id));
        let numbered = self.declared.into_iter().map(|Declared { event, id_span, .. }| {
            let id = if id_span.is_some() { None } else { free.next() };
            Event { id: id.unwrap_or(event.id), ..event }
        });
        Ok(numbered.collect())
    }
}
