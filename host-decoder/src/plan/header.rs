//! Decodes event headers by table lookup, whatever nest of variants describes them.
//!
//! The header's type is walked once for each value of the bits that decide its form and the event's class. What cannot
//! be tabulated, such as a rare extended form with a large ID, is left to the general decoder.

use std::ops::{Range, RangeInclusive};

use super::Body;
use super::compile::Compiler;
use super::links::Links;
use super::run::Field;
use crate::metadata::{ByteOrder, FieldType, Kind, Role, StreamClass};

/// Entries in all tables of one trace.
pub(super) const TOTAL_ENTRIES: usize = 1 << 16;
/// Entries for one field, which may be too wide to tabulate in full.
const FIELD_ENTRIES: RangeInclusive<u64> = 64..=8192;
/// Deciding fields within this many bits are looked up at once.
const WINDOW_BITS: u32 = 10;
const MAX_TYPES: usize = 512;
const MAX_HEADER_BITS: u64 = 1024;

/// A decoded event header.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    /// The index of the event class in its stream class.
    pub class: usize,
    pub time: u64,
    /// 0 if there is no timestamp.
    pub time_mask: u64,
    /// The bit after it.
    pub end: u64,
}

/// An event that has been passed over, with its fields left to be read.
pub(crate) struct Skimmed {
    pub class: usize,
    pub time: u64,
    pub time_mask: u64,
    pub body: Range<u64>,
    pub words: usize,
    /// No less than its strings would take.
    pub text_words: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Lookup {
    key: Field,
    first: u32,
    count: u32,
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// Having the event's length here keeps a load off the path from one event to the next, which sets the speed.
    Whole {
        time: Field,
        class: u32,
        body: u32,
        end: u32,
        /// Where the next header starts.
        next: u32,
        words: u16,
    },
    Header {
        time: Field,
        class: u32,
        end: u32,
    },
    Further(u32),
    Unknown,
}

#[derive(Debug, Default)]
pub(crate) struct HeaderTable {
    pub is_big_endian: bool,
    align_mask: u64,
    root: Lookup,
    lookups: Vec<Lookup>,
    entries: Vec<Entry>,
}

impl HeaderTable {
    pub(super) fn build(stream: &StreamClass, bodies: &[Body], compiler: &Compiler, room: &mut usize) -> Self {
        let Some(header) = &stream.event_header else { return Self::default() };
        if compiler.checks_order || compiler.links.is_shared(header) || header.extent().0 > MAX_TYPES {
            return Self::default();
        }
        let mut order = None;
        header.walk(&mut |ty| order = order.or(ty.bits().map(|bits| bits.order)));
        let Some(order) = order else { return Self::default() };
        let builder = || {
            let table =
                Self { is_big_endian: order == ByteOrder::Big, align_mask: header.align - 1, ..Self::default() };
            Builder {
                stream,
                bodies,
                header,
                links: compiler.links,
                order,
                room: *room,
                table,
                known: Vec::new(),
                near: 0,
            }
        };
        let mut narrow = builder();
        let first = narrow.walk().err().and_then(|stop| stop.needs()).unwrap_or(Span { offset: 0, size: 1 });
        narrow.table.root = narrow.tabulate(first);
        let table = if narrow.near > first.size {
            let mut wide = builder();
            wide.table.root = wide.tabulate(Span { size: narrow.near, ..first });
            wide.table
        } else {
            narrow.table
        };
        *room -= table.entries.len();
        table
    }

    /// The alignment of a header, in bits.
    pub(super) fn align(&self) -> u64 {
        self.align_mask + 1
    }

    /// The first key, and for each value that decides the header by itself, its timestamp, class and size.
    pub(super) fn by_first_key(&self) -> (Field, impl Iterator<Item = Option<(Field, usize, usize)>>) {
        let Lookup { key, first, count } = self.root;
        let decided = |entry: &Entry| match *entry {
            Entry::Whole { time, class, body: end, .. } | Entry::Header { time, class, end } => {
                Some((time, class as usize, end as usize))
            }
            Entry::Further(_) | Entry::Unknown => None,
        };
        (key, self.entries[first as usize..][..count as usize].iter().map(decided))
    }

    /// The header after bit `position`, unless the general decoder is needed. It may end past the packet's content.
    #[inline(always)]
    pub fn decode<const BIG: bool>(&self, data: &[u8], position: u64) -> Option<Header> {
        let start = (position + self.align_mask) & !self.align_mask;
        let mut lookup = &self.root;
        loop {
            let key = lookup.key.load::<BIG, false>(data, start);
            if key >= u64::from(lookup.count) {
                return None;
            }
            let header = |time: &Field, class: u32, end: u32| Header {
                class: class as usize,
                time: time.load::<BIG, true>(data, start),
                time_mask: time.mask,
                end: start + u64::from(end),
            };
            match self.entries[lookup.first as usize + key as usize] {
                // A body aligns itself, so it may as well be the end of the header.
                Entry::Whole { ref time, class, body: end, .. } | Entry::Header { ref time, class, end } => {
                    return Some(header(time, class, end));
                }
                Entry::Further(index) => lookup = &self.lookups[index as usize],
                Entry::Unknown => return None,
            }
        }
    }

    /// Offers `take` the events within `bits`, until it refuses one, or one lookup does not tell all about one.
    #[inline(always)]
    pub fn skim<const BIG: bool>(
        &self,
        data: &[u8],
        bits: Range<u64>,
        mut take: impl FnMut(Skimmed) -> Option<()>,
    ) -> Option<()> {
        let Lookup { key, first, count } = self.root;
        let entries = &self.entries[first as usize..][..count as usize];
        let mut start = (bits.start + self.align_mask) & !self.align_mask;
        loop {
            let entry = entries.get(key.load::<BIG, false>(data, start) as usize)?;
            let Entry::Whole { ref time, class, body, end, next, words } = *entry else { return None };
            let end = Some(start + u64::from(end)).filter(|&end| end <= bits.end)?;
            take(Skimmed {
                class: class as usize,
                time: time.load::<BIG, false>(data, start),
                time_mask: time.mask,
                body: start + u64::from(body)..end,
                words: words.into(),
                text_words: 0,
            })?;
            start += u64::from(next);
        }
    }
}

/// Bits of a header.
#[derive(Clone, Copy)]
struct Span {
    offset: u64,
    size: u32,
}

/// Why a walk of the header did not reach its end.
enum Stop {
    Needs(Span),
    Unsuited,
}

impl Stop {
    fn needs(self) -> Option<Span> {
        if let Self::Needs(span) = self { Some(span) } else { None }
    }
}

/// What a walk of the header has passed.
#[derive(Default)]
struct Walk {
    offset: u64,
    id: Option<Span>,
    time: Option<Span>,
    slots: Vec<(usize, Span)>,
}

struct Builder<'a> {
    stream: &'a StreamClass,
    bodies: &'a [Body],
    header: &'a FieldType,
    links: &'a Links,
    order: ByteOrder,
    room: usize,
    table: HeaderTable,
    /// The keys that lead to the entry being made.
    known: Vec<(Span, u64)>,
    /// The bits from the first key to the end of the last one that fits in the window.
    near: u32,
}

impl Builder<'_> {
    fn tabulate(&mut self, key: Span) -> Lookup {
        let ids = self.stream.events.last().map_or(0, |event| event.id.saturating_add(1));
        let count = match key.size {
            ..=WINDOW_BITS => 1 << key.size,
            size => ids.clamp(*FIELD_ENTRIES.start(), *FIELD_ENTRIES.end()).min(1 << size),
        } as usize;
        let first = self.table.entries.len();
        if first + count > self.room {
            return Lookup::default();
        }
        let origin = self.known.first().map_or(key.offset, |(span, _)| span.offset);
        let reach = (key.offset + u64::from(key.size)).saturating_sub(origin) as u32;
        if reach <= WINDOW_BITS {
            self.near = self.near.max(reach);
        }
        self.table.entries.resize(first + count, Entry::Unknown);
        for value in 0..count {
            self.known.push((key, value as u64));
            self.table.entries[first + value] = match self.walk() {
                Ok(entry) => entry,
                Err(Stop::Unsuited) => Entry::Unknown,
                Err(Stop::Needs(span)) => {
                    let lookup = self.tabulate(span);
                    self.table.lookups.push(lookup);
                    Entry::Further(self.table.lookups.len() as u32 - 1)
                }
            };
            self.known.pop();
        }
        Lookup { key: Field::new(key.offset, key.size, false), first: first as u32, count: count as u32 }
    }

    fn walk(&self) -> Result<Entry, Stop> {
        let mut walk = Walk::default();
        self.pass(self.header, &mut walk)?;
        let id = walk.id.map(|span| self.value(span)).transpose()?;
        let class = self.stream.event_index(id).ok_or(Stop::Unsuited)? as u32;
        let time = walk.time.map_or_else(Field::default, |span| Field::new(span.offset, span.size, false));
        if walk.offset == 0 {
            return Err(Stop::Unsuited);
        }
        let first_bit = |span: Span| if self.header.align >= 8 { span.offset % 8 } else { 7 };
        let takes_one_load = walk.time.is_none_or(|span| first_bit(span) + u64::from(span.size) <= 64);
        Ok(match &self.bodies[class as usize] {
            Body::Fixed(run)
                if takes_one_load && run.start(1) <= self.header.align && run.count() <= u16::MAX.into() =>
            {
                let body = run.start(walk.offset);
                Entry::Whole {
                    time,
                    class,
                    body: body as u32,
                    end: (body + run.bits()) as u32,
                    next: (body + run.bits()).next_multiple_of(self.header.align) as u32,
                    words: run.count() as u16,
                }
            }
            _ => Entry::Header { time, class, end: walk.offset as u32 },
        })
    }

    fn pass(&self, ty: &FieldType, walk: &mut Walk) -> Result<(), Stop> {
        walk.offset = walk.offset.next_multiple_of(ty.align);
        if ty.align > self.header.align || walk.offset + 64 > MAX_HEADER_BITS {
            return Err(Stop::Unsuited);
        }
        match &ty.kind {
            Kind::Struct(_) => ty.children().try_for_each(|member| self.pass(member, walk)),
            Kind::Variant { options, .. } => {
                let choices = self.links.reference(ty);
                let (_, selector) = walk.slots.iter().rfind(|(slot, _)| *slot == choices.slot).ok_or(Stop::Unsuited)?;
                let option = choices.choose(self.value(*selector)?).ok_or(Stop::Unsuited)?;
                self.pass(&options[option].member.ty, walk)
            }
            _ => {
                let bits = ty.bits().filter(|bits| bits.order == self.order && !bits.reversed).ok_or(Stop::Unsuited)?;
                let span = Span { offset: walk.offset, size: bits.size };
                walk.offset += u64::from(bits.size);
                let Some(integer) = ty.integer() else { return Ok(()) };
                walk.slots.extend(self.links.saves(ty).iter().filter(|_| !integer.signed).map(|&slot| (slot, span)));
                if integer.roles.contains(&Role::EventId) {
                    walk.id = Some(span);
                }
                if integer.roles.contains(&Role::Timestamp) && walk.time.replace(span).is_some() {
                    return Err(Stop::Unsuited);
                }
                Ok(())
            }
        }
    }

    /// The value of `span`, if a key covers it.
    fn value(&self, span: Span) -> Result<u64, Stop> {
        let end = |span: &Span| span.offset + u64::from(span.size);
        match self.known.iter().find(|(key, _)| key.offset <= span.offset && end(&span) <= end(key)) {
            Some((key, value)) => {
                let below = match self.order {
                    ByteOrder::Little => span.offset - key.offset,
                    ByteOrder::Big => end(key) - end(&span),
                };
                Ok(value >> below & ((1 << span.size) - 1))
            }
            // A key is read with one load.
            None if span.size > 57 => Err(Stop::Unsuited),
            None => Err(Stop::Needs(span)),
        }
    }
}
