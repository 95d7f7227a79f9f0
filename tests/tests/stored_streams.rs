//! What a recording makes of empty packets, and what it records of the time that it covers.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tempfile::TempDir;
use tracefab_capture::{Anchor, Description, Recording, RecordingOptions};
use tracefab_decoder::{Cause, Ending, InForce, Metadata, Provenance, Trace};
use tracefab_metadata_gen::tsdl;
use tracefab_schema::Layout;
use tracefab_schema::control::reply_rom;
use tracefab_schema::layout::PacketRole;
use tracefab_sim::reference::{PacketInfo, empty_packet};
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::packets::{Captured, Packet, SMALL_PACKETS, bytes_of, events_of, run_of};
use tracefab_tests::{layout, run};

const CONTROL: &str = "link.control = true\nlink.kind = \"uart\"";

fn begin(layout: &Layout, options: RecordingOptions) -> (TempDir, Recording) {
    let folder = tempfile::tempdir().unwrap();
    let recording = Recording::create(folder.path(), Description::new(tsdl(layout)).unwrap(), options).unwrap();
    (folder, recording)
}

fn record(layout: &Layout, options: RecordingOptions, bytes: &[u8]) -> TempDir {
    let (folder, mut recording) = begin(layout, options);
    recording.push(bytes).unwrap();
    recording.finish().unwrap();
    folder
}

fn provenances(folder: &Path) -> Vec<Provenance> {
    Trace::open(folder).unwrap().segments().iter().map(|segment| segment.provenance()).collect()
}

fn empty(layout: &Layout, info: PacketInfo) -> Packet {
    Packet { bytes: empty_packet(layout, &info), info, events: Vec::new() }
}

/// A run with idle spells and losses between its packets, and the count, begin and end of each loss.
fn interrupted_run(layout: &Layout, events: usize, rng: &mut Rng) -> (Vec<Packet>, Vec<(u64, u64, u64)>) {
    let (mut packets, mut losses, mut discarded) = (Vec::new(), Vec::new(), 0);
    for mut packet in run_of(layout, rng.u64(..), events, 400) {
        let (last_event, end) = (packet.events.last().unwrap().cycles, packet.info.end);
        let mut time = if rng.bool() { last_event } else { end };
        packet.set(layout, PacketRole::End, time);
        packet.set(layout, PacketRole::Sequence, packets.len() as u64);
        packet.set(layout, PacketRole::Discarded, discarded);
        let (info, mut is_loss) = (packet.info, rng.bool());
        packets.push(packet);
        while time < end || is_loss {
            let begin = std::mem::replace(&mut time, if rng.bool() { end } else { rng.u64(last_event..=end) });
            time = time.max(begin);
            if std::mem::take(&mut is_loss) {
                losses.push((rng.u64(1..1000), last_event, time));
                discarded += losses[losses.len() - 1].0;
            }
            packets.push(empty(
                layout,
                PacketInfo { begin, end: time, sequence: packets.len() as u64, discarded, ..info },
            ));
        }
    }
    (packets, losses)
}

/// The count, begin and end of each loss as Babeltrace prints them, for a clock of 50 MHz.
fn losses_in_babeltrace(folder: &Path) -> Vec<(u64, u64, u64)> {
    let output = run(Babeltrace::V2_0.command().arg("--clock-seconds").arg(folder));
    let loss = |line: &str| {
        let numbers = line.split([' ', '[', ']']).filter_map(|word| word.replace('.', "").parse::<u64>().ok());
        let [count, begin, end] = numbers.take(3).collect::<Vec<_>>()[..] else { panic!("{line}") };
        (count, begin / 20, end / 20)
    };
    String::from_utf8_lossy(&output.stderr).lines().map(loss).collect()
}

#[test]
fn a_loss_keeps_its_count_and_its_times_with_no_empty_packet() {
    let with_text = format!("{SMALL_PACKETS}events.note.fields = {{ text = \"string[3]\", odd = \"u3\" }}");
    let big_endian = format!("byte_order = \"be\"{SMALL_PACKETS}");
    let wide = format!("link.width = 64\nheader = \"type1\"{}", SMALL_PACKETS.replace("512", "2048"));
    let layouts = [SMALL_PACKETS, &with_text, &big_endian, &wide].map(layout);
    for seed in 0..60 {
        let (layout, mut rng) = (&layouts[seed as usize % layouts.len()], Rng::with_seed(seed));
        // Some runs have a single event, or end with a packet that has.
        let (packets, losses) = interrupted_run(layout, 1 + seed as usize / 4 * 7, &mut rng);
        let folder = record(layout, RecordingOptions::default(), &bytes_of(&packets));
        tracefab_tests::trace_compass::assert_reads_every_packet(folder.path());
        let captured = Captured::read(folder.path());
        captured.assert_events(&events_of(&packets));
        assert_eq!((&captured.discards, captured.missing_packets), (&losses, 0), "seed {seed}");
        assert_eq!(losses_in_babeltrace(folder.path()), losses, "seed {seed}");
        assert_eq!(provenances(folder.path())[0].streams[0].cycles, Some(0..packets.last().unwrap().info.end));

        let stored = fs::read(folder.path().join("stream_0")).unwrap();
        let copy = record(layout, RecordingOptions::default(), &stored);
        assert_eq!(fs::read(copy.path().join("stream_0")).unwrap(), stored, "a stored stream is recorded as it is");
    }
}

#[test]
fn a_loss_whose_packet_comes_late_is_still_counted() {
    let layout = layout(SMALL_PACKETS);
    let (packets, losses) = interrupted_run(&layout, 300, &mut Rng::with_seed(1));
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    for packet in &packets {
        recording.push(&packet.bytes).unwrap();
        recording.flush(Instant::now() + Duration::from_secs(1)).unwrap();
    }
    recording.finish().unwrap();
    let captured = Captured::read_with_all(folder.path());
    captured.assert_events(&events_of(&packets));
    let total = |losses: &[(u64, u64, u64)]| losses.iter().map(|loss| loss.0).sum::<u64>();
    assert_eq!(total(&captured.discards), total(&losses));
}

#[test]
fn a_segment_is_unfinished_until_its_writer_ends_it() {
    let layout = layout(SMALL_PACKETS);
    let bytes = bytes_of(&run_of(&layout, 1, 500, 40));
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    recording.push(&[&bytes[..], &bytes].concat()).unwrap();
    let endings =
        |folder: &Path| Vec::from_iter(provenances(folder).iter().map(|it| (it.run.unwrap(), it.ending.unwrap())));
    assert_eq!(endings(folder.path()), [(1, Ending::Reset), (2, Ending::Unfinished)]);
    recording.finish().unwrap();
    assert_eq!(endings(folder.path()), [(1, Ending::Reset), (2, Ending::Finished)]);

    let cut_off = record(&layout, RecordingOptions::default(), &bytes[..bytes.len() - 9]);
    assert_eq!(endings(cut_off.path()), [(1, Ending::Unfinished)]);
}

#[test]
fn rotated_segments_join_up_and_know_their_files() {
    let layout = layout(SMALL_PACKETS);
    let options = RecordingOptions { keep_bytes: Some(64_000), ..RecordingOptions::default() };
    let folder = record(&layout, options, &bytes_of(&run_of(&layout, 1, 20_000, 40)));
    let segments = provenances(folder.path());
    assert!(segments[0].number > Some(1) && segments.len() > 10);
    for pair in segments.windows(2) {
        let [before, after] = [0, 1].map(|index| pair[index].streams[0].cycles.clone().unwrap());
        assert_eq!((before.end, pair[0].number.unwrap() + 1), (after.start, pair[1].number.unwrap()));
        assert_eq!((pair[0].ending, pair[1].cause), (Some(Ending::Continued), Some(Cause::Rotation)));
    }
    fs::remove_file(folder.path().join(format!("segment-{:06}/stream_0", segments[3].number.unwrap()))).unwrap();
    let trace = Trace::open(folder.path()).unwrap();
    assert_eq!([2, 3, 4].map(|segment| trace.missing_bytes(segment, 0)), [0, segments[3].streams[0].bytes, 0]);
}

#[test]
fn segments_share_their_types_and_keep_what_is_their_own() {
    let layout = layout(SMALL_PACKETS);
    let folder = record(&layout, RecordingOptions::default(), &bytes_of(&run_of(&layout, 1, 50, 40)).repeat(3));
    let last = folder.path().join("segment-000003/metadata");
    fs::write(&last, fs::read_to_string(&last).unwrap().replace("freq = 5", "freq = 6")).unwrap();
    let trace = Trace::open(folder.path()).unwrap();
    for segment in trace.segments() {
        assert_eq!(**segment.metadata, *Metadata::parse(fs::read(segment.path.join("metadata")).unwrap()).unwrap());
    }
    let types = Vec::from_iter(trace.segments().iter().map(|segment| segment.metadata.streams.as_ptr()));
    assert!(types[0] == types[1] && types[1] != types[2]);
}

#[test]
fn a_listener_knows_the_settings_only_if_nobody_can_have_changed_them() {
    let settings = |top: &str, skipped: usize, commands: u8| {
        let layout = layout(&format!("{top}{}", SMALL_PACKETS.replace("512", "1024")));
        let mut reply = reply_rom("", 1);
        reply.truncate(7);
        reply.push(commands);
        reply.extend(crc32fast::hash(&reply).to_le_bytes());
        let bytes = [bytes_of(&run_of(&layout, 1, 200, 40)[skipped..]), reply].concat();
        let folder = record(&layout, RecordingOptions { may_be_commanded: true, ..Default::default() }, &bytes);
        provenances(folder.path()).remove(0).settings
    };
    let defaults = Some(InForce::default());
    assert_eq!([settings("", 2, 0), settings(CONTROL, 0, 0)], [defaults.clone(), defaults]);
    let with_firmware = format!("{CONTROL}\ncpu.bus = \"wishbone\"");
    assert_eq!([settings(CONTROL, 2, 0), settings(CONTROL, 0, 3), settings(&with_firmware, 0, 0)], [None, None, None]);
}

#[test]
fn a_jump_that_no_trigger_follows_is_a_loss() {
    let text = SMALL_PACKETS.replace("512", "1024");
    let layout = layout(&format!("{CONTROL}\ncpu.bus = \"wishbone\"\nrecorder = true{text}"));
    let mut packets = run_of(&layout, 1, 400, 40);
    packets.drain(2..4);
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    recording.push(&bytes_of(&packets)).unwrap();
    assert_eq!(recording.finish().unwrap().missing_packets, 2);
    assert_eq!(Captured::read(folder.path()).causes(), ["start", "missing"]);
}

#[test]
fn the_clock_is_measured_through_a_backlog_and_jitter() {
    let layout = layout(SMALL_PACKETS);
    for (hz, is_wrong) in [(50e6, false), (50.2e6, false), (48e6, true), (100e6, true)] {
        let (folder, mut recording) = begin(&layout, RecordingOptions { anchor: Anchor::Live, ..Default::default() });
        let (start, mut rng) = (Instant::now(), Rng::with_seed(1));
        // The host attaches 20 s after the reset, and gets the packets of that time at once.
        let cycle = |sequence: u64| (sequence as f64 * hz / 10.0) as u64;
        for sequence in 0..250 {
            let info = PacketInfo { sequence, begin: cycle(sequence), end: cycle(sequence + 1), ..Default::default() };
            let milliseconds = (100 * sequence).saturating_sub(20_000) + rng.u64(..40);
            recording.push_at(&empty(&layout, info).bytes, start + Duration::from_millis(milliseconds)).unwrap();
        }
        let clock = recording.finish().unwrap().clock.unwrap();
        assert!((clock.hz as f64 / hz - 1.0).abs() < 0.003, "{clock:?}");
        assert_eq!(
            (clock.contradicts_metadata(), provenances(folder.path())[0].measured_hz),
            (is_wrong, Some(clock.hz))
        );
    }
}
