//! The host's end of the core: the link, and the settings and software events that arrive over it.

mod cpu;
mod gather;
mod jtag;
mod uart;

pub use cpu::c_header;
pub use jtag::openocd_config;
use tracefab_schema::Layout;
use tracefab_schema::control::{Pulse, RegisterMap, Setting, reply_rom};
use tracefab_schema::layout::CRC_BITS;
use tracefab_schema::model::Link;

use self::cpu::CpuPort;
use self::jtag::Jtag;
use self::uart::Divider;
use crate::control::check;
use crate::control::reply::Reply;
use crate::control::settings::Registers;
use crate::parts::crc;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design, Sig, concat};

/// The flight recorder's state; all low without one.
#[derive(Clone, Copy)]
pub struct RecorderStatus {
    pub armed: Sig,
    pub triggered: Sig,
    pub done: Sig,
}

impl RecorderStatus {
    /// In the order of a reply and of the CPU port.
    fn flags(self) -> Sig {
        concat([self.armed, self.triggered, self.done])
    }
}

/// The link, as far as it is built before there are packets to send.
enum Port {
    Stream,
    Uart(Divider),
    Jtag(Jtag),
    Cpu,
}

/// What the data path sees of the host. Everything is a register in the main clock domain, or a constant.
pub struct Host<'a> {
    design: &'a Design,
    layout: &'a Layout,
    clock: Clock,
    port: Port,
    cpu: Option<CpuPort<'a>>,
    registers: Registers,
}

impl<'a> Host<'a> {
    pub fn new(design: &'a Design, layout: &'a Layout, clock: Clock) -> Self {
        let (schema, map) = (&layout.schema, RegisterMap::new(layout));
        let port = match schema.link {
            Link::Stream { .. } => Port::Stream,
            Link::Uart { baud } => Port::Uart(Divider::new(schema.clock_hz(), baud)),
            Link::Jtag { port, .. } => Port::Jtag(Jtag::new(design, clock, port)),
            Link::Cpu => Port::Cpu,
        };
        let cpu = schema.cpu_port.map(|protocol| CpuPort::new(design, clock, layout, protocol));
        let mut sources = Vec::new();
        if schema.control {
            match &port {
                Port::Uart(divider) => {
                    let line = design.async_input("uart_rx", 1, "Commands from the host; tie it high if unused");
                    let bits = uart::receive(design, clock, *divider, line);
                    sources.push(("host", check::commands(design, clock, &map, bits)));
                }
                Port::Jtag(jtag) => sources.push(("host", jtag.commands(design, &map))),
                Port::Stream | Port::Cpu => {}
            }
            sources.extend(cpu.as_ref().map(|cpu| ("cpu", cpu.commands(&map))));
        }
        Self { design, layout, clock, port, cpu, registers: Registers::new(design, clock, &map, &sources) }
    }

    /// How long a reply can keep packets off the link; 0 without replies.
    pub fn longest_reply_bits(layout: &Layout) -> u64 {
        stored_reply(layout).map_or(0, |rom| 8 * rom.len() as u64 + u64::from(CRC_BITS))
    }

    /// The value of a setting that this layout has.
    pub fn setting(&self, setting: &Setting) -> Sig {
        self.registers.setting(setting)
    }

    /// High for one cycle when the command arrives.
    pub fn pulse(&self, pulse: Pulse) -> Sig {
        self.registers.pulse(pulse)
    }

    /// The strobe of software event `event`, an index into the schema's events, and the value of each of its ports.
    pub fn software_event(&self, event: usize) -> (Sig, Vec<(String, Sig)>) {
        self.cpu.as_ref().expect("a checked schema has software events only with a CPU port").event(event)
    }

    /// Sends each domain's `packets`, which are link words without a trailer, and adds the link's ports.
    pub fn connect(self, packets: Vec<Stream>, status: RecorderStatus) {
        let Self { design, clock, .. } = self;
        let packets = self.merge("arbiter", &packets);
        let reply = stored_reply(self.layout)
            .zip(self.registers.requests())
            .map(|(rom, (request, count))| Reply::new(design, clock, rom, request, concat([count, status.flags()])));
        let framed = |reply: Option<Reply>| {
            let sources: Vec<_> = [packets].into_iter().chain(reply.map(Reply::bytes)).collect();
            crc::append(design, clock, self.merge("reply_arbiter", &sources))
        };
        let mut drained = None;
        match &self.port {
            Port::Stream => axi_stream(design, clock, framed(reply)),
            Port::Uart(divider) => {
                let line = uart::transmit(design, clock, *divider, packets, reply);
                design.output("uart_tx", line, "The trace, as 8N1 bytes");
            }
            Port::Jtag(jtag) => jtag.send(framed(reply)),
            Port::Cpu => drained = Some(framed(reply)),
        }
        if let Some(cpu) = &self.cpu {
            cpu.serve_reads(status, drained);
        }
    }

    /// Whole packets from each of `sources`, out of a register.
    fn merge(&self, name: &str, sources: &[Stream]) -> Stream {
        if let [only] = sources {
            return *only;
        }
        let b = self.design.block(name, self.clock, "Takes whole packets from each source in turn.");
        Stream::interleave(b, sources).narrowed(b, "out", self.layout.sizing.link_bits)
    }
}

/// The ROM of a core that sends replies. A stream link carries only packets.
fn stored_reply(layout: &Layout) -> Option<Vec<u8>> {
    let has_replies = layout.schema.control && layout.schema.link_needs().carries_replies;
    has_replies.then(|| reply_rom(&tracefab_metadata_gen::tsdl(layout)))
}

fn axi_stream(design: &Design, clock: Clock, words: Stream) {
    let about = "Registers the AXI4-Stream, so that no path runs from tready into the core. Reset drops tvalid.";
    let out = words.isolated(design.block("axis", clock, about));
    design.output("m_axis_tdata", out.data, "Packets; the first byte is in bits 7:0");
    design.output("m_axis_tvalid", out.valid, "A word is on offer");
    out.ready.drive(design.input("m_axis_tready", 1, clock, "The sink takes it; may stay low for any time"));
    design.output("m_axis_tlast", out.last, "The last word of a packet");
}
