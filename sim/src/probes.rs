//! The values on the probe inputs of one clock domain.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bitvec::prelude::*;
use tracefab_schema::Layout;
use tracefab_schema::instruments::is_internal;
use tracefab_schema::layout::PacketRole;

/// One input among [`Probes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port(pub(crate) usize);

/// The values on the probe inputs of one clock domain, all 0 at first.
#[derive(Clone)]
pub struct Probes {
    map: Arc<PortMap>,
    bytes: Vec<u8>,
    /// Written since the last `drain_written`; may repeat.
    written: Vec<Port>,
}

struct PortMap {
    slots: Vec<Slot>,
    by_name: HashMap<String, Port>,
}

struct Slot {
    name: String,
    bits: usize,
    bytes: Range<usize>,
}

impl Probes {
    /// Those of `domain`, all 0.
    pub fn new(layout: &Layout, domain: usize) -> Self {
        let mut ports = layout.probe_ports(domain);
        for field in layout.packet.fields().filter(|_| domain == 0) {
            if let PacketRole::User(scalar) = &field.role {
                ports.push((scalar.probe.port.clone(), scalar.probe.port_bits));
            }
        }
        // No stimulus drives what stands in for a port inside the core, but an event that it sent has such values.
        let mut internal = Vec::new();
        let members = layout.streams[domain].records.iter().flat_map(|record| &record.payload);
        members.for_each(|member| member.wire.collect_ports(&mut internal));
        ports.extend(internal.into_iter().filter(|(name, _)| is_internal(name)));
        let (mut slots, mut by_name, mut end) = (Vec::new(), HashMap::new(), 0);
        for (name, bits) in ports {
            by_name.entry(name.clone()).or_insert_with(|| {
                let start = end;
                end += bits.div_ceil(8) as usize;
                slots.push(Slot { name, bits: bits as usize, bytes: start..end });
                Port(slots.len() - 1)
            });
        }
        Self { map: Arc::new(PortMap { slots, by_name }), bytes: vec![0; end], written: Vec::new() }
    }

    /// The input called `name`, which the layout must have in this domain.
    pub fn port(&self, name: &str) -> Port {
        *self.map.by_name.get(name).unwrap_or_else(|| panic!("the domain has no input `{name}`"))
    }

    /// The inputs' names, in the order of their [`Port`]s.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.map.slots.iter().map(|slot| slot.name.as_str()).filter(|name| !is_internal(name))
    }

    /// The length of all inputs' values, each in whole bytes.
    pub(crate) fn input_bytes(&self) -> usize {
        self.map.slots.iter().rfind(|slot| !is_internal(&slot.name)).map_or(0, |slot| slot.bytes.end)
    }

    /// Sets all inputs from [`Self::input_bytes`] bytes.
    pub(crate) fn write_all(&mut self, values: &[u8]) {
        for (index, Slot { bytes, .. }) in self.map.slots.iter().enumerate() {
            if let Some(value) = values.get(bytes.clone()).filter(|value| **value != self.bytes[bytes.clone()]) {
                self.bytes[bytes.clone()].copy_from_slice(value);
                self.written.push(Port(index));
            }
        }
    }

    /// The value, lowest byte first.
    #[inline]
    pub fn bytes(&self, port: Port) -> &[u8] {
        &self.bytes[self.map.slots[port.0].bytes.clone()]
    }

    /// The value, lowest bit first.
    pub fn bits(&self, port: Port) -> &BitSlice<u8> {
        &self.bytes(port).view_bits()[..self.map.slots[port.0].bits]
    }

    /// Sets an input from bytes, lowest first, cut or zero-extended to its width.
    #[inline]
    pub fn write(&mut self, port: Port, value: &[u8]) {
        let slot = &self.map.slots[port.0];
        for (index, byte) in self.bytes[slot.bytes.clone()].iter_mut().enumerate() {
            *byte = value.get(index).copied().unwrap_or(0);
        }
        self.bytes[slot.bytes.end - 1] &= u8::MAX >> (slot.bits.wrapping_neg() % 8);
        self.written.push(port);
    }

    /// Gives a port a value of at most 64 bits.
    #[inline]
    pub fn set(&mut self, port: Port, value: u64) {
        self.write(port, &value.to_le_bytes());
    }

    /// Calls `visit` with each input written since the last call.
    #[inline]
    pub(crate) fn drain_written(&mut self, mut visit: impl FnMut(Port, &[u8])) {
        for port in &self.written {
            visit(*port, self.bytes(*port));
        }
        self.written.clear();
    }
}

impl fmt::Debug for Probes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for slot in &self.map.slots {
            write!(f, " {}=", slot.name)?;
            self.bytes[slot.bytes.clone()].iter().rev().try_for_each(|byte| write!(f, "{byte:02x}"))?;
        }
        Ok(())
    }
}
