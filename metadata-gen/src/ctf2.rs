//! CTF 2 metadata (CTF2-SPEC-2.0). Field classes mirror the TSDL's, so readers print both alike.

use serde_json::{Map, Value, json};
use tracefab_schema::Layout;
use tracefab_schema::layout::{Member, PacketField, PacketRole, Record, Scalar, ScalarKind, Wire};
use tracefab_schema::model::{ByteOrder, Enumeration, EnvValue, LOG_LEVELS};

use crate::{CLOCK, declared_base, env, packet_field_align, packet_field_name, selectors};

/// Starts each fragment of a JSON text sequence (RFC 7464).
const RECORD_SEPARATOR: char = '\x1e';

/// The JSON text sequence that describes `layout`.
pub fn ctf2(layout: &Layout) -> String {
    let writer = Writer { layout, order: layout.schema.byte_order };
    let mut fragments = vec![writer.preamble(), writer.trace(), writer.clock()];
    for (stream_id, stream) in layout.streams.iter().enumerate() {
        fragments.push(writer.stream(stream_id, &stream.context));
        fragments.extend(stream.records.iter().map(|record| writer.event(stream_id, record)));
    }
    let text: String = fragments.iter().map(|fragment| format!("{RECORD_SEPARATOR}{fragment:#}\n")).collect();
    // JSON allows a bare DEL in a string, but Babeltrace does not.
    text.replace('\x7f', "\\u007f")
}

struct Writer<'l> {
    layout: &'l Layout,
    order: ByteOrder,
}

impl Writer<'_> {
    /// A reader must refuse a trace with an extension that it does not know.
    fn preamble(&self) -> Value {
        let mut preamble = json!({"type": "preamble", "version": 2});
        if self.layout.compression.is_some() {
            preamble["extensions"] = json!({"tracefab": {"compression": 1}});
        }
        preamble
    }

    fn trace(&self) -> Value {
        let entries = env::entries(self.layout).into_iter().map(|(name, value)| match value {
            EnvValue::Integer(integer) => (name, json!(integer)),
            EnvValue::Text(text) => (name, json!(text)),
        });
        json!({
            "type": "trace-class",
            "environment": entries.collect::<Map<_, _>>(),
            "packet-header-field-class": self.packet_fields(&self.layout.packet.header),
        })
    }

    fn clock(&self) -> Value {
        json!({
            "type": "clock-class",
            "id": CLOCK,
            "name": CLOCK,
            "frequency": self.layout.schema.clock_hz(),
            "origin": "unix-epoch",
            "offset-from-origin": {"seconds": 0, "cycles": 0},
        })
    }

    fn stream(&self, id: usize, context: &[Member]) -> Value {
        let mut stream = json!({
            "type": "data-stream-class",
            "id": id,
            "default-clock-class-id": CLOCK,
            "packet-context-field-class": self.packet_fields(&self.layout.packet.context),
        });
        if self.layout.compression.is_none() {
            stream["event-record-header-field-class"] = self.event_header();
        }
        if !context.is_empty() {
            stream["event-record-common-context-field-class"] = self.members(context);
        }
        stream
    }

    fn packet_fields(&self, fields: &[PacketField]) -> Value {
        structure(fields.iter().map(|field| {
            let playing = |role| with_role(fixed_length("unsigned-integer", field.bits, 8, field.byte_order), role);
            let mut class = match &field.role {
                PacketRole::Magic => playing("packet-magic-number"),
                PacketRole::LayoutId => playing("data-stream-id"),
                PacketRole::StreamId => playing("data-stream-class-id"),
                PacketRole::PacketSize => playing("packet-total-length"),
                PacketRole::ContentSize => playing("packet-content-length"),
                PacketRole::Begin => playing("default-clock-timestamp"),
                PacketRole::End => playing("packet-end-default-clock-timestamp"),
                PacketRole::Sequence => playing("packet-sequence-number"),
                PacketRole::Discarded => playing("discarded-event-record-counter-snapshot"),
                PacketRole::User(scalar) => self.scalar(scalar),
            };
            class["alignment"] = json!(packet_field_align(self.layout, field));
            (packet_field_name(field), class)
        }))
    }

    fn event_header(&self) -> Value {
        let header = &self.layout.event_header;
        let unsigned = |bits, align, role| with_role(fixed_length("unsigned-integer", bits, align, self.order), role);
        let id = |bits, align| ("id", unsigned(bits, align, "event-record-class-id"));
        let options = header.forms.iter().map(|form| {
            let id = form.escape.map(|_| id(form.id_bits, if form.padding_bits > 0 { 8 } else { 1 }));
            let time = ("timestamp", unsigned(form.timestamp_bits, 1, "default-clock-timestamp"));
            json!({
                "name": form.name,
                "selector-field-ranges": [selectors(header, form)],
                "field-class": structure(id.into_iter().chain([time])),
            })
        });
        let variant = json!({
            "type": "variant",
            "selector-field-location": {"origin": "event-record-header", "path": ["id"]},
            "options": options.collect::<Value>(),
        });
        let mut selector = id(header.id_bits, if self.layout.byte_aligned { 8 } else { 1 });
        // Trace Compass chooses an option by its name.
        selector.1["mappings"] =
            header.forms.iter().map(|form| (form.name, json!([selectors(header, form)]))).collect();
        structure([selector, ("v", variant)])
    }

    fn event(&self, stream_id: usize, record: &Record) -> Value {
        let event = self.layout.event(record);
        let mut class = json!({"type": "event-record-class", "data-stream-class-id": stream_id, "id": record.id, "name": event.name});
        if let Some(level) = event.log_level {
            // CTF 2 has no log levels; this is where Babeltrace and LTTng keep them.
            class["attributes"] = json!({"babeltrace.org,2020": {"log-level": LOG_LEVELS[usize::from(level)]}});
        }
        if !record.context.is_empty() {
            class["specific-context-field-class"] = self.members(&record.context);
        }
        class["payload-field-class"] = self.members(&record.payload);
        class
    }

    fn members(&self, members: &[Member]) -> Value {
        structure(members.iter().map(|member| (&*member.name, self.wire(&member.wire))))
    }

    fn wire(&self, wire: &Wire) -> Value {
        match wire {
            Wire::Scalar(scalar) => self.scalar(scalar),
            Wire::String(_) => json!({"type": "null-terminated-string"}),
            Wire::Array { element, length, .. } => static_array(self.wire(element), *length),
            Wire::Sequence { element, length_name, .. } => json!({
                "type": "dynamic-length-array",
                "length-field-location": {"path": [length_name]},
                "element-field-class": self.wire(element),
            }),
            Wire::Struct(members) => self.members(members),
        }
    }

    fn scalar(&self, scalar: &Scalar) -> Value {
        let class = |kind| fixed_length(kind, scalar.bits, scalar.align, self.order);
        match &scalar.kind {
            ScalarKind::Bool => class("unsigned-integer"),
            ScalarKind::Float => class("floating-point-number"),
            ScalarKind::Integer { signed, base, labels } => {
                let mut integer = class(if *signed { "signed-integer" } else { "unsigned-integer" });
                let base = declared_base(*base, scalar.bits);
                if base != 10 {
                    integer["preferred-display-base"] = json!(base);
                }
                if let Some(labels) = labels {
                    integer["mappings"] = mappings(labels);
                }
                integer
            }
        }
    }
}

fn fixed_length(kind: &str, bits: u32, align: u32, order: ByteOrder) -> Value {
    let order = if order == ByteOrder::Little { "little-endian" } else { "big-endian" };
    let mut class = json!({"type": format!("fixed-length-{kind}"), "length": bits, "byte-order": order});
    if align > 1 {
        class["alignment"] = json!(align);
    }
    class
}

fn with_role(mut class: Value, role: &str) -> Value {
    class["roles"] = json!([role]);
    class
}

fn structure<'n>(members: impl IntoIterator<Item = (&'n str, Value)>) -> Value {
    let members = members.into_iter().map(|(name, class)| json!({"name": name, "field-class": class}));
    json!({"type": "structure", "member-classes": members.collect::<Value>()})
}

fn static_array(element: Value, length: u32) -> Value {
    json!({"type": "static-length-array", "length": length, "element-field-class": element})
}

/// A label's ranges are next to each other in an [`Enumeration`].
fn mappings(enumeration: &Enumeration) -> Value {
    let by_name = enumeration.labels.chunk_by(|a, b| a.name == b.name);
    by_name
        .map(|ranges| (&ranges[0].name, ranges.iter().map(|label| json!([label.first, label.last])).collect::<Value>()))
        .collect()
}
