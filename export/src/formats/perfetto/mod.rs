//! Perfetto's protobuf trace of track events: states and spans as slices, counters as graphs, the rest as instants.

mod calls;
mod instants;
mod packets;
mod proto;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::Write;

use tracefab_decoder::{Batch, Notice};

use self::calls::Calls;
use self::instants::{Declared, Draft, Styles};
use self::packets::{Packets, put_counter};
use self::proto::{annotation, event, put_bytes, put_double, put_message, put_varint};
use super::spill;
use super::table::REASON;
use crate::coverage::{Gap, Merge};
use crate::feeder::Feeder;
use crate::loss::{Loss, Upset};
use crate::read::{Reading, Sample, Sink};
use crate::timeline::{EndedSpan, Observer, Outcome, Place, Roles, Timeline};
use crate::totals::{Counters, Readings, Total};
use crate::{Error, Selection, Watcher};

struct Perfetto<'r, 'o> {
    timeline: Timeline<'r, Tracks<'r>>,
    /// For each kind, whether drafts draw it.
    plain: &'r [bool],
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
    styles: &'r Styles<'r>,
    declared: Declared,
    /// For each span, the tracks that are free. Slices of one track cannot overlap.
    free_lanes: Vec<BinaryHeap<Reverse<u64>>>,
    /// For each stream, the track of its losses and the tick at which the last one ended.
    losses: HashMap<Option<usize>, (u64, u64)>,
}

/// The tracks of runs that do not overlap.
struct Row {
    /// What follows their names.
    suffix: String,
    /// For each state, its track and whether that shows `unknown`.
    states: Vec<(Option<u64>, bool)>,
}

pub fn write(selection: &Selection, out: &mut (dyn Write + Send), watcher: &mut dyn Watcher) -> Result<(), Error> {
    let roles = &Roles::new(selection);
    let reading = Reading::looking_back(selection.catalog, &roles.state_kinds, !roles.spans.is_empty())?;
    let (catalog, names) = (selection.catalog, reading.coverage.row_names().into_iter());
    let suffixes: Vec<_> = names.map(|name| name.map_or(String::new(), |name| format!(" ({name})"))).collect();
    let new_packets = || Packets::new(&catalog.time, reading.coverage.begin());
    let mut packets = new_packets();
    packets.open();
    let styles = &Styles::new(&reading, &suffixes, &mut packets);
    let row = |suffix| Row { suffix, states: vec![(None, false); roles.fields.len()] };
    let tracks = Tracks {
        roles,
        packets,
        rows: suffixes.into_iter().map(row).collect(),
        styles,
        declared: styles.none_declared(),
        free_lanes: vec![BinaryHeap::new(); roles.spans.len()],
        losses: HashMap::new(),
    };
    let timeline = Timeline::new(roles, reading.coverage.clone(), Merge::ByTime, tracks);
    let counters = Counters::new(selection);
    let calls = Calls::new(selection, &reading.coverage)?;
    // Without a clock, time counts the events before.
    let is_plain = |kind| catalog.time.is_timed && !roles.has_marks(kind) && !catalog.kinds[kind].is_bookkeeping;
    let plain = &Vec::from_iter((0..catalog.kinds.len()).map(is_plain));
    let mut perfetto =
        Perfetto { timeline, plain, counters, readings: Readings::default(), graphs: HashMap::new(), calls, out };
    let wanted = catalog.by_class(|kind| !plain[kind] || perfetto.calls.is_some());
    let draw = |draft: &mut Draft, batch: &Batch| {
        draft.sieve.sift(batch, &wanted);
        draft.draw(batch, styles, plain, selection, &reading);
    };
    let mut feeder = Feeder::new(&reading, |event| selection.contains(event), watcher);
    reading.trace.map_ordered(
        || Draft::new(styles, new_packets()),
        draw,
        |draft, batch| {
            feeder.begin(batch);
            feeder.sifted(batch, &draft.sieve, &mut perfetto)?;
            let Tracks { declared, packets, .. } = &mut perfetto.timeline.observer;
            draft.write(styles, declared, &mut packets.bytes, perfetto.out)
        },
    )?;
    feeder.finish(&mut perfetto)?;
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
        self.calls.iter_mut().for_each(|calls| calls.event(sample, &mut self.timeline.observer.packets));
        let is_on_a_slice = self.timeline.event(sample);
        if let Some(total) = self.counters.read(sample.event, sample.kind) {
            self.draw(total);
        } else if sample.selected && !sample.is_early && !self.plain[sample.kind] {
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
        let Self { roles, packets, styles, declared, .. } = self;
        let subject = roles.catalog.subjects[sample.kind];
        let index = styles.index(subject, sample.event);
        let is_covered = styles.declare(index, false, declared, &mut packets.bytes).is_covered && is_state_shown;
        let as_instant = !is_on_a_slice && subject == sample.kind && !is_covered;
        styles.declare(index, as_instant, declared, &mut packets.bytes).draw(
            sample.event,
            sample.tick,
            as_instant,
            packets,
        );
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
        let Self { packets, styles, declared, .. } = self;
        let style = |it: Sample| styles.index(it.kind, it.event);
        let fields = sample.map(|it| (styles.declare(style(it), false, declared, &mut packets.bytes), it.event));
        packets.event(tick, ty, lane, |out| {
            more(out);
            fields.into_iter().for_each(|(style, event)| style.put_fields(event, out));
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
        let index = self.styles.index_in_row(subject, place.row);
        let style = self.styles.declare(index, false, &mut self.declared, &mut self.packets.bytes);
        for &(_, track) in style.counters.iter().filter(|(index, _)| style.kind.fields[*index].name == field.name) {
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
