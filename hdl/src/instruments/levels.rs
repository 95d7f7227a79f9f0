//! Signals by name, and conditions on them.

use std::collections::BTreeMap;

use tracefab_schema::model::Strobe;

use crate::rtl::{Sig, all, ports};

/// By the name of a port or an event.
pub type Signals = BTreeMap<String, Sig>;

ports! {
    /// A strobe that comes some cycles after the edge that it is about.
    #[derive(Copy)]
    pub struct Late {
        pub value: Sig,
        pub stage: u32,
    }
}

/// Whether each of `levels` holds.
pub fn holds(levels: &[Strobe], ports: &Signals) -> Sig {
    all(levels.iter().map(|strobe| ports[&strobe.port].is(strobe.level.into())))
}
