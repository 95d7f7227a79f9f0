//! What `capture` says of a request that a core cannot serve.

use tracefab_capture::{Description, Request, RequestError};
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::conditions::{Conditions, Refusal};
use tracefab_tests::layout;

use crate::{parsed, trigger};

const SMALL: &str = r#"
name = "modest"
clock = "100 MHz"
link = "uart"
clocks.video = "50 MHz"
spans = { job = { begin = "put", end = "done" }, far = { begin = "put", end = "pixel" } }
"#;
const TABLES: [(&str, &str); 5] = [
    ("events.put", "fields = { addr = \"u16\", data = \"u8\", gain = \"f32\" }"),
    ("events.done", "fields = { code = \"u2\" }\nmatch = [\"code\"]"),
    ("events.gate", "on = \"change\"\nfields = { a = \"bool\", b = \"bool\", c = \"bool\", d = \"bool\" }"),
    ("events.pixel", "clock = \"video\"\nfields = { x = \"u8\" }"),
    ("taps.mem", "bus = \"axi4-lite\""),
];

/// Asks a core that has no recorder, but for the tables and lines of `more`.
fn ask(more: &str, request: &Request) -> Result<(), RequestError> {
    let added = |name: &str| more.split("\n\n").find_map(|table| table.trim().strip_prefix(&format!("[{name}]")));
    let tables = TABLES.map(|(name, lines)| format!("[{name}]\n{lines}{}\n", added(name).unwrap_or_default()));
    let recorder = added("recorder").map_or(String::new(), |lines| format!("[recorder]{lines}"));
    let layout = layout(&format!("{SMALL}{}{recorder}", tables.concat()));
    let description = Description::new(tracefab_metadata_gen::tsdl(&layout)).unwrap();
    request.settings(&description, &RegisterMap::new(&layout)).map(drop)
}

fn triggering(text: &str) -> Request {
    Request { conditions: trigger(text), ..Request::default() }
}

fn filtering(texts: &[&str]) -> Request {
    let filters = texts.iter().map(|text| parsed(text)).collect();
    Request { conditions: Conditions { filters, ..Conditions::default() }, ..Request::default() }
}

#[test]
fn a_refusal_gives_all_the_lines_that_let_the_core_do_it() {
    let timed = Request { nth: Some(2), missing_for: Some("1ms".parse().unwrap()), ..triggering("addr > 5 then done") };
    let triggers = [
        ("put", "[recorder]"),
        ("put.gain=1.5", r#"[events.put] match = ["gain"] [recorder]"#),
        ("put.addr >= 0x1234 and put.addr < 0x2001", r#"[events.put] compare = ["addr"] [recorder]"#),
        ("put.addr == 1 or put.addr == 5 or put.addr == 9", "[events.put] compare = { addr = 3 } [recorder]"),
        ("done.code != 1", "[recorder] stages = 1"),
        ("put and gate.a", r#"[events.gate] match = ["a"] [recorder] stages = 1"#),
        ("put 3 times then pixel", "[recorder] stages = 3"),
        ("job stuck for 1ms or mem_* stuck for 1us", r#"[recorder] stuck = ["job", "mem_read", "mem_write"]"#),
        (
            "mem_aw.addr > 100 then mem_b.resp == SLVERR",
            r#"[recorder] stages = 2 [taps.mem] match = ["resp"] compare = ["addr"]"#,
        ),
        (
            "put and done and rose(a) and rose(b) and rose(c) and d",
            r#"[events.gate] match = ["a", "b", "c", "d"] [recorder] stages = 1 terms = 9"#,
        ),
    ];
    let others = [
        (filtering(&["put.addr < 1000"]), r#"[events.put] compare = ["addr"]"#),
        (filtering(&["pixel.x == 5"]), r#"[events.pixel] match = ["x"]"#),
        (filtering(&["pixel.x != 5"]), r#"[events.pixel] compare = ["x"]"#),
        (Request { arm: true, ..Request::default() }, "[recorder]"),
        (
            timed,
            r#"[events.put] compare = ["addr"] [recorder] nth = 1 stages = 2 timeout = 0 [taps.mem] compare = ["addr"]"#,
        ),
    ];
    for (request, lines) in triggers.map(|(text, lines)| (triggering(text), lines)).into_iter().chain(others) {
        let Err(RequestError::Refused(Refusal::TooSmall(needs))) = ask("", &request) else { panic!("{request}") };
        assert_eq!(Vec::from_iter(needs.to_string().split_whitespace()).join(" "), lines);
        assert_eq!(ask(&needs.to_string(), &request), Ok(()), "{request}");
    }
}

#[test]
fn what_no_core_can_hold_is_refused_with_its_cause() {
    let triggers = [
        ("put and pixel", "on another clock"),
        ("put.gain > 1", "only compare by == or !="),
        ("put.addr == 0x1x1x or put.addr == 0x2x2x", "it has one mask"),
        ("put then done within 3s", "at most 268435455 cycles"),
        ("put then done 5000 times", "at most 4095 times"),
        ("put then done within 5ns", "less than one cycle"),
        ("rose(put.addr == 1)", "fields of states"),
        (&["put"; 33].join(" then "), "at most 32 stages"),
        ("far stuck for 1us", "two events of the main clock"),
        ("job stuck for 1us then job stuck for 2us", "one time at once"),
        ("job stuck for 1min", "up to 4294967295 cycles"),
        ("put.addr > 70000", "`put.addr` holds only 0 to 65535"),
        ("done then put.addr < 4 and put.addr > 9", "step 2"),
        ("put then done 5 times within 4 cycles", "needs more time"),
    ];
    let filters = [(filtering(&["put.addr < 4", "done.code == 1", "put.addr > 9"]), "contradict")];
    for (request, cause) in triggers.map(|(text, cause)| (triggering(text), cause)).into_iter().chain(filters) {
        let refusal = ask("", &request).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{request}: {refusal}");
    }
}
