//! Plays a waveform into a core, and reads what it sends.

use std::collections::BTreeMap;

use tracefab_decoder::{Item, Metadata, NoticeKind, Trace, Value};
use tracefab_schema::Layout;
use tracefab_sim::host::{BackPressure, Host, LinkHost};
use tracefab_sim::reference::PacketInfo;
use tracefab_sim::stimulus::Stimulus;
use tracefab_sim::verilator::{BuildOptions, Model};
use tracefab_sim::{Bench, Port, Probes, longest_silence};

/// The ports' values at one edge. Those left out are 0.
#[derive(Clone, Debug, Default)]
pub struct Cycle(BTreeMap<String, u64>);

impl Cycle {
    pub fn get(&self, port: &str) -> u64 {
        self.0.get(port).copied().unwrap_or(0)
    }

    pub fn has(&self, port: &str) -> bool {
        self.get(port) != 0
    }

    pub fn set(&mut self, port: &str, value: u64) -> &mut Self {
        self.0.insert(port.to_owned(), value);
        self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub name: String,
    pub cycle: u64,
    pub fields: BTreeMap<String, i128>,
    /// The label of the first field that has one.
    pub label: String,
}

#[derive(Default)]
pub struct Reading {
    pub events: Vec<Read>,
    pub discarded: u64,
}

impl Reading {
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Read> {
        self.events.iter().filter(move |event| event.name == name)
    }

    /// Each time that the total with this label was sent, and its value.
    pub fn totals(&self, label: &str) -> Vec<(u64, i128)> {
        let sent = self.events.iter().filter(|event| event.name.starts_with("tracefab:total") && event.label == label);
        sent.map(|event| (event.cycle, event.fields["value"])).collect()
    }

    pub fn total(&self, label: &str) -> i128 {
        self.totals(label).last().unwrap_or_else(|| panic!("`{label}` was never sent")).1
    }
}

struct Waveform {
    /// Each port, by its name without the prefix.
    ports: Vec<(String, Port)>,
    cycles: Vec<Cycle>,
}

impl Stimulus for Waveform {
    fn drive(&mut self, cycle: u64, probes: &mut Probes) -> Option<u64> {
        let values = self.cycles.get(cycle as usize);
        self.ports.iter().for_each(|(name, port)| probes.set(*port, values.map_or(0, |values| values.get(name))));
        values.map(|_| cycle + 1)
    }
}

/// A core that passes `verilator -Wall`. Each run starts from other register values.
pub struct Core {
    layout: Layout,
    model: Model,
    pub back_pressure: BackPressure,
}

impl Core {
    pub fn new(schema: &str) -> Self {
        let layout = tracefab_tests::layout(schema);
        let options = BuildOptions { waveform: false, lint: true, ..BuildOptions::default() };
        let model = Model::build(&tracefab_hdl::generate(&layout).verilog, &layout.schema.name, options);
        Self { model: model.unwrap_or_else(|error| panic!("{error}")), layout, back_pressure: BackPressure::NONE }
    }

    /// Plays `cycles` on the last domain's ports that start with `prefix`, then zeros until all has been sent.
    pub fn run(&self, seed: u64, prefix: &str, cycles: &[Cycle]) -> Reading {
        let (layout, domain) = (&self.layout, self.layout.streams.len() - 1);
        let core = self.model.instantiate(seed, None).unwrap();
        let mut host = LinkHost::new(&layout.schema, &core, self.back_pressure, seed).unwrap();
        let mut bench = Bench::new(layout, core).unwrap();
        bench.reset(&mut host);
        let ports = layout.probe_ports(domain).into_iter();
        let ports = ports
            .filter_map(|(name, _)| Some((name.strip_prefix(prefix)?.to_owned(), bench.probes(domain).port(&name))));
        let ports = ports.collect();
        bench.play(domain, Box::new(Waveform { ports, cycles: cycles.to_vec() }));
        while bench.is_playing() {
            bench.run(&mut host, 256);
        }
        if let LinkHost::Stream(stream) = &mut host {
            stream.set_back_pressure(BackPressure::NONE);
        }
        bench.run(&mut host, 2 * longest_silence(layout));
        read(layout, host.received())
    }
}

fn read(layout: &Layout, mut link: &[u8]) -> Reading {
    let mut streams = vec![Vec::new(); layout.streams.len()];
    while let Some(info) = PacketInfo::read(layout, link)
        && let Some(packet) = link.split_off(..info.packet_bits as usize / 8)
    {
        streams[info.stream].extend(packet);
    }
    let metadata = Metadata::parse(tracefab_metadata_gen::tsdl(layout).as_bytes()).unwrap();
    let trace = Trace::from_bytes(metadata, streams).unwrap();
    let (mut reader, mut reading) = (trace.reader(), Reading::default());
    while let Some(item) = reader.next_item().unwrap() {
        match item {
            Item::Event(event) => {
                let label = event.fields().find_map(|(_, value)| value.as_str()).unwrap_or_default().into_owned();
                let fields = event.fields().map(|(name, value)| (name.to_owned(), number(value))).collect();
                reading.events.push(Read {
                    name: event.class().name().to_owned(),
                    cycle: event.cycles(),
                    fields,
                    label,
                });
            }
            Item::Notice(notice) => match notice.kind {
                NoticeKind::DiscardedEvents(count) => reading.discarded += count,
                _ => panic!("{notice}"),
            },
        }
    }
    reading
}

fn number(value: Value) -> i128 {
    match value {
        Value::Struct(words) => words.zip([0, 64]).map(|((_, word), lsb)| number(word) << lsb).sum(),
        value => value.as_i128().unwrap(),
    }
}
