//! Holds a [`Schema`] that a program has built or changed to the rules of one that was parsed.
//!
//! The parser applies them as it reads, since only then can it point at the place. Both take their numbers from
//! [`limits`], and a test holds that this accepts whatever the parser gives.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::RangeBounds;

use crate::instruments::is_internal;
use crate::model::{Event, Field, Firing, LOG_LEVELS, Link, Recorder, Span, Type};
use crate::{Schema, is_reserved_word, limits};

/// What is wrong, if anything.
type Checked = Result<(), String>;

pub(crate) fn check(schema: &Schema) -> Checked {
    verilog_name(&schema.name)?;
    within("the number of clocks", schema.domains.len(), 1..=limits::CLOCKS)?;
    for (index, domain) in schema.domains.iter().enumerate() {
        require(domain.name.is_none() == (index == 0), "the first clock, and no other, must have no name")?;
        domain.name.as_deref().map_or(Ok(()), name)?;
        within("a clock's frequency", domain.hz, limits::CLOCK_HZ)?;
        structure(&domain.context, 0)?;
    }
    unique("clock", schema.domains.iter().map(|domain| &domain.name))?;
    within("`burst`", schema.burst, limits::BURST)?;
    require(schema.rate.is_none_or(|rate| rate > 0.0 && rate <= limits::RATE), "`rate` is out of range")?;
    within(
        "`flush` in nanoseconds",
        schema.flush.as_nanos().try_into().unwrap_or(u64::MAX),
        limits::FLUSH_NANOSECONDS,
    )?;
    within("`buffer`", schema.buffer_bytes.unwrap_or(0), ..=*limits::BUFFER_BYTES.end())?;
    link(schema)?;
    events(schema)?;
    structure(&schema.packet_context, 0)?;
    within("the number of fields in `packet_context`", schema.packet_context.len(), ..=limits::PACKET_CONTEXT_FIELDS)?;
    require(schema.packet_context.iter().all(is_scalar), "`packet_context` takes only numbers of at most 64 bits")?;
    ports(schema)?;
    compression(schema)?;
    schema.env.iter().try_for_each(|(key, _)| name(key))?;
    unique("`env` entry", schema.env.iter().map(|(key, _)| key))?;
    unique("span", schema.spans.iter().map(|span| &span.name))?;
    schema
        .spans
        .iter()
        .try_for_each(|own| span(schema, own).map_err(|cause| format!("span `{}`: {cause}", own.name)))?;
    schema.recorder.as_ref().map_or(Ok(()), |own| recorder(schema, own))
}

fn require(holds: bool, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(cause.to_owned()) }
}

fn within<T: PartialOrd + Debug>(what: &str, value: T, range: impl RangeBounds<T> + Debug) -> Checked {
    if range.contains(&value) { Ok(()) } else { Err(format!("{what} is {value:?}, which is outside {range:?}")) }
}

fn unique<T: Copy + Debug + Eq + Hash>(what: &str, mut all: impl Iterator<Item = T>) -> Checked {
    let mut seen = HashSet::new();
    all.find(|it| !seen.insert(*it)).map_or(Ok(()), |twice| Err(format!("the {what} {twice:?} is there twice")))
}

/// Whether `text` has the form of a name, whatever its length.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn name(text: &str) -> Checked {
    if is_name(text) { Ok(()) } else { Err(format!("{text:?} cannot be a name")) }
}

fn verilog_name(text: &str) -> Checked {
    if is_reserved_word(text) { Err(format!("`{text}` is a reserved word")) } else { name(text) }
}

fn link(schema: &Schema) -> Checked {
    match schema.link {
        Link::Stream { width } => {
            require(
                width.is_power_of_two() && (8..=512).contains(&width),
                "a stream has 8, 16, and so on to 512 bits",
            )?;
        }
        Link::Uart { baud, .. } => {
            let fastest = schema.clock_hz() / limits::UART_CYCLES_PER_BIT;
            within("`baud`", u64::from(baud), u64::from(limits::SLOWEST_BAUD)..=fastest)?;
        }
        Link::Cpu => require(schema.cpu_port.is_some(), "there is no CPU port to read the packets from")?,
        Link::Jtag { .. } | Link::Ethernet(_) => {}
    }
    let can_command = schema.link_needs().carries_replies || schema.cpu_port.is_some();
    require(can_command || !schema.control, "`control` needs a link that takes commands, or a CPU port")
}

fn events(schema: &Schema) -> Checked {
    let declared = schema.events.iter().filter(|event| !event.firing.is_the_cores_own());
    within("the number of events", declared.count(), ..=limits::EVENTS)?;
    require(!schema.events.is_empty(), "there are no events")?;
    unique("event", schema.events.iter().map(|event| &event.name))?;
    unique("event ID", schema.events.iter().map(|event| event.id))?;
    schema
        .events
        .iter()
        .try_for_each(|own| event(schema, own).map_err(|cause| format!("event {:?}: {cause}", own.name)))
}

fn event(schema: &Schema, event: &Event) -> Checked {
    // The core's own events have colons in their names, which no schema can give.
    let is_own = event.firing.is_the_cores_own();
    event.name.splitn(if is_own { usize::MAX } else { 1 }, ':').try_for_each(name)?;
    within("its ID", event.id, ..=limits::EVENT_ID)?;
    within("its clock", event.domain, ..schema.domains.len())?;
    within("its log level", event.log_level.map_or(0, usize::from), ..LOG_LEVELS.len())?;
    [&event.context, &event.fields].into_iter().try_for_each(|fields| structure(fields, 0))?;
    let is_field = |name: &String| event.fields.iter().any(|field| field.name == *name);
    require(event.matches.iter().chain(event.compares.keys()).all(is_field), "`match` or `compare` names no field")?;
    event.compares.values().try_for_each(|&bounds| within("the number of bounds", bounds, 1..=limits::BOUNDS))?;
    let is_state = |event: &Event| event.firing == Firing::Change;
    match &event.firing {
        Firing::When(strobes) => require(!strobes.is_empty(), "it has no input to fire it"),
        Firing::Change => require(!event.fields.is_empty(), "it has no field that could change"),
        Firing::Software => require(schema.cpu_port.is_some(), "there is no CPU port to write it to"),
        Firing::Every(cycles) => within("`every`", *cycles, 1..),
        Firing::TriggerMark => require(schema.recorder.is_some(), "there is no recorder to trigger"),
        Firing::Report { of: Some(state) } => {
            let has_its_fields = |state: &Event| is_state(state) && state.fields == event.fields;
            require(schema.events.get(*state).is_some_and(has_its_fields), "it differs from the event that it reports")
        }
        Firing::Fault | Firing::Total | Firing::Report { of: None } => Ok(()),
    }
}

fn is_scalar(field: &Field) -> bool {
    matches!(field.ty, Type::Integer { bits: ..=64, .. } | Type::Bool | Type::Float { .. })
}

fn structure(fields: &[Field], depth: usize) -> Checked {
    unique("field", fields.iter().map(|field| &field.name))?;
    for field in fields {
        name(&field.name)
            .and_then(|()| of_type(&field.ty, depth))
            .map_err(|it| format!("field {:?}: {it}", field.name))?;
    }
    let bits = fields.iter().map(|field| u64::from(field.ty.port_bits())).sum();
    within("the number of bits", bits, ..=u64::from(limits::EVENT_BITS))
}

fn of_type(ty: &Type, depth: usize) -> Checked {
    // Structures and the dimensions of an array each nest up to the limit.
    within("its nesting", depth, ..=2 * limits::NESTING)?;
    match ty {
        Type::Integer { bits, signed, base, labels } => {
            within("its width", *bits, 1..=if labels.is_some() { 64 } else { limits::INTEGER_BITS })?;
            require([2, 8, 10, 16].contains(base), "its base is not 2, 8, 10 or 16")?;
            labels.iter().try_for_each(|it| within("the number of labels", it.labels.len(), 1..=limits::LABELS))?;
            labels.iter().flat_map(|it| &it.labels).try_for_each(|label| {
                let least = if *signed { -(1 << (bits - 1)) } else { 0 };
                within("a label's value", label.first, least..=label.last)?;
                within("a label's value", label.last, least..least + (1 << bits))
            })
        }
        Type::Bool => Ok(()),
        Type::Float { bits } => require([32, 64].contains(bits), "a float has 32 or 64 bits"),
        Type::String { max_bytes } => within("its length", *max_bytes, 1..=limits::EVENT_BITS / 8),
        Type::Array { element, length } | Type::DynamicArray { element, max_length: length } => {
            let is_plain = !matches!(**element, Type::Struct(_) | Type::DynamicArray { .. });
            require(is_plain, "its elements are structures or dynamic arrays")?;
            of_type(element, depth + 1)?;
            within("its length", *length, 1..=limits::EVENT_BITS / element.port_bits())
        }
        Type::Struct(members) => {
            require(!members.is_empty(), "it is empty").and_then(|()| structure(members, depth + 1))
        }
    }
}

/// An input has one width and one clock, however many events share it.
fn ports(schema: &Schema) -> Checked {
    fn add<'s>(fields: &'s [Field], domain: usize, all: &mut Vec<(&'s str, (u32, usize))>) {
        for field in fields {
            match &field.ty {
                Type::Struct(members) => add(members, domain, all),
                ty => all.push((&field.port, (ty.port_bits(), domain))),
            }
        }
    }
    let mut all = Vec::new();
    add(&schema.packet_context, 0, &mut all);
    schema.domains.iter().enumerate().for_each(|(index, domain)| add(&domain.context, index, &mut all));
    for event in schema.events.iter().filter(|event| !event.firing.is_the_cores_own()) {
        [&event.context, &event.fields].into_iter().for_each(|fields| add(fields, event.domain, &mut all));
        if let Firing::When(strobes) = &event.firing {
            all.extend(strobes.iter().map(|strobe| (&*strobe.port, (1, event.domain))));
        }
    }
    let mut cores: HashSet<_> = schema.link_needs().ports.iter().map(|&port| port.to_owned()).collect();
    cores.extend(schema.domains.iter().flat_map(|it| [it.clock_port(), it.reset_port(), it.prefixed("dropping")]));
    let mut known = HashMap::new();
    all.into_iter().filter(|(port, _)| !is_internal(port)).try_for_each(|(port, kind)| {
        verilog_name(port)?;
        let is_free = port != schema.name && !cores.contains(port) && *known.entry(port).or_insert(kind) == kind;
        if is_free { Ok(()) } else { Err(format!("two different things are named `{port}`")) }
    })
}

/// Whether every value of `ty` takes as many bits.
pub(crate) fn has_fixed_size(ty: &Type) -> bool {
    match ty {
        Type::String { .. } | Type::DynamicArray { .. } => false,
        Type::Array { element, .. } => has_fixed_size(element),
        Type::Struct(members) => members.iter().all(|member| has_fixed_size(&member.ty)),
        Type::Integer { .. } | Type::Bool | Type::Float { .. } => true,
    }
}

fn compression(schema: &Schema) -> Checked {
    let Some(compress) = schema.compress else { return Ok(()) };
    let is_allowed = |entries: u32| entries.is_power_of_two() && limits::COMPRESS_TABLE.contains(&entries);
    require(compress.table.is_none_or(is_allowed), "`compress_table` is out of range, or no power of two")?;
    require(schema.rate == Some(1.0), "a core with `compress` has a `rate` of 1")?;
    let events = schema.events.iter().flat_map(|event| event.context.iter().chain(&event.fields));
    let mut fields = schema.domains.iter().flat_map(|domain| &domain.context).chain(events);
    require(fields.all(|field| has_fixed_size(&field.ty)), "`compress` takes no strings or dynamic arrays")
}

/// That the event `name` is there, and has `fields`.
fn has<'a>(schema: &Schema, name: &str, fields: impl IntoIterator<Item = &'a String>) -> Checked {
    let event = schema.events.iter().find(|event| event.name == name).ok_or(format!("there is no event `{name}`"))?;
    let own = || schema.domains[event.domain].context.iter().chain(&event.context).chain(&event.fields);
    let unknown = fields.into_iter().find(|name| own().all(|field| field.name != **name));
    unknown.map_or(Ok(()), |field| Err(format!("`{name}` has no field `{field}`")))
}

fn span(schema: &Schema, span: &Span) -> Checked {
    name(&span.name)?;
    within("`outstanding`", span.outstanding.unwrap_or(1), 1..=limits::OUTSTANDING)?;
    has(schema, &span.begin, &span.key)?;
    has(schema, &span.end, span.key.iter().chain(&span.end_flag))
}

fn recorder(schema: &Schema, recorder: &Recorder) -> Checked {
    require(schema.events.iter().any(|it| it.firing == Firing::TriggerMark), "the recorder has no `trigger` event")?;
    within("the recorder's `after`", recorder.after, 0.0..=1.0)?;
    within("the recorder's `depth`", recorder.depth.unwrap_or(1), limits::BURST)?;
    within("the recorder's `stages`", recorder.stages.unwrap_or(1), 1..=limits::STAGES)?;
    within("the recorder's `terms`", recorder.terms.unwrap_or(1), 1..=limits::TERMS)?;
    let is_span = |name: &String| schema.spans.iter().any(|span| span.name == *name);
    require(recorder.stuck.iter().all(is_span), "the recorder's `stuck` names no span")?;
    recorder.trigger.iter().try_for_each(|event| has(schema, event, []))?;
    recorder.patterns.iter().try_for_each(|pattern| has(schema, &pattern.event, [&pattern.field]))
}
