//! How a recording files resets, losses, windows and limits, as our decoder and both Babeltraces see it.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use tempfile::TempDir;
use tracefab_capture::{Anchor, Description, Error, Recording, RecordingOptions, Tally};
use tracefab_metadata_gen::{ctf2, tsdl};
use tracefab_schema::Layout;
use tracefab_schema::control::reply_rom;
use tracefab_schema::layout::PacketRole;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::layout;
use tracefab_tests::packets::{Captured, Packet, SMALL_PACKETS, bytes_of, events_of, run_of, run_with};

fn begin(layout: &Layout, options: RecordingOptions) -> (TempDir, Recording) {
    let folder = tempfile::tempdir().unwrap();
    let recording = Recording::create(folder.path(), Description::new(tsdl(layout)).unwrap(), options).unwrap();
    (folder, recording)
}

/// Records `parts`, and checks that their events come out one part after the other.
fn record(layout: &Layout, options: RecordingOptions, parts: &[&[Packet]]) -> (Captured, Tally) {
    let (folder, mut recording) = begin(layout, options);
    parts.iter().for_each(|part| recording.push(&bytes_of(*part)).unwrap());
    let tally = recording.finish().unwrap();
    let captured = Captured::read_with_all(folder.path());
    captured.assert_events(&parts.iter().flat_map(|part| events_of(*part)).collect::<Vec<_>>());
    assert!(captured.nanoseconds.is_sorted());
    (captured, tally)
}

fn datagrams() -> RecordingOptions {
    RecordingOptions { datagrams: true, ..RecordingOptions::default() }
}

/// Makes packet `from` report `count` more events discarded.
fn discard(layout: &Layout, run: &mut [Packet], from: usize, count: u64) {
    run[from..].iter_mut().for_each(|packet| packet.set(layout, PacketRole::Discarded, packet.info.discarded + count));
}

#[test]
fn an_undamaged_link_is_kept_byte_for_byte() {
    let layout = layout(SMALL_PACKETS);
    let mut run = run_of(&layout, 1, 500, 40);
    discard(&layout, &mut run, 3, 9);
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    let mut reply = reply_rom("metadata", 1);
    reply[7] = 0x80;
    reply.extend(crc32fast::hash(&reply).to_le_bytes());
    recording.push(&[bytes_of(&run[..2]), reply, bytes_of(&run[2..])].concat()).unwrap();
    let tally = recording.finish().unwrap();
    assert_eq!((tally.is_damaged(), tally.discarded_events), (false, 9));
    assert_eq!(fs::read(folder.path().join("stream_0")).unwrap(), bytes_of(&run));
}

#[test]
fn each_reset_starts_a_segment_after_the_last() {
    let layout = layout(&format!("{SMALL_PACKETS}clocks.b = 1e6\nevents.b = {{ clock = \"b\" }}"));
    let runs: Vec<_> = (0..3).map(|seed| run_of(&layout, seed, 900 - 300 * seed as usize, 40)).collect();
    for anchor in [Anchor::Epoch, Anchor::FirstPacket, Anchor::Live] {
        let options = RecordingOptions { anchor, ..RecordingOptions::default() };
        let (captured, tally) = record(&layout, options, &[&runs[0], &runs[1], &runs[2], &runs[2]]);
        assert_eq!(captured.causes(), ["start", "reset", "reset", "reset"]);
        assert_eq!((tally.resets, tally.is_damaged()), (3, false));
    }
}

#[test]
fn a_reset_behind_a_gap_shows_in_the_times() {
    let layout = layout(SMALL_PACKETS);
    let (slow, fast) = (run_of(&layout, 1, 100, 4000), run_of(&layout, 2, 900, 4));
    let first = slow.len() + 2;
    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&slow, &fast[first..]]);
    assert_eq!(captured.causes(), ["start", "reset"]);
    assert_eq!((captured.missing_packets, tally.missing_packets), (first as u64, first as u64));
}

#[test]
fn discards_in_the_first_packet_keep_their_number_and_their_time() {
    let layout = layout(SMALL_PACKETS);
    let mut run = run_of(&layout, 1, 500, 40);
    discard(&layout, &mut run, 0, 7);
    discard(&layout, &mut run, 6, 5);
    let later = (5, run[5].info.end, run[6].info.end);
    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&run]);
    assert_eq!(captured.discards, [(7, 0, run[0].info.end), later]);
    assert_eq!((tally.discarded_before_joining, tally.discarded_events), (0, 12));

    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&run[4..]]);
    assert_eq!((captured.discards, captured.missing_packets), (vec![(7, 0, run[4].info.end), later], 0));
    assert_eq!((tally.discarded_before_joining, tally.discarded_events, tally.is_damaged()), (7, 5, false));
}

#[test]
fn a_silent_domain_that_speaks_first_after_a_reset_belongs_to_the_new_run() {
    let layout = layout(&format!("{SMALL_PACKETS}clocks.b = 1e6\nevents.b = {{ clock = \"b\" }}"));
    let (mut before, mut after) = (run_of(&layout, 1, 900, 40), run_of(&layout, 2, 30, 40));
    before.retain(|packet| packet.info.stream == 0);
    after.sort_by_key(|packet| 1 - packet.info.stream);
    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&before, &after]);
    assert_eq!((captured.causes(), tally.is_damaged()), (vec!["start", "reset"], false));

    let mut one_after_the_other = run_of(&layout, 1, 900, 40);
    one_after_the_other.sort_by_key(|packet| packet.info.stream);
    assert_eq!(record(&layout, RecordingOptions::default(), &[&one_after_the_other]).0.causes(), ["start"]);
}

fn with_recorder(recorder: &str) -> Layout {
    layout(&format!("recorder = {recorder}\nlink.kind = \"uart\"{}", SMALL_PACKETS.replace("512", "1024")))
}

const REARMS: &str = "{ armed = true, rearm = true, trigger = [\"irq\"] }";

#[test]
fn a_lost_packet_is_not_taken_for_the_start_of_a_window() {
    for (recorder, options) in [
        ("true", RecordingOptions::default()),
        ("{ armed = true, trigger = [\"irq\"] }", RecordingOptions::default()),
        (REARMS, datagrams()),
    ] {
        let layout = with_recorder(recorder);
        let run = run_of(&layout, 1, 1500, 40);
        let (captured, tally) = record(&layout, options, &[&run[3..5], &run[6..8]]);
        assert_eq!((captured.causes(), captured.missing_packets, tally.missing_packets), (vec!["start"], 1, 1));
    }
}

#[test]
fn a_recorder_that_is_armed_from_reset_starts_each_run_with_a_window() {
    let layout = with_recorder("{ armed = true, trigger = [\"irq\"] }");
    let run = run_of(&layout, 1, 1500, 40);
    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&run[10..13], &run[3..6]]);
    assert_eq!((captured.causes(), tally.is_damaged()), (vec!["start", "reset"], false));
}

#[test]
fn a_recorders_windows_are_segments_and_no_loss() {
    let layout = with_recorder(REARMS);
    let trigger = layout.streams[0].records.iter().position(|record| layout.event(record).name == "trigger").unwrap();
    let mut run =
        run_with(&layout, 1, 1500, 40, |fired| fired.iter_mut().step_by(9).for_each(|it| it.record = trigger));
    discard(&layout, &mut run, 4, 3);
    let (captured, tally) = record(&layout, RecordingOptions::default(), &[&run[3..6], &run[10..13], &run[15..18]]);
    assert_eq!(captured.causes(), ["start", "window", "window"]);
    assert_eq!((captured.missing_packets, tally.is_damaged()), (0, false));
    assert_eq!(captured.discards, [(3, run[3].info.end, run[4].info.end)]);
    let cycles = captured.events.last().unwrap().cycles as i64;
    assert_eq!(captured.nanoseconds.last(), Some(&(20 * cycles)), "all windows count from the same reset");

    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    run[4].bytes[40] ^= 1;
    recording.push(&bytes_of(&run[3..6])).unwrap();
    assert_eq!(recording.finish().unwrap().missing_packets, 1, "damage inside a window is a loss");
    assert_eq!(Captured::read_with_all(folder.path()).missing_packets, 1);
}

#[test]
fn keeping_the_newest_reports_each_loss_once() {
    let layout = layout(SMALL_PACKETS);
    let mut run = run_of(&layout, 1, 20_000, 40);
    (1..run.len()).for_each(|index| run[index].set(&layout, PacketRole::Discarded, index as u64));
    let keep_bytes = 64_000;
    let options = RecordingOptions { keep_bytes: Some(keep_bytes), ..RecordingOptions::default() };
    let (folder, mut recording) = begin(&layout, options);
    recording.push(&bytes_of(&run)).unwrap();
    recording.finish().unwrap();

    let captured = Captured::read_with_all(folder.path());
    let kept = &run[run.iter().position(|packet| packet.events[0].cycles == captured.events[0].cycles).unwrap()..];
    captured.assert_events(&events_of(kept));
    let expected: Vec<_> = kept.iter().map(|packet| (1, packet.info.begin, packet.info.end)).collect();
    assert_eq!(captured.discards, expected);
    let files = fs::read_dir(folder.path()).unwrap().flat_map(|segment| fs::read_dir(segment.unwrap().path()).unwrap());
    let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((keep_bytes * 7 / 8..=keep_bytes).contains(&size), "{size}");
}

#[test]
fn a_size_limit_ends_at_a_whole_packet() {
    let layout = layout(SMALL_PACKETS);
    let run = run_of(&layout, 1, 500, 40);
    let most_bytes = Some(bytes_of(&run[..6]).len() as u64 - 1);
    let (folder, mut recording) = begin(&layout, RecordingOptions { most_bytes, ..RecordingOptions::default() });
    recording.push(&bytes_of(&run)).unwrap();
    assert!(!recording.finish().unwrap().is_damaged());
    Captured::read(folder.path()).assert_events(&events_of(&run[..5]));
}

#[test]
fn a_packet_that_borrows_its_last_byte_does_not_cost_the_next() {
    let layout = layout(SMALL_PACKETS);
    let run = run_of(&layout, 1, 40_000, 40);
    let at = run.iter().position(|packet| packet.bytes.last() == Some(&0xC1)).expect("one CRC in 256 ends so");
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    recording.push(run[at].bytes.split_last().unwrap().1).unwrap();
    recording.push(&run[at + 1].bytes).unwrap();
    recording.finish().unwrap();
    Captured::read(folder.path()).assert_events(&events_of(&run[at..at + 2]));
}

#[test]
fn a_cut_off_packet_does_not_hold_back_a_short_one() {
    let layout = layout(SMALL_PACKETS);
    let (long, short) = (run_of(&layout, 1, 500, 40), run_of(&layout, 2, 1, 40));
    let (folder, mut recording) = begin(&layout, RecordingOptions::default());
    recording.push(&[&long[0].bytes[..50], &short[0].bytes].concat()).unwrap();
    recording.flush(Instant::now() + Duration::from_secs(1)).unwrap();
    recording.flush(Instant::now() + Duration::from_secs(2)).unwrap();
    Captured::read(folder.path()).assert_events(&short[0].events);
}

#[test]
fn datagrams_wait_half_a_second_and_tell_repeats_from_resets() {
    let layout = layout(SMALL_PACKETS);
    let (run, other) = (run_of(&layout, 1, 500, 40), run_of(&layout, 2, 500, 40));
    let (folder, mut recording) = begin(&layout, datagrams());
    let start = Instant::now();
    let mut send = |milliseconds, packets: &[&Packet]| {
        let now = start + Duration::from_millis(milliseconds);
        recording.push_at(&bytes_of(packets.iter().copied()), now).unwrap();
        recording.flush(now).unwrap();
        Captured::read(folder.path()).events.len()
    };
    let count = |packets: &[Packet]| events_of(packets).len();
    send(0, &[&run[1], &run[0], &run[3], &run[0]]);
    assert_eq!(send(400, &[]), count(&run[..2]));
    send(600, &[]);
    assert_eq!(send(800, &[]), count(&run[..2]) + count(&run[3..4]));
    send(900, &[&run[2], &other[1], &run[4], &other[0], &run[1], &other[2]]);
    send(1500, &[&other[3], &run[4]]);
    send(20_000, &[&other[0], &other[1]]);
    let tally = recording.finish().unwrap();

    let captured = Captured::read_with_all(folder.path());
    let parts = [&run[..2], &run[3..5], &other[..4], &other[..2]];
    captured.assert_events(&parts.iter().flat_map(|part| events_of(*part)).collect::<Vec<_>>());
    assert_eq!((tally.repeated_packets, tally.late_packets, tally.missing_packets, tally.resets), (3, 1, 1, 2));
}

#[test]
fn the_promptest_packet_anchors_a_live_link() {
    let layout = layout(SMALL_PACKETS);
    let run = run_of(&layout, 1, 500, 1 << 30);
    let (captured, _) = record(&layout, RecordingOptions { anchor: Anchor::Live, ..Default::default() }, &[&run]);
    let age =
        SystemTime::UNIX_EPOCH.elapsed().unwrap() - Duration::from_nanos(*captured.nanoseconds.last().unwrap() as u64);
    assert!(run.last().unwrap().info.end > 3000 * 50_000_000 && age < Duration::from_secs(100), "{age:?}");
}

#[test]
fn ctf_2_and_an_earlier_captures_metadata_are_stamped_too() {
    let layout = layout(&format!("{SMALL_PACKETS}env.offset = 5"));
    let run = run_of(&layout, 1, 100, 40);
    for (mut metadata, readers) in
        [(tsdl(&layout), Babeltrace::available()), (ctf2(&layout), &Babeltrace::available()[1..])]
    {
        for _ in 0..2 {
            let folder = tempfile::tempdir().unwrap();
            let options = RecordingOptions { anchor: Anchor::FirstPacket, ..RecordingOptions::default() };
            let mut recording =
                Recording::create(folder.path(), Description::new(&metadata).unwrap(), options).unwrap();
            recording.push(&bytes_of(run.iter().chain(&run))).unwrap();
            recording.finish().unwrap();
            let captured = Captured::read(folder.path());
            captured.assert_events(&[events_of(&run), events_of(&run)].concat());
            assert_eq!(captured.causes(), ["start", "reset"]);
            assert!(captured.nanoseconds[0] > 1_700_000_000_000_000_000);
            readers.iter().for_each(|reader| captured.assert_agrees_with(*reader, folder.path()));
            metadata = fs::read_to_string(folder.path().join("segment-000002/metadata")).unwrap();
            assert!(metadata.contains("offset = 5;") || metadata.contains("\"offset\": 5"));
        }
    }
}

#[test]
fn an_existing_trace_is_left_alone() {
    let layout = layout(SMALL_PACKETS);
    let (folder, _recording) = begin(&layout, RecordingOptions::default());
    for path in [folder.path(), &folder.path().join("metadata")] {
        let second = Recording::create(path, Description::new(tsdl(&layout)).unwrap(), RecordingOptions::default());
        assert!(matches!(second, Err(Error::Occupied(_))));
    }
}
