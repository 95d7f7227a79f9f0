//! Blocks, and the registers, wires and memories in them.

use super::netlist::{self, Contents, Driver, MemoryInfo, Net, Node, Primitive, Register};
use super::signal::{Sig, constant, high, make, zeros};

/// A clock edge, and the synchronous reset of the registers on it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub signal: Sig,
    pub reset: Option<Sig>,
    pub falling: bool,
}

impl Clock {
    /// The rising edge of `signal`, with no reset.
    pub fn rising(signal: Sig) -> Self {
        Self { signal, reset: None, falling: false }
    }

    pub fn with_reset(self, reset: Sig) -> Self {
        Self { reset: Some(reset), ..self }
    }

    /// The falling edge. It is the same clock domain.
    pub fn falling(self) -> Self {
        Self { falling: true, ..self }
    }
}

/// One Verilog module, and the clock that its new registers get.
#[derive(Clone, Copy)]
pub struct Block {
    pub(super) index: usize,
    pub clock: Clock,
}

/// A block RAM with one write port and registered reads.
#[derive(Clone, Copy)]
pub struct Memory(usize);

/// Signals of no bits stand for a part that is absent, and need no net.
pub(super) fn net(block: usize, name: &str, width: u32, driver: Driver) -> Sig {
    if width == 0 {
        return zeros(0);
    }
    let net = netlist::with(|netlist| {
        netlist.nets.push(Net { name: name.to_owned(), width, block, comment: String::new(), driver });
        netlist.nets.len() - 1
    });
    make(Node::Bits { net, lsb: 0 }, width)
}

impl Block {
    /// The same module, for registers on another clock.
    pub fn clocked(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Names a value. A constant stays a constant.
    pub fn wire(self, name: &str, value: Sig) -> Sig {
        if value.is_constant() { value } else { net(self.index, name, value.width(), Driver::Wire(value)) }
    }

    /// A wire that [`Sig::drive`] defines later.
    pub fn forward(self, name: &str, width: u32) -> Sig {
        net(self.index, name, width, Driver::Forward(None))
    }

    /// A register without reset. [`Sig::when`] and [`Sig::otherwise`] give its next value.
    pub fn reg(self, name: &str, width: u32) -> Sig {
        let register =
            Register { clock: self.clock, updates: Vec::new(), preset: None, crosses: false, synchronizer: false };
        net(self.index, name, width, Driver::Register(register))
    }

    /// A register that reset sets to `value`.
    #[track_caller]
    pub fn state(self, name: &str, width: u32, value: u64) -> Sig {
        self.state_from(name, constant(value, width))
    }

    /// A register that reset sets to the constant `value`, of any width.
    #[track_caller]
    pub fn state_from(self, name: &str, value: Sig) -> Sig {
        self.reg(name, value.width()).when(self.clock.reset.expect("this clock has no reset"), value)
    }

    /// `value`, a cycle later, without reset. A constant stays a constant.
    pub fn flop(self, name: &str, value: Sig) -> Sig {
        self.hold(name, high(), value)
    }

    /// `value` as it was in the last cycle with `enable`, without reset. A constant stays a constant.
    pub fn hold(self, name: &str, enable: Sig, value: Sig) -> Sig {
        if value.is_constant() { value } else { self.reg(name, value.width()).when(enable, value) }
    }

    /// `value`, a cycle later; zero after reset.
    #[track_caller]
    pub fn flag(self, name: &str, value: Sig) -> Sig {
        self.hold_flag(name, high(), value)
    }

    /// `value` as it was in the last cycle with `enable`; zero after reset.
    #[track_caller]
    pub fn hold_flag(self, name: &str, enable: Sig, value: Sig) -> Sig {
        if value.is_all(false) { value } else { self.state(name, value.width(), 0).when(enable, value) }
    }

    /// Two `ASYNC_REG` stages for a value from another domain, of which at most one bit changes at a time.
    pub fn synchronize(self, name: &str, value: Sig) -> Sig {
        if value.is_constant() {
            return value;
        }
        let first = self.flop(&format!("{name}_meta"), value).crossing().mark_synchronizer();
        self.flop(name, first).mark_synchronizer()
    }

    /// Rises with `reset` at once, even while this clock stands, and falls two edges after it.
    /// `reset` must be a register that nothing else reads.
    pub fn bridge_reset(self, name: &str, reset: Sig) -> Sig {
        let stage = |name: &str, value| {
            let stage = self.reg(name, 1).otherwise(value).mark_synchronizer();
            stage.edit_register(|register| register.preset = Some(reset))
        };
        stage(name, stage(&format!("{name}_meta"), zeros(1)))
    }

    pub fn memory(self, name: &str, width: u32, depth: u32) -> Memory {
        self.add_memory(name, width, depth, Contents::Unwritten)
    }

    /// A read-only memory of `bytes`, cut into words of 1, 2, 4 or 8 bits from the lowest.
    pub fn rom(self, name: &str, bytes: &[u8], width: u32) -> Memory {
        let cut =
            |byte: &u8| (0..8).step_by(width as usize).map(|lsb| byte >> lsb & 0xFF >> (8 - width)).collect::<Vec<_>>();
        let words: Vec<_> = bytes.iter().flat_map(cut).collect();
        self.add_memory(name, width, words.len() as u32, Contents::Fixed(words))
    }

    fn add_memory(self, name: &str, width: u32, depth: u32, contents: Contents) -> Memory {
        netlist::with(|netlist| {
            netlist.memories.push(MemoryInfo { name: name.to_owned(), block: self.index, width, depth, contents });
            Memory(netlist.memories.len() - 1)
        })
    }

    /// Gives `memory` its one write port, on this clock.
    #[track_caller]
    pub fn write(self, memory: Memory, enable: Sig, address: Sig, data: Sig) {
        assert_eq!(data.width(), memory.check_port(enable, address), "the data does not fit the memory");
        netlist::with(|netlist| {
            let memory = &mut netlist.memories[memory.0];
            assert!(matches!(memory.contents, Contents::Unwritten), "{} has two drivers", memory.name);
            memory.contents = Contents::Written { clock: self.clock, enable, address, data };
        });
    }

    /// The word at `address`, a cycle after `enable`; undefined if it was written in that cycle.
    /// The register belongs to the memory's block and runs on this clock.
    #[track_caller]
    pub fn read(self, memory: Memory, name: &str, enable: Sig, address: Sig) -> Sig {
        let width = memory.check_port(enable, address);
        let block = netlist::with(|netlist| netlist.memories[memory.0].block);
        net(block, name, width, Driver::Read { memory: memory.0, clock: self.clock, enable, address })
    }

    /// Instantiates a vendor primitive with one-bit pins, and returns its `outputs` in order. They are in the domain
    /// of the output named `clock_pin`. Parameter values are Verilog text.
    pub fn primitive(
        self,
        module: &str,
        parameters: &[(&str, &str)],
        inputs: &[(&str, Sig)],
        outputs: &[&str],
        clock_pin: &str,
    ) -> Vec<Sig> {
        let first_net = netlist::with(|netlist| netlist.nets.len());
        let pin = |pin: &&str| net(self.index, &pin.to_lowercase(), 1, Driver::Primitive(None));
        let signals: Vec<_> = outputs.iter().map(pin).collect();
        let clock = outputs.iter().position(|pin| *pin == clock_pin).map(|index| Clock::rising(signals[index]));
        netlist::with(|netlist| {
            netlist.nets[first_net..].iter_mut().for_each(|net| net.driver = Driver::Primitive(clock));
            netlist.primitives.push(Primitive {
                module: module.to_owned(),
                block: self.index,
                parameters: parameters.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
                inputs: inputs.iter().map(|(pin, value)| ((*pin).into(), *value)).collect(),
                outputs: outputs.iter().map(|pin| (*pin).to_owned()).zip(first_net..).collect(),
            });
        });
        signals
    }
}

impl Memory {
    /// Width of its addresses.
    pub fn address_bits(self) -> u32 {
        netlist::with(|netlist| tracefab_schema::layout::bits_for(u64::from(netlist.memories[self.0].depth - 1)))
    }

    /// Returns the width of a word.
    #[track_caller]
    fn check_port(self, enable: Sig, address: Sig) -> u32 {
        assert_eq!((enable.width(), address.width()), (1, self.address_bits()), "widths of enable and address");
        netlist::with(|netlist| netlist.memories[self.0].width)
    }
}

impl Sig {
    #[track_caller]
    fn edit_net(self, edit: impl FnOnce(&mut Net)) -> Sig {
        if self.is_constant() {
            return self;
        }
        let Node::Bits { net, lsb: 0 } = self.node() else { panic!("this is an expression, not a wire or register") };
        let width = self.width();
        netlist::with(|netlist| {
            assert_eq!(netlist.nets[net].width, width, "only the whole of {} can be driven", netlist.path(net));
            edit(&mut netlist.nets[net]);
        });
        self
    }

    #[track_caller]
    fn edit_register(self, edit: impl FnOnce(&mut Register)) -> Sig {
        self.edit_net(|net| match &mut net.driver {
            Driver::Register(register) => edit(register),
            _ => panic!("{} is not a register", net.name),
        })
    }

    /// The comment beside this wire, register or port in the Verilog.
    #[track_caller]
    pub fn note(self, comment: &str) -> Sig {
        self.edit_net(|net| comment.clone_into(&mut net.comment))
    }

    /// This register takes `value` if `condition` holds and no earlier condition does. With none, it keeps its value.
    #[track_caller]
    pub fn when(self, condition: Sig, value: Sig) -> Sig {
        assert_eq!((condition.width(), value.width()), (1, self.width()), "widths of condition and next value");
        assert!(self.width() == 0 || !self.is_constant(), "a constant is not a register");
        if condition.is_all(false) {
            return self;
        }
        self.edit_register(|register| register.updates.push((condition, value)))
    }

    /// This register takes `value` if no earlier condition holds.
    #[track_caller]
    pub fn otherwise(self, value: Sig) -> Sig {
        self.when(high(), value)
    }

    /// Defines a wire made by [`Block::forward`].
    #[track_caller]
    pub fn drive(self, value: Sig) {
        assert_eq!(value.width(), self.width(), "the value does not fit the wire");
        self.edit_net(|net| match &mut net.driver {
            Driver::Forward(driver @ None) => *driver = Some(value),
            _ => panic!("{} has two drivers", net.name),
        });
    }

    /// Lets this register sample another clock domain: for a value that a handshake holds steady meanwhile.
    #[track_caller]
    pub fn crossing(self) -> Sig {
        self.edit_register(|register| register.crosses = true)
    }

    /// Gives this register the `ASYNC_REG` attribute.
    #[track_caller]
    pub fn mark_synchronizer(self) -> Sig {
        self.edit_register(|register| register.synchronizer = true)
    }
}
