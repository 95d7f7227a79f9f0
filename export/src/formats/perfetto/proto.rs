//! The part of `perfetto_trace.proto` that we write: field numbers and constants by message, and the wire format.

use crate::escape::put_leb128 as varint;

pub const PACKET: u32 = 1;

pub mod packet {
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

pub mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const COUNTER: u32 = 8;
}

pub mod interned {
    pub const EVENT_NAMES: u32 = 2;
    pub const ANNOTATION_NAMES: u32 = 3;
    pub const IID: u32 = 1;
    pub const NAME: u32 = 2;
}

pub mod event {
    pub const ANNOTATIONS: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const NAME_IID: u32 = 10;
    pub const TRACK_UUID: u32 = 11;
    pub const NAME: u32 = 23;
    pub const COUNTER_VALUE: u32 = 30;
    pub const DOUBLE_COUNTER_VALUE: u32 = 44;
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub mod annotation {
    pub const NAME_IID: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const UINT: u32 = 3;
    pub const INT: u32 = 4;
    pub const DOUBLE: u32 = 5;
    pub const STRING: u32 = 6;
    pub const POINTER: u32 = 7;
    pub const NAME: u32 = 10;
}

#[inline]
pub fn put_varint(field: u32, value: u64, out: &mut Vec<u8>) {
    varint(u64::from(field) << 3, out);
    varint(value, out);
}

#[inline]
pub fn put_double(field: u32, value: f64, out: &mut Vec<u8>) {
    varint(u64::from(field) << 3 | 1, out);
    out.extend_from_slice(&value.to_le_bytes());
}

#[inline]
pub fn put_bytes(field: u32, bytes: &[u8], out: &mut Vec<u8>) {
    put_message(field, out, |out| out.extend_from_slice(bytes));
}

/// Writes a field with a length in place, which spares building each message and measuring it first.
#[inline]
pub fn put_message(field: u32, out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
    varint(u64::from(field) << 3 | 2, out);
    out.push(0);
    let start = out.len();
    content(out);
    match out.len() - start {
        length @ ..0x80 => out[start - 1] = length as u8,
        length => widen_length(length, start, out),
    }
}

fn widen_length(length: usize, start: usize, out: &mut Vec<u8>) {
    varint(length as u64, out);
    let extra = out.len() - start - length - 1;
    out[start - 1] = out.remove(start + length);
    out[start..].rotate_right(extra);
}
