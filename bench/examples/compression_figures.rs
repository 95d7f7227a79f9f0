//! Measures what compressed cores send, in simulation, with every packet compared with the reference encoder's.
//! `bench/compress` runs it.
//!
//! With no arguments it plays made-up traffic. With `SCHEMA LOG [FOLDER]` it plays a log, and leaves a long trace of it
//! over and over in the folder. Each line of a log is a cycle, the event's name unless that is the schema's first, and
//! the fields; numbers are hexadecimal.

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_tests::habits::{Cue, Cues, dma_bursts};
use tracefab_tests::layout;
use tracefab_tests::packets::Packet;
use tracefab_tests::rig::{Rig, Sent};

const LONG_TRACE_EVENTS: usize = 500_000_000;

fn main() {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => made_up_traffic(),
        [schema, log, folder @ ..] => {
            let name = Path::new(log).file_stem().unwrap_or_default().to_string_lossy();
            let schema = read(schema);
            compare(&name, &schema, &cues_of(&layout(&schema), &read(log)), folder.first().map(Path::new));
        }
        [_] => panic!("give a schema and a log, or nothing"),
    }
}

fn made_up_traffic() {
    let schema = |fields: &str| {
        format!(
            "name = \"bench\"\nclock = \"100 MHz\"\nrate = 1\ncompress = true\nlink.width = 128\nevents.e.fields = {{ {fields} }}"
        )
    };
    for beats in [8, 16, 64] {
        compare(
            &format!("DMA, bursts of {beats}"),
            &schema("addr = \"u32\""),
            &dma_bursts(1, 200_000 / beats, beats),
            None,
        );
    }
    for fields in ["a = \"u8\"", "a = \"u32\"", "we = \"u1\", a = \"u32\", b = \"u32\"", "a = \"u8[8]\""] {
        for most_gap in [1, 8, 1000] {
            let (mut rng, mut cycle) = (Rng::with_seed(1), 0);
            let cue = |_| {
                cycle += rng.u64(1..=most_gap);
                Cue { cycle, record: 0, values: vec![rng.u64(..), rng.u64(..), rng.u64(..)] }
            };
            let cues: Vec<_> = (0..10_000).map(cue).collect();
            compare(&format!("Random `{fields}`, gaps of 1 to {most_gap}"), &schema(fields), &cues, None);
        }
    }
}

/// Prints a row of the table: the events, and the bits for each without `compress` and with it.
fn compare(name: &str, schema: &str, cues: &[Cue], folder: Option<&Path>) {
    // A plain core needs a wider link to lose nothing.
    let mut plain = layout(&schema.replace("compress = true", "")).schema;
    plain.link = layout("name = \"wide\"\nclock = 1e8\nlink.width = 128\nevents.e = {}").schema.link;
    let plain = Layout::new(plain).expect("the buffer is the default");
    let [plain, compressed] =
        [(&plain, None), (&layout(schema), folder)].map(|(it, folder)| bits_per_event(it, cues, folder));
    println!("| {name} | {} | {plain:.1} | {compressed:.2} | {:.2} |", cues.len(), plain / compressed);
}

fn bits_per_event(layout: &Layout, cues: &[Cue], folder: Option<&Path>) -> f64 {
    let mut rig = Rig::new(layout, 1);
    rig.bench.play(0, Box::new(Cues::new(layout, 0, Vec::from(cues))));
    rig.drain();
    assert_eq!((rig.sent.outcomes.len(), rig.sent.discarded()), (cues.len(), 0), "events fired, and lost");
    rig.expected().assert_decoded_from(&rig.sent.streams);
    if let Some(folder) = folder {
        fs::create_dir_all(folder).expect("a folder for the trace");
        fs::write(folder.join("metadata"), tracefab_metadata_gen::tsdl(layout)).expect("room for the metadata");
        let stream = repeated(layout, &rig.sent, LONG_TRACE_EVENTS.div_ceil(cues.len()));
        fs::write(folder.join("stream_0"), stream).expect("room for the stream");
    }
    8.0 * rig.sent.link.len() as f64 / cues.len() as f64
}

/// Tokens hold gaps, not times, so only the packets' fields have to change.
fn repeated(layout: &Layout, sent: &Sent, times: usize) -> Vec<u8> {
    let (mut stream, last) = (Vec::new(), sent.packets[sent.packets.len() - 1]);
    for round in 0..times as u64 {
        let mut rest = &sent.link[..];
        for &info in &sent.packets {
            let bytes = rest.split_off(..info.packet_bits as usize / 8).expect("a whole packet").to_vec();
            let mut packet = Packet { bytes, info, events: Vec::new() };
            packet.set(layout, PacketRole::Begin, info.begin + round * last.end);
            packet.set(layout, PacketRole::End, info.end + round * last.end);
            packet.set(layout, PacketRole::Sequence, info.sequence + round * (last.sequence + 1));
            stream.extend(packet.bytes);
        }
    }
    stream
}

fn cues_of(layout: &Layout, log: &str) -> Vec<Cue> {
    let number = |word| u64::from_str_radix(word, 16).expect("a hexadecimal number");
    let record = |word: &&str| layout.streams[0].records.iter().position(|it| layout.event(it).name == *word);
    let cue = |line| {
        let mut words = str::split_whitespace(line).peekable();
        let cycle = number(words.next()?);
        let record = words.next_if(|word| record(word).is_some()).and_then(|name| record(&name)).unwrap_or(0);
        Some(Cue { cycle, record, values: words.map(number).collect() })
    };
    log.lines().filter_map(cue).collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"))
}
