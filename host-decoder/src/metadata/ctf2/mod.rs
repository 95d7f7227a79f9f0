//! The metadata of CTF 2: a sequence of JSON fragments (CTF2-SPEC-2.0).

mod field_class;
mod json;

use std::collections::HashMap;

use field_class::{FieldClasses, role_name};
use json::{Object, Parsed};
use serde_json::Value;

use super::{Attributes, Clock, Dialect, EnvValue, EventClass, FieldType, Kind, Role, Scope, StreamClass, TraceClass};
use crate::MetadataError;

pub(super) const RECORD_SEPARATOR: u8 = 0x1e;

/// Where Babeltrace and LTTng keep what CTF 1.8 had attributes of its own for.
const BABELTRACE: &str = "babeltrace.org,2020";

const LOG_LEVELS: [&str; 15] = [
    "emergency",
    "alert",
    "critical",
    "error",
    "warning",
    "notice",
    "info",
    "debug:system",
    "debug:program",
    "debug:process",
    "debug:module",
    "debug:unit",
    "debug:function",
    "debug:line",
    "debug",
];

pub(super) fn parse(text: &[u8]) -> Result<TraceClass, MetadataError> {
    if is_draft(text) {
        return Err(MetadataError::Draft("the CTF 2 proposal of 2016"));
    }
    let mut parser = Parser::default();
    parser.trace.dialect = Dialect::Ctf2;
    let mut line = 1;
    for (index, fragment) in text.split(|&byte| byte == RECORD_SEPARATOR).enumerate() {
        let at = |line, problem| MetadataError::Text { line, problem };
        if !fragment.trim_ascii().is_empty() {
            if index == 0 {
                return Err(at(line, "each CTF 2 fragment must start with the record separator, byte 0x1e".into()));
            }
            let value = serde_json::from_slice(fragment)
                .map_err(|error| at(line + error.line().saturating_sub(1), describe(&error)))?;
            parser.fragment(value).map_err(|problem| at(line, problem))?;
        }
        line += memchr::memchr_iter(b'\n', fragment).count();
    }
    if !parser.has_preamble {
        return Err(MetadataError::Empty);
    }
    Ok(parser.trace)
}

/// The proposal's metadata is one array that starts with the string `CTF 2`.
fn is_draft(text: &[u8]) -> bool {
    text.trim_ascii_start().strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"CTF 2\""))
}

fn describe(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.split(" at line ").next().unwrap_or_default() {
        _ if error.is_eof() => "a fragment is cut off; the metadata may be only partly written".into(),
        "recursion limit exceeded" => "JSON values are nested deeper than the limit of 128 levels".into(),
        reason => format!("invalid JSON: {reason}"),
    }
}

#[derive(Default)]
struct Parser {
    trace: TraceClass,
    classes: FieldClasses,
    clocks: HashMap<String, usize>,
    streams: HashMap<u64, usize>,
    has_preamble: bool,
    has_trace_class: bool,
}

impl Parser {
    fn fragment(&mut self, value: Value) -> Parsed<()> {
        let mut object = Object::new(value, "a fragment")?;
        let kind = object.require("type", Object::text)?;
        self.classes.budget.charge(1)?;
        if (kind == "preamble") == self.has_preamble {
            return Err("the first fragment, and no other, must be the preamble".into());
        }
        let parsed = match kind.as_str() {
            "preamble" => self.preamble(object),
            "field-class-alias" => self.alias(object),
            "trace-class" => self.trace_class(object),
            "clock-class" => self.clock(object),
            "data-stream-class" => self.stream(object),
            "event-record-class" => self.event(object),
            _ => return Err(format!("unknown fragment type {kind:?}")),
        };
        parsed.map_err(|problem| format!("{kind}: {problem}"))
    }

    fn preamble(&mut self, mut object: Object) -> Parsed<()> {
        self.has_preamble = true;
        let version = object.require("version", Object::unsigned)?;
        if version != 2 {
            return Err(format!("the version is {version}, not 2"));
        }
        self.trace.uuid = object.take("uuid", "an array of 16 bytes", |uuid| serde_json::from_value(uuid).ok())?;
        self.trace.is_compressed = object.take_extension("tracefab", "compression", &Value::from(1));
        object.finish().map(drop)
    }

    fn alias(&mut self, mut object: Object) -> Parsed<()> {
        let name = object.require("name", Object::text)?;
        let class = self.classes.parse(object.require("field-class", Object::value)?, 0)?;
        if self.classes.aliases.insert(name.clone(), class).is_some() {
            return Err(format!("`{name}` is defined twice"));
        }
        object.finish().map(drop)
    }

    fn trace_class(&mut self, mut object: Object) -> Parsed<()> {
        if std::mem::replace(&mut self.has_trace_class, true) || !self.trace.streams.is_empty() {
            return Err("there can be only one, before any data stream class".into());
        }
        self.trace.identity = object.identity()?;
        for (name, value) in object.map("environment")?.unwrap_or_default() {
            let value = (json::integer(&value).map(EnvValue::Integer))
                .or_else(|| Some(EnvValue::String(value.as_str()?.into())))
                .ok_or_else(|| format!("`{name}` in `environment` must be an integer or a string"))?;
            self.trace.env.insert(name, value);
        }
        self.trace.packet_header = self.scope(&mut object, "packet-header-field-class", Scope::PacketHeader, false)?;
        for (index, member) in self.trace.packet_header.iter().flat_map(FieldType::members).enumerate() {
            let magic = member.ty.integer().filter(|integer| integer.roles.contains(&Role::Magic));
            if magic.is_some_and(|magic| index > 0 || magic.size() != 32) {
                return Err("the magic number must be the first field of the packet header, and 32 bits long".into());
            }
            if member.is_uuid && self.trace.uuid.is_none() {
                return Err("a field has the role `metadata-stream-uuid`, but the preamble has no `uuid`".into());
            }
        }
        self.trace.attributes = object.finish()?;
        Ok(())
    }

    fn clock(&mut self, mut object: Object) -> Parsed<()> {
        let id = object.require("id", Object::text)?;
        let frequency = object.require("frequency", Object::unsigned)?;
        let (mut seconds, mut cycles) = (0, 0);
        if let Some(offset) = object.value("offset-from-origin")? {
            let mut offset = Object::new(offset, "`offset-from-origin`")?;
            seconds = offset.take("seconds", "an integer", |value| json::integer(&value))?.unwrap_or(0);
            cycles = offset.unsigned("cycles")?.unwrap_or(0);
            offset.finish()?;
        }
        let mut clock = Clock::new(id.clone(), frequency, seconds, cycles.into())?;
        if cycles >= frequency {
            return Err("the `cycles` of the offset must be less than the frequency".into());
        }
        let origin = object.take("origin", "\"unix-epoch\" or an object with a `name` and a `uid`", |origin| {
            let is_custom = origin["name"].is_string() && origin["uid"].is_string();
            (is_custom || origin == "unix-epoch").then_some(!is_custom)
        })?;
        clock.unix_epoch = origin.unwrap_or(false);
        clock.description = object.text("description")?;
        object.identity()?;
        object.unsigned("precision")?;
        object.unsigned("accuracy")?;
        clock.attributes = object.finish()?;
        if self.clocks.insert(id, self.trace.clocks.len()).is_some() {
            return Err(format!("two clocks have the ID `{}`", clock.name));
        }
        self.trace.clocks.push(clock);
        Ok(())
    }

    fn stream(&mut self, mut object: Object) -> Parsed<()> {
        let clock = |id: String| self.clocks.get(&id).copied().ok_or(format!("there is no clock class `{id}`"));
        let clock = object.text("default-clock-class-id")?.map(clock).transpose()?;
        let mut scope = |object: &mut Object, name, scope| self.scope(object, name, scope, clock.is_some());
        let stream = StreamClass {
            id: object.unsigned("id")?.unwrap_or(0),
            name: object.identity()?.name,
            clock,
            packet_context: scope(&mut object, "packet-context-field-class", Scope::PacketContext)?,
            event_header: scope(&mut object, "event-record-header-field-class", Scope::EventHeader)?,
            common_context: scope(&mut object, "event-record-common-context-field-class", Scope::CommonContext)?,
            events: Vec::new(),
            attributes: object.finish()?,
        };
        self.streams.insert(stream.id, self.trace.streams.len());
        self.trace.streams.push(stream);
        Ok(())
    }

    fn event(&mut self, mut object: Object) -> Parsed<()> {
        let stream_id = object.unsigned("data-stream-class-id")?.unwrap_or(0);
        let stream = *self.streams.get(&stream_id).ok_or(format!("there is no data stream class {stream_id} yet"))?;
        let (id, name) = (object.unsigned("id")?.unwrap_or(0), object.identity()?.name);
        let specific_context =
            self.scope(&mut object, "specific-context-field-class", Scope::SpecificContext, false)?;
        let payload = self.scope(&mut object, "payload-field-class", Scope::Payload, false)?;
        let attributes = object.finish()?;
        let log_level =
            well_known(&attributes, "log-level").and_then(|l| LOG_LEVELS.iter().position(|name| *name == l));
        let (log_level, emf_uri) = (log_level.map(|l| l as i64), well_known(&attributes, "emf-uri").map(Into::into));
        let event = EventClass { id, name, log_level, emf_uri, specific_context, payload, attributes };
        self.trace.streams[stream].events.push(event);
        Ok(())
    }

    fn scope(&mut self, object: &mut Object, name: &str, scope: Scope, has_clock: bool) -> Parsed<Option<FieldType>> {
        let Some(value) = object.value(name)? else { return Ok(None) };
        let ty = self.classes.parse(value, 0).map_err(|problem| format!("`{name}`: {problem}"))?.ty;
        if !matches!(ty.kind, Kind::Struct(_)) {
            return Err(format!("`{name}` must be a structure"));
        }
        let is_allowed = |role: &Role| match role {
            Role::Magic | Role::StreamClassId | Role::StreamId => scope == Scope::PacketHeader,
            Role::Timestamp => has_clock && matches!(scope, Scope::PacketContext | Scope::EventHeader),
            Role::EndTimestamp => has_clock && scope == Scope::PacketContext,
            Role::EventId => scope == Scope::EventHeader,
            _ => scope == Scope::PacketContext,
        };
        let mut misplaced = None;
        ty.walk(&mut |ty| misplaced = misplaced.or(ty.integer().and_then(|i| i.roles.iter().find(|r| !is_allowed(r)))));
        match misplaced {
            Some(&role @ (Role::Timestamp | Role::EndTimestamp)) if !has_clock && scope <= Scope::EventHeader => {
                Err(format!("the role `{}` needs a `default-clock-class-id`", role_name(role)))
            }
            Some(&role) => Err(format!("the role `{}` is not allowed in `{name}`", role_name(role))),
            None => Ok(Some(ty)),
        }
    }
}

fn well_known<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes.as_ref()?.get(BABELTRACE)?.get(name)?.as_str()
}
