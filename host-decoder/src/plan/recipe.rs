//! Reads the bodies that software tracers mostly write: whole bytes of numbers, strings, and sequences of numbers.
//!
//! It is given only bodies that have been passed over and found whole, so unlike the machine it checks nothing.

use super::run::Field;
use super::strings::string_length;
use super::{Count, Op, Run, Step, Words, pack_span};
use crate::metadata::ByteOrder;

/// The numbers of a sequence are read this many at a time. Too many spare a short one the branch on its length.
const NUMBERS: usize = 8;

/// A body that refers to no field outside it.
#[derive(Debug)]
pub(crate) struct Recipe {
    pub(super) legs: Vec<Leg>,
    pub(super) is_big_endian: bool,
}

/// Fixed fields, perhaps none, and what follows them.
#[derive(Debug)]
pub(super) struct Leg {
    /// In bytes.
    pub align: usize,
    pub bytes: usize,
    pub fields: Vec<Pick>,
    pub tail: Tail,
}

/// How a field comes out of the eight bytes from the one that it starts in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pick {
    pub byte: u8,
    pub shift: u8,
    pub mask: u64,
    /// The sign bit, or 0.
    pub sign: u64,
}

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(super) enum Tail {
    Nothing,
    NullTerminated,
    /// Text ends at its first null.
    Bytes {
        length: Length,
        is_text: bool,
    },
    /// Each of `size` bytes.
    Numbers {
        length: Length,
        size: usize,
        sign: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Length {
    Static(usize),
    /// In the word that is this far from the end, with only fixed fields since; 1 is the last.
    Back(usize),
}

impl Recipe {
    /// `None` if the steps do anything else, or in another byte order.
    pub(super) fn of(steps: &[Step], order: ByteOrder) -> Option<Self> {
        let is_big_endian = order == ByteOrder::Big;
        let picks = |run: &Run| {
            let pick = |field: &Field| field.pick(is_big_endian);
            let is_plain = run.bits().is_multiple_of(8) && run.order.is_none_or(|own| own == order);
            run.fields().iter().map(pick).collect::<Option<Vec<_>>>().filter(|_| is_plain)
        };
        let (mut legs, mut saved) = (Vec::new(), Vec::<(usize, usize)>::new());
        for Step { run, saves, then } in steps {
            if legs.is_empty() && run.start(1) < 8 && (run.bits() > 0 || matches!(then, Op::Repeat { .. })) {
                return None;
            }
            saved.iter_mut().for_each(|(back, _)| *back += run.count());
            saved.extend(saves);
            if saves.iter().any(|(back, _)| *back > run.count()) {
                return None;
            }
            let length = |count| match count {
                Count::Static(count) => u16::try_from(count).ok().map(|count| Length::Static(count.into())),
                Count::Slot(slot) => saved.iter().rfind(|(_, own)| *own == slot).map(|(back, _)| Length::Back(*back)),
            };
            let tail = match *then {
                Op::Nothing => Tail::Nothing,
                Op::NullTerminated { unit: 1 } => Tail::NullTerminated,
                Op::Bytes { count, unit: unit @ (0 | 1) } => Tail::Bytes { length: length(count)?, is_text: unit == 1 },
                Op::Repeat { count, ref element } => {
                    let ([number], size) =
                        (<[Pick; 1]>::try_from(picks(element)?).ok()?, element.stride() as usize / 8);
                    let is_plain = size.is_power_of_two() && number.mask.count_ones() as usize == 8 * size;
                    Tail::Numbers { length: length(count).filter(|_| is_plain)?, size, sign: number.sign }
                }
                _ => return None,
            };
            if !matches!(tail, Tail::Nothing) {
                saved.clear();
            }
            let (align, bytes) = (run.start(1).div_ceil(8) as usize, run.bits() as usize / 8);
            legs.push(Leg { align, bytes, fields: picks(run)?, tail });
        }
        Some(Self { legs, is_big_endian })
    }

    /// Whether its fields are at the same words in every event.
    pub fn is_uniform(&self) -> bool {
        !self.legs.iter().any(|leg| matches!(leg.tail, Tail::Numbers { length: Length::Back(_), .. }))
    }

    /// Appends the `count` words of bodies, each at a bit of its packet.
    pub fn read<'d>(&self, bodies: impl Iterator<Item = (&'d [u8], u64)>, count: usize, words: &mut Words) {
        let first = words.len();
        words.resize(first + count + NUMBERS, 0);
        match self.is_big_endian {
            false => self.fill::<false>(bodies, &mut words[first..]),
            true => self.fill::<true>(bodies, &mut words[first..]),
        }
        words.truncate(first + count);
    }

    #[inline(never)]
    fn fill<'d, const BIG: bool>(&self, bodies: impl Iterator<Item = (&'d [u8], u64)>, words: &mut [u64]) {
        let (mut done, mut spare) = (0, [0; Pick::REACH]);
        for (data, bit) in bodies {
            let mut byte = ((bit + 7) >> 3) as usize;
            for leg in &self.legs {
                byte = (byte + leg.align - 1) & leg.align.wrapping_neg();
                let bytes = window(data, byte, &mut spare);
                for (word, field) in words[done..done + leg.fields.len()].iter_mut().zip(&leg.fields) {
                    *word = (field.bits::<BIG>(bytes) ^ field.sign).wrapping_sub(field.sign);
                }
                (byte, done) = (byte + leg.bytes, done + leg.fields.len());
                match leg.tail {
                    Tail::Nothing => {}
                    Tail::NullTerminated => {
                        let length = string_length(&data[byte..], data.len() - byte, 1);
                        words[done] = pack_span(byte, length);
                        (byte, done) = (byte + length + 1, done + 1);
                    }
                    Tail::Bytes { length, is_text } => {
                        let room = length.after(&words[..done]);
                        let length = if is_text { string_length(&data[byte..], room, 1) } else { room };
                        words[done] = pack_span(byte, length);
                        (byte, done) = (byte + room, done + 1);
                    }
                    Tail::Numbers { length, size, sign } => {
                        let count = length.after(&words[..done]);
                        words[done] = count as u64;
                        done += usize::from(matches!(length, Length::Back(_)));
                        let mut index = 0;
                        loop {
                            let bytes = window(data, byte + index * size, &mut spare);
                            let few = words[done + index..].first_chunk_mut().expect("there are spare words");
                            match size {
                                1 => numbers::<BIG, 1>(bytes, sign, few),
                                2 => numbers::<BIG, 2>(bytes, sign, few),
                                4 => numbers::<BIG, 4>(bytes, sign, few),
                                _ => numbers::<BIG, 8>(bytes, sign, few),
                            }
                            index += NUMBERS;
                            if index >= count {
                                break;
                            }
                        }
                        (byte, done) = (byte + count * size, done + count);
                    }
                }
            }
        }
    }
}

impl Pick {
    /// The bytes that it may touch.
    pub const REACH: usize = u8::MAX as usize + 8;

    #[inline(always)]
    pub fn bits<const BIG: bool>(&self, bytes: &[u8; Self::REACH]) -> u64 {
        number::<BIG, 8>(&bytes[self.byte.into()..]) >> self.shift & self.mask
    }
}

impl Length {
    #[inline(always)]
    fn after(self, words: &[u64]) -> usize {
        match self {
            Self::Static(length) => length,
            Self::Back(back) => words[words.len() - back] as usize,
        }
    }
}

/// The bytes from `first` on. Near the end of `data` they are copied to `spare`.
#[inline(always)]
fn window<'a, const N: usize>(data: &'a [u8], first: usize, spare: &'a mut [u8; N]) -> &'a [u8; N] {
    #[cold]
    fn copied<'a, const N: usize>(rest: &[u8], spare: &'a mut [u8; N]) -> &'a [u8; N] {
        spare[..rest.len()].copy_from_slice(rest);
        spare
    }
    let rest = &data[first..];
    match rest.first_chunk() {
        Some(bytes) => bytes,
        None => copied(rest, spare),
    }
}

/// The unsigned number in the first `SIZE` bytes.
#[inline(always)]
pub(super) fn number<const BIG: bool, const SIZE: usize>(bytes: &[u8]) -> u64 {
    let mut eight = [0; 8];
    eight[..SIZE].copy_from_slice(&bytes[..SIZE]);
    if BIG { u64::from_be_bytes(eight) >> (64 - 8 * SIZE) } else { u64::from_le_bytes(eight) }
}

#[inline(always)]
fn numbers<const BIG: bool, const SIZE: usize>(bytes: &[u8], sign: u64, words: &mut [u64; NUMBERS]) {
    let mut few = [0; NUMBERS];
    for (index, word) in few.iter_mut().enumerate() {
        *word = number::<BIG, SIZE>(&bytes[index * SIZE..]);
    }
    *words = few;
    if sign != 0 {
        words.iter_mut().for_each(|word| *word = (*word ^ sign).wrapping_sub(sign));
    }
}
