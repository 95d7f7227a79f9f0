//! Writes what a core and a capture would keep of a run.

use std::fs;
use std::ops::Range;
use std::path::Path;

use tracefab_decoder::metadata::EnvValue;
use tracefab_decoder::{Cause, Ending, Extent, InForce, Provenance};

use crate::device::{Event, NAMES, Name, Run};

const REPORT: u8 = 6;
const OPEN: u8 = 7;
/// The cycles in a packet, at most.
const PACKET: u64 = 90;

/// One segment of a recording. A cycle lasts a microsecond.
#[derive(Clone, Debug)]
pub struct Segment {
    pub cause: Cause,
    /// `None` writes it as release 0.1.0 did, with no reports.
    pub ending: Option<Ending>,
    pub run: u64,
    /// When its run's cycle 0 is.
    pub origin: u64,
    /// For each stream.
    pub cycles: [Range<u64>; 2],
    pub losses: Vec<Loss>,
    pub disabled: Option<Name>,
    /// An event that is recorded only if `k` is 1.
    pub filtered: Option<Name>,
    /// Whether the settings are recorded.
    pub knows_settings: bool,
    /// When the host asks for reports, besides those after a loss and at a window's start.
    pub asks: Vec<u64>,
}

#[derive(Clone, Debug)]
pub struct Loss {
    pub stream: usize,
    pub cycles: Range<u64>,
    /// Otherwise packets go missing.
    pub is_discard: bool,
}

impl Segment {
    /// A recording of its own, that asks for reports at once.
    pub fn of(cycles: Range<u64>) -> Self {
        Self {
            cause: Cause::Start,
            ending: Some(Ending::Finished),
            run: 1,
            origin: 0,
            asks: vec![cycles.start],
            cycles: [cycles.clone(), cycles],
            losses: Vec::new(),
            disabled: None,
            filtered: None,
            knows_settings: true,
        }
    }

    pub fn write(&self, folder: &Path, number: u64, run: &Run) {
        let folder = folder.join(format!("segment-{number:06}"));
        fs::create_dir_all(&folder).unwrap();
        let files = [0, 1].map(|stream| self.stream(stream, run));
        files.iter().enumerate().for_each(|(id, bytes)| fs::write(folder.join(format!("stream_{id}")), bytes).unwrap());
        let names = |name: Option<Name>| Vec::from_iter(name.map(|name| NAMES[name as usize].to_owned()));
        let (disabled, filtered) = (names(self.disabled), names(self.filtered));
        let words = disabled
            .iter()
            .map(|it| format!("--except {it}"))
            .chain(filtered.iter().map(|it| format!("--filter {it}.k=1")));
        let settings = InForce { words: Vec::from_iter(words).join(" "), disabled, filtered };
        let extent = |(cycles, bytes): (&Range<u64>, &Vec<u8>)| Extent {
            cycles: Some(cycles.start..cycles.end - 1),
            bytes: bytes.len() as u64,
        };
        let has_ended = self.ending.is_some_and(|ending| ending != Ending::Unfinished);
        let provenance = Provenance {
            cause: Some(self.cause),
            number: self.ending.map(|_| number),
            run: self.ending.map(|_| self.run),
            settings: self.knows_settings.then_some(settings),
            ending: self.ending,
            streams: self.cycles.iter().zip(&files).filter(|_| has_ended).map(extent).collect(),
            ..Provenance::default()
        };
        fs::write(folder.join("metadata"), metadata(self.origin, &provenance)).unwrap();
    }

    fn stream(&self, stream: usize, run: &Run) -> Vec<u8> {
        let (mut bytes, mut sequence, mut discarded) = (Vec::new(), 1000, 0);
        let Range { start: mut cycle, end } = self.cycles[stream];
        // A packet begins when the one before it ended.
        let mut begin = if self.cause == Cause::Rotation { cycle - 1 } else { cycle };
        let mut is_resuming = self.cause == Cause::Window;
        while cycle < end {
            let losses = self.losses.iter().filter(|loss| loss.stream == stream && loss.cycles.start >= cycle);
            let loss =
                losses.filter(|loss| !bytes.is_empty() && loss.cycles.end < end).min_by_key(|loss| loss.cycles.start);
            let mut events = Vec::new();
            let (next, last) = match loss {
                Some(Loss { cycles, is_discard, .. }) if cycles.start == cycle => {
                    (discarded, is_resuming) = (discarded + u64::from(*is_discard), *is_discard);
                    if !is_discard {
                        (cycle, begin, sequence) = (cycles.end, cycles.end, sequence + 1);
                        continue;
                    }
                    (cycles.end, cycles.end)
                }
                _ => {
                    let next = end.min(cycle + PACKET).min(loss.map_or(end, |loss| loss.cycles.start));
                    for now in cycle..next {
                        let reports =
                            (std::mem::take(&mut is_resuming) || self.asks.contains(&now)) && self.ending.is_some();
                        self.put_cycle(run, stream, now, reports && stream == 0, &mut events);
                    }
                    (next, next - 1)
                }
            };
            let bits = 8 * (8 * 8 + events.len() as u64);
            bytes.extend(
                [1, stream as u64, bits, bits, begin, last, sequence, discarded].into_iter().flat_map(u64::to_le_bytes),
            );
            bytes.extend(events);
            (cycle, begin, sequence) = (next, last, sequence + 1);
        }
        bytes
    }

    fn put_cycle(&self, run: &Run, stream: usize, cycle: u64, reports: bool, out: &mut Vec<u8>) {
        let mut put = |id: u8, k: u16, n: u16| {
            out.extend([&cycle.to_le_bytes()[..], &[id], &k.to_le_bytes(), &n.to_le_bytes()].concat())
        };
        let first = run.events.partition_point(|event| event.cycle < cycle);
        let events = || run.events[first..].iter().take_while(|event| event.cycle == cycle);
        if reports {
            put(OPEN, run.open(cycle), 0);
            if ![self.disabled, self.filtered].contains(&Some(Name::Fsm))
                && events().all(|event| event.name != Name::Fsm)
            {
                put(REPORT, run.state(cycle), 0);
            }
        }
        for &Event { name, k, n, .. } in events().filter(|event| event.name.stream() == stream) {
            if self.disabled != Some(name) && (self.filtered != Some(name) || k == 1) {
                put(name as u8, k, n);
            }
        }
    }
}

fn metadata(origin: u64, provenance: &Provenance) -> String {
    let entry = |(key, value)| match value {
        EnvValue::String(text) => format!("{key} = \"{text}\";"),
        EnvValue::Integer(number) => format!("{key} = {number};"),
    };
    let env: String = provenance.entries().into_iter().map(entry).collect();
    let settings: String = NAMES.iter().map(|name| format!("enable.{name} filter.{name} ")).collect();
    let stream = |id| {
        format!(
            "stream {{ id = {id}; event.header := struct {{ time timestamp; u8 id; }};
                packet.context := struct {{ u64 packet_size; u64 content_size; time timestamp_begin; time timestamp_end;
                    u64 packet_seq_num; u64 events_discarded; }}; }};"
        )
    };
    let event = |(id, name): (usize, &&str)| {
        let (stream, first) = (u8::from((4..6).contains(&id)), if id == usize::from(OPEN) { "count" } else { "k" });
        format!(
            "event {{ name = \"{name}\"; id = {id}; stream_id = {stream}; fields := struct {{ u16 {first}; u16 n; }}; }};"
        )
    };
    let events: String = NAMES.iter().chain(&["fsm:report", "tracefab:open:lat"]).enumerate().map(event).collect();
    format!(
        r#"/* CTF 1.8 */
        typealias integer {{ size = 8; }} := u8; typealias integer {{ size = 16; }} := u16;
        typealias integer {{ size = 64; }} := u64;
        trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u64 stream_instance_id; u64 stream_id; }}; }};
        env {{ tracefab_layout = 1; tracefab_states = "fsm"; tracefab_settings = "{settings}"; {env}
            tracefab_span_lat = "req rsp"; tracefab_span_keyed = "req rsp k"; tracefab_span_cross = "req ack k";
            tracefab_span_calls = "req rsp k"; tracefab_nested = "calls"; }};
        clock {{ name = c; freq = 1000000; offset = {origin}; }};
        typealias integer {{ size = 64; map = clock.c.value; }} := time;
        {}{}{events}"#,
        stream(0),
        stream(1)
    )
}
