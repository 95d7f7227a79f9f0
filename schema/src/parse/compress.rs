//! `compress`, and what it asks of the rest of the schema.

use super::Result;
use super::item::{Item, Table};
use crate::check::has_fixed_size;
use crate::layout::compression::Compression;
use crate::limits;
use crate::model::{Compress, Field, HeaderKind, Schema};

/// Adds compression to `schema`, which has been read from `top`, if that asks for it.
pub fn apply(top: &Table, mut schema: Schema) -> Result<Schema> {
    let item = match top.get("compress") {
        Some(item) if item.flag()? => item,
        _ => return top.forbid(&["compress_table"], "a core without `compress = true`").map(|()| schema),
    };
    if schema.header != HeaderKind::Dense {
        top.forbid(&["header"], "compressed events, which have no header")?;
    }
    if let Some(rate) = top.get("rate").filter(|_| schema.rate.is_some_and(|rate| rate > 1.0)) {
        let help = "set `rate = 1`; `burst` still keeps events that fire together";
        return Err(rate.mistake("a core with `compress` takes one event in a clock cycle", help));
    }
    check_fields(item, &schema)?;
    schema.rate = Some(1.0);
    schema.compress = Some(Compress { table: top.read("compress_table", table_entries)? });
    check_columns(item, &schema)?;
    Ok(schema)
}

fn table_entries(item: &Item) -> Result<u32> {
    let entries = item.integer(limits::COMPRESS_TABLE)?;
    if entries.is_power_of_two() { Ok(entries) } else { Err(item.not_a("a power of two", entries.next_power_of_two())) }
}

fn check_fields(item: &Item, schema: &Schema) -> Result<()> {
    for event in &schema.events {
        let mut fields = schema.domains[event.domain].context.iter().chain(&event.context).chain(&event.fields);
        if let Some(Field { name, .. }) = fields.find(|field| !has_fixed_size(&field.ty)) {
            let cause = format!("`compress` takes only numbers, but the length of `{}.{name}` varies", event.name);
            return Err(item.mistake(cause, "make it a fixed array, such as \"u8[16]\", or remove `compress`"));
        }
    }
    Ok(())
}

fn check_columns(item: &Item, schema: &Schema) -> Result<()> {
    let (most_columns, most_bits) = (limits::COMPRESSED_COLUMNS, limits::COMPRESSED_BITS);
    let mut streams = Compression::new(schema).into_iter().flat_map(|compression| compression.streams);
    let Some(columns) = streams.find(|columns| columns.widths.len() > most_columns || columns.bits() > most_bits)
    else {
        return Ok(());
    };
    let (count, bits) = (columns.widths.len(), columns.bits());
    let cause = format!(
        "`compress` takes events of up to {most_columns} numbers and {most_bits} bits, but these need {count} and {bits}"
    );
    Err(item.mistake(cause, "split the widest event in two, or remove `compress`"))
}
