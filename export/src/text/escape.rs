//! Keeps text from a trace from being taken for anything but text.

use super::buffer::TextBuffer;

/// The first byte in UTF-8 of U+0080 to U+009F, the control characters that are not ASCII.
const C1_LEAD: u8 = 0xc2;

const fn may_be_control(byte: u8) -> bool {
    byte < b' ' || byte == 0x7f || byte == C1_LEAD
}

/// By byte: whether it may need an escape between quotes.
static IS_SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = may_be_control(byte as u8) || matches!(byte as u8, b'\\' | b'\'' | b'"' | b'?');
        byte += 1;
    }
    table
};

/// The inside of a quoted string, with C's escapes.
#[inline]
pub(super) fn string(bytes: &[u8], out: &mut TextBuffer) {
    let is_special = |byte: u8| IS_SPECIAL[usize::from(byte)];
    if bytes.iter().fold(false, |any, &byte| any | is_special(byte)) {
        escape(bytes, is_special, out);
    } else {
        out.put(bytes);
    }
}

/// A name, with only its control characters escaped.
pub(super) fn controls(bytes: &[u8], out: &mut TextBuffer) {
    escape(bytes, may_be_control, out);
}

fn escape(mut bytes: &[u8], is_special: impl Fn(u8) -> bool, out: &mut TextBuffer) {
    while let Some(at) = bytes.iter().position(|&byte| is_special(byte)) {
        out.put(&bytes[..at]);
        let byte = bytes[at];
        bytes = &bytes[at + 1..];
        match (byte, bytes) {
            (C1_LEAD, [second @ 0x80..=0x9f, rest @ ..]) => {
                [byte, *second].into_iter().for_each(|byte| hexadecimal(b"\\x", byte, b"", out));
                bytes = rest;
            }
            (C1_LEAD, _) => out.put(&[byte]),
            (0x07..=0x0d, _) => out.put(&[b'\\', b"abtnvfr"[usize::from(byte - 0x07)]]),
            (0x1b, _) => out.put(b"\\e"),
            (..b' ' | 0x7f, _) => hexadecimal(b"\\x", byte, b"", out),
            _ => out.put(&[b'\\', byte]),
        }
    }
    out.put(bytes);
}

/// Two lower-case digits between `before` and `after`.
#[inline]
pub(super) fn hexadecimal(before: &[u8], byte: u8, after: &[u8], out: &mut TextBuffer) {
    out.put(before);
    out.put(&[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    out.put(after);
}
