//! Packet recovery. A fuzzer would never guess a CRC, so the input is a list of things that a link could carry.
#![no_main]

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use tracefab_capture::{Description, Recording, RecordingOptions};
use tracefab_decoder::Trace;
use tracefab_schema::Layout;
use tracefab_schema::control::REPLY_MAGIC;
use tracefab_schema::layout::{MAGIC, PacketRole};

const SCHEMA: &str = r#"
name = "fuzzed"
clock = "50 MHz"
link = "uart"
recorder = true
clocks.pix = "74 MHz"
events.tick = {}
events.line = { clock = "pix" }
"#;

/// A plain core and a compressing one.
static CORES: LazyLock<[(Layout, String); 2]> = LazyLock::new(|| {
    [false, true].map(|compresses| {
        let schema = format!("compress = {compresses}{SCHEMA}");
        let layout = tracefab_schema::parse(&schema, "fuzzed.toml").expect("it is valid");
        let metadata = tracefab_metadata_gen::tsdl(&layout);
        (layout, metadata)
    })
});

#[derive(Arbitrary, Debug)]
struct Link {
    compresses: bool,
    datagrams: bool,
    keep_bytes: Option<u16>,
    arrivals: Vec<Arrival>,
}

#[derive(Arbitrary, Debug)]
enum Arrival {
    Noise(Vec<u8>),
    /// A packet without events whose CRC holds, less some bytes at its end.
    Packet {
        stream: bool,
        begin: i8,
        end: i8,
        sequence: i8,
        discarded: i8,
        cut: Option<u8>,
    },
    /// The header of a real packet, anything, and a CRC that holds.
    Forgery(Vec<u8>),
    /// The same for a reply.
    Reply(Vec<u8>),
    Pause {
        milliseconds: u16,
    },
}

fn sealed(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

/// Negative values become counters that are about to wrap.
fn packet(layout: &Layout, stream: bool, [begin, end, sequence, discarded]: [i8; 4]) -> Vec<u8> {
    let content_bits = layout.packet.events_offset_bits();
    let mut bytes = vec![0; layout.packet.packet_bits(content_bits) as usize / 8 - 4];
    for field in layout.packet.fields() {
        let value: i64 = match field.role {
            PacketRole::Magic => MAGIC.into(),
            PacketRole::LayoutId => layout.id.into(),
            PacketRole::StreamId => stream.into(),
            PacketRole::PacketSize => layout.packet.packet_bits(content_bits).into(),
            PacketRole::ContentSize => content_bits.into(),
            PacketRole::Begin => begin.into(),
            PacketRole::End => end.into(),
            PacketRole::Sequence => sequence.into(),
            PacketRole::Discarded | PacketRole::User(_) => discarded.into(),
        };
        let length = field.bits as usize / 8;
        bytes[field.offset_bits as usize / 8..][..length].copy_from_slice(&value.to_le_bytes()[..length]);
    }
    sealed(bytes)
}

libfuzzer_sys::fuzz_target!(|link: Link| {
    let (layout, metadata) = &CORES[usize::from(link.compresses)];
    let folder = tempfile::tempdir().expect("a folder");
    let keep_bytes = link.keep_bytes.map(|bytes| u64::from(bytes) + 20_000);
    let options = RecordingOptions { datagrams: link.datagrams, keep_bytes, ..RecordingOptions::default() };
    let description = Description::new(metadata).expect("our own metadata");
    let mut recording = Recording::create(folder.path(), description, options).expect("an empty folder");
    let (mut now, mut forged) = (Instant::now(), false);
    for arrival in link.arrivals.into_iter().take(40) {
        let bytes = match arrival {
            Arrival::Noise(bytes) => bytes,
            Arrival::Packet { stream, begin, end, sequence, discarded, cut } => {
                let mut bytes = packet(layout, stream, [begin, end, sequence, discarded]);
                bytes.truncate(cut.map_or(usize::MAX, usize::from));
                bytes
            }
            Arrival::Forgery(rest) => {
                forged = true;
                sealed([&MAGIC.to_le_bytes()[..], &layout.id.to_le_bytes(), &rest].concat())
            }
            Arrival::Reply(rest) => sealed([&REPLY_MAGIC[..], &rest].concat()),
            Arrival::Pause { milliseconds } => {
                now += Duration::from_millis(milliseconds.into());
                recording.flush(now).expect("room for the trace");
                continue;
            }
        };
        recording.push_at(&bytes, now).expect("room for the trace");
    }

    if recording.finish().expect("room for the trace").packets > 0 {
        let trace = Trace::open(folder.path()).expect("a trace");
        let mut reader = trace.reader();
        while let Some(item) = reader.next_item().expect("a readable trace") {
            // A forgery may hold anything where its events should be.
            assert!(forged || matches!(item, tracefab_decoder::Item::Notice(notice) if !notice.is_damage()));
        }
    }
});
