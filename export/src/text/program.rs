//! Field types compiled into steps, each a prepared piece of text and the value that follows it.

use std::sync::Arc;

use tracefab_decoder::Packet;
use tracefab_decoder::metadata::{Encoding, FieldType, Integer, Kind, Length, Member};

use super::buffer::{Pen, Piece, TextBuffer};
use super::labels::{Flags, LabelCache, Labels};
use super::{escape, float, printable};
use crate::code::Elf;

/// A static array of scalars is written out step by step if it has no more elements than this.
const UNROLLED: u64 = 16;

#[derive(Clone, Copy)]
pub(super) enum Style {
    FieldName,
    Value,
    Unknown,
    EventName,
    Time,
}

impl Style {
    pub const RESET: &str = "\x1b[0m";

    /// Bright colours are bold twice over, as in Babeltrace.
    pub fn code(self) -> &'static str {
        match self {
            Self::FieldName => "\x1b[36m",
            Self::Value => "\x1b[1m",
            Self::Unknown => "\x1b[1m\x1b[1m\x1b[31m",
            Self::EventName => "\x1b[1m\x1b[1m\x1b[35m",
            Self::Time => "\x1b[1m\x1b[1m\x1b[33m",
        }
    }

    pub fn around(self, color: bool, out: &mut TextBuffer, write: impl FnOnce(&mut TextBuffer)) {
        out.put(if color { self.code() } else { "" }.as_bytes());
        write(out);
        out.put(if color { Self::RESET } else { "" }.as_bytes());
    }
}

pub(super) struct Program(Vec<Step>);

struct Step {
    text: Piece,
    then: Action,
}

enum Action {
    Nothing,
    Skip,
    /// Unsigned, and at most 9 bits.
    Small,
    /// Unsigned, and at most 26 bits.
    Short,
    Unsigned,
    Signed,
    Hexadecimal {
        mask: u64,
    },
    Float(tracefab_decoder::metadata::Bits),
    /// Leaves its word for the next step.
    Label(Arc<Labels>),
    String(Encoding),
    Array {
        length: Option<u64>,
        element: Program,
    },
    Rare(Rare),
}

enum Rare {
    Octal {
        mask: u64,
    },
    Binary {
        size: u32,
    },
    Bool,
    /// A bit array's value, `after` it the end of its style, and its flags.
    BitArray {
        after: &'static str,
        flags: Flags,
    },
    Blob,
    /// An address, then its function and line.
    Code(Arc<Elf>),
    /// The next word is the index of the program to run.
    Choice(Vec<Program>),
}

#[inline(always)]
fn take(words: &mut &[u64]) -> u64 {
    *words.split_off_first().expect("the decoder gives every field its words")
}

impl Program {
    /// Writes values off the front of `words`, and returns the rest.
    pub fn run<'w>(&self, mut words: &'w [u64], packet: Packet, out: &mut TextBuffer) -> &'w [u64] {
        for Step { text, then } in &self.0 {
            match then {
                Action::Nothing => out.with_pen(|pen| pen.piece(text)),
                Action::Small => after(text, out, |pen| pen.small(take(&mut words))),
                Action::Short => after(text, out, |pen| pen.short(take(&mut words))),
                Action::Unsigned => after(text, out, |pen| pen.decimal(take(&mut words))),
                Action::Signed => after(text, out, |pen| pen.signed(take(&mut words) as i64)),
                Action::Hexadecimal { mask } => after(text, out, |pen| pen.hexadecimal(take(&mut words) & mask)),
                Action::Float(bits) => after(text, out, |pen| float::write(bits.float(take(&mut words)), pen)),
                Action::Skip => after(text, out, |_| _ = take(&mut words)),
                Action::Label(labels) => match labels.direct(words[0]) {
                    Some(label) => after(text, out, |pen| pen.piece(label)),
                    None => {
                        out.with_pen(|pen| pen.piece(text));
                        labels.write(words[0], out);
                    }
                },
                Action::String(encoding) => {
                    out.with_pen(|pen| pen.piece(text));
                    let (onward, length) = packet.bytes_onward(take(&mut words));
                    match encoding {
                        Encoding::Utf8 => escape::first_of(onward, length, out),
                        _ => escape::string(encoding.decode(&onward[..length]).as_bytes(), out),
                    }
                }
                Action::Array { length, element } => {
                    out.with_pen(|pen| pen.piece(text));
                    let length = length.unwrap_or_else(|| take(&mut words));
                    words = element.run_elements(length, words, packet, out);
                }
                Action::Rare(rare) => {
                    out.with_pen(|pen| pen.piece(text));
                    words = rare.run(words, packet, out);
                }
            }
        }
        words
    }

    fn run_elements<'w>(&self, length: u64, mut words: &'w [u64], packet: Packet, out: &mut TextBuffer) -> &'w [u64] {
        match self.0.as_slice() {
            [Step { text, then: Action::Small }] => return numbers(length, words, text, out, |pen, n| pen.small(n)),
            [Step { text, then: Action::Short }] => return numbers(length, words, text, out, |pen, n| pen.short(n)),
            [Step { text, then: Action::Hexadecimal { mask } }] => {
                return numbers(length, words, text, out, |pen, number| pen.hexadecimal(number & mask));
            }
            [Step { text, then: Action::Unsigned }] => {
                return numbers(length, words, text, out, |pen, number| pen.decimal(number));
            }
            [Step { text, then: Action::Signed }] => {
                return numbers(length, words, text, out, |pen, number| pen.signed(number as i64));
            }
            _ => {}
        }
        for index in 0..length {
            out.with_pen(|pen| element_name(index, pen));
            words = self.run(words, packet, out);
        }
        words
    }
}

/// Writes an array of plain numbers off the front of `words`, and returns the rest.
#[inline(always)]
fn numbers<'w>(
    length: u64,
    words: &'w [u64],
    text: &Piece,
    out: &mut TextBuffer,
    write: impl Fn(&mut Pen, u64),
) -> &'w [u64] {
    let (elements, rest) = words.split_at(length as usize);
    for (index, &word) in (0..).zip(elements) {
        out.with_pen(
            #[inline(always)]
            |pen| {
                element_name(index, pen);
                pen.piece(text);
                write(pen, word);
            },
        );
    }
    rest
}

#[inline(always)]
fn after(text: &Piece, out: &mut TextBuffer, write: impl FnOnce(&mut Pen)) {
    out.with_pen(
        #[inline(always)]
        |pen| {
            pen.piece(text);
            write(pen);
        },
    );
}

/// `, [1] = `, with no comma before the first.
#[inline(always)]
fn element_name(index: u64, pen: &mut Pen) {
    if index < 10 {
        let (name, first) = (u64::from_le_bytes(*b", [0] = ") + (index << 24), usize::from(index == 0));
        pen.put_first((name >> (8 * first)).to_le_bytes(), 8 - first);
    } else {
        pen.put(*b", [");
        pen.decimal(index);
        pen.put(*b"] = ");
    }
}

impl Rare {
    #[inline(never)]
    fn run<'w>(&self, mut words: &'w [u64], packet: Packet, out: &mut TextBuffer) -> &'w [u64] {
        let word = take(&mut words);
        match self {
            Self::Octal { mask } => {
                let value = word & mask;
                out.with_pen(|pen| pen.digits(value, 3, value.checked_ilog2().unwrap_or(0) / 3 + 1));
            }
            Self::Binary { size } => out.with_pen(|pen| pen.digits(word, 1, *size)),
            Self::Bool => out.put(if word == 0 { b"false" } else { b"true" }),
            Self::BitArray { after, flags } => {
                out.with_pen(|pen| pen.hexadecimal(word));
                out.put(after.as_bytes());
                flags.write(word, out);
            }
            Self::Blob => packet.bytes(word).iter().for_each(|&byte| escape::hexadecimal(b"", byte, b" ", out)),
            Self::Code(elf) => address(elf, word, out),
            Self::Choice(options) => return options[word as usize].run(words, packet, out),
        }
        words
    }
}

/// `84 <sort at main.c:36>`, as far as `elf` knows it.
fn address(elf: &Elf, address: u64, out: &mut TextBuffer) {
    out.with_pen(|pen| pen.hexadecimal(address));
    let Some(function) = elf.function_at(address) else { return };
    out.put(b" <");
    escape::controls(elf.functions()[function].name.as_bytes(), out);
    if let Some((file, line)) = elf.line_at(address) {
        out.put(b" at ");
        escape::controls(file.as_bytes(), out);
        out.put(b":");
        out.with_pen(|pen| pen.decimal(line.into()));
    }
    out.put(b">");
}

pub(super) struct Compiler<'a> {
    color: bool,
    labels: &'a LabelCache,
    steps: Vec<Step>,
    /// Text that no step has yet.
    pending: Vec<u8>,
}

impl<'a> Compiler<'a> {
    pub fn new(color: bool, labels: &'a LabelCache) -> Self {
        Self { color, labels, steps: Vec::new(), pending: Vec::new() }
    }

    /// The program so far; the compiler starts afresh.
    pub fn finish(&mut self) -> Program {
        if !self.pending.is_empty() {
            self.act(Action::Nothing);
        }
        self.steps.shrink_to_fit();
        Program(std::mem::take(&mut self.steps))
    }

    /// The text so far, if there has been no field.
    pub fn take_text(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.pending)
    }

    pub fn text(&mut self, text: &str) {
        self.pending.extend(text.bytes());
    }

    pub fn styled(&mut self, style: Style, content: impl FnOnce(&mut Self)) {
        self.text(if self.color { style.code() } else { "" });
        content(self);
        self.text(if self.color { Style::RESET } else { "" });
    }

    fn act(&mut self, then: Action) {
        let mut pieces = self.pending.chunks(Piece::MAX).map(Piece::new);
        let last = pieces.next_back().unwrap_or_default();
        self.steps.extend(pieces.map(|text| Step { text, then: Action::Nothing }));
        self.steps.push(Step { text: last, then });
        self.pending.clear();
    }

    fn value(&mut self, before: &str, action: Action, after: &str) {
        self.styled(Style::Value, |compiler| {
            compiler.text(before);
            compiler.act(action);
            compiler.text(after);
        });
    }

    fn nested(&self, ty: &FieldType) -> Program {
        let mut compiler = Self::new(self.color, self.labels);
        compiler.field(ty);
        compiler.finish()
    }

    pub fn field(&mut self, ty: &FieldType) {
        match &ty.kind {
            Kind::Integer(integer) if integer.mappings.is_empty() => self.integer(integer),
            Kind::Integer(integer) => {
                self.text("( ");
                self.act(Action::Label(self.labels.get(integer, self.color)));
                self.text(" : container = ");
                self.integer(integer);
                self.text(" )");
            }
            Kind::Float(bits) => self.value("", Action::Float(*bits), ""),
            Kind::Bool(_) => self.value("", Action::Rare(Rare::Bool), ""),
            Kind::BitArray { flags, .. } => {
                let (before, after) = if self.color { (Style::Value.code(), Style::RESET) } else { ("", "") };
                self.text(&format!("{before}0x"));
                self.act(Action::Rare(Rare::BitArray { after, flags: Flags::new(flags, self.color) }));
            }
            Kind::String { encoding, .. } => self.value("\"", Action::String(*encoding), "\""),
            Kind::Blob { .. } => {
                self.text("{ ");
                self.act(Action::Rare(Rare::Blob));
                self.text("}");
            }
            Kind::Struct(members) => self.structure(members, &|_| None),
            Kind::Array { element, length } => {
                self.text("[");
                self.elements(element, length);
                self.text(" ]");
            }
            Kind::Optional { content, .. } => self.optional(content, 1),
            Kind::Variant { .. } => {
                let options = ty.children().map(|option| self.nested(option)).collect();
                self.text("{ ");
                self.act(Action::Rare(Rare::Choice(options)));
                self.text(" }");
            }
        }
    }

    /// `program_of` gives, for a member that is an address, the program that it is in.
    pub fn structure(&mut self, members: &[Member], program_of: &dyn Fn(&str) -> Option<Arc<Elf>>) {
        self.text("{");
        let mut separator = " ";
        for member in members {
            if member.has_role() {
                self.act(Action::Skip);
                continue;
            }
            self.text(std::mem::replace(&mut separator, ", "));
            self.styled(Style::FieldName, |compiler| compiler.text(&printable(&member.name)));
            self.text(" = ");
            match program_of(&member.name) {
                Some(elf) => self.value("0x", Action::Rare(Rare::Code(elf)), ""),
                None => self.field(&member.ty),
            }
        }
        self.text(" }");
    }

    /// Optionals directly inside one another, `depth` so far, are one `<none>` if any is absent.
    fn optional(&mut self, content: &FieldType, depth: usize) {
        let mut present = Self::new(self.color, self.labels);
        if let Kind::Optional { content, .. } = &content.kind {
            present.optional(content, depth + 1);
        } else {
            present.text(&"{ ".repeat(depth));
            present.field(content);
            present.text(&" }".repeat(depth));
        }
        let mut absent = Self::new(self.color, self.labels);
        absent.text("<none>");
        self.act(Action::Rare(Rare::Choice(vec![absent.finish(), present.finish()])));
    }

    fn elements(&mut self, element: &FieldType, length: &Length) {
        match *length {
            Length::Static(length @ ..=UNROLLED) if element.bits().is_some() => {
                for index in 0..length {
                    self.text(&format!("{} [{index}] = ", if index == 0 { "" } else { "," }));
                    self.field(element);
                }
            }
            _ => {
                let length = if let Length::Static(length) = *length { Some(length) } else { None };
                self.act(Action::Array { length, element: self.nested(element) });
            }
        }
    }

    fn integer(&mut self, integer: &Integer) {
        // A negative value shows as its two's complement in whole digits.
        let mask = |digit_bits: u32| u64::MAX >> 64u32.saturating_sub(integer.size().next_multiple_of(digit_bits));
        match integer.base {
            2 => self.value("0b", Action::Rare(Rare::Binary { size: integer.size() }), ""),
            8 => self.value("0", Action::Rare(Rare::Octal { mask: mask(3) }), ""),
            16 => self.value("0x", Action::Hexadecimal { mask: mask(4) }, ""),
            _ if integer.signed => self.value("", Action::Signed, ""),
            _ if integer.size() <= 9 => self.value("", Action::Small, ""),
            _ if integer.size() <= 26 => self.value("", Action::Short, ""),
            _ => self.value("", Action::Unsigned, ""),
        }
    }
}
