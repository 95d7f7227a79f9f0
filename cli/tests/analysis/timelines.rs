//! VCD as `wellen` reads it, and Perfetto's format as its trace processor does.

use std::path::Path;

use serde_json::{Value, json};
use tracefab_tests::layout;
use wellen::simple::Waveform;

use crate::fixture::{BUS, Fixture, HOSTILE, ask, assert_rows, line, mode_label, write_trace};

struct Waves(Waveform);

impl Waves {
    fn read(file: &Path) -> Self {
        let mut waves = wellen::simple::read(file).unwrap();
        let hierarchy = waves.hierarchy();
        let signals: Vec<_> = hierarchy.all_vars().map(|variable| hierarchy[variable].signal_ref()).collect();
        waves.load_signals(&signals);
        Self(waves)
    }

    /// The times at which `scope.name` changes, with its new values.
    fn changes(&self, scope: &str, name: &str) -> Vec<(u64, String)> {
        let hierarchy = self.0.hierarchy();
        let variable = hierarchy.lookup_var(&[scope], name).unwrap_or_else(|| panic!("no {scope}.{name}"));
        let signal = self.0.get_signal(hierarchy[variable].signal_ref()).unwrap();
        signal.iter_changes().map(|(index, value)| (self.0.time_table()[index as usize], value.to_string())).collect()
    }

    /// The last value of each time, as `time:value`.
    fn trace(&self, scope: &str, name: &str) -> String {
        let changes = self.changes(scope, name);
        let settled = changes.chunk_by(|a, b| a.0 == b.0).map(|same| same.last().unwrap());
        settled.map(|(time, value)| format!("{time}:{value}")).collect::<Vec<_>>().join(" ")
    }
}

fn at(changes: &[(u64, String)], time: u64) -> &str {
    &changes[changes.partition_point(|(changed, _)| *changed <= time) - 1].1
}

#[test]
fn vcd_has_the_stimulus() {
    let trace = Fixture::types();
    let waves = Waves::read(&trace.export("out.vcd", &[]));
    let time = |line: &Value| line["cycle"].as_u64().unwrap() * 10;
    let expect = |event: &str, name: &str, value: &dyn Fn(&Value) -> String| {
        let changes = waves.changes(event, name);
        let lines: Vec<_> = trace.stimulus.iter().filter(|line| line["event"] == event).collect();
        lines.iter().for_each(|line| assert_eq!(at(&changes, time(line)), value(&line["fields"]), "{name} in {line}"));
        assert!(!lines.is_empty());
    };
    let integers = [("numbers", "big", 64), ("numbers", "small", 64), ("numbers", "odd", 13), ("numbers", "flag", 1)];
    for (event, name, bits) in integers.into_iter().chain([("named", "mode", 3), ("clash", "big", 8)]) {
        let number = |fields: &Value| fields[name].as_number().unwrap().as_i128().unwrap();
        expect(event, name, &|fields| format!("{:0bits$b}", number(fields) & ((1 << bits) - 1)));
    }
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    expect("parts", "wide", &|f| format!("11{:0128b}", u128::from_str_radix(&text(&f["wide"])[3..], 16).unwrap()));
    expect("clash", "negative", &|f| {
        format!("{:0100b}", text(&f["negative"]).parse::<i128>().unwrap() & ((1 << 100) - 1))
    });
    expect("parts", "head_a", &|fields| format!("{:07b}", fields["head"]["a"].as_u64().unwrap()));
    expect("parts", "list", &|fields| fields["list"].to_string());
    expect("numbers", "double", &|fields| fields["double"].as_f64().unwrap().to_string());
    expect("named", "mode_label", &|f| mode_label(f).as_str().map_or(f["mode"].to_string(), str::to_owned));
    // `wellen` takes every string for Latin-1.
    let escaped = ["=1+1", "a,\"b\"", r"\e[2J\xc2\x9b", r"x $end\n#9", "Ã©\\", "", " @sum"];
    expect("named", "text", &|fields| escaped[HOSTILE.iter().position(|it| fields["text"] == *it).unwrap()].into());

    let strobe = waves.changes("tick", "fired");
    let high = (0..=time(trace.stimulus.last().unwrap()) + 10).step_by(10).filter(|&time| at(&strobe, time) == "1");
    assert!(high.eq(trace.stimulus.iter().filter(|line| line["event"] == "tick").map(time)));
}

#[test]
fn vcd_shows_a_loss_and_forgets_the_state() {
    let waves = Waves::read(&Fixture::bus(true).export("out.vcd", &[]));
    assert_eq!(waves.trace("fsm", "state"), "0:00 200:01 600:xx 1300:10 1500:00");
    assert_eq!(waves.trace("fsm", "state_label"), "0:idle 200:busy 600:? 1300:trap 1500:idle");
    assert_eq!(waves.trace("tracefab", "loss"), "0:0 600:1 1000:0");
    assert_eq!(at(&waves.changes("tracefab", "lost_events"), 600), format!("{:064b}", 5));
    assert_eq!(waves.trace("request", "fired"), "0:0 100:1 130:0 500:1 510:0 550:1 560:0 1600:1 1610:0");
    // The last event before the loss is still there to be read.
    assert_eq!(at(&waves.changes("fifo", "level"), 600), "11111101");
}

#[test]
fn a_vcd_strobe_lasts_a_cycle_of_its_own_clock() {
    let trace = Fixture::new(BUS, vec![line(41, "fifo", json!({}))]);
    let slow = layout(&BUS.replace("100 MHz", "25 MHz"));
    write_trace(&trace.path("trace/slow"), &slow, &[line(10, "reply", json!({}))], None);
    let waves = Waves::read(&trace.export("out.vcd", &[]));
    assert_eq!(waves.trace("reply", "fired"), "0:0 400:1 440:0");
    assert_eq!(waves.trace("fifo", "fired"), "0:0 410:1 420:0");
}

#[test]
fn vcd_times_are_picoseconds_if_a_cycle_is_no_whole_nanosecond() {
    let trace = Fixture::new(&BUS.replace("100 MHz", "148.5 MHz"), vec![line(1485, "reply", json!({}))]);
    let waves = Waves::read(&trace.export("out.vcd", &[]));
    assert_eq!(waves.0.hierarchy().timescale().unwrap().unit, wellen::TimescaleUnit::PicoSeconds);
    assert_eq!(waves.trace("reply", "fired"), "0:0 10000000:1 10006734:0");
}

const COMPLAINTS: &str = "select name from stats where severity in ('error', 'data_loss') and value > 0";

fn slices(track: &str, more: &str) -> String {
    format!(
        "select ts, dur, {more} from slice s join track t on t.id = track_id where t.name like '{track}' order by ts"
    )
}

#[test]
fn perfetto_has_states_spans_counters_and_the_loss() {
    let trace = Fixture::bus(true);
    let file = trace.export("out.pftrace", &[]);
    let read = "extract_arg(s.arg_set_id, 'debug.addr') as addr, extract_arg(s.arg_set_id, 'debug.incomplete') as why";
    let [complaints, states, reads, strays, levels, losses] = ask(
        &["perfetto", file.to_str().unwrap()],
        [
            COMPLAINTS,
            &slices("fsm.state", "s.name"),
            &slices("read", read),
            &slices("reply", "s.name"),
            "select ts, value from counter join track t on t.id = track_id where name = 'fifo.level'",
            &slices("tracefab:loss%", "extract_arg(s.arg_set_id, 'debug.lost_events') as lost"),
        ],
    );
    assert_eq!(complaints, json!([]));
    let expected =
        [(0, 200, "idle"), (200, 400, "busy"), (600, 700, "(unknown)"), (1300, 200, "trap"), (1500, 1510, "idle")];
    assert_eq!(states, json!(expected));
    let ended = [(100, 200, 0x4000), (110, 40, 0x8000), (120, 300, 0x4004), (500, 0, 0x10)];
    let incomplete = [json!([550, 50, 0x20, "cut by a loss"]), json!([1600, 1410, 0x4008, "never ended"])];
    assert_rows(&reads, ended.map(|(ts, dur, addr)| json!([ts, dur, addr, null])).into_iter().chain(incomplete));
    assert_eq!(strays, json!([[500, 0, "reply"], [1400, 0, "reply"]]));
    assert_eq!(levels, json!([[600, -3.0], [1000, 7.0], [3000, 0.0]]));
    assert_eq!(losses, json!([[600, 400, 5]]));
}

#[test]
fn perfetto_has_the_stimulus_as_instants() {
    let trace = Fixture::types();
    let file = trace.export("out.pftrace", &[]);
    let names = ["small", "odd", "double", "mode_label", "wide", "head.a", "negative"];
    let plain = names
        .map(|name| name.replace('.', "_"))
        .map(|name| format!("extract_arg(arg_set_id, 'debug.{name}') as _{name}"));
    let texts = ["big", "list", "text"].map(|name| format!("'' || extract_arg(arg_set_id, 'debug.{name}') as _{name}"));
    let query = format!("select ts, name, {}, {} from slice order by ts", plain.join(", "), texts.join(", "));
    let [complaints, rows] = ask(&["perfetto", file.to_str().unwrap()], [COMPLAINTS, &query]);
    assert_eq!(complaints, json!([]));
    let row = |line: &Value| {
        let fields = &line["fields"];
        let text = |name| fields.get(name).map(Value::to_string);
        json!([
            line["cycle"].as_u64().unwrap() * 10,
            line["event"],
            fields["small"],
            fields["odd"],
            fields["double"],
            mode_label(fields),
            fields["wide"],
            fields["head"]["a"],
            fields["negative"],
            text("big"),
            text("list"),
            fields["text"]
        ])
    };
    assert_rows(&rows, trace.stimulus.iter().map(row));
}
