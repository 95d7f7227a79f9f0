//! The setting registers, and the decoding of the commands that write them.
//!
//! A write acts two cycles after its `valid`. Settings are written a byte at a time and the first byte last, so from a
//! write to any other until then they are half written. Reset restores the schema's values.

use std::collections::BTreeMap;

use tracefab_schema::control::{COUNT_BITS, Command, Memory, Pulse, RegisterMap, Setting, Settings};

use super::controls::net_name;
use super::{Controls, StoreWrite, Write};
use crate::rtl::{Block, Clock, Design, Sig, any, concat, constant, high, ports};

const ABOUT: &str = "The settings that a host or a CPU can change. Reset restores the schema's values.";
/// Address bits that are decoded in the cycle of the write itself; the rest are decoded a cycle ahead.
const LATE_BITS: u32 = 2;
const FIRST_ADDRESS: u32 = Command::FIRST_SETTING_ADDRESS as u32;

ports! {
    /// The sources of commands. If both write one address in the same cycle, the host wins.
    #[derive(Copy, Default)]
    pub struct Sources {
        pub host: Option<Write>,
        pub cpu: Option<Write>,
    }

    /// With no source of commands, the settings are constants.
    pub struct Registers {
        pub now: Controls,
        /// From the source that reads replies: the host, or else the CPU.
        pub request: Option<Request>,
    }

    /// A request for a reply.
    #[derive(Copy)]
    pub struct Request {
        pub valid: Sig,
        pub with_metadata: Sig,
        /// The writes and pulses that its source has given.
        pub count: Sig,
    }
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
        let groups = concat((0..map.setting_addresses().div_ceil(1 << LATE_BITS)).map(is_group));
        Self { write, groups: b.flag(&format!("{name}_group"), groups) }
    }

    fn writes(&self, address: u32) -> Sig {
        let late = self.write.address().bits(0..LATE_BITS);
        self.groups.bit(address >> LATE_BITS) & late.is((address % (1 << LATE_BITS)).into())
    }
}

pub fn build(design: &Design, clock: Clock, map: &RegisterMap, sources: Sources) -> Registers {
    design.module("settings", clock, ABOUT, sources, |b, Sources { host, cpu }| {
        let named = [("host", host), ("cpu", cpu)].into_iter();
        let decoders: Vec<_> = named.filter_map(|(name, write)| Some(Decoder::new(b, name, map, write?))).collect();
        // A host stops the core while it writes, but firmware may not, so it gets a second copy to prepare.
        let (bits, settled) = match (host, cpu) {
            (None, None) => (concat(after_reset(map)), high()),
            (_, Some(_)) => (double_buffered(b, map, &decoders), high()),
            (Some(_), None) => (written(b, map, &decoders), is_settled(b, map, &decoders[0])),
        };
        let pulses = Pulse::ALL.map(|pulse| {
            let asks = |it: &Decoder| it.writes(Command::PULSE_ADDRESS.into()) & it.write.data().bit(pulse as u32);
            b.flag(&format!("now_{}", pulse.name()), any(decoders.iter().map(asks)))
        });
        let stores = map.memories.iter().map(|memory| (memory.store, store_write(b, memory, &decoders))).collect();
        let now = Controls { settings: by_name(b, map, bits, settled), pulses, stores, settled };
        Registers { now, request: decoders.first().map(|source| request(b, source)) }
    })
}

/// The value of each address after reset.
fn after_reset(map: &RegisterMap) -> Vec<Sig> {
    let settings = Settings::new(map.clone());
    let bytes = settings.bytes().iter().zip(0..);
    bytes.map(|(byte, index)| constant((*byte).into(), (map.bits() - 8 * index).min(8))).collect()
}

/// The bits of all settings, as last written.
fn written(b: Block, map: &RegisterMap, sources: &[Decoder]) -> Sig {
    concat(after_reset(map).into_iter().zip(FIRST_ADDRESS..).map(|(reset, address)| {
        let byte = b.state_from(&format!("byte_{address}"), reset).note("As last written to this address");
        sources.iter().fold(byte, |byte, it| byte.when(it.writes(address), it.write.data().resize(reset.width())))
    }))
}

/// The same as they were after the last write to the first byte.
fn double_buffered(b: Block, map: &RegisterMap, sources: &[Decoder]) -> Sig {
    let applies = b.flag("applies", any(sources.iter().map(|source| source.writes(FIRST_ADDRESS))));
    let in_force = b.state_from("in_force", concat(after_reset(map))).note("All settings, changed in one cycle");
    in_force.when(applies, written(b, map, sources))
}

fn is_settled(b: Block, map: &RegisterMap, source: &Decoder) -> Sig {
    let unsettles =
        any((FIRST_ADDRESS + 1..map.setting_addresses().min(1 << LATE_BITS)).map(|address| source.writes(address)));
    let settled = b.state("now_settled", 1, 1);
    settled.otherwise(source.writes(FIRST_ADDRESS) | (settled & !unsettles & !source.groups.above(1).any()))
}

fn by_name(b: Block, map: &RegisterMap, bits: Sig, settled: Sig) -> BTreeMap<String, Sig> {
    let values = map.registers.iter().map(|register| {
        let name = register.setting.to_string();
        let value = bits.bits(register.offset_bits..register.offset_bits + register.bits);
        let is_switch = matches!(register.setting, Setting::Filter(_) | Setting::Trigger(_));
        let value = b.wire(&format!("now_{}", net_name(&name)), if is_switch { value & settled } else { value });
        (name, value)
    });
    values.collect()
}

fn store_write(b: Block, memory: &Memory, sources: &[Decoder]) -> StoreWrite {
    let (name, bits) = (net_name(&memory.store.to_string()), memory.addresses().ilog2());
    let writes = sources.iter().enumerate().map(|(index, Decoder { write, .. })| {
        let is_here = write.address().above(bits).is((memory.address >> bits).into());
        (b.flag(&format!("writes_{name}_{index}"), write.valid & is_here), write.word.resize(8 + bits))
    });
    let (valid, word) =
        writes.reduce(|first, other| (first.0 | other.0, first.0.mux(first.1, other.1))).expect("it has control");
    let (write, byte_bits) =
        (Write { valid, word: b.wire(&format!("{name}_word"), word) }, memory.row_addresses().ilog2());
    let is_byte =
        |byte: u32| if byte_bits == 0 { valid } else { valid & write.address().resize(byte_bits).is(byte.into()) };
    StoreWrite {
        bytes: concat((0..memory.bits.div_ceil(8)).map(is_byte)),
        row: write.address().above(byte_bits),
        data: write.data(),
    }
}

fn request(b: Block, source: &Decoder) -> Request {
    let valid = b.wire("request_valid", source.writes(Command::REQUEST_ADDRESS.into()));
    let count = b.state("request_count", COUNT_BITS, 0);
    count.when(b.flag("written", source.write.valid) & !valid, count.plus(1));
    Request { valid, with_metadata: source.write.data().bit(0), count }
}
