//! Packets from the reference encoder, each with the events that it holds, and what readers make of a capture.

use std::path::Path;

use tracefab_decoder::{Item, NoticeKind, Trace};
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_sim::reference::{PacketInfo, encode_trace};
use tracefab_sim::stimulus::Random;
use tracefab_sim::{Fired, Probes, replay};

use crate::babeltrace::Babeltrace;
use crate::values::FlatEvent;

/// A schema with short packets, to which a test may prefix keys of its own.
pub const SMALL_PACKETS: &str = r#"
name = "brief"
clock = "50 MHz"
buffer = 512
events.write.fields = { addr = "u16", data = "u32" }
events.irq.fields = { line = "u5" }
"#;

/// A packet of a made-up run.
#[derive(Clone, Debug)]
pub struct Packet {
    /// As on the link.
    pub bytes: Vec<u8>,
    /// What its header and context say.
    pub info: PacketInfo,
    /// What it holds.
    pub events: Vec<FlatEvent>,
}

impl Packet {
    /// Changes a counter or a time, and the CRC with it.
    pub fn set(&mut self, layout: &Layout, role: PacketRole, value: u64) {
        let field = layout.packet.field(&role);
        let (at, length) = (field.offset_bits as usize / 8, field.bits as usize / 8);
        self.bytes[at..at + length].copy_from_slice(&value.to_le_bytes()[..length]);
        let covered = self.bytes.len() - 4;
        let crc = crc32fast::hash(&self.bytes[..covered]);
        self.bytes[covered..].copy_from_slice(&crc.to_le_bytes());
        self.info = PacketInfo::read(layout, &self.bytes).expect("a whole packet");
    }
}

/// One run of a core from reset, as its link would carry it: `events` in each domain, up to `gap` cycles apart.
pub fn run_of(layout: &Layout, seed: u64, events: usize, gap: u64) -> Vec<Packet> {
    run_with(layout, seed, events, gap, |_| {})
}

/// As [`run_of`], after `edit` has seen the events of each domain.
pub fn run_with(layout: &Layout, seed: u64, events: usize, gap: u64, edit: impl Fn(&mut [Fired])) -> Vec<Packet> {
    let (mut rng, probes) = (fastrand::Rng::with_seed(seed), Probes::new(layout, 0));
    let domains = layout.streams.len() as u64;
    let mut packets = Vec::new();
    for (domain, stream) in layout.streams.iter().enumerate() {
        // No two events share a cycle, so that their order is certain.
        let mut cycle = domain as u64;
        let next = |_| {
            cycle += domains * rng.u64(1..=gap);
            (cycle, rng.usize(..stream.records.len()))
        };
        let schedule: Vec<_> = (0..events).map(next).collect();
        let mut fired = replay(layout, domain, &mut Random::new(layout, domain, seed, schedule));
        edit(&mut fired);
        let mut rest = &fired[..];
        let encoded = encode_trace(layout, &fired, &probes);
        for (index, bytes) in encoded.iter().enumerate() {
            let info = PacketInfo::read(layout, bytes).expect("a whole packet");
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|it| it.time < info.end || index + 1 == encoded.len()));
            let events = own.iter().map(|event| FlatEvent::expected(layout, event, event.time, &probes)).collect();
            packets.push(Packet { bytes: bytes.clone(), info, events });
        }
    }
    packets.sort_by_key(|packet| packet.info.end);
    packets
}

/// The link that carries `packets` one after another.
pub fn bytes_of<'a>(packets: impl IntoIterator<Item = &'a Packet>) -> Vec<u8> {
    packets.into_iter().flat_map(|packet| &packet.bytes).copied().collect()
}

/// The events of packets from one run, in order of time.
pub fn events_of<'a>(packets: impl IntoIterator<Item = &'a Packet>) -> Vec<FlatEvent> {
    let mut events: Vec<_> = packets.into_iter().flat_map(|packet| &packet.events).cloned().collect();
    events.sort_by_key(|event| event.cycles);
    events
}

/// What our decoder reads in a capture, which must have no damage.
#[derive(Debug, Default)]
pub struct Captured {
    /// Those of all segments.
    pub events: Vec<FlatEvent>,
    /// Of each event, since the Unix epoch.
    pub nanoseconds: Vec<i64>,
    /// Counts of events, with the cycles between which they were discarded.
    pub discards: Vec<(u64, u64, u64)>,
    /// The packets that are reported as missing.
    pub missing_packets: u64,
    /// The `tracefab_segment` and `tracefab_in_force` of each segment.
    pub segments: Vec<(String, Option<String>)>,
}

impl Captured {
    /// Reads the trace in `folder`.
    pub fn read(folder: &Path) -> Self {
        let trace = Trace::open(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
        let mut captured = Self::default();
        for segment in trace.segments() {
            let entry = |key| segment.metadata.env_string(key).map(str::to_owned);
            captured.segments.push((entry("tracefab_segment").unwrap_or_default(), entry("tracefab_in_force")));
        }
        let mut reader = trace.reader();
        while let Some(item) = reader.next_item().expect("a readable trace") {
            match item {
                Item::Event(event) => {
                    captured.events.push(FlatEvent::decoded(event, &[]));
                    captured.nanoseconds.extend(event.timestamp().map(|time| time.nanoseconds));
                }
                Item::Notice(notice) => match (notice.kind, notice.begin.zip(notice.end)) {
                    (NoticeKind::DiscardedEvents(count), Some((begin, end))) => {
                        captured.discards.push((count, begin.cycles, end.cycles));
                    }
                    (NoticeKind::MissingPackets(count), _) => captured.missing_packets += count,
                    _ => panic!("our decoder warns: {notice}"),
                },
            }
        }
        captured
    }

    /// Why each segment began.
    pub fn causes(&self) -> Vec<&str> {
        self.segments.iter().map(|(cause, _)| cause.as_str()).collect()
    }

    /// Panics at the first event that is not as expected.
    #[track_caller]
    pub fn assert_events(&self, expected: &[FlatEvent]) {
        for (index, (expected, read)) in expected.iter().zip(&self.events).enumerate() {
            assert!(expected.matches(read), "event {index}:\nexpected {expected:?}\nread {read:?}");
        }
        assert_eq!(self.events.len(), expected.len(), "the number of events");
    }

    /// Asserts that `reader` sees the same events in `folder`, in the same order, and the same losses.
    #[track_caller]
    pub fn assert_agrees_with(&self, reader: Babeltrace, folder: &Path) {
        let output = crate::run(reader.command().args(["--clock-cycles", "--no-delta", "--color=never"]).arg(folder));
        let (printed, warnings) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        for (line, event) in printed.lines().zip(&self.events) {
            assert!(line.starts_with(&format!("[{:020}] {}:", event.cycles, event.name)), "{reader:?}: {line}");
        }
        assert_eq!(printed.lines().count(), self.events.len(), "events that {reader:?} prints");
        let (mut events, mut packets) = (0, 0);
        for warning in warnings.lines() {
            let loss = warning.strip_prefix("WARNING: Tracer discarded ").and_then(|rest| rest.split_once(' '));
            match loss.and_then(|(count, what)| Some((count.parse::<u64>().ok()?, what))) {
                Some((count, what)) if what.starts_with("event") => events += count,
                Some((count, _)) => packets += count,
                None => panic!("{reader:?} warns: {warning}"),
            }
        }
        let discarded = self.discards.iter().map(|(count, ..)| count).sum();
        assert_eq!((events, packets), (discarded, self.missing_packets), "losses that {reader:?} reports");
    }

    /// Reads `folder`, and asserts that every Babeltrace agrees and that Trace Compass would read it whole.
    #[track_caller]
    pub fn read_with_all(folder: &Path) -> Self {
        let captured = Self::read(folder);
        crate::trace_compass::assert_reads_every_packet(folder);
        Babeltrace::available().iter().for_each(|reader| captured.assert_agrees_with(*reader, folder));
        captured
    }
}
