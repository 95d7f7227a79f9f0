//! Traces on disk: several files, streams and segments.

use std::fs;

use tempfile::TempDir;
use tracefab_decoder::{Error, NoticeKind, Trace};

use crate::support::*;

fn folder(files: &[(&str, Vec<u8>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn contents(files: &[(&str, Vec<u8>)]) -> Contents {
    Contents::of(&Trace::open(folder(files).path()).unwrap())
}

#[test]
fn the_files_of_a_stream_join_by_time_with_no_packet_twice() {
    let files = [("a", stream(5..7)), ("b", stream(0..3)), ("c", stream(1..4)), ("empty", vec![])];
    let contents = contents(&[&files[..], &[("metadata", checked().into())]].concat());
    assert_eq!(contents.times, times_of([0, 1, 2, 3, 5, 6]));
    assert_eq!(contents.kinds(), [NoticeKind::MissingPackets(1)]);
}

#[test]
fn segments_merge_by_time_on_their_own_clocks() {
    let later = CORE.replace("name = clk;", "name = clk; offset = 15;");
    let files =
        [("x/metadata", later.into()), ("x/s", stream([0])), ("y/z/metadata", CORE.into()), ("y/z/s", stream(0..2))];
    assert_eq!(contents(&files).times, [0, 10, 0, 20, 10, 30, 20, 40, 50]);
}

#[test]
fn events_of_one_time_come_in_the_order_of_their_paths() {
    let metadata = |uuid: u8| {
        with_fields("u8 x;").replace("major", &format!("uuid = \"{uuid:08}-0000-0000-0000-000000000000\"; major"))
    };
    let files = [
        ("t10/metadata", metadata(9).into()),
        ("t10/s10", vec![1]),
        ("t10/s2", vec![2]),
        ("t2/metadata", metadata(1).into()),
        ("t2/s", vec![3]),
    ];
    assert_eq!(contents(&files).events, ["x=1", "x=2", "x=3"]);
}

#[test]
fn stray_and_hidden_files_are_not_streams() {
    let others = [("README", b"Hello\n".to_vec()), (".lock", vec![1]), (".partial/metadata", vec![])];
    for (metadata, data) in [(checked(), stream([0])), (with_fields("u8 x;"), b"abc".to_vec())] {
        let contents = contents(&[&others[..], &[("metadata", metadata.into()), ("s", data)]].concat());
        assert_eq!((contents.events.len(), contents.kinds()), (3, vec![NoticeKind::StrayFile]));
    }
}

#[test]
fn a_file_with_no_good_packet_is_damage() {
    assert!(contents(&[("metadata", checked().into()), ("s", vec![1; 99])]).notices[0].is_damage());
}

#[cfg(unix)]
#[test]
fn links_lead_to_no_trace_twice_and_to_none_above() {
    let folder = folder(&[("runs/z/metadata", CORE.into()), ("other/metadata", CORE.into())]);
    let runs = folder.path().join("runs");
    for (target, link) in [("..", "z/up"), ("../..", "z/top"), ("z", "latest")] {
        std::os::unix::fs::symlink(target, runs.join(link)).unwrap();
    }
    let trace = Trace::open(&runs).unwrap();
    assert!(trace.segments().iter().map(|segment| &segment.path).eq([&runs.join("z")]));
}

#[test]
fn what_is_not_a_trace_says_why() {
    let folder = folder(&[("a/s", vec![1]), ("b/metadata", vec![])]);
    let open = |name| Trace::open(folder.path().join(name)).err().unwrap();
    assert!(matches!(open("a"), Error::NoTrace(_)));
    assert!(matches!(open("a/s"), Error::NotAFolder(_)));
    assert!(matches!(open("b"), Error::Metadata { .. }));
    assert!(matches!(open("c"), Error::Io { .. }));
}
