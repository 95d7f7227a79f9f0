//! The settings and pulses of a core, as the blocks that obey them see them.

use std::collections::BTreeMap;

use tracefab_schema::control::{Pulse, Register, RegisterMap, Setting, Store};

use crate::rtl::{Boundary, Ports, Sig, high, low, ports};

ports! {
    /// A write to a memory that holds conditions.
    #[derive(Copy)]
    pub struct StoreWrite {
        /// Which byte of the row is written, if any.
        pub bytes: Sig,
        pub row: Sig,
        pub data: Sig,
    }
}

/// A block takes them all, and gets a port for each one that it reads.
#[derive(Clone, Debug)]
pub struct Controls {
    /// By the setting's name. While the settings are not `settled`, no filter and no trigger is switched on here.
    pub(super) settings: BTreeMap<String, Sig>,
    /// In the order of [`Pulse::ALL`].
    pub(super) pulses: [Sig; Pulse::ALL.len()],
    /// One for each of [`RegisterMap::memories`].
    pub(super) stores: Vec<(Store, StoreWrite)>,
    /// Low while the settings are half written.
    pub settled: Sig,
}

impl Controls {
    /// The value of a setting that the core has.
    pub fn setting(&self, setting: &Setting) -> Sig {
        self.settings[&setting.to_string()]
    }

    /// The value of a switch, which is off if the core lacks it.
    pub fn get(&self, setting: &Setting) -> Sig {
        self.settings.get(&setting.to_string()).copied().unwrap_or_else(low)
    }

    /// High for one cycle when the command arrives.
    pub fn pulse(&self, pulse: Pulse) -> Sig {
        self.pulses[pulse as usize]
    }

    /// The writes to a memory that the core has.
    pub fn store(&self, store: Store) -> StoreWrite {
        self.stores.iter().find(|it| it.0 == store).expect("the core has this memory").1
    }

    /// Each setting through `stage`, which gets a name for its nets. The result has no pulses or writes.
    pub fn map_settings(&self, map: &RegisterMap, mut stage: impl FnMut(&str, &Register, Sig) -> Sig) -> Self {
        let settings = map.registers.iter().map(|register| {
            let name = register.setting.to_string();
            let value = stage(&net_name(&name), register, self.settings[&name]);
            (name, value)
        });
        Self { settings: settings.collect(), pulses: Pulse::ALL.map(|_| low()), stores: Vec::new(), settled: high() }
    }
}

impl Ports for Controls {
    fn cross(self, boundary: &Boundary) -> Self {
        let setting = |(name, value): (String, Sig)| {
            let value = value.cross(&boundary.field(&net_name(&name), &format!("The setting {name}")));
            (name, value)
        };
        Self {
            pulses: Pulse::ALL.map(|it| self.pulse(it).cross(&boundary.field(it.name(), "A command that acts once"))),
            settings: self.settings.into_iter().map(setting).collect(),
            stores: self
                .stores
                .iter()
                .map(|(it, write)| (*it, write.cross(&boundary.field(&net_name(&it.to_string()), ""))))
                .collect(),
            settled: self.settled.cross(&boundary.field("settled", "Low while the settings are half written")),
        }
    }
}

pub(super) fn net_name(setting: &str) -> String {
    setting.replace('.', "_")
}
