//! `[counters]`: the totals that the core keeps, and the event that carries them.

use std::time::Duration;

use wildmatch::WildMatch;

use super::item::{Item, Table};
use super::taps::Tap;
use super::{Result, events, types, units};
use crate::instruments::{Cause, Counter, Input, Measure, TOTAL_COUNTER_PORT, TOTAL_EVENT, TOTAL_VALUE_PORT};
use crate::layout::{bits_for, counter_bits};
use crate::model::{Domain, Enumeration, Event, Field, Firing, Label, Link, Show, Span, Type};
use crate::{keys, limits};

/// About what a total takes of the link besides its fields: its header, and its share of the packet's.
const TOTAL_OVERHEAD_BITS: u32 = 24;
/// The most of the link that totals take by default, and that they may take.
const USUAL_SHARE: f64 = 0.1;
const MOST_SHARE: f64 = 0.5;

/// Gives each domain the instruments of its taps and the schema's counters, and returns the events for the totals.
pub fn read(
    top: &Table,
    events: &[Event],
    spans: &[Span],
    taps: Vec<Tap>,
    flush: Duration,
    link: Link,
    domains: &mut [Domain],
) -> Result<Vec<Event>> {
    let table = top.read("counters", |item| item.table(keys::COUNTERS))?;
    let mut counters = Vec::new();
    for Tap { domain, spans: own, is_counted, instruments, .. } in taps {
        let all = &mut domains[domain].instruments;
        all.inputs.extend(instruments.inputs);
        all.latches.extend(instruments.latches);
        all.monitors.extend(instruments.monitors);
        counters.extend(instruments.counters.into_iter().map(|counter| (domain, counter)));
        let counted = own.iter().filter(|span| is_counted && spans.contains(span));
        counters.extend(counted.flat_map(|span| of_span(span, domain)));
    }
    if let Some(table) = &table {
        counters.extend(listed(table, events, spans)?);
        if counters.is_empty() {
            return Err(table.item.key_mistake("there is nothing to count", "add, say, `count = [\"EVENT\"]`"));
        }
    }

    let place = top.get("counters").or(top.get("taps")).unwrap_or(&top.item);
    let main_hz = domains[0].hz;
    for (domain, counter) in counters {
        let all = &mut domains[domain].instruments.counters;
        if !all.contains(&counter) {
            all.push(counter);
        }
        if all.len() >= limits::COUNTERS {
            let cause = format!("a clock domain has at most {} counters", limits::COUNTERS);
            return Err(place.key_mistake(cause, "count fewer things"));
        }
    }
    let counting = domains.iter_mut().enumerate().filter(|(_, domain)| !domain.instruments.counters.is_empty());
    let totals = counting.map(|(index, domain)| {
        let instruments = &mut domain.instruments;
        if instruments.counters.iter().any(|counter| matches!(counter.measure, Measure::Stalled(_))) {
            let subject = domain.name.as_ref().map_or_else(|| "clk".to_owned(), |name| format!("{name}_clk"));
            instruments.counters.push(Counter { subject, measure: Measure::Cycles });
        }
        total_event(index, domain)
    });
    let totals: Vec<_> = totals.collect();
    let round_bits = |total: &Event| {
        let bits = TOTAL_OVERHEAD_BITS + total.fields.iter().map(|field| field.ty.port_bits()).sum::<u32>();
        f64::from(bits) * domains[total.domain].instruments.counters.len() as f64
    };
    let sending = totals.iter().map(round_bits).sum::<f64>() / link.needs(main_hz).bits_per_cycle;
    let period = match table.as_ref().and_then(|table| table.get("period")) {
        Some(item) => stated_period(item, main_hz, sending)?,
        None => (flush.as_secs_f64() * main_hz as f64).max(sending / USUAL_SHARE),
    };
    for domain in domains.iter_mut().filter(|domain| !domain.instruments.counters.is_empty()) {
        domain.instruments.period = ((period * domain.hz as f64 / main_hz as f64).round() as u64).max(1);
    }
    Ok(totals)
}

/// In main cycles, of which the link takes `sending` for all totals.
fn stated_period(item: &Item, main_hz: u64, sending: f64) -> Result<f64> {
    let period = f64::from(cycles(item, main_hz)?);
    if period < sending / MOST_SHARE {
        let cause = "totals that are sent so often would leave the link no room for events";
        return Err(item
            .mistake(cause, format!("write at least \"{} cycles\", or leave it out", (sending / MOST_SHARE).ceil())));
    }
    Ok(period)
}

/// A number of cycles above zero, or a time.
pub fn cycles(item: &Item, clock_hz: u64) -> Result<u32> {
    match super::recorder::cycles(item, clock_hz)? {
        0 => item.count(units::CYCLES, 1..=u32::MAX),
        cycles => Ok(cycles),
    }
}

/// Each counter that `[counters]` lists, and its domain.
fn listed(table: &Table, events: &[Event], spans: &[Span]) -> Result<Vec<(usize, Counter)>> {
    let own: Vec<_> = events.iter().filter(|event| !event.firing.is_the_cores_own()).collect();
    let mut counters = Vec::new();
    for event in chosen(table, "count", "event", &own, |event| event.name.clone())? {
        let counter = |measure| (event.domain, Counter { subject: event.name.clone(), measure });
        counters.extend([Measure::Count(Cause::Event), Measure::Discarded].map(counter));
    }

    let fields = own.iter().flat_map(|event| event.fields.iter().map(move |field| (*event, field)));
    let numbers: Vec<_> = fields.filter(|(_, field)| types::is_integer(&field.ty)).collect();
    let name = |(event, field): &(&Event, &Field)| format!("{}.{}", event.name, field.name);
    for number @ (event, field) in chosen(table, "sum", "integer field of at most 64 bits", &numbers, name)? {
        let signed = field.ty.is_signed();
        let field = Input { port: field.port.clone(), bits: field.ty.port_bits() };
        let measure = Measure::Sum { event: event.name.clone(), field, signed };
        counters.push((event.domain, Counter { subject: name(number), measure }));
    }

    let domain_of = |name: &str| own.iter().find(|event| event.name == name).map(|event| event.domain);
    for span in chosen(table, "spans", "span", spans, |span| span.name.clone())? {
        let domain = domain_of(&span.begin).filter(|domain| Some(*domain) == domain_of(&span.end));
        let Some(domain) = domain.filter(|_| span.nested != Some(true)) else {
            let cause = format!("the core cannot time `{}`: it nests, or its ends are not in one domain", span.name);
            return Err(table.require("spans", "[]")?.mistake(cause, "leave it out; `stats` times it from the events"));
        };
        counters.extend(of_span(span, domain));
    }
    Ok(counters)
}

/// Those of `options` whose `name` the list `key` has, with or without wildcards.
pub(super) fn chosen<'o, T>(
    table: &Table,
    key: &str,
    what: &str,
    options: &'o [T],
    name: impl Fn(&T) -> String,
) -> Result<Vec<&'o T>> {
    let names: Vec<_> = options.iter().map(name).collect();
    let mut is_chosen = vec![false; names.len()];
    for item in table.list_of(key) {
        let pattern = WildMatch::new(item.as_text().unwrap_or("").trim());
        let mut matching: Vec<_> = (0..names.len()).filter(|index| pattern.matches(&names[*index])).collect();
        if matching.is_empty() {
            matching.push(item.reference(what, names.iter().map(String::as_str))?);
        }
        matching.into_iter().for_each(|index| is_chosen[index] = true);
    }
    Ok(options.iter().zip(is_chosen).filter(|(_, is_chosen)| *is_chosen).map(|(option, _)| option).collect())
}

fn of_span(span: &Span, domain: usize) -> [(usize, Counter); 4] {
    let counter = |measure| (domain, Counter { subject: span.name.clone(), measure });
    [Measure::Spans, Measure::Time, Measure::Longest, Measure::Untimed].map(counter)
}

fn total_event(index: usize, domain: &Domain) -> Event {
    let counters = &domain.instruments.counters;
    let labels = counters.iter().zip(0..).map(|(counter, at)| Label { name: counter.to_string(), first: at, last: at });
    let labels = Some(Enumeration { name: "counter".to_owned(), labels: labels.collect() });
    let number = Type::Integer { bits: bits_for(counters.len() as u64 - 1), signed: false, base: 10, labels };

    // No total wraps before the timestamps do.
    let signed = counters.iter().any(|counter| matches!(counter.measure, Measure::Sum { signed: true, .. }));
    let step_bits = counters.iter().map(Counter::step_bits).max().unwrap_or(1);
    let bits = counter_bits(domain.hz as f64, 30) + if step_bits > 1 { step_bits } else { 0 } + u32::from(signed);
    let value = Type::Integer { bits, signed, base: 10, labels: None };

    let name = domain.name.as_ref().map_or_else(|| TOTAL_EVENT.to_owned(), |name| format!("{TOTAL_EVENT}:{name}"));
    let field =
        |name: &str, port: &str, ty| Field { name: name.to_owned(), port: port.to_owned(), ty, show: Show::Value };
    Event {
        fields: vec![field("counter", TOTAL_COUNTER_PORT, number), field("value", TOTAL_VALUE_PORT, value)],
        ..events::bare(name, index, Firing::Total)
    }
}
