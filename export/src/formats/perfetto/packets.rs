//! Writes Perfetto's packets: tracks, interned names, and events with their fields.

use std::collections::HashMap;

use super::proto::{self, annotation, event, interned, packet, put_bytes, put_double, put_message, put_varint, track};
use crate::catalog::{Cell, Origin, Shape};
use crate::read::Sample;
use crate::timeline::Roles;

pub struct KindTracks {
    pub instants: Option<u64>,
    pub name: u64,
    /// The interned name of each field, and that of its label.
    annotations: Vec<(u64, u64)>,
    /// Fields, by index, and their tracks.
    pub counters: Vec<(usize, u64)>,
    /// Whether its states and counters show all of its payload.
    pub is_covered: bool,
}

pub struct Packets<'r> {
    roles: &'r Roles<'r>,
    pub bytes: Vec<u8>,
    tracks: u64,
    names: HashMap<(u32, String), u64>,
    /// Perfetto drops what happens before time 0.
    earliest: i64,
}

impl<'r> Packets<'r> {
    /// `begin` is the tick at which the trace does.
    pub fn new(roles: &'r Roles<'r>, begin: u64) -> Self {
        let earliest = roles.catalog.time.nanoseconds(begin).min(0);
        let mut packets = Self { roles, bytes: Vec::new(), tracks: 0, names: HashMap::new(), earliest };
        packets.packet(packet::STATE_CLEARED, |_| {});
        packets
    }

    #[inline]
    fn packet(&mut self, flags: u64, content: impl FnOnce(&mut Vec<u8>)) {
        put_message(proto::PACKET, &mut self.bytes, |out| {
            put_varint(packet::SEQUENCE_ID, 1, out);
            put_varint(packet::SEQUENCE_FLAGS, flags, out);
            content(out);
        });
    }

    #[inline]
    pub fn event(&mut self, tick: u64, ty: u64, track: u64, content: impl FnOnce(&mut Vec<u8>)) {
        let time = self.roles.catalog.time.nanoseconds(tick).saturating_sub(self.earliest).max(0);
        self.packet(packet::NEEDS_STATE, |out| {
            put_varint(packet::TIMESTAMP, time as u64, out);
            put_message(packet::TRACK_EVENT, out, |out| {
                put_varint(event::TYPE, ty, out);
                put_varint(event::TRACK_UUID, track, out);
                content(out);
            });
        });
    }

    /// Declares a track. Viewers show those of one name as one.
    pub fn track(&mut self, name: &str, is_counter: bool) -> u64 {
        self.tracks += 1;
        let uuid = self.tracks;
        self.packet(packet::NEEDS_STATE, |out| {
            put_message(packet::TRACK_DESCRIPTOR, out, |out| {
                put_varint(track::UUID, uuid, out);
                put_bytes(track::NAME, name.as_bytes(), out);
                if is_counter {
                    put_bytes(track::COUNTER, &[], out);
                }
            });
        });
        uuid
    }

    /// The number that stands for `name` in one of the tables of [`interned`].
    fn intern(&mut self, table: u32, name: &str) -> u64 {
        let new = self.names.len() as u64 + 1;
        let id = *self.names.entry((table, name.to_owned())).or_insert(new);
        if id == new {
            self.packet(packet::NEEDS_STATE, |out| {
                put_message(packet::INTERNED_DATA, out, |out| {
                    put_message(table, out, |out| {
                        put_varint(interned::IID, id, out);
                        put_bytes(interned::NAME, name.as_bytes(), out);
                    });
                });
            });
        }
        id
    }

    #[cold]
    pub fn declare(&mut self, kind: usize, suffix: &str) -> KindTracks {
        let kind = &self.roles.catalog.kinds[kind];
        let (mut annotations, mut counters) = (Vec::new(), Vec::new());
        for (index, field) in kind.fields.iter().enumerate() {
            let mut intern = |ending| self.intern(interned::ANNOTATION_NAMES, &format!("{}{ending}", field.name));
            annotations.push((intern(""), field.shape.labels().map_or(0, |_| intern("_label"))));
            if field.is_counter {
                counters.push((index, self.track(&format!("{}.{}{suffix}", kind.name, field.bare_name()), true)));
            }
        }
        let mut own = kind.fields.iter().filter(|field| field.origin == Origin::Payload).peekable();
        let is_covered = own.peek().is_some() && own.all(|field| field.is_counter || kind.holds(field));
        let name = self.intern(interned::EVENT_NAMES, &kind.name);
        KindTracks { instants: None, name, annotations, counters, is_covered }
    }
}

impl KindTracks {
    #[inline]
    pub fn put_fields(&self, roles: &Roles, sample: Sample, out: &mut Vec<u8>) {
        let kind = &roles.catalog.kinds[sample.kind];
        for (field, &(name, label_name)) in kind.fields.iter().zip(&self.annotations) {
            let cell = kind.cell(field, sample.event);
            put_message(event::ANNOTATIONS, out, |out| {
                put_varint(annotation::NAME_IID, name, out);
                put_value(&field.shape, cell, out);
            });
            if let Shape::Integer(integer) = &field.shape
                && let Some(label) = integer.label(cell.word())
            {
                put_message(event::ANNOTATIONS, out, |out| {
                    put_varint(annotation::NAME_IID, label_name, out);
                    put_bytes(annotation::STRING, label.as_bytes(), out);
                });
            }
        }
    }
}

#[inline]
fn put_value(shape: &Shape, cell: Cell, out: &mut Vec<u8>) {
    match shape {
        Shape::Integer(integer) if integer.signed => put_varint(annotation::INT, cell.word(), out),
        Shape::Integer(integer) if integer.hex => put_varint(annotation::POINTER, cell.word(), out),
        // Perfetto would show a larger one as negative, so that becomes text.
        Shape::Integer(_) if cell.word() >> 63 == 0 => put_varint(annotation::UINT, cell.word(), out),
        Shape::Bool => put_varint(annotation::BOOL, u64::from(cell.word() != 0), out),
        Shape::Float(bits) => put_double(annotation::DOUBLE, bits.float(cell.word()), out),
        _ => put_message(annotation::STRING, out, |out| shape.put_plain(cell, out)),
    }
}

pub fn put_counter(shape: &Shape, word: u64, out: &mut Vec<u8>) {
    match shape {
        Shape::Float(bits) => put_double(event::DOUBLE_COUNTER_VALUE, bits.float(word), out),
        Shape::Integer(integer) if integer.signed || word >> 63 == 0 => put_varint(event::COUNTER_VALUE, word, out),
        Shape::Integer(_) => put_double(event::DOUBLE_COUNTER_VALUE, word as f64, out),
        _ => put_varint(event::COUNTER_VALUE, u64::from(word != 0), out),
    }
}
