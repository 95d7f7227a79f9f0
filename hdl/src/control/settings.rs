//! The setting registers, and the decoding of the commands that write them.

use std::collections::HashMap;

use tracefab_schema::control::{COUNT_BITS, Command, Pulse, RegisterMap, Setting, Settings};

use super::Write;
use crate::rtl::{Block, Clock, Design, Sig, any, concat, constant};

/// Address bits that are decoded in the cycle of the write itself; the rest are decoded a cycle ahead.
const LATE_BITS: u32 = 2;

/// A core's settings and pulses. With no source of commands they are constants.
pub struct Registers {
    block: Block,
    sources: Vec<Decoder>,
    values: HashMap<Setting, Sig>,
    pulses: Sig,
}

/// One source of commands, a cycle after its `valid`.
struct Decoder {
    write: Write,
    /// One bit for each group of addresses that differ only in their late bits.
    groups: Sig,
}

impl Decoder {
    fn new(b: Block, name: &str, map: &RegisterMap, write: Write) -> Self {
        let group = write.address().above(LATE_BITS);
        let is_group = |index: u32| if group.width() == 0 { write.valid } else { write.valid & group.is(index.into()) };
        let groups = concat((0..map.addresses().div_ceil(1 << LATE_BITS)).map(is_group));
        Self { write, groups: b.flag(&format!("{name}_group"), groups) }
    }

    fn writes(&self, address: u32) -> Sig {
        let late = self.write.address().bits(0..LATE_BITS);
        self.groups.bit(address >> LATE_BITS) & late.is((address % (1 << LATE_BITS)).into())
    }
}

/// A request for a reply.
#[derive(Clone, Copy)]
pub struct Request {
    pub valid: Sig,
    pub with_metadata: Sig,
}

impl Registers {
    /// `sources` are named. If two write one address in the same cycle, the first wins.
    pub fn new(design: &Design, clock: Clock, map: &RegisterMap, sources: &[(&str, Write)]) -> Self {
        let about = "The settings that a host or a CPU can change. Reset restores the schema's values.";
        let b = design.block("settings", clock, about);
        let sources: Vec<_> = sources.iter().map(|(name, write)| Decoder::new(b, name, map, *write)).collect();

        let after_reset = Settings::new(map.clone());
        let bytes = (0..).zip(after_reset.bytes()).map(|(index, reset)| {
            let address = u32::from(Command::FIRST_SETTING_ADDRESS) + index;
            let width = (map.bits() - 8 * index).min(8);
            let reset = constant((*reset).into(), width);
            if sources.is_empty() {
                return reset;
            }
            let write =
                |byte: Sig, source: &Decoder| byte.when(source.writes(address), source.write.data().resize(width));
            sources.iter().fold(b.state_from(&format!("byte_{address}"), reset), write)
        });
        let bits = concat(bytes);
        let values = map.registers.iter().map(|register| {
            let value = bits.bits(register.offset_bits..register.offset_bits + register.bits);
            (register.setting.clone(), b.wire(&register.setting.to_string().replace('.', "_"), value))
        });

        let pulses = Pulse::ALL.map(|pulse| {
            let asks =
                |source: &Decoder| source.writes(Command::PULSE_ADDRESS.into()) & source.write.data().bit(pulse as u32);
            b.flag(pulse.name(), any(sources.iter().map(asks)))
        });
        Self { block: b, values: values.collect(), pulses: concat(pulses), sources }
    }

    /// The value of a setting that the core has.
    pub fn setting(&self, setting: &Setting) -> Sig {
        self.values[setting]
    }

    /// High for one cycle when the command arrives.
    pub fn pulse(&self, pulse: Pulse) -> Sig {
        self.pulses.bit(pulse as u32)
    }

    /// What the first source asks for, and how many other commands it has given. It is the one that reads replies.
    pub fn requests(&self) -> Option<(Request, Sig)> {
        let (b, source) = (self.block, self.sources.first()?);
        let valid = b.wire("request", source.writes(Command::REQUEST_ADDRESS.into()));
        let count = b.state("count", COUNT_BITS, 0).note("Writes and pulses accepted");
        count.when(b.flag("written", source.write.valid) & !valid, count.plus(1));
        Some((Request { valid, with_metadata: source.write.data().bit(0) }, count))
    }
}
