//! A JTAG data register, the same behind every kind of port.

use crate::rtl::{Clock, Sig, ports};

ports! {
    /// What the TAP asks of the register at the next rising edge of TCK.
    #[derive(Copy)]
    pub struct Steps {
        /// A new scan is about to begin
        pub restart: Sig,
        /// A bit moves in, and another out
        pub shift: Sig,
        pub tdi: Sig,
    }

    /// The port's side of the register.
    #[derive(Copy)]
    pub struct Access {
        pub steps: Steps,
        /// The bit that the next shift sends
        pub trace_bit: Sig as back,
    }
}

/// The core's data register.
#[derive(Clone, Copy)]
pub struct DataRegister {
    pub tck: Clock,
    pub steps: Steps,
    /// A forward wire: the bit that the next shift sends.
    pub tdo: Sig,
}

impl Access {
    pub fn on(self, tck: Clock) -> DataRegister {
        DataRegister { tck, steps: self.steps, tdo: self.trace_bit }
    }
}
