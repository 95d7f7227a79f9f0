//! The values of a domain's ports at one stage of the data path.

use std::collections::BTreeMap;

use tracefab_schema::layout::Probe;

use crate::rtl::{Block, Boundary, Ports, Sig, concat};

/// A signal for each port, by its name.
#[derive(Clone, Debug, Default)]
pub struct Probes(pub(crate) BTreeMap<String, Sig>);

impl Ports for Probes {
    fn cross(self, boundary: &Boundary) -> Self {
        self.map("", |name, value| value.cross(&boundary.field(name, "")))
    }
}

impl Probes {
    /// Gives `port` a value.
    pub fn insert(&mut self, port: &str, value: Sig) {
        self.0.insert(port.to_owned(), value);
    }

    /// The value of `port`.
    pub fn port(&self, port: &str) -> Sig {
        self.0[port]
    }

    /// The bits of a port that `probe` stands for.
    pub fn get(&self, probe: &Probe) -> Sig {
        self.port(&probe.port).bits(probe.lsb..probe.lsb + probe.bits)
    }

    /// Replaces those bits.
    pub fn set(&mut self, probe: &Probe, value: Sig) {
        let port = self.port(&probe.port);
        self.insert(&probe.port, concat([port.bits(0..probe.lsb), value, port.above(probe.lsb + probe.bits)]));
    }

    /// Each port through `stage`, which gets a name for it with `suffix`.
    pub fn map(&self, suffix: &str, mut stage: impl FnMut(&str, Sig) -> Sig) -> Self {
        let entry = |(port, value): (&String, &Sig)| (port.clone(), stage(&(port.replace(' ', "_") + suffix), *value));
        Self(self.0.iter().map(entry).collect())
    }

    /// All ports side by side.
    pub fn word(&self) -> Sig {
        concat(self.0.values().copied().filter(|value| !value.is_constant()))
    }

    /// The same ports, as wires from the low bits of a `word` made by [`Probes::word`].
    pub fn unpacked(&self, b: Block, word: Sig) -> Self {
        let mut fields = Unpacker::new(word);
        self.map("", |name, like| b.wire(name, fields.next(like)))
    }
}

/// Takes a word apart, from its lowest bits.
pub struct Unpacker {
    rest: Sig,
}

impl Unpacker {
    pub fn new(word: Sig) -> Self {
        Self { rest: word }
    }

    /// The next bits, as many as `like` has. A constant bit was never stored, and stands for itself.
    pub fn next(&mut self, like: Sig) -> Sig {
        let mut take = || {
            let bit = self.rest.bit(0);
            self.rest = self.rest.above(1);
            bit
        };
        concat(like.each_bit().map(|bit| if bit.is_constant() { bit } else { take() }))
    }
}
