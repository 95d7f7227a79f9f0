//! The ports that a tap's signals arrive on, and their types.

use std::ops::RangeInclusive;

use super::buses::{AddressPhase, Bus, Channel, Signal, Width, width_key};
use crate::instruments::{Input, Instruments, Latch, Latched, internal_port, is_internal};
use crate::layout::bits_for;
use crate::limits;
use crate::model::{Enumeration, Label, Type};
use crate::parse::item::Table;
use crate::parse::ports::{Claim, Ports};
use crate::parse::{Result, units};

const DEFAULT_WIDTH: u32 = 32;

/// A channel that is traced, or that is part of the same transactions as one that is.
pub struct Chosen {
    pub channel: &'static Channel,
    pub signals: Vec<(&'static Signal, Type)>,
    pub is_traced: bool,
}

/// Claims a tap's ports as they are asked for.
pub struct Wiring<'a> {
    pub name: &'a str,
    pub bus: &'static Bus,
    /// Whether the tap adds [`AddressPhase::select`].
    pub is_selected: bool,
    pub claim: Claim,
    pub ports: &'a mut Ports,
    pub instruments: Instruments,
}

impl Wiring<'_> {
    /// The port on which events see `wire`: its input, or the latch that holds it for the data phase.
    pub fn port(&mut self, wire: &str, bits: u32) -> Result<String> {
        let Some(AddressPhase { ready, transfer, select, held }) = &self.bus.address_phase else {
            return self.input(wire, bits);
        };
        let value = if wire == transfer.0 {
            let mut ports = vec![self.instrument_input(wire, transfer.1)?];
            if self.is_selected {
                ports.push(self.instrument_input(select, 1)?);
            }
            Latched::AllTopBits(ports)
        } else if held.contains(&wire) {
            Latched::Copy(self.instrument_input(wire, bits)?)
        } else {
            return self.input(wire, bits);
        };
        let port = internal_port(self.name, &format!("held_{wire}"));
        let latch = Latch { port: port.clone(), enable: self.instrument_input(ready, 1)?, value };
        if !self.instruments.latches.contains(&latch) {
            self.instruments.latches.push(latch);
        }
        Ok(port)
    }

    /// The same for an instrument, which may be the only one to read it.
    pub fn watched(&mut self, wire: &str, bits: u32) -> Result<Input> {
        let port = self.port(wire, bits)?;
        if !is_internal(&port) {
            self.instrument_input(wire, bits)?;
        }
        Ok(Input { port, bits })
    }

    fn input(&mut self, wire: &str, bits: u32) -> Result<String> {
        let port = format!("{}_{wire}", self.name);
        self.ports.claim(&port, Claim { bits, ..self.claim.clone() }).map(|()| port)
    }

    /// The input `wire` itself, for an instrument.
    pub fn instrument_input(&mut self, wire: &str, bits: u32) -> Result<String> {
        let input = Input { port: self.input(wire, bits)?, bits };
        if !self.instruments.inputs.contains(&input) {
            self.instruments.inputs.push(input.clone());
        }
        Ok(input.port)
    }
}

/// `None` for a signal that this bus does not have. `found` is its width in the design.
pub fn signal_type(table: &Table, width: Width, found: Option<u32>) -> Result<Option<Type>> {
    let unsigned = |bits, base| Type::Integer { bits, signed: false, base, labels: None };
    let item = width_key(width).and_then(|key| table.get(key));
    let found = found.map(|bits| if matches!(width, Width::Lanes) { bits.saturating_mul(8) } else { bits });
    let given = |range: RangeInclusive<u32>| match item {
        Some(item) => item.count(units::BITS, range).map(Some),
        None => Ok(found.filter(|bits| range.contains(bits))),
    };
    Ok(match width {
        Width::Flag => Some(Type::Bool),
        Width::Decimal(bits) => Some(unsigned(bits, 10)),
        Width::Binary(bits) => Some(unsigned(bits, 2)),
        Width::Address => Some(unsigned(given(1..=64)?.unwrap_or(DEFAULT_WIDTH), 16)),
        Width::Data => Some(unsigned(given(1..=limits::INTEGER_BITS)?.unwrap_or(DEFAULT_WIDTH), 16)),
        Width::Lanes => Some(unsigned(given(1..=limits::INTEGER_BITS)?.unwrap_or(DEFAULT_WIDTH).div_ceil(8), 16)),
        Width::Given("user_width") => {
            given(0..=limits::INTEGER_BITS)?.filter(|bits| *bits > 0).map(|bits| unsigned(bits, 16))
        }
        Width::Given(_) => given(0..=64)?.filter(|bits| *bits > 0).map(|bits| unsigned(bits, 10)),
        Width::Named(name, names) => {
            let labels =
                names.iter().zip(0..).map(|(name, value)| Label { name: name.to_string(), first: value, last: value });
            let labels = Some(Enumeration { name: name.to_owned(), labels: labels.collect() });
            Some(Type::Integer { bits: bits_for(names.len() as u64 - 1), signed: false, base: 10, labels })
        }
    })
}
