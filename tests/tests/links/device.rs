//! A core in Icarus, and a host that has nothing but the bytes of its link.

use tracefab_decoder::{Item, Metadata, Trace};
use tracefab_hdl::rtl::Direction;
use tracefab_schema::Layout;
use tracefab_schema::control::{Command, REPLY_MAGIC, RegisterMap, Reply, ReplyError};
use tracefab_schema::layout::PacketRole;

use crate::icarus::{Icarus, Pins, Time};

/// Rising edges of `clk` with the first reset high.
const RESET_EDGES: u64 = 4;
pub const CYCLES_TO_CLOSE_A_PACKET: u64 = 1000;

/// The events of most tests here.
const EVENTS: &str = r#"
    [events.write]
    fields = { addr = "u8", data = "u32" }
    match = ["addr"]

    [events.mode]
    on = "change"
    fields = { value = "u4" }
"#;

/// A small core; `more` is the rest of its schema.
pub fn small_core(clock: &str, more: &str) -> Layout {
    tracefab_tests::layout(&format!("name = 'probe'\nclock = '{clock}'\nburst = 16\nflush = '1 s'\n{more}\n{EVENTS}"))
}

/// An event's cycle, name and values.
pub type Seen = (u64, String, Vec<i128>);

pub fn seen(cycle: u64, name: &str, values: &[i128]) -> Seen {
    (cycle, name.to_owned(), values.to_vec())
}

pub struct Device {
    pub layout: Layout,
    pub sim: Icarus,
    /// When the edge with the timestamp 0 comes.
    origin: Time,
}

impl Device {
    pub fn new(layout: Layout) -> Self {
        Self::on_board(layout, Pins::default(), "", &[])
    }

    /// The core with more around it: `pins` and `body` join the bench, and ports that `body` declares are left to it.
    pub fn on_board(layout: Layout, mut pins: Pins, body: &str, models: &[&str]) -> Self {
        let core = tracefab_hdl::generate(&layout);
        for port in core.ports.iter().filter(|port| port.name != "clk" && !body.contains(&port.name)) {
            let side = if port.direction == Direction::Input { &mut pins.inputs } else { &mut pins.outputs };
            side.push((port.name.clone(), port.bits));
        }
        let connections: Vec<_> = core.ports.iter().map(|port| format!(".{0}({0})", port.name)).collect();
        let body = format!("{body}\n{} core ({});", layout.schema.name, connections.join(", "));
        let period = 1_000_000_000_000 / layout.schema.clock_hz();
        let sim = Icarus::start(&pins, period, &body, &[models, &[&core.verilog]].concat());
        let mut device = Self { layout, sim, origin: 0 };
        if core.ports.iter().any(|port| port.name == "uart_rx") {
            device.sim.set("uart_rx", 1);
        }
        device.reset(RESET_EDGES);
        device
    }

    pub fn reset(&mut self, edges: u64) {
        self.sim.run_cycles(1);
        self.sim.set("rst", 1);
        self.sim.run_cycles(edges);
        self.sim.set("rst", 0);
        self.origin = self.sim.now.next_multiple_of(self.sim.period);
    }

    /// The timestamp of the next edge but one, the first for which inputs can surely be planned.
    pub fn soon(&self) -> u64 {
        (self.sim.now + 2 * self.sim.period - self.origin) / self.sim.period
    }

    /// The timestamp of the next edge, from a falling one.
    pub fn next_edge(&self) -> u64 {
        self.soon() - 1
    }

    pub fn plan(&mut self, cycle: u64, input: &str, value: u64) {
        self.sim.plan(self.origin + cycle * self.sim.period - self.sim.period / 4, input, value);
    }

    /// Plans a `write` event; those of consecutive cycles must be planned in order.
    pub fn plan_write(&mut self, cycle: u64, addr: u8, data: u32) -> Seen {
        for (input, value) in [("write_valid", 1), ("write_addr", addr.into()), ("write_data", data.into())] {
            self.plan(cycle, input, value);
        }
        self.plan(cycle + 1, "write_valid", 0);
        seen(cycle, "write", &[addr.into(), data.into()])
    }

    /// Plans `count` varied `write` events, `gap` cycles apart.
    pub fn plan_writes(&mut self, count: u32, gap: u64) -> Vec<Seen> {
        let start = self.soon();
        let write = |at: u32| self.plan_write(start + gap * u64::from(at), at as u8, at.wrapping_mul(0x9E37_79B9));
        (0..count).map(write).collect()
    }

    pub fn frames(&self, commands: &[Command]) -> Vec<u8> {
        let map = RegisterMap::new(&self.layout);
        commands.iter().flat_map(|command| map.frame(*command)).collect()
    }
}

/// The whole packets and replies at the start of a link's bytes, which must hold nothing else.
#[derive(Default)]
pub struct Received {
    pub packets: Vec<u8>,
    pub replies: Vec<Reply>,
}

impl Received {
    pub fn split(layout: &Layout, mut bytes: &[u8]) -> Self {
        let size = layout.packet.field(&PacketRole::PacketSize);
        let size = size.offset_bits as usize / 8..(size.offset_bits + size.bits) as usize / 8;
        let mut received = Self::default();
        loop {
            let length = if bytes.starts_with(&REPLY_MAGIC) {
                let parsed = Reply::parse(bytes);
                assert_ne!(parsed, Err(ReplyError::Damaged));
                let Ok((reply, length)) = parsed else { return received };
                received.replies.push(reply);
                length
            } else {
                let length = |field: &[u8]| field.iter().rfold(0, |size, byte| size << 8 | usize::from(*byte)) / 8;
                let Some(packet) = bytes.get(size.clone()).and_then(|field| bytes.get(..length(field))) else {
                    return received;
                };
                let (content, crc) = packet.split_last_chunk().expect("a packet has a CRC");
                assert_eq!(crc32fast::hash(content).to_le_bytes(), *crc, "the CRC of {packet:02x?}");
                received.packets.extend(packet);
                packet.len()
            };
            bytes = &bytes[length..];
        }
    }

    /// The packets' events, of which none may be lost.
    pub fn events(&self, metadata: &str) -> Vec<Seen> {
        events_of(&Trace::from_bytes(Metadata::parse(metadata.as_bytes()).unwrap(), [self.packets.clone()]).unwrap())
    }
}

/// The events of a trace, of which none may be lost. Floats appear as the bits of an `f64`, structures as their members.
pub fn events_of(trace: &Trace) -> Vec<Seen> {
    fn numbers(value: tracefab_decoder::Value) -> Vec<i128> {
        match value {
            tracefab_decoder::Value::Struct(members) => members.flat_map(|member| numbers(member.1)).collect(),
            tracefab_decoder::Value::Float(value) => vec![value.to_bits().into()],
            value => vec![value.as_i128().unwrap()],
        }
    }
    let (mut reader, mut events) = (trace.reader(), Vec::new());
    while let Some(item) = reader.next_item().unwrap() {
        match item {
            Item::Event(event) => {
                events.push((event.cycles(), event.name().into(), event.fields().flat_map(|f| numbers(f.1)).collect()));
            }
            Item::Notice(notice) => panic!("{notice}"),
        }
    }
    events
}

/// The events in a link's bytes.
pub fn events(layout: &Layout, bytes: &[u8]) -> Vec<Seen> {
    Received::split(layout, bytes).events(&tracefab_metadata_gen::tsdl(layout))
}
