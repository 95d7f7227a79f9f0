//! A link's own clock, which may stand still while the core is reset.

use crate::rtl::{Block, Clock, Design, Sig, ports};

/// Cycles for a reset to reach the far side and come back through a synchroniser.
const SETTLE_CYCLES: u32 = 4;
const ABOUT: &str = "Takes the core's reset to a clock of the link. It rises there at once, even while that clock \
stands, and falls two of its edges later.";

ports! {
    /// A clock of the link, as a module on the main clock sees it.
    #[derive(Copy)]
    pub struct FarClock {
        /// The link's clock, and the core's reset on it
        pub clock: Clock,
        /// What the link's side says is older than the last reset
        pub settling: Sig,
    }

    struct Outputs {
        far_reset: Sig,
        settling: Sig,
    }
}

impl FarClock {
    /// Adds the module `<name>_reset`, which gives `far` the reset of `main`.
    pub fn new(design: &Design, name: &str, main: Clock, far: Clock) -> Self {
        let bridge = design.module(&format!("{name}_reset"), main, ABOUT, ("far", far), |b, (_, far)| {
            let source = b.flop("reset_source", b.clock.reset.expect("the main clock has a reset"));
            let since = b.state("since_reset", SETTLE_CYCLES, (1 << SETTLE_CYCLES) - 1).note("Ones that shift out");
            since.otherwise(since.above(1).resize(SETTLE_CYCLES));
            Outputs { far_reset: b.clocked(far).bridge_reset("far_reset", source), settling: since.bit(0) }
        });
        Self { clock: far.with_reset(bridge.far_reset), settling: bridge.settling }
    }

    pub fn in_reset(self) -> Sig {
        self.clock.reset.expect("a far clock has a bridged reset")
    }

    /// A register of the far side on `b`'s clock. Its reset waits for the far clock, so it reads as zero until then.
    pub fn bring_over(self, b: Block, name: &str, value: Sig) -> Sig {
        b.synchronize(name, value.masked(!self.in_reset()))
    }
}
