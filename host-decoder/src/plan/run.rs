//! Fixed-length fields at constant offsets: where nearly all decoding time goes.

use super::Words;
use super::recipe::Pick;
use crate::metadata::ByteOrder;

/// Fewer events of a class than this are read one by one: a loop per field would mispredict more than it saves.
const COLUMN_ROWS: usize = 6;

const SPARE_ELEMENTS: u64 = 8;

/// The bytes from `first` on, with zeros for those past the end.
#[inline(always)]
fn eight_bytes(data: &[u8], first: usize) -> [u8; 8] {
    #[cold]
    fn padded(data: &[u8], first: usize) -> [u8; 8] {
        std::array::from_fn(|index| data.get(first + index).copied().unwrap_or(0))
    }
    match data.get(first..first + 8).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => padded(data, first),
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

    /// The same in a run that starts on a byte, unless it is too far into that, or spans nine bytes.
    pub(super) fn pick(&self, is_big_endian: bool) -> Option<Pick> {
        let (first, after) = (self.offset % 8, self.spare.checked_sub(self.offset % 8)?);
        let shift = if is_big_endian { after } else { first } as u8;
        Some(Pick { byte: (self.offset / 8).try_into().ok()?, shift, mask: self.mask, sign: self.sign })
    }

    /// The field's bits, for a run that starts at bit `start` of `data`.
    /// `WIDE` is needed for a field that may span nine bytes.
    #[inline(always)]
    pub fn load<const BIG: bool, const WIDE: bool>(&self, data: &[u8], start: u64) -> u64 {
        let position = start + u64::from(self.offset);
        let (byte, bit) = ((position / 8) as usize, position % 8);
        let eight = |skip: usize| eight_bytes(data, byte + skip);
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
    fn word<const BIG: bool, const WIDE: bool>(&self, data: &[u8], start: u64) -> u64 {
        (self.load::<BIG, WIDE>(data, start) ^ self.sign).wrapping_sub(self.sign)
    }
}

/// Evaluates `$then` with the constants `BIG` and `WIDE` that [`Field::load`] takes.
macro_rules! with_load {
    ($is_big:expr, $is_wide:expr, $then:expr) => {
        match ($is_big, $is_wide) {
            (false, false) => with_load!(@ false, false, $then),
            (false, true) => with_load!(@ false, true, $then),
            (true, false) => with_load!(@ true, false, $then),
            (true, true) => with_load!(@ true, true, $then),
        }
    };
    (@ $is_big:literal, $is_wide:literal, $then:expr) => {{
        const BIG: bool = $is_big;
        const WIDE: bool = $is_wide;
        $then
    }};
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
    /// Whether any field may span nine bytes.
    is_wide: bool,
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
        self.is_wide |= first_bit + u64::from(size) > 64;
        self.order = Some(order);
        self.bits += u64::from(size);
    }

    /// Where the run starts if the previous field ends at `position`.
    #[inline(always)]
    pub fn start(&self, position: u64) -> u64 {
        (position + self.align_mask) & !self.align_mask
    }

    pub(super) fn fields(&self) -> &[Field] {
        &self.fields
    }

    #[inline(always)]
    fn is_big(&self) -> bool {
        self.order == Some(ByteOrder::Big)
    }

    /// Appends the fields' words.
    #[inline(always)]
    pub fn read(&self, data: &[u8], start: u64, words: &mut Words) {
        let fields = self.fields.iter();
        with_load!(self.is_big(), self.is_wide, words.extend(fields.map(|it| it.word::<BIG, WIDE>(data, start))));
    }

    /// The distance between repetitions of the run.
    #[inline]
    pub(super) fn stride(&self) -> u64 {
        self.start(self.bits)
    }

    /// Appends the words of `times` repetitions.
    #[inline(always)]
    pub(super) fn read_repeated(&self, data: &[u8], start: u64, times: usize, words: &mut Words) {
        let stride = self.stride();
        match self.fields[..] {
            [field] if !self.is_wide => {
                // Reading a few too many spares short arrays a branch on their length.
                let (end, mut first) = (words.len() + times, start);
                loop {
                    let starts = (0..SPARE_ELEMENTS).map(|index| first + index * stride);
                    match self.is_big() {
                        false => words.extend(starts.map(|start| field.word::<false, false>(data, start))),
                        true => words.extend(starts.map(|start| field.word::<true, false>(data, start))),
                    }
                    if words.len() >= end {
                        return words.truncate(end);
                    }
                    first += SPARE_ELEMENTS * stride;
                }
            }
            [] => {}
            _ => self.read_rows(data, (0..times).map(|index| start + index as u64 * stride), words),
        }
    }

    /// Appends the words of the run at each of `starts`.
    #[inline(never)]
    pub fn read_rows(&self, data: &[u8], starts: impl ExactSizeIterator<Item = u64> + Clone, words: &mut Words) {
        if starts.len() < COLUMN_ROWS {
            return starts.for_each(|start| self.read(data, start, words));
        }
        let (width, first) = (self.fields.len(), words.len());
        words.resize(first + starts.len() * width, 0);
        for (index, &field) in self.fields.iter().enumerate() {
            let column = words[first..].chunks_exact_mut(width).zip(starts.clone());
            with_load!(self.is_big(), self.is_wide && field.spare < 7, {
                match field.sign {
                    0 => column.for_each(|(row, start)| row[index] = field.load::<BIG, WIDE>(data, start)),
                    _ => column.for_each(|(row, start)| row[index] = field.word::<BIG, WIDE>(data, start)),
                }
            });
        }
    }
}
