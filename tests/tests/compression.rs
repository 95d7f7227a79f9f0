//! Compressed cores and traces: the manual's example, the edges of the format, and packets that no core sends.
//! `random_cores`, `random_layouts` and `link_faults` cover them too.

use bitvec::prelude::*;
use fastrand::Rng;
use tracefab_decoder::{CompressionEstimate, EstimateOptions, Fault, Item, Metadata, NoticeKind, Trace, Window};
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_schema::layout::compression::{USUAL_CONTENT_BITS, usual_table_entries};
use tracefab_sim::reference::{PacketInfo, empty_packet, encode_trace};
use tracefab_sim::{Probes, replay};
use tracefab_tests::habits::{Cue, Cues, dma_bursts, program};
use tracefab_tests::rig::Rig;
use tracefab_tests::{example, layout};

const WIDE_LINK: &str = "name = \"wide\"\nclock = 1e8\nrate = 1\nflush = \"1 ms\"\nlink.width = 64\n";

fn retired(events: impl IntoIterator<Item = (u64, u64)>) -> Vec<Cue> {
    events.into_iter().map(|(cycle, pc)| Cue { cycle, record: 0, values: vec![pc] }).collect()
}

fn packets_of(layout: &Layout, cues: Vec<Cue>) -> Vec<Vec<u8>> {
    encode_trace(layout, &replay(layout, 0, &mut Cues::new(layout, 0, cues)), &Probes::new(layout, 0))
}

fn trace_of(layout: &Layout, stream: Vec<u8>) -> Trace {
    Trace::from_bytes(Metadata::parse(tracefab_metadata_gen::tsdl(layout)).unwrap(), [stream]).unwrap()
}

/// The cycle and first field of each event, and the faults.
fn read(trace: &Trace) -> (Vec<(u64, u64)>, Vec<Fault>) {
    let (mut reader, mut events, mut faults) = (trace.reader(), Vec::new(), Vec::new());
    while let Some(item) = reader.next_item().unwrap() {
        match item {
            Item::Event(event) => events.push((event.cycles(), event.words()[0])),
            Item::Notice(notice) => {
                faults.extend(if let NoticeKind::Damage { fault, .. } = notice.kind { Some(fault) } else { None })
            }
        }
    }
    (events, faults)
}

/// A packet from cycle 0 to `end` with `tokens`, written as the manual writes them: first bit first.
fn packet_with(layout: &Layout, end: u64, tokens: &str) -> Vec<u8> {
    let start = layout.packet.events_offset_bits();
    let mut bits = BitVec::<u8>::from_vec(empty_packet(layout, &PacketInfo { end, ..PacketInfo::default() }));
    bits.truncate(start as usize);
    bits.extend(tokens.chars().filter(char::is_ascii_digit).map(|bit| bit == '1'));
    let (content, size) = (bits.len() as u32, layout.packet.packet_bits(bits.len() as u32));
    for (role, value) in [(PacketRole::ContentSize, content), (PacketRole::PacketSize, size)] {
        let field = layout.packet.field(&role);
        bits[field.offset_bits as usize..][..field.bits as usize].store_le(u64::from(value));
    }
    bits.resize(size as usize - 32, false);
    let bytes = bits.into_vec();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

/// Plays `cues` into a core, which must lose none.
fn play(rig: &mut Rig, cues: Vec<Cue>) -> f64 {
    let count = cues.len();
    rig.reset();
    rig.bench.play(0, Box::new(Cues::new(rig.layout, 0, cues)));
    rig.drain();
    assert_eq!((rig.sent.outcomes.len(), rig.sent.discarded()), (count, 0));
    rig.expected().assert_decoded_from(&rig.sent.streams);
    8.0 * rig.sent.link.len() as f64 / count as f64
}

#[test]
fn the_manuals_example_is_what_is_sent_and_read() {
    let manual = std::fs::read_to_string(tracefab_tests::project_path("docs/compression.md")).unwrap();
    let section = manual.split("### An example").nth(1).unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| ") && line.contains('`'));
    let (mut events, mut tokens) = (Vec::new(), String::new());
    for row in rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>()) {
        let pcs = row[2].split(", ").map(|pc| u64::from_str_radix(&pc[2..], 16).unwrap());
        events.extend(row[1].split(", ").map(|cycle| cycle.parse::<u64>().unwrap()).zip(pcs));
        tokens += row[4];
    }
    let layout = example("cpu");
    let packet = packet_with(&layout, events.last().unwrap().0, &tokens);
    assert_eq!(packets_of(&layout, retired(events.clone())), std::slice::from_ref(&packet));
    assert_eq!(read(&trace_of(&layout, packet)), (events, vec![]));
}

#[test]
fn a_core_takes_an_event_in_every_cycle_and_gains_what_the_manual_says() {
    let [plain, compressed] =
        ["", "compress = true\n"].map(|key| layout(&format!("{key}{WIDE_LINK}events.e.fields.a = \"u32\"")));
    let (mut rig, mut rng) = (Rig::new(&compressed, 1), Rng::with_seed(1));
    let random = retired((0..40_000).map(|cycle| (cycle, rng.u64(..))));
    let plain_bits = 8.0 * packets_of(&plain, random.clone()).concat().len() as f64 / random.len() as f64;
    assert!(play(&mut rig, random) < 1.1 * plain_bits);
    assert!(play(&mut rig, dma_bursts(1, 2000, 16)) < 1.2);
    // Runs of the greatest length, and of one more and one less.
    for length in 257..262 {
        play(&mut rig, retired((0..length).map(|cycle| (cycle, 4 * cycle)).chain([(5000, 0)])));
    }
    rig.assert_readable();
}

#[test]
fn long_pauses_are_exact_even_when_they_wait_in_the_queue() {
    let layout = layout(
        "name = \"sparse\"\nclock = 1e8\nflush = \"5 ms\"\ncompress = true\nbuffer = 2048\nevents.e.fields.a = \"u8\"",
    );
    let mut rig = Rig::new(&layout, 1);
    // With the link stalled, random values fill the buffer, and then these pauses follow one another at once.
    rig.set_back_pressure(tracefab_sim::host::BackPressure::STALLED);
    let mut rng = Rng::with_seed(1);
    let mut events: Vec<_> = (0..1050).map(|cycle| (cycle, rng.u64(..))).collect();
    for gap in [(1 << 20) - 1, 1 << 20, (1 << 20) + 1, 1, 1] {
        events.push((events[events.len() - 1].0 + gap, 7));
    }
    rig.bench.play(0, Box::new(Cues::new(&layout, 0, retired(events.clone()))));
    rig.finish_playing();
    rig.drain();
    assert_eq!((rig.sent.outcomes.len(), rig.sent.discarded()), (events.len(), 0));
    rig.expected().assert_decoded_from(&rig.sent.streams);
}

#[test]
fn a_recorder_keeps_most_of_its_buffer_however_well_events_compress() {
    let recorder = "buffer = '16 KiB'\nrecorder = { trigger = ['trap'], after = '0%' }";
    let events = "events.retire.fields.pc = 'u32'\nevents.trap = {}\nevents.mode = { on = 'change', fields.m = 'u2' }";
    let layout = layout(&format!("compress = true\n{WIDE_LINK}{recorder}\n{events}"));
    let (mut rig, mut rng) = (Rig::new(&layout, 1), Rng::with_seed(1));
    let random = retired((1..9000).map(|cycle| (cycle, rng.u64(..))));
    for mut cues in [random, dma_bursts(1, 12_000, 12)] {
        let (count, trap) = (cues.len(), cues[cues.len() - 1].cycle + 1);
        cues.push(Cue { cycle: trap, record: 1, values: Vec::new() });
        rig.reset();
        rig.bench.play(0, Box::new(Cues::new(&layout, 0, cues)));
        rig.finish_playing();
        rig.run(300_000);
        let (kept, bytes) = (rig.sent.outcomes.len(), rig.sent.link.len());
        assert!(kept < count && bytes > 10_000, "{kept} of {count} events, in {bytes} bytes");
        assert_eq!((rig.sent.outcomes[kept - 1].timestamp, rig.sent.discarded()), (Some(trap), 0));
        rig.expected().assert_decoded_from(&rig.sent.streams);
    }
}

#[test]
fn a_window_is_found_within_a_packet_and_on_all_cores() {
    let layout = layout(&format!("compress = true\nbuffer = 2048\n{WIDE_LINK}events.e.fields.a = \"u32\""));
    let cues = dma_bursts(1, 12_000, 8);
    let all: Vec<_> = cues.iter().map(|cue| (cue.cycle, cue.values[0])).collect();
    let mut trace = trace_of(&layout, packets_of(&layout, cues).concat());
    for range in [0..all.len(), 0..1, 255..257, 50_000..50_001, 31_234..77_777, all.len() - 1..all.len()] {
        let nanosecond = |index: usize| Some(10 * all[index].0 as i64);
        trace.set_window(Window { begin: nanosecond(range.start), end: nanosecond(range.end - 1) });
        assert_eq!(read(&trace), (all[range.clone()].to_vec(), vec![]));
        let sums = trace.fold(
            || 0,
            |sum, batch| *sum += batch.groups().flat_map(|it| it.rows().unwrap()).sum::<u64>(),
            |_| {},
        );
        assert_eq!(sums.unwrap().iter().sum::<u64>(), all[range].iter().map(|event| event.1).sum::<u64>());
    }
}

#[test]
fn tokens_that_no_core_sends_cost_their_packet_and_little_time() {
    let layout = example("cpu");
    let (four_on, longest_run) = ("1110 1 00 100 10 00100000", "1 11 11111111");
    let flood = format!("{four_on} 10 {longest_run} {}", format!("1110 {longest_run}").repeat(600));
    for (end, tokens, fault, most_events) in [
        (1000, &flood[..], Fault::TooManyEvents, 1001),
        (1000, &flood.replacen("1 00 100", "1 00 000", 1)[..], Fault::TooManyEvents, 1001),
        (1000, &flood.replacen("1 00 100", "1 00 111", 1)[..], Fault::OutsidePacket, 143),
        (9, "10 1 00 00", Fault::NoGuess, 0),
        (9, "110", Fault::NoGuess, 0),
        (9, &format!("{four_on} 10 0")[..], Fault::NoGuess, 1),
        (9, &format!("{four_on} 1111 {}", "0".repeat(48))[..], Fault::OutsidePacket, 1),
        (9, &format!("{four_on} 0 0 1010")[..], Fault::PastContent, 1),
    ] {
        let trace = trace_of(&layout, packet_with(&layout, end, tokens));
        let mut faults = Vec::new();
        let note = |notice: &tracefab_decoder::Notice| faults.push(notice.kind);
        let events: usize = trace.fold(|| 0, |count, batch| *count += batch.events().len(), note).unwrap().iter().sum();
        assert!(matches!(faults[..], [NoticeKind::Damage { fault: found, .. }] if found == fault), "{faults:?}");
        assert!(events <= most_events, "{events} events before {fault}");
    }
}

#[test]
fn metadata_that_no_core_has_is_refused() {
    let text = tracefab_metadata_gen::tsdl(&example("cpu"));
    for (from, to, complaint) in [
        ("table = 2048", "table = 1099511627776", "power of two from 16"),
        ("tracefab_compression_table", "other", "tracefab_compression_table"),
        (" pc;", " pc[4000000000];", "over 64 numbers"),
        (" pc;", " pc; string name;", "not a number"),
    ] {
        assert!(text.contains(from));
        let error = Metadata::parse(text.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    let later = tracefab_metadata_gen::ctf2(&example("cpu")).replace("\"compression\": 1", "\"compression\": 2");
    assert!(Metadata::parse(later).unwrap_err().to_string().contains("`compression` of `tracefab` is not supported"));
}

#[test]
fn the_estimate_from_a_plain_trace_is_what_is_sent() {
    let events = "events.a.fields = { x = \"u32\", n = \"i3\" }\nevents.b.fields = { f = \"bool\", y = \"u20\" }";
    let [plain, compressed] = ["", "compress = true\n"].map(|key| layout(&format!("{key}{WIDE_LINK}{events}")));
    let options = EstimateOptions {
        table_entries: usual_table_entries,
        content_bits: USUAL_CONTENT_BITS.into(),
        flush_cycles: u64::MAX,
    };
    for seed in 0..8 {
        let cues = program(&plain, 0, &mut Rng::with_seed(seed), 5000, 22);
        let trace = trace_of(&plain, packets_of(&plain, cues.clone()).concat());
        let (mut estimate, mut reader) =
            (CompressionEstimate::new(trace.streams()[0].class(), options).unwrap(), trace.reader());
        while let Some(Item::Event(event)) = reader.next_item().unwrap() {
            estimate.add(event);
        }
        let (estimated, sent) = (estimate.finish(), 8 * packets_of(&compressed, cues).concat().len() as u64);
        // The two cores pad their packets to words of different sizes.
        assert!(estimated.abs_diff(sent) <= 256 + sent / 50, "seed {seed}: estimated {estimated} bits, sent {sent}");
    }
}
