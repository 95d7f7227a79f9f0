//! Bits in little-endian order.

/// A growing run of bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    bytes: Vec<u8>,
    /// Bits of the last byte that are not in use.
    spare: u32,
}

impl Bits {
    pub fn len(&self) -> u64 {
        8 * self.bytes.len() as u64 - u64::from(self.spare)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Moves on to the start of a byte.
    #[inline]
    pub fn align(&mut self) {
        self.spare = 0;
    }

    /// Appends the low `size` bits of `word`.
    #[inline]
    pub fn put(&mut self, word: u64, size: u32) {
        let used = (8 - self.spare) % 8;
        let before = if used > 0 { self.bytes.pop().unwrap_or(0) } else { 0 };
        let bits = u128::from(word & u64::MAX >> (64 - size)) << used | u128::from(before);
        let end = self.bytes.len() + (used + size).div_ceil(8) as usize;
        // A copy of a fixed size is much quicker than one of the exact size.
        self.bytes.extend_from_slice(&bits.to_le_bytes());
        self.bytes.truncate(end);
        self.spare = (used + size).wrapping_neg() % 8;
    }

    /// Appends whole bytes, from the start of one.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.spare = 0;
    }

    /// Appends `other`, from the start of a byte.
    pub fn append(&mut self, other: &Self) {
        self.put_bytes(&other.bytes);
        self.spare = other.spare;
    }

    /// Overwrites bytes from the start.
    pub fn patch(&mut self, start: &Self) {
        self.bytes[..start.bytes.len()].copy_from_slice(&start.bytes);
    }
}
