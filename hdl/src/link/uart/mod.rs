//! An 8N1 UART that moves one bit at a time, so that it needs no shift registers.

mod divider;
mod receive;
mod transmit;

use tracefab_schema::control::RegisterMap;

use self::divider::Divider;
use super::commands;
use super::outgoing::Outgoing;
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design};

pub struct Uart(Divider);

impl Uart {
    pub fn new(clock_hz: u64, baud: u32) -> Self {
        Self(Divider::new(clock_hz, baud))
    }
}

impl Transport for Uart {
    fn commands(&self, design: &Design, clock: Clock, map: &RegisterMap) -> Option<Write> {
        let line = design.async_input("uart_rx", 1, "Commands from the host; tie it high if unused");
        Some(commands::find(design, clock, map, receive::build(design, clock, self.0, line)))
    }

    fn send(&self, design: &Design, clock: Clock, Outgoing { packets, replies }: Outgoing) -> Option<Stream> {
        let reply = replies.map(|replies| replies.serial(design, clock));
        let line = transmit::build(design, clock, self.0, transmit::Inputs { packet: packets, reply });
        design.output("uart_tx", line, "The trace, as 8N1 bytes");
        None
    }
}
