//! `sim`, `stats` and the timelines on a core whose link carries a small part of its events.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const SCHEMA: &str = "name = 'jobs'\nclock = '100 MHz'\nflush = '20 us'\nburst = 16\nbuffer = '512 B'
    link = { kind = 'uart', baud = 25_000_000, control = false }
    events.start.fields = { size = 'u8' }
    events.done = {}
    events.load = { every = '50 us', fields.level = 'u4' }
    spans.job = { begin = 'start', end = 'done' }
    counters = { period = '100 us', count = ['start', 'done'], sum = 'start.size', spans = 'job' }";
const JOBS: u64 = 20_000;

fn tracefab(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracefab"));
    String::from_utf8(tracefab_tests::run(command.args(arguments.split(' ')).current_dir(folder)).stdout).unwrap()
}

#[test]
fn totals_are_exact_where_most_events_are_lost() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // Each job takes 7 cycles, but the last takes 900.
    let job = |job: u64| {
        let (start, took) = (5 * job, if job + 1 == JOBS { 900 } else { 7 });
        format!(
            "{{cycle: {start}, event: 'start', fields: {{size: {}}}}}\n{{cycle: {}, event: 'done'}}\n",
            job % 200,
            start + took
        )
    };
    fs::write(folder.join("trace.toml"), SCHEMA).unwrap();
    fs::write(folder.join("jobs.jsonl"), (0..JOBS).map(job).collect::<String>()).unwrap();
    tracefab(folder, "sim trace.toml --stimulus jobs.jsonl -o run");

    let stats: Value = serde_json::from_str(&tracefab(folder, "stats run --json")).unwrap();
    let total = |measure: &str, subject: &str| {
        let mut totals = stats["totals"].as_array().unwrap().iter();
        totals.find(|total| total["measure"] == measure && total["subject"] == subject).unwrap()["value"]
            .as_u64()
            .unwrap()
    };
    let seen = |name: &str| {
        stats["events"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["count"].as_u64().unwrap()
    };
    assert!(seen("start") < JOBS / 20, "{stats}");
    for event in ["start", "done"] {
        assert_eq!((total("count", event), total("discarded", event)), (JOBS, JOBS - seen(event)));
    }
    assert_eq!(total("sum", "start.size"), (0..JOBS).map(|job| job % 200).sum::<u64>());
    assert_eq!(
        [total("spans", "job"), total("time", "job"), total("longest", "job")],
        [JOBS, 7 * (JOBS - 1) + 900, 900]
    );

    let text = tracefab(folder, "stats run");
    let row = text.lines().rfind(|line| line.starts_with("job ")).unwrap();
    assert!(row.contains(" 20000 ") && row.ends_with(" 9 us") && !row.contains('≥'), "{text}");
    assert!(!tracefab(folder, "stats run -e start").contains("Counted in the core"));

    // While jobs start, there is one in every 50 ns.
    let waveform = tracefab(folder, "decode run --format vcd");
    let code = waveform.lines().find(|line| line.contains(" start_per_second ")).unwrap().split(' ').nth(3).unwrap();
    let rate = waveform.lines().find_map(|line| line.strip_prefix('r')?.strip_suffix(code)?.trim().parse::<f64>().ok());
    assert!((rate.unwrap() / 20e6 - 1.0).abs() < 0.01, "{rate:?}");
    tracefab(folder, "decode run -o run.pftrace");
    assert!(
        String::from_utf8_lossy(&fs::read(folder.join("run.pftrace")).unwrap()).contains("start discarded per second")
    );
}

#[test]
fn latencies_become_exact_after_a_loss_though_no_key_ever_drains() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let schema = "name = 'pipe'\nclock = '100 MHz'\nflush = '20 us'\nburst = 16\nbuffer = '512 B'
        events = { ask.fields.tag = 'u4', answer.fields.tag = 'u4', noise.fields.data = 'u64' }
        spans.trip = { begin = 'ask', end = 'answer', key = 'tag' }";
    // Three tags, each with three requests in flight.
    let trip = |trip: u64| {
        let line = |event, cycle| format!("{{cycle: {cycle}, event: '{event}', fields: {{tag: {}}}}}\n", trip % 3);
        line("ask", 40 * trip) + &line("answer", 40 * trip + 370)
    };
    let noise = (4_000..4_400).map(|cycle| format!("{{cycle: {cycle}, event: 'noise'}}\n"));
    fs::write(folder.join("trace.toml"), schema).unwrap();
    fs::write(folder.join("trips.jsonl"), (0..500).map(trip).chain(noise).collect::<String>()).unwrap();
    tracefab(folder, "sim trace.toml --stimulus trips.jsonl -o run");

    let stats: Value = serde_json::from_str(&tracefab(folder, "stats run --json")).unwrap();
    let exact = &stats["spans"][0]["latency"];
    assert!((440..495).contains(&stats["spans"][0]["count"].as_u64().unwrap()), "{stats}");
    assert_eq!([&exact["min"]["cycles"], &exact["max"]["cycles"]], [370, 370]);

    // Spans are declared and limited by wildcards too.
    let said =
        tracefab(folder, "check run --allow-gaps --end 3000cycles --span trek=as?,an*,tag --max-span tr*=370cycles");
    assert!(said.contains("trip within") && said.contains("trek within"), "{said}");
}

#[test]
fn the_last_totals_follow_a_loss_that_outlasts_the_stimulus() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let schema = "name = 'slow'\nclock = 1e8\nflush = '50 us'\nlink = { kind = 'uart', baud = 10_000_000 }
        events.start.fields = { size = 'u8' }\ncounters.count = 'start'";
    fs::write(folder.join("trace.toml"), schema).unwrap();
    let starts = (0..JOBS).map(|cycle| format!("{{cycle: {cycle}, event: 'start'}}\n"));
    fs::write(folder.join("starts.jsonl"), starts.collect::<String>()).unwrap();
    tracefab(folder, "sim trace.toml --stimulus starts.jsonl -o run");
    let stats: Value = serde_json::from_str(&tracefab(folder, "stats run --json")).unwrap();
    assert_eq!(stats["totals"][0]["value"], JOBS, "{stats}");

    let refusal = tracefab::schema::parse(&format!("{schema}\ncounters.period = '10 us'"), "trace.toml").unwrap_err();
    assert!(refusal.to_string().contains("would leave the link no room for events"), "{refusal}");
}
