//! The format's constants, and the columns that a stream's event classes make.

use crate::limits;
use crate::metadata::{EventClass, FieldType, Kind, Length, StreamClass};

pub const GAP_BITS: u32 = 20;
pub const GAP_SIZES: [u32; 4] = [3, 6, 11, GAP_BITS];
pub const RUN_SIZES: [u32; 4] = [2, 4, 6, 8];
pub const CLASS_BITS: u32 = 2;
/// A column with fewer bits is always sent whole.
pub const LEAST_GUESSED_BITS: u32 = 8;

const WIDE_NUMBER_BITS: u32 = 12;
const SHARED_COLUMN_BITS: u32 = 16;
/// More than the most columns can hold.
const TOO_MANY_NUMBERS: usize = limits::COMPRESSED_COLUMNS * SHARED_COLUMN_BITS as usize + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Run,
    Second,
    Miss,
    Literal,
    Time,
}

impl Token {
    /// The tokens by the number of ones that start them. A zero follows, but for the last.
    pub fn ranks(follows_run: bool) -> &'static [Token; 5] {
        use Token::*;
        if follows_run { &[Second, Miss, Literal, Run, Time] } else { &[Literal, Run, Second, Miss, Time] }
    }
}

/// The events of a stream as rows of columns.
#[derive(Debug)]
pub(crate) struct Format {
    pub table_bits: u32,
    /// The most bits that any event has in each column.
    pub widths: Vec<u32>,
    /// As [`StreamClass::events`].
    pub kinds: Vec<Shape>,
}

/// Where one kind of event has its numbers.
#[derive(Debug)]
pub(crate) struct Shape {
    /// Its bits in each column, up to the last that it uses.
    pub bits: Vec<u32>,
    /// As [`Event::words`](crate::Event::words).
    pub numbers: Vec<Number>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub column: usize,
    pub shift: u32,
    pub mask: u64,
    /// The sign bit, or 0.
    sign: u64,
}

impl Number {
    /// Its word, from the value of its column.
    #[inline(always)]
    pub fn word(self, column: u64) -> u64 {
        (column >> self.shift & self.mask ^ self.sign).wrapping_sub(self.sign)
    }

    fn bits(self) -> u32 {
        self.mask.count_ones()
    }
}

impl Format {
    /// `table_entries` is given the bits of all columns.
    pub fn new(stream: &StreamClass, table_entries: impl FnOnce(u32) -> u32) -> Result<Self, String> {
        if stream.events.len() > limits::COMPRESSED_CLASSES {
            return Err(format!("a compressed stream has at most {} event classes", limits::COMPRESSED_CLASSES));
        }
        let shape = |event: &EventClass| {
            let name = event.name.as_deref().unwrap_or_default();
            Shape::new(stream, event).map_err(|problem| format!("the event `{name}` cannot be compressed: {problem}"))
        };
        let kinds = stream.events.iter().map(shape).collect::<Result<Vec<_>, _>>()?;
        let count = kinds.iter().map(|kind| kind.bits.len()).max().unwrap_or(1);
        let width = |column: usize| kinds.iter().filter_map(|kind| kind.bits.get(column)).fold(0, |a, b| a.max(*b));
        let widths: Vec<_> = (0..count).map(width).collect();
        let (entries, allowed) = (table_entries(widths.iter().sum()), limits::COMPRESSION_TABLE);
        if !entries.is_power_of_two() || !allowed.contains(&entries) {
            let (least, most) = allowed.into_inner();
            return Err(format!("`tracefab_compression_table` must be a power of two from {least} to {most}"));
        }
        Ok(Self { table_bits: entries.ilog2(), widths, kinds })
    }

    /// Bits that name a kind.
    pub fn kind_bits(&self) -> u32 {
        self.kinds.len().next_power_of_two().ilog2()
    }

    /// The bits of a difference in each class but the last, which is the whole column.
    pub fn difference_sizes(&self, column: usize) -> [u32; 3] {
        [0, self.widths[column] / 4, self.widths[column] * 9 / 16]
    }
}

impl Shape {
    fn new(stream: &StreamClass, event: &EventClass) -> Result<Self, String> {
        let (mut contexts, mut payload, mut bits) = (Vec::new(), Vec::new(), Vec::new());
        for context in [&stream.common_context, &event.specific_context].into_iter().flatten() {
            flatten(context, &mut contexts)?;
        }
        event.payload.iter().try_for_each(|fields| flatten(fields, &mut payload))?;

        place(&mut payload, &mut bits);
        let key = payload.iter().find(|number| number.bits() >= WIDE_NUMBER_BITS).map_or(0, |number| number.column);
        bits.resize(bits.len().max(1), 0);
        bits[..=key].rotate_right(1);
        for number in payload.iter_mut().filter(|number| number.column <= key) {
            number.column = (number.column + 1) % (key + 1);
        }
        place(&mut contexts, &mut bits);
        if bits.len() > limits::COMPRESSED_COLUMNS {
            return Err(format!("it has over {} numbers", limits::COMPRESSED_COLUMNS));
        }
        Ok(Self { bits, numbers: [contexts, payload].concat() })
    }
}

/// Puts `numbers` into new columns, whose sizes are added to `bits`.
fn place(numbers: &mut [Number], bits: &mut Vec<u32>) {
    let mut room = 0;
    for number in numbers {
        let is_narrow = number.bits() < WIDE_NUMBER_BITS;
        if !is_narrow || number.bits() > room {
            bits.push(0);
        }
        number.column = bits.len() - 1;
        number.shift = bits[number.column];
        bits[number.column] += number.bits();
        room = if is_narrow { SHARED_COLUMN_BITS - bits[number.column] } else { 0 };
    }
}

/// Stops early once there are too many.
fn flatten(ty: &FieldType, numbers: &mut Vec<Number>) -> Result<(), String> {
    match (&ty.kind, ty.bits()) {
        (_, Some(bits)) => {
            let sign = u64::from(ty.integer().is_some_and(|integer| integer.signed)) << (bits.size - 1);
            numbers.push(Number { column: 0, shift: 0, mask: mask(bits.size), sign });
        }
        (Kind::Struct(members), _) => members.iter().try_for_each(|member| flatten(&member.ty, numbers))?,
        (Kind::Array { element, length: Length::Static(length) }, _) => {
            let mut one = Vec::new();
            flatten(element, &mut one)?;
            let count = length.saturating_mul(one.len() as u64).min(TOO_MANY_NUMBERS as u64);
            numbers.extend(one.iter().cycle().take(count as usize));
        }
        _ => return Err("it has a field that is not a number of fixed size".into()),
    }
    numbers.truncate(TOO_MANY_NUMBERS);
    Ok(())
}

/// The low `bits`, of which there may be none.
#[inline(always)]
pub fn mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// `value` as a signed number of `bits`, which must not be 0.
#[inline(always)]
pub fn sign_extended(value: u64, bits: u32) -> u64 {
    ((value << (u64::BITS - bits)) as i64 >> (u64::BITS - bits)) as u64
}
