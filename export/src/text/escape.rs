//! Keeps text from a trace from being taken for anything but text.

use wide::{CmpLt, i8x16, u8x16};

use super::buffer::TextBuffer;

/// The first byte in UTF-8 of U+0080 to U+009F, the control characters that are not ASCII.
const C1_LEAD: u8 = 0xc2;

/// What has a backslash before it between quotes.
const QUOTED: [u8; 4] = *br#"\'"?"#;

fn may_be_control(byte: u8) -> bool {
    byte < b' ' || byte == 0x7f || byte == C1_LEAD
}

fn is_special(byte: u8) -> bool {
    may_be_control(byte) || QUOTED.contains(&byte)
}

/// The inside of a quoted string, with C's escapes.
pub(super) fn string(bytes: &[u8], out: &mut TextBuffer) {
    escape(bytes, is_special, out);
}

/// The same for the first `length` of `onward`. Short ASCII text takes no branch on its length.
#[inline(always)]
pub(super) fn first_of(onward: &[u8], length: usize, out: &mut TextBuffer) {
    let suspects = |bytes: &[u8; 16]| {
        // As signed numbers, the bytes that are not ASCII are below a space too.
        let signed = i8x16::new(bytes.map(u8::cast_signed));
        let equal = |found, byte| found | u8x16::new(*bytes).cmp_eq(u8x16::splat(byte));
        let named = QUOTED.into_iter().chain([0x7f]).fold(u8x16::ZERO, equal);
        u64::from((signed.cmp_lt(i8x16::splat(b' '.cast_signed())).move_mask() | named.move_mask()) as u16)
    };
    if let Some(first) = onward.first_chunk::<32>() {
        let suspects = first.as_chunks().0.iter().rfold(1, |all, bytes| all << 16 | suspects(bytes));
        if length <= suspects.trailing_zeros() as usize {
            return out.put_first(first, length);
        }
    }
    string(&onward[..length], out);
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
