//! Puts numbers and text into each output so that text stays text.

use std::collections::{HashMap, HashSet};

use crate::text::printable;

#[inline]
pub fn put_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Writes the lowest `digits` hexadecimal digits.
#[inline]
pub fn put_hex(value: u64, digits: u32, out: &mut Vec<u8>) {
    out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(value >> (4 * digit) & 15) as usize]));
}

/// Writes the variable-length integer of protobuf and Parquet.
#[inline]
pub fn put_leb128(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Whether `text` is printable ASCII with none of `special`.
#[inline]
fn is_plain<const N: usize>(text: &[u8], special: [u8; N]) -> bool {
    // No early exit, so that it vectorises.
    text.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte) & special.iter().all(|s| s != byte))
}

fn put_char(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Writes a JSON string. JSON allows DEL and the C1 controls unescaped, but terminals act on them.
#[inline]
pub fn json(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    if is_plain(text.as_bytes(), *b"\"\\") {
        out.extend_from_slice(text.as_bytes());
    } else {
        for character in text.chars() {
            match character {
                '"' | '\\' => out.extend_from_slice(&[b'\\', character as u8]),
                '\n' => out.extend_from_slice(b"\\n"),
                _ if character.is_control() => {
                    out.extend_from_slice(b"\\u");
                    put_hex(character.into(), 4, out);
                }
                _ => put_char(character, out),
            }
        }
    }
    out.push(b'"');
}

pub fn json_key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    json(name, &mut key);
    key.push(b':');
    key
}

/// Writes a quoted CSV cell on one line. An apostrophe goes before text that a spreadsheet would take for a formula.
pub fn csv(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
        out.push(b'\'');
    }
    if is_plain(text.as_bytes(), *b"\"") {
        out.extend_from_slice(text.as_bytes());
    } else {
        out.extend_from_slice(printable(text).replace('"', "\"\"").as_bytes());
    }
    out.push(b'"');
}

/// Makes what `out` holds from `start` on the value of a VCD string, which ends at a space. Viewers decode the escapes.
#[inline]
pub fn vcd(out: &mut Vec<u8>, start: usize) {
    if is_plain(&out[start..], *b" \\") {
        return;
    }
    for byte in printable(&String::from_utf8_lossy(&out.split_off(start))).bytes() {
        match byte {
            b'!'..=b'~' if byte != b'\\' => out.push(byte),
            _ => out.extend_from_slice(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
}

/// `name` with an underscore for everything but ASCII letters and digits.
pub fn identifier(name: &str) -> String {
    let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if name.is_empty() { "_".into() } else { name }
}

/// Hands out names that differ by more than case, since SQL engines ignore it.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    repeats: HashMap<String, usize>,
}

impl Names {
    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(&name.to_lowercase())
    }

    /// `wanted`, or failing that `wanted_2` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.to_lowercase()) {
            let repeat = self.repeats.entry(wanted.to_lowercase()).or_insert(1);
            *repeat += 1;
            name = format!("{wanted}_{repeat}");
        }
        name
    }
}
