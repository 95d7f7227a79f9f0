//! Fixed-length fields at constant offsets: where nearly all decoding time goes.

use super::Words;
use crate::metadata::ByteOrder;

/// Fewer events of a class than this are read one by one: a loop per field would mispredict more than it saves.
const COLUMN_ROWS: usize = 6;

const SPARE_ELEMENTS: usize = 8;

/// Bytes that a load may touch, from the byte in which its field starts.
pub(super) const LOAD_BYTES: usize = 9;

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

    /// Puts the field's word for each start first in each chunk.
    ///
    /// # Safety
    /// As for [`load`](Self::load), at each start.
    #[inline(always)]
    unsafe fn read_column<const BIG: bool, const WIDE: bool>(
        self,
        data: &[u8],
        starts: impl Iterator<Item = u64>,
        column: std::slice::ChunksMut<u64>,
    ) {
        // SAFETY: the caller's guarantee is passed on.
        starts
            .zip(column)
            .for_each(|(start, row)| row[0] = self.extend(unsafe { self.load::<BIG, WIDE>(data, start) }));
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
    fields: Vec<Field>,
    pub(super) order: Option<ByteOrder>,
    /// Whether any field is big-endian or may span nine bytes.
    is_awkward: bool,
}

impl Run {
    /// Runs are cut at about this length, to keep offsets small.
    const MAX_BITS: u64 = 1 << 16;

    #[inline]
    pub fn bits(&self) -> u64 {
        self.bits
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.fields.len()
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
        self.fields.push(Field::new(self.bits, size, signed));
        let first_bit = if self.align_mask >= 7 { self.bits % 8 } else { 7 };
        self.is_awkward |= order == ByteOrder::Big || first_bit + u64::from(size) > 64;
        self.order = Some(order);
        self.bits += u64::from(size);
    }

    /// Where the run starts if the previous field ends at `position`.
    #[inline(always)]
    pub fn start(&self, position: u64) -> u64 {
        (position + self.align_mask) & !self.align_mask
    }

    /// Whether every field can be loaded if the run starts at `start` or before.
    #[inline(always)]
    fn has_room(&self, data: &[u8], start: u64) -> bool {
        (start + self.bits) / 8 + LOAD_BYTES as u64 <= data.len() as u64
    }

    /// Appends the fields' words. The run must lie within `data`.
    #[inline(always)]
    pub fn read(&self, data: &[u8], start: u64, words: &mut Words) {
        if !self.is_awkward && self.has_room(data, start) {
            // SAFETY: there is room, as was just checked.
            words.extend(
                self.fields.iter().map(|field| field.extend(unsafe { field.load::<false, false>(data, start) })),
            );
        } else {
            self.read_any(data, start, words);
        }
    }

    #[inline(never)]
    fn read_any(&self, data: &[u8], start: u64, words: &mut Words) {
        let (is_big, has_room) = (self.order == Some(ByteOrder::Big), self.has_room(data, start));
        words.extend(self.fields.iter().map(|field| {
            match (has_room, is_big) {
                (false, _) => field.read_carefully(data, start, is_big),
                // SAFETY: there is room.
                (true, false) => field.extend(unsafe { field.load::<false, true>(data, start) }),
                // SAFETY: there is room.
                (true, true) => field.extend(unsafe { field.load::<true, true>(data, start) }),
            }
        }));
    }

    /// The distance between repetitions of the run.
    #[inline]
    pub(super) fn stride(&self) -> u64 {
        self.start(self.bits)
    }

    /// Appends the words of `times` repetitions, which must lie within `data`.
    #[inline(always)]
    pub(super) fn read_repeated(&self, data: &[u8], start: u64, times: usize, words: &mut Words) {
        let stride = self.stride();
        match self.fields[..] {
            [field] if !self.is_awkward && self.has_room(data, start + (times + SPARE_ELEMENTS) as u64 * stride) => {
                // Reading a few too many spares short arrays a branch on their length.
                let (end, mut position) = (words.len() + times, start);
                loop {
                    words.extend_from_slice(&std::array::from_fn::<_, SPARE_ELEMENTS, _>(|_| {
                        position += stride;
                        // SAFETY: there is room for the last repetition and the spare ones, as was just checked.
                        field.extend(unsafe { field.load::<false, false>(data, position - stride) })
                    }));
                    if words.len() >= end {
                        return words.truncate(end);
                    }
                }
            }
            [] => {}
            _ => self.read_rows(data, (0..times).map(|index| start + index as u64 * stride), words),
        }
    }

    /// Appends the words of the run at each of `starts`, all within `data`.
    #[inline(never)]
    pub fn read_rows(&self, data: &[u8], starts: impl ExactSizeIterator<Item = u64> + Clone, words: &mut Words) {
        if starts.len() < COLUMN_ROWS || !self.has_room(data, starts.clone().fold(0, u64::max)) {
            return starts.for_each(|start| self.read(data, start, words));
        }
        let width = self.fields.len();
        let first = words.len();
        words.resize(first + starts.len() * width, 0);
        let rows = &mut words[first..];
        for (index, field) in self.fields.iter().enumerate() {
            let (column, starts) = (rows[index..].chunks_mut(width), starts.clone());
            // SAFETY: there is room at the greatest start, as was just checked.
            unsafe {
                match (self.order == Some(ByteOrder::Big), field.spare < 7) {
                    (false, false) => field.read_column::<false, false>(data, starts, column),
                    (false, true) => field.read_column::<false, true>(data, starts, column),
                    (true, false) => field.read_column::<true, false>(data, starts, column),
                    (true, true) => field.read_column::<true, true>(data, starts, column),
                }
            }
        }
    }
}
