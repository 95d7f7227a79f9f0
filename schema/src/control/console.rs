//! The design's own UART, carried on the core's.
//!
//! The design's bytes travel between packets: [`MAGIC`], their number in two bytes with the low one first, the bytes,
//! and the little-endian CRC-32 of all before it. Each of the host's bytes travels in a frame like a command's, under
//! another key. The core has no room to keep them, so the host spaces them out with zeros.

use super::command::keyed_frame;
use super::reply::{ReplyError, checked};

/// The start of the design's bytes.
pub const MAGIC: [u8; 4] = [0xC2, 0x7F, 0xAB, 0x02];
/// The magic number and the count.
pub const PREFIX_BYTES: usize = 6;
/// The first state of the key of the host's frames: half the generator's period from the commands'.
pub const KEY_SEED: u8 = 0b100_0001;
/// The link must be this many times as fast as the console.
pub const LEAST_RATIO: u32 = 2;
/// Bits that the core may take over a byte: one until its next tick, ten of its own, and half for the host's error.
const SPACING_BITS: f64 = 11.5;

/// The design's bytes at the start of `bytes`, and the length of their frame.
pub fn parse(bytes: &[u8]) -> Result<(&[u8], usize), ReplyError> {
    if bytes.iter().zip(MAGIC).any(|(byte, magic)| *byte != magic) {
        return Err(ReplyError::Damaged);
    }
    let &[.., low, high] =
        bytes.first_chunk::<PREFIX_BYTES>().ok_or(ReplyError::Incomplete { needed: PREFIX_BYTES })?;
    let (frame, length) = checked(bytes, PREFIX_BYTES + usize::from(u16::from_le_bytes([low, high])))?;
    Ok((&frame[PREFIX_BYTES..], length))
}

/// What to send on a link of `baud` for the design to receive `byte` at `console_baud`.
pub fn frame(byte: u8, baud: u32, console_baud: u32) -> Vec<u8> {
    let mut frame = keyed_frame(KEY_SEED, &[byte]);
    let spacing = (SPACING_BITS / 10.0 * f64::from(baud) / f64::from(console_baud)).ceil() as usize;
    frame.resize(frame.len().max(spacing), 0);
    frame
}
