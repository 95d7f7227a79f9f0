//! Replies, which travel between packets and can be found without metadata.
//!
//! | Bytes | Content |
//! |---|---|
//! | 0 to 3 | [`REPLY_MAGIC`] |
//! | 4 to 6 | The deflated metadata's length, little-endian |
//! | 7 | Bits 0 to 3: count; 4: armed; 5: triggered; 6: done; 7: the metadata follows |
//!
//! Then come the metadata if it was asked for, and the little-endian CRC-32 of all before it.

use super::deflate::{deflate, inflate};
use crate::layout::CRC_BITS;

/// The bytes that every reply starts with.
pub const REPLY_MAGIC: [u8; 4] = [0xC2, 0x7F, 0xAB, 0x01];
/// Bytes before the metadata. The last of them is the status.
pub const REPLY_PREFIX_BYTES: usize = 8;
/// The width of a reply's count of commands.
pub const COUNT_BITS: u32 = 4;
/// Most commands between two replies for which the count is unambiguous.
pub const MAX_BATCH: usize = (1 << COUNT_BITS) - 1;

const CRC_BYTES: usize = CRC_BITS as usize / 8;

/// The state of a core. Without a recorder, the flags are false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// Writes and pulses accepted since reset, modulo 16.
    pub count: u8,
    /// The recorder waits for a trigger.
    pub armed: bool,
    /// A trigger has come.
    pub triggered: bool,
    /// The window around the trigger has been sent.
    pub done: bool,
}

impl Status {
    /// How many writes and pulses the core accepted between `earlier` and this status.
    pub fn accepted_since(self, earlier: Status) -> usize {
        usize::from(self.count.wrapping_sub(earlier.count)) & MAX_BATCH
    }
}

/// What a core answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// Its state.
    pub status: Status,
    /// The core's TSDL, in answer to [`super::Command::DESCRIBE`].
    pub metadata: Option<String>,
}

/// Why some bytes are not a [`Reply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    /// Nothing is wrong so far. A damaged length can ask for up to 16 MiB.
    #[error("the reply is cut off before byte {needed}")]
    Incomplete {
        /// How many bytes it takes to tell more.
        needed: usize,
    },
    /// They fail its checks.
    #[error("not an intact reply")]
    Damaged,
}

impl Reply {
    /// The reply at the start of `bytes`, and its length.
    pub fn parse(bytes: &[u8]) -> Result<(Self, usize), ReplyError> {
        if bytes.iter().zip(REPLY_MAGIC).any(|(byte, magic)| *byte != magic) {
            return Err(ReplyError::Damaged);
        }
        let &[.., a, b, c, status] =
            bytes.first_chunk::<REPLY_PREFIX_BYTES>().ok_or(ReplyError::Incomplete { needed: REPLY_PREFIX_BYTES })?;
        let length = u32::from_le_bytes([a, b, c, 0]) as usize;
        let flag = |bit: u32| status >> (COUNT_BITS + bit) & 1 == 1;
        let end = REPLY_PREFIX_BYTES + if flag(3) { length } else { 0 };
        let (_, needed) = checked(bytes, end)?;
        let metadata =
            flag(3).then(|| inflate(&bytes[REPLY_PREFIX_BYTES..end]).ok_or(ReplyError::Damaged)).transpose()?;
        let status = Status { count: status & MAX_BATCH as u8, armed: flag(0), triggered: flag(1), done: flag(2) };
        Ok((Self { status, metadata }, needed))
    }
}

/// The first `end` bytes if their CRC follows them, and the length of both.
pub(super) fn checked(bytes: &[u8], end: usize) -> Result<(&[u8], usize), ReplyError> {
    let needed = end + CRC_BYTES;
    let (checked, crc) = bytes.get(..needed).ok_or(ReplyError::Incomplete { needed })?.split_at(end);
    if crc32fast::hash(checked).to_le_bytes() == crc { Ok((checked, needed)) } else { Err(ReplyError::Damaged) }
}

/// The reply with `metadata`, without its CRC and with a status byte of zero. Zeros fill the last word of `word_bytes`.
pub fn reply_rom(metadata: &str, word_bytes: usize) -> Vec<u8> {
    let mut deflated = deflate(metadata);
    deflated.resize(deflated.len().next_multiple_of(word_bytes), 0);
    assert!(deflated.len() >> 24 == 0, "the limits of a schema keep its metadata far shorter");
    [&REPLY_MAGIC[..], &(deflated.len() as u32).to_le_bytes(), &deflated].concat()
}
