//! Blocks, and the registers and wires in them.

use super::netlist::{self, Clock, Driver, Net, Node, Register, Sig};
use super::signal::{constant, high, make, zeros};

/// One Verilog module, and the clock that its new registers get.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub(super) index: usize,
    /// The clock of its registers.
    pub clock: Clock,
}

/// Signals of no bits stand for a part that is absent, and need no net.
pub(super) fn net(block: usize, name: &str, width: u32, driver: Driver) -> Sig {
    if width == 0 {
        return zeros(0);
    }
    let net = netlist::with(|netlist| {
        // The names of the core's own events have a colon.
        netlist.nets.push(Net { name: name.replace([':', ' '], "_"), width, block, comment: String::new(), driver });
        netlist.nets.len() - 1
    });
    make(Node::Bits { net, lsb: 0 }, width)
}

pub(super) fn wire(block: usize, name: &str, value: Sig) -> Sig {
    if value.is_constant() { value } else { net(block, name, value.width(), Driver::Wire(value)) }
}

#[track_caller]
pub(super) fn case(
    block: usize,
    name: &str,
    selector: Sig,
    arms: impl IntoIterator<Item = (Sig, Sig)>,
    default: Sig,
) -> Sig {
    let mut arms: Vec<_> = arms.into_iter().map(|(label, value)| (selector.equals(label), value)).collect();
    assert!(arms.iter().all(|arm| arm.1.width() == default.width()), "the arms of {name} differ in width");
    arms.push((high(), default));
    arms.retain(|arm| !arm.0.is_all(false));
    match arms[0] {
        (condition, value) if condition.is_constant() => wire(block, name, value),
        _ => net(block, name, default.width(), Driver::Choice(arms)),
    }
}

impl Block {
    /// The same module, for registers on another clock.
    pub fn clocked(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Names a value. A constant stays a constant.
    pub fn wire(self, name: &str, value: Sig) -> Sig {
        wire(self.index, name, value)
    }

    /// A wire that [`Sig::drive`] defines later.
    pub fn forward(self, name: &str, width: u32) -> Sig {
        net(self.index, name, width, Driver::Forward(None))
    }

    /// A wire with the value of the arm whose constant equals `selector`, or else `default`.
    #[track_caller]
    pub fn case(self, name: &str, selector: Sig, arms: impl IntoIterator<Item = (Sig, Sig)>, default: Sig) -> Sig {
        case(self.index, name, selector, arms, default)
    }

    /// A register without reset. [`Sig::when`] and [`Sig::otherwise`] give its next value.
    pub fn reg(self, name: &str, width: u32) -> Sig {
        let register = Register {
            clock: self.clock,
            updates: Vec::new(),
            preset: None,
            crosses: false,
            synchronizer: false,
            overriding: None,
        };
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
}

impl Sig {
    #[track_caller]
    pub(super) fn edit_net(self, edit: impl FnOnce(&mut Net)) -> Sig {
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

    /// Ends this register's process with `statement`, in which `@` is its name. See [`super::Design::for_simulators`].
    pub fn overridden(self, statement: &str) -> Sig {
        self.edit_register(|register| register.overriding = Some(statement.to_owned()))
    }

    /// Gives this register the `ASYNC_REG` attribute.
    #[track_caller]
    pub fn mark_synchronizer(self) -> Sig {
        self.edit_register(|register| register.synchronizer = true)
    }
}
