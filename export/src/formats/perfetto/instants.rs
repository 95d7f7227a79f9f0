//! Draws events as instants and as points of graphs. That depends on no other event, so any thread can do it.

use std::io::Write;

use tracefab_decoder::{Batch, Event};

use super::packets::{Packets, put_counter, put_value};
use super::proto::{annotation, event, interned, put_bytes, put_message, put_varint};
use crate::catalog::{Kind, Origin, Shape};
use crate::feeder::Sieve;
use crate::read::Reading;
use crate::{Error, Selection};

/// How each kind of event is drawn, in each row of runs.
pub struct Styles<'c> {
    /// By row, then by kind.
    all: Vec<Style<'c>>,
    kinds: usize,
    /// For each stream, the first style of its row.
    row_starts: Vec<usize>,
}

pub struct Style<'c> {
    pub kind: &'c Kind,
    instants: u64,
    name: u64,
    /// The interned name of each field, and that of its label.
    annotations: Vec<(u64, u64)>,
    /// Fields, by index, and their tracks.
    pub counters: Vec<(usize, u64)>,
    /// Whether its states and counters show all of its payload.
    pub is_covered: bool,
    /// The packets that declare all that: first for any use, then for its instants.
    declarations: [Vec<u8>; 2],
}

/// Which declarations a file has so far.
pub struct Declared(Vec<[bool; 2]>);

/// The instants and points of one batch.
pub struct Draft<'c> {
    packets: Packets<'c>,
    /// For each style, whether an earlier draft of this thread has used it.
    is_used: Vec<bool>,
    first_uses: Vec<usize>,
    /// The events that must be seen in order.
    pub sieve: Sieve,
}

impl<'c> Styles<'c> {
    /// `suffixes` follow the names of each row's tracks.
    pub fn new(reading: &Reading<'c>, suffixes: &[String], packets: &mut Packets) -> Self {
        let (catalog, coverage) = (reading.catalog, &reading.coverage);
        let styles = suffixes.iter().flat_map(|suffix| catalog.kinds.iter().map(move |kind| (kind, suffix)));
        let all = styles.map(|(kind, suffix)| Style::new(kind, suffix, packets)).collect();
        let rows = (0..catalog.streams.len()).map(|stream| coverage.row_of(coverage.track_of(stream)));
        Self { all, kinds: catalog.kinds.len(), row_starts: rows.map(|row| row * catalog.kinds.len()).collect() }
    }

    #[inline]
    pub fn index(&self, kind: usize, event: Event) -> usize {
        self.row_starts[event.packet().stream_index()] + kind
    }

    pub fn index_in_row(&self, kind: usize, row: usize) -> usize {
        row * self.kinds + kind
    }

    pub fn none_declared(&self) -> Declared {
        Declared(vec![[false; 2]; self.all.len()])
    }

    /// Gives a style, once `out` has what it needs; `has_instants` is whether it is to draw those too.
    #[inline]
    pub fn declare(&self, index: usize, has_instants: bool, declared: &mut Declared, out: &mut Vec<u8>) -> &Style<'c> {
        for part in 0..=usize::from(has_instants) {
            if !std::mem::replace(&mut declared.0[index][part], true) {
                out.extend(&self.all[index].declarations[part]);
            }
        }
        &self.all[index]
    }
}

impl<'c> Style<'c> {
    fn new(kind: &'c Kind, suffix: &str, packets: &mut Packets) -> Self {
        let start = packets.bytes.len();
        let (mut annotations, mut counters) = (Vec::new(), Vec::new());
        for (index, field) in kind.fields.iter().enumerate() {
            let mut intern = |ending| packets.intern(interned::ANNOTATION_NAMES, &format!("{}{ending}", field.name));
            annotations.push((intern(""), field.shape.labels().map_or(0, |_| intern("_label"))));
            if field.is_counter {
                counters.push((index, packets.track(&format!("{}.{}{suffix}", kind.name, field.bare_name()), true)));
            }
        }
        let mut own = kind.fields.iter().filter(|field| field.origin == Origin::Payload).peekable();
        let is_covered = own.peek().is_some() && own.all(|field| field.is_counter || kind.holds(field));
        let name = packets.intern(interned::EVENT_NAMES, &kind.name);
        let for_any_use = packets.bytes.split_off(start);
        let instants = packets.track(&format!("{}{suffix}", kind.name), false);
        let declarations = [for_any_use, packets.bytes.split_off(start)];
        Self { kind, instants, name, annotations, counters, is_covered, declarations }
    }

    #[inline]
    pub fn draw(&self, event: Event, tick: u64, as_instant: bool, packets: &mut Packets) {
        for &(index, track) in &self.counters {
            let field = &self.kind.fields[index];
            let word = self.kind.cell(field, event).word();
            packets.event(tick, event::COUNTER, track, |out| put_counter(&field.shape, word, out));
        }
        if as_instant {
            packets.event(tick, event::INSTANT, self.instants, |out| {
                put_varint(event::NAME_IID, self.name, out);
                self.put_fields(event, out);
            });
        }
    }

    #[inline]
    pub fn put_fields(&self, event: Event, out: &mut Vec<u8>) {
        for (field, &(name, label_name)) in self.kind.fields.iter().zip(&self.annotations) {
            let cell = self.kind.cell(field, event);
            put_message(event::ANNOTATIONS, out, |out| {
                put_varint(annotation::NAME_IID, name, out);
                put_value(&field.shape, cell, out);
            });
            if let Shape::Integer(integer) = &field.shape
                && let Some(label) = integer.label(cell.word())
            {
                put_message(event::ANNOTATIONS, out, |out| {
                    put_varint(annotation::NAME_IID, label_name, out);
                    put_bytes(annotation::STRING, label.as_bytes(), out);
                });
            }
        }
    }
}

impl<'c> Draft<'c> {
    pub fn new(styles: &Styles, packets: Packets<'c>) -> Self {
        Self { packets, is_used: vec![false; styles.all.len()], first_uses: Vec::new(), sieve: Sieve::default() }
    }

    /// Draws the selected events of the kinds that are `plain`. Readers sort by time, so it goes kind by kind.
    pub fn draw(&mut self, batch: &Batch, styles: &Styles, plain: &[bool], selection: &Selection, reading: &Reading) {
        let catalog = selection.catalog;
        self.packets.bytes.clear();
        for group in batch.groups() {
            let kind = catalog.kind_of_class(group.class_index());
            let events = group.events().take(if plain[kind] { usize::MAX } else { 0 });
            for event in events.filter(|&event| selection.contains(event) && !reading.is_early(event)) {
                let index = styles.index(kind, event);
                if !std::mem::replace(&mut self.is_used[index], true) {
                    self.first_uses.push(index);
                }
                let style = &styles.all[index];
                style.draw(event, catalog.time.tick_of(event), !style.is_covered, &mut self.packets);
            }
        }
    }

    /// Writes `earlier`, the declarations that are missing, and itself.
    pub fn write(
        &mut self,
        styles: &Styles,
        declared: &mut Declared,
        earlier: &mut Vec<u8>,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        self.first_uses
            .drain(..)
            .for_each(|index| _ = styles.declare(index, !styles.all[index].is_covered, declared, earlier));
        out.write_all(earlier)?;
        earlier.clear();
        Ok(out.write_all(&self.packets.bytes)?)
    }
}
