//! Traces on disk: several files, streams and segments.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tracefab_decoder::{Error, Metadata, NoticeKind, Trace};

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
fn segments_share_their_classes_and_keep_their_own_clocks_and_records() {
    let tsdl = |run: u8, field: &str| {
        let top = format!("env {{\n\ttracefab_run = {run};\n}};\n\nclock {{\n\tname = c;\n\toffset_s = {run};\n}};\n");
        let time = "integer { size = 8; map = clock.c.value; } timestamp;";
        let stream = format!("stream {{ event.header := struct {{ {time} }}; }};");
        format!("/* CTF 1.8 */\n\n{top}{}{stream}", with_fields(&format!("u8 {field};")))
    };
    let ctf2 = |run: u8, field: &str| {
        let structure = |name: &str, roles: &[&str]| {
            let mut byte = json!({"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "little-endian"});
            roles.iter().for_each(|role| byte["roles"] = json!([role]));
            json!({"type": "structure", "member-classes": [{"name": name, "field-class": byte}]})
        };
        let header = structure("time", &["default-clock-timestamp"]);
        let fragments = [
            json!({"type": "preamble", "version": 2}),
            json!({"type": "trace-class", "environment": {"tracefab_run": run}}),
            json!({"type": "clock-class", "id": "c", "frequency": 1_000_000_000, "offset-from-origin": {"seconds": run}}),
            json!({"type": "data-stream-class", "default-clock-class-id": "c", "event-record-header-field-class": header}),
            json!({"type": "event-record-class", "payload-field-class": structure(field, &[])}),
        ];
        fragments.map(|fragment| format!("\x1e{fragment:#}\n")).concat()
    };
    for metadata in [&tsdl as &dyn Fn(u8, &str) -> String, &ctf2] {
        let texts = [("a/metadata", 1, "x"), ("b/metadata", 2, "x"), ("c/metadata", 3, "y")];
        let texts = texts.map(|(path, run, field)| (path, metadata(run, field).into_bytes()));
        let folder = folder(&[texts, ["a/s", "b/s", "c/s"].map(|path| (path, vec![5, 9]))].concat());
        let trace = Trace::open(folder.path()).unwrap();
        let segments = trace.segments().iter().map(|segment| (segment.classes(), segment.provenance().run));
        assert_eq!(Vec::from_iter(segments), [(0..1, Some(1)), (0..1, Some(2)), (1..2, Some(3))]);
        let mut reader = trace.reader();
        let times = reader.next_batch().unwrap().unwrap().events().map(|it| it.timestamp().unwrap().nanoseconds);
        assert_eq!(Vec::from_iter(times), [1_000_000_005, 2_000_000_005, 3_000_000_005]);
        assert_eq!(Contents::of(&trace).events, ["x=9", "x=9", "y=9"]);
    }
}

#[test]
fn a_trace_ends_with_its_last_good_packet_whatever_follows_that() {
    for tail in [&[][..], &[0; 9], &Packet::nth(9).bytes()[..30], &Packet::nth(9).bytes()[..4].repeat(9)] {
        let files = [stream(0..3), [&stream(3..5), tail].concat()];
        let trace = Trace::from_bytes(Metadata::parse(checked()).unwrap(), files).unwrap();
        assert_eq!(trace.end_time().unwrap(), Some(140));
    }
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
