//! Parquet's encoding of small numbers.

use crate::escape::put_leb128;

/// A hybrid of runs and bit-packed groups of eight.
#[derive(Clone, Default)]
pub struct Runs {
    pub width: u32,
    pub count: usize,
    encoded: Vec<u8>,
    /// The bit-packed numbers that are not in `encoded` yet, and their count.
    literal: Vec<u8>,
    literal_count: usize,
    /// The run in progress.
    value: u32,
    repeats: usize,
}

impl Runs {
    /// Shorter runs are smaller bit-packed.
    const MIN_RUN: usize = 32;

    pub fn new(width: u32) -> Self {
        Self { width, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, value: u32, count: usize) {
        if value != self.value && count > 0 {
            self.end_run();
            self.value = value;
        }
        self.repeats += count;
        self.count += count;
    }

    /// Makes these `count` bits, of which those at the ascending positions `ones` are set.
    pub fn mark(&mut self, ones: &[u32], count: usize) {
        if ones.len() == count {
            self.push(1, count);
        } else if ones.len() * Self::MIN_RUN < count {
            for &one in ones {
                self.push(0, one as usize - self.count);
                self.push(1, 1);
            }
            self.push(0, count - self.count);
        } else {
            self.pack(0, count);
            ones.iter().for_each(|&one| self.literal[one as usize / 8] |= 1 << (one % 8));
            self.count = count;
        }
    }

    #[inline]
    fn end_run(&mut self) {
        let repeats = std::mem::take(&mut self.repeats);
        if repeats < Self::MIN_RUN {
            return self.pack(self.value, repeats);
        }
        let to_whole_group = self.literal_count.wrapping_neg() % 8;
        self.pack(self.value, to_whole_group);
        self.end_literal();
        put_leb128(((repeats - to_whole_group) as u64) << 1, &mut self.encoded);
        self.encoded.extend_from_slice(&self.value.to_le_bytes()[..self.width.div_ceil(8) as usize]);
    }

    #[inline]
    fn pack(&mut self, value: u32, count: usize) {
        let (width, first) = (self.width as usize, self.literal_count);
        self.literal_count += count;
        // Zeros to spare, so that each number is placed by one 64-bit write.
        let needed = self.literal_count * width / 8 + 40;
        if self.literal.len() < needed {
            self.literal.resize(needed + 256, 0);
        }
        for bit in (first..self.literal_count).map(|index| index * width).take_while(|_| value != 0) {
            let bytes = self.literal[bit / 8..].first_chunk_mut().expect("there are bytes to spare");
            *bytes = (u64::from_le_bytes(*bytes) | u64::from(value) << (bit % 8)).to_le_bytes();
        }
    }

    fn end_literal(&mut self) {
        let groups = std::mem::take(&mut self.literal_count).div_ceil(8);
        if groups > 0 {
            put_leb128((groups as u64) << 1 | 1, &mut self.encoded);
            let bytes = &mut self.literal[..groups * self.width as usize];
            self.encoded.extend_from_slice(bytes);
            bytes.fill(0);
        }
    }

    /// Moves the numbers to the end of `page`.
    pub fn finish(&mut self, page: &mut Vec<u8>) {
        self.end_run();
        self.end_literal();
        page.append(&mut self.encoded);
        self.count = 0;
    }
}
