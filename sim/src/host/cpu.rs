//! Firmware that does nothing but drain the core through its CPU port.

use tracefab_schema::control::cpu::{DRAIN_ADDRESS, drained_bytes};
use tracefab_schema::model::BusProtocol;

use super::Host;
use crate::verilator::{Error, Instance, Pin};

/// Firmware that does nothing but drain the core through its CPU port.
#[derive(Debug)]
pub struct CpuHost {
    bus: Bus,
    address: Pin,
    data: Pin,
    received: Vec<u8>,
}

#[derive(Debug)]
enum Bus {
    Axi4Lite { arvalid: Pin, rvalid: Pin, rready: Pin },
    Wishbone { cyc: Pin, stb: Pin, ack: Pin },
}

impl CpuHost {
    /// Firmware on the CPU port of `core`.
    pub fn new(core: &Instance, protocol: BusProtocol) -> Result<Self, Error> {
        let pin = |name| core.pin(name);
        let (bus, address, data) = match protocol {
            BusProtocol::Axi4Lite => {
                let (arvalid, rvalid, rready) = (pin("s_axi_arvalid")?, pin("s_axi_rvalid")?, pin("s_axi_rready")?);
                (Bus::Axi4Lite { arvalid, rvalid, rready }, "s_axi_araddr", "s_axi_rdata")
            }
            BusProtocol::Wishbone => {
                (Bus::Wishbone { cyc: pin("wb_cyc")?, stb: pin("wb_stb")?, ack: pin("wb_ack")? }, "wb_adr", "wb_dat_r")
            }
        };
        Ok(Self { bus, address: pin(address)?, data: pin(data)?, received: Vec::new() })
    }

    /// Every read is of the same address, so the request can stay up from one to the next. Returns the pin that says
    /// when one is done.
    fn request(&self, core: &mut Instance, reading: bool) -> Pin {
        let (requests, done) = match self.bus {
            Bus::Axi4Lite { arvalid, rvalid, rready } => ([arvalid, rready], rvalid),
            Bus::Wishbone { cyc, stb, ack } => ([cyc, stb], ack),
        };
        core.set(self.address, DRAIN_ADDRESS.into());
        requests.into_iter().for_each(|pin| core.drive(pin, reading));
        done
    }
}

impl Host for CpuHost {
    fn tick(&mut self, core: &mut Instance) {
        let done = self.request(core, true);
        if core.is_high(done) {
            self.received.extend(drained_bytes(core.get(self.data) as u32));
        }
    }

    fn reset(&mut self, core: &mut Instance) {
        self.request(core, false);
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.received
    }
}
