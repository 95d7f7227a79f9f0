//! Host control: checking commands, holding settings and replying. The protocol is [`tracefab_schema::control`].

pub mod check;
pub mod reply;
pub mod settings;

use tracefab_schema::control::RegisterMap;
use tracefab_schema::layout::bits_for;

use crate::rtl::Sig;

/// Bits from the host: `value` counts in each cycle with `valid`.
#[derive(Clone, Copy)]
pub struct Bits {
    pub valid: Sig,
    pub value: Sig,
}

/// A command that passed its check. `valid` is high for one cycle; `word` holds in that cycle and the next.
#[derive(Clone, Copy)]
pub struct Write {
    pub valid: Sig,
    /// The data byte, then the address.
    pub word: Sig,
}

impl Write {
    /// The bits of a word that matter to a core with these settings.
    pub fn word_bits(map: &RegisterMap) -> u32 {
        8 + bits_for(u64::from(map.addresses() - 1))
    }

    fn data(self) -> Sig {
        self.word.bits(0..8)
    }

    fn address(self) -> Sig {
        self.word.above(8)
    }
}
