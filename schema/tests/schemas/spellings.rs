use crate::{assert_refused, layout, with_event, with_top};

#[track_caller]
fn assert_all_alike(schema: impl Fn(&str) -> String, spellings: &[&str]) {
    let clean = layout(&schema(spellings[0]));
    for spelling in spellings {
        assert_eq!(layout(&schema(spelling)), clean, "{spelling}");
    }
}

fn with_clock(value: &str) -> String {
    format!("name = 'core'\nclock = {value}\n[events.tick]")
}

#[test]
fn frequencies() {
    assert_eq!(layout(&with_clock("'148.5MHz'")).schema.clock_hz(), 148_500_000);
    assert_eq!(layout(&with_clock("'33.3333333 MHz'")).schema.clock_hz(), 33_333_333);
    assert_all_alike(with_clock, &["148_500_000", "'148.5 mhz'", "'148,5 MHz'", "148.5e6", "'0.1485 GHz'"]);
    let hundred = [
        "100_000_000",
        "'100 MHz'",
        "'100MHz'",
        "' 100  MHZ '",
        "'100\u{a0}MHz'",
        "'100M'",
        "100e6",
        "1E+8",
        "'100e6'",
        "'1e8 Hz'",
        "0x5F5_E100",
        "'0x5f5e100'",
        "'100,000,000'",
        "'100 000 kHz'",
        "100000000.0",
        "+100000000",
    ];
    assert_all_alike(with_clock, &hundred);
}

#[test]
fn sizes_times_and_rates() {
    let sizes = ["4096", "'4 KiB'", "'4KB'", "'4k'", "'4 kb'", "'4096 bytes'", "0x1000", "'4096'", "'32 kbit'"];
    assert_all_alike(|value| with_event(&format!("buffer = {value}")), &sizes);
    let times = ["'1500 us'", "'1.5ms'", "'1,5 ms'", "'1500 \u{b5}s'", "'0.0015 S'", "'1.5e6ns'"];
    assert_all_alike(|value| with_event(&format!("flush = {value}")), &times);
    let rates = ["115200", "'115200'", "'115.2k'", "'115200 baud'", "'0.1152 Mbps'", "115.2e3", "'115,200'"];
    assert_all_alike(|value| with_event(&format!("link = {{ kind = 'uart', baud = {value} }}")), &rates);
    assert_all_alike(
        |value| with_event(&format!("burst = {value}")),
        &["512", "0x200", "'512'", "512.0", "0b10_0000_0000", "'512 cycles'", "\"10'h200\""],
    );
    assert_all_alike(|value| with_event(&format!("link.width = {value}")), &["32", "'32 bits'", "'32Bit'"]);
    assert_all_alike(|value| with_event(&format!("rate = {value}")), &["0.125", "'0,125'", "125e-3"]);
    let timeouts = ["2000", "'2,000 cycles'", "'20 us'"];
    assert_all_alike(|value| with_event(&format!("link = 'uart'\nrecorder.timeout = {value}")), &timeouts);
    let shares = ["0.35", "'35%'", "'35 %'"];
    assert_all_alike(|value| with_event(&format!("recorder = {{ pin = true, after = {value} }}")), &shares);
}

#[test]
fn words() {
    assert_all_alike(|value| with_event(&format!("header = {value}")), &["'type1'", "'Type 1'", "'TYPE_1'"]);
    assert_all_alike(|value| with_event(&format!("byte_order = {value}")), &["'be'", "'BE'", "'big-endian'"]);
    let types = ["{ type = 'u8[..4]', base = 16 }", "{ base = 'hex', type = 'U8 [<= 0x4]' }"];
    assert_all_alike(|value| with_top(&format!("events.e.fields.f = {value}")), &types);
    let ranges =
        ["[4, 7]", "'4..7'", "'4 ... 7'", "'4..=7'", "'4-7'", "'0x4:0x7'", "['4', '7']", r#"["3'b100", "'d7"]"#];
    let with_range =
        |value: &str| with_top(&format!("enums.n.some = {value}\nevents.e.fields.f = {{ type = 'u3', enum = 'n' }}"));
    assert_all_alike(with_range, &ranges);
    assert_all_alike(with_range, &["5", "[5]", "'+5'", r#""3'b1_01""#, r#""3'H05""#, r#""3'd5""#]);
    for altered_or_unclear in [r#""2'b101""#, r#""2'h5""#, r#""2'd5""#, r#""-3'd1""#, r#""3'b1x1""#, "'1 2'"] {
        assert_refused(&with_range(altered_or_unclear), altered_or_unclear, &["must be a value"]);
    }
    let with_match =
        |list: &str| with_top(&format!("link = 'uart'\n[events.e]\nfields = {{ a = 'u1', b = 'u1' }}\nmatch = {list}"));
    assert_all_alike(with_match, &["['a', 'b']", "['b', 'a', 'b']"]);
}

#[test]
fn files_from_other_editors() {
    let clean = tracefab_schema::STARTER;
    let (crlf, tabs) = (clean.replace('\n', "\r\n"), clean.replace('\n', " \n\t"));
    assert_all_alike(str::to_owned, &[clean, &crlf, &format!("\u{feff}{crlf}"), &tabs, clean.trim_end()]);
}

#[test]
fn inline_tables_may_span_lines() {
    let forms =
        ["[events.e.fields]\nb = 'u2'\na = 'u1'", "[events.e]\nfields = {\n  b = 'u2', # first\n  a = 'u1',\n}"];
    assert_all_alike(with_top, &forms);
}

#[test]
fn what_is_ambiguous_is_refused() {
    assert_refused(&with_clock("'100,000 kHz'"), "'100,000 kHz'", &["comma"]);
    assert_refused(&with_event("rate = '1,500'"), "'1,500'", &["comma"]);
    assert_refused(&with_event("burst = '1k'"), "'1k'", &["not a number of cycles", "`1024`"]);
    assert_refused(&with_event("flush = '9 cycles'"), "'9 cycles'", &["ns, us, ms, s, min"]);
    assert_refused(&with_clock("100"), "100", &["100 Hz", "\"100 MHz\""]);
    assert_refused(&with_event("flush = 20"), "20", &["no unit", "\"20 ms\""]);
    assert_refused(&with_event("recorder = { pin = true, after = 25 }"), "25", &["\"25%\""]);
}
