//! An 8N1 UART that moves one bit at a time, so that it needs no shift registers.

mod console;
mod divider;
mod receive;
mod transmit;

use tracefab_schema::Layout;
use tracefab_schema::control::RegisterMap;

pub use self::console::Console;
use self::divider::Divider;
use super::commands;
use super::outgoing::{Outgoing, merge};
use super::transport::Transport;
use crate::control::Write;
use crate::parts::stream::Stream;
use crate::rtl::{Clock, Design};

pub struct Uart {
    divider: Divider,
    console: Option<Console>,
}

impl Uart {
    /// `reply_bits` is the longest reply.
    pub fn new(layout: &Layout, baud: u32, reply_bits: u64) -> Self {
        Self { divider: Divider::new(layout.schema.clock_hz(), baud), console: Console::of(layout, reply_bits) }
    }
}

impl Transport for Uart {
    fn commands(&self, design: &Design, clock: Clock, map: &RegisterMap) -> Option<Write> {
        let line = design.async_input("uart_rx", 1, "Commands from the host; tie it high if unused");
        let bits = receive::build(design, clock, "uart_in", self.divider, line).bit;
        if let Some(console) = self.console {
            console.pass_to_design(design, clock, bits);
        }
        Some(commands::find(design, clock, map, bits))
    }

    fn send(&self, design: &Design, clock: Clock, Outgoing { packets, replies }: Outgoing) -> Option<Stream> {
        let reply = replies.map(|replies| replies.serial(design, clock));
        let console = self.console.map(|console| console.take_from_design(design, clock));
        let packet = merge(design, clock, "console_arbiter", [packets].into_iter().chain(console).collect());
        let line = transmit::build(design, clock, self.divider, transmit::Inputs { packet, reply });
        design.output("uart_tx", line, "The trace, as 8N1 bytes");
        None
    }
}
