//! Ten thousand seeded faults on a link: no wrong event, no undamaged packet lost, and Babeltrace opens every plain result.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tracefab_capture::{Description, Recording, RecordingOptions, Tally};
use tracefab_schema::Layout;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::layout;
use tracefab_tests::packets::{Captured, Packet, SMALL_PACKETS, bytes_of, events_of, run_of};

const FAULTS_PER_TRACE: usize = 10;

fn layouts() -> Vec<Layout> {
    let two_clocks = "clocks.pix = \"74 MHz\"\nevents.line = { clock = \"pix\", fields = { y = \"u11\" } }";
    let schemas = [
        SMALL_PACKETS.to_owned(),
        format!("byte_order = \"be\"\nheader = \"type1\"{SMALL_PACKETS}"),
        format!("{SMALL_PACKETS}{two_clocks}"),
        format!("link.width = 64{}", SMALL_PACKETS.replace("512", "2048")),
        format!("compress = true{}{two_clocks}", SMALL_PACKETS.replace("512", "4096")),
    ];
    schemas.iter().map(|schema| layout(schema)).collect()
}

/// Runs `trial` on `traces` seeded runs, and checks that its folder holds exactly the packets it returns.
fn trials(traces: u64, datagrams: bool, trial: impl Fn(&[Packet], &mut Rng, &mut Recording) -> Vec<Packet>) {
    let layouts = layouts();
    let events = |layout: &Layout| if layout.compression.is_some() { 1500 } else { 600 };
    let run = |run: usize| run_of(&layouts[run / 4], run as u64, events(&layouts[run / 4]), 40);
    let runs: Vec<_> = (0..4 * layouts.len()).map(run).collect();
    for seed in 0..traces {
        let mut rng = Rng::with_seed(seed);
        let run = rng.usize(..runs.len());
        let folder = tempfile::tempdir().unwrap();
        let description = Description::new(tracefab_metadata_gen::tsdl(&layouts[run / 4])).unwrap();
        let options = RecordingOptions { datagrams, ..RecordingOptions::default() };
        let mut recording = Recording::create(folder.path(), description, options).unwrap();
        println!("seed {seed}");
        let intact = trial(&runs[run], &mut rng, &mut recording);
        check(&layouts[run / 4], folder.path(), &intact, recording.finish().unwrap(), seed);
    }
}

fn check(layout: &Layout, folder: &Path, intact: &[Packet], tally: Tally, seed: u64) {
    let captured = Captured::read(folder);
    captured.assert_events(&events_of(intact));
    assert_eq!((tally.packets, tally.resets), (intact.len() as u64, 0));

    let gaps = |stream| {
        let numbers = intact.iter().filter(|packet| packet.info.stream == stream).map(|packet| packet.info.sequence);
        numbers
            .clone()
            .max()
            .zip(numbers.clone().min())
            .map_or(0, |(last, first)| last + 1 - first - numbers.count() as u64)
    };
    assert_eq!((captured.missing_packets, tally.missing_packets), (gaps(0) + gaps(1), gaps(0) + gaps(1)));
    // Starting 2.1 takes much longer.
    let readers =
        Babeltrace::available().iter().filter(|reader| **reader == Babeltrace::V2_0 || seed.is_multiple_of(20));
    readers.for_each(|reader| match layout.compression {
        Some(_) => reader.assert_refuses(folder),
        None => captured.assert_agrees_with(*reader, folder),
    });
}

fn damage(stream: &mut Vec<u8>, run: &[Packet], rng: &mut Rng) {
    let victim = &run[rng.usize(..run.len())].bytes;
    // Faults at the very edges of a packet are the likeliest to cost its neighbour too.
    let start = memchr::memmem::find(stream, victim).filter(|_| rng.bool());
    let near_edge = start.map(|start| (start + rng.usize(..=1) * victim.len() + rng.usize(..6)).saturating_sub(3));
    let at = near_edge.unwrap_or_else(|| rng.usize(..stream.len())).min(stream.len() - 1);
    let length = if rng.bool() { 1 } else { rng.usize(1..300) };
    match rng.u8(..14) {
        0..4 => stream[at] ^= 1 << rng.u8(..8),
        4..7 => drop(stream.drain(at..stream.len().min(at + length))),
        7..9 => drop(stream.splice(at..at, std::iter::repeat_with(|| rng.u8(..)).take(length))),
        9..12 => {
            // A false header: the start of a real one, perhaps with another size.
            let mut header = victim[..rng.usize(4..victim.len())].to_vec();
            header.iter_mut().skip(8).take(rng.usize(..6)).for_each(|byte| *byte = rng.u8(..) & 0xF8);
            stream.splice(at..at, header);
        }
        12 => drop(stream.drain(..rng.usize(..stream.len() / 8))),
        _ => stream.truncate(stream.len() - rng.usize(..stream.len() / 8)),
    }
}

#[test]
fn seven_thousand_faults_in_a_byte_stream() {
    trials(700, false, |run, rng, recording| {
        let mut stream = bytes_of(run);
        (0..FAULTS_PER_TRACE).for_each(|_| damage(&mut stream, run, rng));
        let (mut rest, longest) = (&stream[..], 1 << rng.u32(1..14));
        while !rest.is_empty() {
            recording.push(rest.split_off(..rng.usize(1..=longest).min(rest.len())).unwrap()).unwrap();
            if rng.u8(..) < 16 {
                recording.flush(Instant::now()).unwrap();
            }
        }
        run.iter().filter(|packet| memchr::memmem::find(&stream, &packet.bytes).is_some()).cloned().collect()
    });
}

#[test]
fn three_thousand_faults_among_datagrams() {
    trials(300, true, |run, rng, recording| {
        let mut datagrams: Vec<_> = run.chunks(rng.usize(1..3)).map(bytes_of).collect();
        for _ in 0..FAULTS_PER_TRACE {
            let (from, to) = (rng.usize(..datagrams.len()), rng.usize(..datagrams.len()));
            let at = rng.usize(..datagrams[from].len());
            match rng.u8(..10) {
                0..4 => datagrams.swap(from, to),
                4..7 => datagrams.insert(to, datagrams[from].clone()),
                7 if datagrams.len() > 2 => drop(datagrams.remove(from)),
                8 => datagrams[from].truncate(at + 1),
                _ => datagrams[from][at] ^= 1 << rng.u8(..8),
            }
        }
        let start = Instant::now();
        for (index, datagram) in datagrams.iter().enumerate() {
            recording.push_at(datagram, start + Duration::from_millis(index as u64)).unwrap();
        }
        let stream = datagrams.concat();
        run.iter().filter(|packet| memchr::memmem::find(&stream, &packet.bytes).is_some()).cloned().collect()
    });
}
