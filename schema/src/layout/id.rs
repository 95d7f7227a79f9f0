//! The layout ID: the CRC-32 of a text that says what a core's bytes mean, and nothing else.
//!
//! Bitstreams carry the ID, so the text is part of the format; `docs/wire-format.md` specifies it. It leaves out all
//! that a reader cannot see, such as ports, the link and the sizes of memories.

use super::{FORMAT, Layout, Member, PacketRole, Scalar, ScalarKind, Wire};
use crate::model::ByteOrder;

pub(super) fn of(layout: &Layout) -> u32 {
    crc32fast::hash(layout.meaning().as_bytes())
}

impl Layout {
    /// The text whose CRC-32 is [`Layout::id`].
    pub fn meaning(&self) -> String {
        let schema = &self.schema;
        let mut lines = vec![format!("core {} {FORMAT} {}", name(&schema.name), order(schema.byte_order))];
        for field in self.packet.fields() {
            let ty = if let PacketRole::User(user) = &field.role { scalar(user) } else { format!("u{}", field.bits) };
            lines.push(format!("packet {} {} {} {ty}", name(&field.name), field.offset_bits, order(field.byte_order)));
        }
        let header = &self.event_header;
        lines.push(format!(
            "header {} {} {}",
            header.id_bits,
            header.direct_ids,
            if self.byte_aligned { 8 } else { 1 }
        ));
        for form in &header.forms {
            let escape = form.escape.map_or("direct".to_owned(), |escape| escape.to_string());
            lines.push(format!("form {escape} {} {} {}", form.padding_bits, form.id_bits, form.timestamp_bits));
        }
        lines.extend(self.compression.iter().map(|compression| format!("compress {}", 1 << compression.table_bits)));
        for (stream, domain) in self.streams.iter().zip(&schema.domains) {
            let domain_name = name(domain.name.as_deref().unwrap_or_default());
            lines.push(format!("stream {domain_name} {} {}", domain.hz, members(&stream.context)));
            for record in &stream.records {
                let (event, context, payload) =
                    (self.event(record), members(&record.context), members(&record.payload));
                lines.push(format!("event {} {} {context} {payload}", name(&event.name), record.id));
                lines.extend(event.matches.iter().map(|field| format!("match {}", name(field))));
                lines.extend(event.compares.iter().map(|(field, bounds)| format!("compare {} {bounds}", name(field))));
            }
        }
        let sizes =
            schema.recorder.iter().flat_map(|recorder| [("stages", recorder.stages), ("terms", recorder.terms)]);
        lines.extend(sizes.filter_map(|(key, size)| Some(format!("{key} {}", size?))));
        lines.extend(schema.recorder.iter().flat_map(|it| &it.stuck).map(|span| format!("stuck {}", name(span))));
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

/// With its length first, no name can be taken for anything else.
fn name(text: &str) -> String {
    format!("{}:{text}", text.len())
}

fn order(order: ByteOrder) -> &'static str {
    match order {
        ByteOrder::Little => "le",
        ByteOrder::Big => "be",
    }
}

fn members(members: &[Member]) -> String {
    let members: Vec<_> =
        members.iter().map(|member| format!("{}={}", name(&member.name), wire(&member.wire))).collect();
    format!("{{{}}}", members.join(","))
}

fn wire(ty: &Wire) -> String {
    match ty {
        Wire::Scalar(value) => scalar(value),
        Wire::String(probe) => format!("string[{}]", probe.bits / 8),
        Wire::Array { element, length, .. } => format!("{}[{length}]", wire(element)),
        Wire::Sequence { element, max_length, .. } => format!("{}[..{max_length}]", wire(element)),
        Wire::Struct(fields) => members(fields),
    }
}

fn scalar(Scalar { kind, bits, align, .. }: &Scalar) -> String {
    match kind {
        ScalarKind::Bool => format!("b{bits}@{align}"),
        ScalarKind::Float => format!("f{bits}@{align}"),
        ScalarKind::Integer { signed, labels, .. } => {
            let labels = labels.iter().flat_map(|enumeration| &enumeration.labels);
            let labels = labels.map(|label| format!("({}={}..{})", name(&label.name), label.first, label.last));
            format!("{}{bits}@{align}{}", if *signed { 'i' } else { 'u' }, labels.collect::<String>())
        }
    }
}
