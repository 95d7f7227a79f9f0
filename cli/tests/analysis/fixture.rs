//! Traces made from stimulus by the reference encoder, and the outside readers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use tracefab_schema::Layout;
use tracefab_schema::layout::PacketRole;
use tracefab_sim::reference::{PacketInfo, encode_trace};
use tracefab_sim::stimulus::Script;
use tracefab_sim::{Probes, replay};
use tracefab_tests::packets::Packet;
use tracefab_tests::{layout, project_path, run};

/// Text that each output has its own way to mistake for something else.
pub const HOSTILE: [&str; 7] = ["=1+1", "a,\"b\"", "\x1b[2J\u{9b}", "x $end\n#9", "é\\", "", " @sum"];

/// Every type of field, with names that collide with the tables' own columns and with each other.
const TYPES: &str = r#"
name = "types"
clock = "100 MHz"
buffer = "16 KiB"
enums.mode = { idle = 0, "two words" = [1, 3], "=evil" = 4 }
events.numbers.fields = { big = "u64", small = "i64", odd = "i13", flag = "bool", single = "f32", double = "f64" }
events.named.fields = { mode = { type = "u3", enum = "mode" }, text = "string[12]", event = "u4", odd = "u20" }
events.parts.fields = { wide = { type = "u130", base = 16 }, list = "i9[..3]", head = { fields = { a = "u7" } } }
events.clash.fields = { big = "i8", negative = "i100" }
events.tick = {}
"#;

pub const BUS: &str = r#"
name = "bus"
clock = "100 MHz"
enums.state = ["idle", "busy", "trap"]
events.fsm = { on = "change", fields = { state = { type = "u2", enum = "state" } } }
events.reply.fields = { id = "u2" }
events.request.fields = { id = "u2", addr = { type = "u16", base = 16 } }
events.fifo.fields = { level = { type = "i8", show = "counter" } }
spans.read = { begin = "request", end = "reply", key = "id" }
"#;

pub struct Fixture {
    folder: TempDir,
    pub stimulus: Vec<Value>,
}

pub fn line(cycle: u64, event: &str, fields: Value) -> Value {
    json!({"cycle": cycle, "event": event, "fields": fields})
}

impl Fixture {
    pub fn new(schema: &str, stimulus: Vec<Value>) -> Self {
        Self::with_loss(schema, stimulus, None)
    }

    /// With `loss`, five events are reported lost between the event of that cycle and the one before it.
    pub fn with_loss(schema: &str, stimulus: Vec<Value>, loss: Option<u64>) -> Self {
        let fixture = Self { folder: TempDir::new().unwrap(), stimulus };
        write_trace(&fixture.path("trace"), &layout(schema), &fixture.stimulus, loss);
        fixture
    }

    /// Random values of every type, extremes first, with each kind of event both in runs and scattered.
    pub fn types() -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut cycle, mut kind) = (0, 0);
        let stimulus = (0..3000).map(|index| {
            cycle += rng.u64(1..4);
            if index % 1000 > 700 || rng.u8(..60) == 0 {
                kind = rng.u8(..5);
            }
            let (big, small) = if index == 0 { (u64::MAX, i64::MIN) } else { (rng.u64(..), rng.i64(..)) };
            let list: Vec<_> = (0..rng.u8(..4)).map(|_| rng.i16(-256..256)).collect();
            let (single, double) = (f64::from(rng.i16(..)) / 8.0, f64::from(rng.i32(..)) / 16.0);
            let (event, fields) = match if index == 0 { 0 } else { kind } {
                0 => (
                    "numbers",
                    json!({"big": big, "small": small, "odd": rng.i16(-4096..4096), "flag": rng.u8(..2),
                    "single": single, "double": double}),
                ),
                1 => (
                    "named",
                    json!({"mode": rng.u8(..8), "text": rng.choice(HOSTILE), "event": rng.u8(..16),
                    "odd": rng.u32(..1 << 20)}),
                ),
                2 => (
                    "parts",
                    json!({"wide": format!("0x3{:032x}", rng.u128(..)), "list_length": list.len(),
                    "list": list, "head": {"a": rng.u8(..128)}}),
                ),
                3 => ("clash", json!({"big": rng.i8(..), "negative": (-(rng.i128(0..1 << 99))).to_string()})),
                _ => ("tick", json!({})),
            };
            line(cycle, event, fields)
        });
        Self::new(TYPES, stimulus.collect())
    }

    /// Overlapping reads, one of no length and one that never ends, with a loss before cycle 100 if `lossy`.
    pub fn bus(lossy: bool) -> Self {
        let fsm = |cycle, state: u8| line(cycle, "fsm", json!({"state": state}));
        let request = |cycle, id: u8, addr: u16| line(cycle, "request", json!({"id": id, "addr": addr}));
        let reply = |cycle, id: u8| line(cycle, "reply", json!({"id": id}));
        let fifo = |cycle, level: i8| line(cycle, "fifo", json!({"level": level}));
        let stimulus = vec![
            fsm(0, 0),
            request(10, 1, 0x4000),
            request(11, 2, 0x8000),
            request(12, 1, 0x4004),
            reply(15, 2),
            fsm(20, 1),
            reply(30, 1),
            reply(42, 1),
            reply(50, 3),
            request(50, 3, 0x10),
            request(55, 2, 0x20),
            fifo(60, -3),
            fifo(100, 7),
            fsm(130, 2),
            reply(140, 2),
            fsm(150, 0),
            request(160, 0, 0x4008),
            fifo(300, 0),
        ];
        Self::with_loss(BUS, stimulus, lossy.then_some(100))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `tracefab COMMAND trace ARGUMENTS`, in the fixture's folder.
    pub fn command(&self, command: &str, arguments: &[&str]) -> Command {
        let mut tracefab = Command::new(env!("CARGO_BIN_EXE_tracefab"));
        tracefab.current_dir(self.folder.path()).args([command, "trace"]).args(arguments);
        tracefab
    }

    /// The exit status, standard output and standard error.
    pub fn attempt(&self, command: &str, arguments: &[&str]) -> (i32, String, String) {
        let Output { status, stdout, stderr } = self.command(command, arguments).output().unwrap();
        (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    pub fn stdout(&self, command: &str, arguments: &[&str]) -> String {
        String::from_utf8(run(&mut self.command(command, arguments)).stdout).unwrap()
    }

    pub fn export(&self, file: &str, arguments: &[&str]) -> PathBuf {
        run(self.command("decode", &["-o", file]).args(arguments));
        self.path(file)
    }

    pub fn json_lines(&self, arguments: &[&str]) -> Vec<Value> {
        let text = fs::read_to_string(self.export("out.jsonl", arguments)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn stats(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.stdout("stats", &[&["--json"], arguments].concat())).unwrap()
    }
}

pub fn write_trace(folder: &Path, layout: &Layout, stimulus: &[Value], loss: Option<u64>) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("metadata"), tracefab_metadata_gen::tsdl(layout)).unwrap();
    // A list gives its own length.
    let script: String = stimulus
        .iter()
        .cloned()
        .map(|mut line| {
            line["fields"].as_object_mut().unwrap().remove("list_length");
            format!("{line}\n")
        })
        .collect();
    for (domain, mut script) in Script::parse(layout, script.as_bytes()).unwrap().into_iter().enumerate() {
        let fired = replay(layout, domain, &mut script);
        // The event that follows the loss has a packet to itself.
        let at = loss.map_or(fired.len(), |cycle| fired.partition_point(|event| event.time < cycle));
        let (before, rest) = fired.split_at(at);
        let (first, later) = rest.split_at(rest.len().min(1));
        let (mut stream, mut sequence, mut end) = (Vec::new(), 0, 0);
        for (events, discarded) in [(before, 0), (first, 5), (later, 5)] {
            for bytes in encode_trace(layout, events, &Probes::new(layout, 0)) {
                let mut packet = Packet { info: PacketInfo::read(layout, &bytes).unwrap(), bytes, events: Vec::new() };
                packet.set(layout, PacketRole::Begin, end);
                packet.set(layout, PacketRole::Sequence, sequence);
                packet.set(layout, PacketRole::Discarded, discarded);
                (sequence, end) = (sequence + 1, packet.info.end);
                stream.extend(packet.bytes);
            }
        }
        fs::write(folder.join(format!("stream_{domain}")), stream).unwrap();
    }
}

/// The rows that each query gives. See `tests/readers/query.py`.
pub fn ask<const N: usize>(reader: &[&str], queries: [&str; N]) -> [Value; N] {
    let output = run(Command::new(project_path("build/venv/bin/python"))
        .arg(project_path("tests/readers/query.py"))
        .args(reader)
        .args(queries));
    serde_json::from_slice::<Vec<Value>>(&output.stdout).unwrap().try_into().unwrap()
}

/// Asserts that two long lists are equal, showing only the first difference.
#[track_caller]
pub fn assert_rows(rows: &Value, expected: impl IntoIterator<Item = Value>) {
    let (rows, expected) = (rows.as_array().unwrap(), Vec::from_iter(expected));
    rows.iter().zip(&expected).for_each(|(row, expected)| assert_eq!(row, expected));
    assert_eq!(rows.len(), expected.len());
    assert!(!rows.is_empty());
}

pub fn mode_label(fields: &Value) -> Value {
    match fields["mode"].as_u64() {
        Some(0) => "idle".into(),
        Some(1..=3) => "two words".into(),
        Some(4) => "=evil".into(),
        _ => Value::Null,
    }
}
