//! A serial adapter, 8N1.

use std::collections::VecDeque;

use super::Host;
use crate::verilator::{Error, Instance, Pin};

const FRAME_BITS: u32 = 10;

/// A serial adapter, 8N1, with a bit clock of its own.
#[derive(Debug)]
pub struct UartHost {
    core_tx: Pin,
    core_rx: Option<Pin>,
    /// The simulated design sends back what its own UART receives: `console_rx`, then `console_tx`.
    console: Option<(Pin, Pin)>,
    cycles_per_bit: f64,
    receiving: Option<Frame>,
    sending: Option<Frame>,
    received: Vec<u8>,
    unsent: VecDeque<u8>,
    /// Frames whose stop bit was low.
    pub framing_errors: u64,
}

#[derive(Debug)]
struct Frame {
    /// Start bit lowest.
    bits: u16,
    done: u32,
    /// Cycles until the next bit is sampled or driven.
    wait: f64,
}

impl UartHost {
    /// `cycles_per_bit` is the main clock's rate over the host's baud rate, which may differ from the core's.
    pub fn new(core: &Instance, cycles_per_bit: f64) -> Result<Self, Error> {
        Ok(Self {
            core_tx: core.pin("uart_tx")?,
            core_rx: core.pin("uart_rx").ok(),
            console: core.pin("console_rx").ok().zip(core.pin("console_tx").ok()),
            cycles_per_bit,
            receiving: None,
            sending: None,
            received: Vec::new(),
            unsent: VecDeque::new(),
            framing_errors: 0,
        })
    }

    /// Queues bytes for the core. One that only transmits never hears them.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    /// Whether some byte has yet to reach the core.
    pub fn is_sending(&self) -> bool {
        self.sending.is_some() || !self.unsent.is_empty()
    }

    fn receive(&mut self, level: bool) {
        let Some(frame) = &mut self.receiving else {
            self.receiving = (!level).then_some(Frame { bits: 0, done: 0, wait: self.cycles_per_bit / 2.0 - 1.0 });
            return;
        };
        frame.wait -= 1.0;
        if frame.wait > 0.0 {
            return;
        }
        frame.bits |= u16::from(level) << frame.done;
        frame.done += 1;
        frame.wait += self.cycles_per_bit;
        if frame.done == FRAME_BITS {
            self.received.push((frame.bits >> 1) as u8);
            self.framing_errors += u64::from(!level);
            self.receiving = None;
        }
    }

    /// The level of the line in this cycle.
    fn transmit(&mut self) -> bool {
        let mut early = 0.0;
        if let Some(frame) = &mut self.sending {
            frame.wait -= 1.0;
            if frame.wait <= 0.0 {
                (frame.done, early) = (frame.done + 1, frame.wait);
                frame.wait += self.cycles_per_bit;
            }
            if frame.done < FRAME_BITS {
                return frame.bits >> frame.done & 1 == 1;
            }
        }
        let wait = self.cycles_per_bit + early;
        self.sending = self.unsent.pop_front().map(|byte| Frame { bits: 0x200 | u16::from(byte) << 1, done: 0, wait });
        self.sending.is_none()
    }
}

impl Host for UartHost {
    #[inline]
    fn tick(&mut self, core: &mut Instance) {
        self.receive(core.is_high(self.core_tx));
        let level = self.transmit();
        if let Some(pin) = self.core_rx {
            core.drive(pin, level);
        }
        if let Some((from_core, to_core)) = self.console {
            core.drive(to_core, core.is_high(from_core));
        }
    }

    fn reset(&mut self, core: &mut Instance) {
        (self.receiving, self.sending) = (None, None);
        for pin in self.core_rx.into_iter().chain(self.console.map(|(_, to_core)| to_core)) {
            core.drive(pin, true);
        }
    }

    fn received(&mut self) -> &mut Vec<u8> {
        &mut self.received
    }
}
