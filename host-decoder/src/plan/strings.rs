//! Finds the ends of strings.

use wide::u8x16;

/// A bit for each of at most 64 bytes, set if it is 0.
#[inline(always)]
pub(super) fn nulls<const N: usize>(bytes: &[u8; N]) -> u64 {
    let of = |bytes: &[u8; 16]| u64::from(u8x16::new(*bytes).cmp_eq(u8x16::ZERO).move_mask() as u16);
    bytes.as_chunks().0.iter().rfold(0, |nulls, bytes| nulls << 16 | of(bytes))
}

/// The bytes before the first code unit that is zero, or `room` if there is none within that many.
#[inline(always)]
pub(super) fn string_length(bytes: &[u8], room: usize, unit: usize) -> usize {
    // Most strings are short, and this finds their end with no call and no branch on their length.
    if let (Some(first), 1) = (bytes.first_chunk::<32>(), unit) {
        let length = (nulls(first) | 1 << 32).trailing_zeros() as usize;
        if length.min(room.saturating_sub(1)) < 32 {
            return length.min(room);
        }
    }
    long_string_length(&bytes[..room], unit)
}

#[inline(never)]
fn long_string_length(bytes: &[u8], unit: usize) -> usize {
    let null = match unit {
        1 => memchr::memchr(0, bytes),
        _ => bytes.chunks_exact(unit).position(|unit| unit.iter().all(|&byte| byte == 0)).map(|index| index * unit),
    };
    null.unwrap_or(bytes.len())
}
