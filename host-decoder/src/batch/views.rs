//! What a reader sees of a batch: its events one by one or class by class, and their packets.

use std::ops::Range;

use super::{Batch, Bucket, PacketEntry, Record};
use crate::metadata::{FieldType, Scope};
use crate::plan::unpack_span;
use crate::{Class, Members, Notice, PacketInfo, Stream, Timestamp, Value};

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
    pub(super) batch: &'a Batch<'a>,
    pub(super) record: &'a Record,
}

/// The events of a batch that are of one class.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub(super) batch: &'a Batch<'a>,
    pub(super) class: usize,
}

/// The packet that an event came in.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub(super) batch: &'a Batch<'a>,
    pub(super) index: usize,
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

    /// Which of them, counted from 0, are at these positions among [`Batch::events`].
    pub fn rows_at(self, positions: Range<usize>) -> Range<usize> {
        let events = &self.batch.buckets[self.class].events;
        let before = |position| events.partition_point(|event| (event.record as usize) < position);
        before(positions.start)..before(positions.end)
    }

    /// Some of the [`events`](Self::events), counted from 0.
    #[inline]
    pub fn events_in(self, rows: Range<usize>) -> impl ExactSizeIterator<Item = Event<'a>> {
        let (batch, events) = (self.batch, &self.batch.buckets[self.class].events[rows]);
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
