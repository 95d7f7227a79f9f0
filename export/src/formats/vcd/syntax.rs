//! The words of a VCD: declarations, times and value changes.

use crate::catalog::{Cell, Field, Shape, Timebase};
use crate::escape::{self, Names, put_integer};
use crate::formats::outline::{self, Notation};

/// The end of a value change: a variable's identifier code and a line feed.
pub type Code = Box<[u8]>;

pub struct Signal<'c> {
    pub field: &'c Field,
    code: Code,
    label: Option<Code>,
}

/// Turns ticks into VCD times.
#[derive(Clone)]
pub struct Axis<'c> {
    time: &'c Timebase,
    pub unit: (&'static str, u64),
    /// The tick of time 0.
    pub zero: u64,
    /// Units per tick, if that is whole.
    step: Option<u64>,
    /// The tick of the last time stamp.
    pub written: Option<u64>,
}

impl<'c> Axis<'c> {
    pub fn new(time: &'c Timebase, begin: u64) -> Self {
        let units: [(_, u64); 2] = [("ns", 1_000_000_000), ("ps", 1_000_000_000_000)];
        let unit = units[usize::from(!units[0].1.is_multiple_of(time.hz))];
        // Viewers hold times in 63 bits.
        let zero = if time.scale(begin, unit.1) >> 62 == 0 { 0 } else { begin };
        Self { time, unit, zero, step: unit.1.is_multiple_of(time.hz).then(|| unit.1 / time.hz), written: None }
    }

    #[inline]
    pub fn time_of(&self, tick: u64) -> u64 {
        let ticks = tick - self.zero;
        self.step.map_or_else(|| self.time.scale(ticks, self.unit.1), |step| ticks.saturating_mul(step))
    }

    /// Makes `tick` the time of the changes that follow.
    #[inline]
    pub fn stamp(&mut self, tick: u64, text: &mut Vec<u8>) {
        if self.written.replace(tick) != Some(tick) {
            text.push(b'#');
            put_integer(self.time_of(tick), text);
            text.push(b'\n');
        }
    }
}

/// Writes the declarations.
#[derive(Default)]
pub struct Header {
    pub text: String,
    variables: usize,
    pub scopes: Vec<outline::Scope>,
}

impl Header {
    pub fn variable(&mut self, notation: Notation, bits: u32, name: &str) -> Code {
        let ty = match notation {
            Notation::Unsigned | Notation::Hexadecimal => "wire",
            Notation::Signed => "integer",
            Notation::Real => "real",
            Notation::Text => "string",
        };
        let scope = self.scopes.last_mut().expect("every variable is in a scope");
        scope.signals.push(outline::Signal { name: name.to_owned(), bits, notation });
        // `$` would make a keyword of some codes.
        let (first, radix) = (b'%', usize::from(b'~' - b'%') + 1);
        let digits = std::iter::successors(Some(self.variables), |rest| (rest / radix).checked_sub(1));
        let code: String = digits.map(|digit| char::from(first + (digit % radix) as u8)).collect();
        self.variables += 1;
        let range = if ty == "wire" && bits > 1 { format!(" [{}:0]", bits - 1) } else { String::new() };
        self.text += &format!("$var {ty} {bits} {code} {name}{range} $end\n");
        format!("{code}\n").into_bytes().into()
    }

    pub fn scope<T>(&mut self, name: &str, declare: impl FnOnce(&mut Self) -> T) -> T {
        self.text += &format!("$scope module {name} $end\n");
        self.scopes.push(outline::Scope { name: name.to_owned(), signals: Vec::new() });
        let declared = declare(self);
        self.text += "$upscope $end\n";
        declared
    }

    /// Declares the strobe of an event, and a signal for each of its fields.
    pub fn event<'c>(&mut self, fields: &'c [Field]) -> (Code, Vec<Signal<'c>>) {
        let mut names = Names::default();
        let strobe = self.variable(Notation::Unsigned, 1, &names.claim("fired"));
        let signals = fields.iter().map(|field| {
            let name = names.claim(&escape::identifier(&field.name));
            let code = match &field.shape {
                Shape::Integer(integer) if integer.signed => self.variable(Notation::Signed, integer.bits, &name),
                Shape::Integer(integer) if !integer.hex => self.variable(Notation::Unsigned, integer.bits, &name),
                Shape::Integer(integer) | Shape::Wide(integer) => {
                    self.variable(Notation::Hexadecimal, integer.bits, &name)
                }
                Shape::Bool => self.variable(Notation::Unsigned, 1, &name),
                Shape::Float(_) => self.variable(Notation::Real, 64, &name),
                _ => self.variable(Notation::Text, 1, &name),
            };
            let label =
                field.shape.labels().map(|_| self.variable(Notation::Text, 1, &names.claim(&(name + "_label"))));
            Signal { field, code, label }
        });
        (strobe, signals.collect())
    }
}

impl Signal<'_> {
    #[inline]
    pub fn put(&self, cell: Cell, text: &mut Vec<u8>) {
        let shape = &self.field.shape;
        match shape {
            Shape::Integer(integer) | Shape::Wide(integer) => put_vector(cell.words, integer.bits, &self.code, text),
            Shape::Bool => put_bit(b'0' + u8::from(cell.word() != 0), &self.code, text),
            Shape::Float(bits) => put_real(bits.float(cell.word()), &self.code, text),
            _ => put_string(&self.code, text, |text| shape.put_plain(cell, text)),
        }
        if let Some(code) = &self.label {
            put_string(code, text, |text| shape.put_name(cell.word(), text));
        }
    }

    pub fn put_unknown(&self, text: &mut Vec<u8>) {
        let unknown: &[u8] = match &self.field.shape {
            Shape::Integer(integer) | Shape::Wide(integer) if integer.bits > 1 => b"bx ",
            Shape::Integer(_) | Shape::Bool => b"x",
            Shape::Float(_) => b"rNaN ",
            _ => b"s? ",
        };
        text.extend([unknown, &self.code].concat());
        self.label.iter().for_each(|code| put_string(code, text, |text| text.push(b'?')));
    }
}

#[inline]
pub fn put_bit(bit: u8, code: &[u8], text: &mut Vec<u8>) {
    text.push(bit);
    match code {
        [only, _] => text.extend_from_slice(&[*only, b'\n']),
        _ => text.extend_from_slice(code),
    }
}

/// Writes the low `bits` of `words` without their leading zeros.
#[inline]
pub fn put_vector(words: &[u64], bits: u32, code: &[u8], text: &mut Vec<u8>) {
    if bits == 1 {
        return put_bit(b'0' + (words[0] & 1) as u8, code, text);
    }
    let top = (bits as usize - 1) / 64;
    let word = words[top] & u64::MAX >> (bits.wrapping_neg() % 64);
    text.push(b'b');
    put_binary(word, word.max(1).ilog2() + 1, text);
    words[..top].iter().rev().for_each(|&word| put_binary(word, 64, text));
    put_bit(b' ', code, text);
}

#[inline]
fn put_binary(word: u64, digits: u32, text: &mut Vec<u8>) {
    // The product has a copy of the byte every nine bits, so that each of its bytes starts with another bit.
    let spread = |byte: u8| (u64::from(byte).wrapping_mul(0x8040_2010_0804_0201) >> 7) & 0x0101_0101_0101_0101;
    let bytes = (word << (64 - digits)).to_be_bytes().map(|byte| (spread(byte) | 0x3030_3030_3030_3030).to_le_bytes());
    let end = text.len() + digits as usize;
    text.extend_from_slice(bytes.as_flattened());
    text.truncate(end);
}

#[inline]
fn put_string(code: &[u8], text: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    text.push(b's');
    let start = text.len();
    put(text);
    escape::vcd(text, start);
    put_bit(b' ', code, text);
}

#[inline]
pub fn put_real(value: f64, code: &[u8], text: &mut Vec<u8>) {
    text.push(b'r');
    text.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
    put_bit(b' ', code, text);
}
