//! The format of a data-register scan.
//!
//! A scan is a few zeros, a row of *slots*, then a tail of zeros. On TDI, a slot is a one, then 33 bits of command frames, or zeros.
//! The core answers each with a slot on TDO: a one, a zero for each unused data bit, a one, then up to four bytes.
//! It sends only what a slot asks for, and the tail flushes the last answer through the other devices of the chain, so
//! no byte is lost between scans and neither side needs to know the chain's length.
//!
//! Bit vectors are bytes with the first bit shifted in bit 0 of byte 0.

/// The bits of data in a slot.
pub const SLOT_DATA_BITS: usize = 32;
/// The whole length of a slot.
pub const SLOT_BITS: usize = SLOT_DATA_BITS + 2;
/// Some primitives do not show which cycle of a scan is its first.
pub const LEAD_BITS: usize = 2;
/// Allows for 56 other devices in the chain, and the core's own delay.
pub const TAIL_BITS: usize = 64;

/// The IDCODE of the core's own TAP.
pub const IDCODE: u32 = 0x17FA_B001;
/// The instruction that selects it.
pub const IDCODE_INSTRUCTION: u32 = 0x1;
/// The instruction of the core's own TAP that selects the trace.
pub const TRACE_INSTRUCTION: u32 = 0x8;
/// The Tcl variable in which the generated `openocd.cfg` names the core's user register.
pub const USER_VARIABLE: &str = "tracefab_user";

/// What came back is not a core's answer: no core is selected, or the chain is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no trace core answered the JTAG scan")]
pub struct NoAnswer;

/// One scan of the data register. Scans of 64 slots or more are over 90% data when the core has a backlog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    slots: usize,
    tdi: Vec<u8>,
}

impl Scan {
    /// A scan of at least `slots` slots that carries the command `frames`, which may be empty.
    pub fn new(slots: usize, frames: &[u8]) -> Self {
        let slots = slots.max((8 * frames.len()).div_ceil(SLOT_BITS - 1)).max(1);
        let mut tdi = vec![0; (LEAD_BITS + slots * SLOT_BITS + TAIL_BITS).div_ceil(8)];
        for slot in 0..slots {
            let bits = bits_at(frames, slot * (SLOT_BITS - 1), SLOT_BITS - 1) << 1 | 1;
            let at = LEAD_BITS + slot * SLOT_BITS;
            tdi[at / 8..].iter_mut().zip((bits << (at % 8)).to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        }
        Self { slots, tdi }
    }

    /// The bits to shift in: always whole bytes.
    pub fn tdi(&self) -> &[u8] {
        &self.tdi
    }

    /// The most bytes that this scan can bring.
    pub fn capacity(&self) -> usize {
        self.slots * SLOT_DATA_BITS / 8
    }

    /// Appends the link's bytes in `tdo`, the bits shifted out, to `data`; on an error, those before the fault.
    pub fn read(&self, tdo: &[u8], data: &mut Vec<u8>) -> Result<(), NoAnswer> {
        let start = (0..LEAD_BITS + TAIL_BITS).find(|at| bits_at(tdo, *at, 1) == 1).ok_or(NoAnswer)?;
        // A line stuck high would otherwise read as full slots.
        if tdo.len() != self.tdi.len() || tdo.iter().all(|byte| *byte == 0xFF) {
            return Err(NoAnswer);
        }
        for slot in 0..self.slots {
            let bits = bits_at(tdo, start + slot * SLOT_BITS, SLOT_BITS);
            let unused = (bits >> 1).trailing_zeros() as usize;
            if bits & 1 == 0 || unused > SLOT_DATA_BITS || !unused.is_multiple_of(8) {
                return Err(NoAnswer);
            }
            data.extend(&((bits >> 2) as u32).to_le_bytes()[unused / 8..]);
        }
        Ok(())
    }
}

/// `count` bits from bit `at`; zeros past the end.
fn bits_at(bytes: &[u8], at: usize, count: usize) -> u64 {
    let window = bytes.iter().skip(at / 8).take(8).rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    window >> (at % 8) & ((1 << count) - 1)
}
