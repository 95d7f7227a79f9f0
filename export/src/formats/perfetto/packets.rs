//! Writes Perfetto's packets: tracks, interned names, and events with their fields.

use super::proto::{self, annotation, event, interned, packet, put_bytes, put_double, put_message, put_varint, track};
use crate::catalog::{Cell, Shape, Timebase};

pub struct Packets<'c> {
    time: &'c Timebase,
    pub bytes: Vec<u8>,
    /// How many tracks and names there are.
    tracks: u64,
    names: u64,
    /// Perfetto drops what happens before time 0.
    earliest: i64,
}

impl<'c> Packets<'c> {
    /// `begin` is the tick at which the trace does.
    pub fn new(time: &'c Timebase, begin: u64) -> Self {
        Self { time, bytes: Vec::new(), tracks: 0, names: 0, earliest: time.nanoseconds(begin).min(0) }
    }

    /// Writes the packet that a file starts with.
    pub fn open(&mut self) {
        self.packet(packet::STATE_CLEARED, |_| {});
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
        let time = self.time.nanoseconds(tick).saturating_sub(self.earliest).max(0);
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

    /// Declares a number that stands for `name` in one of the tables of [`interned`].
    pub fn intern(&mut self, table: u32, name: &str) -> u64 {
        self.names += 1;
        let id = self.names;
        self.packet(packet::NEEDS_STATE, |out| {
            put_message(packet::INTERNED_DATA, out, |out| {
                put_message(table, out, |out| {
                    put_varint(interned::IID, id, out);
                    put_bytes(interned::NAME, name.as_bytes(), out);
                });
            });
        });
        id
    }
}

#[inline]
pub fn put_value(shape: &Shape, cell: Cell, out: &mut Vec<u8>) {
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
