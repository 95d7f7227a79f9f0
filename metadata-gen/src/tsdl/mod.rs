//! CTF 1.8 metadata. A core with `control` carries it in block RAM, so it says each thing once.

pub mod text;
mod types;

use tracefab_schema::layout::{HeaderForm, Member, PacketField, PacketRole, Record, Wire};
use tracefab_schema::model::{ByteOrder, EnvValue};
use tracefab_schema::{Layout, is_tsdl_keyword};

use self::text::{block, field_name, quoted};
use self::types::{Integer, Types};
use crate::{CLOCK, env, packet_field_align, packet_field_name, selectors};

/// The header of compressed events. It is never defined, so other readers refuse the trace and print this name.
const COMPRESSED: &str = "struct compressed_by_tracefab__convert_it_with_tracefab_decode_format_ctf";

/// The TSDL text that describes `layout`.
pub fn tsdl(layout: &Layout) -> String {
    let mut writer = Writer { layout, types: Types::new(layout.schema.byte_order) };
    let mut users = vec![writer.trace()];
    users.extend(writer.streams());
    for (stream_id, stream) in layout.streams.iter().enumerate() {
        users.extend(stream.records.iter().map(|record| writer.event(stream_id, record)));
    }
    let mut sections = vec!["/* CTF 1.8 */".to_owned(), environment(layout), clock(layout)];
    sections.extend(writer.types.declarations());
    sections.extend(users);
    sections.join("\n\n") + "\n"
}

fn environment(layout: &Layout) -> String {
    let lines = env::entries(layout).into_iter().map(|(name, value)| match value {
        EnvValue::Integer(integer) => format!("{name} = {integer};"),
        EnvValue::Text(text) => format!("{name} = {};", quoted(&text)),
    });
    block("env", lines) + ";"
}

/// `capture` sets the offsets, and only absolute clocks let readers merge the segments of a capture.
fn clock(layout: &Layout) -> String {
    let own = [format!("name = {CLOCK};"), format!("freq = {};", layout.schema.clock_hz())];
    block("clock", own.into_iter().chain(["offset_s = 0;", "offset = 0;", "absolute = true;"].map(str::to_owned))) + ";"
}

struct Writer<'l> {
    layout: &'l Layout,
    types: Types<'l>,
}

impl<'l> Writer<'l> {
    fn trace(&mut self) -> String {
        let order = if self.layout.schema.byte_order == ByteOrder::Little { "le" } else { "be" };
        let header = block("packet.header := struct", self.packet_fields(&self.layout.packet.header)) + ";";
        block("trace", ["major = 1;".to_owned(), "minor = 8;".to_owned(), format!("byte_order = {order};"), header])
            + ";"
    }

    fn streams(&mut self) -> Vec<String> {
        let layout = self.layout;
        let is_one_of_many = layout.streams.len() > 1;
        let packet_context = (self.packet_fields(&layout.packet.context), "");
        let event_header = layout.compression.is_none().then(|| (self.event_header(), alignment(layout.byte_aligned)));
        let event_header = event_header.map(|header| ("event.header", header));
        let mut sections = Vec::new();
        let mut shared = Vec::new();
        for (scope, (members, align)) in [("packet.context", packet_context)].into_iter().chain(event_header) {
            if is_one_of_many {
                let name = format!("struct {}", scope.replace('.', "_"));
                sections.push(format!("{}{align};", block(&name, members)));
                shared.push(format!("{scope} := {name};"));
            } else {
                shared.push(format!("{}{align};", block(&format!("{scope} := struct"), members)));
            }
        }
        shared.extend(layout.compression.is_some().then(|| format!("event.header := {COMPRESSED};")));
        for (id, (stream, domain)) in layout.streams.iter().zip(&layout.schema.domains).enumerate() {
            let mut lines = Vec::from_iter(is_one_of_many.then(|| format!("id = {id}; /* {} */", domain.clock_port())));
            lines.extend(shared.iter().cloned());
            if !stream.context.is_empty() {
                lines.push(format!("event.context := {};", self.structure(&stream.context)));
            }
            sections.push(block("stream", lines) + ";");
        }
        sections
    }

    fn packet_fields(&mut self, fields: &'l [PacketField]) -> Vec<String> {
        let lines = fields.iter().map(|field| {
            let little_endian = field.byte_order != self.layout.schema.byte_order;
            // These fields are whole bytes, so only a gap or a change of byte order needs an alignment.
            let align = Some(packet_field_align(self.layout, field)).filter(|align| *align > 8 || little_endian);
            let plain = Integer { little_endian, align: align.unwrap_or(1), ..Integer::unsigned(field.bits) };
            let ty = match &field.role {
                PacketRole::Begin | PacketRole::End => self.types.integer(Integer { counts_time: true, ..plain }),
                PacketRole::User(scalar) => self.types.scalar(scalar, plain.align),
                _ => self.types.integer(plain),
            };
            format!("{ty} {};", field_name(packet_field_name(field)))
        });
        lines.collect()
    }

    fn event_header(&mut self) -> Vec<String> {
        let header = &self.layout.event_header;
        // A label must be spelt as its option is, so the usual leading underscore will not do.
        let name = |form: &HeaderForm| format!("{}{}", form.name, if is_tsdl_keyword(form.name) { "_" } else { "" });
        let labels = header.forms.iter().map(|form| {
            let (first, last) = selectors(header, form);
            text::label(&name(form), first.into(), last.into())
        });
        let container = self.types.integer(Integer::unsigned(header.id_bits));
        let id = format!("enum : {container} {{ {} }} id;", labels.collect::<Vec<_>>().join(", "));
        let options = header.forms.iter().map(|form| {
            let id = Integer { align: if form.padding_bits > 0 { 8 } else { 1 }, ..Integer::unsigned(form.id_bits) };
            let id = form.escape.map_or(String::new(), |_| format!("{} id; ", self.types.integer(id)));
            let time = self.types.integer(Integer { counts_time: true, ..Integer::unsigned(form.timestamp_bits) });
            format!("struct {{ {id}{time} timestamp; }} {};", name(form))
        });
        vec![id, block("variant <id>", options) + " v;"]
    }

    fn event(&mut self, stream_id: usize, record: &'l Record) -> String {
        let event = self.layout.event(record);
        let mut lines = vec![format!("name = {};", quoted(&event.name)), format!("id = {};", record.id)];
        lines.extend((self.layout.streams.len() > 1).then(|| format!("stream_id = {stream_id};")));
        lines.extend(event.log_level.map(|level| format!("loglevel = {level};")));
        if !record.context.is_empty() {
            lines.push(format!("context := {};", self.structure(&record.context)));
        }
        lines.push(format!("fields := {};", self.structure(&record.payload)));
        block("event", lines) + ";"
    }

    fn structure(&mut self, members: &'l [Member]) -> String {
        let lines = members.iter().map(|member| self.declaration(&member.wire, field_name(&member.name)));
        // Spelt out, since readers differ on whether the elements of an array align the structure that holds it.
        block("struct", lines) + alignment(Member::struct_align(members) > 1)
    }

    fn declaration(&mut self, wire: &'l Wire, declarator: String) -> String {
        let ty = match wire {
            Wire::Array { element, length, .. } => return self.declaration(element, format!("{declarator}[{length}]")),
            Wire::Sequence { element, length_name, .. } => {
                return self.declaration(element, format!("{declarator}[{}]", field_name(length_name)));
            }
            Wire::Scalar(scalar) => self.types.scalar(scalar, scalar.align),
            Wire::String(_) => "string".to_owned(),
            Wire::Struct(members) => self.structure(members),
        };
        format!("{ty} {declarator};")
    }
}

fn alignment(on_a_byte: bool) -> &'static str {
    if on_a_byte { " align(8)" } else { "" }
}
