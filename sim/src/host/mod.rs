//! The far end of a core's link.

mod cpu;
mod ethernet;
mod jtag;
mod phy;
mod stream;
mod uart;

pub use cpu::CpuHost;
pub use ethernet::{EthernetHost, Neighbour};
pub use jtag::{JtagHost, JtagPins};
pub use phy::EthernetPhy;
pub use stream::{BackPressure, StreamHost};
pub use uart::UartHost;

use tracefab_schema::Schema;
use tracefab_schema::model::{BusProtocol, Link};

use crate::verilator::{Error, Instance};

/// Drives and samples a core's link pins.
pub trait Host {
    /// Called before each rising edge of the main clock with the reset low.
    fn tick(&mut self, core: &mut Instance);

    /// Called instead of `tick` while the reset is high, when outputs may be anything.
    fn reset(&mut self, core: &mut Instance);

    /// The bytes received and not yet removed by the caller.
    fn received(&mut self) -> &mut Vec<u8>;
}

/// The host for whichever link a schema has.
#[derive(Debug)]
pub enum LinkHost {
    /// For AXI4-Stream.
    Stream(StreamHost),
    /// For a UART.
    Uart(UartHost),
    /// For JTAG.
    Jtag(JtagHost),
    /// For Ethernet.
    Ethernet(Box<EthernetHost>),
    /// For a link that firmware drains.
    Cpu(CpuHost),
}

impl LinkHost {
    /// Only a stream has `back_pressure`.
    pub fn new(schema: &Schema, core: &Instance, back_pressure: BackPressure, seed: u64) -> Result<Self, Error> {
        Ok(match schema.link {
            Link::Stream { .. } => Self::Stream(StreamHost::new(core, back_pressure, seed)?),
            Link::Uart { baud, .. } => Self::Uart(UartHost::new(core, schema.clock_hz() as f64 / f64::from(baud))?),
            Link::Jtag { .. } => Self::Jtag(JtagHost::new(core)?),
            Link::Ethernet(endpoint) => Self::Ethernet(EthernetHost::new(core, endpoint, schema.clock_hz())?.into()),
            Link::Cpu => Self::Cpu(CpuHost::new(core, schema.cpu_port.unwrap_or(BusProtocol::Wishbone))?),
        })
    }
}

macro_rules! with_host {
    ($link:expr, $host:ident => $call:expr) => {
        match $link {
            LinkHost::Stream($host) => $call,
            LinkHost::Uart($host) => $call,
            LinkHost::Jtag($host) => $call,
            LinkHost::Ethernet($host) => $call,
            LinkHost::Cpu($host) => $call,
        }
    };
}

impl Host for LinkHost {
    #[inline]
    fn tick(&mut self, core: &mut Instance) {
        with_host!(self, host => host.tick(core));
    }

    fn reset(&mut self, core: &mut Instance) {
        with_host!(self, host => host.reset(core));
    }

    fn received(&mut self) -> &mut Vec<u8> {
        with_host!(self, host => host.received())
    }
}
