//! Stimulus from lines such as `{"cycle": 7, "event": "irq", "fields": {"line": 3}}`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::iter::Peekable;

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::model::{Event, Field, Firing, Type};

use super::json::{Json, list};
use super::json_objects::Objects;
use super::{Stimulus, Strobes, is_probed};
use crate::{Port, Probes};

const EXAMPLE: &str = r#"{"cycle": 7, "event": "irq", "fields": {"line": 3}}"#;

/// A line of a stimulus file that cannot be played.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ScriptError {
    pub line: usize,
    pub cause: String,
}

/// The lines of a stimulus file that belong to one clock domain.
pub struct Script {
    steps: Peekable<std::vec::IntoIter<Step>>,
    strobes: Strobes,
    last_cycle: u64,
}

struct Step {
    cycle: u64,
    line: usize,
    record: usize,
    /// Inputs of fields that the line leaves out, and that do not keep their value.
    zeroed: Vec<Port>,
    values: Vec<(Port, Vec<u8>)>,
}

impl Script {
    /// One script for each clock domain.
    pub fn parse(layout: &Layout, file: &[u8]) -> Result<Vec<Self>, ScriptError> {
        let parser = Parser::new(layout);
        let mut steps: Vec<Vec<Step>> = layout.streams.iter().map(|_| Vec::new()).collect();
        let (file, _, is_malformed) = encoding_rs::UTF_8.decode(file);
        if let Some(at) = file.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
            let line = file[..at].matches('\n').count() + 1;
            return Err(ScriptError { line, cause: "this is not UTF-8; save the file in that encoding".into() });
        }
        for (line, text) in Objects::new(&file) {
            let object = text.and_then(|text| parse_object(&text));
            let object = object.map_err(|cause| format!("{cause}; each event is one whole object, such as {EXAMPLE}"));
            let step = object.and_then(|entries| parser.step(line, &entries));
            let (domain, step) = step.map_err(|cause| ScriptError { line, cause })?;
            steps[domain].push(step);
        }
        let script = |(domain, mut steps): (usize, Vec<Step>)| {
            steps.sort_by_key(|step| step.cycle);
            let probes = &parser.probes[domain];
            let strobes = Strobes::new(layout, domain, probes);
            for together in steps.chunk_by(|a, b| a.cycle == b.cycle).filter(|together| together.len() > 1) {
                check_compatible(together, &strobes, probes)?;
            }
            let last_cycle = steps.last().map_or(0, |step| step.cycle);
            Ok(Self { steps: steps.into_iter().peekable(), strobes, last_cycle })
        };
        steps.into_iter().enumerate().map(script).collect()
    }

    /// The cycle of the last line.
    pub fn last_cycle(&self) -> u64 {
        self.last_cycle
    }
}

impl Stimulus for Script {
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64> {
        self.strobes.lower(probes);
        let steps: Vec<_> = std::iter::from_fn(|| self.steps.next_if(|step| step.cycle == cycle)).collect();
        steps.iter().flat_map(|step| &step.zeroed).for_each(|port| probes.set(*port, 0));
        for step in &steps {
            step.values.iter().for_each(|(port, value)| probes.write(*port, value));
            self.strobes.raise(step.record, probes);
        }
        self.strobes.next_change(cycle, self.steps.peek().map(|step| step.cycle))
    }
}

/// Refuses lines of one cycle that ask for what wires cannot do.
fn check_compatible(together: &[Step], strobes: &Strobes, probes: &Probes) -> Result<(), ScriptError> {
    let (mut events, mut inputs) = (HashMap::new(), HashMap::new());
    for Step { cycle, line, record, values, .. } in together {
        let fail = |cause| Err(ScriptError { line: *line, cause });
        if let Some(other) = events.insert(record, line) {
            return fail(format!("line {other} already fires this event in cycle {cycle}, and it can fire only once"));
        }
        let levels = strobes.levels[*record].iter().map(|(port, level)| (*port, vec![u8::from(*level)]));
        for (port, value) in values.iter().cloned().chain(levels) {
            match inputs.entry(port) {
                Entry::Vacant(entry) => _ = entry.insert((value, line)),
                Entry::Occupied(entry) if entry.get().0 == value => {}
                Entry::Occupied(entry) => {
                    let (other, name) = (entry.get().1, probes.names().nth(port.0).unwrap_or_default());
                    return fail(format!("line {other} gives the input `{name}` another value in cycle {cycle}"));
                }
            }
        }
    }
    Ok(())
}

struct Parser<'a> {
    layout: &'a Layout,
    probes: Vec<Probes>,
    /// Each event with its index among the records of its domain.
    events: HashMap<&'a str, (&'a Event, usize)>,
}

impl<'a> Parser<'a> {
    fn new(layout: &'a Layout) -> Self {
        let records = layout.streams.iter().flat_map(|stream| stream.records.iter().enumerate());
        let events = records.map(|(index, record)| (layout.event(record).name.as_str(), (layout.event(record), index)));
        let probes = (0..layout.streams.len()).map(|domain| Probes::new(layout, domain)).collect();
        Self { layout, probes, events: events.collect() }
    }

    fn step(&self, line: usize, entries: &[(String, Json)]) -> Result<(usize, Step), String> {
        let schema = &self.layout.schema;
        // The last three are in the output of `decode`, and say again what the others do.
        let keys = ["cycle", "event", "fields", "context", "time_ns", "stream", "labels"];
        let [cycle, event, fields, context, time_ns, ..] = by_name(entries, &keys, "key")?[..] else {
            unreachable!("a value for each key")
        };

        let cycle = cycle.ok_or("\"cycle\" is missing")?;
        let cycle = (cycle.integer().filter(|_| !matches!(cycle, Json::Bool(_))))
            .and_then(|value| u64::try_from(i64::try_from(value).ok()?).ok())
            .ok_or_else(|| format!("\"cycle\" must be a whole number from 0, not {cycle}"))?;
        let name = event.ok_or("\"event\" is missing")?;
        let known = if let Json::Text(name) = name { self.events.get(name.trim()) } else { None };
        let (event, record) = known.copied().ok_or_else(|| {
            format!("the schema has no event {name}; it has {}", list(schema.events.iter().map(|event| &event.name)))
        })?;
        if !is_probed(event) {
            return Err(format!("{name} fires inside the core, so no input can fire it"));
        }
        if time_ns.is_some() && event.domain != 0 {
            return Err(format!(
                "with \"time_ns\", \"cycle\" counts the main clock, but {name} needs the cycle of its own clock"
            ));
        }

        let own_fields_keep = event.firing == Firing::Change;
        let own = |fields: &'a [Field]| fields.iter().map(move |field| (field, own_fields_keep));
        let packet_context = schema.packet_context.iter().filter(|_| event.domain == 0);
        let shared = schema.domains[event.domain].context.iter().chain(packet_context).map(|field| (field, true));
        let (payload, contexts) = (own(&event.fields), own(&event.context).chain(shared));
        let mut step = Step { cycle, line, record, zeroed: Vec::new(), values: Vec::new() };
        let probes = &self.probes[event.domain];
        if context.is_some() {
            step.assign(payload, fields, probes)?;
            step.assign(contexts, context, probes)?;
        } else {
            step.assign(payload.chain(contexts), fields, probes)?;
        }
        Ok((event.domain, step))
    }
}

/// Reads JSON5, which allows hexadecimal numbers, single quotes, bare keys and trailing commas.
fn parse_object(text: &str) -> Result<Vec<(String, Json)>, String> {
    match json5::from_str(text) {
        Ok(Json::Object(entries)) => Ok(entries),
        Ok(other) => Err(format!("{other} is not an object")),
        // Its position would be in `text`, not in the file.
        Err(error) => Err(error.code().map_or_else(|| error.to_string(), |code| code.to_string())),
    }
}

impl Step {
    /// Each field comes with whether it keeps its value when `object` leaves it out.
    fn assign<'f>(
        &mut self,
        fields: impl Iterator<Item = (&'f Field, bool)>,
        object: Option<&Json>,
        probes: &Probes,
    ) -> Result<(), String> {
        let entries = match object {
            Some(Json::Object(entries)) => &entries[..],
            None | Some(Json::Null) => &[],
            Some(other) => return Err(format!("{other} is not an object of field names and values")),
        };
        let fields: Vec<_> = fields.collect();
        let is_dynamic = |index: &usize| matches!(fields[*index].0.ty, Type::DynamicArray { .. });
        let arrays: Vec<_> = (0..fields.len()).filter(is_dynamic).collect();
        let lengths: Vec<_> = arrays.iter().map(|index| format!("{}_length", fields[*index].0.name)).collect();
        let names = fields.iter().map(|(field, _)| &field.name).chain(&lengths).map(String::as_str);
        let values = by_name(entries, &names.collect::<Vec<_>>(), "field")?;
        for ((field, keeps), value) in fields.iter().zip(&values) {
            self.assign_field(field, *keeps, *value, probes)
                .map_err(|cause| format!("field `{}`: {cause}", field.name))?;
        }
        for ((array, name), length) in arrays.into_iter().zip(&lengths).zip(&values[fields.len()..]) {
            let elements = if let Some(Json::List(items)) = values[array] { items.len() } else { 0 };
            if let Some(length) = length.filter(|length| length.integer() != Some(elements.into())) {
                return Err(format!("field `{name}` is {length}, but the list has {elements} elements"));
            }
        }
        Ok(())
    }

    fn assign_field(
        &mut self,
        field: &Field,
        keeps: bool,
        value: Option<&Json>,
        probes: &Probes,
    ) -> Result<(), String> {
        if let Type::Struct(members) = &field.ty {
            return self.assign(members.iter().map(|member| (member, keeps)), value, probes);
        }
        let port = probes.port(&field.port);
        let length_port = matches!(field.ty, Type::DynamicArray { .. }).then(|| probes.port(&field.length_port()));
        let Some(value) = value else {
            self.zeroed.extend([port].into_iter().chain(length_port).filter(|_| !keeps));
            return Ok(());
        };
        let mut bits = BitVec::new();
        value.push_as(&field.ty, &mut bits)?;
        bits.set_uninitialized(false);
        self.values.push((port, bits.into_vec()));
        if let (Some(port), Json::List(items)) = (length_port, value) {
            self.values.push((port, items.len().to_le_bytes().into()));
        }
        Ok(())
    }
}

/// The value that `entries` gives each of `names`. They may have no other key, and none twice.
fn by_name<'a>(entries: &'a [(String, Json)], names: &[&str], noun: &str) -> Result<Vec<Option<&'a Json>>, String> {
    let mut values = vec![None; names.len()];
    for (key, value) in entries {
        let Some(index) = names.iter().position(|name| *name == key.trim()) else {
            let known = if names.is_empty() { "none".into() } else { list(names) };
            return Err(format!("unknown {noun} {key:?}; expected {known}"));
        };
        if values[index].replace(value).is_some() {
            return Err(format!("the {noun} {key:?} appears twice"));
        }
    }
    Ok(values)
}
