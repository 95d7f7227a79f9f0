//! Stimulus files as people type them, and the message for each kind of mistake.

use tracefab_schema::Layout;
use tracefab_sim::replay;
use tracefab_sim::stimulus::{Script, ScriptError};

const SCHEMA: &str = r#"
name = "typed"
clock = "1 MHz"
enums.state = ["idle", "busy"]
events.irq.fields = { line = "u5", delta = "i8", on = "bool" }
events.fsm = { on = "change", fields = { state = { type = "u2", enum = "state" }, count = "u4" } }
events.rich.fields = { wide = "i72", gain = "f32", name = "string[3]", bytes = "u4[..3]", pair = { fields = { x = "u1[2]" } } }
events.both = { fields = { n = "u2", list = "u4[..2]" }, context.n = { type = "u2", port = "both_outer" } }
clocks.other = "2 MHz"
events.far.clock = "other"
events.a.fields = { level = { type = "u4", port = "level" } }
events.b.fields = { level = { type = "u4", port = "level" } }
"#;
const CLEAN: &str = r#"{"cycle": 7, "event": "irq", "fields": {"line": 26, "delta": -2, "on": true}}
{"cycle": 1000, "event": "fsm", "fields": {"state": 1}}
"#;

fn layout() -> Layout {
    tracefab_schema::parse(SCHEMA, "typed.toml").unwrap_or_else(|error| panic!("{error}"))
}

/// Each event's cycle, name and inputs.
fn fired(file: impl AsRef<[u8]>) -> Vec<String> {
    let layout = layout();
    let mut script = Script::parse(&layout, file.as_ref()).unwrap_or_else(|error| panic!("{error}")).remove(0);
    let describe = |event: tracefab_sim::Fired| {
        let (name, inputs) =
            (&layout.event(&layout.streams[0].records[event.record]).name, format!("{:?}", event.probes));
        let own = inputs.split(' ').filter_map(|input| input.strip_prefix(name)?.strip_prefix('_'));
        format!("{} {name} {}", event.time, own.collect::<Vec<_>>().join(" "))
    };
    replay(&layout, 0, &mut script).into_iter().map(describe).collect()
}

#[test]
fn a_clean_file_fires_its_lines_after_the_first_report_of_each_change_event() {
    let expected = ["0 fsm state=00 count=00", "7 irq valid=01 line=1a delta=fe on=01", "1000 fsm state=01 count=00"];
    assert_eq!(fired(CLEAN), expected);
}

#[test]
fn other_spellings_give_the_same() {
    let utf16 = [0xFEFF].into_iter().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(fired(utf16.collect::<Vec<_>>()), fired(CLEAN));
    for file in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("# a note\n\n  // another\n{}\n\n", CLEAN.replace("}}\n", "},}, \n")),
        format!("[\n{}]", CLEAN.replace('\n', ",\n")),
        format!("[{}]", CLEAN.replace('\n', ",")),
        CLEAN.replace(", ", ", // it's {\n  ").replace("}}", "} /* \" */ }, # [\r"),
        CLEAN.replace('\n', "\r").replace("26", "\"5'h1a\""),
        CLEAN.lines().rev().collect::<Vec<_>>().join("\n"),
        CLEAN.replace('"', "'"),
        format!("/* Off:\n{}*/{CLEAN}", CLEAN.replace('7', "8")),
        CLEAN.replace("\"line\"", "\" l\\u0069ne \""),
        CLEAN.replace("\"cycle\"", "cycle").replace("26", "0x1A").replace("1000", "1e3").replace("true", "1"),
        CLEAN
            .replace("26", "\"0b1_1010\"")
            .replace("-2", "\"-0x2\"")
            .replace(": 1}", ": \"busy\"}")
            .replace('7', "7.0"),
    ] {
        assert_eq!(fired(&file), fired(CLEAN), "{file}");
    }
}

#[test]
fn every_type_reaches_its_port() {
    let line = r#"{"cycle": 1, "event": "rich", "fields":
        {"wide": -18446744073709551618, "gain": 1.5, "name": "ok", "bytes": [1, 2], "pair": {"x": [0, 1]}}}"#;
    let inputs = "valid=01 wide=fefffffffffffffffe gain=3fc00000 name=006b6f bytes_length=02 bytes=0021 pair_x=02";
    assert_eq!(fired(line)[1], format!("1 rich {inputs}"));
}

#[test]
fn a_line_from_decode_is_played_as_it_is() {
    let decoded = r#"{"time_ns":1000,"cycle":1,"stream":"stream_0","event":"both","context":{"n":2},
        "fields":{"n":1,"list_length":1,"list":[5]},"labels":{}}"#;
    assert_eq!(fired(decoded)[1], "1 both valid=01 outer=02 n=01 list_length=01 list=05");
}

#[test]
fn a_field_left_out_is_zero_but_in_a_change_event() {
    let more = r#"{"cycle": 8, "event": "irq"}
        {"cycle": 1001, "event": "fsm", "fields": {"count": 3}}"#;
    let fired = fired(format!("{CLEAN}{more}"));
    assert_eq!([&fired[2], &fired[4]], ["8 irq valid=01 line=00 delta=00 on=00", "1001 fsm state=01 count=03"]);
}

#[test]
fn a_mistake_gets_its_line_and_its_cause() {
    let line = |event, fields| format!(r#"{{"cycle": 9, "event": "{event}", "fields": {{{fields}}}}}"#);
    for (text, cause) in [
        ("{\"cycle\": 9".into(), "one whole object"),
        (format!("{{\"cycle\": {}", "[".repeat(100_000)), "nest more than"),
        ("cycle,event".into(), "\"cycle\" is outside any object"),
        ("/* never closed".into(), "outside any object"),
        (line("irq", "line: 1/**/2"), "one whole object"),
        (line("rich", "bytes_length: 1, bytes: [1, 2]"), "`bytes_length` is 1, but the list has 2"),
        (r#"{"time_ns": 9, "cycle": 9, "event": "far"}"#.into(), "its own clock"),
        (r#"{"event": "irq"}"#.into(), "\"cycle\" is missing"),
        (r#"{"cycle": -1, "event": "irq"}"#.into(), "whole number from 0, not -1"),
        (r#"{"cycle": 1.5, "event": "irq"}"#.into(), "whole number from 0, not 1.5"),
        (r#"{"cycle": 7, "event": "irq"}"#.into(), "line 1 already fires this event"),
        (r#"{"cycle": 9, "event": "irq", "feilds": {}}"#.into(), "unknown key \"feilds\""),
        (line("iqr", ""), "no event \"iqr\"; it has \"irq\", \"fsm\""),
        (line("irq", "lien: 1"), "unknown field \"lien\"; expected \"line\""),
        (line("irq", "line: 1, line: 2"), "appears twice"),
        (line("irq", "line: 32"), "field `line`: 32 does not fit in u5"),
        (line("irq", "line: -1"), "-1 does not fit in u5"),
        (line("irq", "delta: 128"), "128 does not fit in i8"),
        (line("irq", "delta: -129"), "-129 does not fit in i8"),
        (line("irq", "on: 2"), "neither true nor false"),
        (line("fsm", "state: 'bsy'"), "one of \"idle\", \"busy\""),
        (line("rich", "wide: 1e20"), "is not an integer"),
        (line("rich", "gain: 1e39"), "does not fit in f32"),
        (line("rich", "name: 'long'"), "4 bytes, and the field holds 3"),
        (line("rich", "bytes: [1, 2, 3, 4]"), "4 elements, and the field holds 3"),
        (line("rich", "pair: {x: [1]}"), "field `pair`: field `x`: the list has 1 elements"),
        (line("a", "level: 1") + "\n" + &line("b", "level: 2"), "line 3 gives the input `level` another value"),
    ] {
        let file = format!("{CLEAN}{text}");
        let (line, said) = mistake(file.as_bytes());
        assert!(line == file.lines().count() && said.contains(cause), "{text}: {line}: {said}");
    }
}

#[test]
fn text_in_another_encoding_is_refused_and_not_altered() {
    for start in ["", "{", "/*"] {
        let (line, cause) =
            mistake(&[start.as_bytes(), b"\n{cycle: 1, event: 'rich', fields: {name: '\xE9'}}"].concat());
        assert!(line == 2 && cause.contains("UTF-8"), "{line}: {cause}");
    }
}

#[test]
fn a_file_too_long_for_memory_plays_in_order_however_it_is_sorted() {
    let line =
        |cycle: u64| format!("{{\"cycle\": {cycle}, \"event\": \"irq\", \"fields\": {{\"line\": {}}}}}\n", cycle % 32);
    let expected: Vec<_> =
        (1..30_000).map(|cycle| format!("{cycle} irq valid=01 line={:02x} delta=00 on=00", cycle % 32)).collect();
    assert!(fired((1..30_000).map(line).collect::<String>())[1..] == expected);
    assert!(fired((2..30_000).chain([1]).map(line).collect::<String>())[1..] == expected);
    assert_eq!(mistake((1..30_000).chain([1]).map(line).collect::<String>().as_bytes()).0, 30_000);
}

#[test]
fn a_shared_input_that_one_line_leaves_out_has_the_others_value() {
    let [given, left_out] = [r#"{"cycle": 9, "event": "a", "fields": {"level": 1}}"#, r#"{"cycle": 9, "event": "b"}"#];
    for file in [format!("{given}\n{left_out}"), format!("{left_out}\n{given}")] {
        let layout = layout();
        let events = replay(&layout, 0, &mut Script::parse(&layout, file.as_bytes()).unwrap().remove(0));
        assert!(format!("{:?}", events.last().unwrap().probes).contains(" level=01"), "{file}");
    }
}

fn mistake(file: &[u8]) -> (usize, String) {
    match Script::parse(&layout(), file) {
        Err(ScriptError::Line { line, cause }) => (line, cause),
        _ => panic!("accepted {}", String::from_utf8_lossy(file)),
    }
}
