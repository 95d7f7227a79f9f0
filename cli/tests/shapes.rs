//! Every command that reads, on random traces of every shape that tracers write: each must end, and agree with the
//! events that were written and so with the others.

use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;
use tempfile::TempDir;
use tracefab_decoder::PACKET_MAGIC;

const TRACES: u64 = 48;
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);
const NAMES: [&str; 2] = ["even", "odd"];

/// Sizes are in bytes, and 0 leaves the field out.
#[derive(Debug)]
struct Shape {
    streams: usize,
    event_time: usize,
    has_clock: bool,
    has_packets: bool,
    magic: usize,
    packet_time: usize,
    sequence: usize,
    discarded: usize,
}

/// `n` counts the events of all streams in order of time.
#[derive(Clone, Copy)]
struct Event {
    n: u64,
    cycle: u64,
    stream: usize,
}

impl Shape {
    fn random(rng: &mut Rng) -> Self {
        let (has_packets, event_time) = (rng.u8(..3) > 0, [0, 2, 4, 8, 8][rng.usize(..5)]);
        let mut size =
            |is_possible: bool, sizes: &[usize]| if is_possible { sizes[rng.usize(..sizes.len())] } else { 0 };
        Self {
            streams: size(true, &[1, 2, 2, 3, 40]),
            has_clock: size(event_time > 0, &[0, 1, 1]) == 1,
            magic: size(has_packets, &[0, 4]),
            packet_time: size(has_packets && event_time > 0, &[0, 4, 8]),
            sequence: size(has_packets, &[0, 1, 4]),
            discarded: size(has_packets, &[0, 4]),
            event_time,
            has_packets,
        }
    }

    fn metadata(&self) -> String {
        let fields = |fields: &[(&str, usize)]| {
            let mut text = String::new();
            for (name, bytes) in fields.iter().filter(|(_, bytes)| *bytes > 0) {
                let map = if self.has_clock && name.starts_with("timestamp") { "map = clock.c.value;" } else { "" };
                write!(text, "integer {{ size = {}; align = 8; {map} }} {name}; ", 8 * bytes).unwrap();
            }
            text
        };
        let scope = |name, members: String| {
            if members.is_empty() { members } else { format!("{name} := struct {{ {members} }};") }
        };
        let header = scope("packet.header", fields(&[("magic", self.magic)]));
        let context = [
            ("packet_size", if self.has_packets { 4 } else { 0 }),
            ("timestamp_begin", self.packet_time),
            ("timestamp_end", self.packet_time),
            ("packet_seq_num", self.sequence),
            ("events_discarded", self.discarded),
        ];
        let context = scope("packet.context", fields(&context));
        let event_header = scope("event.header", fields(&[("timestamp", self.event_time), ("id", 1)]));
        let clock = if self.has_clock { "clock { name = c; freq = 1000000000; };" } else { "" };
        let payload = scope("fields", fields(&[("n", 2)]));
        let events = [0, 1].map(|id| format!("event {{ name = {}; id = {id}; {payload} }};\n", NAMES[id])).concat();
        let trace = format!("trace {{ major = 1; minor = 8; byte_order = le; {header} }};");
        format!("/* CTF 1.8 */\n{trace}\n{clock}\nstream {{ {context} {event_header} }};\n{events}")
    }

    /// Some packets are empty.
    fn stream(&self, mut events: &[Event], rng: &mut Rng) -> Vec<u8> {
        let put = |fields: &[(u64, usize)]| {
            Vec::from_iter(fields.iter().flat_map(|&(value, bytes)| value.to_le_bytes().into_iter().take(bytes)))
        };
        let (mut file, mut time, mut sequence) = (Vec::new(), 0, 0);
        while !events.is_empty() {
            let own = events.split_off(..rng.usize(..5).min(events.len())).unwrap();
            let body =
                own.iter().flat_map(|event| put(&[(event.cycle, self.event_time), (event.n % 2, 1), (event.n, 2)]));
            let body: Vec<_> = body.collect();
            if self.has_packets {
                let begin = time;
                time = own.last().map_or(begin, |event| event.cycle);
                let size = self.magic + 4 + 2 * self.packet_time + self.sequence + self.discarded + body.len();
                file.extend(put(&[(PACKET_MAGIC.into(), self.magic), (8 * size as u64, 4)]));
                file.extend(put(&[(begin, self.packet_time), (time, self.packet_time)]));
                file.extend(put(&[(sequence, self.sequence), (0, self.discarded)]));
                sequence += 1;
            }
            file.extend(body);
        }
        file
    }
}

struct Case {
    shape: Shape,
    events: Vec<Event>,
    folder: TempDir,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let (shape, mut cycle) = (Shape::random(rng), 0);
        let count = if rng.u8(..6) == 0 { 2 } else { rng.u64(2..120) };
        // All of a stream's gaps fit the narrowest timestamp.
        let event = |n| {
            cycle += rng.u64(1..500);
            Event { n, cycle, stream: rng.usize(..shape.streams) }
        };
        let (events, folder): (Vec<_>, _) = ((0..count).map(event).collect(), tempfile::tempdir().unwrap());
        let trace = folder.path().join("trace");
        fs::create_dir(&trace).unwrap();
        fs::write(trace.join("metadata"), shape.metadata()).unwrap();
        for stream in 0..shape.streams {
            let own: Vec<_> = events.iter().filter(|event| event.stream == stream).copied().collect();
            fs::write(trace.join(format!("cpu{stream:02}")), shape.stream(&own, rng)).unwrap();
        }
        Self { shape, events, folder }
    }

    /// What a command printed. It must succeed, with no warning.
    fn run(&self, line: &str) -> Vec<u8> {
        let [out, said] = ["out", "said"].map(|name| self.folder.path().join(name));
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
        command.current_dir(&self.folder).args(line.split_whitespace());
        let mut child =
            command.stdout(File::create(&out).unwrap()).stderr(File::create(&said).unwrap()).spawn().unwrap();
        let started = Instant::now();
        while child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        let status = child.kill().and_then(|()| child.wait()).unwrap();
        let (out, said) = (fs::read(out).unwrap(), fs::read_to_string(said).unwrap());
        assert!(status.success() && said.is_empty(), "{line}: {status}\n{said}{}", String::from_utf8_lossy(&out));
        out
    }

    fn text(&self, line: &str) -> String {
        String::from_utf8(self.run(line)).unwrap()
    }

    /// Asserts that every command that takes `options` sees just the events that are `selected`.
    fn assert_selects(&self, options: &str, selected: impl Fn(&Event) -> bool) {
        let is_timed = self.shape.event_time > 0;
        let mut expected: Vec<_> = self.events.iter().copied().filter(selected).collect();
        expected.sort_by_key(|event| if is_timed { 0 } else { event.stream });
        let numbers: Vec<_> = expected.iter().map(|event| event.n).collect();
        let last_numbers = |text: &str, skipped| {
            let number =
                |line: &str| line.trim_end_matches([' ', '}', ',']).rsplit([' ', ',']).next()?.parse::<u64>().ok();
            Vec::from_iter(text.lines().skip(skipped).map(|line| number(line).unwrap_or_else(|| panic!("{line}"))))
        };
        assert_eq!(last_numbers(&self.text(&format!("decode trace {options}")), 0), numbers);
        assert_eq!(last_numbers(&self.text(&format!("decode trace -f csv {options}")), 1), numbers);

        let rows = self.text(&format!("decode trace -f jsonl {options}"));
        let row =
            |line| serde_json::from_str(line).map(|row: Value| (row["cycle"].as_u64(), row["fields"]["n"].as_u64()));
        let rows: Vec<_> = rows.lines().map(|line| row(line).unwrap()).collect();
        assert_eq!(rows, Vec::from_iter(expected.iter().map(|event| (is_timed.then_some(event.cycle), Some(event.n)))));

        let waveform = self.text(&format!("decode trace -f vcd {options}"));
        let value = |line: &str| u64::from_str_radix(line.strip_prefix('b')?.split(' ').next()?, 2).ok();
        let values: Vec<_> = waveform.lines().filter_map(value).filter(|value| *value > 0).collect();
        assert_eq!(values, Vec::from_iter(numbers.iter().copied().filter(|n| *n > 0)));

        let stats: Value = serde_json::from_str(&self.text(&format!("stats trace --json {options}"))).unwrap();
        let counts = stats["events"].as_array().unwrap().iter().map(|event| event["count"].as_u64().unwrap());
        assert_eq!(counts.sum::<u64>(), numbers.len() as u64);
        self.run(&format!("check trace --count odd=={} {options}", numbers.iter().filter(|n| *n % 2 == 1).count()));
        assert!(self.run(&format!("decode trace -f parquet {options}")).ends_with(b"PAR1"));
        assert!(self.run(&format!("decode trace -f perfetto {options}")).len() > 8 * numbers.len());
    }
}

#[test]
fn every_command_agrees_on_every_shape() {
    for seed in 0..TRACES {
        let rng = &mut Rng::with_seed(seed);
        let case = Case::random(rng);
        println!("seed {seed}: {:?}", case.shape);
        case.assert_selects("", |_| true);
        let first = rng.usize(..case.events.len() - 1);
        let (from, to) = (case.events[first], case.events[rng.usize(first + 1..case.events.len())]);
        match rng.u8(..3) {
            0 => case.assert_selects("-e odd", |event| event.n % 2 == 1),
            1 if case.shape.event_time > 0 => {
                let window = format!("--begin 0.{:09} --end 0.{:09}", from.cycle, to.cycle);
                case.assert_selects(&window, |event| (from.n..=to.n).contains(&event.n));
            }
            _ => case.assert_selects(&format!("-w n>={}", from.n), |event| event.n >= from.n),
        }
    }
}
