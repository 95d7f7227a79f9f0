//! `clock`, `[clocks]`, `[context]` and `[packet_context]`.

use super::fields::{FieldReader, Place};
use super::item::{Item, Table};
use super::{Result, types, units};
use crate::model::{Domain, Field, Show};
use crate::{keys, limits};

/// What an event's `clock` calls the main domain.
const MAIN: &str = "main";

/// The packet context fields to which CTF gives a meaning.
const CTF_PACKET_FIELDS: &[&str] = &[
    "packet_size",
    "content_size",
    "timestamp_begin",
    "timestamp_end",
    "packet_seq_num",
    "stream_packet_count",
    "events_discarded",
    "checksum",
    "checksum_scheme",
    "compression_scheme",
    "encryption_scheme",
];

pub fn frequency(item: &Item) -> Result<u64> {
    let hz = item.quantity(units::HERTZ)?.round() as u64;
    if !limits::CLOCK_HZ.contains(&hz) {
        let cause = format!("a clock runs at 1 kHz to 10 GHz, not at {hz} Hz");
        return Err(item.mistake(cause, "a bare number is in hertz; write, say, \"100 MHz\""));
    }
    Ok(hz)
}

pub fn read(top: &Table, clock_hz: u64, reader: &mut FieldReader) -> Result<Vec<Domain>> {
    let mut domains = vec![Domain {
        name: None,
        hz: clock_hz,
        context: Vec::new(),
        counts_cycles: false,
        instruments: Default::default(),
    }];
    reader.ports.add_domain(&domains[0], &top.item.key_span)?;
    if let Some(design) = top.read("design", |item| item.table(keys::DESIGN))? {
        reader.connector.domain(&design, 0, &domains[0])?;
    }
    let common = top.entries_of("context")?;
    let mut contexts = vec![common.clone()];
    for entry in top.entries_of("clocks")? {
        let name = entry.key_as_name()?;
        if name == MAIN {
            return Err(entry.key_mistake("`main` is the domain of `clock`", "give this one another name"));
        }
        if domains.len() == limits::CLOCKS {
            return Err(entry.key_mistake(format!("a core has at most {} clocks", limits::CLOCKS), "use a second core"));
        }
        let table = entry.table_or_value(keys::CLOCK)?;
        let hz = frequency(table.require("frequency", units::HERTZ.example)?)?;
        let counts_cycles = table.read("cycle_count", Item::flag)?.unwrap_or(false);
        let domain = Domain {
            name: Some(name.to_owned()),
            hz,
            context: Vec::new(),
            counts_cycles,
            instruments: Default::default(),
        };
        reader.ports.add_domain(&domain, &entry.key_span)?;
        reader.connector.domain(&table, domains.len(), &domain)?;
        domains.push(domain);
        contexts.push(table.read("context", Item::entries)?.unwrap_or_else(|| common.clone()));
    }
    // Contexts come second, so that they cannot take the name of a later domain's clock.
    for (index, (domain, entries)) in domains.iter_mut().zip(contexts).enumerate() {
        if let Some(entry) = entries.iter().find(|entry| domain.counts_cycles && entry.key == "cycle") {
            return Err(entry.key_mistake("`cycle_count` already adds a context field `cycle`", "rename this one"));
        }
        domain.context =
            without_counters(&entries, reader, Place { prefix: &domain.prefixed("context"), domain: index })?;
    }
    Ok(domains)
}

/// The index of the domain that the `clock` of `table` names.
pub fn chosen_by(table: &Table, domains: &[Domain]) -> Result<usize> {
    let names = domains.iter().map(|domain| domain.name.as_deref().unwrap_or(MAIN));
    let Some(item) = table.get("clock") else { return Ok(0) };
    item.reference("clock domain", names).map_err(|unknown| match domains.len() == 1 || frequency(item).is_ok() {
        true => unknown.suggesting("name an entry of [clocks], such as `pix = \"148.5 MHz\"`; leave it out for `clk`"),
        false => unknown,
    })
}

pub fn packet_context(top: &Table, reader: &mut FieldReader) -> Result<Vec<Field>> {
    let entries = top.entries_of("packet_context")?;
    if let Some(entry) = entries.get(limits::PACKET_CONTEXT_FIELDS) {
        let cause = format!("the packet context takes at most {} fields", limits::PACKET_CONTEXT_FIELDS);
        return Err(entry.key_mistake(cause, "put constants in [env] and the rest in an event"));
    }
    let fields = without_counters(&entries, reader, Place { prefix: "packet_context", domain: 0 })?;
    for (entry, field) in entries.iter().zip(&fields) {
        if CTF_PACKET_FIELDS.contains(&entry.key) {
            return Err(entry.key_mistake(format!("CTF gives `{}` a meaning of its own", entry.key), "rename it"));
        }
        if !types::is_scalar(&field.ty) {
            let cause = "a field of the packet context is one number of at most 64 bits";
            return Err(entry.mistake(cause, "split it, or move it to an event"));
        }
    }
    Ok(fields)
}

/// Reads the fields of a context.
pub fn without_counters(entries: &[Item], reader: &mut FieldReader, place: Place) -> Result<Vec<Field>> {
    let fields = reader.read(entries, place)?;
    match entries.iter().zip(&fields).find(|(_, field)| field.show != Show::Value) {
        Some((entry, _)) => Err(entry.mistake(
            "a context field cannot be a counter or an address in a program",
            "move it to an event's `fields`",
        )),
        None => Ok(fields),
    }
}
