//! Finds a trace's runs, tracks and gaps from its metadata and the ends of its streams, before it is read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tracefab_decoder::{Cause, Ending, Metadata, Provenance, Reach, Segment};

use super::{Coverage, Gap, Kinds, Reason, Run, Track};
use crate::Catalog;

/// A segment that a tracefab core filled.
struct Part<'c> {
    segment: usize,
    metadata: &'c Metadata,
    provenance: Provenance,
    /// Its place in its recording. Release 0.1.0 gives that only in the name of its folder.
    number: Option<u64>,
    streams: Vec<usize>,
    /// The first cycle at which any of them shows the core to have been running.
    first_sign: Option<u64>,
}

/// What one segment has of one stream, in cycles, with both ends included.
#[derive(Clone, Copy)]
struct Piece {
    first: u64,
    last: u64,
}

impl<'c> Coverage<'c> {
    pub fn survey(catalog: &'c Catalog<'c>) -> Self {
        let (trace, time) = (catalog.trace, &catalog.time);
        let window = trace.window();
        let mut coverage = Self {
            catalog,
            runs: Vec::new(),
            tracks: Vec::new(),
            track_of_stream: vec![0; trace.streams().len()],
            surveyed: Vec::new(),
            window: (
                window.begin.map_or(0, |begin| time.first_tick_from(begin)),
                window.end.map_or(u64::MAX, |end| time.first_tick_from(end.saturating_add(1)).saturating_sub(1)),
            ),
        };
        let mut streams = vec![Vec::new(); trace.segments().len()];
        trace.streams().iter().enumerate().for_each(|(index, stream)| streams[stream.segment()].push(index));
        let (ours, others): (Vec<_>, Vec<_>) = (0..streams.len())
            .partition(|&segment| trace.segments()[segment].metadata.env.contains_key("tracefab_layout"));

        let mut parts: Vec<_> = ours.into_iter().map(|it| Part::new(catalog, it, streams[it].clone())).collect();
        parts.sort_by_key(|part| (trace.segments()[part.segment].path.parent(), part.segment));
        let folder = |part: &Part| trace.segments()[part.segment].path.parent();
        for recording in parts.chunk_by(|a, b| folder(a) == folder(b) && b.is_recorded_after(a)) {
            coverage.add_recording(recording);
        }
        for segments in sessions(catalog, others) {
            coverage
                .add_session(segments[0], segments.iter().flat_map(|&segment| &streams[segment]).copied().collect());
        }
        coverage.surveyed.sort_by_key(|gap| gap.begin);
        coverage.surveyed.clone().iter().for_each(|gap| coverage.add(gap));
        coverage.assign_rows();
        coverage
    }

    fn add_run(&mut self, segment: usize, is_from_core: bool) {
        let clock = self.catalog.trace.segments()[segment].metadata.clocks.first();
        let clock = self.catalog.time.place(clock);
        self.runs.push(Run { segment, is_from_core, tracks: Vec::new(), row: 0, clock, next: None });
    }

    /// Adds a track to the latest run.
    fn add_track(&mut self, streams: &[usize], kinds: Kinds) -> usize {
        let (run, track, stream) = (self.runs.len() - 1, self.tracks.len(), streams.first().copied());
        self.tracks.push(Track { run, stream, kinds, time: None, whole_from: 0, listens_until: 0, gaps: Vec::new() });
        self.runs[run].tracks.push(track);
        streams.iter().for_each(|&stream| self.track_of_stream[stream] = track);
        track
    }

    fn add_session(&mut self, segment: usize, streams: Vec<usize>) {
        let Catalog { trace, time, reach, .. } = self.catalog;
        self.add_run(segment, false);
        for stream in streams {
            let track = self.add_track(
                &[stream],
                self.catalog.kinds_in(trace.streams()[stream].segment(), trace.streams()[stream].class().id),
            );
            let provenance = trace.segments()[trace.streams()[stream].segment()].provenance();
            let unselected = unselected(self.catalog, &provenance, &self.tracks[track].kinds);
            let gap = |(reason, kinds)| Gap { track, reason, begin: 0, end: u64::MAX, kinds: Some(kinds) };
            self.surveyed.extend(unselected.into_iter().map(gap));
            let (track, reach) = (&mut self.tracks[track], reach[stream]);
            let tick = |cycles| time.tick(stream, cycles);
            let (first, last) = (reach.first_event.map(tick), reach.end.map_or(0, tick));
            track.time = first.map(|first| (first, if last > self.window.1 { self.window.1 } else { first }));
            track.listens_until = last.min(self.window.1);
            if reach.sequence.is_some_and(|number| number > 0) {
                track.whole_from = reach.begin.or(reach.first_event).map_or(0, tick).max(1);
            }
        }
    }

    fn add_recording(&mut self, recording: &[Part]) {
        let mut runs = recording.chunk_by(|a, b| b.is_in_run_of(a)).peekable();
        let mut before = match (recording[0].provenance.cause, recording[0].number) {
            (_, Some(2..)) => Some(Reason::RotatedAway),
            (Some(Cause::Reset), Some(1)) => Some(Reason::Reset),
            _ => None,
        };
        while let Some(run) = runs.next() {
            let (last, next) = (&run[run.len() - 1], runs.peek().map(|next| &next[0]));
            let after = match (last.provenance.ending, next) {
                (Some(Ending::Unfinished), _) => Some(Reason::Unfinished),
                (_, Some(next)) if next.skips_from(last) => Some(Reason::MissingFile),
                (Some(Ending::Reset), _) | (_, Some(_)) => Some(Reason::Reset),
                (Some(Ending::Continued), None) => Some(Reason::MissingFile),
                (Some(Ending::Finished) | None, None) => None,
            };
            self.add_run(run[0].segment, true);
            let tracks: Vec<_> = (0..run[0].metadata.streams.len()).map(|class| self.add_domain(run, class)).collect();
            let times = tracks.iter().filter_map(|&track| self.tracks[track].time);
            let whole = times.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((self.window.0, self.window.0));
            for track in tracks {
                let (begin, end) = self.tracks[track].time.unwrap_or(whole);
                for (reason, tick) in [(before, begin), (after, end)] {
                    self.surveyed.extend(reason.map(|reason| Gap {
                        track,
                        reason,
                        begin: tick,
                        end: tick,
                        kinds: None,
                    }));
                }
                // A last packet may end in the middle of its last cycle, which then counts only if it has events.
                let end = end.saturating_sub(last.provenance.streams.is_empty().into()).min(self.window.1);
                self.tracks[track].time.iter_mut().for_each(|time| time.1 = end);
            }
            before = None;
        }
    }

    /// Adds the track of the stream class at `class`.
    fn add_domain(&mut self, run: &[Part], class: usize) -> usize {
        let catalog = self.catalog;
        let id = run[0].metadata.streams[class].id;
        let streams: Vec<_> = run.iter().flat_map(|part| part.streams_of(catalog, id)).collect();
        let track = self.add_track(&streams, catalog.kinds_in(run[0].segment, id));
        // The last cycle so far, and why the next piece may not follow on from it.
        let (mut reached, mut pause) = (None, None);
        let mut is_from_reset = false;
        for (index, part) in run.iter().enumerate() {
            pause = pause.or(index.checked_sub(1).and_then(|before| part.pause_after(&run[before])));
            let clock = part.metadata.streams[class].clock.map(|clock| &part.metadata.clocks[clock]);
            let clock = catalog.time.place(clock);
            let tick = |cycle: u64| catalog.time.tick_on(clock, cycle);
            let reach = part.streams_of(catalog, id).next().map(|stream| catalog.reach[stream]).unwrap_or_default();
            let may_follow = reached.filter(|_| matches!(pause, None | Some(Reason::MissingFile)));
            let Some(piece) = part.piece(class, reach, may_follow) else { continue };
            let follows = may_follow.is_some_and(|last| piece.first <= last || pause.is_none() && part.is_numbered());
            let (mut begin, end) = (tick(piece.first), tick(piece.last.saturating_add(1)));
            let mut add = |reason, begin: u64, end: u64, kinds| {
                self.surveyed.push(Gap { track, reason, begin, end: end.max(begin), kinds });
            };
            let time = &mut self.tracks[track].time;
            match *time {
                Some((_, last_end)) if follows => begin = last_end,
                Some((_, last_end)) => add(pause.unwrap_or(Reason::MissingFile), last_end, begin, None),
                None => is_from_reset = piece.first == 0,
            }
            if catalog.trace.missing_bytes(part.segment, class) > 0 {
                add(Reason::MissingFile, reach.end.map_or(begin, tick), end, None);
            }
            for (reason, kinds) in part.restrictions(catalog, id, is_from_reset) {
                add(reason, begin, end, Some(kinds));
            }
            *time = Some(time.map_or((begin, end), |(first, last_end)| (first, end.max(last_end))));
            (reached, pause) = (Some(piece.last), None);
        }
        let own = &mut self.tracks[track];
        own.whole_from = if is_from_reset { 0 } else { own.time.map_or(u64::MAX, |time| time.0.max(1)) };
        let tick = own.time.map_or(self.window.0, |time| time.1);
        if run.iter().any(|part| catalog.trace.missing_bytes(part.segment, class) > 0) && own.time.is_none() {
            pause = Some(Reason::MissingFile);
        }
        self.surveyed.extend(pause.map(|reason| Gap { track, reason, begin: tick, end: tick, kinds: None }));
        track
    }
}

impl<'c> Part<'c> {
    fn new(catalog: &Catalog<'c>, segment: usize, streams: Vec<usize>) -> Self {
        let own = &catalog.trace.segments()[segment];
        let provenance = own.provenance();
        let by_folder = || own.path.file_name()?.to_str()?.strip_prefix("segment-")?.parse().ok();
        let signs = streams.iter().flat_map(|&it| [catalog.reach[it].first_event, catalog.reach[it].first_packet_end]);
        let (number, first_sign) = (provenance.number.or_else(by_folder), signs.flatten().min());
        Self { segment, metadata: &own.metadata, number, provenance, streams, first_sign }
    }

    fn is_numbered(&self) -> bool {
        self.provenance.number.is_some()
    }

    fn is_recorded_after(&self, earlier: &Self) -> bool {
        let continues = self.provenance.cause.is_some_and(|cause| cause != Cause::Start);
        let was_last = earlier.provenance.ending == Some(Ending::Finished) || earlier.provenance.cause.is_none();
        continues && !was_last && self.number.zip(earlier.number).is_none_or(|(own, earlier)| own > earlier)
    }

    fn skips_from(&self, earlier: &Self) -> bool {
        self.number.zip(earlier.number).is_some_and(|(own, earlier)| own - earlier > 1)
    }

    fn is_in_run_of(&self, earlier: &Self) -> bool {
        let [origin, earlier_origin] = [self, earlier].map(|it| it.metadata.clocks.first().map(|c| c.picoseconds(0)));
        let [layout, earlier_layout] = [self, earlier].map(|it| it.metadata.env_integer("tracefab_layout"));
        // The segment that began with a reset may be among those that are gone.
        let hides_reset = self.skips_from(earlier) && origin != earlier_origin;
        let is_same_core = layout == earlier_layout && self.metadata.streams.len() == earlier.metadata.streams.len();
        let Provenance { cause, run, .. } = self.provenance;
        cause != Some(Cause::Reset) && run == earlier.provenance.run && is_same_core && !hides_reset
    }

    fn pause_after(&self, earlier: &Self) -> Option<Reason> {
        match self.provenance.cause? {
            _ if earlier.provenance.ending == Some(Ending::Unfinished) => Some(Reason::Unfinished),
            _ if self.skips_from(earlier) => Some(Reason::MissingFile),
            Cause::Window => Some(Reason::BetweenWindows),
            Cause::Settings => Some(Reason::Stopped),
            Cause::Missing => Some(Reason::MissingPackets),
            Cause::Start | Cause::Reset | Cause::Rotation => None,
        }
    }

    fn streams_of(&self, catalog: &Catalog, id: u64) -> impl Iterator<Item = usize> {
        self.streams.iter().copied().filter(move |&stream| catalog.trace.streams()[stream].class().id == id)
    }

    /// `earlier` is the last cycle of a piece that this one may continue.
    fn piece(&self, class: usize, reach: Reach, earlier: Option<u64>) -> Option<Piece> {
        if let Some(extent) = self.provenance.streams.get(class) {
            return extent.cycles.as_ref().map(|cycles| Piece { first: cycles.start, last: cycles.end });
        }
        // A packet begins when the last one ended, though the core may have been stopped or held its history since.
        let (begin, last) = (reach.begin?, reach.end?);
        let is_oldest_kept = self.provenance.cause == Some(Cause::Rotation) && earlier.is_none();
        let was_listening = begin == 0 || earlier == Some(begin) || is_oldest_kept;
        Some(Piece {
            first: if was_listening { begin } else { self.first_sign.unwrap_or(0).clamp(begin, last.max(begin)) },
            last,
        })
    }

    /// The events of a stream class that the settings kept from the trace, wholly or in part.
    fn restrictions(&self, catalog: &Catalog, id: u64, is_from_reset: bool) -> Vec<(Reason, Kinds)> {
        let carried = catalog.kinds_in(self.segment, id);
        let named = |names: &[String]| -> Kinds {
            carried
                .iter()
                .copied()
                .filter(|&kind| names.iter().any(|name| name == catalog.kinds[kind].subject()))
                .collect()
        };
        // Release 0.1.0 recorded no settings for saved bytes. If those begin at reset, they are what reset leaves.
        let are_defaults = is_from_reset && self.provenance.ending.is_none() && self.provenance.cause.is_some();
        let all = match &self.provenance.settings {
            Some(it) => vec![(Reason::Disabled, named(&it.disabled)), (Reason::Filtered, named(&it.filtered))],
            None if are_defaults => Vec::new(),
            None => vec![(Reason::UnknownSettings, carried.clone())],
        };
        all.into_iter()
            .filter(|(_, kinds)| !kinds.is_empty())
            .chain(unselected(catalog, &self.provenance, &carried))
            .collect()
    }
}

/// Those of `carried` that the selection of a copy did not take whole.
fn unselected(catalog: &Catalog, provenance: &Provenance, carried: &[usize]) -> Vec<(Reason, Kinds)> {
    let lists = [(Reason::LeftOut, &provenance.left_out), (Reason::Thinned, &provenance.thinned)];
    let listed = |(reason, names): (Reason, &Vec<String>)| {
        let names: HashSet<_> = names.iter().map(String::as_str).collect();
        // Another tracer's event may have spaces in its name.
        let is_listed = |kind: &usize| catalog.kinds[*kind].name.split_whitespace().all(|word| names.contains(word));
        Some((reason, carried.iter().copied().filter(is_listed).collect::<Kinds>()))
            .filter(|it| !names.is_empty() && !it.1.is_empty())
    };
    lists.into_iter().filter_map(listed).collect()
}

/// Groups the segments of other tracers into runs. Traces are of one run if LTTng says so, or if they have no event in
/// common, as those of a kernel and of a program do not.
fn sessions(catalog: &Catalog, segments: Vec<usize>) -> Vec<Vec<usize>> {
    let mut runs: Vec<(Vec<usize>, HashSet<&str>)> = Vec::new();
    let mut by_session = HashMap::new();
    for segment in segments {
        let metadata = &catalog.trace.segments()[segment].metadata;
        let events = metadata.streams.iter().flat_map(|stream| &stream.events);
        let names: HashSet<&str> = events.filter_map(|event| event.name.as_deref()).collect();
        let unrelated = || runs.iter().position(|(_, known)| known.is_disjoint(&names)).unwrap_or(runs.len());
        let run = match lttng_session(&catalog.trace.segments()[segment]) {
            Some(session) => *by_session.entry(session).or_insert_with(unrelated),
            None => unrelated(),
        };
        if run == runs.len() {
            runs.push(Default::default());
        }
        runs[run].0.push(segment);
        runs[run].1.extend(names);
    }
    runs.into_iter().map(|(segments, _)| segments).collect()
}

/// What the traces of one LTTng session have in common. Before release 2.11 that is only the folder above them.
fn lttng_session(segment: &Segment) -> Option<(Option<&Path>, [Option<&str>; 3])> {
    let names = ["hostname", "trace_name", "trace_creation_datetime"].map(|key| segment.metadata.env_string(key));
    let is_domain = |folder: &&Path| folder.ends_with("ust") || folder.ends_with("kernel");
    match names {
        [_, Some(_), Some(_)] => Some((None, names)),
        _ => Some((segment.path.ancestors().find(is_domain)?.parent(), names)),
    }
}
