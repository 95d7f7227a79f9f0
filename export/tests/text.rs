//! The text is Babeltrace 2.1's, with every option.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tracefab_decoder::{Event, Trace};
use tracefab_export::text::{ClockStyle, TextFormat, TextOptions, TimeBound};

const TSDL: &str = include_str!("../../host-decoder/tests/data/everything.tsdl");
const TSDL_DATA: &[u8] = b"\x03\x00\x10\x00\xab\xcd\x09\xf5\x00\x00\xc0\x3f\x10it's \"\xc3\xa9\"?\n\x01\x1b\\\0\
    \x01\x05\x02\x02ok\0\x01\xff\x02\x03ab\0x\x01\x02\x03\x04\x02\x04\x00\x00\x03\x00\0\0\0\0\x01\x02\x03\x04\x07x\0";
const CTF2: &str = include_str!("../../host-decoder/tests/data/everything.ctf2");
const CTF2_DATA: &[u8] = b"\x00\x81\x01\x9b\x01\x7f\x00h\x20\xac\0\0\x07\x08\x01\x03\x02\x05\x06ab\x09\x0a\x01\x07\x00";
const START: &str =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = le; };";
const UTC: TextOptions = TextOptions { clock: ClockStyle::TimeOfDay, utc: true, no_delta: false, color: false };

fn folder(metadata: &str, data: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("metadata"), metadata).unwrap();
    fs::write(folder.path().join("stream"), data).unwrap();
    folder
}

fn ours(folder: &TempDir, options: TextOptions, filter: Option<&(dyn Fn(Event) -> bool + Sync)>) -> String {
    let (trace, mut text) = (Trace::open(folder.path()).unwrap(), Vec::new());
    TextFormat::new(&trace, &options).write_trace(&mut text, filter, |_| ()).unwrap();
    String::from_utf8(text).unwrap()
}

fn assert_as_babeltrace(folder: &TempDir, options: TextOptions, arguments: &[&str]) {
    // `scripts/test` sets this, and says so, where Babeltrace 2.1 cannot be had.
    if std::env::var_os("TRACEFAB_WITHOUT_BABELTRACE_2_1").is_some() {
        return;
    }
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/babeltrace-2.1"));
    command.env("BABELTRACE_TERM_COLOR", if options.color { "always" } else { "never" });
    let output = command.arg("--clock-gmt").args(arguments).arg(folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (ours, theirs) = (ours(folder, options, None), String::from_utf8(output.stdout).unwrap());
    ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{arguments:?}"));
    // Babeltrace resets the colours once more as it exits.
    assert_eq!(ours.len(), theirs.trim_end_matches("\x1b[0m").len());
}

#[test]
fn every_kind_of_field_with_every_option() {
    // Babeltrace needs packet timestamps with a clock, and a tag and a length in the payload itself.
    let tsdl = (TSDL.replace("u8 cpu;", "integer { size = 64; } timestamp_begin, timestamp_end; u8 cpu;"))
        .replace("context := struct { enum color tag; };", "context := struct { };")
        .replace("variant either <event.context.tag>", "enum color tag; variant either <tag>")
        .replace("env.width", "2");
    let times = ["default-clock-timestamp", "packet-end-default-clock-timestamp"].map(|role| {
        let class = r#""type": "fixed-length-unsigned-integer", "length": 64, "byte-order": "little-endian""#;
        format!(r#"{{"name": "{role}", "field-class": {{{class}, "roles": ["{role}"]}}}}"#)
    });
    let (clock, times) = (r#""default-clock-class-id": "c","#, times.join(","));
    let context = format!(r#""packet-context-field-class": {{"type": "structure", "member-classes": [{times}]}},"#);
    let ctf2 = CTF2.replace(clock, &format!("{clock}{context}"));
    let timed = |data| [[0u64, 9999].map(u64::to_le_bytes).as_flattened(), data].concat();
    for folder in [folder(&tsdl, &timed(TSDL_DATA)), folder(&ctf2, &timed(CTF2_DATA))] {
        assert_as_babeltrace(&folder, UTC, &[]);
        assert_as_babeltrace(&folder, TextOptions { color: true, ..UTC }, &["--color=always"]);
        assert_as_babeltrace(&folder, TextOptions { no_delta: true, ..UTC }, &["--no-delta"]);
        assert_as_babeltrace(&folder, TextOptions { clock: ClockStyle::Date, ..UTC }, &["--clock-date"]);
        assert_as_babeltrace(&folder, TextOptions { clock: ClockStyle::Seconds, ..UTC }, &["--clock-seconds"]);
        assert_as_babeltrace(&folder, TextOptions { clock: ClockStyle::Cycles, ..UTC }, &["--clock-cycles"]);
    }
}

#[test]
fn random_numbers_and_times_over_many_batches() {
    let integers = [(3, 10), (9, 10), (20, 10), (32, 10), (64, 10), (13, 8), (64, 8), (35, 16), (64, 16), (8, 2)];
    let declare = |(size, base)| {
        let field = |signed| {
            format!(
                "integer {{ size = {size}; align = 1; base = {base}; signed = {signed}; }} f{size}_{base}_{signed};"
            )
        };
        field(false) + &field(true)
    };
    let fields = integers.map(declare).concat();
    for frequency in [100_000_000, 148_500_000, 1_000_000_000] {
        let metadata = format!(
            "{START} clock {{ name = c; freq = {frequency}; offset_s = -9; }};
            stream {{ packet.context := struct {{ integer {{ size = 32; }} timestamp_begin; integer {{ size = 64; }} timestamp_end; }};
              event.header := struct {{ integer {{ size = 32; }} timestamp; }}; }};
            event {{ name = e; fields := struct {{ {fields} u8 list[20]; floating_point {{ exp_dig = 8; mant_dig = 24; }} f;
              floating_point {{ exp_dig = 11; mant_dig = 53; }} d; }}; }};"
        );
        let random = (1..=2000 * 114u64).map(|index| (index.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8);
        let data: Vec<u8> = [0; 4].into_iter().chain((1u64 << 50).to_le_bytes()).chain(random).collect();
        let options = TextOptions { clock: ClockStyle::Seconds, ..UTC };
        assert_as_babeltrace(&folder(&metadata, &data), options, &["--clock-seconds"]);
    }
}

#[test]
fn control_characters_cannot_reach_the_terminal() {
    let metadata = format!(
        r#"{START} env {{ hostname = "a\033b"; }}; event {{ name = "x\ny"; fields := struct {{ string s; }}; }};"#
    );
    let text = ours(&folder(&metadata, "\u{9b}2J\u{a0}\x7f\0".as_bytes()), UTC, None);
    assert_eq!(text, "a\\eb x\\ny: { s = \"\\xc2\\x9b2J\u{a0}\\x7f\" }\n");
}

#[test]
fn deltas_are_between_printed_lines_and_may_be_negative() {
    let metadata = format!(
        "{START} stream {{ event.header := struct {{ integer {{ size = 64; }} timestamp; }}; }}; event {{ name = e; }};"
    );
    let data: Vec<u8> = (1..=90_000u64).chain([30_000]).flat_map(u64::to_le_bytes).collect();
    let options = TextOptions { clock: ClockStyle::Seconds, ..UTC };
    let text = ours(&folder(&metadata, &data), options, Some(&|event| event.cycles() % 30_000 == 0));
    let lines = ["030000] (+?.?????????", "060000] (+0.000030000", "090000] (+0.000030000", "030000] (-0.000060000"];
    assert_eq!(text, lines.map(|line| format!("[0.000{line}) e: \n")).concat());
}

#[test]
fn bounds_take_each_form_that_times_are_printed_in() {
    let folder = folder(TSDL, TSDL_DATA);
    let trace = Trace::open(folder.path()).unwrap();
    let bound = |text: &str| text.parse::<TimeBound>().ok().map(|bound| bound.nanoseconds(&trace, true).unwrap());
    for text in ["1700000000.25", "22:13:20.25", "[22:13:20.250000000]", "2023-11-14 22:13:20.25"] {
        assert_eq!(bound(text), Some(1_700_000_000_250_000_000), "{text}");
    }
    assert_eq!(["-0.5", "3", "1970-01-02"].map(bound), [-500_000_000, 3_000_000_000, 86_400_000_000_000].map(Some));
    assert_eq!(["", ".", "1.0000000001", "25:00", "1e3", "1.-5"].map(bound), [None; 6]);
}
