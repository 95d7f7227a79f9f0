//! Where a RISC-V instruction sends control.

use super::Elf;

/// `ra` and `t0`, which the ISA manual sets aside for return addresses.
const LINK_REGISTERS: [u32; 2] = [1, 5];
const TRAP_RETURNS: [u32; 3] = [0x3020_0073, 0x1020_0073, 0x7b20_0073];

/// What an instruction does to the flow of control. A `target` is known unless a register holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch { target: u64 },
    Jump { target: Option<u64> },
    Call { target: Option<u64> },
    Return,
    TrapReturn,
}

impl Elf {
    /// What the instruction at `address` does, and the address after it; `None` if there is no RISC-V code there.
    #[inline]
    pub(super) fn flow_at(&self, address: u64) -> Option<(Flow, u64)> {
        self.code.iter().find_map(|code| {
            let bytes = code.bytes.get(usize::try_from(address.checked_sub(code.start)?).ok()?..)?;
            let mask = if code.is_32_bit { u32::MAX.into() } else { u64::MAX };
            let at = |offset: i64| address.wrapping_add_signed(offset) & mask;
            let half = u16::from_le_bytes(*bytes.first_chunk()?);
            Some(match half & 3 {
                3 => (full(u32::from_le_bytes(*bytes.first_chunk()?), at), at(4)),
                _ => (compressed(half.into(), code.is_32_bit, at), at(2)),
            })
        })
    }
}

fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}

/// A signed offset. Each of `parts`, from the top down to bit 1, is its lowest bit in `word` and its length.
fn offset(word: u32, parts: &[(u32, u32)]) -> i64 {
    let value = parts.iter().fold(0, |value, &(lowest, count)| value << count | i64::from(bits(word, lowest, count)));
    let spare = 64 - parts.iter().map(|part| part.1).sum::<u32>();
    (value << spare >> spare) << 1
}

fn through_register(destination: u32, source: u32) -> Flow {
    match [destination, source].map(|register| LINK_REGISTERS.contains(&register)) {
        [true, _] => Flow::Call { target: None },
        [false, true] => Flow::Return,
        [false, false] => Flow::Jump { target: None },
    }
}

#[inline]
fn full(word: u32, at: impl Fn(i64) -> u64) -> Flow {
    let destination = bits(word, 7, 5);
    match bits(word, 0, 7) {
        0x63 => Flow::Branch { target: at(offset(word, &[(31, 1), (7, 1), (25, 6), (8, 4)])) },
        0x67 => through_register(destination, bits(word, 15, 5)),
        0x6f => {
            let target = Some(at(offset(word, &[(31, 1), (12, 8), (20, 1), (21, 10)])));
            if LINK_REGISTERS.contains(&destination) { Flow::Call { target } } else { Flow::Jump { target } }
        }
        _ if TRAP_RETURNS.contains(&word) => Flow::TrapReturn,
        _ => Flow::Next,
    }
}

fn compressed(half: u32, is_32_bit: bool, at: impl Fn(i64) -> u64) -> Flow {
    let far = || Some(at(offset(half, &[(12, 1), (8, 1), (9, 2), (6, 1), (7, 1), (2, 1), (11, 1), (3, 3)])));
    let (source, has_second_source) = (bits(half, 7, 5), bits(half, 2, 5) != 0);
    match (bits(half, 0, 2), bits(half, 13, 3)) {
        (1, 1) if is_32_bit => Flow::Call { target: far() },
        (1, 5) => Flow::Jump { target: far() },
        (1, 6 | 7) => Flow::Branch { target: at(offset(half, &[(12, 1), (5, 2), (2, 1), (10, 2), (3, 2)])) },
        (2, 4) if source != 0 && !has_second_source => through_register(bits(half, 12, 1), source),
        _ => Flow::Next,
    }
}
