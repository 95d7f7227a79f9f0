//! What the programs in `examples/` share. The scripts beside this crate's manifest run them.

/// The bits of a CTF packet.
#[derive(Debug)]
pub struct Bits {
    bytes: Vec<u8>,
    len: usize,
    is_big_endian: bool,
}

impl Bits {
    /// None yet, in this byte order.
    pub fn new(is_big_endian: bool) -> Self {
        Self { bytes: Vec::new(), len: 0, is_big_endian }
    }

    /// How many there are.
    pub fn position(&self) -> usize {
        self.len
    }

    /// Pads to a multiple of `bits`.
    pub fn align(&mut self, bits: usize) {
        self.len = self.len.next_multiple_of(bits);
    }

    /// Appends the low `size` bits of `value`.
    pub fn put(&mut self, value: u64, size: usize) {
        let (byte, bit) = (self.len / 8, self.len % 8);
        let top = u128::from(value) << (128 - size);
        let placed = match self.is_big_endian {
            true => (top >> bit).to_be_bytes(),
            false => (top >> (128 - size) << bit).to_le_bytes(),
        };
        self.bytes.resize(byte + placed.len(), 0);
        self.bytes[byte..].iter_mut().zip(placed).for_each(|(byte, bits)| *byte |= bits);
        self.len += size;
    }

    /// Pads to a whole byte.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.resize(self.len.div_ceil(8), 0);
        self.bytes
    }
}
