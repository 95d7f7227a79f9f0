//! The far end of a core's link.

mod jtag;
mod stream;
mod uart;

pub use jtag::{JtagHost, JtagPins};
pub use stream::{BackPressure, StreamHost};
pub use uart::UartHost;

use crate::verilator::Instance;

/// Drives and samples a core's link pins.
pub trait Host {
    /// Called before each rising edge of the main clock with the reset low.
    fn tick(&mut self, core: &mut Instance);

    /// Called instead of `tick` while the reset is high, when outputs may be anything.
    fn reset(&mut self, core: &mut Instance);

    /// The bytes received and not yet removed by the caller.
    fn received(&mut self) -> &mut Vec<u8>;
}
