//! Turns field types into steps.

use super::links::Links;
use super::{Count, Op, Register, Run, Step, only_run};
use crate::metadata::{Bits, ByteOrder, Dialect, FieldType, Kind, Length, Member, TraceClass};

/// A static array of fixed fields joins the run around it if it has no more words than this.
const UNROLLED_WORDS: usize = 16;

pub(super) struct Compiler<'a> {
    pub links: &'a Links,
    /// Whether fields of different byte orders could share a byte, which must then be checked for.
    pub checks_order: bool,
    is_tsdl: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(trace: &TraceClass, links: &'a Links) -> Self {
        // By byte order: whether a field may start, and whether one may end, within a byte.
        let (mut starts, mut ends) = ([false; 2], [false; 2]);
        let events = trace.streams.iter().flat_map(|stream| &stream.events);
        let scopes = (trace.streams.iter().flat_map(|s| [&s.packet_context, &s.event_header, &s.common_context]))
            .chain(events.flat_map(|event| [&event.specific_context, &event.payload]))
            .chain([&trace.packet_header]);
        for ty in scopes.flatten() {
            ty.walk(&mut |ty| {
                if let Some(bits) = ty.bits() {
                    starts[bits.order as usize] |= ty.align < 8;
                    ends[bits.order as usize] |= ty.align < 8 || bits.size % 8 != 0;
                }
            });
        }
        let checks_order = (starts[0] && ends[1]) || (starts[1] && ends[0]);
        Self { links, checks_order, is_tsdl: trace.dialect == Dialect::Ctf1 }
    }

    /// The steps for structures that follow one another.
    pub fn scopes<const N: usize>(&self, scopes: [&Option<FieldType>; N]) -> Vec<Step> {
        let mut builder = Builder::new(self);
        scopes.into_iter().flatten().for_each(|ty| builder.field(ty));
        builder.finish()
    }

    /// As [`scopes`](Self::scopes), and notes the members that are known by their names.
    pub fn packet_scope(&self, scope: &Option<FieldType>) -> Vec<Step> {
        let Some(ty) = scope else { return Vec::new() };
        let mut builder = Builder::new(self);
        builder.align(ty.align);
        for member in ty.members() {
            builder.member(member);
            let register = match &*member.name {
                "compression_scheme" if self.is_tsdl => Register::Compression,
                "encryption_scheme" if self.is_tsdl => Register::Encryption,
                _ => continue,
            };
            if let Some(integer) = member.ty.integer() {
                builder.after_word(Op::Note { back: 0, register, size: integer.size() });
            }
        }
        builder.finish()
    }

    fn alone(&self, ty: &FieldType) -> Vec<Step> {
        let mut builder = Builder::new(self);
        builder.field(ty);
        builder.finish()
    }
}

struct Builder<'a> {
    compiler: &'a Compiler<'a>,
    steps: Vec<Step>,
    run: Run,
    /// What to do with words of `run` once it is read. Until then `back` is the number of words up to the one meant.
    deferred: Vec<Op>,
    /// Likewise, each with its slot.
    saves: Vec<(usize, usize)>,
}

impl<'a> Builder<'a> {
    fn new(compiler: &'a Compiler<'a>) -> Self {
        Self { compiler, steps: Vec::new(), run: Run::default(), deferred: Vec::new(), saves: Vec::new() }
    }

    fn finish(mut self) -> Vec<Step> {
        self.push(Op::Nothing);
        self.steps
    }

    /// Ends the run with `then`.
    fn push(&mut self, then: Op) {
        let mut run = std::mem::take(&mut self.run);
        let after_last = run.count() + 1;
        for mut op in self.deferred.drain(..) {
            if let Op::Reverse { back, .. } | Op::Note { back, .. } = &mut op {
                *back = after_last - *back;
            }
            self.steps.push(Step { run: std::mem::take(&mut run), saves: Vec::new(), then: op });
        }
        let saves: Vec<_> = self.saves.drain(..).map(|(word, slot)| (after_last - word, slot)).collect();
        if !run.is_empty() || !saves.is_empty() || !matches!(then, Op::Nothing) {
            self.steps.push(Step { run, saves, then });
        }
    }

    /// For an operation that aligns to a byte by itself.
    fn push_bytewise(&mut self, op: Op) {
        if self.run.bits() == 0 && self.run.start(1) <= 8 {
            self.run = Run::default();
        }
        self.push(op);
    }

    /// Adds an operation on the latest word.
    fn after_word(&mut self, mut op: Op) {
        if let Op::Reverse { back, .. } | Op::Note { back, .. } = &mut op {
            *back = self.run.count();
        }
        self.deferred.push(op);
    }

    fn align(&mut self, align: u64) {
        if !self.run.try_align(align) {
            self.push(Op::Nothing);
            self.run.try_align(align);
        }
    }

    fn fixed(&mut self, bits: Bits, align: u64, signed: bool) {
        if self.compiler.checks_order {
            self.push(Op::Order(bits.order));
        } else if self.run.order.is_some_and(|order: ByteOrder| order != bits.order) {
            self.push(Op::Nothing);
            self.align(align);
        }
        self.run.push(bits.size, signed && !bits.reversed, bits.order);
        if bits.reversed {
            self.after_word(Op::Reverse { back: 0, size: bits.size, signed });
        }
    }

    fn count(&self, ty: &FieldType, length: &Length) -> Count {
        match length {
            Length::Static(length) => Count::Static(*length),
            Length::Dynamic(_) => Count::Slot(self.compiler.links.reference(ty).slot),
        }
    }

    fn member(&mut self, member: &Member) {
        self.field(&member.ty);
        if member.is_uuid {
            self.push(Op::Uuid { blob: matches!(member.ty.kind, Kind::Blob { .. }) });
        }
    }

    fn field(&mut self, ty: &FieldType) {
        let compiler = self.compiler;
        self.align(ty.align);
        match &ty.kind {
            Kind::Integer(integer) => {
                match integer.bits {
                    Some(bits) => self.fixed(bits, ty.align, integer.signed),
                    None => self.push_bytewise(Op::VariableInteger { signed: integer.signed }),
                }
                // A size of 0 stands for that of the latest variable-length integer.
                let size = integer.bits.map_or(0, |bits| bits.size);
                for &role in &integer.roles {
                    self.after_word(Op::Note { back: 0, register: Register::Role(role), size });
                }
            }
            Kind::Float(bits) | Kind::Bool(bits) | Kind::BitArray { bits, .. } => self.fixed(*bits, ty.align, false),
            Kind::String { encoding, length: None } => self.push_bytewise(Op::NullTerminated { unit: encoding.unit() }),
            Kind::String { encoding, length: Some(length) } => {
                self.push_bytewise(Op::Bytes { count: self.count(ty, length), unit: encoding.unit() });
            }
            Kind::Blob { length, .. } => self.push_bytewise(Op::Bytes { count: self.count(ty, length), unit: 0 }),
            Kind::Struct(members) => members.iter().for_each(|member| self.member(member)),
            Kind::Array { element, length: Length::Static(length @ 1..) }
                if element.bits().is_some() && *length <= UNROLLED_WORDS as u64 =>
            {
                (0..*length).for_each(|_| self.field(element));
            }
            Kind::Array { element, length } => {
                let count = self.count(ty, length);
                self.push(match only_run(compiler.alone(element)) {
                    Ok(element) => Op::Repeat { count, element },
                    Err(element) => Op::Array { count, element },
                });
            }
            Kind::Optional { content, .. } => {
                let choices = compiler.links.reference(ty).clone();
                let saves = compiler.links.saves_within(content);
                self.push(Op::Optional { choices, content: compiler.alone(content), saves });
            }
            Kind::Variant { .. } => {
                let options = ty.children().map(|option| compiler.alone(option)).collect();
                self.push(Op::Variant { choices: compiler.links.reference(ty).clone(), options });
            }
        }
        self.saves.extend(compiler.links.saves(ty).iter().map(|&slot| (self.run.count(), slot)));
    }
}
