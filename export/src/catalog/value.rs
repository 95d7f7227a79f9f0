//! Values as text.

use std::borrow::Cow;
use std::io::Write;

use tracefab_decoder::Packet;
use tracefab_decoder::metadata::{Bits, Encoding};

use super::shape::{Integer, Member, Shape};
use crate::escape::{self, put_integer};

/// Where a value starts among the words of an event or of a packet context.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub words: &'a [u64],
    pub packet: Packet<'a>,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn word(self) -> u64 {
        self.words[0]
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.packet.bytes(self.word())
    }

    #[inline]
    pub fn text(self, encoding: Encoding) -> Cow<'a, str> {
        match (encoding, str::from_utf8(self.bytes())) {
            (Encoding::Utf8, Ok(text)) => text.into(),
            _ => encoding.decode(self.bytes()),
        }
    }

    #[inline]
    fn advance(&mut self, words: usize) {
        self.words = &self.words[words..];
    }

    #[inline]
    fn take(&mut self) -> u64 {
        let word = self.word();
        self.advance(1);
        word
    }
}

impl Shape {
    /// Writes the value as JSON, and moves `cell` past it.
    #[inline]
    pub fn put_json(&self, cell: &mut Cell, out: &mut Vec<u8>) {
        match self {
            Self::Integer(integer) => integer.put_decimal(cell.take(), out),
            _ => self.put_other_json(cell, out),
        }
    }

    fn put_other_json(&self, cell: &mut Cell, out: &mut Vec<u8>) {
        match self {
            Self::Float(bits) if bits.float(cell.word()).is_finite() => put_float(*bits, cell.take(), out),
            Self::Integer(_) | Self::Bool => self.put_number(cell.take(), out),
            // Most JSON readers would round a wide integer to 53 bits.
            Self::Float(_) | Self::Wide(_) | Self::Blob => {
                out.push(b'"');
                self.put_plain(*cell, out);
                out.push(b'"');
                cell.advance(self.size(cell.words));
            }
            Self::Text(encoding) => {
                escape::json(&cell.text(*encoding), out);
                cell.advance(1);
            }
            Self::Struct(members) => put_object(members, cell, out),
            Self::Array(element, length) => {
                out.push(b'[');
                for _ in 0..length.unwrap_or_else(|| cell.take() as usize) {
                    element.put_json(cell, out);
                    out.push(b',');
                }
                close(b']', out);
            }
            Self::Optional(content) => match cell.take() {
                0 => out.extend_from_slice(b"null"),
                _ => content.put_json(cell, out),
            },
            Self::Variant(options) => put_object(std::slice::from_ref(&options[cell.take() as usize]), cell, out),
        }
    }

    /// Writes a one-word number in decimal.
    #[inline]
    pub fn put_number(&self, word: u64, out: &mut Vec<u8>) {
        match self {
            Self::Integer(integer) => integer.put_decimal(word, out),
            Self::Float(bits) => put_float(*bits, word, out),
            _ => out.extend_from_slice(if word == 0 { b"false" } else { b"true" }),
        }
    }

    /// Writes the value as a table holds it: a number, bare text, hexadecimal bytes, or JSON if it has parts.
    pub fn put_plain(&self, mut cell: Cell, out: &mut Vec<u8>) {
        match self {
            Self::Integer(_) | Self::Bool | Self::Float(_) => self.put_number(cell.word(), out),
            Self::Wide(integer) => integer.put_wide(cell.words, out),
            Self::Text(encoding) => out.extend_from_slice(cell.text(*encoding).as_bytes()),
            Self::Blob => cell.bytes().iter().for_each(|&byte| escape::put_hex(byte.into(), 2, out)),
            _ => self.put_json(&mut cell, out),
        }
    }

    /// Writes a one-word number for people: by its label, or in its base.
    pub fn put_name(&self, word: u64, out: &mut Vec<u8>) {
        match self {
            Self::Integer(integer) => match integer.label(word) {
                Some(label) => out.extend_from_slice(label.as_bytes()),
                None => integer.put_in_base(word, out),
            },
            _ => self.put_number(word, out),
        }
    }
}

impl Integer {
    #[inline]
    fn put_decimal(&self, word: u64, out: &mut Vec<u8>) {
        if self.signed { put_integer(word as i64, out) } else { put_integer(word, out) }
    }

    pub fn put_in_base(&self, word: u64, out: &mut Vec<u8>) {
        if self.hex { self.put_wide(&[word], out) } else { self.put_decimal(word, out) }
    }

    pub fn put_wide(&self, words: &[u64], out: &mut Vec<u8>) {
        let words = &words[..self.words()];
        let negative = self.signed && (words[words.len() - 1] as i64) < 0;
        // Writing to a vector cannot fail.
        match (self.hex, negative) {
            (true, false) => {
                let top = words.iter().rposition(|&word| word != 0).unwrap_or(0);
                out.extend_from_slice(b"0x");
                escape::put_hex(words[top], words[top].max(1).ilog2() / 4 + 1, out);
                words[..top].iter().rev().for_each(|&word| escape::put_hex(word, 16, out));
            }
            (true, true) => _ = write!(out, "{:#x}", self.big_value(words)),
            (false, _) => _ = write!(out, "{}", self.big_value(words)),
        }
    }
}

/// The shortest text that reads back as the same value.
fn put_float(bits: Bits, word: u64, out: &mut Vec<u8>) {
    let (value, mut buffer) = (bits.float(word), ryu::Buffer::new());
    let text = if bits.size == 64 { buffer.format(value) } else { buffer.format(value as f32) };
    out.extend_from_slice(text.as_bytes());
}

pub fn put_object(members: &[Member], cell: &mut Cell, out: &mut Vec<u8>) {
    out.push(b'{');
    put_members(members, cell, out);
    close(b'}', out);
}

/// Writes the members of a JSON object, each followed by a comma.
#[inline]
pub fn put_members(members: &[Member], cell: &mut Cell, out: &mut Vec<u8>) {
    for member in members {
        out.extend_from_slice(&member.key);
        member.shape.put_json(cell, out);
        out.push(b',');
    }
}

/// Ends a JSON array or object, in place of the comma after its last entry.
#[inline]
pub fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
