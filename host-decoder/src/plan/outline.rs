//! Finds where events with strings and sequences end, without reading their other fields.
//!
//! Decoding such events one after another mispredicts several branches for each. An outline lets the same instructions
//! pass over an event of any class, so that its fields can be read later, class by class.

use std::ops::Range;

use super::Body;
use super::header::{HeaderTable, Skimmed};
use super::recipe::{Length, Pick, Recipe, Tail, number};
use super::run::Field;
use super::strings::nulls;
use crate::metadata::ByteOrder;

/// The bytes at the start of an event in which the end of a string is found at once.
const NEAR: usize = 64;
/// Longer fields and events are left to the machine, which knows the limits.
const MOST_BYTES: u64 = 1 << 14;

/// Where fixed fields and their padding lead from a byte. Any series of sizes and alignments comes to this one form.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    /// What is added before rounding down, the bits that rounding keeps, and what is added after it.
    before: u64,
    keep: u64,
    after: u64,
}

impl Stretch {
    /// The empty one, from a multiple of `align`.
    fn new(align: u64) -> Self {
        Self { before: 0, keep: align.wrapping_neg(), after: 0 }
    }

    fn then_bytes(self, bytes: usize) -> Self {
        Self { after: self.after + bytes as u64, ..self }
    }

    fn then_align(self, align: u64) -> Self {
        let own = self.keep.wrapping_neg();
        match align <= own {
            true => Self { after: self.after.next_multiple_of(align), ..self },
            false => Self { before: self.before + self.after.next_multiple_of(own) + align - own, ..Self::new(align) },
        }
    }

    /// `PADS` may be false if nothing is aligned to more than a byte.
    #[inline(always)]
    fn from<const PADS: bool>(&self, byte: u64) -> u64 {
        self.after + if PADS { (byte + self.before) & self.keep } else { byte }
    }
}

/// Fixed fields, then a string or a sequence. With neither, it takes no bytes.
#[derive(Clone, Copy, Debug)]
struct Part {
    start: Stretch,
    to_length: Stretch,
    /// Its mask is 0 if there is none.
    length: Pick,
    /// An element has 2 to this power bytes.
    element_shift: u8,
    /// All ones if each element has a word.
    element_words: u64,
    /// 1 if there is no string: it counts as one that ends at once.
    no_string: u64,
}

/// The events that one value of the header's key stands for. Its stretches start at the header.
/// Its size is a power of two because finding it is on the path from one event to the next, which sets the speed.
#[derive(Debug)]
#[repr(align(256))]
struct Outline {
    time: Pick,
    class: usize,
    /// Those of its words that do not depend on a length.
    words: u64,
    body: Stretch,
    first: Part,
    others: Vec<Part>,
    /// From the end of the last part to that of the event, and to the start of the next.
    end: Stretch,
    next: Stretch,
}

/// The outlines of a stream class whose events start on a byte.
#[derive(Debug)]
pub(crate) struct Outlines {
    key: Pick,
    align: u64,
    /// Whether anything is aligned to more than a byte.
    pub pads: bool,
    by_key: Vec<Option<Outline>>,
}

impl Outlines {
    /// Gives a recipe to each of `bodies` that can have one and an outline. `None` if that is none.
    pub(super) fn build(table: &HeaderTable, bodies: &mut [Body]) -> Option<Self> {
        let order = if table.is_big_endian { ByteOrder::Big } else { ByteOrder::Little };
        let recipe = |body: &Body| if let Body::General(steps) = body { Recipe::of(steps, order) } else { None };
        let mut recipes: Vec<_> = bodies.iter().map(recipe).collect();
        let align = Some(table.align() / 8).filter(|&bytes| bytes > 0 && recipes.iter().any(Option::is_some))?;
        let (key, headers) = table.by_first_key();
        let outline = |(time, class, bits): (Field, usize, usize)| {
            let header = bits.is_multiple_of(8).then(|| Stretch::new(align).then_bytes(bits / 8))?;
            let mut outline = Outline::new(time.pick(table.is_big_endian)?, class, header);
            match (&bodies[class], &recipes[class]) {
                (_, Some(recipe)) => outline.follow(recipe)?,
                (Body::Fixed(run), _) if run.bits().is_multiple_of(8) => {
                    outline.body = header.then_align(run.start(1).div_ceil(8));
                    (outline.end, outline.words) =
                        (outline.body.then_bytes(run.bits() as usize / 8), run.count() as u64);
                }
                _ => return None,
            }
            Some(Outline { next: outline.end.then_align(align), ..outline })
        };
        let (key, mut by_key) = (key.pick(table.is_big_endian)?, Vec::from_iter(headers.map(|it| outline(it?))));
        for &Outline { class, .. } in by_key.iter().flatten() {
            if let (Some(recipe), Body::General(steps)) = (recipes[class].take(), &mut bodies[class]) {
                bodies[class] = Body::Outlined(std::mem::take(steps), recipe);
            }
        }
        // Passing over an empty part costs less than a branch that often goes the other way.
        let outlines = || by_key.iter().flatten();
        if outlines().filter(|it| !it.others.is_empty()).count() * 4 > outlines().count() {
            by_key.iter_mut().flatten().filter(|it| it.others.is_empty()).for_each(|it| it.others.push(Part::EMPTY));
        }
        let stretches =
            |it: &Outline| Vec::from_iter(it.others.iter().chain([&it.first]).map(|it| it.start).chain([it.next]));
        let pads = by_key.iter().flatten().flat_map(stretches).any(|stretch| stretch.keep != u64::MAX);
        bodies.iter().any(|body| matches!(body, Body::Outlined(..))).then_some(Self { key, align, pads, by_key })
    }

    /// Offers `take` the events within `bits` of `data`, until it refuses one, or one has no outline or is unusual.
    #[inline(always)]
    pub fn skim<const BIG: bool, const PADS: bool>(
        &self,
        data: &[u8],
        bits: Range<u64>,
        mut take: impl FnMut(Skimmed) -> Option<()>,
    ) -> Option<()> {
        let (key, by_key, last) = (self.key, &self.by_key[..], bits.end / 8);
        let mut start = bits.start.div_ceil(8).next_multiple_of(self.align);
        loop {
            let header: &[u8; Pick::REACH] = data.get(start as usize..)?.first_chunk()?;
            let outline = by_key.get(key.bits::<BIG>(header) as usize)?.as_ref()?;
            let mut event =
                Progress { start, nulls: nulls::<NEAR>(header.first_chunk()?), byte: start, words: outline.words };
            event.pass::<BIG, PADS>(&outline.first, data)?;
            for part in &outline.others {
                event.pass::<BIG, PADS>(part, data)?;
            }
            let end = outline.end.from::<PADS>(event.byte);
            if end > last || end - start > MOST_BYTES {
                return None;
            }
            take(Skimmed {
                class: outline.class,
                time: outline.time.bits::<BIG>(header),
                time_mask: outline.time.mask,
                body: 8 * outline.body.from::<PADS>(start)..8 * end,
                words: event.words as usize,
                text_words: (end - start) as usize / 8,
            })?;
            start = outline.next.from::<PADS>(event.byte);
        }
    }
}

impl Outline {
    fn new(time: Pick, class: usize, header: Stretch) -> Self {
        Self { time, class, words: 0, body: header, first: Part::EMPTY, others: Vec::new(), end: header, next: header }
    }

    fn follow(&mut self, &Recipe { ref legs, is_big_endian }: &Recipe) -> Option<()> {
        // The fields since the last part.
        let mut fields = Vec::new();
        for leg in legs {
            let start = self.end.then_align(leg.align as u64);
            fields.extend(leg.fields.iter().map(|&field| (start.then_bytes(field.byte.into()), field)));
            (self.end, self.words) = (start.then_bytes(leg.bytes), self.words + leg.fields.len() as u64);
            let (length, size, element_words) = match leg.tail {
                Tail::Nothing => continue,
                Tail::NullTerminated => (None, 1, 0),
                Tail::Bytes { length, .. } => (Some(length), 1, 0),
                Tail::Numbers { length, size, .. } => (Some(length), size, u64::MAX),
            };
            let part = Part { start: self.end, element_shift: size.ilog2() as u8, element_words, ..Part::EMPTY };
            self.others.push(match length {
                None => Part { no_string: 0, ..part },
                Some(Length::Back(back)) => {
                    let (to_length, length) = Some(fields[fields.len() - back])
                        .filter(|(_, it)| it.sign == 0 && (is_big_endian || it.shift == 0))?;
                    Part { to_length, length, ..part }
                }
                Some(Length::Static(length)) => {
                    self.end = self.end.then_bytes(length * size);
                    self.words += if element_words == 0 { 1 } else { length as u64 };
                    continue;
                }
            });
            (self.end, self.words) = (Stretch::new(1).then_bytes(length.is_none().into()), self.words + 1);
            fields.clear();
        }
        if !self.others.is_empty() {
            self.first = self.others.remove(0);
        }
        Some(())
    }
}

impl Part {
    const EMPTY: Self = {
        let none = Stretch { before: 0, keep: u64::MAX, after: 0 };
        let length = Pick { byte: 0, shift: 0, mask: 0, sign: 0 };
        Self { start: none, to_length: none, length, element_shift: 0, element_words: 0, no_string: 1 }
    };

    #[cold]
    fn far_string_length(&self, data: &[u8], start: u64) -> Option<u64> {
        let room = data.get(start as usize..)?.chunks(MOST_BYTES as usize).next()?;
        if self.no_string == 1 { Some(0) } else { memchr::memchr(0, room).map(|length| length as u64) }
    }
}

/// How far an event has been passed over.
struct Progress {
    start: u64,
    /// A bit for each of its first bytes that is 0.
    nulls: u64,
    byte: u64,
    words: u64,
}

impl Progress {
    /// Works out the size of both a sequence and a string, of which one is 0: a branch on which would be a toss-up.
    #[inline(always)]
    fn pass<const BIG: bool, const PADS: bool>(&mut self, part: &Part, data: &[u8]) -> Option<()> {
        let (start, at) = (part.start.from::<PADS>(self.byte), part.to_length.from::<PADS>(self.byte) as usize);
        let eight = number::<BIG, 8>(data.get(at..at + 8)?);
        let length = part.length.mask & if BIG { eight >> part.length.shift } else { eight };
        let ends = self.nulls.wrapping_shr((start - self.start) as u32) | part.no_string;
        let is_near = ends != 0 && start - self.start < NEAR as u64;
        let text = if is_near { ends.trailing_zeros().into() } else { part.far_string_length(data, start)? };
        if length > MOST_BYTES {
            return None;
        }
        self.byte = start + text + (length << part.element_shift);
        self.words += length & part.element_words;
        Some(())
    }
}
