//! Instances of a vendor's primitives.

use super::block::{Block, net};
use super::netlist::{self, Clock, Driver, Primitive, Sig};

/// A primitive whose parameters and pins are being given. It is left out unless one of its outputs is read.
#[derive(Clone, Copy, Debug)]
pub struct Instance(usize);

impl Block {
    /// Instantiates the primitive `module` as `u_<module>`.
    pub fn instance(self, module: &str) -> Instance {
        netlist::with(|netlist| {
            let (parameters, inputs, outputs) = Default::default();
            netlist.primitives.push(Primitive {
                module: module.to_owned(),
                block: self.index,
                parameters,
                inputs,
                outputs,
            });
            Instance(netlist.primitives.len() - 1)
        })
    }
}

impl Instance {
    /// Sets a parameter to `value`, which is Verilog text.
    pub fn parameter(self, name: &str, value: &str) -> Self {
        netlist::with(|netlist| netlist.primitives[self.0].parameters.push((name.to_owned(), value.to_owned())));
        self
    }

    /// Connects an input pin.
    pub fn input(self, pin: &str, value: Sig) -> Self {
        netlist::with(|netlist| netlist.primitives[self.0].inputs.push((pin.to_owned(), value)));
        self
    }

    /// An output pin in the domain of `clock`.
    pub fn output(self, pin: &str, width: u32, clock: Clock) -> Sig {
        self.add_output(pin, width, Some(clock))
    }

    /// An output pin that is a clock.
    pub fn clock_output(self, pin: &str) -> Clock {
        Clock::rising(self.add_output(pin, 1, None))
    }

    /// An output pin that nothing reads. Lint wants every pin connected.
    pub fn unused_output(self, pin: &str, width: u32) -> Self {
        self.add_output(pin, width, None);
        self
    }

    fn add_output(self, pin: &str, width: u32, clock: Option<Clock>) -> Sig {
        let block = netlist::with(|netlist| netlist.primitives[self.0].block);
        let output = net(block, &pin.to_lowercase(), width, Driver::Primitive { primitive: self.0, clock });
        netlist::with(|netlist| netlist.primitives[self.0].outputs.push((pin.to_owned(), netlist.nets.len() - 1)));
        output
    }
}
