//! Host control: the settings that commands write. The protocol is [`tracefab_schema::control`].

mod controls;
pub mod settings;

pub use controls::{Controls, StoreWrite};
use tracefab_schema::control::RegisterMap;
use tracefab_schema::layout::bits_for;

use crate::rtl::{Sig, ports};

ports! {
    /// A command that passed its check.
    #[derive(Copy)]
    pub struct Write {
        /// High for one cycle
        pub valid: Sig,
        /// The data byte, then the address; it holds in that cycle and the next
        pub word: Sig,
    }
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
