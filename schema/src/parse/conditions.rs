//! `compare`, the recorder's `stuck`, and the conditions in its `trigger`.

use std::collections::BTreeMap;

use tracefab_language::Condition;

use super::item::{Item, Table};
use super::link::Connections;
use super::{Result, counters};
use crate::control::RegisterMap;
use crate::control::conditions::{Core, Refusal, after_reset};
use crate::error::{Mistake, quoted, suggest};
use crate::model::{Event, Field, Schema, Type};
use crate::{keys, limits};

/// Refuses `key`, which is of no use unless a host can write settings.
pub fn need_control(table: &Table, key: &str, connections: &Connections) -> Result<()> {
    table.get(key).filter(|_| !connections.control).map_or(Ok(()), |item| {
        Err(item.key_mistake(
            format!("`{key}` is set at run time, which needs `control`"),
            connections.how_to_get_control(),
        ))
    })
}

/// How many bounds the `compare` in `table` gives each of `fields`: a list of names, or names with their numbers.
pub fn compare(table: &Table, fields: &[(String, &Type)], connections: &Connections) -> Result<BTreeMap<String, u32>> {
    need_control(table, "compare", connections)?;
    let names = || fields.iter().map(|(name, _)| &**name);
    let listed = |item: Item<'_>| Ok((item.reference("field", names())?, limits::USUAL_BOUNDS, item.span()));
    let counted = |item: Item<'_>| {
        let unknown =
            || item.key_mistake(format!("there is no field {}", quoted(item.key)), suggest(item.key, names()));
        let index = names().position(|name| name == item.key).ok_or_else(unknown)?;
        Ok((index, item.integer(1..=limits::BOUNDS)?, item.key_span.clone()))
    };
    let chosen: Result<Vec<_>> = match table.get("compare").filter(|item| item.is_table()) {
        Some(item) => item.entries()?.into_iter().map(counted).collect(),
        None => table.list_of("compare").into_iter().map(listed).collect(),
    };
    let checked = |(index, bounds, span): (usize, u32, _)| match &fields[index] {
        (name, ty) if is_comparable(ty) => Ok((name.clone(), bounds)),
        _ => Err(Mistake::new(
            span,
            format!("only an integer of at most {} bits can be compared", limits::COMPARED_BITS),
            "declare the bits to compare as such a field; any number can be under `match`",
        )),
    };
    chosen?.into_iter().map(checked).collect()
}

/// The same for the `events` of the tap of this `name`, whose fields also go by their signals' names.
pub fn compare_in_tap(table: &Table, name: &str, events: &mut [Event], connections: &Connections) -> Result<()> {
    let prefix = format!("{name}_");
    let names =
        |field: &Field| [field.name.clone(), field.port.strip_prefix(&prefix).unwrap_or(&field.port).to_owned()];
    let fields = events.iter().flat_map(|event| &event.fields);
    let chosen =
        compare(table, &Vec::from_iter(fields.flat_map(|it| names(it).map(|name| (name, &it.ty)))), connections)?;
    for event in events {
        let bounds = |field: &Field| names(field).iter().filter_map(|name| chosen.get(name)).max().copied();
        let fields = event.fields.iter().filter(|field| is_comparable(&field.ty));
        event.compares = fields.filter_map(|field| Some((field.name.clone(), bounds(field)?))).collect();
    }
    Ok(())
}

fn is_comparable(ty: &Type) -> bool {
    matches!(ty, Type::Integer { .. } | Type::Bool) && ty.port_bits() <= limits::COMPARED_BITS
}

/// Sets the spans that the recorder watches.
pub fn read_stuck(recorder: &Item, schema: &mut Schema) -> Result<()> {
    let Some(table) = recorder.is_table().then(|| recorder.table(keys::RECORDER)).transpose()? else { return Ok(()) };
    let core = Core::of(schema);
    let spans = counters::chosen(&table, "stuck", "span", &core.spans, |span| span.name.clone())?;
    if let Some(span) = spans.iter().find(|span| !core.can_watch(span)) {
        let cause = format!("the span `{}` does not begin and end with two events of the main clock", span.name);
        return Err(table
            .require("stuck", "[]")?
            .mistake(cause, "leave it out, and trigger on `BEGIN then not END within TIME`"));
    }
    if let Some(recorder) = &mut schema.recorder {
        recorder.stuck = spans.iter().map(|span| span.name.clone()).collect();
    }
    Ok(())
}

/// Sets the recorder's triggers after reset. A field that they test comes under its event's `match`.
pub fn read_triggers(recorder: &Item, schema: &mut Schema) -> Result<()> {
    let entries = if recorder.is_table() { recorder.entries()? } else { Vec::new() };
    let Some(list) = entries.into_iter().find(|entry| entry.key == "trigger") else { return Ok(()) };
    let core = Core::of(schema);
    let refuse = |item: &Item, refusal: Refusal| {
        item.mistake(
            refusal.to_string(),
            "write events, each with values of its fields; `capture --trigger` takes more",
        )
    };
    let condition = |item: &Item| {
        let text = item.as_text().ok_or_else(|| item.not_a("a condition in quotes", "[\"fsm.state == trap\"]"))?;
        if text.trim().chars().all(|c| c.is_alphanumeric() || c == '_') {
            item.reference("event", core.events.iter().map(|event| &*event.name))?;
        }
        Condition::for_core(text).map_err(|error| refuse(item, error.into()))
    };
    let triggers = list.list().iter().map(condition).collect::<Result<_>>()?;
    let (events, patterns) = after_reset(&core, triggers).map_err(|refusal| refuse(&list, refusal))?;
    for event in &mut schema.events {
        let is_tested = |field: &String| patterns.iter().any(|it| it.event == event.name && it.field == *field);
        let fields = event.fields.iter().map(|field| field.name.clone());
        event.matches = fields.filter(|field| event.matches.contains(field) || is_tested(field)).collect();
    }
    if let Some(recorder) = &mut schema.recorder {
        (recorder.trigger, recorder.patterns) = (events, patterns);
    }
    Ok(())
}

/// Each event has a column in its table, and a command's address has 16 bits.
pub fn check_addresses(top: &Table, schema: &Schema) -> Result<()> {
    if schema.has_tables() && RegisterMap::of(schema).addresses() > 1 << u16::BITS {
        let cause = "the tables for `compare` and `stages` would take more than 64 KiB";
        return Err(top.get("recorder").unwrap_or(&top.item).key_mistake(cause, "lower `terms`, or use a second core"));
    }
    Ok(())
}
