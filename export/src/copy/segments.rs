//! Which segments a copy has, and what its metadata says of the time and the events that it covers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tracefab_decoder::metadata::{Clock, EnvValue};
use tracefab_decoder::{Cause, Ending, Provenance, Reach, Segment, Trace, Window};

use crate::Selection;

const SEGMENT_FOLDER: &str = "segment-";

/// A segment that has a part in the window.
pub struct Kept {
    pub segment: usize,
    /// From the copy's own.
    pub folder: PathBuf,
    /// As if the recording had begun and ended with the window.
    provenance: Provenance,
}

/// The first and last cycle of `clock` in `window`, if it has any.
pub fn cycles_in(window: Window, clock: &Clock) -> Option<(u64, u64)> {
    // The first cycle that is not early. Times round as they do for events, so this searches instead of dividing.
    let first_not = |is_early: &dyn Fn(i64) -> bool| {
        let bits = (0..64).rev().map(|bit| 1 << bit);
        let early = bits
            .fold(0u64, |early, bit| if is_early(clock.nanoseconds(early + bit - 1)) { early + bit } else { early });
        Some(early).filter(|early| *early < u64::MAX)
    };
    let first = window.begin.map_or(Some(0), |begin| first_not(&|time| time < begin))?;
    let after = window.end.and_then(|end| first_not(&|time| time <= end));
    let last = after.map_or(Some(u64::MAX), |after| after.checked_sub(1))?;
    (first <= last).then_some((first, last))
}

/// Where a segment lies with respect to the window.
#[derive(Clone, Copy, Default)]
struct Place {
    is_before: bool,
    is_after: bool,
    outlasts: bool,
}

impl Kept {
    pub fn all(trace: &Trace, reach: &[Reach]) -> Vec<Self> {
        let (segments, places) = (trace.segments(), places(trace, reach));
        let mut inside: Vec<_> =
            (0..segments.len()).filter(|&index| !places[index].is_before && !places[index].is_after).collect();
        if inside.is_empty() {
            // A trace needs metadata, even if it covers nothing.
            inside.push(0);
        }
        let mut folders = segments[inside[0]].path.ancestors();
        let root = folders.find(|folder| inside.iter().all(|&index| segments[index].path.starts_with(folder)));

        // For the folder of each recording: the number of its last segment before the window, and of its first after.
        let mut bounds: HashMap<_, (u64, u64)> = HashMap::new();
        for (segment, place) in segments.iter().zip(&places) {
            let (before, after) = bounds.entry(segment.path.parent()).or_insert((0, u64::MAX));
            match number(segment) {
                Some(number) if place.is_before => *before = number.max(*before),
                Some(number) if place.is_after => *after = number.min(*after),
                _ => {}
            }
        }
        let kept = |index: usize| {
            let (segment, mut provenance) = (&segments[index], segments[index].provenance());
            let mut folder =
                segment.path.strip_prefix(root.unwrap_or(Path::new(""))).unwrap_or(Path::new("")).to_owned();
            let (before, after) = bounds[&segment.path.parent()];
            let own = number(segment);
            if let Some(renumbered) = own.filter(|own| before > 0 && *own > before).map(|own| own - before) {
                provenance.number = provenance.number.and(Some(renumbered));
                provenance.cause = if renumbered == 1 { Some(Cause::Start) } else { provenance.cause };
                if numbered_name(&folder).is_some() {
                    folder.set_file_name(format!("{SEGMENT_FOLDER}{renumbered:06}"));
                }
            }
            if places[index].outlasts || own.is_some_and(|own| own + 1 == after) {
                provenance.ending = provenance.ending.and(Some(Ending::Finished));
            }
            for (extent, class) in provenance.streams.iter_mut().zip(&segment.metadata.streams) {
                let window = class.clock.and_then(|clock| cycles_in(trace.window(), &segment.metadata.clocks[clock]));
                let clipped = extent
                    .cycles
                    .clone()
                    .zip(window)
                    .map(|(own, (first, last))| own.start.max(first)..own.end.min(last));
                extent.cycles = clipped.filter(|cycles| cycles.start <= cycles.end);
            }
            Self { segment: index, folder, provenance }
        };
        inside.into_iter().map(kept).collect()
    }

    /// The copy's `env`, given the ID of each stream's class and the size of its file.
    pub fn env(&self, selection: &Selection, files: &[(u64, u64)]) -> Vec<(String, EnvValue)> {
        let (catalog, mut provenance) = (selection.catalog, self.provenance.clone());
        let metadata = &catalog.trace.segments()[self.segment].metadata;
        for (index, (extent, class)) in provenance.streams.iter_mut().zip(&metadata.streams).enumerate() {
            let written: u64 = files.iter().filter(|(id, _)| *id == class.id).map(|(_, size)| size).sum();
            // What the source lacks, the copy lacks too.
            extent.bytes = written + catalog.trace.missing_bytes(self.segment, index);
        }
        let classes = metadata.streams.iter().flat_map(|class| catalog.kinds_in(self.segment, class.id).to_vec());
        for kind in classes.filter(|&kind| !selection.contains_all(kind)) {
            let list = if selection.may_contain(kind) { &mut provenance.thinned } else { &mut provenance.left_out };
            list.push(catalog.kinds[kind].name.clone());
        }
        let is_of_the_source =
            |key: &str| Provenance::has_key(key) || key == "tracefab_crc" || key.starts_with("tracefab_compression");
        let own = metadata.env.iter().filter(|(key, _)| !is_of_the_source(key));
        let is_from_core = metadata.env.contains_key("tracefab_layout");
        provenance.settings = provenance.settings.filter(|_| is_from_core);
        own.map(|(key, value)| (key.clone(), value.clone())).chain(provenance.entries()).collect()
    }
}

fn places(trace: &Trace, reach: &[Reach]) -> Vec<Place> {
    let mut times: Vec<Vec<(Option<i64>, Option<i64>)>> = trace
        .segments()
        .iter()
        .map(|segment| {
            let extents = segment.provenance().streams.into_iter().zip(&segment.metadata.streams);
            let known =
                extents.filter_map(|(extent, class)| Some((extent.cycles?, &segment.metadata.clocks[class.clock?])));
            known
                .map(|(cycles, clock)| (Some(clock.nanoseconds(cycles.start)), Some(clock.nanoseconds(cycles.end))))
                .collect()
        })
        .collect();
    for (stream, reach) in trace.streams().iter().zip(reach) {
        let time = |cycles: Option<u64>| Some(stream.clock()?.nanoseconds(cycles?));
        let is_in_order = reach.begin <= reach.end && reach.first_event <= reach.end;
        let (begin, end) = (reach.begin.min(reach.first_event.or(reach.begin)), reach.end);
        times[stream.segment()].push(if is_in_order { (time(begin), time(end)) } else { (None, None) });
    }
    let window = trace.window();
    let is_earlier = |early: Option<i64>, late: Option<i64>| early.zip(late).is_some_and(|(early, late)| early < late);
    let place = |times: Vec<(Option<i64>, Option<i64>)>| match times.is_empty() {
        true => Place::default(),
        false => Place {
            is_before: times.iter().all(|time| is_earlier(time.1, window.begin)),
            is_after: times.iter().all(|time| is_earlier(window.end, time.0)),
            outlasts: times.iter().all(|time| is_earlier(window.end, time.1)),
        },
    };
    times.into_iter().map(place).collect()
}

/// A segment's place in its recording. Release 0.1.0 gives that only in the name of its folder.
fn number(segment: &Segment) -> Option<u64> {
    segment.provenance().number.or_else(|| numbered_name(&segment.path))
}

fn numbered_name(folder: &Path) -> Option<u64> {
    folder.file_name()?.to_str()?.strip_prefix(SEGMENT_FOLDER)?.parse().ok()
}
