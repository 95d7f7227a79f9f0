//! Perfetto's protobuf trace of track events: states and spans as slices, counters as graphs, the rest as instants.

mod calls;
mod packets;
mod proto;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::Write;

use tracefab_decoder::Notice;

use self::calls::Calls;
use self::packets::{KindTracks, Packets, put_counter};
use self::proto::{annotation, event, put_bytes, put_double, put_message, put_varint};
use super::spill;
use super::table::REASON;
use crate::coverage::{Gap, Merge};
use crate::loss::{Loss, Upset};
use crate::read::{Reading, Sample, Sink};
use crate::timeline::{EndedSpan, Observer, Outcome, Place, Roles, Timeline};
use crate::totals::{Counters, Readings, Total};
use crate::{Error, Selection, Watcher};

struct Perfetto<'r, 'o> {
    timeline: Timeline<'r, Tracks<'r>>,
    counters: Counters<'r>,
    readings: Readings,
    /// For each counter, its track.
    graphs: HashMap<usize, u64>,
    calls: Option<Calls<'r>>,
    out: &'o mut (dyn Write + Send),
}

/// Draws on tracks, each declared when it is first used.
struct Tracks<'r> {
    roles: &'r Roles<'r>,
    packets: Packets<'r>,
    rows: Vec<Row>,
    /// That of the event at hand.
    row: usize,
    /// For each span, the tracks that are free. Slices of one track cannot overlap.
    free_lanes: Vec<BinaryHeap<Reverse<u64>>>,
    /// For each stream, the track of its losses and the tick at which the last one ended.
    losses: HashMap<Option<usize>, (u64, u64)>,
}

/// The tracks of runs that do not overlap.
struct Row {
    /// What follows their names.
    suffix: String,
    kinds: Vec<Option<KindTracks>>,
    /// For each state, its track and whether that shows `unknown`.
    states: Vec<(Option<u64>, bool)>,
}

pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<(), Error> {
    let roles = &Roles::new(selection);
    let reading = Reading::looking_back(selection.catalog, &roles.state_kinds, !roles.spans.is_empty())?;
    let row = |name: Option<String>| Row {
        suffix: name.map_or(String::new(), |name| format!(" ({name})")),
        kinds: selection.catalog.kinds.iter().map(|_| None).collect(),
        states: vec![(None, false); roles.fields.len()],
    };
    let tracks = Tracks {
        roles,
        packets: Packets::new(roles, reading.coverage.begin()),
        rows: reading.coverage.row_names().into_iter().map(row).collect(),
        row: 0,
        free_lanes: vec![BinaryHeap::new(); roles.spans.len()],
        losses: HashMap::new(),
    };
    let timeline = Timeline::new(roles, reading.coverage.clone(), Merge::ByTime, tracks);
    let counters = Counters::new(selection);
    let calls = Calls::new(selection, &reading.coverage)?;
    let mut perfetto =
        Perfetto { timeline, counters, readings: Readings::default(), graphs: HashMap::new(), calls, out };
    reading.feed(|event| selection.contains(event), watcher, &mut perfetto)?;
    perfetto.timeline.finish();
    let (end, tracks) = (perfetto.timeline.breaks.coverage.end(), &mut perfetto.timeline.observer);
    perfetto.calls.iter_mut().for_each(|calls| calls.finish(&mut tracks.packets));
    for row in 0..tracks.rows.len() {
        (0..roles.fields.len()).for_each(|state| tracks.end_unknown(Place { state, row }, end));
    }
    Ok(perfetto.out.write_all(&tracks.packets.bytes)?)
}

impl Perfetto<'_, '_> {
    /// Draws a counter's gain over the time in which it was made.
    #[cold]
    fn draw(&mut self, total: Total) {
        let Self { timeline, counters, readings, graphs, .. } = self;
        let Some(gain) = readings.gain(total, counters, &timeline.breaks.coverage) else { return };
        let packets = &mut timeline.observer.packets;
        let track = *graphs
            .entry(gain.counter)
            .or_insert_with(|| packets.track(&counters.all[gain.counter].graph_name(), true));
        packets.event(gain.from, event::COUNTER, track, |out| {
            put_double(event::DOUBLE_COUNTER_VALUE, counters.level(gain), out)
        });
    }
}

impl Sink for Perfetto<'_, '_> {
    #[inline]
    fn event(&mut self, sample: Sample) -> Result<(), Error> {
        self.timeline.enter(sample.event.packet().stream_index());
        self.timeline.observer.row = self.timeline.row();
        self.calls.iter_mut().for_each(|calls| calls.event(sample, &mut self.timeline.observer.packets));
        let is_on_a_slice = self.timeline.event(sample);
        if let Some(total) = self.counters.read(sample.event, sample.kind) {
            self.draw(total);
        } else if sample.selected && !sample.is_early {
            let first_state = self.timeline.observer.roles.first_state(sample.kind);
            let is_state_shown = first_state.is_none_or(|state| self.timeline.state(state).is_some());
            self.timeline.observer.event(sample, is_on_a_slice, is_state_shown);
        }
        spill(&mut self.timeline.observer.packets.bytes, self.out)
    }

    fn upset(&mut self, upset: Upset, _: &Notice) -> Result<(), Error> {
        self.timeline.upset(upset);
        self.calls.iter_mut().for_each(|calls| calls.upset(upset, &mut self.timeline.observer.packets));
        if let Upset::Loss(loss) = upset {
            let time = self.timeline.breaks.time_of(loss);
            self.timeline.observer.lack(Loss::NAME, loss.stream, time, |out| {
                put_bytes(annotation::NAME, loss.unit.name().as_bytes(), out);
                put_varint(annotation::UINT, loss.count, out);
            });
        }
        spill(&mut self.timeline.observer.packets.bytes, self.out)
    }

    fn gap(&mut self, gap: &Gap) -> Result<(), Error> {
        let stream = self.timeline.breaks.coverage.tracks[gap.track].stream;
        self.timeline.observer.lack(Gap::NAME, stream, (gap.begin, gap.end), |out| {
            put_bytes(annotation::NAME, REASON.as_bytes(), out);
            put_bytes(annotation::STRING, gap.reason.name().as_bytes(), out);
        });
        Ok(())
    }
}

impl Tracks<'_> {
    #[inline]
    fn event(&mut self, sample: Sample, is_on_a_slice: bool, is_state_shown: bool) {
        let Self { roles, packets, rows, row, .. } = self;
        let (subject, Row { suffix, kinds, .. }) = (roles.catalog.subjects[sample.kind], &mut rows[*row]);
        let kind = &roles.catalog.kinds[subject];
        let tracks = kinds[subject].get_or_insert_with(|| packets.declare(subject, suffix));
        for &(index, track) in &tracks.counters {
            let field = &kind.fields[index];
            let word = kind.cell(field, sample.event).word();
            packets.event(sample.tick, event::COUNTER, track, |out| put_counter(&field.shape, word, out));
        }
        if !is_on_a_slice && subject == sample.kind && !(tracks.is_covered && is_state_shown) {
            let track = *tracks.instants.get_or_insert_with(|| packets.track(&format!("{}{suffix}", kind.name), false));
            packets.event(sample.tick, event::INSTANT, track, |out| {
                put_varint(event::NAME_IID, tracks.name, out);
                tracks.put_fields(roles, sample, out);
            });
        }
    }

    /// Draws a loss or a gap on the track of its stream.
    fn lack(
        &mut self,
        name: &str,
        stream: Option<usize>,
        (begin, end): (u64, u64),
        annotate: impl FnOnce(&mut Vec<u8>),
    ) {
        let Self { roles, packets, losses, .. } = self;
        let (track, last_end) = losses.entry(stream).or_insert_with(|| {
            (packets.track(format!("{} {}", Loss::NAME, roles.catalog.stream_name(stream)).trim_end(), false), 0)
        });
        let begin = begin.max(*last_end);
        *last_end = end.max(begin);
        packets.event(begin, event::BEGIN, *track, |out| {
            put_bytes(event::NAME, name.as_bytes(), out);
            put_message(event::ANNOTATIONS, out, annotate);
        });
        packets.event(*last_end, event::END, *track, |_| {});
    }

    /// Writes one end of a span's slice, with the fields of its event.
    fn span_edge(&mut self, tick: u64, ty: u64, lane: u64, sample: Option<Sample>, more: impl FnOnce(&mut Vec<u8>)) {
        let Self { roles, packets, rows, row, .. } = self;
        let Row { suffix, kinds, .. } = &mut rows[*row];
        let fields = sample.map(|s| (&*kinds[s.kind].get_or_insert_with(|| packets.declare(s.kind, suffix)), s));
        packets.event(tick, ty, lane, |out| {
            more(out);
            fields.into_iter().for_each(|(tracks, sample)| tracks.put_fields(roles, sample, out));
        });
    }

    #[inline]
    fn state_track(&mut self, Place { state, row }: Place) -> u64 {
        let (Row { suffix, states, .. }, name) = (&mut self.rows[row], &self.roles.fields[state].name);
        *states[state].0.get_or_insert_with(|| self.packets.track(&format!("{name}{suffix}"), false))
    }

    #[inline]
    fn end_unknown(&mut self, place: Place, tick: u64) {
        if std::mem::take(&mut self.rows[place.row].states[place.state].1) {
            let track = self.state_track(place);
            self.packets.event(tick, event::END, track, |_| {});
        }
    }
}

/// A state that is drawn as a counter has slices only where it is unknown.
impl Observer for Tracks<'_> {
    /// The span's track.
    type Token = u64;

    fn state_entered(&mut self, place: Place, value: u64, tick: u64) {
        self.end_unknown(place, tick);
        let field = self.roles.fields[place.state].field;
        if !field.is_counter {
            let track = self.state_track(place);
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

    fn state_inherited(&mut self, place: Place, value: u64, tick: u64) {
        self.state_entered(place, value, tick);
        let (field, subject) = (self.roles.fields[place.state].field, self.roles.state_kinds[place.state]);
        let Row { suffix, kinds, .. } = &mut self.rows[place.row];
        let tracks = kinds[subject].get_or_insert_with(|| self.packets.declare(subject, suffix));
        let fields = &self.roles.catalog.kinds[subject].fields;
        for &(_, track) in tracks.counters.iter().filter(|(index, _)| fields[*index].name == field.name) {
            self.packets.event(tick, event::COUNTER, track, |out| put_counter(&field.shape, value, out));
        }
    }

    fn state_left(&mut self, place: Place, _: u64, _: u64, until: u64) {
        if !self.roles.fields[place.state].field.is_counter {
            let track = self.state_track(place);
            self.packets.event(until, event::END, track, |_| {});
        }
    }

    fn state_lost(&mut self, place: Place, tick: u64) {
        let track = self.state_track(place);
        self.rows[place.row].states[place.state].1 = true;
        self.packets.event(tick, event::BEGIN, track, |out| put_bytes(event::NAME, b"(unknown)", out));
    }

    fn span_began(&mut self, span: usize, tick: u64, sample: Option<Sample>) -> u64 {
        let name = &self.roles.spans[span].span.name;
        // One that is told of late may overlap what the free lanes hold.
        let free = sample.and_then(|_| self.free_lanes[span].pop());
        let lane = free.map_or_else(|| self.packets.track(name, false), |Reverse(lane)| lane);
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
            let reason: Option<&[u8]> = match outcome {
                Outcome::Ended => None,
                Outcome::AtLeast => Some(b"a lower bound"),
                Outcome::Cut => Some(b"cut by a loss"),
                Outcome::Unfinished => Some(b"never ended"),
            };
            if let Some(reason) = reason {
                put_message(event::ANNOTATIONS, out, |out| {
                    put_bytes(annotation::NAME, b"incomplete", out);
                    put_bytes(annotation::STRING, reason, out);
                });
            }
        });
    }
}
