//! Selection, `stats` and `check`.

use std::fs;

use serde_json::{Value, json};
use tracefab_tests::layout;

use crate::fixture::{BUS, Fixture, line, write_trace};

fn times(state: &Value) -> Value {
    let values = state["values"].as_array().unwrap().iter();
    let held = values.map(|value| json!([value["name"], value["time"]["cycles"], value["visits"]]));
    held.chain([state["unknown"]["cycles"].clone()]).collect()
}

#[test]
fn conditions_select_the_same_events_in_every_command() {
    let trace = Fixture::types();
    type Rule = fn(&str, &Value) -> bool;
    let cases: [(&[&str], Rule); 11] = [
        (&["--event", "n*,tick"], |event, _| event.starts_with('n') || event == "tick"),
        (&["--where", "big > 0x8000_0000_0000_0000"], |_, f| f["big"].as_u64() > Some(1 << 63)),
        (&["--where", "clash.big<-5"], |_, f| f["big"].as_i64().is_some_and(|big| big < -5)),
        (&["--where", "odd & 0b11 = 1", "-e", "named"], |e, f| e == "named" && f["odd"].as_u64().unwrap() % 4 == 1),
        (&["--where", "mode == 'two words'"], |_, f| matches!(f["mode"].as_u64(), Some(1..=3))),
        (&["--where", "mode != idle"], |_, f| f["mode"].as_u64() > Some(0)),
        (&["--where", "not mode == idle"], |_, f| f["mode"] != 0),
        (&["--where", "text == 'a,*'"], |_, f| f["text"] == "a,\"b\""),
        (&["--where", "negative < -0x4000000000000000000000000"], |_, f| {
            f["negative"].as_str().is_some_and(|text| text.parse::<i128>().unwrap() < -(1 << 98))
        }),
        (&["--where", "head.a >= 100"], |_, f| f["head"]["a"].as_u64() >= Some(100)),
        (&["--where", "tick or flag == true and (single < 0.5 || double > 1e8)"], |event, f| {
            event == "tick" || f["flag"] == 1 && (f["single"].as_f64() < Some(0.5) || f["double"].as_f64() > Some(1e8))
        }),
    ];
    for (arguments, rule) in cases {
        let expected = trace.stimulus.iter().filter(|line| rule(line["event"].as_str().unwrap(), &line["fields"]));
        let cycles: Vec<_> = expected.map(|line| line["cycle"].clone()).collect();
        assert!(!cycles.is_empty() && cycles.len() < trace.stimulus.len(), "{arguments:?}");
        assert!(trace.json_lines(arguments).iter().map(|line| &line["cycle"]).eq(&cycles), "{arguments:?}");
        assert_eq!(trace.stdout("decode", arguments).lines().count(), cycles.len());
        assert_eq!(trace.stats(arguments)["total"], cycles.len());
        trace.stdout("check", &[arguments, &["--count", &format!("* == {}", cycles.len())]].concat());
    }
}

#[test]
fn a_mistaken_question_is_an_error_and_not_an_empty_answer() {
    let trace = Fixture::bus(false);
    let deep = "(".repeat(100);
    let cases = [
        ("--forbid", "requst", 1, "no event named `requst`; did you mean `request`?"),
        ("--forbid", "fsm.stat == trap", 1, "did you mean `fsm.state`?"),
        ("--count", "request.id >= 4", 1, "write, say, `(request.id >= 4) >= 1`"),
        ("--forbid", "state == halted", 1, "there are: busy, idle, trap"),
        ("--forbid", "state > busy", 1, "by == or !="),
        ("--forbid", "addr == low", 1, "`addr` is a number"),
        ("--forbid", "addr ==", 2, "expected a value at the end"),
        ("--forbid", "addr & 3", 2, "expected a comparison"),
        ("--forbid", &deep, 2, "nested deeper"),
        ("--count", "request", 2, "such as `irq >= 1`"),
        ("--max-span", "write=1us", 1, "no span named `write`"),
        ("--max-span", "read=12", 2, "cycles, ns, us, ms or s"),
        ("--span", "x=request,reply,addr", 1, "no field of `reply` named `addr`"),
    ];
    for (option, value, expected, message) in cases {
        let (status, stdout, stderr) = trace.attempt("check", &[option, value]);
        assert!(status == expected && stdout.is_empty() && stderr.contains(message), "{value}: {status} {stderr}");
    }
}

#[test]
fn stats_have_the_counts_and_ranges_of_the_stimulus() {
    let trace = Fixture::types();
    let stats = trace.stats(&[]);
    let mut compared = 0;
    for event in stats["events"].as_array().unwrap() {
        let lines: Vec<_> = trace.stimulus.iter().filter(|line| line["event"] == event["name"]).collect();
        assert_eq!(event["count"], lines.len());
        for field in event["fields"].as_array().unwrap() {
            let pointer = format!("/fields/{}", field["name"].as_str().unwrap().replace('.', "/"));
            let values = lines.iter().map(|line| line.pointer(&pointer).unwrap());
            let mut values: Vec<_> = values.flat_map(|v| v.as_array().map_or(std::slice::from_ref(v), |l| l)).collect();
            values.sort_by_key(|value| match value {
                Value::Number(number) => number.as_i128().unwrap_or_else(|| (number.as_f64().unwrap() * 16.0) as i128),
                Value::String(hex) if hex.starts_with("0x") => i128::from_str_radix(&hex[3..30], 16).unwrap(),
                decimal => decimal.as_str().unwrap().parse().unwrap(),
            });
            assert_eq!([&field["min"], &field["max"]], [values[0], values[values.len() - 1]], "{pointer}");
            compared += 1;
        }
    }
    assert_eq!(compared, 15);

    let width = stats["rate"]["bin"]["cycles"].as_u64().unwrap();
    let mut counts = vec![0; stats["duration"]["cycles"].as_u64().unwrap().div_ceil(width) as usize];
    trace.stimulus.iter().for_each(|line| counts[(line["cycle"].as_u64().unwrap() / width) as usize] += 1);
    assert_eq!(stats["rate"]["counts"], json!(counts));
}

#[test]
fn stats_time_states_and_spans_around_a_loss() {
    let summary = |span: &Value| json!([span["count"], span["cut"], span["unfinished"], span["unmatched_ends"]]);
    let whole = Fixture::bus(false);
    let stats = whole.stats(&[]);
    assert_eq!(times(&stats["states"][0]), json!([["idle", 171, 2], ["busy", 110, 1], ["trap", 20, 1], 0]));
    assert_eq!(summary(&stats["spans"][0]), json!([5, 0, 1, 0]));
    let latency = ["min", "p50", "p90", "max"].map(|name| &stats["spans"][0]["latency"][name]["cycles"]);
    assert_eq!(json!(latency), json!([0, 20, 85, 85]));
    assert_eq!(times(&whole.stats(&["--where", "state == busy"])["states"][0]), json!([["busy", 110, 1], 191]));
    // The first read of the same ID is not selected, but still takes the first reply.
    assert_eq!(whole.stats(&["--where", "addr == 0x4004"])["spans"][0]["latency"]["max"]["ns"], 300.0);
    assert_eq!(whole.stats(&["--span", "period=fifo,fifo"])["spans"][1]["latency"]["max"]["cycles"], 200);

    let lossy = Fixture::bus(true);
    let stats = lossy.stats(&[]);
    assert_eq!(times(&stats["states"][0]), json!([["idle", 171, 2], ["busy", 40, 1], ["trap", 20, 1], 70]));
    assert_eq!(summary(&stats["spans"][0]), json!([4, 1, 1, 1]));
    assert_eq!(stats["losses"], json!({"gaps": 1, "lost_events": 5, "lost_packets": 0, "lost_bytes": 0}));
    let text = lossy.stdout("stats", &[]);
    assert!(text.starts_with("18 events in 3.01 us (301 cycles), 6.90 M/s; 5 events discarded, in 1 gap\n"), "{text}");
    assert!(text.contains("└───────!!!!!!───"), "{text}");
}

#[test]
fn spans_cross_clock_domains() {
    let schema = BUS.replace("events.reply.", "clocks.far = \"100 MHz\"\nevents.reply.clock = \"far\"\nevents.reply.");
    let trace = Fixture::new(&schema, Fixture::bus(false).stimulus);
    let span = &trace.stats(&[])["spans"][0];
    assert_eq!(json!([span["count"], span["unmatched_ends"], span["latency"]["max"]["cycles"]]), json!([5, 0, 85]));
}

#[test]
fn a_state_outlives_a_rotation_but_not_a_reset() {
    let fifo = |cycle| line(cycle, "fifo", json!({}));
    for (cause, busy) in [("rotation", 140), ("reset", 41)] {
        let trace = Fixture::new(BUS, Vec::new());
        fs::remove_dir_all(trace.path("trace")).unwrap();
        let segments =
            [("start", 0, vec![line(10, "fsm", json!({"state": 1})), fifo(50)]), (cause, 150, vec![fifo(9)])];
        for (index, (cause, offset, stimulus)) in segments.into_iter().enumerate() {
            let folder = trace.path(&format!("trace/segment-{index}"));
            write_trace(&folder, &layout(BUS), &stimulus, None);
            let metadata = fs::read_to_string(folder.join("metadata")).unwrap();
            let metadata = metadata.replace("env {", &format!("env {{ tracefab_segment = \"{cause}\";"));
            fs::write(folder.join("metadata"), metadata.replace("offset = 0;", &format!("offset = {offset};")))
                .unwrap();
        }
        let stats = trace.stats(&[]);
        assert_eq!((stats["events"].as_array().unwrap().len(), &stats["events"][3]["count"]), (4, &json!(2)));
        assert_eq!(times(&stats["states"][0])[0], json!(["busy", busy, 1]), "{cause}");
    }
}

#[test]
fn a_span_does_not_outlive_a_step_back_of_the_clock() {
    let run = |stimulus| fs::read(Fixture::new(BUS, stimulus).path("trace/stream_0")).unwrap();
    let event = |cycle, name| line(cycle, name, json!({"id": 1}));
    let trace = Fixture::new(BUS, Vec::new());
    let runs = [run(vec![event(500, "request")]), run(vec![event(5, "request"), event(12, "reply")])];
    fs::write(trace.path("trace/stream_0"), runs.concat()).unwrap();
    let span = &trace.stats(&[])["spans"][0];
    assert_eq!(json!([span["count"], span["cut"], span["latency"]["max"]["cycles"]]), json!([1, 1, 7]));
    assert_eq!(trace.attempt("check", &["--max-span", "read=6cycles"]).0, 3);
}

#[test]
fn a_short_last_column_does_not_set_the_scale_of_the_chart() {
    // The state's first report takes the place of one.
    let cycles = (4..1024).step_by(4).chain(1024..1028);
    let text = Fixture::new(BUS, cycles.map(|cycle| line(cycle, "fifo", json!({}))).collect()).stdout("stats", &[]);
    assert!(text.contains(" 25.0 M/s │█"), "{text}");
}

#[test]
fn a_trace_with_no_packets_passes_no_check() {
    let trace = Fixture::new(BUS, Vec::new());
    fs::write(trace.path("trace/stream_0"), []).unwrap();
    let (status, stdout, stderr) = trace.attempt("check", &[]);
    assert!(
        status == 3 && stdout == "FAIL  the trace has no packets\n" && stderr.contains("`flush`"),
        "{stdout}{stderr}"
    );
}

#[test]
fn a_selection_that_misses_says_why() {
    let trace = Fixture::bus(false);
    let (status, _, stderr) = trace.attempt("decode", &["--end", "-1"]);
    assert!(status == 0 && stderr.contains("before the trace begins, 0.000000 s"), "{stderr}");
    let (status, _, stderr) = trace.attempt("check", &["--event", "reply", "--max-span", "read=1us"]);
    assert!(status == 1 && stderr.contains("`request`, which is not selected"), "{stderr}");
}

#[test]
fn a_window_needs_a_clock() {
    let trace = Fixture::new(BUS, Vec::new());
    let metadata =
        "trace { major = 1; minor = 8; byte_order = le; }; event { name = e; fields := struct { string s; }; };";
    fs::write(trace.path("trace/metadata"), metadata).unwrap();
    fs::write(trace.path("trace/stream_0"), [0]).unwrap();
    let (status, _, stderr) = trace.attempt("decode", &["--begin", "1"]);
    assert!(status == 1 && stderr.contains("no clock"), "{stderr}");
}

#[test]
fn threads_agree_on_a_long_trace() {
    let trace = Fixture::new(BUS, Vec::new());
    let metadata = r#"typealias integer { size = 32; } := u32; trace { major = 1; minor = 8; byte_order = le; };
        env { tracefab_states = "s"; tracefab_span_period = "s s"; }; clock { name = c; };
        typealias integer { size = 64; map = clock.c.value; } := time;
        stream { packet.context := struct { u32 packet_size; u32 content_size; time timestamp_begin; time timestamp_end; };
            event.header := struct { time timestamp; }; };
        event { name = s; fields := struct { u32 phase; }; };"#;
    fs::write(trace.path("trace/metadata"), metadata).unwrap();
    // In turn, phase 0 for one cycle and phase 1 for two.
    let (mut stream, bits) = (Vec::new(), 8 * (24 + 200 * 12));
    for start in (0..300_000).step_by(300) {
        let events = (start..start + 300).step_by(3).flat_map(|time| [time, 0, 0, time + 1, 0, 1]);
        stream.extend([bits, bits, start, 0, start + 300, 0].into_iter().chain(events).flat_map(u32::to_le_bytes));
    }
    fs::write(trace.path("trace/stream_0"), stream).unwrap();
    let stats = trace.stats(&[]);
    assert_eq!(times(&stats["states"][0]), json!([["1", 200_000, 100_000], ["0", 100_000, 100_000], 0]));
    let span = &stats["spans"][0];
    assert_eq!(json!([stats["total"], span["count"], span["latency"]["max"]["cycles"]]), json!([200_000, 199_999, 2]));
}

#[test]
fn check_holds_up_to_each_bound_and_quotes_what_is_past_it() {
    let trace = Fixture::bus(false);
    let cases = [
        ("--count", "request == 6", "request <= 5", "[00000000000000000160] request: { id = 0, addr = 0x4008 }"),
        ("--count", "(addr >= 0x4000) > 3", "(addr >= 0x4000) > 4", "found 4"),
        ("--forbid", "state == 3", "state == trap", "[00000000000000000130] fsm: { state = ( \"trap\""),
        ("--max-span", "read=141cycles", "read = 140 cycles", "(never ended)"),
        ("--max-span", "read<=1.41us", "read=849ns", "[00000000000000000140] reply: { id = 2 }"),
    ];
    for (option, holds, fails, quote) in cases {
        assert!(!trace.stdout("check", &[option, holds]).contains("FAIL"));
        let (status, stdout, _) = trace.attempt("check", &["--clock-cycles", option, fails]);
        assert!(status == 3 && stdout.contains("FAIL") && stdout.contains(quote), "{fails}: {status}\n{stdout}");
    }
}

#[test]
fn spans_nest_by_the_schema_or_by_an_option() {
    let longest = |trace: &Fixture, arguments: &[&str]| {
        let keys = &trace.stats(arguments)["spans"][0]["keys"];
        json!([keys[0]["latency"]["min"]["cycles"], keys[0]["latency"]["max"]["cycles"]])
    };
    let (queued, stimulus) = (Fixture::bus(false), Fixture::bus(false).stimulus);
    let nested = Fixture::new(&BUS.replace("key = \"id\"", "key = \"id\", nested = true"), stimulus);
    assert_eq!([longest(&queued, &[]), longest(&nested, &[])], [json!([20, 30]), json!([18, 32])]);
    assert_eq!(longest(&queued, &["--nested-span", "read=request,reply,id"]), json!([18, 32]));
    assert_eq!(longest(&nested, &["--queued-span", "read=request,reply,id"]), json!([20, 30]));
}

#[test]
fn check_judges_what_is_covered_only_if_gaps_are_allowed() {
    let trace = Fixture::bus(true);
    let (status, stdout, _) = trace.attempt("check", &["--forbid", "level == 9"]);
    assert!(status == 3 && stdout.contains("?     no level == 9: cannot tell"), "{stdout}");
    let stdout = trace.stdout("check", &["--allow-gaps", "--forbid", "level == 9"]);
    assert!(stdout.contains("found 0, in 2.61 us from [0.000000000] to [0.000003010]"), "{stdout}");
    assert_eq!(trace.attempt("check", &["--allow-gaps", "--forbid", "level == 7"]).0, 3);
}

#[test]
fn decode_warns_of_what_was_not_recorded() {
    let trace = Fixture::bus(false);
    let metadata = fs::read_to_string(trace.path("trace/metadata")).unwrap();
    let settings = "env { tracefab_in_force = \"--filter reply.id=1\";";
    fs::write(trace.path("trace/metadata"), metadata.replace("env {", settings)).unwrap();
    for format in ["text", "vcd"] {
        let (status, _, stderr) = trace.attempt("decode", &["--format", format]);
        assert_eq!((status, &*stderr), (0, "warning: not covered: filtered: reply (for 3 us)\n"));
    }
}

#[test]
fn check_fails_on_a_loss_and_on_damage() {
    let (status, stdout, _) = Fixture::bus(true).attempt("check", &[]);
    assert!(status == 3 && stdout.contains("discarded 5 events between [0.000000600] and [0.000001000]"), "{stdout}");

    let trace = Fixture::types();
    let mut stream = fs::read(trace.path("trace/stream_0")).unwrap();
    stream[20_000] ^= 1;
    fs::write(trace.path("trace/stream_0"), stream).unwrap();
    for (command, arguments) in [("check", &[][..]), ("stats", &[]), ("decode", &["--format", "jsonl"])] {
        let (status, stdout, _) = trace.attempt(command, arguments);
        assert!(status == 3 && (stdout.contains("bytes damaged") || stdout.contains("lost_bytes")), "{command}");
    }
}
