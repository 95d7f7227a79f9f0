use crate::{assert_refused, mistake, with_event, with_top};

fn with_field(field: &str) -> String {
    with_top(&format!("enums.state = ['a', 'b', 'c']\n[events.e.fields]\n{field}"))
}

#[test]
fn a_message_has_place_text_cause_and_suggestion() {
    let expected = r#"unknown key `feilds`
 --> core.toml:4:1
  |
4 | feilds = { line = "u5" }
  | ^^^^^^
  |
  = help: did you mean `fields`?"#;
    let text = with_top("[events.irq]\nfeilds = { line = \"u5\" }");
    assert_eq!(mistake(&text).to_string(), expected);
    assert_eq!(mistake(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).to_string(), expected);
    assert_eq!(mistake(&text).line, 4);
}

#[test]
fn a_conflict_shows_both_places() {
    let message = mistake(&with_top("events.a.fields.b_c = 'u1'\nevents.a_b.fields.c = 'u1'")).to_string();
    assert!(message.contains("core.toml:4:19") && message.contains("--- first used here"), "{message}");
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    for text in
        [with_top("\"\\u001b[2J\\u009b\" = 1"), with_top("x = '\u{1b}[2J\u{9b}'"), with_event("header = \"a\\rb\"")]
    {
        let message = tracefab_schema::parse(&text, "\u{1b}.toml").unwrap_err().to_string();
        assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
    }
}

#[test]
fn bad_toml() {
    for (line, phrase) in [
        ("flush = 20 ms", "quotes"),
        ("flush = \u{201c}20 ms\u{201d}", "curly"),
        ("// note", "`#`"),
        ("burst = 1\rrate = 1", "lone CR"),
        ("burst\u{a0}= 1", "no-break"),
        ("```toml", "Markdown"),
        ("clock = 1", "one of the two"),
    ] {
        let diagnostic = mistake(&with_event(line));
        assert!(diagnostic.line == 3 && diagnostic.suggestion.contains(phrase), "{diagnostic}");
    }
}

#[test]
fn missing_and_misplaced_keys() {
    assert_refused("", "", &["no `name`"]);
    assert_refused("name = 'core'\n[events.e]", "", &["no `clock`", "before the first"]);
    assert_refused(&with_top(""), "", &["no event"]);
    assert_refused(&with_top("[events.e]\nburst = 4"), "burst", &["top of the file"]);
    assert_refused(&with_top("[events.e]\nline = 'u5'"), "line", &["`fields = { line = ... }`"]);
    assert_refused(&with_top("[events.e]\nclock = '50 MHz'"), "'50 MHz'", &["entry of [clocks]"]);
    assert_refused(&with_event("baud = 9600"), "baud", &["[link]"]);
    assert_refused(&with_event("link.baud = 9600"), "baud", &["kind = \"uart\""]);
    assert_refused(&with_top("[[events]]\nname = 'e'"), "[[events]]", &["must be a table"]);
}

#[test]
fn names() {
    let named = |name: &str| format!("name = '{name}'\nclock = 1e6\n[events.e]");
    for name in ["module", "logic", "class", "delete"] {
        assert_refused(&named(name), &format!("'{name}'"), &["reserved word", &format!("{name}_trace")]);
    }
    assert_refused(&named("my-core"), "'my-core'", &["try `my_core`"]);
    assert_refused(&named("\u{30b3}\u{30a2}"), "'\u{30b3}\u{30a2}'", &["ASCII", "such as"]);
    assert_refused(&named("../up"), "'../up'", &["cannot be a name"]);
    assert_refused(&named("clk"), "'clk'", &["has a port `clk`"]);
    assert_refused(&named("e_valid"), "e", &["module's name"]);
    assert_refused(&with_top("[events.2nd]"), "2nd", &["no digit"]);
    assert_refused(&with_field("'a b' = 'u1'"), "'a b'", &["try `a_b`"]);
}

#[test]
fn ports() {
    assert_refused(&with_field("valid = 'u1'"), "valid", &["two ports would be named `e_valid`"]);
    assert_refused(&with_top("events.first.fields.match = 'u1'"), "match", &["`first_match`", "reserved"]);
    assert_refused(&with_top("events.static.fields.cast = 'u1'"), "cast", &["`static_cast`", "reserved"]);
    assert_refused(&with_top("events.m.fields.axis_tdata = 'u8'"), "axis_tdata", &["core's own"]);
    assert_refused(&with_top("link = 'uart'\nevents.uart.fields.tx = 'u8'"), "tx", &["core's own"]);
    assert_refused(&with_top("clocks.pix = 1e6\nevents.pix.fields.dropping = 'u1'"), "dropping", &["core's own"]);
    assert_refused(&with_top("cpu = 'wishbone'\n[events.wb]"), "wb", &["CPU port"]);
    assert_refused(&with_field("a = { type = 'u1', port = 'rst' }"), "'rst'", &["core's own"]);
    assert_refused(&with_field("a = 'u1'\nb = { type = 'u2', port = 'e_a' }"), "'e_a'", &["both 1 and 2 bits"]);
    let crossing =
        "clocks.c = 1e6\nevents.a = {}\nevents.b = { clock = 'c', fields.x = { type = 'u1', port = 'a_valid' } }";
    assert_refused(&with_top(crossing), "'a_valid'", &["two clock domains"]);
}

#[test]
fn types() {
    assert_refused(&with_field("a = 'u0'"), "'u0'", &["1 to 1024"]);
    assert_refused(&with_field("a = 'u1025'"), "'u1025'", &["1 to 1024"]);
    assert_refused(&with_field("a = 'uint8_t'"), "'uint8_t'", &["`u8`"]);
    assert_refused(&with_field("a = 'f16'"), "'f16'", &["`f32`"]);
    assert_refused(&with_field("a = 8"), "8", &["in quotes"]);
    assert_refused(&with_field("a = 'string'"), "'string'", &["string[16]"]);
    assert_refused(&with_field("a = 'logic [11:0]'"), "'logic [11:0]'", &["\"u12\""]);
    assert_refused(&with_field("a = 'u1[n]'"), "'u1[n]'", &["\"u8\" for 8 bits"]);
    assert_refused(&with_field("a = 'u8[2][..2]'"), "'u8[2][..2]'", &["first dimension"]);
    assert_refused(&with_field("a = { x = 'u1', y = 'u2' }"), "a", &["structure"]);
    assert_refused(&with_field("a = { typ = 'u1', base = 2 }"), "typ", &["did you mean `type`"]);
    assert_refused(&with_field("a = { type = 'u8', base = 7 }"), "7", &["`16`"]);
    assert_refused(&with_field("a = { type = 'f32', base = 16 }"), "base", &["integers"]);
    assert_refused(&with_field("a = { type = 'u8[2]', show = 'counter' }"), "show", &["one number"]);
    assert_refused(&with_field("a = { type = 'i32', show = 'code' }"), "show", &["one unsigned integer"]);
    assert_refused(&with_field("a = 'u8[..2]'\na_length = 'u2'"), "a", &["`a_length`"]);
    assert_refused(&with_field("a.fields.bits_0 = 'u8'"), "bits_0", &["wide integer"]);
}

#[test]
fn enumerations() {
    assert_refused(&with_field("a = { type = 'u1', enum = 'state' }"), "'state'", &["`c` is 2", "\"u2\""]);
    assert_refused(&with_field("a = { type = 'i2', enum = 'state' }"), "'state'", &["\"i3\""]);
    assert_refused(&with_field("a = { type = 'u2', enum = 'stat' }"), "'stat'", &["did you mean `state`"]);
    assert_refused(&with_field("a = { type = 'u65', enum = 'state' }"), "'state'", &["64 bits"]);
    assert_refused(&with_top("enums.n.a = -1\nevents.e.fields.f = { type = 'u8', enum = 'n' }"), "'n'", &["\"i1\""]);
    assert_refused(&with_event("enums.n = []"), "n", &["has 0"]);
    assert_refused(&with_event("enums.n = ['a', 'a']"), "'a'", &["twice"]);
    assert_refused(&with_event("enums.n.a = [7, 4]"), "[7, 4]", &["[4, 7]"]);
    assert_refused(&with_event("enums.n.a = [1, 2, 3]"), "[1, 2, 3]", &["range"]);
    assert_refused(&with_event("enums.n = [\"a\\u0000\"]"), "\"a\\u0000\"", &["zero"]);
}

#[test]
fn sizes_and_links() {
    assert_refused(&with_event("burst = 0"), "0", &["from 1 to"]);
    assert_refused(&with_event("burst = 2.5"), "2.5", &["whole number"]);
    assert_refused(&with_event("rate = nan"), "nan", &["number"]);
    assert_refused(&with_event("rate = -1"), "-1", &["above 0"]);
    assert_refused(&with_event("buffer = '4 MHz'"), "'4 MHz'", &["unit"]);
    assert_refused(&with_event("buffer = 64"), "64", &["needs a buffer of at least", "1 KiB"]);
    assert_refused(&with_event("flush = '61 s'"), "'61 s'", &["60 s"]);
    assert_refused(&with_event("link.width = 24"), "24", &["16 or 32"]);
    assert_refused(&with_event("link = { kind = 'uart', baud = 25_000_001 }"), "25_000_001", &["25000000 or less"]);
    assert_refused(&with_event("link = 'cpu'"), "'cpu'", &["[cpu]"]);
    assert_refused(&with_event("link.control = true"), "true", &["only sends"]);
    let both = "link = { kind = 'uart', control = true }\ncpu = { bus = 'wishbone', control = false }";
    assert_refused(&with_event(both), "false", &["disagree"]);
}

#[test]
fn events() {
    assert_refused(&with_top("events.e.on = 'change'"), "'change'", &["no field"]);
    assert_refused(&with_top("events.e.on = 'chnage'"), "'chnage'", &["did you mean `change`"]);
    assert_refused(&with_top("events.e.clock = 'pix'"), "'pix'", &["no clock domain `pix`"]);
    assert_refused(&with_top("events = { a.id = 7, b.id = 0x7 }"), "0x7", &["ID 7"]);
    assert_refused(&(with_event("") + "match = ['count']"), "match", &["`control`"]);
    assert_refused(&(with_event("link = 'uart'") + "match = ['cont']"), "'cont'", &["did you mean `count`"]);
    assert_refused(&with_top("link = 'uart'\nevents.e = { fields.s = 'string[2]', match = 's' }"), "'s'", &["number"]);
    assert_refused(&with_top("events.e.on = 'software'"), "'software'", &["[cpu]"]);
    let software = "cpu = 'wishbone'\nevents.e = { on = 'software', fields.s = 'u8[2]' }";
    assert_refused(&with_top(software), "'u8[2]'", &["numbers"]);
}

#[test]
fn recorder_contexts_and_annotations() {
    assert_refused(&with_event("recorder = true"), "recorder", &["armed from reset", "uart"]);
    assert_refused(&with_event("recorder = { armed = false, pin = true }"), "recorder", &["armed from reset"]);
    assert_refused(&with_event("recorder.trigger = 'tock'"), "'tock'", &["did you mean `tick`"]);
    assert_refused(&with_event("recorder = { pin = true, timeout = 9 }"), "timeout", &["no event"]);
    assert_refused(&with_top("link = 'uart'\nrecorder = true\n[events.trigger]"), "trigger", &["marks its trigger"]);
    assert_refused(&with_event("packet_context.packet_size = 'u8'"), "packet_size", &["meaning"]);
    assert_refused(&with_event("packet_context.a = 'u65'"), "'u65'", &["64 bits"]);
    let counted = "context.cycle = 'u8'\nclocks.c = { frequency = 1e6, cycle_count = true }";
    assert_refused(&with_event(counted), "cycle", &["cycle_count"]);
    for field in ["'u8[..4]'", "{ fields.inner = 'u8[..4]' }"] {
        assert_refused(&with_top(&format!("events.e.context.a = {field}")), field, &["Babeltrace", "`fields`"]);
    }
    assert_refused(&with_event("env.vpid = 'x'"), "'x'", &["an integer"]);
    assert_refused(&with_event("env.tracefab_crc = 'no'"), "tracefab_crc", &["tracefab's own"]);
    assert_refused(&with_event("env.typealias = 1"), "typealias", &["keyword"]);
    let keyed = "events.tock = {}\nspans.s = { begin = 'tick', end = 'tock', key = 'count' }";
    assert_refused(&with_event(keyed), "'count'", &["`tock`"]);
}
