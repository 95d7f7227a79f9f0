//! `[taps]`: a standard bus, expanded to ordinary events.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::buses::{BUSES, Bus, Channel, ID, Signal, Width};
use super::design::TapSignals;
use super::item::{Item, Table};
use super::link::Connections;
use super::ports::{Claim, Ports};
use super::{Result, conditions, domains, events, units};
use crate::layout::bits_for;
use crate::model::{Domain, Enumeration, Event, Field, Firing, Label, Show, Span, Strobe, Type};
use crate::{keys, limits};

const DEFAULT_WIDTH: u32 = 32;

pub struct Tap {
    pub events: Vec<Event>,
    pub spans: Vec<Span>,
}

/// A list such as `omit`. It names channels, signals (`awaddr`), or a field of every channel (`addr`).
struct Selection(BTreeSet<String>);

impl Selection {
    fn new(list: &[Item], what: &str, known: &BTreeSet<String>) -> Result<Self> {
        let names: Vec<_> = known.iter().map(String::as_str).collect();
        let chosen = list.iter().map(|item| Ok(names[item.reference(what, names.iter().copied())?].to_owned()));
        chosen.collect::<Result<_>>().map(Self)
    }

    fn has(&self, channel: &Channel, signal: &Signal) -> bool {
        self.0.contains(signal.field) || self.0.contains(&channel.wire(signal))
    }
}

pub fn read(
    entry: &Item,
    domains: &[Domain],
    connections: &Connections,
    found: &TapSignals,
    ports: &mut Ports,
) -> Result<Tap> {
    let name = entry.key_as_name()?;
    let table = entry.table_or_value(keys::TAP)?;
    let bus = table.require("bus", "\"axi4-lite\"")?.choice(BUSES)?;
    let domain = domains::chosen_by(&table, domains)?;
    forbid_unused_widths(&table, bus)?;

    let channels = traced_channels(&table, bus, found)?;
    let traced =
        channels.iter().flat_map(|(channel, signals)| signals.iter().map(move |(signal, _)| (*channel, *signal)));
    let matched = Selection::new(&events::match_list(&table, connections)?, "traced signal", &names_of(traced))?;
    let mut port = |wire: &str, bits| {
        let port = format!("{name}_{wire}");
        ports.claim(&port, Claim { span: entry.key_span.clone(), domain, bits, named: false }).map(|()| port)
    };
    let mut events = Vec::new();
    for (channel, signals) in channels {
        let strobes = channel.strobes.iter().map(|&(wire, level)| Ok(Strobe { port: port(wire, 1)?, level }));
        let mut event =
            events::bare(format!("{name}_{}", channel.name), domain, Firing::When(strobes.collect::<Result<_>>()?));
        for (signal, ty) in signals {
            let port = port(&channel.wire(signal), ty.port_bits())?;
            event.fields.push(Field { name: signal.field.to_owned(), port, ty, show: Show::Value });
            event.matches.extend(matched.has(channel, signal).then(|| signal.field.to_owned()));
        }
        events.push(event);
    }
    conditions::compare_in_tap(&table, name, &mut events, connections)?;
    let spans =
        spans(name, bus, &events, signal_type(&table, ID.width, found.bits("awid").or(found.bits("arid")))?.is_some());
    Ok(Tap { events, spans })
}

type TracedChannel = (&'static Channel, Vec<(&'static Signal, Type)>);

/// What is left of `bus` after `add` and `omit`.
fn traced_channels(table: &Table, bus: &'static Bus, found: &TapSignals) -> Result<Vec<TracedChannel>> {
    let selection = |key, what, only_optional: bool| {
        let mut known = names_of(all_signals(bus).filter(|(_, signal)| signal.optional || !only_optional));
        let channels = bus.channels.iter().filter(|channel| channel.optional || !only_optional);
        known.extend(channels.map(|channel| channel.name.to_owned()));
        Selection::new(&table.list_of(key), what, &known)
    };
    let added = selection("add", "optional signal or channel", true)?;
    let omitted = selection("omit", "signal or channel", false)?;

    let mut traced = Vec::new();
    for channel in bus.channels {
        if omitted.0.contains(channel.name) || channel.optional && !added.0.contains(channel.name) {
            continue;
        }
        let mut signals = Vec::new();
        for signal in channel.signals {
            let is_wanted = !omitted.has(channel, signal) && (!signal.optional || added.has(channel, signal));
            let wire = channel.wire(signal);
            let is_absent = found.lacks(&wire) && !matches!(signal.width, Width::Address | Width::Data);
            signals.extend(
                signal_type(table, signal.width, found.bits(&wire))?
                    .filter(|_| is_wanted && !is_absent)
                    .map(|ty| (signal, ty)),
            );
        }
        traced.push((channel, signals));
    }
    if traced.is_empty() {
        table.forbid(&["omit"], "every channel of a tap")?;
    }
    Ok(traced)
}

fn all_signals(bus: &'static Bus) -> impl Iterator<Item = (&'static Channel, &'static Signal)> {
    bus.channels.iter().flat_map(|channel| channel.signals.iter().map(move |signal| (channel, signal)))
}

fn names_of<'b>(signals: impl Iterator<Item = (&'b Channel, &'b Signal)>) -> BTreeSet<String> {
    signals.flat_map(|(channel, signal)| [signal.field.to_owned(), channel.wire(signal)]).collect()
}

fn forbid_unused_widths(table: &Table, bus: &'static Bus) -> Result<()> {
    let used: Vec<_> = all_signals(bus).filter_map(|(_, signal)| width_key(signal.width)).collect();
    let unused = keys::TAP.iter().copied().filter(|key| key.ends_with("_width") && !used.contains(key));
    table.forbid(&unused.collect::<Vec<_>>(), "this bus")
}

fn width_key(width: Width) -> Option<&'static str> {
    match width {
        Width::Address => Some("address_width"),
        Width::Data | Width::Lanes => Some("data_width"),
        Width::Given(key) => Some(key),
        Width::Flag | Width::Decimal(_) | Width::Binary(_) | Width::Named(..) => None,
    }
}

/// `None` for a signal that this bus does not have. `found` is its width in the design.
fn signal_type(table: &Table, width: Width, found: Option<u32>) -> Result<Option<Type>> {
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

fn spans(tap: &str, bus: &Bus, events: &[Event], has_ids: bool) -> Vec<Span> {
    let traced = |channel| events.iter().find(|event| event.name == format!("{tap}_{channel}"));
    let spans = bus.spans.iter().filter_map(|(name, begin, end)| {
        let (begin, end) = (traced(begin)?, traced(end)?);
        let is_keyed = [begin, end].iter().all(|event| event.fields.iter().any(|field| field.name == "id"));
        // Responses with different IDs can overtake each other, so without the ID they cannot be paired.
        (is_keyed || !has_ids).then(|| Span {
            name: format!("{tap}_{name}"),
            begin: begin.name.clone(),
            end: end.name.clone(),
            key: is_keyed.then(|| "id".to_owned()),
            nested: None,
        })
    });
    spans.collect()
}
