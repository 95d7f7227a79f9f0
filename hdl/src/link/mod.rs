//! The host's end of the core: the link, and the settings and software events that arrive over it.
//!
//! ```text
//!  link pins -> Transport::commands -> settings <- CPU port
//!                                         | request
//!  packets ----> arbiter ---------------> reply
//!  link pins <- Transport::send <- CRC <- reply arbiter
//! ```

mod commands;
mod cpu;
mod ethernet;
mod far_clock;
mod gather;
mod jtag;
mod outgoing;
mod reply;
mod stream;
mod transport;
mod uart;

pub use cpu::c_header;
pub use jtag::openocd_config;
use tracefab_schema::Layout;
use tracefab_schema::control::{RegisterMap, reply_rom};
use tracefab_schema::layout::CRC_BITS;
use tracefab_schema::model::Link;

use self::cpu::{CpuPort, Drain};
use self::ethernet::Ethernet;
use self::jtag::Jtag;
use self::outgoing::{Outgoing, merge};
use self::reply::Replies;
use self::stream::AxiStream;
use self::transport::Transport;
use self::uart::{Console, Uart};
use crate::control::Controls;
use crate::control::settings::{self, Registers, Sources};
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design, Sig, concat};

/// The flight recorder's state; all low without one.
#[derive(Clone, Copy, Debug)]
pub struct RecorderStatus {
    /// It waits for a trigger.
    pub armed: Sig,
    /// A trigger has come.
    pub triggered: Sig,
    /// The window is complete.
    pub done: Sig,
}

/// What the data path sees of the host. Everything is a register in the main clock domain, or a constant.
pub struct Host<'a> {
    design: &'a Design,
    layout: &'a Layout,
    clock: Clock,
    transport: Box<dyn Transport>,
    cpu: Option<CpuPort>,
    registers: Registers,
}

impl std::fmt::Debug for Host<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

impl<'a> Host<'a> {
    /// The host of a core for `layout`, whose main clock is `clock`.
    pub fn new(design: &'a Design, layout: &'a Layout, clock: Clock) -> Self {
        let (schema, map) = (&layout.schema, RegisterMap::new(layout));
        let transport: Box<dyn Transport> = match schema.link {
            Link::Stream { .. } => Box::new(AxiStream),
            Link::Uart { baud, .. } => Box::new(Uart::new(layout, baud, reply_bits(layout))),
            Link::Jtag { port, user } => Box::new(Jtag::new(design, clock, port, user)),
            Link::Ethernet(endpoint) => Box::new(Ethernet::new(design, clock, endpoint)),
            Link::Cpu => Box::new(Drain),
        };
        let cpu = schema.cpu_port.map(|protocol| CpuPort::new(design, clock, layout, protocol, &map));
        let mut sources = Sources::default();
        if schema.control {
            sources.host = transport.commands(design, clock, &map);
            sources.cpu = cpu.as_ref().map(CpuPort::commands);
        }
        Self { design, layout, clock, transport, cpu, registers: settings::build(design, clock, &map, sources) }
    }

    /// How long replies and the console can keep a packet off the link; 0 without either.
    pub fn longest_reply_bits(layout: &Layout) -> u64 {
        let reply = reply_bits(layout);
        reply + Console::of(layout, reply).map_or(0, |console| reply + console.longest_frame_bits())
    }

    /// The settings, and the commands that act once.
    pub fn controls(&self) -> Controls {
        self.registers.now.clone()
    }

    /// The strobe of software event `event`, an index into the schema's events, and the value of each of its ports.
    pub fn software_event(&self, event: usize) -> (Sig, Vec<(String, Sig)>) {
        let cpu = self.cpu.as_ref().expect("a checked schema has software events only with a CPU port");
        cpu.event(&self.layout.schema.events[event].name)
    }

    /// Sends each domain's `packets`, which are link words without a trailer, and adds the link's ports.
    pub fn connect(self, packets: Vec<Stream>, status: RecorderStatus) {
        let Self { design, layout, clock, .. } = self;
        let flags = concat([status.armed, status.triggered, status.done]);
        let replies = stored_reply(layout).zip(self.registers.request).map(|(rom, request)| {
            let count = request.count;
            let asked = reply::Inputs { request: request.valid, wants_metadata: request.with_metadata, count, flags };
            Replies { rom, asked }
        });
        let outgoing = Outgoing { packets: merge(design, clock, "arbiter", packets), replies };
        let drained = self.transport.send(design, clock, outgoing);
        if let Some(cpu) = self.cpu {
            cpu.serve_reads(design, clock, layout.id, flags, drained);
        }
    }
}

fn reply_bits(layout: &Layout) -> u64 {
    stored_reply(layout).map_or(0, |rom| 8 * rom.len() as u64 + u64::from(CRC_BITS))
}

/// The ROM of a core that sends replies.
fn stored_reply(layout: &Layout) -> Option<Vec<u8>> {
    let has_replies = layout.schema.control && layout.schema.link_needs().carries_replies;
    has_replies.then(|| reply_rom(&tracefab_metadata_gen::tsdl(layout), layout.sizing.link_bits as usize / 8))
}
