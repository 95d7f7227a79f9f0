//! Decoded events, a few thousand at a time.

use std::ops::Range;
use std::sync::Arc;

use crate::metadata::{FieldType, Scale, Scope};
use crate::plan::{Body, Words, unpack_span};
use crate::stream::source::Source;
use crate::{Class, Members, Notice, PacketInfo, Stream, Timestamp, Trace, Value};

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

/// An event or a notice.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// An event.
    Event(Event<'a>),
    /// A loss, damage or an oddity.
    Notice(&'a Notice),
}

/// A decoded event.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    batch: &'a Batch<'a>,
    record: &'a Record,
}

/// The events of a batch that are of one class.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    batch: &'a Batch<'a>,
    class: usize,
}

/// The packet that an event came in.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    batch: &'a Batch<'a>,
    index: usize,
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

impl<'a> Group<'a> {
    /// The index of their class in [`Trace::classes`].
    #[inline]
    pub fn class_index(self) -> usize {
        self.class
    }

    /// Their positions among [`Batch::events`].
    #[inline]
    pub fn positions(self) -> impl ExactSizeIterator<Item = usize> {
        self.batch.buckets[self.class].events.iter().map(|event| event.record as usize)
    }

    /// The events, in order; at least one.
    #[inline]
    pub fn events(self) -> impl ExactSizeIterator<Item = Event<'a>> + DoubleEndedIterator + Clone {
        let (batch, events) = (self.batch, &self.batch.buckets[self.class].events);
        events.iter().map(move |event| batch.event(event.record as usize))
    }

    /// For each event, its [`words`](Event::words) and whatever follows them in the batch. Reading a fixed number of
    /// words and ignoring the excess spares a short array the branch on its length.
    #[inline]
    pub fn words_onward(self) -> impl ExactSizeIterator<Item = &'a [u64]> {
        let Bucket { events, words, .. } = &self.batch.buckets[self.class];
        let (records, words) = (&self.batch.records[..], &self.batch.words[words.start..]);
        events.iter().map(move |event| &words[records[event.record as usize].first_word as usize..])
    }

    /// The [`words`](Event::words) of all the events in turn, if the class has fields, and at the same offsets in
    /// every event.
    #[inline]
    pub fn rows(self) -> Option<&'a [u64]> {
        let Bucket { words, is_uniform, .. } = &self.batch.buckets[self.class];
        (*is_uniform && !words.is_empty()).then(|| &self.batch.words[words.clone()])
    }
}

impl<'a> Event<'a> {
    /// The index of its class in [`Trace::classes`]: the key for whatever is prepared once per class.
    #[inline]
    pub fn class_index(self) -> usize {
        self.record.class as usize
    }

    /// Its class.
    #[inline]
    pub fn class(self) -> &'a Class {
        &self.batch.trace.classes()[self.class_index()]
    }

    /// The name of its class.
    pub fn name(self) -> &'a str {
        self.class().name()
    }

    /// The value of its stream's clock; 0 if there is no clock.
    #[inline]
    pub fn cycles(self) -> u64 {
        self.record.cycles
    }

    /// Its time, if its stream has a clock.
    #[inline]
    pub fn timestamp(self) -> Option<Timestamp> {
        let cycles = self.record.cycles;
        self.packet().entry().scale.map(|scale| Timestamp { cycles, nanoseconds: scale.nanoseconds(cycles) })
    }

    /// The packet it came in.
    #[inline]
    pub fn packet(self) -> Packet<'a> {
        Packet { batch: self.batch, index: self.record.packet as usize }
    }

    /// Its common context, specific context and payload, flattened depth first.
    /// [`Kind`](crate::metadata::Kind) says which words each type of field takes.
    #[inline]
    pub fn words(self) -> &'a [u64] {
        let first = self.batch.buckets[self.class_index()].words.start + self.record.first_word as usize;
        &self.batch.words[first..][..self.record.words as usize]
    }

    /// The bytes of a string or BLOB, from its word.
    ///
    /// # Panics
    /// May panic if `word` is not the word of a string or BLOB of this event.
    #[inline]
    pub fn bytes(self, word: u64) -> &'a [u8] {
        self.packet().bytes(word)
    }

    /// The members of the common context, the specific context or the payload, if the event has that scope.
    pub fn scope(self, scope: Scope) -> Option<Members<'a>> {
        self.scopes().find_map(|(other, members)| (other == scope).then_some(members))
    }

    /// The fields of all its scopes, in the order they are stored.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.scopes().flat_map(|(_, members)| members)
    }

    /// The field of this name in the payload, or failing that in a context.
    pub fn field(self, name: &str) -> Option<Value<'a>> {
        self.fields().filter(|(other, _)| *other == name).last().map(|(_, value)| value)
    }

    fn scopes(self) -> impl Iterator<Item = (Scope, Members<'a>)> {
        let mut words = self.words();
        let data = self.packet().data();
        self.class().scopes().map(move |(scope, ty)| (scope, Members::take(ty, &mut words, data)))
    }
}

impl<'a> Packet<'a> {
    #[inline]
    fn entry(self) -> &'a PacketEntry {
        &self.batch.packets[self.index]
    }

    #[inline]
    fn data(self) -> &'a [u8] {
        &self.entry().source[self.entry().offset..]
    }

    /// Its position in [`Batch::packets`]. A packet that spans batches has an index in each.
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// The index of its stream in [`Trace::streams`].
    #[inline]
    pub fn stream_index(self) -> usize {
        self.entry().stream
    }

    /// Its stream.
    pub fn stream(self) -> &'a Stream {
        &self.batch.trace.streams()[self.stream_index()]
    }

    /// The byte of its file at which it starts.
    pub fn offset(self) -> u64 {
        self.entry().offset as u64
    }

    /// Its sizes, times and counters.
    pub fn info(self) -> &'a PacketInfo {
        &self.entry().info
    }

    /// The type of its context.
    pub fn context_type(self) -> Option<&'a FieldType> {
        self.stream().class().packet_context.as_ref()
    }

    /// Its context, flattened as in [`Event::words`].
    #[inline]
    pub fn context_words(self) -> &'a [u64] {
        &self.batch.words[self.entry().context.clone()]
    }

    /// The members of its context, those with a role included.
    pub fn context(self) -> Option<Members<'a>> {
        Some(Members::take(self.context_type()?, &mut self.context_words(), self.data()))
    }

    /// The bytes of a string or BLOB, from its word. See [`Event::bytes`].
    #[inline]
    pub fn bytes(self, word: u64) -> &'a [u8] {
        &self.data()[unpack_span(word)]
    }

    /// The same and whatever follows in the file, with the number of bytes that count. Reading a fixed number of
    /// bytes and ignoring the excess spares a short string the branch on its length.
    #[inline]
    pub fn bytes_onward(self, word: u64) -> (&'a [u8], usize) {
        let span = unpack_span(word);
        (&self.data()[span.start..], span.len())
    }
}
