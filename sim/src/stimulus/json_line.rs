//! What one line of a stimulus file means for the core's inputs.

use std::collections::HashMap;

use tracefab_schema::Layout;
use tracefab_schema::model::{Event, Field, Firing, Type};

use super::is_probed;
use super::json::{Entry, Json, list};
use super::steps::Step;
use crate::{Port, Probes};

/// The last three are in the output of `decode`, and say again what the others do.
const KEYS: [&str; 7] = ["cycle", "event", "fields", "context", "time_ns", "stream", "labels"];

pub(super) struct Parser<'a> {
    layout: &'a Layout,
    events: HashMap<&'a str, EventInputs<'a>>,
}

struct EventInputs<'a> {
    event: &'a Event,
    /// Its index among the records of its domain.
    record: usize,
    /// Those of its own fields, and then those of its contexts.
    inputs: Vec<Input<'a>>,
}

/// Where a field's value goes.
struct Input<'a> {
    field: &'a Field,
    /// Whether it keeps its value when a line leaves it out.
    keeps: bool,
    /// Absent for a structure.
    port: Option<Port>,
    members: Vec<Input<'a>>,
    /// For a dynamic array, the name and the port of its length.
    length: Option<(String, Port)>,
}

impl<'a> Parser<'a> {
    /// `probes` are those of each domain.
    pub fn new(layout: &'a Layout, probes: &[Probes]) -> Self {
        let schema = &layout.schema;
        let of_event = |(record, event): (usize, &'a Event)| {
            let own = event.fields.iter().chain(&event.context).map(|field| (field, event.firing == Firing::Change));
            let packet_context = schema.packet_context.iter().filter(|_| event.domain == 0);
            let shared = schema.domains[event.domain].context.iter().chain(packet_context).map(|field| (field, true));
            let fields = own.chain(shared).filter(|_| is_probed(event));
            let inputs = fields.map(|(field, keeps)| Input::new(field, keeps, &probes[event.domain])).collect();
            (&*event.name, EventInputs { event, record, inputs })
        };
        let events =
            layout.streams.iter().flat_map(|stream| stream.records.iter().map(|it| layout.event(it)).enumerate());
        Self { layout, events: events.map(of_event).collect() }
    }

    /// Fills `step` from a line's `entries`, and returns its domain.
    pub fn read(&self, entries: &[Entry], step: &mut Step) -> Result<usize, String> {
        check_keys(entries, KEYS.into_iter(), "key")?;
        let cycle = value_of(entries, "cycle").ok_or("\"cycle\" is missing")?;
        step.cycle = (cycle.integer().filter(|_| !matches!(cycle, Json::Bool(_))))
            .and_then(|value| u64::try_from(i64::try_from(value).ok()?).ok())
            .ok_or_else(|| format!("\"cycle\" must be a whole number from 0, not {cycle}"))?;
        let name = value_of(entries, "event").ok_or("\"event\" is missing")?;
        let known = if let Json::Text(name) = name { self.events.get(name.trim()) } else { None };
        let EventInputs { event, record, inputs } = known.ok_or_else(|| {
            let names = list(self.layout.schema.events.iter().map(|event| &event.name));
            format!("the schema has no event {name}; it has {names}")
        })?;
        if !is_probed(event) {
            return Err(format!("{name} fires inside the core, so no input can fire it"));
        }
        if event.domain != 0 && value_of(entries, "time_ns").is_some() {
            return Err(format!(
                "with \"time_ns\", \"cycle\" counts the main clock, but {name} needs the cycle of its own clock"
            ));
        }

        step.record = *record;
        step.clear_inputs();
        let context = value_of(entries, "context");
        let (in_fields, in_context) =
            inputs.split_at(if context.is_some() { event.fields.len() } else { inputs.len() });
        assign(in_fields, value_of(entries, "fields"), step)?;
        assign(in_context, context, step)?;
        Ok(event.domain)
    }
}

fn assign(inputs: &[Input], object: Option<&Json>, step: &mut Step) -> Result<(), String> {
    let entries = match object {
        Some(Json::Object(entries)) => &entries[..],
        None | Some(Json::Null) => &[],
        Some(other) => return Err(format!("{other} is not an object of field names and values")),
    };
    let lengths = inputs.iter().filter_map(|input| Some(&*input.length.as_ref()?.0));
    check_keys(entries, inputs.iter().map(|input| &*input.field.name).chain(lengths), "field")?;
    for input in inputs {
        let value = value_of(entries, &input.field.name);
        input.assign(value, step).map_err(|cause| format!("field `{}`: {cause}", input.field.name))?;
        let Some((name, _)) = &input.length else { continue };
        let elements = if let Some(Json::List(items)) = value { items.len() } else { 0 };
        if let Some(length) = value_of(entries, name).filter(|length| length.integer() != Some(elements.into())) {
            return Err(format!("field `{name}` is {length}, but the list has {elements} elements"));
        }
    }
    Ok(())
}

impl<'a> Input<'a> {
    fn new(field: &'a Field, keeps: bool, probes: &Probes) -> Self {
        let (port, members) = match &field.ty {
            Type::Struct(members) => (None, members.iter().map(|member| Self::new(member, keeps, probes)).collect()),
            _ => (Some(probes.port(&field.port)), Vec::new()),
        };
        let length = || (format!("{}_length", field.name), probes.port(&field.length_port()));
        Self { field, keeps, port, members, length: matches!(field.ty, Type::DynamicArray { .. }).then(length) }
    }

    fn assign(&self, value: Option<&Json>, step: &mut Step) -> Result<(), String> {
        let Some(port) = self.port else { return assign(&self.members, value, step) };
        let length_port = self.length.as_ref().map(|(_, port)| *port);
        let Some(value) = value else {
            [port].into_iter().chain(length_port).filter(|_| !self.keeps).for_each(|port| step.add_input(port, None));
            return Ok(());
        };
        value.with_port_bytes(&self.field.ty, |bytes| step.add_input(port, Some(bytes)))?;
        if let (Some(port), Json::List(items)) = (length_port, value) {
            step.add_input(port, Some(&items.len().to_le_bytes()));
        }
        Ok(())
    }
}

fn value_of<'e, 't>(entries: &'e [Entry<'t>], name: &str) -> Option<&'e Json<'t>> {
    entries.iter().find(|(key, _)| key == name).map(|(_, value)| value)
}

/// `entries` may have no key but `names`, and none twice.
fn check_keys<'n>(entries: &[Entry], names: impl Iterator<Item = &'n str> + Clone, noun: &str) -> Result<(), String> {
    for (index, (key, _)) in entries.iter().enumerate() {
        if names.clone().all(|name| name != key) {
            let known = if names.clone().next().is_none() { "none".into() } else { list(names) };
            return Err(format!("unknown {noun} {key:?}; expected {known}"));
        }
        if value_of(&entries[..index], key).is_some() {
            return Err(format!("the {noun} {key:?} appears twice"));
        }
    }
    Ok(())
}
