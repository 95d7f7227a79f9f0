//! A core in Verilator that takes its settings through its CPU port, beside the host's evaluator.

use std::sync::Arc;

use tracefab_decoder::{Event, Item, Metadata, Trace};
use tracefab_export::{Catalog, Hit, Matcher, Selection};
use tracefab_language::{Condition, QueryError};
use tracefab_schema::Layout;
use tracefab_schema::control::conditions::{Conditions, Core, Refusal};
use tracefab_schema::control::cpu::COMMAND_ADDRESS;
use tracefab_schema::control::{Command, Pulse, RegisterMap, Setting, Settings};
use tracefab_sim::host::Host;
use tracefab_sim::reference::{PacketInfo, encode_trace};
use tracefab_sim::stimulus::Script;
use tracefab_sim::{Fired, Probes};
use tracefab_tests::rig::Rig;

pub const SCHEMA: &str = r#"
name = "watcher"
clock = "100 MHz"
burst = 512
buffer = "8 KiB"
flush = "20 us"
link = { kind = "stream", width = 32 }
cpu = { bus = "wishbone", control = true }
recorder = { stages = 16, nth = 1, output = true, stuck = "*" }
clocks = { video = "250 MHz", slow = "37 MHz" }
enums.mode = ["idle", "busy", "trap"]
spans.job = { begin = "put", end = "done" }
spans.burst = { begin = "put", end = "done.last" }
spans.tagged = { begin = "put", end = "done", key = "tag", outstanding = 8 }
spans.call = { begin = "put", end = "done", key = "tag", outstanding = 8, nested = true }
events.tick.clock = "slow"
events.put = { fields = { addr = "u24", offset = "i5", tag = "u2" }, match = ["addr"], compare = { addr = 3, offset = 4 } }
events.done = { fields = { last = "bool", tag = "u2" }, match = ["last"] }
events.pixel = { clock = "video", fields = { x = "i6" }, compare = ["x"] }

[events.gate]
on = "change"
fields = { mode = { type = "u2", enum = "mode" }, level = "u2" }
match = ["mode"]
compare = ["level", "mode"]
"#;

/// Cycles in which settings reach every domain and the recorder gets ready.
const SETTLING: u64 = 400;
/// Cycles after the traffic in which any time limit of the tests runs out.
const AFTERMATH: u64 = 400;
/// Cycles in which the core sends all that it holds.
const DRAINING: u64 = 4_500;

pub struct Board<'a> {
    rig: Rig<'a>,
    metadata: Arc<Metadata>,
}

/// What one run of traffic gave.
pub struct Run {
    /// Every event that fired.
    truth: Trace,
    /// What the core sent.
    sent: Trace,
    /// The cycle in which the traffic began.
    pub start: u64,
    end: u64,
}

/// An event's cycle and name.
pub type Seen = (u64, String);

impl<'a> Board<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            rig: Rig::new(layout, 1),
            metadata: Metadata::parse(tracefab_metadata_gen::tsdl(layout)).unwrap().into(),
        }
    }

    /// `None` if the core is too small for the conditions, or nothing can meet them.
    pub fn run(&mut self, conditions: &Conditions, nth: u32, traffic: &str) -> Option<Run> {
        let layout = self.rig.layout;
        let mut settings = Settings::new(RegisterMap::new(layout));
        settings.set(&Setting::Nth, &nth.to_le_bytes()).unwrap();
        match conditions.compile(&Core::of(&layout.schema), &mut settings) {
            Err(Refusal::TooSmall(_) | Refusal::Impossible(_)) => return None,
            Err(Refusal::Query(QueryError::Mismatch(_))) => return None,
            result => result.unwrap(),
        }
        // The state's ports keep their values through a reset.
        self.play(r#"{"cycle": 0, "event": "gate", "fields": {"mode": 0, "level": 0}}"#);
        self.rig.reset();
        self.wait(SETTLING);
        let arms = !conditions.triggers.is_empty();
        settings.commands().into_iter().chain(arms.then(|| Pulse::Arm.command())).for_each(|it| self.command(it));
        self.wait(SETTLING);

        let start = self.rig.bench.time();
        let mut pulses = self.play(traffic) + self.wait(AFTERMATH);
        let (end, fired) = (self.rig.bench.time(), self.rig.bench.take_fired());
        pulses += self.wait(DRAINING);
        let run = Run { truth: self.truth(&fired), sent: self.sent(), start, end };
        assert_eq!(pulses, if run.mark().is_some() { 16 } else { 0 }, "cycles of `trigger_out`");
        Some(run)
    }

    /// Returns the cycles in which `trigger_out` was high.
    fn wait(&mut self, cycles: u64) -> usize {
        let Rig { bench, host, .. } = &mut self.rig;
        let pin = bench.core().pin("trigger_out").unwrap();
        let is_high = |_: &u64| {
            bench.run(host, 1);
            bench.core().is_high(pin)
        };
        (0..cycles).filter(is_high).count()
    }

    fn play(&mut self, traffic: &str) -> usize {
        let scripts = Script::parse(self.rig.layout, traffic.as_bytes()).unwrap();
        let cycles = scripts.iter().map(Script::last_cycle).max().unwrap();
        scripts.into_iter().enumerate().for_each(|(domain, script)| self.rig.bench.play(domain, Box::new(script)));
        self.wait(cycles + 3)
    }

    fn command(&mut self, Command { address, data }: Command) {
        let word = u64::from(address) << 8 | u64::from(data);
        self.set(&[("wb_cyc", 1), ("wb_stb", 1), ("wb_we", 1), ("wb_adr", COMMAND_ADDRESS.into()), ("wb_dat_w", word)]);
        let ack = self.rig.bench.core().pin("wb_ack").unwrap();
        while !self.rig.bench.core().is_high(ack) {
            self.wait(1);
        }
        self.wait(1);
        self.set(&[("wb_cyc", 0), ("wb_stb", 0)]);
        self.wait(1);
    }

    fn set(&mut self, levels: &[(&str, u64)]) {
        let core = self.rig.bench.core();
        levels.iter().for_each(|(name, value)| core.set(core.pin(name).unwrap(), *value));
    }

    fn truth(&self, fired: &[Fired]) -> Trace {
        let layout = self.rig.layout;
        let report = layout.streams[0].records.iter().position(|it| layout.event(it).name == "gate:report").unwrap();
        let stream = |domain| {
            let mut own: Vec<_> = fired.iter().filter(|event| event.domain == domain).cloned().collect();
            // The core knows the state's first value, but is set up too late to find it as an event.
            own.iter_mut().filter(|event| event.time == 0).for_each(|event| event.record = report);
            encode_trace(layout, &own, &Probes::new(layout, 0)).concat()
        };
        Trace::from_bytes(self.metadata.clone(), [0, 1, 2].map(stream)).unwrap()
    }

    fn sent(&mut self) -> Trace {
        let (mut streams, mut rest) = ([const { Vec::new() }; 3], &self.rig.host.received()[..]);
        while !rest.is_empty() {
            let info = PacketInfo::read(self.rig.layout, rest).unwrap();
            let (packet, after) = rest.split_at(info.packet_bits as usize / 8);
            streams[info.stream].extend(packet);
            rest = after;
        }
        Trace::from_bytes(self.metadata.clone(), streams).unwrap()
    }
}

impl Run {
    /// The cycles in which the host finds `condition` met, from where the core began to watch.
    pub fn hits(&self, condition: &Condition) -> Vec<u64> {
        let catalog = Catalog::new(&self.truth).unwrap();
        let (mut matcher, mut hits) = (Matcher::new(&catalog, condition).unwrap(), Vec::new());
        let mut hit = |hit: Hit<()>| hits.extend((!hit.is_report).then_some(hit.tick));
        each_event(&self.truth, |event| matcher.event(event, event.cycles(), || (), &mut hit));
        matcher.hole(self.end, &mut hit);
        hits.dedup();
        hits
    }

    /// The events of the traffic that `--where` selects.
    pub fn selected(&self, condition: &Condition) -> Vec<Seen> {
        let catalog = Catalog::new(&self.truth).unwrap();
        let selection = Selection::new(&catalog, std::slice::from_ref(condition)).unwrap();
        self.seen(&self.truth, |event| selection.contains(event))
    }

    /// The events of the traffic that the core recorded.
    pub fn recorded(&self) -> Vec<Seen> {
        self.seen(&self.sent, |event| !event.name().contains(':'))
    }

    pub fn mark(&self) -> Option<u64> {
        let mut mark = None;
        each_event(&self.sent, |event| mark = mark.or((event.name() == "trigger").then(|| event.cycles())));
        mark
    }

    fn seen(&self, trace: &Trace, is_wanted: impl Fn(Event) -> bool) -> Vec<Seen> {
        let mut seen = Vec::new();
        each_event(trace, |event| {
            seen.extend(
                (event.cycles() >= self.start && is_wanted(event)).then(|| (event.cycles(), event.name().to_owned())),
            );
        });
        seen
    }
}

fn each_event(trace: &Trace, mut take: impl FnMut(Event)) {
    let mut reader = trace.reader();
    while let Some(item) = reader.next_item().unwrap() {
        if let Item::Event(event) = item {
            take(event);
        }
    }
}
