//! `[taps]`: a standard bus, expanded to ordinary events.

mod buses;
mod watch;
mod wiring;

use std::collections::BTreeSet;

use self::buses::{BUSES, Bus, Channel, ID, Signal, Width, width_key};
use self::watch::Watch;
use self::wiring::{Chosen, Wiring, signal_type};
use super::design::TapSignals;
use super::item::{Item, Table};
use super::link::Connections;
use super::ports::{Claim, Ports};
use super::{Result, annotations, conditions, domains, events};
use crate::instruments::Instruments;
use crate::keys;
use crate::model::{Domain, Event, Field, Firing, Show, Span, Strobe};

pub struct Tap {
    pub domain: usize,
    pub events: Vec<Event>,
    pub spans: Vec<Span>,
    /// Whether the core keeps totals of those spans.
    pub is_counted: bool,
    pub instruments: Instruments,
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

    let (added, omitted) = added_and_omitted(&table, bus)?;
    let channels = chosen_channels(&table, bus, found, &added, &omitted)?;
    let traced = || channels.iter().filter(|chosen| chosen.is_traced);
    let signals = traced().flat_map(|chosen| chosen.signals.iter().map(|(signal, _)| (chosen.channel, *signal)));
    let matched = Selection::new(&events::match_list(&table, connections)?, "traced signal", &names_of(signals))?;
    let is_selected = bus.address_phase.as_ref().is_some_and(|phase| added.0.contains(phase.select));
    let claim = Claim { span: entry.key_span.clone(), domain, bits: 1, named: false };
    let mut wiring = Wiring { name, bus, is_selected, claim, ports, instruments: Instruments::default() };

    let mut events = Vec::new();
    for Chosen { channel, signals, .. } in traced() {
        let strobes = channel.strobes.iter().map(|&(wire, level)| Ok(Strobe { port: wiring.port(wire, 1)?, level }));
        let mut event =
            events::bare(format!("{name}_{}", channel.name), domain, Firing::When(strobes.collect::<Result<_>>()?));
        event.tap = Some(name.to_owned());
        for (signal, ty) in signals {
            let port = wiring.port(&channel.wire(signal), ty.port_bits())?;
            event.fields.push(Field { name: signal.field.to_owned(), port, ty: ty.clone(), show: Show::Value });
            event.matches.extend(matched.has(channel, signal).then(|| signal.field.to_owned()));
        }
        events.push(event);
    }
    conditions::compare_in_tap(&table, name, &mut events, connections)?;
    let outstanding = table.read("outstanding", |item| annotations::outstanding(item, true))?;
    let has_ids = signal_type(&table, ID.width, found.bits("awid").or(found.bits("arid")))?.is_some();
    let spans = spans(name, bus, &events, has_ids, outstanding);
    let mut watch = Watch { table: &table, found, has_ids, channels: &channels, wiring: &mut wiring };
    let is_counted = watch.add_counters()?;
    events.extend(watch.add_monitor(domains[domain].hz, outstanding)?);
    Ok(Tap { domain, events, spans, is_counted, instruments: wiring.instruments })
}

fn added_and_omitted(table: &Table, bus: &'static Bus) -> Result<(Selection, Selection)> {
    let known = |only_optional: bool| {
        let mut known = names_of(all_signals(bus).filter(|(_, signal)| signal.optional || !only_optional));
        let channels = bus.channels.iter().filter(|channel| channel.optional || !only_optional);
        known.extend(channels.map(|channel| channel.name.to_owned()));
        known
    };
    let mut optional = known(true);
    optional.extend(bus.address_phase.as_ref().map(|phase| phase.select.to_owned()));
    let added = Selection::new(&table.list_of("add"), "optional signal or channel", &optional)?;
    Ok((added, Selection::new(&table.list_of("omit"), "signal or channel", &known(false))?))
}

/// What is left of `bus` after `add` and `omit`.
fn chosen_channels(
    table: &Table,
    bus: &'static Bus,
    found: &TapSignals,
    added: &Selection,
    omitted: &Selection,
) -> Result<Vec<Chosen>> {
    let is_traced =
        |channel: &Channel| !omitted.0.contains(channel.name) && (!channel.optional || added.0.contains(channel.name));
    if !bus.channels.iter().any(is_traced) {
        table.forbid(&["omit"], "every channel of a tap")?;
    }
    let mut chosen = Vec::new();
    for channel in bus.channels {
        let direction = bus.directions.iter().find(|direction| direction.contains(&channel.name));
        let goes_with = |other: &&Channel| direction.is_some_and(|direction| direction.contains(&other.name));
        if !is_traced(channel) && !bus.channels.iter().filter(goes_with).any(is_traced) {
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
        chosen.push(Chosen { channel, signals, is_traced: is_traced(channel) });
    }
    Ok(chosen)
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

fn spans(tap: &str, bus: &Bus, events: &[Event], has_ids: bool, outstanding: Option<u32>) -> Vec<Span> {
    let traced = |channel| events.iter().find(|event| event.name == format!("{tap}_{channel}"));
    let has = |event: &Event, name| event.fields.iter().any(|field| field.name == name);
    let spans = bus.spans.iter().filter_map(|(name, begin, end)| {
        let has_bursts = bus.channels.iter().any(|channel| channel.name == *end && channel.signal("last").is_some());
        let (begin, end) = (traced(begin)?, traced(end)?);
        let is_keyed = has(begin, "id") && has(end, "id");
        // Responses with different IDs can overtake each other, and only a burst's last beat ends it.
        (is_keyed == has_ids && has(end, "last") == has_bursts).then(|| Span {
            name: format!("{tap}_{name}"),
            begin: begin.name.clone(),
            end: end.name.clone(),
            end_flag: has_bursts.then(|| "last".to_owned()),
            key: is_keyed.then(|| "id".to_owned()),
            nested: None,
            outstanding,
        })
    });
    spans.collect()
}
