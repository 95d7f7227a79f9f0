//! Perfetto's protobuf trace of track events: states and spans as slices, counters as graphs, the rest as instants.

mod proto;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::Write;

use tracefab_decoder::Notice;

use self::proto::{annotation, event, interned, packet, put_bytes, put_double, put_message, put_varint, track};
use super::spill;
use crate::catalog::{Cell, Origin, Shape};
use crate::read::{self, Gap, Sample, Sink};
use crate::timeline::{EndedSpan, Observer, Outcome, Roles, Timeline};
use crate::{Error, Selection, Watcher};

struct Perfetto<'r, 'o> {
    timeline: Timeline<'r, Tracks<'r>>,
    out: &'o mut (dyn Write + Send),
}

/// Draws on tracks, each declared when it is first used.
struct Tracks<'r> {
    roles: &'r Roles<'r>,
    packets: Packets<'r>,
    kinds: Vec<Option<KindTracks>>,
    /// For each state, its track and whether that shows `unknown`.
    states: Vec<(Option<u64>, bool)>,
    /// For each span, the tracks that are free. Slices of one track cannot overlap.
    free_lanes: Vec<BinaryHeap<Reverse<u64>>>,
    /// For each stream, the track of its losses and the tick at which the last one ended.
    losses: HashMap<Option<usize>, (u64, u64)>,
}

struct KindTracks {
    instants: Option<u64>,
    name: u64,
    /// The interned name of each field, and that of its label.
    annotations: Vec<(u64, u64)>,
    /// Fields, by index, and their tracks.
    counters: Vec<(usize, u64)>,
    /// Whether its states and counters show all of its payload.
    is_covered: bool,
}

struct Packets<'r> {
    roles: &'r Roles<'r>,
    bytes: Vec<u8>,
    tracks: u64,
    names: HashMap<(u32, String), u64>,
    /// Perfetto drops what happens before time 0.
    earliest: i64,
}

pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<(), Error> {
    let roles = &Roles::new(selection);
    let time = &selection.catalog.time;
    let earliest = time.nanoseconds(time.start).min(0);
    let mut packets = Packets { roles, bytes: Vec::new(), tracks: 0, names: HashMap::new(), earliest };
    packets.packet(packet::STATE_CLEARED, |_| {});
    let tracks = Tracks {
        roles,
        packets,
        kinds: selection.catalog.kinds.iter().map(|_| None).collect(),
        states: vec![(None, false); roles.states.len()],
        free_lanes: vec![BinaryHeap::new(); roles.spans.len()],
        losses: HashMap::new(),
    };
    let mut perfetto = Perfetto { timeline: Timeline::new(roles, tracks), out };
    read::feed(selection, watcher, &mut perfetto)?;
    let end = perfetto.timeline.finish();
    let tracks = &mut perfetto.timeline.observer;
    (0..roles.states.len()).for_each(|state| tracks.end_unknown(state, end));
    Ok(perfetto.out.write_all(&tracks.packets.bytes)?)
}

impl Sink for Perfetto<'_, '_> {
    #[inline]
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        let is_on_a_slice = self.timeline.event(sample);
        if sample.selected {
            self.timeline.observer.event(sample, is_on_a_slice);
        }
        spill(&mut self.timeline.observer.packets.bytes, self.out)
    }

    fn gap(&mut self, gap: Gap, _: &Notice) -> Result<(), Error> {
        let (begin, end) = self.timeline.gap(gap);
        let Tracks { roles, packets, losses, .. } = &mut self.timeline.observer;
        let (track, last_end) = losses.entry(gap.stream).or_insert_with(|| {
            (packets.track(format!("{} {}", Gap::NAME, roles.catalog.stream_name(gap.stream)).trim_end(), false), 0)
        });
        let begin = begin.max(*last_end);
        *last_end = end.max(begin);
        packets.event(begin, event::BEGIN, *track, |out| {
            put_bytes(event::NAME, Gap::NAME.as_bytes(), out);
            put_message(event::ANNOTATIONS, out, |out| {
                put_bytes(annotation::NAME, gap.unit.name().as_bytes(), out);
                put_varint(annotation::UINT, gap.count, out);
            });
        });
        packets.event(*last_end, event::END, *track, |_| {});
        spill(&mut packets.bytes, self.out)
    }

    fn step_back(&mut self, stream: Option<usize>) {
        self.timeline.step_back(stream);
    }
}

impl Packets<'_> {
    #[inline]
    fn packet(&mut self, flags: u64, content: impl FnOnce(&mut Vec<u8>)) {
        put_message(proto::PACKET, &mut self.bytes, |out| {
            put_varint(packet::SEQUENCE_ID, 1, out);
            put_varint(packet::SEQUENCE_FLAGS, flags, out);
            content(out);
        });
    }

    #[inline]
    fn event(&mut self, tick: u64, ty: u64, track: u64, content: impl FnOnce(&mut Vec<u8>)) {
        let time = self.roles.catalog.time.nanoseconds(tick).saturating_sub(self.earliest).max(0);
        self.packet(packet::NEEDS_STATE, |out| {
            put_varint(packet::TIMESTAMP, time as u64, out);
            put_message(packet::TRACK_EVENT, out, |out| {
                put_varint(event::TYPE, ty, out);
                put_varint(event::TRACK_UUID, track, out);
                content(out);
            });
        });
    }

    /// Declares a track. Viewers show those of one name as one.
    fn track(&mut self, name: &str, is_counter: bool) -> u64 {
        self.tracks += 1;
        let uuid = self.tracks;
        self.packet(packet::NEEDS_STATE, |out| {
            put_message(packet::TRACK_DESCRIPTOR, out, |out| {
                put_varint(track::UUID, uuid, out);
                put_bytes(track::NAME, name.as_bytes(), out);
                if is_counter {
                    put_bytes(track::COUNTER, &[], out);
                }
            });
        });
        uuid
    }

    /// The number that stands for `name` in one of the tables of [`interned`].
    fn intern(&mut self, table: u32, name: &str) -> u64 {
        let new = self.names.len() as u64 + 1;
        let id = *self.names.entry((table, name.to_owned())).or_insert(new);
        if id == new {
            self.packet(packet::NEEDS_STATE, |out| {
                put_message(packet::INTERNED_DATA, out, |out| {
                    put_message(table, out, |out| {
                        put_varint(interned::IID, id, out);
                        put_bytes(interned::NAME, name.as_bytes(), out);
                    });
                });
            });
        }
        id
    }

    #[cold]
    fn declare(&mut self, kind: usize) -> KindTracks {
        let kind = &self.roles.catalog.kinds[kind];
        let (mut annotations, mut counters) = (Vec::new(), Vec::new());
        for (index, field) in kind.fields.iter().enumerate() {
            let mut intern = |suffix| self.intern(interned::ANNOTATION_NAMES, &format!("{}{suffix}", field.name));
            annotations.push((intern(""), field.shape.labels().map_or(0, |_| intern("_label"))));
            if field.is_counter {
                counters.push((index, self.track(&format!("{}.{}", kind.name, field.bare_name()), true)));
            }
        }
        let mut own = kind.fields.iter().filter(|field| field.origin == Origin::Payload).peekable();
        let is_covered = own.peek().is_some() && own.all(|field| field.is_counter || kind.holds(field));
        let name = self.intern(interned::EVENT_NAMES, &kind.name);
        KindTracks { instants: None, name, annotations, counters, is_covered }
    }
}

impl KindTracks {
    #[inline]
    fn put_fields(&self, roles: &Roles, sample: Sample, out: &mut Vec<u8>) {
        let kind = &roles.catalog.kinds[sample.kind];
        for (field, &(name, label_name)) in kind.fields.iter().zip(&self.annotations) {
            let cell = kind.cell(field, sample.event);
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

#[inline]
fn put_value(shape: &Shape, cell: Cell, out: &mut Vec<u8>) {
    match shape {
        Shape::Integer(integer) if integer.signed => put_varint(annotation::INT, cell.word(), out),
        Shape::Integer(integer) if integer.hex => put_varint(annotation::POINTER, cell.word(), out),
        // Perfetto would show a larger one as negative, so that becomes text.
        Shape::Integer(_) if cell.word() >> 63 == 0 => put_varint(annotation::UINT, cell.word(), out),
        Shape::Bool => put_varint(annotation::BOOL, u64::from(cell.word() != 0), out),
        Shape::Float(bits) => put_double(annotation::DOUBLE, bits.float(cell.word()), out),
        _ => put_message(annotation::STRING, out, |out| shape.put_plain(cell, out)),
    }
}

fn put_counter(shape: &Shape, word: u64, out: &mut Vec<u8>) {
    match shape {
        Shape::Float(bits) => put_double(event::DOUBLE_COUNTER_VALUE, bits.float(word), out),
        Shape::Integer(integer) if integer.signed || word >> 63 == 0 => put_varint(event::COUNTER_VALUE, word, out),
        Shape::Integer(_) => put_double(event::DOUBLE_COUNTER_VALUE, word as f64, out),
        _ => put_varint(event::COUNTER_VALUE, u64::from(word != 0), out),
    }
}

impl Tracks<'_> {
    #[inline]
    fn event(&mut self, sample: Sample, is_on_a_slice: bool) {
        let Self { roles, packets, .. } = self;
        let kind = &roles.catalog.kinds[sample.kind];
        let tracks = self.kinds[sample.kind].get_or_insert_with(|| packets.declare(sample.kind));
        for &(index, track) in &tracks.counters {
            let field = &kind.fields[index];
            let word = kind.cell(field, sample.event).word();
            packets.event(sample.tick, event::COUNTER, track, |out| put_counter(&field.shape, word, out));
        }
        if !is_on_a_slice && !tracks.is_covered {
            let track = *tracks.instants.get_or_insert_with(|| packets.track(&kind.name, false));
            packets.event(sample.tick, event::INSTANT, track, |out| {
                put_varint(event::NAME_IID, tracks.name, out);
                tracks.put_fields(roles, sample, out);
            });
        }
    }

    /// Writes one end of a span's slice, with the fields of its event.
    fn span_edge(&mut self, tick: u64, ty: u64, lane: u64, sample: Option<Sample>, more: impl FnOnce(&mut Vec<u8>)) {
        let Self { roles, packets, kinds, .. } = self;
        let fields = sample.map(|s| (&*kinds[s.kind].get_or_insert_with(|| packets.declare(s.kind)), s));
        packets.event(tick, ty, lane, |out| {
            more(out);
            fields.into_iter().for_each(|(tracks, sample)| tracks.put_fields(roles, sample, out));
        });
    }

    #[inline]
    fn state_track(&mut self, state: usize) -> u64 {
        *self.states[state].0.get_or_insert_with(|| self.packets.track(&self.roles.states[state].name, false))
    }

    #[inline]
    fn end_unknown(&mut self, state: usize, tick: u64) {
        if std::mem::take(&mut self.states[state].1) {
            let track = self.state_track(state);
            self.packets.event(tick, event::END, track, |_| {});
        }
    }
}

/// A state that is drawn as a counter has slices only where it is unknown.
impl Observer for Tracks<'_> {
    /// The span's track.
    type Token = u64;

    fn state_entered(&mut self, state: usize, value: u64, tick: u64) {
        self.end_unknown(state, tick);
        let field = self.roles.states[state].field;
        if !field.is_counter {
            let track = self.state_track(state);
            self.packets.event(tick, event::BEGIN, track, |out| {
                put_message(event::NAME, out, |out| field.shape.put_name(value, out));
                // A label may name many values.
                if field.shape.labels().is_some() {
                    put_message(event::ANNOTATIONS, out, |out| {
                        put_bytes(annotation::NAME, b"value", out);
                        put_varint(annotation::INT, value, out);
                    });
                }
            });
        }
    }

    fn state_left(&mut self, state: usize, _: u64, _: u64, until: u64) {
        if !self.roles.states[state].field.is_counter {
            let track = self.state_track(state);
            self.packets.event(until, event::END, track, |_| {});
        }
    }

    fn state_lost(&mut self, state: usize, tick: u64) {
        let track = self.state_track(state);
        self.states[state].1 = true;
        self.packets.event(tick, event::BEGIN, track, |out| put_bytes(event::NAME, b"(unknown)", out));
    }

    fn span_began(&mut self, span: usize, tick: u64, sample: Option<Sample>) -> u64 {
        let name = &self.roles.spans[span].span.name;
        let lane = self.free_lanes[span].pop().map_or_else(|| self.packets.track(name, false), |Reverse(lane)| lane);
        self.span_edge(tick, event::BEGIN, lane, sample, |out| put_bytes(event::NAME, name.as_bytes(), out));
        lane
    }

    fn span_ended(
        &mut self,
        EndedSpan { span, token: lane, end, outcome, .. }: EndedSpan<u64>,
        sample: Option<Sample>,
    ) {
        self.free_lanes[span].push(Reverse(lane));
        self.span_edge(end, event::END, lane, sample, |out| {
            if outcome != Outcome::Ended {
                let reason: &[u8] = if outcome == Outcome::Cut { b"cut by a loss" } else { b"never ended" };
                put_message(event::ANNOTATIONS, out, |out| {
                    put_bytes(annotation::NAME, b"incomplete", out);
                    put_bytes(annotation::STRING, reason, out);
                });
            }
        });
    }
}
