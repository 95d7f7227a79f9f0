//! Decoded events, a few thousand at a time.

mod views;

use std::ops::Range;
use std::sync::Arc;

pub use views::{Event, Group, Item, Packet};

use crate::metadata::Scale;
use crate::plan::{Body, Words};
use crate::stream::source::Source;
use crate::{Notice, PacketInfo, Trace};

/// A run of decoded events, with the notices that fall among them.
pub struct Batch<'t> {
    pub(crate) trace: &'t Trace,
    pub(crate) records: Vec<Record>,
    pub(crate) words: Words,
    pub(crate) packets: Vec<PacketEntry>,
    /// Each with the number of events that come before it.
    pub(crate) notices: Vec<(usize, Notice)>,
    /// Tells this filling of the batch from every other by the same reader.
    pub(crate) serial: u64,
    /// Roughly the words that the batch holds or refers to, which bounds what a consumer makes of it.
    pub(crate) weight: usize,
    /// By class.
    pub(crate) buckets: Vec<Bucket>,
    /// The classes whose buckets are not empty.
    pub(crate) present: Vec<u32>,
}

/// The events of one class.
///
/// Most fields are read only when the batch is complete, class by class. Reading them
/// in the order of the events would cost a mispredicted branch for most events.
#[derive(Clone, Default)]
pub(crate) struct Bucket {
    events: Vec<Entry>,
    /// Where the words of all the events start and end, unless they were read one by one. Then it is `0..0`.
    words: Range<usize>,
    /// Whether each of the events has its fields at the same offsets.
    is_uniform: bool,
    /// The words of events that came compressed, until the batch is complete.
    expanded: Words,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The bit of its file at which the body starts, unless that has been read.
    body: u64,
    /// Indices in the batch.
    record: u32,
    packet: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Record {
    cycles: u64,
    class: u32,
    packet: u32,
    /// From the start of its bucket's words.
    first_word: u32,
    words: u32,
}

impl Record {
    #[inline(always)]
    pub fn new(cycles: u64, class: usize, packet: u32) -> Self {
        Self { cycles, class: class as u32, packet, first_word: 0, words: 0 }
    }
}

pub(crate) struct PacketEntry {
    pub source: Arc<Source>,
    pub offset: usize,
    pub stream: usize,
    pub info: PacketInfo,
    /// That of its clock.
    pub scale: Option<Scale>,
    pub context: Range<usize>,
}

impl<'t> Batch<'t> {
    pub(crate) fn new(trace: &'t Trace) -> Self {
        let (records, words, packets, notices) = Default::default();
        let (buckets, present) = (vec![Bucket::default(); trace.classes.len()], Vec::new());
        Self { trace, records, words, packets, notices, serial: 0, weight: 0, buckets, present }
    }

    pub(crate) fn restart(&mut self, serial: u64) {
        self.records.clear();
        self.words.clear();
        self.packets.clear();
        self.notices.clear();
        self.serial = serial;
        self.weight = 0;
        // With many classes, room kept in every bucket would add up.
        let room = Self::KEPT_BUCKET_ROOM / self.buckets.len().max(1);
        for class in self.present.drain(..) {
            let Bucket { events, expanded, words, .. } = &mut self.buckets[class as usize];
            *words = 0..0;
            events.clear();
            events.shrink_to(room.max(64));
            expanded.clear();
            expanded.shrink_to(room.max(64));
        }
    }

    const KEPT_BUCKET_ROOM: usize = 1 << 17;
    /// What an event weighs besides its words.
    pub(crate) const EVENT_WEIGHT: usize = 8;

    /// Whether a batch meant to weigh `weight` should be handed over.
    pub(crate) fn is_full(&self, weight: usize) -> bool {
        self.weight >= weight
    }

    /// Adds an event whose `words` fields start at bit `body` of its file, and returns its weight.
    #[inline(always)]
    pub(crate) fn push_unread(&mut self, record: Record, body: u64, words: usize) -> usize {
        self.push(record, body, words, |all| {
            all.end += words;
            all.end - words
        })
    }

    /// Adds an event whose words are those from `first_word` on, and returns its weight.
    #[inline(always)]
    pub(crate) fn push_decoded(&mut self, record: Record, first_word: usize) -> usize {
        self.push(record, 0, self.words.len() - first_word, |_| first_word)
    }

    /// Adds events of one class at `times`. The caller must append `words` for each to the list that is returned.
    #[inline(always)]
    pub(crate) fn push_expanded(&mut self, class: usize, packet: u32, times: &[u64], words: usize) -> &mut Words {
        let Bucket { events, expanded, .. } = &mut self.buckets[class];
        if events.is_empty() {
            self.present.push(class as u32);
        }
        let (first_record, first_word, words) = (self.records.len() as u32, expanded.len() as u32, words as u32);
        events.extend((first_record..first_record + times.len() as u32).map(|record| Entry {
            body: 0,
            record,
            packet,
        }));
        self.records.extend(times.iter().enumerate().map(|(row, &cycles)| Record {
            first_word: first_word + row as u32 * words,
            words,
            ..Record::new(cycles, class, packet)
        }));
        self.weight += times.len() * (Self::EVENT_WEIGHT + words as usize);
        expanded
    }

    #[inline(always)]
    fn push(
        &mut self,
        record: Record,
        body: u64,
        words: usize,
        place: impl FnOnce(&mut Range<usize>) -> usize,
    ) -> usize {
        let bucket = &mut self.buckets[record.class as usize];
        if bucket.events.is_empty() {
            self.present.push(record.class);
        }
        bucket.events.push(Entry { body, record: self.records.len() as u32, packet: record.packet });
        self.records.push(Record { first_word: place(&mut bucket.words) as u32, words: words as u32, ..record });
        Self::EVENT_WEIGHT + words
    }

    /// Reads the fields that have been left unread. No event may be added afterwards.
    pub(crate) fn complete(&mut self) {
        let Self { trace, words, packets, buckets, present, .. } = self;
        let is_one_file = packets.windows(2).all(|pair| Arc::ptr_eq(&pair[0].source, &pair[1].source));
        let places: Vec<_> = packets.iter().map(|it| (&it.source[it.offset..], 8 * it.offset as u64)).collect();
        for &class in &*present {
            let (bucket, class) = (&mut buckets[class as usize], &trace.classes[class as usize]);
            let (plan, first) = (&class.metadata.plan.streams[class.stream], words.len());
            let in_packets = bucket.events.iter().map(|event| {
                let (data, base) = places[event.packet as usize];
                (data, event.body - base)
            });
            bucket.is_uniform = true;
            match &plan.bodies[class.event] {
                _ if plan.compressed.is_some() => words.extend_from_slice(&bucket.expanded),
                Body::Fixed(run) if is_one_file => {
                    run.read_rows(&packets[0].source, bucket.events.iter().map(|event| event.body), words);
                }
                Body::Fixed(run) => in_packets.for_each(|(data, body)| run.read(data, body, words)),
                Body::Outlined(_, recipe) => {
                    recipe.read(in_packets, bucket.words.len(), words);
                    bucket.is_uniform = recipe.is_uniform();
                }
                Body::General(_) => continue,
            }
            bucket.words = first..words.len();
        }
    }

    pub(crate) fn has_items(&self) -> bool {
        !self.records.is_empty() || !self.notices.is_empty()
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        self.notices.push((self.records.len(), notice));
        self.weight += Self::EVENT_WEIGHT;
    }

    /// The item that follows the given numbers of events and notices, which are advanced.
    pub(crate) fn next_item(&self, (events, notices): &mut (usize, usize)) -> Option<Item<'_>> {
        if let Some((_, notice)) = self.notices.get(*notices).filter(|(position, _)| position <= events) {
            *notices += 1;
            return Some(Item::Notice(notice));
        }
        let record = self.records.get(*events)?;
        *events += 1;
        Some(Item::Event(Event { batch: self, record }))
    }

    /// The trace that the events belong to.
    pub fn trace(&self) -> &'t Trace {
        self.trace
    }

    /// The events.
    #[inline]
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event<'_>> + DoubleEndedIterator + Clone {
        self.records.iter().map(|record| Event { batch: self, record })
    }

    /// The event at this position among [`events`](Self::events).
    ///
    /// # Panics
    /// If there are not that many.
    #[inline]
    pub fn event(&self, index: usize) -> Event<'_> {
        Event { batch: self, record: &self.records[index] }
    }

    /// The events by class. Going through them this way keeps a consumer's branches predictable.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group<'_>> {
        self.present.iter().map(|&class| Group { batch: self, class: class as usize })
    }

    /// The notices.
    pub fn notices(&self) -> impl ExactSizeIterator<Item = &Notice> {
        self.notices.iter().map(|(_, notice)| notice)
    }

    /// The positions of the events between one notice and the next, each with the notice that follows them.
    pub fn sections(&self) -> impl Iterator<Item = (Range<usize>, Option<&Notice>)> {
        let ends = self.notices.iter().map(|(end, notice)| (*end, Some(notice))).chain([(self.records.len(), None)]);
        ends.scan(0, |start, (end, notice)| Some((std::mem::replace(start, end)..end, notice)))
    }

    /// The events and the notices together, in order.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let mut position = (0, 0);
        std::iter::from_fn(move || self.next_item(&mut position))
    }

    /// The packets that the events came in, in the order of [`Packet::index`].
    pub fn packets(&self) -> impl ExactSizeIterator<Item = Packet<'_>> {
        (0..self.packets.len()).map(|index| Packet { batch: self, index })
    }
}
