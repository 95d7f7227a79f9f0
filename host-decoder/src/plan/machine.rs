//! Executes steps on a packet's bytes.

use super::strings::string_length;
use super::{Count, Op, Plan, Register, Run, Step, Words, pack_span, unpack_span};
use crate::metadata::{ByteOrder, Role};
use crate::{Fault, limits};

/// The clock's next value, given its low bits: it has wrapped at most once. A full 64 bits may also step back.
#[inline(always)]
pub(crate) fn advance_clock(clock: u64, low_bits: u64, mask: u64) -> u64 {
    clock.wrapping_add(low_bits.wrapping_sub(clock) & mask)
}

pub(crate) struct Machine {
    pub clock: u64,
    pub uuid: Option<[u8; 16]>,
    /// Why the last call returned `None`. It is kept here so that results fit in registers.
    pub fault: Fault,
    slots: Vec<u64>,
    /// Value and size; a size of 0 if the field has not been met.
    registers: [(u64, u32); Register::COUNT],
    order: Option<ByteOrder>,
    variable_size: u32,
    values_left: u64,
    /// Bytes of strings and BLOBs in the current event.
    bytes: usize,
}

impl Machine {
    pub fn new(plan: &Plan) -> Self {
        Self {
            clock: 0,
            uuid: None,
            bytes: 0,
            fault: Fault::CutOff,
            slots: vec![0; plan.slots],
            registers: Default::default(),
            order: None,
            variable_size: 0,
            values_left: 0,
        }
    }

    pub fn start_packet(&mut self) {
        (self.clock, self.uuid, self.order, self.registers) = Default::default();
        self.start_event();
    }

    #[inline]
    pub fn start_event(&mut self) {
        self.bytes = 0;
        self.values_left = limits::EVENT_VALUES as u64;
    }

    /// How much the current event holds beyond its words: its strings, in words, and its elements, which may be empty.
    #[inline]
    pub fn weight(&self) -> usize {
        self.bytes / 8 + limits::EVENT_VALUES - self.values_left as usize
    }

    /// The value and size of the latest field for `register`, which is then forgotten.
    pub fn take(&mut self, register: Register) -> Option<(u64, u32)> {
        Some(std::mem::take(&mut self.registers[register.index()])).filter(|&(_, size)| size > 0)
    }

    #[cold]
    fn fail<T>(&mut self, fault: Fault) -> Option<T> {
        self.fault = fault;
        None
    }

    /// Decodes from bit `position` of `data` to no further than bit `end`, which is within `data`.
    /// Returns the position after the last field.
    #[inline(never)]
    pub fn run(&mut self, steps: &[Step], data: &[u8], position: u64, end: u64, words: &mut Words) -> Option<u64> {
        self.run_inline(steps, data, position, end, words)
    }

    /// [`run`](Self::run), for the loop over events.
    #[inline(always)]
    pub fn run_inline(
        &mut self,
        steps: &[Step],
        data: &[u8],
        mut position: u64,
        end: u64,
        words: &mut Words,
    ) -> Option<u64> {
        for Step { run, saves, then } in steps {
            let start = run.start(position);
            position = start + run.bits();
            if position > end {
                return self.fail(Fault::PastContent);
            }
            run.read(data, start, words);
            for &(back, slot) in saves {
                self.slots[slot] = words[words.len() - back];
            }
            match then {
                Op::Nothing => {}
                Op::NullTerminated { unit } => {
                    let start = position.div_ceil(8) as usize;
                    let room = ((end / 8) as usize).saturating_sub(start);
                    let length = string_length(&data[start..], room, *unit);
                    if length + unit > room {
                        return self.fail(Fault::PastContent);
                    }
                    self.push_span(start, length, words)?;
                    position = (start + length + unit) as u64 * 8;
                }
                Op::Bytes { count, unit } => {
                    let (start, count) = (position.div_ceil(8), self.count(*count));
                    if start.saturating_add(count) > end / 8 {
                        return self.fail(Fault::PastContent);
                    }
                    let (first, room) = (start as usize, count as usize);
                    let length = if *unit == 0 { room } else { string_length(&data[first..], room, *unit) };
                    self.push_span(first, length, words)?;
                    position = (start + count) * 8;
                }
                Op::Repeat { count, element } => position = self.repeat(*count, element, data, position, end, words)?,
                _ => position = self.run_rare(then, data, position, end, words)?,
            }
        }
        Some(position)
    }

    /// Kept apart so that the loop of `run` stays small.
    #[inline(never)]
    fn run_rare(&mut self, op: &Op, data: &[u8], position: u64, end: u64, words: &mut Words) -> Option<u64> {
        let after_last = words.len();
        match *op {
            Op::Note { back, register, size } => {
                let size = if size == 0 { self.variable_size } else { size };
                let mask = u64::MAX >> (64 - size);
                let word = words[after_last - back] & mask;
                self.registers[register.index()] = (word, size);
                if matches!(register, Register::Role(Role::Timestamp)) {
                    self.clock = advance_clock(self.clock, word, mask);
                }
            }
            Op::Reverse { back, size, signed } => {
                let word = &mut words[after_last - back];
                let (top, spare) = (word.reverse_bits(), 64 - size);
                *word = if signed { (top as i64 >> spare) as u64 } else { top >> spare };
            }
            Op::Order(order) => {
                if self.order.replace(order).is_some_and(|last| last != order) && !position.is_multiple_of(8) {
                    return self.fail(Fault::ByteOrderChange);
                }
            }
            Op::Uuid { blob: true } => self.uuid = data[unpack_span(words[after_last - 1])].try_into().ok(),
            Op::Uuid { blob: false } => self.uuid = words.last_chunk().map(|bytes| bytes.map(|byte| byte as u8)),
            Op::VariableInteger { signed } => return self.variable_integer(signed, data, position, end, words),
            Op::Optional { ref choices, ref content, ref saves } => {
                let is_present = choices.choose(self.slots[choices.slot]).is_some();
                words.push(is_present.into());
                if is_present {
                    return self.run(content, data, position, end, words);
                }
                // A length that refers to an absent field must fail, not take an earlier event's value.
                saves.iter().for_each(|&slot| self.slots[slot] = u64::MAX);
            }
            Op::Variant { ref choices, ref options } => {
                let selector = self.slots[choices.slot];
                let Some(option) = choices.choose(selector) else { return self.fail(Fault::Selector(selector)) };
                words.push(option as u64);
                return self.run(&options[option], data, position, end, words);
            }
            Op::Array { count, ref element } => return self.array(count, element, data, position, end, words),
            Op::Nothing | Op::NullTerminated { .. } | Op::Bytes { .. } | Op::Repeat { .. } => {
                unreachable!("`run` handles the common operations")
            }
        }
        Some(position)
    }

    #[inline]
    fn count(&self, count: Count) -> u64 {
        match count {
            Count::Static(count) => count,
            Count::Slot(slot) => self.slots[slot],
        }
    }

    #[inline]
    fn push_span(&mut self, start: usize, length: usize, words: &mut Words) -> Option<()> {
        self.bytes += length;
        if self.bytes > limits::EVENT_BYTES {
            return self.fail(Fault::TooLarge);
        }
        words.push(pack_span(start, length));
        Some(())
    }

    #[inline]
    fn spend(&mut self, values: u64) -> Option<()> {
        let Some(left) = self.values_left.checked_sub(values) else { return self.fail(Fault::TooLarge) };
        self.values_left = left;
        Some(())
    }

    /// The length of an array, which is its first word if it is dynamic.
    #[inline(always)]
    fn length(&self, count: Count, words: &mut Words) -> u64 {
        let length = self.count(count);
        if matches!(count, Count::Slot(_)) {
            words.push(length);
        }
        length
    }

    #[inline(always)]
    fn repeat(
        &mut self,
        count: Count,
        run: &Run,
        data: &[u8],
        position: u64,
        end: u64,
        words: &mut Words,
    ) -> Option<u64> {
        let (length, start) = (self.length(count, words), run.start(position));
        let after = length.wrapping_sub(1).saturating_mul(run.stride()).saturating_add(start + run.bits());
        let after = std::hint::select_unpredictable(length == 0, position, after);
        if after > end {
            return self.fail(Fault::PastContent);
        }
        self.spend(length.saturating_mul(run.count().max(1) as u64))?;
        run.read_repeated(data, start, length as usize, words);
        Some(after)
    }

    fn array(
        &mut self,
        count: Count,
        element: &[Step],
        data: &[u8],
        mut position: u64,
        end: u64,
        words: &mut Words,
    ) -> Option<u64> {
        let length = self.length(count, words);
        self.spend(length)?;
        for _ in 0..length {
            let (words_before, left_before) = (words.len(), self.values_left);
            position = self.run(element, data, position, end, words)?;
            // Inner arrays have paid for their words, and the element for its first.
            self.spend(((words.len() - words_before) as u64).saturating_sub(left_before - self.values_left + 1))?;
        }
        Some(position)
    }

    fn variable_integer(
        &mut self,
        signed: bool,
        data: &[u8],
        position: u64,
        end: u64,
        words: &mut Words,
    ) -> Option<u64> {
        const MAX_BYTES: usize = 10;
        let start = position.div_ceil(8) as usize;
        let room = data.get(start..(end / 8) as usize).unwrap_or_default();
        let Some(last) = room.iter().take(MAX_BYTES).position(|byte| byte & 0x80 == 0) else {
            return self.fail(if room.len() >= MAX_BYTES { Fault::Oversized } else { Fault::PastContent });
        };
        let size = 7 * (last as u32 + 1);
        let value = room[..=last].iter().rfold(0, |value, byte| value << 7 | i128::from(byte & 0x7f));
        let word = if signed {
            i64::try_from(value << (128 - size) >> (128 - size)).map(|value| value as u64)
        } else {
            u64::try_from(value)
        };
        let Ok(word) = word else { return self.fail(Fault::Oversized) };
        words.push(word);
        self.variable_size = size.min(64);
        Some((start + last + 1) as u64 * 8)
    }
}
