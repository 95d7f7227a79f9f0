//! The metadata as Babeltrace reads it: any name, any text, and any width of buffer word.

use std::fs;

use tempfile::TempDir;
use tracefab_metadata_gen::{Ctf, tsdl};
use tracefab_schema::Layout;
use tracefab_schema::control::reply_rom;
use tracefab_sim::reference::encode_trace;
use tracefab_sim::replay;
use tracefab_sim::stimulus::Script;
use tracefab_tests::babeltrace::Babeltrace;
use tracefab_tests::{example, layout, run};

/// What each Babeltrace prints, with no warning, of `stimulus` in each dialect that it reads.
fn readings(layout: &Layout, stimulus: &str, options: &[&str]) -> Vec<String> {
    let events = replay(layout, 0, &mut Script::parse(layout, stimulus.as_bytes()).unwrap().remove(0));
    let trace = TempDir::new().unwrap();
    fs::write(trace.path().join("stream"), encode_trace(layout, &events, &events[0].probes).concat()).unwrap();
    let mut readings = Vec::new();
    for &reader in Babeltrace::available() {
        for ctf in [Ctf::V1_8, Ctf::V2].into_iter().filter(|ctf| reader == Babeltrace::V2_1 || *ctf == Ctf::V1_8) {
            fs::write(trace.path().join("metadata"), ctf.metadata(layout)).unwrap();
            let output = run(reader.command().arg(trace.path()).args(options));
            assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{reader:?} on {ctf:?}");
            readings.push(String::from_utf8(output.stdout).unwrap());
        }
    }
    readings
}

const AWKWARD: &str = include_str!("../awkward.toml");

#[test]
fn any_name_is_read_back() {
    let stimulus = r#"{"cycle": 5, "event": "event", "fields": {"_x": 6, "_Bool": true, "Bool": 1.5, "u8": -2.25,
        "stream": 2, "timestamp": [0, 3], "id": 6, "wide": "0x10000000000000002", "_list": [[1, 2]],
        "typealias": {"string": ["ab", "wxyz"], "clock": [-16]}}}"#;
    let expected = r#"TRACE_WARNING (4) event: { struct = ( "_a" : container = 0 ) }, { hart = 0 }, { _x = 6 }, {
        _Bool = 1, Bool = 1.5, u8 = -2.25, stream = ( "\"x\"\n" : container = 2 ),
        timestamp = [ [0] = ( "_a" : container = 0x0 ), [1] = ( "struct" : container = 0x3 ) ],
        id = ( "two" : container = 6 ), wide = { bits_0 = 0x2, bits_64 = 0x1 },
        _list_length = 1, _list = [ [0] = [ [0] = 1, [1] = 2 ] ],
        typealias = { string = [ [0] = "ab", [1] = "wxyz" ], clock_length = 1, clock = [ [0] = -16 ] } }"#;
    let one_line = |text: &str| text.replace("\n        ", " ");
    for reading in
        readings(&layout(AWKWARD), &one_line(stimulus), &["--no-delta", "--clock-cycles", "--fields=loglevel"])
    {
        assert_eq!(reading.lines().last().unwrap(), format!("[{:020}] {}", 5, one_line(expected)));
    }
}

#[test]
fn the_environment_is_read_back() {
    let layout = layout(AWKWARD);
    let entries = [
        "text: a \"b\" \\ \n1 */ }; \u{1b}[0m \u{e9} \u{7f}",
        "least: -9,223,372,036,854,775,808",
        "u8: 1.5",
        "tracefab_name: awkward",
        "tracefab_format: 2",
        "tracefab_crc: crc32",
        "tracefab_baud: 3,000,000",
        "tracefab_states: fsm",
        "tracefab_counters: note.level",
        "tracefab_span_fetch: mem_ar mem_r id",
        "tracefab_span_mem_write: mem_aw mem_b id",
    ];
    for reading in readings(&layout, r#"{"cycle": 0, "event": "mem_b"}"#, &["--component=sink.text.details"]) {
        entries.iter().for_each(|entry| assert!(reading.contains(&format!(" {entry}\n")), "{entry}: {reading}"));
        assert!(reading.replace(',', "").contains(&format!("tracefab_layout: {}\n", layout.id)));
    }
}

#[test]
fn the_environment_says_how_many_windows_come_unasked() {
    for (settings, windows) in [
        ("recorder = true", None),
        ("recorder.rearm = true", None),
        ("recorder.armed = true", Some("one")),
        ("recorder = { armed = true, rearm = true }", Some("many")),
        ("recorder = true\ncpu = 'wishbone'", Some("many")),
    ] {
        let text = tsdl(&layout(&format!("name = 'core'\nclock = 1e8\nlink = 'uart'\n{settings}\n[events.tick]")));
        let entry = text.split_once("tracefab_windows = \"").and_then(|(_, rest)| rest.split('"').next());
        assert_eq!(entry, windows, "{settings}");
    }
}

#[test]
fn entries_that_babeltrace_prints_have_the_type_that_it_assumes() {
    let layout = layout("name = 'core'\nclock = 1e8\nenv = { hostname = 7, procname = 8, vpid = 9 }\n[events.tick]");
    for reading in readings(&layout, r#"{"cycle": 0, "event": "tick"}"#, &[]) {
        assert!(reading.ends_with(" 7:8:(9) tick: { }\n"), "{reading}");
    }
}

#[test]
fn no_width_prints_a_wrong_value_in_hexadecimal() {
    let field = |bits| format!("events.e.fields.n{bits} = {{ type = 'u{bits}', base = 16 }}\n");
    let layout = layout(&format!("name = 'core'\nclock = 1e8\n{}", [60, 61, 63, 64].map(field).concat()));
    let stimulus = r#"{"cycle": 0, "event": "e", "fields": {"n60": 26, "n61": 26, "n63": 26, "n64": 26}}"#;
    for reading in readings(&layout, stimulus, &[]) {
        assert!(reading.ends_with("{ n60 = 0x1A, n61 = 26, n63 = 26, n64 = 0x1A }\n"), "{reading}");
    }
}

#[test]
fn packet_fields_fill_any_word_without_a_field_to_show_for_it() {
    let mut words = Vec::new();
    for (settings, bits) in [(8, 8), (16, 8), (32, 8), (64, 8), (128, 8), (128, 200), (256, 400), (512, 800)] {
        for more in ["header = 'type2'", "byte_order = 'be'\nclocks.other = 1e6\nrate = 2"] {
            let events = format!("events.a.fields.n = 'u7'\nevents.b.fields.wide = 'u{bits}'");
            let layout = layout(&format!("name = 'core'\nclock = 1e8\nlink.width = {settings}\n{more}\n{events}"));
            let stimulus = r#"{"cycle": 9, "event": "a", "fields": {"n": 99}}"#;
            for reading in readings(&layout, stimulus, &["--no-delta", "--clock-cycles"]) {
                assert_eq!(reading, format!("[{:020}] a: {{ n = 99 }}\n", 9));
            }
            words.push(layout.packet.word_bits);
        }
    }
    assert!((4..=11).all(|log| words.contains(&(1 << log))), "{words:?}");
}

#[test]
fn the_reference_cores_metadata_fits_one_block_ram() {
    for name in ["soc_full", "analyser"] {
        assert!(reply_rom(&tsdl(&example(name)), 1).len() <= 512);
    }
}
