//! Flattens each record into pieces: runs of bits at fixed places, of which only the end may vary.

use tracefab_schema::layout::{Member, Probe, Scalar, Stream, Wire};

/// The packer's unit of work. An event is one piece, and one more after each string or dynamic array.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    /// Index into the stream's records.
    pub record: usize,
    /// Whether the event header goes before it.
    pub starts_event: bool,
    pub parts: Vec<Part>,
    pub tail: Option<Tail>,
    /// Its length with the longest tail.
    pub most_bits: u32,
    /// The piece exists only while this length exceeds this index: a string in a dynamic array.
    pub guard: Option<(Probe, u32)>,
    /// Zeros at the end that only align the next event, and so are no part of a packet's content.
    pub padding_bits: u32,
}

#[derive(Clone, Debug)]
pub enum Part {
    Zeros(u32),
    Value(Scalar),
}

/// The variable end of a piece: some of `most` units, each `unit_bits` long on the wire.
#[derive(Clone, Debug)]
pub struct Tail {
    pub most: u32,
    pub unit_bits: u32,
    pub count: Count,
}

#[derive(Clone, Debug)]
pub enum Count {
    /// The bytes of this probe before its first zero.
    Text(Probe),
    /// As many as `length` says; each takes `stride` bits of `port`.
    Elements { length: Probe, port: String, stride: u32 },
}

impl Piece {
    /// Its length with `units` in its tail.
    pub fn bits_with(&self, units: u32) -> u32 {
        self.most_bits - self.tail.as_ref().map_or(0, |tail| (tail.most - units) * tail.unit_bits)
    }
}

pub fn of_stream(stream: &Stream, byte_aligned: bool) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (index, record) in stream.records.iter().enumerate() {
        let open = Piece { record: index, starts_event: true, ..Piece::default() };
        let mut walk = Walk { done: &mut pieces, open, at: 0 };
        stream.scopes(record).into_iter().for_each(|scope| walk.members(scope, 0));
        let content = walk.at;
        walk.align(if byte_aligned { 8 } else { 1 });
        walk.open.padding_bits = walk.at - content;
        walk.cut(None);
    }
    pieces
}

struct Walk<'a> {
    done: &'a mut Vec<Piece>,
    open: Piece,
    /// Bits in the open piece. Where alignment matters, every piece starts on a byte.
    at: u32,
}

impl Walk<'_> {
    fn zeros(&mut self, bits: u32) {
        self.open.parts.push(Part::Zeros(bits));
        self.at += bits;
    }

    fn value(&mut self, scalar: Scalar) {
        self.at += scalar.bits;
        self.open.parts.push(Part::Value(scalar));
    }

    fn align(&mut self, bits: u32) {
        self.zeros(self.at.next_multiple_of(bits) - self.at);
    }

    fn cut(&mut self, tail: Option<Tail>) {
        let next = Piece { record: self.open.record, ..Piece::default() };
        let piece = Piece { tail, most_bits: self.at, ..std::mem::replace(&mut self.open, next) };
        if piece.starts_event || self.at > 0 {
            self.done.push(piece);
        }
        self.at = 0;
    }

    fn members(&mut self, members: &[Member], offset: u32) {
        self.align(Member::struct_align(members));
        members.iter().for_each(|member| self.field(&member.wire, offset, None));
    }

    /// Adds `wire`, with its probes moved up by `offset`.
    fn field(&mut self, wire: &Wire, offset: u32, guard: Option<(&Probe, u32)>) {
        let moved = |probe: &Probe| Probe { lsb: probe.lsb + offset, ..probe.clone() };
        self.align(wire.align());
        match wire {
            Wire::Scalar(scalar) => self.value(Scalar { probe: moved(&scalar.probe), ..scalar.clone() }),
            Wire::Struct(members) => self.members(members, offset),
            Wire::Array { element, length, stride } => {
                (0..*length).for_each(|index| self.field(element, offset + index * stride, guard));
            }
            Wire::String(probe) => {
                let text = moved(probe);
                let byte = |index| Scalar::unsigned(Probe { lsb: text.lsb + 8 * index, bits: 8, ..text.clone() });
                (0..text.bits / 8).for_each(|index| self.value(byte(index)));
                self.zeros(8);
                self.open.guard = guard.map(|(length, index)| (length.clone(), index));
                self.cut(Some(Tail { most: text.bits / 8, unit_bits: 8, count: Count::Text(text) }));
            }
            Wire::Sequence { element, max_length, stride, length, .. } if holds_text(element) => {
                self.cut(None);
                (0..*max_length).for_each(|index| self.field(element, index * stride, Some((length, index))));
            }
            Wire::Sequence { element, max_length, stride, length, .. } => {
                let start = self.at;
                (0..*max_length).for_each(|index| self.field(element, index * stride, None));
                let mut ports = Vec::new();
                element.collect_ports(&mut ports);
                let count = Count::Elements { length: length.clone(), port: ports.remove(0).0, stride: *stride };
                self.cut(Some(Tail { most: *max_length, unit_bits: (self.at - start) / max_length, count }));
            }
        }
    }
}

fn holds_text(wire: &Wire) -> bool {
    match wire {
        Wire::String(_) => true,
        Wire::Array { element, .. } => holds_text(element),
        _ => false,
    }
}
