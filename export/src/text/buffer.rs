//! A byte buffer for text, and numbers written into it without loops over digits.
//!
//! Each piece is stored at a fixed width and the length is then advanced by what counts, so there is no branch on it.

use tracefab_decoder::Timestamp;

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");
const EIGHT_DIGITS: u64 = 100_000_000;

/// For each value below 1000: its three digits, then how many of them are leading zeros.
static TRIPLES: [[u8; 4]; 1024] = {
    let mut table = [[0; 4]; 1024];
    let mut value = 0;
    while value < 1000 {
        let zeros = (value < 100) as u8 + (value < 10) as u8;
        table[value] = [b'0' + (value / 100) as u8, b'0' + (value / 10 % 10) as u8, b'0' + (value % 10) as u8, zeros];
        value += 1;
    }
    table
};

/// For each value below 10,000: its four digits, each in a byte.
static QUADS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut value = 0;
    while value < table.len() {
        table[value] = [(value / 1000) as u8, (value / 100 % 10) as u8, (value / 10 % 10) as u8, (value % 10) as u8];
        value += 1;
    }
    table
};

/// Lines of text.
#[derive(Debug, Default)]
pub struct TextBuffer {
    storage: Vec<u8>,
    len: usize,
    /// The time of the last line written, which [`clear`](Self::clear) keeps.
    pub(super) previous: Option<Timestamp>,
}

impl TextBuffer {
    pub(super) const SHORT: usize = 48;

    /// The text so far. It is UTF-8 unless the trace's strings are not.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.storage[..self.len]
    }

    /// The same, and the room after it.
    #[inline]
    pub(super) fn onward(&self, first: usize) -> &[u8] {
        &self.storage[first..]
    }

    /// Empties it.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) {
        if self.storage.len() - self.len < bytes.len() {
            self.grow(bytes.len());
        }
        self.storage[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Stores all of `bytes`, and keeps the first `count`.
    #[inline(always)]
    pub(super) fn put_first(&mut self, bytes: &[u8], count: usize) {
        let end = self.len + count;
        self.put(bytes);
        self.len = end;
    }

    /// Appends the first `count` of `onward`, with no branch on how many if they are few.
    #[inline(always)]
    pub(super) fn put_short(&mut self, onward: &[u8], count: usize) {
        match onward.first_chunk::<{ Self::SHORT }>().filter(|_| count <= Self::SHORT) {
            Some(first) => self.put_first(first, count),
            None => self.put(&onward[..count]),
        }
    }

    /// Lets `write` append up to [`Pen::LIMIT`] bytes.
    #[inline(always)]
    pub(super) fn with_pen(&mut self, write: impl FnOnce(&mut Pen)) {
        loop {
            if let Some(room) = self.storage[self.len..].first_chunk_mut() {
                let mut pen = Pen { room, at: 0 };
                write(&mut pen);
                self.len += pen.at;
                return;
            }
            self.grow(Pen::ROOM);
        }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let size = self.len + more + (self.len / 4).max(256);
        self.storage.reserve_exact(size - self.storage.len());
        self.storage.resize(size, 0);
    }

    /// Writes `start` over the bytes before `end`, and returns the text from there on.
    pub(super) fn splice(&mut self, start: &[u8], end: usize) -> &[u8] {
        self.storage[end - start.len()..end].copy_from_slice(start);
        &self.storage[end - start.len()..self.len]
    }
}

/// A short piece of text that is copied at a fixed width.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    bytes: [u8; Self::MAX],
    len: u8,
}

impl Piece {
    pub const MAX: usize = 32;

    pub fn new(text: &[u8]) -> Self {
        let mut bytes = [0; Self::MAX];
        bytes[..text.len()].copy_from_slice(text);
        Self { bytes, len: text.len() as u8 }
    }
}

/// Writes into room that is known to be there.
pub(super) struct Pen<'a> {
    room: &'a mut [u8; Pen::ROOM],
    at: usize,
}

impl Pen<'_> {
    pub const LIMIT: usize = 255;
    const ROOM: usize = Self::LIMIT + 1 + Piece::MAX;

    /// Stores all of `bytes`, and keeps the first `count`.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        debug_assert!(self.at + count <= Self::LIMIT);
        // The mask changes nothing, but shows the compiler that no bounds check is needed.
        self.room[self.at & Self::LIMIT..][..N].copy_from_slice(&bytes);
        self.at += count;
    }

    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(bytes, N);
    }

    #[inline(always)]
    pub fn piece(&mut self, piece: &Piece) {
        self.put_first(piece.bytes, piece.len.into());
    }

    /// Eight digit values, the first in the lowest byte, without their leading zeros.
    #[inline(always)]
    fn trimmed(&mut self, digits: u64, characters: u64) {
        let zeros = (digits | 1 << 56).trailing_zeros() / 8;
        self.put_first((characters >> (zeros * 8)).to_le_bytes(), 8 - zeros as usize);
    }

    /// A value below 10^8.
    #[inline(always)]
    pub fn short(&mut self, value: u64) {
        let digits = decimal_digits(value);
        self.trimmed(digits, digits | ZEROS);
    }

    /// A value below 10^8, with leading zeros.
    #[inline(always)]
    fn eight_digits(&mut self, value: u64) {
        self.put((decimal_digits(value) | ZEROS).to_le_bytes());
    }

    /// A value below 10^9, with leading zeros.
    #[inline(always)]
    pub fn nine_digits(&mut self, value: u32) {
        let (millions, thousands) = (value / 1_000_000, value / 1000);
        for triple in [millions, thousands - millions * 1000, value - thousands * 1000] {
            self.put_first(TRIPLES[triple as usize % TRIPLES.len()], 3);
        }
    }

    /// A value below 1000.
    #[inline(always)]
    pub fn small(&mut self, value: u64) {
        let triple = TRIPLES[value as usize % TRIPLES.len()];
        self.put_first((u32::from_le_bytes(triple) >> (triple[3] * 8)).to_le_bytes(), 3 - usize::from(triple[3]));
    }

    /// A value below 10^11, with no branch: one on the length would be a toss-up for many 32-bit fields.
    #[inline(always)]
    fn medium(&mut self, value: u64) {
        let (high, digits) = (value / EIGHT_DIGITS, decimal_digits(value % EIGHT_DIGITS));
        let start = self.at;
        self.small(high);
        self.at = std::hint::select_unpredictable(high == 0, start, self.at);
        self.trimmed(digits | u64::from(high != 0), digits | ZEROS);
    }

    #[inline(always)]
    pub fn decimal(&mut self, value: u64) {
        if value < 1000 * EIGHT_DIGITS {
            return self.medium(value);
        }
        let high = value / EIGHT_DIGITS;
        if high < EIGHT_DIGITS {
            self.short(high);
        } else {
            self.short(high / EIGHT_DIGITS);
            self.eight_digits(high % EIGHT_DIGITS);
        }
        self.eight_digits(value % EIGHT_DIGITS);
    }

    /// In decimal, with zeros in front up to `width` digits; at most 24.
    #[inline(always)]
    pub fn padded(&mut self, value: u64, width: usize) {
        let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
        self.put_first([b'0'; 24], width.saturating_sub(digits));
        self.decimal(value);
    }

    #[inline(always)]
    pub fn signed(&mut self, value: i64) {
        self.put_first(*b"-", usize::from(value < 0));
        self.decimal(value.unsigned_abs());
    }

    /// In upper case.
    #[inline(always)]
    pub fn hexadecimal(&mut self, value: u64) {
        let characters = |digits: u64| {
            let letters = (digits + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
            digits + ZEROS + letters * u64::from(b'A' - b'9' - 1)
        };
        let low = nibbles(value as u32);
        if value >> 32 == 0 {
            self.trimmed(low, characters(low));
        } else {
            let high = nibbles((value >> 32) as u32);
            self.trimmed(high, characters(high));
            self.put(characters(low).to_le_bytes());
        }
    }

    /// The low `count` digits of `bits` bits each; at most 3.
    pub fn digits(&mut self, value: u64, bits: u32, count: u32) {
        (0..count).rev().for_each(|digit| self.put([b'0' + (value >> (digit * bits) & ((1 << bits) - 1)) as u8]));
    }
}

/// The eight decimal digits of a value below 10^8, the first in the lowest byte.
#[inline(always)]
pub(super) fn decimal_digits(value: u64) -> u64 {
    let quad = |value: u32| u64::from(u32::from_le_bytes(QUADS[value as usize]));
    quad(value as u32 / 10_000) | quad(value as u32 % 10_000) << 32
}

/// The eight hexadecimal digits of `value`, the first in the lowest byte.
#[inline(always)]
fn nibbles(value: u32) -> u64 {
    let value = u64::from(value);
    let value = (value | value << 16) & 0x0000_ffff_0000_ffff;
    let value = (value | value << 8) & 0x00ff_00ff_00ff_00ff;
    ((value | value << 4) & 0x0f0f_0f0f_0f0f_0f0f).swap_bytes()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn written(write: impl FnOnce(&mut Pen)) -> String {
        let mut buffer = TextBuffer::default();
        buffer.with_pen(write);
        String::from_utf8(buffer.as_bytes().to_vec()).unwrap()
    }

    #[test]
    fn numbers_of_every_length_equal_the_standard_library() {
        let powers = (0..20).map(|power| 10u64.pow(power)).chain((0..64).map(|power| 1 << power));
        let edges = powers.flat_map(|power| [power - 1, power, power + 1]).chain([u64::MAX]);
        let scattered = (0..50_000u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (index % 64));
        for value in edges.chain(scattered).chain(0..10_000) {
            assert_eq!(written(|pen| pen.decimal(value)), value.to_string());
            assert_eq!(written(|pen| pen.signed(value as i64)), (value as i64).to_string());
            assert_eq!(written(|pen| pen.hexadecimal(value)), format!("{value:X}"));
            assert_eq!(written(|pen| pen.padded(value, 12)), format!("{value:012}"));
        }
    }
}
