//! Fixed-length fields at constant offsets: where nearly all decoding time goes.

use std::ops::Range;

use crate::metadata::ByteOrder;

/// Fields are read in groups, so that events with different numbers of fields mostly take the same branches.
const GROUP: usize = 4;

/// Bytes that a load may touch, from the byte in which its field starts.
pub(super) const LOAD_BYTES: usize = 9;

/// A growing list of words that can be written past its end.
#[derive(Default)]
pub(crate) struct Words {
    storage: Vec<u64>,
    len: usize,
}

impl Words {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    #[inline]
    pub fn slice(&self, range: Range<usize>) -> &[u64] {
        &self.storage[range]
    }

    /// The word `back` words from the end; 1 is the last.
    #[inline]
    pub fn back(&mut self, back: usize) -> &mut u64 {
        &mut self.storage[self.len - back]
    }

    #[inline]
    pub fn push(&mut self, word: u64) {
        self.room(1)[0] = word;
        self.len += 1;
    }

    /// The `count` words after the end.
    #[inline]
    fn room(&mut self, count: usize) -> &mut [u64] {
        if self.len + count > self.storage.len() {
            self.grow(count);
        }
        &mut self.storage[self.len..self.len + count]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let size = self.len + count + (self.len / 4).max(64);
        self.storage.reserve_exact(size - self.storage.len());
        self.storage.resize(size, 0);
    }
}

/// Where a field is, and how to make a word of it. The default reads as 0 when masked.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Field {
    pub mask: u64,
    /// The sign bit, or 0.
    sign: u64,
    offset: u32,
    /// 64 minus the size.
    spare: u32,
}

impl Field {
    pub fn new(offset: u64, size: u32, signed: bool) -> Self {
        let spare = 64 - size;
        Self { mask: u64::MAX >> spare, sign: u64::from(signed) << (size - 1), offset: offset as u32, spare }
    }

    /// The field's bits, for a run that starts at bit `start` of `data`.
    /// `WIDE` is needed for a field that may span nine bytes.
    ///
    /// # Safety
    /// `data` must hold [`LOAD_BYTES`] bytes from the one in which the field starts.
    #[inline(always)]
    pub unsafe fn load<const BIG: bool, const WIDE: bool>(&self, data: &[u8], start: u64) -> u64 {
        let position = start + u64::from(self.offset);
        let (byte, bit) = ((position / 8) as usize, position % 8);
        debug_assert!(byte + LOAD_BYTES <= data.len());
        // SAFETY: the caller guarantees bytes `byte..byte + 9`, and `[u8; 8]` needs no alignment.
        let eight = |skip: usize| unsafe { data.as_ptr().add(byte + skip).cast::<[u8; 8]>().read() };
        // The two loads of a wide field overlap, and agree where they do.
        if BIG {
            let low = if WIDE { u64::from_be_bytes(eight(1)) >> (8 - bit) } else { 0 };
            (u64::from_be_bytes(eight(0)) << bit | low) >> self.spare
        } else {
            let high = if WIDE { u64::from_le_bytes(eight(1)) << (8 - bit) } else { 0 };
            (u64::from_le_bytes(eight(0)) >> bit | high) & self.mask
        }
    }

    #[inline(always)]
    fn extend(&self, bits: u64) -> u64 {
        (bits ^ self.sign).wrapping_sub(self.sign)
    }

    /// The field's word, with no need for bytes after the field.
    fn read_carefully(&self, data: &[u8], start: u64, big: bool) -> u64 {
        let position = start + u64::from(self.offset);
        let rest = &data[(position / 8) as usize..];
        let mut padded = [0; LOAD_BYTES];
        let count = rest.len().min(LOAD_BYTES);
        padded[..count].copy_from_slice(&rest[..count]);
        let field = Self { offset: 0, ..*self };
        // SAFETY: the field starts in the first byte of `padded`.
        self.extend(unsafe {
            if big {
                field.load::<true, true>(&padded, position % 8)
            } else {
                field.load::<false, true>(&padded, position % 8)
            }
        })
    }
}

/// An alignment, then fields of one byte order.
#[derive(Debug, Default)]
pub(crate) struct Run {
    /// The alignment minus 1.
    align_mask: u64,
    /// No field starts after this bit.
    bits: u64,
    count: usize,
    groups: Vec<[Field; GROUP]>,
    pub(super) order: Option<ByteOrder>,
    pub(super) wide: bool,
}

impl Run {
    /// Runs are cut at about this length, to keep offsets small.
    const MAX_BITS: u64 = 1 << 16;

    #[inline]
    pub fn bits(&self) -> u64 {
        self.bits
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Whether the run does nothing at all.
    pub(super) fn is_empty(&self) -> bool {
        self.bits == 0 && self.align_mask == 0
    }

    /// Pads to `align`, unless the padding is not a constant.
    pub(super) fn try_align(&mut self, align: u64) -> bool {
        if self.bits == 0 {
            self.align_mask |= align - 1;
        } else if align - 1 <= self.align_mask && self.bits.next_multiple_of(align) < Self::MAX_BITS {
            self.bits = self.bits.next_multiple_of(align);
        } else {
            return false;
        }
        true
    }

    pub(super) fn push(&mut self, size: u32, signed: bool, order: ByteOrder) {
        if self.count.is_multiple_of(GROUP) {
            self.groups.push(Default::default());
        }
        self.groups[self.count / GROUP][self.count % GROUP] = Field::new(self.bits, size, signed);
        let first_bit = if self.align_mask >= 7 { self.bits % 8 } else { 7 };
        self.wide |= first_bit + u64::from(size) > 64;
        self.order = Some(order);
        self.bits += u64::from(size);
        self.count += 1;
    }

    /// Where the run starts if the previous field ends at `position`.
    #[inline(always)]
    pub fn start(&self, position: u64) -> u64 {
        (position + self.align_mask) & !self.align_mask
    }

    /// Appends the fields' words. The run must lie within `data`; `BIG` and `WIDE` must suit it.
    #[inline(always)]
    pub fn read_as<const BIG: bool, const WIDE: bool>(&self, data: &[u8], start: u64, words: &mut Words) {
        let room = words.room(self.groups.len() * GROUP);
        if (start + self.bits) / 8 + LOAD_BYTES as u64 <= data.len() as u64 {
            for (fields, room) in self.groups.iter().zip(room.as_chunks_mut::<GROUP>().0) {
                for (field, word) in fields.iter().zip(room) {
                    // SAFETY: no field starts after `start + self.bits`, which was just checked.
                    *word = field.extend(unsafe { field.load::<BIG, WIDE>(data, start) });
                }
            }
        } else {
            self.read_at_end_of_data(data, start, room);
        }
        words.len += self.count;
    }

    #[cold]
    fn read_at_end_of_data(&self, data: &[u8], start: u64, room: &mut [u64]) {
        for (field, word) in self.groups.as_flattened().iter().zip(room) {
            *word = field.read_carefully(data, start, self.order == Some(ByteOrder::Big));
        }
    }

    /// Appends the fields' words. The run must lie within `data`.
    #[inline(always)]
    pub fn read(&self, data: &[u8], start: u64, words: &mut Words) {
        match (self.order, self.wide) {
            (Some(ByteOrder::Little), false) => self.read_as::<false, false>(data, start, words),
            (Some(ByteOrder::Little), true) => self.read_as::<false, true>(data, start, words),
            (Some(ByteOrder::Big), _) => self.read_as::<true, true>(data, start, words),
            (None, _) => {}
        }
    }

    /// The distance between repetitions of the run.
    #[inline]
    pub(super) fn stride(&self) -> u64 {
        self.start(self.bits)
    }

    /// Appends the words of `times` repetitions, which must lie within `data`.
    pub(super) fn read_repeated(&self, data: &[u8], start: u64, times: u64, words: &mut Words) {
        let stride = self.stride();
        let is_roomy = (start + times * stride) / 8 + LOAD_BYTES as u64 <= data.len() as u64;
        if self.count == 1 && is_roomy && self.order == Some(ByteOrder::Little) && !self.wide {
            let field = self.groups[0][0];
            for (index, word) in words.room(times as usize).iter_mut().enumerate() {
                // SAFETY: no repetition starts after `start + times * stride`, which was just checked.
                *word = field.extend(unsafe { field.load::<false, false>(data, start + index as u64 * stride) });
            }
            words.len += times as usize;
        } else {
            (0..times).for_each(|index| self.read(data, start + index * stride, words));
        }
    }
}
