//! JSON Lines: `{"time_ns":70,"cycle":7,"stream":"stream_0","event":"irq","fields":{"line":3}}`.

use tracefab_decoder::{Event, Notice, Timestamp};

use super::rows::{Lines, Rows};
use super::table::{REASON, UNTIL};
use crate::Catalog;
use crate::catalog::value::{close, put_members, put_object};
use crate::catalog::{Cell, Field, Integer, Kind, Origin, Shape};
use crate::coverage::{Coverage, Gap};
use crate::escape::{self, put_integer};
use crate::loss::Loss;

pub struct JsonLines<'c> {
    catalog: &'c Catalog<'c>,
    /// `"stream":"name",` for each stream.
    streams: Vec<Vec<u8>>,
    kinds: Vec<Line<'c>>,
}

struct Line<'c> {
    kind: &'c Kind,
    /// `"event":"name",`.
    name: Vec<u8>,
    /// The fields of the packet context, each with its key.
    packet: Vec<(Vec<u8>, &'c Field)>,
    enumerations: Vec<(Vec<u8>, &'c Field, &'c Integer)>,
}

fn text_member(key: &str, text: &str) -> Vec<u8> {
    let mut member = escape::json_key(key);
    escape::json(text, &mut member);
    member.push(b',');
    member
}

impl<'c> JsonLines<'c> {
    pub fn new(catalog: &'c Catalog<'c>) -> Self {
        let line = |kind: &'c Kind| Line {
            kind,
            name: text_member("event", &kind.name),
            packet: (kind.fields.iter().filter(|field| field.origin == Origin::Packet))
                .map(|field| (escape::json_key(field.bare_name()), field))
                .collect(),
            enumerations: (kind.fields.iter())
                .filter_map(|field| match &field.shape {
                    Shape::Integer(integer) if integer.labels.is_some() => {
                        Some((escape::json_key(&field.name), field, integer))
                    }
                    _ => None,
                })
                .collect(),
        };
        let streams = catalog.streams.iter().map(|stream| text_member("stream", &stream.name)).collect();
        Self { catalog, streams, kinds: catalog.kinds.iter().map(line).collect() }
    }
}

#[inline]
fn open(time: Option<Timestamp>, out: &mut Vec<u8>) {
    let Some(time) = time else { return out.extend_from_slice(br#"{"time_ns":null,"cycle":null,"#) };
    out.extend_from_slice(br#"{"time_ns":"#);
    put_integer(time.nanoseconds, out);
    out.extend_from_slice(br#","cycle":"#);
    put_integer(time.cycles, out);
    out.push(b',');
}

impl Lines for JsonLines<'_> {}

impl Rows<Vec<u8>> for JsonLines<'_> {
    fn event(&self, event: Event, out: &mut Vec<u8>) {
        let Line { kind, name, packet, enumerations } = &self.kinds[self.catalog.kind_of(event)];
        open(event.timestamp(), out);
        out.extend_from_slice(&self.streams[event.packet().stream_index()]);
        out.extend_from_slice(name);
        let mut cell = Cell { words: event.words(), packet: event.packet() };
        if !packet.is_empty() || !kind.context.is_empty() {
            out.extend_from_slice(br#""context":{"#);
            for (key, field) in packet {
                out.extend_from_slice(key);
                field.shape.put_json(&mut kind.cell(field, event), out);
                out.push(b',');
            }
            put_members(&kind.context, &mut cell, out);
            close(b'}', out);
            out.push(b',');
        }
        out.extend_from_slice(br#""fields":"#);
        put_object(&kind.payload, &mut cell, out);
        if !enumerations.is_empty() {
            out.extend_from_slice(br#","labels":{"#);
            for (key, field, integer) in enumerations {
                out.extend_from_slice(key);
                match integer.label(kind.cell(field, event).word()) {
                    Some(label) => escape::json(label, out),
                    None => out.extend_from_slice(b"null"),
                }
                out.push(b',');
            }
            close(b'}', out);
        }
        out.extend_from_slice(b"}\n");
    }

    fn loss(&self, loss: Loss, notice: &Notice, out: &mut Vec<u8>) {
        let count = format!("\"{}\":{},", loss.unit.name(), loss.count);
        put_lack(
            [self.catalog.stream_name(loss.stream), Loss::NAME],
            (notice.begin, notice.end),
            count.as_bytes(),
            out,
        );
    }

    fn gap(&self, gap: &Gap, coverage: &Coverage, out: &mut Vec<u8>) {
        let names = [self.catalog.stream_name(coverage.tracks[gap.track].stream), Gap::NAME];
        let (begin, end) = coverage.times_of(gap);
        put_lack(names, (Some(begin), end), &text_member(REASON, &gap.reason.name()), out);
    }
}

/// Writes the line of a loss or a gap: its stream and event, its times, and one more field.
fn put_lack(
    [stream, event]: [&str; 2],
    times: (Option<Timestamp>, Option<Timestamp>),
    field: &[u8],
    out: &mut Vec<u8>,
) {
    open(times.0, out);
    out.extend([&text_member("stream", stream), &text_member("event", event), &br#""fields":{"#[..], field].concat());
    let until = times.1.map_or("null".into(), |end| end.nanoseconds.to_string());
    out.extend(format!("\"{UNTIL}\":{until}}}}}\n").bytes());
}
