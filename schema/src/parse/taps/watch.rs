//! A tap's `counters` and `monitor`.

use super::buses::{Channel, Moves, Signal};
use super::wiring::{Chosen, Wiring, signal_type};
use crate::instruments::{
    Bytes, Cause, Counter, Handshake, Input, Measure, Monitor, Phases, Transactions, USUAL_OUTSTANDING,
};
use crate::model::{Event, Firing, Strobe};
use crate::parse::design::TapSignals;
use crate::parse::item::{Item, Table};
use crate::parse::{Result, counters, events};

pub struct Watch<'a, 'w> {
    pub table: &'a Table<'a>,
    pub found: &'a TapSignals<'a>,
    pub has_ids: bool,
    pub channels: &'a [Chosen],
    pub wiring: &'a mut Wiring<'w>,
}

impl Watch<'_, '_> {
    /// Counts each channel's transfers, waits and bytes, if the tap asks for that.
    pub fn add_counters(&mut self) -> Result<bool> {
        if !self.asks_for("counters")? {
            return Ok(false);
        }
        for chosen in self.channels {
            let transfer = self.levels(chosen.channel.strobes.iter().copied())?;
            let mut measures = match chosen.is_traced {
                true => vec![Measure::Count(Cause::Event), Measure::Discarded],
                false => vec![Measure::Count(Cause::Levels(transfer.clone()))],
            };
            if let Some((mut waiting, ready)) = self.offer_and_ready(chosen.channel)? {
                waiting.push(Strobe { level: !ready.level, ..ready });
                measures.push(Measure::Stalled(waiting));
            }
            measures.extend(self.bytes(chosen)?.map(|bytes| Measure::Bytes(transfer, bytes)));
            let subject = format!("{}_{}", self.wiring.name, chosen.channel.name);
            let counters = measures.into_iter().map(|measure| Counter { subject: subject.clone(), measure });
            self.wiring.instruments.counters.extend(counters);
        }
        Ok(true)
    }

    /// Returns an event for each rule that is checked.
    pub fn add_monitor(&mut self, clock_hz: u64, outstanding: Option<u32>) -> Result<Vec<Event>> {
        let stall_limit = self.table.read("stall_limit", |item| counters::cycles(item, clock_hz))?;
        let checks_rules = self.asks_for("monitor")?;
        let bus = self.wiring.bus;
        let has_rules = bus.holds_offers || bus.address_phase.is_some();
        if let Some(item) = self.table.get("monitor").filter(|_| checks_rules && !has_rules) {
            let cause = "the monitor knows the rules of AXI4, AXI4-Lite, AXI4-Stream, APB and AHB-Lite";
            return Err(item.key_mistake(cause, "remove it; `stall_limit` works on every bus"));
        }
        if !checks_rules && stall_limit.is_none() {
            return Ok(Vec::new());
        }

        let mut handshakes = Vec::new();
        for Chosen { channel, signals, .. } in self.channels {
            let Some((mut offer, ready)) = self.offer_and_ready(channel)? else { continue };
            let holds = checks_rules && bus.holds_offers;
            let enable = bus.enable.filter(|_| holds).map(|wire| self.wiring.port(wire, 1)).transpose()?;
            offer.retain(|strobe| Some(&strobe.port) != enable.as_ref());
            let payload = signals.iter().filter(|(signal, _)| holds && !signal.is_answer);
            let payload =
                payload.map(|(signal, ty)| Ok(self.wiring.watched(&channel.wire(signal), ty.port_bits())?.port));
            let steady = Some(payload.collect::<Result<_>>()?).filter(|_| holds);
            handshakes.push(Handshake { channel: channel.name.to_owned(), offer, ready, enable, steady });
        }
        let has_transactions = checks_rules && !bus.directions.is_empty();
        let transactions = has_transactions.then(|| self.transactions(outstanding)).transpose()?;
        let phases = (checks_rules && bus.address_phase.is_some()).then(|| self.phases()).transpose()?;
        let monitor = Monitor { tap: self.wiring.name.to_owned(), handshakes, stall_limit, transactions, phases };
        let names = monitor.rules().into_iter().map(|(channel, fault)| monitor.event(channel, fault));
        let events = names.map(|name| events::bare(name, self.wiring.claim.domain, Firing::Fault)).collect();
        self.wiring.instruments.monitors.push(monitor);
        Ok(events)
    }

    fn transactions(&mut self, outstanding: Option<u32>) -> Result<Transactions> {
        let mut has_bursts = false;
        for Chosen { channel, .. } in self.channels {
            let is_burst = channel.signal("len").is_some();
            has_bursts |= is_burst;
            for field in ["id", "len", "size", "burst", "last"].into_iter().chain(is_burst.then_some("addr")) {
                self.field(channel, field)?;
            }
        }
        let has = |name| self.channels.iter().any(|chosen| chosen.channel.name == name);
        Ok(Transactions {
            has_writes: has("aw"),
            has_reads: has("ar"),
            has_bursts,
            has_ids: self.has_ids,
            outstanding: outstanding.unwrap_or(USUAL_OUTSTANDING),
        })
    }

    /// The rules see the address phase itself, where events see it held.
    fn phases(&mut self) -> Result<Phases> {
        let Chosen { channel, signals, .. } = &self.channels[0];
        let has = |field| signals.iter().any(|(signal, _)| signal.field == field);
        let mut wires = vec![("htrans".to_owned(), 2), ("hwrite".to_owned(), 1)];
        for field in ["addr", "size"].into_iter().chain(["burst", "prot"].into_iter().filter(|field| has(*field))) {
            wires.extend(self.bits(channel, field)?.map(|bits| (format!("h{field}"), bits)));
        }
        let steady =
            wires.iter().map(|(wire, bits)| self.wiring.instrument_input(wire, *bits)).collect::<Result<_>>()?;
        self.wiring.instrument_input("hresp", 1)?;
        let has_write_data = channel.name == "write" && has("data");
        Ok(Phases {
            steady,
            write_data: if has_write_data { self.field(channel, "data")?.map(|data| data.port) } else { None },
            bytes: self.bits(channel, "data")?.unwrap_or(0).div_ceil(8),
            is_selected: self.wiring.is_selected,
        })
    }

    fn asks_for(&self, key: &str) -> Result<bool> {
        Ok(self.table.read(key, Item::flag)?.unwrap_or(false))
    }

    fn levels<'s>(&mut self, wires: impl Iterator<Item = (&'s str, bool)>) -> Result<Vec<Strobe>> {
        wires.map(|(wire, level)| Ok(Strobe { port: self.wiring.watched(wire, 1)?.port, level })).collect()
    }

    /// `None` for a channel that never waits.
    fn offer_and_ready(&mut self, channel: &Channel) -> Result<Option<(Vec<Strobe>, Strobe)>> {
        let Some(ready) = channel.strobes.iter().find(|(wire, _)| Some(*wire) == channel.ready) else {
            return Ok(None);
        };
        let channels = self.channels;
        let is_chosen = |name| channels.iter().any(|chosen| chosen.channel.name == name);
        let unanswered = self.wiring.bus.other_answers.iter().filter(|(name, _)| is_chosen(*name));
        let offer = channel.strobes.iter().filter(|strobe| *strobe != ready).copied();
        let mut levels = self.levels(offer.chain(unanswered.map(|(_, wire)| (*wire, false))).chain([*ready]))?;
        Ok(levels.pop().map(|ready| (levels, ready)))
    }

    /// The port of `field`, whether it is traced or not; `None` if the bus has none.
    fn field(&mut self, channel: &Channel, field: &str) -> Result<Option<Input>> {
        let Some(signal) = channel.signal(field) else { return Ok(None) };
        self.bits(channel, field)?.map(|bits| self.wiring.watched(&channel.wire(signal), bits)).transpose()
    }

    fn bits(&self, channel: &Channel, field: &str) -> Result<Option<u32>> {
        let Some(signal) = channel.signal(field) else { return Ok(None) };
        Ok(signal_type(self.table, signal.width, self.found.bits(&channel.wire(signal)))?.map(|ty| ty.port_bits()))
    }

    fn bytes(&mut self, Chosen { channel, signals, .. }: &Chosen) -> Result<Option<Bytes>> {
        let word =
            self.bits(channel, "data")?.or(self.bits(channel, "dat")?).map(|bits| Bytes::Fixed(bits.div_ceil(8)));
        let is_absent = |field| {
            let is_left_out = |signal: &Signal| signal.optional && signals.iter().all(|(it, _)| it.field != field);
            channel.signal(field).is_none_or(|signal| is_left_out(signal) || self.found.lacks(&channel.wire(signal)))
        };
        Ok(match channel.moves {
            Moves::Nothing => None,
            Moves::Word => word,
            Moves::Selected(field) if is_absent(field) => word,
            Moves::Selected(field) => self.field(channel, field)?.map(Bytes::Lanes),
            Moves::Beats => {
                let length = self.field(channel, "len")?;
                self.field(channel, "size")?.map(|size| Bytes::Beats { length, size })
            }
        })
    }
}
